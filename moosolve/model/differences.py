"""Second-order finite differences that stay inside the bounds."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array, clip

CHUNK = 2**19  # the most numbers in one batch of perturbed points


def differences(
    values: Callable[[Array], Array], X: Array, h: Array, lower: Array, upper: Array, F: Array | None = None
) -> Array:
    """Jacobians (k, m, n) of ``values`` with steps h (k, n). ``F`` saves evaluating the points themselves.

    Central where there is room, one-sided at a bound or beside values that are not finite.
    """
    F = values(X) if F is None else F
    h = np.minimum(h, (upper - lower) / 4)
    side = np.where(X - h < lower, 1, np.where(X + h > upper, -1, 0))
    J = np.zeros((*X.shape, F.shape[1]))

    def estimate(point: Array, variable: Array, side: Array) -> Array:
        """Fills J from the parabola through three values. Returns the side that had finite values."""
        x, step, at = X[point, variable], h[point, variable], np.arange(len(point))
        offsets = np.where(side == 0, [[1], [-1]], [[1], [2]] * side) * step
        moved = clip(x + offsets, lower[variable], upper[variable])
        probes = np.tile(X[point], (2, 1, 1))
        probes[:, at, variable] = moved
        a, b = (moved - x)[:, :, None]
        rise_a, rise_b = values(probes.reshape(-1, X.shape[1])).reshape(2, len(x), -1) - F[point]
        J[point, variable] = (rise_a * (b / a) - rise_b * (a / b)) / (b - a)
        return (side == 0) * (1 * np.isfinite(rise_a).all(axis=1) - np.isfinite(rise_b).all(axis=1))

    points, variables = np.nonzero(h > 0)
    size = max(1, CHUNK // (2 * X.shape[1]))
    for i in range(0, len(points), size):
        point, variable = points[i : i + size], variables[i : i + size]
        finite_side = estimate(point, variable, side[point, variable])
        if (again := finite_side != 0).any():
            estimate(point[again], variable[again], finite_side[again])
    return np.ascontiguousarray(J.transpose(0, 2, 1))
