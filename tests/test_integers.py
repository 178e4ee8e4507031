"""Integer and mixed problems, against enumeration."""

import numpy as np
import pytest
from pymoo.core.problem import ElementwiseProblem
from pymoo.core.variable import Binary, Choice, Integer, Real
from scipy.optimize import LinearConstraint

import moosolve as moo
from benchmarks import designs
from benchmarks.quality import volumes
from moosolve.pareto import is_nondominated

from .common import assert_same, bowls, bowls_jac


@pytest.mark.parametrize("name", designs.INTEGER)
def test_the_front_is_nearly_exact(name):
    values, bounds, integrality = designs.INTEGER[name]
    is_integer = np.broadcast_to(integrality, len(bounds))

    def checked(X):
        assert (X[:, is_integer] % 1 == 0).all()
        return values(X)

    front = moo.pareto_front(moo.Problem(checked, bounds=bounds, integrality=integrality, vectorized=True))
    exact = designs.enumerated(values, bounds, integrality)
    exact = exact[is_nondominated(exact)]
    found, best = volumes(exact, front.F, exact)
    assert found >= 0.99 * best and front.converged.all() and (front.X[:, is_integer] % 1 == 0).all()

    steps = np.vstack([np.eye(len(bounds))[is_integer] * sign for sign in (1, -1)])
    neighbours = np.clip(front.X[:, None] + steps, *np.transpose(bounds)).reshape(-1, len(bounds))
    assert is_nondominated(np.vstack([front.F, designs.feasible_values(values, neighbours)]))[: len(front)].all()


@pytest.mark.parametrize("jac", [None, bowls_jac, lambda x: bowls_jac(x) * (0, 1, 1)])
def test_converged_is_critical_in_the_continuous_variables(jac):
    front = moo.pareto_front(moo.Problem(bowls, jac, bounds=[(-2.5, 2.5)] * 3, integrality=[1, 0, 0]), 20)
    assert front.converged.all() and set(front.X[:, 0]) == {0, 1}
    np.testing.assert_allclose(front.X[:, 1], front.X[:, 2], atol=1e-5)


@pytest.mark.parametrize("integrality", [[True] * 3, [True, False, False]])
def test_linear_constraints_hold(integrality):
    problem = moo.Problem(
        lambda x: [x @ x, (x - (6, 3, -2)) @ (x - (6, 3, -2))],
        bounds=[(0, 9)] * 3,
        integrality=integrality,
        constraints=LinearConstraint([[1, 1, 1], [1, -1, 0]], [7, -np.inf], [7, 1]),
    )
    front = moo.pareto_front(problem, 10)
    assert front.converged.all() and len(front) > 1 and (front.X[:, 0] % 1 == 0).all()
    assert np.abs(front.X.sum(axis=1) - 7).max() < 1e-7 and (front.X[:, 0] - front.X[:, 1]).max() < 1 + 1e-7


@pytest.mark.parametrize("budget", [None, 4000])
@pytest.mark.parametrize("seed", range(3))
def test_a_nonlinear_equality(seed, budget):
    problem = moo.Problem(lambda x: {"F": bowls(x), "H": x[1] - x[2] ** 2}, bounds=[(-2, 2)] * 3, integrality=[1, 0, 0])
    front = moo.pareto_front(problem, 10, seed=seed, max_eval=budget)
    assert front.converged.all() and len(front) == 10 and (front.X[:, 0] % 1 == 0).all()
    assert front.F.min(axis=0).max() < 1e-6 and np.abs(np.diff(front.F, axis=0)).max() < 1.2


def test_a_front_of_one_point_on_the_simplex():
    front = moo.pareto_front(moo.Problem(bowls, bounds=[(-2, 2)] * 3, integrality=[1, 0, 0], constraints=moo.Simplex()))
    np.testing.assert_allclose(front.X, [[0, 0.5, 0.5]], atol=1e-4)


@pytest.mark.parametrize("budget", [20, 10_000])
def test_a_tiny_space_ends_whatever_the_budget(budget):
    turns = []
    problem = moo.Problem(bowls, bounds=[(0, 1)] * 2, integrality=True)
    front = moo.pareto_front(problem, max_eval=budget, callback=turns.append)
    assert len(turns) < 60
    assert front.nfev == 4 and front.F.tolist() == [[0, 2], [1, 1], [2, 0]] and front.converged.all()


def test_a_mixed_run_resumes_exactly():
    values, bounds, integrality = designs.INTEGER["Shifted bowls, mixed"]
    problem = moo.Problem(values, bounds=bounds, integrality=integrality, vectorized=True)
    moo.pareto_front(problem, 20, max_iter=3).save("run")
    assert_same(moo.pareto_front(problem, 20, resume=moo.load("run")), moo.pareto_front(problem, 20))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bounds": [(0, None)] * 2}, r"x\[0\].*finite bounds"),
        ({"bounds": [(0.2, 0.8)] * 2}, "no whole number"),
        ({"bounds": [(0, 3)] * 3}, "integrality gives 2"),
        ({"bounds": [(0, 3)] * 2, "penalty": moo.L1()}, "penalty"),
        ({"bounds": [(0, 3)] * 2, "constraints": moo.Ball(2)}, "Ball as a NonlinearConstraint"),
        ({"bounds": [(0, 3)] * 2, "integrality": ["int", "real"]}, "for each variable"),
    ],
)
def test_bad_descriptions(options, cause):
    with pytest.raises(ValueError, match=cause):
        moo.Problem(bowls, **{"integrality": [True, False]} | options)


def test_minimize_refuses_them():
    with pytest.raises(ValueError, match=r"integer.*pareto_front"):
        moo.minimize(moo.Problem(bowls, bounds=[(0, 3)] * 2, integrality=True), "mgda")


@pytest.mark.parametrize("vtype", [int, bool])
def test_pymoos_vtype(vtype):
    class Whole(ElementwiseProblem):
        def _evaluate(self, x, out):
            assert x.dtype == vtype
            out["F"] = bowls(1.0 * x)

    front = moo.pareto_front(moo.Problem.from_pymoo(Whole(n_var=3, n_obj=2, xl=0, xu=3, vtype=vtype)))
    assert front.F.tolist() == [[0, 3], [1, 2], [2, 1], [3, 0]]


def test_pymoos_mixed_variables():
    class Mixed(ElementwiseProblem):
        def _evaluate(self, x, out):
            assert (type(x["count"]), type(x["flag"])) == (int, bool)
            waste = {"wood": 1, "steel": 0, "glass": 2}[x["material"]] + x["flag"] + abs(x["count"] - 3)
            out["F"] = [x["size"] + waste, 1 - x["size"] + waste]

    variables = {
        "material": Choice(options=["wood", "steel", "glass"]),
        "flag": Binary(),
        "count": Integer(bounds=(0, 9)),
        "size": Real(bounds=(0, 1)),
    }
    front = moo.pareto_front(moo.Problem.from_pymoo(Mixed(vars=variables, n_obj=2)), 10)
    assert front.converged.all() and (front.X[:, :3] == [1, 0, 3]).all() and np.ptp(front.X[:, 3]) == 1
