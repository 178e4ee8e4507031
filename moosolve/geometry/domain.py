"""The convex part of a problem: bounds, sets and penalties, gathered for the subproblems."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..support.arrays import Array, clip, count, dot, norm, or_one
from . import conic_form, hull
from .conic_form import ConicForm, Region
from .convex_program import ConvexProgram
from .expressions import CompiledPenalty, CompiledSet, refuse_shared_auxiliaries
from .linear import LinearRows
from .penalties import Penalty, Robust
from .presolve import presolve
from .sets import EMPTY, HUGE, LimitTable, Set, limits_of

MOST_BATCHED_LIMITS = 100  # the batched solvers are dense, so beyond this a sparse conic solver is faster,
MOST_BATCHED_NUMBERS = 1_000_000  # and so it is beyond this many entries
MOST_SOLVED_ENDS = 40  # of the hull, each of which takes a solver call, unless a method needs them all
PROBES = 8  # random directions along which a penalty's slope is measured; only its order of size matters
PROBE_LENGTH = 0.01  # in units: local, yet long enough to leave a kink or a flat spot


class Domain:
    """The intersection of a box and some sets, with the penalties of all the objectives.

    ``penalties`` has one entry for each objective, or a single one that they share.

    Attributes
    ----------
    lower, upper : arrays (n,)
        The bounds, with those that the sets and the domains of cvxpy's atoms imply.
    is_integer : bool array (n,)
        ``integers`` holds their numbers. There are none beside a set or a penalty.
    limits : list of Limit
        The sets' limits after `presolve`: normalised, none repeated, and the equalities independent.
    equalities : array (e, n)
        Those equalities' normals.
    sparse_rows : LinearRows
        The linear constraints, as they were given, if they are too many to be ``limits``.
    program : ConvexProgram or None
        The whole problem, if it was written in cvxpy. There is then no other set or penalty.
    penalties : list of p Penalty
        The distinct ones. ``usage`` (m or 1, p) says which each objective has, and ``kinks`` which are ℓ1.
    set_is_batched, is_batched : bool
        Whether the batched solvers take the set, and the set with the penalties.
    is_restricted : bool
        Whether some atom of a set or a penalty is not defined everywhere.
    """

    def __init__(
        self,
        lower: Array,
        upper: Array,
        sets: list[Set],
        penalties: list[Penalty | None],
        is_integer: Any = False,
        program: ConvexProgram | None = None,
    ) -> None:
        self.program = program
        self.n = n = len(lower)
        self.is_integer = np.full(n, is_integer)
        self.integers = np.flatnonzero(self.is_integer)
        self.sets = sets
        self.penalties = list({id(G): G for G in penalties if G is not None}.values())
        self.usage = np.array([[G is each for each in self.penalties] for G in penalties], float)
        self.kinks = [G.kink(n) for G in self.penalties]

        # What has no form for the batched solvers is read from cvxpy. Robust is known to be finite everywhere.
        shapes = [each.shape(n) for each in sets]
        self._shapes = [shape for shape in shapes if shape is not None]
        self._compiled_sets = [
            CompiledSet(each.constraints, n) for each, shape in zip(sets, shapes, strict=True) if shape is None
        ]
        self._compiled_penalties = {
            id(G): CompiledPenalty(G.expression, n)
            for G, kink in zip(self.penalties, self.kinks, strict=True)
            if kink is None and not isinstance(G, Robust)
        }
        refuse_shared_auxiliaries(self._compiled_sets, list(self._compiled_penalties.values()))
        compiled = [*self._compiled_sets, *self._compiled_penalties.values()]
        self.is_restricted = any(each.is_restricted for each in compiled)

        boxes = [shape.bounds for shape in self._shapes] + [each.bounds() for each in compiled]
        if len(self.integers):
            lower, upper = np.where(self.is_integer, [np.ceil(lower), np.floor(upper)], [lower, upper])
        self.lower, self.upper = _intersection(lower, upper, boxes)
        self.is_point = bool((self.lower == self.upper).all())
        self.is_discrete = bool(((self.lower == self.upper) | self.is_integer).all())  # nothing is continuous

        given_limits = [row for shape in self._shapes for row in shape.limits]
        self.sparse_rows = LinearRows.join([shape.rows for shape in self._shapes if shape.rows is not None])
        if self.sparse_rows.sides <= min(MOST_BATCHED_LIMITS, MOST_BATCHED_NUMBERS / n):
            given_limits += limits_of(self.sparse_rows, n)
            self.sparse_rows = LinearRows.join([])
        self._given_limits = LimitTable(given_limits, n)
        self.limits = presolve(given_limits, self.lower, self.upper)
        self.equalities = np.reshape([row.normal for row in self.limits if row.equality], (-1, n))
        self._balls = [shape.ball for shape in self._shapes if shape.ball]
        self.ball = self._balls[0] if self._balls else None

        is_small = len(self._balls) <= 1 and len(self.limits) <= MOST_BATCHED_LIMITS
        self.set_is_batched = is_small and not (self._compiled_sets or self.sparse_rows or program)
        self.is_batched = self.set_is_batched and all(kink is not None for kink in self.kinks)

    # The set

    def rounded(self, X: Array) -> Array:
        """The points with whole values in the integer variables."""
        return np.where(self.is_integer, np.rint(X) + 0.0, X) if len(self.integers) else X

    def violation(self, X: Array) -> Array:
        """How far (k,) points within the bounds are outside the sets, over all the user's rows and in their units."""
        if not self.sets:
            return np.zeros(len(X)) if self.program is None else self.program.violation(X)
        worst = self._given_limits.violation(X)
        if self.sparse_rows:
            worst = np.maximum(worst, self.sparse_rows.violation(X))
        for center, radius in self._balls:
            worst = np.maximum(worst, norm(X - center) - radius)
        for each in self._compiled_sets:
            worst = np.maximum(worst, each.violation(X))
        return worst

    def constraints(self, x: Any) -> list:
        """The whole set as cvxpy constraints, without the `HUGE` bounds, which would ruin a solver's scaling."""
        lower, upper = _opened(self.lower, self.upper)
        rules = []
        if len(below := np.flatnonzero(lower > -np.inf)):
            rules.append(x[below] >= lower[below])
        if len(above := np.flatnonzero(upper < np.inf)):
            rules.append(x[above] <= upper[above])
        return rules + self.constraints_without_bounds(x)

    def constraints_without_bounds(self, x: Any) -> list:
        """The sets and the penalties' domains as cvxpy constraints."""
        import cvxpy as cp

        rules = LimitTable(self.limits, self.n).constraints(x) + self.sparse_rows.constraints(x)
        rules += [cp.norm(x - center) <= radius for center, radius in self._balls]
        for each in self._compiled_sets:
            rules += each.constraints(x)
        for G in self._compiled_penalties.values():
            if G.is_restricted:
                rules += G.domain(x)
        return rules

    # As a sparse solver takes it

    @cached_property
    def linear_rows(self) -> LinearRows:
        """The limits and the sparse rows. An ℓ1 term is never negative, so leaving it out only loosens the set."""
        return LinearRows.join([LimitTable(self.limits, self.n).linear_rows(), self.sparse_rows])

    @cached_property
    def region(self) -> Region:
        """The set."""
        if self._balls or self._compiled_sets or self.is_restricted or any(row.kink for row in self.limits):
            return self._canonical(with_penalties=False).region
        return Region(self.lower, self.upper, self.linear_rows)

    @cached_property
    def form(self) -> ConicForm:
        """The set with the p distinct penalties."""
        return self._canonical(with_penalties=True) if self.penalties else ConicForm.of_a_region(self.region)

    def _canonical(self, with_penalties: bool) -> ConicForm:
        import cvxpy as cp

        x = cp.Variable(self.n)
        penalties = self.penalty_expressions(x) if with_penalties else []
        form = conic_form.from_cvxpy([x], self.constraints_without_bounds(x), penalties)
        return replace(form, region=form.region.within(self.lower, self.upper))

    # Its size

    @cached_property
    def hull(self) -> tuple[Array, Array]:
        """A box that holds the set, finite if the set is compact."""
        low, high = self._hull_without_huge_bounds
        if not (count(self.lower > low) or count(self.upper < high)):
            return low, high
        return hull.propagate(self.linear_rows, np.maximum(low, self.lower), np.minimum(high, self.upper))

    @cached_property
    def _hull_without_huge_bounds(self) -> tuple[Array, Array]:
        low, high = _intersection(*_opened(self.lower, self.upper), [shape.hull for shape in self._shapes])
        if not self.sets:
            return low, high
        low, high = hull.propagate(self.linear_rows, low, high)
        if self._compiled_sets and count(np.isinf([low, high])) > MOST_SOLVED_ENDS:
            region = self.region.within(low, high)
            low, high = (ends[: self.n] for ends in hull.propagate(region.rows, region.low, region.high))
        return self._closed(low, high) if 0 < count(np.isinf([low, high])) <= MOST_SOLVED_ENDS else (low, high)

    def unbounded_variable(self) -> int | None:
        """The number of a variable that the set does not bound, whatever it costs to tell."""
        low, high = self.hull
        if self.sets and count(np.isinf([low, high])) > MOST_SOLVED_ENDS:
            low, high = self._closed(low, high)
        return next(iter(np.flatnonzero(np.isinf(high - low)).tolist()), None)

    def _closed(self, low: Array, high: Array) -> tuple[Array, Array]:
        closed = hull.close_by_solving(self.constraints, low, high)
        if closed is None and np.isinf([self.lower, self.upper]).any():
            raise ValueError(EMPTY)
        return closed or (low, high)  # a set that really is huge can look empty to the solver

    @cached_property
    def bounded(self) -> Array:
        """Which variables have a finite range."""
        low, high = self.hull
        return np.isfinite(high - low)

    @cached_property
    def is_bounded(self) -> bool:
        return bool(self.bounded.all())

    @cached_property
    def scale(self) -> Array:
        """Each variable's unit: its range, or 1 if it has none. In a ball all variables share one."""
        low, high = self.hull
        scale = np.where(self.bounded, or_one(high - low), 1.0)
        return np.full(self.n, scale.max()) if self.ball else scale

    @cached_property
    def moderate_scale(self) -> Array:
        """`scale`, where a `HUGE` bound counts as none."""
        low, high = self._hull_without_huge_bounds
        return np.where(np.isinf(high - low), np.minimum(self.scale, 1.0), self.scale)

    # The penalties

    @cached_property
    def _penalty_functions(self) -> list[Callable[[Array], Array]]:
        """Each penalty's own function if it has one, and otherwise its expression, compiled once."""
        return [
            self._compiled_penalties.get(id(G), G) if type(G).__call__ is Penalty.__call__ else G
            for G in self.penalties
        ]

    def penalty_expressions(self, x: Any) -> list:
        """The p distinct penalties in cvxpy, each with auxiliaries of its own."""
        return [self._compiled_penalties.get(id(G), G).expression(x) for G in self.penalties]

    def penalty_values(self, X: Array) -> Array:
        """The values (k, p) of the distinct penalties."""
        values = np.empty((len(X), len(self.penalties)))
        for j, G in enumerate(self._penalty_functions):
            values[:, j] = G(X)
        return values

    def penalty(self, X: Array) -> Array:
        """Each objective's penalty: (k, m), or (k, 1) if it is shared."""
        return self._for_objectives(self.penalty_values(X))

    def penalty_change(self, X: Array, Z: Array) -> Array:
        """``penalty(Z) − penalty(X)``, without the cancellation where the penalty is ℓ1."""
        changes = np.empty((len(X), len(self.penalties)))
        for j, (G, kink) in enumerate(zip(self._penalty_functions, self.kinks, strict=True)):
            if kink is None:
                changes[:, j] = G(Z) - G(X)
            else:
                weight, center = kink
                changes[:, j] = dot(np.abs(Z - center) - np.abs(X - center), weight)
        return self._for_objectives(changes) if self.is_restricted else changes @ self.usage.T

    def _for_objectives(self, values: Array) -> Array:
        """From (k, p) to (k, m or 1). A product with ``usage`` would give NaN to objectives beside an infinite one."""
        return np.where(self.usage > 0, values[:, None], 0.0).sum(axis=2)

    def penalty_slopes(self, x: Array, unit: Array | None = None) -> Array:
        """The typical size (p, n) of each penalty's partial derivatives near the point x."""
        slopes = np.zeros((len(self.penalties), self.n))
        for j, (G, kink) in enumerate(zip(self._penalty_functions, self.kinks, strict=True)):
            if kink is None:
                slopes[j] = self._probed_slope(G, x, self.moderate_scale if unit is None else unit)
            else:
                slopes[j] = kink[0]
        return slopes

    def _probed_slope(self, G: Callable[[Array], Array], x: Array, unit: Array) -> Array:
        """The steepest of a few difference quotients, in scaled variables."""
        steps = PROBE_LENGTH * np.random.default_rng(0).standard_normal((PROBES, self.n))
        probes = clip(x + steps * unit, self.lower, self.upper)
        quotients = np.abs(G(probes) - G(x[None])) / norm(steps)
        return quotients[np.isfinite(quotients)].max(initial=0.0) / unit


def _intersection(low: Array, high: Array, boxes: list) -> tuple[Array, Array]:
    """The part of a box that lies in some others."""
    for other_low, other_high in boxes:
        low = np.maximum(low, other_low)
        high = np.minimum(high, other_high)
    if count(low > high):
        raise ValueError(EMPTY)
    return low, high


def _opened(lower: Array, upper: Array) -> tuple[Array, Array]:
    """The bounds, with infinities in place of the `HUGE` ones."""
    return np.where(lower <= -HUGE, -np.inf, lower), np.where(upper >= HUGE, np.inf, upper)
