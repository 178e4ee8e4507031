"""`Problem`'s arguments, checked and put into one form."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from .. import checks
from ..arrays import Array
from ..geometry.penalties import Penalty
from ..geometry.sets import Polytope, Set
from .autodiff import from_autograd, from_jax
from .calling import Function


@dataclass(frozen=True)
class Functions:
    """The smooth part of the objectives, and whichever derivatives are known."""

    fun: Function
    jac: Function | None
    weighted_grad: Function | None


def read_functions(fun: Any, jac: Any, weighted_grad: Any, vectorized: bool) -> Functions:
    """Wrap the functions, and derive what autograd or JAX is asked for."""
    library = checks.choice("jac", jac, ["autograd", "jax"]) if isinstance(jac, str) else None
    if isinstance(fun, list | tuple):
        fun = _stacked("fun", fun, vectorized, library)
    if isinstance(jac, list | tuple):
        jac = _stacked("jac", jac, vectorized, library)
    for name, given in (("fun", fun), ("jac", None if library else jac), ("weighted_grad", weighted_grad)):
        if not callable(given) and (given is not None or name == "fun"):
            raise TypeError(f"{name} must be a function, not {given!r:.60}")
    if library:
        fun, jac, weighted_grad = (from_jax if library == "jax" else from_autograd)(fun, vectorized)
        vectorized = vectorized or library == "jax"
    return Functions(
        Function("fun", fun, vectorized),
        None if jac is None else Function("the Jacobian jac", jac, vectorized),
        None if weighted_grad is None else Function("weighted_grad", weighted_grad, vectorized),
    )


def _stacked(name: str, parts: list | tuple, vectorized: bool, library: str | None) -> Callable:
    """One function from a function for each objective, where None stands for zero."""
    if not parts or not all(part is None or callable(part) for part in parts):
        raise TypeError(f"{name} must be a function, or a list with a function or None for each objective")
    arrays = cache(lambda: __import__(library, fromlist=["numpy"]).numpy if library else np)

    def stacked(x: Array, *extra: Any) -> Any:
        shape = x.shape if name == "jac" else x.shape[:-1]
        # Plain arrays are copied, so that one objective cannot change what the next one sees.
        own = x.copy if isinstance(x, np.ndarray) else lambda: x
        values = [np.zeros(shape) if part is None else part(own(), *extra) for part in parts]
        if not vectorized:
            return values
        try:
            return arrays().stack(values, axis=1)
        except ValueError:
            raise ValueError(f"with vectorized=True each function in {name} must return shape {shape}") from None

    return stacked


def read_constraints(constraints: Any) -> tuple[list[Set], list[Any]]:
    """The convex sets, and SciPy's nonlinear constraints."""
    sets, nonlinear = [], []
    for each in constraints if isinstance(constraints, list | tuple) else [constraints]:
        if isinstance(each, Set):
            sets.append(each)
        elif hasattr(each, "lb") and hasattr(each, "A"):
            sets.append(Polytope(each))
        elif hasattr(each, "lb") and hasattr(each, "fun"):
            nonlinear.append(each)
        elif each is not None:
            raise TypeError(
                "constraints must be Simplex(), Ball(...), L1Ball(...), ConvexSet(...), or SciPy's "
                f"LinearConstraint or NonlinearConstraint, not {each!r:.60}"
            )
    return sets, nonlinear


def read_penalties(penalty: Any) -> list[Penalty | None]:
    """One entry for each objective, or a single one for all."""
    penalties = list(penalty) if isinstance(penalty, list | tuple) else [penalty]
    if not penalties or not all(G is None or isinstance(G, Penalty) for G in penalties):
        raise TypeError("penalty must be L1(...), Robust(...) or ConvexPenalty(...), or a list of them and None")
    return penalties
