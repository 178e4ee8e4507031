"""Placing points for the largest hypervolume, with three or more objectives scaled to [0, 1]."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..search.indicators import REFERENCE, depths, random_rays
from ..support.arrays import Array, finite_rows
from .spreading import nearest

RAYS = 2000
MOST_CANDIDATES = 10_000
REMEASURED = 48  # of the best gains, after each pick

SWEEPS = 120
SWEEPS_PER_NEIGHBOURHOOD = 20
NEIGHBOURS = 6  # towards which a point moves
STILL_NEIGHBOURS = 4  # which stand still meanwhile, so that its gain is its own
FIRST_MOVE, LAST_MOVE = 0.3, 0.03  # as shares of the way to a neighbour
BEYOND_THE_IDEAL = 1e-9  # a move that passes an objective's best by more has left the feasible front


def greedy_by_volume(Z: Array, ends: Array, count: int, rng: np.random.Generator) -> Array:
    """Up to ``count`` rows, starting with ``ends``, each of which adds the most volume, found lazily."""
    Z = Z[: max(MOST_CANDIDATES, 2 * count, ends.max() + 1)]
    volume = _volume_along_rays(Z, rng)
    rows = list(ends)
    covered = volume[ends].max(axis=0)
    gain = np.full(len(Z), np.inf)  # an upper bound, since gains only fall; −1 for a row that is taken
    gain[ends] = -1
    stale = np.flatnonzero(gain > 0)
    while len(rows) < min(count, len(Z)):
        gain[stale] = np.maximum(volume[stale] - covered, 0).sum(axis=1)
        best = stale[gain[stale].argmax()]
        if gain[best] >= gain.max():
            rows.append(best)
            covered = np.maximum(covered, volume[best])
            gain[best] = -1
        stale = np.argpartition(-gain, min(REMEASURED, len(Z) - 1))[:REMEASURED]
        stale = stale[gain[stale] >= 0]
    return np.array(rows)


def _volume_along_rays(Z: Array, rng: np.random.Generator) -> Array:
    """rᵐ (k, rays), where r is how far a random ray from the reference point runs inside each row's box.

    A set's hypervolume is proportional to the mean over the rays of its largest rᵐ (Deng and Zhang, 2019).
    """
    m = Z.shape[1]
    reach = depths(Z, random_rays(rng, RAYS, m))
    volume = reach
    for _ in range(m - 1):  # several times faster than a power
        volume = volume * reach
    return volume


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

    X = X.copy()
    Z = Z.copy()
    reference = np.full(Z.shape[1], REFERENCE)
    if len(X) <= max(fixed, 2):
        return X, Z
    for sweep in range(SWEEPS):
        if sweep % SWEEPS_PER_NEIGHBOURHOOD == 0:
            neighbours = nearest(Z, Z, NEIGHBOURS + 1)[1][:, 1:]
        turn = rng.random(len(X))
        goes_first = turn < turn[neighbours[:, :STILL_NEIGHBOURS]].min(axis=1)
        rows = fixed + np.flatnonzero(goes_first[fixed:])
        if len(rows) == 0:
            continue
        pairs = neighbours[rows[:, None], rng.integers(neighbours.shape[1], size=(len(rows), 2))]
        size = FIRST_MOVE * (LAST_MOVE / FIRST_MOVE) ** (sweep / SWEEPS)
        amounts = size * rng.standard_normal((len(rows), 2, 1))
        moved = project(X[rows] + (amounts * (X[pairs] - X[rows, None])).sum(axis=1))

        found = values(moved)
        trial = Z.copy()
        trial[rows] = np.where(finite_rows(found)[:, None], found, Z[rows])
        gain = moocore.hv_contributions(trial, reference)[rows] - moocore.hv_contributions(Z, reference)[rows]
        is_better = (gain > 0) & (found > -BEYOND_THE_IDEAL).all(axis=1)
        X[rows[is_better]] = moved[is_better]
        Z[rows[is_better]] = found[is_better]
    return X, Z
