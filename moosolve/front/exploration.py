"""The search's stints, and when each ends.

A brief stint opens a run without derivatives, or checks the front that descent has found. A thorough one follows
where descent has failed or been beaten, and lasts until the front stops improving.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

import numpy as np

from ..model.model import Model
from ..points import Points
from ..search import FINEST, Search, Source, gain
from ..sqp import Outcomes
from ..status import Status
from ..support.arrays import Array, changed, clip, count
from .archive import dominated
from .purposes import Purpose

CLEARLY = 1e-3  # of the ranges: by this much one point beats another for certain
ROUT = 0.3  # the share of descent's points that a check must beat, for the search to take over at once
OPENING_PER_VARIABLE = 150  # candidates: about what a first round of descent would cost by differences
MOST_OPENED_VARIABLES = 50  # with more, descent is far ahead of any search

# A stint ends after a window of candidates in which the hypervolume has gained less than a share of itself.
LEAST_WINDOW, WINDOW_PER_VARIABLE, WINDOW_SHARE = 600, 50, 0.3  # the last is of the candidates so far
FINISHING_SHARE = 0.1  # of what descent will cost afterwards: a window this long adds little to the whole
LEAST_GAIN = 2e-3
LEAST_GAIN_BEFORE_DESCENT = 5e-3  # where descent converges, and will finish the job
OPENING_WINDOW_SHARE, LEAST_OPENING_GAIN = 0.3, 0.03
LEAST_RESTORATION = 0.01  # of the least violation, while no point is feasible
LEAST_GAIN_AT_AN_END = 5e-3  # of its objective's range
LUCK = 3  # times the noise: a gain that a lucky draw can make,
COARSE_STEPS = 0.03  # unless that is this share of the range, which is more likely a staircase
LEAST_GROWTH = 0.1  # of an archive that has fewer points than are wanted
LULL = 5  # times as long a window, where there are kinks to follow or may be feasible islands to find,
LULL_WITH_INTEGERS = 15  # where no small step leads to a better point,
PATIENCE = 25  # and while no point is feasible or there is a budget to use
MOST_CANDIDATES = 40_000  # without a budget,
MOST_PER_VARIABLE, MOST_ALONE = 5000, 150_000  # and where descent cannot help
FINEST_RANGE = 1e-6  # of the objectives' spread over the samples: a front of one point is found no more exactly


class Kind(Enum):
    OPENING = "opening"
    CHECK = "check"
    THOROUGH = "thorough"


@dataclass(frozen=True)
class Mark:
    """How things stood at some moment."""

    candidates: int
    front: Array  # (j, m): the population's
    violation: float  # its least
    archived: int  # points

    @classmethod
    def of(cls, search: Search, archived: int) -> Mark:
        population = search.population
        return cls(search.candidates, population.front, float(population.members.violation[0]), archived)


@dataclass(frozen=True)
class Stint:
    """Some turns of the search in a row."""

    kind: Kind
    mark: Mark  # from the beginning of its present window
    turns: int = 0


@dataclass(frozen=True)
class Exploration:
    scouted: Array  # (j, m): where the scouts have ended
    is_rugged: bool = False  # whether there has been a sign of local fronts
    search: Search | None = None
    stint: Stint | None = None  # that is under way
    is_checked: bool = False  # whether a stint has followed descent, since the first such sign
    has_led: bool = False  # whether a thorough stint has ended, so that the front owes its shape to the search
    is_stale: bool = False  # whether the last one ended for want of gain, and not to leave descent its share

    def alerted(self) -> Exploration:
        return self if self.is_rugged else changed(self, is_rugged=True, is_checked=False)


@dataclass(frozen=True)
class Outlook:
    """What the end of a stint depends on, apart from the search."""

    archived: int  # points
    n_points: int
    spread: Array  # (m,): of the objectives over the samples
    beaten: float  # the share of descent's points that the last turn has clearly dominated
    finishing_cost: float  # what descent would take for all the points, or 0 if it does not converge
    lacks_an_end: bool  # whether it has failed at one
    descent_is_untried: bool  # because the budget has been too small
    is_noisy: bool  # whether noise is why it fails
    reserve: float  # the evaluations of a budget that are kept for it

    @property
    def descent_follows(self) -> bool:
        return self.finishing_cost > 0 or self.descent_is_untried

    @property
    def seeks_ends(self) -> bool:
        return (self.lacks_an_end or not self.descent_follows) and not self.is_noisy


def review_scouts(state: Exploration, outcomes: Outcomes, after: Points, span: Array) -> Exploration:
    """A scout that ends dominated shows local fronts."""
    if state.is_rugged:
        return state
    scouted = np.concatenate([state.scouted, outcomes.points.F[outcomes.label == Purpose.SCOUT.value]])
    is_rugged = count(dominated(scouted, by=np.vstack([after.F, scouted]) + CLEARLY * span))
    return state.alerted() if is_rugged else changed(state, scouted=scouted)


def beaten_share(known: Points, found: Array, span: Array) -> float:
    """Of the points at which descent has converged, those that feasible values (k, m) clearly dominate."""
    proven = known.F[known.status == Status.CONVERGED.value]
    return count(dominated(proven, by=found + CLEARLY * span)) / max(len(proven), 1)


def after_a_turn(state: Exploration, search: Search, model: Model, outlook: Outlook) -> Exploration:
    """With the stint carried on, made thorough, or ended."""
    assert state.stint is not None
    stint = changed(state.stint, turns=state.stint.turns + 1)
    is_rugged = state.is_rugged or outlook.beaten > 0 or search.has_seen_ripples
    state = changed(state, search=search, stint=stint, is_rugged=is_rugged)
    now = Mark.of(search, outlook.archived)
    if stint.kind is Kind.OPENING:
        return changed(state, stint=_opening(stint, now, model))
    if stint.kind is Kind.THOROUGH:
        return _thorough(state, stint, now, search, model, outlook)
    has_won = outlook.beaten >= ROUT or (outlook.beaten > 0 and (model.lacks_gradients or stint.turns > 1))
    if has_won or search.has_seen_ripples:
        return changed(state, stint=Stint(Kind.THOROUGH, now))
    needs_generations = outlook.beaten > 0 or model.lacks_gradients or model.nonlinear or model.domain.sets
    return state if needs_generations and stint.turns == 1 else changed(state, stint=None, is_checked=True)


def is_too_long(search: Search, model: Model, descent_follows: bool) -> bool:
    """Whether a search without a budget has had all that it gets."""
    alone = clip(MOST_PER_VARIABLE * model.domain.n, MOST_CANDIDATES, MOST_ALONE)
    return model.budget.left == np.inf and search.candidates > int(MOST_CANDIDATES if descent_follows else alone)


def _window(mark: Mark, model: Model, patience: float = 1) -> float:
    return max(patience * max(LEAST_WINDOW, WINDOW_PER_VARIABLE * model.domain.n), WINDOW_SHARE * mark.candidates)


def _opening(stint: Stint, now: Mark, model: Model) -> Stint | None:
    """It lasts while the search gains quickly, and costs less than descent would."""
    if now.candidates > OPENING_PER_VARIABLE * min(model.domain.n, MOST_OPENED_VARIABLES):
        return None
    if now.candidates - stint.mark.candidates < OPENING_WINDOW_SHARE * _window(stint.mark, model):
        return stint
    has_improved = now.violation > 0 or gain(stint.mark.front, now.front) > LEAST_OPENING_GAIN
    return changed(stint, mark=now) if has_improved else None


def _thorough(
    state: Exploration, stint: Stint, now: Mark, search: Search, model: Model, outlook: Outlook
) -> Exploration:
    """It lasts until a lull, and then does what it has not done yet: the finest sweep, and the first pursuits."""
    ended = changed(state, stint=None, is_checked=True, has_led=True, is_stale=True)
    if outlook.reserve and model.budget.left < outlook.reserve:
        return changed(ended, is_stale=False)
    if is_too_long(search, model, descent_follows=outlook.finishing_cost > 0):
        return ended
    if _has_improved(stint.mark, now, model, outlook):
        return changed(state, stint=changed(stint, mark=now))
    if now.candidates - stint.mark.candidates <= _lull(stint.mark, model, outlook, state.is_rugged):
        return state

    if outlook.descent_is_untried:
        return ended
    if not search.has_swept(model):
        return changed(state, search=search.with_next(Source.SWEEP, sweeps=FINEST))
    if outlook.seeks_ends and not search.has_pursued(model):
        return changed(state, search=search.with_next(Source.PURSUIT))
    return ended


def _has_improved(mark: Mark, now: Mark, model: Model, outlook: Outlook) -> bool:
    if now.violation < (1 - LEAST_RESTORATION) * mark.violation:
        return True
    if len(now.front) == 0:
        return False
    if not outlook.descent_follows and (1 + LEAST_GROWTH) * mark.archived < now.archived < outlook.n_points:
        return True

    least_span = FINEST_RANGE * outlook.spread
    span = np.ptp(now.front, axis=0) + least_span
    luck = LUCK * model.noise.absolute[: model.m]
    luck *= luck < COARSE_STEPS * span
    least_gain = LEAST_GAIN_BEFORE_DESCENT if outlook.descent_follows else LEAST_GAIN
    if gain(mark.front, now.front, least_span) > least_gain + (luck / span).sum():
        return True
    fall = mark.front.min(axis=0) - now.front.min(axis=0)  # at the ends, where a gain adds next to no hypervolume
    return outlook.seeks_ends and count(fall > LEAST_GAIN_AT_AN_END * span + least_span + luck) > 0


def _lull(mark: Mark, model: Model, outlook: Outlook, is_rugged: bool) -> float:
    """The candidates without a gain after which a thorough stint is stale."""
    if mark.violation > 0 or (model.budget.left < np.inf and not outlook.reserve):
        patience = PATIENCE
    elif len(model.domain.integers):
        patience = LULL_WITH_INTEGERS
    elif not outlook.descent_follows or (model.nonlinear and is_rugged):
        patience = LULL
    else:
        patience = 1
    return max(_window(mark, model, patience), FINISHING_SHARE * outlook.finishing_cost)
