"""The objectives along x + t·d."""

import numpy as np

from ..arrays import EPS, Array, apply
from .evaluator import Evaluator


def moved(evaluator: Evaluator, X: Array, d: Array) -> Array:
    """x + d, exactly on any bound that rounding has missed or passed."""
    Z, low, high, scale = X + d, evaluator.domain.lower, evaluator.domain.upper, evaluator.scale
    slack = 4 * EPS * np.abs(d / scale).max(axis=1, keepdims=True) * scale
    return np.where(Z - slack <= low, low, np.where(Z + slack >= high, high, Z))


class Ray:
    """Evaluates trial steps of k points, and remembers the last one of each."""

    def __init__(self, evaluator: Evaluator, X: Array, F: Array, J: Array, d: Array) -> None:
        self.evaluator, self.X, self.F, self.J, self.d = evaluator, X, F, J, d
        self._t, self._values = np.zeros(len(X)), F.copy()
        self._resolution = 16 * evaluator.eps * np.abs(F)

    def _point(self, rows: Array, t: Array) -> Array:
        return moved(self.evaluator, self.X.take(rows, 0), t[:, None] * self.d.take(rows, 0))

    def change(self, rows: Array, t: Array) -> Array:
        """The change (len(rows), m) of each objective. NaN if a value is."""
        evaluator, Z = self.evaluator, self._point(rows, t)
        self._t[rows], self._values[rows] = t, (F := evaluator.values(Z))
        change = F - self.F[rows]
        lost = np.abs(change) < self._resolution[rows]
        if lost.any():  # rounding has swallowed the change, but the slopes at both ends still tell it
            i = np.flatnonzero(lost.any(axis=1))
            X, Z = self.X[rows[i]], Z[i]
            trapezoid = apply(self.J[rows[i]] + evaluator.jacobian(Z, F[i]), Z - X) / 2
            if evaluator.domain.penalties:
                trapezoid += evaluator.domain.penalty_change(X, Z)
            change[i] = np.where(lost[i], trapezoid, change[i])
        return change

    def land(self, t: Array) -> tuple[Array, Array]:
        """The points and their values after steps t (k,)."""
        Z = self._point(np.arange(len(t)), t)
        F = np.where((t > 0)[:, None], self._values, self.F)
        untried = np.flatnonzero((t != self._t) & (t > 0))
        if len(untried):
            F[untried] = self.evaluator.values(Z[untried])
        return Z, F
