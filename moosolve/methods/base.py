"""What the iteration loop asks of a method."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, is_dataclass
from numbers import Number
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from ..model.model import Model
from ..model.sampling import sample_where_finite
from ..points import Points, State
from ..status import Status
from ..support.arrays import Array, finite_rows
from .statuses import with_verdicts

S = TypeVar("S")  # a method's state: frozen, with an ``iteration``, and the flags ``over`` and ``evaluated``


@dataclass(frozen=True)
class Run:
    """What stays the same throughout a run."""

    model: Model
    tol: float
    seed: int
    last_iteration: float
    watched: bool  # whether every iterate is shown to the user

    def rng(self, iteration: int) -> np.random.Generator:
        """Random numbers that depend only on the seed and the iteration, so that resuming is exact."""
        return np.random.default_rng([self.seed, iteration + 1])


class Method(ABC, Generic[S]):
    """Base of methods: frozen settings, and functions from one state to the next."""

    state_type: ClassVar[type]
    max_iter: ClassVar[int | None] = 1000  # None for a method that ends by itself
    most_numbers: ClassVar[int] = 30_000_000  # points × variables, each of which takes up to 500 bytes
    keeps_starts: ClassVar[bool] = True  # whether row i is always start i
    follows_x0: ClassVar[bool] = False  # whether the first call is at x0, for `continues_x0`
    revisits_points: ClassVar[bool] = False  # whether values are worth keeping from one step to the next

    def name(self) -> str:
        return type(self).__name__

    def signature(self) -> str:
        """The name and the settings, which a run must share in order to be resumed."""
        return self.name() + _settings(self)

    def starts(self) -> int | None:
        """The number of starts, if the settings fix it."""
        return None

    def defers_noise(self, model: Model) -> bool:
        """Whether it measures the noise itself, if it comes to need it."""
        return False

    def continues_x0(self, model: Model) -> bool:
        """Whether x0 is a result of this very problem, which therefore needs no measuring and no checks."""
        return False

    def check(self, model: Model) -> None:
        """Refuse a problem for which the method has no sound meaning."""
        if model.domain.program is not None:
            raise ValueError(f"{self.name()} follows gradients, so it takes no problem from cvxpy: use pareto_front")
        if len(model.domain.integers):
            raise ValueError(f"{self.name()} follows gradients, so it takes no integer variables: use pareto_front")
        if model.nonlinear:
            raise ValueError(
                f"{self.name()} needs a convex set, so it takes no NonlinearConstraint, and no G or H from fun: "
                "use pareto_front, or write a convex constraint as a ConvexSet"
            )

    @abstractmethod
    def start(self, run: Run, given: Array | None, k: int) -> S:
        """The state before the first iteration, from the given starts or k random ones."""

    @abstractmethod
    def advance(self, run: Run, state: S) -> S:
        """One iteration, or a part of one after which the state is whole."""

    @abstractmethod
    def current(self, run: Run, state: S) -> Points:
        """The points to show now. Evaluates nothing."""

    @abstractmethod
    def finish(self, run: Run, state: S) -> Points:
        """The points to return at the end, each with its criticality."""

    def remark(self, run: Run, state: S, points: Points, reason: Status) -> str:
        """Anything more that the result's message should say."""
        return ""


class PointwiseMethod(Method[State]):
    """A method that moves each start by itself, until it stops."""

    state_type: ClassVar[type] = State

    def start(self, run: Run, given: Array | None, k: int) -> State:
        return State.of(first_points(run, given, k))

    def current(self, run: Run, state: State) -> Points:
        return state.everything()

    def finish(self, run: Run, state: State) -> Points:
        return with_verdicts(run.model, state.everything(), run.tol)


def first_points(run: Run, given: Array | None, k: int) -> Points:
    """The given starts, or k random ones, with their values. They are evaluated even if time is up."""
    model = run.model
    with model.budget.without_deadline():
        X, F = sample_where_finite(model, run.rng(-1), k) if given is None else (given, model.values(given))
    require_finite(model, F)
    return Points.new(X, F)


def require_finite(model: Model, F: Array) -> None:
    """Refuse starts none of which has finite values."""
    if not finite_rows(F).any():
        name = model.specification.names_of(model.m)[np.isfinite(F).sum(axis=0).argmin()]
        raise ValueError(
            f"the objectives are NaN or infinite at every start ({name} most often): "
            "set bounds within which they are finite, or pass a finite x0"
        )


def _settings(value: Any) -> str:
    """Plain text that is the same in every process, so a function shows only that it is one."""
    if is_dataclass(value):
        shown = {f.name: getattr(value, f.name) for f in fields(value)}
        parts = (f"{name}={type(v).__name__ * is_dataclass(v)}{_settings(v)}" for name, v in shown.items())
        return f"({', '.join(parts)})"
    if isinstance(value, Number | np.ndarray):
        return str(np.asarray(value, float).tolist()).removesuffix(".0")
    return repr(value) if value is None or isinstance(value, str) else "..."
