"""What given weights leave of the gradients, and what that is measured against."""

from dataclasses import dataclass

import numpy as np

from ..arrays import TINY, Array, Batch, combine, largest, norm, or_one
from ..model.evaluator import Evaluator
from ..subproblems.rows import Rows

NEARBY = 0.05  # the distance over which a gradient's change counts, relative to each variable's size
REACH = 1e-3  # the distance within which a boundary counts, likewise


def nearby(evaluator: Evaluator) -> float:
    """`NEARBY`, or more for a function in single precision, which cannot see x so finely."""
    return max(NEARBY, 1e8 * evaluator.eps)


def reach(evaluator: Evaluator) -> float:
    """`REACH`, or more where cvxpy could not resolve so short a step."""
    return REACH if evaluator.domain.is_batched else 0.1


def gradient_changes(evaluator: Evaluator, X: Array, values: Array, J: Array) -> Array:
    """How much each entry of J (k, r, n) changes nearby, from one more Jacobian."""
    domain, h = evaluator.domain, evaluator.probe_steps(X)
    pattern = np.cos(2.4 * np.arange(domain.n))
    move = h * (0.5 * pattern + np.copysign(0.5, pattern))
    blocked = (X + move < domain.lower) | (X + move > domain.upper)
    probe = np.clip(X + np.where(blocked, -move, move), domain.lower, domain.upper)
    change = np.abs(evaluator.joint_jacobian(probe) - J)
    if evaluator.is_differenced:
        change -= 2 * evaluator.gradient_noise(X, values)
    stretch = nearby(evaluator) * (evaluator.length(X) / h).min(axis=1)
    return np.where(change > 0, change, 0.0) * stretch[:, None, None]


def gradient_sizes(evaluator: Evaluator, J: Array) -> Array:
    """|J|, with the penalties' slopes added to the objectives' rows."""
    sizes = np.abs(J)
    if evaluator.domain.penalties:
        sizes[:, : evaluator.m] += evaluator.domain.usage @ evaluator.subproblems.penalty_slopes
    return sizes


@dataclass
class Residual(Batch):
    """The weighted gradient after a short proximal step. All fields have shape (k, n)."""

    left: Array  # what is left of it
    free: Array  # the variables that no bound or kink holds
    own: Array  # the size of the gradients' entries for each variable
    others: Array  # their size over all the free variables, in each one's units
    noise: Array  # of finite differences

    @classmethod
    def of(cls, evaluator: Evaluator, X: Array, values: Array, J: Array, w: Array) -> "Residual":
        """For weights w (k, r) of the objectives and then the nonlinear constraints."""
        domain, scale, pull = evaluator.domain, evaluator.scale, np.abs(w)
        own = combine(pull, gradient_sizes(evaluator, J))
        total = or_one(norm(own * scale))[:, None]
        step = reach(evaluator) * np.minimum(100 * largest(evaluator.length(X) / scale), 1.0)[:, None] * scale**2
        gradient, mix = (combine(w, J) / total)[:, None], (w[:, : evaluator.m] / total)[:, None]
        solution = evaluator.subproblems.proximal(X, Rows.of(gradient), step, mix=mix)

        # What pushes against a bound or an equality is no yardstick for what is free to move.
        free = solution.free | (not domain.is_batched)
        if len(domain.equalities):
            own = combine(pull, gradient_sizes(evaluator, _tangential(J, domain.equalities, free, scale))) + 1e-5 * own
        by_range, by_value = norm(own * free * scale)[:, None], norm(own * free * X)[:, None]
        others = np.where(free, np.fmin(by_range / scale, by_value / np.abs(X)), total / scale)
        noise = combine(pull, evaluator.gradient_noise(X, values)) if evaluator.is_differenced else np.zeros(X.shape)
        return cls(-solution.d / step * total, free, own, others, noise)

    def significant(self, change: Array | float) -> Array:
        """``left``, less what finite differences cannot tell from zero."""
        doubt = np.minimum(self.noise, 1e-3 * (self.own + self.others + change))
        return np.copysign(np.maximum(np.abs(self.left) - doubt, 0.0), self.left)

    def criticality(self, change: Array | float = 0.0) -> Array:
        """The measure (k,), where the weighted gradients change by ``change`` nearby."""
        return norm(self.significant(change) / (self.own + self.others + change + TINY))


def _tangential(J: Array, normals: Array, free: Array, scale: Array) -> Array:
    """J (k, r, n) without its part along the normals (s, n) of linear equalities, on the free variables."""
    N = normals * (scale * free)[:, None]
    N /= or_one(norm(N))[:, :, None]
    across = np.linalg.solve(N @ N.transpose(0, 2, 1) + 1e-13 * np.eye(len(normals)), N)
    return J - (J * scale) @ N.transpose(0, 2, 1) @ across / scale
