"""Calling Clarabel, the interior-point solver behind every cvxpy problem here."""

import warnings
from typing import Any, Literal

Outcome = Literal["optimal", "infeasible", "unbounded", "failed"]

ACCURATE = 1e-10  # steps are differences of points, so they need more digits than Clarabel's default gives
STANDARD = 1e-8  # Clarabel's default tolerance
ACCEPTABLE = 1e-7  # an answer that stalls short of its aim is kept if it meets this
REGULARISATION = 1e-8  # of the KKT matrix; Clarabel's default
STRONG_REGULARISATION = 1e-7  # steadier, at the cost of the last digits


def attempts(tolerance: float) -> list[tuple[float, float]]:
    """Tolerances and regularisations. Aiming high can carry the solver past a good answer into numerical trouble."""
    return [(tolerance, REGULARISATION), (STANDARD, STRONG_REGULARISATION)]


def settings_for(tolerance: float, regularisation: float) -> dict[str, float]:
    names = ("tol_gap_abs", "tol_gap_rel", "tol_feas")
    reduced = {f"reduced_{name}": ACCEPTABLE for name in names}
    return dict.fromkeys(names, tolerance) | reduced | {"static_regularization_constant": regularisation}


def solve_checked(problem: Any, tolerance: float = ACCURATE) -> Outcome:
    """Solve a cvxpy problem accurately, and say how that went."""
    outcomes = (_attempt(problem, *settings) for settings in attempts(tolerance))
    return next((outcome for outcome in outcomes if outcome != "failed"), "failed")


def _attempt(problem: Any, tolerance: float, regularisation: float) -> Outcome:
    import cvxpy as cp

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # "inaccurate" still meets the reduced tolerances
        try:
            problem.solve(solver=cp.CLARABEL, warm_start=False, **settings_for(tolerance, regularisation))
        except cp.SolverError:
            return "failed"
    status = problem.status.removesuffix("_inaccurate")
    return status if status in ("optimal", "infeasible", "unbounded") else "failed"
