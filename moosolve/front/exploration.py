"""Looking for the front: from samples, out to its ends and, if it proves rugged, by jumps from known points."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..model.evaluator import Evaluator
from ..points import Points
from ..status import Status
from .archive import dominated, scaled
from .samples import PROMISING
from .tasks import FAINT, HOLD, LOWER, Tasks, augmentation, only

SCOUTS = 24  # shared among the objectives, and those that lower all of them
JUMPS = 24  # in a round, for each unit of effort
PATIENCE = 3  # rounds of jumps that must fail in a row
MOST_EFFORT = 6  # each success adds to the effort and to the patience


def first_tasks(samples: Points) -> Tasks:
    """Each objective alone from its best samples, scouts from all over, and descent from the promising ones."""
    X, (k, m) = samples.X, samples.F.shape
    best = np.lexsort((samples.F.T, np.broadcast_to(samples.violation, (m, k))))[:, :2]
    ends = Tasks.new(X[best.ravel()], m, only(np.arange(m).repeat(best.shape[1]), m))

    # A scout that lowers one objective and holds the rest stays in its own part of the front.
    each = min(max(SCOUTS // (m + 1), 3), k)
    quantiles = ((np.arange(each) + 0.5) * k / each).astype(int)
    starts = np.argsort(samples.F[:, np.arange(m) - 1], axis=0).T[:, quantiles]
    roles = only(np.arange(m).repeat(len(quantiles)), m, HOLD)
    holding = Tasks.new(X[starts.ravel()], m, roles, slack=0.02, scout=True)
    lowering = Tasks.new(X[-each:], m, slack=np.inf, scout=True)
    return Tasks.join([ends, holding, lowering, Tasks.new(X[samples.index == PROMISING], m, slack=np.inf, radius=0.1)])


class Explorer:
    """Plans the tasks that look beyond the known front. What it has learnt is in ``notes``."""

    def __init__(self, notes: dict[str, Array]) -> None:
        self.notes = notes

    def plan(self, front: Points, span: Array, evaluator: Evaluator, rng: np.random.Generator) -> list[Tasks]:
        """Lower each objective alone from its best point, if that is new; and jump while there is patience."""
        notes, best, tasks = self.notes, front.F.min(axis=0), []
        if np.ptp(np.log10(span / notes["ends_span"])) > 2:  # the ends were found with the wrong augmentation
            notes["ends"], notes["ends_span"] = np.full(len(span), np.inf), span
        if len(new := np.flatnonzero(best < notes["ends"] - 1e-9 * span)):
            ends = front.take(front.F.argmin(axis=0)[new])
            tasks.append(Tasks.new(ends.X, len(span), only(new, len(span)), radius=0.1, lr=ends.step, exact=True))
            notes["ends"] = np.minimum(notes["ends"], best)
        if notes["patience"] > 0:
            tasks.append(_jumps(evaluator, front, rng, JUMPS * int(notes["effort"])))
        return tasks

    def review(
        self, tasks: Tasks, found: Points, before: Points, after: Points, span: Array, evaluator: Evaluator
    ) -> None:
        """A first scout that ends dominated shows local fronts. A later one that beats the front renews the search."""
        notes, role = self.notes, tasks.role[found.index]
        exact = tasks.exact[found.index] | (augmentation(evaluator) == FAINT)
        at_an_end = exact & ((role >= 0).sum(axis=1) == 1) & (found.status == Status.CONVERGED)
        reached = np.where((role > 0) & at_an_end[:, None], found.F, np.inf).min(axis=0, initial=np.inf)
        notes["ends"], notes["ends_span"] = np.minimum(notes.get("ends", np.inf), reached), notes.get("ends_span", span)
        if notes.get("patience", 1) <= 0:
            return
        is_scout, margin = tasks.scout[found.index], 1e-3 * scaled(after.F, notes.get("least_span", 0.0))[2]
        if "patience" not in notes:
            rugged = dominated(found.F[is_scout], by=after.F + margin).any()
            notes["patience"], notes["effort"] = np.array(PATIENCE * rugged), np.array(1)
            return
        to_beat = before.F - margin * np.where(before.status == Status.CONVERGED, 1, 10)[:, None]
        if dominated(to_beat, by=found.F[is_scout & (found.status != Status.INFEASIBLE)]).any():
            notes["effort"] = np.minimum(notes["effort"] + 1, MOST_EFFORT)
            notes["patience"] = PATIENCE + notes["effort"] - 2
        else:
            notes["patience"] = notes["patience"] - 1


def _jumps(evaluator: Evaluator, front: Points, rng: np.random.Generator, count: int) -> Tasks:
    """Scouts from points of the front with a variable or two changed, and from beyond its ends."""
    (k, n), m, scale = front.X.shape, front.F.shape[1], evaluator.scale
    X = front.X[rng.integers(k, size=count)]
    for rows in (np.arange(count), np.arange(count // 3)):
        j = rng.integers(n, size=len(rows))
        X[rows, j] += rng.choice([-1, 1], len(rows)) * 10 ** rng.uniform(-1.6, 0, len(rows)) * scale[j]
    role = np.where(rng.random((count, 1)) < 0.5, LOWER, only(rng.integers(m, size=count), m, HOLD))

    objective = np.arange(m).repeat(3)
    end = front.X[front.F.argmin(axis=0)[objective]]
    beyond = end + (end - front.X[front.F.argmax(axis=0)[objective]]) * 10 ** rng.uniform(-1, 0, (3 * m, 1))
    starts = evaluator.subproblems.project(np.vstack([X, beyond]))
    return Tasks.new(starts, m, np.vstack([role, only(objective, m)]), slack=0.02, radius=0.05, scout=True)
