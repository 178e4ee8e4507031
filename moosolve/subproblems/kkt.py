"""The linear system of a `Program` whose active set is given.

Its unknowns are the variables and then the rows' multipliers. It is factorised with a small diagonal added, positive
for the first and negative for the second, which any order of elimination can take (Vanderbei, 1995). Rows may then be
dependent and the Hessian singular, and iterative refinement removes the error.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import qdldl
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.sparse import csc_matrix

from ..geometry.program import Program
from ..support.arrays import Array, count
from ..support.triplets import Triplets

REGULARISATION = 1e-7  # its square must stay well above the rounding error

Solver = Callable[[Array], Array]


class Factoriser:
    """Keeps the ordering of the last sparse pattern, since programs in a row mostly share it."""

    def __init__(self) -> None:
        self._places = np.empty(0, int)

    def prepared(self, program: Program) -> Callable[[Array], Solver | None]:
        """A function from a mask of the unknowns in play to a solver for them, or None if there is no minimum."""
        is_dense = program.dense is not None and 2 * len(program.dense) > program.region.width
        return (lambda kept: _dense_solver(program, kept)) if is_dense else self._sparse(program)

    def _sparse(self, program: Program) -> Callable[[Array], Solver | None]:
        width, A, P = program.region.width, program.region.rows.A, program.entries
        size = width + A.height
        shift = np.repeat([REGULARISATION, -REGULARISATION], [width, A.height])
        transposed = Triplets(A.column, A.row + width, A.value, size)
        upper = Triplets.sum([P.entries(P.row <= P.column), transposed, Triplets.diagonal(shift)])
        self._analyse(upper.column * size + upper.row, size)
        values = np.bincount(self._slot, upper.value)
        is_convex = program.is_plainly_convex

        def factorised(kept: Array) -> Solver | None:
            """An unknown that is not in play keeps its place, as a row of the identity."""
            self._matrix.data = np.where(kept[self._row] & kept[self._column], values, self._identity)
            self._ldl.update(self._matrix, upper=True)
            if not is_convex and count(self._ldl.factors()[1] < 0) != count(kept[width:]):
                return None
            return self._ldl.solve

        return factorised

    def _analyse(self, places: Array, size: int) -> None:
        if np.array_equal(places, self._places):
            return
        distinct, self._slot = np.unique(places, return_inverse=True)
        self._column, self._row = np.divmod(distinct, size)
        self._identity = 1.0 * (self._row == self._column)
        starts = self._column.searchsorted(np.arange(size + 1))
        self._matrix = csc_matrix((self._identity, self._row, starts), shape=(size, size))
        self._ldl = qdldl.Solver(self._matrix, upper=True)
        self._places = places


def _dense_solver(program: Program, kept: Array) -> Solver | None:
    """With the multipliers eliminated first, what is left is positive definite exactly if there is a minimum."""
    assert program.dense is not None
    width = program.region.width
    free, active = np.flatnonzero(kept[:width]), width + np.flatnonzero(kept[width:])
    A = _on_columns(program.region.rows.A.rows(kept[width:]), kept[:width])
    P = _on_columns(Triplets.sum([Triplets.zero(width), program.sparse]).rows(kept[:width]), kept[:width])
    first = free[free < len(program.dense)]
    P[: len(first), : len(first)] += program.dense.take(first, 0).take(first, 1)
    P.flat[:: len(P) + 1] += REGULARISATION
    factor, failure = dpotrf(P + A.T @ A / REGULARISATION, overwrite_a=True, clean=False)
    if failure:
        return None

    def solve(right: Array) -> Array:
        answer = np.zeros(len(right))
        answer[free] = dpotrs(factor, right[free] + right[active] @ A / REGULARISATION)[0]
        answer[active] = (A @ answer[free] - right[active]) / REGULARISATION
        return answer

    return solve


def _on_columns(A: Triplets, mask: Array) -> Array:
    A = A.entries(mask[A.column])
    return Triplets(A.row, (mask.cumsum() - 1)[A.column], A.value, A.height).dense(count(mask))
