"""Tracing a whole front: plan where points should lie, have those goals solved together, keep the best, repeat."""

from .point import PointFinder
from .tracer import FrontTracer

__all__ = ["FrontTracer", "PointFinder"]
