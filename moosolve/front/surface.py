"""Planning for three or more objectives.

Mixing neighbours of the known points in x gives a cloud that lies close to the front, at one evaluation
for each point. First the cloud's outliers are corrected, until they stop adding anything new. Then the
answer's points are picked from the cloud and corrected in turn.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from ..model.model import Model
from ..pareto import undominated
from ..points import Points
from ..search import children_of_a_front
from ..sqp import Goals, Role
from ..status import Status
from ..support.arrays import Array, changed, clip, combine, count, finite_rows, largest, norm
from .archive import Archive, dominated, scaled
from .hypervolume import climb, greedy_by_volume
from .purposes import Purpose
from .seeding import NEAR_RADIUS
from .spreading import DISTINCT, completed, evenly, farthest_first, nearest

RESOLUTION = 60  # a front is mapped as for this many points, even if fewer are wanted
DENSITY = 20  # points in the cloud for each point of the answer
CANDIDATES = 4  # of each kind in a round of growth, likewise
MOST_PARENTS = 200
MOST_GROWTH = 8  # rounds; there are always more than there are objectives
MOST_PLACINGS = 2  # rounds, of which the second follows only if the first has missed

# As multiples of the known points' spacing, and the share of the points that may exceed them:
NOVEL, NOVEL_SHARE = 2, 0.01  # from all earlier points; growth goes on
MISSED, MISSED_SHARE = 0.25, 0.05  # from where a point was wanted
SPACING_QUANTILE = 0.75

# In units of the known front's ranges:
FAR = 1e3  # a candidate this far out shows that a range was too small,
CLEAR_WIN = 0.05  # if it wins by this much elsewhere
LEAST_NOVELTY = 1e-3

OUTLIERS = 0.4  # corrected in each round of growth, as a share of the resolution
OUTLIERS_BY_DIFFERENCES = 0.17  # then a correction costs a hundred times a candidate
NEIGHBOURS = 3  # for each objective
MOST_MIXED = 3  # neighbours in one mixture
CONCENTRATION = 0.7  # of the mixtures' Dirichlet weights: below 1, to reach the cells' edges
EXTRAPOLATED = 0.5  # the share of the mixtures that point away from the neighbours during growth
NEARLY_FEASIBLE = 0.02  # of a constraint's spread over the candidates
MOSTLY_PROVEN = 0.8  # with this share certified, the others can be passed over


class Stage(Enum):
    GROWING = "growing"
    PLACING = "placing"
    DONE = "done"


@dataclass(frozen=True)
class SurfaceState:
    stage: Stage = Stage.GROWING
    rounds: int = 0  # of this stage
    wanted: Array = field(default_factory=lambda: np.empty(0))  # (k, m): where the answer's points should lie


class Surface:
    """An archive of two points or more, with its neighbourhoods. No range is taken to be below ``least_span``."""

    def __init__(self, archive: Archive, state: SurfaceState, spacing: str, least_span: Array) -> None:
        self.archive = archive
        self.X = archive.points.X
        self.state = state
        self.spacing = spacing
        self.Z, self.ideal, self.span = scaled(archive.points.F, least_span)
        self.m = len(self.span)

    def choose(self, n_points: int) -> Array:
        """The rows that are nearest to where the points should lie."""
        usable = _presentable(self.Z, self.archive.points, n_points)
        distance, rows = nearest(self.Z[usable], self._scaled(self.state.wanted.reshape(-1, self.m)))
        nearest_first = rows[np.argsort(distance[:, 0], kind="stable"), 0]
        return usable[completed(self.Z[usable], nearest_first, n_points)]

    def plan(self, n_points: int, model: Model, rng: np.random.Generator) -> tuple[list[Goals], SurfaceState, Array]:
        """The next goals, if any, and the objectives' ranges to solve them in."""
        state = changed(self.state, rounds=self.state.rounds + 1)
        resolution = max(n_points, RESOLUTION)
        if state.stage is Stage.GROWING:
            goals, widening = self._growth(model, rng, resolution)
            return goals, state, self.span * widening
        if state.stage is Stage.PLACING:
            goals, wanted = self._placements(model, rng, n_points, resolution)
            return goals, changed(state, wanted=self.ideal + self.span * wanted), self.span
        return [], self.state, self.span

    def review(self, after: Archive) -> SurfaceState:
        """Stop growing once a round adds little, and placing once the points have landed."""
        state = self.state
        Z = self._scaled(after.points.F)
        novelty = nearest(self.Z, Z)[0][:, 0]
        spacing = np.quantile(nearest(self.Z, self.Z, 2)[0][:, -1], SPACING_QUANTILE)
        if state.stage is Stage.GROWING:
            has_stopped = state.rounds > self.m and (novelty > NOVEL * spacing).mean() <= NOVEL_SHARE
            return SurfaceState(Stage.PLACING, 0, state.wanted) if has_stopped or state.rounds >= MOST_GROWTH else state
        if state.stage is Stage.PLACING and state.rounds < MOST_PLACINGS:
            if state.rounds == 0 or self.spacing == "hypervolume":
                return state
            if (nearest(Z, self._scaled(state.wanted))[0] > MISSED * spacing).mean() > MISSED_SHARE:
                return state
        return changed(state, stage=Stage.DONE)

    def _ends(self, model: Model) -> Array:
        """The rows that an answer should hold: each objective's best, and those at the window's ceilings."""
        ends = np.unique(self.Z.argmin(axis=0))
        if model.window is None:
            return ends
        return np.append(ends, np.setdiff1d(self.Z.argmax(axis=0)[model.window.ceiling < np.inf], ends))

    def _chosen(self, Z: Array, n_points: int, model: Model, rng: np.random.Generator) -> Array:
        """The rows of a cloud, which begins with the known points, that make the best answer."""
        ends = self._ends(model)[:n_points]
        return evenly(Z, ends, n_points) if self.spacing == "even" else greedy_by_volume(Z, ends, n_points, rng)

    def _growth(self, model: Model, rng: np.random.Generator, resolution: int) -> tuple[list[Goals], Array]:
        """Descent from the most novel candidates and to the boundary, and by what factor (m,) the ranges widen."""
        X = model.subproblems.project(self._candidates(model, rng, resolution))
        Z = self._values(model, X)
        rows = np.flatnonzero(self._is_competitive(Z))
        widening = self._widening(Z[rows])
        share = OUTLIERS_BY_DIFFERENCES if model.is_differenced else OUTLIERS
        rows = rows[farthest_first(Z[rows] / widening, self.Z / widening, int(share * resolution), LEAST_NOVELTY)]

        # Descent on some of the objectives ends on the front's boundary.
        starts = self.archive.take(rng.integers(len(self.X), size=2 * self.m))
        order = rng.random((2 * self.m, self.m)).argsort(axis=1)
        role = np.where(order <= rng.integers(1, self.m - 1, (len(order), 1)), Role.MINIMISE.value, Role.IGNORE.value)
        to_the_boundary = Goals.new(
            starts.points.X,
            self.m,
            role,
            tolerance=np.inf,
            radius=NEAR_RADIUS,
            label=Purpose.PROBE,
            curvature=starts.curvature,
        )
        return [self._descents(X[rows], Z[rows], Purpose.GROWTH), to_the_boundary], widening

    def _placements(
        self, model: Model, rng: np.random.Generator, n_points: int, resolution: int
    ) -> tuple[list[Goals], Array]:
        """Descent from the points of a dense cloud that make the best answer, and their scaled values."""
        X, expected, size = self._mixtures(rng, DENSITY * resolution, extrapolated=0.0)
        X = clip(X, model.domain.lower, model.domain.upper)
        Z = self._values(model, X)
        is_on_the_front = self._is_competitive(Z) & (norm(Z - expected) < size / 2)
        X = np.vstack([self.X, X[is_on_the_front]])
        Z = np.vstack([self.Z, Z[is_on_the_front]])

        rows = self._chosen(Z, n_points, model, rng)
        X, picked = X[rows], Z[rows]
        wanted = picked
        if self.spacing == "hypervolume" and self.m == 3:  # beyond that, exact volumes cost too much
            X, wanted = climb(
                lambda X: self._values(model, X),
                model.subproblems.project,
                X,
                picked,
                min(len(self._ends(model)), n_points),
                rng,
            )
        is_new = (rows >= len(self.Z)) | (wanted != picked).any(axis=1)
        return [self._descents(X[is_new], wanted[is_new], Purpose.PLACEMENT)] if is_new.any() else [], wanted

    def _candidates(self, model: Model, rng: np.random.Generator, count: int) -> Array:
        """Mixtures of neighbours, and the search's children, which find parts towards which no gradient points."""
        parents = self.archive.points.take(rng.permutation(len(self.X))[:MOST_PARENTS])
        bred = children_of_a_front(parents.X, parents.F, CANDIDATES * count, model, rng)
        return np.vstack([self._mixtures(rng, CANDIDATES * count, EXTRAPOLATED)[0], bred])

    def _mixtures(self, rng: np.random.Generator, count: int, extrapolated: float) -> tuple[Array, Array, Array]:
        """Affine mixtures of neighbours: their X, the same mixtures of Z, and the neighbourhoods' sizes."""
        corners, w, Z, size = self._mixing(rng, count, extrapolated)
        return self._mixed(corners, w), Z, size

    def _mixing(self, rng: np.random.Generator, count: int, extrapolated: float) -> tuple[Array, Array, Array, Array]:
        """The same, with the rows that are mixed and their shares in place of X."""
        distance, neighbours = nearest(self.Z, self.Z, NEIGHBOURS * self.m)
        size = distance.mean(axis=1)
        area = np.minimum(size, 2 * np.median(size)) ** 2
        parent = rng.choice(len(size), count, p=area / area.sum())
        picks = rng.integers(1, neighbours.shape[1], (count, min(self.m - 1, MOST_MIXED)))
        others = neighbours[parent[:, None], picks]
        corners = np.column_stack([parent, others])

        w = rng.dirichlet(np.full(corners.shape[1], CONCENTRATION), count)
        w[:, 1:] *= np.where(rng.random((count, 1)) < extrapolated, -rng.uniform(0, 2, (count, 1)), 1.0)
        w[:, 0] = 1 - w[:, 1:].sum(axis=1)
        return corners, w, combine(w, self.Z[corners]), norm(self.Z[others] - self.Z[parent][:, None]).max(axis=1)

    def _mixed(self, corners: Array, w: Array) -> Array:
        X = np.zeros((len(w), self.X.shape[1]))
        for share, corner in zip(w.T, corners.T, strict=True):
            X += share[:, None] * self.X[corner]
        return X

    def _scaled(self, F: Array) -> Array:
        return (F - self.ideal) / self.span

    def _values(self, model: Model, X: Array) -> Array:
        """Scaled values, or NaN where a point is clearly infeasible, or outside the window."""
        F = model.values(X)
        Z = self._scaled(F if model.window is None else np.where(model.window.holds(F)[:, None], F, np.nan))
        if model.nonlinear:
            c = model.joint_values(X)[:, model.m :][:, ~model.equality]
            spread = np.nan_to_num(c, posinf=0, neginf=0).std(axis=0)
            Z[~(c <= NEARLY_FEASIBLE * spread).all(axis=1)] = np.nan
        return np.where(finite_rows(Z)[:, None], Z, np.nan)

    def _is_competitive(self, Z: Array) -> Array:
        return undominated(np.vstack([self.Z, Z]), keep_copies=False)[len(self.Z) :]

    def _widening(self, Z: Array) -> Array:
        """Factors (m,) for the ranges, where Z shows that an objective is all but constant on the known part alone."""
        far = Z[(Z > FAR).any(axis=1)]
        reach = far[~dominated(far, by=self.Z - CLEAR_WIN)].max(axis=0, initial=0.0)
        return np.where(reach > FAR, reach, 1.0)

    def _descents(self, X: Array, Z: Array, purpose: Purpose) -> Goals:
        curvature = self.archive.curvature.take(nearest(self.Z, Z)[1][:, 0])
        return Goals.new(X, self.m, tolerance=np.inf, radius=NEAR_RADIUS, label=purpose, curvature=curvature)


def _presentable(Z: Array, points: Points, n_points: int) -> Array:
    """The rows to choose an answer from. Unproven ones, apart from ends, are passed over if others can stand in."""
    is_proven = points.status == Status.CONVERGED.value
    if not max(n_points, MOSTLY_PROVEN * len(Z)) <= count(is_proven) < len(Z):
        return np.arange(len(Z))
    return np.flatnonzero(is_proven | largest(Z < Z[is_proven].min(axis=0) - DISTINCT))
