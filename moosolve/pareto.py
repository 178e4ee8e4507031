"""Dominance, non-dominated sorting and crowding.

Each function takes objective values ``F`` of shape (k, m), or a result. Objectives are minimised
unless ``maximize``, or the result, says otherwise.
"""

from typing import Any

import numpy as np

from . import checks
from .arrays import Array, count, largest

__all__ = ["crowding_distance", "is_nondominated", "rank"]


def as_minimised(F: Any, maximize: Any = None) -> tuple[Array, Array]:
    """Values with the maximised columns negated, and the signs that did it."""
    if hasattr(F, "criticality"):  # a result
        F, maximize = F.F, F.maximize if maximize is None else maximize
    F = checks.floats("F", F, 2, finite=False)
    if F.shape[1] == 0:
        raise ValueError("F has no objectives")
    flipped = checks.flags("maximize", False if maximize is None else maximize)
    signs = np.where(checks.one_each("maximize", flipped, F.shape[1], "objectives"), -1.0, 1.0)
    return F * signs, signs


def _orderable(F: Array) -> Array:
    """Values in the same order that moocore can take: finite, and at least two columns."""
    if count(np.isinf(F)):
        F = np.column_stack([np.unique(column, return_inverse=True)[1] for column in F.T]).astype(float)
    return F if F.shape[1] > 1 else np.hstack([F, F])


def undominated(F: Array, keep_copies: bool = True) -> Array:
    """`is_nondominated` for minimised values that need no checking."""
    import moocore

    best = ~largest(np.isnan(F))
    if count(best):
        best[best] = moocore.is_nondominated(_orderable(F[best]), keep_weakly=keep_copies)
    return best


def is_nondominated(F: Any, *, maximize: Any = None) -> Array:
    """Which rows no other row dominates.

    Parameters
    ----------
    F : array of shape (k, m), or Result
    maximize : bool or m bools, optional

    Returns
    -------
    bool array of shape (k,)
        Equal rows are all kept. A row with NaN never is.

    Examples
    --------
    >>> is_nondominated([(1, 2), (2, 1), (2, 2)]).tolist()
    [True, True, False]
    """
    return undominated(as_minimised(F, maximize)[0])


def rank(F: Any, *, maximize: Any = None) -> Array:
    """The front to which each row belongs under non-dominated sorting.

    Parameters
    ----------
    F : array of shape (k, m), or Result
    maximize : bool or m bools, optional

    Returns
    -------
    int array of shape (k,)
        0 is best. Equal rows share a rank. Rows with NaN come after all others, and never have rank 0.

    Examples
    --------
    >>> rank([(1, 2), (1, 2), (2, 1), (1, 3), (3, 3)]).tolist()
    [0, 0, 0, 1, 2]
    """
    import moocore

    F = as_minimised(F, maximize)[0]
    valid = ~np.isnan(F).any(axis=1)
    ranks = np.zeros(len(F), int)
    if valid.any():
        ranks[valid] = moocore.pareto_rank(_orderable(F[valid]))
    ranks[~valid] = ranks.max(initial=0) + 1
    return ranks


def crowding_distance(F: Any, *, maximize: Any = None) -> Array:
    """NSGA-II's crowding distance: the gap between a row's neighbours, summed over objectives.

    Parameters
    ----------
    F : array of shape (k, m), or Result
        One front.
    maximize : bool or m bools, optional

    Returns
    -------
    array of shape (k,)
        Gaps are in units of each objective's range, and infinite at its ends. A constant objective adds
        nothing. Rows that are not finite get 0.

    Examples
    --------
    >>> crowding_distance([(0, 4), (1, 3), (4, 0)]).tolist()
    [inf, 2.0, inf]
    """
    F = as_minimised(F, maximize)[0]
    valid = np.flatnonzero(np.isfinite(F).all(axis=1))
    distance = np.zeros(len(F))
    if len(valid) <= 2:
        distance[valid] = np.inf
        return distance
    for column in F.T:
        order = valid[np.argsort(column[valid], kind="stable")]
        values = column[order]
        if values[-1] > values[0]:
            distance[order[1:-1]] += (values[2:] - values[:-2]) / (values[-1] - values[0])
            distance[order[[0, -1]]] = np.inf
    return distance
