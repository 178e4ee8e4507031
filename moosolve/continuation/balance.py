"""The KKT conditions at a point, with the multipliers of a subproblem that was solved there or nearby."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..criticality import Certificate, Reaction, certify, estimated_criticality
from ..model.model import Model
from ..support.arrays import Array, norm
from .local import Local
from .subproblem import Step
from .target import Target


@dataclass(frozen=True)
class Balance:
    """The multipliers, and the force with which the set and the penalties answer the gradients. All is in units."""

    w: Array  # (m,): of the objectives
    of_constraints: Array  # (p,)
    force: Array  # (n,): a subgradient of the set and the weighted penalties, at the step's end
    size: Array  # (n,): what that would be if nothing cancelled
    free: Array  # (n,)
    end: Array  # (n,)
    penalties: Array  # (m,): there
    solver_gap: float

    @classmethod
    def of(cls, model: Model, target: Target, step: Step, z: Array, radius: float) -> Balance:
        """For a step from z. The trust region's multipliers are left out, since it is no part of the problem."""
        form, n = model.subproblems.form, model.domain.n
        region, answer = form.region, step.of_region
        room = np.where(answer.of_bounds > 0, region.high - z, z - region.low)[:n]
        is_own = room <= radius
        force = answer.of_bounds[:n] * is_own
        size = np.abs(force)
        for A, multipliers in ((region.rows.A, answer.of_rows), (region.cones.G, answer.of_cones)):
            if A.height:
                force = force + A.combined(multipliers, region.width)[:n]
                size = size + abs(A).combined(np.abs(multipliers), region.width)[:n]
        w = step.w @ target.blend
        penalties, slopes = penalties_at(model, z + step.y)
        free = (step.sides[:n] == 0) | ~is_own
        return cls(
            w, step.of_constraints, force + w @ slopes[:, :n], size, free, (z + step.y)[:n], penalties, answer.gap
        )

    def gap(self, model: Model, local: Local) -> float:
        """In spans: what the multipliers claim of constraints and kinks that the point does not touch."""
        of_the_set = self.force @ (self.end - local.x / model.unit) - self.w @ (self.penalties - local.penalties)
        return float(self.solver_gap + abs(of_the_set) + np.abs(self.of_constraints * local.c) @ ~model.equality)

    def reaction(self, local: Local) -> tuple[Array, Array]:
        """`force` and `size` with the nonlinear constraints' shares."""
        n = len(self.force)
        if not local.C.height:
            return self.force, self.size
        force = local.C.combined(self.of_constraints, n)
        return self.force + force, self.size + abs(local.C).combined(np.abs(self.of_constraints), n)

    def estimate(self, model: Model, local: Local, lipschitz: float) -> tuple[float, float]:
        """The residual's norm, in spans for each unit, and a cheap estimate of the criticality."""
        force, size = self.reaction(local)
        residual = norm(self.w @ local.G + force)
        slope = norm((self.w @ np.abs(local.G) + size) * self.free)
        return float(residual), estimated_criticality(model, local.x[None], residual, slope, np.array(lipschitz))[0]

    def certificate(self, model: Model, local: Local, tol: float, may_evaluate: bool) -> Certificate:
        force, size = (each[None] / model.unit for each in self.reaction(local))
        x, F, J, w = (each[None] for each in (local.x, local.F, local.G / model.unit, self.w))
        reaction = Reaction(force, size, self.free[None])
        proof = certify(model, x, F, J, w, tol, may_evaluate=may_evaluate, reaction=reaction)
        return proof.replace(criticality=np.maximum(proof.criticality, self.gap(model, local)))


def penalties_at(model: Model, z: Array) -> tuple[Array, Array]:
    """Each objective's penalty (m,) by the auxiliaries of its epigraph, and the gradients (m, width) of those."""
    if not model.domain.penalties:
        return np.zeros(model.m), np.zeros((model.m, len(z)))
    values, slopes = model.subproblems.form.at(z)
    usage = np.broadcast_to(model.domain.usage, (model.m, len(values)))
    return usage @ values, usage @ slopes
