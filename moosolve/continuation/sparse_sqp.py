"""One goal by sequential quadratic programming with sparse matrices (Nocedal and Wright, §18.4).

Each step is one `Subproblem`, with the whole Hessian of the Lagrangian, within a box that serves as a trust region.
Linear constraints, convex sets and penalties enter it exactly. So a linear problem takes one step, and a quadratic one
two or three.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..criticality import Certificate
from ..model.differences import Order
from ..model.model import Model
from ..sqp import Goals, Outcomes, evaluate, settings
from ..status import Status
from ..support.arrays import Array, norm, or_one
from .balance import Balance, penalties_at
from .guide import Guide, WarmStart
from .lagrangian import Lagrangian, change_of_gradient
from .local import Local
from .merit import Arrival, Merit
from .subproblem import LEAST_AUGMENTATION, Step, Subproblem
from .target import Target, earned

MOST_STEPS = 150
PATIENCE = 30  # steps in which the residual must halve
SHORT_STEP, SLOW = 1e-4, 0.3  # in units: Newton's method leaves less of the residual than this after a step so short
ROUGH_STEP = 3e-3  # in units: after a longer one, differences of first order will do
LEAST_RESTORATION = 1e-3  # of the merit function: an elastic step that gains less shows that no feasible point is near
ABSOLUTE = 10  # times the tolerance, in spans for each unit: large forces that cancel excuse no larger residual


def solve(model: Model, goal: Goals, span: Array, tol: float, guide: Guide) -> tuple[Outcomes, Guide]:
    x = goal.X[0]
    values = evaluate(model, x[None])[0]
    target = Target.of(model, goal, values[: model.m], span, LEAST_AUGMENTATION)
    if not np.isfinite(values).all() or (local := Local.at(model, x, values, Order.FIRST)).is_broken:
        return target.outcome(x, values[: model.m], 0, Status.NON_FINITE), guide
    descent = _Descent(model, target, local, guide.nearest(local.F, span), guide.lagrangian, tol)
    proof = descent.run(MOST_STEPS)
    if proof is None and target.tolerance < np.inf and descent.local.is_feasible and not descent.local.is_broken:
        descent.target = replace(target, tolerance=np.inf)  # a stuck goal settles for any critical point
        proof = descent.run(settings.STEPS_AFTER_REFUSAL)
    outcome = descent.outcome(proof)
    return outcome, replace(guide, lagrangian=descent.lagrangian).with_warm(descent.warm)


@dataclass
class _Progress:
    stalls: int = 0  # two for each step that gains nothing, less one for each that does
    residual: float = np.inf
    least_residual: float = np.inf
    waited: int = 0  # steps since that last halved

    def note(self, residual: float, has_gained: bool, is_elastic: bool) -> None:
        self.stalls = max(self.stalls - 1, 0) if has_gained else self.stalls + 2
        self.residual = residual
        self.waited += not is_elastic
        if residual < settings.PROGRESS_RATIO * self.least_residual:
            self.least_residual, self.waited = residual, 0

    @property
    def is_stuck(self) -> bool:
        return self.stalls >= settings.MOST_STALLS or self.waited > PATIENCE


class _Descent:
    def __init__(
        self,
        model: Model,
        target: Target,
        local: Local,
        warm: WarmStart | None,
        lagrangian: Lagrangian | None,
        tol: float,
    ) -> None:
        self.model, self.target, self.local, self.tol = model, target, local, tol
        self.lagrangian = lagrangian or Lagrangian.measured(model, local)
        self.radius = max(float(target.goal.radius[0]), settings.LEAST_FIRST_RADIUS)
        self.penalty = np.zeros(len(local.values))
        self.lipschitz = 0.0
        self.nit = 0

        self.w = target.first_weights(local.F, warm) @ target.blend
        self.of_constraints = np.zeros(len(local.c))
        self.sides: Array | None = None
        self.auxiliaries = np.zeros(model.subproblems.form.region.width - len(local.x))
        if warm is not None:
            last_w, last_of_constraints = np.split(warm.multipliers, [model.m])
            self.of_constraints = last_of_constraints * (self.w @ norm(local.G)) / or_one(last_w @ norm(local.G))
            self.sides = warm.sides
            self.auxiliaries = warm.z[len(local.x) :]

    @property
    def warm(self) -> WarmStart | None:
        if self.sides is None or self.local.is_broken or not self.local.is_feasible:
            return None
        return WarmStart(self.local.F, self._z, self.sides, np.concatenate([self.w, self.of_constraints]))

    def run(self, most_steps: int) -> Certificate | None:
        """The proof that the goal is reached, or None if it is stuck."""
        progress = _Progress()
        is_elastic = False
        for _ in range(most_steps):
            subproblem = self._subproblem()
            step = subproblem.solved(self.sides, convexifies=progress.stalls > 0, is_elastic=is_elastic)
            if isinstance(step, str):
                return None
            is_elastic = step.prices is not None
            balance = self._adopt(step)
            if proof := self._proof(step, balance):
                return proof

            merit = Merit(self.model, self.local, subproblem, step, self.penalty)
            arrival = merit.search()
            balance = balance if arrival.step is step else self._adopt(arrival.step)
            self.penalty = merit.penalty
            self._move(arrival)
            if self.local.is_broken:
                return None
            if arrival.t == 1 and (proof := self._proof(arrival.step, balance)):
                return proof
            least_gain = merit.noise + settings.NEGLIGIBLE_GAIN + is_elastic * LEAST_RESTORATION * merit.now
            residual = np.inf if balance is None else balance.estimate(self.model, self.local, 0.0)[0]
            is_short = np.abs(step.y[: len(self.local.x)]).max() < SHORT_STEP
            if arrival.t == 1 and is_short and residual > SLOW * progress.residual:
                self.lagrangian = self.lagrangian.doubted(self.model, self.local)
            progress.note(residual, has_gained=arrival.gain > least_gain, is_elastic=is_elastic)
            if progress.is_stuck:
                return None
        return None

    def outcome(self, proof: Certificate | None) -> Outcomes:
        local = self.local
        if local.is_broken or not (local.is_feasible and self.model.subproblems.holds(local.x)):
            status = Status.NON_FINITE if local.is_broken else Status.INFEASIBLE
        else:
            proof = proof or self._last_proof()
            status = Status.STALLED if proof is None else earned(proof, self.tol)
        outcome = self.target.outcome(local.x, local.F, self.nit, status, proof)
        outcome.points.violation[:] = self.model.violations(local.c).max(initial=0.0)
        return outcome

    @property
    def _z(self) -> Array:
        return np.concatenate([self.local.x / self.model.unit, self.auxiliaries])

    def _subproblem(self) -> Subproblem:
        model, local, target, z = self.model, self.local, self.target, self._z
        n = len(local.x)
        penalties, slopes = penalties_at(model, z)
        slopes[:, :n] += local.G
        return Subproblem(
            target,
            model.subproblems.factoriser,
            model.subproblems.form.region.seen_from(z).within(np.full(n, -self.radius), np.full(n, self.radius)),
            target.blend @ slopes,
            target.offsets(local.F) + target.blend @ (penalties - local.penalties),
            *self.lagrangian.weighted(self.w, self.of_constraints),
            constraints=local.linearised(model, local.c),
        )

    def _adopt(self, step: Step) -> Balance | None:
        """Take over a step's active set, and its multipliers. An elastic step's are prices, and prove nothing."""
        self.sides = step.sides
        if step.prices is not None:
            self.of_constraints = step.of_constraints
            return None
        balance = Balance.of(self.model, self.target, step, self._z, self.radius)
        self.w, self.of_constraints = balance.w, balance.of_constraints
        return balance

    def _move(self, arrival: Arrival) -> None:
        model, before = self.model, self.local
        n = len(before.x)
        length = np.abs(arrival.step.y[:n]).max()
        after_a_cut = max(settings.AFTER_CUT * arrival.t * length, settings.MOST_SHRINKAGE * self.radius)
        self.radius = max(self.radius, settings.GROWTH * length) if arrival.t == 1 else after_a_cut
        self.auxiliaries = self.auxiliaries + arrival.t * arrival.step.y[n:]
        self.nit += 1
        if np.array_equal(arrival.x, before.x):
            self.local = before.exactly(model)
            return
        order = Order.FIRST if arrival.t * length > ROUGH_STEP else Order.SECOND
        self.local = local = Local.at(model, arrival.x, arrival.values, order)
        if not local.is_broken:
            model.budget.in_hand[:] = [local.x[None]]
            change = change_of_gradient(before, local, self.w, self.of_constraints)
            self.lipschitz = float(norm(change) / norm((local.x - before.x) / model.unit))
            self.lagrangian = self.lagrangian.after(model, before, local, self.w, self.of_constraints)

    def _proof(self, step: Step, balance: Balance | None) -> Certificate | None:
        """If the point is critical and at the goal."""
        model, tol = self.model, self.tol
        accuracy = settings.SAFETY * tol
        if balance is None or not self.local.is_feasible or balance.gap(model, self.local) > accuracy:
            return None
        residual, estimate = balance.estimate(model, self.local, self.lipschitz)
        if estimate > tol or residual > ABSOLUTE * tol or self.target.shortfall(self.local.F, step.w) > accuracy:
            return None
        self.local = self.local.exactly(model)
        may_evaluate = estimate <= accuracy or not model.lacks_gradients
        proof = balance.certificate(model, self.local, tol, may_evaluate)
        return proof if proof.criticality[0] <= tol or proof.is_flat[0] else None

    def _last_proof(self) -> Certificate | None:
        """For a goal that is stuck: the best that the point's own multipliers can show."""
        self.local = self.local.exactly(self.model)
        self.radius = max(self.radius, settings.RADIUS_AFTER_REFUSAL)
        step = self._subproblem().solved(self.sides, convexifies=True)
        balance = None if isinstance(step, str) else self._adopt(step)
        return None if balance is None else balance.certificate(self.model, self.local, self.tol, may_evaluate=True)
