"""Parallel coordinates, for any number of objectives."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.cbook import normalize_kwargs
from matplotlib.collections import LineCollection

from ..support.arrays import Array, finite_rows, or_one
from .style import ACCENT, PLAIN, Table, as_text, axes, legend, marked_rows
from .truth import reference_points

INCHES_PER_AXIS, INCHES_PER_LETTER = 0.62, 0.1
TRUE_LINES, FEW_LINES = 300, 5
OF_MARKERS = ("s", "marker", "edgecolor", "facecolor")  # which a front may be given, and lines have no use for


@dataclass
class Scales:
    """Those of one picture. They widen to hold all that is drawn on it, and then move what was drawn before."""

    ax: Any
    low: Array
    high: Array
    texts: list
    layers: list[tuple[Array, LineCollection]] = field(default_factory=list)
    is_fixed: bool = False

    @classmethod
    def of(cls, ax: Any, names: list[str]) -> "Scales":
        """Those that the axes have, or new ones."""
        m = len(names)
        scales = getattr(ax, "moosolve_scales", None)
        if scales is not None and scales.texts[0].axes is ax:  # else the axes have been cleared
            if len(scales.low) != m:
                raise ValueError(f"these axes show {len(scales.low)} objectives, and this result has {m}")
            return scales
        ax.vlines(np.arange(m), 0, 1, color="0.3", linewidth=1, zorder=3)
        inches = ax.get_position().width * ax.figure.get_figwidth() / m
        is_crowded = max(map(len, names)) * INCHES_PER_LETTER > inches
        slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {"fontsize": "large"}
        ax.set_xticks(np.arange(m), names, **slant, **PLAIN)
        ax.set(xlim=(-0.4, m - 0.6), ylim=(-0.1, 1.1), yticks=[], frame_on=False)
        ax.tick_params(length=0)
        size = "medium" if inches > 1.3 * INCHES_PER_AXIS else "x-small"
        ends = ((-0.03, "top"), (1.02, "bottom"))
        texts = [ax.text(i, y, "", ha="center", va=side, fontsize=size) for y, side in ends for i in range(m)]
        ax.moosolve_scales = cls(ax, np.full(m, np.inf), np.full(m, -np.inf), texts)
        return ax.moosolve_scales

    def draw(self, F: Array, **style: Any) -> LineCollection:
        lines = self.ax.add_collection(LineCollection([], **style), autolim=False)
        self.layers.append((F, lines))
        self.include(F[:0] if self.is_fixed else F)
        return lines

    def include(self, F: Array) -> None:
        F = F[finite_rows(F)]
        self.low = np.minimum(self.low, F.min(axis=0, initial=np.inf))
        self.high = np.maximum(self.high, F.max(axis=0, initial=-np.inf))
        if not np.isfinite(self.low).all():
            return
        span = self.high - self.low
        for values, lines in self.layers:
            Z = np.where(span > 0, (values - self.low) / or_one(span), 0.5)
            places = np.arange(len(span)) if len(span) > 1 else np.array([-0.1, 0.1])
            lines.set_segments(list(np.stack(np.broadcast_arrays(places, Z), axis=2)))
        for text, value, size in zip(self.texts, [*self.low, *self.high], np.tile(span, 2), strict=True):
            text.set_text(as_text(value, size))


def parallel_coordinates(
    result: Any, ax: Any = None, *, true_front: Any = None, mark: Any = None, label: str | None = None, **style: Any
) -> Any:
    """A line for each point across the objectives, each on its own scale. Dotted if it has not converged.

    Results that are drawn on the same axes share those scales.

    Parameters
    ----------
    result : Result, or array of shape (k, m)
    ax : Axes, optional
    true_front, mark, label : optional
        As in `front`.
    **style
        Such as ``color``, ``alpha`` or ``linewidth``, or ``c`` with a value for each row. By default the first
        objective gives the colours, unless there is a label.

    Returns
    -------
    Axes

    Examples
    --------
    >>> len(parallel_coordinates([(0, 1, 2, 3), (3, 2, 1, 0)]).get_xticks())
    4
    """
    table = Table.of(result)
    marks = marked_rows(result, mark)
    ax = axes(ax, size=(max(6.0, 0.9 * table.F.shape[1]), 4.4))
    if ax.name == "3d":
        raise ValueError(f"{table.F.shape[1]} objectives are drawn on parallel axes, so ax must not be 3-D")
    scales = Scales.of(ax, table.names)
    if (T := reference_points(true_front, TRUE_LINES)) is not None:
        scales.draw(T[:: -(-len(T) // TRUE_LINES)], colors="0.88", linewidths=2.5, zorder=1, label="true front")
    style = {name: value for name, value in normalize_kwargs(style, LineCollection).items() if name not in OF_MARKERS}
    colours = _colours(ax, table, style, is_labelled=label is not None)
    drawn = finite_rows(table.F)
    for rows, dashes in ((drawn & table.converged, "solid"), (drawn & ~table.converged, "dotted")):
        if rows.any():
            scales.draw(
                table.F[rows],
                **{"linewidth": 0.9 if len(table.F) > FEW_LINES else 1.8, "alpha": 0.6, "linestyle": dashes} | style,
                colors=colours[rows],
            )
    if label is not None:
        ax.plot([], [], color=colours[0] if len(colours) else "C0", label=label)
    for (text, row, _), dashes in zip(marks, ["solid", "dashed", "dashdot"] * len(marks), strict=False):
        scales.draw(table.F[[row]], colors=ACCENT, linewidths=2.5, linestyles=dashes, zorder=4, label=text)
    legend(
        ax,
        loc="upper center",
        bbox_to_anchor=(0.5, -0.08 - 0.2 * (ax.get_xticklabels()[0].get_rotation() > 0)),
        ncols=4,
    )
    return ax


def _colours(ax: Any, table: Table, style: dict[str, Any], is_labelled: bool) -> Array:
    """Each row's (k, 4). The options that decide them are taken out of the style."""
    options: dict[str, Any] = {
        name: style.pop(name) for name in ("c", "color", "cmap", "norm", "vmin", "vmax") if name in style
    }
    if not (is_labelled or {"c", "color"} & set(options)):
        options = {"c": table.F[:, 0], "cmap": "viridis"} | options
    dots = ax.scatter(*np.zeros((2, len(table.F))), **options)  # so that they mean what they do for a front
    dots.update_scalarmappable()
    dots.remove()
    return np.broadcast_to(dots.get_facecolor(), (len(table.F), 4)) if len(table.F) else np.empty((0, 4))
