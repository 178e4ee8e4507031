"""From the options that both entry points share to a running loop."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..methods.base import Method, Run
from ..model.budget import Budget
from ..model.calling import OutOfBudget
from ..model.model import Calibration, Model
from ..model.preparation import GENERIC_POINTS, calibrate, origin_of, outline
from ..model.problem import Problem
from ..model.sampling import generic_points
from ..model.verification import verify_derivatives
from ..model.workers import Workers
from ..results.files import PathLike, require_replaceable
from ..results.history import Recorder
from ..results.result import Result
from ..results.wishes import Window
from ..search.screening import is_scarce
from ..status import Status
from ..support import checks
from ..support.arrays import Array, clip
from . import resuming
from .checkpoint import Beginning, Restart, RunCheckpoint, Settings
from .loop import Loop
from .reporting import unevaluated
from .saving import Saver

DEFAULT_TOL = 1e-6
DEFAULT_CONIC_TOL = 1e-5  # where cvxpy solves the subproblems
MOVED = 1e-9  # in units: a start that projection changes by more is reported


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
    checkpoint: PathLike | None
    limits: Any = None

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
        if self.checkpoint is not None:
            require_replaceable(self.checkpoint)
        if self.resume is not None and self.x0 is not None:
            raise ValueError("give x0 or resume, not both")


@np.errstate(all="ignore")  # trouble is marked on its own row
def launch(problem: Problem, method: Method, n_starts: int, options: Options) -> Result:
    """Check the problem against the method, make or restore the first state, and iterate."""
    if not isinstance(problem, Problem):
        raise TypeError(f"problem must be a moosolve.Problem (see also Problem.from_pymoo), not {problem!r:.60}")
    max_eval = np.inf if options.max_eval is None else options.max_eval
    budget = Budget(
        max_eval=max_eval,
        horizon=max_eval - resuming.CHECKED_POINTS,  # which leaves a resumed run the same plan as an unbroken one
        deadline=time.monotonic() + (np.inf if options.max_time is None else options.max_time),
    )
    try:
        if options.resume is None:
            loop, state = _begin(problem, method, n_starts, options, budget)
        else:
            loop, state = _resume(problem, method, n_starts, options, budget, options.resume)
    except OutOfBudget:
        raise ValueError(
            f"max_eval={options.max_eval} is too small to check the problem and evaluate the starts"
        ) from None
    return loop(state)


def _begin(problem: Problem, method: Method, n_starts: int, options: Options, budget: Budget) -> tuple[Loop, Any]:
    """Measure the problem and evaluate the starts, which are brought into the set first."""
    given = _given_starts(options.x0)
    specification, domain = problem.as_it_is_now(None if given is None else given.shape[1])
    if n_starts * domain.n > method.most_numbers:
        raise ValueError(f"{n_starts:,} points of {domain.n:,} variables exceed {method.most_numbers:,} numbers")
    seed = options.seed.integers(2**63) if isinstance(options.seed, np.random.Generator) else options.seed
    usual_tol = DEFAULT_TOL if domain.is_batched else DEFAULT_CONIC_TOL
    settings = Settings(method.signature(), int(seed), usual_tol if options.tol is None else options.tol, None)
    if domain.program is not None:
        settings = replace(settings, parameters=domain.program.parameters)

    def snapshot() -> Result:
        result = unevaluated(np.empty((0, domain.n)) if given is None else given, specification, budget)
        result.checkpoint = RunCheckpoint(replace(settings, paid=budget.entries()), Beginning(given, n_starts))
        return result

    saver = Saver(options.checkpoint)
    try:
        x = origin_of(domain, None if given is None else given[0])
        first = () if given is None or not method.follows_x0 else (clip(given[0], domain.lower, domain.upper),)
        model = outline(specification, domain, Workers(options.workers), budget, x, *first)
        model = _checked(model, method, options)
        settings = replace(settings, window=model.window)
        budget.on_values = saver.watching(snapshot)
        calibration = resuming.calibration_of(options.x0) if method.continues_x0(model) else None
        model, calibration = (
            (model.calibrated(calibration), calibration) if calibration else _measured(model, method, x)
        )
        X = None if given is None or domain.program else model.subproblems.project(given)

        loop = _loop(model, method, replace(settings, calibration=calibration), options, done=0)
        if X is not None and (outside := int((np.abs(X - given) > MOVED * model.unit).any(axis=1).sum())):
            loop.remark = f"{outside} of the starts lay outside the set, and were moved to its nearest point."
        state = method.start(loop.run, X, n_starts)
    except BaseException as error:
        partial = vars(error)["partial_result"] = snapshot()
        if saver.has_saved or (isinstance(error, KeyboardInterrupt) and len(budget.ledger) > 1):
            saver.save(partial)
        raise
    if method.revisits_points and time.monotonic() > budget.deadline:  # which may have cut the start short
        loop.beginning = Beginning(given, n_starts)
    loop.record(state)
    return loop, state


def _resume(
    problem: Problem, method: Method, n_starts: int, options: Options, budget: Budget, earlier: Result
) -> tuple[Loop, Any]:
    """Check that the run is the same one, and carry its counts on."""
    settings, state = resuming.opened(earlier, method, options.tol)
    if isinstance(state, Beginning):
        budget.carry_on(earlier.nfev, earlier.njev, earlier.ngrad, settings.paid, settings.forgotten)
        tol = settings.tol if options.tol is None else options.tol
        again = replace(options, resume=None, x0=state.given, seed=settings.seed, tol=tol)
        return _begin(problem, method, state.n_starts, again, budget)
    specification, domain = problem.as_it_is_now(earlier.X.shape[1])
    x = origin_of(domain, None)
    checked = resuming.checked_rows(earlier, domain)[: int(min(budget.max_eval, resuming.CHECKED_POINTS))]
    model = outline(specification, domain, Workers(options.workers), budget, x, *checked.X[:1])
    model = _checked(model, method, options)
    if settings.calibration is None:
        model, calibration = _measured(model, method, x)
        settings = replace(settings, calibration=calibration)
    elif len(settings.calibration.noise.absolute) == len(model.noise.absolute):  # else the problem is refused below
        model = model.calibrated(settings.calibration)
    with budget.without_deadline():
        resuming.require_same_problem(model, earlier, checked, settings)

    budget.carry_on(earlier.nfev, earlier.njev, earlier.ngrad, settings.paid, settings.forgotten)
    if settings.is_exhausted and budget.left < budget.used and not is_scarce(model):
        budget.horizon = np.inf  # more top-ups are likely, and plans for each alone would never add up to a whole run
    loop = _loop(model, method, settings, options, done=0 if isinstance(state, Restart) else state.iteration)
    if isinstance(state, Restart):
        state = method.start(loop.run, state.X, n_starts)
    if earlier.history is None:
        loop.record(state)
    return loop, state


def _checked(model: Model, method: Method, options: Options) -> Model:
    """The model with its window, now that the objectives are known."""
    method.check(model)
    specification = model.specification
    window = Window.read(options.limits, specification.names_of(model.m), specification.signs)
    return model if window is None else model.within(window)


def _measured(model: Model, method: Method, x: Array) -> tuple[Model, Calibration | None]:
    """The model with its units and noise, and its derivatives verified. If time runs out first, as it was."""
    try:
        calibration = calibrate(model, x, method.defers_noise(model))
        measured = model.calibrated(calibration)
        verify_derivatives(measured, generic_points(model.domain, measured.unit, x, GENERIC_POINTS))
    except OutOfBudget as stop:
        if stop.status is not Status.MAX_TIME:
            raise
        return model, None
    return measured, calibration


def _loop(model: Model, method: Method, settings: Settings, options: Options, done: int) -> Loop:
    if options.tol is not None:
        settings = replace(settings, tol=float(options.tol))
    past = None if options.resume is None else options.resume.history
    recorder = Recorder(past) if options.history or past else None
    max_iter = method.max_iter if options.max_iter is None else int(options.max_iter)
    run = Run(
        model=model,
        tol=settings.tol,
        seed=settings.seed,
        last_iteration=np.inf if max_iter is None else done + max_iter,
        watched=bool(recorder or options.callback),
    )
    return Loop(method, run, settings, recorder, options.callback, options.progress, Saver(options.checkpoint))


def _given_starts(x0: Any) -> Array | None:
    if x0 is None:
        return None
    X = np.atleast_2d(checks.floats("x0", x0.X if isinstance(x0, Result) else x0, 0, 1, 2))
    if X.size == 0:
        raise ValueError("x0 holds no points")
    return X
