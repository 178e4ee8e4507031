"""What a planner asks the corrector to solve."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, Batch
from ..model.evaluator import Evaluator

FAINT = 1e-8  # the least augmentation

LOWER, HOLD, IGNORE = 1.0, 0.0, -1.0  # the roles of an objective in a task


@dataclass
class Tasks(Batch):
    """From each start, minimise the largest (fᵢ − aimᵢ) / spanᵢ to lower, keeping fᵢ ≤ aimᵢ for those to hold.

    With every objective to lower and the start's own values as the aim, this is plain common descent.
    """

    X: Array  # (k, n)
    role: Array  # (k, m)
    aim: Array  # (k, m); NaN stands for the start's own value
    slack: Array  # (k,), as are the rest: how near to the aim is near enough, in scaled objectives
    radius: Array  # the longest first step, in scaled variables
    lr: Array  # a step size inherited from a neighbour, or NaN
    scout: Array  # whether the task is a long shot, to be dropped if it falls behind
    exact: Array  # whether its augmentation is faint in any case, so that it reaches an objective's very best

    @classmethod
    def new(
        cls,
        X: Array,
        m: int,
        role: Any = LOWER,
        aim: Any = np.nan,
        slack: Any = 1e-6,
        radius: Any = 0.5,
        lr: Any = np.nan,
        scout: bool = False,
        exact: bool = False,
    ) -> "Tasks":
        """Tasks from settings that are the same for all of them, or given for each."""
        each, by_objective = np.zeros(len(X)), np.zeros((len(X), m))
        return cls(
            X,
            by_objective + role,
            by_objective + aim,
            each + slack,
            each + radius,
            each + lr,
            each < scout,
            each < exact,
        )


def augmentation(evaluator: Evaluator) -> float:
    """How much of the objectives' sum a task also lowers, so that it does not end weakly optimal.

    The test for criticality must see it beside the gradients that are in play. Those that only push against a
    bound are not; those that balance each other, or a constraint, are.
    """
    if evaluator.m > 2:
        return 1e-3
    return 1e-4 if evaluator.domain.sets or evaluator.domain.penalties or evaluator.nonlinear else FAINT


def only(objectives: Array, m: int, others: float = IGNORE) -> Array:
    """Roles (k, m) that lower one objective in each row."""
    return np.where(np.arange(m) == objectives[:, None], LOWER, others)
