"""What the sparse SQP method knows of the functions at one point."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..geometry.linear import LinearRows
from ..model.differences import Order
from ..model.model import Model
from ..model.sparse_jacobian import sparse_jacobian
from ..sqp import allowed_violation, settings
from ..support.arrays import Array
from ..support.triplets import Triplets


@dataclass(frozen=True)
class Local:
    """There are m objectives and p nonlinear constraints."""

    x: Array
    F: Array  # (m,), with the penalties
    penalties: Array  # (m,)
    c: Array  # (p,)
    G: Array  # (m, n): the gradients of the smooth parts, in units, as are the next
    C: Triplets
    errors: Array  # (m + p,): of the values, from their own noise and from the rounding of x
    is_feasible: bool
    is_rough: bool  # whether the derivatives are differences of first order, which prove nothing

    @classmethod
    def at(cls, model: Model, x: Array, values: Array, order: Order) -> Local:
        m = model.m
        G, C = sparse_jacobian(model, x, values, order)
        rounding = np.concatenate([np.abs(G) @ np.abs(x), abs(C) @ np.abs(x)])
        errors = model.noise.error(values[None])[0] + model.noise.relative * rounding
        C = C.scaled(columns=model.unit)
        F, c = values[:m], values[m:]
        penalties = F - model.smooth_values(x[None])[0] if model.domain.penalties else np.zeros(m)
        is_feasible = not len(c) or bool((model.violations(c) <= allowed_violation(C.row_norms(), errors[m:])).all())
        is_rough = model.is_differenced and order is Order.FIRST
        return cls(x, F, penalties, c, G * model.unit, C, errors, is_feasible, is_rough)

    def exactly(self, model: Model) -> Local:
        return Local.at(model, self.x, self.values, Order.SECOND) if self.is_rough else self

    @property
    def values(self) -> Array:
        return np.concatenate([self.F, self.c])

    @property
    def is_broken(self) -> bool:
        return not np.isfinite(self.errors).all()

    def linearised(self, model: Model, c: Array) -> LinearRows | None:
        """The constraints on a step, if their values were c. Inequalities are aimed a little inside."""
        if not model.nonlinear:
            return None
        ceiling = -c - settings.INTERIOR_MARGIN * self.C.row_norms() * ~model.equality
        return LinearRows(self.C, np.where(model.equality, -c, -np.inf), ceiling)
