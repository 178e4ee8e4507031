"""Where evaluations are scarce: evolve a population on a fitted model, and evaluate only its most promising members."""

import numpy as np

from ..model.model import Model
from ..support.arrays import Array, finite_rows
from .indicators import Scale, margins
from .population import Population, Sample, survivors
from .surrogate import Surrogate, squared_distances
from .trials import Trials
from .variation import Operator, children

SCARCE = 1500  # evaluations: a budget up to this is worth the time that models take
BATCHES, LEAST_BATCH = 25, 8  # into which they cut it; a smaller batch would leave workers idle
MOST_VARIABLES = 40
MOST_POINTS = 400  # to which a model is fitted: the latest
GENERATIONS, SIZE, CHILDREN = 10, 60, 150  # of the evolution on the model
AT_RANDOM = 0.2  # of the batch: children that no model has seen, lest it hide what it has never been shown
NEAREST = 1e-3  # in the variables' ranges: a point nearer than this to a known one teaches nothing


def is_scarce(model: Model) -> bool:
    is_small = model.domain.n <= MOST_VARIABLES and model.domain.set_is_batched
    return is_small and model.lacks_gradients and model.budget.horizon <= SCARCE


def screen(trials: Trials, population: Population, X: Array, values: Array, rng: np.random.Generator) -> None:
    """Evaluate a batch of candidates, chosen with a model of the values (k, r) at the points X."""
    batch = max(int(trials.model.budget.horizon) // BATCHES, LEAST_BATCH)
    origin = X[0]
    known = (X - origin) / trials.length
    is_defined = finite_rows(values)
    # An undefined point counts as the worst, so that the model leads away from it.
    model = Surrogate(known, np.where(is_defined[:, None], values, values[is_defined].max(axis=0)))

    def offspring(parents: Population, count: int) -> Array:
        operators = rng.integers(len(Operator), size=count)
        return trials.model.subproblems.project(children(parents, operators, trials.length, trials.model.domain, rng))

    imagined = population
    for _ in range(GENERATIONS):
        candidates = offspring(imagined, CHILDREN)
        predicted = trials.judged(candidates, model((candidates - origin) / trials.length))
        imagined = survivors(Sample.join([imagined.members, predicted]), max(SIZE, len(population.rank)))[0]

    is_new = squared_distances((imagined.members.X - origin) / trials.length, known).min(axis=1) > NEAREST**2
    real = trials.judged(X, values)
    front = np.vstack([population.front, real.F[real.violation == 0]])
    chosen = _most_promising(imagined.take(is_new), front, batch - max(round(AT_RANDOM * batch), 1))
    trials(np.vstack([chosen, offspring(population, batch - len(chosen))]))


def _most_promising(imagined: Population, front: Array, most: int) -> Array:
    """The members (≤ most, n) that pass the front by most, each counting those before it as part of the front."""
    hopes = imagined.members.take(imagined.members.violation == 0)
    if len(hopes.X) == 0:
        return imagined.members.X[:most]
    scale = Scale.of(np.vstack([front, hopes.F]))
    Z = scale.applied(hopes.F)
    margin = margins(Z, scale.applied(front))
    rows: list[int] = []
    while len(rows) < most and margin.max() > 0:
        rows.append(int(margin.argmax()))
        margin = np.minimum(margin, margins(Z, Z[rows[-1:]]))
    return hopes.X[rows]
