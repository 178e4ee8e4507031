"""`pareto_front` as a method of the iteration loop. One iteration is a round: plan, correct, filter."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .. import checks
from ..arrays import Array, clip, finite_rows
from ..methods.base import Method, Run
from ..model.evaluator import Evaluator
from ..model.sampling import sample_where_finite
from ..points import Points, State
from ..status import Status
from .archive import best_of, dominated, scaled
from .corrector import Corrector
from .curve import Curve
from .exploration import JUMPS, SAMPLES, first_tasks, jumps, spread_of
from .scaling import natural_scale
from .surface import Surface
from .tasks import Tasks, only

MOST_POINTS = 100_000
RESTARTS = 3  # rounds of new samples, while no point is feasible or off a plateau
PATIENCE = 3  # rounds of jumps that must fail in a row
MOST_EFFORT = 6  # each success adds to the jumps in a round, and to the patience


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
        """Every problem is accepted."""

    def first_points(self, run: Run, given: Array | None, count: int) -> Points:
        evaluator = run.evaluator
        near = clip(np.zeros(evaluator.domain.n), *evaluator.domain.hull) if given is None else given[0]
        evaluator.scale = natural_scale(evaluator, near)
        parts = [] if given is None else [super().first_points(run, given, count)]
        count = int(np.clip((evaluator.max_eval - evaluator.nfev) / 3, 1, count))
        parts.append(Points.new(*sample_where_finite(evaluator, run.rng(-1), count, near)))
        middle = clip(parts[-1].X.mean(axis=0)[None], evaluator.domain.lower, evaluator.domain.upper)
        points = Points.join([*parts, Points.new(middle, evaluator.values(middle))])
        return points.replace(
            index=1 * (np.arange(len(points.X)) < (0 if given is None else len(given)))
        )  # 1: the user's

    def start(self, run: Run, points: Points) -> State:
        return State(_usable(run.evaluator, points), notes={"scale": run.evaluator.scale})

    def advance(self, run: Run, state: State) -> State:
        evaluator, known, notes, rng = run.evaluator, state.live, dict(state.notes), run.rng(state.iteration)
        planner, evaluator.scale = None, notes["scale"]
        if state.iteration == 0 or _is_lost(known):
            samples = known if state.iteration == 0 else _restarts(run, known, rng)
            notes["spread"] = span = spread_of(samples.F)
            planned = [first_tasks(samples)]
            known = known.take(slice(0, 0 if state.iteration == 0 else None))
        else:
            planner = self._planner(known, notes)
            span = scaled(known.F)[2] if len(known.X) > 1 else notes["spread"]
            planned = _ends(known, notes, span) + (
                planner.plan(self.n_points, evaluator, rng) if planner else []
            )
            if notes["patience"] > 0:
                planned.append(jumps(evaluator, known, rng, JUMPS * int(notes["effort"])))
        if not planned:
            return State(known, notes=notes, iteration=state.iteration + 1, over=True)

        tasks = Tasks.join(planned)
        corrector = Corrector(run, span, known.F[known.status != Status.INFEASIBLE])
        run.underway.append(corrector.rescue)
        found = corrector.solve(tasks)
        run.underway.clear()
        front = best_of(Points.join([known, found]), evaluator)

        if planner:
            planner.review(front)
        _note_ends(tasks, found, notes)
        _note_ruggedness(known, found.take(tasks.scout[found.index]), front, notes)
        over = _is_lost(front) and state.iteration >= RESTARTS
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
            return (
                "" if reason == Status.RUNNING else f"The front is incomplete ({reason!s}: {reason.advice})."
            )
        if len(points.X) < self.n_points:
            return f"The front that was found has only {len(points.X)} distinct points, fewer than the {self.n_points} asked for."
        return ""

    def _planner(self, front: Points, notes: dict[str, Array]) -> Curve | Surface | None:
        if len(front.X) == 1:
            return None
        return (Curve if front.F.shape[1] == 2 else Surface)(front, notes, self.spacing)


def _usable(evaluator: Evaluator, points: Points) -> Points:
    """The points that have finite values, each with its violation."""
    points = points.take(finite_rows(points.F))
    if not evaluator.nonlinear:
        return points
    c = evaluator.constraints(points.X)
    if not finite_rows(c).any():
        raise ValueError(
            "NonlinearConstraint's fun is NaN or infinite at every start: set bounds within which it is finite"
        )
    violation = np.where(evaluator.equality, np.abs(c), c).max(axis=1, initial=0.0)
    status = np.where(violation <= 0, points.status, Status.INFEASIBLE)
    return points.replace(violation=np.nan_to_num(violation, nan=np.inf, posinf=np.inf), status=status)


def _restarts(run: Run, known: Points, rng: np.random.Generator) -> Points:
    """New samples. Feasible points often lie near the front that the objectives would have without constraints."""
    evaluator = run.evaluator
    samples = Points.new(*sample_where_finite(evaluator, rng, SAMPLES, known.X[0]))
    samples = _usable(evaluator, Points.join([known, samples]))
    samples.index = np.zeros(len(samples.X), int)
    if not evaluator.nonlinear:
        return samples
    relaxed = Corrector(run, spread_of(samples.F), known.F[:0], constrained=False).solve(first_tasks(samples))
    return Points.join([samples.take(slice(SAMPLES // 4)), relaxed.replace(index=0 * relaxed.index + 1)])


def _is_lost(front: Points) -> bool:
    return bool(
        (
            (front.status == Status.INFEASIBLE)
            | (front.status == Status.FLAT)
            | (front.status == Status.NON_FINITE)
        ).all()
    )


def _ends(front: Points, notes: dict[str, Array], span: Array) -> list[Tasks]:
    """Lower each objective alone from its best point, unless that is where such a task ended."""
    best = front.F.argmin(axis=0)
    untried = np.flatnonzero(np.diag(front.F[best]) < notes["ends"] - 1e-9 * span)
    notes["ends"] = np.minimum(notes["ends"], front.F.min(axis=0))
    rows, m = best[untried], len(span)
    return (
        [Tasks.new(front.X[rows], m, only(untried, m), radius=0.1, lr=front.step[rows])] if len(rows) else []
    )


def _note_ends(tasks: Tasks, found: Points, notes: dict[str, Array]) -> None:
    role = tasks.role[found.index]
    alone = (role > 0) & ((role >= 0).sum(axis=1) == 1)[:, None] & (found.status == Status.CONVERGED)[:, None]
    notes["ends"] = np.minimum(
        notes.get("ends", np.inf), np.where(alone, found.F, np.inf).min(axis=0, initial=np.inf)
    )


def _note_ruggedness(known: Points, scouts: Points, front: Points, notes: dict[str, Array]) -> None:
    """A scout that ends dominated shows that there are local fronts. One that beats the front renews the search."""
    margin = 1e-3 * scaled(front.F)[2]

    if "patience" not in notes:
        rugged = dominated(scouts.F, by=front.F + margin).any()
        notes["patience"], notes["effort"] = np.array(PATIENCE * rugged), np.array(1)
    elif dominated(
        known.F - 10 * margin * (known.status != Status.CONVERGED)[:, None],
        by=scouts.F[scouts.status != Status.INFEASIBLE] + margin,
    ).any():
        notes["effort"] = np.minimum(notes["effort"] + 1, MOST_EFFORT)
        notes["patience"] = PATIENCE + notes["effort"] - 2
    else:
        notes["patience"] = notes["patience"] - 1
