"""How far a point is from Pareto critical, in a measure that has no units.

At a critical point some weighted sum of the gradients is zero, or is held back by the set. The measure is
what is left of that sum, relative to the gradients that went into it. A gradient's size counts how much it
changes nearby: so it may vanish at a minimum, but being tiny, as on a plateau, earns nothing.
"""

from collections.abc import Callable

import numpy as np

from .arrays import TINY, Array, apply, combine, dot, finite_rows, largest, norm, or_one
from .model.evaluator import Evaluator
from .subproblems.rows import Rows

NEARBY = 0.05  # the distance over which a gradient's change counts, relative to each variable's size
REACH = 1e-3  # the distance within which a boundary counts, likewise


def nearby(evaluator: Evaluator) -> float:
    """`NEARBY`, or more for a function in single precision, which cannot see x so finely."""
    return max(NEARBY, 1e8 * evaluator.eps)


def gradient_changes(evaluator: Evaluator, X: Array, values: Array, J: Array) -> Array:
    """How much each entry of J (k, r, n) changes nearby, from one more Jacobian."""
    domain, h = evaluator.domain, evaluator.probe_steps(X)
    pattern = np.cos(2.4 * np.arange(domain.n))
    move = h * (0.5 * pattern + np.copysign(0.5, pattern))
    blocked = (X + move < domain.lower) | (X + move > domain.upper)
    probe = np.clip(X + np.where(blocked, -move, move), domain.lower, domain.upper)
    change = np.abs(evaluator.joint_jacobian(probe) - J)
    if evaluator.is_differenced:
        change -= 2 * evaluator.gradient_noise(X, values)
    return (
        np.where(change > 0, change, 0.0) * (nearby(evaluator) * (evaluator.length(X) / h).min(axis=1))[:, None, None]
    )


def gradient_sizes(evaluator: Evaluator, J: Array) -> Array:
    """|J|, with the penalties' slopes added to the objectives' rows."""
    sizes = np.abs(J)
    if evaluator.domain.penalties:
        sizes[:, : evaluator.m] += evaluator.domain.usage @ evaluator.subproblems.penalty_slopes
    return sizes


def residual(evaluator: Evaluator, X: Array, values: Array, J: Array, w: Array) -> Callable[[Array | None], Array]:
    """The criticality (k,) that weights w (k, r) prove, as a function of `gradient_changes`, if known.

    The rows are the objectives and then the nonlinear constraints.
    """
    scale, is_batched, pull = evaluator.scale, evaluator.domain.is_batched, np.abs(w)
    size = combine(pull, gradient_sizes(evaluator, J))
    total = or_one(norm(size * scale))[:, None]
    zoom = np.minimum(100 * (evaluator.length(X) / scale).max(axis=1, keepdims=True), 1.0)
    step = (REACH if is_batched else 0.1) * zoom * scale**2
    gradient, mix = (combine(w, J) / total)[:, None], (w[:, : evaluator.m] / total)[:, None]
    solution = evaluator.subproblems.proximal(X, Rows.of(gradient), step, mix=mix)
    left = np.abs(solution.d) / step * total

    # A variable is judged against the other free ones, both in units of their ranges and of their values.
    free = solution.free | (not is_batched)
    by_range, by_value = norm(size * free * scale)[:, None], norm(size * free * X)[:, None]
    size += np.where(free, np.fmin(by_range / scale, by_value / np.abs(X)), total / scale) + TINY
    # What finite differences cannot tell from zero is zero.
    noise = combine(pull, evaluator.gradient_noise(X, values)) if evaluator.is_differenced else 0.0

    def measure(changes: Array | None) -> Array:
        unit = size if changes is None else size + combine(pull, changes)
        return norm(np.maximum(left - np.minimum(noise, 1e-3 * unit), 0.0) / unit)

    return measure


def judge(evaluator: Evaluator, X: Array, F: Array, J: Array) -> tuple[Array, Array, Array]:
    """Criticality (k,), the weights (k, m) that prove it, and whether every objective is flat (k,)."""
    criticality, w, flat = np.full(len(X), np.inf), np.full(F.shape, np.nan), np.zeros(len(X), bool)
    rows = np.flatnonzero(finite_rows(J))
    if len(rows) == 0:
        return criticality, w, flat
    X, F, J = X[rows], F[rows], J[rows]
    changes = gradient_changes(evaluator, X, F, J)
    sizes = norm((gradient_sizes(evaluator, J) + changes) * evaluator.scale)
    informative = (sizes > 0) & (sizes < np.inf)  # an objective that is constant here proves nothing
    flat[rows] = silent = ~largest(informative)
    unit = np.where(informative, 1 / sizes, 0.0)
    solution = evaluator.subproblems.proximal(
        X,
        Rows.of(J * unit[:, :, None], informative | silent[:, None]),
        np.broadcast_to((REACH if evaluator.domain.is_batched else 0.1) * evaluator.scale**2, X.shape),
        mix=unit[:, :, None] * np.eye(F.shape[1]),
    )
    weights = solution.weights * unit * (solution.weights > 3e-7)  # less is an echo of the reach
    w[rows] = weights = weights / weights.sum(axis=1, keepdims=True)
    found = residual(evaluator, X, F, J, np.nan_to_num(weights))(changes)
    criticality[rows] = np.where(silent | np.isnan(found), np.inf, found)
    return criticality, w, flat


def worth_judging(
    evaluator: Evaluator, X: Array, J: Array, d: Array, w: Array, slopes: Array, curvature: Array, tol: float
) -> Array:
    """A cheap, generous guess (k,) of which points are critical, from the direction d that w chose.

    ``curvature`` (k, m) is the change of each gradient for each unit of the last step.
    """
    sizes = gradient_sizes(evaluator, J)
    length, distance = norm(evaluator.length(X)), norm(d)
    gentle = np.abs(dot(w, slopes)) <= tol * dot(
        w, 3 * apply(sizes, np.abs(d)) + curvature * (length * distance)[:, None]
    )
    return gentle | (distance <= tol * REACH * length)
