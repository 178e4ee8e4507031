"""One sparse quadratic program, and what its solvers return."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..support.arrays import Array
from ..support.triplets import Triplets
from .conic_form import Region


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise ``½ y·Py + q·y`` over a region. Its variables, rows and cost should be of order 1.

    P is the sum of a sparse part and, on the first variables, perhaps a dense one. It need not be definite.
    """

    sparse: Triplets
    dense: Array | None
    q: Array
    region: Region
    is_convex: bool = False  # whether P is known to be positive semidefinite

    def times(self, y: Array) -> Array:
        """``P @ y``."""
        product = np.bincount(self.sparse.row, self.sparse.value * y[self.sparse.column], len(y)).astype(float)
        if self.dense is not None:
            product[: len(self.dense)] += self.dense @ y[: len(self.dense)]
        return product

    @property
    def entries(self) -> Triplets:
        """All of P."""
        parts = [Triplets.zero(len(self.q)), self.sparse]
        return Triplets.sum(parts if self.dense is None else [*parts, Triplets.of(self.dense)])

    @property
    def is_linear(self) -> bool:
        return self.dense is None and not self.sparse.value.any()

    @property
    def is_plainly_convex(self) -> bool:
        P = self.sparse
        return self.is_convex or (self.dense is None and bool(((P.row == P.column) & (P.value >= 0)).all()))


@dataclass(frozen=True, eq=False)
class Answer:
    """A KKT point: ``Py + q + of_bounds + of_rows·A + of_cones·G = 0``. A multiplier is negative at a lower limit."""

    y: Array
    of_bounds: Array
    of_rows: Array
    of_cones: Array
    sides: Array  # of the bounds and then the rows: −1 at the lower limit, +1 at the upper one, else 0
    gap: float  # of duality: by how much the cost may exceed the least
