"""The corrector's line search."""

import numpy as np

from ..arrays import TINY, Array, apply, combine, dot, finite_rows, or_one
from ..methods.base import FARTHEST
from ..model.evaluator import Evaluator
from ..model.ray import moved
from ..steps.base import backtrack
from ..subproblems.solver import Solution
from .newton import Step
from .work import Model, Work

SHRINK = 0.3
KINK = 1e-7  # a slope that turns round within this scaled distance marks a kink


def evaluate(evaluator: Evaluator, X: Array) -> Array:
    """The objectives and then the nonlinear constraints. An objective that falls without limit is an error."""
    F = evaluator.values(X)
    if np.fmin.reduce(F, axis=None) == -np.inf or np.abs(X / evaluator.scale).max() > FARTHEST:
        name = evaluator.specification.names_of(evaluator.m)[np.fmin.reduce(F).argmin()]
        raise ValueError(f"the front has no end, because {name} is unbounded: add or tighten bounds")
    return np.hstack([F, evaluator.constraints(X)]) if evaluator.nonlinear else F


def search(evaluator: Evaluator, work: Work, model: Model, proximal: Solution, step: Step) -> Work:
    """Backtrack on the merit, along a curve that follows the face.

    Curved rows would otherwise cut good Newton steps short (the Maratos effect). For the same reason a
    step that lowers the Lagrangian may raise the merit, by an amount that shrinks with each step.
    """
    w, k = proximal.weights, len(work.X)
    price = 2 * np.abs(w) + 0.1 * dot(w * model.share, model.steepness)[:, None] / or_one(model.steepness)
    price = np.maximum(price, np.minimum(0.5 * work.price, 10 * price)) * work.held  # falls gently, against cycles
    noise = 8 * evaluator.eps * dot(apply(work.blend, np.abs(work.values)), model.share + price)
    before, d, linear = model.merit(model.b, price), step.d, step.values
    theta = model.merit(linear, price) - before
    if not (descends := theta <= noise).all():
        d, linear = (np.where(descends[:, None], *pair) for pair in ((d, proximal.d), (linear, proximal.values)))
        theta = model.merit(linear, price) - before
    needed, allowance = 1e-4 * np.minimum(theta, 0.0), 0.1 / (1 + work.nit) ** 2
    lagrangian_needed = 0.1 * np.minimum(dot(w, linear - model.b), 0.0)
    X, values, gain, bend = work.X.copy(), work.values.copy(), np.zeros(k), np.zeros(d.shape)
    error = np.zeros(w.shape)  # of the linearisation, at the last trial

    def accepts(rows: Array, t: Array) -> Array:
        some = slice(None) if len(rows) == k else rows
        Z = moved(evaluator, work.X[some], t[:, None] * (d[some] + t[:, None] * bend[some]))
        V = evaluate(evaluator, Z)
        change = apply(work.blend[some], V - work.values[some])
        reached = model.b[some] + change
        rise, lagrangian = model.merit(reached, price, some) - before[some], dot(w[some], change)
        good = rise <= t * needed[some] + noise[some]
        good |= (lagrangian < t * lagrangian_needed[some]) & (rise <= allowance[some])
        good &= finite_rows(V)
        error[some], passed = reached - linear[some], rows[good]
        X[passed], values[passed], gain[passed] = Z[good], V[good], -np.minimum(rise, lagrangian)[good]
        return good

    t = np.ones(k)
    if not (full := accepts(np.arange(k), t)).all():
        bend[:] = _bend(evaluator, work, step, d, error) * descends[:, None]
        t = np.where(full, 1.0, backtrack(np.where(bend.any(axis=1), 1.0, SHRINK) * ~full, SHRINK, accepts))
    taken = X - work.X
    length = np.abs(taken / evaluator.scale).max(axis=1)
    radius = np.where(t == 1, np.maximum(work.radius, 3 * length), np.maximum(2 * length, 0.01 * work.radius))
    after = work.replace(
        X=X, values=values, last_step=taken, price=price, nit=work.nit + 1,
        radius=np.where(descends, radius, 0.25 * work.radius) + TINY,
        idle=np.where(gain > noise + 1e-13, 0, work.idle + 1),
    )  # fmt: skip
    cut_short = (t < 1) & (length < KINK)
    return _hold_kinks(evaluator, after, d, cut_short.nonzero()[0]) if cut_short.any() else after


def _bend(evaluator: Evaluator, work: Work, step: Step, d: Array, error: Array) -> Array:
    """The second-order correction (k, n) that returns the full step to its face, where it is modest."""
    if step.face is None or evaluator.domain.ball:
        return np.zeros(d.shape)
    bend = step.face.restoring(np.where(np.isfinite(error), error, 0.0))
    bend *= (dot(bend, bend) < dot(d / evaluator.scale, d / evaluator.scale))[:, None] * evaluator.scale
    # The curve stays in the set if its end does.
    return evaluator.subproblems.project(work.X + d + bend) - (work.X + d) if evaluator.domain.sets else bend


def _hold_kinks(evaluator: Evaluator, work: Work, d: Array, rows: Array) -> Work:
    """Hold each variable that has a kink just ahead, so that the others can go on. One at 0 lands on it."""
    X, d, w = work.X[rows], d[rows], work.weights[rows]
    ahead = moved(evaluator, X, 4 * KINK * evaluator.scale * np.sign(d))
    slope, slope_ahead = combine(w, work.J[rows]) * d, combine(w, evaluator.joint_jacobian(ahead)) * d
    kinked = (slope < 0) & (slope_ahead > 0)
    hit = kinked.any(axis=1)
    if not hit.any():
        return work
    rows, kinked, X = rows[hit], kinked[hit], np.where(kinked & (X * ahead <= 0), 0.0, X)[hit]
    if not evaluator.domain.sets:
        values = evaluate(evaluator, X)
        sound = finite_rows(values)
        work.X[rows[sound]], work.values[rows[sound]] = X[sound], values[sound]
    work = work.replace(movable=work.movable.copy(), lr=work.lr.copy())
    work.movable[rows] &= ~kinked
    work.radius[rows], work.lr[rows], work.last_step[rows], work.idle[rows] = 0.01, np.nan, 0.0, 0
    return work
