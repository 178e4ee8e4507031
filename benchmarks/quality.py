"""How good a two-objective front is, against the true one."""

import numpy as np

from moosolve.metrics import hypervolume


class Truth:
    """A dense true front, given as its pieces, in units in which it spans [0, 1]."""

    def __init__(self, pieces: list[np.ndarray]) -> None:
        everything = np.vstack(pieces)
        self.ideal, self.span = everything.min(axis=0), np.ptp(everything, axis=0)
        self.pieces = [self.scaled(piece) for piece in pieces]
        self.volume = hypervolume(np.vstack(self.pieces), (1.1, 1.1))
        self.root_area = sum(np.sqrt(np.abs(np.diff(piece, axis=0).prod(axis=1))).sum() for piece in self.pieces)

    @classmethod
    def of(cls, problem) -> "Truth":
        return cls(problem.pareto_curves(np.linspace(0, 1, 100_001)))

    @classmethod
    def of_points(cls, F: np.ndarray, gap: float = 0.02) -> "Truth":
        """From dense non-dominated points, cut wherever neighbours are more than ``gap`` apart."""
        F = F[np.argsort(F[:, 0])]
        steps = np.linalg.norm(np.diff(F, axis=0) / np.ptp(F, axis=0), axis=1)
        return cls(np.split(F, np.flatnonzero(steps > gap) + 1))

    def scaled(self, F: np.ndarray) -> np.ndarray:
        return (F - self.ideal) / self.span

    def miss(self, F: np.ndarray, k: int = 100) -> float:
        """The hypervolume that F misses, over about the least that any k points can miss."""
        return (self.volume - hypervolume(self.scaled(F), (1.1, 1.1))) / (self.root_area**2 / (2 * k))

    def distance(self, F: np.ndarray) -> float:
        """An upper bound on how far the worst point lies from the front: its distance along the diagonal."""
        Z, best = self.scaled(F), np.full(len(F), np.inf)
        for piece in self.pieces:
            u = piece[:, 0] - piece[:, 1]
            foot = np.column_stack([np.interp(Z[:, 0] - Z[:, 1], u, column) for column in piece.T])
            best = np.minimum(best, np.linalg.norm(Z - foot, axis=1))
        return float(best.max())

    def end_distance(self, F: np.ndarray) -> float:
        """How far the worst-served end of a piece is from a point."""
        ends = np.vstack([piece[[0, -1]] for piece in self.pieces])
        return float(np.linalg.norm(ends[:, None] - self.scaled(F), axis=2).min(axis=1).max())


def volumes(yardstick: np.ndarray, *fronts: np.ndarray) -> list[float]:
    """Each front's hypervolume to 1.1, in units in which ``yardstick`` spans [0, 1]."""
    ideal, span = yardstick.min(axis=0), np.ptp(yardstick, axis=0)
    return [hypervolume((F - ideal) / span, 1.1) for F in fronts]
