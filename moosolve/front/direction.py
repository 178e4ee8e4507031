"""The corrector's direction: sequential quadratic programming on each task."""

from dataclasses import dataclass

import numpy as np

from ..arrays import TINY, Array, Batch, apply, clip, combine, dot, norm, or_one
from ..model.evaluator import Evaluator
from ..subproblems.rows import Rows
from ..subproblems.solver import Solution
from .newton import active_basis, conjugate_gradients, tangent, until_crossing

MARGIN = 1e-10  # inequalities are aimed this far inside, in scaled variables
ELASTICITY = 1e5  # the most that a constraint may pull, relative to the objectives


@dataclass
class Model(Batch):
    """The linearised tasks. Of the r rows, the objectives come first and then the nonlinear constraints."""

    X: Array  # (k, n)
    J: Array  # (k, r, n): of the problem's own functions
    blend: Array  # (k, r, r): the rows, as combinations of those functions
    A: Array  # (k, r, n), as in `Rows`, as are the next four
    b: Array
    share: Array
    floor: Array
    cap: Array
    steepness: Array  # (k, r): each row's slope in scaled variables
    lr: Array  # (k,): the proximal step size in scaled variables
    radius: Array  # (k,)

    def merit(self, values: Array, price: Array, rows: Array | slice = slice(None)) -> Array:
        """The worst objective plus the priced violations, from the rows' values."""
        lowered = self.share[rows] > 0
        excess = np.where(self.floor[rows] < 0, np.abs(values), np.maximum(values, 0.0))
        return np.where(lowered, values, -np.inf).max(axis=1) + dot(price[rows], excess)

    def solve(self, evaluator: Evaluator, start: Array | None, **options: Array) -> Solution:
        """The proximal step. No violation is asked to fall by more than a step of ``radius`` can do."""
        most = self.radius[:, None] * self.steepness
        b = np.where(self.floor < 0, clip(self.b, -most, most), np.minimum(self.b, most))
        rows = Rows(self.A, b, self.share, self.floor, self.cap)
        step, mix = self.lr[:, None] * evaluator.scale**2, self.blend[:, :, : evaluator.m]
        solution = evaluator.subproblems.proximal(self.X, rows, step, mix=mix, start=start, **options)
        return solution.replace(values=solution.values + (self.b - b))


def caps(role: Array, equality: Array, steepness: Array, pull: Array) -> tuple[Array, Array]:
    """The limits of the rows' multipliers. ``pull`` (k,) is the size of the objectives' gradient."""
    cap = np.where(role > 0, np.inf, (role == 0) * (ELASTICITY * pull)[:, None] / or_one(steepness))
    return np.where(equality, -cap, 0.0), cap


def newton_shift(evaluator: Evaluator, model: Model, proximal: Solution, forcing: Array) -> Array | None:
    """The shift (k, n) of the proximal term that turns the step into Newton's, or None if there is no room."""
    domain, scale, X = evaluator.domain, evaluator.scale, model.X
    h = evaluator.probe_steps(X)
    free = proximal.free & (X - h >= domain.lower) & (X + h <= domain.upper)
    w, normals, r = proximal.multipliers, proximal.normals * (scale * free)[:, None], model.b.shape[1]
    share, active = model.share, w != 0
    if w.shape[1] > r:
        share = np.hstack([share, np.zeros((len(X), w.shape[1] - r))])
    if domain.ball:
        on_surface = (proximal.shrink < 1)[:, None]
        normals = np.concatenate([normals, ((X - domain.ball[0]) * free)[:, None]], axis=1)
        share, w, active = np.hstack([share, 0.0 * on_surface]), np.hstack([w, 0.0 * on_surface]), np.hstack([active, on_surface])
    if not (free.sum(axis=1) >= active.sum(axis=1)).any():
        return None

    basis, relative = active_basis(normals, share, w, active)
    d, lr = proximal.d / scale, model.lr * proximal.shrink
    along = tangent(basis, free, d)
    along *= (norm(along) > 1e-13 * norm(d))[:, None]
    weights = combine(proximal.weights, model.blend)
    gradient, stiffness = combine(weights, model.J), 1 / lr - 1 / model.lr  # the latter is a ball's

    def hessian(rows: Array, v: Array, longest: float = np.inf) -> Array:
        move = v * scale
        t = np.minimum(1 / (np.abs(move / h[rows]).max(axis=1) + TINY), longest)[:, None]
        probed = evaluator.joint_jacobian(clip(X[rows] + t * move, domain.lower, domain.upper))
        Hv = (combine(weights[rows], probed) - gradient[rows]) * (scale / t) + stiffness[rows, None] * v
        return np.where(np.isfinite(Hv), Hv, 0.0)

    # The step's other part, towards bounds and aims, changes the gradient on the face as well.
    slope, across = -along / lr[:, None], d - along
    has_room = free.sum(axis=1) > dot(basis, basis).sum(axis=1) + 0.5
    if len(rows := np.flatnonzero(has_room & (norm(across) > forcing * norm(along)))):
        slope[rows] += tangent(basis[rows], free[rows], hessian(rows, across[rows], 1.0))
    slope *= has_room[:, None]
    u = conjugate_gradients(hessian, basis, free, slope, model.radius, forcing * norm(slope))

    worst = np.where(model.share > 0, proximal.values, -np.inf).max(axis=1, keepdims=True)
    room = np.where((model.share > 0) & ~active[:, :r], worst - proximal.values, np.inf)
    return until_crossing(relative[:, :r], room, u - along) * (scale / proximal.shrink[:, None])


def steepness_of(evaluator: Evaluator, A: Array, blend: Array) -> Array:
    """Each row's slope (k, r) in scaled variables, penalties included."""
    slopes = norm(A * evaluator.scale)
    if evaluator.domain.penalties:
        own = evaluator.domain.usage @ norm(evaluator.subproblems.penalty_slopes * evaluator.scale)
        slopes += apply(blend[:, :, : evaluator.m], np.broadcast_to(own, (len(A), evaluator.m)))
    return slopes
