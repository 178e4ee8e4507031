"""Which points lie within the user's `Window`, and whether they reach its edges.

Points that only a floor holds up are not on the front. So those below it are kept as *shadows*, which still dominate.
"""

from dataclasses import dataclass, field

import numpy as np

from ..pareto import undominated
from ..points import Points
from ..results.wishes import ALL_BUT_MET, Window
from ..status import Status
from ..support.arrays import Array, changed, count
from .archive import Archive, dominated, scaled

AT_THE_EDGE, SHORT = 1e-5, 1e-3  # of the ranges: a point this near has reached an edge, and one this far stops short
MOST_SHADOWS = 300


@dataclass(frozen=True)
class Edges:
    shadows: Points | None = None
    begun_at: Array = field(default_factory=lambda: np.empty(0))  # the values of the starts of earlier goals, summed
    has_tried_the_ceilings: bool = False
    is_a_band: bool = False  # a thin slice of a surface

    def holds_up(self, F: Array, window: Window) -> Array:
        """The objectives (m,) whose best values in F are owed to a floor. On a surface, that may be another's."""
        is_shadowed = self.shadows is not None and F.shape[1] > 2 and self.shadows.F.min(axis=0) < F.min(axis=0)
        return is_at_the_floor(F, window) | is_shadowed


def sifted(found: Archive, edges: Edges, window: Window, spread: Array) -> tuple[Archive, Edges]:
    """The points inside that no shadow dominates, or else the nearest, and the edges with any new shadows."""
    points = found.points
    is_feasible = points.feasible | is_only_outside(points, window)
    lacking = np.maximum(ALL_BUT_MET * spread - (window.ceiling - window.floor) / 2, 0.0)
    roomy = window.inset(-lacking)  # equal limits leave no room of their own

    is_low = is_feasible & (points.F < roomy.floor).any(axis=1) & (points.F <= roomy.ceiling).all(axis=1)
    if count(is_low):
        low = Points.join([*filter(None, [edges.shadows]), points.take(is_low)])
        low = low.take(undominated(np.maximum(low.F, roomy.floor), keep_copies=False))
        edges = changed(edges, shadows=low.take(np.arange(len(low.X))[-MOST_SHADOWS:]))
    if edges.shadows is not None:
        is_feasible &= ~dominated(points.F, by=edges.shadows.F)

    if count(is_inside := is_feasible & roomy.holds(points.F)):
        return found.where(is_inside), edges
    outside = Points.join([points.take(is_feasible), *filter(None, [edges.shadows])])
    return Archive.of(_nearest(outside, window, spread)) if len(outside.X) else found, edges


def _nearest(outside: Points, window: Window, spread: Array) -> Points:
    """It is marked infeasible, unless it is all but inside."""
    best = outside.take(undominated(outside.F))
    nearest = best.take(np.array([window.nearest_row(best.F, spread)]))
    excess = window.excess(nearest.F)
    status = nearest.status if (excess <= ALL_BUT_MET * spread).all() else np.array([Status.INFEASIBLE.value])
    return nearest.replace(status=status, violation=excess.max(axis=1))


def is_only_outside(points: Points, window: Window) -> Array:
    """Which points (k,) `sifted` has marked infeasible, though they meet the constraints."""
    return (points.violation > 0) & (points.violation == window.excess(points.F).max(axis=1))


def is_at_the_floor(F: Array, window: Window) -> Array:
    """Whether (m,) each objective's best value in F is as low as is wanted, or its limits leave it no room anyway."""
    return (window.ceiling == window.floor) | (F.min(axis=0) - window.floor <= AT_THE_EDGE * np.ptp(F, axis=0))


def stops_short(F: Array, window: Window) -> bool:
    """Whether either end of a curve F (k, 2) has limits, and is at none of them."""
    span = scaled(F)[2]
    to_its_floor = (F.min(axis=0) - window.floor) / span
    to_the_others_ceiling = ((window.ceiling - F.max(axis=0)) / span)[::-1]
    room = np.minimum(to_its_floor, to_the_others_ceiling)
    return count((room > SHORT) & (room < np.inf)) > 0
