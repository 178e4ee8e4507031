"""Pictures that explain a method."""

from itertools import combinations
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import FuncAnimation

from ..pareto import rank
from ..subproblems.min_norm import min_norm
from ..subproblems.rows import Rows
from ..support import checks
from ..support.arrays import Array, finite_rows
from .style import ACCENT, Table, axes, finite_points, grid, history_of, label_axes, legend
from .truth import draw_true_front


def _arrow(ax: Any, tail: Array, head: Array, color: str, label: str) -> None:
    ax.annotate("", head, tail, arrowprops={"arrowstyle": "-|>", "color": color, "lw": 2, "shrinkA": 0, "shrinkB": 0})
    ax.plot(*np.transpose([tail, head]), color=color, linewidth=2, label=label)


def hull(G: Any, ax: Any = None) -> Any:
    """Gradients in the plane, their convex hull, and its point of least norm.

    Parameters
    ----------
    G : array of shape (m, 2)
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> hull([(2, 1), (-1, 2)]).get_aspect()
    1.0
    """
    G = checks.floats("G", G, 2)
    if G.shape[1] != 2:
        raise ValueError(f"hull draws gradients of two variables, not {G.shape[1]}")
    ax = axes(ax)
    weights, point = min_norm(G)
    for corners in combinations(G, min(len(G), 3)):  # in the plane, the triangles cover the hull
        ax.fill(*np.transpose(corners), color="0.88", linewidth=4 if len(G) == 2 else 1, zorder=0)
    for i, (g, w) in enumerate(zip(G, weights, strict=True)):
        _arrow(ax, 0 * g, g, f"C{i + (i >= 3)}", f"∇f{i + 1}, weight {w:.2f}")
    ax.plot([0, point[0]], [0, point[1]], color=ACCENT, linestyle="--")
    ax.plot(*point, "o", color=ACCENT, ms=9, zorder=5, label="min-norm point")
    ax.plot(0, 0, "k+", ms=12)
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.15)
    legend(ax)
    return ax


@np.errstate(all="ignore")
def subproblem(problem: Any, x: Any, ax: Any = None) -> Any:
    """GCGMMO's subproblem at x: the worst linearised change over the set, and its minimiser q.

    Parameters
    ----------
    problem : Problem
        In two variables, over a compact set.
    x : array of shape (2,)
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from moosolve.problems import Lov1
    >>> subproblem(Lov1(), (8, -6)).get_title()
    'θ = -458.4'
    """
    X = checks.floats("x", x, 1)[None]
    model = problem.model(X[0])
    domain = model.domain
    if domain.n != 2 or not domain.bounded.all():
        raise ValueError("subproblem needs a problem in two variables, over a compact set")
    X = model.subproblems.project(X)
    J = model.jacobian(X)
    solution = model.subproblems.linear(X, Rows.of(J))
    u, v, V = grid(domain.hull[0], domain.hull[1], size=120 if domain.is_batched else 40)
    change = (V - X) @ J[0].T + (domain.penalty(V) - domain.penalty(X) if domain.penalties else 0.0)
    worst = np.where(model.subproblems.violation(V) > 0, np.nan, change.max(axis=1)).reshape(u.shape)

    ax = axes(ax)
    q = X[0] + solution.d[0]
    ax.figure.colorbar(ax.contourf(u, v, worst, 14, cmap="Blues_r"), ax=ax, label="worst linearised change")
    if np.nanmin(worst) < 0 < np.nanmax(worst):
        ax.contour(u, v, worst, [0], colors="k", linestyles="--", linewidths=1)
        ax.plot([], [], "k--", linewidth=1, label="no change")
    _arrow(ax, X[0], q, ACCENT, "d = q − x")
    ax.plot(*X[0], "o", color="white", mec="k", ms=9, label="x", clip_on=False, zorder=5)
    ax.plot(*q, "*", color="gold", mec="k", ms=17, label="q", clip_on=False, zorder=5)
    ax.set_title(f"θ = {solution.values.max():.4g}")
    label_axes(ax, ["x1", "x2"])
    legend(ax)
    return ax


def ranks(result: Any, ax: Any = None) -> Any:
    """Points coloured by non-dominated rank, each front joined by the edge of what it dominates.

    Parameters
    ----------
    result : Result, or array of shape (k, 2)
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> len(ranks([(1, 2), (2, 1), (3, 3)]).lines)
    2
    """
    table = Table.of(result)
    levels = rank(result)
    if len(table.names) != 2:
        raise ValueError(f"ranks draws two objectives, not {len(table.names)}")
    ax = axes(ax)
    drawn = finite_rows(table.F)
    sign = -1 if getattr(result, "maximize", [False])[0] else 1
    for level in np.unique(levels[drawn]):
        F = table.F[drawn & (levels == level)]
        color = f"C{level}"
        label: str | None = f"rank {level}"
        if level >= 4:  # later ranks share one colour, and one entry in the legend
            color = "0.7"
            label = "later" if level == 4 else None
        ax.plot(*F[np.argsort(sign * F[:, 0])].T, "o-", drawstyle="steps-post", linewidth=0.9, color=color, label=label)
    label_axes(ax, table.names)
    legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def animate(result: Any, ax: Any = None, *, true_front: Any = None, interval: float = 300) -> FuncAnimation:
    """The points of each iteration or generation, in objective space, coloured by rank.

    Parameters
    ----------
    result : Result
        Of two objectives, with a history.
    ax : Axes, optional
    true_front : optional
        As in `front`.
    interval : float
        Milliseconds between frames.

    Returns
    -------
    matplotlib.animation.FuncAnimation
        ``.to_jshtml()`` plays in a notebook, and ``.save("run.gif")`` writes a file.

    Examples
    --------
    >>> import moosolve as moo
    >>> from moosolve.problems import JOS2
    >>> animate(moo.minimize(JOS2(), "selection", max_iter=2, history=True)).save("run.gif", writer="pillow")
    """
    frames = history_of(result).F
    names = Table.of(result).names
    own_figure = ax is None
    if len(names) != 2:
        raise ValueError(f"animate draws two objectives, not {len(names)}")
    ax = axes(ax, size=(5.0, 3.8))
    draw_true_front(ax, true_front)
    ax.update_datalim(finite_points(frames))
    best, rest = (ax.scatter([], [], s=16, zorder=2, label=label) for label in ("rank 0", "dominated"))
    label_axes(ax, names)
    legend(ax, loc="upper right")

    def draw(iteration: int) -> list:
        F = finite_points(frames[iteration])
        first = rank(F, maximize=result.maximize) == 0
        best.set_offsets(F[first])
        rest.set_offsets(F[~first])
        return [best, rest, ax.set_title(f"iteration {iteration}")]

    animation = FuncAnimation(ax.figure, draw, len(frames), interval=interval)
    if own_figure:
        plt.close(ax.figure)  # or a notebook would show a still picture beside the film
    return animation
