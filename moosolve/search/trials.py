"""Evaluating candidates, and keeping all that a turn has evaluated."""

import numpy as np

from ..model.calling import OutOfBudget
from ..model.model import Model
from ..model.units import exploring_length
from ..status import Status
from ..support.arrays import Array, finite_rows, or_one
from .population import Sample

EQUAL, AT_MOST = 1e-9, 1e-13  # an equality holds within this, and an inequality within that: room for rounding
BAND = 0.01  # of its scale: how near an equality counts as on it, where descent will finish the job


class Trials:
    """The model as the sources see it. ``scales`` (r − m,) make the constraints' violations comparable."""

    def __init__(self, model: Model, scales: Array) -> None:
        self.model = model
        self.scales = scales
        self.length = exploring_length(model)  # (n,): how far a variable may be thrown
        self._band = BAND * model.equality * model.needs_descent
        self.count = 0  # of candidates, whether or not they had been evaluated before
        self.X: list[Array] = []
        self.values: list[Array] = []

    def __call__(self, X: Array) -> Sample:
        """The candidates, brought into the set, with their values. Raises once the run's plan is spent."""
        budget = self.model.budget
        X = self.model.subproblems.project(X)
        budget.in_hand.append(X)
        values = self.model.joint_values(X[: int(min(len(X), max(budget.left, 0)))])
        if len(values) < len(X):
            if budget.left <= 0:
                raise OutOfBudget(Status.MAX_EVAL)
            return Sample.join([self._noted(X[: len(values)], values), self(X[len(values) :])])  # some were known
        return self._noted(X, values)

    def judged(self, X: Array, values: Array) -> Sample:
        """Points and their r functions' values, true or predicted, as a sample."""
        model = self.model
        violation = np.where(finite_rows(values), 0.0, np.inf)
        if model.nonlinear:
            violation = np.fmax(
                violation, np.maximum(excess(model, values) / self.scales - self._band, 0.0).sum(axis=1)
            )
        F = values[:, : model.m]
        if (window := model.window) is None:
            return Sample(X, F, violation)
        above = np.maximum(F - window.ceiling, 0.0) / or_one(np.abs(np.nan_to_num(window.ceiling)))
        return Sample(X, np.maximum(F, window.floor), violation + np.nan_to_num(above).sum(axis=1))

    def _noted(self, X: Array, values: Array) -> Sample:
        self.count += len(X)
        self.X.append(X)
        self.values.append(values)
        return self.judged(X, values)


def excess(model: Model, values: Array) -> Array:
    """By how much (k, r − m) the constraints are violated, beyond rounding."""
    return np.maximum(model.violations(values[:, model.m :]) - np.where(model.equality, EQUAL, AT_MOST), 0.0)


def constraint_scales(model: Model, values: Array) -> Array:
    """The usual size (r − m,) of each constraint among some values (k, r)."""
    c = np.abs(values[:, model.m :])
    return or_one(np.median(np.where(np.isfinite(c), c, 0.0), axis=0))
