"""Global searches along all the axes through one point, in a few batches.

Where variables act separately, their gains add up, and other members of the population gain from the same values.
That crosses in one turn the many local fronts on which descent and evolution both linger.
"""

import numpy as np

from ..model.model import Model
from ..support.arrays import Array, clip, count, largest, smallest
from .population import Sample
from .trials import Trials

FIRST_GRID = 2  # points on each axis in the first sweep; each sweep doubles them
COARSE_GRID, FINE_GRID = 8, 64  # the most on any axis, and on one whose profile is neither convex nor concave
FINEST = 5  # the sweeps before the first that uses that
MOST_SHARE = 0.6  # of what is left of a budget
REFINEMENTS = 3  # passes of parabolic interpolation, and one more after a fine grid
POINTS_PER_BASIN = 4  # of the grid, for each local minimum that the first of them refines
GOLDEN_SECTION = 0.38  # of a bracket's longer side: the step where a parabola does not serve
RESOLUTION = 1e-6  # of an axis: a shorter step is not taken
LEVEL = 1e-9  # of an objective's range: a smaller change is none
STRAIGHT = 1e-6  # of the slopes: a smaller change of slope is no bend
RIPPLES = 3  # local minima on one axis
AWAY, CLOSE = 0.05, 0.2  # of its axis, and of the objectives' ranges: another basin that is worth a try
MOST_AXES = 100
MOST_NUMBERS = 4_000_000  # in one batch of points


def is_possible(model: Model, sweeps: int) -> bool:
    """Whether the next sweep, after so many, keeps to the set and can be afforded."""
    cost = min(model.domain.n, MOST_AXES) * (min(_grid(sweeps), COARSE_GRID) + REFINEMENTS)
    domain = model.domain
    is_plain = domain.set_is_batched and not domain.ball and not any(row.kink or row.equality for row in domain.limits)
    return is_plain and cost < MOST_SHARE * model.budget.left


def sweep(trials: Trials, leader: Sample, span: Array, others: Array, sweeps: int, rng: np.random.Generator) -> bool:
    """Improve the leader, which is one point, in the objectives alone, and hand its gains on to ``others`` (k, n).

    Returns whether m axes have shown ripples. On fewer, those may be no more than the waves of the front itself.
    """
    domain = trials.model.domain
    most_axes = clip(MOST_NUMBERS // (FINE_GRID * domain.n), 1, MOST_AXES)
    axes = rng.permutation(np.flatnonzero(domain.lower < domain.upper))
    if len(axes) > most_axes:  # those along which the front runs come first
        leading = np.argsort(-(np.ptp(others, axis=0) / trials.length)[axes], kind="stable")[: most_axes // 4]
        axes = np.concatenate([axes[leading], np.delete(axes, leading)])[:most_axes]
    profiles = _Profiles(trials, leader, span, axes)
    grid = _grid(sweeps)
    profiles.scan(np.ones(len(axes), bool), min(grid, COARSE_GRID), rng)
    if sweeps:
        profiles.try_landmarks()
    is_fine = grid > COARSE_GRID and profiles.scan(profiles.wiggles(), grid, rng)
    basins = (grid if is_fine else min(grid, COARSE_GRID)) // POINTS_PER_BASIN
    for refinement in range(REFINEMENTS + is_fine):
        if not profiles.refine(max(basins >> refinement, 1)):
            break
    _merge(trials, profiles, others)
    _try_other_basins(trials, profiles, others, rng)
    return count(profiles.minima().sum(axis=1) >= RIPPLES) >= len(span)


def _merge(trials: Trials, profiles: "_Profiles", others: Array) -> None:
    """Try the axes' best places together, and then in the other points."""
    leader, span, axes = profiles.leader, profiles.span, profiles.axes
    x = leader.X[0]
    best, gain = profiles.best()
    if not count(gain):
        return
    trades = profiles.trades()
    masks = _merges(gain, trades)
    merged = np.tile(x, (len(masks), 1))
    merged[:, axes] = np.where(masks, best, x[axes])
    changes = (trials(merged).F - leader.F) / span
    winner = np.where(np.isfinite(changes), changes, np.inf).sum(axis=1).argmin()

    # A variable that trades one objective for another tells where on the front a point lies, so the others keep it.
    is_handed_on = masks[winner] & ~trades if count(masks[winner] & ~trades) else masks[winner]
    takes = np.tile(is_handed_on, (len(others), 1))
    if count(trades):
        takes[::2] = ~trades
    grafts = others.copy()
    grafts[:, axes] = np.where(takes, merged[winner, axes], others[:, axes])
    trials(grafts)


def _try_other_basins(trials: Trials, profiles: "_Profiles", others: Array, rng: np.random.Generator) -> None:
    """A local minimum that comes second here may be the best elsewhere on the front."""
    axes, places = profiles.runners_up()
    if len(axes):
        picks = rng.integers(len(axes), size=len(others))
        grafts = others.copy()
        grafts[np.arange(len(others)), axes[picks]] = places[picks]
        trials(grafts)


def _grid(sweeps: int) -> int:
    return min(FIRST_GRID << sweeps, FINE_GRID)


def _merges(gain: Array, trades: Array) -> Array:
    """Sets (j, q) of axes to move together: all that gain, and fewer, in case some do not act separately."""
    place = np.argsort(np.argsort(-gain, kind="stable"))
    return np.vstack([place >= 0, place > 0, place <= count(gain) // 2, ~trades]) & (gain > 0)


class _Profiles:
    """The scaled objectives' changes along q axes. Each axis is a row, sorted by place, with inf in unused places."""

    def __init__(self, trials: Trials, leader: Sample, span: Array, axes: Array) -> None:
        domain = trials.model.domain
        self.trials = trials
        self.leader = leader
        self.span = span
        self.axes = axes
        x = leader.X[0, axes, None]
        down, up = np.minimum(domain.linear_rows.room(leader.X[0]), trials.length)[:, axes, None]
        self.low = np.maximum(domain.lower[axes, None], x - down)
        self.high = np.minimum(domain.upper[axes, None], x + up)
        self.places = x  # (q, ·)
        self.changes = np.zeros((len(axes), 1, len(span)))  # (q, ·, m)
        self._each = np.arange(len(axes))[:, None]

    def scan(self, is_wanted: Array, grid: int, rng: np.random.Generator) -> bool:
        """Add an even grid, at a random offset, on some axes. False if on none."""
        shares = (np.arange(grid) + rng.random(self.low.shape)) / grid
        return self._add(self.low + shares * (self.high - self.low), np.tile(is_wanted[:, None], grid))

    def try_landmarks(self) -> None:
        """Each axis's ends, and zero, where the kinks of abs and norms lie."""
        places = np.hstack([self.low, np.where((self.low < 0) & (self.high > 0), 0.0, np.nan), self.high])
        self._add(places, ~np.isnan(places) & (places[:, :, None] != self.places[:, None]).all(axis=2))

    def refine(self, basins: int) -> bool:
        """Add a point beside each axis's best local minima of the objectives' sum. False if none needs one."""
        each, places = self._each, self.places
        merit = self._merit()
        is_minimum = self.minima() & ~self._is_trade()  # which is another point of the front, not a better one
        at = np.argsort(np.where(is_minimum, merit, np.inf), axis=1, kind="stable")[:, :basins]
        last = np.isfinite(places).sum(axis=1, keepdims=True) - 1

        here = places[each, at]
        left = np.where(at > 0, places[each, at - 1], self.low)
        right = np.where(at < last, places[each, np.minimum(at + 1, last)], self.high)
        middle = np.minimum(np.maximum(at, 1), last - 1)
        three = [np.minimum(middle + offset, last) for offset in (-1, 0, 1)]
        vertex = _vertex([places[each, i] for i in three], [merit[each, i] for i in three])

        farther = np.where(right - here > here - left, right, left)
        fallback = np.where(at == 0, left, np.where(at == last, right, here + GOLDEN_SECTION * (farther - here)))
        new = np.where((vertex > left) & (vertex < right), vertex, fallback)
        return self._add(new, is_minimum[each, at] & (np.abs(new - here) > RESOLUTION * (self.high - self.low)))

    def minima(self) -> Array:
        """The places (q, ·) at which the objectives' sum is less than on the left, and no more than on the right."""
        merit = self._merit()
        is_minimum = merit < np.inf
        is_minimum[:, 1:] &= merit[:, 1:] < merit[:, :-1] - LEVEL
        is_minimum[:, :-1] &= merit[:, :-1] <= merit[:, 1:] + LEVEL
        return is_minimum

    def runners_up(self) -> tuple[Array, Array]:
        """The variables and places of the local minima that are away from the leader, and not much worse than it."""
        is_away = np.abs(self.places - self.leader.X[0, self.axes, None]) > AWAY * (self.high - self.low)
        row, column = np.nonzero(self.minima() & is_away & (self._merit() < CLOSE) & ~self.trades()[:, None])
        return self.axes[row], self.places[row, column]

    def wiggles(self) -> Array:
        """The axes (q,) on which some objective bends both ways."""
        slopes = np.diff(self.changes, axis=1) / np.diff(self.places, axis=1)[:, :, None]
        bends = np.diff(slopes, axis=1)
        least = STRAIGHT * np.abs(slopes[:, 1:]) + LEVEL / (self.high - self.low)[:, :, None]
        return largest((bends > least).any(axis=1) & (bends < -least).any(axis=1))

    def trades(self) -> Array:
        """The axes (q,) on which one objective rises where another falls."""
        return largest(self._is_trade())

    def best(self) -> tuple[Array, Array]:
        """Each axis's best place (q,) at which no objective is worse, and by how much their sum falls there."""
        fall = np.where(largest(self.changes) <= LEVEL, -self.changes.sum(axis=2), 0.0)
        at = fall.argmax(axis=1)[:, None]
        return self.places[self._each, at][:, 0], np.maximum(fall[self._each, at][:, 0], 0.0)

    def _is_trade(self) -> Array:
        return (largest(self.changes) > LEVEL) & (smallest(self.changes) < -LEVEL)

    def _merit(self) -> Array:
        merit = self.changes.sum(axis=2)
        return np.where(np.isnan(merit), np.inf, merit)

    def _add(self, places: Array, is_wanted: Array) -> bool:
        is_integer = self.trials.model.domain.is_integer[self.axes, None]
        if count(is_integer):
            places = np.where(is_integer, np.rint(places), places)
            is_wanted = is_wanted & ~(places[:, :, None] == self.places[:, None]).any(axis=2)
            is_wanted[:, 1:] &= places[:, 1:] != places[:, :-1]
        row = is_wanted.nonzero()[0]
        if len(row) == 0:
            return False
        X = np.tile(self.leader.X, (len(row), 1))
        X[np.arange(len(row)), self.axes[row]] = places[is_wanted]
        changes = np.full((*places.shape, len(self.span)), np.nan)
        changes[is_wanted] = (self.trials(X).F - self.leader.F) / self.span

        places = np.hstack([self.places, np.where(is_wanted, places, np.inf)])
        order = np.argsort(places, axis=1, kind="stable")
        self.places = places[self._each, order]
        self.changes = np.hstack([self.changes, np.where(np.isfinite(changes), changes, np.nan)])[self._each, order]
        return True


def _vertex(t: list[Array], f: list[Array]) -> Array:
    """The minimiser of the parabola through three points, or NaN if it has none."""
    first_slope = (f[1] - f[0]) / (t[1] - t[0])
    second_slope = (f[2] - f[1]) / (t[2] - t[1])
    curvature = (second_slope - first_slope) / (t[2] - t[0])
    return np.where(curvature > 0, (t[0] + t[1] - first_slope / curvature) / 2, np.nan)
