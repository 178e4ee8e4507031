"""The best of several fronts, as a measure for each of them. Values here are minimised."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..pareto import undominated
from ..support.arrays import Array, evenly_spaced, finite_rows, or_one

TILT = 1e-4  # a point that wins this share of what it loses elsewhere is only weakly optimal, and may lie far out
RESCALINGS = 3  # since such points distort the ranges in which they are judged
MOST_RIVALS = 2000

# As shares of the ranges:
LEVEL, CLEARLY = 1e-6, 0.01  # a rival that is no worse by more than the first, and better by the second, dominates
APART, APART_PER_POINT = 1e-3, 0.1  # points that are nearer coincide, unless there are so many that they must be


@dataclass(frozen=True, eq=False)
class Yardstick:
    best: Array  # (j, m)
    ideal: Array  # (m,), as is the next
    span: Array

    @classmethod
    def of(cls, F: Array) -> Yardstick:
        """Of feasible values (k, m)."""
        F = F[finite_rows(F)]
        if len(F) == 0:
            return cls(F, np.zeros(F.shape[1]), np.ones(F.shape[1]))
        best = F = F[undominated(F, keep_copies=False)]
        for _ in range(RESCALINGS):
            Z = (F - best.min(axis=0)) / or_one(np.ptp(best, axis=0))
            best = F[undominated(Z + TILT * Z.sum(axis=1, keepdims=True))]
        return cls(best, best.min(axis=0), or_one(np.ptp(best, axis=0)))

    def scaled(self, F: Array) -> Array:
        return (F - self.ideal) / self.span

    def dominates(self, F: Array) -> Array:
        """Which rows (k,) are clearly dominated."""
        rivals = self.scaled(self.best[evenly_spaced(len(self.best), MOST_RIVALS)])
        leads = (z - rivals for z in self.scaled(F))
        return np.array([((lead.min(axis=1) >= -LEVEL) & (lead.max(axis=1) > CLEARLY)).any() for lead in leads], bool)

    def distinct(self, F: Array) -> tuple[Array, Array]:
        """One row for each place at which there are points, and how many are there."""
        from scipy.spatial import KDTree

        Z = self.scaled(F)
        left = finite_rows(Z)
        tree, rows, sizes = KDTree(Z[left]), [], []
        numbers = np.flatnonzero(left)
        for i in numbers:
            if left[i]:
                near = numbers[tree.query_ball_point(Z[i], min(APART, APART_PER_POINT / len(Z)))]
                rows.append(i)
                sizes.append(left[near].sum())
                left[near] = False
        return np.array(rows, int), np.array(sizes, int)
