"""Convex terms G, added to the smooth objectives."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..support import checks
from ..support.arrays import Array
from .expressions import CompiledPenalty


class Penalty(ABC):
    """Base of penalties. A new one needs only `expression`; the other methods make it fast."""

    @abstractmethod
    def expression(self, x: Any) -> Any:
        """The penalty as a convex scalar cvxpy expression of the variable ``x``."""

    def __call__(self, X: Array) -> Array:
        """Values (k,) at the points (k, n), which are +inf outside the penalty's domain."""
        return CompiledPenalty(self.expression, X.shape[1])(X)

    def kink(self, n: int) -> tuple[Array, Array] | None:
        """Weights and centres (n,) if the penalty is Σ weight · |x − center|, else None."""
        return None


@dataclass(frozen=True, eq=False)
class L1(Penalty):
    """The penalty ``Σ weight · |x − center|``. Solutions reach ``center`` exactly.

    Parameters
    ----------
    weight : float or array of shape (n,)
        Not negative.
    center : float or array of shape (n,)

    Examples
    --------
    >>> L1(2.0, center=[1, 0])(np.array([[0.0, 3.0]])).tolist()
    [8.0]
    """

    weight: Any = 1.0
    center: Any = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "weight", checks.floats("weight", self.weight, 0, 1))
        object.__setattr__(self, "center", checks.floats("center", self.center, 0, 1))
        if (self.weight < 0).any():
            raise ValueError("L1's weight must not be negative, or the penalty is not convex")

    def expression(self, x: Any) -> Any:
        import cvxpy as cp

        return cp.norm1(cp.multiply(self.weight, x - self.center))

    def __call__(self, X: Array) -> Array:
        return (self.weight * np.abs(X - self.center)).sum(axis=1)

    def kink(self, n: int) -> tuple[Array, Array]:
        return (
            checks.one_each("L1's weight", self.weight, n, "variables"),
            checks.one_each("L1's center", self.center, n, "variables"),
        )


class Robust(Penalty):
    """The worst case of ``x · z`` over ``‖B z‖∞ ≤ delta``, which is ``delta · ‖B⁻ᵀ x‖₁``.

    Parameters
    ----------
    B : invertible array of shape (n, n)
    delta : float
        The size of the uncertainty set.

    Examples
    --------
    >>> Robust([[2, 0], [0, 1]], delta=0.5)(np.array([[4.0, -1.0]])).tolist()
    [1.5]
    """

    def __init__(self, B: Any, delta: float) -> None:
        B = checks.floats("B", B, 2)
        if B.shape[0] != B.shape[1] or np.linalg.matrix_rank(B) < len(B):
            raise ValueError("B must be square and invertible, or the uncertainty set is unbounded")
        self._matrix = checks.number("delta", delta, "[0, inf)") * np.linalg.inv(B)

    def expression(self, x: Any) -> Any:
        import cvxpy as cp

        return cp.norm1(x @ self._matrix)

    def __call__(self, X: Array) -> Array:
        return np.abs(X @ self._matrix).sum(axis=1)

    def kink(self, n: int) -> None:
        if len(self._matrix) != n:
            raise ValueError(f"Robust's B has {len(self._matrix)} rows, but there are {n} variables")


@dataclass(frozen=True)
class ConvexPenalty(Penalty):
    """Any convex penalty, written in cvxpy. A point of a front then takes a few calls of a conic solver.

    Parameters
    ----------
    build : callable
        Takes a cvxpy variable of shape (n,) and returns a convex scalar expression. The penalty is +inf outside
        the domains of its atoms. If it uses other continuous cvxpy variables, it is the minimum over them.

    Examples
    --------
    >>> import cvxpy as cp
    >>> ConvexPenalty(lambda x: cp.norm(x, 2))(np.array([[3.0, 4.0]])).tolist()
    [5.0]
    """

    build: Callable[[Any], Any]

    def expression(self, x: Any) -> Any:
        import cvxpy as cp

        built = self.build(x)
        if not (isinstance(built, cp.Expression) and built.is_scalar() and built.is_convex()):
            raise ValueError("ConvexPenalty needs a scalar expression that cvxpy knows to be convex")
        return cp.sum(built)
