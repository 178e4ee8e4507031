"""Array helpers. The first axis is always the point."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Index = Array | slice

EPS = float(np.finfo(float).eps)
SINGLE = float(np.finfo(np.float32).eps)
TINY = 1e-300
ALL = slice(None)


def rows_of(arrays: dict[str, Array], rows: Index) -> dict[str, Array]:
    """The same rows of several arrays."""
    if isinstance(rows, slice):
        return {name: a[rows] for name, a in arrays.items()}
    rows = rows.nonzero()[0] if rows.dtype == bool else rows
    return {name: a.take(rows, 0) for name, a in arrays.items()}  # much faster than indexing


def keep(mask: Array, *arrays: Array) -> list[Array]:
    """The rows of several arrays that a mask selects."""
    return [a.compress(mask, 0) for a in arrays]


class Batch:
    """Base of dataclasses whose fields are arrays with one row for each point."""

    def take(self, rows: Index) -> Self:
        """The given rows of every field."""
        return type(self)(**rows_of(vars(self), rows))

    def replace(self, **changes: Any) -> Self:
        """A shallow copy with some fields changed."""
        return type(self)(**(vars(self) | changes))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """The rows of all the parts, in order."""
        if len(parts) == 1:
            return parts[0]
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})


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


def clip(a: Array | float, low: Array | float, high: Array | float) -> Array:
    """``np.clip`` without its dispatch, which dominates on small arrays."""
    return np.minimum(np.maximum(a, low), high)


def finite_rows(a: Array) -> Array:
    """Which points have only finite entries."""
    finite = np.isfinite(a)
    return np.ones(len(a), bool) if count(finite) == a.size else np.logical_and.reduce(finite.reshape(len(a), -1), 1)


def or_one(a: Array) -> Array:
    """``a`` with ones in place of entries that are not positive, for use as a divisor."""
    return np.where(a > 0, a, 1.0)


def with_rows(a: Array, rows: Index, values: Any) -> Array:
    """A copy of ``a`` with some rows replaced."""
    a = a.copy()
    a[rows] = values
    return a
