"""The generalised conditional-gradient direction."""

from dataclasses import dataclass

from ..arrays import Array
from ..model.evaluator import Evaluator
from ..subproblems.rows import Rows
from .base import Direction, Move, Position


@dataclass(frozen=True)
class ConditionalGradient(Direction):
    """d = q − x, where q minimises ``maxᵢ ∇Fᵢ(x)·(v − x) + Gᵢ(v) − Gᵢ(x)`` over v in the set."""

    def __call__(self, evaluator: Evaluator, at: Position, memory: dict[str, Array]) -> Move:
        return Move.of(evaluator.subproblems.linear(at.X, Rows.of(at.J, at.mask)))
