"""Planning for two objectives, where the front is a curve with gaps.

Decide where on the polyline through the known points the answer's points should lie, and ask for those that
are missing. An interval in which an aim was missed is taken for a gap and probed from both ends, until it has
filled in or its ends stand still.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Array, clip, count, keep, norm
from ..model.evaluator import Evaluator
from ..points import Points
from .archive import completed
from .polyline import Polyline, between, nearest_position
from .tasks import HOLD, Tasks, only

LEAST_RESOLUTION = 50  # a front is mapped with this many points, even if fewer are wanted
NEAR, AIM = 0.12, 0.04  # fractions of the spacing: near enough to keep, and how near to aim
SECANT_STEPS = 5
EDGE = 5e-5  # how far a piece's open end stays from being dominated
SETTLED = 2e-4  # a gap whose ends have moved less is not probed again


class Curve:
    """``notes`` holds the aims that were missed and the intervals that were probed, in the objectives' units."""

    def __init__(self, front: Points, notes: dict[str, Array], spacing: str) -> None:
        self.front, self.notes, self.spacing = front, notes, spacing
        self.line = line = Polyline(front.F)
        self.span = line.span
        self.missed = notes.get("missed", np.empty((0, 3)))  # each aim, and how near a point had to come
        self.missed_in = line.interval(line.position(self.missed[:, :2]))
        self.broken = np.bincount(self.missed_in, minlength=len(line.chord)) > 0

    def choose(self, n_points: int) -> Array:
        """The rows that are nearest to where the points should lie."""
        wanted = self._wanted(n_points)
        rows = np.zeros(0, int) if wanted is None else nearest_position(self.line.u, wanted)
        return completed(self.line.Z, rows, n_points)

    def plan(self, n_points: int, evaluator: Evaluator, rng: np.random.Generator) -> list[Tasks]:
        """The next tasks, if any. Updates ``notes``."""
        X, chord, resolution = self.front.X / evaluator.scale, self.line.chord, max(n_points, LEAST_RESOLUTION)
        leap, h = norm(X[1:] - X[:-1]), self._usual_step(resolution)
        speed = np.concatenate([[np.inf], leap / chord, [np.inf]])
        jumps = (speed[1:-1] > 5 * np.minimum(speed[:-2], speed[2:])) & (leap > 0.1 * norm(np.ptp(X, axis=0)))
        radius = clip(leap, 1e-3, 0.5)

        tasks = self._probes((self.broken | (jumps & (chord < 3 * h))).nonzero()[0], h)
        tasks += self._placements(evaluator, resolution, jumps, radius)
        if not tasks and n_points < resolution:
            tasks = self._placements(evaluator, n_points, jumps, radius)
        self.notes["missed"] = self.missed  # until `review` finds otherwise
        return tasks

    def review(self, front: Points) -> None:
        """Forget the aims that the new front has hit."""
        missed = self.notes["missed"]
        u, aims = self.line.position(front.F), self.line.position(missed[:, :2])
        self.notes["missed"] = missed[np.abs(u[nearest_position(u, aims)] - aims) > missed[:, 2]]

    def _usual_step(self, k: int) -> float:
        return float(self.line.chord @ ~self.broken or 1.0) / max(k, LEAST_RESOLUTION)

    def _wanted(self, k: int) -> Array | None:
        return self.line.spread(k, self.broken & (self.line.chord > 0.3 * self._usual_step(k)), self.spacing)

    def _placements(self, evaluator: Evaluator, k: int, jumps: Array, radius: Array) -> list[Tasks]:
        """Tasks for those of k positions that have no point, each started between its neighbours."""
        if (u := self._wanted(k)) is None:
            return []
        apart, known, j = np.concatenate([[np.inf], u[1:] - u[:-1], [np.inf]]), self.line.u, self.line.interval(u)
        spacing = np.minimum(apart[1:], apart[:-1])
        if k < LEAST_RESOLUTION:  # few points show every error
            spacing *= k / 400
        error = np.abs(known[nearest_position(known, u)] - u) / spacing * ~self.broken[j]
        if not count(error > NEAR):
            return []
        coarse = np.bincount(j)[j] > 4  # there the polyline is a guess, so half as many rough points will do
        u, j, spacing, coarse = keep((error > AIM) & ~(coarse & (np.arange(len(u)) % 2 == 0)), u, j, spacing, coarse)
        width = known[j + 1] - known[j]
        fraction, slack = (u - known[j]) / width, np.where(coarse, 0.25 * width, AIM * spacing)
        aim, starts = between(self.front.F, j, fraction), self._starts(evaluator, j, fraction, np.fmin(slack, spacing))
        self.missed = np.vstack([self.missed, np.column_stack([aim, 1.2 * slack])])

        tasks = [Tasks.new(starts, 2, aim=aim, slack=slack, radius=radius[j], lr=self.front.step[j])]
        if count(across := jumps[j] & ~coarse):  # the better branch may be either one
            tasks += [self._from(j[across] + side, aim=aim[across], slack=slack[across]) for side in (0, 1)]
        return tasks

    def _starts(self, evaluator: Evaluator, j: Array, fraction: Array, slack: Array) -> Array:
        """Points between neighbours in x that lie at given fractions of the way between them in u.

        Values alone find them, far more cheaply than the corrector would. The secant method runs on
        log-odds, in which a power law at either end is a straight line.
        """
        left, width = self.line.u[j], self.line.u[j + 1] - self.line.u[j]
        odds = goal = np.log(fraction / (1 - fraction))
        X = best = between(self.front.X, j, fraction)
        rows, least, (last_odds, last_error) = np.arange(len(j)), np.full(len(j), np.inf), np.full((2, len(j)), np.nan)
        for _ in range(SECANT_STEPS):
            reached = (self.line.position(evaluator.values(X)) - left[rows]) / width[rows]
            miss = np.abs(reached - fraction[rows]) * width[rows]
            better = miss < least[rows]
            best[rows[better]], least[rows[better]] = X[better], miss[better]
            error = np.log(reached / (1 - reached)) - goal[rows]
            going = better & (miss > 0.8 * slack[rows]) & np.isfinite(error)
            if not count(going):
                break
            slope = (error - last_error) / (odds - last_odds)
            rows, last_odds, last_error, slope = keep(going, rows, odds, error, slope)
            odds = last_odds - last_error / np.where(slope > 0, slope, 1.0)
            X = between(self.front.X, j[rows], 1 / (1 + np.exp(-odds)))
        return best

    def _probes(self, suspects: Array, h: float) -> list[Tasks]:
        """Tasks from both ends of each suspect interval: as far as the branch goes, into the interval, and past it."""
        if len(suspects) == 0:
            return []
        F, u, probed = self.front.F, self.line.u, self.notes.get("probed", np.empty((0, 4)))
        ends = np.hstack([F[suspects], F[suspects + 1]])
        moved = np.abs((ends[:, None] - probed) / np.tile(self.span, 2)).max(axis=2).min(axis=1, initial=np.inf)
        self.notes["probed"] = np.vstack([probed, ends[moved > SETTLED]])
        tasks = []
        if len(j := suspects[(moved > SETTLED) & self.broken[suspects]]):
            corner = np.column_stack([F[j + 1, 0], F[j, 1]]) - EDGE * self.span
            for side, role in enumerate(only(np.array([1, 0]), 2, HOLD)):
                tasks.append(self._from(j + side, role=role, aim=corner, slack=EDGE / 2))
        if len(new := suspects[moved > 2 * h]):
            j, distance = new.repeat(3), np.tile([h, 4 * h, 16 * h], len(new))
            inside, slack = between(F, j, np.tile([0.25, 0.5, 0.75], len(new))), 0.1 * (u[j + 1] - u[j])
            aims = np.column_stack([inside, 1.2 * slack])[self.broken[j]]
            self.missed = np.vstack([self.missed[~np.isin(self.missed_in, new)], aims])
            for side, past in enumerate((u[j + 1] + distance, u[j] - distance)):
                beyond = np.column_stack([np.interp(past, u, column) for column in F.T])
                tasks.append(self._from(j + side, aim=inside, slack=slack, scout=True))
                tasks.append(self._from(j + side, aim=beyond, slack=0.2 * distance, scout=True))
        return tasks

    def _from(self, rows: Array, **settings: Any) -> Tasks:
        return Tasks.new(self.front.X[rows], 2, radius=0.02, lr=self.front.step[rows], **settings)
