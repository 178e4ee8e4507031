"""The derivatives at one point, with the constraints' kept sparse."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..support.arrays import Array
from ..support.triplets import Triplets
from .differences import Order
from .model import Model
from .nonlinear import Nonlinear


def sparse_jacobian(model: Model, x: Array, values: Array, order: Order) -> tuple[Array, Triplets]:
    """The gradients (m, n) of F, and those of the r − m constraints, at a point with these values (r,)."""
    simulation, m = model.simulation, model.m
    if not model.nonlinear or model.has_no_derivatives:
        J = model.joint_jacobian(x[None], values[None], order)[0]
        return J[:m], Triplets.of(J[m:])
    if model.lacks_gradients:
        differenced = model.differenced(x[None], values[None], order)[0]
        own = Triplets.of(differenced[: simulation.layout.width])
    else:
        own = own_matrix(model, x)
    is_objective = np.arange(own.height) < m
    blocks = [own.rows(~is_objective)]
    for c, rows in zip(simulation.constraints, simulation.rows, strict=True):
        is_known = model.lacks_gradients and c.jac is None
        blocks.append(Triplets.of(differenced[rows]) if is_known else constraint_matrix(model, c, x, order))
    return model.mended(x[None], own.rows(is_objective).dense(len(x))[None], model.raw_jacobian)[0], Triplets.stack(
        blocks
    )


def own_matrix(model: Model, x: Array) -> Triplets:
    """What ``jac`` gives. It can be large only if ``fun`` returns constraints."""
    simulation = model.simulation
    jac, layout = simulation.jac, simulation.layout
    assert jac is not None
    if jac.vectorized or layout.width == layout.m:
        return Triplets.of(model.own_gradients(x[None])[0])
    returned = model.call(jac, x)
    model.budget.njev += 1
    if not isinstance(returned, Mapping):
        return _matrix(returned, layout.width, len(x), "the Jacobian").scaled(rows=simulation.signs)
    heights = [height for height in (layout.m, layout.inequalities, layout.equalities) if height]
    jac.require(returned, layout.keys)
    parts = [_matrix(returned[key], h, len(x), f"jac's {key!r}") for key, h in zip(layout.keys, heights, strict=True)]
    return Triplets.stack(parts).scaled(rows=simulation.signs)


def constraint_matrix(model: Model, c: Nonlinear, x: Array, order: Order = Order.SECOND) -> Triplets:
    if c.jac is None or c.jac.vectorized:
        return Triplets.of(model.constraint_gradients(c, x[None], order)[0])
    return c.sparse_gradients(_matrix(model.call(c.jac, x), c.outputs, len(x), c.jac.name))


def _matrix(returned: Any, height: int, n: int, name: str) -> Triplets:
    matrix = returned if hasattr(returned, "tocoo") else np.atleast_2d(np.asarray(returned, float))
    if matrix.shape != (height, n):
        raise ValueError(f"{name} must have shape {(height, n)}, not {matrix.shape}")
    return Triplets.of(matrix)
