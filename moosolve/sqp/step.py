"""Newton's step on the active set of the Cauchy step, brought back into the feasible set."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..model.model import Model
from ..subproblems.solver import Solution
from ..support.arrays import Array, apply, combine, count, dot, largest, smallest
from . import settings
from .active_set import ActiveSet
from .curvature import Curvature
from .hessian import Hessian
from .iterates import Iterates
from .linearisation import Linearisation, proximal_step
from .tangential import conjugate_gradients, reduced


@dataclass
class Step:
    """A step for each goal, and what was learnt on the way to it."""

    d: Array  # (k, n), in the user's units
    values: Array  # (k, r): the linearised rows at d
    active: ActiveSet
    curvature: Curvature


def newton_step(model: Model, iterates: Iterates, linear: Linearisation, cauchy: Solution, forcing: Array) -> Step:
    """``forcing`` (k,) is the relative accuracy of the tangential step."""
    return _Newton(model, iterates, linear, cauchy, forcing).step()


class _Newton:
    def __init__(
        self, model: Model, iterates: Iterates, linear: Linearisation, cauchy: Solution, forcing: Array
    ) -> None:
        self.model = model
        self.iterates = iterates
        self.linear = linear
        self.cauchy = cauchy
        self.forcing = forcing
        self.active = self._active_set(cauchy)
        self.hessian: Hessian | None = None  # if any tangent space is more than a point

    def step(self) -> Step:
        rows = self.linear.rows
        beyond, is_blocked = self._up_to_the_next_term(self._beyond_cauchy())
        d = self.cauchy.d + beyond
        if count(is_blocked) or not self._is_inside(d):
            solution = self._revised(self._brought_inside(d))
            d, values = solution.d, solution.values
        else:
            values = rows.b + apply(rows.A, d)

        curvature = self.iterates.curvature if self.hessian is None else self.hessian.renewed_model()
        return Step(d, values, self.active, curvature)

    def _active_set(self, solution: Solution) -> ActiveSet:
        gradients, multipliers = self.model.subproblems.active_gradients(self.iterates.X, solution)
        return ActiveSet.of(gradients * self.model.unit, multipliers, self.linear.rows.share, solution.free)

    def _beyond_cauchy(self) -> Array:
        """What (k, n) Newton's step adds to the Cauchy step: the rest of the normal step, and the tangential one."""
        linear, cauchy, active = self.linear, self.cauchy, self.active
        unit = self.model.unit
        normal = active.normal_step(cauchy.values + (linear.reachable - linear.rows.b))
        normal *= np.minimum(self.iterates.radius / largest(np.abs(normal)), 1.0)[:, None]
        dimension = active.dimension()
        has_room = dimension > 0
        if not count(has_room):
            return normal * unit

        d = cauchy.d / unit
        tangential = active.tangential(d)
        tangential *= (has_room & (dot(tangential, tangential) > settings.ROUNDING**2 * dot(d, d)))[:, None]
        step_size = linear.short * cauchy.shrink
        reduced_gradient = -tangential / step_size[:, None]
        self.hessian = Hessian(self.model, self.iterates, active.free, 1 / step_size - 1 / linear.short)

        whole_normal = normal + d - tangential
        matters = dot(whole_normal, whole_normal) > settings.NEGLIGIBLE_NORMAL_STEP**2 * dot(tangential, tangential)
        rows = ((dimension > 1) & matters).nonzero()[0]
        if len(rows):  # the normal step changes the reduced gradient
            change = np.zeros(d.shape)
            change[rows] = self.hessian.times(rows, whole_normal[rows], longest=1.0)
            reduced_gradient += active.tangential(change)
        u = self._tangential_step(self.hessian, reduced_gradient, whole_normal * (dimension == 1)[:, None])
        return (normal + u - tangential) * unit

    def _tangential_step(self, hessian: Hessian, gradient: Array, normal: Array | None = None) -> Array:
        active, iterates = self.active, self.iterates
        radius = iterates.radius
        n = gradient.shape[1]
        is_wide = n >= settings.FEW_COLUMNS and hessian.modelled is None
        if is_wide and 2 * len(columns := np.flatnonzero(active.free.any(axis=0))) <= n:
            few = ActiveSet(active.free[:, columns], active.normals[:, :, columns], active.coordinates)
            product = partial(hessian.times, columns=columns)
            u = np.zeros(gradient.shape)
            cut = None if normal is None else normal[:, columns]
            u[:, columns] = conjugate_gradients(product, None, few, gradient[:, columns], radius, self.forcing, cut)
            return u
        B = hessian.modelled
        preconditioner = None if B is None else reduced(B, iterates.curvature.trust > 0, active)
        return conjugate_gradients(hessian.times, preconditioner, active, gradient, radius, self.forcing, normal)

    def _up_to_the_next_term(self, beyond: Array) -> tuple[Array, Array]:
        """Stop where a term that is not active would become the worst. If that is at once, report it instead."""
        cauchy = self.cauchy
        is_term = self.linear.rows.share
        is_inactive = (is_term > 0) & (cauchy.weights == 0)
        if not count(is_inactive):
            return beyond, is_inactive[:, 0]
        rates = apply(cauchy.normals[:, : is_term.shape[1]], beyond)
        w = cauchy.weights * is_term
        lead = dot(w, cauchy.values)[:, None] - cauchy.values
        closing = rates - dot(w, rates)[:, None]
        share = smallest(np.where(is_inactive & (closing > 0), lead / closing, 1.0))
        is_blocked = share < settings.AT_ONCE
        return beyond * np.where(is_blocked, 1.0, np.minimum(share, 1.0))[:, None], is_blocked

    def _is_inside(self, d: Array) -> bool:
        """Whether it is plain that the steps break no constraint that was left out of the active set."""
        domain = self.model.domain
        if domain.sets or domain.penalties or self.model.nonlinear:
            return False
        X = self.iterates.X + d
        return not count(((X < domain.lower) | (X > domain.upper)) & self.active.free)

    def _brought_inside(self, d: Array) -> Solution:
        """A proximal step whose centre is shifted so that d is its answer, unless d breaks a bound or a row."""
        linear, cauchy = self.linear, self.cauchy
        gradient_step = cauchy.d - (d - cauchy.d) * (1 / cauchy.shrink - 1)[:, None]
        return self._shifted_step(cauchy, d - gradient_step * (linear.long / linear.short)[:, None])

    def _shifted_step(self, like: Solution, shift: Array) -> Solution:
        options = {"start": like.multipliers, "shift": shift, "pinned": like.pinned}
        return proximal_step(self.model, self.iterates, self.linear, self.linear.reachable, self.linear.long, **options)

    def _revised(self, solution: Solution) -> Solution:
        """Where bounds or kinks have stopped some variables short, let the others make up for it.

        That costs as much as a step, so it is kept for goals that are slow.
        """
        unit = self.model.unit
        may_revise = (self.iterates.nit >= settings.SLOW_STEPS) & (self.cauchy.shrink == 1)
        if self.hessian is None or not count(may_revise):
            return solution
        may_revise &= self.active.dimension() > 2  # else next to nothing is left to revise
        for _ in range(settings.MOST_REVISIONS):
            rows = np.flatnonzero(may_revise & (self.active.free > solution.free).any(axis=1))
            if len(rows) == 0:
                break
            self.active = active = self._active_set(solution)
            slope = combine(solution.multipliers, solution.normals)
            gradient = np.zeros(slope.shape)
            gradient[rows] = slope[rows] * unit + self.hessian.times(rows, solution.d[rows] / unit, longest=1.0)
            u = self._tangential_step(self.hessian, active.tangential(gradient) * (active.dimension() > 0)[:, None])
            solution = self._shifted_step(solution, solution.d + u * unit + self.linear.long[:, None] * unit**2 * slope)
        return solution
