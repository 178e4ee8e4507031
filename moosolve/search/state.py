"""All that a search needs in order to go on."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ..model.model import Model
from ..support.arrays import Array, changed, clip
from . import evolution, pursuit, screening, sweep
from .population import Population, Sample, survivors
from .pursuit import Pursuit
from .trials import Trials, constraint_scales

# The population grows with the geometric mean of the candidates so far and of all that are planned.
CANDIDATES_PER_MEMBER = 70
LONGEST_PLAN = 25_000
LEAST_SIZE, MOST_SIZE = 10, 100
RELAXED_SIZE = 8
THOROUGH_PURSUITS = 3  # one within the front, and one at each end of a curve
# Candidates for each variable, and in all, before the first pursuit. Until then the other sources gain far more.
PURSUIT_DELAY, LEAST_DELAY = 100, 1500


class Source(IntEnum):
    SCREENING = 0
    SWEEP = 1
    EVOLUTION = 2
    PURSUIT = 3


@dataclass(frozen=True)
class Search:
    population: Population
    relaxed: Population | None  # a few of the best points if the nonlinear constraints are ignored
    scales: Array  # (r − m,): of the constraints
    latest_X: Array  # (j, n), and the values (j, r) there: what a model is fitted to, if the budget is scarce
    latest_values: Array
    credit: Array  # of the evolution's operators
    clocks: Array  # for each source, as are the rates: its gain for each candidate
    rates: Array
    candidates: int
    sweeps: int = 0
    pursuits: int = 0  # that have ended
    pursuit: Pursuit | None = None
    has_seen_ripples: bool = False
    has_met_holes: bool = False  # points at which a function is undefined

    def with_points(self, sample: Sample, model: Model) -> Search:
        """The search with more points, which it has found itself or is given."""
        size = population_size(model, self.candidates)
        population = survivors(Sample.join([self.population.members, sample]), size)[0]
        relaxed = self.relaxed and _relaxed(Sample.join([self.relaxed.members, sample]))
        return changed(self, population=population, relaxed=relaxed)

    def with_latest(self, X: Array, values: Array, model: Model) -> Search:
        """The search with more points to fit a model to, if that will be done."""
        if not screening.is_scarce(model):
            return self
        return changed(
            self,
            latest_X=np.vstack([self.latest_X, X])[-screening.MOST_POINTS :],
            latest_values=np.vstack([self.latest_values, values])[-screening.MOST_POINTS :],
        )

    def with_next(self, *sources: Source, sweeps: int = 0) -> Search:
        """The search with these sources due. Its sweeps are at least as fine as after so many."""
        clocks = self.clocks.copy()
        clocks[list(sources)] = self.clocks.min() - 1
        return changed(self, clocks=clocks, sweeps=max(self.sweeps, sweeps))

    def has_swept(self, model: Model) -> bool:
        """Whether the finest sweep has been made, if the problem allows any."""
        return self.sweeps > sweep.FINEST or not sweep.is_possible(model, sweep.FINEST)

    def has_pursued(self, model: Model) -> bool:
        """Whether the first pursuits have ended, likewise."""
        return self.pursuits >= THOROUGH_PURSUITS or not pursuit.is_possible(model)


def begin(model: Model, X: Array, known: Sample) -> Search:
    """A search from samples X that have been evaluated, and from other points."""
    values = model.joint_values(X)
    scales = constraint_scales(model, values)
    sample = Sample.join([Trials(model, scales).judged(X, values), known])
    clocks = np.zeros(len(Source))
    clocks[Source.PURSUIT] = max(PURSUIT_DELAY * model.domain.n, LEAST_DELAY)
    search = Search(
        population=survivors(sample, population_size(model, len(X)))[0],
        relaxed=_relaxed(sample) if model.nonlinear else None,
        scales=scales,
        latest_X=X[:0],
        latest_values=values[:0],
        credit=evolution.first_credit(),
        clocks=clocks,
        rates=np.zeros(len(Source)),
        candidates=len(X),
    )
    return search.with_latest(X, values, model)


def population_size(model: Model, candidates: int) -> int:
    planned = clip(model.budget.horizon, 0, LONGEST_PLAN)
    return int(clip(np.sqrt(planned * candidates) / CANDIDATES_PER_MEMBER, LEAST_SIZE, MOST_SIZE))


def _relaxed(sample: Sample) -> Population:
    return survivors(sample.replace(violation=np.where(sample.violation < np.inf, 0.0, np.inf)), RELAXED_SIZE)[0]
