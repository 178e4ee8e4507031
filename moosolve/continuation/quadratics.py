"""Objectives that prove to be convex quadratics, as matrices. All is in the variables' units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..model.model import Model
from ..support.arrays import Array, clip, generic_direction

EXACT = 1e-9  # relative: the error within which gradients are linear, and a Hessian is positive semidefinite
NUMBERS_PER_BATCH = 500_000


@dataclass(frozen=True)
class Quadratics:
    origin: Array  # (n,): the nearest point to 0 within the bounds, so that most variables stay there
    F: Array  # (m,): the values there,
    G: Array  # (m, n): and the gradients
    curved: Array  # the numbers of the objectives that are not linear,
    H: Array  # (·, n, n): and their Hessians

    @classmethod
    def measured(cls, model: Model) -> Quadratics | None:
        """From long steps, which lose no digits. Three Jacobians are enough to refuse most other functions."""
        n = model.domain.n
        origin, far, shares, (G, middle, end) = _along_a_line(model)
        if not _agree(middle, (G + end) / 2):
            return None

        curved = np.flatnonzero((end != G).any(axis=1))
        H = np.empty((len(curved), n, n))
        for j in np.array_split(np.arange(n), 1 + n * n // NUMBERS_PER_BATCH):
            J = model.jacobian(np.where(j[:, None] == np.arange(n), far, origin))
            H[:, j] = J.swapaxes(0, 1)[curved] * model.unit - G[curved, None]
        if not _agree(end[curved], G[curved] + shares @ H):
            return None
        H *= np.where(far != origin, model.unit / (far - origin), 0.0)[:, None] * (far != origin)
        is_convex = all(_is_positive_semidefinite(each) for each in H)
        return cls(origin / model.unit, model.values(origin[None])[0], G, curved, H) if is_convex else None

    def at(self, z: Array) -> tuple[Array, Array]:
        """The values (m,) and gradients (m, n)."""
        moved = (z != self.origin).nonzero()[0]
        step = z - self.origin
        G = self.G.copy()
        G[self.curved] += step[moved] @ self.H.take(moved, 1)
        return self.F + (self.G + G) @ step / 2, G

    def hessian(self, w: Array, variables: Array) -> Array:
        """Of the sum with weights (m,), on some variables."""
        block = self.H.take(variables, 1).take(variables, 2)
        return (w[self.curved] @ block.reshape(len(block), len(variables) ** 2)).reshape(block.shape[1:])


def are_linear(model: Model) -> bool:
    """Whether the objectives' gradients are the same all along a line."""
    gradients = _along_a_line(model)[-1]
    return bool((gradients == gradients[0]).all())


def _along_a_line(model: Model) -> tuple[Array, Array, Array, Array]:
    """Opposite corners of a box, the shares of it that a generic line crosses, and three Jacobians along that line."""
    domain = model.domain
    origin = clip(np.zeros(domain.n), domain.lower, domain.upper)
    up, down = (clip(origin + side * model.unit, domain.lower, domain.upper) for side in (1, -1))
    far = np.where(up - origin >= origin - down, up, down)
    shares = (1 + generic_direction(domain.n)) / 2
    return origin, far, shares, model.jacobian(origin + np.outer([0, 0.5, 1], shares * (far - origin))) * model.unit


def _agree(G: Array, expected: Array) -> bool:
    return bool((np.abs(G - expected).max(axis=1) <= EXACT * np.abs(G).max(axis=1)).all() and np.isfinite(G).all())


def _is_positive_semidefinite(H: Array) -> bool:
    try:
        np.linalg.cholesky(H + EXACT * np.abs(H).max() * np.eye(len(H)))
    except np.linalg.LinAlgError:
        return False
    return True
