"""`pareto_point` as a method of the iteration loop.

Descent finds the front's ends, if the request needs its ranges, and then solves one goal. That is local, so at any sign
of local fronts, and with integers, a `FrontTracer` surveys the front first.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ..continuation import Guide, first_guide
from ..methods.base import Method, Run, require_finite
from ..model.calling import OutOfBudget
from ..model.model import Calibration, Model
from ..model.preparation import origin_of
from ..points import Points
from ..results.wishes import Preference, Window
from ..status import Status
from ..support.arrays import Array, changed, count, finite_rows
from . import seeding
from .archive import scaled
from .edges import is_only_outside
from .finds import as_points
from .homing import Homing
from .remarks import NONE_FEASIBLE, NONE_INSIDE
from .request import Request
from .seeding import Seeds
from .state import FrontState
from .tracer import FrontTracer

SURVEY = FrontTracer(n_points=20, spacing="even")
WAVY_WITH_A_JACOBIAN = 2  # inflections; a survey is then cheap enough for a fainter sign of local fronts
BEATEN = 1e-6  # of the ranges: a point that is better by this shows that a goal has ended on a local front
SAME = 1e-9  # relative: a front whose values are so near the problem's is the problem's


@dataclass(frozen=True)
class PointState:
    iteration: int
    calibration: Calibration
    guide: Guide
    known: Points  # all that have been evaluated and may be of use
    best: Array  # (m,): as in `Request`
    span: Array
    has_ranges: bool  # whether those are as good as the request needs
    start: Array | None = None  # (1, n): the user's
    survey: FrontState | None = None  # that is under way
    has_surveyed: bool = False  # the part of the front that is asked for
    answer: Points | None = None

    evaluated: ClassVar[bool] = True

    @property
    def over(self) -> bool:
        return self.answer is not None


@dataclass(frozen=True, eq=False)
class PointFinder(Method[PointState]):
    weights: Any
    target: Any
    limits: Any
    front: Any  # the `Result` that x0 is, or None,
    is_whole: bool  # and whether it is a whole front that has been finished
    max_iter: ClassVar[int | None] = None
    most_numbers: ClassVar[int] = FrontTracer.most_numbers
    keeps_starts: ClassVar[bool] = False
    follows_x0: ClassVar[bool] = True
    revisits_points: ClassVar[bool] = True
    state_type: ClassVar[type] = PointState

    def name(self) -> str:
        return "pareto_point"

    def check(self, model: Model) -> None:
        self._wishes(model)

    def continues_x0(self, model: Model) -> bool:
        front = self.front
        if front is None or len(front) < 2 or front.F.shape[1] != model.m:
            return False
        F = model.values(np.clip(front.X[:1], model.domain.lower, model.domain.upper)) * model.specification.signs
        return bool((np.abs(F - front.F[0]) <= SAME * np.abs(front.F).max(axis=0)).all())

    def start(self, run: Run, given: Array | None, k: int) -> PointState:
        model = run.model
        has_ranges = count(self._wishes(model)[0].weights) == 1  # then it needs none
        if model.domain.program is not None:
            first = SURVEY.start(run, None, k)
            known, best = first.seeds.points, first.seeds.points.F.min(axis=0)
            return PointState(0, first.calibration, first.guide, known, best, first.span, has_ranges)
        if (front := self._front(model)) is not None and self.is_whole:
            _, best, span = scaled(front.F)
            near = model.subproblems.project(Request(*self._wishes(model), best, span).best_of(front).X)
            known = seeding.seeds_of(model, near, model.values(near), is_promising=True).points
            state = PointState(0, model.calibration, first_guide(model, near[0], span), known, best, span, True)
            return self._surveying(run, state) if len(model.domain.integers) else state

        own = given if front is None else front.X[np.unique(front.F.argmin(axis=0))]
        seeds, inflections = _seeds(model, run, own if own is None else model.subproblems.project(own))
        known, spread = seeds.points, seeding.spread_of(seeds)
        guide = first_guide(model, known.X[0], spread)
        state = PointState(0, model.calibration, guide, known, known.F.min(axis=0), spread, has_ranges)
        if count(seeds.is_promising):
            state = changed(state, start=self._request(model, state).best_of(known.take(seeds.is_promising)).X)
        is_wavy = inflections >= (seeding.WAVY if model.lacks_gradients else WAVY_WITH_A_JACOBIAN)
        return self._surveying(run, state) if is_wavy or len(model.domain.integers) else state

    def advance(self, run: Run, state: PointState) -> PointState:
        if state.survey is not None:
            return self._with_a_survey_step(run, state)
        state = changed(state, iteration=state.iteration + 1)
        return self._with_an_answer(run, state) if state.has_ranges else self._with_ranges(run, state)

    def current(self, run: Run, state: PointState) -> Points:
        model = run.model.calibrated(state.calibration)
        request = self._request(model, state)
        others = [] if state.survey is None else [state.survey.archive.points]
        if model.budget.in_hand:
            others.append(as_points(model, *model.paid_for(np.vstack(model.budget.in_hand))))
        point = state.answer or request.best_of(Points.join([state.known, *others]))
        if point.status[0] == Status.INFEASIBLE:
            return point
        status = np.where(point.running, Status.UNPROVEN.value, point.status) if state.over else [Status.RUNNING.value]
        if state.over and not request.is_met(point.F[0]):
            status = [Status.INFEASIBLE.value]
        excess = request.window.excess(point.F).max(axis=1)
        return point.replace(status=np.array(status), violation=np.where(excess > 0, excess, point.violation))

    def finish(self, run: Run, state: PointState) -> Points:
        return self.current(run, state)

    def remark(self, run: Run, state: PointState, points: Points, reason: Status) -> str:
        if not state.over:
            return "" if reason == Status.RUNNING else "To go on from this point, pass it as x0."
        if points.status[0] != Status.INFEASIBLE:
            return ""
        return NONE_INSIDE if is_only_outside(points, self._wishes(run.model)[1]).all() else NONE_FEASIBLE

    # The request

    def _wishes(self, model: Model) -> tuple[Preference, Window]:
        """With limits alone, the objectives that have a ceiling are only to meet it."""
        names, signs = model.specification.names_of(model.m), model.specification.signs
        window = Window.read(self.limits, names, signs) or Window(np.full(model.m, -np.inf), np.full(model.m, np.inf))
        weights = self.weights
        if weights is None and self.target is None and count(window.ceiling == np.inf):
            weights = 1.0 * (window.ceiling == np.inf)
        return Preference.read(weights, self.target, names, signs), window

    def _request(self, model: Model, state: PointState) -> Request:
        return Request(*self._wishes(model), state.best, state.span)

    def _front(self, model: Model) -> Points | None:
        """The best rows of x0, if that is a result of this problem."""
        if not self.continues_x0(model) or len(best := self.front.nondominated()) < 2:
            return None
        return Points.new(best.X, best.F * model.specification.signs)

    # Steps

    def _with_ranges(self, run: Run, state: PointState) -> PointState:
        """From the payoff table. Of a surface it tells only the best values, which are all that a full target needs."""
        model = run.model.calibrated(state.calibration)
        preference = self._wishes(model)[0]
        if model.m > 2 and (preference.target is None or preference.is_partial):
            return self._surveying(run, state)
        homing = Homing(model, state.known, state.guide, run.tol)
        ends = homing.ends(state.span)
        state = changed(state, known=homing.known, guide=homing.guide)
        if count(ends.status != Status.CONVERGED.value):
            return self._surveying(run, state)
        _, best, span = scaled(ends.F, state.span * (model.m > 2))
        return changed(state, best=best, span=span, has_ranges=True)

    def _with_an_answer(self, run: Run, state: PointState) -> PointState:
        model = run.model.calibrated(state.calibration)
        request = self._request(model, state)
        if model.domain.is_discrete:
            return changed(state, answer=request.best_of(state.known))
        x = request.best_of(state.known).X if state.start is None else state.start
        if not state.has_surveyed and (front := self._front(model)) is not None:
            x = model.subproblems.project(request.with_hopes_as_limits(front.F).start_on(front.X, front.F))
        homing = Homing(model, state.known, state.guide, run.tol)
        found, is_in_doubt = homing.answer(request, x)
        state = changed(state, known=homing.known, guide=homing.guide, start=None)
        rival = request.best_of(state.known)
        is_sound = _is_sound(found, rival, request)
        if state.has_surveyed or (is_sound and not is_in_doubt):
            return changed(state, answer=found if is_sound else rival)
        return self._surveying(run, state)

    def _survey_run(self, run: Run, state: PointState) -> Run:
        """Of the whole front, until its ranges are known."""
        window = self._wishes(run.model)[1]
        is_limited = state.has_ranges and np.isfinite([window.floor, window.ceiling]).any()
        return replace(run, model=run.model.within(window)) if is_limited else run

    def _surveying(self, run: Run, state: PointState) -> PointState:
        promising = self._request(run.model, state).best_of(state.known).X
        survey = SURVEY.start(self._survey_run(run, state), promising, SURVEY.n_points)
        return changed(state, survey=survey, start=None)

    def _with_a_survey_step(self, run: Run, state: PointState) -> PointState:
        assert state.survey is not None
        survey = SURVEY.advance(self._survey_run(run, state), state.survey)
        state = changed(state, survey=survey, iteration=state.iteration + survey.iteration - state.survey.iteration)
        if not survey.over:
            return state
        points = survey.archive.points
        is_outside = is_only_outside(points, self._wishes(run.model)[1])
        status = np.where(is_outside, Status.UNPROVEN.value, survey.reported(points))
        known = Points.join([points.replace(status=status), *filter(None, [survey.edges.shadows])])
        state = changed(state, survey=None, known=known, calibration=survey.calibration, guide=survey.guide)
        if state.has_ranges:
            return changed(state, has_surveyed=True)
        _, best, span = scaled(points.F)
        state = changed(state, best=best, span=span, has_ranges=True)
        return changed(state, has_surveyed=True) if self._survey_run(run, state) is run else self._surveying(run, state)


def _seeds(model: Model, run: Run, given: Array | None) -> tuple[Seeds, int]:
    """The given starts and some others, and the inflections along a line."""
    near = origin_of(model.domain, None if given is None else given[0])
    with model.budget.without_deadline():
        own = [] if given is None else [seeding.seeds_of(model, given, model.values(given), is_promising=True)]
        try:
            drawn, inflections = seeding.along_a_line(model, near)
        except OutOfBudget:
            drawn, inflections = seeding.draw(model, run.rng(-1), near, count=1), 0
        if not finite_rows(drawn.points.F).any():
            drawn = seeding.draw(model, run.rng(-1), near)
    seeds = Seeds.join([*own, drawn])
    require_finite(model, seeds.points.F)
    return seeding.usable(seeds), inflections


def _is_sound(found: Points, rival: Points, request: Request) -> bool:
    """Whether a goal has converged, and no other point is clearly better."""
    if found.status[0] != Status.CONVERGED:
        return False
    if not request.is_met(found.F[0]) and count(found.F < request.window.floor):  # it may have stopped before a gap
        return False
    if rival.status[0] == Status.INFEASIBLE:
        return True
    worse = np.minimum(rival.F + BEATEN * request.span, np.maximum(rival.F, request.window.ceiling))
    return request.best_row(np.vstack([request.drawn_inside(found.F), worse])) == 0
