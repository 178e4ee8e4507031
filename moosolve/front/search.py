"""The corrector's line search."""

import numpy as np

from ..arrays import ALL, TINY, Array, apply, clip, count, dot, finite_rows, largest, or_one
from ..backtracking import backtrack
from ..model.evaluator import Evaluator
from ..model.ray import moved
from ..subproblems.solver import Solution
from .kinks import hold_kinks
from .newton import Step
from .work import Model, Work, evaluate

SHRINK = 0.3
EARLY = 8  # steps, after which prices stay up and a search that is cut short is a mark against the task


class _Trials:
    """Tests steps along ``t·d + t²·bend``, and keeps the last one that each point has passed.

    A step passes if it lowers the merit. Curved rows would cut good Newton steps short (the Maratos effect), so
    it also passes if it lowers the Lagrangian and raises the merit by an amount that shrinks with each step.
    """

    def __init__(self, evaluator: Evaluator, work: Work, model: Model, proximal: Solution, step: Step) -> None:
        self.evaluator, self.work, self.model, self.w = evaluator, work, model, proximal.weights
        self.price = price = _prices(work, model, self.w)
        self.noise = 8 * evaluator.eps * dot(apply(work.blend, np.abs(work.values)), model.share + price)
        self.before, self.d, self.linear = model.merit(model.b, price), step.d, step.values
        theta = model.merit(step.values, price) - self.before
        self.is_newton = theta <= self.noise
        if count(self.is_newton) < len(theta):  # the set has bent Newton's step out of descent
            self.d = np.where(self.is_newton[:, None], step.d, proximal.d)
            self.linear = np.where(self.is_newton[:, None], step.values, proximal.values)
            theta = model.merit(self.linear, price) - self.before
        self.needed = 1e-4 * np.minimum(theta, 0.0)
        self.lagrangian_needed = 0.1 * np.minimum(dot(self.w, self.linear - model.b), 0.0)
        self.X, self.values, self.gain = work.X.copy(), work.values.copy(), np.zeros(len(theta))
        self.bend, self.reached = np.zeros(step.d.shape), model.b

    def __call__(self, rows: Array, t: Array) -> Array:
        work, i = self.work, ALL if len(rows) == len(self.X) else rows
        X = moved(self.evaluator, work.X[i], t[:, None] * (self.d[i] + t[:, None] * self.bend[i]))
        values = evaluate(self.evaluator, X)
        change = apply(work.blend[i], values - work.values[i])
        self.reached = self.model.b[i] + change
        rise, lagrangian = self.model.merit(self.reached, self.price[i], i) - self.before[i], dot(self.w[i], change)
        passes = rise <= t * self.needed[i] + self.noise[i]
        passes |= (lagrangian < t * self.lagrangian_needed[i]) & (rise <= 0.1 / (1 + work.nit[i]) ** 2)
        passes &= finite_rows(values)
        kept = ALL if count(passes) == len(rows) else passes
        j = i if kept is ALL else rows[kept]
        self.X[j], self.values[j], self.gain[j] = X[kept], values[kept], -np.minimum(rise, lagrangian)[kept]
        return passes


def search(evaluator: Evaluator, work: Work, model: Model, proximal: Solution, step: Step) -> Work:
    """Try the full step. Where it fails, backtrack along a curve that follows the face."""
    trials, t = _Trials(evaluator, work, model, proximal, step), np.ones(len(work.X))
    full = trials(np.arange(len(t)), t)
    if count(full) < len(t):
        error = np.where((trials.is_newton > full)[:, None], trials.reached - trials.linear, 0.0)
        trials.bend = _bend(evaluator, work, step, error)
        t = np.where(full, 1.0, backtrack(np.where(trials.bend.any(axis=1), 1.0, SHRINK) * ~full, SHRINK, trials))

    taken, cut = trials.X - work.X, t < 1
    length = largest(np.abs(taken / evaluator.scale))
    radius = np.where(cut, np.maximum(2 * length, 0.01 * work.radius), np.maximum(work.radius, 3 * length))
    marks = 2 * (trials.gain <= trials.noise + 1e-13) + (cut & (work.nit >= EARLY)) - (trials.gain > 1e-2)
    after = work.replace(
        X=trials.X,
        values=trials.values,
        last_step=taken,
        price=trials.price,
        nit=work.nit + 1,
        radius=np.where(trials.is_newton, radius, 0.25 * work.radius) + TINY,
        idle=np.maximum(work.idle + marks, 0),
    )
    if len(rows := (cut & (length < np.where(work.nit < 3, 1e-5, 1e-2))).nonzero()[0]):
        failed = clip(t[rows, None] / SHRINK, 1e-9, 1.0) * trials.d[rows]
        return hold_kinks(evaluator, after, rows, work.X[rows], failed)
    return after


def _prices(work: Work, model: Model, w: Array) -> Array:
    """The price (k, r) of each held row's violation. One that falls allows cycles, so it falls reluctantly."""
    if not count(work.held):
        return work.price
    needed = 2 * np.abs(w) + 0.1 * dot(w * model.share, model.steepness)[:, None] / or_one(model.steepness)
    early = work.nit[:, None] < EARLY
    return clip(work.price * np.where(early, 0.5, 1.0), needed, needed * np.where(early, 10, 100)) * work.held


def _bend(evaluator: Evaluator, work: Work, step: Step, error: Array) -> Array:
    """The second-order correction (k, n) that returns the full step to its face, where it is modest."""
    if step.face is None or evaluator.domain.ball:
        return np.zeros(step.d.shape)
    bend, d = step.face.restoring(np.where(np.isfinite(error), error, 0.0)), step.d / evaluator.scale
    bend = np.where((dot(bend, bend) < dot(d, d))[:, None], bend * evaluator.scale, 0.0)
    if evaluator.domain.sets and len(i := np.flatnonzero(bend.any(axis=1))):  # the curve is in the set if its end is
        end = work.X[i] + step.d[i]
        bend[i] = evaluator.subproblems.project(end + bend[i]) - end
    return bend
