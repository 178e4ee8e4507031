"""Descent to the one point that a `Request` asks for, by as few goals as will do."""

from __future__ import annotations

import numpy as np

from .. import continuation
from ..continuation import Guide
from ..model.model import Model
from ..points import Points
from ..sqp import FAINT, Goals, Role, usual_augmentation
from ..status import Status
from ..support.arrays import Array, count
from . import seeding
from .request import Request
from .seeding import Seeds
from .window import may_meet_limits_exactly

MARGIN = 5e-8  # of a limit, or of the range if that is less: goals aim so far inside, and further after a miss
STRICTER = 0.03  # of the tolerance after a miss, so that the solver takes a step
MOST_GOALS, MOST_MISSES = 8, 2

# In the goal's spans:
OVERRULED = 1e-3  # a goal that passes a ceiling by more has not merely missed it
ACTIVE = 1e-4  # a term this near the worst, or a limit this near its level, holds the point
CLEARLY = 1e-3  # by this much another point must be better in those


class Homing:
    """It adds what it finds to ``known``, and keeps ``guide`` up to date."""

    def __init__(self, model: Model, known: Points, guide: Guide, tol: float) -> None:
        self.model, self.known, self.guide, self.tol = model, known, guide, tol

    def ends(self, span: Array) -> Points:
        """Each objective's minimiser. Under constraints a faint augmentation alone could leave it weakly optimal."""
        goals = seeding.thrifty_ends(Seeds(self.known, np.zeros(len(self.known.X), bool)))
        ends = []
        for i in range(self.model.m):
            goal = goals.take(np.array([i]))
            efficient = self._solved(goal.replace(augmentation=np.array([np.nan])), span)
            ends.append(
                self._solved(goal.replace(X=efficient.X), span) if usual_augmentation(self.model) > FAINT else efficient
            )
        return Points.join(ends)

    def answer(self, request: Request, x: Array) -> tuple[Points, bool]:
        """From x (1, n), and whether that is left in doubt.

        A point is in doubt if another is better in all that holds it. It is then at a gap, on a local front, or
        stationary, as the end of a concave front can be. Descent begins again between the two.
        """
        tried = []
        for _ in range(self.model.m + 1):
            found, goal, span = self._within_the_window(request, x)
            tried.append(found)
            lead = self._better_in_what_holds(found, goal, span) if found.status[0] == Status.CONVERGED else None
            if lead is None:
                return request.best_of(Points.join(tried[::-1])), False
            x = self.model.subproblems.project((found.X + lead) / 2)
        return request.best_of(Points.join(tried)), True

    def _within_the_window(self, whole: Request, x: Array) -> tuple[Points, Goals, Array]:
        """The goal, and again with an objective pinned or a wider margin while it ends outside."""
        limits = np.minimum(np.abs(whole.window.floor), np.abs(whole.window.ceiling))
        margin = MARGIN * np.where(limits > 0, np.minimum(limits, whole.span), whole.span)
        margin *= not may_meet_limits_exactly(self.model)
        pinned, misses = np.zeros(self.model.m, int), 0
        for _ in range(MOST_GOALS):
            request = whole.with_hopes_as_limits(self._feasible.F)
            goal, span = request.goal(x, pinned, margin)
            found = self._solved(goal, span, STRICTER**misses)
            x, F = found.X, found.F[0]
            if found.status[0] == Status.INFEASIBLE or not np.isfinite(F).all():
                break
            excess = request.window.excess(F) / whole.span
            side = np.where(F > request.window.ceiling, 1, -1)
            is_unpinned = (excess > 0) & (pinned == 0) & ((side < 0) | (goal.role[0] == Role.MINIMISE))
            if count(is_unpinned) and len(F) > 1:
                worst = (excess * is_unpinned).argmax()
                pinned *= count(pinned == 0) > 1  # something must be left to minimise
                pinned[worst] = side[worst]
            elif excess.max() > OVERRULED:
                if side[excess.argmax()] > 0:
                    goal, span = request.nearest_goal(x)
                    found = self._solved(goal, span)
                break
            elif excess.max() > 0 and misses < MOST_MISSES:
                margin, misses = margin + excess * whole.span, misses + 1
            elif request is not whole or whole.with_hopes_as_limits(found.F) is whole:  # else it has just met the hopes
                break
        return found, goal, span

    def _better_in_what_holds(self, found: Points, goal: Goals, span: Array) -> Array | None:
        """A known point (1, n) that beats the active terms and meets the active limits. None can in a convex case."""
        others = self._feasible
        z, Z = (found.F[0] - goal.reference[0]) / span, (others.F - goal.reference[0]) / span
        is_term, is_limit = (goal.role[0] == role for role in (Role.MINIMISE, Role.LIMIT))
        holds_as_a_term = is_term & (z > z[is_term].max() - ACTIVE)
        holds_as_a_limit = is_limit & (z > -ACTIVE)
        gain = (z - Z)[:, holds_as_a_term].min(axis=1) * (Z <= z)[:, holds_as_a_limit].all(axis=1)
        return others.X[[gain.argmax()]] if count(gain > CLEARLY) else None

    @property
    def _feasible(self) -> Points:
        return self.known.take(self.known.feasible)

    def _solved(self, goal: Goals, span: Array, strictness: float = 1.0) -> Points:
        outcomes, self.guide = continuation.solve(self.model, goal, span, strictness * self.tol, self.guide)
        found = outcomes.points
        found.status[(found.status == Status.STALLED.value) & (found.criticality <= self.tol)] = Status.CONVERGED
        self.known = Points.join([found, self.known])
        return found
