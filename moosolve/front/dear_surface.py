"""Planning a surface whose points are dear, with few more goals than the answer has points.

A mixture of known points is not evaluated. The same mixture of their values stands for it, and a goal aims there.
"""

import numpy as np

from ..model.model import Model
from ..sqp import Goals, Role
from ..support.arrays import Array, changed, combine
from .archive import Archive
from .purposes import Purpose
from .spreading import farthest_first, nearest, tour
from .surface import DENSITY, EXTRAPOLATED, LEAST_NOVELTY, RESOLUTION, Stage, Surface, SurfaceState
from .window import has_a_floor_on_a_surface

GROWTH_ROUNDS, MOST_PLACINGS = 3, 3  # a second placing follows only if there are too few points
ENVELOPE = 6  # of so many mixtures that lie above each other, the lowest is kept
OUTLIERS = 0.1  # in each round of growth, as a share of the points
TOLERANCE, NEAR = 0.1, 0.35  # of the spacing: how near a goal must come, and a known point to be kept


class DearSurface(Surface):
    def review(self, after: Archive) -> SurfaceState:
        state = self.state
        if state.stage is Stage.GROWING:
            return state if state.rounds < GROWTH_ROUNDS else SurfaceState(Stage.PLACING, 0, state.wanted)
        is_short = len(after.points.X) < len(state.wanted) and state.rounds < MOST_PLACINGS
        return state if is_short else changed(state, stage=Stage.DONE)

    def plan(self, n_points: int, model: Model, rng: np.random.Generator) -> tuple[list[Goals], SurfaceState, Array]:
        """Goals at the most novel mixtures and on the boundary, or at the mixtures that make the best answer."""
        if self.state.stage is Stage.DONE:
            return [], self.state, self.span
        state = changed(self.state, rounds=self.state.rounds + 1)
        is_growing = state.stage is Stage.GROWING
        corners, w, Z = self._envelope(rng, DENSITY * max(n_points, RESOLUTION))
        if is_growing and has_a_floor_on_a_surface(model).any():  # goals to the boundary would sink through it
            corners, w, Z, _ = self._mixing(rng, len(Z), EXTRAPOLATED)
            w = np.maximum(w, 0.0) / np.maximum(w, 0.0).sum(axis=1, keepdims=True)
        if is_growing:
            rows = farthest_first(Z, self.Z, max(int(OUTLIERS * n_points), 2 * self.m), LEAST_NOVELTY)
        else:
            cloud = np.vstack([self.Z, Z])
            chosen = self._chosen(cloud, n_points, model, rng)
            state = changed(state, wanted=self.ideal + self.span * cloud[chosen])
            rows = chosen[chosen >= len(self.Z)] - len(self.Z)
            rows = rows[nearest(self.Z, Z[rows])[0][:, 0] > NEAR * _spacing(cloud[chosen])]
        rows = rows[tour(Z[rows])]
        X = self._mixed(corners[rows], w[rows])
        reference = self.ideal + self.span * Z[rows]
        tolerance = TOLERANCE * _spacing(Z[rows]) if len(rows) > 1 else 0.0
        goals = Goals.new(X, self.m, reference=reference, tolerance=tolerance, label=Purpose.PLACEMENT)
        return [goals] * (len(rows) > 0) + ([self._aimed_at_the_boundary(rng)] if is_growing else []), state, self.span

    def _envelope(self, rng: np.random.Generator, count: int) -> tuple[Array, Array, Array]:
        """Mixtures of neighbours, and of any points where those leave a hole: their corners, shares and values."""
        near, w, _, _ = self._mixing(rng, count, extrapolated=0.0)
        corners = np.vstack([near, rng.integers(len(self.Z), size=near.shape)])
        w = np.vstack([w, rng.dirichlet(np.ones(w.shape[1]), count)])
        Z = combine(w, self.Z[corners])
        along = Z - Z.mean(axis=1, keepdims=True)  # the place on the front at which a goal would land
        around = nearest(along, along, ENVELOPE)[1]
        lowest = np.unique(around[np.arange(len(Z)), Z.sum(axis=1)[around].argmin(axis=1)])
        return corners[lowest], w[lowest], Z[lowest]

    def _aimed_at_the_boundary(self, rng: np.random.Generator) -> Goals:
        """Goals that each ignore one objective, from between the known points that are best in two of the others."""
        ignored = np.tile(np.arange(self.m), min(self.state.rounds + 1, 2))
        pairs = (ignored[:, None] + 1 + rng.random((len(ignored), self.m - 1)).argsort(axis=1)[:, :2]) % self.m
        corners = self.Z.argmin(axis=0)[pairs]
        w = rng.dirichlet([3, 3], len(ignored))
        role = np.where(np.arange(self.m) == ignored[:, None], Role.IGNORE.value, Role.MINIMISE.value)
        reference = self.ideal + self.span * combine(w, self.Z[corners])
        return Goals.new(self._mixed(corners, w), self.m, role, reference, tolerance=TOLERANCE, label=Purpose.PROBE)


def _spacing(Z: Array) -> float:
    return float(np.median(nearest(Z, Z, 2)[0][:, -1]))
