"""Tracing a whole front: plan where points should lie, solve for them together, and repeat."""

from .tracer import FrontTracer

__all__ = ["FrontTracer"]
