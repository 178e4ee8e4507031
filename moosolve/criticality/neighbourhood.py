"""How the gradients change around a point, from one more Jacobian. This tells how near is near."""

from dataclasses import dataclass

import numpy as np

from ..model.differences import Order
from ..model.model import Model
from ..support.arrays import SINGLE, Array, Batch, clip, generic_direction, norm, smallest

NEARBY = 0.05  # of each variable's length: the widest neighbourhood
NEARBY_IN_SINGLE = 12.0  # the same for a function in single precision, which cannot see x so finely
LEAST_SHARE = 1e-3  # of that: the narrowest, which is for a point where every gradient vanishes


def nearby(model: Model) -> float:
    return NEARBY_IN_SINGLE if model.noise.precision == SINGLE else NEARBY


def unblocked(model: Model, X: Array, J: Array) -> Array:
    """The entries of J (k, r, n) along which a function can fall, because no bound is in the way."""
    return np.where(J > 0, (X > model.domain.lower)[:, None], (X < model.domain.upper)[:, None] | (J == 0))


@dataclass
class Neighbourhood(Batch):
    """A box around each point. It ends where the last objective's gradient would vanish, if that is near.

    That distance is the size of the front as seen from the point, whatever the bounds and units suggest.
    """

    radius: Array  # (k, n)
    changes: Array  # (k, r, n): of each entry of the Jacobian, over that radius
    share: Array  # (k,): the radius, relative to the widest
    front_size: Array  # (k, n): the distance itself, and at most the variable's unit or size

    @classmethod
    def probed(cls, model: Model, X: Array, values: Array, J: Array) -> "Neighbourhood":
        widest = nearby(model) * model.length(X)
        h = model.probe_steps(X)
        changes = _gradient_changes(model, X, values, J, h) * smallest(widest / h)[:, None, None]

        objectives = J[:, : model.m]
        weight = model.unit * unblocked(model, X, objectives)
        slopes = norm(model.gradient_sizes(objectives) * weight)
        distance = np.fmax.reduce(slopes / norm(changes[:, : model.m] * weight), axis=1)  # in widest radii
        distance = np.where(np.isnan(distance) | (model.noise.precision == SINGLE), np.inf, distance)
        share = clip(distance, LEAST_SHARE, 1.0)
        front_size = np.minimum(distance[:, None] * widest, np.maximum(model.unit, np.abs(X)))
        return cls(share[:, None] * widest, share[:, None, None] * changes, share, front_size)


def _gradient_changes(model: Model, X: Array, values: Array, J: Array, h: Array) -> Array:
    """How much each entry of J changes, beyond its noise, over a generic step of about h."""
    low, high = model.domain.lower, model.domain.upper
    move = h * generic_direction(X.shape[1])
    leaves_the_box = (X + move < low) | (X + move > high)
    probe = clip(X + np.where(leaves_the_box, -move, move), low, high)
    change = np.abs(model.gradients_like(J, probe, Order.FIRST) - J)
    if model.is_differenced:
        change -= 3 * model.gradient_noise(X, values)
    return np.where(change > 0, change, 0.0)
