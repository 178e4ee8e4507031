"""The description of a multi-objective problem."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .. import checks
from ..arrays import Array
from ..geometry.bounds import read_bounds
from ..geometry.domain import Domain
from ..geometry.sets import Polytope
from .definition import read_constraints, read_functions, read_penalties
from .evaluator import Evaluator, Specification
from .inspection import generic_points, learn_precision
from .pymoo_adapter import pymoo_arguments

MOST_VARIABLES = 10_000_000


class Problem:
    """Minimise, or maximise, m objectives ``F(x) + G(x)`` of n variables.

    Parameters
    ----------
    fun : callable or list
        The smooth part F: ``x (n,) -> (m,)``, or a list of m scalar functions in which None means the
        penalty alone.
    jac : callable, list, "autograd" or "jax", optional
        ``x -> (m, n)``, or a list of m gradients. By default, finite differences.
    bounds : (low, high) pairs or scipy.optimize.Bounds, optional
        None or inf means no bound. One pair with ``n_var`` stands for every variable. The functions are
        never called outside. Bounds also give each variable its scale.
    n_var : int, optional
        Needed only where neither ``bounds`` nor ``x0`` tells it.
    constraints : one or a list
        `Simplex`, `Ball`, `L1Ball`, `ConvexSet`, and SciPy's ``LinearConstraint`` and
        ``NonlinearConstraint``.
    penalty : Penalty or list of m, optional
        The convex part G: `L1`, `Robust` or `ConvexPenalty`, with None for zero. It always worsens its
        objective, so a maximised one is F − G.
    names : m strings, optional
        For tables, plots and files. Put units in them.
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
        penalty: Any = None,
        names: Sequence[str] | None = None,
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
        self._domains: dict[int, Domain] = {}
        if isinstance(names, str):
            raise TypeError("names must be a list with one string for each objective")
        if sampler is not None and not (callable(sampler) and callable(jac)):
            raise TypeError("sampler must be a function, and needs a function jac(x, batch=None)")
        flags = checks.flags("maximize", False if maximize is None else maximize)
        constants = None if lipschitz is None else checks.floats("lipschitz", lipschitz, 0, 1)

        self.n_var = _agreed(
            "variables",
            n_var=None if n_var is None else checks.count("n_var", n_var, 1, MOST_VARIABLES),
            bounds=self._lower.size if self._lower.ndim else None,
            LinearConstraint=next((s.A.shape[1] for s in self._sets if isinstance(s, Polytope)), None),
        )
        lists = {"fun": fun, "jac": jac, "penalty": penalty}
        self._specification = Specification(
            functions=read_functions(fun, jac, weighted_grad, vectorized),
            nonlinear=nonlinear,
            vectorized=vectorized,
            n_obj=_agreed(
                "objectives",
                **{name: len(given) for name, given in lists.items() if isinstance(given, list | tuple)},
                names=None if names is None else len(names),
                maximize=flags.size if flags.ndim else None,
            ),
            names=None if names is None else tuple(map(str, names)),
            maximize=flags,
            lipschitz=None if constants is None else checks.number("lipschitz", constants.max()),
            check_jac=check_jac and not isinstance(jac, str),
            sampler=sampler,
        )
        if names is not None and len(set(map(str, names))) < len(names):
            raise ValueError(f"names must differ from each other, but are {list(names)}")
        if self.n_var is not None:
            self._domain(self.n_var)

    @classmethod
    def from_pymoo(cls, problem: Any, **options: Any) -> Problem:
        """A pymoo problem with its bounds and constraints, differentiated by finite differences.

        Parameters
        ----------
        problem : pymoo.core.problem.Problem
        **options
            Further arguments of `Problem`, such as ``names``.

        Examples
        --------
        >>> from pymoo.problems import get_problem
        >>> Problem.from_pymoo(get_problem("bnh")).evaluate([[1, 1]]).tolist()
        [[8.0, 32.0]]
        """
        return Problem(**pymoo_arguments(problem) | options)

    @cached_property
    def n_obj(self) -> int:
        """The number of objectives. If no argument tells it, one evaluation does."""
        if self._specification.n_obj is not None:
            return self._specification.n_obj
        evaluator = self.evaluator()
        with np.errstate(all="ignore"):
            return evaluator.values(generic_points(evaluator.domain, 1)).shape[1]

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
        """The objectives (k, m) at the points X (k, n), penalties included, in the user's signs."""
        return self._at(X, lambda evaluator, X: evaluator.values(X) * evaluator.signs)

    def jacobian(self, X: Any) -> Array:
        """The Jacobians (k, m, n) of F alone at the points X (k, n), in the user's signs."""

        def compute(evaluator: Evaluator, X: Array) -> Array:
            if evaluator.functions.jac is None:
                learn_precision(evaluator, generic_points(evaluator.domain, 3, X[0]))
            return evaluator.raw_jacobian(X) * evaluator.signs.reshape(-1, 1)

        return self._at(X, compute)

    def evaluator(self, n_var: int | None = None, workers: Any = None) -> Evaluator:
        """A fresh view of the problem for one run of a solver."""
        return Evaluator(self._specification, self._domain(n_var), workers)

    def _at(self, X: Any, compute: Callable[[Evaluator, Array], Array]) -> Array:
        X = checks.floats("X", X, 1, 2, finite=False)
        if X.size == 0:
            raise ValueError("X holds no points")
        with np.errstate(all="ignore"):
            values = compute(self.evaluator(X.shape[-1]), np.atleast_2d(X))
        return values if X.ndim == 2 else values[0]

    def _domain(self, n: int | None) -> Domain:
        if n is None and (n := self.n_var) is None:
            raise ValueError("the number of variables is unknown: give the Problem bounds or n_var, or pass x0")
        if self.n_var not in (None, n):
            raise ValueError(f"the points have {n} variables, but the problem has {self.n_var}")
        if n not in self._domains:
            lower, upper = np.full(n, self._lower), np.full(n, self._upper)
            self._domains[n] = Domain(lower, upper, self._sets, self._penalties)
        return self._domains[n]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n_var={self.n_var})"


def _agreed(what: str, **sizes: int | None) -> int | None:
    """The one size on which all the arguments that have a size agree."""
    given = {name: size for name, size in sizes.items() if size is not None}
    if len(set(given.values())) > 1:
        told = ", ".join(f"{name} gives {size}" for name, size in given.items())
        raise ValueError(f"the arguments disagree on the number of {what}: {told}")
    return next(iter(given.values()), None)
