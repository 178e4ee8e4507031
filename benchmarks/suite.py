"""pymoo's own 90 multi-objective problems, and the comparison of fronts on them."""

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
NO_WORSE = 0.002  # of hypervolume


def problem_named(name):
    if name.startswith("bbob"):
        return black_box(int(name[4:]))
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
