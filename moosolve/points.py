"""The changing state of a run. Methods replace it and never modify it, so it is always whole."""

from dataclasses import dataclass, field

import numpy as np

from .status import Status
from .support.arrays import Array, Batch, finite_rows, rows_of


class Memory(dict[str, Array]):
    """What directions and step rules remember of each point, by name."""

    def take(self, rows: Array) -> "Memory":
        return Memory(rows_of(self, rows))


@dataclass
class Points(Batch):
    """Points and what is known of them."""

    X: Array  # (k, n)
    F: Array  # (k, m), minimised, penalties included
    weights: Array  # (k, m) of the objectives, in the last direction or the proof of criticality
    index: Array  # (k,), as are the rest: the start's number
    status: Array
    nit: Array
    criticality: Array
    violation: Array
    step: Array  # the last step size
    theta: Array  # the last direction's slope

    @property
    def running(self) -> Array:
        """Which points (k,) still move."""
        return self.status == Status.RUNNING.value  # NumPy is slow to compare with an enum

    @property
    def feasible(self) -> Array:
        """Which points (k,) have finite values, and are not marked infeasible."""
        return finite_rows(self.F) & (self.status != Status.INFEASIBLE.value)

    @classmethod
    def new(cls, X: Array, F: Array) -> "Points":
        """Points that have not moved yet."""
        k = len(X)
        unknown = np.full(k, np.nan)
        return cls(
            X=X,
            F=F,
            weights=F * np.nan,
            index=np.arange(k),
            status=np.where(finite_rows(F), Status.RUNNING.value, Status.NON_FINITE.value),
            nit=np.zeros(k, int),
            criticality=np.full(k, np.inf),
            violation=np.zeros(k),
            step=unknown,
            theta=unknown,
        )


@dataclass(frozen=True)
class State:
    """All that a run from many starts needs in order to go on."""

    live: Points
    memory: Memory = field(default_factory=Memory)  # one row for each live point
    finished: tuple[Points, ...] = ()
    iteration: int = 0
    evaluated: bool = True  # False while F lags behind X, between PSMGD's refreshes on mini-batches

    @classmethod
    def of(cls, starts: Points) -> "State":
        """The state before the first iteration."""
        return cls(starts, iteration=-1).after(starts, Memory())

    @property
    def over(self) -> bool:
        return len(self.live.X) == 0

    def after(self, points: Points, memory: Memory, evaluated: bool = True) -> "State":
        """The next state, in which the points that no longer run have finished."""
        running = points.running
        if running.all():
            return State(points, memory, self.finished, self.iteration + 1, evaluated)
        finished = (*self.finished, points.take(~running))
        return State(points.take(running), memory.take(running), finished, self.iteration + 1, evaluated)

    def everything(self) -> Points:
        """Live and finished points, in the order of their starts."""
        if not self.finished:
            return self.live
        points = Points.join([self.live, *self.finished])
        return points.take(np.argsort(points.index))
