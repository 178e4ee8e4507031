"""Many constraints and many variables, against cvxpy, linprog and closed forms."""

import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint, NonlinearConstraint, linprog, lsq_linear, minimize, rosen, rosen_der

import moosolve as moo
from benchmarks import applications
from moosolve.problems import ZDT3
from moosolve.subproblems import warm

from .common import assert_even, assert_on_the_front_of, assert_same, bowls, bowls_jac


@pytest.mark.parametrize("has_jacobian", [True, False])
@pytest.mark.parametrize("application", [applications.dispatch, applications.schedule])
def test_a_day_of_operation_is_solved_exactly(application, has_jacobian):
    case = application(seed=1)
    case.jac = case.jac if has_jacobian else None
    front = moo.pareto_front(case.problem(), 20)
    assert front.message == "20 of 20 points converged."
    assert front.violation.max() < 1e-7
    assert front.njev < 120
    assert_on_the_front_of(front, *case.in_cvxpy())
    assert_even(front.F)


def test_sparse_rows_are_never_made_dense():
    case = applications.dispatch(hours=600)
    dense = 8 * sum(np.prod(each.A.shape) for each in case.constraints)
    tracemalloc.start()
    front = moo.pareto_front(case.problem(), 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert front.converged.all()
    assert peak < dense / 4


def transport(m, sources=8, sinks=10):
    """Whole costs and equal supplies make most vertices degenerate, and one row is redundant."""
    costs = np.random.default_rng(m).integers(1, 10, (m, sources * sinks)).astype(float)
    A = sparse.vstack(
        [sparse.kron(sparse.eye(sources), np.ones(sinks)), sparse.kron(np.ones(sources), sparse.eye(sinks))]
    )
    b = np.repeat([sinks, sources], [sources, sinks])
    rows = LinearConstraint(A, b, b)
    return moo.Problem(lambda x: costs @ x, lambda x: costs, bounds=(0, None), constraints=rows), costs, A, b


@pytest.mark.parametrize("m", [2, 3, 5])
def test_degenerate_linear_programs_converge(m):
    problem, costs, A, b = transport(m)
    front = moo.pareto_front(problem, 15)
    assert front.message == "15 of 15 points converged."
    np.testing.assert_allclose(front.F.min(axis=0), [linprog(c, A_eq=A, b_eq=b).fun for c in costs], rtol=1e-7)
    for f in front.F:
        assert linprog(costs.sum(axis=0), costs, f + 1e-9, A, b).fun > f.sum() * (1 - 1e-5)


@pytest.mark.parametrize("rows", [12, 13, 100, 101])
def test_there_is_no_cliff_in_the_number_of_rows(rows):
    rng = np.random.default_rng(rows)
    A = rng.standard_normal((rows, 30))
    problem = moo.Problem(bowls, bowls_jac, constraints=LinearConstraint(A, ub=1))
    front = moo.pareto_front(problem, 12)
    x = cp.Variable(30)
    assert front.converged.all()
    assert_on_the_front_of(front, [cp.sum_squares(x), cp.sum_squares(x - 1)], [A @ x <= 1])


def test_minimize_takes_many_sparse_rows():
    case = applications.dispatch()
    run = moo.minimize(case.problem(), "proximal-gradient", n_starts=2, max_iter=5)
    assert run.violation.max() < 1e-6
    assert np.isfinite(run.F).all()


def test_a_failed_subproblem_costs_one_point(monkeypatch):
    from moosolve.continuation import subproblem

    calls = []

    def failing(*arguments):
        calls.append(None)
        return "failed" if len(calls) in range(12, 16) else warm.solve_program(*arguments)

    monkeypatch.setattr(subproblem, "solve_program", failing)
    front = moo.pareto_front(applications.schedule().problem(), 20)
    assert len(calls) > 16
    assert front.converged.sum() >= 18


@pytest.mark.parametrize("damping", [1.0, 2.0])
def test_collocation_by_values_agrees_with_slsqp(damping):
    """With strong damping the Lagrangian's Hessian is indefinite, and the front is not convex."""
    case = applications.van_der_pol(20, damping=damping)
    front = moo.pareto_front(case.problem(), 10)
    assert front.message == "10 of 10 points converged."
    assert front.nfev < 20_000
    assert_even(front.F)
    for x, f in zip(front.X[2:-2:2], front.F[2:-2:2], strict=True):
        limit = NonlinearConstraint(lambda x: case.fun(x)[1], -np.inf, f[1])
        least = minimize(lambda x: case.fun(x)[0], x, bounds=case.bounds, constraints=[*case.constraints, limit])
        assert least.success
        assert least.fun > f[0] * (1 - 1e-5)


def test_sparse_jacobians_of_constraints_give_the_same_front():
    by_values, given = (
        moo.pareto_front(applications.van_der_pol(20, with_jacobians=flag).problem(), 8) for flag in (False, True)
    )
    assert given.converged.all()
    assert given.nfev < by_values.nfev / 4
    np.testing.assert_allclose(given.F[[0, -1]], by_values.F[[0, -1]], rtol=1e-3, atol=1e-6)


def test_a_chain_is_found_from_a_start_that_breaks_every_link():
    links, length = 31, 1.5

    def stretch(x):
        across, down = x.reshape(2, -1)
        return np.diff(np.r_[0, across, 1]) ** 2 + np.diff(np.r_[0, down, 0]) ** 2 - (length / links) ** 2

    problem = moo.Problem(
        lambda x: x.reshape(2, -1).mean(axis=1) * [-1, 1],
        bounds=[(-1, 2)] * (2 * links - 2),
        constraints=NonlinearConstraint(stretch, -np.inf, 0),
    )
    front = moo.pareto_front(problem, 6)
    inner = cp.Variable((2, links - 1))
    joints = cp.hstack([np.zeros((2, 1)), inner, np.array([[1], [0]])])
    rules = [cp.norm(cp.diff(joints, axis=1), axis=0) <= length / links]
    assert front.converged.all()
    assert_on_the_front_of(front, [-cp.mean(inner[0]), cp.mean(inner[1])], rules)


def test_local_fronts_under_many_rows_are_explored():
    zdt3 = ZDT3()
    smooth = LinearConstraint(sparse.eye(28, 30, 2) - sparse.eye(28, 30, 1), -0.5, 0.5)
    problem = moo.Problem(zdt3.values, zdt3.gradients, bounds=(0, 1), constraints=smooth, vectorized=True)
    front = moo.pareto_front(problem, 40)
    assert moo.metrics.igd(front.F, zdt3.true_front(200)) < 0.02


def test_thousands_of_bounded_variables_take_few_gradients():
    rng = np.random.default_rng(0)
    tumour, organ = (sparse.random(900, 600, 0.012, "csr", rng=rng) for _ in range(2))
    problem = moo.Problem(
        lambda x: [((tumour @ x - 1) ** 2).sum(), ((organ @ x) ** 2).sum()],
        lambda x: [2 * (tumour @ x - 1) @ tumour, 2 * (organ @ x) @ organ],
        bounds=[(0, None)] * 600,
    )
    front = moo.pareto_front(problem, 12)
    assert front.message == "12 of 12 points converged."
    assert front.njev < 700
    root = np.sqrt(front.weights[5])
    A = sparse.vstack([root[0] * tumour, root[1] * organ])
    exact = lsq_linear(A, np.repeat([root[0], 0], 900), (0, np.inf), tol=1e-12)
    assert front.weights[5] @ front.F[5] == pytest.approx(2 * exact.cost, rel=1e-7)


def test_memory_follows_the_number_of_points():
    n = 60_000
    weight, centre = np.random.default_rng(0).uniform(0.5, 2, (2, 2, n))
    problem = moo.Problem(
        lambda x: (weight * (x - centre) ** 2).sum(axis=1), lambda x: 2 * weight * (x - centre), bounds=[(0, 1.5)] * n
    )
    tracemalloc.start()
    front = moo.pareto_front(problem, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    pull = front.weights[:, :, None] * weight
    np.testing.assert_allclose(front.X, np.minimum((pull * centre).sum(axis=1) / pull.sum(axis=1), 1.5), atol=1e-4)
    assert peak < 120 * 8 * n


def test_cvar_through_a_penalty_takes_few_solves(monkeypatch):
    from moosolve.continuation import subproblem

    calls = []
    monkeypatch.setattr(subproblem, "solve_program", lambda *given: calls.append(None) or warm.solve_program(*given))
    returns = applications.scenarios(12, 100)
    mean = returns.mean(axis=0)
    problem = moo.Problem(
        [None, lambda x: -mean @ x],
        [None, lambda x: -mean],
        n_var=12,
        constraints=moo.Simplex(),
        penalty=[moo.ConvexPenalty(lambda x: applications.cvar(returns, x)), None],
    )
    front = moo.pareto_front(problem, 20)
    x = cp.Variable(12, nonneg=True)
    assert front.converged.all()
    assert len(calls) < 60
    assert_on_the_front_of(front, [applications.cvar(returns, x), -mean @ x], [cp.sum(x) == 1])


def _in_cvxpy():
    objectives, rules = applications.dispatch(6).in_cvxpy()
    return moo.Problem.from_cvxpy([cp.Minimize(f) for f in objectives], rules, variable_names=map(str, range(30)))


ONE_OF_EACH_ENGINE = {
    "sparse": lambda: applications.van_der_pol(12).problem(),
    "limited memory": lambda: applications.dose(600, 0.0).problem(),
    "convex": _in_cvxpy,
}
each_engine = pytest.mark.parametrize("make", ONE_OF_EACH_ENGINE.values(), ids=ONE_OF_EACH_ENGINE)


@each_engine
def test_a_saved_run_resumes_exactly(make, tmp_path):
    moo.pareto_front(make(), 8, max_iter=2).save(tmp_path / "run.npz")
    assert_same(moo.pareto_front(make(), 8, resume=moo.load(tmp_path / "run.npz")), moo.pareto_front(make(), 8))


@each_engine
@pytest.mark.parametrize("share", [0.5, 0.8])
def test_a_budget_is_kept_and_leaves_proven_points(make, share):
    most = int(share * moo.pareto_front(make(), 20).nfev)
    front = moo.pareto_front(make(), 20, max_eval=most)
    assert front.nfev <= most
    assert front.converged.sum() >= 3
    assert moo.pareto_front(make(), 20, resume=front).converged.sum() == 20


def random_portfolio(seed):
    """In any units, with a covariance that may be singular, and a second objective that may be curved too."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(50, 160))
    x = cp.Variable(n)
    roots = [np.vstack([rng.normal(0.05, 0.06, (5, n)), np.diag(rng.uniform(0.05, 0.2, n))]) for _ in range(2)]
    roots = [roots[0][: rng.choice([0, 20, n + 5, n + 5])], roots[1][: rng.choice([0, 0, n + 5])]]
    linear = rng.normal(0.06, 0.03, (2, n)) * [[len(roots[0]) == 0], [-1]]
    low, high = [(0, np.inf), (0, 0.05), (-0.02, 0.1), (0.001, 1)][rng.integers(4)]
    sectors = 1.0 * (rng.integers(0, 8, n) == np.arange(rng.choice([0, 0, 8]))[:, None])
    A, floor, cap = np.vstack([np.ones(n), sectors]), [1] + [-np.inf] * len(sectors), [1] + [0.2] * len(sectors)
    unit, f_unit = 10 ** rng.uniform(-3, 3), 10 ** rng.uniform(-3, 3, 2)
    problem = moo.Problem(
        lambda v: f_unit * ([((R @ v) ** 2).sum() / unit**2 for R in roots] + linear @ v / unit),
        lambda v: f_unit[:, None] * (np.array([2 * (R @ v) @ R for R in roots]) / unit**2 + linear / unit),
        bounds=[(low * unit, high * unit)] * n,
        constraints=LinearConstraint(A / unit, floor, cap),
    )
    objectives = [
        size * (c @ x + (cp.sum_squares(R @ x) if len(R) else 0))
        for size, R, c in zip(f_unit, roots, linear, strict=True)
    ]
    return problem, objectives, [x >= low, x <= min(high, 10), cp.sum(x) == 1, A @ x <= cap]


@pytest.mark.parametrize("seed", range(12))
def test_portfolios_agree_with_cvxpy(seed):
    problem, objectives, rules = random_portfolio(seed)
    front = moo.pareto_front(problem, 20)
    assert front.message == "20 of 20 points converged."
    assert front.violation.max() < 1e-9
    assert_on_the_front_of(front, objectives, rules)


def test_a_portfolio_takes_one_jacobian_for_each_variable_and_about_one_for_each_point():
    problem = random_portfolio(1)[0]
    assert moo.pareto_front(problem, 100).njev < problem.n_var + 150


def test_a_function_that_only_looks_quadratic_is_judged_by_its_own_gradients():
    """The bump lies between the ends of the front, and away from where the Hessians are measured."""
    n = 60
    risk, mean = np.linspace(1, 4, n), np.linspace(0, 1, n)

    def bump(x):
        return max(0.01 - ((x[-3:] - 0.15) ** 2).sum(), 0.0)

    def jac(x):
        return [2 * risk * x - np.r_[np.zeros(n - 3), 400 * bump(x) * (x[-3:] - 0.15)], -mean]

    problem = moo.Problem(
        lambda x: [risk @ x**2 + 100 * bump(x) ** 2, -mean @ x], jac, n_var=n, constraints=moo.Simplex()
    )
    front = moo.pareto_front(problem, 30)
    assert any(bump(x) > 0 for x in front.X[front.converged])
    assert moo.minimize(problem, "mgda", x0=front[front.converged], max_iter=0).converged.all()


@pytest.mark.parametrize(("high", "size", "decades"), [(1e12, 1, 0), (None, 1e-9, 0), (None, 1e7, 0), (None, 1, 4)])
def test_a_linear_program_takes_its_units_from_its_rows(high, size, decades):
    rng = np.random.default_rng(0)
    A = sparse.random(60, 80, 0.05, rng=rng) + sparse.eye(60, 80)
    costs, b, unit = rng.uniform(1, 10, (2, 80)), rng.uniform(1, 5, 60), size * 10 ** rng.uniform(-decades, decades, 80)
    rows = LinearConstraint(A @ sparse.diags(size / unit), size * b)
    problem = moo.Problem(lambda x: costs @ (x / unit), lambda x: costs / unit, bounds=(0, high), constraints=rows)
    front = moo.pareto_front(problem, 10)
    z = cp.Variable(80, nonneg=True)
    assert front.message == "10 of 10 points converged."
    assert_on_the_front_of(front, list(costs @ z), [A @ z >= b])


def test_a_linear_program_in_a_box_takes_few_evaluations():
    costs = np.random.default_rng(0).uniform(1, 2, (2, 300)) * [[1], [-1]]
    front = moo.pareto_front(moo.Problem(lambda x: costs @ x, lambda x: costs, bounds=[(0, 1)] * 300), 15)
    assert front.converged.all()
    assert front.nfev < 200


def test_infinite_slopes_in_many_variables_take_few_evaluations():
    price, value = np.random.default_rng(0).uniform(1, 2, (2, 600))
    problem = moo.Problem(
        lambda x: [price @ x, -value @ np.sqrt(x)], lambda x: [price, -value / 2 / np.sqrt(x)], bounds=[(0, 1)] * 600
    )
    front = moo.pareto_front(problem, 10)
    assert front.converged.all()
    assert front.nfev < 1000


def test_a_badly_conditioned_valley_is_followed_to_its_end():
    problem = moo.Problem(
        lambda x: [rosen(x), (x + 0.5) @ (x + 0.5)], lambda x: [rosen_der(x), 2 * x + 1], bounds=[(-2, 2)] * 500
    )
    assert moo.pareto_front(problem, 2, max_iter=1).F[0, 0] < 4  # its two local minima are 0 and 3.99


def test_zeros_are_exact_under_many_rows():
    y = np.random.default_rng(0).normal(size=60) + np.linspace(-3, 3, 60)
    rise = LinearConstraint(sparse.eye(59, 60, 1) - sparse.eye(59, 60), 0, 0.5)
    problem = moo.Problem([lambda x: (x - y) @ (x - y), None], penalty=[None, moo.L1()], constraints=rise)
    X = moo.pareto_front(problem, 8).X
    assert (X[-1] == 0).all()
    assert ((X == 0) | (np.abs(X) > 1e-8)).all()
