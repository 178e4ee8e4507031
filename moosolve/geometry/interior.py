"""A `Program` from scratch, by a direct call of Clarabel's interior-point method."""

from typing import Any

import clarabel
import numpy as np

from ..support.arrays import clip
from ..support.triplets import Triplets
from .clarabel import ACCURATE, Outcome, attempts, settings_for
from .program import Answer, Program

_OUTCOMES: dict[str, Outcome] = {"Solved": "optimal", "PrimalInfeasible": "infeasible", "DualInfeasible": "unbounded"}


def solve_by_interior_points(program: Program, tolerance: float = ACCURATE) -> Answer | Outcome:
    """The answer of a convex program, or why there is none."""
    region = program.region
    width = region.width
    rows = Triplets.stack([Triplets.diagonal(np.ones(width)), region.rows.A])
    floor = np.concatenate([region.low, region.rows.floor])
    ceiling = np.concatenate([region.high, region.rows.ceiling])
    is_equality = floor == ceiling
    groups = [is_equality, ~is_equality & (ceiling < np.inf), ~is_equality & (floor > -np.inf)]
    equal, above, below = (np.flatnonzero(group) for group in groups)

    blocks = [rows.rows(group) for group in groups]
    A = Triplets.stack([*blocks[:2], blocks[2].with_values(-blocks[2].value), region.cones.G])
    b = np.concatenate([ceiling[equal], ceiling[above], -floor[below], region.cones.offset])
    cones = [clarabel.ZeroConeT(len(equal)), clarabel.NonnegativeConeT(len(above) + len(below)), *region.cones.kinds]
    P = program.entries
    data = P.entries(P.row <= P.column).compressed(width), program.q, A.compressed(width), b, cones
    outcome, solution = _solved(data, tolerance)
    if outcome != "optimal":
        return outcome

    duals, slacks = np.array(solution.z), np.array(solution.s)
    ends = np.cumsum([len(equal), len(above), len(below)])
    multipliers = np.zeros(rows.height)
    sides = is_equality.astype(int)
    multipliers[equal] = duals[: ends[0]]
    for side, i, part in ((1, above, slice(*ends[:2])), (-1, below, slice(*ends[1:]))):
        multipliers[i] += side * duals[part]
        sides[i[duals[part] > slacks[part]]] = side
    y = clip(np.array(solution.x), region.low, region.high)
    return Answer(y, multipliers[:width], multipliers[width:], duals[ends[2] :], sides, abs(float(duals @ slacks)))


def _solved(data: tuple, aim: float) -> tuple[Outcome, Any]:
    for tolerance, regularisation in attempts(aim):
        settings = clarabel.DefaultSettings()
        settings.verbose = False
        settings.max_threads = 1  # so that the answer does not depend on the machine's load
        for name, value in settings_for(tolerance, regularisation).items():
            setattr(settings, name, value)
        solution = clarabel.DefaultSolver(*data, settings).solve()
        if outcome := _OUTCOMES.get(str(solution.status).removeprefix("Almost")):
            return outcome, solution
    return "failed", None
