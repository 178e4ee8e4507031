"""Array helpers. The first axis is always the point."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Index = Array | slice

EPS = float(np.finfo(float).eps)
TINY = 1e-300
ALL = slice(None)


class Batch:
    """Base of dataclasses whose fields are arrays with one row for each point."""

    def take(self, rows: Index) -> Self:
        """The given rows of every field."""
        return type(self)(**{name: value[rows] for name, value in vars(self).items()})

    def replace(self, **changes: Any) -> Self:
        """A shallow copy with some fields changed."""
        return type(self)(**(vars(self) | changes))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """The rows of all the parts, in order."""
        if len(parts) == 1:
            return parts[0]
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})


def apply(A: Array, d: Array) -> Array:
    """``A @ d`` for each point: (k, m, n), (k, n) -> (k, m)."""
    return np.einsum("kmn,kn->km", A, d)


def combine(w: Array, A: Array) -> Array:
    """``w @ A`` for each point: (k, m), (k, m, n) -> (k, n)."""
    return np.einsum("km,kmn->kn", w, A)


def dot(a: Array, b: Array) -> Array:
    """Inner product over the last axis."""
    return np.vecdot(a, b)


def norm(a: Array) -> Array:
    """Euclidean norm over the last axis."""
    return np.sqrt(np.vecdot(a, a))


def clip(a: Array, low: Array | float, high: Array | float) -> Array:
    """``np.clip`` without its dispatch, which dominates on small arrays."""
    return np.minimum(np.maximum(a, low), high)


def finite_rows(a: Array) -> Array:
    """Which points have only finite entries."""
    return np.isfinite(a).all(axis=tuple(range(1, a.ndim)))


def or_one(a: Array) -> Array:
    """``a`` with ones in place of entries that are not positive, for use as a divisor."""
    return np.where(a > 0, a, 1.0)


def with_rows(a: Array, rows: Index, values: Array | float) -> Array:
    """A copy of ``a`` with some rows replaced."""
    a = a.copy()
    a[rows] = values
    return a
