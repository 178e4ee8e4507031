"""`pareto_front` as a method of the iteration loop. One iteration is a turn of the search, or a round of descent.

A round is planned, solved and reviewed. `advance` takes one of those steps, or one step of the solver, or one turn,
so every state on the way is whole.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from .. import sqp
from ..continuation import Engine, exact_seeds, has_many_constraints
from ..methods.base import Method, Run, require_finite
from ..model.calling import OutOfBudget
from ..model.model import Model
from ..model.preparation import origin_of, with_noise
from ..points import Points
from ..status import Status
from ..support import checks
from ..support.arrays import Array, changed, count
from . import seeding
from .choice import spread_rows
from .descending import solver_step
from .ends import Ends, with_polished_ends
from .planning import Planning
from .polishing import has_holes
from .remarks import remark
from .searching import search_turn
from .seeding import Seeds
from .state import FrontState, Phase

MOST_POINTS = 100_000
MOST_POINTS_ON_A_SURFACE = 10_000
TOO_FEW_FOR_DESCENT = 300  # evaluations, by differences; measuring the noise would take a good share of them


@dataclass(frozen=True)
class FrontTracer(Method[FrontState]):
    n_points: int
    spacing: str
    max_iter: ClassVar[int | None] = None
    most_numbers: ClassVar[int] = 200_000_000  # which take about 70 bytes each
    keeps_starts: ClassVar[bool] = False
    revisits_points: ClassVar[bool] = True
    state_type: ClassVar[type] = FrontState

    def __post_init__(self) -> None:
        checks.count("n_points", self.n_points, 1, MOST_POINTS)
        checks.choice("spacing", self.spacing, ["even", "hypervolume"])

    def name(self) -> str:
        return "pareto_front"

    def defers_noise(self, model: Model) -> bool:
        return (
            model.has_no_derivatives
            and not (model.needs_descent or has_many_constraints(model))
            and model.budget.horizon < TOO_FEW_FOR_DESCENT
        )

    def check(self, model: Model) -> None:
        if model.m > 2:
            checks.count("with three or more objectives, n_points", self.n_points, 1, MOST_POINTS_ON_A_SURFACE)

    def start(self, run: Run, given: Array | None, k: int) -> FrontState:
        model = run.model
        if model.domain.program is not None:
            return self._from_its_minimisers(model)
        near = origin_of(model.domain, None if given is None else given[0])
        with model.budget.without_deadline():
            own = [] if given is None else [seeding.seeds_of(model, given, model.values(given), is_promising=True)]
        is_wavy = False
        try:
            drawn = seeding.draw(model, run.rng(-1), near)
            # A window hides the gaps that would tell of local fronts.
            if model.window is not None and model.budget.left > TOO_FEW_FOR_DESCENT:
                is_wavy = seeding.along_a_line(model, near)[1] >= seeding.WAVY
        except OutOfBudget:
            with model.budget.without_deadline():  # a result needs a point
                drawn = seeding.draw(model, run.rng(-1), near, count=1)
        seeds = Seeds.join([*own, drawn])
        require_finite(model, seeds.points.F)
        state = FrontState.seeded(seeding.usable(seeds), model, iteration=0)
        return changed(state, exploration=state.exploration.alerted()) if is_wavy else state

    def _from_its_minimisers(self, model: Model) -> FrontState:
        X, guide = exact_seeds(model)
        with model.budget.without_deadline():
            seeds = seeding.seeds_of(model, X, model.values(X), is_promising=False)
        require_finite(model, seeds.points.F)
        size = np.full(model.domain.n, np.abs(X).max() or 1.0)  # which only tells whether two points differ
        model = model.calibrated(replace(model.calibration, unit=size))
        state = FrontState.seeded(seeding.usable(seeds), model, iteration=0, guide=guide)
        ranges = np.maximum(state.spread, np.ptp(state.seeds.points.F, axis=0))  # no minimiser is an outlier
        ends = Ends.unknown(ranges)
        if model.window is None:
            ends = changed(ends, minimum=state.seeds.points.F.min(axis=0))
        return changed(state, spread=ranges, span=ranges, ends=ends)

    def advance(self, run: Run, state: FrontState) -> FrontState:
        model = run.model.calibrated(state.calibration)
        try:
            if state.phase is Phase.SOLVING:
                return solver_step(state, model, run.tol, self.spacing)
            if state.exploration.stint is not None:
                return search_turn(state, model, self.n_points, run.rng(state.iteration))
            if model.noise.is_deferred and (state.exploration.has_led or not self.defers_noise(model)):
                return changed(state, calibration=with_noise(model, model.unit, state.seeds.points.X[0]))
            return Planning(run, model, self.n_points, self.spacing).next_state(state)
        except sqp.Unbounded as cause:
            raise ValueError(f"the front has no end, because {cause}") from None

    def current(self, run: Run, state: FrontState) -> Points:
        model = run.model.calibrated(state.calibration)
        state = changed(state, archive=state.as_it_stands(model, run.tol, self.n_points))
        points = state.archive.points
        is_unproven = points.status == Status.UNPROVEN.value
        is_placed = state.over or (
            state.is_planning and count(~is_unproven) >= self.n_points and not has_holes(points, self.n_points)
        )
        if count(is_unproven) and not (is_placed and state.is_planned(model, self.spacing)):
            points = points.take(
                spread_rows(points, self.n_points, self.spacing, prefers_proof=state.exploration.has_led)
            )
        else:
            planner = state.planner(self.spacing)
            points = planner.archive.points.take(planner.choose(self.n_points)) if planner else state.solved.points
        return points.replace(status=state.reported(points))

    def finish(self, run: Run, state: FrontState) -> Points:
        points = self.current(run, state)
        model = run.model.calibrated(state.calibration)
        if (
            not state.over
            or state.record.is_useless
            or len(model.domain.integers)
            or state.guide.engine is not Engine.BATCHED
        ):
            return points
        return with_polished_ends(points, model, state.span, run.tol)

    def remark(self, run: Run, state: FrontState, points: Points, reason: Status) -> str:
        return remark(run.model.calibrated(state.calibration), state, points, reason, self.n_points, self.spacing)
