"""Functions as simulations give them: with noise, kinks, steps and holes."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.linalg import expm

import moosolve as moo


def noisy_bowls(deviation, n=3, seed=0):
    """Two bowls, with fresh noise at every call."""
    rng = np.random.default_rng(seed)
    return moo.Problem(
        lambda x: np.array([x @ x, (x - 1) @ (x - 1)]) + rng.normal(0, deviation, 2), bounds=[(-2, 2)] * n
    )


def integrated_bowls(x):
    """The same two bowls, as the ends of solutions of an ODE at SciPy's default tolerance."""
    heights = np.array([x @ x, (x - 1) @ (x - 1)])
    return solve_ivp(
        lambda t, y: heights * np.exp(t - 1) / (1 - np.exp(-1)) + 3 * (y - heights * np.expm1(t) / np.expm1(1)),
        (0, 1),
        [0, 0],
    ).y[:, -1]


def pid_loop(gains):
    """The overshoot and the integrated absolute error of a PID controller on the plant 1 / (s + 1)³."""
    p, i, d = gains
    A = np.array([[0, 1, 0, 0, 0], [0, 0, 1, 0, 0], [-1 - p, -3 - d, -3, i, p], [-1, 0, 0, 0, 1], [0, 0, 0, 0, 0]])
    step, states = expm(0.1 * A), np.eye(5)[4:]
    for _ in range(8):  # 256 steps, by doubling
        states = np.vstack([states, states @ step.T])
        step = step @ step
    output = states[:, 0]
    return [max(output.max() - 1, 0.0), 0.1 * np.abs(1 - output).sum()]


PID = moo.Problem(pid_loop, bounds=[(0.1, 8), (0.01, 3), (0, 5)])

NODES = 360.0 * np.array([(2, 1), (2, 0), (1, 1), (1, 0), (0, 1), (0, 0)])  # the last two are fixed
BARS = np.array([(4, 2), (2, 0), (5, 3), (3, 1), (2, 3), (0, 1), (4, 3), (5, 2), (2, 1), (3, 0)])


def ten_bar_truss(areas):
    """Mass against the largest displacement, with the largest stress limited. The lightest design weighs 1,593 lb."""
    spans = NODES[BARS[:, 1]] - NODES[BARS[:, 0]]
    lengths = np.linalg.norm(spans, axis=1)
    strain = np.zeros((10, 6, 2))
    strain[range(10), BARS[:, 1]] = spans / lengths[:, None] ** 2
    strain[range(10), BARS[:, 0]] = -spans / lengths[:, None] ** 2
    strain = strain[:, :4].reshape(10, 8)
    u = np.linalg.solve(1e7 * (strain.T * areas * lengths) @ strain, -1e5 * np.array([0, 0, 0, 1, 0, 0, 0, 1]))
    return {"F": [0.1 * areas @ lengths, np.abs(u).max()], "G": np.abs(1e7 * strain @ u).max() - 25e3}


TRUSS = moo.Problem(ten_bar_truss, bounds=[(0.1, 35)] * 10)


def forest(n=4, seed=0):
    """A random forest's predictions of two bowls, which are flat almost everywhere."""
    from sklearn.ensemble import RandomForestRegressor

    X = np.random.default_rng(seed).uniform(-2, 2, (2000, n))
    F = np.column_stack([(X**2).sum(axis=1), ((X - 1) ** 2).sum(axis=1)])
    return moo.Problem(
        RandomForestRegressor(20, random_state=seed).fit(X, F).predict, bounds=[(-2, 2)] * n, vectorized=True
    )
