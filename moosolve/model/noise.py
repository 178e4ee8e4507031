"""How much error the functions' values carry, measured from the values themselves.

After Moré and Wild, "Estimating Computational Noise" (2011): along a short line a smooth function is a polynomial
of low degree, and what no such polynomial explains is noise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ..support.arrays import EPS, SINGLE, Array, finite_rows, norm

# Irregular, because rounding errors at equal steps can repeat.
PLACES = np.array([0.0, -1.0, -0.81, -0.47, -0.29, 0.19, 0.53, 0.74, 1.0])
LOW_DEGREE, HIGH_DEGREE = 3, 5
AGREEMENT = 10  # noise leaves the same residual at both degrees, to within this factor; a ripple does not
ROUNDING = 1000  # a residual within this many roundings of the values is what their precision explains
LINE = 1e-3  # a line's half-length, as a share of the variables' lengths
LONGER = 30  # the factor by which a line grows if values repeat along it, as coarsely rounded ones do
LOUD, SHORTER = 1e-3, 1e-4  # noise above this share of the variation must show on a line this much shorter too

SINGLE_BITS, SHORT_BITS = 24, 16  # of a float32, and of numbers so round that they prove nothing
OFFSET = 300  # values this many times their variation lose digits that difference steps must make up for
HIGHEST_LEVEL = 1e-5  # longer steps than this level's would no longer measure a derivative


@dataclass(frozen=True)
class Noise:
    """The error of the values of r functions."""

    relative: Array  # (r,): the precision of each one's floating-point type
    absolute: Array  # (r,): the standard deviation of any error beyond that
    level: float  # the worst error relative to a function's variation, which sets the difference steps
    is_deferred: bool = False  # whether it is still to be measured, before any derivative is taken

    @classmethod
    def none(cls, r: int) -> "Noise":
        """That of double precision alone."""
        return cls(np.full(r, EPS), np.zeros(r), EPS)

    @cached_property
    def precision(self) -> float:
        """The coarsest of those."""
        return float(self.relative.max())

    def error(self, values: Array) -> Array:
        """The likely error of values (k, r) of the functions, or (k, m) of the objectives alone."""
        columns = values.shape[1]
        return self.relative[:columns] * np.abs(values) + self.absolute[:columns]


def measure_noise(
    function: Callable[[Array], Array], X: Array, values: Array, directions: Array, m: int, budget: float
) -> Noise:
    """The noise of ``function``, which has ``values`` (3, r), m objectives first, at generic points X (3, n).

    The points may move by a tenth of ``directions`` (3, n), and about ``budget`` evaluations may be spent.
    """
    sound = values[finite_rows(values)]
    precision = _precision(sound)
    rounding_level = min(float(precision.max()) * _offset_factor(sound[:, :m]), 10 * SINGLE)

    deviations = []
    for i in np.flatnonzero(finite_rows(values))[: int(min(len(X), budget / len(PLACES)))]:
        deviations.append(_deviation(function, X[i], values[i], directions[i], precision))
        if len(deviations) == 1 and not deviations[0].any():
            break  # the usual case: one clean line. One that looks noisy may only have crossed a kink
    if len(deviations) < 2:
        return Noise(precision, np.zeros(values.shape[1]), rounding_level)

    absolute = np.sort(deviations, axis=0)[(len(deviations) - 1) // 2]
    variation = np.ptp(sound, axis=0)
    if (is_loud := absolute > LOUD * variation).any():
        i = finite_rows(values).argmax()
        is_ripple = _is_smooth_close_by(function, X[i], values[i], directions[i], absolute)
        absolute = np.where(is_loud & is_ripple, 0.0, absolute)
    level = (absolute / variation)[variation > 0].max(initial=0.0)
    return Noise(precision, absolute, max(rounding_level, min(float(level), HIGHEST_LEVEL)))


def _deviation(function: Callable[[Array], Array], x: Array, f: Array, direction: Array, precision: Array) -> Array:
    """The noise (r,) along a line through x, or 0 where it is no more than rounding."""
    deviation = np.zeros(len(f))
    unresolved = np.ones(len(f), bool)
    for half_length in (LINE, LONGER * LINE):
        changes = np.vstack([f, function(x + half_length * PLACES[1:, None] * direction)]) - f
        low, high = (norm(changes.T @ _residual_basis(degree)) for degree in (LOW_DEGREE, HIGH_DEGREE))
        is_noise = (low < AGREEMENT * high) & (high > ROUNDING * precision * np.abs(f + changes).max(axis=0))
        deviation = np.where(unresolved & is_noise, low, deviation)
        distinct = 1 + np.count_nonzero(np.diff(np.sort(changes, axis=0), axis=0), axis=0)
        unresolved &= distinct <= len(PLACES) / 2
        if not unresolved.any():
            break
    return deviation


def _is_smooth_close_by(
    function: Callable[[Array], Array], x: Array, f: Array, direction: Array, deviation: Array
) -> Array:
    """Which functions (r,) vary on a far shorter line, but without that deviation. Theirs is a ripple, not noise."""
    changes = np.vstack([f, function(x + SHORTER * LINE * PLACES[1:, None] * direction)]) - f
    return (norm(changes.T @ _residual_basis(LOW_DEGREE)) < deviation / AGREEMENT**2) & (changes[1:] != 0).all(axis=0)


@cache
def _residual_basis(degree: int) -> Array:
    """Columns orthogonal to the polynomials at `PLACES`, scaled so that noise of deviation σ has norm σ in them."""
    complement = np.linalg.qr(np.vander(PLACES, degree + 1), mode="complete")[0][:, degree + 1 :]
    return complement / np.sqrt(complement.shape[1])


def _precision(F: Array) -> Array:
    """For each column of the values, that of float32 if they have been through it, else that of float64."""
    mantissa = np.frexp(F)[0]
    fits_single = (mantissa * 2**SINGLE_BITS % 1 == 0).all(axis=0)
    needs_single = (mantissa * 2**SHORT_BITS % 1 != 0).any(axis=0)
    varies = (F != F[:1]).any(axis=0)
    return np.where(fits_single & needs_single & varies, SINGLE, EPS)


def _offset_factor(F: Array) -> float:
    """By what factor, a power of 100, an offset drowns the variation of the values (k, m)."""
    if len(F) == 0:
        return 1.0
    variation = np.ptp(F, axis=0)
    ratio = (np.abs(F).max(axis=0) / variation)[variation > 0].max(initial=1.0)
    return float(100 ** np.ceil(np.log10(ratio) / 2)) if ratio > OFFSET else 1.0
