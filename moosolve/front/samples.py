"""The random points from which the search for a front begins."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, clip, finite_rows, or_one
from ..model.evaluator import Evaluator
from ..model.sampling import sample_where_finite
from ..points import Points
from ..status import Status
from .certificate import violations

SAMPLES = 48
RANDOM, PROMISING = 0, 1  # a sample's ``index``: every promising one is descended from


def draw(evaluator: Evaluator, rng: np.random.Generator, near: Array) -> Points:
    """Points spread over the set, and their middle."""
    count = int(clip(evaluator.max_eval - evaluator.nfev - 1, 1, SAMPLES))
    X, F = sample_where_finite(evaluator, rng, count, near)
    middle = clip(X.mean(axis=0)[None], evaluator.domain.lower, evaluator.domain.upper)
    return labelled(Points.new(np.vstack([X, middle]), np.vstack([F, evaluator.values(middle)])), RANDOM)


def labelled(points: Points, label: int) -> Points:
    return points.replace(index=np.full(len(points.X), label))


def usable(evaluator: Evaluator, points: Points) -> Points:
    """The points that have finite values, each with its violation."""
    points = points.take(finite_rows(points.F))
    if not evaluator.nonlinear or len(points.X) == 0:
        return points
    c = evaluator.constraints(points.X)
    if not finite_rows(c).any():
        raise ValueError("NonlinearConstraint's fun is NaN or infinite at every start: set bounds where it is finite")
    violation = np.where(finite_rows(c), violations(evaluator, c).max(axis=1, initial=0.0), np.inf)
    return points.replace(violation=violation, status=np.where(violation > 0, Status.INFEASIBLE, points.status))


def spread_of(F: Array) -> Array:
    """A first guess (m,) of the objectives' ranges, from their values at random points."""
    ordered = np.sort(F, axis=0)
    usual, whole = ordered[len(F) // 2] - ordered[0], ordered[-1] - ordered[0]
    spread = np.where(usual > 1e-12 * whole, usual, whole)  # else most samples lie on a plateau
    return np.where(spread > 1e-13 * np.abs(F[0]), spread, or_one(np.abs(F[0])))
