"""Several fronts side by side, judged against the best of them all."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..results.yardstick import Yardstick
from ..support import checks
from ..support.arrays import Array, count, finite_rows
from .fronts import front
from .panels import grid_of_panels
from .parallel import INCHES_PER_AXIS, Scales
from .style import PLAIN, Table, legend
from .truth import reference_points

MARGIN = 0.08  # of the front's ranges, around it
REACH = 0.3  # likewise: how far beyond it dominated points are still shown
LEAST_PILE = 3  # points at one place, which get their number beside them
MOST_PILES = 4
LABELS_APART = 0.1  # of the ranges
DOMINATED = "#e69f00"


def compare(results: Mapping[str, Any], ax: Any = None, *, true_front: Any = None, share: bool = True) -> Any:
    """Several fronts side by side.

    Points that another clearly dominates are orange. The axes fit the best points, and a note counts those beyond them.
    Where several points coincide, their number stands beside them.

    Parameters
    ----------
    results : dict of Result
        The keys are the panels' titles.
    ax : array of Axes, optional
    true_front : optional
        As in `front`, or a dict of them with the same keys.
    share : bool
        Give all the panels the same scales. Without it, or with different true fronts, each is judged by itself.

    Returns
    -------
    array of Axes

    Examples
    --------
    >>> import moosolve as moo
    >>> from moosolve.problems import Lov1
    >>> compare({name: moo.minimize(Lov1(), name) for name in ("gcgmmo", "mgda")}, true_front=Lov1()).size
    2
    """
    number = checks.count("the number of results", len(results))
    tables = [Table.of(result) for result in results.values()]
    truths = [true_front.get(name) if isinstance(true_front, Mapping) else true_front for name in results]
    m = tables[0].F.shape[1]
    if any(table.F.shape[1] != m for table in tables):
        raise ValueError("the results must have the same number of objectives")
    width = max(3.3, INCHES_PER_AXIS * m + 0.4) if m != 3 else 3.6
    rows = -(-number // int(np.clip(14.5 // width, 1, 4)))
    options: dict[str, Any] = {"subplot_kw": {"projection": "3d"}} if m == 3 else {}
    options |= {"sharex": share, "sharey": share} if m == 2 else {}
    panels = grid_of_panels(ax, (rows, -(-number // rows)), number, (width, 3.4 if m == 3 else 3.0), **options)

    is_one_problem = share and all(truth is truths[0] for truth in truths)
    joint = _yardstick(tables, truths[0]) if is_one_problem else None
    yardsticks = [joint or _yardstick([table], truth) for table, truth in zip(tables, truths, strict=True)]
    worth = [_worth_showing(table, own) * table.signs for table, own in zip(tables, yardsticks, strict=True)]
    for i, (name, result) in enumerate(results.items()):
        panel = panels.flat[i]
        _draw(panel, result, tables[i], truths[i], yardsticks[i], np.vstack(worth) if share else worth[i])
        panel.set_title(name, **PLAIN)
        if panel.get_legend() and ax is None:
            panel.get_legend().remove()
    if ax is None:
        for spare in panels.flat[number:]:
            spare.remove()
        entries = {
            text: handle
            for panel in panels.flat[:number]
            for handle, text in zip(*panel.get_legend_handles_labels(), strict=True)
        }
        if entries:
            panels.flat[0].figure.legend(entries.values(), entries, loc="outside lower center", ncols=4, frameon=False)
    return panels


def _yardstick(tables: list[Table], truth: Any) -> Yardstick:
    known = [] if (T := reference_points(truth)) is None else [T]
    return Yardstick.of(np.vstack([*(table.F[table.is_feasible] for table in tables), *known]) * tables[0].signs)


def _worth_showing(table: Table, yardstick: Yardstick) -> Array:
    """The best values, and those of the table that are near them, all minimised."""
    F = table.F * table.signs
    is_near = (np.abs(yardstick.scaled(F) - 0.5) <= 0.5 + REACH).all(axis=1)
    return np.vstack([yardstick.best, F[is_near if len(yardstick.best) > 1 else finite_rows(F)]])


def _draw(panel: Any, result: Any, table: Table, truth: Any, yardstick: Yardstick, shown: Array) -> None:
    """``shown`` (j, m) are the values that the axes should hold."""
    m = table.F.shape[1]
    has_lines = m not in (2, 3) or (m == 3 and panel.name != "3d")
    low, high = (shown.min(axis=0), shown.max(axis=0)) if len(shown) else np.zeros((2, m))
    margin = MARGIN * (not has_lines) * np.where(high > low, high - low, np.maximum(np.abs(high), 1.0))
    is_beyond = ((table.F < low - margin) | (table.F > high + margin)).any(axis=1)
    is_dominated = yardstick.dominates(table.F * table.signs) | ~table.is_feasible
    if has_lines:
        scales = Scales.of(panel, table.names)
        scales.include(shown)
        scales.is_fixed = True
        panel.set_ylim(top=1.2)  # with room for the notes

    is_drawn = ~is_beyond | (m == 2)  # only flat axes would clip the others
    colours = np.where(is_dominated, DOMINATED, "C0")[is_drawn]
    kept = result[is_drawn] if hasattr(result, "F") else table.F[is_drawn]
    style: dict[str, Any] = {"s": 22} | ({"color": colours} if len(colours) else {})
    front(kept, panel, true_front=truth, **style)
    _explain(panel, count(is_dominated & ~is_beyond) > 0, has_lines)
    if not has_lines:
        panel.set(**{f"{axis}lim": ends for axis, *ends in zip("xyz", low - margin, high + margin, strict=False)})
        panel.tick_params(**{"labelbottom": True} if m == 2 else {})
    _count_piles(panel, table.F[~is_beyond], yardstick, table.signs, count(is_beyond))


def _explain(panel: Any, has_dominated: bool, has_lines: bool) -> None:
    """Entries for the legend, in colours that do not depend on the panel's first point."""
    for drawn in panel.collections:
        if drawn.get_label() == "not converged":
            drawn.set_label(None)
            panel.plot([], [], "x", color="0.2", label="not converged")
    if has_dominated:
        panel.plot([], [], "-" if has_lines else "o", color=DOMINATED, label="dominated or infeasible")
    legend(panel)


def _count_piles(panel: Any, F: Array, yardstick: Yardstick, signs: Array, beyond: int) -> None:
    rows, sizes = yardstick.distinct(F * signs)
    notes = [f"{len(F)} points at {len(rows)} place{'s' * (len(rows) > 1)}"] * bool(count(sizes >= LEAST_PILE))
    notes += [f"{beyond} beyond the axes"] * bool(beyond)
    if notes:
        is_flat = F.shape[1] == 2
        place = {"xy": (1, 1), "ha": "right", "va": "top"} if is_flat else {"xy": (0.5, 1), "ha": "center", "va": "top"}
        text = ("\n" if is_flat else ", ").join(notes)
        panel.annotate(text, xycoords="axes fraction", fontsize="small", color="0.3", **place)
    labelled: list[Array] = []
    for i in np.argsort(-sizes)[: MOST_PILES * (F.shape[1] == 2)]:
        z = yardstick.scaled(F[rows[i]] * signs)
        if sizes[i] >= LEAST_PILE and all(np.abs(z - other).max() > LABELS_APART for other in labelled):
            labelled.append(z)
            panel.annotate(f"×{sizes[i]}", F[rows[i]], (5, 4), textcoords="offset points", fontsize="small")
