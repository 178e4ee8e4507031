"""A function that returns its values and its Jacobian together, as with SciPy's ``jac=True``."""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from ..support.arrays import Array
from .calling import KEYS, Function

KEPT_NUMBERS = 2**20  # in the points whose Jacobians are kept, which is more than a batch usually has
LEAST_KEPT = 2


class Paired:
    """The two halves as functions of their own. Jacobians wait here until they are asked for."""

    def __init__(self, fun: Callable, vectorized: bool) -> None:
        self._fun = fun
        self._vectorized = vectorized
        self._kept: OrderedDict[bytes, Any] = OrderedDict()

    def __reduce__(self) -> tuple:
        return Paired, (self._fun, self._vectorized)  # a worker has no use for what is kept

    def values(self, x: Array) -> Any:
        keys = self._keys(x)  # before the function can change x
        values, jacobians = self._called(x)
        self._kept.update(zip(keys, jacobians, strict=True))
        while len(self._kept) > max(KEPT_NUMBERS // x.shape[-1], LEAST_KEPT):
            self._kept.popitem(last=False)
        return values

    def jacobian(self, x: Array) -> Any:
        jacobians = [self._kept.get(key) for key in self._keys(x)]
        if missing := [i for i, each in enumerate(jacobians) if each is None]:
            for i, found in zip(missing, self._called(x[missing] if self._vectorized else x)[1], strict=True):
                jacobians[i] = found
        return np.array(jacobians) if self._vectorized else jacobians[0]

    def calls_for(self, X: Array) -> int:
        """How many of these points the function would have to be called at again, for their Jacobians."""
        return sum(self._kept.get(key) is None for key in self._keys(X))

    def _called(self, x: Array) -> tuple[Any, list]:
        returned = self._fun(x)
        if returned is None and not self._vectorized:
            return None, [None]
        if not (isinstance(returned, tuple | list) and len(returned) == 2 and not np.isscalar(returned[1])):
            raise TypeError(f"with jac=True, fun must return the pair (values, Jacobian), not {returned!r:.80}")
        values, jacobian = returned
        if not self._vectorized:
            return values, [deepcopy(jacobian)]
        keys = tuple(key for key in KEYS if isinstance(jacobian, Mapping) and jacobian.get(key) is not None)
        jacobians = Function("fun's Jacobian", self._fun, True, keys=keys).numbers(jacobian)
        if len(jacobians) != len(x):
            raise ValueError(f"with vectorized=True, fun's Jacobian must have shape ({len(x)}, m, {x.shape[1]})")
        return values, list(jacobians)

    @staticmethod
    def _keys(x: Array) -> list[bytes]:
        return [point.tobytes() for point in np.atleast_2d(x)]
