"""Fit against sparsity. The front is the lasso path, with exact zeros.

moosolve solve problems/lasso.py --plot lasso.png
"""

import numpy as np

import moosolve as moo

rng = np.random.default_rng(0)
A = rng.standard_normal((120, 40))
y = A[:, :5] @ [3, -2, 1.5, 1, -1] + rng.standard_normal(120)

problem = moo.Problem(
    [lambda x: np.mean((A @ x - y) ** 2), None],  # None: the second objective is its penalty alone
    [lambda x: 2 * A.T @ (A @ x - y) / len(y), None],
    n_var=40,
    penalty=[None, moo.L1()],
    names=["mean squared error", "‖x‖₁"],
)
