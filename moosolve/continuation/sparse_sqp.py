"""One goal by sequential quadratic programming with sparse matrices (Nocedal and Wright, §18.4).

Each step is one `Subproblem`, with the whole Hessian of the Lagrangian, within a box that serves as a trust region.
Linear constraints, convex sets and penalties enter it exactly. A line search on the ℓ1 merit function accepts it,
with second-order corrections. A linear problem thus takes one step, and a quadratic one two or three.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..criticality import Certificate, certify, estimated_criticality
from ..geometry.conic_form import ConicForm
from ..model.differences import Order
from ..model.model import Model
from ..sqp import Goals, Outcomes, evaluate, settings
from ..status import Status
from ..support.arrays import Array, clip, count, norm, or_one
from ..support.triplets import Triplets
from .elements import Elements
from .guide import Guide, WarmStart
from .hessians import WRONG, Hessians, gradient_errors
from .local import Local, reaction
from .subproblem import LEAST_AUGMENTATION, Step, Subproblem
from .target import Target, earned

MOST_STEPS = 150
MOST_CORRECTIONS = 3
SHORTEST = 1e-6  # share of a step
ROUGH_STEP = 3e-3  # in units: after a longer one, differences of first order will do
SOLVER_ERROR = 1e-9  # in spans: by which its step may raise the merit function
LEAST_RESTORATION = 1e-3  # of the merit function: an elastic step that gains less shows that no feasible point is near
ABSOLUTE = 10  # times the tolerance, in spans for each unit: large forces that cancel excuse no more than this


def solve(model: Model, goal: Goals, span: Array, tol: float, guide: Guide) -> tuple[Outcomes, Guide]:
    x = goal.X[0]
    values = evaluate(model, x[None])[0]
    target = Target.of(model, goal, values[: model.m], span, LEAST_AUGMENTATION)
    if not np.isfinite(values).all() or (local := Local.at(model, x, values, Order.FIRST)).is_broken:
        return target.outcome(x, values[: model.m], 0, Status.NON_FINITE), guide
    descent = _Descent(model, target, local, guide, tol)
    proof = descent.run()
    if proof is None and descent.target.tolerance < np.inf and descent.local.is_feasible(model):
        descent.target = replace(target, tolerance=np.inf)  # a stuck goal settles for any critical point
        proof = descent.run(settings.STEPS_AFTER_REFUSAL)
    return descent.outcome(proof), descent.guide


@dataclass(frozen=True)
class _Arrival:
    x: Array
    values: Array
    step: Step  # perhaps a corrected one
    t: float
    gain: float  # in the merit function, beyond its error


class _Descent:
    def __init__(self, model: Model, target: Target, local: Local, guide: Guide, tol: float) -> None:
        self.model, self.target, self.local, self.tol = model, target, local, tol
        self.form: ConicForm = model.subproblems.form
        self.unit = model.unit
        self.usage = np.broadcast_to(model.domain.usage, (model.m, len(self.form.constant)))
        self.hessians = guide.hessians or Hessians.measured(model, local.x, local.F, local.G)
        self.elements = guide.elements or self._measured_elements(None)
        self.engine = guide.engine

        warm = guide.warm
        w = target.first_weights(local.F, warm) @ target.blend
        self.multipliers = np.concatenate([w, np.zeros(len(local.c))])
        if warm is not None:
            ratio = np.abs(w) @ norm(local.G) / or_one(np.abs(warm.multipliers[: model.m]) @ norm(local.G))
            self.multipliers[model.m :] = ratio * warm.multipliers[model.m :]
        self.sides = None if warm is None else warm.sides
        self.auxiliaries = np.zeros(self.form.region.width - len(local.x)) if warm is None else warm.z[len(local.x) :]
        self.radius = max(float(target.goal.radius[0]), settings.LEAST_FIRST_RADIUS)
        self.penalty = np.zeros(len(local.values))
        self.step: Step | None = None
        self.lipschitz = 0.0
        self.accuracy = settings.SAFETY * tol
        self.nit = 0

    @property
    def guide(self) -> Guide:
        warm = None if self.sides is None else WarmStart(self._z, self.sides, self.multipliers)
        return Guide(self.engine, warm, self.hessians, self.elements)

    def run(self, most_steps: int = MOST_STEPS) -> Certificate | None:
        """The proof that the goal is reached, or None if it is stuck."""
        stalls = 0
        for _ in range(most_steps):
            subproblem = self._subproblem()
            step = subproblem.solved(self.sides, self.model.subproblems.factoriser, stalls > 0, self._is_elastic)
            if isinstance(step, str):
                return None
            self._adopt(step)
            if proof := self._proof(step.y):
                return proof
            arrival = self._line_search(subproblem, step)
            if arrival.t > 0:
                self._adopt(arrival.step)
                self._move(arrival)
                if arrival.t == 1 and (proof := self._proof(0 * step.y)):
                    return proof
            elif self.local.is_rough:
                self.local = Local.at(self.model, self.local.x, self.local.values, Order.SECOND)
            self._resize(arrival)
            least_gain = LEAST_RESTORATION * self._merit(self.local.values) if self._is_elastic else 0.0
            stalls = stalls + 2 if arrival.gain <= least_gain + settings.NEGLIGIBLE_GAIN else max(stalls - 1, 0)
            if stalls >= settings.MOST_STALLS or self.local.is_broken:
                return None
        return None

    def outcome(self, proof: Certificate | None) -> Outcomes:
        model, local = self.model, self.local
        if local.is_broken or not local.is_feasible(model):
            status = Status.NON_FINITE if local.is_broken else Status.INFEASIBLE
        else:
            proof = proof or self._last_proof()
            status = Status.STALLED if proof is None else earned(proof, self.tol)
        outcome = self.target.outcome(local.x, local.F, self.nit, status, proof)
        outcome.points.violation[:] = model.violations(local.c).max(initial=0.0)
        return outcome

    # The step

    @property
    def _is_elastic(self) -> bool:
        return self.step is not None and self.step.prices is not None

    @property
    def _z(self) -> Array:
        return np.concatenate([self.local.x / self.unit, self.auxiliaries])

    def _subproblem(self) -> Subproblem:
        model, local, target = self.model, self.local, self.target
        m, n = local.G.shape
        z = self._z
        modelled, slopes = (self.usage @ part for part in self.form.at(z))  # the penalties, by their epigraphs
        slopes[:, :n] += local.G
        if model.domain.penalties:
            modelled -= local.F - model.smooth_values(local.x[None])[0]
        offsets = target.offsets(local.F)
        sparse, dense = self.hessians.weighted(self.multipliers[:m])
        return Subproblem(
            target,
            self.form.region.seen_from(z).within(np.full(n, -self.radius), np.full(n, self.radius)),
            target.blend @ slopes,
            offsets + target.blend @ modelled,
            Triplets.sum([sparse, self.elements.weighted(self.multipliers[m:])]),
            dense,
            constraints=local.linearised(model, local.c),
        )

    def _adopt(self, step: Step) -> None:
        """Take over a step's multipliers, apart from those of the trust region."""
        n = len(self.unit)
        region, z = self.form.region, self._z
        of_bounds = step.of_region.of_bounds.copy()
        room = np.where(of_bounds > 0, region.high - z, z - region.low)
        of_bounds[:n] *= room[:n] <= self.radius
        self.step = replace(step, of_region=replace(step.of_region, of_bounds=of_bounds))
        self.sides = step.sides
        if step.prices is None:
            self.multipliers = np.concatenate([step.w @ self.target.blend, step.of_constraints])

    def _line_search(self, subproblem: Subproblem, step: Step) -> _Arrival:
        local, target = self.local, self.target
        self._renew_penalties(subproblem, step)
        now = self._merit(local.values)
        slope = settings.ARMIJO * min(step.level + self.penalty @ step.violations - now, 0.0)
        errors = np.concatenate([target.blend @ local.errors[: len(local.F)], local.errors[len(local.F) :]])
        noise = settings.ERROR_MARGIN * (errors[: len(local.F)] @ target.is_term + errors @ self.penalty)

        def tried(step: Step, t: float) -> _Arrival:
            x = self._reached(t * step.y)
            values = evaluate(self.model, x[None])[0]
            gain = now - self._merit(values) if np.isfinite(values).all() else -np.inf
            return _Arrival(x, values, step, t, gain - noise)

        def passes(arrival: _Arrival) -> bool:
            return arrival.gain + 2 * noise + SOLVER_ERROR * (step.of_region.gap > 0) >= -arrival.t * slope

        arrival = tried(step, 1.0)
        is_worth_more = self.model.nonlinear and self.model.is_differenced  # then values are cheap beside a Jacobian
        for _ in range(MOST_CORRECTIONS):
            if arrival.gain == -np.inf or (passes(arrival) and not is_worth_more):
                break
            corrected = self._corrected(subproblem, arrival)
            if corrected is None or (better := tried(corrected, 1.0)).gain <= arrival.gain:
                break
            arrival = better
        t = 1.0
        while not passes(arrival):
            if (t := settings.BACKTRACK * t) < SHORTEST:
                return _Arrival(local.x, local.values, step, 0.0, 0.0)
            arrival = tried(step, t)
        return arrival

    def _corrected(self, subproblem: Subproblem, arrival: _Arrival) -> Step | None:
        """The step if the linear models had their errors at its end as constant terms, unless that is far off."""
        model, local = self.model, self.local
        m, n = local.G.shape
        y = arrival.step.y[:n]
        smooth = model.smooth_values(np.array([local.x, arrival.x]))
        offsets = subproblem.offsets + self.target.blend @ (smooth[1] - smooth[0] - local.G @ y)
        constraints = local.linearised(model, arrival.values[m:] - local.C @ y)
        shifted = replace(subproblem, offsets=offsets, constraints=constraints)
        step = shifted.solved(arrival.step.sides, model.subproblems.factoriser, is_elastic=self._is_elastic)
        return None if isinstance(step, str) or norm(step.y[:n] - y) > norm(y) else step

    def _renew_penalties(self, subproblem: Subproblem, step: Step) -> None:
        """Above the multipliers, so that the merit function is exact."""
        if step.prices is not None:
            self.penalty = step.prices
            return
        slopes = np.concatenate([norm(subproblem.slopes), self.local.C.row_norms()])
        pull = step.w * self.target.is_term @ slopes[: len(step.w)]
        multipliers = np.abs(np.concatenate([step.w, step.of_constraints]))
        least = (
            settings.PENALTY_FACTOR * multipliers + settings.PENALTY_FLOOR * pull / or_one(slopes) / len(slopes) ** 0.5
        )
        self.penalty = clip(settings.PENALTY_DECAY * self.penalty, least, settings.PENALTY_EXCESS * least)
        self.penalty[: len(step.w)] *= self.target.is_limit

    def _merit(self, values: Array) -> float:
        """The worst term, plus each violation times its penalty parameter."""
        local, target = self.local, self.target
        m = len(local.F)
        rows = target.offsets(local.F) + target.blend @ (values[:m] - local.F)
        violations = np.concatenate([np.maximum(rows, 0.0), self.model.violations(values[m:])])
        return float(rows[target.is_term].max() + self.penalty @ violations)

    def _reached(self, y: Array) -> Array:
        return self.model.subproblems.landed(self.local.x + y[: len(self.unit)] * self.unit)

    def _resize(self, arrival: _Arrival) -> None:
        length = np.abs(arrival.step.y[: len(self.unit)]).max()
        after_a_cut = max(settings.AFTER_CUT * arrival.t * length, settings.MOST_SHRINKAGE * self.radius)
        self.radius = max(self.radius, settings.GROWTH * length) if arrival.t == 1 else after_a_cut

    # Curvature

    def _move(self, arrival: _Arrival) -> None:
        """Go there, and mend the Hessians that have failed to foretell the new gradients."""
        model, before = self.model, self.local
        m, n = before.G.shape
        s = (arrival.x - before.x) / self.unit
        self.auxiliaries = self.auxiliaries + arrival.t * arrival.step.y[n:]
        self.nit += 1
        if not count(s):
            return
        order = Order.FIRST if np.abs(s).max() > ROUGH_STEP and not self._is_linear else Order.SECOND
        self.local = local = Local.at(model, arrival.x, arrival.values, order)
        if local.is_broken:
            return
        model.budget.in_hand.append(local.x[None])
        w, of_constraints = self.multipliers[:m], self.multipliers[m:]

        def change_of(multipliers: Array) -> Array:
            return local.C.combined(multipliers, n) - before.C.combined(multipliers, n)

        self.lipschitz = float(norm(w @ (local.G - before.G) + change_of(of_constraints)) / norm(s))
        if np.abs(s * self.unit / model.probe_steps(local.x[None])[0]).max() < (1 if model.is_differenced else 0.01):
            return
        noise = 2 * gradient_errors(model, local.x, local.F, local.G)
        self.hessians, is_wrong = self.hessians.after(s, local.G - before.G, noise, np.abs(w))
        if is_wrong:
            self.hessians = Hessians.measured(model, local.x, local.F, local.G, self.hessians)
        if model.nonlinear:
            self.hessians = self.hessians.with_constraints(s, change_of(of_constraints * self.elements.is_wide))
            narrow = change_of(of_constraints * ~self.elements.is_wide)
            if norm(narrow - self.elements.weighted(of_constraints) @ s) > WRONG * self.lipschitz * norm(s) / 3:
                self.elements = self._measured_elements(self.elements)

    @property
    def _is_linear(self) -> bool:
        return not (self.model.nonlinear or count(self.hessians.values))

    def _measured_elements(self, known: Elements | None) -> Elements:
        local = self.local
        return Elements.of(local.C, len(local.x), known).measured(
            self.model, local.x, local.c, local.errors[len(local.F) :]
        )

    # The proof

    def _proof(self, remaining: Array) -> Certificate | None:
        """If the point is critical and at the goal. The last step's end is ``remaining`` away from it."""
        model, local, step = self.model, self.local, self.step
        assert step is not None
        if step.prices is not None or not local.is_feasible(model):
            return None
        if self.target.shortfall(local.F, step.w) > self.accuracy or self._gap(remaining) > self.accuracy:
            return None
        pushed = reaction(local, self.form.region, step, self.unit)
        w = self.multipliers[: model.m]
        residual = norm(w @ local.G + self._pull_of_penalties(w) + pushed.force[0] * self.unit)
        slope = norm((np.abs(w) @ np.abs(local.G) + pushed.size[0] * self.unit) * pushed.free[0])
        estimate = estimated_criticality(model, local.x[None], residual, slope, np.array(self.lipschitz))[0]
        if estimate > self.tol or residual > ABSOLUTE * self.tol:
            return None
        if local.is_rough:
            self.local = Local.at(model, local.x, local.values, Order.SECOND)
        proof = self._certificate(remaining, may_evaluate=estimate <= self.accuracy)
        return proof if proof.criticality[0] <= self.tol or proof.is_flat[0] else None

    def _last_proof(self) -> Certificate | None:
        """For a goal that is stuck: the best that the point's own multipliers can show."""
        if self.local.is_rough:
            self.local = Local.at(self.model, self.local.x, self.local.values, Order.SECOND)
        self.radius = max(self.radius, settings.RADIUS_AFTER_REFUSAL)
        step = self._subproblem().solved(self.sides, self.model.subproblems.factoriser, convexifies=True)
        if isinstance(step, str) or step.prices is not None:
            return None
        self._adopt(step)
        return self._certificate(step.y, may_evaluate=True)

    def _certificate(self, remaining: Array, may_evaluate: bool) -> Certificate:
        model, local = self.model, self.local
        assert self.step is not None
        w = self.multipliers[: model.m]
        pushed = reaction(local, self.form.region, self.step, self.unit)
        pushed.force += self._pull_of_penalties(w) / self.unit
        arguments = (each[None] for each in (local.x, local.F, local.G / self.unit, w))
        proof = certify(model, *arguments, self.tol, may_evaluate=may_evaluate, reaction=pushed)
        return proof.replace(criticality=np.maximum(proof.criticality, self._gap(remaining)))

    def _pull_of_penalties(self, w: Array) -> Array:
        return w @ self.usage @ self.form.c[:, : len(self.unit)]

    def _gap(self, remaining: Array) -> float:
        """In spans: what the multipliers claim of constraints that the point does not touch."""
        model, local, step = self.model, self.local, self.step
        assert step is not None
        gap = step.of_region.gap + np.abs(step.of_constraints) @ np.abs(local.c * ~model.equality)
        if not count(remaining):
            return float(gap)
        n, w = len(self.unit), self.multipliers[: model.m]
        of_the_set = reaction(local, self.form.region, replace(step, of_constraints=0 * local.c), self.unit).force[0]
        gap += abs(
            (of_the_set * self.unit + self._pull_of_penalties(w)) @ remaining[:n]
            - w @ self._change_of_penalties(remaining)
        )
        return float(gap)

    def _change_of_penalties(self, y: Array) -> Array:
        if not self.model.domain.penalties:
            return np.zeros(self.model.m)
        now = self.local.F - self.model.smooth_values(self.local.x[None])[0]
        return self.usage @ self.form.at(self._z + y)[0] - now
