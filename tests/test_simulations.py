"""One call of the user's code for each point, whatever it returns and however the run ends."""

import signal
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from scipy.optimize import NonlinearConstraint

import moosolve as moo
from moosolve.model import ledger
from moosolve.running import saving

from .common import ROOT, assert_same, both, bowls, bowls_jac, off_segment, solve

BOX = [(-2, 2)] * 3


def capped(x):
    """`bowls` with Σx ≤ 1.5, which ends the Pareto set at (0.5, 0.5, 0.5)."""
    return {"F": bowls(x), "G": x.sum() - 1.5}


def assert_capped(front):
    assert front.converged.all() and off_segment(front.X).max() < 1e-4
    assert front.X[[0, -1]] == pytest.approx(np.outer([0, 0.5], np.ones(3)), abs=1e-3)


def capped_batch(X, xp=np):
    return {"F": [xp.sum(X**2, axis=1), xp.sum((X - 1) ** 2, axis=1)], "G": xp.sum(X, axis=1) - 1.5}


@pytest.mark.parametrize(
    "options",
    [
        {"fun": capped},
        {"fun": capped, "jac": lambda x: {"F": bowls_jac(x), "G": np.ones(3)}},
        {"fun": lambda x: capped(x) | {"H": [x[0] - x[1]]}},
        {"fun": lambda x: capped(x) | {"H": None}, "constraints": NonlinearConstraint(lambda x: x[0] - x[2], 0, 0)},
        {"fun": capped_batch, "vectorized": True},
        {"fun": capped_batch, "vectorized": True, "constraints": NonlinearConstraint(lambda x: x @ x, 0, 9)},
    ],
    ids=["plain", "Jacobian", "equality", "beside SciPy's", "vectorised", "beside a constraint of one point"],
)
def test_a_dict_gives_objectives_and_constraints(options):
    problem = moo.Problem(bounds=BOX, **options)
    assert problem.n_obj == 2 and problem.evaluate([1, 0, 0]).tolist() == [1, 2]
    np.testing.assert_allclose(problem.jacobian([1, 0, 0]), bowls_jac(np.eye(3)[0]), atol=1e-6)
    assert_capped(moo.pareto_front(problem, 10))


@pytest.mark.parametrize("library", ["autograd", "jax"])
def test_a_dict_is_differentiated_automatically(library):
    xp = __import__(library, fromlist=["numpy"]).numpy
    plain = moo.Problem(lambda x: {"F": [x @ x, (x - 1) @ (x - 1)], "G": xp.sum(x) - 1.5}, library, bounds=BOX)
    assert_capped(moo.pareto_front(plain, 10))
    assert_capped(
        moo.pareto_front(moo.Problem(lambda X: capped_batch(X, xp), library, bounds=BOX, vectorized=True), 10)
    )


def test_maximising_leaves_the_constraints_as_they_are():
    problem = moo.Problem(lambda x: capped(x) | {"F": bowls(x) * (1, -1)}, bounds=BOX, maximize=[False, True])
    assert_capped(moo.pareto_front(problem, 10))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fun": lambda x: {"f": bowls(x)}}, "key 'f'"),
        ({"fun": lambda x: {"G": x}}, "without 'F'"),
        ({"fun": lambda x: capped(x) if x[0] > -1 else {"F": bowls(x)}}, "without 'G'"),
        ({"fun": lambda x: capped(x) if x[0] > 1 else {"F": bowls(x)}}, "'G' at some points only"),
        ({"fun": capped, "jac": lambda x: {"F": bowls_jac(x)}}, "jac returned a dict without 'G'"),
        ({"fun": capped, "jac": lambda x: {"F": bowls_jac(x), "G": -np.ones(3)}}, r"entry \[2, "),
    ],
)
def test_a_bad_dict_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        moo.pareto_front(moo.Problem(bounds=BOX, **options))


def test_minimize_takes_a_dict_without_constraints():
    assert moo.minimize(moo.Problem(lambda x: {"F": bowls(x)}, bounds=BOX), "mgda", n_starts=3).converged.all()
    with pytest.raises(ValueError, match="pareto_front"):
        moo.minimize(moo.Problem(capped, bounds=BOX), "mgda")


@both
@pytest.mark.parametrize("as_list", [False, True])
def test_none_is_undefined(how, as_list):
    def fun(x):
        return bowls(x) if np.abs(x - 0.5).max() < 0.9 else None

    parts = [lambda x, i=i: None if fun(x) is None else fun(x)[i] for i in range(2)]
    problem = moo.Problem(parts if as_list else fun, bounds=BOX)
    assert np.isnan(problem.evaluate([-2, -2, -2])).all()
    run = solve(problem, how)
    assert run.converged.any() and off_segment(run.X[run.converged]).max() < 1e-4


def test_a_start_shows_where_the_function_is_defined():
    problem = moo.Problem(lambda x: bowls(x) if np.abs(x - 0.3).max() < 0.05 else None, bounds=BOX)
    assert moo.pareto_front(problem, 5, x0=[0.3] * 3).converged.any()


class Simulator:
    """Remembers its last point, as users' wrappers do, and counts its runs."""

    def __init__(self, compute):
        self.compute, self.runs, self.last = compute, Counter(), (None, None)

    def __call__(self, x):
        if x.tobytes() != self.last[0]:
            self.runs[x.tobytes()] += 1
            self.last = x.tobytes(), self.compute(x)
        return self.last[1]


@pytest.mark.parametrize("budget", [100, 2000, None])
def test_one_run_for_each_point(budget):
    simulator = Simulator(capped)
    constraint = NonlinearConstraint(lambda x: simulator(x)["G"], -np.inf, 0)
    front = moo.pareto_front(
        moo.Problem(lambda x: simulator(x)["F"], bounds=BOX, constraints=constraint), max_eval=budget
    )
    assert len(simulator.runs) == simulator.runs.total() == front.nfev <= (budget or np.inf)


def test_jacobians_share_a_run_too():
    adjoint = Simulator(lambda x: (bowls_jac(x), np.ones(3)))
    constraint = NonlinearConstraint(np.sum, -np.inf, 1.5, lambda x: adjoint(x)[1])
    problem = moo.Problem(bowls, lambda x: adjoint(x)[0], bounds=BOX, constraints=constraint, check_jac=False)
    front = moo.pareto_front(problem, 10)
    assert_capped(front)
    assert adjoint.runs.total() <= front.njev


def test_a_full_ledger_changes_no_answer(monkeypatch):
    problem = moo.Problem(capped, bounds=BOX)
    monkeypatch.setattr(ledger, "MOST_POINTS", 50)
    assert_capped(moo.pareto_front(problem, 10))


def test_fingerprints_tell_simple_points_apart():
    grid = np.stack(np.meshgrid(*[np.arange(-8, 9) / 2] * 4), axis=-1).reshape(-1, 4)
    assert len(np.unique(ledger.fingerprints(grid))) == len(grid)
    assert ledger.fingerprints(np.array([[0.0]])) == ledger.fingerprints(np.array([[-0.0]]))


class Interrupted:
    """A kinked pair, with Ctrl-C at one of its calls."""

    def __init__(self, at=None):
        self.at, self.points = at, []

    def __call__(self, x):
        if len(self.points) == self.at:
            self.at = None
            raise KeyboardInterrupt
        self.points.append(x.tobytes())
        return {"F": [np.abs(x).max(), np.abs(x - 1).sum()], "G": x[0] - x[1] - 0.1}


@pytest.mark.parametrize(("at", "budget"), [(5, None), (30, None), (300, None), (1500, None), (150, 400), (2500, 4000)])
def test_a_run_goes_on_exactly_from_its_checkpoint(at, budget):
    whole = moo.pareto_front(moo.Problem(Interrupted(), bounds=BOX), 10, max_eval=budget)
    fun = Interrupted(at)
    problem = moo.Problem(fun, bounds=BOX)
    with pytest.raises(KeyboardInterrupt):
        moo.pareto_front(problem, 10, max_eval=budget, checkpoint="run")
    saved = moo.load("run")
    assert saved.nfev == at
    resumed = moo.pareto_front(problem, 10, resume=saved, max_eval=budget and budget - at, checkpoint="run")
    assert_same(resumed, whole)
    assert_same(moo.load("run"), whole)
    assert resumed.nfev == len(fun.points) <= len(set(fun.points)) + 2  # which check that it is the same problem


def test_another_problems_first_values_are_not_used():
    with pytest.raises(KeyboardInterrupt) as caught:
        moo.pareto_front(moo.Problem(Interrupted(30), bounds=BOX), 10)
    assert_capped(moo.pareto_front(moo.Problem(capped, bounds=BOX), 10, resume=caught.value.partial_result))


def test_a_changed_constraint_is_refused():
    run = moo.pareto_front(moo.Problem(capped, bounds=BOX), 10, max_iter=2)
    looser = moo.Problem(lambda x: capped(x) | {"G": x.sum() - 2}, bounds=BOX)
    with pytest.raises(ValueError, match="other values"):
        moo.pareto_front(looser, 10, resume=run)


KILLED = """
import os, signal, moosolve as moo
from moosolve.running import saving
from tests.common import bowls, solve
saving.LEAST_SECONDS, saving.MOST_SHARE, calls = 0, float("inf"), []
def fun(x):
    calls.append(x)
    return bowls(x) if len(calls) < 150 else os.kill(os.getpid(), signal.SIGKILL)
solve(moo.Problem(fun, bounds=[(-2, 2)] * 3), "{how}", checkpoint="{path}")
"""


@both
def test_a_killed_job_loses_little(how, tmp_path):
    script = KILLED.format(how=how, path=tmp_path / "run")
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=False).returncode == -signal.SIGKILL
    saved, problem = moo.load(tmp_path / "run"), moo.Problem(bowls, bounds=BOX)
    assert saved.nfev > 100
    assert_same(solve(problem, how, resume=saved), solve(problem, how))


def test_a_bad_path_is_refused_before_any_call(tmp_path):
    for path in (tmp_path, tmp_path / "missing" / "run"):
        with pytest.raises(ValueError, match="checkpoint"):
            moo.pareto_front(moo.Problem(lambda x: 1 / 0, bounds=BOX), checkpoint=path)


def test_a_full_disk_does_not_cost_the_run(monkeypatch):
    def fail(*_):
        raise OSError("no space left")

    monkeypatch.setattr(saving.Result, "save", fail)
    with pytest.warns(RuntimeWarning, match="no space left"):
        assert_capped(moo.pareto_front(moo.Problem(capped, bounds=BOX), 10, checkpoint="run"))
