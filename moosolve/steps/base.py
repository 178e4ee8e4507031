"""What a step rule sees, and the backtracking that most of them share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array

SHORTEST = 1e-20  # a search that fails down to this step has stalled


@dataclass
class Line:
    """The objectives of k points along x + t·d, for t in [0, 1]."""

    values: Array  # (k, m) at t = 0
    theta: Array  # (k,): no objective that counts has a larger slope
    length2: Array  # (k,): ‖d‖²
    nit: Array  # (k,): steps so far
    memory: dict[str, Array]  # the rule may set entries, with one row for each point
    change: Callable[[Array, Array], Array]  # (rows, t) -> change of each objective; −inf if it does not count
    lipschitz: float | None = None


class StepRule(ABC):
    """Base of step rules. Settings are frozen; whatever changes goes in ``line.memory``."""

    @abstractmethod
    def __call__(self, line: Line) -> Array:
        """A step t (k,) in [0, 1] for each point. 0 means that none was found."""


def backtrack(t: Array, shrink: float, accepts: Callable[[Array, Array], Array]) -> Array:
    """The first of t, t·shrink, t·shrink², … that ``accepts(rows, t)`` passes, for each point."""
    t = t.copy()
    rows = np.flatnonzero(t > 0)
    while len(rows):
        rows = rows[~accepts(rows, t[rows])]
        shorter = t[rows] * shrink
        t[rows] = shorter * (shorter >= SHORTEST)
        rows = rows[shorter >= SHORTEST]
    return t
