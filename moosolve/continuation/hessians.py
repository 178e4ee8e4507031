"""The objectives' Hessians as matrices, which serve from one goal to the next. All is in the variables' units.

They are measured from differences of gradients. One probe is enough where they are diagonal, as for separable costs,
and a second shows whether they are. Otherwise a probe along each axis finds their pattern. A sparse one is measured
again, by colours, when it stops foretelling the gradients. A dense one follows them by the symmetric rank-one update
(Nocedal and Wright, §6.2), as does the weighted sum of any constraints that are too wide to be `Elements`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..model.differences import Order
from ..model.model import Model
from ..sqp import rank_one_update
from ..support.arrays import Array, clip, count, generic_direction, norm
from ..support.triplets import Triplets
from .colouring import colours_of

ROUGH_PROBE = 1e-3  # in units, where the gradients are differences or have few digits
SAME = 0.05  # the relative error within which a pattern explains each entry of a generic probe
WRONG = 0.1  # and beyond which a matrix has failed to foretell a step
ROUNDING = 1e-13  # of a gradient's entry: a smaller change is none
SPARSE_SHARE = 0.1  # of each row's entries
MOST_DENSE_VARIABLES = 3000
MOST_ENTRIES = 2_000_000
MOST_EVALUATIONS = 2000  # that a probe along each axis may take by differences,
MOST_EVALUATIONS_ONCE = 100_000  # and once, after rank-one updates have failed
# A dense matrix is measured again after one wrong step for each so many variables, with gradients and without.
VARIABLES_PER_MISS, VARIABLES_PER_MISS_BY_DIFFERENCES = 50, 5
NUMBERS_PER_BATCH = 500_000


@dataclass(frozen=True)
class Hessians:
    pattern: Triplets
    colours: Array  # (n,)
    values: Array  # (m, entries)
    dense: Array | None = None  # (m, n, n), in place of those
    of_constraints: Array | None = None  # (n, n)
    misses: int = 0  # the steps that they have got wrong
    doubts: int = 0  # the times that measuring on their pattern has not been enough

    @classmethod
    def measured(cls, model: Model, x: Array, F: Array, G: Array) -> Hessians:
        """At a point with objectives F (m,) and gradients G (m, n)."""
        n = len(x)
        probes = _Probes(model, x, F, G)
        diagonal = cls(Triplets.diagonal(np.ones(n)), np.zeros(n, int), np.zeros((model.m, n)))._filled(probes)
        if probes.agree_with(diagonal):
            return diagonal
        if _is_affordable(model, MOST_EVALUATIONS) and (found := diagonal._along_each_axis(probes)):
            return found
        rough = np.sqrt((diagonal.values**2).mean(axis=1, keepdims=True)) + np.zeros(n)  # sums of whole rows, in truth
        return replace(diagonal, values=rough, dense=None if n > MOST_DENSE_VARIABLES else rough[..., None] * np.eye(n))

    def measured_again(self, model: Model, x: Array, F: Array, G: Array) -> Hessians:
        """On the same pattern, if that still serves. The more often it has been doubted, the rarer is a new search."""
        probes = _Probes(model, x, F, G)
        if self.dense is not None:
            doubted = replace(self, misses=0, doubts=self.doubts + 1)
            is_due = _is_affordable(model, MOST_EVALUATIONS if self.doubts else MOST_EVALUATIONS_ONCE)
        else:
            if probes.agree_with(filled := self._filled(probes)):
                return filled
            doubted = replace(filled, doubts=self.doubts + 1)
            is_due = doubted.doubts.bit_count() == 1 and _is_affordable(model, MOST_EVALUATIONS)
        return (is_due and doubted._along_each_axis(probes)) or doubted

    def _filled(self, probes: _Probes) -> Hessians:
        return replace(self, values=probes.on_a_pattern(self.pattern, self.colours), misses=0)

    def _along_each_axis(self, probes: _Probes) -> Hessians | None:
        """Sparse if a few probes can measure them again."""
        n = len(self.colours)
        if (found := probes.entries()) is None:
            return None
        pattern, values = found
        is_large = n > MOST_DENSE_VARIABLES
        if is_large or np.bincount(pattern.row, minlength=1).max() <= SPARSE_SHARE * n:
            return replace(self, pattern=pattern, colours=colours_of(pattern, n), values=values, dense=None)
        dense = np.array([pattern.with_values(each).dense(n) for each in values])
        return replace(self, dense=(dense + dense.mT) / 2)

    def times(self, s: Array) -> Array:
        """Each one's product (m, n) with a step."""
        if self.dense is not None:
            return self.dense @ s
        return np.array([self.pattern.with_values(each) @ s for each in self.values])

    def weighted(self, w: Array) -> tuple[Triplets, Array | None]:
        """The sparse and dense parts of their sum with weights (m,), and with the wide constraints'."""
        if self.dense is None:
            return self.pattern.with_values(w @ self.values), self.of_constraints
        dense = np.tensordot(w, self.dense, 1)
        return Triplets.zero(), dense if self.of_constraints is None else dense + self.of_constraints

    def after(self, s: Array, changes: Array, noise: Array, w: Array) -> Hessians:
        """After a step that changed the gradients by (m, n) ± noise."""
        errors = changes - self.times(s)
        excess = norm(np.maximum(np.abs(errors) - noise, 0.0))
        misses = self.misses + bool(w @ excess > WRONG * (w @ norm(changes)))
        if self.dense is None or not count(excess):
            return replace(self, misses=misses)
        return replace(self, dense=self.dense + rank_one_update(errors * (excess > 0)[:, None], s), misses=misses)

    def is_stale(self, model: Model) -> bool:
        """Whether measuring them again would cost less than their errors do."""
        per_miss = VARIABLES_PER_MISS_BY_DIFFERENCES if model.lacks_gradients else VARIABLES_PER_MISS
        return self.misses > (self.colours.max() if self.dense is None else model.domain.n) // per_miss

    def with_constraints(self, s: Array, change: Array) -> Hessians:
        """After a step that changed the weighted gradient (n,) of the wide constraints."""
        if len(s) > MOST_DENSE_VARIABLES or (self.of_constraints is None and not count(change)):
            return self
        before = np.zeros((len(s), len(s))) if self.of_constraints is None else self.of_constraints
        return replace(self, of_constraints=before + rank_one_update(change - before @ s, s))


def gradient_errors(model: Model, x: Array, F: Array, G: Array) -> Array:
    """Those (m, n) of the gradients, in units."""
    errors = max(ROUNDING, model.noise.precision) * np.abs(G)
    return errors + model.gradient_noise(x[None], F[None])[0] * model.unit if model.lacks_gradients else errors


def _is_affordable(model: Model, evaluations: int) -> bool:
    """Whether a probe along each axis is."""
    return not model.lacks_gradients or model.domain.n**2 <= evaluations


class _Probes:
    """Changes of the gradients over short steps from one point."""

    def __init__(self, model: Model, x: Array, F: Array, G: Array) -> None:
        self.model, self.x, self.G = model, x, G
        self.noise = 2 * gradient_errors(model, x, F, G)
        domain = model.domain
        is_rough = model.lacks_gradients or model.noise.precision > ROUNDING
        length = ROUGH_PROBE if is_rough else model.probe_steps(x[None])[0] / model.unit
        h = np.minimum(length, (domain.upper - domain.lower) / model.unit / 2)
        self.h = np.where(x + h * model.unit > domain.upper, -h, h)
        self._per_step = np.where(h > 0, 1 / self.h, 0.0)

    def changes(self, shares: Array) -> Array:
        """Over steps (j, n) that are these shares of the probe's length: (j, m, n)."""
        model = self.model
        X = clip(self.x + shares * self.h * model.unit, model.domain.lower, model.domain.upper)
        changes = (model.raw_jacobian(X, order=Order.FIRST) * model.unit - self.G) * (self.h != 0)
        return np.where(np.isfinite(changes) & (np.abs(changes) > self.noise), changes, 0.0)

    def on_a_pattern(self, pattern: Triplets, colours: Array) -> Array:
        changes = self.changes(colours == np.arange(colours.max() + 1)[:, None])
        return changes[colours[pattern.column], :, pattern.row].T * self._per_step[pattern.column]

    def agree_with(self, guess: Hessians) -> bool:
        shares = (1 + generic_direction(len(self.x))) / 2
        changes = self.changes(shares[None])[0]
        size = Hessians(guess.pattern, guess.colours, np.abs(guess.values)).times(np.abs(self.h))
        return bool((np.abs(changes - guess.times(shares * self.h)) <= SAME * size + 2 * self.noise).all())

    def columns(self, first: int, size: int) -> Array:
        """So many columns (j, m, n) of the Hessians."""
        j = np.arange(first, min(first + size, len(self.x)))
        return self.changes(j[:, None] == np.arange(len(self.x))) * self._per_step[j, None, None]

    def entries(self) -> tuple[Triplets, Array] | None:
        """The pattern and values (m, entries) of all that is not zero, or None if they could not be held."""
        n = len(self.x)
        size = max(NUMBERS_PER_BATCH // self.G.size, 1)
        parts, values = [], []
        for first in range(0, n, size):
            columns = self.columns(first, size)
            column, row = np.nonzero(columns.any(axis=1))
            parts.append(Triplets(row, first + column, np.ones(len(row)), n))
            values.append(columns[column, :, row].T)
            if n > MOST_DENSE_VARIABLES and len(row) * n > MOST_ENTRIES * len(columns):
                return None
        return Triplets.sum(parts), np.hstack(values)
