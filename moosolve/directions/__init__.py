"""Directions: where each point should go. They know nothing of the step rule."""

from .accelerated import Accelerated
from .base import Direction, Move, Position
from .conditional_gradient import ConditionalGradient
from .proximal import Proximal, Weighted

__all__ = ["Accelerated", "ConditionalGradient", "Direction", "Move", "Position", "Proximal", "Weighted"]
