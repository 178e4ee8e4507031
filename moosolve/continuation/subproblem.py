"""A goal's quadratic subproblem over a sparse region.

Its variables are the step y and the level τ of the terms. Where the linearised constraints are inconsistent, it is made
elastic, as in SNOPT: each may then be violated, at a high price.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..geometry.clarabel import Outcome
from ..geometry.conic_form import Region
from ..geometry.linear import LinearRows
from ..geometry.program import Answer, Program
from ..subproblems.kkt import Factoriser
from ..subproblems.warm import convexified, solve_program
from ..support.arrays import Array, count, or_one
from ..support.triplets import Triplets
from .target import Target

LEAST_AUGMENTATION = 1e-6  # an interior-point method could not see a fainter one
ELASTIC_PRICE = 1e3  # of a violation of one unit's length, beside the terms' largest slope,
LEAST_SLOPE = 0.01  # or beside this
MET = 1e-9  # in units: a smaller violation is none
SHORT_STEP = 0.01  # where the slopes vanish, the curvature over this length sets the cost's scale


@dataclass(frozen=True)
class Step:
    """In the goal's spans and the variables' units."""

    y: Array
    level: float  # τ
    violations: Array  # (m + p,): what is left of the limits' and the p nonlinear constraints',
    prices: Array | None  # and what those cost, if any is left
    w: Array  # (m,): the multipliers of the goal's rows,
    of_constraints: Array  # of the nonlinear constraints,
    of_region: Answer  # and of the region's bounds, rows and cones, with their gap
    sides: Array


@dataclass(frozen=True)
class Subproblem:
    """Minimise ``τ + ½ y·Py``, where P is ``sparse`` plus ``dense``."""

    target: Target
    factoriser: Factoriser
    region: Region  # of the steps
    slopes: Array  # (m, width): of the goal's rows,
    offsets: Array  # (m,): and their values
    sparse: Triplets
    dense: Array | None = None
    is_convex: bool = False  # whether P is known to be positive semidefinite
    constraints: LinearRows | None = None  # the nonlinear ones, linearised

    def solved(self, guess: Array | None, convexifies: bool = False, is_elastic: bool = False) -> Step | Outcome:
        """It is made elastic in any case if that proves necessary."""
        target, region = self.target, self.region
        m, width = self.slopes.shape
        curvature = max(np.abs(self.sparse.value).max(initial=0.0), 0 if self.dense is None else self.dense.max())
        slope = np.abs(self.slopes[target.is_term]).max()
        scale = max(slope, SHORT_STEP * curvature) or 1.0
        price = ELASTIC_PRICE * max(slope, LEAST_SLOPE)

        level = Triplets.full(-scale * target.is_term[:, None]).moved(right=width)
        ceiling = np.where(target.is_term | target.is_limit, -self.offsets, np.inf)
        rows = LinearRows(Triplets.sum([self._goal_entries(), level]), np.full(m, -np.inf), ceiling)
        rows = LinearRows.join([rows, self.constraints]) if self.constraints else rows
        length = or_one(rows.A.row_norms())
        may_give = np.concatenate([target.is_limit, np.ones(len(rows) - m, bool)])
        slacks = _slacks(rows, may_give & is_elastic)
        A = Triplets.sum([rows.A.scaled(rows=1 / length), slacks.moved(right=width + 1)])
        s = len(slacks.row)
        whole = region.extended(
            np.r_[-np.inf, np.zeros(s)],
            np.full(1 + s, np.inf),
            LinearRows(A, rows.floor / length, rows.ceiling / length),
        )
        q = np.concatenate([np.zeros(width), [1.0], np.full(s, price / scale)])
        dense = None if self.dense is None else self.dense / scale
        program = Program(self.sparse.with_values(self.sparse.value / scale), dense, q, whole, self.is_convex)

        if guess is not None:
            guess = guess.copy()
            own = guess[len(guess) - len(rows) :][:m]
            own[:] = target.is_term | (target.is_limit & (own > 0))
        answer = solve_program(convexified(program) if convexifies else program, None if s else guess, self.factoriser)
        if isinstance(answer, str):
            may_help = count(may_give) and not is_elastic
            return self.solved(guess, convexifies, is_elastic=True) if may_help else answer

        multipliers = scale * answer.of_rows[len(region.rows) :] / length
        left = abs(slacks) @ answer.y[width + 1 :]
        of_region = Answer(
            answer.y[:width],
            scale * answer.of_bounds[:width],
            scale * answer.of_rows[: len(region.rows)],
            scale * answer.of_cones,
            answer.sides,
            scale * answer.gap,
        )
        return Step(
            y=answer.y[:width],
            level=float(scale * answer.y[width]),
            violations=left * length,
            prices=price * may_give / length if left.max() > MET else None,
            w=np.maximum(multipliers[:m], 0.0),
            of_constraints=multipliers[m:],
            of_region=of_region,
            sides=np.concatenate([answer.sides[: width + 1], answer.sides[width + 1 + s :]]),
        )

    def _goal_entries(self) -> Triplets:
        """Every row has the columns that any has, so that the pattern seldom changes."""
        entries = Triplets.full(self.slopes)
        return entries.entries(np.abs(self.slopes).max(axis=0)[entries.column] > 0)


def _slacks(rows: LinearRows, may_give: Array) -> Triplets:
    """A column for each finite side of those rows."""
    above, below = np.flatnonzero(may_give), np.flatnonzero(may_give & (rows.floor > -np.inf))
    signs = np.repeat([-1.0, 1.0], [len(above), len(below)])
    return Triplets(np.concatenate([above, below]), np.arange(len(signs)), signs, len(rows))
