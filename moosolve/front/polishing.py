"""Descent from the points that the search has found, and what descent has cost and achieved so far."""

from dataclasses import dataclass

import numpy as np

from ..model.model import Model
from ..points import Points
from ..sqp import Goals, Outcomes
from ..status import Status
from ..support.arrays import Array, changed, count
from .archive import Archive
from .choice import spread_rows
from .purposes import IS_LONG_SHOT, Purpose

# Shares of the last goals that have converged:
RELIABLE = 0.75  # with this, descent can place a front's points
USEFUL = 0.2  # with less, it is given up
LEAST_EVIDENCE = 4  # goals; fewer are counted together with those before

TRIAL = 8  # points that are polished while it is in doubt whether descent converges
FEW = 16  # points of a front that descent has shaped itself, among which the search may have found a new part
MOST_ROUNDS, MOST_ROUNDS_WITH_INTEGERS = 3, 12  # after each stint; a step in an integer leads on to more
RADIUS = 0.02  # small, so that descent keeps to the basin that the search has found

# What a goal is expected to cost, in steps, each of which takes a value and perhaps differences:
STEPS_FROM_AFAR, STEPS_NEARBY = 12, 4


@dataclass(frozen=True)
class Record:
    """How descent has fared."""

    tried: int = 0  # the last feasible goals,
    converged: int = 0  # and how many of them converged
    rounds: int = 0  # of any kind, since the last stint of the search
    polishings: int = 0  # likewise
    has_met_plateaus: bool = False

    @property
    def is_reliable(self) -> bool:
        return self.converged >= RELIABLE * self.tried > 0

    @property
    def is_useless(self) -> bool:
        return self.converged < USEFUL * self.tried

    def after(self, outcomes: Outcomes) -> "Record":
        status = outcomes.points.status[~IS_LONG_SHOT[outcomes.label]]
        tried = count(status != Status.INFEASIBLE.value)
        converged = count(status == Status.CONVERGED.value)
        if tried < LEAST_EVIDENCE:
            tried += self.tried
            converged += self.converged
        has_met_plateaus = self.has_met_plateaus or count(status == Status.FLAT.value) > 0
        return changed(self, tried=tried, converged=converged, has_met_plateaus=has_met_plateaus)


def cost_of_a_goal(model: Model, steps: int) -> int:
    """In evaluations."""
    continuous = model.domain.n - len(model.domain.integers)
    return steps * (1 + 2 * continuous * model.lacks_gradients)


def plan_polishing(
    archive: Archive, record: Record, n_points: int, spacing: str, model: Model
) -> tuple[list[Goals], Archive]:
    """Common descent from the unproven ones among ``n_points`` spread points, and the archive with those as tried."""
    is_unproven = archive.points.status == Status.UNPROVEN.value
    most_rounds = MOST_ROUNDS_WITH_INTEGERS if len(model.domain.integers) else MOST_ROUNDS
    if not count(is_unproven) or record.polishings >= most_rounds or (record.is_useless and record.polishings):
        return [], archive
    rows = spread_rows(archive.points, n_points, spacing)
    rows = rows[is_unproven[rows]]
    if not (record.is_reliable or record.polishings or model.domain.is_discrete):
        rows = rows[evenly_spaced(len(rows), TRIAL)]
    if len(rows) == 0:
        return [], archive
    goals = Goals.new(archive.points.X[rows], model.m, tolerance=np.inf, radius=RADIUS, label=Purpose.POLISH)
    return [goals], archive.replace(points=archive.points.with_rows(rows, status=Status.STALLED.value))


def as_critical(model: Model, X: Array) -> Points:
    """Feasible points that have no continuous variable, and so nothing left for descent to prove."""
    points = Points.new(X, model.values(X))
    return points.replace(status=np.full(len(X), Status.CONVERGED.value), criticality=np.zeros(len(X)))


def evenly_spaced(k: int, most: float) -> Array:
    """At most so many of the numbers below k."""
    return np.linspace(0, k - 1, int(min(k, most))).round().astype(int)
