"""What a `Problem` says about its objectives and nonlinear constraints, and the shapes that it holds them to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..support.arrays import Array
from .definition import Functions


@dataclass(frozen=True)
class Specification:
    """The checked arguments of a `Problem`, apart from its convex sets and penalties."""

    functions: Functions
    nonlinear: list[Any]
    vectorized: bool
    n_obj: int | None
    names: tuple[str, ...] | None
    variable_names: tuple[str, ...] | None
    maximize: Array
    lipschitz: float | None
    check_jac: bool
    sampler: Callable[[np.random.Generator], Any] | None

    @cached_property
    def signs(self) -> Array:
        """What turns the user's objectives into minimised ones: (m,), or one number for all."""
        return np.where(self.maximize, -1.0, 1.0)

    def names_of(self, m: int) -> tuple[str, ...]:
        return self.names or tuple(f"f{i + 1}" for i in range(m))

    def as_table(self, returned: Array, k: int, m: int | None) -> Array:
        """Values (k, m) from what ``fun`` returned for k points. ``m`` is None until it is known."""
        is_table = returned.shape[:1] == (k,) and returned.size and (returned.ndim <= 2 or returned.shape[2:] == (1,))
        if is_table and m in (None, returned.size // k):
            return returned.reshape(k, -1)
        if self.vectorized:
            raise ValueError(
                f"with vectorized=True, fun must return shape ({k}, {m or 'm'}) for {k} points, with one "
                f"column for each objective (see np.column_stack), but returned {returned.shape}"
            )
        raise ValueError(f"fun must return {m or 'a vector of'} objectives, but returned shape {returned.shape[1:]}")
