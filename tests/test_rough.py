"""Noise, kinks, plateaus, holes and islands, with and without a budget."""

import numpy as np
import pytest
from pymoo.problems import get_problem
from scipy.optimize import NonlinearConstraint

import moosolve as moo
from benchmarks import designs, peers, rough
from benchmarks.quality import volumes
from benchmarks.suite import NO_WORSE, joint_volumes, problem_named
from moosolve import Status

from .common import assert_same, bowls, off_segment


def feasible(front):
    return front.nondominated().F


@pytest.mark.parametrize("deviation", [1e-10, 1e-6, 1e-3])
def test_noise(deviation):
    front = moo.pareto_front(rough.noisy_bowls(deviation), 20)
    assert len(front) == 20 and front.nfev < 25_000 and front.F.min(axis=0).max() < 10 * deviation
    assert off_segment(front.X).max() < max(3 * np.sqrt(deviation), 1e-5)
    assert front.converged.all() or front.message.count("noise") == 1


@pytest.mark.parametrize("fun", [lambda x: 1.37 * bowls(x).astype("f4").astype(float), rough.integrated_bowls])
def test_the_errors_of_a_computation(fun):
    front = moo.pareto_front(moo.Problem(fun, bounds=[(-2, 2)] * 3), 10)
    assert front.converged.all() and off_segment(front.X).max() < 1e-3 and front.nfev < 25_000


def test_a_fast_ripple_is_not_taken_for_noise():
    model = moo.Problem.from_pymoo(get_problem("dc3dtlz1")).model()
    assert model.noise.absolute.max() < 1e-6


def test_a_pid_loop():
    theirs = peers.pymoo_within(peers.of_function(rough.pid_loop, rough.PID.bounds, False), 2500, 50)
    ours, peer = joint_volumes(moo.pareto_front(rough.PID, 50, max_eval=2500).F, theirs)
    assert ours > peer


def test_the_ten_bar_truss():
    front = moo.pareto_front(rough.TRUSS, 10)
    assert front.F[0, 0] == pytest.approx(1593.2, rel=0.01) and front.violation.max() < 1e-6


def test_kinks_in_both_objectives():
    front = moo.pareto_front(moo.Problem(lambda x: [abs(x - 0.3).max(), abs(x - 1).sum()], bounds=[(-2, 2)] * 4), 30)
    excess = 4 * front.F[:, 0] + front.F[:, 1] - 2.8
    assert len(front) == 30 and excess.max() < 0.02 and (excess[front.converged] < 1e-6).all()
    assert set(front.status) <= {Status.CONVERGED, Status.UNPROVEN} and front.message.count("kink") == 1


def test_a_kinked_constraint_on_the_simplex():
    rng = np.random.default_rng(0)
    A, mean = 0.1 * rng.normal(size=(20, 20)), rng.normal(0.06, 0.03, 20)

    def front(limit):
        def values(W):
            return np.column_stack([((W @ A) ** 2).sum(axis=1), -W @ mean])

        return moo.pareto_front(moo.Problem(values, n_var=20, constraints=[moo.Simplex(), limit], vectorized=True), 30)

    ours = front(NonlinearConstraint(lambda W: np.abs(W - 0.05).sum(axis=-1), -np.inf, 0.5))
    found, exact = joint_volumes(ours.F, front(moo.L1Ball(0.5, center=0.05)).F)
    assert len(ours) == 30 and ours.violation.max() < 1e-7 and found > 0.975 * exact


def test_the_front_goes_round_a_hole():
    front = moo.pareto_front(
        moo.Problem(lambda x: None if np.hypot(*x - 0.5) < 0.2 else bowls(x), bounds=[(-2, 2)] * 2)
    )
    assert np.linalg.norm(np.diff(front.F, axis=0), axis=1).max() < 0.1
    assert np.abs(front.F - 0.54).max(axis=1).min() < 0.03
    assert "undefined" in front.message and off_segment(front.X[front.converged]).max() < 1e-4


def test_a_random_forest():
    problem = rough.forest()
    theirs = peers.pymoo_within(peers.of_function(problem.evaluate, problem.bounds), 5000, 50)
    front = moo.pareto_front(problem, 50)
    ours, peer = joint_volumes(front.F, theirs)
    assert ours > peer - NO_WORSE and len(front) == 50 and not front.converged.any()


def test_steps_in_one_variable():
    def fun(x):
        return bowls(x[:2]) + np.floor(8 * abs(x[2] - 1.3))

    assert np.abs(moo.pareto_front(moo.Problem(fun, bounds=[(-2, 2)] * 3), 20).X[:, 2] - 1.3).max() < 1 / 8


@pytest.mark.parametrize("name", ["mw10", "dc2dtlz3", "ctp8", "wfg3"])
def test_a_run_ends_by_itself_on_the_true_front(name):
    theirs = problem_named(name)
    front = moo.pareto_front(moo.Problem.from_pymoo(theirs), 30)
    peer = peers.pymoo_within(theirs, 6000, 30)
    ours, peer = joint_volumes(feasible(front), peer)
    assert ours > peer - NO_WORSE and len(front) == 30 and front.nfev < 150_000


@pytest.mark.parametrize("name", ["zdt4", "mw3", "dtlz1", "wfg4", "dascmop5", "zcat2"])
def test_a_small_budget_is_used_and_beats_nsga2(name):
    theirs = problem_named(name)
    front = moo.pareto_front(moo.Problem.from_pymoo(theirs), 20, max_eval=1000)
    ours, peer = joint_volumes(feasible(front), peers.pymoo_within(theirs, 1000, 20))
    assert ours > peer and 990 <= front.nfev <= 1000 and front.message.count("reached max_eval") == 1


@pytest.mark.parametrize("seed", range(3))
def test_an_equality_on_a_small_budget(seed):
    problem = moo.Problem(lambda x: {"F": bowls(x), "H": x[0] - x[1] ** 2}, bounds=[(-2, 2)] * 3)
    front = moo.pareto_front(problem, 10, max_eval=1500, seed=seed)
    assert moo.metrics.hypervolume(front, 3.3) > 8.7


def test_an_infinite_violation_is_a_violation():
    problem = moo.Problem(lambda x: {"F": bowls(x), "G": np.inf if x[0] < 0.5 else -1}, bounds=[(-2, 2)] * 3)
    assert 0.5 <= moo.pareto_front(problem, 10).X[:, 0].min() < 0.52


def test_a_noisy_run_on_a_tiny_budget_resumes():
    problem = rough.noisy_bowls(1e-3)
    assert moo.pareto_front(problem, 10, resume=moo.pareto_front(problem, 10, max_eval=100), max_eval=50).nfev > 140
    early = moo.pareto_front(moo.Problem(bowls, bounds=[(-2, 2)] * 3), 10, max_eval=100)
    with pytest.raises(ValueError, match="other values"):
        moo.pareto_front(moo.Problem(lambda x: 1.01 * bowls(x), bounds=[(-2, 2)] * 3), 10, resume=early)


@pytest.mark.parametrize("calls", [0, 8, 25])
def test_a_run_that_is_out_of_time_at_once_resumes_exactly(calls, monkeypatch):
    made = []
    monkeypatch.setattr("time.monotonic", lambda: float(len(made)))
    problem = moo.Problem(lambda x: made.append(1) or bowls(x), bounds=[(-2, 2)] * 3)
    early = moo.pareto_front(problem, 10, max_time=calls)
    assert_same(moo.pareto_front(problem, 10, resume=early), moo.pareto_front(problem, 10))


def test_the_operators_together_lead_on_islands_and_kinks():
    leads = []
    for name in ("ctp3", "mw9", "mw14", "wfg2", "dascmop3"):
        theirs = problem_named(name)
        front = moo.pareto_front(moo.Problem.from_pymoo(theirs), 50, max_eval=5000)
        leads.append(np.subtract(*joint_volumes(feasible(front), peers.pymoo_within(theirs, 5000, 50))))
    assert np.median(leads) > 0.02


def test_ten_variables_in_500_evaluations():
    front = moo.pareto_front(moo.Problem(bowls, bounds=[(-2, 2)] * 10), 20, max_eval=500)
    assert len(front) == 20 and volumes(10 * np.eye(2), front.F)[0] > 1.0  # 20 exact points have 1.026


@pytest.mark.parametrize("name", designs.SMOOTH)
def test_designs_in_300_evaluations(name):
    values, bounds = designs.SMOOTH[name]
    front = moo.pareto_front(moo.Problem(values, bounds=bounds, vectorized=True), 50, max_eval=300)
    ours, peer = joint_volumes(feasible(front), peers.pymoo_within(peers.of_function(values, bounds), 3000, 50))
    assert ours > peer


@pytest.mark.parametrize("calls", [200, 700, 2000])
def test_an_interrupted_run_has_a_spread_front(calls, monkeypatch):
    made = []
    monkeypatch.setattr("time.monotonic", lambda: float(len(made)))  # each call takes a second
    problem = moo.Problem(lambda x: made.append(1) or bowls(x), bounds=[(-2, 2)] * 6)
    front = moo.pareto_front(problem, 20, max_time=calls)
    assert front.nfev == len(made) and len(front) >= 5 and volumes(6 * np.eye(2), front.F)[0] > 0.8
    assert_same(moo.pareto_front(problem, 20, resume=front), moo.pareto_front(problem, 20))


def test_most_points_come_in_batches_for_workers():
    sizes, theirs = [], problem_named("wfg4")
    problem = moo.Problem(
        lambda X: sizes.append(len(X)) or theirs.evaluate(X), bounds=zip(*theirs.bounds(), strict=True), vectorized=True
    )
    moo.pareto_front(problem, max_eval=5000)
    assert sum(size for size in sizes if size >= 16) > 0.9 * sum(sizes)
