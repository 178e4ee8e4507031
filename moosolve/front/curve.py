"""Planning for two objectives, where the front is a curve with gaps.

Decide where on the polyline through the known points the answer's points should lie, and aim at those that are
missing. An interval in which an aim was missed is taken for a gap and probed from both ends, until it has filled
in or its ends stand still.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..model.model import Model
from ..sqp import Goals, Outcomes, Role, only, usual_augmentation
from ..status import Status
from ..support.arrays import Array, changed, count, keep
from .aims import EDGE, Aims, still_missed
from .archive import Archive
from .path import Path
from .polyline import Polyline, between, distances, nearest_position
from .predictor import predicted
from .purposes import Purpose
from .spreading import completed
from .survey import survey

RESOLUTION = 50  # a rugged front is mapped with this many points, even if fewer are wanted
SMOOTH_RESOLUTION = 16  # and any other with this many

# As shares of the spacing of the points:
NEAR = {"even": 0.12, "hypervolume": 0.06}  # a point this near its position is kept
AIM = 0.04  # how near a goal must come
STAND_IN = 1.5  # a proven point this near is preferred to an unproven one
NARROWEST_GAP = 0.3
WIDEST_BRANCH_CHANGE = 3
HOLE = 2  # a wider interval is reported unless it is proven to be a gap
NEW_GAP = 2  # a gap whose ends have moved by more is looked into afresh
PAST_AN_INTERVAL = np.array([1, 4, 16])  # where each of its branches is tried

# As shares of an interval:
INSIDE_A_GAP = np.array([0.25, 0.5, 0.75])
PROBE_TOLERANCE = 0.1
COARSE_TOLERANCE = 0.25

COARSE = 4  # in an interval with more positions than this the polyline is a guess
FEW_POINTS = 400  # k points are placed to k / this of the usual precision, since few points show every error
PREDICTION = 0.8  # of a goal's tolerance: how near its start should be
SETTLED = 2e-4  # a gap whose ends have moved less is not probed again
PROBE_RADIUS = 0.02  # small, so that a probe keeps to its own branch


@dataclass(frozen=True)
class CurveState:
    missed: Aims = field(default_factory=lambda: Aims(np.empty((0, 2)), np.empty(0), np.empty(0, bool)))
    probed: Array = field(default_factory=lambda: np.empty((0, 4)))  # the two ends of each interval when it was
    is_placing: bool = False  # whether the last goals were at the answer's own positions


class Curve:
    """An archive of two points or more, as a polyline with its gaps."""

    def __init__(self, archive: Archive, state: CurveState, spacing: str) -> None:
        self.archive = archive
        self.state = state
        self.spacing = spacing
        self.line = line = Polyline(archive.points.F)
        self.span = line.span
        self._missed_in = line.interval(line.position(state.missed.F))
        self._spreads: dict[int, Array | None] = {}
        self._is_broken = self._holding(self._missed_in)

    def choose(self, n_points: int) -> Array:
        """The rows that are nearest to where the points should lie."""
        u = self.line.u
        wanted = self._positions(n_points)
        if wanted is None:
            return completed(self.line.Z, np.zeros(0, int), n_points)
        rows = nearest_position(wanted, among=u)
        proven = np.flatnonzero(self.archive.points.status == Status.CONVERGED.value)
        if n_points <= len(proven) < len(u):
            stand_ins = proven[nearest_position(wanted, among=u[proven])]
            rows = np.where(np.abs(u[stand_ins] - wanted) < STAND_IN * self._step(n_points), stand_ins, rows)
            usable = np.union1d(proven, [0, *rows, len(u) - 1])  # the ends stay, proven or not
            return usable[completed(self.line.Z[usable], usable.searchsorted(rows), n_points)]
        return completed(self.line.Z, rows, n_points)

    def looks_rugged(self, model: Model) -> bool:
        """Whether there is a wide gap, or x jumps between close neighbours. Either shows local fronts."""
        is_narrow = self._is_narrow(self._step(RESOLUTION))
        return count(np.where(is_narrow, self._path(model).changes_branch, self._is_broken)) > 0

    def holes(self, n_points: int) -> int:
        """The number of wide intervals in which goals have failed, without showing that the front has a gap."""
        return count(self._is_broken & self.is_unexplained(HOLE * self._step(n_points)))

    def is_unexplained(self, width: float) -> Array:
        """The intervals that are wider, and not shown to be gaps."""
        is_gap = self._holding(self._missed_in[self.state.missed.is_refuted])
        return ~is_gap & (self.line.chord > width)

    def surveyed(self, model: Model, n_points: int, is_rugged: bool) -> Curve:
        """The curve with unproven points added, if values alone can fill in all that is still coarse."""
        resolution = _resolution(n_points, is_rugged)
        is_coarse = self._is_coarse(resolution)
        if model.nonlinear or not count(is_coarse) or not self._path(model).is_straight:
            return self
        archive, gaps = survey(model, self.archive, self.line, is_coarse, self._step(resolution))
        found = Aims(gaps, np.full(len(gaps), EDGE), np.zeros(len(gaps), bool))
        return Curve(archive, changed(self.state, missed=Aims.join([self.state.missed, found])), self.spacing)

    def plan(
        self, n_points: int, is_rugged: bool, is_searched: bool, pending: Array, model: Model
    ) -> tuple[list[Goals], CurveState]:
        """The next goals, if any. ``pending`` (j, 2) are the aims of goals that are still under way."""
        resolution = _resolution(n_points, is_rugged)
        step = self._step(resolution)
        path = self._path(model)
        suspects = self._is_broken | (path.changes_branch & self._is_narrow(step))
        probes, state = self._probes(suspects.nonzero()[0], step, is_searched or self._is_surveyed)
        if state.missed is not self.state.missed and not self._is_surveyed:  # the pieces' lengths are about to change
            return probes, changed(state, is_placing=False)

        is_closed = self._is_broken | self._holding(self.line.interval(self.line.position(pending)))
        aims = self._aims(
            model, n_points if is_searched or (self._is_surveyed and not is_rugged) else resolution, path, is_closed
        )
        if not (probes or aims or len(pending)) and n_points < resolution:
            aims = self._aims(model, n_points, path, is_closed)
        return probes + aims, changed(state, is_placing=not count(self._is_coarse(resolution)))

    @cached_property
    def _is_surveyed(self) -> bool:
        return count(self.archive.points.running) > 0

    def _path(self, model: Model) -> Path:
        return Path(self.archive.points.X / model.unit, self.line.chord)

    def _is_narrow(self, step: float) -> Array:
        return self.line.chord < WIDEST_BRANCH_CHANGE * step

    def _holding(self, intervals: Array) -> Array:
        return np.bincount(intervals, minlength=len(self.line.chord)) > 0

    def _step(self, k: int) -> float:
        """The usual distance between k points, or between `RESOLUTION` if that is more."""
        return float(self.line.chord @ ~self._is_broken or 1.0) / max(k, RESOLUTION)

    def _positions(self, k: int) -> Array | None:
        if k not in self._spreads:
            is_gap = self._is_broken & (self.line.chord > NARROWEST_GAP * self._step(k))
            self._spreads[k] = self.line.spread(k, is_gap, self.spacing)
        return self._spreads[k]

    def _is_coarse(self, k: int) -> Array:
        """The intervals in which so many of k points belong that the polyline is only a guess."""
        u = self._positions(k)
        return (
            np.bincount(np.zeros(0, int) if u is None else self.line.interval(u), minlength=len(self.line.chord))
            > COARSE
        )

    def _aims(self, model: Model, k: int, path: Path, is_closed: Array) -> list[Goals]:
        """Goals for those of k positions that have no point, each started between its neighbours."""
        line = self.line
        u = self._positions(k)
        if u is None:
            return []
        j = line.interval(u)
        apart = np.concatenate([[np.inf], u[1:] - u[:-1], [np.inf]])
        spacing = np.minimum(apart[1:], apart[:-1]) * (k / FEW_POINTS if k < RESOLUTION else 1.0)
        error = distances(u, to=line.u[~self.archive.points.running]) / spacing * ~is_closed[j]
        if not count(error > NEAR[self.spacing]):
            return []
        is_coarse = self._is_coarse(k)[j]  # there half as many rough points will do
        is_skipped = is_coarse & (np.arange(len(u)) % 2 == 0)
        u, j, spacing, is_coarse = keep((error > AIM) & ~is_skipped, u, j, spacing, is_coarse)

        width = line.u[j + 1] - line.u[j]
        fraction = (u - line.u[j]) / width
        roughly = width * np.minimum(COARSE_TOLERANCE, np.minimum(fraction, 1 - fraction) / 2)
        tolerance = np.where(is_coarse, roughly, AIM * spacing)
        aim = between(self.archive.points.F, j, fraction)
        starts = predicted(model, line, self.archive.points.X, j, fraction, PREDICTION * np.fmin(tolerance, spacing))
        goals = [
            Goals.new(
                starts,
                2,
                reference=aim,
                augmentation=usual_augmentation(model) * line.evenness[j],
                tolerance=tolerance,
                radius=path.leap[j],
                label=Purpose.AIM,
                curvature=self.archive.curvature.take(j + (fraction > 0.5)),
            )
        ]
        if count(across := path.changes_branch[j] & ~is_coarse):  # the better branch may be either one
            for side in (0, 1):
                goals.append(
                    self._from(j[across] + side, Purpose.AIM, reference=aim[across], tolerance=tolerance[across])
                )
        return goals

    def _probes(self, suspects: Array, step: float, is_explored: bool) -> tuple[list[Goals], CurveState]:
        """Goals from both ends of each suspect interval whose ends have moved since it was last probed."""
        if len(suspects) == 0:
            return [], self.state
        F = self.archive.points.F
        ends = np.hstack([F[suspects], F[suspects + 1]])
        distances = np.abs((ends[:, None] - self.state.probed) / np.tile(self.span, 2)).max(axis=2)
        moved = distances.min(axis=1, initial=np.inf)
        state = changed(self.state, probed=np.vstack([self.state.probed, ends[moved > SETTLED]]))

        goals = []
        is_proven = self.archive.points.status != Status.STALLED.value  # else an edge would only creep
        has_an_edge = self._is_broken & (is_proven[1:] | is_proven[:-1])
        if len(unsettled := suspects[(moved > SETTLED) & has_an_edge[suspects]]):
            goals += self.edges(unsettled)
        if len(new := suspects[moved > NEW_GAP * step]) and not is_explored:  # values have looked there
            probes, missed = self._inside(new)
            goals += probes + self._past(new, step)
            state = changed(state, missed=missed)
        return goals, state

    def edges(self, j: Array) -> list[Goals]:
        """Push the piece on either side of each gap as far as it goes without being dominated by the other."""
        F = self.archive.points.F
        corner = np.column_stack([F[j + 1, 0], F[j, 1]]) - EDGE * self.span
        roles = only(np.array([1, 0]), 2, Role.LIMIT)
        return [
            self._from(j + side, Purpose.EDGE, role=roles[side], reference=corner, tolerance=EDGE / 2)
            for side in (0, 1)
        ]

    def _inside(self, new: Array) -> tuple[list[Goals], Aims]:
        """Try each branch inside the intervals. These aims replace those missed there before."""
        F, u = self.archive.points.F, self.line.u
        j = new.repeat(len(INSIDE_A_GAP))
        inside = between(F, j, np.tile(INSIDE_A_GAP, len(new)))
        tolerance = PROBE_TOLERANCE * (u[j + 1] - u[j])
        goals = [self._from(j + side, Purpose.PROBE, reference=inside, tolerance=tolerance) for side in (0, 1)]

        missed = self.state.missed
        is_refuted = self._holding(self._missed_in[missed.is_refuted])[j]
        renewed = Aims(inside, tolerance, is_refuted).take(self._is_broken[j])
        return goals, Aims.join([missed.take(~self._holding(new)[self._missed_in]), renewed])

    def _past(self, new: Array, step: float) -> list[Goals]:
        """Try each branch beyond the intervals, in case it is the better one there too."""
        F, u = self.archive.points.F, self.line.u
        j = new.repeat(len(PAST_AN_INTERVAL))
        distance = step * np.tile(PAST_AN_INTERVAL, len(new))
        tolerance = 2 * PROBE_TOLERANCE * distance
        goals = []
        for side, past in enumerate((u[j + 1] + distance, u[j] - distance)):
            beyond = np.column_stack([np.interp(past, u, column) for column in F.T])
            goals.append(self._from(j + side, Purpose.PROBE, reference=beyond, tolerance=tolerance))
        return goals

    def _from(self, rows: Array, purpose: Purpose, **settings: Any) -> Goals:
        X = self.archive.points.X[rows]
        curvature = self.archive.curvature.take(rows)
        return Goals.new(X, 2, radius=PROBE_RADIUS, label=purpose, curvature=curvature, **settings)

    def review(self, outcomes: Outcomes, after: Archive) -> CurveState:
        return changed(self.state, missed=still_missed(self.state.missed, outcomes, self.line, after.points.F))


def _resolution(n_points: int, is_rugged: bool) -> int:
    return max(n_points, RESOLUTION if is_rugged else SMOOTH_RESOLUTION)
