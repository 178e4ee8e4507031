"""A pymoo problem's functions, in the form that `Problem` takes."""

from typing import Any

import numpy as np

from ..arrays import Array


class _Evaluations:
    """pymoo computes objectives and constraints together, so the last batch serves both."""

    def __init__(self, problem: Any) -> None:
        self.problem = problem
        self.last: tuple[Array, list[Array]] = (np.empty(0), [])

    def _all(self, X: Array) -> list[Array]:
        last = self.last
        if not np.array_equal(X, last[0]):
            self.last = last = (X.copy(), self.problem.evaluate(X, return_values_of=["F", "G", "H"]))
        return last[1]

    def objectives(self, X: Array) -> Array:
        return self._all(X)[0]

    def constraints(self, X: Array) -> Array:
        return np.concatenate(self._all(X)[1:], axis=-1)


def pymoo_arguments(problem: Any) -> dict[str, Any]:
    """The keyword arguments of `Problem` that describe a pymoo problem."""
    from scipy.optimize import Bounds, NonlinearConstraint

    if not hasattr(problem, "n_ieq_constr"):
        raise TypeError(f"from_pymoo needs a pymoo Problem, not {type(problem).__name__}")
    if getattr(problem, "vars", None) or not np.issubdtype(problem.vtype or float, np.floating):
        raise ValueError("this pymoo problem has integer or mixed variables, which have no gradients: use pymoo")
    functions = _Evaluations(problem)
    lower = np.repeat([-np.inf, 0.0], [problem.n_ieq_constr, problem.n_eq_constr])
    return {
        "fun": functions.objectives,
        "bounds": Bounds(-np.inf if problem.xl is None else problem.xl, np.inf if problem.xu is None else problem.xu),
        "n_var": problem.n_var,
        "constraints": NonlinearConstraint(functions.constraints, lower, 0.0) if len(lower) else (),
        "vectorized": True,
    }
