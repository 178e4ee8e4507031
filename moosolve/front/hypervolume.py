"""Placing points for the largest hypervolume, with three or more objectives scaled to [0, 1]."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..arrays import Array, finite_rows, norm
from .archive import nearest

REFERENCE = 1.1
RAYS = 2000
MOST_CANDIDATES = 10_000
SWEEPS = 120


def greedy_by_volume(Z: Array, ends: Array, count: int, rng: np.random.Generator) -> Array:
    """Up to ``count`` rows, starting with ``ends``, each of which adds the most volume.

    The volume is the mean of rᵐ over random rays from the reference point, where r is how far a ray runs
    inside the dominated region. That costs nothing exponential in m.
    """
    Z, m = Z[: max(MOST_CANDIDATES, 2 * count, ends.max() + 1)], Z.shape[1]
    rays = np.abs(rng.standard_normal((RAYS, m)))
    inverse, depth = ((norm(rays)[:, None] / rays).astype(np.float32), np.maximum(REFERENCE - Z, 0).astype(np.float32))
    reach = np.outer(depth[:, 0], inverse[:, 0])
    for i in range(1, m):
        np.minimum(reach, np.outer(depth[:, i], inverse[:, i]), out=reach)
    volume = reach
    for _ in range(m - 1):
        volume = volume * reach

    rows, covered, gain = list(ends), volume[ends].max(axis=0), np.full(len(Z), np.inf)
    gain[ends] = -1
    stale = np.flatnonzero(gain > 0)
    while len(rows) < min(count, len(Z)):
        # Gains only fall, so only those that still look best are measured again.
        gain[stale] = np.maximum(volume[stale] - covered, 0).sum(axis=1)
        if gain[best := stale[gain[stale].argmax()]] >= gain.max():
            rows.append(best)
            covered, gain[best] = np.maximum(covered, volume[best]), -1
        stale = np.argpartition(-gain, min(48, len(Z) - 1))[:48]
        stale = stale[gain[stale] >= 0]
    return np.array(rows)


def climb(
    values: Callable[[Array], Array],
    project: Callable[[Array], Array],
    X: Array,
    Z: Array,
    fixed: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Slide all but the first ``fixed`` points among their neighbours, keeping the moves that add volume."""
    import moocore

    X, Z, k, reference = X.copy(), Z.copy(), len(X), np.full(Z.shape[1], REFERENCE)
    if k < max(fixed + 1, 3):
        return X, Z
    for sweep in range(SWEEPS):
        if sweep % 20 == 0:
            neighbours = nearest(Z, Z, 7)[1][:, 1:]
        # Only points that are not neighbours move together, so that each one's gain is its own.
        turn = rng.random(k)
        rows = fixed + np.flatnonzero((turn < turn[neighbours[:, :4]].min(axis=1))[fixed:])
        if len(rows) == 0:
            continue
        towards = X[neighbours[rows[:, None], rng.integers(neighbours.shape[1], size=(len(rows), 2))]] - X[rows, None]
        amounts = rng.standard_normal((len(rows), 2, 1)) * 0.3 * 0.1 ** (sweep / SWEEPS)
        moved = project(X[rows] + (amounts * towards).sum(axis=1))
        trial = Z.copy()
        trial[rows] = np.where(finite_rows(found := values(moved))[:, None], found, Z[rows])
        gain = moocore.hv_contributions(trial, reference)[rows] - moocore.hv_contributions(Z, reference)[rows]
        better = (gain > 0) & finite_rows(found) & (found > -1e-9).all(axis=1)
        X[rows[better]], Z[rows[better]] = moved[better], found[better]
    return X, Z
