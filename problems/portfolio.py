"""Risk against return for a long-only portfolio that pays for every trade.

moosolve solve problems/portfolio.py --plot portfolio.png
"""

import numpy as np

import moosolve as moo

rng = np.random.default_rng(0)
n = 30
loadings = rng.normal(0.08, 0.06, (n, 3))
covariance = loadings @ loadings.T + np.diag(rng.uniform(0.01, 0.06, n))
mean = 0.02 + 0.25 * loadings.sum(axis=1) + rng.normal(0, 0.015, n)
held = np.full(n, 1 / n)

problem = moo.Problem(
    lambda X: np.column_stack([np.vecdot(X @ covariance, X), X @ mean]),
    lambda X: np.stack([2 * X @ covariance, np.broadcast_to(mean, X.shape)], axis=1),
    n_var=n,
    constraints=moo.Simplex(),
    penalty=[None, moo.L1(0.005, center=held)],  # 0.5% of the turnover comes off the return
    names=["variance", "net return"],
    maximize=[False, True],
    vectorized=True,
)
