"""What one goal hands to the next."""

from dataclasses import dataclass
from enum import Enum

from ..support.arrays import Array
from .lagrangian import Lagrangian


class Engine(Enum):
    BATCHED = "batched"
    LIMITED_MEMORY = "limited memory"
    SPARSE = "sparse"
    CONVEX = "convex"


@dataclass(frozen=True)
class WarmStart:
    """From the last subproblem."""

    z: Array  # the point, with its auxiliaries, in units
    sides: Array  # its active set
    multipliers: Array  # (r,): of the objectives and the nonlinear constraints


@dataclass(frozen=True)
class Guide:
    engine: Engine = Engine.BATCHED
    warm: WarmStart | None = None
    lagrangian: Lagrangian | None = None
    diagonals: Array | None = None  # (m, n): the sizes of the Hessians' rows, where those would be too large
