"""From goals that have stopped to points, each with the status that it has earned."""

from dataclasses import dataclass

import numpy as np

from ..criticality import certify
from ..model.model import Model
from ..points import Points
from ..status import Status
from ..support.arrays import Array, Batch, count, finite_rows, keep, largest
from . import settings
from .curvature import Curvature
from .iterates import Iterates, differentiate, evaluate, is_feasible


@dataclass
class Outcomes(Batch):
    """Where goals have ended."""

    points: Points
    curvature: Curvature
    label: Array  # (k,), as the goal had it
    reference: Array  # (k, m), likewise
    is_term: Array  # (k, m): the objectives that it minimised
    tolerance: Array  # (k,)


def uncertified(model: Model, iterates: Iterates) -> Outcomes:
    """The iterates as they stand: running, infeasible or broken."""
    m = model.m
    points = Points.new(iterates.X, iterates.values[:, :m])
    points.nit = iterates.nit
    points.status = np.where(iterates.is_broken, Status.NON_FINITE.value, points.status)
    if model.nonlinear:
        c = iterates.values[:, m:]
        points.violation = np.where(finite_rows(c), model.violations(c).max(axis=1, initial=0.0), np.inf)
        points.status = np.where(is_feasible(model, iterates), points.status, Status.INFEASIBLE.value)
    goal = iterates.goal
    return Outcomes(
        points, iterates.curvature, iterates.label, goal.reference[:, :m], goal.is_term[:, :m] > 0, goal.tolerance
    )


def conclude(
    model: Model, stopped: Iterates, tol: float, may_evaluate: bool = True
) -> tuple[Outcomes, Iterates | None]:
    """Certify the goals that have stopped. Returns the outcomes of those that are done, and any that get another try.

    Without ``may_evaluate`` nothing is evaluated, and what cannot be certified so still counts as running.
    """
    outcomes = uncertified(model, stopped)
    points = outcomes.points
    weights = stopped.weights * points.running[:, None]  # the others are not worth a Jacobian
    certificate = certify(model, stopped.X, stopped.values, stopped.J, weights, tol, may_evaluate=may_evaluate)
    failure = np.where(
        certificate.is_flat, Status.FLAT.value, (Status.STALLED if may_evaluate else Status.RUNNING).value
    )
    earned = np.where(certificate.criticality <= tol, Status.CONVERGED.value, failure)
    points.status = np.where(points.running, earned, points.status)
    points.criticality = certificate.criticality
    points.weights = certificate.weights

    # The estimate may have been too hopeful. A goal that is stuck gets one more try, at something easier.
    is_stuck = stopped.is_stuck
    is_infeasible = points.status == Status.INFEASIBLE.value
    has_nothing_easier = stopped.is_at_a_kink | (is_stuck & (stopped.goal.tolerance == np.inf))
    if count(is_stuck):
        has_nothing_easier &= ~largest(_is_near_zero(model, stopped.X))
    again = ((points.status == Status.STALLED.value) & ~has_nothing_easier) | (is_infeasible & ~stopped.is_broken)
    again &= (stopped.refusals < np.where(is_stuck, 1, settings.MOST_REFUSALS)) & may_evaluate
    if not count(again):
        return outcomes, None
    return outcomes.take(~again), _another_try(model, stopped.take(again), is_stuck[again], is_infeasible[again])


def _another_try(model: Model, iterates: Iterates, is_stuck: Array, is_infeasible: Array) -> Iterates:
    """A stuck goal settles for any critical point. An infeasible one drops its objectives, to restore feasibility."""
    iterates, has_moved = _at_zero(model, iterates, is_stuck & ~is_infeasible)
    goal = iterates.goal
    keeps_row = ~is_infeasible[:, None] | (np.arange(goal.blend.shape[1]) >= model.m)
    return iterates.replace(
        goal=goal.replace(
            blend=goal.blend * keeps_row[:, :, None], tolerance=np.where(is_stuck & ~has_moved, np.inf, goal.tolerance)
        ),
        radius=np.maximum(iterates.radius, settings.RADIUS_AFTER_REFUSAL),
        curvature=iterates.curvature.replace(step_size=np.where(is_stuck, np.inf, iterates.curvature.step_size)),
        lipschitz=iterates.lipschitz * is_stuck,  # which is what made the estimate hopeful
        last_step=iterates.nit + settings.STEPS_AFTER_REFUSAL,
        refusals=iterates.refusals + 1,
        stalls=np.zeros(len(is_stuck), int),
        kink_steps=np.zeros(len(is_stuck), int),
    )


def _is_near_zero(model: Model, X: Array) -> Array:
    domain = model.domain
    may_be_zero = (domain.lower < 0) & (domain.upper > 0) & (not domain.sets)
    return may_be_zero & (X != 0) & (np.abs(X) < settings.KINK_STEP * model.unit)


def _at_zero(model: Model, iterates: Iterates, is_stuck: Array) -> tuple[Iterates, Array]:
    """Stuck goals with their tiny variables at zero, where the kinks of abs and norms lie, and which (k,) those are."""
    is_tiny = _is_near_zero(model, iterates.X) & is_stuck[:, None]
    rows = np.flatnonzero(largest(is_tiny))
    if len(rows):
        X = np.where(is_tiny[rows], 0.0, iterates.X[rows])
        values = evaluate(model, X)
        rows, X, values = keep(finite_rows(values), rows, X, values)
    if len(rows):
        J, J_rough, is_broken = differentiate(model, X, values)
        iterates = iterates.with_rows(
            rows, X=X, values=values, J=J, J_rough=J_rough, is_broken=is_broken, lipschitz=0.0
        )
    return iterates, largest(is_tiny)
