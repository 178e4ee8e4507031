"""What each command does."""

import argparse
import sys
import time

import numpy as np

from .. import metrics
from ..methods import GCGMMO, METHODS, SelectionGCGMMO
from ..model.problem import Problem
from ..problems import PROBLEMS, get_problem
from ..results import files
from ..results.result import Result
from ..results.result import load as load_result
from ..results.tables import aligned
from ..results.yardstick import Yardstick
from ..solve import minimize, pareto_front
from ..status import Status
from ..steps import RULES
from .inputs import limits_of, load
from .outputs import check_outputs, checkpoint_of, outputs, plot_comparison, say, write

SUCCESS, NO_FEASIBLE_POINT = 0, 1  # exit statuses
FRONT = "pareto-front"  # the name of `pareto_front` among the methods
REFERENCE = 1.1  # of the hypervolume in scaled objectives: past the front's ends, so that they count
MOST_EXACT_OBJECTIVES = 5  # with more, the exact hypervolume takes longer than the runs


def _run(problem: Problem, options: argparse.Namespace, method: str, step: str | None = None) -> Result:
    shared = {name: vars(options)[name] for name in ("seed", "tol", "max_iter", "max_time", "max_eval", "workers")}
    shared["checkpoint"] = checkpoint_of(options)
    shared["resume"] = options.resume and load_result(options.resume)
    if method == FRONT:
        return pareto_front(
            problem, options.points, spacing=options.spacing or "even", limits=limits_of(options, problem), **shared
        )
    if method == "selection":
        return minimize(problem, SelectionGCGMMO(pop_size=options.points), **shared)
    return minimize(
        problem, GCGMMO(step=step) if step else method, n_starts=None if options.resume else options.points, **shared
    )


def _exit_status(result: Result) -> int:
    return NO_FEASIBLE_POINT if (result.status == Status.INFEASIBLE).all() else SUCCESS


def solve(options: argparse.Namespace) -> int:
    method = options.method or ("gcgmmo" if options.step else FRONT)
    if options.step and method != "gcgmmo":
        raise ValueError("--step is for --method gcgmmo")
    if options.spacing and method != FRONT:
        raise ValueError("--spacing is for --method pareto-front")
    if options.limits and method != FRONT:
        raise ValueError("--limit is for --method pareto-front")
    problem = load(options)
    check_outputs(options)
    try:
        result = _run(problem, options, method, options.step)
    except BaseException as error:
        partial = vars(error).get("partial_result")
        if partial is not None and np.isfinite(partial.F).any():
            write(partial, problem, options)
        raise
    write(result, problem, options)
    stdout_is_taken = any(files.is_open_as(path, files.STDOUT) for path in outputs(options))
    say(str(result), sys.stderr if stdout_is_taken else sys.stdout)
    return _exit_status(result)


def compare(options: argparse.Namespace) -> int:
    problem = load(options)
    check_outputs(options)
    runs: list[tuple[str, str | None]] = [(FRONT, None)]
    runs += [("gcgmmo", step) for step in RULES]
    runs += [(method, None) for method in METHODS if method != "gcgmmo"]

    results: dict[str, Result] = {}
    table = [["method", "converged", "non-dominated", "hypervolume", "values", "Jacobians", "seconds"]]
    remarks = []
    for method, step in runs:
        name = f"{method} {step}" if step else method
        began = time.perf_counter()
        try:
            results[name] = _run(problem, options, method, step)
        except ValueError as error:
            if method == FRONT:
                raise
            remarks.append(f"{name} was left out: {error}")
            continue
        seconds = time.perf_counter() - began
        table.append(_row(name, results[name], results[FRONT], seconds))

    legend = (
        f"Hypervolume is to {REFERENCE}, with each objective scaled to [0, 1] over pareto-front's points.\n"
        "Points that all but coincide count as one, and those that pareto-front clearly dominates as none."
    )
    try:
        say("\n".join([*remarks, aligned(table), legend]))
    finally:
        if options.plot:
            plot_comparison(results, problem, options.plot)
    return _exit_status(results[FRONT])


def _row(name: str, result: Result, front: Result, seconds: float) -> list[str]:
    signs = np.where(result.maximize, -1.0, 1.0)
    yardstick = Yardstick.of(front.F * signs)
    best = result.nondominated().F * signs
    distinct = yardstick.distinct(best[~yardstick.dominates(best)])[0]
    volume = metrics.hypervolume(yardstick.scaled(best), REFERENCE, exact=len(signs) <= MOST_EXACT_OBJECTIVES)
    converged = f"{result.converged.sum()}/{len(result)}"
    costs = [f"{result.nfev:,}", f"{result.njev:,}", f"{seconds:.3f}"]
    return [name, converged, str(len(distinct)), f"{volume:.4f}", *costs]


def list_problems(_: argparse.Namespace) -> int:
    table = [["problem", "variables", "objectives", "front"]]
    for name in PROBLEMS:
        problem = get_problem(name)
        table.append([name, str(problem.n_var), str(problem.n_obj), problem.shape])
    say(aligned(table))
    say(f"\nmethods: {FRONT}, {', '.join(METHODS)}\nstep rules of gcgmmo: {', '.join(RULES)}")
    return SUCCESS
