"""Sets, penalties and constraints, against cvxpy, scikit-learn, zfista and pymoo."""

import warnings

import cvxpy as cp
import numpy as np
from pymoo.problems import get_problem
from sklearn.linear_model import lasso_path

import moosolve as moo
from moosolve.problems import FDS, JOS1

from . import peers, report
from .quality import volumes
from .report import ms, timed, times

ZFISTA_STEPS = 200  # some starts would take many minutes; stopping them early only favours zfista


def market(n):
    """Five factors' loadings, each asset's own variance, and mean returns."""
    rng = np.random.default_rng(n)
    return rng.normal(0.05, 0.06, (n, 5)), rng.uniform(0.005, 0.05, n), rng.normal(0.06, 0.03, n)


def portfolio_problem(loadings, own, mean):
    return moo.Problem(
        lambda X: np.column_stack([((X @ loadings) ** 2).sum(axis=1) + X**2 @ own, X @ mean]),
        lambda X: np.stack([2 * (X @ loadings @ loadings.T + X * own), np.broadcast_to(mean, X.shape)], axis=1),
        n_var=len(mean),
        constraints=moo.Simplex(),
        maximize=[False, True],
        vectorized=True,
    )


def cvxpy_sweep(loadings, own, mean, returns, **settings):
    """The least variance at each return, from one parametrised problem in factor form."""
    x, level = cp.Variable(len(mean), nonneg=True), cp.Parameter()
    variance = cp.sum_squares(loadings.T @ x) + own @ cp.square(x)
    problem, least = cp.Problem(cp.Minimize(variance), [cp.sum(x) == 1, mean @ x >= level]), []
    for level.value in returns:
        least.append(problem.solve(**settings))
    return np.array(least)


def portfolio():
    def rows():
        for n in (100, 500):
            data = market(n)
            seconds, front = timed(lambda: moo.pareto_front(portfolio_problem(*data)))
            returns = front.F[:, 1] - 1e-12
            exact = cvxpy_sweep(
                *data, [-1, *returns], solver="CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12
            )
            assert (
                front.converged.all()
                and front.F[-1, 1] > data[2].max() - 1e-9
                and front.F[0, 0] < exact[0] * (1 + 1e-6)
            )
            cells = [n, ms(seconds), f"{np.abs(front.F[:, 0] / exact[1:] - 1).max():.0e}"]
            for solver in ("CLARABEL", "OSQP"):
                theirs, least = timed(lambda: cvxpy_sweep(*data, returns, solver=solver), 3)
                cells.append(
                    f"{ms(theirs)}, {times(theirs / seconds)} (error {np.abs(least / exact[1:] - 1).max():.0e})"
                )
            yield cells

    with warnings.catch_warnings(action="ignore"):
        report.table(
            "composite-portfolio", ["Assets", "moosolve", "Error in variance", "Clarabel sweep", "OSQP sweep"], rows()
        )


def lasso():
    def rows():
        for samples, shared in ((400, 0.0), (400, 1.0), (100, 0.0)):
            rng = np.random.default_rng(samples)
            A = rng.standard_normal((samples, 200)) + shared * rng.standard_normal((samples, 1))
            y = A[:, :10] @ rng.standard_normal(10) + 0.5 * rng.standard_normal(samples)
            problem = moo.Problem(
                [lambda X: ((X @ A.T - y) ** 2).mean(axis=1) / 2, None],
                [lambda X: (X @ A.T - y) @ A / samples, None],
                n_var=200,
                penalty=[None, moo.L1()],
                vectorized=True,
            )
            seconds, front = timed(lambda: moo.pareto_front(problem), 3)
            inner = front[1:-1]
            alphas = np.abs((inner.X @ A.T - y) @ A / samples).max(axis=1)[::-1]
            path = lasso_path(A, y, alphas=alphas, tol=1e-12, max_iter=200_000)[1].T[::-1]
            error = np.abs((problem.evaluate(path) - inner.F) / np.ptp(front.F, axis=0)).max()
            zeros = ((path == 0) == (inner.X == 0)).mean()
            title = f"{samples} samples" + ", correlated" * bool(shared)
            yield [title, ms(seconds), front.converged.sum(), f"{error:.0e}", f"{zeros:.2%}"]

    report.table(
        "composite-lasso", ["200 features", "Time", "Converged", "Distance to `lasso_path`", "Same zeros"], rows()
    )


def proximal():
    from zfista import minimize_proximal_gradient, problems

    weights = np.array([1, 2]) / 50
    cases = {
        "JOS1, n = 50": (JOS1(50), problems.JOS1(50), None, (-2, 4), 100),
        "JOS1 with ℓ1": (JOS1(50), problems.JOS1(50, l1_ratios=weights, l1_shifts=[0, 1]), weights, (-2, 4), 2),
        "FDS, n = 10": (FDS(10), problems.FDS(10), None, (-2, 2), 2),
    }

    def rows():
        for title, (base, theirs, l1, box, starts) in cases.items():
            penalty = None if l1 is None else [moo.L1(w, center) for center, w in enumerate(l1)]
            problem = moo.Problem(base.values, base.gradients, n_var=base.n_var, penalty=penalty, vectorized=True)
            X = np.random.default_rng(0).uniform(*box, (100, base.n_var))
            np.testing.assert_allclose(problem.evaluate(X[0]), theirs.f(X[0]) + theirs.g(X[0]))
            seconds, run = timed(lambda: moo.minimize(problem, moo.ProximalGradient(accelerated=True), x0=X))
            parts = (theirs.f, theirs.g, theirs.jac_f, theirs.prox_wsum_g)
            peer, ends = timed(
                lambda: [
                    minimize_proximal_gradient(*parts, x, nesterov=True, max_iter=ZFISTA_STEPS).x for x in X[:starts]
                ],
                1,
                False,
            )
            criticality = np.median(moo.minimize(problem, "mgda", x0=ends, max_iter=0).criticality)
            ours, peer = seconds / 100, peer / starts
            yield [
                title,
                ms(ours),
                f"{np.median(run.criticality):.0e}",
                ms(peer),
                f"{criticality:.0e}",
                times(peer / ours),
            ]

    with warnings.catch_warnings(action="ignore"):
        report.table(
            "composite-zfista", ["Per start", "moosolve", "Criticality", "zfista", "Its criticality", "Ratio"], rows()
        )


def constrained():
    def rows(names):
        for title in names:
            theirs = get_problem(title)
            peer, F = timed(lambda: peers.pymoo(theirs), 1, False)
            runs = [timed(lambda: moo.pareto_front(moo.Problem.from_pymoo(theirs), seed=s), 1, False) for s in range(5)]
            seconds, fronts = np.median([t for t, _ in runs]), [front for _, front in runs]
            volume, *mine = volumes(F, F, *(front.nondominated().F for front in fronts))
            yield [
                title,
                f"{min(mine):.4f}",
                f"{volume:.4f}",
                f"{max(front.violation.max() for front in fronts):.0e}",
                min(front.converged.sum() for front in fronts),
                ms(seconds),
                times(peer / seconds),
            ]

    header = ["Problem", "Hypervolume", "NSGA-II's", "Violation", "Converged", "Time", "Sooner"]
    report.table(
        "composite-constrained",
        header,
        rows(["bnh", "tnk", "welded_beam", "osy", "carside", "truss2d", "ctp2", "c3dtlz4"]),
    )
    report.table("composite-held-out", header, rows(["ctp1", "ctp6", "ctp7", "ctp8", "mw3"]))


if __name__ == "__main__":
    report.main(portfolio=portfolio, lasso=lasso, proximal=proximal, constrained=constrained)
