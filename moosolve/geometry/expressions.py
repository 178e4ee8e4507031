"""The values of sets and penalties that are written in cvxpy.

cvxpy's ``.value`` is not the function that its solvers see. It ignores an atom's domain, so that ``inv_pos(-1)`` is −1,
and it takes any other variable at its last value. Here a point outside a domain has the value +inf, and the other
variables, the auxiliaries, are minimised over.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..support.arrays import Array
from ..support.triplets import Triplets
from .clarabel import solve_checked
from .conic_form import ConicForm, from_cvxpy
from .program import Program

NO_DISTANCE = 1e-9  # relative to the point; an interior-point method finds a distance of 0 only to within this
MATRIX_ROUNDING = 1e-10  # by which a matrix may miss being symmetric or semidefinite
VALUE_TOLERANCE = 1e-12  # line searches compare nearby values, so a minimum over auxiliaries needs every digit


class _Compiled:
    """Some cvxpy objects, built once on a variable of their own, and what cvxpy knows of their domain."""

    def __init__(self, build: Callable[[Any], list], n: int) -> None:
        import cvxpy as cp

        self._build = build
        self._x = cp.Variable(n)
        built = build(self._x)
        _refuse_discrete(built)
        self.auxiliaries = {variable.id: variable for variable in _auxiliaries(built, self._x)}
        self._parts = _with_new_auxiliaries(built, self._x)
        self._domain = atom_domains(self._parts)
        self.is_restricted = bool(self._domain)  # whether it may be infinite somewhere
        # Outside a domain that is not convex, the solvers extend the atom, and only they know how.
        self._needs_solver = bool(self.auxiliaries) or not all(_is_explicit(rule, self._x) for rule in self._domain)

    def bounds(self) -> tuple[Array, Array]:
        """The bounds that the atoms' domains put on single variables, such as x ≥ 0 from ``log(x)``."""
        lower = np.full(self._x.size, -np.inf)
        upper = np.full(self._x.size, np.inf)
        for rule in self._domain:
            if _is_fixed_linear_inequality(rule, self._x):
                variable, coefficient, constant = _single_variable_rows(rule.expr, self._x)
                end = -constant / coefficient + 0.0  # never −0.0, whose reciprocal is −inf
                np.maximum.at(lower, variable[coefficient < 0], end[coefficient < 0])
                np.minimum.at(upper, variable[coefficient > 0], end[coefficient > 0])
        return lower, upper

    def _at(self, x: Any) -> list:
        """The objects built on another variable, with auxiliaries that nothing else uses."""
        return _with_new_auxiliaries(self._build(x), x)

    def _is_in_domain(self) -> bool:
        """Whether the variable's present value is within every atom's domain."""
        import cvxpy as cp

        for rule in self._domain:
            allowed = 0.0 if isinstance(rule, cp.constraints.Inequality) else MATRIX_ROUNDING
            if not np.max(rule.violation()) <= allowed:
                return False
        return True

    def _for_each(self, X: Array, value_at: Callable[[Array], float]) -> Array:
        """The values (k,) at the points, with +inf wherever there is no finite one."""
        with np.errstate(all="ignore"):
            values = np.array([value_at(point) if np.isfinite(point).all() else np.inf for point in X + 0.0], float)
        return np.where(np.isfinite(values), values, np.inf)


class CompiledSet(_Compiled):
    """A set's cvxpy constraints. A point belongs if some value of the auxiliaries satisfies them all."""

    def constraints(self, x: Any) -> list:
        """The constraints on ``x``, with their atoms' domains."""
        rules = self._at(x)
        return rules + _convex(atom_domains(rules))

    def violation(self, X: Array) -> Array:
        """The worst constraint's excess (k,). With auxiliaries, the distance to the set in the maximum norm."""
        return self._for_each(X, self._distance if self._needs_solver else self._excess)

    def _excess(self, point: Array) -> float:
        self._x.save_value(point)
        if self.is_restricted and not (self._is_in_domain() and self._is_finite()):
            return np.inf
        return np.max([np.max(rule.violation()) for rule in self._parts], initial=0.0)

    def _is_finite(self) -> bool:
        """On the edge of a domain ``.value`` can be an infinity of the wrong sign, which no constraint would notice."""
        sides = [side for rule in self._parts for side in rule.args if side.variables()]
        return all(np.isfinite(side.value).all() for side in sides)

    def _distance(self, point: Array) -> float:
        problem, target = self._distance_problem
        target.value = point
        if solve_checked(problem) != "optimal":
            return np.inf
        distance = problem.solution.opt_val
        return distance if distance > NO_DISTANCE * max(np.abs(point).max(), 1.0) else 0.0

    @cached_property
    def _distance_problem(self) -> tuple[Any, Any]:
        import cvxpy as cp

        target = cp.Parameter(self._x.size)
        distance = cp.norm_inf(self._x - target)
        return cp.Problem(cp.Minimize(distance), self._parts + _convex(self._domain)), target


class CompiledPenalty(_Compiled):
    """A penalty's cvxpy expression. Its value is the minimum over the auxiliaries."""

    def __init__(self, expression: Callable[[Any], Any], n: int) -> None:
        super().__init__(lambda x: [expression(x)], n)

    def expression(self, x: Any) -> Any:
        """The penalty of ``x``."""
        return self._at(x)[0]

    def domain(self, x: Any) -> list:
        """The constraints on ``x`` within which the penalty is finite, but perhaps for their boundary."""
        return _convex(atom_domains(self._at(x)))

    def __call__(self, X: Array) -> Array:
        """Values (k,) at the points (k, n)."""
        return self._for_each(X, self._minimum if self._needs_solver else self._value)

    def _value(self, point: Array) -> float:
        self._x.save_value(point)
        return np.asarray(self._parts[0].value).item() if self._is_in_domain() else np.inf

    def _minimum(self, point: Array) -> float:
        from .interior import solve_by_interior_points

        form, n = self._form, len(point)
        if ((point < form.region.low[:n]) | (point > form.region.high[:n])).any():
            return np.inf
        program = Program(Triplets.zero(), None, form.c[0, n:], form.region.of_auxiliaries(point))
        answer = solve_by_interior_points(program, VALUE_TOLERANCE)
        if answer == "unbounded":
            raise ValueError(
                "the penalty has no minimum over its other cvxpy variables: it falls without end. "
                "Use a cp.Parameter for a value that should stay fixed"
            )
        return np.inf if isinstance(answer, str) else float(form.at(np.concatenate([point, answer.y]))[0][0])

    @cached_property
    def _form(self) -> ConicForm:
        return from_cvxpy([self._x], _convex(self._domain), self._parts)


def refuse_shared_auxiliaries(sets: list[CompiledSet], penalties: list[CompiledPenalty]) -> None:
    """A set's auxiliary that appears elsewhere too may be meant to tie the two together, or may not."""
    for i, owner in enumerate(sets):
        for other in [*sets[i + 1 :], *penalties]:
            for key in owner.auxiliaries.keys() & other.auxiliaries.keys():
                raise ValueError(
                    f"the cvxpy variable {owner.auxiliaries[key].name()} appears in a set and in another set or "
                    "penalty, but each chooses its own auxiliary variables. Put constraints that share one in the "
                    "same ConvexSet, or make it one of the problem's variables"
                )


def _refuse_discrete(parts: list) -> None:
    """These pass cvxpy's test of convexity, which leaves them to a mixed-integer solver."""
    import cvxpy as cp

    for part in parts:
        if isinstance(part, cp.constraints.FiniteSet):
            raise ValueError("FiniteSet is not convex, and the variables must be continuous: solve once for each value")
        for variable in part.variables():
            for kind in ("boolean", "integer"):
                if variable.attributes[kind]:
                    raise ValueError(
                        f"the cvxpy variable {variable.name()} is {kind}, so its set or penalty is not convex: "
                        "relax it, or solve once for each value"
                    )


def _auxiliaries(parts: list, x: Any) -> list:
    """The variables other than those of ``x``."""
    own = {variable.id for variable in x.variables()}
    others = {variable.id: variable for part in parts for variable in part.variables() if variable.id not in own}
    return list(others.values())


def _with_new_auxiliaries(parts: list, x: Any) -> list:
    """The same objects on copies of their auxiliaries, so that no solve reads or writes the user's variables."""
    import cvxpy as cp

    copies = {id(variable): cp.Variable(variable.shape, **variable.attributes) for variable in _auxiliaries(parts, x)}
    return [part.tree_copy(copies) for part in parts] if copies else parts


def atom_domains(parts: list) -> list:
    """The constraints under which every atom is defined, without those that always hold."""
    import cvxpy as cp

    rules = []
    for part in parts:
        for expression in part.args if isinstance(part, cp.Constraint) else [part]:
            try:
                rules += expression.domain
            except TypeError:  # cvxpy cannot list the domain of an indicator, but its epigraph has the same one
                rules.append(expression <= cp.Variable(expression.shape))
    return [rule for rule in rules if rule.variables() and not _holds_by_sign(rule)]


def _holds_by_sign(rule: Any) -> bool:
    import cvxpy as cp

    return isinstance(rule, cp.constraints.Inequality) and rule.expr.is_nonpos()


def _convex(rules: list) -> list:
    return [rule for rule in rules if rule.is_dcp()]


def _is_explicit(rule: Any, x: Any) -> bool:
    """Whether the value of x alone decides a rule of a domain."""
    return rule.is_dcp() and not _auxiliaries([rule], x)


def _is_fixed_linear_inequality(rule: Any, x: Any) -> bool:
    import cvxpy as cp

    is_linear = isinstance(rule, cp.constraints.Inequality) and rule.expr.is_affine()
    return is_linear and not rule.parameters() and not _auxiliaries([rule], x)


def _single_variable_rows(affine: Any, x: Any) -> tuple[Array, Array, Array]:
    """The entries of an affine expression that read ``coefficient · x[variable] + constant``."""
    from scipy.sparse import csc_array, issparse

    x.save_value(np.zeros(x.size))
    constant = np.ravel(affine.value, order="F")
    gradient = affine.grad[x]  # (n, entries)
    gradient = csc_array(gradient if issparse(gradient) else np.reshape(gradient, (x.size, -1)))
    gradient.eliminate_zeros()
    single = np.flatnonzero(np.diff(gradient.indptr) == 1)
    place = gradient.indptr[single]
    return gradient.indices[place], gradient.data[place], constant[single]
