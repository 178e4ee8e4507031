"""The criticality of points, for given multipliers.

The first test is a componentwise backward error, as Oettli and Prager's for linear systems: by what share must
each partial derivative change for the KKT conditions to hold? It needs no units and no evaluation. It cannot pass
where derivatives vanish instead of cancelling, as at an objective's own minimum. Such a point gets a second test,
against what is measured in its `Neighbourhood`.
"""

from dataclasses import dataclass

import numpy as np

from ..model.model import Model
from ..support.arrays import EPS, TINY, Array, Batch, clip, combine, count, dot, largest, norm, or_one
from .neighbourhood import NEARBY, Neighbourhood
from .residual import Reaction, Residual

INACTIVE = 0.1  # in units: a constraint this far from its boundary may not push at all
VALLEY = 10  # a pass that curvature eases by more than this factor must be confirmed by Newton's distance
VALLEY_STEPS = 3  # of conjugate gradients, for that distance
ROUNDING = 1e-9  # of the whole gradient: at the usual tolerance, this excuses an entry that is only its rounding
NOISIEST = 1e-10  # the highest level of noise at which the truncation error of differences is still excused
PRODUCT_ERROR = 1e-3  # a residual that they have shrunk by this much is what the Hessian's differences left
NEARLY = 1e-3  # the criticality below which it is worth their Jacobians


@dataclass
class Certificate(Batch):
    """What is proven of k points."""

    criticality: Array  # (k,): 0 at a critical point, about 1 far from one, inf if nothing is known
    weights: Array  # (k, m): the objectives' multipliers, with sum 1
    is_flat: Array  # (k,): the weighted objectives have no slope, here or nearby, and so prove nothing


def certify(
    model: Model,
    X: Array,
    values: Array,
    J: Array,
    w: Array,
    tol: float,
    probed: Neighbourhood | None = None,
    may_evaluate: bool = True,
    reaction: Reaction | None = None,
) -> Certificate:
    """Measure the points X, with their functions' values (k, r) and gradients J, by the multipliers w (k, r).

    With a ``reaction``, which stands for every constraint, the functions are the objectives alone.
    """
    m = model.m
    total = w[:, :m].sum(axis=1)
    has_slope = dot(w[:, :m], norm(model.gradient_sizes(J[:, :m]) * model.unit)) > 0
    is_flat = ~has_slope & (total > 0)
    criticality = np.full(len(X), np.inf)
    if (
        model.domain.is_batched or reaction is not None or not may_evaluate
    ):  # else a residual costs a solver call, and one must do
        criticality = np.where(has_slope, _backward_error(model, X, values, J, w, reaction), np.inf)

    rows = np.flatnonzero(~(criticality <= tol) & (total > 0))
    if len(rows) and may_evaluate:
        near = Neighbourhood.probed(model, X[rows], values[rows], J[rows]) if probed is None else probed.take(rows)
        is_flat[rows] &= dot(w[rows, :m], norm(near.changes[:, :m])) == 0
        pushed = None if reaction is None else reaction.take(rows)
        measured = _against_neighbourhood(model, X[rows], values[rows], J[rows], w[rows], near, pushed, tol)
        criticality[rows] = np.where(is_flat[rows], np.inf, measured)

    if w.shape[1] > m:
        criticality = np.maximum(criticality, _complementarity(model, values, J, w))
    if model.domain.is_point:
        criticality[:] = 0.0
    criticality[np.isnan(criticality)] = np.inf
    return Certificate(criticality, w[:, :m] / total[:, None], is_flat & (criticality > 0) & may_evaluate)


def _backward_error(model: Model, X: Array, values: Array, J: Array, w: Array, reaction: Reaction | None) -> Array:
    """The residual against each variable's own derivatives. Only the point's own size says which bounds are near."""
    own_size = clip(largest(np.abs(X) / model.unit), EPS, 1.0)
    residual = Residual.of(model, X, values, J, w, own_size, reaction)
    return norm(residual.relative_to(residual.size))


def _against_neighbourhood(
    model: Model,
    X: Array,
    values: Array,
    J: Array,
    w: Array,
    near: Neighbourhood,
    reaction: Reaction | None,
    tol: float,
) -> Array:
    """The same, with two more excuses for a derivative.

    It may be small beside its own change nearby: then it vanishes very close to the point. Or it may be so small
    that moving its variable by a whole unit gains nothing beside what the other variables do across the front.
    """
    residual = Residual.of(model, X, values, J, w, near.share, reaction)
    across_the_front = norm(residual.size * residual.free * near.front_size)[:, None]
    others = np.where(residual.free, across_the_front / np.maximum(model.unit, np.abs(X)), residual.total)
    slopes = residual.size + others + ROUNDING * residual.total + TINY
    change = combine(np.abs(w), near.changes)
    yardstick = slopes + change
    if model.is_differenced:
        truncation = min(model.noise.level, NOISIEST) ** (2 / 3) / NEARBY  # relative to a gradient's change nearby
        residual.noise += truncation * change / near.share[:, None]
    relative = residual.relative_to(yardstick)
    criticality = norm(relative)

    # Curvature across a narrow valley does not excuse a slope along it.
    left = relative * yardstick
    rows = np.flatnonzero((criticality < NEARLY) & (norm(left / slopes) > np.maximum(VALLEY * criticality, tol)))
    if len(rows):
        radius = near.radius[rows]
        system = _NewtonSystem(model, X[rows], J[rows], w[rows], residual.free[rows], slopes[rows] / radius)
        distance = system.solve(residual.left[rows], residual.noise[rows], diagonal=yardstick[rows] / radius)
        criticality[rows] = np.fmax(criticality[rows], norm(distance / radius) / VALLEY)
    return criticality


def _complementarity(model: Model, values: Array, J: Array, w: Array) -> Array:
    """The share (k,) of all the pushing that is done by constraints away from their boundaries."""
    m = model.m
    slopes = norm(model.gradient_sizes(J) * model.unit)
    pushes = np.abs(w) * slopes
    room = clip(-values[:, m:] / or_one(slopes[:, m:]) / INACTIVE, 0.0, 1.0)
    return dot(pushes[:, m:], room) / or_one(pushes.sum(axis=1))


@dataclass
class _NewtonSystem:
    """The Lagrangian's Hessian plus a diagonal ``shift``, on the free variables."""

    model: Model
    X: Array
    J: Array
    w: Array
    free: Array
    shift: Array

    def solve(self, gradient: Array, noise: Array, diagonal: Array) -> Array:
        """A few steps of conjugate gradients, which give a lower bound on the distance to the critical point."""
        residual = gradient * self.free
        unresolved = noise + PRODUCT_ERROR * np.abs(residual)
        enough = dot(unresolved, unresolved / diagonal)
        u = p = np.zeros(gradient.shape)
        before = np.ones(len(u))
        h = self.model.probe_steps(self.X)
        for _ in range(VALLEY_STEPS):
            size = dot(residual, residual / diagonal)
            going = size > enough
            if not count(going):
                break
            p = residual / diagonal + (size / or_one(before))[:, None] * p
            Hp = self._product(p, h)
            curvature = dot(p, Hp)
            alpha = np.where(going & (curvature > 0), size / curvature, 0.0)[:, None]
            u = u + alpha * p
            residual = residual - alpha * Hp
            before = size
        return u

    def _product(self, p: Array, h: Array) -> Array:
        domain = self.model.domain
        t = -1 / (largest(np.abs(p / h))[:, None] + TINY)  # downhill, where a bound leaves room
        probed = self.model.gradients_like(self.J, clip(self.X + t * p, domain.lower, domain.upper))
        change = combine(self.w, probed - self.J)
        return np.where(np.isfinite(change), change, 0.0) / t * self.free + self.shift * p
