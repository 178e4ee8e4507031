"""pymoo's own 90 multi-objective problems, COCO's black-box pairs, and the comparison of fronts on them."""

from functools import partial

import numpy as np
from pymoo.core.problem import Problem
from pymoo.problems import get_problem

from moosolve.metrics import hypervolume
from moosolve.pareto import is_nondominated

DTLZ_FORMS = [
    "dtlz1^-1",
    "convex_dtlz2",
    "convex_dtlz4",
    "sdtlz1",
    "c1dtlz1",
    "c1dtlz3",
    "c2dtlz2",
    "c3dtlz1",
    "c3dtlz4",
]
NAMES = [
    *["zdt1", "zdt2", "zdt3", "zdt4", "zdt6", "kursawe", "srn", "truss2d"],
    *(f"ctp{i}" for i in range(1, 9)),
    *(f"mw{i}" for i in range(1, 15)),
    *(f"dtlz{i}" for i in range(1, 8)),
    *DTLZ_FORMS,
    *(f"dc{i}dtlz{j}" for i in (1, 2, 3) for j in (1, 3)),
    *(f"wfg{i}" for i in range(1, 10)),
    *(f"dascmop{i}" for i in range(1, 10)),
    *(f"zcat{i}" for i in range(1, 21)),
]
HELD_OUT = {  # other sizes and difficulties, on which nothing was tuned
    **{f"zdt{i}, n = 15": partial(get_problem, f"zdt{i}", n_var=15) for i in (1, 3, 4, 6)},
    **{f"mw{i}, n = 8": partial(get_problem, f"mw{i}", n_var=8) for i in (1, 3, 5, 9, 12)},
    **{f"dtlz{i}, m = 4": partial(get_problem, f"dtlz{i}", n_var=9, n_obj=4) for i in (1, 2, 4, 7)},
    **{f"wfg{i}, m = 3": partial(get_problem, f"wfg{i}", n_var=20, n_obj=3) for i in (1, 2, 4, 6, 9)},
    **{f"dascmop{i}, difficulty {d}": partial(get_problem, f"dascmop{i}", d) for i in (1, 4, 7) for d in (3, 12)},
    **{f"zcat{i}, n = 12": partial(get_problem, f"zcat{i}", n_var=12) for i in (3, 13, 19)},
    **{name: partial(get_problem, name) for name in ("bnh", "osy", "tnk", "carside", "welded_beam")},
}
NO_WORSE = 0.002  # of hypervolume


def problem_named(name):
    if name.startswith("wfg"):
        return get_problem(name, n_var=12, n_obj=2)
    return get_problem(name, 5) if name.startswith("dascmop") else get_problem(name)


def joint_volumes(*fronts):
    """Each feasible front's hypervolume to 1.1, in units in which their joint non-dominated set spans [0, 1]."""
    joint = np.vstack(fronts)
    if len(joint) == 0:
        return [0.0] * len(fronts)
    joint = joint[is_nondominated(joint)]
    span = np.ptp(joint, axis=0)
    span[span == 0] = 1.0
    return [hypervolume((F - joint.min(axis=0)) / span, 1.1) if len(F) else 0.0 for F in fronts]


def black_box(function, n=10, instance=1):
    """One of the 55 pairs of COCO's bbob-biobj suite (Brockhoff, Auger, Hansen and Tušar, 2022), within ±5."""
    import cocoex

    suite = cocoex.Suite("bbob-biobj", f"instances: {instance}", f"dimensions: {n} function_indices: {function}")

    class BlackBox(Problem):
        def _evaluate(self, X, out, *args, **kwargs):
            out["F"] = np.array([self.pair(x) for x in X])

    problem = BlackBox(n_var=n, n_obj=2, xl=-5.0, xu=5.0)
    problem.suite, problem.pair = suite, suite[0]
    return problem
