"""Planning for two objectives, where the front is a curve with gaps.

Join the known points by straight lines, decide where on that polyline the answer's points should lie, and
ask for those that are missing. An interval in which a target was missed is taken for a gap and probed from
both ends, until it has filled in or its ends stand still. Position along the front is u = f1 − f2, scaled.
"""

from typing import Any

import numpy as np

from ..arrays import Array, clip, keep, norm, or_one
from ..model.evaluator import Evaluator
from ..points import Points
from .archive import completed, scaled
from .tasks import HOLD, Tasks, only

LEAST_RESOLUTION = 50  # a front is mapped with this many points, even if fewer are wanted
NEAR, AIM = 0.12, 0.04  # fractions of the spacing: near enough to keep, and how near to aim
SECANT_STEPS = 5
EDGE = 5e-5  # how far a piece's open end stays from being dominated
SETTLED = 2e-4  # a gap whose ends have moved less is not probed again


class Curve:
    """The polyline through a front. ``notes`` holds missed targets and probed intervals, in raw units."""

    def __init__(self, front: Points, notes: dict[str, Array], spacing: str) -> None:
        self.front, self.notes = front, notes
        self.Z, self.ideal, self.span = scaled(front.F)
        self.u = self.Z[:, 0] - self.Z[:, 1]
        step = np.abs(np.diff(self.Z, axis=0))
        self.chord = norm(step)
        # Hypervolume is lost in triangles between neighbours, which are equal at equal steps of this measure.
        self.measure = self.chord if spacing == "even" else np.sqrt(step[:, 0] * step[:, 1]) + 1e-3 * self.chord

        self.marks = notes.get("marks", np.empty((0, 3)))  # missed targets, each with its tolerance
        self.marked = self._interval(self._position(self.marks[:, :2]))
        self.broken = np.zeros(len(self.chord), bool)
        self.broken[self.marked] = True

    def choose(self, n_points: int) -> Array:
        """The rows that are nearest to where the points should lie."""
        wanted = self._wanted(n_points)
        return completed(self.Z, np.zeros(0, int) if wanted is None else self._nearest(wanted[0]), n_points)

    def plan(self, n_points: int, evaluator: Evaluator, rng: np.random.Generator) -> list[Tasks]:
        """The next tasks, if any. Updates ``notes``."""
        resolution, scale = max(n_points, LEAST_RESOLUTION), evaluator.scale
        h = self.chord[~self.broken].sum() / resolution or 1 / resolution
        leap = norm(np.diff(self.front.X, axis=0) / scale)
        speed = np.concatenate([[np.inf], leap / self.chord, [np.inf]])
        jumps = (speed[1:-1] > 5 * np.minimum(speed[:-2], speed[2:])) & (
            leap > 0.1 * norm(np.ptp(self.front.X, axis=0) / scale)
        )
        radius = clip(leap, 1e-3, 0.5)

        tasks = self._probes(np.flatnonzero(self.broken | (jumps & (self.chord < 3 * h))), h)
        placed = self._placements(evaluator, resolution, jumps, radius)
        if not tasks and not placed and n_points < resolution:
            placed = self._placements(evaluator, n_points, jumps, radius)
        self.notes["marks"] = self.marks
        return tasks + placed

    def review(self, front: Points) -> None:
        """Forget the targets that the new front has hit."""
        marks = self.notes["marks"]
        u, target = self._position(front.F), self._position(marks[:, :2])
        self.notes["marks"] = marks[np.abs(u[self._nearest(target, u)] - target) > marks[:, 2]]

    def _position(self, F: Array) -> Array:
        return (F - self.ideal) @ ((1, -1) / self.span)

    def _interval(self, u: Array) -> Array:
        return clip(np.searchsorted(self.u, u) - 1, 0, len(self.u) - 2)

    def _nearest(self, target: Array, u: Array | None = None) -> Array:
        u = self.u if u is None else u
        return np.searchsorted((u[1:] + u[:-1]) / 2, target)

    def _wanted(self, count: int) -> tuple[Array, Array] | None:
        """The positions of ``count`` points and the spacing at each, or None if the pieces' ends need more."""
        is_gap = self.broken & (self.chord > 0.3 * self.chord[~self.broken].sum() / max(count, LEAST_RESOLUTION))
        along = np.concatenate([[0.0], (self.measure * ~is_gap).cumsum()])
        first = np.concatenate([[0], np.flatnonzero(is_gap) + 1])
        last = np.append(first[1:] - 1, len(self.u) - 1)
        length = (along[last] - along[first]) * (self.u[last] - self.u[first] > 1e-3)
        steps = 1 * (length > 0)
        spare = count - len(first) - steps.sum()
        if spare < 0 or not length.any():
            return None
        # Share out the steps so that the sum of their squares is least.
        piece = np.arange(len(first)).repeat(
            extra := np.minimum(spare, (length / length.sum() * count).astype(int) + 2) * steps
        )
        nth = np.arange(len(piece)) - (extra.cumsum() - extra)[piece] + 1
        steps += np.bincount(piece[np.argsort(-(length[piece] ** 2) / (nth * (nth + 1)))[:spare]], minlength=len(first))

        piece = np.arange(len(first)).repeat(steps + 1)
        fraction = (np.arange(len(piece)) - ((steps + 1).cumsum() - steps - 1)[piece]) / or_one(steps)[piece]
        offset = np.concatenate([[0], is_gap.cumsum()])  # keeps the two ends of a gap apart
        u = np.interp(along[first][piece] + piece + fraction * length[piece], along + offset, self.u)
        apart = np.concatenate([[np.inf], u[1:] - u[:-1], [np.inf]])
        return u, np.minimum(apart[1:], apart[:-1])

    def _placements(self, evaluator: Evaluator, count: int, jumps: Array, radius: Array) -> list[Tasks]:
        if (wanted := self._wanted(count)) is None:
            return []
        u, spacing = (
            wanted[0],
            wanted[1] * (1.0 if count >= LEAST_RESOLUTION else count / 400),
        )  # few points show every error
        error = np.abs(self.u[self._nearest(u)] - u) / spacing * ~self.broken[self._interval(u)]
        if (error <= NEAR).all():
            return []
        j = self._interval(u)
        width = self.u[j + 1] - self.u[j]
        coarse = np.bincount(j)[j] > 4  # there the polyline is a guess, so a few rough points will do
        needed = (error > AIM) & ~(coarse & (np.arange(len(u)) % 2 == 0))
        u, j, slack = u[needed], j[needed], np.where(coarse, 0.25 * width, AIM * spacing)[needed]
        fraction = (u - self.u[j]) / width[needed]
        aim, lr = self._between(self.front.F, j, fraction), self.front.step[j]
        starts = self._starts(evaluator, j, fraction, np.minimum(slack, spacing[needed]))
        self.marks = np.vstack([self.marks, np.column_stack([aim, 1.2 * slack])])

        tasks = [Tasks.new(starts, 2, aim=aim, slack=slack, radius=radius[j], lr=lr)]
        if (across := jumps[j] & ~coarse[needed]).any():  # the better branch may be either one
            tasks += [self._from(j[across] + side, aim=aim[across], slack=slack[across]) for side in (0, 1)]
        return tasks

    def _starts(self, evaluator: Evaluator, j: Array, fraction: Array, slack: Array) -> Array:
        """Points between neighbours in x that lie at given fractions of the way between them in u.

        Values alone find them, far more cheaply than the corrector would. The secant method runs on
        log-odds, in which a power law at either end is a straight line.
        """
        width, goal = self.u[j + 1] - self.u[j], np.log(fraction / (1 - fraction))
        odds, best, least = goal.copy(), self._between(self.front.X, j, fraction), np.full(len(j), np.inf)
        rows, X, (last_odds, last_error) = np.arange(len(j)), best, np.full((2, len(j)), np.nan)
        for _ in range(SECANT_STEPS):
            reached = (self._position(evaluator.values(X)) - self.u[j[rows]]) / width[rows]
            miss = np.abs(reached - fraction[rows]) * width[rows]
            better = miss < least[rows]
            best[rows[better]], least[rows[better]] = X[better], miss[better]
            error = np.log(reached / (1 - reached)) - goal[rows]
            slope = (error - last_error) / (odds - last_odds)
            going = better & (miss > 0.8 * slack[rows]) & np.isfinite(error)
            if not going.any():
                break
            rows, last_odds, last_error, slope = keep(going, rows, odds, error, slope)
            odds = last_odds - last_error / np.where(slope > 0, slope, 1.0)
            X = self._between(self.front.X, j[rows], 1 / (1 + np.exp(-odds)))
        return best

    def _probes(self, suspects: Array, h: float) -> list[Tasks]:
        """From both ends of each suspect interval: as far as the branch goes, into it, and past it."""
        if len(suspects) == 0:
            return []
        F, probed = self.front.F, self.notes.get("probed", np.empty((0, 4)))
        ends = np.hstack([F[suspects], F[suspects + 1]])
        moved = np.abs((ends[:, None] - probed) / np.tile(self.span, 2)).max(axis=2).min(axis=1, initial=np.inf)
        self.notes["probed"] = np.vstack([probed, ends[moved > SETTLED]])
        tasks = []
        if len(j := suspects[(moved > SETTLED) & self.broken[suspects]]):
            corner = np.column_stack([F[j + 1, 0], F[j, 1]]) - EDGE * self.span
            tasks += [
                self._from(j + side, role=only(np.array([1 - side]), 2, HOLD), aim=corner, slack=EDGE / 2)
                for side in (0, 1)
            ]
        if len(j := suspects[moved > 2 * h]):
            inside, fraction = j.repeat(3), np.tile([0.25, 0.5, 0.75], len(j))
            aim, slack = self._between(F, inside, fraction), 0.1 * (self.u[inside + 1] - self.u[inside])
            fresh = np.column_stack([aim, 1.2 * slack])[self.broken[inside]]
            self.marks = np.vstack([self.marks[~np.isin(self.marked, j)], fresh])
            past, distance = j.repeat(3), np.tile([h, 4 * h, 16 * h], len(j))
            for side, sign in enumerate((1, -1)):
                u = clip(self.u[past + 1 - side] + sign * distance, -1.0, 1.0)
                beyond = np.column_stack([np.interp(u, self.u, column) for column in F.T])
                tasks.append(self._from(inside + side, aim=aim, slack=slack, scout=True))
                tasks.append(self._from(past + side, aim=beyond, slack=0.2 * distance, scout=True))
        return tasks

    def _from(self, rows: Array, **settings: Any) -> Tasks:
        return Tasks.new(self.front.X[rows], 2, radius=0.02, lr=self.front.step[rows], **settings)

    @staticmethod
    def _between(a: Array, j: Array, fraction: Array) -> Array:
        left, right = a.take(j, 0), a.take(j + 1, 0)
        return clip(left + fraction[:, None] * (right - left), np.minimum(left, right), np.maximum(left, right))
