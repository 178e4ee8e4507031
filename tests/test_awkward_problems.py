"""Each gets the right result, or an error that names the cause."""

import threading

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds

import moosolve as moo
from moosolve import Status

from .common import assert_same, both, bowls, bowls_jac, bowls_problem, every, off_segment, searching, solve


def assert_solved(run, accuracy=1e-4):
    assert run.converged.all() and off_segment(run.X).max() < accuracy


# Values


@searching
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("jac", [None, bowls_jac])
def test_a_hole_in_the_box(how, bad, jac):
    assert_solved(solve(bowls_problem(fun=lambda x: bowls(x) + (0, bad if x[0] < -1 else 0), jac=jac), how))


@both
def test_a_hole_that_cuts_the_front(how):
    run = solve(bowls_problem(fun=lambda x: bowls(x) * (np.nan if x.sum() > 1 else 1), jac=None), how)
    assert np.isfinite(run.F).all() and run.converged.any() and off_segment(run.X[run.converged]).max() < 1e-4


@every
def test_nan_everywhere(how):
    with pytest.raises(ValueError, match=r"NaN or infinite at every start \(f2"):
        solve(bowls_problem(fun=lambda x: [x @ x, np.nan], jac=None), how)


@pytest.mark.parametrize("method", ["gcgmmo", "mgda", "psmgd"])
def test_trouble_marks_only_its_own_row(method):
    problem = bowls_problem(
        fun=lambda x: bowls(x) * (np.nan if x[0] > 3.5 else 1),
        jac=lambda x: bowls_jac(x) * (np.nan if x[1] > 3.5 else 1),
    )
    run = moo.minimize(problem, method, x0=[[4, 0], [0, 4], [1, -1]])
    assert run.status.tolist() == [Status.NON_FINITE, Status.NON_FINITE, Status.CONVERGED]


@both
def test_a_jacobian_of_nan(how):
    run = solve(bowls_problem(jac=lambda x: np.full((2, 2), np.nan)), how)
    assert (run.status == Status.NON_FINITE).all() and "derivative" in run.message


def test_unbounded_below():
    problem = moo.Problem(lambda x: [x[0], x[0] + x[1] ** 2], n_var=2)
    with pytest.raises(ValueError, match="unbounded"):
        moo.pareto_front(problem)
    for method in ("mgda", "weighted-sum"):
        assert not moo.minimize(problem, method, n_starts=3).converged.any()
    with pytest.raises(ValueError, match="f2 is unbounded"):
        moo.pareto_front(moo.Problem(lambda x: [x[0] ** 2, -x[0]], bounds=[(0, None)]))
    with pytest.raises(ValueError, match="f1 is unbounded"):
        moo.pareto_front(moo.Problem(lambda x: [np.log(x[0]), 1 - x[0]], bounds=[(0, 1)]))


# Bounds and starts


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bounds": [(1, 0), (0, 1)]}, "low = 1"),
        ({"bounds": [(np.nan, 1)]}, "NaN"),
        ({"bounds": [(0, 1)] * 2, "n_var": 3}, "bounds gives 2"),
        ({"bounds": ([0, 0, 0], [1, 1, 1])}, "zip"),
        ({"bounds": [(0, 1), (0,)]}, "bounds"),
        ({"bounds": [("a", 1)]}, "bounds"),
        ({"n_var": 2, "names": ["a"], "maximize": [True, False]}, "names gives 1"),
        ({"n_var": 2, "maximize": ["max", "min"]}, "maximize"),
    ],
)
def test_bad_descriptions(options, cause):
    with pytest.raises(ValueError, match=cause):
        moo.Problem(bowls, **options)


@pytest.mark.parametrize("how", ["front", "mgda"])
@pytest.mark.parametrize("jac", [None, bowls_jac])
@pytest.mark.parametrize(
    "bounds", [None, [(None, 5), (-np.inf, None)], Bounds(-3, 3), [(-1e6, 1e6)] * 2, [(-1e10, 1e10)] * 2], ids=str
)
def test_loose_bounds(how, jac, bounds):
    run = solve(moo.Problem(bowls, jac, bounds=bounds, n_var=2), how)
    assert_solved(run, 1e-3)
    assert how != "front" or len(run) == 12


@every
def test_a_fixed_variable(how):
    run = solve(moo.Problem(lambda x: bowls(x[:2]) + x[2], bounds=[(-2, 2), (-2, 2), (7, 7)]), how)
    assert (run.X[:, 2] == 7).all() and run.converged.all() and off_segment(run.X[:, :2]).max() < 1e-4


@both
def test_every_variable_fixed(how):
    assert solve(bowls_problem(bounds=[(3, 3)] * 2, jac=None), how).converged.all()


@both
def test_awkward_starts(how):
    x0 = np.array([[9, 9], [3, -2], [3, -2]])
    run = solve(bowls_problem(), how, x0=x0)
    assert_solved(run)
    assert "outside" in run.message and x0[0, 0] == 9
    for bad, cause in (([np.nan, 0], "x0 contains NaN"), ([1, 2, 3], "3 variables"), (np.empty((0, 2)), "no points")):
        with pytest.raises(ValueError, match=cause):
            solve(bowls_problem(), how, x0=bad)


def test_x0_can_tell_the_size():
    assert_solved(moo.minimize(moo.Problem(bowls), "mgda", x0=[3, -2, 1]))
    with pytest.raises(ValueError, match="n_var"):
        moo.pareto_front(moo.Problem(bowls))


# The function

BUFFER, LOCK = np.zeros(2), threading.Lock()


def reuses_its_buffer(x):
    BUFFER[:] = bowls(x)
    return BUFFER


def changes_its_argument(x):
    values = bowls(x)
    x[:] = 99
    return values


def holds_a_lock(x, lock=LOCK):
    with lock:
        return bowls(x)


@both
@pytest.mark.parametrize(
    "fun",
    [
        lambda x: list(bowls(x)),
        lambda x: tuple(bowls(x)),
        lambda x: pd.Series(bowls(x), ["a", "b"]),
        lambda x: bowls(x)[:, None],
        reuses_its_buffer,
        changes_its_argument,
        holds_a_lock,
        [lambda x: changes_its_argument(x)[0], lambda x: bowls(x)[1]],
    ],
)
def test_functions_as_people_write_them(how, fun):
    assert_same(solve(bowls_problem(fun=fun, jac=None), how), solve(bowls_problem(jac=None), how))


@searching
@pytest.mark.parametrize("jac", [None, bowls_jac])
@pytest.mark.parametrize(
    "fun",
    [
        lambda x: bowls(x.astype(np.float32)),
        lambda x: bowls(x).astype(np.float32).tolist(),
        lambda x: bowls(x) + 1e6,
        lambda x: np.float32(1e8 * bowls(x)),
    ],
    ids=["float32", "float32 in disguise", "offset", "large float32"],
)
def test_coarse_values(how, jac, fun):
    unit = 1e8 if fun(np.ones(2))[0] > 1e7 else 1
    assert_solved(solve(bowls_problem(fun=fun, jac=jac and (lambda x: unit * jac(x))), how), 2e-3)


@both
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fun": lambda x: None}, "return statement"),
        ({"fun": lambda x: [1.0, None]}, "real numbers"),
        ({"fun": lambda x: x * 1j}, "real numbers"),
        ({"fun": lambda x: x[0], "names": ["a", "b"]}, "must return 2"),
        ({"fun": lambda x: np.ones(2 + (x[0] > 0))}, "fun"),
        ({"fun": lambda x: [x, 1.0]}, "fun must"),
        ({"fun": lambda X: [X[:, 0], X[:, 1]], "vectorized": True}, "column_stack"),
    ],
)
def test_bad_returns(how, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        solve(bowls_problem(jac=None, **options), how)


@both
@pytest.mark.parametrize("n", [2, 3, 400])
@pytest.mark.parametrize(
    "jac",
    [
        lambda x: -bowls_jac(x),
        lambda x: bowls_jac(x).T,
        lambda x: bowls_jac(x) * (np.arange(len(x)) != 1),
        lambda x: bowls_jac(x) / 2,
    ],
    ids=["sign", "transposed", "zero column", "factor"],
)
def test_a_wrong_jacobian_is_named(how, n, jac):
    with pytest.raises(ValueError, match="Jacobian"):
        solve(bowls_problem(n, jac=jac), how)


def test_a_wrong_weighted_gradient_is_named():
    with pytest.raises(ValueError, match="weighted_grad"):
        solve(bowls_problem(weighted_grad=lambda x, w: -w @ bowls_jac(x)), "psmgd")


@pytest.mark.parametrize("seed", range(10))
def test_right_jacobians_raise_no_alarm(seed):
    rng = np.random.default_rng(seed)
    A, unit = rng.standard_normal((30, 4)), 10 ** rng.uniform(-6, 6, 4)
    kinked = (lambda x: [np.abs(A @ x).sum(), (A @ x).max()], lambda x: [np.sign(A @ x) @ A, A[(A @ x).argmax()]])
    wavy = (lambda x: np.sin(300 * A[:2] @ x), lambda x: 300 * np.cos(300 * A[:2] @ x)[:, None] * A[:2])
    cancelling = (lambda x: (A[:2] @ x + 1e7) - 1e7, lambda x: A[:2])
    for fun, jac in (kinked, wavy, cancelling):
        for dtype in (np.float32, np.float64):
            problem = moo.Problem(
                lambda x, f=fun, t=dtype: np.array(f(x / unit), t),
                lambda x, J=jac, t=dtype: np.array(J(x / unit) / unit, t),
                bounds=np.outer(unit, [-1, 1]),
            )
            assert len(moo.minimize(problem, "mgda", n_starts=1, max_iter=0)) == 1


# Units


@both
@pytest.mark.parametrize("exact", [True, False])
def test_variables_in_different_units(how, exact):
    unit = np.array([1e-6, 1e6])
    jac = (lambda x: bowls_jac(x / unit) / unit) if exact else None
    run = solve(moo.Problem(lambda x: bowls(x / unit), jac, bounds=np.outer(unit, [-4, 4])), how)
    assert run.converged.all() and off_segment(run.X / unit).max() < 1e-4


@pytest.mark.parametrize("how", ["front", "mgda"])
@pytest.mark.parametrize("x0", [None, [3e-6, -2e6]])
def test_different_units_without_bounds(how, x0):
    unit = np.array([1e-6, 1e6])
    problem = moo.Problem(lambda x: bowls(x / unit), lambda x: bowls_jac(x / unit) / unit, n_var=2)
    run = solve(problem, how, max_iter=50, **({"x0": x0} if x0 else {}))
    assert (off_segment(run.X[run.converged] / unit) < 1e-4).all()
    assert how != "front" or (len(run) == 12 and run.converged.all())


@both
def test_maximising(how):
    problem = moo.Problem(lambda x: [x[0] ** 2, -((x[0] - 2) ** 2)], bounds=[(-5, 5)], maximize=[False, True])
    run = solve(problem, how)
    assert run.converged.all() and (np.abs(run.X - 1) <= 1 + 1e-6).all() and (np.abs(run.F[:, 1] + 2) <= 2 + 1e-5).all()
    np.testing.assert_allclose(run.F, problem.evaluate(run.X))
    np.testing.assert_allclose(run.plot().collections[0].get_offsets(), run.F)


# Degenerate problems


@every
@pytest.mark.parametrize(
    "fun",
    [
        lambda x: (x - 0.5) @ (x - 0.5),
        lambda x: [(x - 0.5) @ (x - 0.5)] * 2,
        lambda x: [3.0, (x - 0.5) @ (x - 0.5)],
        lambda x: [0.0, (x - 0.5) @ (x - 0.5), np.cosh(x - 0.5).sum()],
    ],
    ids=["one objective", "identical", "constant", "no conflict"],
)
def test_a_front_of_one_point(how, fun):
    run = solve(moo.Problem(fun, bounds=[(-1, 3)] * 2), how)
    assert run.converged.any() and np.abs(run.X[run.converged] - 0.5).max() < 1e-4
    assert how != "front" or len(run) == 1


@pytest.mark.parametrize("third", [lambda x: 5.0, lambda x: x @ x])
def test_a_redundant_objective(third):
    front = moo.pareto_front(bowls_problem(fun=lambda x: [*bowls(x), third(x)], jac=None), 20)
    assert_solved(front)
    assert len(front) == 20 and np.diff(np.sort(front.X[:, 0])).max() < 0.12


@both
def test_nothing_varies(how):
    assert (solve(moo.Problem(lambda x: [1, 2], bounds=[(0, 1)]), how).status == Status.FLAT).all()


@every
def test_no_iterations(how):
    run = solve(bowls_problem(), how, max_iter=0)
    assert len(run) and (run.nit == 0).all() and (run.status == Status.MAX_ITER).all()


def test_bad_calls():
    problem = bowls_problem()
    for call, cause in [
        (lambda: moo.pareto_front(problem, 0), "n_points"),
        (lambda: moo.pareto_front(problem, 10**9), "at most"),
        (lambda: moo.pareto_front(problem, spacing="wide"), "spacing"),
        (lambda: moo.pareto_front(problem, maxiter=3), "maxiter"),
        (lambda: moo.pareto_front(bowls), "Problem"),
        (lambda: moo.minimize(problem, "nsga2"), "gcgmmo"),
        (lambda: moo.minimize(problem, moo.MGDA), "instance"),
        (lambda: moo.minimize(problem, "mgda", x0=[0, 0], n_starts=3), "not both"),
        (lambda: moo.minimize(problem, "mgda", n_starts=10**12), "exceed"),
        (lambda: moo.minimize(problem, "mgda", seed=None), "seed"),
        (lambda: moo.minimize(problem, "mgda", max_eval=5), "max_eval"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            call()
