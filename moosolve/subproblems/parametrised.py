"""A `ConvexProgram`'s goals as one cvxpy problem, for integer variables and for solvers other than Clarabel."""

import warnings

import numpy as np

from ..geometry.clarabel import Outcome
from ..geometry.convex_program import ConvexProgram
from ..support.arrays import Array

MAGNIFIED = 1e3  # the rows, so that a solver's absolute tolerances do not hide their augmentation


class Parametrised:
    """Minimise the largest term of ``blend @ (F − reference)``, while the limits stay below 0."""

    def __init__(self, program: ConvexProgram) -> None:
        import cvxpy as cp

        m = len(program.objectives)
        self._program = program
        self._blend, self._ceiling, self._share = cp.Parameter((m, m)), cp.Parameter(m), cp.Parameter(m)
        self._factor = cp.Parameter(m, nonneg=True)  # of each objective, since solvers' tolerances are absolute
        self._level = cp.Variable()
        bounds = cp.Variable(m)
        self._rows = self._blend @ bounds <= self._ceiling + self._share * self._level
        above = [self._factor[i] * f <= bounds[i] for i, f in enumerate(program.objectives)]
        self._problem = cp.Problem(cp.Minimize(self._level), [self._rows, *above, *program.rules])
        self._options: dict = {"solver": program.solver}
        if program.solver is None and program.is_discrete and program.is_linear:
            self._options = {"solver": cp.HIGHS, "mip_rel_gap": 0.0}
        elif program.solver is None and not program.is_discrete:
            self._options = {"solver": cp.CLARABEL}

    def solve(self, blend: Array, reference: Array, is_term: Array, is_limit: Array) -> Outcome:
        import cvxpy as cp

        self._factor.value = MAGNIFIED * np.diag(blend)
        self._blend.value = blend / np.diag(blend) * (is_term | is_limit)[:, None]
        self._ceiling.value = self._blend.value @ (self._factor.value * reference)
        self._share.value = 1.0 * is_term
        with warnings.catch_warnings(action="ignore"):  # "inaccurate" shows in the criticality
            try:
                self._problem.get_problem_data(self._options["solver"])
            except cp.SolverError as error:
                advice = "name another solver, or install one such as SCIP"
                raise ValueError(f"the objectives cannot be solved for as constraints: {advice}. {error}") from None
            try:
                self._problem.solve(warm_start=False, **self._options)
            except cp.SolverError:
                return "failed"
        status = self._problem.status.removesuffix("_inaccurate")
        if status.startswith("infeasible") and not self._has_a_point():
            return "infeasible"
        return "optimal" if status == "optimal" else "unbounded" if status.endswith("unbounded") else "failed"

    @property
    def x(self) -> Array:
        return self._program.x

    @property
    def values(self) -> Array:
        return np.array([f.value for f in self._program.objectives], float)

    @property
    def level(self) -> float:
        return float(self._level.value) / MAGNIFIED

    @property
    def multipliers(self) -> Array:
        """Of the rows (m,), or NaN with integers."""
        duals = self._rows.dual_value
        return np.full(self._rows.size, np.nan) if duals is None else duals * self._blend.value.any(axis=1)

    def _has_a_point(self) -> bool:
        import cvxpy as cp

        return cp.Problem(cp.Minimize(0), self._program.rules).solve(**self._options) == 0
