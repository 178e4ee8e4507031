"""Pictures of fronts, runs and methods.

Each function draws on ``ax``, or on a new figure, and returns the axes. None calls ``show()``.
"""

from .fronts import compare, front, parallel_coordinates, scatter_matrix
from .lessons import animate, hull, ranks, subproblem
from .runs import convergence, paths, step_sizes, weights

__all__ = [
    "animate",
    "compare",
    "convergence",
    "front",
    "hull",
    "parallel_coordinates",
    "paths",
    "ranks",
    "scatter_matrix",
    "step_sizes",
    "subproblem",
    "weights",
]
