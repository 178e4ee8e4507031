"""Points spread over the domain."""

from __future__ import annotations

import numpy as np

from ..geometry.domain import Domain
from ..support.arrays import Array, clip, finite_rows
from .model import Model

REDRAWS = 10  # of the points at which a value is not finite

# Generic points follow a Kronecker sequence. Its two shifts are arbitrary, and keep it off simple fractions.
RADICAND_SHIFT = 0.3
PHASE_SHIFT = 0.17
MARGIN, INTERIOR = 0.2, 0.6  # shares of a range: functions are often singular at its ends
NEAREST, SCATTER = 0.1, 0.2  # shares of a variable's size, where it has no range: off x, but where x is typical
SMALLEST_SIZE = 10  # a variable's size is at least its unit over this, so that the points differ from x


def latin_hypercube(rng: np.random.Generator, k: int, n: int) -> Array:
    """k points of the unit cube, one in each of k slices of every axis."""
    slices = rng.permuted(np.tile(np.arange(k), (n, 1)), axis=1).T
    return (slices + rng.random((k, n))) / k


def generic_points(domain: Domain, unit: Array, x: Array, k: int) -> Array:
    """k fixed points of no special position, well inside the box. A variable with no range stays close to x."""
    low, high = domain.hull
    irrational = np.sqrt(np.arange(2, k + 2) + RADICAND_SHIFT)
    u = np.modf(irrational[:, None] * np.arange(1, domain.n + 1) + PHASE_SHIFT)[0]
    is_open = high - low > unit
    inside = low + (MARGIN + INTERIOR * u) * np.where(is_open, 0.0, high - low)
    if not is_open.any():
        return domain.rounded(inside)
    size = np.where(x != 0, clip(np.abs(x), unit / SMALLEST_SIZE, unit), unit)
    side = np.where(x < high - size / 2, 1, -1)
    close = x + side * (NEAREST + SCATTER * u) * size
    return domain.rounded(clip(np.where(is_open, close, inside), low, high))


def sampled_box(domain: Domain, unit: Array, near: Array | None) -> tuple[Array, Array]:
    """The set's hull, in which a variable with a range beyond its unit varies only by that around ``near``, or 0."""
    low, high = domain.hull
    is_open = high - low > unit
    if is_open.any():
        middle = clip(0.0 if near is None else near, low, high)
        low = np.where(is_open, np.maximum(low, middle - unit), low)
        high = np.where(is_open, np.minimum(high, middle + unit), high)
    return low, high


def in_the_box(domain: Domain, unit: Array, rng: np.random.Generator, k: int, near: Array | None) -> Array:
    """k points spread over `sampled_box`. An integer's extreme values are as likely as the others, once rounded."""
    low, high = sampled_box(domain, unit, near)
    margin = domain.is_integer / 2
    return clip(low - margin + latin_hypercube(rng, k, domain.n) * (high - low + 2 * margin), low, high)


def sample(model: Model, rng: np.random.Generator, k: int, near: Array | None = None) -> Array:
    """k points spread over the set."""
    domain = model.domain
    X = model.subproblems.project(in_the_box(domain, model.unit, rng, k, near))
    if domain.sets:  # projection piles points on the boundary, so draw them inwards
        X += rng.random((k, 1)) ** 2 * (X.mean(axis=0) - X)
    return clip(X, domain.lower, domain.upper)


def sample_where_finite(
    model: Model, rng: np.random.Generator, k: int, near: Array | None = None
) -> tuple[Array, Array]:
    """`sample` and the values there. Points with values that are not finite are drawn again."""
    X = sample(model, rng, k, near)
    F = model.values(X)
    for _ in range(REDRAWS):
        broken = np.flatnonzero(~finite_rows(F))
        if not 0 < len(broken) < model.budget.left:
            break
        X[broken] = sample(model, rng, len(broken), near)
        F[broken] = model.values(X[broken])
    return X, F
