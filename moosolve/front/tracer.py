"""`pareto_front` as a method of the iteration loop. One iteration is a round: plan, solve, review.

`advance` takes one of those steps, or one step of the solver, so every state on the way is whole.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress
from typing import ClassVar

import numpy as np

from .. import sqp
from ..methods.base import Method, Run, require_finite
from ..model.calling import OutOfBudget
from ..model.model import Model
from ..model.preparation import origin_of, with_noise
from ..points import Points
from ..sqp import Goals
from ..status import Status
from ..support import checks
from ..support.arrays import Array, changed
from . import rescaling, rounds, seeding
from .archive import Archive, stand_in_span
from .curve import Curve, CurveState
from .ends import plan_ends, review_ends, with_polished_ends
from .exploration import plan_jumps, review_jumps
from .purposes import Purpose
from .seeding import Seeds
from .state import FrontState, Phase
from .surface import Surface

MOST_POINTS = 100_000
MOST_POINTS_ON_A_SURFACE = 10_000
RESTARTS = 3  # rounds from new samples, while no point is feasible or off a plateau


@dataclass(frozen=True)
class FrontTracer(Method[FrontState]):
    n_points: int
    spacing: str
    max_iter: ClassVar[int] = 60
    keeps_starts: ClassVar[bool] = False
    revisits_points: ClassVar[bool] = True
    state_type: ClassVar[type] = FrontState

    def __post_init__(self) -> None:
        checks.count("n_points", self.n_points, 1, MOST_POINTS)
        checks.choice("spacing", self.spacing, ["even", "hypervolume"])

    def name(self) -> str:
        return "pareto_front"

    def check(self, model: Model) -> None:
        if model.m > 2:
            checks.count("with three or more objectives, n_points", self.n_points, 1, MOST_POINTS_ON_A_SURFACE)

    def start(self, run: Run, given: Array | None, k: int) -> FrontState:
        model = run.model
        near = origin_of(model.domain, None if given is None else given[0])
        with model.budget.without_deadline():
            own = [] if given is None else [seeding.seeds_of(model, given, model.values(given), is_promising=True)]
        try:
            drawn = seeding.draw(model, run.rng(-1), near)
        except OutOfBudget:
            with model.budget.without_deadline():  # a result needs a point
                drawn = seeding.draw(model, run.rng(-1), near, count=1)
        seeds = Seeds.join([*own, drawn])
        require_finite(model, seeds.points.F)
        return FrontState.seeded(seeding.usable(seeds), model.calibration, iteration=0)

    def advance(self, run: Run, state: FrontState) -> FrontState:
        model = run.model.calibrated(state.calibration)
        try:
            if state.phase is Phase.SOLVING:
                return self._solve(run, model, state)
            return self._plan(run, model, state)
        except sqp.Unbounded as cause:
            raise ValueError(f"the front has no end, because {cause}") from None

    def current(self, run: Run, state: FrontState) -> Points:
        archive = state.as_it_stands(run.model.calibrated(state.calibration), run.tol)
        planner = self._planner(changed(state, archive=archive))
        return archive.points.take(planner.choose(self.n_points)) if planner else archive.points

    def finish(self, run: Run, state: FrontState) -> Points:
        points = self.current(run, state)
        if not state.over:
            return points
        return with_polished_ends(points, run.model.calibrated(state.calibration), state.span, run.tol)

    def remark(self, run: Run, state: FrontState, points: Points, reason: Status) -> str:
        """Say what is missing. Silence, or "only N points", is a claim that the front is complete."""
        if not state.over:
            return "" if reason == Status.RUNNING else f"The front is incomplete ({reason!s}: {reason.advice})."
        if (points.status == Status.INFEASIBLE).all():
            return "No feasible point was found, so the constraints may be infeasible. This one violates them least."
        doubts = self._doubts(run.model, state)
        k = len(points.X)
        if k >= self.n_points:
            return " ".join(doubts)
        is_all = not doubts and (points.status == Status.CONVERGED).all() and (k == 1 or run.model.m == 2)
        found = f"The front has only {k} distinct point(s)" if is_all else f"The search found {k} point(s)"
        return " ".join([f"{found}, fewer than the {self.n_points} asked for.", *doubts])

    def _doubts(self, model: Model, state: FrontState) -> list[str]:
        doubts = []
        names = model.specification.names_of(model.m)
        if unproven := ", ".join(compress(names, state.ends.is_unproven(state.archive.points.F, state.span))):
            doubts.append(f"The front may be incomplete at its ends: no best value is proven for {unproven}.")
        if steep := ", ".join(compress(names, state.ends.goes_on(state.archive.points.F, state.span))):
            doubts.append(f"The front is incomplete at its ends, where {steep} still gains under 1e-5 of its range.")
        planner = self._planner(state) if len(state.curve.missed.F) else None
        if isinstance(planner, Curve) and (holes := planner.holes(self.n_points)):
            doubts.append(f"The front may be incomplete in {holes} gap(s), where no goal converged.")
        return doubts

    def _planner(self, state: FrontState) -> Curve | Surface | None:
        k, m = state.archive.points.F.shape
        if k < 2:
            return None
        if m == 2:
            return Curve(state.archive, state.curve, self.spacing)
        return Surface(state.archive, state.surface, self.spacing, state.least_span)

    def _plan(self, run: Run, model: Model, state: FrontState) -> FrontState:
        """Open the next round, or start afresh, or end the run."""
        rng = cache(partial(run.rng, state.iteration))  # most rounds need none
        if state.phase is Phase.SEEDED:
            planned = [seeding.first_goals(state.seeds, seeding.scouts_for(self.n_points))]
        elif state.is_lost and state.round.moving:
            planned = []
        elif state.is_lost:
            if state.iteration > RESTARTS:
                return changed(state, phase=Phase.OVER)
            seeds = seeding.fresh_seeds(model, rng(), state.archive.points, run.tol)
            return FrontState.seeded(seeds, state.calibration, state.iteration, lost=state.archive)
        elif not state.has_measured_units and rescaling.doubts_its_units(model, state.archive.points, state.spread):
            return self._in_measured_units(model, state, rng())
        else:
            planned, state = self._goals(model, state, rng)
        if not planned and not state.round.moving:
            return changed(state, phase=Phase.OVER)
        this_round = rounds.opened(state.round, planned, model, state.span, state.may_be_last)
        return changed(state, phase=Phase.SOLVING, round=this_round)

    def _goals(
        self, model: Model, state: FrontState, rng: Callable[[], np.random.Generator]
    ) -> tuple[list[Goals], FrontState]:
        """What each planner wants next."""
        planner = self._planner(state)
        archive = state.archive
        goals: list[Goals] = []
        if isinstance(planner, Curve) and state.ends.is_far_off(planner.span):
            state = changed(state, span=planner.span, curve=CurveState())
        elif isinstance(planner, Curve):
            pending = state.round.pending(Purpose.AIM, model.m)
            planner = planner.surveyed(model, self.n_points, state.exploration.is_rugged)
            archive = planner.archive
            goals, curve = planner.plan(self.n_points, state.exploration.is_rugged, pending, model)
            is_alert = not state.exploration.is_rugged and planner.looks_rugged(model)
            exploration = state.exploration.alerted() if is_alert else state.exploration
            state = changed(state, curve=curve, span=planner.span, exploration=exploration)
        elif isinstance(planner, Surface):
            goals, surface, span = planner.plan(self.n_points, model, rng())
            state = changed(state, surface=surface, span=span)
        to_the_ends, ends = plan_ends(state.ends, archive, state.span)
        jumps: list[Goals] = []
        exploration = state.exploration
        if exploration.patience:
            jumps, exploration = plan_jumps(exploration, state.archive.points, model, rng())
        return goals + to_the_ends + jumps, changed(state, ends=ends, exploration=exploration)

    def _in_measured_units(self, model: Model, state: FrontState, rng: np.random.Generator) -> FrontState:
        """Measure the units at the front. If they were wrong, nothing found in them is trusted, except as a start."""
        front = state.archive.points
        unit = rescaling.unit_at_the_front(model, front)
        if np.array_equal(unit, model.unit):
            return changed(state, has_measured_units=True)
        middle = front.X[len(front.X) // 2]
        model = model.calibrated(with_noise(model, unit, middle))
        known = seeding.seeds_of(model, front.X, front.F, is_promising=True)
        seeds = seeding.usable(Seeds.join([known, seeding.draw(model, rng, middle)]))
        return changed(FrontState.seeded(seeds, model.calibration, state.iteration), has_measured_units=True)

    def _solve(self, run: Run, model: Model, state: FrontState) -> FrontState:
        """One step of the solver, and the review if the round ends with it."""
        before = state.archive
        rivals = before.points.F[before.points.status != Status.INFEASIBLE.value]
        this_round, has_ended = rounds.stepped(state.round, model, run.tol, rivals, state.span)
        if not has_ended:
            return changed(state, round=this_round)
        outcomes, stragglers = rounds.closed(this_round, model, run.tol, rivals)
        reviewed = changed(state, phase=Phase.REVIEWED, iteration=state.iteration + 1, round=stragglers)
        if outcomes is None or len(outcomes.label) == 0:
            return reviewed

        found = Archive(outcomes.points, outcomes.curvature).where(outcomes.label != Purpose.BOUND.value)
        everything = Archive.join([before, found])
        after = everything.take(state.best_rows(everything.points, model))
        span = np.maximum(np.ptp(after.points.F, axis=0), state.least_span)
        reviewed = changed(
            reviewed,
            archive=after,
            ends=review_ends(state.ends, outcomes, model),
            exploration=review_jumps(state.exploration, outcomes, before.points, after.points, span),
        )
        if model.m > 2:
            reviewed = changed(reviewed, least_span=stand_in_span(model, after.points))
        elif not reviewed.is_lost:
            reviewed = changed(reviewed, round=rounds.without_idle_scouts(stragglers, after.points.F))
        planner = self._planner(state)
        if isinstance(planner, Curve):
            return changed(reviewed, curve=planner.review(outcomes, after))
        return changed(reviewed, surface=planner.review(after)) if planner else reviewed
