"""SciPy's ``NonlinearConstraint`` as rows c(x) ≤ 0 and c(x) = 0."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..support import checks
from ..support.arrays import Array
from ..support.triplets import Triplets
from .calling import Function

TRIAL_ROWS = 7  # of the batch on which a function is tried: more than the sample has, so that a sum over all shows
SAME = 1e-5  # the relative difference that rounding, in single precision, leaves between a batch and its points


class Nonlinear:
    """One constraint object.

    Parameters
    ----------
    constraint : scipy.optimize.NonlinearConstraint
    may_be_vectorized : bool
        Whether its functions may have been written for many points.
    sample : array of shape (k, n)
        A few points, on which it learns their form.

    Attributes
    ----------
    fun : Function
    first_values : array of shape (1, outputs)
        What it returned at the sample's first point.
    jac : Function or None
    equality : bool array of shape (p,)
        Which rows are equalities.
    """

    def __init__(self, constraint: Any, may_be_vectorized: bool, sample: Array) -> None:
        def read(name: str, call: Callable) -> Function:
            return Function(name, call, may_be_vectorized and _takes_batches(name, call, sample))

        self.fun = read("NonlinearConstraint's fun", constraint.fun)
        self.first_values = self.fun(sample[:1]).reshape(1, -1)
        self.outputs = self.first_values.size
        self.jac = None
        if callable(constraint.jac):
            self.jac = read("NonlinearConstraint's Jacobian", constraint.jac)

        lower = self._limits(constraint.lb)
        upper = self._limits(constraint.ub)
        if not (lower <= upper).all():
            raise ValueError("NonlinearConstraint is infeasible: a lower limit is above its upper limit, or NaN")
        # Each finite limit gives a row, and an equality gives only that of its upper limit.
        above = np.flatnonzero(upper < np.inf)
        below = np.flatnonzero((lower > -np.inf) & (lower < upper))
        self._source = np.concatenate([above, below])
        self._sign = np.repeat([1.0, -1.0], [len(above), len(below)])
        self._limit = np.concatenate([upper[above], lower[below]])
        self.equality = (lower == upper)[self._source]

    def as_table(self, values: Array, k: int) -> Array:
        """What the function returned for k points, as (k, outputs)."""
        if values.size != k * self.outputs:
            raise ValueError(f"{self.fun.name} returned {values.size // k} values, after {self.outputs} at first")
        return values.reshape(k, -1)

    def rows(self, values: Array, k: int) -> Array:
        """c (k, p) from the same."""
        return (self.as_table(values, k)[:, self._source] - self._limit) * self._sign

    def gradients(self, J: Array, k: int, n: int) -> Array:
        """The gradients (k, p, n) of c from what the Jacobian returned for k points."""
        if J.size != k * self.outputs * n or (J.ndim == 3 and J.shape[2] != n):
            raise ValueError(f"NonlinearConstraint's Jacobian must have shape {(self.outputs, n)}, not {J.shape[1:]}")
        return J.reshape(k, -1, n)[:, self._source] * self._sign[:, None]

    def sparse_gradients(self, J: Triplets) -> Triplets:
        """The same at one point, from a sparse matrix."""
        sides = [np.isin(np.arange(self.outputs), self._source[self._sign == sign]) for sign in (1, -1)]
        return Triplets.stack([J.rows(side) for side in sides]).scaled(rows=self._sign)

    def _limits(self, given: Any) -> Array:
        limits = checks.floats("its limits", given, 0, 1, finite=False)
        return checks.one_each("NonlinearConstraint's limit", limits.squeeze(), self.outputs, "values")


def _takes_batches(name: str, call: Callable, sample: Array) -> bool:
    """SciPy's constraints take one point, but in a vectorised problem they may be written for many.

    One that works on a single point is read as SciPy reads it, unless a batch demonstrably gives the same.
    """
    k = TRIAL_ROWS + (sample.shape[1] == TRIAL_ROWS)  # a square batch would hide a mix-up of the axes
    rows = np.arange(k) % len(sample)
    one_by_one = Function(name, call, vectorized=False)
    try:
        first = one_by_one(sample[:1])
    except Exception as single_error:  # any, since it may check its argument with an assertion
        return _takes_only_batches(name, call, sample[rows], single_error)

    try:
        singles = np.append(first, one_by_one(sample[1:])).reshape(len(sample), -1).astype(float)
        if not (np.ptp(singles, axis=0) > 0).all():
            return False  # a value that is idle at these points agrees under either reading
        batch = Function(name, call, vectorized=True)(sample[rows])
    except Exception:
        return False
    expected = singles[rows]
    if batch.shape[:1] != (k,) or batch.size != expected.size:
        return False
    return np.allclose(batch.reshape(k, -1), expected, rtol=SAME, atol=0)


def _takes_only_batches(name: str, call: Callable, X: Array, single_error: Exception) -> bool:
    """True, for a function that failed on one point. If it fails on the batch X too, both failures are shown."""
    try:
        shape = Function(name, call, vectorized=True)(X).shape
    except Exception as batch_error:
        outcome = f"raised {batch_error!r}"
    else:
        if shape[:1] == (len(X),):
            return True
        outcome = f"returned shape {shape}, not one row for each point"
    single_error.add_note(f"{name} raised this for one point. For a batch of shape {X.shape} it {outcome}.")
    raise single_error
