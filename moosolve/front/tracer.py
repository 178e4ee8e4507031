"""`pareto_front` as a method of the iteration loop. One iteration is a round: plan, correct, filter."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .. import checks
from ..arrays import Array, clip
from ..methods.base import Method, Run
from ..model.evaluator import Evaluator
from ..points import Points, State
from ..status import Status
from . import samples
from .archive import best_of, stand_in_span
from .corrector import Corrector
from .curve import Curve
from .exploration import Explorer, first_tasks
from .scaling import natural_scale
from .surface import Surface
from .tasks import Tasks

MOST_POINTS = 100_000
RESTARTS = 3  # rounds of new samples, while no point is feasible or off a plateau


@dataclass(frozen=True)
class FrontTracer(Method):
    """The state's live points are the archive: all the non-dominated points so far."""

    n_points: int
    spacing: str
    max_iter: ClassVar[int] = 60
    keeps_starts: ClassVar[bool] = False

    def __post_init__(self) -> None:
        checks.count("n_points", self.n_points, 1, MOST_POINTS)
        checks.choice("spacing", self.spacing, ["even", "hypervolume"])

    def name(self) -> str:
        return "pareto_front"

    def check(self, evaluator: Evaluator) -> None:
        if evaluator.m > 2:
            checks.count("with three or more objectives, n_points", self.n_points, 1, MOST_POINTS // 10)

    def first_points(self, run: Run, given: Array | None, k: int) -> Points:
        evaluator = run.evaluator
        near = clip(np.zeros(evaluator.domain.n), *evaluator.domain.hull) if given is None else given[0]
        evaluator.scale = natural_scale(evaluator, near)
        own = [] if given is None else [samples.labelled(super().first_points(run, given, k), samples.PROMISING)]
        return Points.join([*own, samples.draw(evaluator, run.rng(-1), near)])

    def start(self, run: Run, points: Points) -> State:
        return State(samples.usable(run.evaluator, points), notes={"scale": run.evaluator.scale})

    def advance(self, run: Run, state: State) -> State:
        evaluator, known, notes, rng = run.evaluator, state.live, dict(state.notes), run.rng(state.iteration)
        explorer, planner, evaluator.scale = Explorer(notes), None, notes["scale"]
        if state.iteration == 0 or _is_lost(known):
            starts, known = (_restarts(run, known, rng), known) if state.iteration else (known, known.take(slice(0)))
            notes["spread"] = span = samples.spread_of(starts.F)
            planned = [first_tasks(starts)]
        else:
            planner = self._planner(known, notes)
            span = planner.span if planner else notes["spread"]
            planned = explorer.plan(known, span, evaluator, rng)
            if planner:
                planned += planner.plan(self.n_points, evaluator, rng)
                span = planner.span  # planning can widen it
        if not planned:
            return State(known, notes=notes, iteration=state.iteration + 1, over=True)

        tasks, corrector = Tasks.join(planned), Corrector(run, span, known.F[known.status != Status.INFEASIBLE])
        run.underway.append(corrector.rescue)
        found = corrector.solve(tasks)
        front = best_of(Points.join([known, found]), evaluator, notes.get("least_span", 0.0))
        if evaluator.m > 2:
            notes["least_span"] = stand_in_span(evaluator, front)
        run.underway.clear()

        explorer.review(tasks, found, known, front, span, evaluator)
        if planner:
            planner.review(front)
        over = state.iteration >= RESTARTS and _is_lost(front)
        return State(front, notes=notes, iteration=state.iteration + 1, over=over)

    def current(self, run: Run, state: State) -> Points:
        front = state.live
        if state.iteration == 0 or run.underway:
            front = best_of(Points.join([front, *(rescue() for rescue in run.underway)]), run.evaluator)
        planner = self._planner(front, dict(state.notes))
        return front.take(planner.choose(self.n_points) if planner else slice(1))

    def finish(self, run: Run, state: State) -> Points:
        return self.current(run, state)

    def remark(self, state: State, points: Points, reason: Status) -> str:
        if (points.status == Status.INFEASIBLE).all():
            return "No feasible point was found, so the constraints may be infeasible. This one violates them least."
        if not state.over:
            return "" if reason == Status.RUNNING else f"The front is incomplete ({reason!s}: {reason.advice})."
        if len(points.X) < self.n_points:
            return f"The front has only {len(points.X)} distinct point(s), fewer than the {self.n_points} asked for."
        return ""

    def _planner(self, front: Points, notes: dict[str, Array]) -> Curve | Surface | None:
        if len(front.X) == 1:
            return None
        return (Curve if front.F.shape[1] == 2 else Surface)(front, notes, self.spacing)


def _is_lost(front: Points) -> bool:
    return {Status.INFEASIBLE, Status.FLAT, Status.NON_FINITE}.issuperset(front.status.tolist())


def _restarts(run: Run, known: Points, rng: np.random.Generator) -> Points:
    """New samples. Feasible points often lie near the front that the objectives would have without constraints."""
    drawn = samples.usable(run.evaluator, samples.draw(run.evaluator, rng, known.X[0]))
    drawn = Points.join([samples.labelled(known, samples.RANDOM), drawn])
    if not run.evaluator.nonlinear:
        return drawn
    relaxed = Corrector(run, samples.spread_of(drawn.F), known.F[:0]).solve(first_tasks(drawn), constrained=False)
    return Points.join([drawn.take(slice(samples.SAMPLES // 4)), samples.labelled(relaxed, samples.PROMISING)])
