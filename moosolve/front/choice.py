"""Choosing well-spread points of an archive that no planner has placed."""

import numpy as np

from ..points import Points
from ..search import Scale, thinned
from ..status import Status
from ..support.arrays import Array, count, norm
from .polyline import Polyline, nearest_position
from .spreading import completed, nearest

# As shares of the points' spacing:
STAND_IN = 0.3  # a proven point this near is preferred to an unproven one,
STAND_IN_FOR_AN_END = 0.02
FAR_STAND_IN, MOSTLY_PROVEN = 2, 0.8  # or this near, once there are proven ones for this share of the answer
GAP = 1.5  # a longer interval of a curve is a gap
GAP_PASSES = 3  # leaving out the gaps shortens the spacing, which can show more of them


def spread_rows(points: Points, k: int, spacing: str, prefers_proof: bool = False) -> Array:
    """At most k rows, in order. Proven points stand in for unproven ones near them, or further off if need be."""
    rows = _spread(points.F, k, spacing)
    is_proven = points.status == Status.CONVERGED.value
    if len(rows) == len(points.F) or len(rows) < 2 or count(is_proven) in (0, len(is_proven)):
        return rows
    Z = Scale.of(points.F).applied(points.F)
    distance = _distances(Z, Z[is_proven], nth=1) / np.median(_distances(Z[rows], Z[rows], nth=2))
    is_needed = is_proven.copy()
    is_needed[Z.argmin(axis=0)] |= distance[Z.argmin(axis=0)] > STAND_IN_FOR_AN_END

    def with_stand_ins(reach: float) -> Array:
        usable = np.flatnonzero(is_needed | (distance > reach))
        if len(usable) < k:
            return completed(Z, usable, k, with_ends=False)
        return usable[_spread(points.F[usable], k, spacing)]

    rows = with_stand_ins(STAND_IN)
    if prefers_proof and count(is_proven) >= MOSTLY_PROVEN * k and not is_needed[rows].all():
        return with_stand_ins(FAR_STAND_IN)
    return rows


def gaps(line: Polyline, k: int) -> Array:
    """The intervals that are long beside the spacing of k points."""
    is_gap = np.zeros(len(line.chord), bool)
    for _ in range(GAP_PASSES):
        is_gap = line.chord > GAP * (line.chord @ ~is_gap) / k
    return is_gap


def _spread(F: Array, k: int, spacing: str) -> Array:
    if len(F) <= k:
        return np.arange(len(F))
    if F.shape[1] == 2 and spacing == "even" and (rows := _even_on_a_curve(F, k)) is not None:
        return rows
    return np.sort(thinned(Scale.of(F).applied(F), k))


def _even_on_a_curve(F: Array, k: int) -> Array | None:
    """None if the curve has too many pieces for each to get its ends."""
    line = Polyline(F)
    wanted = line.spread(k, gaps(line, k), "even")
    return None if wanted is None else completed(line.Z, nearest_position(wanted, among=line.u), k)


def _distances(Z: Array, to: Array, nth: int) -> Array:
    """From each row to the nearest of some others, or to the second nearest. A curve's rows are in order."""
    if Z.shape[1] > 2:
        return nearest(to, Z, nth)[0][:, -1]
    if nth == 2:
        return norm(np.diff(to, axis=0))
    return norm(Z - to[nearest_position(Z @ (1, -1), among=to @ (1, -1))])
