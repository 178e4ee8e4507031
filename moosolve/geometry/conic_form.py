"""A convex set and some convex functions in the form that solvers take, so that cvxpy is asked only once.

The variables z are the problem's own n, followed by whatever auxiliaries that form needs.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..support.arrays import Array, count, or_one
from ..support.triplets import Triplets
from .linear import LinearRows
from .sets import HUGE

SCALING_PASSES = 8


@dataclass(frozen=True, eq=False)
class Cones:
    """``offset − G z`` lies in a product of Clarabel's cones, none of which is polyhedral."""

    G: Triplets = field(default_factory=Triplets.zero)
    offset: Array = field(default_factory=lambda: np.empty(0))
    kinds: tuple = ()
    cone: Array = field(default_factory=lambda: np.empty(0, int))  # the number of each row's

    def in_units(self, unit: Array) -> Cones:
        """For variables in these units, with each cone's largest entry of size 1."""
        G = self.G.scaled(columns=unit)
        size = np.zeros(len(self.kinds))
        np.maximum.at(size, self.cone[G.row], np.abs(G.value))
        factor = 1 / or_one(size)[self.cone]
        return replace(self, G=G.scaled(rows=factor), offset=self.offset * factor)


@dataclass(frozen=True, eq=False)
class Region:
    """The z within some bounds, linear rows and cones."""

    low: Array
    high: Array
    rows: LinearRows
    cones: Cones = field(default_factory=Cones)

    @property
    def width(self) -> int:
        return len(self.low)

    def in_units(self, unit: Array, huge: float = HUGE) -> Region:
        """The region of z / unit. Huge bounds, which would ruin a solver's scaling, are left out."""
        low, high = self.low / unit, self.high / unit
        opened = np.where(low > -huge, low, -np.inf), np.where(high < huge, high, np.inf)
        return Region(*opened, self.rows.normalised(unit), self.cones.in_units(unit))

    def seen_from(self, z: Array) -> Region:
        """The region of the steps from z."""
        cones = replace(self.cones, offset=self.cones.offset - self.cones.G @ z) if self.cones.kinds else self.cones
        return Region(self.low - z, self.high - z, self.rows.seen_from(z), cones)

    def of_auxiliaries(self, x: Array) -> Region:
        """Where those may lie, if the first variables are x."""
        n = len(x)
        seen = self.seen_from(np.concatenate([x, np.zeros(self.width - n)]))
        A, G = (each.entries(each.column >= n).moved(right=-n) for each in (seen.rows.A, seen.cones.G))
        return Region(seen.low[n:], seen.high[n:], replace(seen.rows, A=A), replace(seen.cones, G=G))

    def within(self, low: Array, high: Array) -> Region:
        """With further bounds on the first variables."""
        n = len(low)
        lows = np.concatenate([np.maximum(self.low[:n], low), self.low[n:]])
        highs = np.concatenate([np.minimum(self.high[:n], high), self.high[n:]])
        return Region(lows, highs, self.rows, self.cones)

    def extended(self, low: Array, high: Array, rows: LinearRows) -> Region:
        """With further variables, which have these bounds, and further rows."""
        lows, highs = np.concatenate([self.low, low]), np.concatenate([self.high, high])
        return Region(lows, highs, LinearRows.join([self.rows, rows]), self.cones)

    def units(self, known: Array, is_fixed: Array | None = None) -> Array:
        """Units for all the variables, in which the entries of each row are alike in size.

        Those of the first are given, and stay unless a mask says which do. This is Curtis and Reid's scaling (1972), by
        alternating means of logarithms. A row's limit is one more entry.
        """
        n = len(known)
        is_sought = np.concatenate(
            [np.zeros(n, bool) if is_fixed is None else ~is_fixed, np.arange(n, self.width + 1) < self.width]
        )
        if not count(is_sought):
            return known
        rows = self.rows
        limits = np.concatenate([np.where(np.isfinite(rows.ceiling), rows.ceiling, rows.floor), self.cones.offset])
        bounds = np.where(np.abs(self.high) < HUGE, self.high, self.low)
        limits = np.concatenate([limits, np.where(np.abs(bounds) < HUGE, bounds, 0.0)])
        A = Triplets.stack([rows.A, self.cones.G, Triplets.diagonal(1.0 * (limits[-self.width :] != 0))])
        A = Triplets.sum([A, Triplets.full(limits[:, None]).moved(right=self.width)])
        A = A.entries((A.value != 0) & np.isfinite(A.value))

        size = np.log(np.abs(A.value))
        in_row = np.maximum(np.bincount(A.row, minlength=A.height), 1)
        in_column = np.maximum(np.bincount(A.column, minlength=self.width + 1), 1)
        log_unit = np.zeros(self.width + 1)
        log_unit[:n] = np.log(known)
        is_sought &= np.bincount(A.column, minlength=self.width + 1) > 0

        def from_the_rows_mean(entries: Array) -> Array:
            return entries - (A.row_sums(entries) / in_row)[A.row]

        together = from_the_rows_mean(1.0 * is_sought[A.column])  # means alone would find a common factor slowly
        for _ in range(SCALING_PASSES):
            log_unit -= (
                is_sought * (from_the_rows_mean(size + log_unit[A.column]) @ together) / (together @ together or 1)
            )
            errors = from_the_rows_mean(size + log_unit[A.column])
            log_unit -= is_sought * np.bincount(A.column, errors, self.width + 1) / in_column
        return np.where(is_sought[:-1], np.exp(log_unit[:-1]), np.concatenate([known, np.ones(self.width - n)]))


@dataclass(frozen=True, eq=False)
class ConicForm:
    """A region, and p functions. Each is the least ``½ z·Pz + c·z + constant`` over the auxiliaries."""

    region: Region
    P: tuple[Triplets, ...]
    c: Array  # (p, width)
    constant: Array  # (p,)

    @classmethod
    def of_a_region(cls, region: Region) -> ConicForm:
        return cls(region, (), np.empty((0, region.width)), np.empty(0))

    @cached_property
    def is_quadratic(self) -> bool:
        return any(count(P.value) for P in self.P)

    def in_units(self, unit: Array) -> ConicForm:
        P = tuple(each.scaled(unit, unit) for each in self.P)
        return ConicForm(self.region.in_units(unit), P, self.c * unit, self.constant)

    def at(self, z: Array) -> tuple[Array, Array]:
        """The functions' values (p,) and gradients (p, width), with the auxiliaries as they are."""
        if not self.is_quadratic:
            return self.c @ z + self.constant, self.c
        bends = np.array([P @ z for P in self.P])
        return (self.c + bends / 2) @ z + self.constant, self.c + bends


def from_cvxpy(variables: list, rules: list, expressions: list, keeps_quadratics: bool = False) -> ConicForm:
    """The form of some cvxpy constraints and convex expressions. Its z begins with the variables, flattened by rows."""
    import cvxpy as cp

    # One more function, which numbers the variables' entries, shows where cvxpy has put them.
    plain = [cp.Variable(v.shape) if _shares_entries(v) else v for v in variables]
    links = [twin == v for twin, v in zip(plain, variables, strict=True) if twin is not v]
    x = cp.hstack([cp.vec(v, order="C") for v in plain])
    functions = [*expressions, np.arange(1.0, x.size + 1) @ x]
    weights = cp.Parameter(len(functions), nonneg=True)
    problem = cp.Problem(cp.Minimize(sum(weights[i] * f for i, f in enumerate(functions))), rules + links)
    compiled = []
    with warnings.catch_warnings(action="ignore"):  # about parameters, which have their values by now
        for weights.value in np.eye(len(functions)):
            data, _, inverse = problem.get_problem_data(cp.CLARABEL, solver_opts={"use_quad_obj": keeps_quadratics})
            compiled.append((data.get("P"), data["c"], inverse[-1][cp.settings.OFFSET]))

    numbers = compiled.pop()[1]
    order = np.argsort(np.where(numbers > 0, numbers, np.inf), kind="stable")
    region = _region(Triplets.of(data["A"][:, order]), data["b"], len(order), data["dims"])
    return ConicForm(
        region,
        tuple(_stored(P, order) for P, _, _ in compiled),
        np.reshape([c[order] for _, c, _ in compiled], (-1, len(order))),
        np.array([constant for _, _, constant in compiled], float).ravel(),
    )


def _shares_entries(variable: Any) -> bool:
    return any(variable.attributes.get(kind) for kind in ("symmetric", "PSD", "NSD", "diag", "sparsity"))


def _stored(P: Any, order: Array) -> Triplets:
    entries = Triplets.zero(len(order)) if P is None else Triplets.of(P.tocsr()[order][:, order])
    return entries.entries(entries.value != 0)


def _region(A: Triplets, b: Array, width: int, dims: Any) -> Region:
    """From ``b − A z`` in cvxpy's cones. A linear row with one entry becomes a bound."""
    from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import dims_to_solver_cones

    A = A.entries(A.value != 0)
    number = np.arange(A.height)
    is_linear = number < dims.zero + dims.nonneg
    floor = np.where(number < dims.zero, b, -np.inf)
    is_bound = is_linear & (np.bincount(A.row, minlength=A.height) == 1)

    single = A.entries(is_bound[A.row])
    ends = np.sort([floor[single.row] / single.value, b[single.row] / single.value], axis=0) + 0.0
    low, high = np.full(width, -np.inf), np.full(width, np.inf)
    np.maximum.at(low, single.column, ends[0])
    np.minimum.at(high, single.column, ends[1])
    rows = LinearRows(A, floor, b).take(is_linear & ~is_bound & (b < np.inf))
    kinds = tuple(dims_to_solver_cones(dims)[bool(dims.zero) + bool(dims.nonneg) :])
    sizes = [*dims.soc, *(k * (k + 1) // 2 for k in dims.psd), *[3] * (dims.exp + len(dims.p3d))]
    sizes += [len(powers) + 1 for powers in getattr(dims, "pnd", [])]
    cone = np.arange(len(kinds)).repeat(np.array(sizes, int))
    return Region(low, high, rows, Cones(A.rows(~is_linear), b[~is_linear], kinds, cone))
