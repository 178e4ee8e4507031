"""The points from which the search for a front begins, and the first round's goals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..model.model import Model
from ..model.sampling import sample_where_finite
from ..points import Points
from ..search import Sample, Search
from ..sqp import Goals, Role, only
from ..status import Status
from ..support.arrays import Array, Batch, clip, finite_rows, or_one
from .archive import ROUNDING
from .polishing import evenly_spaced
from .purposes import Purpose

SAMPLES = 40
SAMPLES_SHARE = 0.2  # the most of a budget that they take
STARTS_PER_END = 2
MOST_SCOUTS, LEAST_SCOUTS = 24, 9  # shared among the objectives, and those that descend on all of them
POINTS_PER_SCOUT = 4
SCOUT_TOLERANCE = 0.02  # a scout need not keep to its limits closely
# The first trust radius of a random start. A wider one sends more scouts to corners, which a surface cannot afford.
RADIUS_ON_A_CURVE, RADIUS_ON_A_SURFACE = 1.0, 0.5
NEAR_RADIUS = 0.1  # the first trust radius of a start that should be near the front
PLATEAU = 1e-12  # of the samples' whole range: a median so near the least value tells no range


@dataclass
class Seeds(Batch):
    """Starts with finite values."""

    points: Points
    is_promising: Array  # (k,): given by the user or found before, and so descended from in any case


def draw(model: Model, rng: np.random.Generator, near: Array, count: int = SAMPLES) -> Seeds:
    """Points spread over the set, and their middle. A small budget gets fewer."""
    X, F = sample_where_finite(model, rng, int(clip(SAMPLES_SHARE * model.budget.left, 1, count)), near)
    middle = clip(X.mean(axis=0)[None], model.domain.lower, model.domain.upper)
    return seeds_of(model, np.vstack([X, middle]), np.vstack([F, model.values(middle)]), is_promising=False)


def seeds_of(model: Model, X: Array, F: Array, is_promising: bool) -> Seeds:
    """The points, each with its violation."""
    points = Points.new(X, F)
    if model.nonlinear:
        c = model.joint_values(X)[:, model.m :]
        points.violation = np.where(finite_rows(c), model.violations(c).max(axis=1, initial=0.0), np.inf)
        points.status = np.where(points.running & (points.violation > 0), Status.INFEASIBLE.value, points.status)
    return Seeds(points, np.full(len(X), is_promising))


def usable(seeds: Seeds) -> Seeds:
    """Those with finite objectives."""
    seeds = seeds.take(finite_rows(seeds.points.F))
    if len(seeds.points.X) and (seeds.points.violation == np.inf).all():
        raise ValueError("NonlinearConstraint's fun is NaN or infinite at every start: set bounds where it is finite")
    return seeds


def from_the_search(seeds: Seeds, search: Search) -> Seeds:
    """The search's population, with the promising seeds.

    Feasible points often lie near the front that the objectives would have without the nonlinear constraints. So
    while there is none, that front is promising too.
    """
    members = search.population.members
    parts = [seeds.take(seeds.is_promising), _as_seeds(members, is_promising=False)]
    if members.violation[0] > 0:
        parts.append(_as_seeds(search.relaxed.members, is_promising=True))
    return Seeds.join(parts)


def _as_seeds(sample: Sample, is_promising: bool) -> Seeds:
    points = Points.new(sample.X, sample.F).replace(violation=sample.violation)
    return Seeds(points, np.full(len(sample.X), is_promising))


def spread_of(seeds: Seeds) -> Array:
    """A first guess (m,) of the objectives' ranges."""
    ordered = np.sort(seeds.points.F, axis=0)
    least = ordered[0]
    usual = ordered[len(ordered) // 2] - least
    whole = ordered[-1] - least
    spread = np.where(usual > PLATEAU * whole, usual, whole)
    return np.where(spread > ROUNDING * np.abs(least), spread, or_one(np.abs(least)))


def scouts_for(n_points: int) -> int:
    return int(clip(n_points // POINTS_PER_SCOUT, LEAST_SCOUTS, MOST_SCOUTS))


def first_goals(seeds: Seeds, scouts: int) -> Goals:
    """Each objective alone from its best starts, scouts from all over, and descent from the promising ones."""
    X, F = seeds.points.X, seeds.points.F
    k, m = F.shape
    radius = RADIUS_ON_A_CURVE if m == 2 else RADIUS_ON_A_SURFACE
    best = np.lexsort((F.T, np.broadcast_to(seeds.points.violation, (m, k))))[:, : STARTS_PER_END if scouts else 1]
    label = np.tile([Purpose.END, Purpose.SCOUT], (m, 1))[:, : best.shape[1]].ravel()  # one end is enough to wait for
    ends = Goals.new(X[best.ravel()], m, only(np.arange(m).repeat(best.shape[1]), m), radius=radius, label=label)

    # A scout that minimises one objective and limits the others stays in its own part of the front.
    each = min(max(scouts // (m + 1), LEAST_SCOUTS // 3), k) if scouts else 0
    quantiles = ((np.arange(each) + 0.5) * k / max(each, 1)).astype(int)
    by_previous_objective = np.argsort(F[:, np.arange(m) - 1], axis=0).T[:, quantiles]
    role = only(np.arange(m).repeat(each), m, Role.LIMIT)
    limited = Goals.new(
        X[by_previous_objective.ravel()], m, role, tolerance=SCOUT_TOLERANCE, radius=radius, label=Purpose.SCOUT
    )
    descending = Goals.new(X[-each:] if each else X[evenly_spaced(min(k, 12), 3)], m, tolerance=np.inf, radius=radius, label=Purpose.SCOUT)
    promising = Goals.new(X[seeds.is_promising], m, tolerance=np.inf, radius=NEAR_RADIUS, label=Purpose.PLACEMENT)
    return Goals.join([ends, limited, descending, promising])
