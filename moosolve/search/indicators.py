"""Measuring progress, in units that the points themselves give."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..support.arrays import Array, norm, or_one

# A point must win this share of what it loses in the other objectives, or it counts as dominated (α-dominance; Ikeda,
# Kita and Kobayashi, 2001). With two objectives only the ends can resist dominance, and with more a whole boundary.
TILT_ON_A_CURVE, TILT_ON_A_SURFACE = 1e-6, 3e-3
LEAST_RANGE = 1e-3  # of the median's distance from the best value: the range of a front that is one point
MOST_TRIMMING = 0.01  # of a range: what leaving out the points that resist dominance leaves of it at least
REFERENCE = 1.1  # of the hypervolume, so that a front's ends count
MOST_EXACT_OBJECTIVES = 3  # with more, the mean depth along rays stands in for the volume
RAYS = 300


@dataclass(frozen=True)
class Scale:
    """The objectives' best values (m,) and their ranges over a front."""

    ideal: Array
    span: Array

    @classmethod
    def of(cls, F: Array) -> "Scale":
        """From the non-dominated rows of F."""
        ideal = F.min(axis=0)
        median = np.sort(F, axis=0)[len(F) // 2]
        span = or_one(np.maximum(_worst_undominated(F, F) - ideal, LEAST_RANGE * (median - ideal)))
        if F.shape[1] > 2:
            span = np.maximum(_worst_undominated(F, tilted((F - ideal) / span)) - ideal, MOST_TRIMMING * span)
        return cls(ideal, span)

    def applied(self, F: Array) -> Array:
        """F (k, m) in these units. One objective is doubled, since moocore needs two."""
        return _two_or_more((F - self.ideal) / self.span)


def tilted(Z: Array) -> Array:
    """Scaled values whose dominance is α-dominance of the given ones."""
    return Z + (TILT_ON_A_SURFACE if Z.shape[1] > 2 else TILT_ON_A_CURVE) * Z.sum(axis=1, keepdims=True)


def gain(before: Array, after: Array, least_span: Array | float = 0.0) -> float:
    """The share of the hypervolume of the values ``after`` (k, m) that those ``before`` lack."""
    if len(before) == 0 or len(after) == 0:
        return float(len(after) > 0)
    own = Scale.of(after)
    scale = Scale(own.ideal, np.maximum(own.span, least_span))
    return 1 - _volume(scale.applied(before)) / _volume(scale.applied(after))


def margins(Z: Array, front: Array) -> Array:
    """By how much (k,) the front would have to move, in every objective, to dominate each row (the ε-indicator)."""
    worst = front[:, 0] - Z[:, :1]
    for theirs, ours in zip(front.T[1:], Z.T[1:], strict=True):
        np.maximum(worst, theirs - ours[:, None], out=worst)
    return worst.min(axis=1, initial=np.inf)


def _two_or_more(F: Array) -> Array:
    return F if F.shape[1] > 1 else np.hstack([F, F])


def _worst_undominated(F: Array, by: Array) -> Array:
    import moocore

    return F[moocore.is_nondominated(_two_or_more(by))].max(axis=0)


def _volume(Z: Array) -> float:
    import moocore

    m = Z.shape[1]
    if m <= MOST_EXACT_OBJECTIVES:
        return moocore.hypervolume(Z, ref=np.full(m, REFERENCE))
    return float(np.maximum(depths(Z, _fixed_rays(m)).max(axis=0), 0.0).mean())


def depths(Z: Array, rays: Array) -> Array:
    """How far (k, j) each of j unit rays runs from the reference point inside each row's box."""
    inverse = (1 / rays).astype(np.float32)
    room = np.maximum(REFERENCE - Z, 0).astype(np.float32)
    depth = np.outer(room[:, 0], inverse[:, 0])
    for i in range(1, Z.shape[1]):
        np.minimum(depth, np.outer(room[:, i], inverse[:, i]), out=depth)
    return depth


def random_rays(rng: np.random.Generator, count: int, m: int) -> Array:
    rays = np.abs(rng.standard_normal((count, m)))
    return rays / norm(rays)[:, None]


@cache
def _fixed_rays(m: int) -> Array:
    return random_rays(np.random.default_rng(0), RAYS, m)
