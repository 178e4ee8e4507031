"""The sparse SQP method's line search: on the ℓ1 merit function, with second-order corrections."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..model.model import Model
from ..sqp import evaluate, settings
from ..support.arrays import Array, clip, norm, or_one
from .local import Local
from .subproblem import Step, Subproblem

MOST_CORRECTIONS = 3
SHORTEST = 1e-6  # share of a step
SOLVER_ERROR = 1e-9  # in spans: by which an interior-point method's step may raise the merit function


@dataclass(frozen=True)
class Arrival:
    x: Array
    values: Array
    step: Step  # perhaps a corrected one
    t: float  # the share of it that was taken
    gain: float  # in the merit function


class Merit:
    """The worst term, plus each violation times its penalty parameter."""

    def __init__(self, model: Model, local: Local, subproblem: Subproblem, step: Step, last_penalty: Array) -> None:
        self.model, self.local, self.subproblem, self.step = model, local, subproblem, step
        self.target = target = subproblem.target
        self.penalty = self._penalty_parameters(last_penalty) if step.prices is None else step.prices
        self._offsets = target.offsets(local.F)
        self.now = self(local.values)
        errors = np.concatenate([target.blend @ local.errors[: model.m], local.errors[model.m :]])
        self.noise = settings.ERROR_MARGIN * (errors[: model.m] @ target.is_term + errors @ self.penalty)

    def __call__(self, values: Array) -> float:
        m = self.model.m
        rows = self._offsets + self.target.blend @ (values[:m] - self.local.F)
        violations = np.concatenate([np.maximum(rows, 0.0), self.model.violations(values[m:])])
        return float(rows[self.target.is_term].max() + self.penalty @ violations)

    def search(self) -> Arrival:
        """Try the full step and corrections of it, and then backtrack."""
        model, step = self.model, self.step
        promised = settings.ARMIJO * max(self.now - step.level - self.penalty @ step.violations, 0.0)
        allowance = self.noise + SOLVER_ERROR * (step.of_region.gap > 0)

        def passes(arrival: Arrival) -> bool:
            return arrival.gain + allowance >= arrival.t * promised

        arrival = self._tried(step, 1.0)
        is_worth_more = model.nonlinear and model.is_differenced  # then values are cheap beside a Jacobian
        for _ in range(MOST_CORRECTIONS):
            if arrival.gain == -np.inf or (passes(arrival) and not is_worth_more):
                break
            corrected = self._corrected(arrival)
            if corrected is None or (better := self._tried(corrected, 1.0)).gain <= arrival.gain:
                break
            arrival = better
        t = 1.0
        while not passes(arrival):
            t *= settings.BACKTRACK
            if t < SHORTEST:
                return Arrival(self.local.x, self.local.values, step, 0.0, 0.0)
            arrival = self._tried(step, t)
        return arrival

    def _tried(self, step: Step, t: float) -> Arrival:
        model = self.model
        x = model.subproblems.landed(self.local.x + t * step.y[: model.domain.n] * model.unit)
        values = evaluate(model, x[None])[0]
        return Arrival(x, values, step, t, self.now - self(values) if np.isfinite(values).all() else -np.inf)

    def _corrected(self, arrival: Arrival) -> Step | None:
        """The step if the linear models had their errors at its end as constant terms, unless that is far off."""
        model, local = self.model, self.local
        y = arrival.step.y[: model.domain.n]
        error = model.smooth_values(arrival.x[None])[0] - (local.F - local.penalties) - local.G @ y
        shifted = replace(
            self.subproblem,
            offsets=self.subproblem.offsets + self.target.blend @ error,
            constraints=local.linearised(model, arrival.values[model.m :] - local.C @ y),
        )
        step = shifted.solved(arrival.step.sides, is_elastic=self.step.prices is not None)
        return None if isinstance(step, str) or norm(step.y[: len(y)] - y) > norm(y) else step

    def _penalty_parameters(self, last: Array) -> Array:
        """Above the multipliers, so that the merit function is exact."""
        step, m = self.step, self.model.m
        if not (self.model.nonlinear or self.target.is_limit.any()):
            return np.zeros(m)
        slopes = np.concatenate([norm(self.subproblem.slopes), self.local.C.row_norms()])
        pull = step.w * self.target.is_term @ slopes[:m] / np.sqrt(len(slopes))
        multipliers = np.abs(np.concatenate([step.w, step.of_constraints]))
        least = settings.PENALTY_FACTOR * multipliers + settings.PENALTY_FLOOR * pull / or_one(slopes)
        penalty = clip(settings.PENALTY_DECAY * last, least, settings.PENALTY_EXCESS * least)
        penalty[:m] *= self.target.is_limit
        return penalty
