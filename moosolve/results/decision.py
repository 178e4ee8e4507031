"""Choosing one point of a front. Values here are minimised, finite and non-dominated."""

import numpy as np

from ..support.arrays import Array, or_one
from .wishes import Preference

LEAST_BULGE = 1e-3  # in scaled objectives: with less, the front is straight but for its points' errors


def _scaled(F: Array) -> Array:
    return (F - F.min(axis=0)) / or_one(np.ptp(F, axis=0))


def knee(F: Array) -> int:
    """The row that bulges furthest towards the ideal point, with every objective scaled to [0, 1].

    A straight or concave front has no bulge, and gives its most balanced row.
    """
    Z = _scaled(F)
    total = Z.sum(axis=1)
    best_end = total[Z.argmin(axis=0)].min()
    if total.min() < best_end - LEAST_BULGE:
        return int(total.argmin())
    return compromise(F, Preference(np.ones(F.shape[1]), None))


def compromise(F: Array, preference: Preference) -> int:
    """The row whose worst weighted shortfall is least."""
    return preference.best_row(F, F.min(axis=0), or_one(np.ptp(F, axis=0)))


def tradeoff(F: Array, weights: Array, i: int, j: int) -> Array:
    """dFᵢ/dFⱼ along the front. The weights that prove a point critical are the front's normal there."""
    with np.errstate(all="ignore"):
        rates = -weights[:, j] / weights[:, i]
        unknown = np.isnan(rates)
        if unknown.any() and F.shape[1] == 2 and len(F) > 1:  # fall back on the neighbours
            order = np.argsort(F[:, j])
            secant = np.gradient(F[order, i]) / np.gradient(F[order, j])
            rates[order] = np.where(unknown[order], secant, rates[order])
    return rates
