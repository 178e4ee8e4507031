"""The corrector's line search."""

import numpy as np

from ..arrays import TINY, Array, apply, clip, dot, finite_rows, or_one
from ..backtracking import backtrack
from ..model.evaluator import Evaluator
from ..model.ray import moved
from ..subproblems.solver import Solution
from .kinks import hold_kinks
from .newton import Step
from .work import Model, Work, evaluate

SHRINK = 0.3
EARLY = 8  # steps, after which a search that is cut short must gain something that matters


def search(evaluator: Evaluator, work: Work, model: Model, proximal: Solution, step: Step) -> Work:
    """Backtrack on the merit, along a curve that follows the face.

    Curved rows would otherwise cut good Newton steps short (the Maratos effect). For the same reason a
    step that lowers the Lagrangian may raise the merit, by an amount that shrinks with each step.
    """
    w, k = proximal.weights, len(work.X)
    price = 2 * np.abs(w) + 0.1 * dot(w * model.share, model.steepness)[:, None] / or_one(model.steepness)
    # A price that falls allows cycles, so after the first steps it may only shed a great excess.
    kept = np.where(
        work.nit[:, None] < EARLY,
        np.minimum(0.5 * work.price, 10 * price),
        np.minimum(work.price, 100 * price),
    )
    price = np.maximum(price, kept) * work.held
    noise = 8 * evaluator.eps * dot(apply(work.blend, np.abs(work.values)), model.share + price)
    before, d, linear = model.merit(model.b, price), step.d, step.values
    theta = model.merit(linear, price) - before
    if not (descends := theta <= noise).all():
        d, linear = (
            np.where(descends[:, None], *pair) for pair in ((d, proximal.d), (linear, proximal.values))
        )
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
        X=X, values=values, movable=work.movable.copy(), lr=work.lr.copy(), curvature=work.curvature.copy(), last_step=taken, price=price, nit=work.nit + 1,
        radius=np.where(descends, radius, 0.25 * work.radius) + TINY,
        idle=np.maximum(work.idle + 2 * (gain <= noise + 1e-13) + ((t < 1) & (work.nit >= EARLY)) - (gain > 1e-2), 0),
    )  # fmt: skip
    suspect = (t < 1) & (length < np.where(work.nit < 3, 1e-5, 1e-2))
    if suspect.any():
        rows = suspect.nonzero()[0]
        hold_kinks(evaluator, after, rows, work.X[rows], clip(t[rows, None] / SHRINK, 1e-9, 1.0) * d[rows])
    return after


def _bend(evaluator: Evaluator, work: Work, step: Step, d: Array, error: Array) -> Array:
    """The second-order correction (k, n) that returns the full step to its face, where it is modest."""
    if step.face is None or evaluator.domain.ball:
        return np.zeros(d.shape)
    bend = step.face.restoring(np.where(np.isfinite(error), error, 0.0))
    bend *= (dot(bend, bend) < dot(d / evaluator.scale, d / evaluator.scale))[:, None] * evaluator.scale
    # The curve stays in the set if its end does.
    return evaluator.subproblems.project(work.X + d + bend) - (work.X + d) if evaluator.domain.sets else bend
