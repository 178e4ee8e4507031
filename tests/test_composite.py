import cvxpy as cp
import numpy as np
import pytest
from pymoo.problems import get_problem as pymoo_problem
from scipy.optimize import LinearConstraint, NonlinearConstraint
from sklearn.linear_model import lasso_path

import moosolve as moo
from moosolve import Status
from moosolve.problems import Lov1

from .common import both, bowls, bowls_problem, every, off_segment, solve

CENTERS = np.array([[1.0, 0.4, -0.5], [-0.5, 1.0, 0.6]])
KINDS = {
    "simplex": ({"constraints": moo.Simplex()}, lambda v: [v >= 0, cp.sum(v) == 1], 0),
    "ball": ({"constraints": moo.Ball(0.5)}, lambda v: [cp.norm(v) <= 0.5], 0),
    "l1 ball": ({"constraints": moo.L1Ball(0.6), "penalty": moo.L1(0.2)}, lambda v: [cp.norm1(v) <= 0.6], 0.2),
    "polytope": (
        {"constraints": LinearConstraint(np.ones(3), ub=0.5), "bounds": (0, None)},
        lambda v: [v >= 0, cp.sum(v) <= 0.5],
        0,
    ),
    "box and l1": ({"bounds": (-1, 0.5), "penalty": moo.L1(0.5)}, lambda v: [v >= -1, v <= 0.5], 0.5),
    "cvxpy": (
        {
            "constraints": moo.ConvexSet(lambda x: [cp.norm(x) <= 0.5]),
            "penalty": moo.ConvexPenalty(lambda x: 0.3 * cp.norm1(x)),
        },
        lambda v: [cp.norm(v) <= 0.5],
        0.3,
    ),
}
METHODS = [
    "front",
    "mgda",
    "psmgd",
    "weighted-sum",
    "proximal-gradient",
    moo.ProximalGradient(accelerated=True),
    moo.SelectionGCGMMO(pop_size=4),
    *(moo.GCGMMO(step=s) for s in ("armijo", "adaptive", "diminishing", "max", "average")),
]


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_every_method_on_every_kind(kind, method):
    options, rules, l1 = KINDS[kind]
    problem = moo.Problem(lambda x: ((x - CENTERS) ** 2).sum(axis=1), lambda x: 2 * (x - CENTERS), n_var=3, **options)
    run = moo.pareto_front(problem, 4) if method == "front" else moo.minimize(problem, method, n_starts=3, max_iter=150)
    v = cp.Variable(3)
    for f, converged in zip(run.F, run.converged, strict=True):
        gains = [f[i] - cp.sum_squares(v - CENTERS[i]) - l1 * cp.norm1(v) for i in range(2)]
        room = cp.Problem(cp.Maximize(cp.minimum(*gains)), rules(v)).solve(solver=cp.CLARABEL)
        assert abs(room) < (1e-6 if converged else 0.02)
    assert run.violation.max() < 1e-8
    assert run.converged.all() or isinstance(method, moo.GCGMMO | moo.SelectionGCGMMO)  # these are sublinear on a face


def portfolio(mean, covariance):
    return moo.Problem(
        lambda x: [x @ covariance @ x, mean @ x],
        lambda x: [2 * covariance @ x, mean],
        n_var=len(mean),
        constraints=moo.Simplex(),
        maximize=[False, True],
    )


def test_negative_returns():
    front = moo.pareto_front(portfolio(np.array([-0.02, 0.05]), np.diag([0.01, 0.04])))
    np.testing.assert_allclose(front.X[[0, -1]], [[0.8, 0.2], [0, 1]], atol=1e-6)


def test_mean_variance_against_cvxpy():
    rng = np.random.default_rng(0)
    loadings, mean = rng.normal(0.05, 0.08, (40, 3)), rng.normal(0.05, 0.03, 40)
    covariance = loadings @ loadings.T + np.diag(rng.uniform(0.01, 0.05, 40))
    front, x = moo.pareto_front(portfolio(mean, covariance), 15), cp.Variable(40, nonneg=True)
    for variance, gain in front.F:
        least = cp.Problem(cp.Minimize(cp.quad_form(x, covariance)), [cp.sum(x) == 1, mean @ x >= gain - 1e-10])
        assert variance == pytest.approx(least.solve(solver=cp.CLARABEL), rel=1e-5)
    assert front.F[-1, 1] == pytest.approx(mean.max())


def test_lasso_against_scikit_learn():
    rng = np.random.default_rng(0)
    A = rng.standard_normal((80, 30))
    y = A[:, :4].sum(axis=1) + rng.standard_normal(80)
    problem = moo.Problem([lambda x: np.mean((A @ x - y) ** 2) / 2, None], n_var=30, penalty=[None, moo.L1()])
    front = moo.pareto_front(problem, 20)[1:-1]
    alphas = -front.tradeoff(of=0, per=1)[::-1]
    expected = lasso_path(A, y, alphas=alphas, tol=1e-12)[1].T[::-1]
    np.testing.assert_allclose(front.X, expected, atol=1e-5)
    np.testing.assert_array_equal(front.X == 0, expected == 0)


def test_the_robust_term_is_its_worst_case():
    rng = np.random.default_rng(0)
    B, x, z = rng.random((3, 3)), rng.standard_normal(3), cp.Variable(3)
    worst = cp.Problem(cp.Maximize(x @ z), [cp.abs(B @ z) <= 0.3]).solve(solver=cp.CLARABEL)
    problem = bowls_problem(3, penalty=[None, moo.Robust(B, 0.3)], maximize=[False, True])
    assert problem.evaluate(x) == pytest.approx(bowls(x) - (0, worst))


@every
@pytest.mark.parametrize(
    "options",
    [
        {"constraints": moo.Simplex(), "bounds": (0, 0.2)},
        {"constraints": [moo.Ball(1, 5), moo.Simplex()]},
        {"constraints": LinearConstraint([[1, 1, 0], [-1, -1, 0]], ub=[0, -1])},
        {"constraints": moo.Ball(1), "bounds": (0.9, 2)},
        {"constraints": moo.ConvexSet(lambda x: [x >= 1, cp.norm(x) <= 1])},
    ],
)
def test_empty_sets(how, options):
    with pytest.raises(ValueError, match="infeasible"):
        solve(moo.Problem(bowls, n_var=3, **options), how)


@every
@pytest.mark.parametrize("options", [{"constraints": moo.Simplex()}, {"bounds": (0, 1)}])
def test_never_called_outside(how, options):
    def values(x):
        assert (x >= 0).all() and (x <= 1).all()
        return [(x**1.5).sum(), x @ [0.3, 2, -1]]

    assert np.isfinite(solve(moo.Problem(values, n_var=3, **options), how, max_iter=40).F).all()


@pytest.mark.parametrize("jac", ["2-point", lambda x: 2 * x])
@pytest.mark.parametrize("upper", [np.inf, 1.0], ids=["outside a disc", "on a circle"])
def test_nonconvex_constraints_from_infeasible_starts(jac, upper):
    circle = NonlinearConstraint(lambda x: x @ x, 1.0, upper, jac=jac)
    front = moo.pareto_front(moo.Problem(lambda x: x, bounds=[(0, 1.2)] * 2, constraints=circle), 30, x0=[0.1, 0.1])
    assert len(front) == 30 and front.converged.all() and front.violation.max() <= 1e-6
    np.testing.assert_allclose(np.linalg.norm(front.X, axis=1), 1, atol=1e-6)
    assert front.F.min(axis=0).max() < 1e-6


@pytest.mark.parametrize("fun", [lambda x: x[0] + x[1], lambda X: X[:, 0] + X[:, 1], lambda x: x.sum(axis=-1), np.sum])
def test_a_vectorised_problem_takes_constraints_written_either_way(fun):
    base = Lov1()
    problem = moo.Problem(
        base.values, bounds=base.bounds, vectorized=True, constraints=NonlinearConstraint(fun, 2, np.inf)
    )
    assert moo.pareto_front(problem, 10).X.sum(axis=1).min() == pytest.approx(2)


def test_no_feasible_point():
    problem = bowls_problem(constraints=NonlinearConstraint(lambda x: x @ x, -np.inf, -1))
    front = moo.pareto_front(problem)
    assert "No feasible point" in front.message and front.status[0] is Status.INFEASIBLE
    assert front.violation[0] == pytest.approx(1, abs=1e-3) and len(front.nondominated()) == 0
    with pytest.raises(ValueError, match="pareto_front"):
        moo.minimize(problem, "mgda")


@pytest.mark.parametrize("name", ["bnh", "tnk", "welded_beam"])
def test_from_pymoo(name):
    theirs = pymoo_problem(name)
    front = moo.pareto_front(moo.Problem.from_pymoo(theirs))
    F, G = theirs.evaluate(front.X)
    assert len(front) == 100 and front.converged.all() and G.max() <= 1e-6
    np.testing.assert_allclose(front.F, F)


@both
@pytest.mark.parametrize(
    "options",
    [
        {"constraints": moo.ConvexSet(lambda x: [cp.norm(x) >= 1])},
        {"penalty": moo.ConvexPenalty(lambda x: -cp.norm(x))},
    ],
)
def test_what_is_not_convex_is_refused(how, options):
    with pytest.raises(ValueError, match="convex"):
        solve(bowls_problem(**options), how)


@pytest.mark.parametrize("steepness", [1e2, 1e4])
def test_cvxpy_sees_a_gentle_slope_beside_a_steep_one(steepness):
    problem = moo.Problem(
        lambda x: steepness * x[2] + bowls(x[:2]),
        bounds=[(-2, 2), (-2, 2), (0, 4)],
        constraints=moo.ConvexSet(lambda x: [x[0] <= 4]),
    )
    assert off_segment(moo.minimize(problem, "mgda", n_starts=6, max_iter=30).X[:, :2]).max() < 1e-2
