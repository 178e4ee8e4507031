"""A linear `Program` from the active set of a neighbour, by HiGHS's simplex method."""

from typing import Any

import highspy
import numpy as np

from ..geometry.program import Answer, Program
from ..support.arrays import Array, clip

TOLERANCE = 1e-10  # the tightest that HiGHS takes
SMALLEST_ENTRY = 1e-12  # likewise: it drops those that are smaller
MOST_PIVOTS = 500  # which cost about as much as an interior-point method

_STATUSES = np.array(
    [highspy.HighsBasisStatus.kBasic, highspy.HighsBasisStatus.kUpper, highspy.HighsBasisStatus.kLower]
)
_OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "presolve": "off",
    "primal_feasibility_tolerance": TOLERANCE,
    "dual_feasibility_tolerance": TOLERANCE,
    "small_matrix_value": SMALLEST_ENTRY,
    "simplex_iteration_limit": MOST_PIVOTS,
    "simplex_dual_edge_weight_strategy": 1,  # Devex, which needs no solve for each row before the first pivot
}


def solve_by_pivoting(program: Program, sides: Array) -> Answer | None:
    """A vertex, or None if there is none nearby. The guess need not be a basis."""
    region = program.region
    width, rows = region.width, region.rows
    A = rows.A.compressed(width)
    highs: Any = highspy.Highs()
    for option, value in _OPTIONS.items():
        highs.setOptionValue(option, value)
    sizes = width, len(rows), A.nnz, int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize), 0.0
    limits = region.low, region.high, rows.floor, rows.ceiling
    highs.passModel(*sizes, program.q, *limits, A.indptr, A.indices, A.data, np.zeros(width, np.int32))
    basis = highspy.HighsBasis()
    basis.col_status, basis.row_status = _STATUSES[sides[:width]].tolist(), _STATUSES[sides[width:]].tolist()
    basis.alien = True
    highs.setBasis(basis)
    highs.run()
    if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None

    solution = highs.getSolution()
    y = clip(np.array(solution.col_value), region.low, region.high)
    reached = np.concatenate([y, solution.row_value])
    floor, ceiling = np.concatenate([region.low, rows.floor]), np.concatenate([region.high, rows.ceiling])
    sides = np.where(ceiling - reached < reached - floor, 1, -1)
    basic = highs.getBasicVariables()[1]
    sides[np.where(basic >= 0, basic, width - 1 - basic)] = 0
    return Answer(y, -np.array(solution.col_dual), -np.array(solution.row_dual), np.empty(0), sides, 0.0)
