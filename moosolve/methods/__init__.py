"""The methods that `minimize` runs."""

from collections.abc import Callable

from .base import Method
from .descent import Descent
from .named import GCGMMO, MGDA, ProximalGradient, WeightedSum
from .psmgd import PSMGD
from .selection import SelectionGCGMMO

METHODS: dict[str, Callable[..., Method]] = {
    "gcgmmo": GCGMMO,
    "selection": SelectionGCGMMO,
    "psmgd": PSMGD,
    "mgda": MGDA,
    "weighted-sum": WeightedSum,
    "proximal-gradient": ProximalGradient,
}

__all__ = [
    "GCGMMO",
    "METHODS",
    "MGDA",
    "PSMGD",
    "Descent",
    "Method",
    "ProximalGradient",
    "SelectionGCGMMO",
    "WeightedSum",
]
