"""Keeping a front's goals within the user's `Window`.

A ceiling is an ε-constraint on every goal that does not minimise that objective. A floor cannot be one, so other goals
pin the objective at it from above.
"""

from typing import NamedTuple

import numpy as np

from ..model.model import Model
from ..points import Points
from ..results.wishes import Window
from ..sqp import FAINT, Goals, Role
from ..status import Status
from ..support.arrays import Array, changed, count
from .archive import scaled
from .edges import Edges, is_at_the_floor
from .purposes import Purpose
from .seeding import NEAR_RADIUS

# As shares of the ranges:
MARGIN = 1e-6  # goals aim this far inside, which is more than they miss by
PAST_A_SHADOW = 1e-4  # in the other objective: where the next piece of a curve is sought

# As multiples of an objective's spread over the samples:
FAINT_FLOOR = 20  # the span of one that has a floor, on a surface
BAND = 0.3  # limits that are nearer each other make a thin slice

MOST_TRIES = 6  # for each floor


def within(goals: Goals, edges: Edges, model: Model, span: Array) -> Goals:
    """The goals, with the ceilings as limits."""
    assert model.window is not None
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

    if may_meet_limits_exactly(model) and count(is_limited):
        return Goals.join([limited(ceiling), limited(ceiling + MARGIN * span).where(is_limited.any(axis=1))])
    return limited(ceiling)


def may_meet_limits_exactly(model: Model) -> bool:
    """A mixed-integer solver's whole numbers can, so a margin would shut such points out."""
    return model.domain.program is not None and model.domain.program.is_discrete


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
        is_due &= ~is_at_the_floor(solved, window)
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
    start = X[[window.nearest_row(F, spread)]]
    role = np.where(has_ceiling, Role.MINIMISE.value, Role.IGNORE.value)
    return [Goals.new(start, len(role), role, np.where(has_ceiling, window.ceiling, np.nan), label=Purpose.WINDOW)]
