"""Tracing a whole front: plan where points should lie, solve for them together, and repeat."""

from .exploration import SAMPLES
from .tracer import FrontTracer

__all__ = ["SAMPLES", "FrontTracer"]
