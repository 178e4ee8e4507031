"""Descent's part in a run: one step of the solver, and the review of a round that ends with it."""

import numpy as np

from ..model.model import Model
from ..sqp import Outcomes
from ..status import Status
from ..support.arrays import changed, count
from . import rounds
from .archive import Archive, stand_in_span
from .curve import Curve
from .ends import review_ends
from .exploration import review_scouts
from .finds import with_integer_steps
from .purposes import Purpose
from .state import FrontState, Phase

TRIAL_SHARE = 0.15  # of a budget: the most that a first round by differences takes from the search


def solver_step(state: FrontState, model: Model, tol: float, spacing: str) -> FrontState:
    used = model.budget.used
    if state.round.queue is None:
        outcomes, this_round, has_ended = _batched_step(state, model, tol)
    else:
        outcomes, this_round, guide = rounds.served(state.round, model, state.guide, state.span, tol)
        state, has_ended = changed(state, guide=guide), outcomes is not None
    record = changed(state.record, evaluations=state.record.evaluations + model.budget.used - used)
    state = changed(state, round=this_round, record=record)
    if not has_ended:
        return state
    state = changed(state, phase=Phase.REVIEWED, iteration=state.iteration + 1)
    return state if outcomes is None or len(outcomes.label) == 0 else _reviewed(state, outcomes, model, spacing)


def _batched_step(state: FrontState, model: Model, tol: float) -> tuple[Outcomes | None, rounds.Round, bool]:
    known = state.archive.points
    rivals = known.F[known.status != Status.INFEASIBLE.value]
    is_trial = state.exploration.search is not None and not (state.exploration.is_checked or state.is_planning)
    is_trial &= not model.needs_descent
    is_too_dear = is_trial and model.lacks_gradients and state.record.evaluations > TRIAL_SHARE * model.budget.horizon
    this_round, has_ended = rounds.stepped(state.round.given_up() if is_too_dear else state.round, model, tol, rivals)
    outcomes, this_round = rounds.closed(this_round, model, tol, rivals) if has_ended else (None, this_round)
    return outcomes, this_round, has_ended


def _reviewed(state: FrontState, outcomes: Outcomes, model: Model, spacing: str) -> FrontState:
    found = Archive(outcomes.points, outcomes.curvature).where(outcomes.label != Purpose.BOUND.value)
    reviewed = changed(
        with_finds(state, found, model),
        ends=review_ends(state.ends, outcomes, model),
        record=state.record.after(outcomes, state.archive.points),
    )
    after = reviewed.solved
    if len(after.points.X) == 0:
        return reviewed
    span = np.maximum(np.ptp(after.points.F, axis=0), state.least_span)
    if model.window is not None:
        span = np.fmax(span, np.ptp(outcomes.points.F, axis=0))  # most scouts end outside
        reviewed = changed(reviewed, ends=reviewed.ends.held_at(reviewed.held_ends(model), after.points.F))
    reviewed = changed(reviewed, exploration=review_scouts(state.exploration, outcomes, reviewed.archive.points, span))
    if model.m > 2:
        reviewed = changed(reviewed, least_span=stand_in_span(model, after.points))
    elif not reviewed.is_lost:
        reviewed = changed(reviewed, round=rounds.without_idle_scouts(state.round, after.points.F))
    planner = state.planner(spacing) if state.is_planning else None
    if isinstance(planner, Curve):
        return changed(reviewed, curve=planner.review(outcomes, after))
    if count(outcomes.label == Purpose.EDGE.value):  # polishing has pushed into the gaps of the search's curve
        return changed(reviewed, curve=Curve(state.archive, state.curve, spacing).review(outcomes, reviewed.archive))
    return changed(reviewed, surface=planner.review(after)) if planner else reviewed


def with_finds(state: FrontState, found: Archive, model: Model) -> FrontState:
    """The state with some points of descent in its archive. With integers, they must first beat their neighbours."""
    parts = [found]
    if len(model.domain.integers):
        points, neighbours = with_integer_steps(model, found.points)
        parts = [found.replace(points=points), Archive.of(neighbours)]
    return state.with_points(parts, model)
