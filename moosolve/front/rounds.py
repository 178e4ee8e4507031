"""A round's goals in the solver: which to give up, and when to stop waiting for the rest."""

from dataclasses import dataclass

import numpy as np

from .. import continuation, sqp
from ..continuation import Engine, Guide
from ..model.model import Model
from ..pareto import undominated
from ..sqp import Goals, Iterates, Outcomes
from ..support.arrays import Array, changed, count, largest
from .archive import dominated
from .purposes import IS_ESSENTIAL, IS_LONG_SHOT, Purpose

STRAGGLERS = 0.2  # the share of a round's goals that may go on into the next
STRAGGLING_SCOUTS = 0.5  # on a curve, where a few points are enough to plan from
HURRIED_STEPS = 20  # for a goal that the search can stand in for
STUCK = 8  # goals; if more than this, and half as many as are moving, are stuck, more steps would gain little

# Once only long shots keep a round going, one is given up after so many steps:
LEAST_STEPS = 4  # if it is dominated
MOST_STEPS = 15  # in any case


@dataclass(frozen=True)
class Round:
    """The goals that the solver has. Each tuple holds any number of batches."""

    moving: tuple[Iterates, ...] = ()
    stopped: tuple[Iterates, ...] = ()  # and waiting for their certificates
    may_straggle: int = 0  # of the goals that are not long shots; −1 to wait for those too
    stuck: int = 0  # of the stopped ones
    queue: Goals | None = None  # goals that are solved in turn, as they are too large to be solved together,
    done: tuple[Outcomes, ...] = ()  # and the outcomes of the first of those

    def pending(self, purpose: Purpose, m: int) -> Array:
        """The reference points (j, m) of the moving goals that have this purpose."""
        parts = [each.goal.reference[each.label == purpose.value, :m] for each in self.moving]
        return np.concatenate([np.empty((0, m)), *parts])

    def given_up(self) -> "Round":
        """With no further step for any goal."""
        moving = (each.replace(last_step=each.nit, refusals=each.refusals + 1) for each in self.moving)
        return changed(self, moving=tuple(moving))

    def as_it_stands(self, model: Model, tol: float) -> list[Outcomes]:
        """All the goals, without evaluating anything."""
        stopped = [sqp.conclude(model, each, tol, may_evaluate=False)[0] for each in self.stopped]
        return [*self.done, *stopped] + [sqp.uncertified(model, each) for each in self.moving]


def opened(
    stragglers: Round,
    planned: list[Goals],
    model: Model,
    guide: Guide,
    span: Array,
    may_be_last: bool,
    is_hurried: bool,
) -> Round:
    """New goals, and earlier ones that still move. A round that may be the last waits for all of them."""
    if not planned:
        return Round(stragglers.moving, may_straggle=-1)
    goals = Goals.join(planned)
    if guide.engine is not Engine.BATCHED or len(goals.X) > continuation.capacity(model, guide):
        return Round(stragglers.moving, queue=goals)
    needed = count(~IS_LONG_SHOT[goals.label])
    share = STRAGGLING_SCOUTS if model.m == 2 and count(goals.label == Purpose.SCOUT.value) else STRAGGLERS
    new = sqp.begin(model, goals, span)
    if is_hurried:
        new = new.replace(last_step=np.minimum(new.last_step, HURRIED_STEPS))
    return Round((*stragglers.moving, new), may_straggle=int(share * needed) if needed and not may_be_last else -1)


def served(state: Round, model: Model, guide: Guide, span: Array, tol: float) -> tuple[Outcomes | None, Round, Guide]:
    """Solve the next goals of the queue. After the last, the outcomes of them all and a round of any stragglers."""
    assert state.queue is not None
    first = sum(len(each.label) for each in state.done)
    end = min(first + continuation.capacity(model, guide), len(state.queue.X))
    outcomes, guide = continuation.solve(model, state.queue.take(np.arange(first, end)), span, tol, guide)
    if end < len(state.queue.X):
        return None, changed(state, done=(*state.done, outcomes)), guide
    return Outcomes.join([*state.done, outcomes]), Round(state.moving), guide


def stepped(state: Round, model: Model, tol: float, rivals: Array) -> tuple[Round, bool]:
    """After one more step, or else True and the round as it ends. ``rivals`` (j, m) are values already reached."""
    moving = Iterates.join(state.moving)
    if state.stuck > max(STUCK, len(moving.X) / 2):
        moving = moving.replace(last_step=moving.nit)
    examined = sqp.examine(model, moving, tol)
    iterates = examined.iterates
    going = examined.goes_on
    if count(~going):
        state = changed(
            state, stopped=(*state.stopped, iterates.where(~going)), stuck=state.stuck + count(iterates.is_stuck)
        )
    if count(going) and IS_LONG_SHOT[iterates.label[going]].all():
        reached = [each.values[sqp.is_feasible(model, each), : model.m] for each in state.stopped]
        going = going & ~_has_lost(examined, np.concatenate([rivals, *reached]))

    label = iterates.label[going]
    if len(label) == 0:
        return changed(state, moving=()), True
    if count(~IS_LONG_SHOT[label]) <= state.may_straggle and not count(IS_ESSENTIAL[label]):
        return changed(state, moving=(iterates.where(going),)), True
    return changed(state, moving=(sqp.move(model, examined.where(going)),)), False


def closed(state: Round, model: Model, tol: float, rivals: Array) -> tuple[Outcomes | None, Round]:
    """The outcomes of the goals that have stopped, and a round of those that go on."""
    if not state.stopped:
        return None, Round(state.moving)
    stopped = Iterates.join(state.stopped)
    if count(is_long_shot := IS_LONG_SHOT[stopped.label]):  # one that has lost is not worth a certificate
        F = stopped.values[:, : model.m]
        reached = np.concatenate([rivals, F[~is_long_shot & sqp.is_feasible(model, stopped)]])
        stopped = stopped.where(~(is_long_shot & dominated(F, by=reached)))
    if len(stopped.X) == 0:
        return None, Round(state.moving)
    outcomes, retried = sqp.conclude(model, stopped, tol)
    return outcomes, Round(state.moving + (() if retried is None else (retried,)))


def without_idle_scouts(state: Round, rivals: Array) -> Round:
    """Without the scouts that are not ahead of the rivals. On a curve, planning finds what they would."""
    if not state.moving or len(rivals) == 0:
        return state
    iterates = Iterates.join(state.moving)
    is_kept = _is_ahead(iterates.values[:, : rivals.shape[1]], rivals) | (iterates.label != Purpose.SCOUT.value)
    return Round((iterates.where(is_kept),) if count(is_kept) else ())


def _has_lost(examined: sqp.Examined, rivals: Array) -> Array:
    F = examined.iterates.values[:, : rivals.shape[1]]
    nit = examined.iterates.nit
    has_lost = examined.goes_on & (nit >= LEAST_STEPS)
    if count(has_lost):
        has_lost[has_lost] = dominated(F[has_lost], by=rivals[undominated(rivals)])
    return has_lost | (nit >= MOST_STEPS)


def _is_ahead(F: Array, rivals: Array) -> Array:
    """Which rows beat a rival, or pass one of their ends."""
    return dominated(-F, by=-rivals) | largest(F < rivals.min(axis=0, initial=np.inf))
