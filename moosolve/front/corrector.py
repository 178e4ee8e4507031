"""Solving a batch of tasks by sequential quadratic programming."""

import numpy as np

from ..arrays import Array, clip, combine, count, finite_rows
from ..methods.base import Run
from ..points import Points
from ..status import Status
from .archive import dominated
from .certificate import as_points, certified, estimated, is_feasible
from .newton import newton_step, proximal_step
from .search import search
from .tasks import Tasks, augmentation
from .work import Work, evaluate, linearise

MOST_STEPS = 60  # in a round, and a sixth as many in each retry
MOST_IDLE = 8  # marks against a task: two for a step that gains nothing, one for a step cut short
LEAST_SCOUTING = 4  # steps before a scout can be dropped


class Corrector:
    """Solves the tasks of one round. ``rivals`` (j, m) are objective values already reached."""

    def __init__(self, run: Run, span: Array, rivals: Array) -> None:
        self.evaluator, self.tol, self.span, self.rivals = run.evaluator, run.tol, span, rivals
        self.moving: Work | None = None
        self.resting: list[Work] = []  # stopped, and waiting for their certificates
        self.found = [Points.new(np.empty((0, run.evaluator.domain.n)), rivals[:0])]
        self.steps_left, self.size, self.stuck = MOST_STEPS, 0, 0
        self.scouting_ends = np.inf  # the step at which the last scouts are dropped

    def solve(self, tasks: Tasks, constrained: bool = True) -> Points:
        """The end point of each task that has one. ``index`` is the task's number."""
        values = evaluate(self.evaluator, tasks.X)
        sound = finite_rows(values).nonzero()[0]
        work = Work.begin(tasks.take(sound), sound, values[sound], self.span, augmentation(self.evaluator), self.tol)
        work.held[:, self.evaluator.m :] = constrained
        self.size = max(len(work.X), 12)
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
            # A task goes on if the estimate was too hopeful. One that is stuck gets one more try.
            hopeful = (rested.idle == 0) & ((points.status == Status.STALLED) | (points.status == Status.INFEASIBLE))
            again = (hopeful & (retries > 0)) | ((points.status == Status.STALLED) & (retries > 1))
            if count(again & rested.scout):  # a long shot that has lost, or only drawn, is not worth it
                proven = np.vstack([self.rivals, points.F[points.status == Status.CONVERGED]])
                again &= ~(rested.scout & dominated(points.F + 1e-9 * self.span, by=proven))
            self.resting = []
            if not count(again):
                self.found.append(points)
                break
            work = _second_try(rested.take(again))
            self.found.append(points.take(~again))
        return Points.join(self.found)

    def rescue(self) -> Points:
        """Everything as it stands, without evaluating anything."""
        moving = [] if self.moving is None else [as_points(self.evaluator, self.moving)]
        resting = [certified(self.evaluator, work, self.tol, probe=False) for work in self.resting]
        return Points.join(self.found + resting + moving)

    def _step(self, work: Work) -> Work:
        """Linearise, let the tasks that are done rest, and move the others."""
        evaluator = self.evaluator
        J = evaluator.joint_jacobian(work.X, work.values)
        broken = ~finite_rows(J)
        J[broken] = 0.0
        model = linearise(evaluator, work, J)
        proximal = proximal_step(evaluator, work, model)
        failed = ~finite_rows(proximal.d)
        proximal.multipliers[failed], proximal.multipliers[broken] = 0.0, np.nan

        estimate = estimated(evaluator, work, model, proximal)
        settled = estimate <= work.strictness
        idle = work.idle * ((estimate > 0.5 * work.best) > settled)
        self.stuck += count(idle >= MOST_IDLE)
        if self.stuck > self.size / 3:  # the problem is not smooth, and more steps would gain little
            self.steps_left = 0
        idle[broken | failed | (estimate == 0) | (self.steps_left <= 0)] = MOST_IDLE
        self.steps_left -= 1
        work = work.replace(
            J=J,
            multipliers=proximal.multipliers,
            weights=combine(proximal.weights, work.blend),
            lr=model.long,
            curvature=model.curvature,
            best=np.fmin(work.best, estimate),
            idle=idle,
        )

        going = (idle < MOST_IDLE) > settled
        if not count(going):
            self.resting.append(work)
            return work.take(going)
        if count(going) < len(going):
            self.resting.append(work.take(~going))
        if not count(going > work.scout):
            going &= ~self._behind(work, going)
        if count(going) < len(going):
            work, model, proximal, estimate = work.take(going), model.take(going), proximal.take(going), estimate[going]
        if len(work.X) == 0:
            return work

        # Newton's equation is solved more exactly near the end, but no more so than the tolerance needs.
        forcing = clip(np.maximum(estimate**2, 0.3 * work.strictness / estimate), 1e-5, 0.01)
        return search(evaluator, work, model, proximal, newton_step(evaluator, work, model, proximal, forcing))

    def _behind(self, work: Work, going: Array) -> Array:
        """The scouts to drop, now that only scouts are left: the dominated ones, and after a while all."""
        steps = work.nit.max()
        # The first scouts have no front to be measured against until half of them have found it.
        if steps < LEAST_SCOUTING if len(self.rivals) else count(going) > sum(len(w.X) for w in self.resting):
            return ~going
        self.scouting_ends = min(self.scouting_ends, 3 * steps + 10)
        return dominated(work.values[:, : self.evaluator.m], by=self._reached()) | (steps >= self.scouting_ends)

    def _reached(self) -> Array:
        """The objective values of every feasible point that has stopped, in this round or an earlier one."""
        resting = [work.values[is_feasible(self.evaluator, work), : self.evaluator.m] for work in self.resting]
        found = [points.F[points.status != Status.INFEASIBLE] for points in self.found]
        return np.vstack([self.rivals, *resting, *found])


def _second_try(work: Work) -> Work:
    """Go on with a stricter estimate and no variable held. A task that was stuck gives up its aim."""
    return work.replace(
        strictness=0.01 * work.strictness,
        slack=np.where(work.idle > 0, np.inf, work.slack),
        idle=0 * work.idle,
        last_step=np.zeros(work.X.shape),
        movable=np.ones(work.X.shape, bool),
        radius=np.maximum(work.radius, 1e-4),
    )
