"""Dropping the points of a front that add least to it, many at a time."""

import numpy as np

from ..support.arrays import Array

SPACING_SHARE = 0.02  # of the product of a point's gaps, which counts as volume: a flat stretch keeps some points
DROPPED_SHARE = 2 / 3  # of the excess, in one pass; the rest waits for the distances that this changes
MOST_PAIRS = 1500  # points whose distances are all computed. More are first thinned in groups


def thinned(Z: Array, size: int) -> Array:
    """At most ``size`` rows of non-dominated, scaled values, with each objective's best if there is room."""
    if len(Z) <= size:
        return np.arange(len(Z))
    if Z.shape[1] == 2:
        return _along_a_curve(Z, size)
    if len(Z) <= MOST_PAIRS:
        return _on_a_surface(Z, size)
    order = np.argsort(Z[:, np.ptp(Z, axis=0).argmax()], kind="stable")
    half = len(Z) // 2
    low, high = order[:half], order[half:]
    return np.concatenate([low[thinned(Z[low], size // 2)], high[thinned(Z[high], size - size // 2)]])


def _along_a_curve(Z: Array, size: int) -> Array:
    """By contribution to the hypervolume, as in SMS-EMOA (Beume, Naujoks and Emmerich, 2007).

    Dropping a point changes only its neighbours' contributions, so each pass drops the small local minima.
    """
    rows = np.argsort(Z[:, 0], kind="stable")
    while (excess := len(rows) - max(size, 2)) > 0:
        f1, f2 = Z[rows].T
        width = np.abs(f1[1:] - f1[:-1])
        height = np.abs(f2[1:] - f2[:-1])
        gap = width + height
        volume = np.full(len(rows), np.inf)
        inner = volume[1:-1]
        inner[:] = width[1:] * height[:-1] + SPACING_SHARE * gap[1:] * gap[:-1]
        is_small = inner <= np.partition(inner, excess - 1)[excess - 1]
        is_dropped = is_small & (inner < volume[:-2]) & (inner <= volume[2:])
        is_kept = np.ones(len(rows), bool)
        is_kept[1 + is_dropped.nonzero()[0][:excess]] = False
        rows = rows[is_kept] if is_dropped.any() else np.delete(rows, 1)  # else the volumes have overflowed
    return rows[:size]


def _on_a_surface(Z: Array, size: int) -> Array:
    """By shift-based density (Li, Yang and Liu, 2014): a point's distance from being dominated by another."""
    k = len(Z)
    distance = np.zeros((k, k), np.float32)
    for column in Z.T.astype(np.float32):
        shift = np.maximum(column - column[:, None], 0)
        distance += shift * shift
    np.nan_to_num(distance, copy=False)
    np.fill_diagonal(distance, np.inf)
    distance[Z.argmin(axis=0)] += Z.shape[1]  # farther than any other

    rows = np.arange(k)
    while (excess := len(rows) - size) > 0:
        nearest = distance.argmin(axis=1)
        crowded = np.argsort(distance[np.arange(len(rows)), nearest], kind="stable")
        crowded = crowded[: int(np.ceil(DROPPED_SHARE * excess))]
        turn = np.full(len(rows), k)
        turn[crowded] = np.arange(len(crowded))
        is_kept = np.ones(len(rows), bool)
        is_kept[crowded[turn[nearest[crowded]] >= turn[crowded]]] = False  # unless its neighbour has just gone
        rows = rows[is_kept]
        distance = distance[is_kept].compress(is_kept, 1)
    return rows
