"""The points from which the search for a front begins, and the first round's goals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..continuation import has_many_constraints
from ..model.model import Model
from ..model.sampling import sample_where_finite, sampled_box
from ..points import Points
from ..search import Sample, Search
from ..sqp import FAINT, Goals, Role, only
from ..status import Status
from ..support.arrays import Array, Batch, clip, count, evenly_spaced, finite_rows, generic_direction, or_one
from .archive import ROUNDING
from .purposes import Purpose

SAMPLES, FEW_SAMPLES = 40, 3  # few where each takes a solver call
NUMBERS_IN_SAMPLES = 1_000_000
SAMPLES_SHARE = 0.2  # the most of a budget that they take
STARTS_PER_END = 2
MOST_SCOUTS, LEAST_SCOUTS = 24, 9  # shared among the objectives, and those that descend on all of them
SCOUTS_FOR_A_WINDOW = 3  # unless the functions are wavy; most would end outside it, or on its edge
TRIAL_SCOUTS = 3  # from the population, where the budget allows no more
SCOUTS_COST = 3500  # in evaluations: the most that a whole first round may cost after it
SPREAD_OUT = 10  # non-dominated members; with fewer, the search has not done the scouts' work
POINTS_PER_SCOUT = 4
SCOUT_TOLERANCE = 0.02  # a scout need not keep to its limits closely,
THRIFTY_TOLERANCE = 0.1  # nor to its aim
# The first trust radius of a random start. A wider one sends more scouts to corners, which a surface cannot afford.
RADIUS_ON_A_CURVE, RADIUS_ON_A_SURFACE = 1.0, 0.5
NEAR_RADIUS = 0.1  # the first trust radius of a start that should be near the front
PLATEAU = 1e-12  # of the samples' whole range: a median so near the least value tells no range

POINTS_ON_A_LINE, LINE = 14, (0.03, 0.98)  # shares of a diagonal, whose very ends are often singular
WAVY = 3  # so many inflections along it are a sign of local fronts
STRAIGHT = 1e-4  # of the largest change between neighbours: a smaller bend is none


@dataclass
class Seeds(Batch):
    """Starts with finite values."""

    points: Points
    is_promising: Array  # (k,): given by the user or found before, and so descended from in any case


def draw(model: Model, rng: np.random.Generator, near: Array, count: int | None = None) -> Seeds:
    """Points spread over the set, and their middle. A small budget gets fewer, as does a large problem."""
    count = count or (FEW_SAMPLES if has_many_constraints(model) else SAMPLES)
    affordable = min(SAMPLES_SHARE * model.budget.left, max(NUMBERS_IN_SAMPLES / model.domain.n, FEW_SAMPLES))
    X, F = sample_where_finite(model, rng, int(clip(affordable, 1, count)), near)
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
        raise ValueError("a nonlinear constraint is NaN or infinite at every start: set bounds where it is finite")
    return seeds


def from_the_search(search: Search) -> Seeds:
    """The search's population, whose best members are promising.

    Feasible points often lie near the front that the objectives would have without the nonlinear constraints. So
    while there is none, that front is promising too.
    """
    members = search.population.members
    parts = [_as_seeds(members, is_promising=False)]
    if len(best := np.flatnonzero(members.violation == 0)[:MOST_SCOUTS]):
        parts.append(_as_seeds(members.take(best), is_promising=True))
    if members.violation[0] > 0 and search.relaxed:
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


def along_a_line(model: Model, near: Array) -> tuple[Seeds, int]:
    """Points on a diagonal of the set, and the most inflections that any function has along it."""
    low, high = sampled_box(model.domain, model.unit, near)
    first = np.where(generic_direction(len(low)) > 0, low, high)
    ends = model.subproblems.project(np.array([first, low + high - first]))
    X = model.domain.rounded(ends[0] + np.linspace(*LINE, POINTS_ON_A_LINE)[:, None] * (ends[1] - ends[0]))
    changes = np.diff(model.joint_smooth_values(X), axis=0)
    bends = np.diff(changes, axis=0)
    slopes = np.fmax.reduce(np.abs(changes))
    signs = [np.sign(each[np.abs(each) > STRAIGHT * slope]) for each, slope in zip(bends.T, slopes, strict=True)]
    inflections = max(count(np.diff(each) != 0) for each in signs)
    return seeds_of(model, X, model.values(X), is_promising=False), inflections


def scouts_for(n_points: int) -> int:
    return int(clip(n_points // POINTS_PER_SCOUT, LEAST_SCOUTS, MOST_SCOUTS))


def first_goals(seeds: Seeds, scouts: int) -> Goals:
    """Each objective alone from its best starts, scouts from all over, and descent from the promising ones."""
    X, F = seeds.points.X, seeds.points.F
    k, m = F.shape
    radius = RADIUS_ON_A_CURVE if m == 2 else RADIUS_ON_A_SURFACE
    best = _best_rows(F, seeds.points.violation)[:, :STARTS_PER_END]
    label = np.tile([Purpose.END, Purpose.SCOUT], (m, 1))[:, : best.shape[1]].ravel()  # one end is enough to wait for
    ends = Goals.new(X[best.ravel()], m, only(np.arange(m).repeat(best.shape[1]), m), radius=radius, label=label)

    # A scout that minimises one objective and limits the others stays in its own part of the front.
    each = min(max(scouts // (m + 1), min(scouts, LEAST_SCOUTS) // 3), k)
    quantiles = ((np.arange(each) + 0.5) * k / each).astype(int)
    by_previous_objective = np.argsort(F[:, np.arange(m) - 1], axis=0).T[:, quantiles]
    role = only(np.arange(m).repeat(each), m, Role.LIMIT)
    limited = Goals.new(
        X[by_previous_objective.ravel()], m, role, tolerance=SCOUT_TOLERANCE, radius=radius, label=Purpose.SCOUT
    )
    descending = Goals.new(X[-each:], m, tolerance=np.inf, radius=radius, label=Purpose.SCOUT)
    return Goals.join([ends, limited, descending, _from_the_promising(seeds)])


def thrifty_ends(seeds: Seeds) -> Goals:
    """Each objective alone from its best start, and descent from the promising ones."""
    X, F = seeds.points.X, seeds.points.F
    m = F.shape[1]
    best = _best_rows(F, seeds.points.violation)[:, 0]
    roles = only(np.arange(m), m)
    ends = Goals.new(X[best], m, roles, augmentation=FAINT, radius=RADIUS_ON_A_CURVE, label=Purpose.EXACT_END)
    return Goals.join([ends, _from_the_promising(seeds)])


def thrifty_scouts(seeds: Seeds, ends: Array, scouts: int) -> Goals:
    """From other starts to places between the ends (j, m). They show whether all starts lead to the same front."""
    F = seeds.points.F
    has_served = np.isin(np.arange(len(F)), _best_rows(F, seeds.points.violation)[:, 0]) | seeds.is_promising
    X = seeds.points.X[np.argsort(has_served, kind="stable")[:scouts]]
    shares = np.linspace(0, 1, len(X) + 2)[1:-1, None]
    reference = (1 - shares) * ends[0] + shares * ends[1:].mean(axis=0) if len(ends) > 1 else ends[0]
    return Goals.new(
        X, F.shape[1], reference=reference, tolerance=THRIFTY_TOLERANCE, radius=RADIUS_ON_A_CURVE, label=Purpose.SCOUT
    )


def goals_after_the_search(seeds: Seeds, search: Search, scouts: int, cost: float, allowance: float) -> Goals:
    """A first round in which each goal costs so many evaluations: whole if that is cheap, and else thinner.

    Its scouts start from the samples, not from the population, which may have shrunk to one part of the front.
    """
    members = search.population.members
    m = members.F.shape[1]
    ends = Goals.new(
        members.X[_best_rows(members.F, members.violation)[:, 0]], m, only(np.arange(m), m), label=Purpose.END
    )
    few = min(SCOUTS_COST, allowance) if len(search.population.front) >= SPREAD_OUT else allowance
    for wanted, most in ((scouts, min(SCOUTS_COST, allowance)), (min(scouts, LEAST_SCOUTS), few)):
        goals = first_goals(seeds, wanted)
        if len(goals.X) * cost <= most:
            return Goals.join([ends, goals.where(goals.label != Purpose.END.value)])
    best = members.X[: max(len(members.X) // 2, 1)]
    trial = Goals.new(best[evenly_spaced(len(best), TRIAL_SCOUTS)], m, tolerance=np.inf, label=Purpose.SCOUT)
    return Goals.join([ends, trial, _from_the_promising(seeds)])


def _best_rows(F: Array, violation: Array) -> Array:
    """For each objective (m, k), the rows by violation and then by its value."""
    return np.lexsort((F.T, np.broadcast_to(violation, F.T.shape)))


def _from_the_promising(seeds: Seeds) -> Goals:
    X = seeds.points.X[seeds.is_promising]
    return Goals.new(X, seeds.points.F.shape[1], tolerance=np.inf, radius=NEAR_RADIUS, label=Purpose.PLACEMENT)
