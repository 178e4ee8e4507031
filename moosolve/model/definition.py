"""`Problem`'s arguments, checked and put into one form."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ..geometry.penalties import Penalty
from ..geometry.sets import Polytope, Set
from ..support import checks
from ..support.arrays import Array
from .autodiff import from_autograd, from_jax, from_torch
from .calling import Function
from .paired import Paired


@dataclass(frozen=True)
class Functions:
    """The smooth part of the objectives, and whichever derivatives are known."""

    fun: Function
    jac: Function | None
    weighted_grad: Function | None


def read_functions(fun: Any, jac: Any, weighted_grad: Any, vectorized: bool) -> Functions:
    """Wrap the functions, and derive what autograd, JAX or PyTorch is asked for."""
    library = checks.choice("jac", jac, ["autograd", "jax", "torch"]) if isinstance(jac, str) else None
    evaluations = None
    if jac is True:
        _check_callable("with jac=True, fun", fun)
        paired = Paired(fun, vectorized)
        fun, jac, evaluations = paired.values, paired.jacobian, paired.calls_for
    if jac is False:
        jac = None
    if isinstance(fun, list | tuple):
        fun = _stacked("fun", fun, vectorized, library)
    if isinstance(jac, list | tuple):
        jac = _stacked("jac", jac, vectorized, library)
    _check_callable("fun", fun)
    if jac is not None and library is None:
        _check_callable("jac", jac)
    if weighted_grad is not None:
        _check_callable("weighted_grad", weighted_grad)
    if library == "autograd":
        fun, jac, weighted_grad = from_autograd(fun, vectorized)
    elif library == "jax":
        fun, jac, weighted_grad = from_jax(fun, vectorized)
        vectorized = True
    elif library == "torch":
        fun, jac, weighted_grad = from_torch(fun, vectorized)
    return Functions(
        fun if isinstance(fun, Function) else Function("fun", fun, vectorized),
        None if jac is None else Function("the Jacobian jac", jac, vectorized, evaluations=evaluations),
        None if weighted_grad is None else Function("weighted_grad", weighted_grad, vectorized),
    )


def _check_callable(name: str, given: Any) -> None:
    if not callable(given):
        raise TypeError(f"{name} must be a function, not {given!r:.60}")


def _stacked(name: str, parts: list | tuple, vectorized: bool, library: str | None) -> Callable:
    """One function from a function for each objective, where None stands for zero."""
    if not parts or not all(part is None or callable(part) for part in parts):
        raise TypeError(f"{name} must be a function, or a list with a function or None for each objective")

    def stacked(x: Any, *extra: Any) -> Any:
        if library == "torch":
            return [x.new_zeros(x.shape[:-1]) if part is None else part(x.clone()) for part in parts]
        shape = x.shape if name == "jac" else x.shape[:-1]
        values = [np.zeros(shape) if part is None else part(_own(x), *extra) for part in parts]
        if not vectorized:
            return None if any(value is None for value in values) else values
        arrays = import_module(f"{library}.numpy") if library else np
        try:
            return arrays.stack(values, axis=1)
        except ValueError:
            raise ValueError(f"with vectorized=True each function in {name} must return shape {shape}") from None

    return stacked


def _own(x: Any) -> Any:
    """A copy, so that one objective cannot change what the next one sees. Traced arrays cannot be changed."""
    return x.copy() if isinstance(x, np.ndarray) else x


def read_constraints(constraints: Any) -> tuple[list[Set], list[Any]]:
    """The convex sets, and SciPy's nonlinear constraints."""
    sets: list[Set] = []
    nonlinear = []
    for each in constraints if isinstance(constraints, list | tuple) else [constraints]:
        if isinstance(each, Set):
            sets.append(each)
        elif isinstance(each, Mapping):
            nonlinear.append(_from_dict(each))
        elif hasattr(each, "lb") and hasattr(each, "A"):
            _refuse_keep_feasible(each)
            sets.append(Polytope(each))
        elif hasattr(each, "lb") and hasattr(each, "fun"):
            _refuse_keep_feasible(each)
            nonlinear.append(each)
        elif each is not None:
            raise TypeError(
                "constraints must be Simplex(), Ball(...), L1Ball(...), ConvexSet(...), or SciPy's "
                f"LinearConstraint, NonlinearConstraint or dicts, not {each!r:.60}"
            )
    return sets, nonlinear


def _from_dict(given: Mapping) -> Any:
    """SciPy's older form, in which an inequality is ``fun(x, *args) ≥ 0``."""
    from scipy.optimize import NonlinearConstraint

    if unknown := set(given) - {"type", "fun", "jac", "args"}:
        raise ValueError(f"a constraint's dict has the key {unknown.pop()!r}; the keys are type, fun, jac and args")
    kind = checks.choice("a constraint's 'type'", str(given.get("type")).lower(), ["eq", "ineq"])
    _check_callable("a constraint's 'fun'", given.get("fun"))
    arguments = tuple(given.get("args", ()))
    fun = partial(_with_arguments, given["fun"], arguments)
    jac = partial(_with_arguments, given["jac"], arguments) if callable(given.get("jac")) else "3-point"
    return NonlinearConstraint(fun, 0.0, 0.0 if kind == "eq" else np.inf, jac)


def _with_arguments(function: Callable, arguments: tuple, x: Array) -> Any:
    return function(x, *arguments)


def _refuse_keep_feasible(constraint: Any) -> None:
    """As in SciPy, the flag means nothing for an equality."""
    kept = getattr(constraint, "keep_feasible", False)
    if np.any(kept) and np.logical_and(kept, np.not_equal(constraint.lb, constraint.ub)).any():
        raise ValueError(
            f"{type(constraint).__name__}'s keep_feasible=True cannot be honoured: only bounds hold at every call. "
            "Leave it out, and return NaN where a function is undefined"
        )


def read_penalties(penalty: Any) -> list[Penalty | None]:
    """One entry for each objective, or a single one for all."""
    penalties = list(penalty) if isinstance(penalty, list | tuple) else [penalty]
    if not penalties or not all(G is None or isinstance(G, Penalty) for G in penalties):
        raise TypeError("penalty must be L1(...), Robust(...) or ConvexPenalty(...), or a list of them and None")
    return penalties
