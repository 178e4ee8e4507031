"""Starting points."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, finite_rows
from .evaluator import Evaluator


def latin_hypercube(rng: np.random.Generator, k: int, n: int) -> Array:
    """k points of the unit cube, one in each of k slices of every axis."""
    return (rng.permuted(np.tile(np.arange(k), (n, 1)), axis=1).T + rng.random((k, n))) / k


def sample(evaluator: Evaluator, rng: np.random.Generator, k: int, near: Array | None = None) -> Array:
    """k points spread over the set. A variable with a range beyond its scale varies by that around ``near``, or 0."""
    domain, (low, high) = evaluator.domain, evaluator.domain.hull
    if (is_open := high - low > evaluator.scale).any():
        middle = np.clip(0.0 if near is None else near, low, high)
        low = np.where(is_open, np.maximum(low, middle - evaluator.scale), low)
        high = np.where(is_open, np.minimum(high, middle + evaluator.scale), high)
    X = evaluator.subproblems.project(low + latin_hypercube(rng, k, domain.n) * (high - low))
    if domain.sets:  # projection piles points on the boundary, so draw them inwards
        X += rng.random((k, 1)) ** 2 * (X.mean(axis=0) - X)
    return np.clip(X, domain.lower, domain.upper)


def sample_where_finite(
    evaluator: Evaluator, rng: np.random.Generator, k: int, near: Array | None = None
) -> tuple[Array, Array]:
    """`sample` and the values there. Points with values that are not finite are drawn again."""
    X = sample(evaluator, rng, k, near)
    F = evaluator.values(X)
    for _ in range(10):
        broken = np.flatnonzero(~finite_rows(F))
        if len(broken) == 0 or evaluator.nfev + len(broken) >= evaluator.max_eval:
            break
        X[broken] = sample(evaluator, rng, len(broken), near)
        F[broken] = evaluator.values(X[broken])
    return X, F
