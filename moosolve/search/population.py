"""Evaluated points, and which of them survive."""

from dataclasses import dataclass

import numpy as np

from ..support.arrays import Array, Batch, count
from .indicators import Scale, tilted
from .thinning import thinned


@dataclass
class Sample(Batch):
    """Points with their values."""

    X: Array  # (k, n)
    F: Array  # (k, m)
    violation: Array  # (k,): summed over the constraints, each in its own scale; inf where a value is not finite


@dataclass
class Population(Batch):
    """Survivors, best first."""

    members: Sample
    rank: Array  # (k,): the non-dominated front of a feasible member, and after those the order of violation

    @property
    def front(self) -> Array:
        """The values (j, m) of the best members, if they are feasible."""
        return self.members.F[(self.rank == 0) & (self.members.violation == 0)]


def survivors(sample: Sample, size: int) -> tuple[Population, Array]:
    """The best by violation, then by rank, then by contribution to the front, and their rows in the sample."""
    rows = np.flatnonzero(sample.violation == 0)
    rank = rows
    if len(rows):
        best, rank = _by_rank(sample.F[rows], size)
        rows = rows[best]
    if len(rows) < size:
        infeasible = np.flatnonzero((sample.violation > 0) & (sample.violation < np.inf))
        infeasible = infeasible[distinct(sample.X[infeasible])]
        infeasible = infeasible[np.argsort(sample.violation[infeasible], kind="stable")[: size - len(rows)]]
        rank = np.concatenate([rank, rank.max(initial=-1) + 1 + np.arange(len(infeasible))])
        rows = np.concatenate([rows, infeasible])
    return Population(sample.take(rows), rank), rows


def distinct(A: Array) -> Array:
    """One of each set of equal rows: the last, so that a population can drift over a plateau."""
    marks = A[::-1] @ np.sqrt(np.arange(A.shape[1]) + np.pi)
    return len(A) - 1 - np.unique(marks, return_index=True)[1]


def _by_rank(F: Array, size: int) -> tuple[Array, Array]:
    """At most ``size`` rows with distinct values, in the order of their ranks, and those."""
    import moocore

    Z = Scale.of(F).applied(F)
    rows = distinct(Z)
    Z = Z[rows]
    rank = moocore.pareto_rank(tilted(Z))
    order = np.argsort(rank, kind="stable")
    if len(order) > size:
        last_rank = rank[order[size - 1]]
        safe = count(rank < last_rank)
        tied = np.flatnonzero(rank == last_rank)
        order = np.concatenate([order[:safe], tied[thinned(Z[tied], size - safe)]])
    return rows[order], rank[order]
