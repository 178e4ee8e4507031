"""Problems that are written in cvxpy."""

import itertools

import cvxpy as cp
import numpy as np
import pytest

import moosolve as moo
from benchmarks import applications, families

from .common import assert_even, assert_on_the_front_of


def minimising(objectives, rules=(), **options):
    return moo.Problem.from_cvxpy([cp.Minimize(f) for f in objectives], rules, **options)


def lasso():
    rng = np.random.default_rng(0)
    A, w = rng.standard_normal((30, 12)), cp.Variable(12)
    return [cp.sum_squares(A @ w - A[:, :3].sum(axis=1) - rng.standard_normal(30)), cp.norm1(w)], []


def nearest_matrix():
    B = np.random.default_rng(0).standard_normal((4, 4))
    S = cp.Variable((4, 4), PSD=True)
    return [cp.norm(S - B - B.T, "fro"), cp.trace(S)], []


def entropy():
    p = cp.Variable(6, nonneg=True)
    return [-cp.sum(cp.entr(p)), np.arange(6) @ p], [cp.sum(p) == 1]


def with_an_auxiliary():
    returns, x = applications.scenarios(8, 60), cp.Variable(8)
    return [applications.cvar(returns, x), -returns.mean(axis=0) @ x], [x >= 0, cp.sum(x) == 1]


WRITTEN = [applications.dispatch().in_cvxpy, applications.schedule().in_cvxpy]
WRITTEN += [lasso, nearest_matrix, entropy, with_an_auxiliary]


@pytest.mark.parametrize("written", WRITTEN)
def test_the_front_is_exact_and_even_with_about_one_goal_for_each_point(written):
    objectives, rules = written()
    front = moo.pareto_front(minimising(objectives, rules), 20)
    assert front.message == "20 of 20 points converged."
    assert front.nfev <= 32
    assert_even(front.F)
    assert_on_the_front_of(front, objectives, rules)


@pytest.mark.parametrize("seed", range(6))
def test_random_convex_problems_have_no_fault(seed):
    case = families.case(seed)
    case.unit = np.ones_like(case.unit)
    front = moo.pareto_front(minimising(case.objectives, case.rules), families.POINTS)
    assert front.converged.all()
    assert families.faults(case, front) == []


@pytest.mark.parametrize("m", [1, 3, 5])
def test_any_number_of_objectives(m):
    x = cp.Variable(m)
    front = moo.pareto_front(minimising([cp.sum_squares(x - corner) for corner in np.eye(m)]), 25)
    assert front.converged.all()
    assert len(front) == (25 if m > 1 else 1)
    assert front.F.min(axis=0).max() < 1e-7
    assert front.X.min() > -1e-4  # the Pareto set is the simplex
    np.testing.assert_allclose(front.X.sum(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_do_not_matter(unit):
    x = cp.Variable(2)
    front = moo.pareto_front(minimising([unit * cp.sum_squares(x), cp.sum_squares(x - unit) / unit]), 10)
    assert front.converged.all()
    np.testing.assert_allclose(front.X[[0, -1]] / unit, [[0, 0], [1, 1]], atol=1e-4)
    np.testing.assert_allclose(front.X[:, 0] / unit, front.X[:, 1] / unit, atol=1e-5)


@pytest.mark.parametrize(("m", "unit"), [(2, 1), (2, 2.0**-27), (2, 2.0**23), (3, 1)])
def test_a_knapsack_has_the_front_that_enumeration_finds(m, unit):
    *values, size = np.random.default_rng(m).integers(10, 100, (m + 1, 8))
    x = cp.Variable(8, boolean=True)
    front = moo.pareto_front(moo.Problem.from_cvxpy([cp.Maximize(unit * v @ x) for v in values], [size @ x <= 200]), 40)
    every = np.array(list(itertools.product([0, 1], repeat=8)))
    F = every[every @ size <= 200] @ np.transpose(values)
    best = {tuple(f) for f in F if not ((F >= f).all(axis=1) & (F > f).any(axis=1)).any()}
    assert {tuple(f) for f in front.F / unit} == best
    assert front.converged.all()
    assert np.isin(front.X, [0, 1]).all()


def test_every_variable_is_named_and_can_be_assigned():
    W, t = cp.Variable((2, 2), name="W"), cp.Variable(name="t")
    goal = np.array([[1, 2], [3, 4]])
    objectives = [cp.Minimize(t), cp.Maximize(-cp.sum_squares(W - goal))]
    problem = moo.Problem.from_cvxpy(objectives, [cp.abs(W) <= t], names=["size", "fit"])
    front = moo.pareto_front(problem, 5)
    assert W.value is None
    assert list(front.to_pandas().columns[:7]) == ["size", "fit", "W[0, 0]", "W[0, 1]", "W[1, 0]", "W[1, 1]", "t"]
    problem.assign(front.X[-1])
    np.testing.assert_allclose(W.value, goal, atol=1e-3)
    np.testing.assert_allclose([f.value for f in objectives], front.F[-1])


def test_each_run_sees_the_present_values_of_parameters():
    x, far = cp.Variable(), cp.Parameter(value=1.0)
    problem = minimising([cp.square(x), cp.square(x - far)])
    for far.value in (1.0, 3.0):
        assert moo.pareto_front(problem, 5).X.max() == pytest.approx(far.value, abs=1e-4)


def test_resuming_with_other_parameters_is_refused():
    x, far = cp.Variable(), cp.Parameter(value=1.0)
    problem = minimising([x, -x], [x >= 0, x <= far])
    early = moo.pareto_front(problem, 5, max_iter=1)
    far.value = 2.0
    with pytest.raises(ValueError, match="parameters have other values"):
        moo.pareto_front(problem, 5, resume=early)


def test_a_surface_is_covered_from_its_middle_to_its_boundary():
    x = cp.Variable(3)
    front = moo.pareto_front(minimising(list(x), [cp.norm(x) <= 1]), 60)
    octant = -np.abs(np.random.default_rng(0).standard_normal((2000, 3)))
    octant /= np.linalg.norm(octant, axis=1, keepdims=True)
    assert np.linalg.norm(octant[:, None] - front.F, axis=2).min(axis=1).max() < 0.25


def test_objectives_that_share_their_minimiser_leave_the_others_end():
    (fit, size), _ = lasso()
    (w,) = size.variables()
    objectives = [cp.norm(fit.args[0]), size, cp.norm_inf(w)]
    front = moo.pareto_front(minimising(objectives), 20)
    assert front.message == "20 of 20 points converged."
    assert_on_the_front_of(front, objectives, [])


def test_a_named_solver_is_used(monkeypatch):
    objectives, rules = applications.schedule(4).in_cvxpy()
    used, solve = set(), cp.Problem.solve
    with monkeypatch.context() as patch:
        patch.setattr(cp.Problem, "solve", lambda self, **given: used.add(given["solver"]) or solve(self, **given))
        front = moo.pareto_front(minimising(objectives, rules, solver="HIGHS"), 8)
    assert used == {"HIGHS"}
    assert_on_the_front_of(front, objectives, rules)


x, whole = cp.Variable(2), cp.Variable(2, integer=True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: minimising([x[0], x[1]], [x >= 1, cp.sum(x) <= 1]), "infeasible"),
        (lambda: minimising([whole[0], whole[1]], [whole >= 0.2, whole <= 0.8]), "infeasible"),
        (lambda: minimising([x[0], -x[1]], [x >= 1], names=["cost", "gain"]), "gain is unbounded"),
        (lambda: minimising([whole[0], -whole[1]], [whole >= 1]), "f2 is unbounded"),
        (lambda: minimising([x[0], -cp.log1p(x[0])], [x >= 0]), "f2 is unbounded"),
        (lambda: minimising([x[0], cp.sqrt(x[1])]), "objective 1 to be convex"),
        (lambda: minimising([x[0], x[1]], [cp.norm(x) >= 1]), "constraint 0 to be convex"),
        (lambda: moo.Problem.from_cvxpy([x[0], x[1]]), "cp.Minimize"),
        (lambda: minimising([x[0], x[1]], [True]), "cvxpy constraints"),
        (lambda: minimising([x[0], x[1]], solver="none"), "installed solvers"),
        (lambda: minimising([cp.square(x[0]), x[1]], [x >= 0], solver="OSQP"), "name another solver"),
        (lambda: minimising([x[0], cp.Parameter(name="price") * x[1]], [x >= 0]), "price"),
    ],
)
def test_a_problem_without_a_front_gets_a_clear_error(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        moo.pareto_front(make(), 5)


def test_minimize_refers_to_pareto_front():
    with pytest.raises(ValueError, match="pareto_front"):
        moo.minimize(minimising([x[0], x[1]], [x >= 0]), "gcgmmo")
