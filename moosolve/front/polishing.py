"""Descent from the points that the search has found, and what descent has cost and achieved so far."""

from dataclasses import dataclass

import numpy as np

from ..model.model import Model
from ..points import Points
from ..search import Scale, margins
from ..sqp import Goals, Outcomes
from ..status import Status
from ..support.arrays import Array, changed, count
from .aims import EDGE, Aims
from .archive import Archive
from .choice import gaps, spread_rows
from .curve import RESOLUTION
from .polyline import Polyline
from .purposes import IS_LONG_SHOT, Purpose
from .spreading import nearest

# Shares of the last goals that have converged:
RELIABLE = 0.75  # with this, descent can place a front's points
USEFUL = 0.3  # with less, it is given up
MEMORY = 6  # goals, after which those before count for half
SLOW = 2  # steps for each goal, beyond which a point is not moved merely to even out the spacing

TRIAL = 6  # points that are polished while it is in doubt whether descent converges
FEW = 24  # points of a front that descent has shaped itself, among which the search may have found a new part
MOST_ROUNDS, MOST_ROUNDS_WITH_INTEGERS = 3, 12  # after each stint; a step in an integer leads on to more
RADIUS = 0.02  # small, so that descent keeps to the basin that the search has found

# What a goal is expected to cost, in steps, each of which takes a value and perhaps differences:
STEPS_FROM_AFAR, STEPS_NEARBY = 12, 3
NEARER = 0.5  # of what the first goals took: the later ones start nearer the front


@dataclass(frozen=True)
class Record:
    """How descent has fared."""

    tried: float = 0.0  # feasible goals, of which earlier rounds count for less and less,
    converged: float = 0.0  # and those of them that converged
    steps: float = 0.0  # that they took
    evaluations: int = 0  # that all goals have taken,
    goals: int = 0  # and their number
    rounds: int = 0  # of any kind, since the last stint of the search
    polishings: int = 0  # likewise
    lead: float = 0.0  # the most by which the first round passed the search, in the objectives' ranges
    has_met_plateaus: bool = False

    @property
    def is_reliable(self) -> bool:
        return self.converged >= RELIABLE * self.tried > 0

    @property
    def is_useless(self) -> bool:
        return self.converged < USEFUL * self.tried

    def finishing_cost(self, model: Model, n_points: int) -> float:
        """About how many evaluations descent would take for all the points."""
        measured = NEARER * self.evaluations / max(self.goals, 1)
        return n_points * max(measured, cost_of_a_goal(model, STEPS_NEARBY))

    @property
    def is_slow(self) -> bool:
        return self.steps > SLOW * self.tried

    def after(self, outcomes: Outcomes, before: Points) -> "Record":
        points = outcomes.points.take(~IS_LONG_SHOT[outcomes.label] & (outcomes.points.status != Status.INFEASIBLE.value))
        kept = MEMORY / (MEMORY + len(points.X))
        return changed(
            self,
            tried=kept * self.tried + len(points.X),
            converged=kept * self.converged + count(points.status == Status.CONVERGED.value),
            steps=kept * self.steps + float(points.nit.sum()),
            lead=self.lead if (lead := _lead(outcomes, before)) is None else lead,
            goals=self.goals + len(outcomes.label),
            has_met_plateaus=self.has_met_plateaus or count(points.status == Status.FLAT.value) > 0,
        )


def _lead(outcomes: Outcomes, before: Points) -> float | None:
    """By how much, in the objectives' ranges, most of the goals that began at the search's points have passed them."""
    searched = before.F[before.criticality == np.inf]
    began_there = np.isin(outcomes.label, (Purpose.SCOUT, Purpose.POLISH))
    reached = outcomes.points.F[began_there & (outcomes.points.status == Status.CONVERGED.value)]
    if len(reached) < 3 or not count(before.status == Status.UNPROVEN.value):
        return None
    scale = Scale.of(searched)
    return float(np.median(-margins(-scale.applied(reached), -scale.applied(searched))))


def cost_of_a_goal(model: Model, steps: int) -> int:
    """In evaluations."""
    continuous = model.domain.n - len(model.domain.integers)
    return steps * (1 + 2 * continuous * model.lacks_gradients)


def plan_polishing(
    archive: Archive, record: Record, rows: Array, model: Model
) -> tuple[list[Goals], Archive]:
    """Common descent from the unproven ones among some rows, and the archive with those as tried."""
    rows = rows[archive.points.status[rows] == Status.UNPROVEN.value]
    if not (record.is_reliable or record.polishings or model.domain.is_discrete):
        rows = rows[evenly_spaced(len(rows), TRIAL)]
    if len(rows) == 0:
        return [], archive
    X = archive.points.X
    modelled = np.flatnonzero(archive.curvature.trust)
    lenders = modelled[nearest(X[modelled] / model.unit, X[rows] / model.unit)[1][:, 0]] if len(modelled) else rows
    curvature = archive.curvature.take(lenders)
    goals = Goals.new(X[rows], model.m, tolerance=np.inf, radius=RADIUS, label=Purpose.POLISH, curvature=curvature)
    return [goals], archive.replace(points=archive.points.with_rows(rows, status=Status.STALLED.value))


def may_polish(archive: Archive, record: Record, model: Model) -> bool:
    most_rounds = MOST_ROUNDS_WITH_INTEGERS if len(model.domain.integers) else MOST_ROUNDS
    is_given_up = record.polishings >= most_rounds or (record.is_useless and record.polishings > 0)
    return not is_given_up and count(archive.points.status == Status.UNPROVEN.value) > 0


def outline_of(points: Points, n_points: int) -> tuple[Array, Aims]:
    """A few rows of a densely known curve, with the ends of all its pieces, and a missed aim in each of its gaps."""
    F = points.F
    j = np.flatnonzero(gaps(Polyline(F), max(n_points, RESOLUTION)))
    rows = np.union1d(spread_rows(points, min(n_points, FEW), "even"), [j, j + 1])
    return rows, Aims((F[j] + F[j + 1]) / 2, np.full(len(j), EDGE), np.ones(len(j), bool))


def as_critical(model: Model, X: Array) -> Points:
    """Feasible points that have no continuous variable, and so nothing left for descent to prove."""
    points = Points.new(X, model.values(X))
    return points.replace(status=np.full(len(X), Status.CONVERGED.value), criticality=np.zeros(len(X)))


def evenly_spaced(k: int, most: float) -> Array:
    """At most so many of the numbers below k."""
    return np.linspace(0, k - 1, int(min(k, most))).round().astype(int)
