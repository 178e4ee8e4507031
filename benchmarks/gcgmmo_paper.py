"""The GCGMMO paper's comparison: five step rules and the selection type, on five problems."""

import matplotlib.pyplot as plt
import numpy as np

import moosolve as moo
from moosolve.steps import RULES

from . import report
from .quality import Truth
from .variants import FIVE, name

METHODS = {step: moo.GCGMMO(step=step) for step in RULES} | {"selection": moo.SelectionGCGMMO()}


def main():
    fig, axes = plt.subplots(5, 6, figsize=(15, 11), layout="constrained", sharex="row", sharey="row")
    rows = []
    for problem, panels in zip(FIVE, axes, strict=True):
        truth, cells = Truth.of(problem), []
        for (title, method), ax in zip(METHODS.items(), panels, strict=True):
            runs = [moo.minimize(problem, method, seed=seed) for seed in range(5)]
            miss, converged = np.median([(truth.miss(run.F), run.converged.sum()) for run in runs], axis=0)
            cells.append(f"{miss:.3g} ({converged:.0f})")
            runs[0].plot(ax, true_front=problem, s=12, linewidths=0).set_title(f"{name(problem)}: {title}")
            if runs[0].converged.all():
                ax.get_legend().remove()
        rows.append([name(problem), *cells])
    report.table("gcgmmo-variants", ["Miss (converged)", *METHODS], rows)
    report.figure("gcgmmo-variants", fig)


if __name__ == "__main__":
    main()
