"""Checking the derivatives that a user has given against finite differences."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..support.arrays import Array, apply, combine, norm
from .differences import differences
from .model import Model

WRONG = 1e-3  # a relative error beyond this is a mistake, not a matter of precision
TRUNCATION_MARGIN = 10  # times the disagreement between two step lengths
NOISE_MARGIN = 30  # times the values' error
SHORTER = 30  # long steps can miss fast ripples, so steps this many times shorter must find the fault too


def verify_derivatives(model: Model, X: Array) -> None:
    """Raise an error that names the entry if a given derivative is wrong at most of the generic points X."""
    specification = model.specification
    if not specification.check_jac:
        return
    simulation = model.simulation
    if simulation.jac:
        own = simulation.layout.width
        signs = simulation.signs
        J = model.own_gradients(X) * signs[:, None]
        noise = model.noise.absolute[:own]
        _verify(model, "the Jacobian", lambda X: model.joint_smooth_values(X)[:, :own] * signs, noise, J, X)
        if specification.functions.weighted_grad:
            _verify_weighted_gradient(model, J[:, : model.m], X)
    for c, rows in zip(simulation.constraints, simulation.rows, strict=True):
        if c.jac:
            J = model.constraint_gradients(c, X)
            _verify(model, c.jac.name, partial(model.constraint_values, c), model.noise.absolute[rows], J, X)


def _verify(model: Model, name: str, function: Callable[[Array], Array], noise: Array, J: Array, X: Array) -> None:
    """Compare J (k, r, n) with central differences along one random direction from each point.

    Two step lengths tell how far the differences can be trusted, so kinks raise no alarm.
    """
    k, n = X.shape
    J = np.where(model.domain.is_integer, 0.0, J)
    lower, upper = model.domain.lower, model.domain.upper
    h = np.minimum(model.difference_steps(X), np.minimum(X - lower, upper - X) / 3) * ~model.domain.is_integer
    rng = np.random.default_rng(0)
    direction = h * rng.uniform(0.5, 1, (k, n)) * rng.choice([-1, 1], (k, n))

    is_wrong = np.ones(J.shape[1], bool)
    for v in (direction, direction / SHORTER):
        points = X + np.array([1, -1, 2, -2])[:, None, None] * v
        ahead, behind, far_ahead, far_behind = function(points.reshape(-1, n)).reshape(-1, k, J.shape[1])
        slope = (ahead - behind) / 2
        truncation = np.abs(slope - (far_ahead - far_behind) / 4)
        error = model.noise.precision * np.maximum(np.abs(far_ahead), np.abs(far_behind)) + noise
        doubt = TRUNCATION_MARGIN * truncation + NOISE_MARGIN * error
        excess = np.abs(apply(J, v) - slope) / (doubt + WRONG * np.sqrt(apply(J**2, v**2) / n))
        is_wrong &= (excess > 1).sum(axis=0) > np.isfinite(doubt).sum(axis=0) / 2
        if not is_wrong.any():
            return

    i = int(is_wrong.argmax())
    point = int(np.nanargmax(excess[:, i]))
    expected = differences(function, X[[point]], h[[point]], lower, upper)[0, i]
    j = int(np.nanargmax(np.abs(expected - J[point, i]) * h[point]))
    raise ValueError(
        f"{name} looks wrong: at x = {np.array2string(X[point], precision=4, threshold=8)} its entry [{i}, {j}] "
        f"is {J[point, i, j]:.6g}, but finite differences give {expected[j]:.6g}. Rows are functions and "
        "columns are variables. Leave it out to use finite differences, or pass check_jac=False."
    )


def _verify_weighted_gradient(model: Model, J: Array, X: Array) -> None:
    w = np.tile(np.arange(1.0, model.m + 1), (len(X), 1))
    counted = model.budget.ngrad
    error = model.weighted_gradient(X, w * model.specification.signs) - combine(w, J)
    model.budget.ngrad = counted  # which is of the method's steps alone
    if (norm(error * model.unit) > WRONG * norm(combine(w, np.abs(J)) * model.unit)).all():
        raise ValueError("weighted_grad(x, w) looks wrong: it differs from w @ jac(x), the weighted Jacobian")
