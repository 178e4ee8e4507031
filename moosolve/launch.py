"""From the options that both entry points share to a running loop."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import checks
from .arrays import Array, finite_rows
from .loop import Loop
from .methods.base import Method, Run
from .model.calling import OutOfBudget
from .model.evaluator import Evaluator
from .model.inspection import inspect
from .model.problem import Problem
from .points import Points, State
from .results.history import Recorder
from .results.result import Result
from .resuming import checkpoint_of, resumed

MOST_NUMBERS = 200_000_000  # starts × variables


@dataclass(frozen=True)
class Options:
    """The arguments of `minimize` and `pareto_front` that say how to run."""

    x0: Any
    resume: Result | None
    tol: float | None
    max_iter: int | None
    max_time: float | None
    max_eval: int | None
    seed: int | np.random.Generator
    history: bool
    callback: Callable[[Result], Any] | None
    progress: bool | None
    workers: Any

    def __post_init__(self) -> None:
        if self.tol is not None:
            checks.number("tol", self.tol, "[0, 1)")
        if self.max_time is not None:
            checks.number("max_time", self.max_time, "[0, inf]")
        for name in ("max_iter", "max_eval"):
            if vars(self)[name] is not None:
                checks.count(name, vars(self)[name], 0)
        if not isinstance(self.seed, np.random.Generator):
            checks.count("seed", self.seed, 0)
        if self.callback is not None and not callable(self.callback):
            raise TypeError(f"callback must be a function of the result so far, not {self.callback!r}")
        if self.resume is not None and self.x0 is not None:
            raise ValueError("give x0 or resume, not both")


@np.errstate(all="ignore")  # trouble is marked on its own row
def launch(problem: Problem, method: Method, n_starts: int, options: Options) -> Result:
    """Check the problem against the method, make or restore the first state, and iterate."""
    if not isinstance(problem, Problem):
        raise TypeError(f"problem must be a moosolve.Problem (see also Problem.from_pymoo), not {problem!r:.60}")
    began, earlier = time.monotonic(), options.resume
    checkpoint = None if earlier is None else checkpoint_of(earlier, method, options.tol)
    given = earlier.X if earlier is not None else _given_starts(options.x0)
    evaluator = problem.evaluator(None if given is None else given.shape[1], options.workers)
    if n_starts * evaluator.domain.n > MOST_NUMBERS:
        raise ValueError(f"{n_starts:,} points of {evaluator.domain.n:,} variables exceed {MOST_NUMBERS:,} numbers")

    seed = int(options.seed.integers(2**63) if isinstance(options.seed, np.random.Generator) else options.seed)
    done = checkpoint.state.iteration if checkpoint else 0
    default_tol = 1e-6 if evaluator.domain.is_batched else 1e-5
    run = Run(
        evaluator=evaluator,
        tol=float(options.tol) if options.tol is not None else checkpoint.tol if checkpoint else default_tol,
        seed=checkpoint.seed if checkpoint else seed,
        last_iteration=done + (method.max_iter if options.max_iter is None else int(options.max_iter)),
        watched=bool(options.history or options.callback or (earlier is not None and earlier.history)),
    )
    past = earlier.history if earlier is not None else None
    loop = Loop(method, run, Recorder(past) if options.history or past else None, options.callback, options.progress)

    evaluator.max_eval = np.inf if options.max_eval is None else options.max_eval
    if checkpoint and earlier is not None:
        state = resumed(evaluator, method, earlier, checkpoint)
    else:
        state = _begin(loop, given, n_starts)
    if past is None:
        loop.record(state)
    evaluator.deadline = began + (np.inf if options.max_time is None else options.max_time)
    return loop(state)


def _given_starts(x0: Any) -> Array | None:
    if x0 is None:
        return None
    X = np.atleast_2d(checks.floats("x0", x0.X if isinstance(x0, Result) else x0, 0, 1, 2))
    if X.size == 0:
        raise ValueError("x0 holds no points")
    return X


def _begin(loop: Loop, given: Array | None, n_starts: int) -> State:
    """Evaluate the starts. They are brought into the set first."""
    method, run, evaluator = loop.method, loop.run, loop.run.evaluator
    X = None if given is None else evaluator.subproblems.project(given)
    if X is not None and (outside := int((np.abs(X - given) > 1e-9 * evaluator.scale).any(axis=1).sum())):
        loop.remark = f"{outside} of the starts lay outside the set, and were moved to its nearest point."
    try:
        inspect(evaluator, None if X is None else X[0])
        method.check(evaluator)
        points = method.first_points(run, X, n_starts)
        if not finite_rows(points.F).any():
            _refuse_non_finite(evaluator, points.F)
        return method.start(run, points)
    except OutOfBudget:
        raise ValueError(
            f"max_eval={evaluator.max_eval} is too small to check the problem and evaluate the starts"
        ) from None
    except BaseException as error:
        X = np.empty((0, evaluator.domain.n)) if X is None else X
        unseen = Points.new(X, np.full((len(X), max(evaluator.m, 1)), np.nan))
        vars(error)["partial_result"] = loop.unevaluated(unseen)
        raise


def _refuse_non_finite(evaluator: Evaluator, F: Array) -> None:
    name = evaluator.specification.names_of(evaluator.m)[np.isfinite(F).sum(axis=0).argmin()]
    raise ValueError(
        f"the objectives are NaN or infinite at every start ({name} most often): "
        "set bounds within which they are finite, or pass a finite x0"
    )
