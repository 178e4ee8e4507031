"""Goals one at a time, each from what the last has left, where batched dense steps do not pay.

Like `sqp`, it knows nothing of fronts. An `Engine` is chosen once, by the problem's form:

- `sparse_sqp` for many constraints, for linear programs, and for sets and penalties that are written in cvxpy;
- `critical_line` for two convex quadratics under a few linear rows;
- `limited_memory` for many variables within bounds;
- `convex` for a whole problem that is written in cvxpy.
"""

from .engines import capacity, exact_seeds, first_guide, for_exploring, has_many_constraints, solve
from .guide import Engine, Guide

__all__ = [
    "Engine",
    "Guide",
    "capacity",
    "exact_seeds",
    "first_guide",
    "for_exploring",
    "has_many_constraints",
    "solve",
]
