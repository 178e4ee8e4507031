"""Design problems: smooth ones with few variables, and integer and mixed ones that are small enough to enumerate.

Each smooth one is (vectorised function, bounds), and each integer one (function, bounds, integrality). A function
returns objectives, or a dict with constraints. Several follow the RE suite (Tanabe and Ishibuchi, 2020).
"""

import numpy as np

from .everyday import DESIGNS


def disc_brake(X):
    """Mass against stopping time (Osyczka and Kundu, 1995)."""
    inner, outer, force, surfaces = X.T
    area, volume = outer**2 - inner**2, outer**3 - inner**3
    F = [4.9e-5 * area * (surfaces - 1), 9.82e6 * area / (force * surfaces * volume)]
    G = [
        20 - (outer - inner),
        force / (3.14 * area) - 0.4,
        2.22e-3 * force * volume / area**2 - 1,
        900 - 2.66e-2 * force * surfaces * volume / area,
    ]
    return {"F": np.column_stack(F), "G": np.column_stack(G)}


def welded_beam(X):
    """Cost against deflection, with limits on shear, stress and buckling (Deb and Sundar, 2006)."""
    weld, length, height, width = X.T
    radius = np.hypot(length, weld + height) / 2
    direct = 6000 / (2**0.5 * weld * length)
    twist = 6000 * (14 + length / 2) * radius / (2**0.5 * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4))
    shear = np.sqrt(direct**2 + twist**2 + direct * twist * length / radius)
    buckling = 64746.022 * (1 - 0.0282346 * height) * height * width**3
    F = [1.10471 * weld**2 * length + 0.04811 * height * width * (14 + length), 2.1952 / (width * height**3)]
    G = [shear / 13600 - 1, 504000 / (width * height**2) / 30000 - 1, weld - width, 1 - buckling / 6000]
    return {"F": np.column_stack(F), "G": np.column_stack(G)}


def cone(X):
    """A cone's lateral and total areas, with a least volume."""
    radius, height = X.T
    lateral = np.pi * radius * np.hypot(radius, height)
    return {"F": np.column_stack([lateral, lateral + np.pi * radius**2]), "G": 200 - np.pi * radius**2 * height / 3}


def reactor(X):
    """A batch of A → B → C: lost yield, energy and time, from temperature, duration and catalyst."""
    temperature, hours, catalyst = X.T
    first = 4000 * np.exp(-2500 / temperature) * (1 + catalyst)
    second = 6.2e5 * np.exp(-5000 / temperature)
    product = first / (first - second) * (np.exp(-second * hours) - np.exp(-first * hours))
    return np.column_stack([1 - product, (temperature - 290) * hours + 40 * catalyst, hours])


def cantilever(X):
    """Five hollow sections, each with a height and a wall: mass against deflection."""
    height, wall = X[:, :5], X[:, 5:]
    inertia = (height**4 - (height - 2 * wall) ** 4) / 12
    return np.column_stack([(4 * wall * (height - wall)).sum(axis=1), (1 / inertia) @ (61, 37, 19, 7, 1)])


def depots(X):
    """Two depots' mean squared distances from four districts, each served by a blend of both."""
    districts = np.array([(0, 0), (4, 1), (1, 5), (5, 4)])
    first, second = (((X[:, None, i : i + 2] - districts) ** 2).sum(axis=2) for i in (0, 2))
    return np.sqrt(1 + (0.5 + 0.4 * np.array([1, -1, 1, -1])) * first + (0.5 - 0.4 * np.array([1, -1, 1, -1])) * second)


SMOOTH = DESIGNS | {
    "Disc brake": (disc_brake, [(55, 80), (75, 110), (1000, 3000), (11, 20)]),
    "Welded beam": (welded_beam, [(0.125, 5), (0.1, 10), (0.1, 10), (0.125, 5)]),
    "Cone": (cone, [(0.1, 10), (0.1, 20)]),
    "Batch reactor, m = 3": (reactor, [(300, 390), (0.1, 2), (0, 1)]),
    "Hollow cantilever, n = 10": (cantilever, [(2, 6)] * 5 + [(0.1, 0.5)] * 5),
    "Depots, m = 4": (depots, [(0, 5)] * 4),
}


def knapsack(n, m, seed):
    """m profits of n items, in half their total weight."""
    rng = np.random.default_rng(seed)
    profits, weights = rng.integers(10, 100, (n, m)), rng.integers(10, 100, n)
    return lambda X: {"F": -X @ profits, "G": X @ weights - weights.sum() / 2}, [(0, 1)] * n, True


def gear_train(X):
    """The error of a gear ratio against the largest wheel (Sandgren, 1990)."""
    return np.column_stack([np.abs(6.931 - X[:, 2] * X[:, 3] / (X[:, 0] * X[:, 1])), X.max(axis=1)])


def redundancy(X):
    """Five stages of parallel parts: the chance of failure against the cost."""
    failing = np.array([0.2, 0.15, 0.1, 0.35, 0.25]) ** X
    return np.column_stack([1 - (1 - failing).prod(axis=1), (X + np.exp(X / 4)) @ (7, 7, 5, 9, 4)])


def staffing(X):
    """Twelve people over five desks: the waiting against the wages."""
    waiting = (np.array([3, 1, 4, 2, 5]) / (X + 0.5)).sum(axis=1)
    return {"F": np.column_stack([waiting, X @ (5, 2, 9, 3, 7)]), "H": X.sum(axis=1) - 12}


def catalogue_beam(X):
    """A material from a catalogue, a number of ribs and a thickness: cost against deflection."""
    material, ribs, thickness = X[:, 0].astype(int), X[:, 1], X[:, 2]
    price = np.array([1.0, 3.1, 1.4, 6.0, 0.6, 2.5])[material]
    stiffness = np.array([70, 210, 40, 520, 12, 190])[material]
    return np.column_stack([price * (thickness + 0.3 * ribs), 1000 / (stiffness * thickness * (1 + ribs) ** 0.7)])


def shifted_bowls(X):
    """Two whole numbers, and a real one whose best value depends on them."""
    shift = X[:, 2] - np.sin(X[:, 0]) - 0.3 * X[:, 1]
    return np.column_stack(
        [(X[:, :2] ** 2).sum(axis=1) + 9 * shift**2, ((X[:, :2] - 4) ** 2).sum(axis=1) + (shift - 1) ** 2]
    )


INTEGER = {
    "Knapsack, 18 items": knapsack(18, 2, 0),
    "Knapsack, 15 items, m = 3": knapsack(15, 3, 1),
    "Gear train": (gear_train, [(12, 45)] * 4, True),
    "Redundancy": (redundancy, [(1, 8)] * 5, True),
    "Staffing, with an equality": (staffing, [(0, 8)] * 5, True),
    "Catalogue beam, mixed": (catalogue_beam, [(0, 5), (0, 6), (0.5, 3)], [True, True, False]),
    "Shifted bowls, mixed": (shifted_bowls, [(-6, 6), (-6, 6), (-4, 4)], [True, True, False]),
}
GRID = 2001  # values of a continuous variable, where a mixed problem is enumerated


def feasible_values(values, X):
    """The objectives at the feasible ones of some points."""
    returned = values(X)
    if not isinstance(returned, dict):
        return returned
    G, H = (returned.get(key, X[:, :0]).reshape(len(X), -1) for key in "GH")
    return returned["F"][(G <= 0).all(axis=1) & (H == 0).all(axis=1)]


def enumerated(values, bounds, integrality):
    """The objectives at every feasible point."""
    axes = [
        np.arange(low, high + 1.0) if is_integer else np.linspace(low, high, GRID)
        for (low, high), is_integer in zip(bounds, np.broadcast_to(integrality, len(bounds)), strict=True)
    ]
    return feasible_values(values, np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(bounds)))
