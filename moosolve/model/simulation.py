"""All of a problem's functions as one map, from a point to its objectives and then its constraints' rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from ..support.arrays import Array
from .calling import KEYS, Function, InTurn
from .nonlinear import Nonlinear
from .specification import Specification

Runner = Callable[..., Array]  # (function, X) -> its values, wherever they are computed


@dataclass(frozen=True)
class Layout:
    """What ``fun`` returns at a point."""

    m: int
    inequalities: int = 0
    equalities: int = 0

    @classmethod
    def of(cls, specification: Specification, returned: object) -> tuple[Layout, Array]:
        """From what one call has returned for one point. Also returns those values, as the function's own (1, ·)."""
        fun = specification.functions.fun
        if isinstance(returned, Mapping):
            present = tuple(key for key in KEYS if key == "F" or returned.get(key) is not None)
            entries = fun.entries(returned, present)
        else:
            entries = {"F": fun.numbers(returned)}
        F = entries["F"] if fun.vectorized else entries["F"][None]
        m = specification.as_table(F, 1, specification.n_obj).shape[1]
        sizes = [entries[key].size if key in entries else 0 for key in KEYS[1:]]
        return cls(m, *sizes), np.concatenate([entry.ravel() for entry in entries.values()])[None]

    @property
    def width(self) -> int:
        return self.m + self.inequalities + self.equalities

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(key for key, size in zip(KEYS, (self.m, self.inequalities, self.equalities), strict=True) if size)


@dataclass(frozen=True, eq=False)
class Simulation:
    """The r functions: ``fun``'s objectives, minimised, its own constraints, and those of SciPy's constraints."""

    specification: Specification
    layout: Layout
    constraints: tuple[Nonlinear, ...]

    @cached_property
    def equality(self) -> Array:
        """Which of the constraints' rows (r − m,) are equalities."""
        own = np.repeat([False, True], [self.layout.inequalities, self.layout.equalities])
        return np.concatenate([own, *(c.equality for c in self.constraints)])

    @cached_property
    def rows(self) -> list[slice]:
        """Where each of SciPy's constraints stands among the r functions."""
        ends = list(accumulate((len(c.equality) for c in self.constraints), initial=self.layout.width))
        return [slice(*pair) for pair in pairwise(ends)]

    @cached_property
    def fun(self) -> Function:
        return replace(self.specification.functions.fun, keys=self.layout.keys, shape=(self.layout.width,))

    @cached_property
    def jac(self) -> Function | None:
        jac = self.specification.functions.jac
        return None if jac is None else replace(jac, keys=self.layout.keys)

    @cached_property
    def whole(self) -> Function | None:
        """One function for all the values, unless some take batches and others do not."""
        functions = (self.fun, *(c.fun for c in self.constraints))
        if not self.constraints:
            return self.fun
        if len({function.vectorized for function in functions}) > 1:
            return None
        return replace(self.fun, call=InTurn(functions, self._sizes), shape=(sum(self._sizes),))

    def whole_jacobian(self, n: int) -> Function | None:
        """One function for all the gradients in n variables, if they are all given, by functions of one point."""
        functions = tuple(jac for jac in (self.jac, *(c.jac for c in self.constraints)) if jac and not jac.vectorized)
        if not self.constraints or len(functions) <= len(self.constraints):
            return None
        return replace(functions[0], call=InTurn(functions, tuple(size * n for size in self._sizes)))

    def gradients(self, returned: Array, k: int, n: int) -> Array:
        """The gradients (k, r, n) from what `whole_jacobian` returned for k points."""
        own, *others = np.split(returned.reshape(k, -1, n), np.cumsum(self._sizes)[:-1], axis=1)
        of_constraints = [c.gradients(J, k, n) for c, J in zip(self.constraints, others, strict=True)]
        return np.hstack([self.own_gradients(own, k, n), *of_constraints])

    def returned(self, run: Runner, X: Array) -> Array:
        """What the functions return at X, side by side."""
        if self.whole is not None:
            return run(self.whole, X)
        own = self.specification.as_table(run(self.fun, X), len(X), self.layout.width)
        return np.hstack([own, *(c.as_table(run(c.fun, X), len(X)) for c in self.constraints)])

    def values(self, returned: Array, k: int) -> Array:
        """The r functions (k, r) from what was `returned` for k points."""
        table = self.specification.as_table(returned, k, sum(self._sizes))
        if not self.constraints:
            return table * self.signs
        own, *others = np.split(table, np.cumsum(self._sizes)[:-1], axis=1)
        return np.hstack([own * self.signs, *(c.rows(v, k) for c, v in zip(self.constraints, others, strict=True))])

    def own_gradients(self, returned: Array, k: int, n: int) -> Array:
        """The gradients (k, ·, n) of ``fun``'s own functions, from what ``jac`` returned for k points."""
        width = self.layout.width
        if returned.shape not in ((k, width, n), (k, width * n)):  # a dict's entries come flattened
            first_axis = 0 if self.specification.vectorized else 1
            raise ValueError(
                f"the Jacobian must have shape {(k, width, n)[first_axis:]}, with a row for each objective and a "
                f"column for each variable, but jac returned {returned.shape[first_axis:]}"
            )
        J = returned.reshape(k, width, n).astype(float, copy=False)
        if self._maximises:
            J *= self.signs[:, None]
        return J

    @cached_property
    def _sizes(self) -> tuple[int, ...]:
        return (self.layout.width, *(c.outputs for c in self.constraints))

    @cached_property
    def signs(self) -> Array:
        """What turns each of ``fun``'s own values into the model's."""
        signs = np.ones(self.layout.width)
        signs[: self.layout.m] = self.specification.signs
        return signs

    @cached_property
    def _maximises(self) -> bool:
        return bool(self.specification.maximize.any())
