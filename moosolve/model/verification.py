"""Checking the derivatives that a user has given against finite differences."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..support.arrays import Array, combine, norm
from ..support.triplets import Triplets
from .differences import differences
from .model import Model
from .sparse_jacobian import constraint_matrix, own_matrix

WRONG = 1e-3  # a relative error beyond this is a mistake, not a matter of precision
TRUNCATION_MARGIN = 10  # times the disagreement between two step lengths
NOISE_MARGIN = 30  # times the values' error
SHORTER = 30  # long steps can miss fast ripples, so steps this many times shorter must find the fault too
MOST_DENSE_NUMBERS = 100_000


def verify_derivatives(model: Model, X: Array) -> None:
    """Raise an error that names the entry if a given derivative is wrong at most of the generic points X."""
    specification = model.specification
    if not specification.check_jac:
        return
    simulation = model.simulation
    if simulation.jac:
        own = simulation.layout.width
        signs = simulation.signs
        J = _matrices(model, X, model.own_gradients, partial(own_matrix, model))
        noise = model.noise.absolute[:own]
        _verify(
            model,
            "the Jacobian",
            lambda X: model.joint_smooth_values(X)[:, :own] * signs,
            noise,
            [each.scaled(rows=signs) for each in J],
            X,
        )
        if specification.functions.weighted_grad:
            _verify_weighted_gradient(model, model.raw_jacobian(X) * signs[: model.m, None], X)
    for c, rows in zip(simulation.constraints, simulation.rows, strict=True):
        if c.jac:
            J = _matrices(model, X, partial(model.constraint_gradients, c), partial(constraint_matrix, model, c))
            _verify(model, c.jac.name, partial(model.constraint_values, c), model.noise.absolute[rows], J, X)


def _matrices(
    model: Model, X: Array, dense: Callable[[Array], Array], sparse: Callable[[Array], Triplets]
) -> list[Triplets]:
    """The Jacobian at each point, which is not made dense if it may be large."""
    return (
        [sparse(x) for x in X]
        if len(model.equality) * X.size > MOST_DENSE_NUMBERS
        else [Triplets.of(J) for J in dense(X)]
    )


def _verify(
    model: Model, name: str, function: Callable[[Array], Array], noise: Array, J: list[Triplets], X: Array
) -> None:
    """Compare k Jacobians with central differences along one random direction from each point.

    Two step lengths tell how far the differences can be trusted, so kinks raise no alarm.
    """
    k, n = X.shape
    J = [each.entries(~model.domain.is_integer[each.column]) for each in J] if len(model.domain.integers) else J
    lower, upper = model.domain.lower, model.domain.upper
    h = np.minimum(model.difference_steps(X), np.minimum(X - lower, upper - X) / 3) * ~model.domain.is_integer
    rng = np.random.default_rng(0)
    direction = h * rng.uniform(0.5, 1, (k, n)) * rng.choice([-1, 1], (k, n))

    is_wrong = np.ones(len(noise), bool)
    for v in (direction, direction / SHORTER):
        points = X + np.array([1, -1, 2, -2])[:, None, None] * v
        ahead, behind, far_ahead, far_behind = function(points.reshape(-1, n)).reshape(-1, k, len(noise))
        slope = (ahead - behind) / 2
        truncation = np.abs(slope - (far_ahead - far_behind) / 4)
        error = model.noise.precision * np.maximum(np.abs(far_ahead), np.abs(far_behind)) + noise
        doubt = TRUNCATION_MARGIN * truncation + NOISE_MARGIN * error
        terms = [each.scaled(columns=step) for each, step in zip(J, v, strict=True)]
        given = np.array([each.row_sums(each.value) for each in terms])
        excess = np.abs(given - slope) / (doubt + WRONG * np.array([each.row_norms() for each in terms]) / np.sqrt(n))
        is_wrong &= (excess > 1).sum(axis=0) > np.isfinite(doubt).sum(axis=0) / 2
        if not is_wrong.any():
            return

    i = int(is_wrong.argmax())
    point = int(np.nanargmax(excess[:, i]))
    expected = differences(lambda X: function(X)[:, [i]], X[[point]], h[[point]], lower, upper)[0, 0]
    row = J[point].rows(np.arange(len(noise)) == i).dense(n)[0]
    j = int(np.nanargmax(np.abs(expected - row) * h[point]))
    raise ValueError(
        f"{name} looks wrong: at x = {np.array2string(X[point], precision=4, threshold=8)} its entry [{i}, {j}] "
        f"is {row[j]:.6g}, but finite differences give {expected[j]:.6g}. Rows are functions and "
        "columns are variables. Leave it out to use finite differences, or pass check_jac=False."
    )


def _verify_weighted_gradient(model: Model, J: Array, X: Array) -> None:
    w = np.tile(np.arange(1.0, model.m + 1), (len(X), 1))
    counted = model.budget.ngrad
    error = model.weighted_gradient(X, w * model.specification.signs) - combine(w, J)
    model.budget.ngrad = counted  # which is of the method's steps alone
    if (norm(error * model.unit) > WRONG * norm(combine(w, np.abs(J)) * model.unit)).all():
        raise ValueError("weighted_grad(x, w) looks wrong: it differs from w @ jac(x), the weighted Jacobian")
