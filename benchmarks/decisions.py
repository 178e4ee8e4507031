"""One point under limits against SLSQP on the same goal, and a front within limits against the whole front."""

import numpy as np
from scipy.optimize import minimize

import moosolve as moo

from . import report
from .designs import SMOOTH

SHARES = (0.25, 0.5, 0.75)  # of a front's rows, by its first objective: where the limits lie


def slsqp(values, bounds, limits, span):
    """The least first objective with the others within limits, and the distinct points that it has evaluated.

    The variables, objectives and constraints are scaled to order one, and it starts from the middle of the box.
    """
    low, high = np.transpose(bounds)
    seen = {}

    def at(z):
        if (key := z.tobytes()) not in seen:
            returned = values((low + z * (high - low))[None])
            F, G = (returned["F"], returned["G"]) if isinstance(returned, dict) else (returned, [])
            seen[key] = F[0], np.ravel(G)
        return seen[key]

    middle = np.full(len(low), 0.5)
    size = np.maximum(np.abs(at(middle)[1]), 1.0)
    room = {"type": "ineq", "fun": lambda z: np.append((limits - at(z)[0][1:]) / span[1:], -at(z)[1] / size)}
    answer = minimize(
        lambda z: at(z)[0][0] / span[0], middle, bounds=[(0, 1)] * len(low), constraints=room, options={"ftol": 1e-9}
    )
    return at(answer.x)[0][0], len(seen)


def _cases():
    for title, (values, bounds) in SMOOTH.items():
        problem = moo.Problem(values, bounds=bounds, vectorized=True)
        front = moo.pareto_front(problem, 50)
        rows = (np.array(SHARES) * len(front)).astype(int)
        yield title, values, bounds, problem, front, front.F[rows] + 0.002 * np.ptp(front.F, axis=0)


def points():
    def rows():
        for title, values, bounds, problem, front, levels in _cases():
            costs, errors = [], []
            for level in levels:
                least, theirs = slsqp(values, bounds, level[1:], np.ptp(front.F, axis=0))
                limits = [None, *((None, each) for each in level[1:])]
                ours = [moo.pareto_point(problem, limits=limits, x0=x0) for x0 in (None, front)]
                assert all(each.converged.all() and (each.F[0, 1:] <= level[1:]).all() for each in ours)
                costs.append([theirs, *(each.nfev for each in ours)])
                errors += [each.F[0, 0] / least - 1 for each in ours]
            theirs, cold, warm = np.mean(costs, axis=0)
            yield [
                title,
                f"{theirs:.0f}",
                *(f"{n:.0f} ({n / theirs:.2f}×)" for n in (cold, warm)),
                f"{max(errors):+.0e}",
            ]

    header = ["Mean evaluations", "SLSQP", "`pareto_point`", "From a front", "Worst excess over SLSQP's value"]
    report.table("decisions-points", header, rows())


def windows():
    def rows():
        for title, _, _, problem, whole, levels in _cases():
            low, middle, high = levels[:, 0]
            costs, misses = [], []
            for floor, ceiling in ((None, middle), (middle, None), (low, high), (middle, middle + (high - low) / 20)):
                front = moo.pareto_front(problem, 50, limits={0: (floor, ceiling)})
                first = front.F[:, 0]
                room = [first.min() - floor] if floor else []
                room += [ceiling - first.max()] if ceiling else []
                assert len(front) == 50 and min(room) >= 0
                costs.append(front.nfev / whole.nfev)
                misses.append(max(room) / np.ptp(first))
            yield [title, f"{whole.nfev:,}", f"{np.mean(costs):.2f}×", f"{max(costs):.2f}×", f"{max(misses):.0e}"]

    header = [
        "50 points",
        "Evaluations of the whole front",
        "Within limits, mean",
        "Worst",
        "Worst distance from an edge",
    ]
    report.table("decisions-limits", header, rows())


if __name__ == "__main__":
    report.main(points=points, windows=windows)
