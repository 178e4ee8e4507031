"""What is known of the Hessians at a point, in a form that a neighbour can take over.

Where conjugate gradients prove expensive, each function's Hessian is measured at a few points and shared among the
goals near them. The symmetric rank-one update (Nocedal and Wright, §6.2) then carries it along each step, and so
along the front. The functions are kept apart, so the model also serves a goal with other multipliers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ..support.arrays import Array, Batch, apply, combine, count, dot, norm, with_rows
from . import settings


class Trust(IntEnum):
    """What a model has earned, by how well it foretold the change of the gradients over the last step."""

    NONE = 0
    PRECONDITIONER = 1
    HESSIAN = 2  # it stands in for measured products, so that a step costs one Jacobian


@dataclass
class Curvature(Batch):
    step_size: Array  # (k,): Barzilai and Borwein's, the inverse curvature along the last step; inf if there is none
    trust: Array  # (k,)
    hessians: Array  # (k, r, n, n), or (k, 0, 0, 0) while no point has any

    @classmethod
    def unknown(cls, k: int) -> "Curvature":
        return cls(np.full(k, np.inf), np.zeros(k, int), np.empty((k, 0, 0, 0)))

    @classmethod
    def join(cls, parts: Sequence["Curvature"]) -> "Curvature":
        step_size = np.concatenate([part.step_size for part in parts])
        k = len(step_size)
        shape = max(part.hessians.shape[1:] for part in parts)
        trust = np.concatenate([part.trust for part in parts])
        if not (count(trust) and has_room(k, *shape[:2])):
            return cls(step_size, 0 * trust, np.empty((k, 0, 0, 0)))
        hessians = [part.hessians if part.hessians.size else np.zeros((len(part.trust), *shape)) for part in parts]
        return cls(step_size, trust, np.concatenate(hessians))

    def with_hessians(self, rows: Array, hessians: Array) -> "Curvature":
        """With these (j, r, n, n) as the preconditioners of some rows."""
        old = self.hessians if self.hessians.size else np.zeros((len(self.trust), *hessians.shape[1:]))
        return Curvature(
            self.step_size, with_rows(self.trust, rows, Trust.PRECONDITIONER), with_rows(old, rows, hessians)
        )

    def updated(self, s: Array, changes: Array, weights: Array, is_telling: Array) -> "Curvature":
        """After steps s (k, n) that changed the gradients by ``changes`` (k, r, n), where (k,) that tells anything."""
        rows = np.flatnonzero(is_telling & (self.trust > Trust.NONE.value))
        if len(rows) == 0:
            return self
        s, changes, weights, hessians = (a[rows] for a in (s, changes, weights, self.hessians))
        errors = changes - apply(hessians, s[:, None])
        error = norm(combine(weights, errors)) / dot(np.abs(weights), norm(changes))
        trust = (error < settings.PRECONDITIONER_ERROR) + 1 * (error < settings.HESSIAN_ERROR)

        hessians += rank_one_update(errors, s[:, None])
        return self.with_rows(rows, trust=trust, hessians=hessians)

    def of_lagrangian(self, weights: Array) -> Array:
        """Its Hessians (k, n, n), for the functions' multipliers (k, r)."""
        k, r, n, _ = self.hessians.shape
        return combine(weights, self.hessians.reshape(k, r, n * n)).reshape(k, n, n)


def rank_one_update(errors: Array, s: Array) -> Array:
    """What (…, n, n) mends Hessians that have missed the change of a gradient over the step s by ``errors`` (…, n)."""
    denominator = dot(errors, s)
    is_safe = np.abs(denominator) > settings.LEAST_COSINE * norm(errors) * norm(s)
    scaled = errors * np.where(is_safe, 1 / denominator, 0.0)[..., None]
    return scaled[..., None] * errors[..., None, :]


def has_room(k: int, r: int, n: int) -> bool:
    """Whether k points can each have r dense Hessians."""
    return r * n * n <= min(settings.NUMBERS_PER_MODEL, settings.NUMBERS_IN_ALL_MODELS / k)
