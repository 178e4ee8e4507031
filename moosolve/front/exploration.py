"""When the search by values runs, and when it stops.

It runs in stints. A brief one opens a run without derivatives, or checks the front that descent has found. A thorough
one follows where descent has failed or been beaten, and lasts until the front stops improving.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

import numpy as np

from ..model.model import Model
from ..points import Points
from ..search import Search, gain
from ..sqp import Outcomes
from ..status import Status
from ..support.arrays import Array, changed, count
from .archive import dominated
from .purposes import Purpose

CLEARLY = 1e-3  # of the ranges: by this much one point beats another for certain
CHECK_TURNS = 2  # a sweep, and some generations
OPENING_PER_VARIABLE = 150  # candidates: about what a first round of descent would cost by differences
MOST_OPENED_VARIABLES = 50  # with more, descent is far ahead of any search

# A stint ends after a window of candidates in which the hypervolume has gained less than a share of itself.
LEAST_WINDOW, WINDOW_PER_VARIABLE, WINDOW_SHARE = 600, 50, 0.3  # the last is of the candidates so far
FINISHING_SHARE = 0.1
LEAST_GAIN = 2e-3
LEAST_GAIN_BEFORE_DESCENT = 5e-3  # where descent converges, and will finish the job
OPENING_WINDOW_SHARE, LEAST_OPENING_GAIN = 0.3, 0.03
LEAST_RESTORATION = 0.01  # of the least violation, while no point is feasible
PATIENCE = 8  # times as long a window, while no point is feasible or there is a budget to use
MOST_CANDIDATES = 50_000  # without a budget
FINEST_RANGE = 1e-6  # of the objectives' spread over the samples: a front of one point is found no more exactly


class Purport(Enum):
    OPENING = "opening"
    CHECK = "check"
    THOROUGH = "thorough"


@dataclass(frozen=True)
class Stint:
    """Some turns of the search in a row, and how things stood when its present window began."""

    purport: Purport
    turns: int
    candidates: int
    front: Array  # (j, m)
    violation: float
    archived: int

    @classmethod
    def of(cls, purport: Purport, search: Search, archived: int) -> Stint:
        population = search.population
        return cls(purport, 0, search.candidates, population.front, float(population.members.violation[0]), archived)


@dataclass(frozen=True)
class Exploration:
    scouted: Array  # (j, m): where the scouts have ended
    is_rugged: bool = False  # whether there has been a sign of local fronts
    search: Search | None = None
    stint: Stint | None = None  # that is under way
    is_checked: bool = False  # whether a stint has followed descent
    thorough_stints: int = 0  # that have ended
    is_stale: bool = False  # whether the last of them ended for want of gain, and not to leave descent its share

    @property
    def has_led(self) -> bool:
        """Whether the front owes its shape to the search."""
        return self.thorough_stints > 0

    def alerted(self) -> Exploration:
        return self if self.is_rugged else changed(self, is_rugged=True, is_checked=False)


def review_scouts(state: Exploration, outcomes: Outcomes, after: Points, span: Array) -> Exploration:
    """A scout that ends dominated shows local fronts."""
    if state.is_rugged:
        return state
    scouted = np.concatenate([state.scouted, outcomes.points.F[outcomes.label == Purpose.SCOUT.value]])
    is_rugged = count(dominated(scouted, by=after.F + CLEARLY * span))
    return state.alerted() if is_rugged else changed(state, scouted=scouted)


def beats_descent(found: Array, known: Points, span: Array) -> bool:
    """Whether feasible values (k, m) clearly dominate a point at which descent has converged."""
    proven = known.F[known.status == Status.CONVERGED.value]
    return count(dominated(proven, by=found + CLEARLY * span)) > 0


@dataclass(frozen=True)
class Outlook:
    """What the end of a thorough stint depends on, apart from the search."""

    archived: int  # points
    n_points: int
    spread: Array  # (m,): of the objectives over the samples
    descent_converges: bool
    finishing_cost: float  # in evaluations: what descent would take for all the points
    reserve: float  # of evaluations, for descent to finish with


def after_a_turn(state: Exploration, search: Search, model: Model, has_won: bool, outlook: Outlook) -> Exploration:
    """With the stint carried on, made thorough because the search ``has_won`` against descent, or ended."""
    assert state.stint is not None
    stint = changed(state.stint, turns=state.stint.turns + 1)
    state = changed(state, search=search, stint=stint, is_rugged=state.is_rugged or has_won or search.has_seen_ripples)
    if stint.purport is Purport.THOROUGH:
        return _after_a_thorough_turn(state, stint, search, model, outlook)
    if stint.purport is Purport.OPENING:
        return _after_an_opening_turn(state, stint, search, model, outlook)
    if has_won or (state.is_rugged and model.lacks_gradients):
        return changed(state, stint=Stint.of(Purport.THOROUGH, search, outlook.archived))
    return state if stint.turns < CHECK_TURNS else changed(state, stint=None, is_checked=True)


def _window(model: Model, stint: Stint) -> float:
    return max(LEAST_WINDOW, WINDOW_PER_VARIABLE * model.domain.n, WINDOW_SHARE * stint.candidates)


def _after_an_opening_turn(
    state: Exploration, stint: Stint, search: Search, model: Model, outlook: Outlook
) -> Exploration:
    now = Stint.of(Purport.OPENING, search, outlook.archived)
    if now.candidates > OPENING_PER_VARIABLE * min(model.domain.n, MOST_OPENED_VARIABLES):
        return changed(state, stint=None)
    if now.candidates - stint.candidates < OPENING_WINDOW_SHARE * _window(model, stint):
        return state
    has_improved = now.violation > 0 or gain(stint.front, now.front) > LEAST_OPENING_GAIN
    return changed(state, stint=now if has_improved else None)


def _after_a_thorough_turn(
    state: Exploration, stint: Stint, search: Search, model: Model, outlook: Outlook
) -> Exploration:
    ended = changed(state, stint=None, is_checked=True, thorough_stints=state.thorough_stints + 1, is_stale=True)
    has_a_budget = model.budget.left < np.inf
    if model.budget.left < outlook.reserve:
        return changed(ended, is_stale=False)
    if not has_a_budget and search.candidates > MOST_CANDIDATES:
        return ended

    now = Stint.of(Purport.THOROUGH, search, outlook.archived)
    is_patient = now.violation > 0 or (has_a_budget and outlook.reserve < 0)
    window = _window(model, stint) * (PATIENCE if is_patient else 1 if outlook.descent_converges else 2)
    if now.candidates - stint.candidates < max(window, FINISHING_SHARE * outlook.finishing_cost):
        return state
    least_gain = LEAST_GAIN_BEFORE_DESCENT if outlook.descent_converges else LEAST_GAIN
    has_improved = gain(stint.front, now.front, FINEST_RANGE * outlook.spread) > least_gain
    has_improved |= now.violation < (1 - LEAST_RESTORATION) * stint.violation
    has_improved |= stint.archived < min(now.archived, outlook.n_points)
    if has_improved:
        return changed(state, stint=now)
    return ended if search.is_thorough(model, with_pursuits=not outlook.descent_converges) else state
