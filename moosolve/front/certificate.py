"""From finished work to points, each with the status that it has earned."""

import numpy as np

from ..arrays import TINY, Array, clip, combine, dot, largest, norm, or_one
from ..criticality import REACH, Residual, gradient_changes, nearby
from ..model.evaluator import Evaluator
from ..points import Points
from ..status import Status
from ..subproblems.solver import Solution
from .work import Model, Work, steepness_of


def violations(evaluator: Evaluator, c: Array) -> Array:
    """By how much (k, p) the nonlinear constraints' values c are violated."""
    return np.where(evaluator.equality, np.abs(c), np.maximum(c, 0.0))


def is_feasible(evaluator: Evaluator, work: Work) -> Array:
    """Within 1e-7 in the user's units and 1e-9 in scaled variables, or as near as rounding allows."""
    if not evaluator.nonlinear:
        return np.ones(len(work.X), bool)
    slope = norm(work.J[:, evaluator.m :] * evaluator.scale)
    allowed = np.maximum(np.minimum(1e-9 * slope, 1e-7), 4 * evaluator.eps * slope)
    return np.logical_and.reduce(violations(evaluator, work.values[:, evaluator.m :]) <= allowed, 1)


def as_points(evaluator: Evaluator, work: Work) -> Points:
    """The work as it stands. ``index`` is the task's number, and ``step`` the long step size."""
    points = Points.new(work.X, work.values[:, : evaluator.m]).replace(index=work.task, nit=work.nit, step=work.lr)
    if evaluator.nonlinear:
        points.violation = violations(evaluator, work.values[:, evaluator.m :]).max(axis=1, initial=0.0)
        points.status = np.where(is_feasible(evaluator, work), points.status, Status.INFEASIBLE)
    return points


def estimated(evaluator: Evaluator, work: Work, model: Model, proximal: Solution) -> Array:
    """A cheap estimate (k,) of criticality. It decides who rests; certificates come later, for all at once."""
    scale, slopes = evaluator.scale, model.steepness
    if evaluator.domain.is_batched and not evaluator.domain.penalties:
        slopes = norm(model.A * (scale * proximal.free)[:, None])
    left = norm(proximal.d / scale) / (model.short * proximal.shrink)
    bending = -nearby(evaluator) * largest(-evaluator.length(work.X) / scale) * model.curvature
    return left / (dot(np.abs(proximal.weights), slopes) + bending + 1e-9 * left + TINY)


def certified(evaluator: Evaluator, work: Work, tol: float, probe: bool) -> Points:
    """`as_points`, judged by the work's own multipliers. Without ``probe`` nothing is evaluated."""
    m, X, values, J, w = evaluator.m, work.X, work.values, work.J, work.weights
    residual = Residual.of(evaluator, X, values, J, w)
    criticality, steepness = residual.criticality(), steepness_of(evaluator, J, np.eye(J.shape[1]))
    silent = (dot(w[:, :m], steepness[:, :m]) == 0) & (not evaluator.domain.is_point)
    if probe and len(i := ((criticality > tol) | silent).nonzero()[0]):
        changes = np.zeros(J.shape)
        changes[i] = gradient_changes(evaluator, X[i], values[i], J[i])
        criticality = residual.criticality(combine(np.abs(w), changes))
        silent &= ~changes[:, :m].any(axis=(1, 2))
    if evaluator.nonlinear:  # a constraint may push only where it is active
        pushes = np.abs(w * steepness)
        room = clip(-values[:, m:] / or_one(steepness[:, m:]) / (100 * REACH), 0.0, 1.0)
        criticality = np.maximum(criticality, dot(pushes[:, m:], room) / or_one(pushes.sum(axis=1)))
    total = w[:, :m].sum(axis=1)
    criticality[silent | np.isnan(criticality) | (total == 0)] = np.inf

    points = as_points(evaluator, work)
    failure = np.where(silent & (total > 0), Status.FLAT, Status.STALLED) if probe else Status.RUNNING
    failure = np.where(np.isnan(total), Status.NON_FINITE, failure)
    status = np.where(
        points.status == Status.INFEASIBLE, points.status, np.where(criticality <= tol, Status.CONVERGED, failure)
    )
    return points.replace(status=status, criticality=criticality, weights=w[:, :m] / total[:, None])
