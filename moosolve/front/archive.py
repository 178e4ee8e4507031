"""The points found so far, and choosing among them."""

import numpy as np

from ..arrays import Array, clip, count, dot, largest, or_one
from ..model.evaluator import Evaluator
from ..pareto import undominated
from ..points import Points
from ..status import Status
from .tasks import FAINT

SAME = 1e-8  # points this close in scaled objectives are one
HANDICAP = 1e-5  # what a point without a certificate must win by


def scaled(F: Array, least_span: Array | float = 0.0) -> tuple[Array, Array, Array]:
    """F with each objective in [0, 1], its least values, and its ranges (its own size where it is constant)."""
    ideal = F.min(axis=0)
    span = np.maximum(F.max(axis=0) - ideal, least_span)
    span = np.where(span > 1e-13 * np.abs(ideal), span, or_one(np.abs(ideal)))
    return (F - ideal) / span, ideal, span


def stand_in_span(evaluator: Evaluator, front: Points) -> Array:
    """A stand-in (m,) for the range of each objective that is at its best all over the front, else 0.

    Such an objective varies there only by rounding, and far more just beside the front.
    """
    some, scale, domain = front.take(front.F.argmin(axis=0)), evaluator.scale, evaluator.domain
    step = 0.05 * largest(np.ptp(front.X, axis=0) / scale) * scale * np.cos(2.4 * np.arange(domain.n))
    beside = evaluator.values(clip(np.vstack([some.X + step, some.X - step]), domain.lower, domain.upper))
    change = np.median(np.fmax.reduce(np.abs(beside.reshape(2, *some.F.shape) - some.F)), axis=0)
    constant = (np.ptp(front.F, axis=0) < 1e-4 * change) & (change < np.inf)
    return np.where(constant & (not constant.all()), change, 0.0)


def dominated(F: Array, by: Array) -> Array:
    """Which rows of F some row of ``by`` matches or beats in every objective."""
    return np.logical_and.reduce([mine[:, None] >= theirs for mine, theirs in zip(F.T, by.T, strict=True)]).any(axis=1)


def best_of(points: Points, evaluator: Evaluator, least_span: Array | float = 0.0) -> Points:
    """The distinct, feasible, non-dominated points, by first objective; or the least infeasible one."""
    feasible = points.status != Status.INFEASIBLE
    if not feasible.any():
        return points.take(np.argsort(points.violation)[:1])
    rows = np.flatnonzero(feasible)
    rows = rows[np.argsort(points.status[rows] != Status.CONVERGED, kind="stable")]  # of equals, the first stays
    span = scaled(points.F[rows[undominated(points.F[rows])]], least_span)[2]
    Z = (points.F[rows] - points.F[rows].min(axis=0)) / span
    # A point that wins next to nothing in one objective, at a great loss in another, is only weakly optimal.
    total, unproven = Z.sum(axis=1, keepdims=True), points.status[rows] != Status.CONVERGED
    tilted = Z + FAINT / 2 * total
    best = undominated(tilted + HANDICAP * unproven[:, None], keep_copies=False)
    if count(rivals := best & unproven):  # beside a great loss, the handicap does not matter
        best[best] = ~dominated(np.hstack([tilted, total])[best], by=np.hstack([tilted, total + 0.01])[rivals])
    rows, Z = rows[best], Z[best]
    cell = np.round(Z / SAME) @ np.sqrt(np.arange(2.0, Z.shape[1] + 2) + np.pi)
    rows = rows[np.unique(cell, return_index=True)[1]]
    rows = rows[undominated(points.F[rows], keep_copies=False)]
    X = points.X[rows]
    if (np.ptp(X, axis=0) <= 1e-6 * evaluator.length(X[:1])).all():
        rows = rows[[points.status[rows].argmin()]]  # the objectives do not conflict
    return points.take(rows[np.argsort(points.F[rows, 0], kind="stable")])


def farthest_first(Z: Array, distance2: Array, most: int, least: float = 0.0) -> list[int]:
    """Up to ``most`` rows, each the farthest from those taken, given squared distances to earlier ones."""
    taken: list[int] = []
    distance2, squares, doubled = distance2.copy(), dot(Z, Z), 2 * Z.T.copy()
    while len(taken) < most and len(Z) and distance2[i := int(distance2.argmax())] > least**2:
        taken.append(i)
        np.minimum(distance2, squares - Z[i] @ doubled + squares[i], out=distance2)
        distance2[i] = 0.0
    return taken


def nearest(Z: Array, queries: Array, k: int = 1) -> tuple[Array, Array]:
    """The distances to, and rows of, the k nearest rows of Z for each query: both (len(queries), k)."""
    from scipy.spatial import KDTree

    return KDTree(Z).query(queries, np.arange(1, min(k, len(Z)) + 1))


def completed(Z: Array, rows: Array, k: int) -> Array:
    """k rows if there are that many: each objective's best, the given ones, then the farthest from those."""
    rows = np.concatenate([Z.argmin(axis=0), rows])
    rows = rows[np.sort(np.unique(rows, return_index=True)[1])][:k]
    if len(rows) < min(k, len(Z)):
        distance2 = nearest(Z[rows], Z)[0][:, 0] ** 2
        rows = np.concatenate([rows, np.array(farthest_first(Z, distance2, k - len(rows), 1e-6), int)])
    return np.sort(rows)
