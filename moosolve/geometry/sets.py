"""Convex sets. Each describes itself in cvxpy and, where it can, in a form that is solved in batches."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..support import checks
from ..support.arrays import Array, dot
from ..support.triplets import Triplets
from .linear import LinearRows

EMPTY = "the problem is infeasible: no point satisfies its bounds and constraints together"
HUGE = 1e15  # a bound this far out stands for "no bound": adding it to a number near 1 rounds that number away


@dataclass(frozen=True)
class Limit:
    """The constraint ``normal · x + Σ weight · |x − center| ≤ limit``, or equality with no weight."""

    normal: Array
    limit: float
    equality: bool = False
    kink: tuple[Array, Array] | None = None  # weight, center


def limits_of(rows: LinearRows, n: int) -> list[Limit]:
    """The same constraints as dense limits."""
    ends = list(zip(rows.A.dense(n), rows.floor, rows.ceiling, strict=True))
    above = [Limit(a, high, equality=low == high) for a, low, high in ends if high < np.inf]
    return above + [Limit(-a, -low) for a, low, high in ends if -np.inf < low < high]


class LimitTable:
    """Some limits as arrays, to be evaluated together."""

    def __init__(self, limits: list[Limit], n: int) -> None:
        self.normals = np.reshape([row.normal for row in limits], (-1, n))
        self.levels = np.array([row.limit for row in limits], float)
        self.is_equality = np.array([row.equality for row in limits], bool)
        self.kinks = {i: row.kink for i, row in enumerate(limits) if row.kink}

    def excess(self, X: Array) -> Array:
        """Each limit's left side minus its right side (k, s)."""
        excess = np.matvec(self.normals, X) - self.levels
        for i, (weight, center) in self.kinks.items():
            excess[:, i] += dot(np.abs(X - center), weight)
        return excess

    def violation(self, X: Array) -> Array:
        """By how much (k,) the worst limit is broken."""
        excess = self.excess(X)
        return np.where(self.is_equality, np.abs(excess), excess).max(axis=1, initial=0.0)

    def linear_rows(self) -> LinearRows:
        """Each limit without its ℓ1 term."""
        return LinearRows(Triplets.of(self.normals), np.where(self.is_equality, self.levels, -np.inf), self.levels)

    def constraints(self, x: Any) -> list:
        """The limits as cvxpy constraints."""
        import cvxpy as cp

        is_linear = np.array([i not in self.kinks for i in range(len(self.levels))], bool)
        rules = self.linear_rows().take(is_linear).constraints(x)
        for i, (weight, center) in self.kinks.items():
            rules.append(self.normals[i] @ x + cp.norm1(cp.multiply(weight, x - center)) <= self.levels[i])
        return rules


@dataclass(frozen=True)
class Shape:
    """A set as an intersection that the batched solvers take."""

    bounds: tuple[Array | float, Array | float] = (-np.inf, np.inf)  # functions are never called outside
    hull: tuple[Array | float, Array | float] = (-np.inf, np.inf)  # a box known to hold the set
    limits: list[Limit] = field(default_factory=list)
    ball: tuple[Array, float] | None = None  # center, radius
    rows: LinearRows | None = None  # further linear limits, of which there may be any number


class Set(ABC):
    """Base of convex sets. A new set needs only `constraints`; `shape` makes it fast."""

    @abstractmethod
    def constraints(self, x: Any) -> list:
        """The set as cvxpy constraints on the variable ``x``."""

    def shape(self, n: int) -> Shape | None:
        """The set in n variables, for the batched solvers, or None to go through cvxpy."""
        return None


@dataclass(frozen=True)
class Simplex(Set):
    """Non-negative variables that sum to one, such as the weights of a portfolio.

    Examples
    --------
    >>> import moosolve as moo
    >>> problem = moo.Problem(lambda x: [x[0], x @ x], n_var=3, constraints=moo.Simplex())
    >>> moo.pareto_front(problem, 5).X.sum(axis=1).round(9).tolist()
    [1.0, 1.0, 1.0, 1.0, 1.0]
    """

    def constraints(self, x: Any) -> list:
        return [x >= 0, x.sum() == 1]

    def shape(self, n: int) -> Shape:
        return Shape(bounds=(0.0, 1.0), limits=[Limit(np.ones(n), 1.0, equality=True)])


@dataclass(frozen=True, eq=False)
class _NormBall(Set):
    radius: float
    center: Any = 0.0

    def __post_init__(self) -> None:
        checks.number("radius", self.radius)
        object.__setattr__(self, "center", checks.floats("center", self.center, 0, 1))

    def _center_and_hull(self, n: int) -> tuple[Array, tuple[Array, Array]]:
        center = checks.one_each("center", self.center, n, "variables")
        return center, (center - self.radius, center + self.radius)


class Ball(_NormBall):
    """The Euclidean ball ``‖x − center‖₂ ≤ radius``.

    Parameters
    ----------
    radius : float
    center : float or array of shape (n,)

    Examples
    --------
    >>> import moosolve as moo
    >>> disc = moo.Problem(lambda x: x, n_var=2, constraints=moo.Ball(2.0))
    >>> moo.pareto_front(disc).F.min(axis=0).round(6).tolist()
    [-2.0, -2.0]
    """

    def constraints(self, x: Any) -> list:
        import cvxpy as cp

        return [cp.norm(x - self.center) <= self.radius]

    def shape(self, n: int) -> Shape:
        center, hull = self._center_and_hull(n)
        return Shape(hull=hull, ball=(center, self.radius))


class L1Ball(_NormBall):
    """The ball ``‖x − center‖₁ ≤ radius``.

    Parameters
    ----------
    radius : float
    center : float or array of shape (n,)

    Examples
    --------
    >>> import moosolve as moo
    >>> diamond = moo.Problem(lambda x: x, n_var=2, constraints=moo.L1Ball(2.0))
    >>> moo.pareto_front(diamond, 3).F.sum(axis=1).round(6).tolist()
    [-2.0, -2.0, -2.0]
    """

    def constraints(self, x: Any) -> list:
        import cvxpy as cp

        return [cp.norm1(x - self.center) <= self.radius]

    def shape(self, n: int) -> Shape:
        center, hull = self._center_and_hull(n)
        return Shape(hull=hull, limits=[Limit(np.zeros(n), self.radius, kink=(np.ones(n), center))])


@dataclass(frozen=True)
class ConvexSet(Set):
    """Any convex set, written in cvxpy. A point of a front then takes a few calls of a conic solver.

    Parameters
    ----------
    build : callable
        Takes a cvxpy variable of shape (n,) and returns a list of constraints. They may use other continuous
        cvxpy variables: a point is in the set if some value of those satisfies them all.

    Examples
    --------
    >>> import cvxpy as cp, moosolve as moo
    >>> rounded_square = moo.ConvexSet(lambda x: [cp.norm(x, 4) <= 1])
    >>> problem = moo.Problem(lambda x: x, n_var=2, constraints=rounded_square)
    """

    build: Callable[[Any], Any]

    def constraints(self, x: Any) -> list:
        import cvxpy as cp

        built = self.build(x)
        rules = list(built) if isinstance(built, list | tuple) else [built]
        if not all(isinstance(rule, cp.Constraint) and rule.is_dcp() for rule in rules):
            raise ValueError("ConvexSet needs constraints that cvxpy knows to be convex; try NonlinearConstraint")
        return rules


class Polytope(Set):
    """SciPy's ``LinearConstraint``: ``lower ≤ A x ≤ upper``."""

    def __init__(self, constraint: Any) -> None:
        is_sparse = hasattr(constraint.A, "tocsr")
        A: Any = constraint.A.tocsr(copy=True) if is_sparse else checks.floats("LinearConstraint's A", constraint.A, 2)
        if is_sparse:
            A.sum_duplicates()
            A.data = checks.floats("LinearConstraint's A", A.data, 1)
            A.eliminate_zeros()
        self.n = A.shape[1]
        lower = checks.floats("its limits", constraint.lb, 1, finite=False)
        upper = checks.floats("its limits", constraint.ub, 1, finite=False)
        if np.isnan(lower).any() or np.isnan(upper).any():
            raise ValueError("LinearConstraint's limits contain NaN; use inf for no limit")
        if ((lower > upper) | (lower == np.inf) | (upper == -np.inf)).any():
            raise ValueError("LinearConstraint is infeasible: a lower limit is above its upper limit")
        self.rows = LinearRows(Triplets.of(A), lower, upper)

    def constraints(self, x: Any) -> list:
        return self.rows.constraints(x)

    def shape(self, n: int) -> Shape:
        if self.n != n:
            raise ValueError(f"LinearConstraint has {self.n} columns, but there are {n} variables")
        return Shape(rows=self.rows)
