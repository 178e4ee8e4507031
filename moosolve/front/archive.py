"""The non-dominated points found so far."""

from dataclasses import dataclass

import numpy as np

from ..model.model import Model
from ..pareto import undominated
from ..points import Points
from ..sqp import FAINT, Curvature
from ..status import Status
from ..support.arrays import Array, Batch, clip, count, generic_direction, largest, or_one

# In scaled objectives:
SAME = 1e-8  # points this close are one
HANDICAP = 1e-5  # what a point without a certificate must win by

DWARFED = 1e-2  # winners that span less have been judged in the wrong range

ROUNDING = 1e-13  # a range below this share of the values is no range
ONE_POINT = 1e-6  # of the variables' lengths: a front no wider has objectives that do not conflict
BESIDE = 0.05  # of the front's extent: where an objective that is constant on it shows its range
CONSTANT = 1e-4  # of that range


@dataclass
class Archive(Batch):
    """Points, each with the curvature that a goal near it can start from."""

    points: Points
    curvature: Curvature

    @classmethod
    def of(cls, points: Points) -> "Archive":
        return cls(points, Curvature.unknown(len(points.X)))


def scaled(F: Array, least_span: Array | float = 0.0) -> tuple[Array, Array, Array]:
    """F with each objective in [0, 1], its least values, and its ranges (its own size where it is constant)."""
    by_objective = F.T.copy()  # a reduction along rows is several times faster
    ideal = by_objective.min(axis=1)
    span = np.maximum(by_objective.max(axis=1) - ideal, least_span)
    if count(is_constant := span <= ROUNDING * np.abs(ideal)):
        span = np.where(is_constant, or_one(np.abs(ideal)), span)
    return (F - ideal) / span, ideal, span


def stand_in_span(model: Model, front: Points) -> Array:
    """A stand-in (m,) for the range of each objective that is at its best all over the front, else 0.

    Such an objective varies there only by rounding, and far more just beside the front.
    """
    domain = model.domain
    ends = front.take(front.F.argmin(axis=0))
    extent = largest(np.ptp(front.X, axis=0) / model.unit)
    step = BESIDE * extent * model.unit * generic_direction(domain.n)
    beside = model.values(clip(np.vstack([ends.X + step, ends.X - step]), domain.lower, domain.upper))
    change = np.median(np.fmax.reduce(np.abs(beside.reshape(2, *ends.F.shape) - ends.F)), axis=0)
    is_constant = (np.ptp(front.F, axis=0) < CONSTANT * change) & (change < np.inf)
    return np.where(is_constant & (not is_constant.all()), change, 0.0)


def dominated(F: Array, by: Array) -> Array:
    """Which rows of F some row of ``by`` matches or beats in every objective."""
    no_better = [mine[:, None] >= theirs for mine, theirs in zip(F.T, by.T, strict=True)]
    return np.logical_and.reduce(no_better).any(axis=1)


def best_rows(points: Points, model: Model, least_span: Array, fineness: Array) -> Array:
    """The distinct, feasible, non-dominated rows, by first objective; or the least infeasible one.

    No range counts as less than ``least_span`` (m,). ``fineness`` (m,) is as in `Ends`.
    """
    has_values = np.isfinite(points.F.sum(axis=1))
    rows = np.flatnonzero(has_values & (points.status != Status.INFEASIBLE.value))
    if len(rows) == 0:
        return np.argsort(np.where(has_values, points.violation, np.nan))[:1]
    is_unproven = points.status != Status.CONVERGED.value
    says_least = (points.status == Status.UNPROVEN.value) | (points.status == Status.STALLED.value)
    rows = rows[np.lexsort((says_least[rows], is_unproven[rows]))]  # of equals, the first stays
    rows = _in_scale(points, rows, least_span, fineness)
    X = points.X[rows]
    if (np.ptp(X, axis=0) <= ONE_POINT * np.minimum(model.length(X[:1]), model.unit)).all():
        return rows[[points.status[rows].argmin()]]
    return rows[np.argsort(points.F[rows, 0], kind="stable")]


def _in_scale(points: Points, rows: Array, least_span: Array, fineness: Array) -> Array:
    """The clear winners among some rows, judged in ranges that are not far wider than their own.

    A point of the search may lie decades beyond the rest, and would make all that they differ by look like nothing.
    """
    is_unproven = points.status != Status.CONVERGED.value
    while True:
        F = points.F[rows]
        winners = _clear_winners(F, is_unproven[rows], least_span, fineness)
        is_searched = points.status[rows] == Status.UNPROVEN.value
        if not count(is_searched):
            return rows[winners]
        is_undominated = undominated(F)
        _, ideal, span = scaled(F[is_undominated], least_span)
        is_dwarfed = (F[winners].max(axis=0) - ideal) / span < DWARFED
        is_outlier = is_searched & is_undominated & largest(((F - ideal) / span > DWARFED) & is_dwarfed)
        if not count(is_outlier):
            return rows[winners]
        rows = rows[is_undominated & ~is_outlier]


def _clear_winners(F: Array, is_unproven: Array, least_span: Array, fineness: Array) -> Array:
    """The rows that are not dominated, nor weakly optimal, nor copies of earlier ones."""
    is_undominated = undominated(F, keep_copies=False)
    _, ideal, span = scaled(F[is_undominated], least_span)
    Z = (F - ideal) / span
    # A point that wins next to nothing in one objective, at a great loss in another, is only weakly optimal.
    total = Z.sum(axis=1, keepdims=True)
    tilted = Z + FAINT / 2 * fineness * total
    wins = undominated(tilted + HANDICAP * is_unproven[:, None], keep_copies=False)
    rows = wins.nonzero()[0]
    cell = np.round(Z[rows] / SAME) @ np.sqrt(np.arange(Z.shape[1]) + np.pi)  # one number for each cell of a grid
    rows = rows[np.unique(cell, return_index=True)[1]]
    if count(is_undominated[rows]) < len(rows):  # a proven point has outlasted one that beats it by a hair
        rows = rows[undominated(F[rows], keep_copies=False)]
    return rows
