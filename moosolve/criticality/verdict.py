"""The criticality of points about which nothing else is known."""

import numpy as np

from ..arrays import TINY, Array, apply, clip, combine, dot, finite_rows, largest, norm
from ..model.evaluator import Evaluator
from ..subproblems.rows import Rows
from .residual import REACH, Residual, gradient_changes, gradient_sizes, nearby, reach


def judge(evaluator: Evaluator, X: Array, F: Array, J: Array) -> tuple[Array, Array, Array]:
    """Criticality (k,), the weights (k, m) that prove it, and whether every objective is flat (k,)."""
    criticality, w, flat = np.full(len(X), np.inf), np.full(F.shape, np.nan), np.zeros(len(X), bool)
    rows = np.flatnonzero(finite_rows(J))
    if len(rows) == 0 or evaluator.domain.is_point:
        criticality[rows] = 0.0
        return criticality, w, flat
    X, F, J, scale = X[rows], F[rows], J[rows], evaluator.scale
    sizes, changes = gradient_sizes(evaluator, J), gradient_changes(evaluator, X, F, J)
    # "Nearby" ends where the last gradient would vanish, since the front may be tiny beside the variables.
    share = clip(np.fmax.reduce(norm(sizes * scale) / norm(changes * scale), axis=1), 1e-3, 1.0)
    share = np.where((share > 0) & (evaluator.eps < 1e-10), share, 1.0)[:, None]

    unit = 1 / norm((sizes + share[:, None] * changes) * scale)
    informative = (unit > 0) & (unit < np.inf)  # an objective that is constant here proves nothing
    flat[rows] = silent = ~largest(informative)
    unit[~informative] = 0.0
    balanced = evaluator.subproblems.proximal(
        X,
        Rows.of(J * unit[:, :, None], informative | silent[:, None]),
        np.broadcast_to(reach(evaluator) * scale**2, X.shape),
        mix=unit[:, :, None] * np.eye(F.shape[1]),
    )
    weights = balanced.weights * unit * (balanced.weights > 3e-7)  # less is an echo of the reach
    w[rows] = weights = weights / weights.sum(axis=1, keepdims=True)

    found = _measure(evaluator, X, F, J, np.nan_to_num(weights), changes, share)
    criticality[rows] = np.where(silent | np.isnan(found), np.inf, found)
    return criticality, w, flat


def _measure(evaluator: Evaluator, X: Array, F: Array, J: Array, w: Array, changes: Array, share: Array) -> Array:
    residual, change = Residual.of(evaluator, X, F, J, w), combine(w, changes)
    if not evaluator.domain.bounded.all():  # then curvature is the only clue to a variable's unit
        root = np.sqrt((change + 1e3 * residual.noise) / evaluator.length(X))
        by_curvature = norm(np.where(root > 0, residual.own / root, 0.0))[:, None] * root
        others = clip(by_curvature, 1e-3 * residual.others, residual.others)
        residual.others = np.where(evaluator.domain.bounded, residual.others, others)
    left, size = residual.significant(change), residual.own + residual.others + TINY
    found = norm(left / (size + share * change))

    # Curvature across a narrow valley does not excuse a slope along it.
    if len(i := np.flatnonzero((found < 1e-3) & (norm(left / size) > 10 * found))):
        radius = share[i] * nearby(evaluator) * evaluator.length(X[i])
        free, shift, diagonal = residual.free[i], size[i] / radius, (size + share * change)[i] / radius
        distance = _newton_distance(evaluator, X[i], J[i], w[i], left[i] * free, free, shift, diagonal)
        found[i] = np.fmax(found[i], 0.1 * norm(distance / radius))
    return found


def _newton_distance(
    evaluator: Evaluator, X: Array, J: Array, w: Array, left: Array, free: Array, shift: Array, diagonal: Array
) -> Array:
    """Three steps of preconditioned conjugate gradients on ``(Hessian + shift) u = left``, in the free variables."""
    domain, h, gradient = evaluator.domain, evaluator.probe_steps(X), combine(w, J)
    u, p, before = np.zeros(X.shape), np.zeros(X.shape), np.ones(len(X))
    for _ in range(3):
        size = dot(left, left / diagonal)
        p = np.nan_to_num(left / diagonal + (size / before)[:, None] * p, posinf=0, neginf=0)
        t = 1 / (largest(np.abs(p / h))[:, None] + TINY)
        probed = evaluator.joint_jacobian(clip(X + t * p, domain.lower, domain.upper))
        Hp = (combine(w, probed) - gradient) / t * free + shift * p
        alpha = np.where(dot(p, Hp) > 0, size / dot(p, Hp), 0.0)[:, None]
        u, left, before = u + alpha * p, left - alpha * Hp, size
    return u


def worth_judging(
    evaluator: Evaluator, X: Array, J: Array, d: Array, w: Array, slopes: Array, curvature: Array, tol: float
) -> Array:
    """A cheap, generous guess (k,) of which points are critical, from the direction d that w chose.

    ``curvature`` (k, m) is the change of each gradient for each unit of the last step.
    """
    length, distance = norm(evaluator.length(X)), norm(d)
    usual = 3 * apply(gradient_sizes(evaluator, J), np.abs(d)) + curvature * (length * distance)[:, None]
    return (np.abs(dot(w, slopes)) <= tol * dot(w, usual)) | (distance <= tol * REACH * length)
