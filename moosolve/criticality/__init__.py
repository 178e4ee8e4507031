"""How far a point is from Pareto critical, in a measure that has no units.

At a critical point some weighted sum of the gradients is zero, or is held back by the set. The measure is
what is left of that sum, relative to the gradients that went into it. A gradient's size counts how much it
changes nearby: so it may vanish at a minimum, but being tiny, as on a plateau, earns nothing.
"""

from .residual import REACH, Residual, gradient_changes, gradient_sizes, nearby
from .verdict import judge, worth_judging

__all__ = ["REACH", "Residual", "gradient_changes", "gradient_sizes", "judge", "nearby", "worth_judging"]
