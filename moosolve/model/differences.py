"""Finite differences that stay inside the bounds."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array, clip, finite_rows

CHUNK = 2**19  # the most numbers in one batch of perturbed points

Values = Callable[[Array], Array]


def stencil(x: Array, h: Array, low: Array, high: Array, side: Array | None = None) -> Array:
    """Two values (2, k) near each x: one on either side where there is room, else both on the roomy ``side``."""
    side = np.where(x - h < low, 1, np.where(x + h > high, -1, 0)) if side is None else side
    return clip(x + np.where(side == 0, [[1], [-1]], [[1], [2]] * side) * h, low, high)


def along_axes(values: Values, X: Array, point: Array, variable: Array, moved: Array) -> Array:
    """The values (s, k, m) at the points ``X[point]``, with one variable of each set to ``moved`` (s, k)."""
    size, parts = max(1, CHUNK // (len(moved) * X.shape[1])), []
    for i in range(0, len(point), size):
        probes = np.tile(X[point[i : i + size]], (len(moved), 1, 1))
        probes[:, np.arange(probes.shape[1]), variable[i : i + size]] = moved[:, i : i + size]
        parts.append(values(probes.reshape(-1, X.shape[1])).reshape(*probes.shape[:2], -1))
    return np.concatenate(parts, axis=1)


def differences(
    values: Values, X: Array, h: Array, lower: Array, upper: Array, F: Array | None = None, rough: bool = False
) -> Array:
    """Jacobians (k, m, n) of ``values`` with steps h (k, n). ``F`` saves evaluating the points themselves.

    They are of second order: central, or one-sided at a bound and beside values that are not finite.
    ``rough`` ones are of first order and cost half as much.
    """
    F = values(X) if F is None else F
    h, J = np.minimum(h, (upper - lower) / 4), np.zeros((len(X), F.shape[1], X.shape[1]))
    point, variable = np.nonzero(h > 0)
    side = None
    while len(point):
        x = X[point, variable]
        moved = stencil(x, h[point, variable], lower[variable], upper[variable], side)[: 1 if rough else 2]
        rises, runs = along_axes(values, X, point, variable, moved) - F[point], (moved - x)[:, :, None]
        a, b = runs[0], runs[-1]
        J[point, :, variable] = rises[0] / a if rough else (rises[0] * (b / a) - rises[1] * (a / b)) / (b - a)
        # Where a central difference has met NaN on one side only, use the other side.
        side = (a * b < 0)[:, 0] * (1 * finite_rows(rises[0]) - finite_rows(rises[-1]))
        point, variable, side = point[side != 0], variable[side != 0], side[side != 0]
    return J
