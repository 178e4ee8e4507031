"""The goals' linear models, and the Cauchy step on them."""

from dataclasses import dataclass

import numpy as np

from ..model.model import Model
from ..subproblems.rows import Rows
from ..subproblems.solver import Solution
from ..support.arrays import Array, Batch, apply, clip, dot, largest, norm, or_one
from . import settings
from .iterates import Iterates


@dataclass
class Linearisation(Batch):
    """The rows b + A d of each goal, with two step sizes.

    The long one suits moves along the constraints, and decides which rows are active. The short one is safe in
    every direction, and decides which bounds are.
    """

    rows: Rows
    reachable: Array  # (k, r): b, with no violation larger than a step within the trust region can remove
    slopes: Array  # (k, r): the norm of each row's gradient
    long: Array  # (k,)
    short: Array  # (k,)


def linearise(model: Model, iterates: Iterates) -> Linearisation:
    m = model.m
    goal = iterates.goal
    A = goal.blend @ iterates.J
    slopes = _slopes(model, A, goal.blend)

    b = apply(goal.blend, iterates.values - goal.reference)
    b -= goal.is_term * largest(np.where(goal.is_term, b, -np.inf))[:, None]  # the worst term is now 0
    b[:, :m] *= np.abs(b[:, :m]) > goal.tolerance[:, None]
    if model.nonlinear:
        b[:, m:] += settings.INTERIOR_MARGIN * slopes[:, m:] * ~model.equality

    w = iterates.multipliers[:, : b.shape[1]] * goal.is_term
    pull = or_one(dot(w, slopes) / dot(w, goal.is_term))  # the slope of the terms that count
    long, short = _step_sizes(model, iterates, pull)

    # Elastic mode: a constraint's multiplier is capped, so that inconsistent linearisations still give a step.
    strongest = settings.ELASTICITY * np.maximum(pull, iterates.radius / long)
    cap = np.where(goal.is_term, np.inf, goal.is_constraint * strongest[:, None] / or_one(slopes))
    floor = np.zeros(b.shape)
    removable = iterates.radius[:, None] * slopes
    reachable = np.minimum(b, removable)
    if model.nonlinear:
        floor[:, m:] = -cap[:, m:] * model.equality
        reachable = np.where(floor < 0, clip(b, -removable, removable), reachable)
    return Linearisation(Rows(A, b, goal.is_term, floor, cap), reachable, slopes, long, short)


def cauchy_step(model: Model, iterates: Iterates, linear: Linearisation) -> Solution:
    """The short proximal step. The rows' offsets shrink with it, so the same rows are active as for the long one."""
    b = linear.reachable * (linear.short / linear.long)[:, None]
    return proximal_step(model, iterates, linear, b, linear.short, start=iterates.multipliers)


def proximal_step(
    model: Model, iterates: Iterates, linear: Linearisation, b: Array, step_size: Array, **options: Array
) -> Solution:
    """`Subproblems.proximal` with the offsets b. The solution's values are for the true offsets."""
    rows = linear.rows
    metric = step_size[:, None] * model.unit**2
    shifted = Rows(rows.A, b, rows.share, rows.floor, rows.cap)
    solution = model.subproblems.proximal(
        iterates.X, shifted, metric, mix=iterates.goal.blend[:, :, : model.m], **options
    )
    solution.values += rows.b - b
    return solution


def _slopes(model: Model, A: Array, blend: Array) -> Array:
    slopes = norm(A * model.unit)
    if model.domain.penalties:
        of_penalties = model.domain.usage @ norm(model.subproblems.penalty_slopes * model.unit)
        slopes += blend[:, :, : model.m] @ np.broadcast_to(of_penalties, model.m)
    return slopes


def _step_sizes(model: Model, iterates: Iterates, pull: Array) -> tuple[Array, Array]:
    """The long step size is the spectral one where there is curvature, and otherwise reaches the trust radius."""
    spectral = iterates.curvature.step_size
    to_radius = iterates.radius / pull
    is_measured = (iterates.nit > 0) & (spectral < np.inf)
    long = np.minimum(spectral, np.where(is_measured, settings.MOST_RADII * to_radius, to_radius))
    reach = settings.CAUCHY_SHARE * iterates.radius
    return long, np.minimum(long, 1 / np.maximum(iterates.lipschitz, pull / reach))
