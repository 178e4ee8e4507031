"""Planning for three or more objectives.

Mixing neighbours of the known points in x gives a cloud that lies close to the front, at one evaluation
for each point. First the cloud's outliers are corrected, until they stop adding anything new. Then the
answer's points are picked from the cloud and corrected in turn.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array, combine, finite_rows, norm
from ..model.evaluator import Evaluator
from ..pareto import undominated
from ..points import Points
from ..status import Status
from .archive import completed, dominated, farthest_first, nearest, scaled
from .hypervolume import climb, greedy_by_volume
from .tasks import IGNORE, LOWER, Tasks

LEAST_RESOLUTION = 60
DENSITY = 20  # points in the cloud for each point of the answer
LEAST_GROWTH, MOST_GROWTH = 3, 8  # rounds
PLACINGS = 2  # rounds, of which the second follows only if the first has missed
FAR, CLEAR_WIN = 1e3, 0.05  # in units of the known front's ranges
LLOYD_STEPS = 3  # more would pull the points further from the boundary


class Surface:
    """The neighbourhoods of a front. ``notes`` holds the stage, and where the answer's points should lie."""

    def __init__(self, front: Points, notes: dict[str, Array], spacing: str) -> None:
        self.front, self.notes, self.spacing = front, notes, spacing
        self.Z, self.ideal, self.span = scaled(front.F, notes.get("least_span", 0.0))
        self.m = front.F.shape[1]

    def choose(self, n_points: int) -> Array:
        """The rows that are nearest to where the points should lie."""
        # A point without a certificate is passed over if others can stand in for it.
        proven = self.front.status == Status.CONVERGED
        usable = np.arange(len(proven))
        if proven.sum() >= n_points and proven.mean() > 0.8:
            usable = np.flatnonzero(proven | (self.Z < self.Z[proven].min(axis=0) - 1e-6).any(axis=1))
        wanted = (self.notes.get("wanted", self.front.F[:0]) - self.ideal) / self.span
        distance, rows = nearest(self.Z[usable], wanted)
        return usable[completed(self.Z[usable], rows[np.argsort(distance[:, 0], kind="stable"), 0], n_points)]

    def plan(self, n_points: int, evaluator: Evaluator, rng: np.random.Generator) -> list[Tasks]:
        """The next tasks, if any. Updates ``notes``."""
        notes, resolution = self.notes, max(n_points, LEAST_RESOLUTION)
        if notes.setdefault("growth", np.array(0)) < MOST_GROWTH:
            notes["growth"], notes["placings"] = notes["growth"] + 1, np.array(0)
            return self._grow(evaluator, rng, resolution)
        if notes["placings"] >= PLACINGS:
            return []
        notes["placings"] = notes["placings"] + 1
        return self._place(evaluator, rng, n_points, resolution)

    def review(self, front: Points) -> None:
        """Stop growing once a round adds little, and placing once the points have landed."""
        notes, Z = self.notes, (front.F - self.ideal) / self.span
        distance = nearest(self.Z, Z)[0][:, 0]
        spacing = np.quantile(nearest(self.Z, self.Z, 2)[0][:, -1], 0.75)
        if notes["placings"] == 0:
            if notes["growth"] >= LEAST_GROWTH and (distance > 2 * spacing).mean() <= 0.01:
                notes["growth"] = np.array(MOST_GROWTH)
        elif (distance > 5 * spacing).any():  # a jump has found a new part
            notes["growth"] = np.array(MOST_GROWTH - 1)
        elif self.spacing == "even":
            missed = nearest(Z, (notes["wanted"] - self.ideal) / self.span)[0] > 0.25 * spacing
            notes["placings"] = notes["placings"] if missed.mean() > 0.05 else np.array(PLACINGS)

    def _mixtures(self, rng: np.random.Generator, count: int, reach: float) -> tuple[Array, Array, Array]:
        """Affine mixtures of neighbours: their X, the same mixtures of Z, and the neighbourhoods' sizes."""
        distance, neighbours = nearest(self.Z, self.Z, 3 * self.m)
        size = distance.mean(axis=1)
        odds = np.minimum(size, 2 * np.median(size)) ** 2
        parent = rng.choice(len(size), count, p=odds / odds.sum())
        others = neighbours[parent[:, None], rng.integers(1, neighbours.shape[1], (count, min(self.m - 1, 3)))]
        corners = np.column_stack([parent, others])
        w = rng.dirichlet(np.full(corners.shape[1], 0.7), count)
        w[:, 1:] *= np.where(rng.random((count, 1)) < reach, -rng.uniform(0, 2, (count, 1)), 1.0)
        w[:, 0] = 1 - w[:, 1:].sum(axis=1)
        X = np.zeros((count, self.front.X.shape[1]))
        for share, corner in zip(w.T, corners.T, strict=True):
            X += share[:, None] * self.front.X[corner]
        return X, combine(w, self.Z[corners]), norm(self.Z[others] - self.Z[parent][:, None]).max(axis=1)

    def _values(self, evaluator: Evaluator, X: Array) -> Array:
        """Scaled values, or NaN where a point is clearly infeasible."""
        Z = (evaluator.values(X) - self.ideal) / self.span
        if evaluator.nonlinear:
            c = evaluator.constraints(X)[:, ~evaluator.equality]
            spread = np.nan_to_num(c, posinf=0, neginf=0).std(axis=0)
            Z[~(c <= 0.02 * spread).all(axis=1)] = np.nan
        return np.where(finite_rows(Z)[:, None], Z, np.nan)

    def _competitive(self, Z: Array) -> Array:
        return undominated(np.vstack([self.Z, Z]), keep_copies=False)[len(self.Z) :]

    def _widened(self, Z: Array) -> Array:
        """Z in new units, where it shows that an objective has been all but constant on the known part alone."""
        far = Z[(Z > FAR).any(axis=1)]
        reach = far[~dominated(far, by=self.Z - CLEAR_WIN)].max(axis=0, initial=0.0)
        factor = np.where(reach > FAR, reach, 1.0)
        self.span, self.Z = self.span * factor, self.Z / factor
        return Z / factor

    def _grow(self, evaluator: Evaluator, rng: np.random.Generator, resolution: int) -> list[Tasks]:
        known, m, count = self.front.X, self.m, 2 * resolution
        a, b, c = known[rng.integers(len(known), size=(3, count))]
        crossed = np.where(rng.random(a.shape) < 0.5, a, b)
        stretched = a + rng.random((count, 1)) * (b - c)
        # One variable thrown far finds parts of the front towards which no gradient points.
        thrown, j = c.copy(), rng.integers(c.shape[1], size=count)
        thrown[np.arange(count), j] += rng.uniform(-1, 1, count) * evaluator.scale[j]
        mixed = self._mixtures(rng, 2 * count, 0.5)[0]
        X = evaluator.subproblems.project(np.vstack([mixed, crossed[::2], stretched[::2], thrown]))
        Z = self._values(evaluator, X)
        good = self._competitive(Z)
        X, Z = X[good], np.minimum(self._widened(Z[good]), 1.2)  # far out is no more novel, and more often junk
        share = 0.2 if evaluator.is_differenced else 0.4  # then a correction costs a hundred times a candidate
        outliers = farthest_first(Z, nearest(self.Z, Z)[0][:, 0] ** 2, int(share * resolution), 1e-3)

        # Descent on some of the objectives ends on the front's boundary.
        rows = rng.integers(len(known), size=2 * m)
        kept = rng.random((len(rows), m)).argsort(axis=1) <= rng.integers(1, m - 1, (len(rows), 1))
        role = np.where(kept, LOWER, IGNORE)
        edges = Tasks.new(known[rows], m, role, slack=np.inf, radius=0.1, lr=self.front.step[rows], scout=True)
        return [self._descents(X[outliers], Z[outliers]), edges]

    def _place(self, evaluator: Evaluator, rng: np.random.Generator, n_points: int, resolution: int) -> list[Tasks]:
        X, expected, size = self._mixtures(rng, DENSITY * resolution, 0.0)
        X = np.clip(X, evaluator.domain.lower, evaluator.domain.upper)
        Z = self._values(evaluator, X)
        good = self._competitive(Z) & (norm(Z - expected) < 0.5 * size)
        X, Z = np.vstack([self.front.X, X[good]]), np.vstack([self.Z, Z[good]])
        ends = np.unique(self.Z.argmin(axis=0))[:n_points]
        rows = evenly(Z, ends, n_points) if self.spacing == "even" else greedy_by_volume(Z, ends, n_points, rng)
        X, Z, is_new = X[rows], Z[rows], rows >= len(self.Z)
        if self.spacing == "hypervolume" and self.m == 3:
            before = Z
            X, Z = climb(lambda X: self._values(evaluator, X), evaluator.subproblems.project, X, Z, len(ends), rng)
            is_new |= (before != Z).any(axis=1)
        self.notes["wanted"] = self.ideal + self.span * Z
        return [self._descents(X[is_new], Z[is_new])] if is_new.any() else []

    def _descents(self, X: Array, Z: Array) -> Tasks:
        return Tasks.new(X, self.m, slack=np.inf, radius=0.1, lr=self.front.step[nearest(self.Z, Z)[1][:, 0]])


def evenly(Z: Array, ends: Array, count: int) -> Array:
    """Up to ``count`` rows that cover the cloud Z evenly, starting with ``ends``."""
    rows = np.append(ends, farthest_first(Z, nearest(Z[ends], Z)[0][:, 0] ** 2, count - len(ends), 1e-6)).astype(int)
    centers = Z[rows]
    for _ in range(LLOYD_STEPS):  # Lloyd's algorithm: each centre moves to the middle of its cell
        cell = nearest(centers, Z)[1][:, 0]
        members = np.bincount(cell, minlength=len(rows))[:, None]
        sums = np.column_stack([np.bincount(cell, column, len(rows)) for column in Z.T])
        centers[len(ends) :] = np.where(members > 0, sums / members, centers)[len(ends) :]
    return nearest(Z, centers)[1][:, 0]
