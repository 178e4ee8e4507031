"""Goals under way."""

from dataclasses import dataclass

import numpy as np

from ..model.differences import Order
from ..model.model import Model
from ..support.arrays import Array, Batch, apply, count, finite_rows, norm
from . import settings
from .curvature import Curvature
from .goals import Goals, Role, usual_augmentation


class Unbounded(ValueError):
    """An objective falls without limit."""


@dataclass
class Scalarisation(Batch):
    """Each goal as r rows, ``blend @ (values − reference)``: its objectives, and then the nonlinear constraints."""

    blend: Array  # (k, r, r): scales and augments the objectives
    reference: Array  # (k, r), as are the next two
    is_term: Array  # 1.0 for the rows whose largest is minimised
    is_constraint: Array  # 1.0 for the ε-constraints and the nonlinear ones
    tolerance: Array  # (k,)

    @classmethod
    def of(cls, model: Model, goals: Goals, values: Array, span: Array) -> "Scalarisation":
        k, r = values.shape
        m = len(span)
        role = np.full((k, r), Role.LIMIT.value)
        role[:, :m] = goals.role
        is_term = 1.0 * (role == Role.MINIMISE.value)
        reference = np.zeros((k, r))
        reference[:, :m] = np.where(np.isnan(goals.reference), values[:, :m], goals.reference)
        blend = np.zeros((k, r, r)) + np.eye(r)
        augmentation = np.where(np.isnan(goals.augmentation), usual_augmentation(model), goals.augmentation)
        blend[:, :m, :m] += (augmentation[:, None] * is_term[:, :m])[:, :, None]
        blend[:, :m, :m] /= span
        return cls(blend, reference, is_term, 1.0 * (role == Role.LIMIT.value), goals.tolerance)


@dataclass
class Iterates(Batch):
    """Where each goal stands, and all that its next step depends on."""

    goal: Scalarisation
    label: Array  # (k,)
    X: Array  # (k, n)
    values: Array  # (k, r): of the model's own functions
    J: Array  # (k, r, n): their gradients, or zeros where `is_broken`
    J_rough: Array  # (k, r, n): the same by differences of first order, where those come free; else (k, 0, n)
    is_broken: Array  # (k,): a value or a gradient is not finite

    multipliers: Array  # (k, r + s): of the rows and the set's limits, in the last Cauchy step
    weights: Array  # (k, r): the same, for the model's own functions
    penalty: Array  # (k, r): the merit function's parameter for each row
    curvature: Curvature
    lipschitz: Array  # (k,), as are the rest: the rate of change of the Lagrangian's gradient along the last step
    radius: Array  # of the trust region, in each variable

    nit: Array
    last_step: Array  # the `nit` at which the goal is given up
    refusals: Array  # by the certificate
    least_estimate: Array  # of criticality, so far
    stalls: Array  # marks for steps without progress
    kink_steps: Array  # steps that point to a kink
    sharpest: Array  # the largest `lipschitz` so far

    @property
    def is_stuck(self) -> Array:
        return (self.stalls >= settings.MOST_STALLS) | self.is_at_a_kink

    @property
    def is_at_a_kink(self) -> Array:
        return self.kink_steps >= settings.MOST_KINK_STEPS


def evaluate(model: Model, X: Array) -> Array:
    """The model's functions (k, r). Raises `Unbounded` where a feasible point shows an objective to be so."""
    values = model.joint_values(X)
    require_bounded(model, X, values)
    return values


def require_bounded(model: Model, X: Array, values: Array) -> None:
    is_open = not model.domain.is_bounded
    if count(values == -np.inf) or (is_open and count(np.abs(X) > settings.FARTHEST * model.unit)):
        too_far = np.abs(X) > settings.FARTHEST * model.unit
        F = values[:, : model.m]
        runs_away = (too_far & ~model.domain.bounded).any(axis=1) | (F == -np.inf).any(axis=1)
        runs_away &= (model.violations(values[:, model.m :]) <= settings.FEASIBLE_VALUE).all(axis=1)
        if count(runs_away):
            name = model.specification.names_of(model.m)[np.fmin.reduce(F[runs_away]).argmin()]
            raise Unbounded(f"{name} is unbounded: add or tighten bounds")


def differentiate(model: Model, X: Array, values: Array) -> tuple[Array, Array, Array]:
    """The iterates' ``J``, ``J_rough`` and ``is_broken``."""
    k, r = values.shape
    order = Order.BOTH if model.has_no_derivatives else Order.SECOND
    sound = finite_rows(values)
    if count(sound) == k:
        J = model.joint_jacobian(X, values, order)
    else:
        J = np.full((k, 2 * r if order is Order.BOTH else r, X.shape[1]), np.nan)
        if count(sound):
            J[sound] = model.joint_jacobian(X[sound], values[sound], order)
    is_broken = ~finite_rows(J)
    if count(is_broken):
        J[is_broken] = 0.0
    return J[:, :r], J[:, r:], is_broken


def value_errors(model: Model, iterates: Iterates) -> Array:
    """The error (k, r) of the values: their own noise, and what the rounding of x does to them."""
    return model.noise.error(iterates.values) + model.noise.relative * apply(np.abs(iterates.J), np.abs(iterates.X))


def is_feasible(model: Model, iterates: Iterates) -> Array:
    """Which points (k,) satisfy the nonlinear constraints, as nearly as their values can tell."""
    if not model.nonlinear:
        return np.ones(len(iterates.X), bool)
    m = model.m
    allowed = allowed_violation(norm(iterates.J[:, m:] * model.unit), value_errors(model, iterates)[:, m:])
    return np.logical_and.reduce(model.violations(iterates.values[:, m:]) <= allowed, 1)


def allowed_violation(slopes: Array, errors: Array) -> Array:
    """Of constraints with these slopes, in units, and these errors of their values."""
    allowed = np.minimum(settings.FEASIBLE_DISTANCE * slopes, settings.FEASIBLE_VALUE)
    allowed = np.maximum(allowed, settings.ERROR_MARGIN * errors)
    return np.where(allowed < np.inf, allowed, 0.0)
