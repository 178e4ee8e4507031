"""The search's part in a run: beginning a stint, and taking a turn."""

import numpy as np

from .. import search as by_values
from ..model.model import Model
from ..search import FINEST, Source
from ..sqp import require_bounded
from ..status import Status
from ..support.arrays import changed
from .archive import Archive
from .exploration import Kind, Mark, Outlook, Stint, after_a_turn, beaten_share
from .finds import as_points, trimmed
from .polishing import has_holes
from .record import Record
from .state import FrontState

MOST_RESERVE = 0.4  # of a budget: the most that is kept for descent to prove the search's points
NEEDED_RESERVE = 0.6  # and what is kept where only descent can make them feasible


def with_stint(state: FrontState, model: Model, kind: Kind) -> FrontState:
    """The state in which the search takes over, from all that descent has found."""
    solved = state.solved.points
    solved = solved.take(solved.status != Status.INFEASIBLE.value)
    known = by_values.Sample(solved.X, solved.F, np.zeros(len(solved.X)))
    search = state.exploration.search
    search = by_values.begin(model, state.seeds.points.X, known) if search is None else search.with_points(known, model)
    if state.record.tried:
        search = search.with_next(Source.SWEEP, Source.EVOLUTION, sweeps=FINEST - 1)
    stint = Stint(kind, Mark.of(search, len(state.archive.points.X)))
    exploration = changed(state.exploration, search=search, stint=stint)
    return changed(state, exploration=exploration)


def search_turn(state: FrontState, model: Model, n_points: int, rng: np.random.Generator) -> FrontState:
    """One turn, whose finds go into the archive."""
    exploration, record = state.exploration, state.record
    assert exploration.search is not None and exploration.stint is not None
    is_brief = exploration.stint.kind is Kind.CHECK and not model.nonlinear
    descent_follows = record.is_reliable and not record.has_missed_an_end and model.budget.left == np.inf
    search, X, values = by_values.take_turn(exploration.search, model, rng, is_brief, descent_follows)
    require_bounded(model, X, values)
    found = as_points(model, X, values)
    joined = state.with_points([Archive.of(found)], model)
    archive = trimmed(joined.archive, n_points)

    feasible = found.F[found.status != Status.INFEASIBLE.value]
    outlook = Outlook(
        archived=len(archive.points.X),
        n_points=n_points,
        spread=state.spread,
        beaten=beaten_share(state.archive.points, feasible, np.ptp(archive.points.F, axis=0)) if len(feasible) else 0.0,
        finishing_cost=record.finishing_cost(model, n_points) * (record.is_reliable or model.needs_descent),
        descent_is_untried=record.goals == 0 and not len(model.domain.integers),
        is_noisy=record.blames_noise(model, state.span),
        lacks_an_end=record.has_missed_an_end,
        reserve=0.0 if exploration.has_led else _reserve(record, model, n_points),
    )
    exploration = after_a_turn(exploration, search, model, outlook)
    if exploration.stint is None and (exploration.has_led or outlook.beaten or has_holes(archive.points, n_points)):
        state = changed(state, record=record.after_a_stint(), is_planning=False)
    return changed(state, archive=archive, edges=joined.edges, exploration=exploration, iteration=state.iteration + 1)


def _reserve(record: Record, model: Model, n_points: int) -> float:
    """The evaluations of a budget that the search leaves to descent."""
    horizon = model.budget.horizon
    if horizon == np.inf:
        return 0.0
    if model.needs_descent:
        return NEEDED_RESERVE * horizon
    cost = record.finishing_cost(model, n_points)
    return cost if record.is_reliable and cost < MOST_RESERVE * horizon else 0.0
