"""The description of a multi-objective problem."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..geometry.bounds import read_bounds
from ..geometry.convex_program import ConvexProgram
from ..geometry.domain import Domain
from ..geometry.penalties import L1, Robust
from ..geometry.sets import Ball, L1Ball, Polytope, Simplex
from ..support import checks
from ..support.arrays import Array
from .budget import Budget
from .calling import NothingReturned
from .definition import read_constraints, read_functions, read_penalties
from .integers import beside_integers, read_integrality
from .model import Model
from .preparation import calibrate, origin_of, outline
from .pymoo_adapter import pymoo_arguments
from .specification import Specification
from .workers import Workers

MOST_VARIABLES = 10_000_000  # 80 MB for each point

# These copy their data when they are made. Any other set or penalty may read data that changes between calls.
SELF_CONTAINED = (Simplex, Ball, L1Ball, Polytope, L1, Robust, type(None))


class Problem:
    """Minimise, or maximise, m objectives ``F(x) + G(x)`` of n variables.

    Parameters
    ----------
    fun : callable or list
        The function F: ``x (n,) -> (m,)``, or a list of m scalar functions in which None means the
        penalty alone. It may return constraints too, in a dict as in pymoo:
        ``{"F": objectives, "G": values ≤ 0, "H": values = 0}``. None or NaN means that it is undefined at x.
    jac : callable, list, True, "autograd", "jax" or "torch", optional
        ``x -> (m, n)``, or a list of m gradients, or a dict with the keys of ``fun``'s. True means that ``fun``
        returns ``(values, Jacobian)``. By default, finite differences.
    bounds : (low, high) pairs or scipy.optimize.Bounds, optional
        None or inf means no bound. One pair stands for every variable, if ``n_var`` or ``x0`` has more.
        The functions are never called outside. Bounds also give each variable its scale.
    n_var : int, optional
        Needed only where neither ``bounds`` nor ``x0`` tells it.
    constraints : one or a list
        `Simplex`, `Ball`, `L1Ball`, `ConvexSet`, and SciPy's ``LinearConstraint``, ``NonlinearConstraint`` and
        dicts. Sparse matrices and Jacobians stay sparse. The functions may be called outside, so
        ``keep_feasible=True`` is refused.
    integrality : n bools, optional
        The variables that take whole values only, which need bounds. Only `pareto_front` takes them.
    penalty : Penalty or list of m, optional
        The convex part G: `L1`, `Robust` or `ConvexPenalty`, with None for zero. It always worsens its
        objective, so a maximised one is F − G.
    names : m strings, optional
        For tables, plots and files. Put units in them.
    variable_names : n strings, optional
        For tables, plots and files.
    maximize : bool or m bools, optional
    lipschitz : float or m floats, optional
        A Lipschitz constant of the gradients, for `Adaptive` and `ProximalGradient`.
    vectorized : bool
        The functions take k points at once: ``(k, n) -> (k, m)`` and ``(k, m, n)``. Much faster.
    check_jac : bool
        Compare a given Jacobian with finite differences at three points before each run.
    weighted_grad : callable, optional
        ``(x, w) -> w @ jac(x)``, if that is cheaper than the Jacobian. `PSMGD` uses it between refreshes.
    sampler : callable, optional
        ``rng -> batch``. `PSMGD` then draws a mini-batch for each step, and calls ``jac(x, batch)`` and
        ``weighted_grad(x, w, batch)``. Without the batch, ``jac`` must give the full Jacobian.

    Examples
    --------
    >>> problem = Problem(lambda x: [x @ x, (x - 1) @ (x - 1)], bounds=[(-2, 2)] * 3)
    >>> problem.n_var, problem.n_obj
    (3, 2)
    >>> problem.evaluate([[1, 0, 0]]).tolist()
    [[1.0, 2.0]]
    """

    def __init__(
        self,
        fun: Any,
        jac: Any = None,
        *,
        bounds: Any = None,
        n_var: int | None = None,
        constraints: Any = (),
        integrality: Any = None,
        penalty: Any = None,
        names: Sequence[str] | None = None,
        variable_names: Sequence[str] | None = None,
        maximize: Any = None,
        lipschitz: Any = None,
        vectorized: bool = False,
        check_jac: bool = True,
        weighted_grad: Callable | None = None,
        sampler: Callable[[np.random.Generator], Any] | None = None,
    ) -> None:
        self._lower, self._upper = read_bounds(bounds)
        self._sets, nonlinear = read_constraints(constraints)
        self._penalties = read_penalties(penalty)
        self._is_integer = read_integrality(integrality)
        self._domains: dict[int, Domain] = {}
        self._domain_is_fixed = all(type(each) in SELF_CONTAINED for each in [*self._sets, *self._penalties])
        self._program = fun if isinstance(fun, ConvexProgram) else None
        names = checks.names("names", names, "objective")
        variable_names = checks.names("variable_names", variable_names, "variable")
        if sampler is not None and not (callable(sampler) and callable(jac)):
            raise TypeError("sampler must be a function, and needs a function jac(x, batch=None)")
        flags = checks.flags("maximize", False if maximize is None else maximize)
        if lipschitz is not None:
            lipschitz = checks.number("lipschitz", checks.floats("lipschitz", lipschitz, 0, 1).max())

        pairs = self._lower.size if self._lower.ndim else None
        self._required_n_var = _agreed(
            "variables",
            n_var=None if n_var is None else checks.count("n_var", n_var, 1, MOST_VARIABLES),
            bounds=None if pairs == 1 else pairs,  # as in SciPy, one pair fits any number
            integrality=self._is_integer.size if self._is_integer.ndim else None,
            variable_names=None if variable_names is None else len(variable_names),
            LinearConstraint=next((s.n for s in self._sets if isinstance(s, Polytope)), None),
        )
        self.n_var = self._required_n_var or pairs
        if self._is_integer.any():
            self._lower, self._upper, linear = beside_integers(
                self._lower, self._upper, self._is_integer, self._sets, self._penalties, self.n_var
            )
            self._sets = []
            nonlinear += linear

        self._read_functions = partial(read_functions, fun, jac, weighted_grad, vectorized)
        self._remembers_data = jac is True or (isinstance(jac, str) and jac == "jax")
        lists = {"fun": fun, "jac": jac, "penalty": penalty}
        self._specification = Specification(
            functions=self._read_functions(),
            nonlinear=nonlinear,
            vectorized=vectorized,
            n_obj=_agreed(
                "objectives",
                **{name: len(given) for name, given in lists.items() if isinstance(given, list | tuple)},
                names=None if names is None else len(names),
                maximize=flags.size if flags.ndim else None,
            ),
            names=names,
            variable_names=variable_names,
            maximize=flags,
            lipschitz=lipschitz,
            check_jac=check_jac and not isinstance(jac, str),
            sampler=sampler,
        )
        if self._required_n_var is not None:
            self._domain(self._required_n_var)  # so that a set or a penalty of another size is refused now

    @classmethod
    def from_pymoo(cls, problem: Any, **options: Any) -> Problem:
        """A pymoo problem with its bounds and constraints, differentiated by finite differences.

        Parameters
        ----------
        problem : pymoo.core.problem.Problem
            Its variables may be real, integer, binary or choices, of which x holds the option's number.
            Where it gives NaN it is undefined, whatever ``replace_nan_values_by`` says.
        **options
            Further arguments of `Problem`, such as ``names``.

        Returns
        -------
        Problem

        Examples
        --------
        >>> from pymoo.problems import get_problem
        >>> Problem.from_pymoo(get_problem("bnh")).evaluate([[1, 1]]).tolist()
        [[8.0, 32.0]]
        """
        return Problem(**pymoo_arguments(problem) | options)

    @classmethod
    def from_cvxpy(
        cls,
        objectives: Sequence[Any],
        constraints: Sequence[Any] = (),
        *,
        solver: str | None = None,
        names: Sequence[str] | None = None,
        variable_names: Sequence[str] | None = None,
    ) -> Problem:
        """A problem that is written in cvxpy. `pareto_front` solves it exactly, with about one solve for each point.

        Parameters
        ----------
        objectives : list of cp.Minimize and cp.Maximize
        constraints : list of cvxpy constraints
        solver : str, optional
            One of cvxpy's. By default Clarabel, or HiGHS with integer variables.
        names, variable_names
            As in `Problem`. x holds every variable, in the order in which they were made, each flattened by rows.
            By default its entries are named as in ``w[2]``.

        Returns
        -------
        Problem

        Examples
        --------
        >>> import cvxpy as cp, moosolve as moo
        >>> w = cp.Variable(2, name="w", nonneg=True)
        >>> problem = Problem.from_cvxpy([cp.Minimize(cp.sum_squares(w)), cp.Maximize(w[0])], [cp.sum(w) == 1])
        >>> problem.assign(moo.pareto_front(problem, 10).X[0])
        >>> w.value.round(4).tolist()
        [0.5, 0.5]
        """
        program = ConvexProgram(_listed(objectives), _listed(constraints), solver)
        entries = program.names
        if variable_names is None and len(set(entries)) == len(entries):
            variable_names = entries
        return Problem(
            program, n_var=len(entries), maximize=program.is_maximised, names=names, variable_names=variable_names
        )

    def assign(self, x: Any) -> None:
        """Set the ``value`` of each cvxpy variable from a point (n,), such as a row of a result's ``X``."""
        if self._program is None:
            raise TypeError("assign is for a problem that Problem.from_cvxpy has made")
        point = checks.one_each("x", checks.floats("x", x, 1), len(self._program.is_integer), "variables")
        self._program.assign(point.copy(), self._program.originals)

    @cached_property
    def n_obj(self) -> int:
        """The number of objectives. If no argument tells it, one evaluation does."""
        if self._specification.n_obj is not None:
            return self._specification.n_obj
        with np.errstate(all="ignore"):
            return _outline(*self.as_it_is_now(), None).m

    @property
    def names(self) -> tuple[str, ...]:
        """The objectives' names: f1, f2, … unless given."""
        return self._specification.names_of(self.n_obj)

    @property
    def maximize(self) -> Array:
        """Which objectives (m,) are maximised."""
        return np.broadcast_to(self._specification.maximize, self.n_obj).copy()

    @property
    def lipschitz(self) -> float | None:
        """The gradients' Lipschitz constant, if one was given."""
        return self._specification.lipschitz

    @property
    def bounds(self) -> Array:
        """The (low, high) pairs (n, 2) of a box around the feasible set."""
        return np.column_stack(self._domain(None).hull)

    def evaluate(self, X: Any) -> Array:
        """The objectives, penalties included, in the user's signs. Integer variables are rounded first.

        Parameters
        ----------
        X : array of shape (k, n) or (n,)

        Returns
        -------
        array of shape (k, m) or (m,)
        """
        return self._at(X, _values)

    def jacobian(self, X: Any) -> Array:
        """The Jacobians of F alone, in the user's signs.

        Parameters
        ----------
        X : array of shape (k, n) or (n,)

        Returns
        -------
        array of shape (k, m, n) or (m, n)
        """
        return self._at(X, _jacobians)

    def as_it_is_now(self, n_var: int | None = None) -> tuple[Specification, Domain]:
        """What one run of a solver works from. It sees the user's data as it is now."""
        specification = self._specification
        if self._program is not None:
            self._program.require_values()
        if self._remembers_data:  # JAX freezes what a function closes over, and `Paired` keeps Jacobians
            specification = replace(specification, functions=self._read_functions())
        return specification, self._domain(n_var)

    def model(self, near: Array | None = None) -> Model:
        """The problem as the solvers see it, measured around a point (n,), for work outside a run."""
        model = _outline(*self.as_it_is_now(None if near is None else len(near)), near)
        with np.errstate(all="ignore"):
            return model.calibrated(calibrate(model, origin_of(model.domain, near)))

    def _at(self, X: Any, compute: Callable[[Specification, Domain, Array], Array]) -> Array:
        X = checks.floats("X", X, 1, 2, finite=False)
        if X.size == 0:
            raise ValueError("X holds no points")
        specification, domain = self.as_it_is_now(X.shape[-1])
        with np.errstate(all="ignore"):
            values = compute(specification, domain, domain.rounded(np.atleast_2d(X)))
        return values if X.ndim == 2 else values[0]

    def _domain(self, n: int | None) -> Domain:
        if n is None:
            n = self.n_var
        if n is None:
            raise ValueError("the number of variables is unknown: give the Problem bounds or n_var, or pass x0")
        if self._required_n_var not in (None, n):
            raise ValueError(f"the points have {n} variables, but the problem has {self.n_var}")
        if n in self._domains:
            return self._domains[n]
        lower, upper = np.full(n, self._lower), np.full(n, self._upper)
        domain = Domain(lower, upper, self._sets, self._penalties, self._is_integer, self._program)
        if self._domain_is_fixed:
            self._domains[n] = domain
        return domain

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n_var={self.n_var})"


def _listed(given: Any) -> list:
    return list(given) if isinstance(given, Iterable) else [given]


def _outline(specification: Specification, domain: Domain, near: Array | None) -> Model:
    return outline(specification, domain, Workers(), Budget(), origin_of(domain, near))


def _values(specification: Specification, domain: Domain, X: Array) -> Array:
    try:
        F = specification.as_table(specification.functions.fun(X), len(X), specification.n_obj) * specification.signs
    except NothingReturned:  # at these points. The outline raises it again if that is so everywhere
        F = np.full((len(X), _outline(specification, domain, None).m), np.nan)
    return (F + domain.penalty(X) if domain.penalties else F) * specification.signs


def _jacobians(specification: Specification, domain: Domain, X: Array) -> Array:
    model = _outline(replace(specification, nonlinear=[]), domain, X[0])
    if model.is_differenced:
        model = model.calibrated(calibrate(model, X[0]))
    return model.raw_jacobian(X) * specification.signs.reshape(-1, 1)


def _agreed(what: str, **sizes: int | None) -> int | None:
    """The one size on which all the arguments that have a size agree."""
    given = {name: size for name, size in sizes.items() if size is not None}
    if len(set(given.values())) > 1:
        told = ", ".join(f"{name} gives {size}" for name, size in given.items())
        raise ValueError(f"the arguments disagree on the number of {what}: {told}")
    return next(iter(given.values()), None)
