"""Children of a population."""

from enum import IntEnum

import numpy as np

from ..geometry.domain import Domain
from ..support.arrays import TINY, Array, dot, largest
from .population import Population

TOURNAMENT = 3  # members, of which the best becomes a parent
SPARSITY_BONUS = 0.9  # of a rank: the most that a parent gains by standing alone
NEIGHBOURS = 6  # in objective space, the member itself among them
SHORTEST_DIFFERENCE = 0.1  # share of a difference that a child moves by
FARTHEST_BACK = 1.5  # a child on the line to a neighbour lies up to this many times as far on the other side
MUTATION_DECADES, MUTATION_SKEW = 3, 1.5  # of a step below a variable's range; a skew above 1 favours the long ones


class Operator(IntEnum):
    DIFFERENCE = 0  # add the difference of two members (Storn and Price, 1997)
    LINE = 1  # move towards a neighbour, or away from it
    MUTATION = 2  # move one variable
    CROSSOVER = 3  # take each variable from either parent
    EXCHANGE = 4  # move one variable up and another down, as a budget or a balance requires


def children(
    population: Population, operators: Array, length: Array, domain: Domain, rng: np.random.Generator
) -> Array:
    """One child (k, n) by each of the ``operators`` (k,). ``length`` (n,) holds the variables' ranges."""
    X = population.members.X
    k = len(operators)
    neighbours, sparsity = _neighbourhoods(population.members.F)
    handicap = population.rank - SPARSITY_BONUS * sparsity * rng.random(len(X))
    rivals = rng.integers(len(X), size=(2, k, TOURNAMENT))
    parent, mate = np.take_along_axis(rivals, handicap[rivals].argmin(axis=2)[:, :, None], 2)[:, :, 0]
    u = rng.random((4, k))
    near = neighbours[parent, np.ceil(u[0] * (neighbours.shape[1] - 1)).astype(int)]
    also_near = neighbours[parent, (u[1] * neighbours.shape[1]).astype(int)]

    # The first two operators both add a share of the way from one member to another.
    is_line = operators == Operator.LINE.value
    is_local = u[2] < 0.5
    head = np.where(is_line | is_local, near, mate)
    tail = np.where(is_line, parent, np.where(is_local, also_near, rivals[0, :, 0]))
    share = SHORTEST_DIFFERENCE + (1 - SHORTEST_DIFFERENCE) * u[3]
    share = np.where(is_line, 1 - (1 + FARTHEST_BACK) * u[3], np.where(is_local, share, share**2))
    share *= operators <= Operator.LINE.value
    parents = X[parent]
    offspring = parents + share[:, None] * (X[head] - X[tail])

    crossed = np.flatnonzero(operators == Operator.CROSSOVER.value)
    is_swapped = rng.random((len(crossed), domain.n)) < 0.5
    offspring[crossed] = np.where(is_swapped, X[mate[crossed]], parents[crossed])
    _exchange(offspring, np.flatnonzero(operators == Operator.EXCHANGE.value), length, domain, rng)
    offspring = domain.rounded(offspring)
    _mutate(offspring, np.flatnonzero(~largest(offspring != parents)), length, domain, rng)
    return offspring


def _mutate(X: Array, rows: Array, length: Array, domain: Domain, rng: np.random.Generator) -> None:
    """Move one variable in each of these rows, in place, by a step of any size, and inwards from a bound."""
    free = np.flatnonzero(domain.lower < domain.upper)
    j = free[rng.integers(len(free), size=len(rows))]
    side = rng.random(len(rows))
    step = _steps(j, length, domain, rng)
    x = X[rows, j]
    goes_up = (x <= domain.lower[j]) | ((side < 0.5) & (x < domain.upper[j]))
    X[rows, j] = np.where(goes_up, x + step, x - step)


def _exchange(X: Array, rows: Array, length: Array, domain: Domain, rng: np.random.Generator) -> None:
    """Move two variables in each of these rows, in place, as far as the bounds allow, and along a linear equality."""
    if domain.n < 2:
        return
    rises = rng.integers(domain.n, size=len(rows))
    falls = (rises + rng.integers(1, domain.n, size=len(rows))) % domain.n
    ratio = length[falls] / length[rises]
    if len(domain.equalities):
        normals = domain.equalities[rng.integers(len(domain.equalities), size=len(rows))]
        balanced = normals[np.arange(len(rows)), rises] / normals[np.arange(len(rows)), falls]
        ratio = np.where(np.isfinite(balanced) & (balanced != 0), balanced, ratio)
    room = np.where(ratio > 0, X[rows, falls] - domain.lower[falls], X[rows, falls] - domain.upper[falls]) / ratio
    step = np.minimum(_steps(rises, length, domain, rng), np.minimum(domain.upper[rises] - X[rows, rises], room))
    X[rows, rises] += step
    X[rows, falls] -= ratio * step


def _steps(j: Array, length: Array, domain: Domain, rng: np.random.Generator) -> Array:
    return np.maximum(length[j] * 10 ** (-MUTATION_DECADES * rng.random(len(j)) ** MUTATION_SKEW), domain.is_integer[j])


def _neighbourhoods(F: Array) -> tuple[Array, Array]:
    """Each member's nearest members (k, ·), and how alone it stands (k,), from 0 to 1 as at an end."""
    ideal = F.min(axis=0)
    Z = (F - ideal) / (F.max(axis=0) - ideal + TINY)
    squares = dot(Z, Z)
    squared_distance = squares - 2 * Z @ Z.T + squares[:, None]
    neighbours = np.argsort(squared_distance, axis=1)[:, :NEIGHBOURS]
    second = neighbours[:, min(2, len(F) - 1)]
    distance = np.sqrt(np.abs(squared_distance[np.arange(len(F)), second]))
    sparsity = distance / (distance.max() + TINY)
    sparsity[Z.argmin(axis=0)] = 1.0
    return neighbours, sparsity
