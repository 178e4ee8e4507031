"""Units for variables whose bounds tell none: there are no bounds, or they are far wider than the problem.

Each variable is moved by steps that differ by decades. An objective *turns* where a longer step stops paying. The
points at which the objectives turn give a first payoff table, and so each objective's range. A variable's unit is
then the step that changes some objective by its range. Only measured values are compared, so nothing is assumed
about how fast a function grows. Where no objective turns, as in a linear program, the rows tell the units.
"""

import numpy as np

from ..geometry.conic_form import Region
from ..geometry.domain import Domain
from ..support.arrays import Array, clip, count, generic_direction, largest
from .model import Model

WIDE = 1e3  # a range beyond this, or this many times the measured unit, may stand for "no bound"
ENDLESS = 1e12  # a range beyond this does
TOLERANCE = 30  # an unbounded variable's unit is kept if the measured one is within this factor
MOST_AXES = 200  # more variables are moved together, and share one unit

DECADES = 15  # up and down from the first step
FIRST_STEP = 0.25  # of the variable's size
PAYS = 2  # a step ten times as long pays if it gains this many times as much
BEYOND_TURN = 3  # decades for which other objectives are followed once one has turned
EXPLOSIVE = 1e4  # growth over one decade after which a longer step might overflow
MEASURING_SHARE = 1 / 3  # the most of the evaluations that a measurement may take
SIGNIFICANT = 100  # times the values' error


def nominal_unit(domain: Domain, x: Array) -> Array:
    """The units (n,) before any is measured: each variable's range, or else its size at x and at least 1."""
    has_range = domain.bounded & (domain.scale <= ENDLESS)
    return domain.scale if domain.ball else np.where(has_range, domain.scale, np.maximum(np.abs(x), 1.0))


def doubtful(domain: Domain) -> Array:
    """The variables (n,) whose bounds may not tell their unit."""
    return ~domain.bounded | (domain.scale > WIDE)


def longest_length(domain: Domain, unit: Array, x: Array) -> Array:
    """The most (n,) that a variable's size counts for: its range, or its unit where its size at x is an offset."""
    return np.where(np.abs(x) > TOLERANCE * unit, unit, np.where(domain.bounded, domain.scale, np.inf))


def exploring_length(model: Model) -> Array:
    """How far (n,) a search should throw each variable: over its range if that is real, however small its unit."""
    return np.where(doubtful(model.domain), model.unit, model.domain.scale)


def measured_unit(model: Model, x: Array, wanted: Array, trusts_ranges: bool = True) -> Array:
    """The model's units (n,), with those of the ``wanted`` variables measured at x where they prove far off."""
    domain = model.domain
    wanted = wanted & (domain.lower < domain.upper) & ~domain.is_integer
    if domain.ball or not count(wanted):  # in a ball all the variables share its unit
        return model.unit
    ladder = _Ladder(model, x, wanted)
    if not np.isfinite(ladder.f).all():
        return model.unit
    ranges = _ranges(ladder)
    if count(ranges):
        measured = _steps_that_matter(ladder, ranges) @ np.abs(ladder.directions)
    else:
        rows = Region(np.full(domain.n, -np.inf), np.full(domain.n, np.inf), domain.linear_rows)
        measured = rows.units(model.unit, is_fixed=~(wanted & doubtful(domain)))

    has_range = trusts_ranges & (model.unit == np.where(domain.bounded, domain.scale, np.nan))
    too_large = measured * np.where(has_range, WIDE, TOLERANCE) < model.unit
    too_small = measured > TOLERANCE * model.unit
    unit = np.where((measured > 0) & (too_large | too_small), measured, model.unit)
    return np.where(domain.bounded, np.minimum(unit, domain.scale), unit)


class _Ladder:
    """The objectives' changes over steps of every decade, both ways along q directions. They are found as needed."""

    def __init__(self, model: Model, x: Array, wanted: Array) -> None:
        self.model = model
        self.last_evaluation = model.budget.nfev + MEASURING_SHARE * model.budget.left
        self.x = x
        self.f = model.smooth_values(x[None])[0]
        size = np.where(x != 0, np.minimum(np.abs(x), model.unit), np.minimum(model.unit, 1.0))
        if len(x) <= MOST_AXES:
            self.directions = np.diag(size)[wanted]
        else:
            self.directions = (wanted * np.sign(generic_direction(len(x))) * size[wanted].max())[None]
        self.steps = FIRST_STEP * 10.0 ** np.arange(-DECADES, DECADES + 1)

        q = len(self.directions)
        self.axes = np.arange(q)
        self.changes = np.full((len(self.steps), q, 2, len(self.f)), np.nan)  # inf where there is no value
        self.is_blocked = np.zeros((len(self.steps), q, 2), bool)  # by a bound
        self.lowest = np.full(q, DECADES)  # the rungs that are known, from this to the highest
        self.highest = np.full(q, DECADES)
        self._measure(self.lowest, self.axes)

    def extend(self, down: Array, up: Array) -> bool:
        """Add a rung below and above for the directions in the masks. False if there was none to add."""
        down = down & (self.lowest > 0)
        up = up & (self.highest < 2 * DECADES) & ~self.is_blocked[self.highest, self.axes].all(axis=1)
        top, below = self.effects()[[self.highest, self.highest - 1], self.axes]
        up &= ~((top == np.inf) | ((top > EXPLOSIVE * below) & (below > 0))).any(axis=1)
        if not 0 < 2 * (count(down) + count(up)) <= self.last_evaluation - self.model.budget.nfev:
            return False
        self.lowest = self.lowest - down
        self.highest = self.highest + up
        rungs = np.concatenate([self.lowest[down], self.highest[up]])
        self._measure(rungs, np.concatenate([self.axes[down], self.axes[up]]))
        return True

    def gains(self) -> Array:
        """By how much (rungs, q, m) each objective falls on its better side."""
        return np.maximum(-self.changes.min(axis=2), 0.0)

    def effects(self) -> Array:
        """By how much (rungs, q, m) each objective changes on its stronger side. A side with no value counts last."""
        sizes = np.abs(self.changes)
        finite = np.where(sizes == np.inf, 0.0, sizes).max(axis=2)
        return np.where((finite == 0) & (sizes == np.inf).any(axis=2), np.inf, finite)

    def turns(self) -> Array:
        """Where (rungs, q, 2, m) an objective falls, and the next step does not pay although no bound cuts it short."""
        gain = -self.changes
        turned = np.zeros(gain.shape, bool)
        turned[:-1] = (gain[:-1] > 0) & (gain[1:] < PAYS * gain[:-1]) & (gain[1:] > -np.inf)
        turned[:-1] &= ~self.is_blocked[1:, :, :, None] | (gain[1:] < gain[:-1])
        return turned & (turned.cumsum(axis=0) == 1)

    def _measure(self, rungs: Array, axes: Array) -> None:
        moves = self.steps[rungs, None] * self.directions[axes]
        aimed = self.x + np.stack([moves, -moves], axis=1)
        points = clip(aimed, *self.model.domain.hull)
        moved = (points != self.x).any(axis=2)
        changes = np.zeros((len(axes), 2, len(self.f)))
        if count(moved):
            changes[moved] = self.model.smooth_values(points[moved]) - self.f
        changes[np.abs(changes) <= SIGNIFICANT * self.model.noise.error(self.f[None])] = 0.0
        self.changes[rungs, axes] = np.where(np.isfinite(changes), changes, np.inf)
        self.is_blocked[rungs, axes] = ((points != aimed) | (moves[:, None] == 0)).all(axis=2)


def _ranges(ladder: _Ladder) -> Array:
    """Each objective's range (m,) between x and the points at which the objectives turn. Zero if none does."""
    axes = ladder.axes
    while True:
        gains = ladder.gains()
        turns = largest(ladder.turns().swapaxes(2, 3))
        has_turned = turns.any(axis=0)
        first_turn = np.where(has_turned, turns.argmax(axis=0), len(turns)).min(axis=1)
        overshoots = ~(gains > 0).any(axis=(0, 2)) & (ladder.effects()[ladder.lowest, axes] > 0).any(axis=1)
        still_falls = ((gains[ladder.highest, axes] > 0) & ~has_turned).any(axis=1)
        levelled_off = turns[ladder.lowest, axes] & (gains[ladder.lowest + 1, axes] > 0)
        down = overshoots | levelled_off.any(axis=1)
        if not ladder.extend(down, up=still_falls & (ladder.highest < first_turn + BEYOND_TURN)):
            break

    m = len(ladder.f)
    changes = ladder.changes.reshape(-1, m)
    at_turns = np.where(ladder.turns().reshape(-1, m), changes, 0.0)
    payoffs = changes[at_turns.argmin(axis=0)][at_turns.any(axis=0)]
    return np.ptp(np.vstack([np.zeros(m), np.where(np.isfinite(payoffs), payoffs, 0.0)]), axis=0)


def _steps_that_matter(ladder: _Ladder, ranges: Array) -> Array:
    """For each direction (q,), the shortest step that changes an objective by its range, or else that turns, or 0."""
    axes = ladder.axes
    while True:
        shares = np.where(ranges > 0, ladder.effects() / ranges, 0.0).max(axis=2)
        matters = shares >= 1
        top, below = shares[[ladder.highest, ladder.highest - 1], axes]
        grows = (top > 0) & ~(top < PAYS * below)
        if not ladder.extend(down=shares[ladder.lowest, axes] >= TOLERANCE, up=grows & ~matters.any(axis=0)):
            break
    matters = np.where(matters.any(axis=0), matters, ladder.turns().any(axis=(2, 3)))
    return ladder.steps[matters.argmax(axis=0)] * matters.any(axis=0)
