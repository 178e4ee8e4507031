"""A front to explore in a notebook or a browser, by plotly."""

import html
from typing import Any

import numpy as np

from ..support.arrays import Array, finite_rows, or_one
from .style import Table, is_constant, variable_names
from .truth import reference_points, triangles_of

MOST_AXES, MOST_IN_A_HOVER = 12, 24  # of the variables
LETTERS_ACROSS = 110  # labels that are longer together are slanted
ABOVE, BELOW = (0.5, 1.0), (0.0, 0.3)  # the shares of the height that the front and the parallel axes take


def explore(result: Any, *, true_front: Any = None, title: str | None = None) -> Any:
    """An interactive figure: the front, with each point's design on hover, over parallel axes to brush.

    Three objectives are drawn in 3-D, to be turned. With more, the first two are drawn and the third gives the colours.
    The parallel axes are all the objectives, and up to 12 variables: those that change most for their size.
    It needs plotly.

    Parameters
    ----------
    result : Result
    true_front : optional
        As in `front`, for two or three objectives.
    title : str, optional

    Returns
    -------
    plotly.graph_objects.Figure
        Its ``write_html(path)`` gives one page that works offline.

    Examples
    --------
    >>> import moosolve as moo
    >>> from moosolve.problems import DTLZ2
    >>> [trace.type for trace in explore(moo.pareto_front(DTLZ2(), 20)).data]
    ['scatter3d', 'parcoords']
    """
    from .page import Page

    table = Table.of(result)
    rows = np.flatnonzero(finite_rows(table.F))
    F, m = table.F[rows], table.F.shape[1]
    X = result.X[rows] if hasattr(result, "X") else F[:, :0]
    names = variable_names(result) if X.size else []
    objectives = [(_plain(name), f) for name, f in zip(table.names, F.T, strict=True)]
    ranked = _most_changing(X) if X.size else np.zeros(0, int)
    in_hover = [(_plain(names[j]), X[:, j]) for j in np.sort(ranked[:MOST_IN_A_HOVER])]
    shown = ranked if len(ranked) <= MOST_AXES else ranked[~is_constant(X)[ranked]][:MOST_AXES]
    steady = np.where(is_constant(X), X[:1], X)  # or its axis would magnify the solver's error
    as_axes = [(_plain(names[j]), steady[:, j]) for j in np.sort(shown)]

    status = result.status[rows] if hasattr(result, "status") else [""] * len(rows)
    hover = [
        "<br>".join([f"row {row} {status[i]!s}", *(f"{name}: {each[i]:.6g}" for name, each in objectives + in_hover)])
        for i, row in enumerate(rows)
    ]
    colours = {"color": F[:, 2 if m > 3 else 0].tolist(), "colorscale": "Viridis"}
    marker = colours | {"symbol": np.where(table.converged[rows], "circle", "x").tolist(), "size": 5 if m == 3 else 9}
    if m > 3:
        marker["colorbar"] = {"title": objectives[2][0], "len": 0.5, "y": 0.75}
    points = _scatter(F, marker, text=hover, hoverinfo="text", meta=marker["size"], showlegend=False)
    truth = reference_points(true_front) if m in (2, 3) else None
    traces = [points, _parallel_axes(objectives + as_axes, colours), *([] if truth is None else [_true_front(truth)])]
    return Page(traces, _layout([name for name, _ in objectives], title))


def _scatter(F: Array, marker: dict, **options: Any) -> dict:
    axes = "xyz" if F.shape[1] == 3 else "xy"
    places = dict(zip(axes, np.resize(F.T, (len(axes), len(F))).tolist(), strict=True))
    return (
        {"type": "scatter3d" if len(axes) == 3 else "scatter", "mode": "markers", "marker": marker} | places | options
    )


def _true_front(T: Array) -> dict:
    shared = {"hoverinfo": "skip", "name": "true front", "showlegend": True}
    if (triangles := triangles_of(T)) is None:
        return _scatter(T, {"size": 3, "color": "darkgrey"}, opacity=0.5, **shared)
    corners = dict(zip("xyzijk", [*T.T.tolist(), *triangles.T.tolist()], strict=True))
    return {"type": "mesh3d", "color": "grey", "opacity": 0.3} | corners | shared


def _parallel_axes(columns: list[tuple[str, Array]], colours: dict) -> dict:
    is_crowded = len(columns) * max(len(name) for name, _ in columns) > LETTERS_ACROSS
    return {
        "type": "parcoords",
        "dimensions": [{"label": name, "values": values.tolist(), "tickformat": ".6~g"} for name, values in columns],
        "line": colours,
        "domain": {"y": BELOW},
        "labelangle": -30 * is_crowded,
        # The ends of a scale would repeat its ticks, and run into each other.
        "rangefont": {"color": "rgba(0, 0, 0, 0)"},
    }


def _layout(names: list[str], title: str | None) -> dict:
    axes: dict[str, Any] = {
        f"{axis}axis": {"title": name} for axis, name in zip("xyz"[: 2 + (len(names) == 3)], names * 2, strict=False)
    }
    if len(names) == 3:
        axes = {
            "scene": axes
            | {"domain": {"y": (0.38, 1.0)}, "aspectmode": "cube", "camera_eye": dict.fromkeys("xyz", 1.4)}
        }
    else:
        axes["yaxis"]["domain"] = ABOVE
    margin = {"l": 90, "r": 110, "t": 60}
    return axes | {"template": "plotly_white", "height": 900, "title": title and _plain(title), "margin": margin}


def _plain(text: str) -> str:
    """plotly reads tags, formulas between dollar signs and %{templates} in a text, and decodes entities last."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def _most_changing(X: Array) -> Array:
    """The variables, by their ranges over their sizes."""
    change = np.ptp(X, axis=0) / or_one(np.abs(X).max(axis=0))
    return np.argsort(-change.round(3) * ~is_constant(X), kind="stable")
