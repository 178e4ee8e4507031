"""A goal's quadratic subproblem over a sparse region.

Its variables are the step y, the level τ of the terms, and a relaxation ξ in [0, 1]. Each violated constraint need
only lose the share 1 − ξ of its violation (Powell, 1978), so a step exists however inconsistent their linearisations are.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..geometry.clarabel import Outcome
from ..geometry.conic_form import Region
from ..geometry.linear import LinearRows
from ..subproblems.kkt import Factoriser
from ..subproblems.program import Answer, Program
from ..subproblems.warm import convexified, solve_program
from ..support.arrays import Array, count, or_one
from ..support.triplets import Triplets
from .target import Target

LEAST_AUGMENTATION = 1e-6  # an interior-point method could not see a fainter one
RELAXATION_COST = 1e4  # for each unit of violation, beside objectives whose slopes are of order 1
SHORT_STEP = 0.01  # where the slopes vanish, the curvature over this length sets the cost's scale


@dataclass(frozen=True)
class Step:
    """In the goal's spans and the variables' units."""

    y: Array
    level: float  # τ
    relaxation: float
    w: Array  # (m,): the multipliers of the goal's rows,
    of_constraints: Array  # of the nonlinear constraints,
    of_region: Answer  # and of the region's bounds, rows and cones, with their gap
    sides: Array


@dataclass(frozen=True)
class Subproblem:
    """Minimise ``τ + ½ y·Py``, where P is ``sparse`` plus ``dense``."""

    target: Target
    region: Region  # of the steps
    slopes: Array  # (m, width): of the goal's rows,
    offsets: Array  # (m,): and their values
    sparse: Triplets
    dense: Array | None = None
    is_convex: bool = False  # whether P is known to be positive semidefinite
    constraints: LinearRows | None = None  # the nonlinear ones, linearised
    violations: Array | None = None  # (m + r,): of the limits and of those, which ξ relaxes

    def solved(self, guess: Array | None, factoriser: Factoriser, convexifies: bool = False) -> Step | Outcome:
        target, region = self.target, self.region
        m, width = self.slopes.shape
        curvature = max(np.abs(self.sparse.value).max(initial=0.0), 0 if self.dense is None else self.dense.max())
        scale = max(np.abs(self.slopes[target.is_term]).max(), SHORT_STEP * curvature) or 1.0

        level = Triplets.full(-scale * target.is_term[:, None]).moved(right=width)
        ceiling = np.where(target.is_term | target.is_limit, -self.offsets, np.inf)
        goal = LinearRows(Triplets.sum([self._goal_entries(), level]), np.full(m, -np.inf), ceiling)
        rows = goal if self.constraints is None else LinearRows.join([goal, self.constraints])
        length = or_one(rows.A.row_norms())
        violations = np.zeros(len(rows)) if self.violations is None else self.violations
        relaxed = Triplets.sum([rows.A, Triplets.full(-violations[:, None]).moved(right=width + 1)])
        rows = LinearRows(relaxed.scaled(rows=1 / length), rows.floor / length, rows.ceiling / length)

        q = np.zeros(width + 2)
        q[width:] = 1.0, RELAXATION_COST * np.abs(violations / length).sum()
        whole = region.extended(np.array([-np.inf, 0.0]), np.array([np.inf, count(violations) > 0]), rows)
        dense = None if self.dense is None else self.dense / scale
        program = Program(self.sparse.with_values(self.sparse.value / scale), dense, q, whole, self.is_convex)
        if guess is not None:
            guess = guess.copy()
            guess[width + 1] = -1  # no relaxation
            is_held = (guess[len(guess) - len(rows) :][:m] > 0) & target.is_limit
            guess[len(guess) - len(rows) :][:m] = is_held | target.is_term
        answer = solve_program(convexified(program) if convexifies else program, guess, factoriser)
        if isinstance(answer, str):
            return answer

        multipliers = scale * answer.of_rows[len(region.rows) :] / length
        of_region = replace(
            answer,
            of_bounds=scale * answer.of_bounds[:width],
            of_rows=scale * answer.of_rows[: len(region.rows)],
            of_cones=scale * answer.of_cones,
            gap=scale * answer.gap,
        )
        w = np.maximum(multipliers[:m], 0.0)
        return Step(
            answer.y[:width], scale * answer.y[width], answer.y[-1], w, multipliers[m:], of_region, answer.sides
        )

    def _goal_entries(self) -> Triplets:
        """Every row has the columns that any has, so that the pattern seldom changes."""
        entries = Triplets.full(self.slopes)
        return entries.entries(self.slopes.any(axis=0)[entries.column])
