"""What the iteration loop asks of a method."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from numbers import Number
from typing import Any, ClassVar

import numpy as np

from ..arrays import Array, count, finite_rows, largest, norm, with_rows
from ..criticality import judge
from ..model.evaluator import Evaluator
from ..model.sampling import sample_where_finite
from ..points import Memory, Points, State
from ..status import Status

FARTHEST = 1e30  # times a variable's scale; a point beyond has diverged


@dataclass(frozen=True)
class Run:
    """What stays the same throughout a run."""

    evaluator: Evaluator
    tol: float
    seed: int
    last_iteration: int
    watched: bool  # whether every iterate is shown to the user
    # A method whose iterations are long leaves a way here to rescue the points of an interrupted one.
    underway: list[Callable[[], Points]] = field(default_factory=list)

    def rng(self, iteration: int) -> np.random.Generator:
        """Random numbers that depend only on the seed and the iteration, so that resuming is exact."""
        return np.random.default_rng([self.seed, iteration + 1])


class Method(ABC):
    """Base of methods: frozen settings, and functions from one `State` to the next."""

    max_iter: ClassVar[int] = 1000
    keeps_starts: ClassVar[bool] = True  # whether row i is always start i

    def name(self) -> str:
        return type(self).__name__

    def signature(self) -> str:
        """The name and the settings, which a run must share in order to be resumed."""
        return self.name() + _settings(self)

    def starts(self) -> int | None:
        """The number of starts, if the settings fix it."""
        return None

    def first_points(self, run: Run, given: Array | None, k: int) -> Points:
        """The given starts, or k random ones, with their values."""
        if given is None:
            return Points.new(*sample_where_finite(run.evaluator, run.rng(-1), k))
        return Points.new(given, run.evaluator.values(given))

    def check(self, evaluator: Evaluator) -> None:
        """Refuse a problem for which the method has no sound meaning."""
        if evaluator.nonlinear:
            raise ValueError(
                f"{type(self).__name__} needs a convex set, so it takes no NonlinearConstraint: use pareto_front, "
                "or write a convex constraint as a ConvexSet"
            )

    def start(self, run: Run, points: Points) -> State:
        """The state before the first iteration."""
        return State(points, iteration=-1).after(points, Memory())

    @abstractmethod
    def advance(self, run: Run, state: State) -> State:
        """One iteration."""

    def current(self, run: Run, state: State) -> Points:
        """The points to show now. Evaluates nothing."""
        return state.everything()

    def finish(self, run: Run, state: State) -> Points:
        """The points to return at the end, each with its criticality."""
        return with_verdicts(run, state.everything())

    def remark(self, state: State, points: Points, reason: Status) -> str:
        """Anything more that the result's message should say."""
        return ""


def _settings(value: Any) -> str:
    """Plain text that is the same in every process, so a function shows only that it is one."""
    if is_dataclass(value):
        shown = {f.name: getattr(value, f.name) for f in fields(value)}
        parts = (f"{name}={type(v).__name__ * is_dataclass(v)}{_settings(v)}" for name, v in shown.items())
        return f"({', '.join(parts)})"
    if isinstance(value, Number | np.ndarray):
        return str(np.asarray(value, float).tolist()).removesuffix(".0")
    return repr(value) if value is None or isinstance(value, str) else "..."


def with_verdicts(run: Run, points: Points) -> Points:
    """Judge the points that have not converged, since they may have earned it with their last step."""
    rows = np.flatnonzero(np.isin(points.status, (Status.RUNNING, Status.STALLED, Status.SMALL_THETA)))
    if len(rows) == 0:
        return points
    return judged(run, points, rows, run.evaluator.jacobian(points.X[rows], points.F[rows]))


def judged(run: Run, points: Points, rows: Array, J: Array) -> Points:
    """The points, with a criticality and a status for the given rows, whose Jacobians are J."""
    if len(rows) == 0:
        return points
    criticality, weights, flat = judge(run.evaluator, points.X[rows], points.F[rows], J)
    critical = (criticality <= run.tol) & (run.tol > 0)
    status = np.where(critical, Status.CONVERGED, np.where(flat, Status.FLAT, points.status[rows]))
    return points.replace(
        status=with_rows(points.status, rows, status),
        criticality=with_rows(points.criticality, rows, criticality),
        weights=with_rows(points.weights, rows, weights),
    )


def stopped(points: Points, rows: Array, status: Status) -> Points:
    """The points, with a status for those of the given rows (a mask) that were still running."""
    if not count(rows):
        return points
    return points.replace(status=np.where(rows & points.running, status, points.status))


def arrived(evaluator: Evaluator, points: Points, X: Array, F: Array) -> Points:
    """The points after the running ones have moved to X. One that would land on trouble stays, and stops."""
    sound = finite_rows(F) & (near := norm(X / evaluator.scale) < FARTHEST)
    if count(sound) < len(sound):
        runaway = largest(np.isneginf(F)) | ~near
        points = stopped(stopped(points, runaway, Status.DIVERGED), ~sound, Status.NON_FINITE)
    running = points.running
    if count(running) < len(running):
        X, F = np.where(running[:, None], X, points.X), np.where(running[:, None], F, points.F)
    return points.replace(X=X, F=F, nit=points.nit + running, criticality=np.where(running, np.inf, points.criticality))
