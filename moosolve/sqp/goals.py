"""What the solver is asked."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from ..model.model import Model
from ..support.arrays import Array, Batch
from . import settings
from .curvature import Curvature


class Role(IntEnum):
    """What a goal does with an objective."""

    IGNORE = 0
    MINIMISE = 1  # a Chebyshev term
    LIMIT = 2  # an ε-constraint


@dataclass
class Goals(Batch):
    """Augmented Chebyshev problems with ε-constraints (Wierzbicki, 1980), each with a start.

    With zᵢ = (fᵢ − referenceᵢ) / spanᵢ, each minimises the largest zᵢ + augmentation·Σ z of its terms, subject to
    zᵢ ≤ 0 for its limits and to the model's constraints. With every objective a term and the start's own values
    as the reference, this is common descent.
    """

    X: Array  # (k, n)
    role: Array  # (k, m)
    reference: Array  # (k, m); NaN stands for the start's own value
    weights: Array  # (k, m): a guess of the objectives' multipliers, or NaN
    augmentation: Array  # (k,), as are the next three; NaN stands for `usual_augmentation`
    tolerance: Array  # terms this close count as equal, and limits as met; inf accepts any critical point
    radius: Array  # of the first trust region
    label: Array  # the caller's, which comes back with the outcome
    curvature: Curvature  # from a neighbour of the start

    @classmethod
    def new(
        cls,
        X: Array,
        m: int,
        role: Any = Role.MINIMISE,
        reference: Any = np.nan,
        augmentation: Any = np.nan,
        tolerance: Any = 0.0,
        radius: Any = 0.5,
        label: Any = 0,
        curvature: Curvature | None = None,
        weights: Any = np.nan,
    ) -> "Goals":
        """Goals from settings that are the same for all of them, or given for each."""
        each = np.zeros(len(X))
        return cls(
            X=X,
            role=np.full((len(X), m), role),
            reference=np.full((len(X), m), reference),
            weights=np.full((len(X), m), weights),
            augmentation=each + augmentation,
            tolerance=each + tolerance,
            radius=each + radius,
            label=np.full(len(X), label),
            curvature=Curvature.unknown(len(X)) if curvature is None else curvature,
        )


def only(objectives: Array, m: int, others: Role = Role.IGNORE) -> Array:
    """Roles (k, m) that minimise one objective in each row."""
    return np.where(np.arange(m) == objectives[:, None], Role.MINIMISE.value, others.value)


def usual_augmentation(model: Model) -> float:
    """How much of the objectives' sum a goal also minimises, so that it does not end weakly optimal.

    The certificate must see it beside the gradients that are in play. Those that only push against a bound are
    not; those that balance each other, or a constraint, are.
    """
    if model.m > 2:
        return settings.MANY_OBJECTIVES_AUGMENTATION
    is_constrained = model.domain.sets or model.domain.penalties or model.domain.program or model.nonlinear
    return settings.CONSTRAINED_AUGMENTATION if is_constrained else settings.FAINT
