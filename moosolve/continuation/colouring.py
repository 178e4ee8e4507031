"""Groups of variables that can be moved together, because no row holds two of them (Curtis, Powell and Reid, 1974)."""

import numpy as np

from ..support.arrays import Array
from ..support.triplets import Triplets


def colours_of(pattern: Triplets, n: int) -> Array:
    """A group's number (n,) for each column: the lowest that none of its rows has yet."""
    order = np.argsort(pattern.column, kind="stable")
    rows_by_column = np.split(pattern.row[order], pattern.column[order].searchsorted(np.arange(1, n)))
    taken = [0] * pattern.height  # a bit for each colour
    colours = np.zeros(n, int)
    for j, rows in enumerate(map(np.ndarray.tolist, rows_by_column)):
        nearby = 0
        for i in rows:
            nearby |= taken[i]
        lowest_free = ~nearby & (nearby + 1)
        colours[j] = lowest_free.bit_length() - 1
        for i in rows:
            taken[i] |= lowest_free
    return colours
