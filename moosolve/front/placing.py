"""A round of the planners, which place the answer's points and its ends."""

from ..continuation import Engine
from ..methods.base import Run
from ..model.model import Model
from ..sqp import Goals
from ..support.arrays import changed
from .curve import Curve, CurveState
from .ends import plan_ends
from .outline import goals_on_the_outline
from .purposes import Purpose
from .state import FrontState
from .surface import Surface

MOST_ROUNDS = 60
MOST_ROUNDS_AFTER_THE_SEARCH = 12  # then the front's shape is known


def placing_goals(
    state: FrontState, run: Run, model: Model, n_points: int, spacing: str
) -> tuple[list[Goals], FrontState]:
    """What each planner wants next."""
    exploration = state.exploration
    if state.record.rounds >= (MOST_ROUNDS_AFTER_THE_SEARCH if exploration.has_led else MOST_ROUNDS):
        return [], state
    state = changed(state, is_planning=True)
    planner = state.planner(spacing)
    archive = state.solved
    has_few_points = state.is_thrifty or _is_a_plain_stretch(state, planner, model)
    goals: list[Goals] = []
    if isinstance(planner, Curve) and state.ends.is_far_off(planner.span):
        state = changed(state, span=planner.span, curve=CurveState())
    elif isinstance(planner, Curve) and has_few_points and not len(state.curve.missed.F):
        goals = goals_on_the_outline(archive, n_points, spacing, model)
        state = changed(state, span=planner.span)
    elif isinstance(planner, Curve):
        is_searched = (exploration.has_led and not state.record.is_far_ahead) or model.domain.program is not None
        pending = state.round.pending(Purpose.AIM, model.m)
        if state.guide.engine is Engine.BATCHED:
            planner = planner.surveyed(model, n_points, exploration.is_rugged)
        archive = planner.archive
        goals, curve = planner.plan(n_points, exploration.is_rugged, is_searched, pending, model)
        if not exploration.is_rugged and planner.looks_rugged(model):
            exploration = exploration.alerted()
        state = changed(state, curve=curve, span=planner.span, exploration=exploration)
    elif isinstance(planner, Surface):
        goals, surface, span = planner.plan(n_points, model, run.rng(state.iteration))
        state = changed(state, surface=surface, span=span)
    to_the_ends, ends = plan_ends(state.ends, archive, state.span, state.held_ends(model))
    return goals + to_the_ends, changed(state, ends=ends)


def _is_a_plain_stretch(state: FrontState, planner: Curve | Surface | None, model: Model) -> bool:
    """Whether it is a window on a curve, in which the scouts have left few points and no sign of local fronts."""
    if model.window is None or state.exploration.is_rugged or state.exploration.has_led:
        return False
    return isinstance(planner, Curve) and not planner.looks_rugged(model)
