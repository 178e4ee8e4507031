"""The corrector's direction: a proximal step to find the face, then Newton's step on that face.

Hessians enter only through differences of gradients, so memory is linear in n.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import ALL, TINY, Array, Index, apply, clip, combine, count, dot, largest
from ..model.evaluator import Evaluator
from ..subproblems.solver import Solution
from .face import Face, conjugate_gradients
from .work import Model, Work

SLOW, PASSES = 4, 5  # from this step on, Newton's step is revised up to this many times


@dataclass
class Step:
    """A step d (k, n), the rows' linearised values (k, r) there, and its face if it has one."""

    d: Array
    values: Array
    face: Face | None = None


def proximal_step(evaluator: Evaluator, work: Work, model: Model) -> Solution:
    """The short step. Offsets shrink with it, so that the same rows are active as for the long one."""
    b = model.reachable * (model.short / model.long)[:, None]
    solution = _solve(evaluator, work, model, b, model.short, start=work.multipliers)
    solution.free &= work.movable
    return solution


def _solve(evaluator: Evaluator, work: Work, model: Model, b: Array, lr: Array, **options: Array) -> Solution:
    step, mix = lr[:, None] * evaluator.scale**2, work.blend[:, :, : evaluator.m]
    solution = evaluator.subproblems.proximal(work.X, model.rows(b), step, mix=mix, **options)
    solution.values += model.b - b
    return solution


def newton_step(evaluator: Evaluator, work: Work, model: Model, proximal: Solution, forcing: Array) -> Step:
    """Newton's step, brought back into the set. cvxpy reports no face, so there it is the proximal step."""
    if not evaluator.domain.is_batched:
        return Step(proximal.d, proximal.values)
    domain, scale, r = evaluator.domain, evaluator.scale, model.b.shape[1]
    face, d, b = _face(evaluator, work, model, proximal), proximal.d / scale, model.reachable
    has_room, u = face.has_room(), np.zeros(d.shape)
    along = face.along(d) * has_room[:, None]
    across = face.restoring(proximal.values + (b - model.b))
    across *= np.minimum(work.radius / largest(np.abs(across)), 1.0)[:, None]
    across += d - along
    if count(has_room):
        lr = model.short * proximal.shrink
        hessian, gradient = _Hessian(evaluator, work, face.free, 1 / lr - 1 / model.short), -along / lr[:, None]
        # The move across the face changes the gradient along it.
        if len(rows := (has_room & (dot(across, across) > 1e-8 * dot(along, along))).nonzero()[0]):
            u[rows] = hessian(rows, across[rows], longest=1.0)
            gradient += face.along(u)
        u = _minimise(hessian, face, gradient, work.radius, forcing)
    extra = across + u - d

    # Stop where a lowered row that was not active would become the worst, unless that is at once.
    idle, blocked = (model.share > 0) & (proximal.weights == 0), np.False_
    if count(idle):
        rate = apply(proximal.normals[:, :r], extra * scale)
        gap = [dot(proximal.weights * model.share, each)[:, None] - each for each in (proximal.values, rate)]
        fraction = np.where(idle & (gap[1] < 0), -gap[0] / gap[1], 1.0).min(axis=1)
        blocked = fraction < 0.01
        extra *= np.where(blocked, 1.0, np.minimum(fraction, 1.0))[:, None]

    d = proximal.d + extra * scale
    if not (domain.sets or domain.penalties or evaluator.nonlinear or count(blocked)):
        Z = work.X + d
        if not count(((Z < domain.lower) | (Z > domain.upper)) & face.free):
            return Step(d, model.b + apply(model.A, d), face)
    # This shift makes d the subproblem's answer, unless d breaks a bound or a row.
    pull = proximal.d - (d - proximal.d) * (1 / proximal.shrink - 1)[:, None]  # the second term is a ball's
    shift = d - pull * (model.long / model.short)[:, None]
    solution = _solve(
        evaluator, work, model, b, model.long, start=proximal.multipliers, shift=shift, pinned=proximal.pinned
    )
    if count(has_room) and not domain.ball:
        solution, face = _on_smaller_faces(evaluator, work, model, solution, face, hessian, forcing)
    return Step(solution.d, solution.values, face)


def _on_smaller_faces(
    evaluator: Evaluator, work: Work, model: Model, solution: Solution, face: Face, hessian: "_Hessian", forcing: Array
) -> tuple[Solution, Face]:
    """Where bounds or kinks have stopped some variables short, let the others make up for it.

    That costs as much as a step, so it is kept for tasks that are slow.
    """
    scale, b = evaluator.scale, model.reachable
    for _ in range(PASSES):
        rows = np.flatnonzero((work.nit >= SLOW) & (face.free > solution.free).any(axis=1))
        if len(rows) == 0:
            break
        solution.free &= work.movable
        face, slope = _face(evaluator, work, model, solution), combine(solution.multipliers, solution.normals)
        gradient = np.zeros(slope.shape)
        gradient[rows] = slope[rows] * scale + hessian(rows, solution.d[rows] / scale, longest=1.0)
        u = _minimise(hessian, face, face.along(gradient) * face.has_room()[:, None], work.radius, forcing)
        shift = solution.d + u * scale + model.long[:, None] * scale**2 * slope
        options = {"start": solution.multipliers, "shift": shift, "pinned": solution.pinned}
        solution = _solve(evaluator, work, model, b, model.long, **options)
    return solution, face


def _minimise(hessian: "_Hessian", face: Face, gradient: Array, radius: Array, forcing: Array) -> Array:
    """`conjugate_gradients`, without the variables that are free for no point if those are most."""
    n = gradient.shape[1]
    if n < 64 or 2 * len(used := np.flatnonzero(face.free.any(axis=0))) > n:
        return conjugate_gradients(hessian, face, gradient, radius, forcing)
    few, u = Face(face.free[:, used], face.basis[:, :, used], face.reading), np.zeros(gradient.shape)
    u[:, used] = conjugate_gradients(partial(hessian, used=used), few, gradient[:, used], radius, forcing)
    return u


def _face(evaluator: Evaluator, work: Work, model: Model, proximal: Solution) -> Face:
    normals, w, share, ball = proximal.normals, proximal.multipliers, model.share, evaluator.domain.ball
    if ball:
        normals = np.concatenate([normals, (work.X + proximal.d - ball[0])[:, None]], axis=1)
        w = np.column_stack([w, proximal.shrink < 1])
    if w.shape != share.shape:
        share = np.hstack([share, np.zeros((len(w), w.shape[1] - share.shape[1]))])
    return Face.of(normals * evaluator.scale, proximal.free, share, w)


class _Hessian:
    """Products with the Lagrangian's Hessian. ``stiffness`` (k,) is the part that comes from a ball."""

    def __init__(self, evaluator: Evaluator, work: Work, free: Array, stiffness: Array) -> None:
        self.evaluator, self.weights, self.stiffness = evaluator, work.weights, stiffness
        domain, self.h = evaluator.domain, evaluator.probe_steps(work.X)
        inner = clip(clip(work.X, domain.lower + self.h, domain.upper - self.h), domain.lower, domain.upper)
        self.X = np.where(free, inner, work.X)
        self.gradient = combine(work.weights, work.J)
        nudged = (self.X != work.X) | evaluator.is_differenced  # moved in for room, or to be differenced alike
        if count(nudged):
            rows = nudged.any(axis=1).nonzero()[0]
            self.gradient[rows] = self._gradient(rows, self.X[rows])

    def _gradient(self, rows: Array, X: Array) -> Array:
        return combine(self.weights.take(rows, 0), self.evaluator.joint_jacobian(X, rough=True))

    def __call__(self, rows: Array, v: Array, used: Index = ALL, longest: float = np.inf) -> Array:
        """Hv for some rows, where v has only the variables that are ``used``."""
        domain, scale, X = self.evaluator.domain, self.evaluator.scale[used], self.X.take(rows, 0)
        move = v * scale
        t = np.minimum(1 / (largest(np.abs(move / self.h[:, used].take(rows, 0))) + TINY), longest)[:, None]
        X[:, used] = clip(X[:, used] + t * move, domain.lower[used], domain.upper[used])
        Hv = (self._gradient(rows, X)[:, used] - self.gradient[:, used].take(rows, 0)) * (scale / t)
        if domain.ball:
            Hv += self.stiffness[rows, None] * v
        return Hv if count(finite := np.isfinite(Hv)) == Hv.size else np.where(finite, Hv, 0.0)
