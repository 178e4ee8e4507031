"""The runs whose saved files stand in ``tests/data``, one folder for each format.

``python -m tests.saved_runs FOLDER`` writes them with the checked-out code. Format 1 is commit d7c19a6's.
Each run is saved unfinished, a few iterations later, and finished.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, NonlinearConstraint

import moosolve as moo
from moosolve.problems import DTLZ2, FDS, ZDT3, Fonseca, Lov1

from .common import bowls

MORE = 3  # iterations between the unfinished file and the later one


class SavedRun(NamedTuple):
    problem: moo.Problem
    method: object  # None for pareto_front
    size: int  # starts, or points of the front
    stop_after: int  # iterations of the unfinished file
    limits: dict | None = None

    def __call__(self, **options):
        if self.method is None:
            return moo.pareto_front(self.problem, self.size, limits=self.limits, **options)
        starts = {} if "resume" in options else {"n_starts": self.size}
        return moo.minimize(self.problem, self.method, **starts, **options)


MINI_BATCHES = moo.Problem(
    bowls, lambda x, batch=0: 2 * np.array([x, x - 1]) + batch, n_var=2, sampler=lambda rng: rng.normal(size=2)
)
DIFFERENCED = moo.Problem(
    lambda x: np.cosh([x, x - 1]) @ (1, 3, 9) * (1, -1), bounds=[(-2, 2)] * 3, maximize=[False, True], names=["σ", "=b"]
)
OUTSIDE_A_DISC = moo.Problem(
    lambda x: x, bounds=[(0, 2)] * 2, constraints=NonlinearConstraint(lambda x: x @ x, 1, np.inf)
)
MIXED = moo.Problem(bowls, bounds=[(-2, 2)] * 3, integrality=[True, False, False], variable_names=["k", "y", "z"])
WAVE = np.sin(np.arange(150) / 5)
RAMPED = moo.Problem(
    lambda x: [x @ x, (x - WAVE) @ (x - WAVE)],
    lambda x: 2 * np.array([x, x - WAVE]),
    bounds=[(-2, 2)] * 150,
    constraints=LinearConstraint(sparse.eye(149, 150, k=1) - sparse.eye(149, 150), -0.1, 0.1),
)

FORMAT_1_RUNS = {
    **{f"gcgmmo-{step}": SavedRun(Lov1(), moo.GCGMMO(step=step), 3, 3) for step in moo.steps.RULES},
    "gcgmmo-estimated": SavedRun(FDS(3), moo.GCGMMO(step="adaptive"), 3, 2),
    "selection": SavedRun(Fonseca(), moo.SelectionGCGMMO(pop_size=6), 6, 3),
    "psmgd": SavedRun(Fonseca(), moo.PSMGD(period="auto"), 3, 5),
    "psmgd-batches": SavedRun(MINI_BATCHES, moo.PSMGD(), 3, 13),
    "mgda": SavedRun(FDS(4), moo.MGDA(), 3, 2),
    "mgda-differences": SavedRun(DIFFERENCED, moo.MGDA(), 3, 2),
    "weighted-sum": SavedRun(FDS(4), moo.WeightedSum(), 3, 2),
    "proximal-gradient": SavedRun(FDS(4), moo.ProximalGradient(), 3, 2),
    "accelerated": SavedRun(FDS(4), moo.ProximalGradient(accelerated=True), 3, 4),
    "descent": SavedRun(FDS(4), moo.Descent(moo.directions.Proximal(), moo.MaxType()), 3, 2),
    "curve": SavedRun(ZDT3(3), None, 12, 2),
    "curve-samples": SavedRun(DIFFERENCED, None, 8, 0),
    "curve-constrained": SavedRun(OUTSIDE_A_DISC, None, 8, 1),
    "surface": SavedRun(DTLZ2(4), None, 12, 2),
}
RUNS = {
    **FORMAT_1_RUNS,
    "curve-limited": SavedRun(Fonseca(), None, 8, 2, {"f1": (0.2, 0.7)}),
    "curve-mixed": SavedRun(MIXED, None, 8, 2),
    "curve-sparse": SavedRun(RAMPED, None, 8, 1),
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name, run in RUNS.items():
        run(max_iter=run.stop_after, history=True).save(folder / f"{name}-unfinished.npz")
        run(max_iter=60 if run.method is None else 200).save(folder / f"{name}-finished.npz")
        if run.method is not None:
            run(max_iter=run.stop_after + MORE)[:].save(folder / f"{name}-later.npz")
