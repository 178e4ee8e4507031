"""A pymoo problem's functions, in the form that `Problem` takes."""

import copy
import os
from functools import partial
from typing import Any

import numpy as np

from ..support.arrays import Array
from .calling import KEYS, Function


def pymoo_arguments(problem: Any) -> dict[str, Any]:
    """The keyword arguments of `Problem` that describe a pymoo problem."""
    from scipy.optimize import Bounds

    if not hasattr(problem, "n_ieq_constr"):
        raise TypeError(f"from_pymoo needs a pymoo Problem, not {type(problem).__name__}")
    if variables := _variables(problem):
        lower, upper, integrality = zip(*map(_range, variables.values()), strict=True)
    else:
        integrality = _is_whole(problem.vtype or float)
        lower, upper = (0, 1) if problem.vtype is bool else (problem.xl, problem.xu)
    return {
        "fun": Function("the pymoo problem", partial(_evaluate, problem), True, _timed_batch(problem)),
        "bounds": Bounds(_ends(lower, -np.inf), _ends(upper, np.inf)),
        "n_var": problem.n_var,
        "integrality": integrality,
        "vectorized": True,
    }


def _is_whole(vtype: Any) -> bool:
    return not np.issubdtype(vtype, np.floating)


def _range(variable: Any) -> tuple[Any, Any, bool]:
    """The bounds of one of pymoo's variables, and whether it is an integer. A choice is the number of its option."""
    if hasattr(variable, "options"):
        return 0, len(variable.options) - 1, True
    lower, upper = (0, 1) if variable.vtype is bool else variable.bounds
    return lower, upper, _is_whole(variable.vtype)


def _value(variable: Any, x: float) -> Any:
    return variable.options[int(x)] if hasattr(variable, "options") else variable.vtype(x)


def _variables(problem: Any) -> dict[str, Any]:
    """The variables by name, if the problem was given ``vars=``."""
    return getattr(problem, "vars", None) or {}


def _ends(ends: Any, no_bound: float) -> Array:
    """pymoo's ``xl`` or ``xu``, in which None, or the NaN that pymoo makes of it, is no bound."""
    ends = np.array(ends, float)
    return np.where(np.isnan(ends), no_bound, ends)


def _timed_batch(problem: Any) -> int | None:
    """How many points an elementwise problem evaluates in the time of one."""
    from pymoo.core.problem import LoopedElementwiseEvaluation

    if not problem.elementwise:
        return None
    is_serial = isinstance(problem.elementwise_runner, LoopedElementwiseEvaluation)
    return 1 if is_serial else os.cpu_count()


def _evaluate(problem: Any, X: Array) -> dict[str, Array]:
    """The objectives, inequalities and equalities. The problem gets its variables in their own types."""
    if variables := _variables(problem):
        X = np.array([{name: _value(v, x[j]) for j, (name, v) in enumerate(variables.items())} for x in X])
    elif _is_whole(problem.vtype or float):
        X = X.astype(problem.vtype)
    if problem.replace_nan_values_by is not None:
        problem = _keeping_nan(problem)
    return problem.evaluate(X, return_values_of=list(KEYS), return_as_dictionary=True)


def _keeping_nan(problem: Any) -> Any:
    """A twin that puts no stand-in for NaN, which would pass for a plateau. The original still does the work."""
    twin = copy.copy(problem)
    vars(twin).update(vars(problem), replace_nan_values_by=None, do=problem.do)
    return twin
