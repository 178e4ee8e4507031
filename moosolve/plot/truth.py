"""A true front, drawn behind the points."""

from typing import Any

import numpy as np
from matplotlib.colors import LightSource
from matplotlib.tri import Triangulation

from ..support import checks
from ..support.arrays import Array, norm, or_one
from .style import GREY

GAP, LEAST_GAP = 5, 0.02  # a longer link than so many usual ones, and than this share of the ranges, crosses a gap
GAP_IN_A_SURFACE = 4
THIN = 1e-3  # points that spread less in a second direction form a curve
ACROSS_THE_DIAGONAL = np.array([[1, -1, 0], [1, 1, -2]]) / np.sqrt([[2], [6]])  # from which no front hides itself


def reference_points(true_front: Any, count: int = 1000) -> Array | None:
    """Points of a true front, given as such, as a result or as a test problem."""
    if hasattr(true_front, "evaluate"):
        return true_front.true_front(count) if getattr(true_front, "has_true_front", False) else None
    return None if true_front is None else checks.floats("true_front", getattr(true_front, "F", true_front), 2)


def draw_true_front(ax: Any, true_front: Any) -> None:
    """A line or a surface, which breaks at gaps."""
    T = reference_points(true_front, 3000 if ax.name == "3d" else 1000)
    if T is None:
        return
    if T.shape[1] != (3 if ax.name == "3d" else 2):
        raise ValueError(f"true_front has {T.shape[1]} objectives, which is not as many as are drawn")
    if (triangles := triangles_of(T)) is not None:
        return _draw_surface(ax, T, triangles)
    order = np.argsort(T[:, 0], kind="stable")
    steps = norm(np.diff(T[order], axis=0) / or_one(np.ptp(T, axis=0)))
    gaps = 1 + np.flatnonzero(steps > max(LEAST_GAP, GAP * np.median(steps) if len(steps) else 0))
    line = np.insert(T[order], gaps, np.nan, axis=0)
    ax.plot(*line.T, color=GREY, linewidth=6, zorder=1, solid_capstyle="round", label="true front")


def triangles_of(T: Array) -> Array | None:
    """Those (j, 3) that join points (k, 3) into a surface, and cross no gap. None for a curve."""
    if T.shape[1] != 3 or len(T) <= 3:
        return None
    flat = ((T - T.mean(axis=0)) / or_one(np.ptp(T, axis=0))) @ ACROSS_THE_DIAGONAL.T
    longer, shorter = np.linalg.svd(flat, compute_uv=False)
    if shorter <= THIN * longer:
        return None
    triangles = Triangulation(*flat.T).triangles
    longest = norm(flat[triangles] - flat[np.roll(triangles, 1, axis=1)]).max(axis=1)
    return triangles[longest <= GAP_IN_A_SURFACE * np.median(longest)]


def _draw_surface(ax: Any, T: Array, triangles: Array) -> None:
    ax.computed_zorder = False  # or else the surface would hide all the points, or none
    surface = ax.plot_trisurf(
        *T.T,
        triangles=triangles,
        color="0.95",
        lightsource=LightSource(45, 55),
        linewidth=0,
        antialiased=False,
        zorder=1,
    )
    surface.set_label("true front")
