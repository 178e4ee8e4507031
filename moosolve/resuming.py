"""Going on from a result, once it is certain that the run is the same one."""

import numpy as np

from .arrays import finite_rows
from .methods.base import Method
from .model.evaluator import Evaluator
from .model.inspection import read_nonlinear
from .points import State
from .results.checkpoint import Checkpoint
from .results.result import Result
from .status import Status


def _refusal(cause: str) -> ValueError:
    return ValueError(f"cannot resume: {cause}. To start a new run from these points, pass the result as x0")


def checkpoint_of(earlier: Result, method: Method, tol: float | None) -> Checkpoint:
    """The result's checkpoint, if this method and tolerance can go on from it."""
    if not isinstance(earlier, Result) or (checkpoint := earlier.checkpoint) is None:
        raise _refusal("that needs the whole result of a run that has begun")
    if checkpoint.method != method.signature():
        raise _refusal(f"the run was made by {checkpoint.method}, not {method.signature()}")
    if tol is not None and tol < checkpoint.tol:
        raise _refusal(f"points have already stopped at tol={checkpoint.tol:g}")
    return checkpoint


def resumed(evaluator: Evaluator, method: Method, earlier: Result, checkpoint: Checkpoint) -> State:
    """Check that the problem is the same one, and carry the counts on."""
    X, domain = earlier.X, evaluator.domain
    slack = earlier.violation + 1e-7 * domain.scale.max()
    if ((X < domain.lower) | (X > domain.upper)).any() or (evaluator.subproblems.violation(X) > slack).any():
        raise _refusal("its points lie outside this problem's set")
    evaluator.eps, evaluator.noise, evaluator.m = checkpoint.eps, checkpoint.noise, evaluator.m or earlier.F.shape[1]
    read_nonlinear(evaluator, X[:3])
    method.check(evaluator)
    feasible = X[earlier.status != Status.INFEASIBLE]
    if evaluator.nonlinear and len(feasible):
        c = evaluator.constraints(feasible)
        if np.where(evaluator.equality, np.abs(c), c).max(initial=0.0) > earlier.violation.max() + 1e-7:
            raise _refusal("its points violate this problem's constraints")

    known = earlier[finite_rows(earlier.F)]
    some = known[: int(min(2, evaluator.max_eval))]
    if len(some):
        F = evaluator.values(some.X) * evaluator.signs
        if F.shape != some.F.shape or (np.abs(F - some.F) > 1e-5 * np.abs(known.F).max(axis=0) + 1e-12).any():
            raise _refusal("this problem gives other values at its points")
    evaluator.max_eval += earlier.nfev
    evaluator.nfev += earlier.nfev
    evaluator.njev, evaluator.ngrad = earlier.njev, earlier.ngrad
    return checkpoint.state
