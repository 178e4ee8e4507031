"""A batched SQP method that takes `Goals` to KKT points. It knows nothing of fronts.

Each iteration has two phases, as in Byrd, Gould, Nocedal and Waltz's SLQP method (2004). A Cauchy step guesses the
active set. Newton's step on that set follows, as a normal step and a tangential one (Nocedal and Wright, Numerical
Optimization, 2nd edition, §18.2 and §18.5). A line search on an exact penalty function accepts it. Lengths are in
the model's units throughout.
"""

from . import settings
from .curvature import Curvature, rank_one_update
from .goals import Goals, Role, only, usual_augmentation
from .iterates import Iterates, Scalarisation, Unbounded, allowed_violation, evaluate, is_feasible, require_bounded
from .outcomes import Outcomes, conclude, uncertified
from .settings import FAINT
from .solver import Examined, begin, examine, move, solve

__all__ = [
    "FAINT",
    "Curvature",
    "Examined",
    "Goals",
    "Iterates",
    "Outcomes",
    "Role",
    "Scalarisation",
    "Unbounded",
    "allowed_violation",
    "begin",
    "conclude",
    "evaluate",
    "examine",
    "is_feasible",
    "move",
    "only",
    "rank_one_update",
    "require_bounded",
    "settings",
    "solve",
    "uncertified",
    "usual_augmentation",
]
