"""One goal as rows, and the outcome that answers it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..criticality import Certificate
from ..model.model import Model
from ..points import Points
from ..sqp import Curvature, Goals, Outcomes, Scalarisation, usual_augmentation
from ..status import Status
from ..support.arrays import Array, count
from .guide import WarmStart

NEAR = 0.5  # in spans: the last goal's weights are no guide to one that is further off


@dataclass(frozen=True)
class Target:
    """The m rows ``blend @ (F − reference)``, of which the largest term is minimised and the limits stay below 0."""

    goal: Goals
    blend: Array  # (m, m)
    reference: Array  # (m,), as are the next two
    is_term: Array
    is_limit: Array
    tolerance: float

    @classmethod
    def of(cls, model: Model, goal: Goals, F: Array, span: Array, least_augmentation: float = 0.0) -> Target:
        """For a start with objectives F (m,)."""
        augmentation = np.where(np.isnan(goal.augmentation), usual_augmentation(model), goal.augmentation)
        goal = goal.replace(augmentation=np.maximum(augmentation, least_augmentation))
        rows = Scalarisation.of(model, goal, F[None], span).take(np.array(0))
        return cls(goal, rows.blend, rows.reference, rows.is_term > 0, rows.is_constraint > 0, float(rows.tolerance))

    def offsets(self, F: Array) -> Array:
        """The rows' values (m,), with the worst term at 0, and 0 for whatever is within the tolerance of that."""
        b = self.blend @ (F - self.reference)
        b -= self.is_term * b[self.is_term].max()
        return b * (np.abs(b) > self.tolerance)

    def shortfall(self, F: Array, w: Array) -> float:
        """How far values are from the goal's own KKT conditions, for multipliers w (m,) of the rows."""
        b = self.offsets(F)
        return float(np.abs(w) @ np.abs(b) + b[self.is_limit].max(initial=0.0))

    def first_weights(self, F: Array, warm: WarmStart | None) -> Array:
        """A guess (m,) of the rows' multipliers, from a start with these values."""
        even = self.is_term / count(self.is_term)
        if (given := self.goal.weights[0] / np.diag(self.blend) * self.is_term).sum() > 0:
            return given / given.sum()
        if warm is None:
            return even
        last = np.maximum(warm.multipliers[: len(F)] / np.diag(self.blend), 0.0) * self.is_term
        distance = min(np.abs(self.offsets(F) * self.is_term).max() / NEAR, 1.0)
        return even if last.sum() == 0 else distance * even + (1 - distance) * last / last.sum()

    def outcome(self, x: Array, F: Array, nit: int, status: Status, proof: Certificate | None = None) -> Outcomes:
        points = Points.new(x[None], F[None])
        points.nit[:] = nit
        points.status[:] = status
        if proof is not None:
            points.criticality, points.weights = proof.criticality, proof.weights
        tolerance = np.array([self.tolerance])
        return Outcomes(
            points, Curvature.unknown(1), self.goal.label, self.reference[None], self.is_term[None], tolerance
        )


def earned(proof: Certificate, tol: float) -> Status:
    if proof.criticality[0] <= tol:
        return Status.CONVERGED
    return Status.FLAT if proof.is_flat[0] else Status.STALLED
