"""What the search has evaluated, as points of the archive."""

import numpy as np

from ..model.model import Model
from ..pareto import undominated
from ..points import Points
from ..search import Scale, excess, thinned, tilted
from ..status import Status
from ..support.arrays import Array, count, finite_rows
from .archive import Archive, dominated

LEAST_KEPT, KEPT_PER_POINT = 300, 4  # unproven points, from which an answer can be chosen evenly
SLACK = 1.5  # times as many are thinned to that


def as_points(model: Model, X: Array, values: Array) -> Points:
    """The feasible ones that no other dominates, or else the least infeasible, as unproven points."""
    has_values = finite_rows(values)
    violation = np.where(has_values, excess(model, values).max(axis=1, initial=0.0), np.inf)
    rows = np.flatnonzero(violation == 0)
    rows = rows[undominated(values[rows, : model.m], keep_copies=False)] if len(rows) else np.argsort(violation)[:1]
    rows = rows[has_values[rows]]
    points = Points.new(X[rows], values[rows, : model.m])
    points.status = np.where(violation[rows] == 0, Status.UNPROVEN.value, Status.INFEASIBLE.value)
    points.violation = model.violations(values[rows, model.m :]).max(axis=1, initial=0.0)
    return points


def trimmed(archive: Archive, n_points: int) -> Archive:
    """Without the unproven points that resist dominance by a hair, or are too many."""
    points = archive.points
    is_unproven = points.status == Status.UNPROVEN.value
    if count(is_unproven) < 2:
        return archive
    Z = Scale.of(points.F).applied(points.F)
    rows = np.flatnonzero(is_unproven & undominated(tilted(Z)))
    most = max(LEAST_KEPT, KEPT_PER_POINT * n_points)
    if len(rows) > SLACK * most:
        rows = rows[thinned(Z[rows], most)]
    is_kept = ~is_unproven
    is_kept[rows] = True
    return archive.where(is_kept)


def with_integer_steps(model: Model, points: Points) -> tuple[Points, Points]:
    """The points, unproven where a step of one in an integer dominates them, and the best of all those steps."""
    domain = model.domain
    steps = np.vstack([np.eye(domain.n)[domain.integers] * sign for sign in (1, -1)])
    rows = np.flatnonzero(points.status == Status.CONVERGED.value)
    neighbours = points.X[rows, None] + steps
    is_inside = ((neighbours >= domain.lower) & (neighbours <= domain.upper)).all(axis=2)
    X = neighbours[is_inside]
    model.budget.in_hand.append(X)
    found = as_points(model, X, model.joint_values(X))

    rivals = found.F[found.status != Status.INFEASIBLE.value]
    is_beaten = dominated(points.F[rows], by=rivals) & ~dominated(-points.F[rows], by=-rivals)
    return points.with_rows(rows[is_beaten], status=Status.STALLED.value), found
