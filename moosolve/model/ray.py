"""The objectives along x + t·d."""

import numpy as np

from ..arrays import EPS, Array, apply, count, norm
from .evaluator import Evaluator


def moved(evaluator: Evaluator, X: Array, d: Array) -> Array:
    """x + d, exactly on any bound that rounding has missed or passed."""
    Z, low, high, scale = X + d, evaluator.domain.lower, evaluator.domain.upper, evaluator.scale
    slack = (4 * EPS * norm(d / scale))[:, None] * scale
    return np.where(Z - slack <= low, low, np.where(Z + slack >= high, high, Z))


class Ray:
    """Evaluates trial steps of k points, and remembers them."""

    def __init__(self, evaluator: Evaluator, X: Array, F: Array, J: Array, d: Array) -> None:
        self.evaluator, self.X, self.F, self.J, self.d = evaluator, X, F, J, d
        self._tried: list[tuple[Array, Array, Array]] = []  # rows, steps and values
        self._resolution = 16 * evaluator.eps * np.abs(F)

    def _point(self, X: Array, d: Array, t: Array) -> Array:
        """A step short of the full one stays inside the bounds by itself."""
        step, full = t[:, None] * d, t > 0.999
        if not count(full):
            return X + step
        Z = moved(self.evaluator, X, step)
        return Z if count(full) == len(t) else np.where(full[:, None], Z, X + step)

    def change(self, rows: Array, t: Array) -> Array:
        """The change (len(rows), m) of each objective. NaN if a value is."""
        evaluator, X, d, before, resolution = self.evaluator, self.X, self.d, self.F, self._resolution
        if len(rows) < len(X):
            X, d, before, resolution = X.take(rows, 0), d.take(rows, 0), before.take(rows, 0), resolution.take(rows, 0)
        Z = self._point(X, d, t)
        F = evaluator.values(Z)
        self._tried.append((rows, t, F))
        change = F - before
        lost = np.abs(change) < resolution
        if count(lost):  # rounding has swallowed the change, but the slopes at both ends still tell it
            i = np.flatnonzero(lost.any(axis=1))
            trapezoid = apply(self.J[rows[i]] + evaluator.jacobian(Z[i], F[i]), Z[i] - X[i]) / 2
            if evaluator.is_differenced:  # the flattest objective decides; the others may rise within their noise
                steepness = norm(self.J[rows[i]])
                doubt = apply(evaluator.gradient_noise(X[i], F[i]), np.abs(Z[i] - X[i]))
                trapezoid -= doubt * (steepness > steepness.min(axis=1, keepdims=True))
            if evaluator.domain.penalties:
                trapezoid += evaluator.domain.penalty_change(X[i], Z[i])
            change[i] = np.where(lost[i], trapezoid, change[i])
        return change

    def land(self, t: Array) -> tuple[Array, Array]:
        """The points and their values after steps t (k,)."""
        Z, F, known = self._point(self.X, self.d, t), self.F.copy(), t == 0
        if self._tried:
            rows, tried, values = map(np.concatenate, zip(*self._tried, strict=True))
            hit = (tried == t[rows]).nonzero()[0]
            F[rows[hit]], known[rows[hit]] = values.take(hit, 0), True
        untried = np.flatnonzero(~known)
        if len(untried):
            F[untried] = self.evaluator.values(Z[untried])
        return Z, F
