"""Pictures of how a run went. They need ``history=True``."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from ..support import checks
from ..support.arrays import Array, or_one
from .style import ACCENT, Table, axes, finite_points, grid, history_of, label_axes, legend, variable_names
from .truth import draw_true_front

MOST_ELONGATED = 20


def paths(result: Any, problem: Any = None, ax: Any = None) -> Any:
    """The path of each start: over the objectives' contours for two variables, else in objective space.

    Parameters
    ----------
    result : Result
    problem : Problem, optional
        Gives the contours, or the true front. Without it the paths are in objective space.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import moosolve as moo
    >>> from moosolve.problems import Lov1
    >>> paths(moo.minimize(Lov1(), "gcgmmo", n_starts=5, history=True), Lov1()).get_xlabel()
    'x1'
    """
    history = history_of(result)
    table = Table.of(result)
    in_variables = problem is not None and history.X.shape[2] == 2
    if not in_variables and len(table.names) != 2:
        raise ValueError("paths needs two objectives, or a problem in two variables")
    ax = axes(ax)
    track = history.X if in_variables else history.F
    if in_variables:
        seen = finite_points(track)
        span = or_one(np.ptp(seen, axis=0))
        is_square = span.max() <= MOST_ELONGATED * span.min()  # else the variables have different units
        margin = 0.15 * span + is_square * np.maximum(0.6 * span.max() - span, 0.0) / 2
        low, high = np.clip([seen.min(axis=0) - margin, seen.max(axis=0) + margin], *problem.bounds.T)
        x, y, points = grid(low, high)
        for i, (values, name) in enumerate(zip(problem.evaluate(points).T, table.names, strict=True)):
            levels = np.unique(np.nanquantile(values, np.linspace(0.1, 0.95, 7) ** 2))
            ax.contour(
                x, y, values.reshape(x.shape), levels, colors=f"C{i}", alpha=0.5, linewidths=1, linestyles="solid"
            )
            ax.plot([], [], color=f"C{i}", alpha=0.5, label=name)
        ax.set_aspect("equal" if is_square else "auto")  # so that steps meet the contours at their true angles
    else:
        draw_true_front(ax, problem)
    ax.add_collection(LineCollection(list(track.transpose(1, 0, 2)), colors="0.25", linewidths=0.9))
    ax.scatter(*track[0].T, facecolor="white", edgecolor="0.25", s=24, zorder=3, label="start")
    ax.scatter(*track[-1].T, color=ACCENT, s=24, zorder=4, label="end")
    label_axes(ax, variable_names(result) if in_variables else table.names)
    legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _over_iterations(values: Array, ax: Any, name: str, label: str | None) -> Any:
    """The median of values (iterations, k), within their middle half, on a log scale. NaN is left out."""
    ax = axes(ax)
    values = np.where(values > 0, values, np.nan)
    moved = np.flatnonzero(np.isfinite(values).any(axis=1))
    low, median, high = (
        np.nanquantile(values[moved], [0.25, 0.5, 0.75], axis=1).reshape(3, -1) if len(moved) else np.ones((3, 0))
    )
    (line,) = ax.plot(moved, median, marker="o" if len(moved) < 30 else None, ms=4, label=label)
    ax.fill_between(moved, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    label_axes(ax, ["iteration", name])
    legend(ax)
    return ax


def convergence(result: Any, ax: Any = None, *, label: str | None = None) -> Any:
    """The size of the direction's slope θ, 0 at a critical point: its median and quartiles over the starts.

    A start that has stopped keeps its last value, and the curve ends once most have stopped.

    Parameters
    ----------
    result : Result
    ax : Axes, optional
    label : str, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import moosolve as moo
    >>> from moosolve.problems import Lov1
    >>> convergence(moo.minimize(Lov1(), "gcgmmo", history=True)).get_yscale()
    'log'
    """
    history = history_of(result)
    if len(history) > 1 and np.isnan(history.theta).all():
        raise ValueError("this run has no slopes to draw; for pareto_front, see animate")
    theta = np.abs(history.theta)
    is_moving = theta > 0
    latest = np.maximum.accumulate(is_moving * np.arange(len(theta))[:, None])
    held = np.take_along_axis(theta, latest, axis=0)
    return _over_iterations(held[: int(np.ceil(np.median(latest[-1]))) + 1], ax, "|θ|", label)


def step_sizes(result: Any, ax: Any = None, *, label: str | None = None) -> Any:
    """The step size of each iteration: its median and quartiles over the starts that still move.

    Parameters
    ----------
    result : Result
    ax : Axes, optional
    label : str, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import moosolve as moo
    >>> from moosolve.problems import Lov1
    >>> step_sizes(moo.minimize(Lov1(), "gcgmmo", history=True)).get_ylabel()
    'step size'
    """
    return _over_iterations(history_of(result).step, ax, "step size", label)


def weights(result: Any, ax: Any = None, *, start: int = 0) -> Any:
    """The objectives' weights at each step of one start. PSMGD's change only at refreshes.

    Parameters
    ----------
    result : Result
    ax : Axes, optional
    start : int
        Which start's weights to draw.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import moosolve as moo
    >>> from moosolve.problems import Fonseca
    >>> len(weights(moo.minimize(Fonseca(), "psmgd", x0=[0.5, -0.2], history=True)).lines)
    2
    """
    history = history_of(result)
    held = history.weights[1:, checks.count("start", start, 0, history.X.shape[1] - 1)]
    ax = axes(ax)
    for column, name in zip(held.T, result.names, strict=True):
        ax.plot(column, drawstyle="steps-post", linewidth=2, label=name)
    ax.set_ylim(np.fmin.reduce(held, axis=None, initial=0) - 0.03, np.fmax.reduce(held, axis=None, initial=1) + 0.03)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    label_axes(ax, ["iteration", "weight"])
    legend(ax)
    return ax
