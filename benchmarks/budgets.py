"""Any function and any budget, from values alone: against NSGA-II, SMS-EMOA and a Gaussian process."""

import json
import time

import numpy as np
from pymoo.algorithms.moo.sms import SMSEMOA

import moosolve as moo
from moosolve.pareto import is_nondominated

from . import designs, peers, report
from .quality import volumes
from .report import ms, times
from .suite import HELD_OUT, NAMES, NO_WORSE, black_box, joint_volumes, problem_named

BUDGETS = {1000: 20, 5000: 50, 25_000: 100}  # evaluations, and the points that each side returns
RELEASED_FRONTS = report.RESULTS.parent.parent / "benchmarks" / "released-fronts.npz"
NOT_BELOW = 0.005  # of hypervolume, against version 0.1.0


def clocked(call, *arguments, **options):
    began = time.perf_counter()
    return call(*arguments, **options), time.perf_counter() - began


def ours(problem, *arguments, **options):
    """The feasible values, the result and the seconds."""
    front, seconds = clocked(moo.pareto_front, problem, *arguments, **options)
    return front.nondominated().F, front, seconds


def lead(F, theirs):
    mine, peer = joint_volumes(F, theirs)
    return mine - peer


def listed(names, is_listed):
    return ", ".join(np.compress(is_listed, names)) or "none"


def compare_on(problems, table, released=None):
    """Each budget, and none, on pymoo problems by name."""
    names = list(problems)
    leads = {budget: [] for budget in [*BUDGETS, None]}
    ratios, costs, converged, below = [], [], [], []
    for name, theirs in problems.items():
        problem = moo.Problem.from_pymoo(theirs)
        for budget, points in BUDGETS.items():
            peer, peer_seconds = clocked(peers.pymoo_within, theirs, budget, points)
            leads[budget].append(lead(ours(problem, points, max_eval=budget)[0], peer))
        F, front, seconds = ours(problem)
        leads[None].append(lead(F, peer))
        ratios.append(peer_seconds / seconds)
        costs.append(front.nfev)
        converged.append(front.converged.mean())
        below.append(released is not None and lead(F, released[name]) < -NOT_BELOW)
        print(
            name, json.dumps([round(each[-1], 4) for each in leads.values()]), front.nfev, times(ratios[-1]), flush=True
        )

    rows = []
    for budget, each in leads.items():
        is_worse = np.array(each) < -NO_WORSE
        title = f"{budget:,} evaluations, {BUDGETS[budget]} points" if budget else "No budget, against 25,000"
        rows.append([title, f"{(~is_worse).sum()} of {len(names)}", f"{np.median(each):+.3f}", listed(names, is_worse)])
    report.table(f"budgets-{table}", ["Budget", "No worse than NSGA-II", "Median lead", "Worse on"], rows)
    rows = [
        ["Sooner than NSGA-II, geometric mean", times(np.exp(np.log(ratios).mean()))],
        ["Slower on", listed(names, np.array(ratios) < 1)],
        ["Evaluations, median and most", f"{np.median(costs):,.0f}; {max(costs):,}"],
        [
            "Problems with at least 95% of the points converged",
            f"{(np.array(converged) >= 0.95).sum()} of {len(names)}",
        ],
    ]
    if released is not None:
        rows.append([f"More than {NOT_BELOW} below version 0.1.0 on", listed(names, below)])
    report.table(f"budgets-{table}-costs", ["With no budget", "Measured"], rows)


def suite():
    with np.load(RELEASED_FRONTS) as released:
        compare_on({name: problem_named(name) for name in NAMES}, "suite", released)


def held_out():
    compare_on({name: make() for name, make in HELD_OUT.items()}, "held-out")


def black_boxes():
    """The hypervolume that each side misses, beside the union of its front, the peer's, and far longer runs of both."""

    def missed(function):
        theirs = black_box(function, instance=2)
        problem = moo.Problem.from_pymoo(theirs)
        fronts = [ours(problem, spacing="hypervolume", max_eval=25_000)[0]]
        fronts.append(peers.pymoo_within(theirs, 25_000, 100, algorithm=SMSEMOA))
        longer = [ours(problem, 1000, spacing="hypervolume", max_eval=150_000, seed=1)[0]]
        longer.append(peers.pymoo_within(theirs, 60_000, 200, seed=1, algorithm=SMSEMOA))
        best, *found = joint_volumes(np.vstack(fronts + longer), *fronts)
        return best - np.array(found)

    ratios = np.array([np.divide(*missed(function)) for function in range(2, 56, 2)])
    row = [len(ratios), times(np.exp(np.log(ratios).mean())), (ratios < 1).sum(), times(ratios.max())]
    report.table(
        "budgets-black-box", ["Pairs", "Missed over SMS-EMOA's, geometric mean", "Ours misses less on", "Worst"], [row]
    )


def few_evaluations():
    def rows():
        for name, (values, bounds) in designs.SMOOTH.items():
            problem, theirs = moo.Problem(values, bounds=bounds, vectorized=True), peers.of_function(values, bounds)
            leads = [
                lead(ours(problem, 50, max_eval=300, seed=seed)[0], peers.pymoo_within(theirs, 3000, 50, seed))
                for seed in range(5)
            ]
            yield [name, f"{np.mean(leads):+.4f}", f"{min(leads):+.4f}"]

    report.table(
        "budgets-designs", ["300 evaluations against NSGA-II's 3,000", "Mean lead", "Worst of 5 seeds"], rows()
    )


def gaussian_process():
    """On the problems without constraints, for each of which the sampler would fit one more process."""

    def rows():
        leads = []
        for name, (values, bounds) in designs.SMOOTH.items():
            theirs = peers.of_function(values, bounds)
            if theirs.n_ieq_constr:
                continue
            peer, peer_seconds = clocked(peers.optuna_gp, theirs, 100)
            runs = [
                ours(moo.Problem(values, bounds=bounds, vectorized=True), max_eval=100, seed=seed) for seed in range(5)
            ]
            leads.append(np.mean([lead(F, peer) for F, _, _ in runs]))
            yield [name, f"{leads[-1]:+.4f}", ms(np.median([seconds for *_, seconds in runs])), f"{peer_seconds:.0f} s"]
        yield ["Mean", f"{np.mean(leads):+.4f}", "", ""]

    report.table(
        "budgets-gaussian-process", ["100 evaluations", "Lead over `GPSampler`", "Our time", "Its time"], rows()
    )


def integers():
    def rows():
        for name, (values, bounds, integrality) in designs.INTEGER.items():
            exact = designs.enumerated(values, bounds, integrality)
            exact = exact[is_nondominated(exact)]
            problem = moo.Problem(values, bounds=bounds, integrality=integrality, vectorized=True)
            runs = [ours(problem, seed=seed) for seed in range(10)]
            best, *found = volumes(exact, exact, *(F for F, _, _ in runs))
            yield [name, f"{min(found) / best:.4f}", f"{max(front.nfev for _, front, _ in runs):,}"]

    report.table("budgets-integers", ["Worst of 10 seeds", "Share of the exact hypervolume", "Evaluations"], rows())


def picture():
    import matplotlib.pyplot as plt

    budgets = [100, 200, 500, 1000, 2000, 5000, 10_000, 25_000]
    titles = {"zdt4": "ZDT4: local fronts", "wfg6": "WFG6: kinks", "mw10": "MW10: feasible islands"}
    figure, axes = plt.subplots(1, 3, figsize=(11, 3.4), sharey=True, layout="constrained")
    for ax, (name, title) in zip(axes, titles.items(), strict=True):
        theirs = problem_named(name)
        problem = moo.Problem.from_pymoo(theirs)
        sizes = [int(np.clip(budget // 100, 20, 100)) for budget in budgets]
        runs = [(budget, size, seed) for budget, size in zip(budgets, sizes, strict=True) for seed in range(5)]
        fronts = [ours(problem, size, max_eval=budget, seed=seed)[0] for budget, size, seed in runs]
        fronts += [peers.pymoo_within(theirs, *run) for run in runs]
        best, *found = joint_volumes(np.vstack(fronts), *fronts)
        for label, shares in zip(["moosolve", "NSGA-II"], np.reshape(found, (2, -1, 5)) / best, strict=True):
            ax.plot(budgets, np.median(shares, axis=1), "o-", label=label)
            ax.fill_between(budgets, shares.min(axis=1), shares.max(axis=1), alpha=0.2)
        ax.set(title=title, xscale="log", xlabel="evaluations")
    axes[0].set_ylabel("share of the best hypervolume")
    axes[1].legend(loc="lower right")
    report.figure("budgets", figure)


if __name__ == "__main__":
    report.main(
        suite=suite,
        held_out=held_out,
        black_boxes=black_boxes,
        few_evaluations=few_evaluations,
        gaussian_process=gaussian_process,
        integers=integers,
        picture=picture,
    )
