"""Tasks under way, and their linearisation."""

from dataclasses import dataclass

import numpy as np

from ..arrays import ALL, TINY, Array, Batch, Index, apply, clip, combine, count, dot, largest, norm, or_one
from ..model.evaluator import Evaluator
from ..subproblems.rows import Rows
from .tasks import FAINT, HOLD, Tasks

MARGIN = 1e-10  # inequalities are aimed this far inside, in scaled variables
FARTHEST = 1e15  # in scaled variables; an objective that still falls there is unbounded
ELASTICITY = 1e5  # the most that a constraint may pull, relative to the objectives


@dataclass
class Work(Batch):
    """Each task has r rows: the objectives, scaled and augmented, and then the nonlinear constraints."""

    X: Array  # (k, n), as are the next two
    last_step: Array
    movable: Array  # False for a variable that is held at a kink
    J: Array  # (k, r, n): of the problem's own functions, where the last direction was found
    blend: Array  # (k, r, r): the rows, as combinations of those functions
    multipliers: Array  # (k, r + s): of the rows and the set's limits, in the last subproblem
    values: Array  # (k, r), as are the next five: of the problem's own functions
    aim: Array
    weights: Array  # the multipliers, for those functions
    lowered: Array  # 1 for the rows whose largest is minimised
    held: Array  # 1 for the rows that are constraints
    price: Array  # of each held row's violation
    task: Array  # (k,), as are the rest: the task's number
    slack: Array
    radius: Array  # the trust region, in scaled variables
    lr: Array  # the inverse curvature along the last step
    curvature: Array  # the Lagrangian's, as the change of its gradient over that step
    scout: Array
    nit: Array
    strictness: Array  # what the cheap estimate of criticality must reach
    best: Array  # its least value so far
    idle: Array  # steps since the last progress

    @classmethod
    def begin(cls, tasks: Tasks, numbers: Array, values: Array, span: Array, augmentation: float, tol: float) -> "Work":
        (k, r), (m,), X = values.shape, span.shape, tasks.X
        role, aim, blend = np.full((k, r), HOLD), np.zeros((k, r)), np.zeros((k, r, r)) + np.eye(r)
        role[:, :m], aim[:, :m] = tasks.role, np.where(np.isnan(tasks.aim), values[:, :m], tasks.aim)
        extra = np.where(tasks.exact, FAINT, augmentation)[:, None] * (tasks.role > 0)
        blend[:, :m, :m] = (blend[:, :m, :m] + extra[:, :, None]) / span
        lowered, zeros, none = 1.0 * (role > 0), np.zeros((k, r)), np.zeros(k, int)
        return cls(
            X=X,
            last_step=np.zeros(X.shape),
            movable=np.ones(X.shape, bool),
            J=np.zeros((k, r, X.shape[1])),
            blend=blend,
            multipliers=lowered,
            values=values,
            aim=aim,
            weights=zeros,
            lowered=lowered,
            held=1.0 * (role == HOLD),
            price=zeros,
            task=numbers,
            slack=tasks.slack,
            radius=tasks.radius,
            lr=tasks.lr,
            curvature=np.zeros(k),
            scout=tasks.scout,
            nit=none,
            strictness=np.full(k, 0.1 * tol),
            best=np.full(k, np.inf),
            idle=none,
        )


@dataclass
class Model(Rows):
    """The linearised tasks, with two step sizes in scaled variables.

    The long one suits moves along the front, and decides which rows are active. The short one is safe in
    every direction, and decides which bounds are.
    """

    reachable: Array  # (k, r): b, with no violation larger than a step of the radius can remove
    steepness: Array  # (k, r): each row's slope
    long: Array  # (k,), as are the rest
    short: Array
    curvature: Array  # of the Lagrangian, along the last step

    def rows(self, b: Array) -> Rows:
        return Rows(self.A, b, self.share, self.floor, self.cap)

    def merit(self, values: Array, price: Array, rows: Index = ALL) -> Array:
        """The worst lowered row plus the priced violations."""
        excess = np.maximum(values, -values * (self.floor[rows] < 0))
        return largest(np.where(self.share[rows], values, -np.inf)) + dot(price, excess)


def evaluate(evaluator: Evaluator, X: Array) -> Array:
    """The objectives and then the nonlinear constraints. An objective that falls without limit is an error."""
    F = evaluator.values(X)
    if count(F == -np.inf) or count(np.abs(X) > FARTHEST * evaluator.scale):
        name = evaluator.specification.names_of(evaluator.m)[np.fmin.reduce(F).argmin()]
        raise ValueError(f"the front has no end, because {name} is unbounded: add or tighten bounds")
    return np.hstack([F, evaluator.constraints(X)]) if evaluator.nonlinear else F


def linearise(evaluator: Evaluator, work: Work, J: Array) -> Model:
    """The model at the points, whose Jacobians are J."""
    m, scale, lowered = evaluator.m, evaluator.scale, work.lowered
    A = work.blend @ J
    A *= work.movable[:, None]
    steepness = steepness_of(evaluator, A, work.blend)
    b = apply(work.blend, work.values - work.aim)
    b -= lowered * largest(np.where(lowered, b, -np.inf))[:, None]
    b[:, :m] *= np.abs(b[:, :m]) > work.slack[:, None]
    if evaluator.nonlinear:
        b[:, m:] += MARGIN * steepness[:, m:] * ~evaluator.equality

    w = work.multipliers[:, : b.shape[1]] * lowered
    pull = or_one(dot(w, steepness) / dot(w, lowered))
    s, y = work.last_step / scale, combine(work.weights, J - work.J) * work.movable * scale
    ss, sy = dot(s, s), dot(s, y)
    curvature = np.where(ss, np.sqrt(dot(y, y) / ss), work.curvature)

    # The long step is Barzilai and Borwein's where there is curvature, and at least enough to reach the aim.
    to_radius, to_aim = work.radius / pull, 2 * largest(-b * lowered) / (dot(steepness, lowered) ** 2 + TINY)
    long = np.where(sy > 0, np.minimum(ss / sy, 1e3 * to_radius), np.where(ss, to_radius, np.fmin(work.lr, to_radius)))
    short = long = np.maximum(long, np.minimum(to_aim, to_radius))
    if evaluator.domain.is_batched:  # else no Newton step follows, and the proximal one is all there is
        short = np.minimum(long, 1 / np.maximum(curvature, 10 * pull / np.minimum(work.radius, 0.3)))

    satisfiable = (largest(b) <= 0) & (not evaluator.nonlinear)  # then a limit is hardly needed
    strongest = np.where(satisfiable, ELASTICITY**2, ELASTICITY) * np.maximum(pull, work.radius / long)
    cap = np.where(lowered, np.inf, work.held * strongest[:, None] / or_one(steepness))
    floor = np.zeros(b.shape)
    if evaluator.nonlinear:
        floor[:, m:] = -cap[:, m:] * evaluator.equality
    most = work.radius[:, None] * steepness
    reachable = np.where(floor < 0, clip(b, -most, most), np.minimum(b, most))
    return Model(A, b, lowered, floor, cap, reachable, steepness, long, short, curvature)


def steepness_of(evaluator: Evaluator, A: Array, blend: Array) -> Array:
    """Each row's slope (k, r) in scaled variables, penalties included."""
    slopes = norm(A * evaluator.scale)
    if evaluator.domain.penalties:
        own = evaluator.domain.usage @ norm(evaluator.subproblems.penalty_slopes * evaluator.scale)
        slopes += blend[..., : evaluator.m] @ np.broadcast_to(own, evaluator.m)
    return slopes
