"""Units that follow the front, where it turns out to be far smaller than the bounds or the first guess."""

import numpy as np

from ..model.model import Model
from ..model.preparation import with_noise
from ..model.units import doubtful, measured_unit
from ..points import Points
from ..support.arrays import Array, changed, count, evenly_spaced
from . import seeding
from .seeding import Seeds
from .state import FrontState

TINY_FRONT = 1e-4  # in units: the solver's fixed lengths then no longer resolve it
TINY_RANGE = 1e-5  # of an objective's spread over the samples
RESOLVED = 3e-9  # of a variable's size: differences could not resolve a smaller unit
KEPT = 6  # of the points that were found in wrong units
MARGIN = 10  # the new units, as a multiple of a tiny front's extent


def doubts_its_units(model: Model, front: Points, spread: Array, descent_converges: bool) -> bool:
    """Whether the front is tiny, in x or beside the samples' ``spread`` (m,), or descent is stuck in a wide box."""
    is_tiny = _extent(model, front) < TINY_FRONT or count(np.ptp(front.F, axis=0) < TINY_RANGE * spread) > 0
    return is_tiny or (count(doubtful(model.domain)) > 0 and not descent_converges)


def in_measured_units(state: FrontState, model: Model, rng: np.random.Generator) -> FrontState:
    """Measure the units at the front. If they were wrong, nothing found in them is trusted, except as a start."""
    front = state.solved.points
    unit = _unit_at_the_front(model, front)
    if np.array_equal(unit, model.unit):
        return changed(state, has_measured_units=True)
    middle = front.X[len(front.X) // 2]
    model = model.calibrated(with_noise(model, unit, middle))
    front = front.take(evenly_spaced(len(front.X), KEPT))
    known = seeding.seeds_of(model, front.X, front.F, is_promising=True)
    seeds = seeding.usable(Seeds.join([known, seeding.draw(model, rng, middle)]))
    fresh = changed(FrontState.seeded(seeds, model, state.iteration), has_measured_units=True)
    keeps_its_doubts = model.window is not None and state.exploration.is_rugged  # which may not arise again
    return changed(fresh, exploration=fresh.exploration.alerted()) if keeps_its_doubts else fresh


def _unit_at_the_front(model: Model, front: Points) -> Array:
    """Units (n,) measured at a point of the front. If that tells nothing, a tiny front's own extent does."""
    middle = front.X[len(front.X) // 2]
    unit = measured_unit(model, middle, wanted=np.ones(len(middle), bool))
    extent = _extent(model, front)
    if 0 < extent < TINY_FRONT and np.array_equal(unit, model.unit):
        unit = MARGIN * extent * unit
    return np.where(unit > RESOLVED * np.abs(middle), unit, model.unit)


def _extent(model: Model, front: Points) -> float:
    return float(((front.X.max(axis=0) - front.X.min(axis=0)) / model.unit).max())
