from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

import moosolve as moo

ROOT = Path(__file__).parent.parent


def bowls(x):
    """The Pareto set is the segment from 0 to (1, …, 1)."""
    return np.array([x @ x, (x - 1) @ (x - 1)])


def bowls_jac(x):
    return 2 * np.array([x, x - 1])


def bowls_problem(n=2, **options):
    return moo.Problem(**{"fun": bowls, "jac": bowls_jac, "bounds": [(-4, 4)] * n} | options)


def off_segment(X):
    """The distance of each point from the Pareto set of `bowls`."""
    return np.abs(X - np.clip(X.mean(axis=1, keepdims=True), 0, 1)).max(axis=1)


def solve(problem, how, **options):
    """Either entry point, on a small scale."""
    if how == "front":
        return moo.pareto_front(problem, 12, **options)
    return moo.minimize(problem, how, **({} if "x0" in options or "resume" in options else {"n_starts": 8}) | options)


def assert_same(a, b):
    for name in ("X", "F", "status", "criticality", "violation", "nit", "weights"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name), err_msg=name)


def assert_even(F):
    steps = np.linalg.norm(np.diff(F / np.ptp(F, axis=0), axis=0), axis=1)
    assert steps.max() < 1.6 * steps.min()


def assert_on_the_front_of(front, objectives, rules):
    """cvxpy finds the same best values, and no better weighted sum for a row's own weights."""
    span = np.ptp(front.F, axis=0)
    rows = [*front.F.argmin(axis=0), *range(1, len(front) - 1, 4)]
    for row, w in zip(rows, [*np.eye(len(span)), *front.weights[1:-1:4]], strict=True):
        w = w / (w @ span)
        least = cp.Problem(cp.Minimize(sum(w[i] * f for i, f in enumerate(objectives))), rules).solve(cp.CLARABEL)
        assert w @ front.F[row] == pytest.approx(least, rel=0, abs=1e-5)


both = pytest.mark.parametrize("how", ["front", "gcgmmo"])
searching = pytest.mark.parametrize("how", ["front", "gcgmmo", "mgda", "proximal-gradient"])
every = pytest.mark.parametrize(
    "how", ["front", "gcgmmo", "selection", "psmgd", "mgda", "weighted-sum", "proximal-gradient"]
)
