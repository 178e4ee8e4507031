"""The values that a run has paid for, so that no point is evaluated twice."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..support.arrays import Array

# The most that is remembered from one step to the next: some tens of megabytes.
MOST_POINTS = 2**19
MOST_NUMBERS = 2**23

# Of MurmurHash3's finaliser, which spreads a change of one bit over all 64.
_SHIFT = np.uint64(33)
_MULTIPLIER = np.uint64(0xFF51AFD7ED558CCD)


@dataclass(frozen=True)
class Entries:
    """A ledger's content, in the order in which it was paid for."""

    keys: Array  # (k,)
    values: Array  # (k, r)
    settled: int  # the first so many belong to the run's last whole state


class Ledger:
    """Values by the 64-bit fingerprints of their points."""

    def __init__(self, entries: Entries | None = None) -> None:
        self.row_of: dict[int, int] = {}
        self._keys = np.empty(0, np.uint64)  # both have spare rows, and a row that is written never changes
        self._values = np.empty((0, 0))
        if entries is not None and len(entries.keys):
            self.add(entries.keys, entries.values)

    def __len__(self) -> int:
        return len(self.row_of)

    @property
    def is_full(self) -> bool:
        return len(self.row_of) > min(MOST_POINTS, MOST_NUMBERS / (self._values.shape[1] or 1))

    def add(self, keys: Array, values: Array) -> None:
        """Enter new, distinct points."""
        first = len(self)
        end = first + len(keys)
        if end > len(self._keys):
            self._keys = _grown(self._keys[:first], keys, 2 * end)
            self._values = _grown(self._values[:first], values, 2 * end)
        self._keys[first:end] = keys
        self._values[first:end] = values
        self.row_of.update(zip(keys.tolist(), range(first, end), strict=True))

    def values(self, rows: list[int] | Array) -> Array:
        return self._values.take(rows, 0)

    def entries(self, settled: int) -> Entries:
        return Entries(self._keys[: len(self)], self._values[: len(self)], settled)


def _grown(old: Array, like: Array, rows: int) -> Array:
    new = np.empty((rows, *like.shape[1:]), like.dtype)
    if len(old):
        new[: len(old)] = old
    return new


def fingerprints(X: Array) -> Array:
    """One number (k,) for each point. Among a million points, two share one with a chance of 3e-8."""
    bits = np.add(X, 0.0, order="C").view(np.uint64)  # a copy, in which −0 is 0
    bits ^= bits >> _SHIFT
    bits *= _MULTIPLIER
    bits ^= bits >> _SHIFT
    return bits @ _odd_numbers(X.shape[1])


@cache
def _odd_numbers(n: int) -> Array:
    return np.random.PCG64(0).random_raw(n) | np.uint64(1)
