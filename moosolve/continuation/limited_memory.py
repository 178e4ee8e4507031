"""One goal in many variables within bounds, by a projected limited-memory BFGS method.

The metric is L-BFGS's on the variables that no bound holds (Nocedal and Wright, §7.2). It grows from a diagonal, which
random probes measure once and Gilbert and Lemaréchal's update (1989) then follows. In that metric the goal's subproblem
has only m dimensions, and its multipliers are the step's weights. A goal that gets stuck is handed to `sqp`.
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
from ..support.arrays import TINY, Array, clip, count, dot, generic_direction, norm
from .guide import Guide, WarmStart
from .target import Target

PAIRS = 8
PROBES = 8  # for the diagonal
KRYLOV_STEPS, BREAKDOWN = 5, 1e-3  # a Hessian is simple if its Krylov space ends so soon, to within this
PATIENCE = 1000  # steps in which the estimate of criticality must halve, or the goal must gain
TELLING_GAIN = 1e-5  # this much, in spans
MOST_SHRINKAGE = 1e-3  # of a diagonal entry, in one step
SHORTEST = 1e-10  # share of a step
AFTER_REFUSAL = 0.3  # of the estimate at which the certificate has refused a point: where it is asked again


def has_a_simple_hessian(model: Model, x: Array, span: Array) -> bool:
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
    metric = _Metric(np.maximum(w @ target.blend @ diagonals, np.abs(w @ A) / radius))

    accuracy, lipschitz, nit = tol, 0.0, 0
    least, marked, waited = np.inf, F, 0  # since the last progress
    while waited < PATIENCE and np.isfinite(F).all() and np.isfinite(A).all():
        free = _is_free(model, x, w @ A)
        w, d = _step(target, target.offsets(F), A * free, metric.restricted(free), w)
        gradient = w @ A
        residual = norm(gradient * _is_free(model, x, gradient))
        estimate = estimated_criticality(model, x[None], residual, norm(w @ np.abs(A) * free), np.array(lipschitz))[0]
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
        y = w @ A - gradient
        metric.add(s, y, free)
        lipschitz = float(norm(y * free) / norm(s))
        radius = max(radius, settings.GROWTH * np.abs(s).max())
        model.budget.in_hand[:] = [x[None]]
        nit += 1
    outcome = sqp.solve(model, goal.replace(X=x[None], reference=target.reference[None]), span, tol)
    outcome.points.nit += nit
    return outcome, guide


def _is_free(model: Model, x: Array, gradient: Array) -> Array:
    return np.where(gradient > 0, x > model.domain.lower, x < model.domain.upper)


def _step(target: Target, b: Array, A: Array, inverse: _Inverse, w: Array) -> tuple[Array, Array]:
    """The multipliers (m,) of the rows b + Ad, and the step d."""
    if count(target.is_term | target.is_limit) == 1:
        return w, -inverse((w @ A)[None])[0]
    directions = inverse(A)
    gram = directions @ A.T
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


class _Metric:
    """A diagonal, and the last few steps with their changes of the gradient."""

    def __init__(self, diagonal: Array) -> None:
        self.diagonal = np.maximum(diagonal, diagonal.max() * settings.ROUNDING + TINY)
        self.steps: list[Array] = []
        self.changes: list[Array] = []

    def add(self, s: Array, y: Array, free: Array) -> None:
        y_free, sy = y * free, s @ y
        if not sy > 0:
            return
        self.steps, self.changes = [*self.steps[1 - PAIRS :], s], [*self.changes[1 - PAIRS :], y]
        scaled = self.diagonal * (y_free @ (y_free / self.diagonal) / sy)
        product = scaled * s
        self.diagonal = np.maximum(scaled + y_free**2 / sy - product**2 / (s @ product), MOST_SHRINKAGE * scaled)

    def forget(self) -> bool:
        """Whether there was anything to forget."""
        had_pairs = bool(self.steps)
        self.steps, self.changes = [], []
        return had_pairs

    def restricted(self, free: Array) -> _Inverse:
        S, Y = (np.reshape(each, (-1, len(free))) for each in (self.steps, self.changes))
        S *= free
        Y *= free
        is_convex = dot(S, Y) > 0
        return _Inverse(self.diagonal, *((S, Y) if is_convex.all() else (S[is_convex], Y[is_convex])))


class _Inverse:
    """The two-loop recursion in matrix form (Byrd, Nocedal and Schnabel, 1994), for several vectors (j, n) at once."""

    def __init__(self, diagonal: Array, S: Array, Y: Array) -> None:
        self.S, self.Y = S, Y
        self.products = S @ Y.T
        self.first = (self.products[-1, -1] / (Y[-1] @ (Y[-1] / diagonal)) if len(S) else 1.0) / diagonal

    def __call__(self, vectors: Array) -> Array:
        if len(self.S) == 0:
            return self.first * vectors
        inverse = np.linalg.inv(np.triu(self.products))
        alpha = vectors @ self.S.T @ inverse.T
        middle = self.first * (vectors - alpha @ self.Y)
        return middle + (alpha * np.diag(self.products) - middle @ self.Y.T) @ inverse @ self.S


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
