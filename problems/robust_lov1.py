"""Lov1 with a worst-case linear term in each objective (Assunção, Ferreira and Prudente).

moosolve solve problems/robust_lov1.py --points 30 --plot robust.png
"""

import numpy as np

import moosolve as moo
from moosolve.problems import Lov1

nominal = Lov1()
rng = np.random.default_rng(0)

problem = moo.Problem(
    nominal.values,
    nominal.gradients,
    bounds=nominal.bounds,
    penalty=[moo.Robust(rng.uniform(size=(2, 2)), delta=0.1) for _ in range(2)],
    vectorized=True,
)
