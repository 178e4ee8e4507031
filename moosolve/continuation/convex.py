"""One goal of a problem that is written in cvxpy.

Its conic form goes straight to the solver, so a goal is one `Subproblem`. Quadratic objectives stay in the cost, where
they are cheapest. The subproblem must then guess their weights, and is solved again until those are right, mostly
on the same active set. Integers, a solver that the user names, and any failure here go through cvxpy itself.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..criticality import Certificate
from ..geometry.clarabel import Outcome
from ..geometry.sets import EMPTY
from ..model.model import Model
from ..sqp import Goals, Outcomes, Unbounded, only, settings
from ..status import Status
from ..support.arrays import TINY, Array, count, norm
from ..support.triplets import Triplets
from .guide import Engine, Guide, WarmStart
from .subproblem import LEAST_AUGMENTATION, Subproblem
from .target import Target, earned

MOST_STEPS = 8
FARTHEST = 1e11  # in the units that the constraints suggest
DISCRETE_AUGMENTATION = 1e-4  # a mixed-integer solver's tolerances are looser


def minimisers(model: Model) -> tuple[Array, Guide]:
    """Each objective's (m, n), and the guide that they leave. Here a problem shows itself infeasible or unbounded."""
    m = model.m
    assert model.domain.program is not None
    sizes = model.domain.program.sizes()
    X = []
    guide = Guide(Engine.CONVEX)
    for i, name in enumerate(model.specification.names_of(m)):
        goal = Goals.new(np.empty((1, 0)), m, only(np.array([i]), m), reference=0.0, augmentation=0.0)
        target = Target.of(model, goal, np.zeros(m), sizes)
        found = _directly(model, target, settings.SAFETY, None) or _through_cvxpy(model, target)
        if found == "infeasible":
            raise ValueError(EMPTY)
        if found == "unbounded" or (isinstance(found, _Found) and _has_run_away(model, found)):
            raise Unbounded(f"the front has no end, because {name} is unbounded: add constraints")
        if isinstance(found, str):
            raise ValueError(f"the solver failed to minimise {name}: if that has a minimum, rescale the problem")
        X.append(found.x)
        guide = guide.with_warm(found.warm)
    return np.array(X), guide


def _has_run_away(model: Model, found: _Found) -> bool:
    """A conic solver cannot prove that an objective such as −log x is unbounded. It stops very far out."""
    if found.warm is None or not model.subproblems.form.region.cones.kinds:
        return False
    return np.abs(found.warm.z).max() > FARTHEST


def solve(model: Model, goal: Goals, span: Array, tol: float, guide: Guide) -> tuple[Outcomes, Guide]:
    program = model.domain.program
    assert program is not None
    start = goal.reference[0] if np.isfinite(goal.reference).all() else model.values(goal.X)[0]
    target = Target.of(model, goal, start, span, DISCRETE_AUGMENTATION if program.is_discrete else LEAST_AUGMENTATION)
    found = _directly(model, target, tol, guide.nearest(start, span)) or _through_cvxpy(model, target)
    if isinstance(found, str):
        return target.outcome(goal.X[0], np.full(model.m, np.nan), 0, Status.NON_FINITE), guide
    F = model.values(found.x[None])[0]
    F = np.where(np.isfinite(F), F, found.F)  # rounding has taken it out of an atom's domain
    proof = Certificate(np.array([found.criticality]), found.w[None] / found.w.sum(), np.zeros(1, bool))
    return target.outcome(found.x, F, found.nit, earned(proof, tol), proof), guide.with_warm(found.warm)


@dataclass(frozen=True)
class _Found:
    x: Array
    F: Array  # by the solver's account
    w: Array  # (m,): the objectives' multipliers
    criticality: float
    nit: int = 1
    warm: WarmStart | None = None


def _directly(model: Model, target: Target, tol: float, warm: WarmStart | None) -> _Found | None:
    program = model.domain.program
    assert program is not None
    if program.is_discrete or program.solver is not None:
        return None
    form, unit = model.subproblems.form, model.subproblems.form_unit
    z = np.zeros(len(unit)) if warm is None else warm.z
    sides = None if warm is None else warm.sides
    F, slopes = form.at(z)
    w = target.first_weights(F, warm) @ target.blend
    is_one_row = count(target.is_term | target.is_limit) == 1  # then there is nothing to guess
    for nit in range(1, MOST_STEPS + 1):
        P = Triplets.sum([each.with_values(weight * each.value) for weight, each in zip(w, form.P, strict=True)])
        subproblem = Subproblem(
            target,
            model.subproblems.factoriser,
            form.region.seen_from(z),
            target.blend @ slopes,
            target.offsets(F),
            P,
            is_convex=True,
        )
        step = subproblem.solved(sides)
        if isinstance(step, str):
            return None
        z, sides, guessed, before = z + step.y, step.sides, w, slopes
        F, slopes = form.at(z)
        w = step.w @ target.blend

        # The KKT conditions fail by what the guess has left out of the gradient.
        residual = 0.0 if is_one_row else norm((w - guessed) @ (slopes - before)) / (w @ norm(slopes) + TINY)
        shortfall = target.shortfall(F, step.w) if form.is_quadratic else 0.0
        if max(residual, shortfall) <= tol or is_one_row:
            x = np.clip(z, form.region.low, form.region.high)[: model.domain.n] * unit[: model.domain.n]
            return _Found(x, F, w, max(float(residual), step.of_region.gap), nit, WarmStart(F, z, sides, w))
    return None


def _through_cvxpy(model: Model, target: Target) -> _Found | Outcome:
    """Its solvers give no gap in one form, so the criticality is the error of the level that they report."""
    solver = model.subproblems.parametrised
    outcome = solver.solve(target.blend, target.reference, target.is_term, target.is_limit)
    if outcome != "optimal":
        return outcome
    F = solver.values
    level = (target.blend @ (F - target.reference))[target.is_term].max()
    return _Found(solver.x, F, solver.multipliers @ target.blend, abs(level - solver.level))
