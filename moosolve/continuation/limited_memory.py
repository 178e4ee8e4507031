"""One goal in many variables within bounds, by a projected limited-memory BFGS method.

The `Metric` grows from a diagonal, which random probes measure once. In it the goal's subproblem has only m dimensions,
and its multipliers are the step's weights. A goal that gets stuck is handed to `sqp`.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import sqp
from ..criticality import certify, estimated_criticality
from ..model.model import Model
from ..sqp import Goals, Outcomes, settings
from ..status import Status
from ..subproblems.quadratic import Columns, solve_quadratic
from ..subproblems.rows import Rows
from ..support.arrays import TINY, Array, clip, count, generic_direction, norm
from .guide import Guide, WarmStart
from .metric import Metric
from .target import Target

PROBES = 8  # for the diagonal
KRYLOV_STEPS, BREAKDOWN = 5, 1e-3  # a Hessian is simple if its Krylov space ends so soon, to within this
PATIENCE = 1000  # steps in which the estimate of criticality must halve, or the goal must gain
TELLING_GAIN = 1e-5  # this much, in spans
SHORTEST = 1e-10  # share of a step
AFTER_REFUSAL = 0.3  # of the estimate at which the certificate has refused a point: where it is asked again


def suits(model: Model, x: Array, span: Array) -> bool:
    """Not with a simple Hessian, nor with infinite slopes at the lower bounds, as of √x, on which it would crawl."""
    corner = np.where(model.domain.lower > -np.inf, model.domain.lower, x)
    return not (np.isinf(model.raw_jacobian(corner[None])).any() or _has_a_simple_hessian(model, x, span))


def _has_a_simple_hessian(model: Model, x: Array, span: Array) -> bool:
    """Whether it has so few distinct eigenvalues that conjugate gradients end at once. This is Arnoldi's process."""
    probes = _Probes(model, x)
    basis = generic_direction(len(x))[None] / norm(generic_direction(len(x)))
    for _ in range(KRYLOV_STEPS):
        product = probes.times(basis[-1]).T @ (1 / span)
        new = product - (basis @ product) @ basis
        if not norm(new) > BREAKDOWN * norm(product):
            return True
        basis = np.vstack([basis, new / norm(new)])
    return False


def solve(model: Model, goal: Goals, span: Array, tol: float, guide: Guide) -> tuple[Outcomes, Guide]:
    x = goal.X[0]
    F = sqp.evaluate(model, goal.X)[0]
    target = Target.of(model, goal, F, span)
    diagonals = _Probes(model, x).row_sizes() if guide.diagonals is None else guide.diagonals
    guide = replace(guide, diagonals=diagonals)
    w = target.first_weights(F, guide.nearest(F, span))
    radius = max(float(goal.radius[0]), settings.LEAST_FIRST_RADIUS)
    J = model.jacobian(x[None])[0]
    A = target.blend @ J * model.unit
    metric = Metric(np.maximum(w @ target.blend @ diagonals, np.abs(w @ A) / radius))

    accuracy, lipschitz, nit = tol, 0.0, 0
    least, marked, waited = np.inf, F, 0  # since the last progress
    while waited < PATIENCE and np.isfinite(F).all() and np.isfinite(A).all():
        free = _is_free(model, x, w @ A)
        on_the_free = A * free
        metric.restrict(free)
        w, d = _step(target, target.offsets(F), on_the_free, metric, w)
        gradient = w @ A
        residual = norm(gradient * _is_free(model, x, gradient))
        uncancelled = norm(w @ np.abs(on_the_free))
        estimate = estimated_criticality(model, x[None], residual, uncancelled, np.array(lipschitz))[0]
        if estimate <= accuracy and target.shortfall(F, w) <= tol:
            multipliers = w @ target.blend
            proof = certify(model, x[None], F[None], J[None], multipliers[None], tol)
            if proof.criticality[0] <= tol:
                warm = WarmStart(F, np.empty(0), np.empty(0), multipliers)
                return target.outcome(x, F, nit, Status.CONVERGED, proof), guide.with_warm(warm)
            accuracy = estimate * min(tol / proof.criticality[0], AFTER_REFUSAL)
        if estimate < settings.PROGRESS_RATIO * least or w @ target.blend @ (marked - F) > TELLING_GAIN:
            least, marked, waited = min(estimate, least), F, 0
        waited += 1

        arrival = _line_search(model, x, F, w @ target.blend, gradient, clip(d, -radius, radius))
        if arrival is None and metric.forget():
            continue
        if arrival is None:
            break
        s = (arrival[0] - x) / model.unit
        x, F = arrival
        J = model.jacobian(x[None])[0]
        A = target.blend @ J * model.unit
        y = (w @ A - gradient) * free
        metric.add(s, y)
        lipschitz = float(norm(y) / norm(s))
        radius = max(radius, settings.GROWTH * np.abs(s).max())
        model.budget.in_hand[:] = [x[None]]
        nit += 1
    outcome = sqp.solve(model, goal.replace(X=x[None], reference=target.reference[None]), span, tol)
    outcome.points.nit += nit
    return outcome, guide


def _is_free(model: Model, x: Array, gradient: Array) -> Array:
    return ((gradient > 0) & (x > model.domain.lower)) | ((gradient <= 0) & (x < model.domain.upper))


def _step(target: Target, b: Array, A: Array, metric: Metric, w: Array) -> tuple[Array, Array]:
    """The multipliers (m,) of the rows b + Ad, and the step d."""
    if count(target.is_term | target.is_limit) == 1:
        return w, -metric.inverse((w @ A)[None])[0]
    directions = metric.inverse(A)
    gram = directions @ A.T
    if len(b) == count(target.is_term) == 2:  # the usual case, in closed form
        (first, both), (_, second) = gram
        share = min(max((b[0] - b[1] + second - both) / max(first + second - 2 * both, TINY), 0.0), 1.0)
        w = np.array([share, 1 - share])
        return w, -w @ directions
    sizes, axes = np.linalg.eigh(gram + gram.T)
    root = axes * np.sqrt(np.maximum(sizes / 2, 0.0))
    pull = np.sqrt(np.abs(np.diag(gram))) + TINY
    cap = np.where(target.is_term, np.inf, target.is_limit * settings.ELASTICITY * pull[target.is_term].max() / pull)
    zero = np.zeros((1, len(b)))
    rows = Rows(root[None], b[None], zero + target.is_term, zero, cap[None])
    w = solve_quadratic(rows, Columns(zero - np.inf, zero + np.inf, zero + 1, zero), w[None])[1][0]
    return w, -w @ directions


def _line_search(model: Model, x: Array, F: Array, w: Array, gradient: Array, d: Array) -> tuple[Array, Array] | None:
    """Backtrack along the projected path until the Lagrangian falls."""
    noise = settings.ERROR_MARGIN * w @ model.noise.error(F[None])[0]
    t = 1.0
    while t > SHORTEST:
        z = clip(x + t * d * model.unit, model.domain.lower, model.domain.upper)
        slope = gradient @ ((z - x) / model.unit)
        if slope < 0:
            values = sqp.evaluate(model, z[None])[0]
            if np.isfinite(values).all() and w @ (values - F) <= settings.ARMIJO * slope + noise:
                return z, values
        t *= settings.BACKTRACK
    return None


class _Probes:
    """Products of the Hessians at a point, in units."""

    def __init__(self, model: Model, x: Array) -> None:
        self.model = model
        self.h = float((model.probe_steps(x[None])[0] / model.unit).max())
        room = self.h * model.unit
        domain = model.domain
        self.has_room = domain.upper - domain.lower > 2 * room
        self.x = np.where(self.has_room, clip(x, domain.lower + room, domain.upper - room), x)
        self.J = model.jacobian(self.x[None])[0]

    def times(self, v: Array) -> Array:
        model = self.model
        t = self.h / np.abs(v).max()
        probe = clip(self.x + t * v * model.unit * self.has_room, model.domain.lower, model.domain.upper)
        return np.nan_to_num((model.jacobian(probe[None])[0] - self.J) * model.unit / t, posinf=0, neginf=0)

    def row_sizes(self) -> Array:
        """Estimates (m, n) of the rows' norms, from random signs (Bradley and Murray, 2011)."""
        rng = np.random.default_rng(0)
        return np.sqrt(sum(self.times(rng.choice([-1.0, 1.0], len(self.x))) ** 2 for _ in range(PROBES)) / PROBES)
