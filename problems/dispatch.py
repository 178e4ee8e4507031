"""Fuel cost against emission for five generators over a day, with an hourly balance and ramp limits.

moosolve solve problems/dispatch.py --points 30 --plot dispatch.png
"""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint

import moosolve as moo

HOURS = 24
UNITS = ["lignite", "coal", "combined cycle", "oil", "gas turbine"]
capacity = np.array([300, 250, 220, 130, 150])  # MW
demand = 600 - 200 * np.cos(2 * np.pi * (np.arange(HOURS) - 3) / 24)  # MW

# An hour at output p costs a·p + b·p². The rows are euros, and tonnes of CO₂.
a = np.tile([[18, 24, 38, 55, 60], [1.05, 0.85, 0.33, 0.7, 0.5]], HOURS)
b = np.tile([[0.02, 0.03, 0.03, 0.06, 0.05], [4e-4, 4e-4, 2e-4, 6e-4, 5e-4]], HOURS)

# x holds every unit's output in the first hour, then in the second, and so on.
total = sparse.kron(sparse.eye(HOURS), np.ones(len(UNITS)))
change = sparse.kron(sparse.eye(HOURS - 1, HOURS, 1) - sparse.eye(HOURS - 1, HOURS), sparse.eye(len(UNITS)))
ramp = np.tile([0.05, 0.1, 0.25, 0.3, 0.6] * capacity, HOURS - 1)

problem = moo.Problem(
    lambda x: a @ x + b @ x**2,
    lambda x: a + 2 * b * x,
    bounds=Bounds(np.tile(0.1 * capacity, HOURS), np.tile(capacity, HOURS)),
    constraints=[LinearConstraint(total, demand, demand), LinearConstraint(change, -ramp, ramp)],
    names=["fuel cost (€)", "CO₂ (t)"],
    variable_names=[f"{unit} at {hour}:00 (MW)" for hour in range(HOURS) for unit in UNITS],
)
