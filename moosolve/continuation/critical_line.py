"""Goals in two `Quadratics`, within bounds and a few linear rows, as for a portfolio.

Few variables are off their bounds there, so Newton's method on those is cheap, as in Markowitz's critical-line method.
Each pass solves the KKT system for a step and a change of the weights, and revises the active set. The real functions
then have to certify the answer. Where they do not, and where the passes fail, `sqp` takes the goal.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import sqp
from ..criticality import Reaction, certify
from ..geometry.sets import LimitTable
from ..model.model import Model
from ..points import Points
from ..sqp import Goals, Outcomes, Scalarisation
from ..status import Status
from ..support.arrays import Array, Batch, clip, count, finite_rows, norm
from .quadratics import Quadratics

BOLD_PASSES, CAREFUL_PASSES = 12, 200
MOST_FREE = 400  # variables in a start between two known points; with more, conjugate gradients are quicker
ADJACENT = 0.1  # in spans: a goal this near the last begins where that has ended
RIDGE = 1e-11  # of the Hessian's largest entry, in case it is singular; its square serves for dependent rows
SETTLED = 1e-9  # of the largest gradient: a smaller residual or pull is none
ROUNDING = 1e-14  # in units
WEIGHT_STEP, MOST_SHRINKAGE = 0.5, 0.1  # of the weight that falls: what it loses at a vertex, and keeps in any pass


@dataclass
class _Answers(Batch):
    """KKT points of the model, in units."""

    Z: Array  # (k, n)
    w: Array  # (k, 2): the multipliers of the goals' rows
    force: Array  # (k, n): with which the bounds and the linear rows answer the gradients,
    size: Array  # and what that would be if nothing cancelled
    free: Array
    nit: Array


def solve(model: Model, goals: Goals, span: Array, tol: float, quadratics: Quadratics) -> Outcomes:
    rows = Scalarisation.of(model, goals, np.zeros(goals.reference.shape), span)
    found, answers = _answers(_ActiveSets(model, quadratics), goals, rows, span, model.unit)
    is_left = np.ones(len(goals.X), bool)
    parts = []
    if len(found):
        points = _certified(model, _Answers.join(answers), rows.blend[found], tol)
        outcomes = Outcomes(
            points,
            goals.curvature.take(found),
            goals.label[found],
            np.where(np.isnan(goals.reference[found]), points.F, goals.reference[found]),
            rows.is_term[found] > 0,
            rows.tolerance[found],
        )
        is_left[found] = ~(points.criticality <= tol)
        parts.append(outcomes.take(~is_left[found]))
    if count(is_left):
        parts.append(sqp.solve(model, goals.take(is_left), span, tol))
    return Outcomes.join(parts)


def _answers(solver: _ActiveSets, goals: Goals, rows: Scalarisation, span: Array, unit: Array) -> tuple[Array, list]:
    """The numbers of the goals that the passes solve, and their answers. Those must be ends, or have an aim."""
    is_an_end = rows.is_term.sum(axis=1) == 1
    is_narrow = solver.is_free(goals.X / unit).sum(axis=1) <= MOST_FREE
    is_plain = ~rows.is_constraint.any(axis=1) & (is_an_end | (is_narrow & finite_rows(goals.reference)))
    guesses = np.where(goals.weights > 0, goals.weights * span, 1.0) * rows.is_term
    found: list[int] = []
    answers: list[_Answers] = []
    for i in np.flatnonzero(is_plain).tolist():
        is_adjacent = found and norm((goals.reference[i] - goals.reference[found[-1]]) / span) < ADJACENT
        start = answers[-1].Z[0] if is_adjacent else goals.X[i] / unit
        tolerance = np.inf if is_an_end[i] else rows.tolerance[i]
        if answer := solver.solve(start, rows.blend[i], rows.reference[i], guesses[i] / guesses[i].sum(), tolerance):
            found.append(i)
            answers.append(answer)
    return np.array(found), answers


def _certified(model: Model, answers: _Answers, blend: Array, tol: float) -> Points:
    domain = model.domain
    X = answers.Z * model.unit
    X = np.where(answers.free, clip(X, domain.lower, domain.upper), _nearer(X, domain.lower, domain.upper))
    points = Points.new(X, model.values(X))
    reaction = Reaction(answers.force / model.unit, answers.size / model.unit, answers.free)
    proof = certify(model, X, points.F, model.jacobian(X), np.vecmat(answers.w, blend), tol, reaction=reaction)
    points.status[:] = Status.CONVERGED
    return points.replace(criticality=proof.criticality, weights=proof.weights, nit=answers.nit)


def _nearer(X: Array, lower: Array, upper: Array) -> Array:
    return np.where(X - lower < upper - X, lower, upper)


class _ActiveSets:
    def __init__(self, model: Model, quadratics: Quadratics) -> None:
        domain = model.domain
        self.quadratics = quadratics
        self.low, self.high = domain.lower / model.unit, domain.upper / model.unit
        limits = LimitTable(domain.limits, domain.n)
        length = norm(limits.normals * model.unit)
        self.A, self.b = limits.normals * model.unit / length[:, None], limits.levels / length
        self.is_equality = limits.is_equality

    def is_free(self, Z: Array) -> Array:
        return (Z > self.low) & (Z < self.high)

    def solve(self, z: Array, blend: Array, reference: Array, w: Array, tolerance: float) -> _Answers | None:
        """Where the rows ``blend @ (F − reference)`` are least, and level to within the tolerance. w is a guess."""
        goal = clip(z, self.low, self.high), blend, reference, w, tolerance
        return self._passes(*goal, is_careful=False) or self._passes(*goal, is_careful=True)

    def _passes(
        self, z: Array, blend: Array, reference: Array, w: Array, tolerance: float, is_careful: bool
    ) -> _Answers | None:
        """Bold passes change the active set by much, and may cycle. Careful ones keep to the set."""
        free = self.is_free(z)
        active = self.is_equality | (self.A @ z > self.b - SETTLED)
        multipliers = None  # of the linear rows, after a step that has broken nothing
        for nit in range(CAREFUL_PASSES if is_careful else BOLD_PASSES):
            F, G = self.quadratics.at(z)
            first, second = blend @ (F - reference)
            slopes = blend @ G
            gradient = w @ slopes
            shortfall = self.b - self.A @ z
            steers = tolerance < np.inf
            if multipliers is not None:
                residual = gradient + multipliers @ self.A
                least = SETTLED * np.abs(gradient).max() + ROUNDING
                is_pulled = np.abs(residual) > least
                released = is_pulled & ~free & np.where(residual < 0, z < self.high, z > self.low)
                slack = ~self.is_equality & (multipliers < -least)
                if not (count(released) or count(slack)):
                    steers = abs(first - second) > tolerance  # else the weights stay, and the next step is exact
                    if not (steers or count(is_pulled & free) or count(np.abs(shortfall[active]) > ROUNDING)):
                        return self._answer(z, w, multipliers, residual, free, nit)
                free, active = free | released, active & ~slack

            j = free.nonzero()[0]
            C, wanted = self.A.take(j, 1)[active], shortfall[active]
            give = 0.0  # of the last row. At a vertex no step can level the terms, and the weights move by a share
            if steers:
                give = abs(second - first) / (WEIGHT_STEP * w[int(first > second)])
                C, wanted = np.concatenate([C, [slopes[0, j] - slopes[1, j]]]), np.append(wanted, second - first)
            step, found = _newton(self.quadratics.hessian(w @ blend, j), gradient[j], C, wanted, give)
            if not np.isfinite(found).all():
                return None
            if steers:
                w = np.maximum(w + (found[-1], -found[-1]), MOST_SHRINKAGE * w)
                w /= w.sum()

            move = np.zeros(len(z))
            move[j] = step
            z, is_broken, is_crossed = (self._to_the_first_stop if is_careful else self._pegged)(z, move, active)
            multipliers = None
            if not (count(is_broken) or count(is_crossed)):
                multipliers = np.zeros(len(active))
                multipliers[active] = found[: count(active)]
            free, active = free & ~is_broken, active | is_crossed
        return None

    def _pegged(self, z: Array, move: Array, active: Array) -> tuple[Array, Array, Array]:
        """The whole move, with the bounds and rows that it breaks: those on the worse side (Bitran and Hax, 1981)."""
        z = z + move
        inside = clip(z, self.low, self.high)
        is_broken = z > inside if (z - inside).sum() > 0 else z < inside
        return np.where(is_broken, inside, z), is_broken, ~active & (self.A @ z > self.b + ROUNDING)

    def _to_the_first_stop(self, z: Array, move: Array, active: Array) -> tuple[Array, Array, Array]:
        """The ratio test."""
        bound, rate = np.where(move > 0, self.high, self.low), self.A @ move
        to_bounds = np.where(move != 0, (bound - z) / move, np.inf)
        to_rows = np.where(~active & (rate > 0), np.maximum(self.b - self.A @ z, 0.0) / rate, np.inf)
        t = min(to_bounds.min(), to_rows.min(), 1.0)
        return np.where(to_bounds <= t, bound, clip(z + t * move, self.low, self.high)), to_bounds <= t, to_rows <= t

    def _answer(self, z: Array, w: Array, multipliers: Array, residual: Array, free: Array, nit: int) -> _Answers:
        of_bounds = -residual * ~free
        force = multipliers @ self.A + of_bounds
        size = np.abs(multipliers) @ np.abs(self.A) + np.abs(of_bounds)
        return _Answers(z[None], w[None], force[None], size[None], free[None], np.array([nit]))


def _newton(H: Array, gradient: Array, C: Array, wanted: Array, give: float) -> tuple[Array, Array]:
    """The cheapest step that changes the rows C by so much, and their multipliers."""
    n = len(H)
    K = np.zeros((n + len(C), n + len(C)))
    K[:n, :n], K[n:, :n], K[:n, n:] = H, C, C.T
    diagonal = K.reshape(-1)[:: len(K) + 1]
    size = max(diagonal.max(initial=0.0), np.abs(gradient).max(initial=0.0)) or 1.0
    diagonal[:n] += RIDGE * size
    diagonal[n:] -= RIDGE**2 / size
    diagonal[-1:] -= give
    try:
        answer = np.linalg.solve(K, np.concatenate([-gradient, wanted]))
    except np.linalg.LinAlgError:
        answer = np.full(len(K), np.nan)
    return answer[:n], answer[n:]
