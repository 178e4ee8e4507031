"""Linear constraints that are kept sparse."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..support.arrays import Array, or_one
from ..support.triplets import Triplets


@dataclass(frozen=True, eq=False)
class LinearRows:
    """``floor ≤ A x ≤ ceiling``."""

    A: Triplets
    floor: Array
    ceiling: Array

    @classmethod
    def join(cls, parts: Sequence[LinearRows]) -> LinearRows:
        return cls(
            Triplets.stack([Triplets.zero(), *(part.A for part in parts)]),
            np.concatenate([[], *(part.floor for part in parts)]),
            np.concatenate([[], *(part.ceiling for part in parts)]),
        )

    def __len__(self) -> int:
        return self.A.height

    @cached_property
    def sides(self) -> int:
        """The number of equalities and of one-sided inequalities."""
        return int((self.ceiling < np.inf).sum() + ((self.floor > -np.inf) & (self.floor < self.ceiling)).sum())

    def take(self, mask: Array) -> LinearRows:
        return LinearRows(self.A.rows(mask), self.floor[mask], self.ceiling[mask])

    def normalised(self, unit: Array | None = None) -> LinearRows:
        """For variables in these units, with rows of length 1."""
        A = self.A.scaled(columns=unit)
        factor = 1 / or_one(A.row_norms())
        return LinearRows(A.scaled(rows=factor), self.floor * factor, self.ceiling * factor)

    def seen_from(self, x: Array) -> LinearRows:
        """The same constraints on a step from x."""
        reached = self.A @ x
        return LinearRows(self.A, self.floor - reached, self.ceiling - reached)

    def excess(self, x: Array) -> Array:
        """By how much each row is broken. It is negative where there is room."""
        reached = self.A @ x
        return np.maximum(self.floor - reached, reached - self.ceiling)

    def room(self, x: Array) -> tuple[Array, Array]:
        """How far (n,) each variable alone may move down and up from x."""
        A, seen = self.A.entries(self.A.value != 0), self.seen_from(x)
        ends = np.array([seen.floor[A.row], seen.ceiling[A.row]]) / A.value
        down, up = np.full((2, len(x)), np.inf)
        np.minimum.at(down, A.column, -ends.min(axis=0))
        np.minimum.at(up, A.column, ends.max(axis=0))
        return np.maximum(down, 0.0), np.maximum(up, 0.0)

    def violation(self, X: Array) -> Array:
        return np.array([self.excess(x).max(initial=0.0) for x in X])

    def constraints(self, x: Any) -> list:
        """The rows in cvxpy, with length 1."""
        rows = self.normalised()
        A = rows.A.compressed(x.size).tocsr()
        is_equality = rows.floor == rows.ceiling
        rules = []
        if len(i := np.flatnonzero(is_equality)):
            rules.append(A[i] @ x == rows.ceiling[i])
        if len(i := np.flatnonzero(~is_equality & (rows.ceiling < np.inf))):
            rules.append(A[i] @ x <= rows.ceiling[i])
        if len(i := np.flatnonzero(~is_equality & (rows.floor > -np.inf))):
            rules.append(A[i] @ x >= rows.floor[i])
        return rules
