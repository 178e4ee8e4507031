"""Curvature: a Newton step on the face where a proximal step has landed.

The proximal step tells which bounds, kinks and rows are active. Conjugate gradients then minimise the
quadratic model of the Lagrangian over what is left free. Hessians enter only through differences of
gradients, so memory is linear in n. Everything here is in scaled variables.
"""

from collections.abc import Callable

import numpy as np

from ..arrays import Array, apply, clip, combine, dot, norm, or_one

MOST_STEPS = 60
MOST_NUMBERS = 4_000_000  # in the residuals that are kept for reorthogonalisation


def active_basis(normals: Array, share: Array, w: Array, active: Array) -> tuple[Array, Array]:
    """An orthonormal basis (k, r, n) of the moves that would part the active rows, and all rows' rates.

    The objectives' rows may change together, so each is taken relative to the heaviest one.
    """
    at = np.arange(len(w))
    main = (w * share).argmax(axis=1)
    relative = normals - share[:, :, None] * normals[at, main][:, None]
    basis = relative * active[:, :, None]
    used = np.flatnonzero(basis.any(axis=(0, 2)))
    basis = basis[:, used]
    lengths = norm(basis)
    for i in range(len(used)):
        if i:
            basis[:, i] -= combine(apply(basis[:, :i], basis[:, i]), basis[:, :i])
        left = norm(basis[:, i])
        basis[:, i] *= np.where(left > 1e-7 * lengths[:, i], 1 / left, 0.0)[:, None]
    return basis, relative


def tangent(basis: Array, free: Array, v: Array) -> Array:
    """The part of v (k, n) that stays on the face."""
    v = v * free
    return v - combine(apply(basis, v), basis)


def conjugate_gradients(
    hessian: Callable[[Array, Array], Array],
    basis: Array,
    free: Array,
    gradient: Array,
    radius: Array,
    accuracy: Array,
) -> Array:
    """Minimise ``gradient·u + u·Hu / 2`` on the face, within ``|u| ≤ radius`` in each variable (Steihaug).

    ``hessian(rows, v)`` gives Hv. A point stops when its residual has norm ``accuracy``.
    """
    k, n = gradient.shape
    answer, live = np.zeros((k, n)), np.flatnonzero(norm(gradient) > accuracy)
    basis, free, residual, radius, accuracy = (a[live] for a in (basis, free, -gradient, radius, accuracy))
    u, p, size = np.zeros_like(residual), residual, dot(residual, residual)
    past = (residual / np.sqrt(size)[:, None])[:, None]
    for _ in range(MOST_STEPS if len(live) else 0):
        Hp = tangent(basis, free, hessian(live, p))
        curvature = dot(p, Hp)
        edge = np.fmin.reduce((radius[:, None] - u * np.sign(p)) / np.abs(p), axis=1)
        alpha = np.where(curvature > 0, np.minimum(size / curvature, edge), edge)
        answer[live] = u = u + alpha[:, None] * p

        residual = residual - alpha[:, None] * Hp
        residual -= combine(apply(past, residual), past)  # without this, rounding costs many steps
        size, before = dot(residual, residual), size
        going = (alpha < edge) & (size > accuracy**2)
        if not going.any():
            break
        if not going.all():
            live, basis, free, radius, accuracy, u, p, residual, size, before, past = (
                a[going] for a in (live, basis, free, radius, accuracy, u, p, residual, size, before, past)
            )
        p = tangent(basis, free, residual + (size / before)[:, None] * p)
        if past.size < MOST_NUMBERS:
            past = np.concatenate([past, (residual / np.sqrt(size)[:, None])[:, None]], axis=1)
    return answer


def until_crossing(relative: Array, room: Array, u: Array) -> Array:
    """u (k, n), cut where it would take an inactive row past the ``room`` (k, r) that it has."""
    rate = apply(relative, u)
    return u * clip(np.where(rate > 0, room / or_one(rate), 1.0).min(axis=1), 0.0, 1.0)[:, None]
