"""Step rules: how far to go along a direction. They know nothing of its kind, or of the set."""

from .adaptive import Adaptive
from .armijo import Armijo, AverageType, MaxType
from .base import Line, StepRule
from .diminishing import Diminishing

RULES: dict[str, type[StepRule]] = {
    "armijo": Armijo,
    "adaptive": Adaptive,
    "diminishing": Diminishing,
    "max": MaxType,
    "average": AverageType,
}

__all__ = ["RULES", "Adaptive", "Armijo", "AverageType", "Diminishing", "Line", "MaxType", "StepRule"]
