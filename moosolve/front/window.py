"""Keeping a front's goals and points within the user's `Window`.

A ceiling is an ε-constraint on every goal that does not minimise that objective. A floor cannot be one, since points
that only a floor holds up are not on the front. So points below it are kept as *shadows*, which still dominate, and
goals pin the objective at the floor from above.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..model.model import Model
from ..pareto import undominated
from ..points import Points
from ..results.wishes import ALL_BUT_MET, Window
from ..sqp import FAINT, Goals, Role
from ..status import Status
from ..support.arrays import Array, changed, count, finite_rows
from .archive import Archive, dominated, scaled
from .purposes import Purpose
from .seeding import NEAR_RADIUS

# As shares of the ranges:
MARGIN = 1e-6  # goals aim this far inside, which is more than they miss by
AT_THE_EDGE, SHORT = 1e-5, 1e-3  # a point this near an edge has reached it, and one this far has stopped short
PAST_A_SHADOW = 1e-4  # in the other objective: where the next piece of a curve is sought

# As multiples of an objective's spread over the samples:
FAINT_FLOOR = 20
BAND = 0.3

MOST_SHADOWS = 300
MOST_TRIES = 6  # for each floor


@dataclass(frozen=True)
class Edges:
    shadows: Points | None = None
    begun_at: Array = field(default_factory=lambda: np.empty(0))  # the values of the starts of earlier goals, summed
    has_tried_the_ceilings: bool = False
    is_a_band: bool = False

    def holds_up(self, F: Array, window: Window) -> Array:
        """The objectives (m,) whose best values in F are owed to a floor. On a surface, that may be another's."""
        is_shadowed = self.shadows is not None and F.shape[1] > 2 and self.shadows.F.min(axis=0) < F.min(axis=0)
        return _is_at_the_floor(F, window) | is_shadowed


def sifted(found: Archive, edges: Edges, window: Window, spread: Array) -> tuple[Archive, Edges]:
    """The points inside that no shadow dominates, and the new shadows. If there is none, the nearest as infeasible."""
    points = found.points
    given = window
    window = window.inset(
        np.minimum((window.ceiling - window.floor) / 2 - ALL_BUT_MET * spread, 0.0)
    )  # equal limits leave no room of their own
    is_feasible = finite_rows(points.F) & (points.status != Status.INFEASIBLE.value)
    is_feasible |= is_only_outside(points, given)
    is_low = is_feasible & (points.F < window.floor).any(axis=1) & (points.F <= window.ceiling).all(axis=1)
    if count(is_low):
        low = points.take(is_low) if edges.shadows is None else Points.join([edges.shadows, points.take(is_low)])
        low = low.take(undominated(np.maximum(low.F, window.floor), keep_copies=False))
        edges = changed(edges, shadows=low.take(np.arange(len(low.X))[-MOST_SHADOWS:]))
    if edges.shadows is not None:
        is_feasible &= is_low | ~dominated(points.F, by=edges.shadows.F)
    is_inside = is_feasible & window.holds(points.F)
    if count(is_inside) or not (count(is_feasible) or edges.shadows):
        return found.where(is_inside) if count(is_inside) else found, edges

    others = Points.join([points.take(is_feasible), *filter(None, [edges.shadows])])
    others = others.take(undominated(others.F))
    nearest = others.take((window.excess(others.F) / spread).max(axis=1).argmin(axis=0, keepdims=True))
    excess = given.excess(nearest.F)
    is_all_but_inside = (excess <= ALL_BUT_MET * spread).all() and nearest.status[0] != Status.INFEASIBLE
    status = nearest.status if is_all_but_inside else np.array([Status.INFEASIBLE.value])
    return Archive.of(nearest.replace(status=status, violation=excess.max(axis=1))), edges


def is_only_outside(points: Points, window: Window) -> Array:
    """Which points (k,) `sifted` has marked infeasible, though they meet the constraints."""
    return (points.violation > 0) & (points.violation == window.excess(points.F).max(axis=1))


def within(goals: Goals, edges: Edges, model: Model, span: Array) -> Goals:
    """The goals, with the ceilings as limits."""
    assert model.window is not None
    is_discrete = model.domain.program is not None and model.domain.program.is_discrete
    ceiling = model.window.inset(MARGIN * span).ceiling
    if model.m == 2 and edges.shadows is not None:
        ceiling = np.minimum(ceiling, _past_the_shadows(edges.shadows.F, model.window, span))
    goals = _holding_what_has_a_floor(goals, model, span)
    is_limited = (goals.role != Role.MINIMISE.value) & (ceiling < np.inf)
    reference = _references(goals, model)

    def limited(ceiling: Array) -> Goals:
        lowered = np.where(goals.role == Role.LIMIT.value, np.minimum(reference, ceiling), ceiling)
        role = np.where(is_limited, Role.LIMIT.value, goals.role)
        return goals.replace(role=role, reference=np.where(is_limited, lowered, reference))

    if is_discrete and count(is_limited):  # whole numbers can meet a limit exactly
        return Goals.join([limited(ceiling), limited(ceiling + MARGIN * span).where(is_limited.any(axis=1))])
    return limited(ceiling)


def has_a_floor_on_a_surface(model: Model) -> Array:
    """Such objectives (m,), unless all have one. They are held where a goal aims, or descent would sink through it."""
    has_a_floor = np.zeros(model.m, bool) if model.window is None else model.window.floor > -np.inf
    return has_a_floor & (model.m > 2 and not has_a_floor.all())


def with_faint_floors(span: Array, spread: Array, model: Model) -> Array:
    """Spans in which those objectives are all but left out of a goal's augmentation, for the same reason."""
    return np.where(has_a_floor_on_a_surface(model), FAINT_FLOOR * spread, span)


def is_a_band(model: Model, spread: Array) -> bool:
    """Whether the window is so thin a slice of a surface that mixtures in x would leave it."""
    window = model.window
    return (
        window is not None
        and count(has_a_floor_on_a_surface(model) & (window.ceiling - window.floor < BAND * spread)) > 0
    )


def _holding_what_has_a_floor(goals: Goals, model: Model, span: Array) -> Goals:
    assert model.window is not None
    is_term = goals.role == Role.MINIMISE.value
    may_be_held = has_a_floor_on_a_surface(model)
    is_held = is_term & may_be_held & (is_term & ~may_be_held).any(axis=1, keepdims=True)
    if not count(is_held):
        return goals
    goals = goals.replace(role=np.where(is_held, Role.LIMIT.value, goals.role))
    reference = np.maximum(_references(goals, model), model.window.inset(MARGIN * span).floor)
    return goals.replace(
        reference=np.where(is_held, reference, goals.reference),
        tolerance=np.where(is_held.any(axis=1), 0.0, goals.tolerance),
    )


def _references(goals: Goals, model: Model) -> Array:
    """With the start's own value where that is what a limit stands at."""
    is_own = (goals.role == Role.LIMIT.value) & np.isnan(goals.reference)
    return np.where(is_own, model.values(goals.X), goals.reference) if count(is_own) else goals.reference


def _past_the_shadows(F: Array, window: Window, span: Array) -> Array:
    """On a curve, a point below one objective's floor puts a ceiling (2,) on the other."""
    return np.where((F < window.floor)[:, ::-1], F - PAST_A_SHADOW * span, np.inf).min(axis=0)


def _is_at_the_floor(F: Array, window: Window) -> Array:
    """Whether (m,) each objective's best value in F is as low as is wanted, or its limits leave it no room anyway."""
    return (window.ceiling == window.floor) | (F.min(axis=0) - window.floor <= AT_THE_EDGE * np.ptp(F, axis=0))


def stops_short(F: Array, window: Window) -> bool:
    """Whether either end of a curve F (k, 2) has limits, and is at none of them."""
    span = scaled(F)[2]
    to_its_floor = (F.min(axis=0) - window.floor) / span
    to_the_others_ceiling = ((window.ceiling - F.max(axis=0)) / span)[::-1]
    room = np.minimum(to_its_floor, to_the_others_ceiling)
    return count((room > SHORT) & (room < np.inf)) > 0


class _Pin(NamedTuple):
    start: Points
    objective: int
    is_at_the_floor: bool  # or else at the ceiling


def _pins_at_the_floors(edges: Edges, inside: Points, window: Window) -> list[_Pin]:
    """For each floor that the front passes and descent has not reached, from the nearest point on either side."""
    shadows = edges.shadows
    if shadows is None or len(edges.begun_at) >= 2 * len(window.floor) * MOST_TRIES:
        return []
    is_due = (shadows.F < window.floor).any(axis=0)
    if len(solved := inside.F[inside.status != Status.UNPROVEN.value]):
        is_due &= ~_is_at_the_floor(solved, window)
    pins = []
    for i in np.flatnonzero(is_due).tolist():
        for side in (shadows.take(shadows.F[:, i] < window.floor[i]), inside):
            nearest = np.argsort(np.abs(side.F[:, i] - window.floor[i]))[:1]
            if len(nearest) and side.F[nearest].sum() not in edges.begun_at:
                pins.append(_Pin(side.take(nearest), i, is_at_the_floor=True))
    return pins


def edge_goals(edges: Edges, inside: Points, model: Model, span: Array) -> tuple[Goals | None, Edges, Array]:
    """Goals that hold one objective at an edge and minimise the others, and the ranges to solve them in."""
    window = model.window
    assert window is not None
    pins = _pins_at_the_floors(edges, inside, window) if model.m > 1 else []
    if model.m > 2 and len(inside.X) and not edges.has_tried_the_ceilings:  # on a curve, the ends lie there
        edges = changed(edges, has_tried_the_ceilings=True)
        highest = inside.F.argmax(axis=0)
        for i in np.flatnonzero(window.ceiling < np.inf).tolist():
            pins.append(_Pin(inside.take(highest[[i]]), i, is_at_the_floor=False))
    if not pins:
        return None, edges, span

    starts, objectives, is_floor = zip(*pins, strict=True)
    begun = Points.join(starts)
    known = np.vstack([begun.F, inside.F])
    span = np.where(np.ptp(known, axis=0) > 0, scaled(known)[2], span)
    aimed = window.inset(MARGIN * span)
    is_pinned = np.arange(model.m) == np.array(objectives)[:, None]
    levels = np.where(np.array(is_floor)[:, None], aimed.floor, aimed.ceiling)
    goals = Goals.new(
        begun.X,
        model.m,
        np.where(is_pinned, Role.LIMIT.value, Role.MINIMISE.value),
        np.where(is_pinned, levels, begun.F),
        augmentation=FAINT if model.m == 2 else np.nan,
        radius=NEAR_RADIUS,
        label=Purpose.WINDOW,
    )
    return goals, changed(edges, begun_at=np.append(edges.begun_at, begun.F.sum(axis=1))), span


def nearest_goal(X: Array, F: Array, window: Window, spread: Array) -> list[Goals]:
    """For the point that misses several ceilings least, from the nearest of some starts."""
    has_ceiling = window.ceiling < np.inf
    if count(has_ceiling) < 2:  # an end is the nearest
        return []
    start = X[(window.excess(F) / spread).max(axis=1).argmin(axis=0, keepdims=True)]
    role = np.where(has_ceiling, Role.MINIMISE.value, Role.IGNORE.value)
    return [Goals.new(start, len(role), role, np.where(has_ceiling, window.ceiling, np.nan), label=Purpose.WINDOW)]
