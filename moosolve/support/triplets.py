"""Sparse matrices as lists of entries. SciPy's take longer to build than a small subproblem takes to solve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array


@dataclass(frozen=True, eq=False)
class Triplets:
    """A matrix with so many rows, and any number of columns. Entries at the same place add up."""

    row: Array
    column: Array
    value: Array
    height: int

    @classmethod
    def of(cls, matrix: Any) -> Triplets:
        """The entries of an array that are not zero, or those that a SciPy matrix stores."""
        if isinstance(matrix, np.ndarray):
            row, column = matrix.nonzero()
            return cls(row, column, matrix[row, column].astype(float), len(matrix))
        entries = matrix.tocoo()
        return cls(entries.row.astype(int), entries.col.astype(int), entries.data.astype(float), entries.shape[0])

    @classmethod
    def full(cls, matrix: Array) -> Triplets:
        """All the entries of an array, so that the pattern does not depend on its values."""
        row, column = np.divmod(np.arange(matrix.size), matrix.shape[1])
        return cls(row, column, matrix.ravel(), len(matrix))

    @classmethod
    def diagonal(cls, values: Array) -> Triplets:
        places = np.arange(len(values))
        return cls(places, places, values, len(values))

    @classmethod
    def zero(cls, height: int = 0) -> Triplets:
        return cls(np.empty(0, int), np.empty(0, int), np.empty(0), height)

    @classmethod
    def sum(cls, parts: Sequence[Triplets]) -> Triplets:
        fields = (np.concatenate(field) for field in zip(*((p.row, p.column, p.value) for p in parts), strict=True))
        return cls(next(fields), next(fields), next(fields), max(part.height for part in parts))

    @classmethod
    def stack(cls, parts: Sequence[Triplets]) -> Triplets:
        """One below the other."""
        tops = np.cumsum([0] + [part.height for part in parts]).tolist()
        return cls.sum([part.moved(down=top) for part, top in zip(parts, tops, strict=False)])

    def moved(self, down: int = 0, right: int = 0) -> Triplets:
        return Triplets(self.row + down, self.column + right, self.value, self.height + down)

    def with_values(self, value: Array) -> Triplets:
        return Triplets(self.row, self.column, value, self.height)

    def scaled(self, rows: Array | None = None, columns: Array | None = None) -> Triplets:
        value = self.value if rows is None else self.value * rows[self.row]
        return self.with_values(value if columns is None else value * columns[self.column])

    def entries(self, mask: Array) -> Triplets:
        """With only some of its entries."""
        return Triplets(self.row[mask], self.column[mask], self.value[mask], self.height)

    def rows(self, mask: Array) -> Triplets:
        """With only some of its rows, numbered afresh."""
        part = self.entries(mask[self.row])
        return Triplets((mask.cumsum() - 1)[part.row], part.column, part.value, int(mask.sum()))

    def __abs__(self) -> Triplets:
        return self.with_values(np.abs(self.value))

    def __matmul__(self, x: Array) -> Array:
        return self.row_sums(self.value * x[self.column])

    def combined(self, weights: Array, width: int) -> Array:
        """``weights @ self``."""
        return np.bincount(self.column, self.value * weights[self.row], width).astype(float, copy=False)

    def row_sums(self, values: Array) -> Array:
        """For each row, the sum of some values that stand in place of its entries."""
        return np.bincount(self.row, values, self.height).astype(float, copy=False)

    def row_norms(self) -> Array:
        return np.sqrt(self.row_sums(self.value**2))

    def dense(self, width: int) -> Array:
        flat = np.bincount(self.row * width + self.column, self.value, self.height * width)
        return flat.astype(float, copy=False).reshape(self.height, width)

    def compressed(self, width: int) -> Any:
        """As SciPy's ``csc_matrix``, which is what the solvers take."""
        from scipy.sparse import csc_matrix

        return csc_matrix((self.value, (self.row, self.column)), shape=(self.height, width))
