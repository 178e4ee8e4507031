"""Large, sparse and convex problems, against the warm-started sweeps that their users would write."""

import subprocess
import sys
import warnings

import cvxpy as cp
import numpy as np

import moosolve as moo

from . import applications, report
from .applications import cvxpy_sweep, scipy_sweep
from .quality import volumes
from .report import ms, timed, times

POINTS = 20
SEED = 7  # of the problems' data; the solvers were developed on seed 0
TIGHT = {"ftol": 1e-12, "gtol": 1e-8, "maxiter": 20_000}  # for L-BFGS-B, which then comes as near as moosolve does


def _quality(front, theirs):
    """How many points converged, and the hypervolume less the sweep's."""
    ours, peer = volumes(np.vstack([front.F, theirs]), front.F, theirs)
    return [f"{front.converged.sum()} of {len(front)}", f"{ours - peer:+.4f}"]


def _fastest_sweep(written, k):
    """With cvxpy's own choice of solver, and with Clarabel. Both times include writing the problem."""
    sweeps = [timed(lambda: cvxpy_sweep(*written(), k, solver=solver)) for solver in (None, "CLARABEL")]
    return min(sweeps, key=lambda sweep: sweep[0])


def _cvar():
    returns = applications.scenarios(seed=SEED)
    x = cp.Variable(returns.shape[1])
    return [applications.cvar(returns, x), -returns.mean(axis=0) @ x], [x >= 0, cp.sum(x) == 1]


def _convex_cases():
    return {
        "Dispatch, 24 hours": applications.dispatch(seed=SEED),
        "Dispatch, 240 hours": applications.dispatch(240, seed=SEED),
        "Linear schedule": applications.schedule(seed=SEED),
    }


def functions():
    def rows():
        for title, case in _convex_cases().items():
            for k in (POINTS, 100):
                seconds, front = timed(lambda: moo.pareto_front(case.problem(), k))
                peer, F = _fastest_sweep(case.in_cvxpy, k)
                slsqp = "not run"
                if k == POINTS and len(case.bounds.lb) < 200:
                    took = timed(lambda: scipy_sweep(case, k, "SLSQP", maxiter=500), 1, False)[0]
                    slsqp = f"{ms(took)}, {times(took / seconds)} ours"
                yield [title, k, ms(seconds), ms(peer), times(seconds / peer), *_quality(front, F), slsqp]

        returns = applications.scenarios(seed=SEED)
        mean = returns.mean(axis=0)
        problem = moo.Problem(
            [None, lambda x: -mean @ x],
            [None, lambda x: -mean],
            n_var=len(mean),
            constraints=moo.Simplex(),
            penalty=[moo.ConvexPenalty(lambda x: applications.cvar(returns, x)), None],
        )
        seconds, front = timed(lambda: moo.pareto_front(problem, POINTS))
        peer, F = _fastest_sweep(_cvar, POINTS)
        yield ["CVaR by `ConvexPenalty`", POINTS, ms(seconds), ms(peer), times(seconds / peer), *_quality(front, F), ""]

    header = ["From functions", "Points", "moosolve", "cvxpy", "Ours over its", "Converged", "Hypervolume gained"]
    report.table("large-functions", [*header, "SLSQP"], rows())


def convex():
    def ours(written, k):
        objectives, rules = written()
        return moo.pareto_front(moo.Problem.from_cvxpy([cp.Minimize(f) for f in objectives], rules), k)

    def rows():
        cases = {title: case.in_cvxpy for title, case in _convex_cases().items()} | {"CVaR": _cvar}
        for title, written in cases.items():
            for k in (POINTS, 100):
                seconds, front = timed(lambda: ours(written, k))
                peer, F = _fastest_sweep(written, k)
                yield [title, k, ms(seconds), ms(peer), times(seconds / peer), *_quality(front, F)]

    header = ["`from_cvxpy`", "Points", "moosolve", "The sweep", "Ours over its", "Converged", "Hypervolume gained"]
    report.table("large-cvxpy", header, rows())


def control():
    def rows():
        for nodes, damping in ((50, 1.0), (30, 2.0), (80, 0.5)):
            case = applications.van_der_pol(nodes, damping=damping)
            seconds, front = timed(lambda: moo.pareto_front(case.problem(), POINTS), 3)
            peer, (F, calls) = timed(lambda: scipy_sweep(case, POINTS, "SLSQP", maxiter=500), 1, False)
            costs = [ms(seconds), f"{front.nfev:,}", ms(peer), f"{calls:,}"]
            yield [f"{3 * nodes} variables, damping {damping}", *costs, *_quality(front, F)]

    header = ["Collocation by values", "moosolve", "Evaluations", "SLSQP", "Its evaluations"]
    report.table("large-control", [*header, "Converged", "Hypervolume gained"], rows())


def bounded():
    def rows():
        for beamlets, blur in ((2000, 0.0), (2000, 1.0), (20_000, 0.0)):
            case = applications.dose(beamlets, blur, SEED)
            seconds, front = timed(lambda: moo.pareto_front(case.problem(), POINTS), 3, False)
            cells = [f"{beamlets:,}" + ", overlapping" * bool(blur), f"{ms(seconds)}, {front.njev:,}"]
            fronts = []
            for options in (TIGHT, {}):
                peer, (F, calls) = timed(lambda: scipy_sweep(case, POINTS, "L-BFGS-B", **options), 3, False)
                cells.append(f"{ms(peer)}, {calls:,}")
                fronts.append(F)
            by_volume = moo.pareto_front(case.problem(), POINTS, spacing="hypervolume")
            yield [*cells, *_quality(front, fronts[0]), _quality(by_volume, fronts[0])[1]]

    header = ["Beamlets", "moosolve: time, gradients", "L-BFGS-B, as accurate", "L-BFGS-B, by default"]
    report.table("large-bounded", [*header, "Converged", "Hypervolume gained", "The same, spaced for it"], rows())


_MILLION = """
import resource, sys, time, numpy as np, moosolve as moo
n = int(sys.argv[1])
weight, centre = np.random.default_rng(0).uniform([[[0.5]], [[-1]]], [[[2]], [[2]]], (2, 2, n))
problem = moo.Problem(
    lambda x: (weight * (x - centre) ** 2).mean(axis=1), lambda x: 2 / n * weight * (x - centre), bounds=(0, 1), n_var=n
)
began = time.perf_counter()
front = moo.pareto_front(problem, 20)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
print(f"{time.perf_counter() - began:.1f} s", f"{peak:.2f} GB", front.njev, front.converged.sum(), sep="|")
"""


def memory():
    def rows():
        for n in (10**5, 10**6):
            printed = subprocess.run([sys.executable, "-c", _MILLION, str(n)], capture_output=True, check=True).stdout
            yield [f"{n:,}", *printed.decode().strip().split("|")]

    report.table("large-memory", ["Variables, 20 points", "Time", "Peak memory", "Jacobians", "Converged"], rows())


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        report.main(functions=functions, convex=convex, control=control, bounded=bounded, memory=memory)
