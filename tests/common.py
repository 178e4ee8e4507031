from pathlib import Path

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


both = pytest.mark.parametrize("how", ["front", "gcgmmo"])
searching = pytest.mark.parametrize("how", ["front", "gcgmmo", "mgda", "proximal-gradient"])
every = pytest.mark.parametrize(
    "how", ["front", "gcgmmo", "selection", "psmgd", "mgda", "weighted-sum", "proximal-gradient"]
)
