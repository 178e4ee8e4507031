"""Calling the user's functions on batches of points, here or on workers."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pickle import PicklingError
from typing import Any

import numpy as np

from .. import checks
from ..arrays import Array
from ..status import Status

MOST_TASKS = 64  # pieces into which a batch is cut for an executor of unknown size


class OutOfBudget(Exception):
    """Ends a run that has used its time or its evaluations."""

    def __init__(self, status: Status) -> None:
        super().__init__(status)
        self.status = status


@dataclass(frozen=True)
class Function:
    """A user's function as a map from k points to k values.

    It sees copies of the points, and what it returns is copied at once, so it may change or reuse either.
    """

    name: str
    call: Callable[..., Any]
    vectorized: bool

    def __call__(self, *columns: Array, extra: tuple = (), deadline: float = np.inf) -> Array:
        """``columns`` have one row for each point; ``extra`` is passed to every call."""
        call, k = self.call, len(columns[0])
        copies = [column.copy() for column in columns]
        if self.vectorized:
            return self._numbers(call(*copies, *extra))
        values = []
        for arguments in zip(*copies, strict=True):
            values.append(self._numbers(call(*arguments, *extra)))
            if deadline < np.inf and len(values) < k and time.monotonic() > deadline:
                raise OutOfBudget(Status.MAX_TIME)
        try:
            return np.array(values)
        except ValueError:
            shapes = sorted({value.shape for value in values})
            raise ValueError(f"{self.name} returned different shapes at different points: {shapes}") from None

    def _numbers(self, returned: Any) -> Array:
        try:
            value = np.array(returned, order="C")
            if value.dtype.kind in "fiub":
                return value
            if value.dtype.kind == "O" and not any(item is None for item in value.flat):
                return value.astype(float)
        except (TypeError, ValueError):
            pass
        hint = "; is a return statement missing?" if returned is None else ""
        raise TypeError(f"{self.name} must return an array of real numbers, not {returned!r:.80}{hint}")


class Workers:
    """Where functions run: in this process, in a pool of processes, or through the user's own map."""

    def __init__(self, workers: Any = None) -> None:
        self._map: Callable[..., Iterable] | None = None
        self._tasks = MOST_TASKS
        if hasattr(workers, "map") or callable(workers):
            self._map = getattr(workers, "map", workers)
        elif workers is not None and not isinstance(workers, Integral):
            raise TypeError(f"workers must be a count, an executor or a map-like callable, not {workers!r}")
        elif workers not in (None, 1):
            import loky

            count = loky.cpu_count() if workers == -1 else checks.count("workers", workers, 1, 1024)
            self._map, self._tasks = loky.get_reusable_executor(count, timeout=300).map, count

    def run(self, function: Function, *columns: Array, extra: tuple = (), deadline: float = np.inf) -> Array:
        """``function(*columns)``, shared among the workers."""
        if self._map is None or len(columns[0]) == 1:
            return function(*columns, extra=extra, deadline=deadline)
        from loky import wrap_non_picklable_objects

        pieces = zip(*(np.array_split(c, min(self._tasks, len(c))) for c in columns), strict=True)
        task = wrap_non_picklable_objects(partial(_call_piece, function, extra), keep_wrapper=False)
        try:
            answers = list(self._map(task, list(pieces)))
        except PicklingError as error:
            raise TypeError(
                f"{function.name} cannot be sent to other processes (does it hold a lock or an open file?); "
                "pass a ThreadPoolExecutor as workers, or none"
            ) from error
        return np.concatenate([answer.result() if hasattr(answer, "result") else answer for answer in answers])


def _call_piece(function: Function, extra: tuple, piece: tuple[Array, ...]) -> Array:
    return function(*piece, extra=extra)
