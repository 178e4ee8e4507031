"""Either subproblem for any convex set and penalties, one point at a time through cvxpy."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..geometry.clarabel import solve_checked
from ..geometry.domain import Domain
from ..geometry.program import Program
from ..geometry.sets import EMPTY
from ..support.arrays import Array, apply, clip, dot, finite_rows, norm, or_one
from ..support.triplets import Triplets
from .conic_program import ConicProgram, Instance
from .rows import Rows
from .solution import Solution

if TYPE_CHECKING:
    from .kkt import Factoriser

ON_BOUND = 1e-9  # in units; an interior-point method stops about this far short of a bound
NEAR_BOUND = 1e-6  # in units; a variable this near a bound has no room to move towards it
SHORT_STEP = 0.01  # of the solver's unit; the cost is the step's square, so a shorter one loses too many digits
MOST_RESCALINGS = 3
OUT_OF_REACH = 1e6  # times the expected length of a step: a bound so far away cannot stop it
FAR_RANGE = 100.0  # in units; the middle of a wider range says nothing of where the solutions are
STEP_INSETS = (1e-9, 1e-7, 1e-5)  # of the way to the interior: enough to undo a solver's error, and no more
START_INSETS = (1e-2, 1.0)  # likewise for a start, which is of no use right beside a pole


class ConicSolver:
    """Both subproblems over any domain. ``unit`` (n,) is each variable's."""

    def __init__(self, domain: Domain, unit: Array) -> None:
        self._domain = domain
        self._unit = unit
        self._programs: dict[tuple[int, int], ConicProgram] = {}

    def solve(self, X: Array, rows: Rows, amounts: Array | None, metric: Array, shift: Array | None) -> Solution:
        """See `Instance` for the arguments, which here have an axis of points."""
        if amounts is None or not amounts.any():
            amounts = np.zeros((*rows.b.shape, 0))
        has_penalties = amounts.size > 0
        penalties = self._domain.penalty_values(X) if has_penalties else np.zeros((len(X), 0))
        d, w = self._steps(X, rows, amounts, penalties, metric, shift)
        d = _snapped(d, self._domain.lower - X, self._domain.upper - X, self._unit)
        if self._domain.is_restricted:
            d = self._within_atom_domains(X, d)

        values = rows.b + apply(rows.A, d)
        if has_penalties:
            changes = self._domain.penalty_values(X + np.nan_to_num(d)) - penalties
            values += apply(amounts, changes)
        w /= or_one(dot(w, rows.share))[:, None]
        return Solution(d, values, w, free=np.zeros(X.shape, bool), normals=rows.A, shrink=np.ones(len(X)), pinned=d)

    def nearest(self, X: Array) -> Array:
        """The nearest points of the set's closure, or NaN on failure.

        The solver is accurate only where the step is of order one in its units. The distance is not known beforehand,
        so a first solve measures it, and another is made while the guess was far too long.
        """
        to_bounds = clip(X, self._domain.lower, self._domain.upper) - X
        guess = np.maximum(norm(to_bounds / self._unit), 1.0)
        d = self._shortest_step(X, guess)
        for _ in range(MOST_RESCALINGS):
            distance = norm(d / self._unit)
            again = np.flatnonzero((distance > 0) & (distance < SHORT_STEP * guess))
            guess[again] = distance[again]
            better = self._shortest_step(X[again], distance[again])
            d[again] = np.where(np.isfinite(better), better, d[again])
        solved_in = np.minimum(distance, 1.0)[:, None] * self._unit
        return _snapped(X + d, self._domain.lower, self._domain.upper, solved_in)

    def _shortest_step(self, X: Array, length: Array) -> Array:
        """The shortest step into the set, which is thought to be ``length`` (k,) units long."""
        from .warm import solve_program

        region = self._domain.region
        n = self._domain.n
        cost = Triplets.diagonal(np.ones(n))
        d = np.full(X.shape, np.nan)
        for i, x in enumerate(X):
            steps = region.seen_from(np.concatenate([x, np.zeros(region.width - n)]))
            steps = steps.in_units(steps.units(length[i] * self._unit), OUT_OF_REACH)
            answer = solve_program(Program(cost, None, np.zeros(region.width), steps), None, self.factoriser)
            if not isinstance(answer, str):
                d[i] = answer.y[:n] * length[i] * self._unit
        return d

    @cached_property
    def factoriser(self) -> Factoriser:
        from .kkt import Factoriser

        return Factoriser()

    def landed(self, x: Array) -> Array:
        for weight, center in filter(None, self._domain.kinks):
            x = np.where((weight > 0) & (np.abs(x - center) < ON_BOUND * self._unit), center, x)
        x = _snapped(x, self._domain.lower, self._domain.upper, self._unit)
        is_undefined = self._domain.is_restricted and not self.is_defined(x[None])[0]
        return self.drawn_inside(x[None], STEP_INSETS)[0] if is_undefined else x

    def _steps(
        self, X: Array, rows: Rows, amounts: Array, penalties: Array, metric: Array, shift: Array | None
    ) -> tuple[Array, Array]:
        """Each point's step and multipliers, or NaN where the solver fails."""
        k, r, p = amounts.shape
        program = self._program(r, p)
        slopes = self.penalty_slopes if p else np.zeros((0, self._domain.n))
        blocked = self._blocked(X, rows.A)
        d = np.full(X.shape, np.nan)
        w = np.full((k, r), np.nan)
        for i in range(k):
            own_rows = rows.take(np.array(i))
            own_shift = None if shift is None else shift[i]
            instance = Instance(X[i], own_rows, amounts[i], penalties[i], slopes, metric[i], own_shift, blocked[i])
            if (answer := program.solve(instance)) is not None:
                d[i], w[i] = answer
        return d, w

    def _program(self, r: int, p: int) -> ConicProgram:
        if (r, p) not in self._programs:
            self._programs[r, p] = ConicProgram(self._domain, r, p)
        return self._programs[r, p]

    def _blocked(self, X: Array, A: Array) -> Array:
        """The entries of A (k, r, n) whose descent leads straight into a bound."""
        at_lower = X - self._domain.lower < NEAR_BOUND * self._unit
        at_upper = self._domain.upper - X < NEAR_BOUND * self._unit
        return ((A > 0) & at_lower[:, None]) | ((A < 0) & at_upper[:, None])

    def is_empty(self) -> bool:
        """Whether the solver proves that the set has no point."""
        import cvxpy as cp

        rules = self._domain.constraints(cp.Variable(self._domain.n))
        return solve_checked(cp.Problem(cp.Minimize(0), rules)) == "infeasible"

    # The penalties' slopes

    @cached_property
    def penalty_slopes(self) -> Array:
        """The typical size (p, n) of each penalty's partial derivatives."""
        domain = self._domain
        is_outside = domain.is_restricted and not self.is_defined(self._center[None])[0]
        return domain.penalty_slopes(self._interior_point if is_outside else self._center, self._unit)

    @cached_property
    def _center(self) -> Array:
        """The middle of the hull, or for a variable whose range is far beyond its unit, the nearest value to 0."""
        low, high = self._domain.hull
        center = clip(0.0, low, high)
        narrow = high - low <= FAR_RANGE * self._unit
        center[narrow] = (low[narrow] + high[narrow]) / 2
        return center

    # The domains of atoms. A solver sees their closures, but on or just beyond the edge a value can be infinite.

    def is_defined(self, X: Array) -> Array:
        """Which points give every set and every penalty a finite value."""
        return np.isfinite(self._domain.violation(X)) & finite_rows(self._domain.penalty_values(X))

    def drawn_inside(self, X: Array, insets: tuple[float, ...]) -> Array:
        """Points of the set, each moved towards the interior by the first fraction that leaves it defined."""
        inside = X.copy()
        waiting = np.arange(len(X))
        for inset in insets:
            if len(waiting) == 0:
                break
            moved = X[waiting] + inset * (self._interior_point - X[waiting])
            inside[waiting] = clip(moved, self._domain.lower, self._domain.upper)
            waiting = waiting[~self.is_defined(inside[waiting])]
        return inside

    def _within_atom_domains(self, X: Array, d: Array) -> Array:
        reached = X + d
        strayed = np.flatnonzero(finite_rows(d) & ~self.is_defined(reached))
        d[strayed] = self.drawn_inside(reached[strayed], STEP_INSETS) - X[strayed]
        return d

    @cached_property
    def _interior_point(self) -> Array:
        """A point of the set that is well within the atoms' domains.

        With no objective, an interior-point method ends near the analytic centre. A box of one unit around a point
        of the set keeps that centre close by.
        """
        import cvxpy as cp

        domain = self._domain
        nearest = self.nearest(self._center[None])[0]
        if np.isfinite(nearest).all():
            y = cp.Variable(domain.n)
            x = cp.Variable(domain.n)
            low = np.maximum((domain.lower - nearest) / self._unit, -1.0)
            high = np.minimum((domain.upper - nearest) / self._unit, 1.0)
            rules = [x == nearest + cp.multiply(self._unit, y), y >= low, y <= high]
            problem = cp.Problem(cp.Minimize(0), rules + domain.constraints_without_bounds(x))
            if solve_checked(problem) == "optimal":
                point = clip(x.value, domain.lower, domain.upper)
                if self.is_defined(point[None])[0]:
                    return point
        raise ValueError(f"{EMPTY} within the domains of its cvxpy atoms, such as x > 0 for log(x)")


def _snapped(values: Array, low: Array, high: Array, unit: Array) -> Array:
    """The values, with those that the solver left beside a bound put on it."""
    values = np.where(values > high - ON_BOUND * unit, high, values)
    return np.where(values < low + ON_BOUND * unit, low, values)
