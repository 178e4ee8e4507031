"""Looking for the front: first from random points, then, if it proves rugged, by jumps from the known ones."""

import numpy as np

from ..arrays import Array, or_one
from ..model.evaluator import Evaluator
from ..points import Points
from .tasks import HOLD, LOWER, Tasks, only

SAMPLES = 48
SCOUTS = 8  # for each objective, and as many that lower all of them
JUMPS = 24  # in a round; more once one has succeeded


def spread_of(F: Array) -> Array:
    """A first guess (m,) of the objectives' ranges, from their values at random points."""
    usual = np.sort(F, axis=0)[len(F) // 2] - F.min(axis=0)
    usual = np.where(usual > 0, usual, np.ptp(F, axis=0))
    return np.where(usual > 1e-13 * np.abs(F[0]), usual, or_one(np.abs(F[0])))


def first_tasks(samples: Points) -> Tasks:
    """Each objective alone from its best samples, scouts from all over, and descent from those of index 1."""
    X, (k, m) = samples.X, samples.F.shape
    order = np.lexsort((samples.F.T, np.broadcast_to(samples.violation, (m, k))))  # (m, k), best first
    best = order[:, :2]
    tasks = [Tasks.new(X[best.ravel()], m, only(np.arange(m).repeat(best.shape[1]), m))]

    # A scout lowers one objective and holds the rest, so it stays in its own part of the front.
    quantiles = np.unique(((np.arange(SCOUTS) + 0.5) * k / SCOUTS).astype(int))
    starts = np.argsort(np.roll(samples.F, 1, axis=1), axis=0).T[:, quantiles]
    tasks.append(
        Tasks.new(
            X[starts.ravel()], m, only(np.arange(m).repeat(len(quantiles)), m, HOLD), slack=0.02, scout=True
        )
    )
    tasks.append(Tasks.new(X[-SCOUTS:], m, slack=np.inf, scout=True))
    tasks.append(Tasks.new(X[samples.index == 1], m, slack=np.inf, radius=0.1))
    return Tasks.join(tasks)


def jumps(evaluator: Evaluator, front: Points, rng: np.random.Generator, count: int) -> Tasks:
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
