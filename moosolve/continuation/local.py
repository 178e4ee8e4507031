"""What the sparse SQP method knows of the functions at one point, and how well a step's multipliers prove it critical."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..criticality import Reaction
from ..geometry.conic_form import Region
from ..geometry.linear import LinearRows
from ..model.differences import Order
from ..model.model import Model
from ..model.sparse_jacobian import sparse_jacobian
from ..sqp import allowed_violation, settings
from ..support.arrays import Array
from ..support.triplets import Triplets
from .subproblem import Step


@dataclass(frozen=True)
class Local:
    x: Array
    F: Array  # (m,), with the penalties
    c: Array  # (r − m,)
    G: Array  # (m, n), in units, as is the next
    C: Triplets
    errors: Array  # (r,): of the values, from their own noise and from the rounding of x
    is_rough: bool  # whether the derivatives are differences of first order, which prove nothing

    @classmethod
    def at(cls, model: Model, x: Array, values: Array, order: Order) -> Local:
        G, C = sparse_jacobian(model, x, values, order)
        rounding = np.concatenate([np.abs(G) @ np.abs(x), abs(C) @ np.abs(x)])
        errors = model.noise.error(values[None])[0] + model.noise.relative * rounding
        is_rough = model.is_differenced and order is Order.FIRST
        return cls(
            x, values[: model.m], values[model.m :], G * model.unit, C.scaled(columns=model.unit), errors, is_rough
        )

    @property
    def values(self) -> Array:
        return np.concatenate([self.F, self.c])

    @property
    def is_broken(self) -> bool:
        return not np.isfinite(self.errors).all()

    def is_feasible(self, model: Model) -> bool:
        return bool((model.violations(self.c) <= allowed_violation(self.C.row_norms(), self.errors[model.m :])).all())

    def linearised(self, model: Model, c: Array) -> LinearRows:
        """The constraints on a step, if their values were c. Inequalities are aimed a little inside."""
        ceiling = -c - settings.INTERIOR_MARGIN * self.C.row_norms() * ~model.equality
        return LinearRows(self.C, np.where(model.equality, -c, -np.inf), ceiling)


def reaction(local: Local, region: Region, step: Step, unit: Array) -> Reaction:
    """With which the constraints and the region push back on the objectives, by the step's multipliers."""
    n, width = len(local.x), region.width
    answer = step.of_region
    parts = [(region.rows.A, answer.of_rows), (region.cones.G, answer.of_cones), (local.C, step.of_constraints)]
    force = answer.of_bounds + sum(A.combined(multipliers, width) for A, multipliers in parts)
    size = np.abs(answer.of_bounds) + sum(abs(A).combined(np.abs(multipliers), width) for A, multipliers in parts)
    return Reaction(force[None, :n] / unit, size[None, :n] / unit, free=step.sides[None, :n] == 0)
