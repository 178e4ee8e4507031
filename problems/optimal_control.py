"""Calming a Van der Pol oscillator against the effort that it takes, by trapezoidal collocation.

moosolve solve problems/optimal_control.py --points 20 --plot control.png
"""

import numpy as np

import moosolve as moo

NODES = 50
time = np.linspace(0, 5, NODES)


def simulate(x):
    """The position, velocity and force at every node are all variables. Equalities tie them to the dynamics."""
    position, velocity, force = x.reshape(3, NODES)
    acceleration = (1 - position**2) * velocity - position + force
    state, rate = np.array([position, velocity]), np.array([velocity, acceleration])
    defects = np.diff(state) - np.diff(time) * (rate[:, 1:] + rate[:, :-1]) / 2
    return {
        "F": np.trapezoid([position**2 + velocity**2, force**2], time),
        "H": np.concatenate([state[:, 0] - (1, 0), defects.ravel()]),
    }


problem = moo.Problem(
    simulate,
    bounds=[(-4, 4)] * (2 * NODES) + [(-1, 1)] * NODES,
    names=["motion", "effort"],
    variable_names=[f"{name}[{i}]" for name in ("position", "velocity", "force") for i in range(NODES)],
)
