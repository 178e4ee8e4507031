"""Kinks along an axis, as in abs(x): holding that variable lets the others converge."""

import numpy as np

from ..arrays import Array, combine, finite_rows, keep, with_rows
from ..model.evaluator import Evaluator
from ..model.ray import moved
from .work import Work, evaluate

PRECISION = 1e-11  # to which a kink is located, in scaled variables


def hold_kinks(evaluator: Evaluator, work: Work, rows: Array, X: Array, d: Array) -> Work:
    """Look between X and X + d, where a step of the given rows failed. Hold any kink that lies there.

    A slope that turns round is bisected. On a smooth function its jump shrinks with the bracket.
    """
    scale, w = evaluator.scale, work.weights[rows]
    before = combine(w, work.J[rows])
    after = combine(w, evaluator.joint_jacobian(moved(evaluator, X, d)))
    jump = np.where((before * d < 0) & (after * d > 0), np.abs(after - before) * scale, 0.0)
    j, first = jump.argmax(axis=1), jump.max(axis=1)
    at = np.arange(len(rows))
    before, after, persists = before[at, j], after[at, j], first > 0
    for halving in range(40):
        rows, X, d, w, j, first, before, after = keep(persists, rows, X, d, w, j, first, before, after)
        at = np.arange(len(rows))
        if len(rows) == 0:
            return work
        at_zero = X[at, j] * (X + d)[at, j] <= 0
        if halving >= 3 and (at_zero | (np.abs(d[at, j]) < PRECISION * scale[j])).all():
            break
        d = d / 2
        middle = combine(w, evaluator.joint_jacobian(moved(evaluator, X, d)))[at, j]
        passed = middle * before <= 0
        X = np.where(passed[:, None], X, moved(evaluator, X, d))
        before, after = np.where(passed, before, middle), np.where(passed, middle, after)
        persists = np.abs(after - before) * scale[j] > 0.4 * first

    if not evaluator.domain.sets:
        X[at, j] *= ~at_zero  # most kinks are at zero, where they can be hit exactly
    values = evaluate(evaluator, X)
    rows, X, j, values = keep(finite_rows(values), rows, X, j, values)
    # The task starts afresh from there, since the kink has spoilt its step sizes.
    fresh = {"X": X, "values": values, "radius": 0.01, "lr": np.nan, "last_step": 0.0, "curvature": 0.0, "idle": 0}
    movable = with_rows(work.movable, rows, work.movable[rows] & (np.arange(X.shape[1]) != j[:, None]))
    return work.replace(movable=movable, **{name: with_rows(vars(work)[name], rows, a) for name, a in fresh.items()})
