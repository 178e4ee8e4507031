"""A `Program` from the active set of a neighbour, and from scratch only where that fails.

This is the primal-dual active-set method (Hintermüller, Ito and Kunisch, 2002). Each pass solves the KKT system,
drops the constraints that pull the wrong way and adds those that are broken. From a good guess a few passes give an
exact answer, but nothing makes it converge. Then an interior-point method finds the active set, and a pass polishes it.
A linear program has the simplex method in place of those passes.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..geometry.clarabel import Outcome
from ..geometry.conic_form import Region
from ..geometry.interior import solve_by_interior_points
from ..geometry.linear import LinearRows
from ..geometry.program import Answer, Program
from ..support.arrays import Array, clip, count
from ..support.triplets import Triplets
from .kkt import Factoriser, Solver
from .pivoting import solve_by_pivoting

MOST_PASSES, POLISHING_PASSES = 10, 3
MOST_REFINEMENTS = 12
SLOW = 0.5  # a refinement that leaves more of the residual shows that the system has no solution
EXACT, SOLVED = 1e-14, 1e-10  # residuals at which refinement stops, and at which a pass still counts
WRONG_SIDE = 1e-11  # a smaller violation or pull is rounding
FIRST_SHIFT, SHIFT_GROWTH = 1e-4, 4  # of a Hessian's largest entry, in making it positive definite
PARTIAL_SHIFTS = 7  # smaller ones, which are tried first


def solve_program(program: Program, guess: Array | None, factoriser: Factoriser) -> Answer | Outcome:
    """The answer, or why there is none. ``guess`` holds the `Answer.sides` of a similar program.

    A Hessian need only be positive definite along the active constraints. Where it is not, it is shifted by as little
    as will do, as in IPOPT (Wächter and Biegler, 2006), since a shift that made all of it so would shorten the step.
    """
    if program.region.cones.kinds:
        return solve_by_interior_points(convexified(program))

    def warmly(shifts: Iterable[float], sides: Array, near: Answer | None = None) -> Answer | None:
        if program.is_linear:
            return solve_by_pivoting(program, sides)
        answers = (_by_active_sets(_shifted(program, shift), sides, near, factoriser) for shift in shifts)
        return next(filter(None, answers), None)

    if guess is not None and (answer := warmly([0.0], guess)):
        return answer
    whole = _convexifying_shift(program)
    shifts = [whole / SHIFT_GROWTH**k for k in range(PARTIAL_SHIFTS, -1, -1) if whole]
    if guess is not None and shifts and (answer := warmly(shifts, guess)):
        return answer
    rough = solve_by_interior_points(_shifted(program, whole))
    return rough if isinstance(rough, str) else warmly([0.0, *shifts], rough.sides, rough) or rough


def convexified(program: Program) -> Program:
    """With a positive semidefinite Hessian."""
    return replace(_shifted(program, _convexifying_shift(program)), is_convex=True)


def _convexifying_shift(program: Program) -> float:
    """The least, to within a factor."""
    if program.is_plainly_convex:
        return 0.0
    unconstrained = replace(program, region=Region(program.region.low, program.region.high, LinearRows.join([])))
    everything = np.ones(len(program.q), bool)
    first = FIRST_SHIFT * np.abs(program.entries.value).max(initial=0.0)
    shift, factoriser = 0.0, Factoriser()
    while factoriser.prepared(_shifted(unconstrained, shift))(everything) is None and shift < np.inf:
        shift = max(first, SHIFT_GROWTH * shift) or np.inf
    return shift


def _shifted(program: Program, shift: float) -> Program:
    """With that added to the Hessian's diagonal, for the variables that have any curvature."""
    if shift == 0:
        return program
    P = program.entries
    is_curved = np.bincount(P.row, np.abs(P.value), len(program.q)) > 0
    return replace(program, sparse=Triplets.sum([program.sparse, Triplets.diagonal(shift * is_curved)]))


def _by_active_sets(program: Program, sides: Array, near: Answer | None, factoriser: Factoriser) -> Answer | None:
    """Where the answer is not unique, it is one beside the given one, or beside 0."""
    region = program.region
    width = region.width
    floor = np.concatenate([region.low, region.rows.floor])
    ceiling = np.concatenate([region.high, region.rows.ceiling])
    is_equality = floor == ceiling
    sides = np.where(is_equality, 1, sides * np.isfinite(np.where(sides > 0, ceiling, floor)))
    start = np.zeros(len(sides)) if near is None else np.concatenate([near.y, near.of_rows])
    factorised = factoriser.prepared(program)
    tried = set()

    for _ in range(MOST_PASSES if near is None else POLISHING_PASSES):
        tried.add(sides.tobytes())
        limit = np.where(sides > 0, ceiling, np.where(sides < 0, floor, 0.0))
        kept = np.concatenate([sides[:width] == 0, sides[width:] != 0])
        if (solver := factorised(kept)) is None:
            return None
        unknowns, residual = _refined(program, solver, np.where(kept, start, limit), kept, limit[width:])
        y = unknowns[:width]
        multipliers = np.concatenate([np.where(kept[:width], 0.0, residual[:width]), unknowns[width:]])
        reached = np.concatenate([y, limit[width:] - residual[width:]])

        is_released = (sides * multipliers < -WRONG_SIDE) & ~is_equality
        broken_side = 1 * (reached > ceiling + WRONG_SIDE) - (reached < floor - WRONG_SIDE)
        revised = np.where(sides == 0, broken_side, sides * ~is_released)
        if not count(revised != sides):
            if not np.abs(residual * kept).max() <= SOLVED * max(np.abs(unknowns).max(), 1.0):
                return None
            y = clip(y, region.low, region.high)
            return Answer(y, multipliers[:width], multipliers[width:], np.empty(0), sides, 0.0)
        sides = revised
        if sides.tobytes() in tried:
            return None
    return None


def _refined(program: Program, solver: Solver, unknowns: Array, kept: Array, limit: Array) -> tuple[Array, Array]:
    """The unknowns that solve the KKT system, and the residual of every equation, in play or not."""
    width = len(program.q)
    A = program.region.rows.A
    before = np.inf
    for refinements in range(MOST_REFINEMENTS + 1):
        y = unknowns[:width]
        gradient = program.q + program.times(y) + A.combined(unknowns[width:], width)
        residual = np.concatenate([-gradient, limit - A @ y])
        in_play = residual * kept
        error = np.abs(in_play).max()
        if not error > EXACT or (error > SLOW * before and refinements > 1) or refinements == MOST_REFINEMENTS:
            break
        unknowns = unknowns + solver(in_play)
        before = error
    return unknowns, residual
