"""The command line: ``moosolve solve``, ``compare`` and ``list``."""

import argparse
import runpy
import sys
import time
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from . import __version__, metrics
from .arrays import or_one
from .methods import GCGMMO, METHODS, SelectionGCGMMO
from .model.problem import Problem
from .problems import PROBLEMS, get_problem
from .results.result import Result
from .results.tables import aligned
from .solve import minimize, pareto_front
from .status import Status
from .steps import RULES


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"moosolve: error: {message}\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="moosolve", description="Pareto fronts of smooth problems, from gradients.")
    parser.add_argument("--version", action="version", version=f"moosolve {__version__}")
    commands = parser.add_subparsers(required=True, dest="command")
    solve = commands.add_parser("solve", help="find one problem's front")
    compare = commands.add_parser("compare", help="run every method on one problem")
    commands.add_parser("list", help="name the built-in problems and the methods").set_defaults(run=_list)
    for command, run in ((solve, _solve), (compare, _compare)):
        command.set_defaults(run=run)
        command.add_argument("problem", help="a built-in name, or a .py file that defines `problem`")
        command.add_argument("--plot", type=Path, metavar="FILE", help="write a picture (.png, .pdf, .svg)")
        command.add_argument("--points", "--n-points", type=int, default=100, help="points, or starts (100)")
        command.add_argument("--n-var", type=int, help="variables of a built-in problem")
        command.add_argument("--n-obj", type=int, help="objectives of a built-in problem")
        command.add_argument("--seed", type=int, default=0)
        command.add_argument("--tol", type=float, help="largest criticality that counts as converged")
        command.add_argument("--max-iter", type=int)
        command.add_argument("--max-time", type=float, metavar="SECONDS")
        command.add_argument("--max-eval", type=int)
        command.add_argument("--workers", type=int, help="processes, for expensive functions")
    solve.add_argument("--method", choices=["pareto-front", *METHODS], help="pareto-front by default")
    solve.add_argument("--step", choices=list(RULES), help="step rule of gcgmmo")
    solve.add_argument("--spacing", choices=["even", "hypervolume"], help="of pareto-front")
    solve.add_argument("--csv", type=Path, metavar="FILE", help="write the points as a table")
    solve.add_argument("--save", type=Path, metavar="FILE", help="write the whole result, for moosolve.load")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0, 1 if no point is feasible, 2 after a mistake, or 130 after Ctrl-C."""
    options = _parser().parse_args(arguments)
    try:
        return int(options.run(options))
    except KeyboardInterrupt:
        print("moosolve: interrupted", file=sys.stderr)
        return 130
    except Exception as error:
        print(f"moosolve: error: {_one_line(error, getattr(options, 'problem', ''))}", file=sys.stderr)
        return 2


def _one_line(error: Exception, file: str) -> str:
    """The message, and where the user's file was when it came."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    place = f" ({type(error).__name__} in {file}, line {frames[-1].lineno})" if frames else ""
    return " ".join((str(error) or type(error).__name__).split()) + place


def _load(options: argparse.Namespace) -> Problem:
    sizes = {name: vars(options)[name] for name in ("n_var", "n_obj") if vars(options)[name] is not None}
    path = Path(options.problem)
    if path.suffix != ".py":
        return get_problem(options.problem, **sizes)
    if sizes:
        raise ValueError("--n-var and --n-obj are for built-in problems")
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    sys.path.insert(0, str(path.resolve().parent))  # as for a script, so that it can import its neighbours
    problem = runpy.run_path(options.problem).get("problem")
    if not isinstance(problem, Problem):
        raise ValueError(f"{path} must define `problem = moosolve.Problem(...)`")
    return problem


def _check_outputs(options: argparse.Namespace) -> None:
    """Refuse now what would fail only after the run."""
    paths = [path for name in ("plot", "csv", "save") if (path := vars(options).get(name))]
    for path in paths:
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder, or its folder does not exist")
    if len({path.resolve() for path in [*paths, Path(options.problem)]}) <= len(paths):
        raise ValueError("each output needs a file of its own")
    if options.plot:
        import matplotlib
        from matplotlib.backend_bases import FigureCanvasBase

        matplotlib.use("agg")
        if options.plot.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
            raise ValueError(f"cannot write {options.plot}: use an ending such as .png, .pdf or .svg")


def _run(problem: Problem, options: argparse.Namespace, method: str, step: str | None = None) -> Result:
    shared = {name: vars(options)[name] for name in ("seed", "tol", "max_iter", "max_time", "max_eval", "workers")}
    if method == "pareto-front":
        return pareto_front(problem, options.points, spacing=vars(options).get("spacing") or "even", **shared)
    if method == "selection":
        return minimize(problem, SelectionGCGMMO(pop_size=options.points), **shared)
    return minimize(problem, GCGMMO(step=step) if step else method, n_starts=options.points, **shared)


def _solve(options: argparse.Namespace) -> int:
    method = options.method or ("gcgmmo" if options.step else "pareto-front")
    if options.step and method != "gcgmmo":
        raise ValueError("--step is for --method gcgmmo")
    if options.spacing and method != "pareto-front":
        raise ValueError("--spacing is for --method pareto-front")
    problem = _load(options)
    _check_outputs(options)
    try:
        result = _run(problem, options, method, options.step)
    except BaseException as error:
        partial = vars(error).get("partial_result")
        if partial is not None and partial.checkpoint is not None:
            _write(partial, problem, options)
        raise
    _write(result, problem, options)
    print(result)
    return int((result.status == Status.INFEASIBLE).all())


def _write(result: Result, problem: Problem, options: argparse.Namespace) -> None:
    if options.save:
        result.save(options.save)
    if options.csv:
        result.to_csv(options.csv)
    if options.plot:
        ax = result.plot(true_front=problem)
        if not ax.get_title() and len(result.names) in (2, 3):
            ax.set_title(
                type(problem).__name__ if type(problem) is not Problem else Path(options.problem).stem, parse_math=False
            )
        ax.figure.savefig(options.plot, dpi=150)


def _compare(options: argparse.Namespace) -> int:
    problem = _load(options)
    _check_outputs(options)
    runs: list[tuple[str, str | None]] = [("pareto-front", None), *(("gcgmmo", step) for step in RULES)]
    results, seconds = {}, {}
    for method, step in runs + [(method, None) for method in METHODS if method != "gcgmmo"]:
        name, began = f"{method} {step}" if step else method, time.perf_counter()
        try:
            results[name] = _run(problem, options, method, step)
        except ValueError as error:
            if not results:
                raise
            print(f"{name} was left out: {error}")
        seconds[name] = time.perf_counter() - began

    print(
        aligned(
            [
                ["method", "converged", "non-dominated", "hypervolume", "values", "Jacobians", "seconds"],
                *(_row(name, result, results["pareto-front"], seconds[name]) for name, result in results.items()),
            ]
        )
    )
    print("Hypervolume is to 1.1, with each objective scaled to [0, 1] over pareto-front's points.")
    if options.plot:
        from .plot import compare

        compare(results, true_front=problem).flat[0].figure.savefig(options.plot, dpi=120)
    return int((results["pareto-front"].status == Status.INFEASIBLE).all())


def _row(name: str, result: Result, yardstick: Result, seconds: float) -> list[str]:
    signs, best = np.where(result.maximize, -1.0, 1.0), result.nondominated()
    known: Any = yardstick.F * signs
    Z = (best.F * signs - known.min(axis=0)) / or_one(np.ptp(known, axis=0))
    volume = metrics.hypervolume(Z, 1.1, exact=len(signs) < 6)
    counts = [f"{result.converged.sum()}/{len(result)}", str(len(np.unique(Z.round(9), axis=0)))]
    return [name, *counts, f"{volume:.4f}", f"{result.nfev:,}", f"{result.njev:,}", f"{seconds:.3f}"]


def _list(_: argparse.Namespace) -> int:
    problems = {name: get_problem(name) for name in PROBLEMS}
    rows = [[name, str(p.n_var), str(p.n_obj), p.shape] for name, p in problems.items()]
    print(aligned([["problem", "variables", "objectives", "front"], *rows]))
    print(f"\nmethods: pareto-front, {', '.join(METHODS)}\nstep rules of gcgmmo: {', '.join(RULES)}")
    return 0
