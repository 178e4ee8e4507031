"""The changing state of a run. Methods replace it and never modify it, so it is always whole."""

from dataclasses import dataclass, field

import numpy as np

from .arrays import Array, Batch, Index, finite_rows, rows_of
from .status import Status


class Memory(dict[str, Array]):
    """What directions and step rules remember of each point, by name."""

    def take(self, rows: Index) -> "Memory":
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

    @classmethod
    def new(cls, X: Array, F: Array) -> "Points":
        """Points that have not moved yet."""
        k = len(X)
        unknown = np.full(k, np.nan)
        status = np.where(finite_rows(F), Status.RUNNING, Status.NON_FINITE)
        return cls(
            X, F, F * np.nan, np.arange(k), status, np.zeros(k, int), np.full(k, np.inf), np.zeros(k), unknown, unknown
        )


@dataclass(frozen=True)
class State:
    """All that a run needs in order to go on."""

    live: Points
    memory: Memory = field(default_factory=Memory)  # one row for each live point
    finished: tuple[Points, ...] = ()
    notes: dict[str, Array] = field(default_factory=dict)  # what the method remembers of the run as a whole
    iteration: int = 0
    over: bool = False
    evaluated: bool = True  # False while F lags behind X, between PSMGD's refreshes on mini-batches

    def after(self, points: Points, memory: Memory, evaluated: bool = True) -> "State":
        """The next state, in which the points that no longer run have finished."""
        running, finished = points.running, self.finished
        if not running.all():
            finished = (*finished, points.take(~running))
            points, memory = points.take(running), memory.take(running)
        return State(points, memory, finished, self.notes, self.iteration + 1, len(points.X) == 0, evaluated)

    def everything(self) -> Points:
        """Live and finished points, in the order of their starts."""
        if not self.finished:
            return self.live
        points = Points.join([self.live, *self.finished])
        return points.take(np.argsort(points.index))
