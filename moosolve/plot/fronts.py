"""A front in two or three objectives."""

from typing import Any

import numpy as np
from matplotlib.cbook import normalize_kwargs
from matplotlib.collections import PathCollection
from matplotlib.colors import Normalize, is_color_like
from matplotlib.ticker import MaxNLocator

from ..support.arrays import Array, finite_rows, or_one
from .parallel import parallel_coordinates
from .style import ACCENT, Table, as_text, axes, label_axes, legend, marked_rows
from .truth import draw_true_front

PER_POINT = ("c", "s", "color", "facecolor", "edgecolor", "linewidth", "alpha")  # may have a value for each row
POINTS_PER_DIGIT = 2.2  # of a tick in 3-D, by which its axis's label moves out
OF_COLOUR = ("c", "color", "cmap", "norm", "alpha")  # which the crosses share with the dots


def front(
    result: Any,
    ax: Any = None,
    *,
    true_front: Any = None,
    mark: Any = None,
    tradeoff: bool = False,
    label: str | None = None,
    **style: Any,
) -> Any:
    """The points in objective space. Those that have not converged are crosses.

    Three objectives are drawn in 3-D, and other numbers as `parallel_coordinates`.

    Parameters
    ----------
    result : Result, or array of shape (k, m)
    ax : Axes, optional
    true_front : test problem, Result, or array of shape (r, m), optional
        Drawn in grey behind the points.
    mark : row, "knee", "compromise", or a list or a dict of them, optional
        Rows to point out. A dict's keys are their labels.
    tradeoff : bool
        With two objectives, draw the tangent and its slope at each marked row, by default the knee.
    label : str, optional
        For the legend.
    **style
        Passed to ``ax.scatter``. ``c`` and the others may have a value for each row.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import moosolve as moo
    >>> from moosolve.problems import ZDT3
    >>> front(moo.pareto_front(ZDT3()), true_front=ZDT3(), mark="knee").get_xlabel()
    'f1'
    """
    table = Table.of(result)
    m = table.F.shape[1]
    if tradeoff and (m != 2 or not hasattr(result, "tradeoff")):
        raise ValueError("tradeoff=True needs a result with two objectives; with more, see Result.tradeoff")
    if m not in (2, 3) or (m == 3 and ax is not None and ax.name != "3d"):
        return parallel_coordinates(result, ax, true_front=true_front, mark=mark, label=label, **style)
    marks = marked_rows(result, "knee" if tradeoff and mark is None else mark)
    ax = axes(ax, "3d" if m == 3 else None, (6.0, 5.0 if m == 3 else 4.4))
    draw_true_front(ax, true_front)
    _draw_points(ax, table, label, normalize_kwargs(style, PathCollection))
    rates = result.tradeoff() if tradeoff else None
    for text, row, marker in marks:
        ax.plot(*table.F[[row]].T, marker, ms=12, mfc="none", mec=ACCENT, mew=2, zorder=5, label=text)
        if rates is not None:
            _draw_tangent(ax, table.F, row, rates[row])
    label_axes(ax, table.names)
    if m == 3:
        _set_view(ax, table.signs)
    legend(ax)
    return ax


def _draw_points(ax: Any, table: Table, label: str | None, style: dict[str, Any]) -> None:
    k = len(table.F)
    by_row = [name for name in PER_POINT if _has_one_for_each(name, style.get(name), k)]
    if "c" in by_row and np.ndim(style["c"]) == 1 and np.asarray(style["c"]).dtype.kind in "biuf":
        values = np.ma.masked_invalid(np.asarray(style["c"], float))  # both kinds of marker get one colour scale
        style.setdefault("norm", Normalize(style.pop("vmin", values.min()), style.pop("vmax", values.max())))

    def of(rows: Array) -> dict[str, Any]:
        return style | {name: np.asarray(style[name])[rows] for name in by_row}

    usual = {"s": 28, "zorder": 2, "edgecolor": "white", "linewidth": 0.3} | (
        {"depthshade": False} if ax.name == "3d" else {}
    )
    dots = ax.scatter(
        *table.F[table.converged].T, label=label if table.converged.any() else None, **usual | of(table.converged)
    )
    if table.converged.all():
        return
    colour = {name: value for name, value in of(~table.converged).items() if name in OF_COLOUR}
    if not {"c", "color"} & set(colour):
        colour["color"] = dots.get_facecolor()[0] if label and len(dots.get_facecolor()) else "C1"
    text = "not converged" if not label else None if table.converged.any() else label
    ax.scatter(*table.F[~table.converged].T, s=22, marker="x", linewidth=1, zorder=2, label=text, **colour)


def _has_one_for_each(name: str, value: Any, k: int) -> bool:
    """As in matplotlib, k numbers under ``c`` are values, even if they could be one colour."""
    is_a_list = not isinstance(value, str) and np.iterable(value) and len(list(value)) == k
    return is_a_list and not (name.endswith("color") and is_color_like(value))


def _set_view(ax: Any, signs: Array) -> None:
    """From the side of the worst values, with room for the labels beside the ticks."""
    ax.view_init(24 * signs[2], np.degrees(np.arctan2(0.62 * signs[1], 0.79 * signs[0])))
    ax.set_box_aspect(None, zoom=0.82)
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.set_major_locator(MaxNLocator(4))
        axis.set_major_formatter(lambda value, _, axis=axis: as_text(value, np.ptp(axis.get_view_interval())))
        axis.set_tick_params(labelsize="small", pad=2)
        longest = max(len(as_text(tick, np.ptp(axis.get_view_interval()))) for tick in axis.get_majorticklocs())
        axis.labelpad = POINTS_PER_DIGIT * longest


def _draw_tangent(ax: Any, F: Any, row: int, slope: float) -> None:
    span = or_one(np.ptp(F[finite_rows(F)], axis=0))
    angle = np.arctan(slope * span[0] / span[1])
    reach = 0.15 * span * (np.cos(angle), np.sin(angle))
    ax.plot(*(F[row] + [-reach, reach]).T, color=ACCENT, linewidth=1.2, zorder=4)
    ax.annotate(f"slope {slope:.3g}", F[row], (12, 10 if slope < 0 else -18), textcoords="offset points", color=ACCENT)
