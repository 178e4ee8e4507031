"""The limited-memory BFGS metric on the variables that no bound holds (Nocedal and Wright, §7.2)."""

import numpy as np

from ..sqp import settings
from ..support.arrays import TINY, Array

PAIRS = 8
MOST_SHRINKAGE = 1e-3  # of a diagonal entry, in one step


class Metric:
    """A diagonal, and the last few steps S with their changes Y of the gradient. A new pair replaces the oldest."""

    def __init__(self, diagonal: Array) -> None:
        self.diagonal = np.maximum(diagonal, diagonal.max() * settings.ROUNDING + TINY)
        self.S, self.Y = np.zeros((2, PAIRS, len(diagonal)))
        self.number = np.zeros(PAIRS, int)  # of each pair, from 1
        self.free = np.ones(len(diagonal), bool)

    def add(self, s: Array, y: Array) -> None:
        """With Gilbert and Lemaréchal's update of the diagonal (1989), which leaves it scaled for this pair."""
        sy = s @ y
        if not sy > 0:
            return
        oldest = self.number.argmin()
        self.S[oldest], self.Y[oldest], self.number[oldest] = s, y, self.number.max() + 1
        squares = y * y / sy
        scaled = self.diagonal * (squares / self.diagonal).sum()
        product = scaled * s
        self.diagonal = np.maximum(scaled + squares - product * product / (s @ product), MOST_SHRINKAGE * scaled)
        self.diagonal *= (squares / self.diagonal).sum()

    def forget(self) -> bool:
        """Whether there was anything to forget."""
        had_pairs = bool(self.number.any())
        self.S[:], self.Y[:], self.number[:] = 0, 0, 0
        return had_pairs

    def restrict(self, free: Array) -> None:
        """Drop what is known of the variables that a bound has caught."""
        caught = np.flatnonzero(self.free > free)
        self.S[:, caught] = self.Y[:, caught] = 0
        self.free = free

    def inverse(self, vectors: Array) -> Array:
        """The two-loop recursion in matrix form (Byrd, Nocedal and Schnabel, 1994), for some vectors (j, n)."""
        S, Y = self.S, self.Y
        products = S @ Y.T
        curvatures = products.diagonal()
        is_convex = curvatures > 0  # the other pairs are left out
        is_used = (self.number[:, None] <= self.number) & is_convex[:, None] & is_convex
        inverse = np.linalg.inv(products * is_used + np.diag(~is_convex)) * is_convex
        alpha = vectors @ S.T @ inverse.T
        middle = (vectors - alpha @ Y) / self.diagonal
        return middle + (alpha * curvatures - middle @ Y.T) @ inverse @ S
