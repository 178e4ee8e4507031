"""CMA-ES in pursuit of one goal at a time. It learns the narrow ridges of kinks, and averages over ripples."""

from dataclasses import dataclass

import numpy as np

from ..support.arrays import TINY, Array, changed, dot, largest
from .cma import Strategy
from .population import Sample
from .trials import Trials

MOST_VARIABLES = 100  # its covariance matrix is dense
BURST = 400  # candidates in one turn
# Pursuits are local and wide by turns. Each has a first step, in the variables' ranges, and a size of generation.
LOCAL, WIDE = (0.1, 16), (0.3, 32)
AUGMENTATION = 0.3  # of the objectives' sum, beside their largest
SETTLED = 3e-4  # of the ranges: a generation whose better half spreads less has converged,
HOPELESS = 0.05  # as has one that spreads by less than this share of what it lags behind
SHORTEST_STEP = 1e-7  # in the variables' ranges


@dataclass(frozen=True)
class Pursuit:
    """Common descent from a leader, whose values are the reference of a Chebyshev function."""

    strategy: Strategy  # over the variables that are not fixed, in their ranges
    size: int
    leader: Sample
    span: Array  # (m,)
    best: float = 0.0  # the least merit of a feasible point

    @classmethod
    def of(cls, trials: Trials, leader: Sample, span: Array, is_wide: bool) -> "Pursuit":
        sigma, size = WIDE if is_wide else LOCAL
        return cls(Strategy.around(np.zeros(len(_free(trials))), sigma), size, leader, span)


def pursue(trials: Trials, pursuit: Pursuit, others: Array, rng: np.random.Generator) -> Pursuit | None:
    """The pursuit after one turn, or None once it has ended. What it gains is handed on to ``others`` (k, n)."""
    free = _free(trials)
    length = trials.length[free]
    strategy, best = pursuit.strategy, pursuit.best
    found = None
    for _ in range(BURST // pursuit.size):
        z = rng.standard_normal((pursuit.size, len(free)))
        X = np.tile(pursuit.leader.X, (pursuit.size, 1))
        X[:, free] += (strategy.mean + strategy.sigma * strategy.steps(z)) * length
        sample = trials(X)
        Z = (sample.F - pursuit.leader.F) / pursuit.span
        merit = np.where(sample.violation < np.inf, largest(Z) + AUGMENTATION * Z.sum(axis=1), 1 / TINY)

        # A candidate is evaluated at its projection, and loses by its distance from that.
        outside = (X - sample.X)[:, free] / length * ~trials.model.domain.is_integer[free]
        least, low, median, high = np.sort(merit)[np.arange(4) * pursuit.size // 4]
        penalty = (high - low) * dot(outside, outside) / (strategy.sigma**2 * len(free))
        strategy = strategy.updated(z[np.lexsort((merit + penalty, sample.violation))])

        winner = np.lexsort((merit, sample.violation))[0]
        if sample.violation[winner] == 0 and merit[winner] < best:
            best, found = float(merit[winner]), sample.X[winner]
        has_ended = median - least < SETTLED + HOPELESS * max(least - best, 0.0)
        has_ended |= not SHORTEST_STEP < strategy.sigma * strategy.deviations[-1] < 1 / SHORTEST_STEP
        if has_ended:
            break
    if found is not None:
        trials(_grafts(found, pursuit.leader.X[0], others, trials.length))
    return None if has_ended else changed(pursuit, strategy=strategy, best=best)


def _free(trials: Trials) -> Array:
    return np.flatnonzero(trials.model.domain.lower < trials.model.domain.upper)


def _grafts(found: Array, start: Array, others: Array, length: Array) -> Array:
    """Half take the new values of the variables on which they agreed. Half move as the nearest one would have to."""
    have_agreed = others.std(axis=0) < np.abs(found - start)
    gaps = (found - others) / length
    grafts = others + (found - others[dot(gaps, gaps).argmin()])
    grafts[::2] = np.where(have_agreed, found, others[::2])
    return grafts
