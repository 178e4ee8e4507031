"""One door to the subproblems, which picks the solver that fits the domain."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..geometry.conic_form import ConicForm
from ..geometry.domain import Domain
from ..geometry.linear import LinearRows
from ..geometry.sets import EMPTY
from ..support.arrays import Array, apply, clip, count, finite_rows, norm
from .batched import BatchedSolver, resized
from .conic import START_INSETS, ConicSolver
from .parametrised import Parametrised
from .quadratic import Columns, solve_quadratic
from .rows import Rows
from .solution import Solution

if TYPE_CHECKING:
    from .kkt import Factoriser

__all__ = ["Solution", "Subproblems"]

SOLVER_ERROR = 1e-7  # of a point's size, or of a row's limit
LINEAR_STEP = 1e8  # a proximal step this many radii long solves the linear subproblem over a ball


class Subproblems:
    """Solves min-max subproblems over one domain.

    ``unit`` (n,) is each variable's unit. By default it is ``domain.scale``, in which a huge bound counts as none.
    """

    def __init__(self, domain: Domain, unit: Array | None = None) -> None:
        self.domain = domain
        self._given_unit = unit
        self._is_plain_box = not (domain.sets or domain.penalties)

    @cached_property
    def unit(self) -> Array:
        """Each variable's unit (n,). In a ball all variables share one."""
        unit = self.domain.moderate_scale if self._given_unit is None else self._given_unit
        return np.full(self.domain.n, unit.max()) if self.domain.ball else unit

    @cached_property
    def _batched(self) -> BatchedSolver:
        return BatchedSolver(self.domain)

    @cached_property
    def _conic(self) -> ConicSolver:
        return ConicSolver(self.domain, self.unit)

    # For the solvers that take one goal at a time

    @cached_property
    def _given_form(self) -> ConicForm:
        return self.domain.form if self.domain.program is None else self.domain.program.form()

    @cached_property
    def form_unit(self) -> Array:
        """The units of the variables and of their auxiliaries. A problem in cvxpy gives none beforehand."""
        known = np.empty(0) if self.domain.program else self.unit if self._given_unit is None else self._given_unit
        return self._given_form.region.units(known)

    @cached_property
    def form(self) -> ConicForm:
        """The set and the penalties, or a whole problem in cvxpy, in those units."""
        return self._given_form.in_units(self.form_unit)

    @property
    def factoriser(self) -> Factoriser:
        return self._conic.factoriser

    @cached_property
    def parametrised(self) -> Parametrised:
        assert self.domain.program is not None
        return Parametrised(self.domain.program)

    def holds(self, x: Array) -> bool:
        """Whether a solver's point (n,) is within its error of the linear rows."""
        rows, z = self._linear_rows, x / self.unit
        limit = np.minimum(np.abs(rows.floor), np.abs(rows.ceiling))
        size = np.maximum(np.abs(z).max(), np.where(limit > 0, limit, 1.0))
        return bool((rows.excess(z) <= SOLVER_ERROR * size).all())

    @cached_property
    def _linear_rows(self) -> LinearRows:
        return self.domain.linear_rows.normalised(self.unit)

    def landed(self, x: Array) -> Array:
        """A solver's point (n,), put on the bounds and ℓ1 kinks that it is beside, and within any atoms' domains."""
        return self._conic.landed(x)

    @property
    def penalty_slopes(self) -> Array:
        """The typical size (p, n) of each penalty's partial derivatives."""
        return self._conic.penalty_slopes

    def linear(self, X: Array, rows: Rows) -> Solution:
        """Minimise the largest row over the (compact) set. Row i holds objective i's penalty."""
        domain = self.domain
        amounts = self._penalty_amounts(rows, None)
        if not domain.is_batched:
            return self._conic.solve(X, rows, amounts, np.broadcast_to(domain.scale**2, X.shape), None)
        if domain.ball is None:
            return self._batched.linear(X, rows, amounts)
        slopes = np.abs(rows.A) if amounts is None else np.abs(rows.A) + amounts @ self.penalty_slopes
        steepness = norm(slopes)
        flattest = np.where((rows.share > 0) & (steepness > 0), steepness, np.inf).min(axis=1, keepdims=True)
        radius = domain.ball[1]
        step = LINEAR_STEP * radius / np.where(flattest < np.inf, flattest, 1.0)
        return self.proximal(X, rows, step + np.zeros(X.shape))

    def proximal(
        self,
        X: Array,
        rows: Rows,
        step: Array,
        *,
        mix: Array | None = None,
        shift: Array | None = None,
        start: Array | None = None,
        pinned: Array | None = None,
    ) -> Solution:
        """Minimise the largest row plus Σ (d − shift)² / (2·step).

        ``mix`` (k, r, m) says how much of each objective's penalty each row holds; by default row i holds objective
        i's. ``start`` guesses the multipliers. ``pinned`` keeps an earlier solution's bounds and kinks.
        """
        if shift is None:
            shift = np.zeros(X.shape)
        if not self._is_plain_box:
            return self._proximal_with_domain(X, rows, self._penalty_amounts(rows, mix), step, shift, start, pinned)

        # The package's hottest path, where the time goes on calls: `BatchedSolver.proximal` with nothing to add.
        low = self.domain.lower - X
        high = self.domain.upper - X
        if pinned is not None:
            np.fmax(low, pinned, out=low)
            np.fmin(high, pinned, out=high)
        if start is not None and start.shape != rows.b.shape:
            start = resized(start, rows)
        d, w, _ = solve_quadratic(rows, Columns(low, high, step, shift), start)  # even a rough step is feasible
        free = (d > low) & (d < high)
        values = rows.b + apply(rows.A, d)
        return Solution(d, values, w, free, rows.A, np.ones(len(X)), np.where(free, np.nan, d))

    def _proximal_with_domain(
        self,
        X: Array,
        rows: Rows,
        amounts: Array | None,
        step: Array,
        shift: Array,
        start: Array | None,
        pinned: Array | None,
    ) -> Solution:
        domain = self.domain
        if not domain.is_batched:
            penalties_matter = domain.is_restricted or (amounts is not None and amounts.any())
            if penalties_matter or not domain.set_is_batched:
                return self._conic.solve(X, rows, amounts, step, shift)
        solution, solved = self._batched.proximal(X, rows, amounts, step, shift, start, pinned)
        if domain.sets and count(solved) < len(solved):  # a rough step may leave the set
            i = np.flatnonzero(~solved)
            rescue = self._conic.solve(X[i], rows.take(i), None if amounts is None else amounts[i], step[i], shift[i])
            solution.d[i] = rescue.d
            solution.values[i] = rescue.values
            solution.weights[i] = rescue.weights
            solution.free[i] = False
        return solution

    def active_gradients(self, X: Array, solution: Solution) -> tuple[Array, Array]:
        """The gradients (k, a, n) and multipliers (k, a) of a solution's rows, and then of a ball's surface."""
        if self.domain.ball is None:
            return solution.normals, solution.multipliers
        outwards = X + solution.d - self.domain.ball[0]
        gradients = np.concatenate([solution.normals, outwards[:, None]], axis=1)
        return gradients, np.column_stack([solution.multipliers, solution.shrink < 1])

    def _penalty_amounts(self, rows: Rows, mix: Array | None) -> Array | None:
        """How much (k, r, p) of each distinct penalty each row holds, or None if the domain has none."""
        usage = self.domain.usage
        if not usage.size:
            return None
        p = usage.shape[1]
        if mix is None:
            return np.zeros((*rows.b.shape, p)) + usage
        return mix @ np.broadcast_to(usage, (mix.shape[2], p))

    def project(self, X: Array) -> Array:
        """The nearest points of the set, in scaled variables. Points inside are kept as they are.

        A point outside the domain of a cvxpy atom ends a little within it, since the edge may be a pole.
        """
        domain = self.domain
        nearest = domain.rounded(clip(X, domain.lower, domain.upper))
        if not (domain.sets or domain.is_restricted):
            return nearest
        undefined = ~self._conic.is_defined(nearest) if domain.is_restricted else np.zeros(len(X), bool)
        outside = np.flatnonzero(undefined | (domain.violation(nearest) > 0))
        if len(outside) == 0:
            return nearest
        nearest[outside] = self._onto_closure(X[outside], nearest[outside])
        if domain.is_restricted:
            undefined[outside] |= ~self._conic.is_defined(nearest[outside])
            nearest[undefined] = self._conic.drawn_inside(nearest[undefined], START_INSETS)
        return nearest

    def _onto_closure(self, X: Array, boxed: Array) -> Array:
        """The projections of X, whose nearest points within the bounds are ``boxed``."""
        domain = self.domain
        if domain.set_is_batched and not domain.is_restricted:  # a proximal step with no objective
            no_rows = Rows.of(np.zeros((len(X), 1, domain.n)))
            metric = np.tile(self.unit**2, (len(X), 1))
            solution, solved = self._batched.proximal(boxed, no_rows, None, metric, X - boxed, None, None)
            nearest = clip(boxed + solution.d, domain.lower, domain.upper)
            if count(solved) < len(solved):
                nearest[~solved] = self._conic.nearest(X[~solved])
        else:
            nearest = self._conic.nearest(X)
        is_found = finite_rows(nearest)
        if not count(is_found):
            raise ValueError(EMPTY if self._conic.is_empty() else "the solver could not find a point of the set")
        nearest[~is_found] = nearest[is_found][0]  # a failure costs that point alone
        return nearest

    def violation(self, X: Array) -> Array:
        """How far (k,) points within the bounds are outside the sets, in the constraints' own units."""
        return self.domain.violation(X)
