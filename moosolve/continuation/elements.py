"""The Hessians of constraints that each depend on a few variables, as those of a discretised equation do.

One second difference for each pair of colours gives an entry of every such Hessian at once. So they cost a few dozen
values, however many constraints there are. All is in the variables' units.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..model.model import Model
from ..support.arrays import Array, clip, count
from ..support.triplets import Triplets
from .colouring import colours_of

MOST_VARIABLES = 24  # in a constraint that is treated so
MOST_COLOURS = 60
SIGNIFICANT = 30  # times the values' error
LEAST_LENGTH = 0.1  # of a variable's unit: a second difference loses twice the digits of a first


@dataclass(frozen=True)
class Elements:
    pattern: Triplets  # of those constraints' Jacobian
    colours: Array  # (n,)
    is_wide: Array  # (r − m,): the other constraints
    entries: Triplets  # of all the Hessians,
    owner: Array  # and the constraint that each belongs to

    @classmethod
    def of(cls, C: Triplets, n: int, known: Elements | None = None) -> Elements:
        """With no entries yet, for the pattern of the Jacobian C and any that is known."""
        parts = [C.entries(C.value != 0)] + ([] if known is None else [known.pattern])
        joined = Triplets.sum(parts)
        row, column = np.divmod(np.unique(joined.row * n + joined.column), n)
        is_wide = np.bincount(row, minlength=C.height) > MOST_VARIABLES
        if known is not None:
            is_wide |= known.is_wide
        pattern = Triplets(row, column, np.ones(len(row)), C.height).entries(~is_wide[row])
        if known is not None and len(pattern.row) == len(known.pattern.row):
            return known
        colours = colours_of(pattern, n)
        if colours.max() >= MOST_COLOURS:
            return cls(Triplets.zero(C.height), 0 * colours, np.ones(C.height, bool), Triplets.zero(n), row[:0])
        return cls(pattern, colours, is_wide, Triplets.zero(n), row[:0])

    def measured(self, model: Model, x: Array, values: Array, errors: Array) -> Elements:
        """At a point whose constraints have these values and errors (r − m,)."""
        if not count(~self.is_wide):
            return self
        domain = model.domain
        h = np.minimum(
            model.noise.level ** (1 / 4) * model.length(x[None], LEAST_LENGTH)[0], (domain.upper - domain.lower) / 4
        )
        h = np.where(x + 2 * h > domain.upper, -h, h)
        k = self.colours.max() + 1
        moves = h * (self.colours == np.arange(k)[:, None])
        a, b = np.triu_indices(k)
        probes = clip(x + np.vstack([moves, moves[a] + moves[b]]), domain.lower, domain.upper)
        single, double = np.split(model.joint_smooth_values(probes)[:, model.m :], [k])
        differences = double - single[a] - single[b] + values

        variable = np.full((k, len(values)), -1)  # that each colour moves in each constraint
        variable[self.colours[self.pattern.column], self.pattern.row] = self.pattern.column
        is_real = (np.abs(differences) > SIGNIFICANT * errors) & np.isfinite(differences)
        pair, owner = np.nonzero(is_real & (variable[a] >= 0) & (variable[b] >= 0))
        i, j = variable[a[pair], owner], variable[b[pair], owner]
        value = differences[pair, owner] * (model.unit[i] / h[i]) * (model.unit[j] / h[j])
        is_mirrored = i != j
        entries = Triplets.sum([Triplets(i, j, value, len(x)), Triplets(j, i, value, len(x)).entries(is_mirrored)])
        return Elements(self.pattern, self.colours, self.is_wide, entries, np.concatenate([owner, owner[is_mirrored]]))

    def weighted(self, multipliers: Array) -> Triplets:
        return self.entries.with_values(self.entries.value * multipliers[self.owner])
