"""What `pareto_point` is asked for: which of some points answers it best, and the goal that would answer it exactly."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..points import Points
from ..results.wishes import ALL_BUT_MET, Preference, Window
from ..sqp import FAINT, Goals, Role
from ..support.arrays import Array, count, finite_rows
from .spreading import nearest

SHARES = np.linspace(0, 1, 201)[:, None, None]  # of the way to a neighbour on a front, at which starts are compared
NEIGHBOURS = 2  # for each objective


@dataclass(frozen=True, eq=False)
class Request:
    preference: Preference
    window: Window
    best: Array  # (m,): the front's least values,
    span: Array  # and its ranges, or guesses of them where one objective alone counts

    def is_met(self, F: Array) -> bool:
        """Whether values (m,) are inside the window, or as nearly so as limits that leave no room allow."""
        return bool((self.window.excess(F) <= ALL_BUT_MET * self.span).all())

    def drawn_inside(self, F: Array) -> Array:
        """Values (1, m) on the window's edge, if they all but meet it."""
        return np.clip(F, self.window.floor, self.window.ceiling) if self.is_met(F[0]) else F

    def best_row(self, F: Array) -> int:
        """Among values (k, m): the preferred of those inside the window, or else the nearest to it."""
        inside = np.flatnonzero(self.window.holds(F))
        if len(inside) == 0:
            return self.window.nearest_row(F, self.span)
        return int(inside[self.preference.best_row(F[inside], self.best, self.span)])

    def best_of(self, points: Points) -> Points:
        """One point, which is feasible if any is."""
        rows = np.flatnonzero(points.feasible)
        if len(rows) == 0:
            return points.take(np.where(finite_rows(points.F), points.violation, np.inf).argmin(axis=0, keepdims=True))
        return points.take(rows[[self.best_row(points.F[rows])]])

    def start_on(self, X: Array, F: Array) -> Array:
        """A point (1, n) between the best of a front's points and one of its neighbours."""
        row, Z = self.best_row(F), F / self.span
        others = nearest(Z, Z[[row]], NEIGHBOURS * F.shape[1] + 1)[1][0]
        between = (1 - SHARES) * F[row] + SHARES * F[others]
        share, other = np.divmod(self.best_row(between.reshape(-1, F.shape[1])), len(others))
        return X[[row]] + SHARES[share, 0] * (X[others[other]] - X[row])

    def with_hopes_as_limits(self, F: Array) -> Request:
        """For what comes after a partial target, if some values (k, m) inside the window meet it."""
        preference = self.preference
        if not preference.is_partial:
            return self
        if not count(self.window.holds(F) & (preference.shortfall(F, self.best, self.span) <= 0)):
            return self
        assert preference.target is not None
        window = Window(self.window.floor, np.fmin(self.window.ceiling, preference.target))
        return replace(self, preference=preference.without_its_target(), window=window)

    def goal(self, x: Array, pinned: Array, margin: Array) -> tuple[Goals, Array]:
        """The goal from x (1, n), and its spans. ``pinned`` (m,) is −1 to hold one at its floor, +1 at its ceiling."""
        reference, unit = self.preference.measures(self.best, self.span)
        is_term = (unit < np.inf) & (pinned == 0)
        if not count(is_term):  # then all that is left is to make the others good
            is_term, reference, unit = (pinned == 0) | (pinned != 0).all(), self.best, self.span
        aimed = self.window.inset(margin)
        level = np.where(pinned < 0, aimed.floor, aimed.ceiling)
        role = np.where(is_term, Role.MINIMISE.value, np.where(level < np.inf, Role.LIMIT.value, Role.IGNORE.value))
        reference = np.where(role == Role.LIMIT.value, level, reference)
        span = np.where(is_term, unit / (unit / self.span)[is_term].min(), self.span)
        return Goals.new(x, len(span), role, reference, augmentation=FAINT if count(is_term) == 1 else np.nan), span

    def nearest_goal(self, x: Array) -> tuple[Goals, Array]:
        """For the point that exceeds the ceilings least."""
        has_ceiling = self.window.ceiling < np.inf
        role = np.where(has_ceiling, Role.MINIMISE.value, Role.IGNORE.value)
        reference = np.where(has_ceiling, self.window.ceiling, self.best)
        return Goals.new(x, len(role), role, reference, augmentation=FAINT), self.span
