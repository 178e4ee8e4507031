"""Array helpers. The first axis is always the point."""

from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Index = Array | slice
T = TypeVar("T")

EPS = float(np.finfo(float).eps)
SINGLE = float(np.finfo(np.float32).eps)
TINY = 1e-300  # added to a divisor that may be zero
GOLDEN_ANGLE = 2.4  # in radians: its multiples never line up
ALL = slice(None)


def rows_of(arrays: dict[str, Any], rows: Array) -> dict[str, Any]:
    """The same rows, given by a mask or by numbers, of several arrays or batches."""
    rows = rows.nonzero()[0] if rows.dtype == bool else rows
    return {name: a.take(rows, 0) for name, a in arrays.items()}  # much faster than indexing


def keep(mask: Array, *arrays: Array) -> list[Array]:
    """The rows of several arrays that a mask selects."""
    return [a.compress(mask, 0) for a in arrays]


def changed(instance: T, **changes: Any) -> T:
    """``dataclasses.replace`` at a fifth of the cost, for a class with no cached property or ``__post_init__``."""
    copy = object.__new__(type(instance))
    vars(copy).update(vars(instance), **changes)
    return copy


class Batch:
    """Base of dataclasses whose fields, arrays or other batches, have one row for each point."""

    def take(self, rows: Array, axis: int = 0) -> Self:
        """The given rows of every field. ``axis`` is always 0, and lets a batch stand in for an array."""
        part = object.__new__(type(self))
        vars(part).update(rows_of(vars(self), rows))
        return part

    def where(self, mask: Array) -> Self:
        """`take` for a mask that often selects every row, when the batch itself will do."""
        return self if count(mask) == len(mask) else self.take(mask)

    def replace(self, **changes: Any) -> Self:
        """A shallow copy with some fields changed."""
        return changed(self, **changes)

    def with_rows(self, rows: Index, **changes: Any) -> Self:
        """A copy with some rows of some fields changed."""
        return self.replace(**{name: with_rows(vars(self)[name], rows, values) for name, values in changes.items()})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The rows of all the parts, in order."""
        if len(parts) == 1:
            return parts[0]
        joined = {}
        for name, first in vars(parts[0]).items():
            column = [vars(part)[name] for part in parts]
            joined[name] = first.join(column) if isinstance(first, Batch) else np.concatenate(column)
        return cls(**joined)


apply: Callable[..., Array] = np.matvec  # A @ d for each point: (k, m, n), (k, n) -> (k, m)
combine: Callable[..., Array] = np.vecmat  # w @ A for each point: (k, m), (k, m, n) -> (k, n)
dot: Callable[..., Array] = np.vecdot  # over the last axis
count: Callable[..., int] = np.count_nonzero  # several times faster than ``any`` on small arrays


def norm(a: Array) -> Array:
    """Euclidean norm over the last axis."""
    return np.sqrt(np.vecdot(a, a))


def largest(a: Array) -> Array:
    """The maximum over the last axis. NumPy's reduction is slow where that axis is very short."""
    return np.maximum(a[..., 0], a[..., -1]) if a.shape[-1] <= 2 else np.maximum.reduce(a, -1)


def smallest(a: Array) -> Array:
    """The minimum over the last axis, likewise."""
    return np.minimum(a[..., 0], a[..., -1]) if a.shape[-1] <= 2 else np.minimum.reduce(a, -1)


def clip(a: Array | float, low: Array | float, high: Array | float) -> Array:
    """``np.clip`` without its dispatch, which dominates on small arrays."""
    return np.minimum(np.maximum(a, low), high)


def finite_rows(a: Array) -> Array:
    """Which points have only finite entries."""
    finite = np.isfinite(a).reshape(len(a), a.size // max(len(a), 1))
    return finite[:, 0] if a.size and count(finite) == a.size else np.logical_and.reduce(finite, 1)


def or_one(a: Array) -> Array:
    """``a`` with ones in place of entries that are not positive, for use as a divisor."""
    return np.where(a > 0, a, 1.0)


def with_rows(a: Array, rows: Index, values: Any) -> Array:
    """A copy of ``a`` with some rows replaced."""
    a = a.copy()
    a[rows] = values
    return a


def evenly_spaced(k: int, most: float) -> Array:
    """At most so many of the numbers below k."""
    return np.linspace(0, k - 1, int(min(k, most))).round().astype(int)


def generic_direction(n: int) -> Array:
    """A fixed vector (n,) that no symmetry of a problem singles out. Its entries are ½ to 1 in size."""
    wave = np.cos(GOLDEN_ANGLE * np.arange(n))
    return (wave + np.sign(wave)) / 2
