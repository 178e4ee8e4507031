"""From a problem's description to its model: the sizes, units and noise that a few evaluations reveal."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..geometry.domain import Domain
from ..status import Status
from ..support.arrays import Array, clip, generic_direction
from .budget import Budget
from .calling import NothingReturned, OutOfBudget
from .model import Calibration, Model
from .noise import Noise, measure_noise
from .nonlinear import Nonlinear
from .sampling import generic_points, in_the_box
from .simulation import Layout, Simulation
from .specification import Specification
from .units import MEASURING_SHARE, doubtful, longest_length, measured_unit, nominal_unit
from .workers import Workers

GENERIC_POINTS = 3  # of which two can outvote one that lies on a kink
MOST_TRIALS = 400  # points at which a function gives None before it is taken to lack its return statement


def origin_of(domain: Domain, near: Array | None) -> Array:
    """The point (n,) around which a problem is first looked at: the user's start, or the nearest to 0."""
    return clip(np.zeros(domain.n), *domain.hull) if near is None else near


def outline(
    specification: Specification, domain: Domain, workers: Workers, budget: Budget, x: Array, first: Array | None = None
) -> Model:
    """The model with nominal units and no noise. Its sizes come from one evaluation, at ``first`` if that is given."""
    unit = nominal_unit(domain, x)
    sample = generic_points(domain, unit, x, GENERIC_POINTS)
    tried, returned = _first_defined(
        specification, _trials(domain, unit, x, sample[0].copy() if first is None else first), budget
    )
    layout, own = Layout.of(specification, returned)
    sample[0] = tried[-1]
    constraints = tuple(Nonlinear(c, specification.vectorized, sample) for c in specification.nonlinear)
    simulation = Simulation(specification, layout, constraints)

    values = simulation.values(np.hstack([own, *(c.first_values for c in constraints)]), 1)
    r = values.shape[1]
    budget.take_in(np.array(tried), np.vstack([np.full((len(tried) - 1, r), np.nan), values]))
    return Model(simulation, domain, workers, budget, Calibration(unit, longest_length(domain, unit, x), Noise.none(r)))


def _trials(domain: Domain, unit: Array, x: Array, first: Array) -> Iterator[Array]:
    """Distinct points at which to call ``fun``, until it returns something."""
    yield first
    if not np.array_equal(start := domain.rounded(clip(x, domain.lower, domain.upper)), first):
        yield start
    spread = in_the_box(domain, unit, np.random.default_rng(0), MOST_TRIALS, x)
    yield from np.unique(domain.rounded(spread), axis=0)


def _first_defined(specification: Specification, trials: Iterator[Array], budget: Budget) -> tuple[list[Array], Any]:
    """The points at which ``fun`` was called, and what it returned at the last."""
    fun = specification.functions.fun
    tried: list[Array] = []
    for x in trials:
        if budget.nfev >= budget.max_eval:
            if tried:
                break
            raise OutOfBudget(Status.MAX_EVAL)
        returned = fun.call(x[None].copy() if fun.vectorized else x.copy())
        budget.nfev += 1
        tried.append(x)
        if returned is not None or fun.vectorized:
            return tried, returned
    raise NothingReturned(fun.name)


def calibrate(model: Model, x: Array, defers_noise: bool = False) -> Calibration:
    """Measure the units that the bounds do not tell, and then the noise, around x."""
    domain, unit = model.domain, model.unit
    if domain.program is not None:  # its solver needs neither
        return model.calibration
    if 2 * domain.n < MEASURING_SHARE * model.budget.left:
        overflows = _overflows(model, x)  # then the bounds stand for "no bound", however narrow they look
        unit = measured_unit(model, x, doubtful(domain) | overflows, trusts_ranges=not overflows)
    if defers_noise:
        return Calibration(unit, longest_length(domain, unit, x), replace(model.noise, is_deferred=True))
    return with_noise(model, unit, x)


def _overflows(model: Model, x: Array) -> bool:
    """Whether some objective is infinite at each generic point. The first has been evaluated already."""
    X = generic_points(model.domain, model.unit, x, GENERIC_POINTS)
    return all(np.isinf(model.smooth_values(point[None])).any() for point in X)


def with_noise(model: Model, unit: Array, x: Array) -> Calibration:
    """The units, and the noise that is measured in them around x."""
    domain = model.domain
    X = generic_points(domain, unit, x, GENERIC_POINTS)
    # Two sizes of batch expose a function that returns its values transposed.
    values = np.vstack([model.joint_smooth_values(X[:1]), model.joint_smooth_values(X[1:])])
    room = np.minimum(np.minimum(X - domain.lower, domain.upper - X), unit) * ~domain.is_integer
    directions = 2 * room * generic_direction(X.size).reshape(X.shape)
    budget = MEASURING_SHARE * model.budget.left
    noise = measure_noise(model.joint_smooth_values, X, values, directions, model.m, budget)
    return Calibration(unit, longest_length(domain, unit, x), noise)
