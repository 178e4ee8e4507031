import io
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from dask.distributed import Client
from scipy.optimize import NonlinearConstraint

import moosolve as moo
from moosolve import Status
from moosolve.model import calling, differences
from moosolve.problems import DTLZ2, FDS, ZDT3, Fonseca
from moosolve.running import loop

from .common import assert_same, both, bowls, bowls_problem, every, off_segment, solve


class Counted:
    def __init__(self, fail_at=np.inf, error=None):
        self.calls, self.fail_at, self.error = 0, fail_at, error

    def __call__(self, x):
        self.calls += 1
        if self.calls >= self.fail_at:
            raise self.error
        return bowls(x)


@every
def test_the_seed_decides_and_global_state_is_untouched(how):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first, again, other = (solve(FDS(3), how, seed=seed, max_iter=4) for seed in (1, 1, np.random.default_rng(2)))
    assert_same(first, again)
    assert not np.array_equal(first.X, other.X)
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


NOISY = moo.Problem(
    bowls, lambda x, batch=0: 2 * np.array([x, x - 1]) + batch, n_var=2, sampler=lambda rng: rng.normal(size=2)
)


@pytest.mark.parametrize(
    ("problem", "how", "first", "more"),
    [
        (Fonseca(5), "psmgd", 13, 7),
        (NOISY, "psmgd", 13, 7),
        (moo.Problem(lambda x: np.cosh([x, x - 1]).sum(axis=1) + 100, n_var=3), "psmgd", 13, 7),
        (FDS(4), moo.PSMGD(period="auto"), 13, 7),
        (FDS(4), "mgda", 5, 9),
        (FDS(4), moo.GCGMMO(step="max"), 3, 4),
        (FDS(4), moo.GCGMMO(step="average"), 3, 4),
        (FDS(4), "weighted-sum", 2, 3),
        (FDS(4), moo.ProximalGradient(accelerated=True), 4, 4),
        (Fonseca(), moo.SelectionGCGMMO(pop_size=8), 3, 3),
        (ZDT3(), "front", 2, 20),
        (ZDT3(), "front", 0, 20),
        (DTLZ2(), "front", 3, 20),
    ],
    ids=str,
)
def test_a_saved_run_resumes_exactly(problem, how, first, more):
    solve(problem, how, max_iter=first, seed=3, history=True).save("run")
    resumed = solve(problem, how, resume=moo.load("run"), max_iter=more)
    whole = solve(problem, how, max_iter=first + more, seed=3, history=True)
    assert_same(resumed, whole)
    np.testing.assert_array_equal(resumed.history.F, whole.history.F)
    assert resumed.ngrad == whole.ngrad or isinstance(how, moo.SelectionGCGMMO)  # which has polished twice


@pytest.mark.parametrize("how", ["front", "mgda"])
def test_resuming_something_else_is_refused(how):
    run = solve(bowls_problem(), how, max_iter=2)
    for change in (
        {"how": "psmgd"},
        {"how": moo.MGDA(lr=0.1)},
        {"problem": Fonseca()},
        {"problem": bowls_problem(bounds=[(2, 4)] * 2)},
        {"problem": bowls_problem(constraints=moo.Ball(0.1))},
        {"resume": run[:2]},
        {"tol": 1e-9},
    ):
        with pytest.raises(ValueError, match="x0"):
            solve(**{"problem": bowls_problem(), "how": how, "resume": run} | change)
    with pytest.raises(ValueError, match=r"x0|NonlinearConstraint"):
        solve(bowls_problem(constraints=NonlinearConstraint(lambda x: x[0], 2, 9)), how, resume=run)


@every
@pytest.mark.parametrize("budget", [30, 60, 400])
def test_max_eval_is_never_exceeded(how, budget):
    fun = Counted()
    run = solve(bowls_problem(3, fun=fun, jac=None), how, max_eval=budget)
    assert fun.calls == run.nfev <= budget and len(run)
    assert run.converged.all() or "max_eval" in run.message
    assert (off_segment(run.X[run.converged]) < 1e-4).all()
    np.testing.assert_allclose(run.F, [bowls(x) for x in run.X])
    resumed = solve(bowls_problem(3, jac=None), how, resume=run)
    if how == "front":  # which its budget has shaped
        assert len(resumed) == 12 and resumed.converged.all()
    elif budget > 50:  # a smaller one leaves no room to measure the noise
        assert_same(resumed, solve(bowls_problem(3, jac=None), how))


@both
def test_max_time_stops_within_a_batch(how, monkeypatch):
    fun = Counted()
    monkeypatch.setattr(calling.time, "monotonic", lambda: float(fun.calls))  # each call takes a second
    run = solve(bowls_problem(fun=fun, jac=None), how, max_time=150)
    assert fun.calls <= 152 and "max_time" in run.message


@both
@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
@pytest.mark.parametrize("fail_at", [2, 200])
def test_an_exception_carries_the_points_so_far(how, error, fail_at):
    with pytest.raises(error) as caught:
        solve(bowls_problem(fun=Counted(fail_at, error()), jac=None), how)
    partial = caught.value.partial_result
    assert "Result" in repr(partial)
    if fail_at > 2:
        np.testing.assert_allclose(partial.F, [bowls(x) for x in partial.X])
        assert len(partial) and solve(bowls_problem(jac=None), how, resume=partial).converged.all()


@both
def test_callback(how):
    seen = []
    run = solve(Fonseca(), how, callback=lambda result: seen.append(result) or len(seen) == 2)
    assert len(seen) == 2 and "stopped" in run.message
    np.testing.assert_array_equal(run.X, seen[-1].X)


def test_progress_shows_only_for_slow_runs_on_terminals(monkeypatch):
    def shown(is_terminal, **options):
        stream = io.StringIO()
        stream.isatty = lambda: is_terminal
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
        solve(bowls_problem(), "mgda", **options)
        return "MGDA" in stream.getvalue()

    monkeypatch.setattr(loop, "QUIET_SECONDS", 1e6)
    assert not shown(True) and shown(False, progress=True)
    monkeypatch.setattr(loop, "QUIET_SECONDS", 0)
    assert shown(True) and not shown(False) and not shown(True, progress=False)


def test_results_do_not_depend_on_the_workers():
    shift = 0.25
    problem = moo.Problem(lambda x: [x @ x, (x - shift) @ (x - shift)], bounds=[(-1, 1)] * 2)
    expected = moo.minimize(problem, "mgda", n_starts=3)
    cluster = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        ThreadPoolExecutor(2) as threads,
        ProcessPoolExecutor(2, get_context("spawn")) as pool,
        Client(**cluster) as client,
    ):
        for workers in (2, map, threads, threads.map, pool, client.get_executor(), client):
            assert_same(moo.minimize(problem, "mgda", n_starts=3, workers=workers), expected)
    assert_same(moo.pareto_front(problem, 9, workers=2), moo.pareto_front(problem, 9))


def test_workers_pass_on_errors_and_explain_locks():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="ThreadPoolExecutor"):
        solve(bowls_problem(fun=lambda x: bowls(x) + lock.locked(), jac=None), "mgda", workers=2)
    with pytest.raises(ZeroDivisionError):
        solve(bowls_problem(fun=lambda x: [1 / 0, 0], jac=None), "mgda", workers=2)


def test_differences_come_in_bounded_batches(monkeypatch):
    monkeypatch.setattr(differences, "CHUNK", 1000)
    sizes, base = [], FDS(20)
    problem = moo.Problem(lambda X: sizes.append(X.size) or base.values(X), bounds=base.bounds, vectorized=True)
    X = np.clip(np.random.default_rng(0).normal(0, 2, (10, 20)), -2, 2)
    np.testing.assert_allclose(problem.jacobian(X), base.jacobian(X), rtol=1e-5, atol=1e-3)
    assert max(sizes) <= 1000


@pytest.mark.parametrize("library", ["autograd", "jax"])
@pytest.mark.parametrize("form", ["plain", "vectorised", "list", "vectorised list"])
def test_automatic_differentiation(library, form):
    xp = __import__(library, fromlist=["numpy"]).numpy
    parts = [lambda x: xp.sum(x**2, axis=-1), lambda x: xp.sum(xp.cosh(x - 1), axis=-1)]
    fun = {
        "plain": lambda x: [f(x) for f in parts],
        "vectorised": lambda X: xp.stack([f(X) for f in parts], axis=1),
    }.get(form, parts)
    problem = moo.Problem(fun, library, bounds=[(-2, 2)] * 3, vectorized="vectorised" in form)
    X = np.random.default_rng(0).uniform(-2, 2, (5, 3))
    np.testing.assert_allclose(problem.jacobian(X), np.stack([2 * X, np.sinh(X - 1)], axis=1), rtol=1e-13)
    assert solve(problem, "front").converged.all()
    assert moo.minimize(problem, "psmgd", x0=X[0], max_iter=8, tol=0).ngrad == 9
    assert solve(problem, "psmgd").status[0] is Status.CONVERGED
