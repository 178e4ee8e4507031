"""A two-objective front as the polyline through its points. Position along it is u = f1 − f2, scaled."""

import numpy as np

from ..arrays import Array, clip, norm, or_one
from .archive import scaled

LEVEL = 2e-4  # a gap this thin in one objective ends where its far side stops being dominated


class Polyline:
    """Non-dominated values (k, 2), sorted by the first. Interval j joins points j and j + 1."""

    def __init__(self, F: Array) -> None:
        self.Z, self.ideal, self.span = scaled(F)
        self.u = self.Z[:, 0] - self.Z[:, 1]
        self.steps = np.abs(self.Z[1:] - self.Z[:-1])
        self.chord = norm(self.steps)

    def position(self, F: Array) -> Array:
        return (F - self.ideal) @ ((1, -1) / self.span)

    def interval(self, u: Array) -> Array:
        return clip(np.searchsorted(self.u, u) - 1, 0, len(self.u) - 2)

    def spread(self, count: int, is_gap: Array, spacing: str) -> Array | None:
        """The positions of ``count`` points, or None if the ends of the pieces alone need more."""
        # Hypervolume is lost in triangles between neighbours, which are equal at equal steps of √(Δf1·Δf2).
        measure = self.chord if spacing == "even" else np.sqrt(self.steps.prod(axis=1)) + 1e-3 * self.chord
        along, gaps = np.concatenate([[0.0], (measure * ~is_gap).cumsum()]), is_gap.nonzero()[0]
        first, last = np.concatenate([[0], gaps + 1]), np.concatenate([gaps, [len(self.u) - 1]])
        length = (along[last] - along[first]) * (self.u[last] - self.u[first] > 1e-3)

        # An end that is level with the piece across its gap adds no volume, and needs no point.
        idle = np.zeros((len(first), 2), bool)
        if spacing != "even":
            idle[1:, 0], idle[:-1, 1] = self.steps[gaps, 1] < LEVEL, self.steps[gaps, 0] < LEVEL
            idle &= (length > 0)[:, None]
        steps = (length > 0) + 1 * idle.all(axis=1)
        spare = count + idle.sum() - len(first) - steps.sum()
        if spare < 0 or not length.any():
            return None
        steps += _share_out(length, steps, spare)

        piece, nth = _enumerated(steps + 1)
        wanted = ~((nth == 0) & idle[piece, 0] | (nth == steps[piece]) & idle[piece, 1])
        reached = along[first][piece] + nth / or_one(steps)[piece] * length[piece]
        # Adding the piece's number keeps the two ends of a gap apart.
        return np.interp((reached + piece)[wanted], along + np.concatenate([[0], is_gap.cumsum()]), self.u)


def _enumerated(counts: Array) -> tuple[Array, Array]:
    """Each i, counts[i] times, and the numbers 0, 1, … within each run."""
    owner = np.arange(len(counts)).repeat(counts)
    return owner, np.arange(len(owner)) - (counts.cumsum() - counts)[owner]


def _share_out(length: Array, steps: Array, spare: int) -> Array:
    """More steps for each piece, so that the sum of the squares of all the steps is least."""
    if len(length) == 1:
        return np.array([spare])
    piece, nth = _enumerated(((length / length.sum() * (spare + steps.sum())).astype(int) + 2) * (steps > 0))
    before = steps[piece] + nth
    gain = length[piece] ** 2 / (before * (before + 1))
    return np.bincount(piece[np.argsort(-gain)[:spare]], minlength=len(length))


def nearest_position(u: Array, targets: Array) -> Array:
    """For each target, the index of the nearest of the sorted positions u."""
    return np.searchsorted((u[1:] + u[:-1]) / 2, targets)


def between(a: Array, j: Array, fraction: Array) -> Array:
    """Mixtures of rows j and j + 1, which rounding does not take outside them."""
    left, right = a.take(j, 0), a.take(j + 1, 0)
    return clip(left + fraction[:, None] * (right - left), np.minimum(left, right), np.maximum(left, right))
