"""From a run's points to the result that the user sees."""

import numpy as np

from ..model.budget import Budget
from ..model.specification import Specification
from ..points import Points
from ..results.result import Result
from ..status import Status
from ..support.arrays import Array


def as_result(points: Points, message: str, specification: Specification, budget: Budget) -> Result:
    """The points in the user's signs, and in arrays of their own."""
    m = points.F.shape[1]
    return Result(
        X=points.X.copy(),
        F=points.F * specification.signs + 0.0,  # which turns −0 into 0
        status=points.status,
        criticality=points.criticality.copy(),
        violation=points.violation,
        nit=points.nit.copy(),
        weights=points.weights.copy(),
        nfev=budget.nfev,
        njev=budget.njev,
        ngrad=budget.ngrad,
        message=message,
        names=specification.names_of(m),
        maximize=np.broadcast_to(specification.maximize, m).copy(),
        variable_names=specification.variable_names,
    )


def unevaluated(X: Array, specification: Specification, budget: Budget) -> Result:
    """The result of a run that was stopped before it had evaluated its starts X."""
    points = Points.new(X, np.full((len(X), specification.n_obj or 1), np.nan))
    points.status[:] = Status.STOPPED
    return as_result(points, "Stopped before the first step.", specification, budget)
