"""ℓ1 terms as extra columns.

Cut each variable's range at every ℓ1 centre. Each segment becomes a bounded column on which all rows are
linear. Slopes grow from one segment to the next, so a solver fills them in order without being told to.
"""

import numpy as np

from ..arrays import Array, clip


class Segments:
    """The segments of a box for some terms Σ weight · |x − center|."""

    def __init__(self, kinks: list[tuple[Array, Array]], low: Array, high: Array) -> None:
        centers = np.reshape(list({center.tobytes(): center for _, center in kinks}.values()), (-1, len(low)))
        edges = np.vstack([low, np.sort(clip(centers, low, high), axis=0), high])
        self.count = len(edges) - 1
        self.start, self.stop = edges[:-1].ravel(), edges[1:].ravel()
        slopes = [np.where(edges[:-1] >= center, weight, -weight).ravel() for weight, center in kinks]
        self.slopes = np.reshape(slopes, (len(kinks), len(self.start)))

    def spread(self, a: Array) -> Array:
        """A quantity of each variable, repeated for each of its segments."""
        return a if self.count == 1 else np.concatenate([a] * self.count, axis=-1)

    def gather(self, a: Array) -> Array:
        """A quantity of each segment, summed for each variable."""
        return a if self.count == 1 else a.reshape(*a.shape[:-1], self.count, -1).sum(axis=-2)

    def nearest(self, X: Array) -> Array:
        """Each segment's nearest point to x, which lies in the box."""
        return X if self.count == 1 else clip(self.spread(X), self.start, self.stop)
