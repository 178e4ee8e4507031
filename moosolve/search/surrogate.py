"""Cubic radial basis functions with a linear tail (Gutmann, 2001), fitted to each of the r functions."""

import numpy as np

from ..support.arrays import TINY, Array, dot

SMOOTHING = 1e-9  # keeps the system regular where points nearly coincide, or lie in a plane
LOG_OFFSET = 0.1  # of the median's distance from the least value, added before taking logarithms


class Surrogate:
    """Interpolates finite values (k, r) at points U (k, n) of the unit cube.

    A function that spans orders of magnitude is fitted by its logarithm, if that predicts each point's rank better
    from the other points (Rippa, 1999).
    """

    def __init__(self, U: Array, values: Array) -> None:
        k, n = U.shape
        self._centres = U
        basis = self._basis(U)
        system = np.block([[basis], [basis[:, k:].T, np.zeros((n + 1, n + 1))]])
        inverse = np.linalg.inv(system + SMOOTHING * np.diag(np.repeat([1.0, -1.0], [k, n + 1])))[:, :k]

        least = values.min(axis=0)
        self._floor = (
            least - LOG_OFFSET * (np.median(values, axis=0) - least) - SMOOTHING * np.ptp(values, axis=0) - TINY
        )
        logarithms = np.log(np.maximum(values - self._floor, TINY))
        plain, logarithmic = inverse @ values, inverse @ logarithms
        pivots = np.diag(inverse)[:, None]
        plain_error = _error_in_rank(values, values - plain[:k] / pivots)
        self._is_logarithmic = _error_in_rank(logarithms, logarithms - logarithmic[:k] / pivots) < plain_error
        self._coefficients = np.where(self._is_logarithmic, logarithmic, plain)

    def __call__(self, U: Array) -> Array:
        """The predicted values (j, r)."""
        fitted = self._basis(U) @ self._coefficients
        return np.where(self._is_logarithmic, self._floor + np.exp(fitted), fitted)

    def _basis(self, U: Array) -> Array:
        squares = squared_distances(U, self._centres)
        return np.hstack([squares * np.sqrt(squares), U, np.ones((len(U), 1))])


def squared_distances(A: Array, B: Array) -> Array:
    """Between each row of A and each of B."""
    return np.maximum(dot(A, A)[:, None] - 2 * A @ B.T + dot(B, B), 0.0)


def _error_in_rank(values: Array, predicted: Array) -> Array:
    places = np.arange(len(values))
    errors = []
    for true, guess in zip(values.T, predicted.T, strict=True):
        ordered = np.sort(true)
        errors.append(np.abs(np.interp(guess, ordered, places) - np.interp(true, ordered, places)).mean())
    return np.array(errors)
