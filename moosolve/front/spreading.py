"""Choosing well-spread rows of a cloud of scaled objectives."""

import numpy as np

from ..support.arrays import Array, dot

DISTINCT = 1e-6  # rows that are closer add nothing to an answer
LLOYD_STEPS = 3  # more would pull the points further from the boundary


def nearest(Z: Array, queries: Array, k: int = 1) -> tuple[Array, Array]:
    """The distances to, and rows of, the k nearest rows of Z for each query: both (len(queries), k)."""
    from scipy.spatial import KDTree

    return KDTree(Z).query(queries, np.arange(1, min(k, len(Z)) + 1))


def farthest_first(Z: Array, taken: Array, most: int, least: float = DISTINCT) -> Array:
    """Up to ``most`` rows, each the farthest from the points ``taken`` and from the rows before it (Gonzalez, 1985)."""
    rows: list[int] = []
    squared_distance = nearest(taken, Z)[0][:, 0] ** 2
    squares = dot(Z, Z)
    doubled = 2 * Z.T.copy()
    while len(rows) < most and len(Z):
        i = int(squared_distance.argmax())
        if squared_distance[i] <= least**2:
            break
        rows.append(i)
        np.minimum(squared_distance, squares - Z[i] @ doubled + squares[i], out=squared_distance)
        squared_distance[i] = 0.0
    return np.array(rows, int)


def completed(Z: Array, rows: Array, k: int, with_ends: bool = True) -> Array:
    """k rows if there are that many: each objective's best, the given ones, then the farthest from those."""
    rows = np.concatenate([Z.argmin(axis=0), rows]) if with_ends else rows
    first_places = np.sort(np.unique(rows, return_index=True)[1])
    rows = rows[first_places[:k]]
    if len(rows) < min(k, len(Z)):
        rows = np.concatenate([rows, farthest_first(Z, Z[rows], k - len(rows))])
    return np.sort(rows)


def evenly(Z: Array, ends: Array, count: int) -> Array:
    """Up to ``count`` rows that cover the cloud Z evenly, starting with ``ends``."""
    rows = np.concatenate([ends, farthest_first(Z, Z[ends], count - len(ends))])
    centers = Z[rows]
    for _ in range(LLOYD_STEPS):  # Lloyd's algorithm: each centre moves to the middle of its cell
        cell = nearest(centers, Z)[1][:, 0]
        members = np.bincount(cell, minlength=len(rows))[:, None]
        sums = np.column_stack([np.bincount(cell, column, len(rows)) for column in Z.T])
        centers[len(ends) :] = np.where(members > 0, sums / members, centers)[len(ends) :]
    return nearest(Z, centers)[1][:, 0]


def tour(Z: Array) -> Array:
    """The rows in an order in which each is the nearest to the one before, among those that are left."""
    order = np.zeros(len(Z), int)
    is_left = np.ones(len(Z), bool)
    for place in range(1, len(Z)):
        is_left[order[place - 1]] = False
        order[place] = np.where(is_left, dot(Z - Z[order[place - 1]], Z - Z[order[place - 1]]), np.inf).argmin()
    return order
