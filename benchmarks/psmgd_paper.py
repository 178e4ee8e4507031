"""The PSMGD paper's claims: weights that settle, gradient complexity, and rates under noise."""

import matplotlib.pyplot as plt
import numpy as np

import moosolve as moo
from moosolve import plot
from moosolve.problems import Fonseca

from . import report
from .quality import Truth

METHODS = {
    "MGDA": moo.PSMGD(period=1, smoothing=0),
    "PSMGD, R = 8, α = 0.1": moo.PSMGD(period=8, smoothing=0.1),
    "PSMGD, R = 4, α = 0.9": moo.PSMGD(period=4, smoothing=0.9),
}


def fonseca():
    """Every method has lr = 0.1, so the first is MGDA with a fixed step."""
    problem, X = Fonseca(20), np.random.default_rng(0).uniform(-0.5, 0.5, (30, 20))
    fig, axes = plt.subplots(2, 3, figsize=(12, 6.5), layout="constrained")
    rows = []
    for (title, method), (top, bottom) in zip(METHODS.items(), axes.T, strict=True):
        run = moo.minimize(problem, method, x0=X, max_iter=2000, history=True)
        run.plot(top, true_front=problem).set_title(title)
        plot.weights(run, bottom).set_xlim(0, 300)
        at_ends = (run.F.min(axis=1) < 0.02).sum()
        distance = Truth.of(problem).distance(run.F)
        rows.append(
            [
                title,
                run.converged.sum(),
                f"{np.median(run.nit):.0f}",
                f"{run.ngrad / 30:.0f}",
                at_ends,
                f"{distance:.0e}",
            ]
        )
    header = ["Method", "Converged of 30", "Median steps", "Gradients per start", "At an end", "Distance to the front"]
    report.table("psmgd-fonseca", header, rows)
    report.figure("psmgd-fonseca", fig)


def smooth_family(kind, S, noise=0.0, n=60):
    """Σⱼ φ(xⱼ − cᵢⱼ) for each of S centres."""
    centers = np.random.default_rng(S).normal(0, 0.3, (S, n))
    phi, slope = {
        "strongly convex": (lambda z: z**2 / 2, lambda z: z),
        "convex": (lambda z: np.sqrt(1 + z**2), lambda z: z / np.sqrt(1 + z**2)),
        "non-convex": (lambda z: np.log1p(z**2) / 2, lambda z: z / (1 + z**2)),
    }[kind]
    sampler = (lambda rng: noise * rng.standard_normal((S, n))) if noise else None

    def jac(X, batch=0.0):
        return slope(X[:, None] - centers) + batch

    return moo.Problem(
        lambda X: phi(X[:, None] - centers).sum(axis=2),
        jac,
        n_var=n,
        vectorized=True,
        weighted_grad=lambda X, w, batch=0.0: np.vecmat(w, jac(X, batch)),
        sampler=sampler,
    )


def stationarity(problem, X):
    """‖min-norm point‖², from exact gradients."""
    return (moo.min_norm(problem.jacobian(X)).point ** 2).sum(axis=1)


def complexity():
    tasks, periods = [2, 4, 8, 16, 32], {"R = 1": 1, "R = 4": 4, "R = 16": 16, "R = S": None}
    counts = np.zeros((len(tasks), len(periods)))
    for i, S in enumerate(tasks):
        problem, x0 = smooth_family("convex", S), np.random.default_rng(0).uniform(-2, 2, 60)
        for j, period in enumerate(periods.values()):
            run = moo.minimize(
                problem,
                moo.PSMGD(period=period or S),
                x0=x0,
                tol=0,
                callback=lambda result, p=problem: stationarity(p, result.X)[0] <= 1e-4,
            )
            assert run.status[0] is moo.Status.STOPPED
            counts[i, j] = run.ngrad
    report.table(
        "psmgd-complexity",
        ["S", *periods],
        ([S, *(f"{c:,.0f}" for c in row)] for S, row in zip(tasks, counts, strict=True)),
    )
    fig, ax = plt.subplots(figsize=(6, 4.2), layout="constrained")
    ax.loglog(tasks, counts, "o-", label=list(periods))
    ax.set_xticks(tasks, tasks)
    ax.set_xticks([], minor=True)
    ax.set(xlabel="objectives S", ylabel="gradient evaluations")
    ax.legend()
    report.figure("psmgd-complexity", fig)


def rates():
    horizons = 2 ** np.arange(6, 13)
    fig, ax = plt.subplots(figsize=(6, 4.2), layout="constrained")
    rows = []
    for kind, power in (("strongly convex", 1.0), ("convex", 0.5), ("non-convex", 0.5)):
        problem, x0 = smooth_family(kind, 3, noise=0.5, n=20), np.random.default_rng(0).uniform(-1, 1, 20)
        errors = []
        for T in horizons.tolist():
            lr = (lambda t: 1 / (t + 1)) if power == 1 else T**-0.5
            runs = [moo.minimize(problem, moo.PSMGD(lr=lr), x0=x0, max_iter=T, seed=seed).X[0] for seed in range(12)]
            errors.append(stationarity(problem, runs).mean())
        (line,) = ax.loglog(horizons, errors, "o", label=kind)
        ax.loglog(horizons, errors[-1] * (horizons / horizons[-1]) ** -power, color=line.get_color(), linewidth=1)
        slope = np.polyfit(np.log(horizons), np.log(errors), 1)[0]
        rows.append([kind, "1/(t + 1)" if power == 1 else "1/√T", f"{-power:g}", f"{slope:.2f}"])
    ax.set(xlabel="steps T", ylabel="‖min-norm point‖²", title="Lines have the paper's slopes")
    ax.legend()
    report.table("psmgd-rates", ["Objectives", "lr", "Paper's exponent", "Fitted"], rows)
    report.figure("psmgd-rates", fig)


if __name__ == "__main__":
    report.main(fonseca=fonseca, complexity=complexity, rates=rates)
