"""The entry points."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .front import FrontTracer, PointFinder
from .methods import METHODS, Method
from .model.problem import Problem
from .results.files import PathLike
from .results.result import Result
from .running.launch import Options, launch
from .running.resuming import is_a_whole_front
from .support import checks


def pareto_front(
    problem: Problem,
    n_points: int = 100,
    *,
    spacing: str = "even",
    limits: Any = None,
    x0: Any = None,
    resume: Result | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    max_time: float | None = None,
    max_eval: int | None = None,
    seed: int | np.random.Generator = 0,
    history: bool = False,
    callback: Callable[[Result], Any] | None = None,
    progress: bool | None = None,
    workers: Any = None,
    checkpoint: PathLike | None = None,
) -> Result:
    """The whole Pareto front: non-dominated points, with each objective's best among them.

    Where the functions are smooth the points are exact, and proven critical. Kinks, noise, plateaus, undefined
    regions and integers are searched by values.

    Parameters
    ----------
    problem : Problem
    n_points : int
        Fewer are returned, and the message says so, if the front has fewer or a budget runs out.
    spacing : {"even", "hypervolume"}
        Equal distances with every objective scaled by the front's range, or the largest hypervolume.
    limits : dict, optional
        A region of interest, as (low, high) pairs by an objective's name or index, in your signs and units. None is no
        limit. All the points then lie inside, and reach its edges. If the front does not, the nearest is returned.
    x0 : array of shape (n,) or (k, n), or Result, optional
        Points to start from, beside the random ones: an earlier front, or another tool's population.
    max_iter : int, optional
        The most rounds of descent and turns of the search. By default the run ends by itself.
    max_eval : int, optional
        The most points at which to call the function. The run is planned for the best front within it.
    resume, tol, max_time, seed, history, callback, progress, workers, checkpoint
        As in `minimize`.

    Returns
    -------
    Result
        Sorted by the first objective, best first.

    Examples
    --------
    >>> from moosolve.problems import ZDT3
    >>> front = pareto_front(ZDT3())
    >>> front.F.shape, front.message
    ((100, 2), '100 of 100 points converged.')
    """
    method = FrontTracer(n_points, spacing)
    options = Options(
        x0, resume, tol, max_iter, max_time, max_eval, seed, history, callback, progress, workers, checkpoint, limits
    )
    return launch(problem, method, n_points, options)


def pareto_point(
    problem: Problem,
    *,
    weights: Any = None,
    target: Any = None,
    limits: Any = None,
    x0: Any = None,
    tol: float | None = None,
    max_iter: int | None = None,
    max_time: float | None = None,
    max_eval: int | None = None,
    seed: int | np.random.Generator = 0,
    callback: Callable[[Result], Any] | None = None,
    progress: bool | None = None,
    workers: Any = None,
) -> Result:
    """The one point of the front that best meets some weights, a target or limits.

    Parameters
    ----------
    problem : Problem
    weights, target
        As in `Result.compromise`, for the ranges of the whole front.
    limits : dict, optional
        As in `pareto_front`. With no weights and no target, the objectives without a limit are made as good as the
        limits allow. If those cannot be met, the point that comes nearest is returned, as ``INFEASIBLE``.
    x0 : array of shape (n,) or (k, n), or Result, optional
        Where to start. A whole front of this problem also gives the ranges, so that a few steps are enough.
    tol, max_iter, max_time, max_eval, seed, callback, progress, workers
        As in `pareto_front`.

    Returns
    -------
    Result
        Of one row. Its ``tradeoff()`` is the rate at which a limit costs another objective.

    Examples
    --------
    >>> rod = Problem(lambda x: [x[0] ** 2, 1 / x[0] ** 4], bounds=[(0.5, 4)], names=["area", "deflection"])
    >>> point = pareto_point(rod, limits={"deflection": (None, 0.04)})
    >>> point.F.round(6).tolist(), point.tradeoff(of="area", per="deflection").round(3).tolist()
    ([[5.0, 0.04]], [-62.5])
    """
    front = x0 if isinstance(x0, Result) else None
    method = PointFinder(weights, target, limits, front, is_whole=front is not None and is_a_whole_front(front))
    options = Options(x0, None, tol, max_iter, max_time, max_eval, seed, False, callback, progress, workers, None)
    return launch(problem, method, 1, options)


def minimize(
    problem: Problem,
    method: Method | str,
    *,
    x0: Any = None,
    n_starts: int | None = None,
    resume: Result | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    max_time: float | None = None,
    max_eval: int | None = None,
    seed: int | np.random.Generator = 0,
    history: bool = False,
    callback: Callable[[Result], Any] | None = None,
    progress: bool | None = None,
    workers: Any = None,
    checkpoint: PathLike | None = None,
) -> Result:
    """Run one method from many starts at once.

    Parameters
    ----------
    problem : Problem
    method : method object or str
        "gcgmmo", "selection", "psmgd", "mgda", "weighted-sum" or "proximal-gradient".
    x0 : array of shape (n,) or (k, n), or Result, optional
        The starts. One outside the set is moved to its nearest point.
    n_starts : int, optional
        The number of random starts, without ``x0``: 100 by default, or ``pop_size``.
    resume : Result, optional
        Go on exactly where that run stopped. The budgets then count further work.
    tol : float, optional
        The largest criticality that counts as converged: 1e-6, or 1e-5 where cvxpy solves the
        subproblems. 0 never stops a point for being critical.
    max_iter : int, optional
        The most steps (1000), or generations of the selection type (150).
    max_time : float, optional
        Seconds. The starts are always evaluated.
    max_eval : int, optional
        The most points at which to compute values, finite differences included. Never exceeded.
    seed : int or numpy.random.Generator
    history : bool
        Keep every iterate in ``result.history``.
    callback : callable, optional
        Gets the result so far after each iteration, and stops the run by returning True.
    progress : bool, optional
        By default a bar appears in terminals and notebooks once a run has taken two seconds.
    workers : int, executor or map-like callable, optional
        Where to evaluate expensive functions. -1 uses every core.
    checkpoint : path, optional
        The run is saved there as it goes, about once a second, and at its end. After a crash or a kill,
        ``resume=moosolve.load(path)`` goes on.

    Returns
    -------
    Result
        One row for each start, in order. The selection type returns its survivors.

    Raises
    ------
    KeyboardInterrupt, or any exception of the problem's functions
        With the points so far in its ``partial_result``.

    Examples
    --------
    >>> from moosolve.problems import Lov1
    >>> minimize(Lov1(), "gcgmmo", n_starts=5).message
    '5 of 5 points converged.'
    """
    if isinstance(method, type) and issubclass(method, Method):
        raise TypeError(f"method must be an instance: write {method.__name__}()")
    if not isinstance(method, Method):
        method = METHODS[checks.choice("method", method, METHODS)]()
    if n_starts is not None and (x0 is not None or resume is not None):
        raise ValueError("give n_starts, or x0 or resume, but not both")
    count = (method.starts() or 100) if n_starts is None else checks.count("n_starts", n_starts)
    options = Options(
        x0, resume, tol, max_iter, max_time, max_eval, seed, history, callback, progress, workers, checkpoint
    )
    return launch(problem, method, count if x0 is None else 1, options)
