"""Solving a batch of tasks by sequential quadratic programming."""

import numpy as np

from ..arrays import TINY, Array, clip, combine, dot, finite_rows, norm
from ..criticality import nearby
from ..methods.base import Run
from ..points import Points
from ..status import Status
from .archive import dominated
from .certificate import as_points, certified, is_feasible
from .newton import Step, newton_step, proximal_step
from .search import search
from .tasks import Tasks
from .work import Work, evaluate, linearise

MOST_STEPS = 60  # in a round, and a sixth as many in each retry
MOST_IDLE = 8  # marks against a task: two for a step that gains nothing, one for a step cut short
LEAST_SCOUTING = 4  # steps before a scout can be dropped


class Corrector:
    """Solves the tasks of one round. ``rivals`` (j, m) are objective values already reached."""

    def __init__(self, run: Run, span: Array, rivals: Array, constrained: bool = True) -> None:
        self.constrained = constrained
        self.evaluator, self.tol, self.span, self.rivals = run.evaluator, run.tol, span, rivals
        self.moving: Work | None = None
        self.resting: list[Work] = []  # stopped, and waiting for their certificates
        self.found = [Points.new(np.empty((0, run.evaluator.domain.n)), rivals[:0])]
        self.steps_left = MOST_STEPS
        self.scouting_ends = np.inf  # the step at which the last scouts are dropped

    def solve(self, tasks: Tasks) -> Points:
        """The end point of each task that has one. ``index`` is the task's number."""
        values = evaluate(self.evaluator, tasks.X)
        sound = finite_rows(values).nonzero()[0]
        work = Work.begin(tasks.take(sound), sound, values[sound], self.span, self.tol)
        work.held[:, self.evaluator.m :] = self.constrained
        for retries in (2, 1, 0):
            self.steps_left = MOST_STEPS if retries == 2 else MOST_STEPS // 6
            while len(work.X):
                self.moving = work
                work = self._step(work)
            self.moving = None
            if not self.resting:
                break
            rested = Work.join(self.resting)
            points = certified(self.evaluator, rested, self.tol, probe=True)
            again = (points.status == Status.STALLED) & (retries > 0) & ((retries > 1) | (rested.idle == 0))
            again |= (points.status == Status.INFEASIBLE) & (retries > 0) & (rested.idle == 0)
            self.resting, work = [], _second_try(rested.take(again))
            self.found.append(points.take(~again))
        return Points.join(self.found)

    def rescue(self) -> Points:
        """Everything as it stands, without evaluating anything."""
        moving = [] if self.moving is None else [as_points(self.evaluator, self.moving)]
        resting = [certified(self.evaluator, work, self.tol, probe=False) for work in self.resting]
        return Points.join(self.found + resting + moving)

    def _step(self, work: Work) -> Work:
        evaluator, is_batched = self.evaluator, self.evaluator.domain.is_batched
        J = evaluator.joint_jacobian(work.X, work.values)
        broken = ~finite_rows(J)
        J[broken] = 0.0
        model = linearise(evaluator, work, J)
        proximal = proximal_step(evaluator, work, model)
        broken |= ~finite_rows(proximal.d)
        proximal.multipliers[broken] = np.where(
            np.isfinite(proximal.d[broken, :1]), np.nan, 0.0
        )  # NaN: of the Jacobian

        # A cheap estimate of criticality decides who rests. The certificates come later, all at once.
        in_play = is_batched and not evaluator.domain.penalties
        slopes = norm(model.A * (evaluator.scale * proximal.free)[:, None]) if in_play else model.steepness
        left = norm(proximal.d / evaluator.scale) / (model.short * proximal.shrink)
        bending = (
            nearby(evaluator) * (evaluator.length(work.X) / evaluator.scale).min(axis=1) * model.curvature
        )
        estimate = left / (dot(np.abs(proximal.weights), slopes) + bending + 1e-9 * left + TINY)
        settled = estimate <= work.strictness
        idle = work.idle * ((estimate > 0.5 * work.best) & ~settled)
        idle[broken | (left == 0) | (self.steps_left <= 0)] = MOST_IDLE
        self.steps_left -= 1
        work = work.replace(
            J=J, multipliers=proximal.multipliers, weights=combine(proximal.weights, work.blend), lr=model.long,
            curvature=model.curvature,            best=np.fmin(work.best, estimate), idle=idle,
        )  # fmt: skip

        stops = settled | (idle >= MOST_IDLE)
        if stops.any():
            self.resting.append(work.take(stops))
        going = ~stops
        if work.scout[going].all() and going.any():
            going &= ~self._behind(work, going)
        if not going.all():
            work = work.take(going)
            if not going.any():
                return work
            model, proximal, estimate = model.take(going), proximal.take(going), estimate[going]

        if is_batched:
            step = newton_step(evaluator, work, model, proximal, clip(estimate**2, 1e-5, 0.01))
        else:
            step = Step(proximal.d, proximal.values)
        return search(evaluator, work, model, proximal, step)

    def _behind(self, work: Work, going: Array) -> Array:
        """The scouts to drop, now that only scouts are left: the dominated ones, and after a while all."""
        steps, m = work.nit.max(), self.evaluator.m
        if steps < LEAST_SCOUTING or (
            not len(self.rivals) and going.sum() > sum(len(w.X) for w in self.resting)
        ):
            return ~going
        self.scouting_ends = min(self.scouting_ends, 3 * steps + 10)
        reached = [each.values[is_feasible(self.evaluator, each), :m] for each in self.resting]
        reached += [each.F[each.status != Status.INFEASIBLE] for each in self.found]
        return dominated(work.values[:, :m], by=np.vstack([self.rivals, *reached])) | (
            steps >= self.scouting_ends
        )


def _second_try(work: Work) -> Work:
    """Go on with a stricter estimate and no variable held. A task that was stuck gives up its aim."""
    return work.replace(
        strictness=0.01 * work.strictness, slack=np.where(work.idle > 0, np.inf, work.slack), idle=0 * work.idle,
        last_step=np.zeros(work.X.shape), movable=np.ones(work.X.shape, bool), radius=np.maximum(work.radius, 1e-4),
    )  # fmt: skip
