"""Reading `Problem`'s ``integrality``, and what it means for the other arguments."""

from functools import partial
from typing import Any

import numpy as np

from ..geometry.penalties import Penalty
from ..geometry.sets import LimitTable, Set, limits_of
from ..support import checks
from ..support.arrays import Array

LARGEST = 2.0**53  # beyond this a float cannot hold every whole number


def read_integrality(integrality: Any) -> Array:
    """Flags (n,), or one for all the variables."""
    flags = checks.flags("integrality", False if integrality is None else integrality, "variable")
    return flags.squeeze() if flags.size == 1 else flags


def beside_integers(
    lower: Array, upper: Array, is_integer: Array, sets: list[Set], penalties: list[Penalty | None], n: int | None
) -> tuple[Array, Array, list[Any]]:
    """Bounds and SciPy's nonlinear constraints that stand for the sets, since a projection would move the integers."""
    from scipy.optimize import NonlinearConstraint

    if n is None:
        raise ValueError("integer variables need bounds")
    if any(penalties):
        raise ValueError("a problem with integer variables takes no penalty: add that term to the objective in fun")
    constraints = []
    for each in sets:
        shape = each.shape(n)
        if shape is None or shape.ball or any(row.kink for row in shape.limits):
            raise ValueError(f"with integer variables, write {type(each).__name__} as a NonlinearConstraint")
        lower = np.maximum(lower, shape.bounds[0])
        upper = np.minimum(upper, shape.bounds[1])
        if limits := shape.limits + ([] if shape.rows is None else limits_of(shape.rows, n)):
            table = LimitTable(limits, n)
            least = np.where(table.is_equality, table.levels, -np.inf)
            product = partial(np.matvec, table.normals)
            constraints.append(NonlinearConstraint(product, least, table.levels, partial(_constant, table.normals)))

    is_unbounded = is_integer & ~(np.maximum(-lower, upper) <= LARGEST)
    if is_unbounded.any():
        raise ValueError(f"x[{is_unbounded.argmax()}] is an integer, so it needs finite bounds, within ±2⁵³")
    is_empty = is_integer & (np.ceil(lower) > np.floor(upper))
    if is_empty.any():
        raise ValueError(f"x[{is_empty.argmax()}] is an integer, but there is no whole number within its bounds")
    return lower, upper, constraints


def _constant(A: Array, x: Array) -> Array:
    return np.broadcast_to(A, (*x.shape[:-1], *A.shape))
