"""What a few evaluations before the first step reveal: the values' precision, and a wrong Jacobian."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..arrays import EPS, SINGLE, Array, apply, clip, combine, finite_rows, norm
from ..geometry.domain import Domain
from .differences import differences
from .evaluator import Evaluator
from .nonlinear import Nonlinear


def inspect(evaluator: Evaluator, near: Array | None) -> None:
    """Teach the evaluator the shapes and the precision of its functions, and check the Jacobians that were given."""
    specification, X = evaluator.specification, generic_points(evaluator.domain, 3, near)
    read_nonlinear(evaluator, X)
    learn_precision(evaluator, X)
    if specification.check_jac and evaluator.functions.jac:
        J = evaluator.raw_jacobian(X) * evaluator.signs.reshape(-1, 1)
        _check_jacobian(evaluator, "the Jacobian", lambda X: evaluator.smooth_values(X) * evaluator.signs, J, X)
        if evaluator.functions.weighted_grad:
            _check_weighted_gradient(evaluator, J, X)
    for c in evaluator.nonlinear:
        if specification.check_jac and c.jac:
            J = evaluator.constraint_gradients(c, X)
            _check_jacobian(evaluator, c.jac.name, partial(evaluator.constraint_values, c), J, X)


def read_nonlinear(evaluator: Evaluator, X: Array) -> None:
    """Learn the form of the nonlinear constraints from their values at a few points."""
    specification = evaluator.specification
    evaluator.nonlinear = [Nonlinear(c, specification.vectorized, X) for c in specification.nonlinear]


def learn_precision(evaluator: Evaluator, X: Array) -> None:
    """Learn the objectives' rounding error from their values at three generic points."""
    F = np.vstack([evaluator.smooth_values(X[:1]), evaluator.smooth_values(X[1:])])  # two sizes expose a transpose
    evaluator.eps = _precision(F)
    evaluator.noise = min(evaluator.eps * _dilution(F), 10 * SINGLE)


def generic_points(domain: Domain, k: int, near: Array | None = None) -> Array:
    """Points of no special position, well inside the box. Unbounded variables stay close to ``near``."""
    low, high = domain.hull
    u = np.modf(np.sqrt(np.arange(2, k + 2) + 0.3)[:, None] * np.arange(1, domain.n + 1) + 0.17)[0]
    inside = low + (0.2 + 0.6 * u) * (high - low)
    if domain.bounded.all():
        return inside
    x = clip(0.0, low, high) if near is None else near
    nearby = x + np.where(x < high - 0.5 * np.abs(x), 1, -1) * (0.1 + 0.2 * u) * np.where(x, np.abs(x), 1.0)
    return clip(np.where(domain.bounded, inside, nearby), low, high)


def _precision(F: Array) -> float:
    """The rounding error of values (k, m) at generic points, relative to their size."""
    F = F[finite_rows(F)]
    mantissa = np.frexp(F)[0]
    # Values that need more than 16 bits but no more than 24 have been through single precision.
    single = (mantissa * 2**24 % 1 == 0).all(axis=0) & (mantissa * 2**16 % 1 != 0).any(axis=0)
    return SINGLE if (single & (F != F[:1]).any(axis=0)).any() else EPS


def _dilution(F: Array) -> float:
    """By what factor, a power of 100, an offset drowns the variation of values (k, m)."""
    F = F[finite_rows(F)]
    spread = np.ptp(F, axis=0) if len(F) else np.zeros(F.shape[1])
    ratio = (np.abs(F).max(axis=0, initial=0.0) / spread)[spread > 0].max(initial=1.0)
    return float(100 ** np.ceil(np.log10(ratio) / 2) if ratio > 300 else 1)


def _check_jacobian(evaluator: Evaluator, name: str, values: Callable[[Array], Array], J: Array, X: Array) -> None:
    """Raise if J (k, m, n) disagrees with differences along one random direction at most of the points X.

    Two step lengths tell how far the differences can be trusted, so kinks and noise raise no alarm.
    """
    (k, n), eps, bounds = X.shape, evaluator.eps, (evaluator.domain.lower, evaluator.domain.upper)
    h = np.minimum(evaluator.difference_steps(X), np.minimum(X - bounds[0], bounds[1] - X) / 3)
    rng = np.random.default_rng(0)
    direction, wrong = rng.uniform(0.5, 1, (k, n)) * rng.choice([-1, 1], (k, n)), np.True_
    for v in (h * direction, h * direction / 30):  # long steps can miss fast ripples, so short ones must agree
        F = values((X + np.array([1, -1, 2, -2])[:, None, None] * v).reshape(-1, n)).reshape(4, k, -1)
        near, far = (F[0] - F[1]) / 2, (F[2] - F[3]) / 4
        doubt = 10 * np.abs(near - far) + 30 * eps * np.abs(F).max(axis=0)
        excess = np.abs(apply(J, v) - near) / (doubt + 1e-3 * np.sqrt(apply(J**2, v**2) / n))
        wrong = wrong & ((excess > 1).sum(axis=0) > np.isfinite(doubt).sum(axis=0) / 2)
        if not wrong.any():
            return
    i = int(wrong.argmax())
    point = int(np.nanargmax(excess[:, i]))
    expected = differences(values, X[[point]], h[[point]], *bounds)[0, i]
    j = int(np.nanargmax(np.abs(expected - J[point, i]) * h[point]))
    raise ValueError(
        f"{name} looks wrong: at x = {np.array2string(X[point], precision=4, threshold=8)} its entry [{i}, {j}] "
        f"is {J[point, i, j]:.6g}, but finite differences give {expected[j]:.6g}. Rows are functions and "
        "columns are variables. Leave it out to use finite differences, or pass check_jac=False."
    )


def _check_weighted_gradient(evaluator: Evaluator, J: Array, X: Array) -> None:
    w = np.tile(np.arange(1.0, evaluator.m + 1), (len(X), 1))
    error = np.abs(evaluator.weighted_gradient(X, w * evaluator.signs) - combine(w, J))
    evaluator.ngrad = 0  # which counts the method's steps alone
    if (norm(error * evaluator.scale) > 1e-3 * norm(combine(w, np.abs(J)) * evaluator.scale)).all():
        raise ValueError("weighted_grad(x, w) looks wrong: it differs from w @ jac(x), the weighted Jacobian")
