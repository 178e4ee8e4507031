"""What descent has cost and achieved so far, which decides how much is left to it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..model.model import Model
from ..points import Points
from ..search import Scale, margins
from ..sqp import Goals, Outcomes
from ..status import Status
from ..support.arrays import Array, changed, count
from .aims import EDGE
from .purposes import IS_LONG_SHOT, Purpose

# Shares of the latest goals that have converged:
RELIABLE = 0.55  # with this, descent can place a front's points
USEFUL = 0.3  # with less, it is given up
MEMORY = 6  # goals, after which those before them count for half

SLOW = 2  # steps for each goal: with more, a start between two known points is no better than the search's
MOVED = 0.01  # of the ranges: polishing that moves most points further has undone their spacing,
REACHED = 0.03  # and a goal that passes the known front by more has found a stretch that is still empty,
WIDE_GAP = 0.1  # as has one that crosses so wide a gap
CHEAP_GOAL = 300  # evaluations; with dearer ones, planning the whole front again is too high a price for one gap

FAINT_NOISE, LOUD_NOISE = 1e-11, 1e-6  # of a range: the least that stalls a few goals, and most of them

# What a goal is expected to cost, in steps, each of which takes a value and perhaps differences:
STEPS_FROM_AFAR, STEPS_NEARBY = 12, 3
NEARER = 0.5  # of what the first goals took, since the later ones start nearer the front


@dataclass(frozen=True)
class Record:
    tried: float = 0.0  # feasible goals, of which the earlier count for less and less,
    converged: float = 0.0  # those of them that converged,
    steps: float = 0.0  # and the steps that they took
    goals: int = 0  # that have ended, in any way,
    evaluations: int = 0  # and what their steps have cost
    has_met_plateaus: bool = False
    has_missed_an_end: bool = False

    # Since the search's last stint:
    rounds: int = 0
    polishings: int = 0  # the rounds that began at its points
    unfilled: int = 0  # the times that a planner has finished with holes where the search has points
    is_far_ahead: bool = False  # whether those have left the search behind

    @property
    def is_reliable(self) -> bool:
        return self.converged >= RELIABLE * self.tried > 0

    @property
    def is_useless(self) -> bool:
        return self.converged < USEFUL * self.tried

    @property
    def is_slow(self) -> bool:
        return self.steps > SLOW * self.tried

    def blames_noise(self, model: Model, span: Array) -> bool:
        """Whether the objectives' noise, in their ranges (m,), is enough to explain the failures."""
        return count(model.noise.absolute[: model.m] > (FAINT_NOISE if self.is_reliable else LOUD_NOISE) * span) > 0

    def finishing_cost(self, model: Model, n_points: int) -> float:
        """About how many evaluations descent would take for all the points."""
        measured = NEARER * self.evaluations / max(self.goals, 1)
        return n_points * max(measured, cost_of_a_goal(model, STEPS_NEARBY))

    def before(self, planned: list[Goals], is_whole: bool) -> Record:
        """As a round of new goals begins. One that a budget has cut down does not count."""
        kept = MEMORY / (MEMORY + sum(count(~IS_LONG_SHOT[goals.label]) for goals in planned))
        return changed(
            self,
            tried=kept * self.tried,
            converged=kept * self.converged,
            steps=kept * self.steps,
            rounds=self.rounds + (is_whole and len(planned) > 0),
        )

    def after(self, outcomes: Outcomes, before: Points) -> Record:
        """With a round's outcomes. ``before`` is the archive that it began from."""
        counts = ~IS_LONG_SHOT[outcomes.label] & (outcomes.points.status != Status.INFEASIBLE.value)
        status = outcomes.points.status[counts]
        is_proven = outcomes.points.status == Status.CONVERGED.value
        has_missed = (outcomes.label == Purpose.END.value) & (outcomes.points.status == Status.STALLED.value)
        has_missed |= (outcomes.label == Purpose.EXACT_END.value) & (outcomes.points.status == Status.INFEASIBLE.value)
        is_cheap = self.evaluations <= CHEAP_GOAL * (self.goals + len(counts))
        follows_a_search = count(before.status == Status.UNPROVEN.value) > 0
        is_far_ahead = follows_a_search and (
            _is_far_ahead(outcomes, before) or (is_cheap and _has_crossed_a_gap(outcomes, before))
        )
        return changed(
            self,
            tried=self.tried + len(status),
            converged=self.converged + count(is_proven & counts),
            steps=self.steps + float(outcomes.points.nit @ counts),
            goals=self.goals + len(counts),
            has_met_plateaus=self.has_met_plateaus or count(status == Status.FLAT.value) > 0,
            has_missed_an_end=self.has_missed_an_end or count(has_missed) > 0,
            is_far_ahead=self.is_far_ahead or is_far_ahead,
        )

    def after_a_stint(self) -> Record:
        """What goals have cost is kept only as a price."""
        kept = min(MEMORY / max(self.goals, 1), 1.0)
        return changed(
            self,
            goals=round(kept * self.goals),
            evaluations=round(kept * self.evaluations),
            rounds=0,
            polishings=0,
            unfilled=0,
            is_far_ahead=False,
        )


def cost_of_a_goal(model: Model, steps: int) -> int:
    """In evaluations."""
    continuous = model.domain.n - len(model.domain.integers)
    return steps * (1 + 2 * continuous * model.lacks_gradients)


def _is_far_ahead(outcomes: Outcomes, before: Points) -> bool:
    """Whether polishing has moved most points far, or a goal beside it has reached where the search did not."""
    is_proven = outcomes.points.status == Status.CONVERGED.value
    is_polished = is_proven & (outcomes.label == Purpose.POLISH.value)
    is_edge = is_proven & np.isin(outcomes.label, (Purpose.EDGE, Purpose.EXACT_END))
    if not count(is_polished | is_edge):
        return False
    scale = Scale.of(before.F)
    Z, known = scale.applied(outcomes.points.F), scale.applied(before.F)
    has_moved = count(is_polished) >= MEMORY and np.median(-margins(-Z[is_polished], -known)) > MOVED
    return bool(has_moved or count(margins(Z[is_edge], known) > REACHED))


def _has_crossed_a_gap(outcomes: Outcomes, before: Points) -> bool:
    """Whether a goal at the edge of a wide gap has run on to its other side, so that the front is there too."""
    edges = outcomes.take((outcomes.label == Purpose.EDGE.value) & (outcomes.points.status == Status.CONVERGED.value))
    if len(edges.label) == 0:
        return False
    scale = Scale.of(before.F)
    lead = scale.applied(edges.reference) - scale.applied(edges.points.F)
    return count((lead[~edges.is_term] < EDGE) & (lead[edges.is_term] > WIDE_GAP)) > 0
