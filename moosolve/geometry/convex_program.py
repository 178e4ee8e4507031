"""A whole problem that is written in cvxpy."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..support.arrays import Array, generic_direction
from . import conic_form
from .conic_form import ConicForm
from .expressions import atom_domains

OUTSIDE = 1e-7  # of an atom's domain: a solver's answer may lie this far out


class ConvexProgram:
    """Objectives and constraints over any cvxpy variables, which side by side and flattened by rows make up x.

    It works on copies of the variables, so the user's keep their values. Parameters are shared.

    Attributes
    ----------
    variables, objectives, rules : lists
        The copies, the convex expressions to minimise, and the constraints.
    is_maximised : m bools
        The objectives that the user wrote as the opposite.
    is_integer : bool array (n,)
    solver : str or None
        Of cvxpy's, if the user has named one.
    """

    def __init__(self, objectives: Sequence[Any], constraints: Sequence[Any], solver: str | None) -> None:
        import cvxpy as cp

        _check(objectives, constraints, solver)
        self.solver = solver
        self.is_maximised = [isinstance(each, cp.Maximize) for each in objectives]
        minimised = [cp.sum(-f.expr if isinstance(f, cp.Maximize) else f.expr) for f in objectives]
        found = {v.id: v for part in [*minimised, *constraints] for v in part.variables()}
        self.originals = [found[number] for number in sorted(found)]  # in the order in which they were made
        if not self.originals or any(v.is_complex() for v in self.originals):
            raise ValueError("from_cvxpy needs real variables; write a complex one as its real and imaginary parts")
        self.variables = [cp.Variable(v.shape, v.name(), **v.attributes) for v in self.originals]
        copies = {id(v): copy for v, copy in zip(self.originals, self.variables, strict=True)}
        self.objectives = [f.tree_copy(copies) for f in minimised]
        self.rules = [rule.tree_copy(copies) for rule in constraints]
        ends = list(accumulate((v.size for v in self.variables), initial=0))
        self._parts = [slice(*pair) for pair in pairwise(ends)]
        self.is_integer = np.concatenate([_integer_entries(v) for v in self.variables])
        self.is_discrete = bool(self.is_integer.any()) or any(
            isinstance(r, cp.constraints.FiniteSet) for r in self.rules
        )

    @property
    def names(self) -> list[str]:
        """Of the n entries, such as ``x[2]``, ``W[0, 1]`` or ``t``."""
        return [v.name() + (str(list(i)) if i else "") for v in self.variables for i in np.ndindex(v.shape)]

    @property
    def x(self) -> Array:
        """The copies' present values, whole where they must be."""
        x = np.concatenate([np.ravel(_dense(v.value)) for v in self.variables])
        return np.where(self.is_integer, np.rint(x) + 0.0, x)

    def assign(self, x: Array, variables: list | None = None) -> None:
        """Set the values of the copies, or of the given variables."""
        for variable, part in zip(variables or self.variables, self._parts, strict=True):
            variable.save_value(x[part].reshape(variable.shape))

    def __call__(self, x: Array) -> Array:
        """The objectives (m,) in the user's signs, or NaN outside an atom's domain."""
        self.assign(x)
        with warnings.catch_warnings(action="ignore"):
            if not all(np.max(rule.violation()) <= OUTSIDE for rule in self._domain):
                return np.full(len(self.objectives), np.nan)
            return np.where(self.is_maximised, -1.0, 1.0) * [f.value for f in self.objectives]

    def violation(self, X: Array) -> Array:
        """By how much (k,) the worst constraint is broken."""
        worst = np.zeros(len(X))
        for i, x in enumerate(X):
            self.assign(x)
            worst[i] = np.fmax.reduce([0.0, *(np.max(rule.residual) for rule in self._measurable_rules)])
        return worst

    def require_values(self) -> None:
        for part in [*self.objectives, *self.rules]:
            if missing := [each.name() for each in part.parameters() if each.value is None]:
                raise ValueError(f"the cvxpy parameter {missing[0]} has no value")

    def sizes(self) -> Array:
        """A first guess (m,) of the objectives' ranges: their changes between two generic points near 0."""
        x = (1 + generic_direction(len(self.is_integer))) / 2
        change = np.abs(self(x) - self(x / 2))
        return np.where((change > 0) & (change < np.inf), change, 1.0)

    @property
    def parameters(self) -> Array:
        """Their present values, side by side."""
        found = [each for part in [*self.objectives, *self.rules] for each in part.parameters()]
        return np.concatenate([[], *(np.ravel(_dense(each.value)) for each in found)])

    def form(self) -> ConicForm:
        """With the parameters' present values. Quadratic objectives stay so, unless there are cones anyway."""
        is_polyhedral = all(_is_polyhedral(rule) for rule in self.rules) and all(f.is_qpwa() for f in self.objectives)
        return conic_form.from_cvxpy(self.variables, self.rules, self.objectives, keeps_quadratics=is_polyhedral)

    @property
    def is_linear(self) -> bool:
        return all(_is_polyhedral(rule) for rule in self.rules) and all(f.is_pwl() for f in self.objectives)

    @cached_property
    def _domain(self) -> list:
        own = [rule for v in self.variables for rule in v.domain]
        return [rule for rule in atom_domains(self.objectives) if rule.is_dcp() and not _is_among(rule, own)]

    @cached_property
    def _measurable_rules(self) -> list:
        """cvxpy finds the residual of the other kinds by solving a problem."""
        import cvxpy as cp

        kinds = cp.constraints.Inequality, cp.constraints.Equality, cp.constraints.SOC, cp.constraints.PSD
        return [rule for rule in self.rules if isinstance(rule, kinds)]


def _check(objectives: Sequence[Any], constraints: Sequence[Any], solver: str | None) -> None:
    import cvxpy as cp

    if not objectives or not all(isinstance(each, cp.Minimize | cp.Maximize) for each in objectives):
        raise TypeError("objectives must be a list of cp.Minimize(...) and cp.Maximize(...)")
    if not all(isinstance(rule, cp.Constraint) for rule in constraints):
        raise TypeError("constraints must be a list of cvxpy constraints")
    for kind, parts in (("objective", objectives), ("constraint", constraints)):
        for i, part in enumerate(parts):
            if not part.is_dcp():
                raise ValueError(f"cvxpy does not know {kind} {i} to be convex (DCP); write it as a function instead")
    if solver is not None and str(solver).upper() not in cp.installed_solvers():
        raise ValueError(f"solver must be one of cvxpy's installed solvers, {cp.installed_solvers()}, not {solver!r}")


def _integer_entries(variable: Any) -> Array:
    is_integer = np.zeros(variable.shape, bool)
    for places in (variable.attributes["integer"], variable.attributes["boolean"]):
        if places:
            is_integer[... if places is True else tuple(places)] = True
    return is_integer.ravel()


def _is_polyhedral(rule: Any) -> bool:
    import cvxpy as cp

    kinds = cp.constraints.Inequality, cp.constraints.Equality, cp.constraints.FiniteSet
    return isinstance(rule, kinds) and all(side.is_pwl() for side in rule.args)


def _is_among(rule: Any, others: list) -> bool:
    return any(str(rule) == str(other) for other in others)


def _dense(value: Any) -> Array:
    return value.toarray() if hasattr(value, "toarray") else value
