"""Sharing batches of points among workers, without changing the result."""

import os
import platform
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pickle import PicklingError
from typing import Any

import numpy as np

from ..status import Status
from ..support import checks
from ..support.arrays import Array
from . import module_data
from .calling import FINISHED, Function, OutOfBudget, check_time

MOST_WORKERS = 1024  # a larger count is a slip, and would exhaust the machine
MOST_TASKS = 64  # pieces into which a batch is cut for an executor of unknown size
IDLE_SECONDS = 300  # after which a process exits, in case a traceback keeps its run alive

# When a worker's values count as this process's.
RELATIVE_TOLERANCE = 1e-6  # another BLAS or thread count rounds differently, perhaps in single precision
CANCELLATION = 1e-12  # the error of an entry that should be zero, relative to the largest entry
REPEATS = 4  # evaluations of one point that measure a random function's scatter
SCATTERS = 100  # a random function's values lie this many scatters apart less than once in 10⁵

Columns = Sequence[Array]  # a function's arguments, each with one row for each point


class Workers:
    """Where one run's functions are called: in this process, in a pool of processes, or through the user's map.

    A count gives the run a pool of its own, which therefore starts from the present folder, environment and
    source files, and ends with the run.
    """

    def __init__(self, workers: Any = None) -> None:
        self._map: Callable[..., Iterable] | None = None
        self._pool: Any = None
        self._tasks = MOST_TASKS
        self._verified: dict[int, Function] = {}  # by id, since the user's callable may have no hash
        if hasattr(workers, "map") or callable(workers):
            self._map = getattr(workers, "map", workers)
        elif workers is not None and not isinstance(workers, Integral):
            raise TypeError(f"workers must be a count, an executor or a map-like callable, not {workers!r}")
        elif workers not in (None, 1):
            import loky

            self._tasks = loky.cpu_count() if workers == -1 else checks.count("workers", workers, 1, MOST_WORKERS)
            self._pool = loky.ProcessPoolExecutor(
                self._tasks, timeout=IDLE_SECONDS, initializer=module_data.receive, initargs=(module_data.collect(),)
            )
            self._map = self._pool.map

    @property
    def width(self) -> int:
        """The least batch that keeps every worker busy. For the user's own map that is a guess."""
        return 1 if self._map is None else self._tasks

    def run(self, function: Function, *columns: Array, extra: tuple = (), deadline: float = np.inf) -> Array:
        """``function(*columns, *extra)``, shared among the workers. ``deadline`` is a ``time.monotonic()``."""
        if self._map is None or len(columns[0]) == 1:
            return function(*columns, extra=extra, deadline=deadline)
        job = _Job.of(function, extra, deadline)
        if id(function) in self._verified:
            return self._share(job, columns)

        first = [column[:1] for column in columns]
        rest = [column[1:] for column in columns]
        here = function(*first, extra=extra)
        if np.isfinite(here).any():  # NaN is the same in every problem, so it proves nothing
            self._verify(job, first, here)
        return function.joined([here, self._share(job, rest)])

    def _share(self, job: "_Job", columns: Columns) -> Array:
        count = min(self._tasks, len(columns[0]))
        pieces = zip(*(np.array_split(column, count) for column in columns), strict=True)
        return job.function.joined(self._send(job.function, job.evaluate, list(pieces)))

    def _verify(self, job: "_Job", point: Columns, here: Array) -> None:
        """Raise unless a worker finds the same values at one point as this process did."""
        try:
            (there,) = self._send(job.function, job.evaluate_elsewhere, [point])
        except Exception as error:
            error.add_note(f"{job.function.name} works at this point in the main process, but not in a worker.")
            raise
        if there is not None and not _agree(here, there):
            repeated = [np.repeat(column, REPEATS, axis=0) for column in point]
            (again,) = self._send(job.function, job.evaluate, [repeated])
            scatter = np.ptp(again.astype(float), axis=0)
            if not _agree(here, there, SCATTERS * scatter):
                raise _other_state(job.function, here, there)
        self._verified[id(job.function)] = job.function

    def _send(self, function: Function, task: Callable[[Columns], Any], pieces: list[Columns]) -> list[Any]:
        """The task's answer for each piece, in order, even from a map that keeps none."""
        from loky import wrap_non_picklable_objects

        assert self._map is not None
        portable = wrap_non_picklable_objects(partial(_answer, task), keep_wrapper=False)
        try:
            replies = list(self._map(portable, list(enumerate(pieces))))
            answers = dict(reply.result() if hasattr(reply, "result") else reply for reply in replies)
        except BaseException as error:
            vars(error).pop(FINISHED, None)  # they are a piece's, not the first of the batch
            if self._pool is not None:
                self._pool.shutdown(kill_workers=True)  # or Python would wait for their pieces before it exits
            if isinstance(error, PicklingError):
                raise TypeError(
                    f"{function.name} cannot be sent to other processes (does it hold a lock or an open file?); "
                    "pass a ThreadPoolExecutor as workers, or none"
                ) from error
            raise
        if any(answer is Status.MAX_TIME for answer in answers.values()):
            raise OutOfBudget(Status.MAX_TIME)
        return [answers[number] for number in range(len(pieces))]


@dataclass(frozen=True)
class _Job:
    """What a worker needs beside its points."""

    function: Function
    extra: tuple
    origin: tuple[str, int]
    deadline: float  # on the origin's monotonic clock
    wall_deadline: float  # for other processes, whose monotonic clocks may count from another moment

    @classmethod
    def of(cls, function: Function, extra: tuple, deadline: float) -> "_Job":
        seconds_left = deadline - time.monotonic()
        return cls(function, extra, _this_process(), deadline, time.time() + seconds_left)

    def evaluate(self, columns: Columns) -> Array:
        deadline = self.deadline
        if _this_process() != self.origin:
            deadline = time.monotonic() + (self.wall_deadline - time.time())
        check_time(deadline)
        return self.function(*columns, extra=self.extra, deadline=deadline)

    def evaluate_elsewhere(self, columns: Columns) -> Array | None:
        """None in a thread of the origin, which shares its state and needs no check."""
        return None if _this_process() == self.origin else self.evaluate(columns)


def _this_process() -> tuple[str, int]:
    return platform.node(), os.getpid()


def _answer(task: Callable[[Columns], Any], numbered_piece: tuple[int, Columns]) -> tuple[int, Any]:
    """What a worker runs. Running out of time is an answer, since some executors log each exception."""
    number, piece = numbered_piece
    module_data.apply()
    try:
        with np.errstate(all="ignore"):  # as in the main process
            return number, task(piece)
    except OutOfBudget as stop:
        return number, stop.status


def _agree(here: Array, there: Array, scatter: Array | float = 0.0) -> bool:
    if here.shape != there.shape:
        return False
    largest = np.abs(here[np.isfinite(here)]).max()
    tolerance = CANCELLATION * largest + np.nan_to_num(scatter)
    return np.allclose(there, here, rtol=RELATIVE_TOLERANCE, atol=tolerance, equal_nan=True)


def _other_state(function: Function, here: Array, there: Array) -> ValueError:
    ours, theirs = (np.array2string(values.ravel(), threshold=8) for values in (here, there))
    return ValueError(
        f"{function.name} gives {ours} in this process, but {theirs} in a worker, at the same point. Workers "
        "import modules afresh and have their own folder, so they can miss what was changed after an import. "
        "Hand that data to the function, as with functools.partial, or pass a ThreadPoolExecutor as workers"
    )
