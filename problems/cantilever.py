"""A steel tube that carries a load at its free end: light against stiff, within stress and buckling limits.

moosolve solve problems/cantilever.py --plot cantilever.png
"""

import numpy as np
from scipy.optimize import NonlinearConstraint

import moosolve as moo

LOAD, LENGTH, MODULUS, DENSITY = 5e3, 1.5, 210e9, 7850.0  # N, m, Pa, kg/m³


def section(x):
    """Area and second moment of a rectangular tube."""
    width, height, flange, web = x
    hole = (width - 2 * web) * (height - 2 * flange)
    return width * height - hole, (width * height**3 - hole * (height - 2 * flange) ** 2) / 12


def objectives(x):
    area, moment = section(x)
    return [DENSITY * area * LENGTH, 1e3 * LOAD * LENGTH**3 / (3 * MODULUS * moment)]


def limits(x):
    width, height, flange, web = x
    return [LOAD * LENGTH * height / (2 * section(x)[1]), height / web, width / flange]


problem = moo.Problem(
    objectives,
    bounds=[(0.03, 0.12), (0.04, 0.20), (0.002, 0.012), (0.002, 0.012)],
    constraints=NonlinearConstraint(limits, -np.inf, [160e6, 60, 30]),  # stress, and two slenderness ratios
    variable_names=["width (m)", "height (m)", "flange (m)", "web (m)"],
    names=["mass (kg)", "deflection (mm)"],
)
