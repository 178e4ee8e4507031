"""Whose turn it is. Each source's clock runs the faster the less it gains, and the one that is behind goes next."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ..model.model import Model
from ..pareto import undominated
from ..support.arrays import Array, changed, clip, count, largest, with_rows
from . import evolution, pursuit, screening, sweep
from .indicators import Scale, gain
from .population import Population, Sample, survivors
from .pursuit import Pursuit
from .trials import Trials, constraint_scales

# The population grows with the geometric mean of the candidates so far and of all that are planned.
CANDIDATES_PER_MEMBER = 70
LONGEST_PLAN = 25_000
LEAST_SIZE, MOST_SIZE = 10, 100

GENERATIONS = 4  # in one turn
GRAFTS = 24  # members to which a leader's gains are handed on
RELAXED_SIZE = 8
CONTENDERS = 3  # of the best members, of which the most central leads

LEAST_SHARES = np.array([0.1, 0.05, 0.4, 0.7])  # of the evaluations that the best source gets
NEGLIGIBLE_RATE = 1e-7  # of gain for each candidate: sources that gain less share alike
KEPT_RATE = 0.3  # of a source's rate, after a turn without gain
OVERHEAD = 200  # candidates that a turn counts for beyond its own, since it takes time however small it is
FADING = 0.3  # a rate halves while the others try this share of all the candidates so far
PURSUIT_DELAY = 100  # candidates for each variable, before which a pursuit could not learn its covariance
SWEEP_SHARE = 0.6  # the most that a sweep may take of what is left

SCARCE = 1500  # evaluations: a budget up to this is worth the time that models take
SCREENINGS, LEAST_SCREENED = 25, 4  # batches into which they cut it, and the least in one


class Source(IntEnum):
    SCREENING = 0
    SWEEP = 1
    EVOLUTION = 2
    PURSUIT = 3


@dataclass(frozen=True)
class Search:
    """All that a search needs in order to go on."""

    population: Population
    relaxed: Population  # a few of the best points if the nonlinear constraints are ignored
    scales: Array  # (r − m,): of the constraints
    latest_X: Array  # (j, n), and the values (j, r) there: what a model is fitted to, if the budget is scarce
    latest_values: Array
    credit: Array  # of the evolution's operators
    clocks: Array  # for each source, as are the rates: its gain for each candidate
    rates: Array
    candidates: int = 0
    sweeps: int = 0
    pursuits: int = 0  # that have ended
    pursuit: Pursuit | None = None
    has_seen_ripples: bool = False
    has_met_holes: bool = False  # points at which a function is undefined

    def sweeping_next(self, sweeps: int) -> "Search":
        """The search with a sweep due, at least as fine as after so many, and then some generations."""
        clocks = self.clocks.copy()
        clocks[[Source.SWEEP, Source.EVOLUTION]] = self.clocks[Source.SWEEP :].min() - 1
        return changed(self, clocks=clocks, sweeps=max(self.sweeps, sweeps))

    def is_thorough(self, model: Model, with_pursuits: bool) -> bool:
        """Whether the finest sweep has been made, and a pursuit to its end, as far as the problem allows them."""
        has_swept = sweep.is_finest(self.sweeps) or bool(model.domain.sets)
        return has_swept and (self.pursuits > 0 or not with_pursuits or model.domain.n > pursuit.MOST_VARIABLES)


def begin(model: Model, X: Array) -> Search:
    """A search from points X that have been evaluated."""
    values = model.joint_values(X)
    scales = constraint_scales(model, values)
    sample = Trials(model, scales).judged(X, values)
    clocks = np.zeros(len(Source))
    clocks[Source.PURSUIT] = PURSUIT_DELAY * model.domain.n
    latest = slice(-screening.MOST_POINTS if _is_scarce(model) else len(X), None)
    return Search(
        population=survivors(sample, _size(model, len(X)))[0],
        relaxed=_relaxed(sample),
        scales=scales,
        latest_X=X[latest],
        latest_values=values[latest],
        credit=evolution.first_credit(),
        clocks=clocks,
        rates=np.zeros(len(Source)),
        candidates=len(X),
    )


def with_points(search: Search, model: Model, sample: Sample) -> Search:
    """The search with more points, which it has found itself or is given."""
    population = survivors(Sample.join([search.population.members, sample]), _size(model, search.candidates))[0]
    relaxed = _relaxed(Sample.join([search.relaxed.members, sample])) if model.nonlinear else search.relaxed
    return changed(search, population=population, relaxed=relaxed)


def take_turn(before: Search, model: Model, rng: np.random.Generator) -> tuple[Search, Array, Array]:
    """The search after one source's turn, and the points (k, n) that it has tried, with their values (k, r)."""
    trials = Trials(model, before.scales)
    is_able = _able_sources(before, model)
    source = Source(np.where(is_able, before.clocks, np.inf).argmin())
    search = _TURNS[source](before, trials, rng)
    X = np.vstack([before.latest_X[:0], *trials.X])
    values = np.vstack([before.latest_values[:0], *trials.values])
    has_met_holes = before.has_met_holes or not np.isfinite(values).all()
    search = changed(search, candidates=before.candidates + len(X), has_met_holes=has_met_holes)
    if source is not Source.EVOLUTION:
        search = with_points(search, model, _promising(trials.judged(X, values)))
    if _is_scarce(model):
        latest = slice(-screening.MOST_POINTS, None)
        search = changed(
            search,
            latest_X=np.vstack([before.latest_X, X])[latest],
            latest_values=np.vstack([before.latest_values, values])[latest],
        )
    return _accounted(before, search, source, is_able), X, values


def _accounted(before: Search, after: Search, source: Source, is_able: Array) -> Search:
    """With the source's rate measured, and its clock moved on."""
    cost = max(after.candidates - before.candidates, 1)
    burden = cost + OVERHEAD * (not is_able[Source.SCREENING])
    gained = gain(before.population.front, after.population.front)
    if after.relaxed is not before.relaxed:
        gained = max(gained, gain(before.relaxed.front, after.relaxed.front) * (source is Source.SWEEP))
    faded = before.rates * 0.5 ** (cost / (FADING * after.candidates))
    rates = with_rows(faded, source, max(gained / burden, KEPT_RATE * before.rates[source]))
    share = max((rates[source] + NEGLIGIBLE_RATE) / (rates.max() + NEGLIGIBLE_RATE), LEAST_SHARES[source])
    clocks = np.where(is_able, before.clocks, np.maximum(before.clocks, before.clocks[source]))  # none saves up turns
    clocks[source] += burden / share
    return changed(after, clocks=clocks, rates=rates)


def _able_sources(search: Search, model: Model) -> Array:
    domain = model.domain
    is_able = np.ones(len(Source), bool)
    is_able[Source.SCREENING] = _is_scarce(model) and np.isfinite(search.latest_values).all(axis=1).sum() > domain.n
    is_able[Source.SWEEP] = not domain.sets and sweep.cost(domain.n, search.sweeps) < SWEEP_SHARE * model.budget.left
    is_able[Source.PURSUIT] = domain.n <= pursuit.MOST_VARIABLES
    return is_able


def _is_scarce(model: Model) -> bool:
    domain = model.domain
    return model.budget.horizon <= SCARCE and domain.n <= screening.MOST_VARIABLES and domain.set_is_batched


def _size(model: Model, candidates: int) -> int:
    planned = min(max(model.budget.horizon, 0), LONGEST_PLAN)
    return int(clip(np.sqrt(planned * candidates) / CANDIDATES_PER_MEMBER, LEAST_SIZE, MOST_SIZE))


def _promising(sample: Sample) -> Sample:
    """A leader's many trials would crowd a population. Only the best compete, and the last, which are the grafts."""
    is_feasible = sample.violation == 0
    is_kept = undominated(sample.F, keep_copies=False)
    is_kept[is_feasible] |= undominated(sample.F[is_feasible], keep_copies=False)
    is_kept[np.argsort(sample.violation, kind="stable")[count(is_feasible) :][:LEAST_SIZE]] = True
    is_kept[-2 * GRAFTS :] = True
    return sample.take(is_kept)


def _relaxed(sample: Sample) -> Population:
    return survivors(sample.replace(violation=np.where(sample.violation < np.inf, 0.0, np.inf)), RELAXED_SIZE)[0]


def _leader(population: Population, contenders: int, rng: np.random.Generator) -> tuple[Sample, Array]:
    """One of the best members, and ranges (m,) in which to judge its progress."""
    F = population.members.F
    scale = Scale.of(F)
    rows = rng.choice(np.flatnonzero(population.rank == 0), contenders)
    leader = population.members.take(rows[[largest(scale.applied(F[rows])).argmin()]])
    return leader, np.maximum(scale.span, np.median(F, axis=0) - scale.ideal)


def _some_members(search: Search, rng: np.random.Generator) -> Array:
    return rng.permutation(search.population.members.X)[:GRAFTS]


def _screen(search: Search, trials: Trials, rng: np.random.Generator) -> Search:
    batch = max(int(trials.model.budget.horizon) // SCREENINGS, LEAST_SCREENED)
    screening.screen(trials, search.population, search.latest_X, search.latest_values, batch, rng)
    return search


def _sweep(search: Search, trials: Trials, rng: np.random.Generator) -> Search:
    """A sweep ignores the constraints, and so crosses the infeasible ground between islands."""
    is_relaxed = trials.model.nonlinear and search.sweeps % 2 == 0
    leader, span = _leader(search.relaxed if is_relaxed else search.population, CONTENDERS, rng)
    has_ripples = sweep.sweep(trials, leader, span, _some_members(search, rng), search.sweeps, rng)
    return changed(search, sweeps=search.sweeps + 1, has_seen_ripples=search.has_seen_ripples or has_ripples)


def _evolve(search: Search, trials: Trials, rng: np.random.Generator) -> Search:
    population, credit = search.population, search.credit
    for _ in range(1 if _is_scarce(trials.model) else GENERATIONS):
        size = _size(trials.model, search.candidates + trials.count)
        population, credit = evolution.generation(trials, population, credit, size, rng)
    return changed(search, population=population, credit=credit)


def _pursue(search: Search, trials: Trials, rng: np.random.Generator) -> Search:
    current = search.pursuit
    if current is None:
        leader, span = _leader(search.population, 1 if search.pursuits else CONTENDERS, rng)
        current = Pursuit.of(trials, leader, span, is_wide=search.pursuits % 2 == 1)
    current = pursuit.pursue(trials, current, _some_members(search, rng), rng)
    return changed(search, pursuit=current, pursuits=search.pursuits + (current is None))


_TURNS = {Source.SCREENING: _screen, Source.SWEEP: _sweep, Source.EVOLUTION: _evolve, Source.PURSUIT: _pursue}
