"""SciPy's ``NonlinearConstraint`` as rows c(x) ≤ 0 and c(x) = 0."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import checks
from ..arrays import Array
from .calling import Function


class Nonlinear:
    """One constraint object. ``sample`` holds a few points, on which it learns the function's form."""

    def __init__(self, constraint: Any, may_be_vectorized: bool, sample: Array) -> None:
        vectorized = may_be_vectorized and _takes_batches(constraint.fun, sample)
        self.fun = Function("NonlinearConstraint's fun", constraint.fun, vectorized)
        self.jac = None
        if callable(constraint.jac):
            dense = lambda x: J.toarray() if hasattr(J := constraint.jac(x), "toarray") else J  # noqa: E731
            vectorized = may_be_vectorized and _takes_batches(dense, sample)
            self.jac = Function("NonlinearConstraint's Jacobian", dense, vectorized)

        self.outputs = self.fun(sample[:1]).size
        lower, upper = (
            checks.one_each("NonlinearConstraint's limit", end.squeeze(), self.outputs, "values")
            for end in (checks.floats("its limits", end, 0, 1, finite=False) for end in (constraint.lb, constraint.ub))
        )
        if not (lower <= upper).all():
            raise ValueError("NonlinearConstraint is infeasible: a lower limit is above its upper limit, or NaN")
        above, below = np.flatnonzero(upper < np.inf), np.flatnonzero((lower > -np.inf) & (lower < upper))
        self._source = np.concatenate([above, below])
        self._sign = np.repeat([1.0, -1.0], [len(above), len(below)])
        self._limit = np.concatenate([upper[above], lower[below]])
        self.equality = (lower == upper)[self._source]

    def rows(self, values: Array, k: int) -> Array:
        """c (k, p) from what the function returned for k points."""
        if values.size != k * self.outputs:
            raise ValueError(f"{self.fun.name} returned {values.size // k} values, after {self.outputs} at first")
        return (values.reshape(k, -1)[:, self._source] - self._limit) * self._sign

    def gradients(self, J: Array, k: int, n: int) -> Array:
        """The gradients (k, p, n) of c from what the Jacobian returned for k points."""
        if J.size != k * self.outputs * n or (J.ndim == 3 and J.shape[2] != n):
            raise ValueError(f"NonlinearConstraint's Jacobian must have shape {(self.outputs, n)}, not {J.shape[1:]}")
        return J.reshape(k, -1, n)[:, self._source] * self._sign[:, None]


def _takes_batches(function: Callable, sample: Array) -> bool:
    """SciPy's constraints take one point, but in a vectorised problem they may be written for many."""
    X = np.resize(sample, (3 if sample.shape[1] == 2 else 2, sample.shape[1]))  # never square
    try:
        single = np.array([np.array(function(x), float) for x in X.copy()])
    except (IndexError, ValueError, TypeError):
        return True
    try:
        batch = np.array(function(X.copy()), float)
    except (IndexError, ValueError, TypeError):
        return False
    return batch.shape[:1] == X.shape[:1] and batch.size == single.size and np.allclose(batch.flat, single.flat, atol=0)
