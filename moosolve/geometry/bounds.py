"""Reading bounds in SciPy's forms."""

from typing import Any

import numpy as np

from .. import checks
from ..arrays import Array


def read_bounds(bounds: Any) -> tuple[Array, Array]:
    """Lower and upper bounds: vectors, or scalars where one pair stands for every variable."""
    if bounds is None:
        return np.array(-np.inf), np.array(np.inf)
    if hasattr(bounds, "lb"):
        ends = [checks.floats("bounds", end, 0, 1, finite=False) for end in (bounds.lb, bounds.ub)]
        lower, upper = (end.squeeze() for end in np.broadcast_arrays(*ends))
    else:
        pairs = np.array(bounds, dtype=object)
        if pairs.ndim not in (1, 2) or pairs.shape[-1] != 2 or pairs.size == 0:
            hint = "; for arrays of ends, pass list(zip(lower, upper))" if pairs.shape[:1] == (2,) else ""
            raise ValueError(f"bounds must be one (low, high) pair for each variable, not shape {pairs.shape}{hint}")
        filled = np.where(np.equal(pairs, np.array(None)), (-np.inf, np.inf), pairs)
        lower, upper = map(np.array, checks.floats("bounds", filled, 1, 2, finite=False).T)
    if np.isnan(lower).any() or np.isnan(upper).any():
        raise ValueError("bounds contain NaN; use None or inf for no bound")
    empty = np.flatnonzero((lower > upper) | (lower == np.inf) | (upper == -np.inf))
    if len(empty):
        j = empty[0]
        raise ValueError(f"bounds are infeasible: x[{j}] has low = {lower.flat[j]} and high = {upper.flat[j]}")
    return lower, upper
