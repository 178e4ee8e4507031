"""Planning a curve whose points are dear, with few more goals than the answer has points.

A point's multipliers give the front's tangent there. So a handful of points outline a front without gaps closely, as in
the sandwich methods (Rote, 1992), and the answer's points can then be aimed at once. Where an aim is missed, the
front has a gap or several branches, and `Curve` takes over.
"""

import numpy as np

from ..model.model import Model
from ..sqp import Goals, usual_augmentation
from ..status import Status
from ..support.arrays import Array, clip, dot, keep, norm
from .archive import Archive
from .path import Path
from .polyline import Polyline, between, distances
from .predictor import predicted
from .purposes import Purpose

PARTS = 16  # of each interval, in the outline

# As shares of the spacing of the points:
DOUBT = 0.25  # an interval is halved while the outline adds more to its length
NEAR = 0.2  # a point this near its position is kept
AIM = 0.06  # how near a goal must come

HALVING_TOLERANCE = 0.15  # of the interval
LONGEST = 0.75  # in scaled objectives: tangents alone do not vouch for a longer interval


def goals_on_the_outline(archive: Archive, n_points: int, spacing: str, model: Model) -> list[Goals]:
    """Halve the intervals that the tangents leave in doubt, or else aim at the answer's positions."""
    line = Polyline(archive.points.F)
    corners, excess = _corners(line, archive)
    outline = Polyline(_parabolas(line.Z, corners))
    step = line.chord.sum() / n_points
    in_doubt = np.flatnonzero(((excess > DOUBT * step) | (line.chord > LONGEST)) & (line.chord > step))
    if len(in_doubt):
        middles = (line.u[in_doubt] + line.u[in_doubt + 1]) / 2
        return [_aims(archive, line, outline, middles, HALVING_TOLERANCE * np.diff(line.u)[in_doubt], model)]

    u = outline.spread(n_points, np.zeros(len(outline.chord), bool), spacing)
    if u is None or len(u) < 3:
        return []
    apart = np.minimum(u[2:] - u[1:-1], u[1:-1] - u[:-2])
    u, apart = keep(distances(u[1:-1], to=line.u) > NEAR * apart, u[1:-1], apart)
    return [_aims(archive, line, outline, u, AIM * apart, model)] if len(u) else []


def _corners(line: Polyline, archive: Archive) -> tuple[Array, Array]:
    """Where (k − 1, 2) the tangents at each interval's ends meet, and how much longer than its chord it may be.

    If they do not meet beside it, as across an inflection, its middle stands in.
    """
    points = archive.points
    normals = points.weights * line.span / norm(points.weights * line.span)[:, None]
    is_known = (points.status == Status.CONVERGED.value) & np.isfinite(normals).all(axis=1)
    chord = np.diff(line.Z, axis=0)
    across = chord[:, ::-1] * (-1, 1)
    left = np.where(is_known[:-1], -dot(normals[:-1], chord) / dot(normals[:-1], across), 0.0)  # the tangents' slopes
    right = np.where(is_known[1:], dot(normals[1:], chord) / dot(normals[1:], across), 0.0)
    meet = left * right > 0
    share = np.where(meet, right / (left + right), 0.5)[:, None]
    corners = line.Z[:-1] + share * (chord + (left * meet)[:, None] * across)
    corners = clip(corners, np.minimum(line.Z[:-1], line.Z[1:]), np.maximum(line.Z[:-1], line.Z[1:]))
    detour = norm(corners - line.Z[:-1]) + norm(line.Z[1:] - corners) - line.chord
    return corners, np.where(left * right >= 0, detour, line.chord * np.minimum(left**2 + right**2, 1.0) / 4)


def _parabolas(Z: Array, corners: Array) -> Array:
    """Points on the quadratic Bézier curves from each point, by a corner, to the next."""
    t = np.arange(PARTS)[:, None] / PARTS
    points = (1 - t) ** 2 * Z[:-1, None] + 2 * t * (1 - t) * corners[:, None] + t**2 * Z[1:, None]
    return np.vstack([points.reshape(-1, 2), Z[-1]])


def _aims(archive: Archive, line: Polyline, outline: Polyline, u: Array, tolerance: Array, model: Model) -> Goals:
    X = archive.points.X
    j = line.interval(u)
    fraction = (u - line.u[j]) / (line.u[j + 1] - line.u[j])
    has_cheap_values = model.domain.is_batched and not model.nonlinear
    return Goals.new(
        predicted(model, line, X, j, fraction, tolerance) if has_cheap_values else between(X, j, fraction),
        2,
        reference=between(archive.points.F, j, fraction),
        augmentation=usual_augmentation(model) * line.evenness[j],
        tolerance=tolerance,
        radius=Path(X / model.unit, line.chord).leap[j],
        label=Purpose.AIM,
        curvature=archive.curvature.take(j + (fraction > 0.5)),
        weights=outline.steps[outline.interval(u), ::-1] / line.span,
    )
