"""The search's part in a run: beginning a stint, and taking a turn."""

import numpy as np

from .. import search as by_values
from ..model.model import Model
from ..sqp import require_bounded
from ..status import Status
from ..support.arrays import changed
from .archive import Archive
from .exploration import Outlook, Purport, Stint, after_a_turn, beats_descent
from .finds import as_points, trimmed
from .state import FrontState

CHECKING_SWEEPS = 4  # a check sweeps as finely as after so many
MOST_RESERVE = 0.4  # of a budget: the most that is kept for descent to prove the search's points


def with_stint(state: FrontState, model: Model, purport: Purport) -> FrontState:
    """The state in which the search takes over, from all that descent has found."""
    search = state.exploration.search
    if search is None:
        search = by_values.begin(model, state.seeds.points.X)
    if len((solved := state.solved.points).X):
        feasible = solved.take(solved.status != Status.INFEASIBLE.value)
        search = by_values.with_points(search, model, by_values.Sample(feasible.X, feasible.F, 0 * feasible.violation))
    if purport is not Purport.OPENING and state.record.tried:
        search = search.sweeping_next(CHECKING_SWEEPS)
    stint = Stint.of(purport, search, len(state.archive.points.X))
    exploration = changed(state.exploration, search=search, stint=stint)
    return changed(state, exploration=exploration, record=changed(state.record, rounds=0, polishings=0, lead=0.0))


def search_turn(state: FrontState, model: Model, n_points: int, rng: np.random.Generator) -> FrontState:
    """One turn, whose finds go into the archive."""
    assert state.exploration.search is not None
    search, X, values = by_values.take_turn(state.exploration.search, model, rng)
    require_bounded(model, X, values)
    found = as_points(model, X, values)
    before = state.archive
    everything = Archive.join([before, Archive.of(found)])
    archive = trimmed(everything.take(state.best_rows(everything.points, model)), n_points)

    span = np.ptp(archive.points.F, axis=0) if len(archive.points.F) else state.span
    has_won = beats_descent(found.F[found.status != Status.INFEASIBLE.value], before.points, span)
    converges = state.record.is_reliable
    finishing_cost = state.record.finishing_cost(model, n_points)
    is_reserved = converges and not state.exploration.has_led and finishing_cost < MOST_RESERVE * model.budget.horizon
    outlook = Outlook(len(archive.points.X), n_points, state.spread, converges, finishing_cost * converges, finishing_cost if is_reserved else -np.inf)
    exploration = after_a_turn(state.exploration, search, model, has_won, outlook)
    return changed(state, archive=archive, exploration=exploration, iteration=state.iteration + 1)
