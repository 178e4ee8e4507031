"""Solving a batch of tasks: a proximal-Newton direction, a line search, and a certificate at the end."""

from dataclasses import dataclass

import numpy as np

from ..arrays import TINY, Array, Batch, apply, clip, combine, dot, finite_rows, norm, or_one
from ..criticality import gradient_changes, residual
from ..methods.base import FARTHEST, Run
from ..model.ray import moved
from ..points import Points
from ..status import Status
from ..steps.base import backtrack
from ..subproblems.solver import Solution
from .direction import MARGIN, Model, caps, newton_shift, steepness_of
from .tasks import AUGMENTATION, HOLD, Tasks

MOST_STEPS = 150


@dataclass
class Work(Batch):
    """Tasks under way. Of the r functions, the objectives come first and then the nonlinear constraints."""

    X: Array  # (k, n)
    values: Array  # (k, r), as are the next five
    role: Array
    aim: Array
    weights: Array  # of the functions, in the last subproblem
    price: Array  # of each row's violation
    start: Array  # (k, r + s): the last subproblem's multipliers
    J: Array  # (k, r, n): where the last direction was found
    last_step: Array  # (k, n)
    blend: Array  # (k, r, r): scales and augments the objectives
    task: Array  # (k,), as are the rest: the task's number
    slack: Array
    radius: Array
    lr: Array
    scout: Array
    nit: Array
    strictness: Array  # what the cheap test for criticality demands
    best: Array  # the least value of that test so far
    idle: Array  # steps since the last progress


class Corrector:
    """Solves tasks for one round. ``rivals`` (j, m) are the objective values already known."""

    def __init__(self, run: Run, span: Array, rivals: Array) -> None:
        self.run, self.evaluator, self.span, self.rivals = run, run.evaluator, span, rivals
        self.equality = np.concatenate([np.zeros(len(span), bool), run.evaluator.equality])
        self.work: Work | None = None
        self.resting: list[Work] = []  # stopped, and waiting for their certificates
        self.found: list[Points] = []

    def solve(self, tasks: Tasks) -> Points:
        """The end point of each task that has one. ``index`` is the task's number, and ``step`` its lr."""
        self.work = self._begin(tasks)
        for attempt in range(3):
            while len(self.work.X):
                self.work = self._step(self.work)
            if not self.resting:
                break
            rested = Work.join(self.resting)
            points = self._certified(rested, probe=True)
            again = (points.status != Status.CONVERGED) & (rested.idle == 0) & (attempt < 2)
            self.resting, self.work = [], rested.take(again).replace(strictness=0.01 * rested.strictness[again])
            self.found.append(points.take(~again))
        return Points.join(self.found or [self._points(self.work)])

    def rescue(self) -> Points:
        """Everything as it stands, without evaluating anything."""
        resting = [self._certified(work, probe=False) for work in self.resting]
        unproven = [points.replace(status=np.where(points.status == Status.STALLED, Status.RUNNING, points.status)) for points in resting]
        nothing = Points.new(np.empty((0, self.evaluator.domain.n)), self.rivals[:0])
        return Points.join([*self.found, *unproven, nothing if self.work is None else self._points(self.work)])

    def _evaluate(self, X: Array) -> Array:
        evaluator = self.evaluator
        F = evaluator.values(X)
        if (runaway := (F == -np.inf).any(axis=0)).any() or (np.abs(X) > FARTHEST * evaluator.scale).any():
            name = evaluator.specification.names_of(evaluator.m)[(runaway if runaway.any() else -np.fmin.reduce(F) / self.span).argmax()]
            raise ValueError(f"the front has no end, because {name} is unbounded: it improves without limit. Add or tighten bounds")
        return np.hstack([F, evaluator.constraints(X)]) if evaluator.nonlinear else F

    def _begin(self, tasks: Tasks) -> Work:
        values = self._evaluate(tasks.X)
        sound = np.flatnonzero(finite_rows(values))
        if len(sound) < len(values):
            tasks, values = tasks.take(sound), values[sound]
        (k, r), m = values.shape, len(self.span)
        role, aim, blend = np.full((k, r), HOLD), np.zeros((k, r)), np.tile(np.eye(r), (k, 1, 1))
        role[:, :m], aim[:, :m] = tasks.role, np.where(np.isnan(tasks.aim), values[:, :m], tasks.aim)
        blend[:, :m, :m] = (np.eye(m) + AUGMENTATION * (tasks.role > 0)[:, :, None]) / self.span
        zeros, count = np.zeros((k, r)), np.zeros(k, int)
        return Work(
            tasks.X, values, role, aim, zeros, zeros, 1.0 * (role > 0), np.zeros((k, r, tasks.X.shape[1])),
            np.zeros_like(tasks.X), blend, sound, tasks.slack, tasks.radius, tasks.lr, tasks.scout, count,
            np.full(k, 0.3 * self.run.tol), np.full(k, np.inf), count,
        )  # fmt: skip

    def _step(self, work: Work) -> Work:
        evaluator = self.evaluator
        J = evaluator.joint_jacobian(work.X, work.values)
        broken = ~finite_rows(J)
        J[broken] = 0.0
        model = self._model(work, J)
        proximal = model.solve(evaluator, work.start)
        broken |= ~finite_rows(proximal.d)

        # A cheap estimate of criticality decides who rests; the certificate comes later, for all at once.
        pull = dot(np.abs(proximal.weights), model.steepness if evaluator.domain.penalties else norm(model.A * (evaluator.scale * proximal.free)[:, None]) if evaluator.domain.is_batched else model.steepness)
        distance = norm(proximal.d / evaluator.scale)
        estimate = distance / (model.lr * proximal.shrink * pull + 1e-3)
        settled = estimate <= work.strictness
        idle = np.where(broken | (work.nit >= MOST_STEPS), 100, work.idle * (estimate > 0.5 * work.best))
        work = work.replace(
            J=J, weights=np.nan_to_num(combine(proximal.weights, model.blend)), start=np.nan_to_num(proximal.multipliers), lr=model.lr,
            best=np.minimum(work.best, estimate), idle=idle * ~(settled & (distance > 0) & ~broken) + (distance == 0),
        )  # fmt: skip
        stops = settled | (idle >= 4)
        if stops.any():
            self.resting.append(work.take(stops))
            self.rivals = np.vstack([self.rivals, work.values[stops & self._feasible(work), : len(self.span)]])
        stops |= self._behind(work, stops)
        if stops.all():
            return work.take(~stops)
        if stops.any():
            work, model, proximal, estimate = work.take(~stops), model.take(~stops), proximal.take(~stops), estimate[~stops]
        self.work = work

        pull = dot(np.abs(proximal.weights) * (model.share > 0), model.steepness)[:, None]
        price = np.maximum(2 * np.abs(proximal.weights) + 0.1 * pull / or_one(model.steepness), 0.5 * work.price)
        work = work.replace(price=price * (work.role == HOLD))
        d, linear = proximal.d, proximal.values
        if evaluator.domain.is_batched:
            shift = newton_shift(evaluator, model, proximal, clip(estimate, 1e-4, 0.03))
            if shift is not None:
                newton = model.solve(evaluator, proximal.multipliers, shift=shift, pinned=proximal.pinned)
                descends = (model.merit(newton.values, work.price) <= model.merit(model.b, work.price) + self._noise(work))[:, None]
                d, linear = np.where(descends, newton.d, d), np.where(descends, newton.values, linear)
        return self._search(work, model, proximal, d, linear)

    def _model(self, work: Work, J: Array) -> Model:
        evaluator, m, lowered = self.evaluator, len(self.span), work.role > 0
        A = work.blend @ J
        steepness = steepness_of(evaluator, A, work.blend)
        b = apply(work.blend, work.values - work.aim)
        b -= lowered * np.where(lowered, b, -np.inf).max(axis=1, keepdims=True)
        b[:, :m] *= np.abs(b[:, :m]) > work.slack[:, None]
        if evaluator.nonlinear:
            b[:, m:] += MARGIN * steepness[:, m:] * ~evaluator.equality

        # Barzilai and Borwein's step size, or one that reaches the radius where there is no curvature.
        w = work.start[:, : b.shape[1]] * lowered
        pull = dot(w, steepness) / w.sum(axis=1)
        natural = work.radius / np.where(pull > 0, pull, 1.0)
        s = work.last_step
        bend = dot(s, combine(work.weights, J - work.J))
        lr = np.where(bend > 0, dot(s / evaluator.scale, s / evaluator.scale) / bend, np.where(s.any(axis=1), natural, work.lr))
        lr = np.where(lr > 0, np.minimum(lr, np.where(bend > 0, 1e3, 1.0) * natural), natural)
        floor, cap = caps(work.role, self.equality, steepness, np.maximum(pull, work.radius / lr))
        return Model(work.X, J, work.blend, A, b, 1.0 * lowered, floor, cap, steepness, lr, work.radius)

    def _noise(self, work: Work) -> Array:
        """The rounding error (k,) of the merit."""
        return 8 * self.evaluator.eps * dot(apply(work.blend, np.abs(work.values)), (work.role > 0) + work.price)

    def _search(self, work: Work, model: Model, proximal: Solution, d: Array, linear: Array) -> Work:
        """Backtrack on the merit. A step that lowers the Lagrangian may raise the merit a little.

        Otherwise a curved constraint would cut good Newton steps short (the Maratos effect).
        """
        before, noise, w = model.merit(model.b, work.price), self._noise(work), proximal.weights
        theta = np.minimum(model.merit(linear, work.price) - before, 0.0)
        lagrangian_slope = np.minimum(dot(w, linear - model.b), 0.0)
        allowance = 0.1 / (1 + work.nit) ** 2
        X, values, gain = work.X.copy(), work.values.copy(), np.zeros(len(d))

        def accepts(rows: Array, t: Array) -> Array:
            Z = moved(self.evaluator, work.X[rows], t[:, None] * d[rows])
            V = self._evaluate(Z)
            change = apply(work.blend[rows], V - work.values[rows])
            rise, lagrangian = model.merit(model.b[rows] + change, work.price, rows) - before[rows], dot(w[rows], change)
            good = rise <= 1e-4 * t * theta[rows] + noise[rows]
            good |= (lagrangian < 0.1 * t * lagrangian_slope[rows]) & (rise <= allowance[rows])
            good &= finite_rows(V)
            X[rows[good]], values[rows[good]], gain[rows[good]] = Z[good], V[good], -np.minimum(rise, lagrangian)[good]
            return good

        t = backtrack(np.ones(len(d)), 0.3, accepts)
        step = X - work.X
        length = np.abs(step / self.evaluator.scale).max(axis=1)
        radius = np.where(t == 1, np.maximum(work.radius, 3 * length), np.maximum(2 * length, 0.01 * work.radius))
        return work.replace(
            X=X, values=values, last_step=step, radius=radius + TINY, nit=work.nit + 1,
            idle=np.where(gain > noise + 1e-13, 0, work.idle + 1),
        )  # fmt: skip

    def _behind(self, work: Work, stops: Array) -> Array:
        """Scouts that are dominated, once all other tasks and most scouts have stopped."""
        going, rested = ~stops, sum(len(part.X) for part in self.resting)
        if not work.scout[going].all() or going.sum() > 0.5 * rested or not going.any():
            return stops
        F = work.values[:, : len(self.span)]
        return (self.rivals[None] <= F[:, None]).all(axis=2).any(axis=1)

    def _violations(self, work: Work) -> Array:
        c = work.values[:, len(self.span) :]
        return np.where(self.evaluator.equality, np.abs(c), np.maximum(c, 0.0))

    def _feasible(self, work: Work) -> Array:
        """Within 1e-7 in the user's units and 1e-9 in scaled variables, or as near as rounding allows."""
        if not self.evaluator.nonlinear:
            return np.ones(len(work.X), bool)
        slope = norm(work.J[:, len(self.span) :] * self.evaluator.scale)
        return (self._violations(work) <= np.maximum(np.minimum(1e-9 * slope, 1e-7), 4 * self.evaluator.eps * slope)).all(axis=1)

    def _points(self, work: Work) -> Points:
        points = Points.new(work.X, work.values[:, : len(self.span)])
        return points.replace(
            index=work.task, nit=work.nit, step=work.lr, violation=self._violations(work).max(axis=1, initial=0.0),
            status=np.where(self._feasible(work), points.status, Status.INFEASIBLE),
        )  # fmt: skip

    def _certified(self, work: Work, probe: bool) -> Points:
        evaluator, m, tol = self.evaluator, len(self.span), self.run.tol
        X, values, J, w = work.X, work.values, work.J, work.weights
        criticality = residual(evaluator, X, values, J, w, np.zeros_like(J))
        steepness = steepness_of(evaluator, J, np.eye(J.shape[1])[None].repeat(len(X), axis=0))
        silent = dot(w[:, :m], steepness[:, :m]) == 0
        if probe and len(i := np.flatnonzero((criticality > tol) | silent)):
            changes = gradient_changes(evaluator, X[i], values[i], J[i])
            criticality[i] = residual(evaluator, X[i], values[i], J[i], w[i], changes)
            silent[i] &= ~changes[:, :m].any(axis=(1, 2))
        if evaluator.nonlinear:  # a constraint may push only where it is active
            pushes = np.abs(w * steepness)
            room = clip(-values[:, m:] / or_one(steepness[:, m:]) / 1e-3, 0.0, 1.0)
            criticality = np.maximum(criticality, dot(pushes[:, m:], room) / or_one(pushes.sum(axis=1)))
        total = w[:, :m].sum(axis=1, keepdims=True)
        criticality = np.where(silent | np.isnan(criticality) | (total[:, 0] == 0), np.inf, criticality)
        points = self._points(work)
        status = np.where(criticality <= tol, Status.CONVERGED, np.where(silent, Status.FLAT, Status.STALLED))
        status = np.where(points.status == Status.INFEASIBLE, Status.INFEASIBLE, status)
        return points.replace(status=status, criticality=criticality, weights=w[:, :m] / total)
