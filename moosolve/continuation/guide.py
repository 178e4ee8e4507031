"""What one goal hands to the next."""

from dataclasses import dataclass, replace
from enum import Enum

from ..support.arrays import Array, norm
from .lagrangian import Lagrangian
from .quadratics import Quadratics

LANDMARKS = 8  # the first goals, which outline the front; their warm starts are kept, with the latest


class Engine(Enum):
    BATCHED = "batched"
    LIMITED_MEMORY = "limited memory"
    QUADRATIC = "quadratic"
    SPARSE = "sparse"
    CONVEX = "convex"


@dataclass(frozen=True)
class WarmStart:
    """From a goal's last subproblem."""

    F: Array  # (m,): where it ended
    z: Array  # the point, with its auxiliaries, in units
    sides: Array  # its active set
    multipliers: Array  # (r,): of the objectives and the nonlinear constraints


@dataclass(frozen=True)
class Guide:
    engine: Engine = Engine.BATCHED
    warm: tuple[WarmStart, ...] = ()
    lagrangian: Lagrangian | None = None
    diagonals: Array | None = None  # (m, n): the sizes of the Hessians' rows, where those would be too large
    quadratics: Quadratics | None = None

    @property
    def is_convex(self) -> bool:
        """Whether the problem is known to have no local fronts."""
        return self.engine in (Engine.QUADRATIC, Engine.CONVEX)

    def nearest(self, F: Array, span: Array) -> WarmStart | None:
        """The warm start for a goal whose start has these values (m,)."""
        return min(reversed(self.warm), key=lambda each: float(norm((each.F - F) / span)), default=None)

    def with_warm(self, latest: WarmStart | None) -> "Guide":
        return self if latest is None else replace(self, warm=(*self.warm[:LANDMARKS], latest))
