"""A box around a convex set, which gives each variable its scale and shows whether the set is compact."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..support.arrays import Array, clip, count
from ..support.triplets import Triplets
from .clarabel import STANDARD, solve_checked
from .linear import LinearRows
from .sets import HUGE

MOST_PASSES = 20
MARGIN = 1e-6  # relative; it widens an end that the solver found by more than the solver's error
RUNAWAY = 1e3  # a solution this many times farther out than its end, and than other solutions, was still diverging


def propagate(rows: LinearRows, low: Array, high: Array) -> tuple[Array, Array]:
    """Tighten the box with what each row implies, such as x ≤ 1 from x ≥ 0 and Σ x ≤ 1.

    This is bound tightening by row activities (Savelsbergh, 1994), repeated while it closes open ends.
    """
    A = Triplets.stack([rows.A, rows.A.with_values(-rows.A.value)])
    limit = np.concatenate([rows.ceiling, -rows.floor])
    A = A.entries((limit[A.row] < np.inf) & (A.value != 0))
    is_rising = A.value > 0
    for _ in range(MOST_PASSES if len(A.value) else 0):
        least_term = A.value * np.where(is_rising, low[A.column], high[A.column])
        end = clip((limit[A.row] - _sum_of_others(A, least_term)) / A.value, low[A.column], high[A.column])
        was_open = count(~(np.abs([low, high]) < HUGE))
        low, high = low.copy(), high.copy()
        np.minimum.at(high, A.column[is_rising], end[is_rising])
        np.maximum.at(low, A.column[~is_rising], end[~is_rising])
        low = np.minimum(low, high)  # rounding, or an empty set, which a solver reports
        if count(~(np.abs([low, high]) < HUGE)) == was_open:
            break
    return low, high


def _sum_of_others(A: Triplets, terms: Array) -> Array:
    """For each term, the sum of the rest of its row.

    Subtracting a huge term from the total would leave only its rounding, so each row's largest is kept apart.
    """
    order = np.lexsort((-np.abs(terms), A.row))
    is_largest = np.zeros(len(terms), bool)
    is_largest[order[np.unique(A.row[order], return_index=True)[1]]] = True
    largest = A.row_sums(np.where(is_largest, terms, 0.0))[A.row]
    rest = A.row_sums(np.where(is_largest, 0.0, terms))[A.row]
    with np.errstate(invalid="ignore"):
        return np.where(is_largest, rest, np.where(largest == -np.inf, largest, rest - terms + largest))


def close_by_solving(constraints: Callable[[Any], list], low: Array, high: Array) -> tuple[Array, Array] | None:
    """Replace the box's infinite ends with the set's own, where those are finite. None if the set is empty."""
    import cvxpy as cp

    n = len(low)
    x = cp.Variable(n)
    direction = cp.Parameter(n)
    problem = cp.Problem(cp.Minimize(direction @ x), constraints(x))
    ends = np.array([low, high])
    solutions = {}
    for side, j in np.argwhere(np.isinf(ends)):
        sign = -1.0 if side else 1.0
        direction.value = sign * (np.arange(n) == j)
        outcome = solve_checked(problem, STANDARD)
        if outcome == "infeasible":
            return None
        if outcome == "optimal":
            ends[side, j] = x.value[j]
            solutions[side, j] = x.value
    ends = _without_false_ends(ends, solutions)
    size = np.where(np.isfinite(ends), np.abs(ends), 0.0).max(axis=0)
    return np.maximum(low, ends[0] - MARGIN * size), np.minimum(high, ends[1] + MARGIN * size)


def _without_false_ends(ends: Array, solutions: dict[tuple[int, int], Array]) -> Array:
    """Reopen the ends (2, n) that the solver only seemed to find.

    On x² ≤ y, x is unbounded, but along no ray. The solver then has no proof, and calls some distant point optimal.
    """
    unbounded = np.isinf(ends).any(axis=0)
    distances = {end: np.abs(x[unbounded]).max(initial=0.0) for end, x in solutions.items()}
    nearest = min(distances.values(), default=0.0)
    ends = ends.copy()
    for (side, j), distance in distances.items():
        if distance > RUNAWAY * max(abs(ends[side, j]), nearest, 1.0):
            ends[side, j] = np.inf if side else -np.inf
    return ends
