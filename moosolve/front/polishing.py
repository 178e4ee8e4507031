"""Descent from the points that the search has found."""

import numpy as np

from ..model.model import Model
from ..points import Points
from ..search import Scale, margins
from ..sqp import Goals
from ..status import Status
from ..support.arrays import Array, count, evenly_spaced
from .aims import EDGE, Aims
from .archive import Archive
from .choice import gaps, spread_rows
from .curve import RESOLUTION, Curve, CurveState
from .polyline import Polyline
from .purposes import Purpose
from .record import Record, cost_of_a_goal
from .spreading import nearest

TRIAL = 6  # points that are polished while it is in doubt whether descent converges
FEW = 24  # points from which a planner can fill in the rest
MOST_ROUNDS, MOST_ROUNDS_WITH_INTEGERS = 4, 12  # after each stint; a step in an integer leads on to more
MOST_FOR_A_POINT, MOST_STEPS_FOR_A_POINT = 1800, 25  # the more of so many evaluations and so many steps
LEAST_ALLOWED = 50  # points
MOST_COMPARED = 1000  # points of either kind, in looking for holes
RADIUS = 0.02  # small, so that descent keeps to the basin that the search has found


def may_polish(points: Points, record: Record, model: Model) -> bool:
    most_rounds = MOST_ROUNDS_WITH_INTEGERS if len(model.domain.integers) else MOST_ROUNDS
    is_given_up = record.polishings >= most_rounds or (record.is_useless and record.polishings > 0)
    return not is_given_up and count(points.status == Status.UNPROVEN.value) > 0


def has_holes(points: Points, n_points: int) -> bool:
    """Whether some unproven point passes all the others by more than the spacing of an answer."""
    is_unproven = points.status == Status.UNPROVEN.value
    if not count(is_unproven) or points.F.shape[1] == 1:
        return False
    Z = Scale.of(points.F).applied(points.F)
    others = Z[~is_unproven][evenly_spaced(count(~is_unproven), MOST_COMPARED)]
    spacing = min(n_points, MOST_COMPARED) ** (-1 / (Z.shape[1] - 1))
    return bool(margins(Z[is_unproven][evenly_spaced(count(is_unproven), MOST_COMPARED)], others).max() > spacing)


def worth_their_cost(record: Record, model: Model, n_points: int) -> float:
    """How many more goals descent may have, at the price of those so far, if the run is to end by itself."""
    if not model.lacks_gradients or model.budget.left < np.inf:
        return np.inf
    allowance = max(n_points, LEAST_ALLOWED) * max(MOST_FOR_A_POINT, cost_of_a_goal(model, MOST_STEPS_FOR_A_POINT))
    return max(allowance - record.evaluations, 0) * record.goals / record.evaluations if record.evaluations else np.inf


def rows_of_the_answer(points: Points, record: Record, n_points: int, spacing: str) -> Array:
    """Where descent mostly converges, another point takes the place of one at which it has not."""
    hopeful = np.flatnonzero((points.status != Status.STALLED.value) | (not record.is_reliable))
    return hopeful[spread_rows(points.take(hopeful), n_points, spacing, prefers_proof=record.is_slow)]


def outline_of(archive: Archive, n_points: int) -> tuple[Array, CurveState, list[Goals]]:
    """A few rows of a densely known curve, its gaps, and goals that push each piece's ends into them."""
    F = archive.points.F
    j = np.flatnonzero(gaps(Polyline(F), max(n_points, RESOLUTION)))
    answer = spread_rows(archive.points, n_points, "even")
    rows = np.union1d(answer[evenly_spaced(len(answer), FEW)], [j, j + 1])
    curve = CurveState(Aims((F[j] + F[j + 1]) / 2, np.full(len(j), EDGE), np.zeros(len(j), bool)))
    return rows, curve, Curve(archive, curve, "even").edges(j) if len(j) else []


def unproven_among(rows: Array, points: Points, record: Record, model: Model) -> Array:
    """Those of the rows that need polishing, or a few of them as a trial."""
    rows = rows[points.status[rows] == Status.UNPROVEN.value]
    is_in_doubt = not (record.is_reliable or record.polishings or model.domain.is_discrete)
    return rows[evenly_spaced(len(rows), TRIAL)] if is_in_doubt else rows


def polishing_goals(archive: Archive, rows: Array, model: Model) -> Goals:
    """Common descent from these rows, each with the curvature of the nearest point that has any."""
    X = archive.points.X
    modelled = np.flatnonzero(archive.curvature.trust)
    lenders = modelled[nearest(X[modelled] / model.unit, X[rows] / model.unit)[1][:, 0]] if len(modelled) else rows
    curvature = archive.curvature.take(lenders)
    return Goals.new(X[rows], model.m, tolerance=np.inf, radius=RADIUS, label=Purpose.POLISH, curvature=curvature)


def as_tried(archive: Archive, rows: Array) -> Archive:
    """The archive in which these rows will not be polished again, whether or not their goals replace them."""
    return archive.replace(points=archive.points.with_rows(rows, status=Status.STALLED.value))


def as_critical(points: Points) -> Points:
    """Feasible points that have no continuous variable, and so nothing left for descent to prove."""
    k = len(points.X)
    return points.replace(status=np.full(k, Status.CONVERGED.value), criticality=np.zeros(k))
