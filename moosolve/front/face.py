"""The face on which a proximal step has landed, and conjugate gradients on it. All in scaled variables."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Batch, apply, combine, dot, keep, norm

MOST_STEPS = 100
MOST_NUMBERS = 4_000_000  # in the residuals that are kept for reorthogonalisation


@dataclass
class Face(Batch):
    """The moves of the free variables under which the active rows stay active.

    The lowered rows may change together, so each is taken relative to the heaviest one.
    """

    free: Array  # (k, n)
    basis: Array  # (k, a, n): orthonormal or zero, across the face
    reading: Array  # (k, a, r): turns the rows' values into distances from the face

    @classmethod
    def of(cls, normals: Array, free: Array, share: Array, w: Array) -> "Face":
        """From the rows' gradients (k, r, n), shares and multipliers."""
        (k, r, n), identity = normals.shape, np.eye(w.shape[1])
        main = (w * share).argmax(axis=1)
        relative = (identity - share[:, :, None] * identity.take(main, 0)[:, None]) * (w != 0)[:, :, None]
        # Bring the rows that are left to the front, then orthonormalise them, keeping track of how.
        left_over = dot(relative, relative) > 0
        order = (~left_over).argsort(axis=1)[:, : 1 if r == 2 else left_over.sum(axis=1).max()]
        relative = relative[np.arange(k)[:, None], order]
        both = np.concatenate([relative @ normals * free[:, None], relative], axis=2)
        lengths = norm(both[:, :, :n])
        for i in range(order.shape[1]):
            for _ in range(2 if i else 0):
                both[:, i] -= combine(apply(both[:, :i, :n], both[:, i, :n]), both[:, :i])
            left = norm(both[:, i, :n])
            both[:, i] *= np.where(left > 1e-7 * lengths[:, i], 1 / left, 0.0)[:, None]
        return cls(free, both[:, :, :n], both[:, :, n:])

    def has_room(self) -> Array:
        """Which faces (k,) are more than a point."""
        return self.free.sum(axis=1) > dot(self.basis, self.basis).sum(axis=1) + 0.5

    def along(self, v: Array) -> Array:
        """The part of v (k, n) that stays on the face."""
        v = v * self.free
        return v - combine(apply(self.basis, v), self.basis)

    def restoring(self, values: Array) -> Array:
        """The shortest move (k, n) onto the face from where the first rows have these values."""
        return -combine(apply(self.reading[:, :, : values.shape[1]], values), self.basis)


def conjugate_gradients(
    hessian: Callable[[Array, Array], Array], face: Face, gradient: Array, radius: Array, forcing: Array
) -> Array:
    """Minimise ``gradient·u + u·Hu / 2`` on the face, within ``|u| ≤ radius`` in each variable (Steihaug).

    ``hessian(rows, v)`` gives Hv. A point stops when its residual has shrunk by the factor ``forcing``.
    """
    answer, size = np.zeros(gradient.shape), dot(gradient, gradient)
    going, live, enough = size > 0, np.arange(len(size)), forcing**2 * size
    u, p, residual, before, past = answer, answer, -gradient, size, gradient[:, None][:, :0]
    for _ in range(MOST_STEPS):
        if (count := np.count_nonzero(going)) == 0:
            break
        if count < len(going):
            face = face.take(going)
            live, radius, enough, u, p, residual, size, before, past = keep(
                going, live, radius, enough, u, p, residual, size, before, past
            )
        p = residual + (size / before)[:, None] * p
        if past.size < MOST_NUMBERS:
            past = np.concatenate([past, (residual / np.sqrt(size)[:, None])[:, None]], axis=1)

        Hp = hessian(live, p)
        curvature = dot(p, Hp)
        edge = np.fmin.reduce((radius[:, None] - u * np.sign(p)) / np.abs(p), axis=1)
        alpha = np.where(curvature > 0, np.minimum(size / curvature, edge), edge)
        answer[live] = u = u + alpha[:, None] * p

        residual = face.along(residual - alpha[:, None] * Hp)
        residual -= combine(apply(past, residual), past)  # without this, rounding costs many steps
        size, before = dot(residual, residual), size
        going = (alpha < edge) & (size > enough)
    return answer
