"""Generations of an evolutionary algorithm, whose operators are used as often as they have paid."""

import numpy as np

from ..model.model import Model
from ..model.units import exploring_length
from ..support.arrays import TINY, Array
from .population import Population, Sample, survivors
from .trials import Trials
from .variation import Operator, children

CHILDREN = 1.5  # for each member
LEAST_CHILDREN = 24  # a batch that keeps most machines' workers busy
PRIOR = np.array([0.25, 0.25, 0.35, 0.15, 0.1])  # each operator's share, if they all pay alike
LEAST_CREDIT = 0.05  # of the best operator's, so that one that has failed is still tried
MEMORY = 100  # an operator's credit is about that of so many of its last children
FASTEST_CHANGE = 0.5  # of a credit in one generation


def first_credit() -> Array:
    return np.ones(len(Operator))


def generation(
    trials: Trials, population: Population, credit: Array, size: int, rng: np.random.Generator
) -> tuple[Population, Array]:
    """The next population, and each operator's ``credit``: the share of its children that survive."""
    shares = (PRIOR * (credit + LEAST_CREDIT * credit.max() + TINY)).cumsum()
    operators = shares.searchsorted(shares[-1] * rng.random(max(int(CHILDREN * size), LEAST_CHILDREN)))
    offspring = trials(children(population, operators, trials.length, trials.model.domain, rng))
    after, rows = survivors(Sample.join([population.members, offspring]), size)

    born = rows[rows >= len(population.rank)] - len(population.rank)
    tried = np.bincount(operators, minlength=len(Operator))
    survived = np.bincount(operators[born], minlength=len(Operator))
    return after, credit + np.minimum(tried / MEMORY, FASTEST_CHANGE) * (survived / np.maximum(tried, 1) - credit)


def children_of_a_front(X: Array, F: Array, count: int, model: Model, rng: np.random.Generator) -> Array:
    """Children (count, n) of non-dominated points, half of them by mutation. They may lie outside the set."""
    population = Population(Sample(X, F, np.zeros(len(X))), np.zeros(len(X), int))
    operators = np.resize([Operator.MUTATION, Operator.DIFFERENCE, Operator.MUTATION, Operator.CROSSOVER], count)
    return children(population, operators, exploring_length(model), model.domain, rng)
