"""The one certificate of Pareto criticality, for every method.

At a critical point the KKT conditions hold: some weighted sum of the gradients is zero, apart from a normal of the
feasible set. The measure is the residual of those conditions, relative to the gradients that went into it.
"""

from .certificate import Certificate, certify
from .estimate import estimated_criticality, worth_judging
from .multipliers import judge
from .residual import Reaction

__all__ = ["Certificate", "Reaction", "certify", "estimated_criticality", "judge", "worth_judging"]
