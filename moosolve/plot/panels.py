"""Pictures of one front in several panels."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from ..support import checks
from ..support.arrays import Array, finite_rows, or_one
from .style import (
    ACCENT,
    PLAIN,
    ROUNDING,
    Table,
    as_text,
    axes,
    is_constant,
    label_axes,
    legend,
    marked_rows,
    variable_names,
)

MOST_PANELS = 12  # for variables; more are the rows of an image
MOST_NAMED_ROWS = 40
MOST_ROWS = 2000


def grid_of_panels(ax: Any, shape: tuple[int, int], needed: int, size: tuple[float, float], **options: Any) -> Any:
    """``ax`` as an array, or a new grid whose panels each have this size in inches."""
    if ax is None:
        figsize = (size[0] * shape[1], size[1] * shape[0])
        return plt.subplots(*shape, figsize=figsize, layout="constrained", squeeze=False, **options)[1]
    if np.size(ax) < needed:
        raise ValueError(f"ax must hold {needed} axes, one for each panel")
    return np.atleast_1d(ax)


def scatter_matrix(result: Any, ax: Any = None) -> Any:
    """Every pair of objectives, in the lower triangle of a grid.

    Parameters
    ----------
    result : Result, or array of shape (k, m)
    ax : array of Axes of shape (m − 1, m − 1), optional

    Returns
    -------
    array of Axes

    Examples
    --------
    >>> scatter_matrix([(0, 1, 2, 3), (3, 2, 1, 0)]).shape
    (3, 3)
    """
    table = Table.of(result)
    side = checks.count("the number of objectives", table.F.shape[1], 2, 20) - 1
    panels = grid_of_panels(
        ax, (side, side), side**2, (max(min(1.9, 13 / side), 4 / side),) * 2, sharex="col", sharey="row"
    ).reshape(side, side)
    for (i, j), panel in np.ndenumerate(panels):
        if j > i:
            panel.set_visible(False)
            continue
        axes(panel).scatter(*table.F[table.converged][:, [j, i + 1]].T, s=8)
        panel.scatter(*table.F[~table.converged][:, [j, i + 1]].T, s=12, marker="x", linewidths=1)
        panel.locator_params(nbins=3 if side > 3 else 5)
        label_axes(panel, [table.names[j] * (i == side - 1), table.names[i + 1] * (j == 0)])
    return panels


def variables(result: Any, ax: Any = None, *, along: int | str = 0, show: Any = None, mark: Any = None) -> Any:
    """How each variable changes along the front.

    Up to 12 variables get a panel each. More are the rows of one image, each coloured within its own range.

    Parameters
    ----------
    result : Result
    ax : array of Axes, optional
        One for each panel, or one for the image.
    along : index or name of an objective
        Which is on the horizontal axis. With more than two objectives, the next one colours the points.
    show : list of indices or names of variables, optional
        By default all.
    mark : optional
        As in `front`.

    Returns
    -------
    array of Axes

    Examples
    --------
    >>> import moosolve as moo
    >>> from moosolve.problems import Lov1
    >>> [panel.get_ylabel() for panel in variables(moo.pareto_front(Lov1())).flat]
    ['x1', 'x2']
    """
    if not hasattr(result, "X"):
        raise TypeError("variables needs a Result, which has the points as well as their values")
    table, names, i = Table.of(result), variable_names(result), result.column(along)
    columns = (
        list(range(len(names)))
        if show is None
        else [_column(each, names) for each in np.atleast_1d(np.array(show, object))]
    )
    checks.count("the number of variables to show", len(columns))
    X, names = result.X[:, columns], [names[j] for j in columns]
    checks.count("the number of rows with finite values", int(finite_rows(table.F).sum()))
    marks = marked_rows(result, mark)
    if len(columns) > MOST_PANELS:
        return _as_an_image(X, table, i, names, marks, ax)

    rows = -(-len(columns) // 3) if len(columns) != 4 else 2
    panels = grid_of_panels(ax, (rows, -(-len(columns) // rows)), len(columns), (3.4, 2.4), sharex=True)
    f, m = table.F[:, i], table.F.shape[1]
    stands_still = is_constant(X)
    other = table.F[:, (i + 1) % m]
    for j, (panel, x) in enumerate(zip(panels.flat, X.T, strict=False)):
        colour = (
            {"c": other[table.converged], "norm": plt.Normalize(np.nanmin(other), np.nanmax(other))} if m > 2 else {}
        )
        dots = axes(panel).scatter(f[table.converged], x[table.converged], s=14, **colour)
        panel.scatter(f[~table.converged], x[~table.converged], s=16, marker="x", linewidths=1, color="C1")
        for text, row, marker in marks:
            panel.plot(f[row], x[row], marker, ms=10, mfc="none", mec=ACCENT, mew=2, label=text)
        if stands_still[j]:
            panel.set_ylim(x.mean() + np.array([-0.1, 0.1]) * (abs(x.mean()) if abs(x.mean()) > ROUNDING else 1.0))
        is_lowest = j + panels.shape[-1] >= len(columns)
        label_axes(panel, [table.names[i] * is_lowest, names[j]])
        panel.tick_params(labelbottom=is_lowest)
        panel.locator_params(nbins=5)
    legend(panels.flat[0])
    for spare in panels.flat[len(columns) :] if ax is None else []:
        spare.remove()
    if m > 2:
        bar = panels.flat[0].figure.colorbar(dots, ax=list(panels.flat[: len(columns)]))
        bar.set_label(table.names[(i + 1) % m], **PLAIN)
    return panels


def _column(variable: Any, names: list[str]) -> int:
    if isinstance(variable, str) and variable not in names:
        raise ValueError(f"there is no variable {variable!r}; the first are {names[:5]}")
    return (
        names.index(variable)
        if isinstance(variable, str)
        else checks.count("a variable's index", variable, 0, len(names) - 1)
    )


def _as_an_image(X: Array, table: Table, i: int, names: list[str], marks: list, ax: Any) -> Any:
    panels = grid_of_panels(ax, (1, 1), 1, (7.5, min(2.5 + 0.12 * len(names), 7.0)))
    panel = panels.flat[0]
    order = np.argsort(table.F[:, i])[: finite_rows(table.F).sum()]
    f, X = table.F[order, i], X[order, :: -(-len(names) // MOST_ROWS)]
    Z = np.where(is_constant(X), np.nan, (X - X.min(axis=0)) / or_one(np.ptp(X, axis=0)))
    colours = plt.colormaps["viridis"].with_extremes(bad="0.92")
    extent = (-0.5, len(f) - 0.5, len(names) - 0.5, -0.5)
    image = panel.imshow(Z.T, colours, aspect="auto", interpolation="nearest", extent=extent, vmin=0, vmax=1)
    columns = np.unique(np.linspace(0, len(f) - 1, 6).round().astype(int))
    panel.set_xticks(columns, [as_text(value, np.ptp(f)) for value in f[columns]])
    rows = np.arange(0, len(names), -(-len(names) // MOST_NAMED_ROWS))
    panel.set_yticks(rows, [names[j] for j in rows], fontsize="small", **PLAIN)
    for text, row, _ in marks:
        for column in np.flatnonzero(order == row % len(table.F)):
            panel.axvline(column, color=ACCENT, linewidth=2)
            panel.text(column, 1.01, text, color=ACCENT, ha="center", transform=panel.get_xaxis_transform(), **PLAIN)
    label_axes(panel, [f"the points, by {table.names[i]}"])
    bar = panel.figure.colorbar(image, ax=panel, ticks=[0, 1], label="each variable's own range; grey if constant")
    bar.set_ticklabels(["least", "most"])
    return panels
