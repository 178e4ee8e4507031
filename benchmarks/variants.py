"""Seeded problems with known fronts and awkward Pareto sets."""

import numpy as np

from moosolve import Problem
from moosolve.pareto import is_nondominated
from moosolve.problems import JOS2, JOS4, ZDT3, Fonseca, Lov1

from .quality import Truth


def variant(base, seed: int, bend: float = 0.25) -> Problem:
    """The same front as a test problem's, from a Pareto set that is shifted, reflected and bent."""
    rng, n = np.random.default_rng(seed), base.n_var
    low, high = base.bounds.T
    sign, phase, waves = (rng.choice([-1.0, 1.0], n), rng.uniform(0, 2 * np.pi, n - 1), rng.uniform(2, 6, n - 1))
    on_a_face = low[-1] == 0  # the ZDT family: its other variables become squared distances from a curve
    shift = np.append(0, rng.uniform(0.3, 0.7, n - 1)) if on_a_face else rng.uniform(-0.15, 0.15, n) * (high - low)
    waves = waves if on_a_face else waves / 4

    def inner(X):
        Z = X - shift
        Z[:, 0] = (sign[0] < 0) * (low[0] + high[0]) + sign[0] * Z[:, 0]
        angle = waves * Z[:, :1] + phase
        off = sign[1:] * (Z[:, 1:] - bend * np.sin(angle))
        Z[:, 1:] = off**2 if on_a_face else off
        slope = sign[1:] * (2 * off if on_a_face else 1.0)
        return Z, slope, -slope * bend * waves * np.cos(angle)

    def jacobian(X):
        Z, by_own, by_first = inner(X)
        J = base.gradients(Z)
        J[:, :, 0] = sign[0] * (J[:, :, 0] + np.matvec(J[:, :, 1:], by_first))
        J[:, :, 1:] *= np.reshape(by_own, (-1, 1, n - 1))
        return J

    return Problem(lambda X: base.values(inner(X)[0]), jacobian, bounds=base.bounds, vectorized=True)


def rescaled(base, seed: int) -> tuple[Problem, np.ndarray]:
    """A test problem with its variables and objectives in units from 1e-9 to 1e9, and the objectives' units."""
    rng = np.random.default_rng(seed)
    x_unit, f_unit = 10.0 ** rng.uniform(-9, 9, base.n_var), rng.permutation([1e-9, 1e9])
    return Problem(
        lambda X: base.values(X / x_unit) * f_unit,
        lambda X: base.gradients(X / x_unit) * f_unit[:, None] / x_unit,
        bounds=base.bounds * x_unit[:, None],
        vectorized=True,
    ), f_unit


def ill_conditioned(n: int, seed: int, condition: float = 1e4, bounds=(-5, 5)) -> tuple[Problem, Truth]:
    """Two quadratics with unrelated, rotated Hessians."""
    rng = np.random.default_rng(seed)
    rotations = np.linalg.qr(rng.standard_normal((2, n, n)))[0]
    H = rotations * np.geomspace(1, condition, n) @ rotations.transpose(0, 2, 1)
    centers = rng.uniform(-1, 1, (2, n))

    def gradients(X):
        return np.stack([(X - c) @ A for c, A in zip(centers, H, strict=True)], axis=1)

    def values(X):
        return np.vecdot(gradients(X), X[:, None] - centers) / 2

    # In the basis that diagonalises both Hessians, the Pareto set has a closed form.
    root = np.linalg.cholesky(H[0])
    ratios, Q = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, H[1]).T))
    ends = centers @ root @ Q
    odds = np.geomspace(1e-9, 1e9, 40_001)[:, None] * ratios
    X = np.linalg.solve(root.T, Q @ ((ends[0] + odds * ends[1]) / (1 + odds)).T).T
    return Problem(values, gradients, bounds=bounds, n_var=n, vectorized=True), Truth([values(X)])


def two_branches(n: int = 6) -> tuple[Problem, Truth]:
    """The Pareto set jumps between two valleys in x2, three times along one continuous front."""

    def values(X):
        x, y = X[:, 0], X[:, 1]
        depth = (y**2 - 1) ** 2 + 0.04 * np.sin(10 * x) * (3 * y - y**3) / 2
        return np.column_stack([x, (1 - x) * 1.5 + depth + (X[:, 2:] ** 2).sum(axis=1)])

    x = np.linspace(0, 1, 100_001)
    front = np.column_stack([x, (1 - x) * 1.5 - 0.04 * np.abs(np.sin(10 * x))])
    return Problem(values, bounds=[(0, 1)] + [(-2, 2)] * (n - 1), vectorized=True), Truth([front])


def winding(n: int = 30) -> tuple[Problem, Truth]:
    """UF1 (Zhang et al., 2009): every variable winds three times along the Pareto set."""
    j = np.arange(2, n + 1)
    share = np.array([j % 2, 1 - j % 2]) * 2.0
    share /= share.sum(axis=1, keepdims=True) / 2

    def values(X):
        off = X[:, 1:] - np.sin(6 * np.pi * X[:, :1] + j * np.pi / n)
        return np.column_stack([X[:, 0], 1 - np.sqrt(X[:, 0])]) + off**2 @ share.T

    s = np.linspace(0, 1, 100_001)
    return Problem(values, bounds=[(0, 1)] + [(-1, 1)] * (n - 1), vectorized=True), Truth(
        [np.column_stack([s**2, 1 - s])]
    )


def by_brute_force(problem, points: int = 1500) -> Truth:
    """The front of a problem in one or two variables, from a grid that is then refined around its best points."""
    low, high = problem.bounds.T
    axes = np.linspace(low, high, points ** (2 // problem.n_var)).T
    X, rng = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, problem.n_var), np.random.default_rng(0)
    for width in 3.0 ** -np.arange(8) / points:
        X = X[is_nondominated(problem.evaluate(X))]
        nearby = X[rng.integers(len(X), size=200_000)] + width * (high - low) * rng.normal(size=(200_000, len(low)))
        X = np.vstack([X, np.clip(nearby, low, high)])
    F = problem.evaluate(X)
    return Truth.of_points(F[is_nondominated(F)])


def quadratics(m: int, n: int, seed: int = 0, **options) -> Problem:
    """m convex quadratics with random centres and curvatures, on [−5, 5]ⁿ unless the options say otherwise."""
    rng = np.random.default_rng(seed)
    centers, curvature = rng.uniform(-2, 2, (m, n)), rng.uniform(0.5, 2, (m, n))
    return Problem(
        **{
            "fun": lambda X: np.vecdot((X[..., None, :] - centers) ** 2, curvature) / 2,
            "jac": lambda X: curvature * (X[..., None, :] - centers),
            "bounds": (-5, 5),
            "n_var": n,
            "vectorized": True,
        }
        | options
    )


FIVE = [Lov1(), JOS2(), JOS4(), ZDT3(), Fonseca()]


def name(problem) -> str:
    return type(problem).__name__


def without_jacobian(problem) -> Problem:
    return Problem(problem.values, bounds=problem.bounds, vectorized=True)
