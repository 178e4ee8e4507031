"""A problem as the solvers see it during one run: minimised, batched, measured, counted and within budget."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..geometry.domain import Domain
from ..results.wishes import Window
from ..subproblems.solver import Subproblems
from ..support.arrays import SINGLE, Array, clip, combine, count, finite_rows, largest
from .budget import Budget
from .calling import FINISHED, Function, check_time
from .differences import Order, differences
from .noise import Noise
from .nonlinear import Nonlinear
from .simulation import Simulation
from .specification import Specification
from .workers import Workers

LEAST_LENGTH = 0.01  # of a variable's unit: how large a variable near zero is taken to be
LEAST_SHARE = 1e-5  # of the units: how large a whole point near the origin is taken to be
INSIDE = 1e-9  # of a variable's unit: how far from a bound an infinite derivative is taken instead
PROBE_STEPS = 10  # difference steps, over which a differenced gradient changes by much more than its error
SECONDS_PER_PIECE = 0.2  # of a batch whose values are saved as they arrive: a piece grows until it takes so long


@dataclass(frozen=True, eq=False)
class Calibration:
    """What is measured of a problem, and what a resumed run therefore takes over."""

    unit: Array  # (n,): the distance over which each variable matters
    longest: Array  # (n,): the most that its local size counts for
    noise: Noise


@dataclass(frozen=True, eq=False)
class Model:
    """Values and derivatives at batches of points. Only the budget changes.

    There are r functions: the m objectives, negated where they are maximised, and then the rows of the nonlinear
    constraints, which are feasible at c ≤ 0 or, in the rows of `equality`, at c = 0.
    """

    simulation: Simulation
    domain: Domain
    workers: Workers
    budget: Budget
    calibration: Calibration
    window: Window | None = None  # the part of the front that is wanted

    @cached_property
    def specification(self) -> Specification:
        return self.simulation.specification

    @cached_property
    def m(self) -> int:
        return self.simulation.layout.m

    @cached_property
    def nonlinear(self) -> bool:
        """Whether there are nonlinear constraints."""
        return len(self.equality) > 0

    @cached_property
    def unit(self) -> Array:
        return self.calibration.unit

    @cached_property
    def noise(self) -> Noise:
        return self.calibration.noise

    @cached_property
    def subproblems(self) -> Subproblems:
        return Subproblems(self.domain, self.unit)

    @cached_property
    def equality(self) -> Array:
        """Which rows (r − m,) of `constraints` are equalities."""
        return self.simulation.equality

    @cached_property
    def needs_descent(self) -> bool:
        """Whether there are nonlinear equalities in continuous variables, which values alone all but never meet."""
        return bool(self.equality.any()) and not self.domain.is_discrete

    @cached_property
    def is_differenced(self) -> bool:
        """Whether any derivative comes from finite differences."""
        return self.simulation.jac is None or any(c.jac is None for c in self.simulation.constraints)

    @cached_property
    def lacks_gradients(self) -> bool:
        """Whether the objectives' do, so that a Jacobian costs 2n evaluations."""
        return self.simulation.jac is None

    @cached_property
    def has_no_derivatives(self) -> bool:
        """Whether they all come from there."""
        return self.simulation.jac is None and not any(c.jac for c in self.simulation.constraints)

    def calibrated(self, calibration: Calibration) -> Model:
        """The same model with other units and noise. It is made once, since its subproblems may be compiled."""
        if calibration is self.calibration:
            return self
        if calibration not in self._twins:
            self._twins[calibration] = replace(self, calibration=calibration)
        return self._twins[calibration]

    def within(self, window: Window) -> Model:
        """The same model with a window, likewise."""
        key = window.floor.tobytes() + window.ceiling.tobytes()
        return self._twins.setdefault(key, replace(self, window=window))

    # Values

    def values(self, X: Array) -> Array:
        """The objectives F + G, of shape (k, m)."""
        F = self.smooth_values(X)
        return F + self.domain.penalty(X) if self.domain.penalties else F

    def smooth_values(self, X: Array) -> Array:
        """F alone."""
        return self.joint_smooth_values(X)[:, : self.m]

    def joint_values(self, X: Array) -> Array:
        """The objectives and then the constraints, (k, r)."""
        return self._with_penalties(X, self.joint_smooth_values(X))

    def joint_smooth_values(self, X: Array) -> Array:
        """The same without the penalties. Every value of the objectives comes through here."""
        return self.budget.spend(self._evaluate, self.domain.rounded(X))

    def evaluated_again(self, X: Array) -> Array:
        """`joint_values` from new calls, which count."""
        self.budget.charge(len(X))
        return self._with_penalties(X, self.simulation.values(self.simulation.returned(self._run, X), len(X)))

    def paid_for(self, X: Array) -> tuple[Array, Array]:
        """Those of the points that have been evaluated, and their `joint_values`."""
        X = X[self.budget.knows(X)]
        return X, self._with_penalties(X, self.budget.look_up(X))

    def _with_penalties(self, X: Array, values: Array) -> Array:
        if self.domain.penalties:
            values[:, : self.m] += self.domain.penalty(X)
        return values

    def constraint_values(self, c: Nonlinear, X: Array) -> Array:
        """One of SciPy's constraints by itself, which does not count as an evaluation."""
        return c.rows(self._run(c.fun, X), len(X))

    def violations(self, c: Array) -> Array:
        """By how much (k, r − m) the constraints' values c are violated."""
        return np.where(self.equality, np.abs(c), np.maximum(c, 0.0))

    # Derivatives. Where values at X are passed, they spare finite differences an evaluation.

    def raw_jacobian(self, X: Array, F: Array | None = None, batch: tuple = (), order: Order = Order.SECOND) -> Array:
        """The Jacobians (k, m, n) of F, as the user's function or finite differences give them."""
        if self.simulation.jac is None:
            self.budget.njev += len(X)
            return self._differences(self.smooth_values, X, F, order)
        return self.own_gradients(X, batch)[:, : self.m]

    def own_gradients(self, X: Array, batch: tuple = ()) -> Array:
        """What ``jac`` gives: the gradients of F, and of the constraints that ``fun`` returns with it."""
        assert self.simulation.jac is not None
        J = self.simulation.own_gradients(self._run(self.simulation.jac, X, extra=batch), *X.shape)
        self.budget.njev += len(X)
        return J

    def jacobian(self, X: Array, F: Array | None = None, batch: tuple = ()) -> Array:
        """`raw_jacobian`, fit for a subproblem."""
        return self.mended(X, self.raw_jacobian(X, F, batch), partial(self.raw_jacobian, batch=batch))

    def joint_jacobian(self, X: Array, values: Array | None = None, order: Order = Order.SECOND) -> Array:
        """The gradients (k, r, n) of F and the constraints, fit for a subproblem.

        ``order`` is that of any finite differences. It can be `Order.BOTH` only if the model `has_no_derivatives`.
        """
        beside = partial(self._raw_joint_jacobian, order=order)
        return self.mended(X, self._raw_joint_jacobian(X, values, order), beside)

    def gradients_like(self, J: Array, X: Array, order: Order = Order.SECOND) -> Array:
        """Those at X of the same functions as J holds: all, or the objectives alone."""
        if J.shape[1] > self.m or not self.nonlinear:
            return self.joint_jacobian(X, order=order)
        return self.mended(X, self.raw_jacobian(X, order=order), self.raw_jacobian)

    def differenced(self, X: Array, values: Array | None, order: Order) -> Array:
        """The gradients (k, r, n) of all the functions by finite differences, in one pass."""
        self.budget.njev += len(X)
        return self._differences(self.joint_smooth_values, X, values, order)

    def constraint_gradients(self, c: Nonlinear, X: Array, order: Order = Order.SECOND) -> Array:
        if c.jac is None:
            return self._differences(partial(self.constraint_values, c), X, None, order)
        return c.gradients(self._run(c.jac, X), *X.shape)

    def weighted_gradient(self, X: Array, w: Array, batch: tuple = ()) -> Array:
        """``w @ jacobian`` (k, n), which counts in ``ngrad`` as one gradient only if it costs one."""
        function = self.specification.functions.weighted_grad
        if function is None:
            self.budget.ngrad += w.size
            return combine(w, self.jacobian(X, None, batch))
        gradient = self._run(function, X, w * self.specification.signs, extra=batch).astype(float)
        self.budget.ngrad += len(X)
        if gradient.shape != X.shape:
            raise ValueError(
                f"weighted_grad must return {X.shape[1]} numbers for each point, not shape {gradient.shape}"
            )
        broken = ~finite_rows(gradient)
        if count(broken):
            gradient[broken] = combine(w[broken], self.jacobian(X[broken], None, batch))
        return gradient

    def gradient_sizes(self, J: Array) -> Array:
        """|J|, with the penalties' slopes added to the objectives' rows."""
        sizes = np.abs(J)
        if self.domain.penalties:
            sizes[:, : self.m] += self.domain.usage @ self.subproblems.penalty_slopes
        return sizes

    # Lengths, and the steps and errors of finite differences

    def length(self, X: Array, floor: float = LEAST_LENGTH) -> Array:
        """The local size (k, n) of each variable: |x|, at least ``floor`` of its unit and at most ``longest``.

        A large unit counts only as far as the point, taken as a whole, is within a decade of it.
        """
        size = np.abs(X)
        unit = self.unit
        if self._has_large_units:
            share = clip(10 * largest(size / unit), LEAST_SHARE, 1.0)
            unit = np.maximum(share[:, None] * unit, np.minimum(unit, 1.0))
        return clip(size, floor * unit, self.calibration.longest)

    def difference_steps(self, X: Array) -> Array:
        """Steps (k, n) that balance the values' noise against the truncation error of central differences."""
        floor = min(max((self.noise.level / SINGLE) ** 0.25, LEAST_LENGTH), 1.0)  # noise rules out short steps near 0
        return self.noise.level ** (1 / 3) * self.length(X, floor)

    def gradient_noise(self, X: Array, values: Array) -> Array:
        """A bound (k, r, n) on what noise does to finite differences of these values (k, r)."""
        return 4 * self.noise.error(values)[:, :, None] / self.difference_steps(X)[:, None]

    def probe_steps(self, X: Array) -> Array:
        """Steps (k, n) over which gradients change by much more than their own error."""
        if self.is_differenced:
            return PROBE_STEPS * self.difference_steps(X)
        return self.noise.precision ** (3 / 8) * self.length(X)  # a little longer than the square root

    # Helpers

    def call(self, function: Function, x: Array) -> Any:
        """Whatever a function of one point returns."""
        self._admit(function, x[None])
        return function.call(x.copy())

    def _admit(self, function: Function, X: Array) -> None:
        check_time(self.budget.deadline)
        if function.evaluations is not None:
            self.budget.charge(function.evaluations(self.domain.rounded(X)))

    def _run(self, function: Function, X: Array, *columns: Array, extra: tuple = ()) -> Array:
        self._admit(function, X)
        return self.workers.run(function, self.domain.rounded(X), *columns, extra=extra, deadline=self.budget.deadline)

    def _evaluate(self, X: Array, enter: Callable[[Array], None]) -> None:
        """Hand over the values at X. Where they are saved as they arrive, a slow function gets X in pieces."""
        fun = self.simulation.fun
        if self.budget.on_values is None or (fun.vectorized and not fun.timed_batch):
            return self._evaluate_at_once(X, enter)
        size = max(self.workers.width, fun.timed_batch or 1)
        while len(X):
            began = time.monotonic()
            self._evaluate_at_once(X[:size], enter)
            X = X[size:]
            if time.monotonic() - began < SECONDS_PER_PIECE:
                size *= 2

    def _evaluate_at_once(self, X: Array, enter: Callable[[Array], None]) -> None:
        simulation = self.simulation
        try:
            returned = simulation.returned(self._run, X)
        except BaseException as error:
            finished = vars(error).pop(FINISHED, None)
            if finished is not None and simulation.whole is not None:
                enter(simulation.values(finished, len(finished)))
            raise
        enter(simulation.values(returned, len(X)))

    def _raw_joint_jacobian(self, X: Array, values: Array | None = None, order: Order = Order.SECOND) -> Array:
        simulation = self.simulation
        if self._whole_jacobian is not None:
            returned = self._run(self._whole_jacobian, X)
            self.budget.njev += len(X)
            return simulation.gradients(returned, *X.shape)
        if simulation.jac is not None:
            own = self.own_gradients(X)
            others = [self.constraint_gradients(c, X, order) for c in simulation.constraints]
            return np.hstack([own, *others]) if others else own
        J = self.differenced(X, values, order)
        for c, rows in zip(simulation.constraints, simulation.rows, strict=True):
            if c.jac is not None:
                J[:, rows] = self.constraint_gradients(c, X)
        return J

    def _differences(self, function: Callable[[Array], Array], X: Array, values: Array | None, order: Order) -> Array:
        known = None if self.domain.penalties else values  # which include the penalties
        h = self.difference_steps(X) * ~self.domain.is_integer
        return differences(function, X, h, self.domain.lower, self.domain.upper, known, order)

    def mended(self, X: Array, J: Array, jacobian: Callable[[Array], Array]) -> Array:
        """Fixed and integer variables get no derivative. An infinite one is taken from beside the point."""
        if self._fixed.size:
            J[:, :, self._fixed] = 0.0
        if count(np.isfinite(J)) == J.size:
            return J
        rows = np.flatnonzero(~finite_rows(J))
        low, high = self.domain.lower, self.domain.upper
        margin = INSIDE * self.unit
        beside = clip(clip(X[rows], low + margin, high - margin), low, high)
        beside = np.where(beside == X[rows], np.minimum(beside + margin, high), beside)
        J[rows] = np.where(np.isfinite(J[rows]), J[rows], jacobian(beside))
        return J

    @cached_property
    def _whole_jacobian(self) -> Function | None:
        return self.simulation.whole_jacobian(self.domain.n)

    @cached_property
    def _twins(self) -> dict[Calibration | bytes, Model]:
        return {}

    @cached_property
    def _fixed(self) -> Array:
        return np.flatnonzero((self.domain.lower == self.domain.upper) | self.domain.is_integer)

    @cached_property
    def _has_large_units(self) -> bool:
        return bool((self.unit > 1).any())
