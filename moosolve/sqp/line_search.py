"""Backtracking on an exact penalty function, with a second-order correction (Nocedal and Wright, §15.4 to §15.6)."""

from dataclasses import dataclass

import numpy as np

from ..model.model import Model
from ..model.ray import moved
from ..subproblems.solver import Solution
from ..support.arrays import ALL, Array, Index, apply, clip, count, dot, finite_rows, largest, or_one
from ..support.backtracking import backtrack
from . import settings
from .iterates import Iterates, evaluate, value_errors
from .linearisation import Linearisation
from .step import Step


@dataclass
class Arrival:
    """Where the search has taken each goal."""

    X: Array  # (k, n)
    values: Array  # (k, r)
    penalty: Array  # (k, r)
    t: Array  # (k,), as is the next: the share of the step that was taken
    gain: Array  # in the merit function or the Lagrangian, beyond the values' error


def line_search(model: Model, iterates: Iterates, linear: Linearisation, cauchy: Solution, step: Step) -> Arrival:
    """Try the full step. Where it fails, backtrack along an arc that follows the active constraints."""
    search = _Search(model, iterates, linear, cauchy, step)
    t = np.ones(len(iterates.X))
    is_full = search.accepts(np.arange(len(t)), t)
    if count(is_full) < len(t):
        error = np.where(is_full[:, None], 0.0, search.reached - step.values)
        search.correction = _second_order_correction(model, iterates.X, step, error)
        first = np.where(search.correction.any(axis=1), 1.0, settings.BACKTRACK) * ~is_full
        t = np.where(is_full, 1.0, backtrack(first, settings.BACKTRACK, search.accepts))
    return Arrival(search.X, search.values, search.penalty, t, search.gain - search.noise)


class _Search:
    """Tests steps along ``t·d + t²·correction``, and keeps the last one that each goal has passed.

    A step passes if it lowers the merit function. Curved constraints would cut good Newton steps short (the Maratos
    effect), so it also passes if it lowers the Lagrangian and raises the merit by no more than a shrinking allowance.
    """

    def __init__(self, model: Model, iterates: Iterates, linear: Linearisation, cauchy: Solution, step: Step) -> None:
        self.model = model
        self.iterates = iterates
        self.rows = rows = linear.rows
        self.w = cauchy.weights
        self.penalty = _penalty_parameters(iterates, linear, self.w)
        errors = apply(iterates.goal.blend, value_errors(model, iterates))
        self.noise = settings.ERROR_MARGIN * dot(errors, rows.share + self.penalty)
        self.leaves_terms = np.where(rows.share, 0.0, -np.inf)  # added to the rows
        self.merit_now = self._merit(rows.b)

        self.d = step.d
        descent = self._merit(step.values) - self.merit_now
        self.merit_slope = settings.ARMIJO * np.minimum(descent, 0.0)
        self.lagrangian_slope = settings.LAGRANGIAN_ARMIJO * np.minimum(dot(self.w, step.values - rows.b), 0.0)
        self.allowance = settings.ALLOWED_RISE / (1 + iterates.nit) ** 2

        self.correction: Array | None = None
        self.reached = rows.b  # the rows at the last trial points
        self.X = iterates.X.copy()
        self.values = iterates.values.copy()
        self.gain = np.zeros(len(descent))

    def accepts(self, rows: Array, t: Array) -> Array:
        iterates = self.iterates
        i = ALL if len(rows) == len(self.X) else rows
        d = self.d[i] if self.correction is None else t[:, None] * (self.d[i] + t[:, None] * self.correction[i])
        X = moved(self.model, iterates.X[i], d)
        values = evaluate(self.model, X)
        change = apply(iterates.goal.blend[i], values - iterates.values[i])
        self.reached = self.rows.b[i] + change
        merit_rise = self._merit(self.reached, i) - self.merit_now[i]
        lagrangian_rise = dot(self.w[i], change)

        passes = merit_rise <= t * self.merit_slope[i] + self.noise[i]
        passes |= (lagrangian_rise < t * self.lagrangian_slope[i]) & (merit_rise <= self.allowance[i])
        passes &= finite_rows(values)
        passed = ALL if count(passes) == len(rows) else passes
        goals = i if passed is ALL else rows[passed]
        self.X[goals] = X[passed]
        self.values[goals] = values[passed]
        self.gain[goals] = -np.minimum(merit_rise, lagrangian_rise)[passed]
        return passes

    def _merit(self, values: Array, i: Index = ALL) -> Array:
        """The worst term, plus each constraint's violation times its penalty parameter."""
        violations = np.maximum(values, -values * (self.rows.floor[i] < 0) if self.model.nonlinear else 0.0)
        return largest(values + self.leaves_terms[i]) + dot(self.penalty[i], violations)


def _penalty_parameters(iterates: Iterates, linear: Linearisation, w: Array) -> Array:
    """One (k, r) for each constraint: above its multiplier, so that the penalty function is exact."""
    is_constraint = iterates.goal.is_constraint
    if not count(is_constraint):
        return iterates.penalty
    pull = dot(w * linear.rows.share, linear.slopes)[:, None]
    least = settings.PENALTY_FACTOR * np.abs(w) + settings.PENALTY_FLOOR * pull / or_one(linear.slopes)
    return clip(settings.PENALTY_DECAY * iterates.penalty, least, settings.PENALTY_EXCESS * least) * is_constraint


def _second_order_correction(model: Model, X: Array, step: Step, error: Array) -> Array:
    """The normal step (k, n) that removes the linearisation's ``error`` at the full step, where it is the shorter."""
    correction = step.active.normal_step(np.where(np.isfinite(error), error, 0.0))
    d = step.d / model.unit
    is_modest = dot(correction, correction) < dot(d, d)
    correction = np.where(is_modest[:, None], correction * model.unit, 0.0)
    if model.domain.sets and len(i := np.flatnonzero(correction.any(axis=1))):  # the arc is in the set if its end is
        end = X[i] + step.d[i]
        correction[i] = model.subproblems.project(end + correction[i]) - end
    return correction
