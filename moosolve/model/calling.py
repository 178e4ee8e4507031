"""Calling the user's functions on batches of points."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..status import Status
from ..support.arrays import Array

KEYS = ("F", "G", "H")  # of a dict of objectives, inequalities and equalities, as in pymoo
FINISHED = "finished_values"  # the attribute in which an exception carries the values of the batch that it cut short


class OutOfBudget(Exception):
    """Ends a run that has used its time or its evaluations."""

    def __init__(self, status: Status) -> None:
        super().__init__(status)
        self.status = status


class NothingReturned(TypeError):
    """A function gave None wherever it was called."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} must return an array of real numbers, not None; is a return statement missing?")


def check_time(deadline: float) -> None:
    """End the run if ``time.monotonic()`` has passed the deadline."""
    if time.monotonic() > deadline:
        raise OutOfBudget(Status.MAX_TIME)


@dataclass(frozen=True)
class Function:
    """A user's function as a map from k points to k values.

    It sees copies of the points, and what it returns is copied at once, so it may change or reuse either.

    Attributes
    ----------
    name : str
        What messages call it.
    call : callable
    vectorized : bool
        Whether ``call`` takes all the points at once.
    timed_batch : int, optional
        For a vectorised function that loops over its points: how many it gets between looks at the clock.
    keys : tuple of str
        The entries that are read, side by side, if it returns a dict.
    shape : tuple, optional
        Of one point's values, once that is known. None from ``call`` then stands for so many NaN.
    evaluations : callable, optional
        For a Jacobian that calls ``fun``: how often it would for some points.
    """

    name: str
    call: Callable[..., Any]
    vectorized: bool
    timed_batch: int | None = None
    keys: tuple[str, ...] = KEYS[:1]
    shape: tuple[int, ...] | None = None
    evaluations: Callable[[Array], int] | None = None

    def __call__(self, *columns: Array, extra: tuple = (), deadline: float = np.inf) -> Array:
        """``columns`` have one row for each point; ``extra`` is passed to every call."""
        copies = [column.copy() for column in columns]
        if not self.vectorized:
            return self._point_by_point(copies, extra, deadline)
        if self.timed_batch and deadline < np.inf:
            return self._batch_by_batch(copies, extra, deadline, self.timed_batch)
        return self.numbers(self.call(*copies, *extra))

    def joined(self, batches: list[Array]) -> Array:
        """The values of several batches as one."""
        try:
            return np.concatenate(batches)
        except ValueError:
            shapes = sorted({batch.shape for batch in batches})
            raise ValueError(f"{self.name} must return one row for each point, but gave shapes {shapes}") from None

    def numbers(self, returned: Any) -> Array:
        """What one call has returned, as an array."""
        try:
            value = np.array(returned, order="C")
            if value.dtype.kind in "fiub":
                return value
            if value.dtype.kind == "O" and not any(item is None for item in value.flat):
                return value.astype(float)
        except (TypeError, ValueError):
            pass
        if hasattr(returned, "toarray"):
            return self.numbers(returned.toarray())
        if isinstance(returned, Mapping):
            late = [
                key for key in KEYS if key not in self.keys and returned.get(key) is not None and np.size(returned[key])
            ]
            if late and self.shape is not None:
                raise ValueError(
                    f"{self.name} returned {late[0]!r} at some points only, but it is needed at every point"
                )
            return self._side_by_side(list(self.entries(returned, self.keys).values()))
        if returned is None:
            raise NothingReturned(self.name)
        raise TypeError(f"{self.name} must return an array of real numbers, not {returned!r:.80}")

    def require(self, returned: Mapping, keys: tuple[str, ...]) -> None:
        if unknown := [key for key in returned if key not in KEYS]:
            raise ValueError(f"{self.name} returned a dict with the key {unknown[0]!r}; the keys are 'F', 'G' and 'H'")
        if missing := [key for key in keys if returned.get(key) is None]:
            raise ValueError(f"{self.name} returned a dict without {missing[0]!r}, which is needed at every point")

    def entries(self, returned: Mapping, keys: tuple[str, ...]) -> dict[str, Array]:
        """Some entries of a returned dict. As in pymoo, a vectorised function's list holds columns."""
        self.require(returned, keys)
        entries = {}
        for key in keys:
            value = self.numbers(returned[key])
            holds_columns = self.vectorized and isinstance(returned[key], list | tuple) and value.ndim > 1
            entries[key] = value.swapaxes(0, 1) if holds_columns else value
        return entries

    def _side_by_side(self, entries: list[Array]) -> Array:
        if not self.vectorized:
            return np.concatenate([entry.ravel() for entry in entries])
        entries = [np.atleast_1d(entry) for entry in entries if entry.size]
        if len({len(entry) for entry in entries}) > 1:
            shapes = [entry.shape for entry in entries]
            raise ValueError(f"each entry of {self.name}'s dict must have one row for each point, not shapes {shapes}")
        return np.hstack([entry.reshape(len(entry), -1) for entry in entries])

    def _point_by_point(self, columns: list[Array], extra: tuple, deadline: float) -> Array:
        call = self.call
        is_timed = deadline < np.inf
        values: list[Array | None] = []
        try:
            for arguments in zip(*columns, strict=True):
                if is_timed and values:
                    check_time(deadline)
                returned = call(*arguments, *extra)
                values.append(None if returned is None else self.numbers(returned))
        except BaseException as error:
            if values and self.shape is not None:
                vars(error)[FINISHED] = self._stacked(values)
            raise
        return self._stacked(values)

    def _stacked(self, values: list[Array | None]) -> Array:
        defined = [value for value in values if value is not None]
        if len(defined) < len(values):
            shape = defined[0].shape if defined else self.shape
            if shape is None:
                raise NothingReturned(self.name)
            defined = [np.full(shape, np.nan) if value is None else value for value in values]
        try:
            return np.array(defined)
        except ValueError:
            shapes = sorted({value.shape for value in defined})
            raise ValueError(f"{self.name} returned different shapes at different points: {shapes}") from None

    def _batch_by_batch(self, columns: list[Array], extra: tuple, deadline: float, size: int) -> Array:
        batches: list[Array] = []
        try:
            for start in range(0, len(columns[0]), size):
                if batches:
                    check_time(deadline)
                arguments = [column[start : start + size] for column in columns]
                batches.append(self.numbers(self.call(*arguments, *extra)))
        except BaseException as error:
            if batches:
                vars(error)[FINISHED] = self.joined(batches)
            raise
        return self.joined(batches)


@dataclass(frozen=True)
class InTurn:
    """Several functions of one form as one callable, whose values stand side by side.

    They are called straight after each other on the same argument, so a cache of the last one serves them all.
    """

    functions: tuple[Function, ...]
    sizes: tuple[int, ...]  # of each one's values at a point

    def __call__(self, x: Array) -> Array | None:
        parts: list[Array] = []
        for function, size in zip(self.functions, self.sizes, strict=True):
            returned = function.call(x.copy())
            if returned is None and not (parts or function.vectorized):
                return None  # undefined here, so the constraints need not be asked
            values = function.numbers(returned)
            if values.size != size * (len(x) if x.ndim == 2 else 1) or (x.ndim == 2 and len(values) != len(x)):
                each = " for each point, in rows" * function.vectorized
                raise ValueError(f"{function.name} must return {size} values{each}, but returned shape {values.shape}")
            parts.append(values.reshape(*x.shape[:-1], size))
        return np.concatenate(parts, axis=-1)
