"""The residual of the KKT conditions for given multipliers."""

from dataclasses import dataclass

import numpy as np

from ..model.model import Model
from ..subproblems.rows import Rows
from ..support.arrays import TINY, Array, Batch, combine, norm, or_one

REACH = 1e-3  # the length of the proximal step, relative to the point's surroundings: a boundary within it is active
CONIC_REACH = 0.1  # the same through cvxpy, which could not resolve so short a step
MOST_DOUBT = 1e-3  # the largest relative residual that the noise of finite differences may excuse
NORMAL_SHARE = 1e-5  # of a gradient's part along an equality's normal still counts, for its rounding error
RIDGE = 1e-13  # keeps the equalities' Gram matrix regular where bounds leave them dependent


def reach(model: Model, surroundings: Array) -> Array:
    """The proximal step's metric (k, n), for points whose ``surroundings`` (k,) are that many units wide."""
    share = REACH * surroundings if model.domain.is_batched else np.full(len(surroundings), CONIC_REACH)
    return share[:, None] * model.unit**2


@dataclass
class Reaction(Batch):
    """How the set and the nonlinear constraints push back, by a solver's own multipliers. All are (k, n)."""

    force: Array
    size: Array  # what it would be if nothing cancelled
    free: Array  # the variables that no bound holds


@dataclass
class Residual(Batch):
    """The gradient mapping of the Lagrangian: what a short proximal step leaves of its gradient. All are (k, n)."""

    left: Array
    free: Array  # the variables that no bound or kink holds
    size: Array  # Σ |w·∂f/∂x|: what would be left if nothing cancelled
    total: Array  # the norm of those sizes over all the variables, in each one's unit
    noise: Array  # of finite differences

    @classmethod
    def of(
        cls, model: Model, X: Array, values: Array, J: Array, w: Array, surroundings: Array, reaction: Reaction | None
    ) -> "Residual":
        """For multipliers w (k, r) of the objectives and the nonlinear constraints, or (k, m) beside a reaction."""
        domain = model.domain
        pull = np.abs(w)
        size = combine(pull, model.gradient_sizes(J))
        total = or_one(norm(size * model.unit))[:, None]
        noise = combine(pull, model.gradient_noise(X, values)) if model.is_differenced else np.zeros(X.shape)
        if reaction is not None:
            return cls(combine(w, J) + reaction.force, reaction.free, size + reaction.size, total / model.unit, noise)
        step = reach(model, surroundings)
        gradient = Rows.of((combine(w, J) / total)[:, None])
        solution = model.subproblems.proximal(X, gradient, step, mix=(w[:, : model.m] / total)[:, None])

        free = solution.free if domain.is_batched else np.ones(X.shape, bool)
        if len(domain.equalities):  # what pushes against an equality is no yardstick for what is free to move
            tangential = _tangential(J, domain.equalities, free, model.unit)
            size = combine(pull, model.gradient_sizes(tangential)) + NORMAL_SHARE * size
        return cls(-solution.d / step * total, free, size, total / model.unit, noise)

    def relative_to(self, yardstick: Array) -> Array:
        """Each entry (k, n) of the residual, less what finite differences cannot tell from zero, over a size."""
        excess = np.abs(self.left) - np.minimum(self.noise, MOST_DOUBT * yardstick)
        return np.copysign(np.maximum(excess, 0.0), self.left) / (yardstick + TINY)


def _tangential(J: Array, normals: Array, free: Array, unit: Array) -> Array:
    """J (k, r, n) without its part along the normals (s, n) of linear equalities, on the free variables."""
    N = normals * (unit * free)[:, None]
    N /= or_one(norm(N))[:, :, None]
    gram = N @ N.mT + RIDGE * np.eye(len(normals))
    return J - (J * unit) @ N.mT @ np.linalg.solve(gram, N) / unit
