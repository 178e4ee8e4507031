"""`pareto_point` as a method of the iteration loop.

Descent finds the front's ends, if the request needs its ranges, and then solves one goal. That is local, so at any sign
of local fronts, and with integers, a `FrontTracer` surveys the front first.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from .. import continuation
from ..continuation import Guide, first_guide
from ..methods.base import Method, Run, require_finite
from ..model.calling import OutOfBudget
from ..model.model import Calibration, Model
from ..model.preparation import origin_of
from ..points import Points
from ..results.wishes import Preference, Window
from ..sqp import Goals, Role
from ..status import Status
from ..support.arrays import Array, changed, count
from . import seeding
from .archive import scaled
from .finds import as_points
from .remarks import NONE_FEASIBLE, NONE_INSIDE
from .request import Request
from .seeding import Seeds
from .state import FrontState
from .tracer import FrontTracer

SURVEY = FrontTracer(n_points=20, spacing="even")
MARGIN = 5e-8  # of a limit, or of the range if that is less: goals aim so far inside, and further after a miss
STRICTER = 0.03  # of the tolerance after a miss, so that the solver takes a step
MOST_GOALS = 8
BEATEN = 1e-6  # of the ranges: a point that is better by this shows that a goal has ended on a local front
SAME = 1e-9  # relative: a front whose values are so near the problem's is the problem's
OVERRULED = 1e-3  # of the ranges: a goal that passes a ceiling by more has not merely missed it


@dataclass(frozen=True)
class PointState:
    iteration: int
    calibration: Calibration
    guide: Guide
    known: Points  # all that have been evaluated and may be of use
    best: Array  # (m,): as in `Request`
    span: Array
    has_ranges: bool  # whether those are as good as the request needs
    start: Array | None = None  # (1, n): for the goal, if better than any known point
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
    front: Any  # the `Result` that x0 is, or None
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
        needs_ranges = self._needs_ranges(model)
        if model.domain.program is not None:
            first = SURVEY.start(run, None, k)
            known = first.seeds.points
            return PointState(
                0, first.calibration, first.guide, known, known.F.min(axis=0), first.span, not needs_ranges
            )
        if given is not None and self.continues_x0(model) and len(front := self.front.nondominated()) > 1:
            return self._on_a_front(run, front.X, front.F * model.specification.signs)

        seeds, is_wavy = _seeds(model, run, given)
        known, spread = seeds.points, seeding.spread_of(seeds)
        guide = first_guide(model, known.X[0], spread)
        state = PointState(0, model.calibration, guide, known, known.F.min(axis=0), spread, not needs_ranges)
        if given is not None:
            state = changed(state, start=self._request(model, state).best_of(known.take(seeds.is_promising)).X)
        return self._surveying(run, state) if is_wavy or len(model.domain.integers) else state

    def advance(self, run: Run, state: PointState) -> PointState:
        model = run.model.calibrated(state.calibration)
        if state.survey is not None:
            return self._with_a_survey_step(run, state)
        state = changed(state, iteration=state.iteration + 1)
        if not state.has_ranges:
            state, has_converged = _with_ends(model, state, run.tol)
            return state if has_converged else self._surveying(run, changed(state, has_ranges=False))
        found, state = self._descent(model, state, run.tol)
        request = self._request(model, state)
        rival = request.best_of(state.known)
        is_sound = _is_sound(found, rival, request)
        if is_sound or state.has_surveyed:
            return changed(state, answer=found if is_sound else rival)
        return self._surveying(run, state)

    def current(self, run: Run, state: PointState) -> Points:
        model = run.model.calibrated(state.calibration)
        request = self._request(model, state)
        others = [] if state.survey is None else [state.survey.archive.points]
        if model.budget.in_hand:
            others.append(as_points(model, *model.paid_for(np.vstack(model.budget.in_hand))))
        point = state.answer or request.best_of(Points.join([state.known, *others]))
        excess = request.window.excess(point.F).max(axis=1)
        if point.status[0] == Status.INFEASIBLE or (state.over and excess[0] > 0):
            violation = point.violation if point.status[0] == Status.INFEASIBLE else excess
            return point.replace(status=np.array([Status.INFEASIBLE.value]), violation=violation)
        if not state.over:
            return point.replace(status=np.array([Status.RUNNING.value]), violation=np.maximum(point.violation, excess))
        return point.replace(status=np.where(point.running, Status.UNPROVEN.value, point.status))

    def finish(self, run: Run, state: PointState) -> Points:
        return self.current(run, state)

    def remark(self, run: Run, state: PointState, points: Points, reason: Status) -> str:
        if not state.over or points.status[0] != Status.INFEASIBLE:
            return ""
        return (
            NONE_INSIDE if points.violation[0] == self._wishes(run.model)[1].excess(points.F).max() else NONE_FEASIBLE
        )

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

    def _needs_ranges(self, model: Model) -> bool:
        return count(self._wishes(model)[0].weights) > 1

    # Steps

    def _on_a_front(self, run: Run, X: Array, F: Array) -> PointState:
        model = run.model
        _, best, span = scaled(F)
        request = Request(*self._wishes(model), best, span)
        near = model.subproblems.project(X[[request.best_row(F)]])
        known = seeding.seeds_of(model, near, model.values(near), is_promising=True).points
        start = model.subproblems.project(request.with_hopes_as_limits(F).start_on(X, F))
        state = PointState(0, model.calibration, first_guide(model, near[0], span), known, best, span, True, start)
        return self._surveying(run, state) if len(model.domain.integers) else state

    def _descent(self, model: Model, state: PointState, tol: float) -> tuple[Points, PointState]:
        """The goal, again with an objective pinned or a wider margin as long as it ends outside the window."""
        whole = self._request(model, state)
        is_discrete = model.domain.program is not None and model.domain.program.is_discrete
        limits = np.minimum(np.abs(whole.window.floor), np.abs(whole.window.ceiling))
        margin = MARGIN * np.where(limits > 0, np.minimum(limits, state.span), state.span) * (not is_discrete)
        pinned, strictness = np.zeros(model.m, int), 1.0
        found = whole.best_of(state.known)
        x = found.X if state.start is None else state.start
        if model.domain.is_discrete:
            return found, state
        for _ in range(MOST_GOALS):
            request = whole.with_hopes_as_limits(state.known.F[state.known.status != Status.INFEASIBLE.value])
            goal, span = request.goal(x, pinned, margin)
            found, state = _solved(model, state, goal, span, tol, strictness)
            x, F, window = found.X, found.F[0], request.window
            side = 1 * (F > window.ceiling) - (F < window.floor)
            is_new = (side != 0) & (pinned == 0) & ((side < 0) | (goal.role[0] == Role.MINIMISE))
            if found.status[0] == Status.INFEASIBLE or not np.isfinite(F).all():
                break
            if count(is_new):
                pinned = np.where(is_new, side, pinned)
            elif (excess := window.excess(F) / state.span).max() > OVERRULED:
                return _solved(model, state, *request.nearest_goal(x), tol) if count(side > 0) else (found, state)
            elif excess.max() > 0:
                margin, strictness = margin + excess * state.span, STRICTER * strictness
            elif request is not whole or whole.with_hopes_as_limits(found.F) is whole:  # else it has just met the hopes
                break
        return found, changed(state, start=None)

    def _survey_run(self, run: Run, state: PointState) -> Run:
        """Of the whole front, until its ranges are known."""
        window = self._wishes(run.model)[1]
        is_limited = state.has_ranges and np.isfinite([window.floor, window.ceiling]).any()
        return replace(run, model=run.model.within(window)) if is_limited else run

    def _surveying(self, run: Run, state: PointState) -> PointState:
        promising = self._request(run.model, state).best_of(state.known).X
        return changed(state, survey=SURVEY.start(self._survey_run(run, state), promising, SURVEY.n_points), start=None)

    def _with_a_survey_step(self, run: Run, state: PointState) -> PointState:
        assert state.survey is not None
        survey = SURVEY.advance(self._survey_run(run, state), state.survey)
        state = changed(state, survey=survey, iteration=state.iteration + survey.iteration - state.survey.iteration)
        if not survey.over:
            return state
        points = survey.archive.points
        known = Points.join([points.replace(status=survey.reported(points)), *filter(None, [survey.edges.shadows])])
        state = changed(state, survey=None, known=known, calibration=survey.calibration, guide=survey.guide)
        if state.has_ranges:
            return changed(state, has_surveyed=True)
        _, best, span = scaled(points.F)
        state = changed(state, best=best, span=span, has_ranges=True)
        return changed(state, has_surveyed=True) if self._survey_run(run, state) is run else self._surveying(run, state)


def _seeds(model: Model, run: Run, given: Array | None) -> tuple[Seeds, bool]:
    """The given starts and some others, and whether the functions are wavy."""
    near = origin_of(model.domain, None if given is None else given[0])
    with model.budget.without_deadline():
        own = [] if given is None else [seeding.seeds_of(model, given, model.values(given), is_promising=True)]
        try:
            drawn, is_wavy = seeding.along_a_line(model, near)
        except OutOfBudget:
            drawn, is_wavy = seeding.draw(model, run.rng(-1), near, count=1), False
        if not np.isfinite(drawn.points.F).all(axis=1).any():
            drawn = seeding.draw(model, run.rng(-1), near)
    seeds = Seeds.join([*own, drawn])
    require_finite(model, seeds.points.F)
    return seeding.usable(seeds), is_wavy


def _solved(
    model: Model, state: PointState, goal: Goals, span: Array, tol: float, strictness: float = 1.0
) -> tuple[Points, PointState]:
    outcomes, guide = continuation.solve(model, goal, span, strictness * tol, state.guide)
    found = outcomes.points
    found.status[(found.status == Status.STALLED.value) & (found.criticality <= tol)] = Status.CONVERGED
    return found, changed(state, guide=guide, known=Points.join([found, state.known]))


def _with_ends(model: Model, state: PointState, tol: float) -> tuple[PointState, bool]:
    """With the ranges of the payoff table, and whether every end has converged."""
    goals = seeding.thrifty_ends(Seeds(state.known, np.zeros(len(state.known.X), bool)))
    ends = []
    for i in range(model.m):
        end, state = _solved(model, state, goals.take(np.array([i])), state.span, tol)
        ends.append(end)
    table = Points.join(ends)
    if count(table.status != Status.CONVERGED.value):
        return state, False
    _, best, span = scaled(table.F)
    return changed(state, best=best, span=span, has_ranges=True), True


def _is_sound(found: Points, rival: Points, request: Request) -> bool:
    """Whether a goal has converged, and no other point is clearly better."""
    handicapped = rival.F + BEATEN * request.span * request.window.holds(rival.F + BEATEN * request.span)[:, None]
    is_best = rival.status[0] == Status.INFEASIBLE or request.best_row(np.vstack([found.F, handicapped])) == 0
    is_below = count(found.F < request.window.floor) > 0  # it may have stopped before a gap
    return bool(found.status[0] == Status.CONVERGED and is_best and not is_below)
