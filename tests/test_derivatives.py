"""Derivatives and constraints in the forms that SciPy's and PyTorch's users have them."""

import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.optimize import NonlinearConstraint

import moosolve as moo

from .common import assert_same, both, bowls, bowls_jac, bowls_problem, off_segment, solve


def together(x):
    return bowls(x), bowls_jac(x)


@both
def test_values_and_jacobian_together_give_the_same_run(how):
    assert_same(solve(bowls_problem(fun=together, jac=True), how), solve(bowls_problem(), how))


@pytest.mark.parametrize("vectorized", [False, True])
def test_every_call_of_a_function_with_its_jacobian_is_counted_and_none_is_repeated(vectorized):
    seen = []

    def one(x):
        seen.append(x.tobytes())
        return together(x)

    def many(X):
        return tuple(map(np.array, zip(*map(one, X), strict=True)))

    problem = bowls_problem(5, fun=many if vectorized else one, jac=True, vectorized=vectorized)
    front = moo.pareto_front(problem, 12)
    assert off_segment(front.X).max() < 1e-6
    assert front.nfev == len(seen) == len(set(seen))
    seen.clear()
    moo.pareto_front(problem, 12, max_eval=90)
    assert len(seen) <= 90


def test_a_function_that_returns_no_jacobian_is_named():
    with pytest.raises(TypeError, match=r"pair \(values, Jacobian\)"):
        moo.pareto_front(bowls_problem(jac=True), 5)


def test_a_wrong_jacobian_beside_the_values_is_caught():
    with pytest.raises(ValueError, match="finite differences"):
        moo.pareto_front(bowls_problem(fun=lambda x: (bowls(x), 2 * bowls_jac(x)), jac=True), 5)


def test_a_sparse_jacobian_of_the_objectives_is_taken():
    assert_same(
        solve(bowls_problem(jac=lambda x: sparse.csr_array(bowls_jac(x))), "front"), solve(bowls_problem(), "front")
    )


IN_PYTORCH = {
    "a tensor": {"fun": lambda x: torch.stack([x @ x, (x - 1) @ (x - 1)])},
    "a list": {"fun": lambda x: [x @ x, (x - 1) @ (x - 1)]},
    "functions": {"fun": [lambda x: x @ x, lambda x: ((x - 1) ** 2).sum()]},
    "a branch": {"fun": lambda x: [x @ x if x[0] > 0 else (x**2).sum(), (x - 1) @ (x - 1)]},
    "vectorised": {"fun": lambda X: torch.stack([(X**2).sum(1), ((X - 1) ** 2).sum(1)], 1), "vectorized": True},
}


@both
@pytest.mark.parametrize("options", IN_PYTORCH.values(), ids=IN_PYTORCH)
def test_pytorch_differentiates(how, options):
    problem = bowls_problem(3, jac="torch", **options)
    np.testing.assert_allclose(problem.jacobian([0.1, 0.2, 0.3]), bowls_jac(np.array([0.1, 0.2, 0.3])), rtol=1e-14)
    run = solve(problem, how)
    assert run.converged.all()
    assert off_segment(run.X).max() < 1e-5


def test_pytorch_leaves_a_networks_gradients_alone_and_works_under_no_grad():
    layer = torch.nn.Linear(2, 2).double()
    with torch.no_grad():
        front = moo.pareto_front(bowls_problem(fun=lambda x: [x @ x, (layer(x) ** 2).sum()], jac="torch"), 8)
    assert front.converged.all()
    assert layer.weight.grad is None


def test_pytorch_differentiates_the_constraints_of_a_dict():
    problem = bowls_problem(fun=lambda x: {"F": [x @ x, (x - 1) @ (x - 1)], "H": x[0] - x[1] - 1}, jac="torch")
    front = moo.pareto_front(problem, 8)
    np.testing.assert_allclose(front.X[[0, -1]], [[0.5, -0.5], [1.5, 0.5]], atol=1e-3)


@pytest.mark.parametrize("jac", [None, lambda x, radius: -2 * x])
def test_scipys_dicts_are_constraints(jac):
    inside = {"type": "ineq", "fun": lambda x, radius: radius**2 - x @ x, "args": (1.0,), "jac": jac}
    level = {"type": "eq", "fun": lambda x: x[2] - 0.6}
    front = moo.pareto_front(bowls_problem(3, constraints=[inside, level]), 8)
    assert front.converged.all()
    np.testing.assert_allclose(front.X[[0, -1]], [[0, 0, 0.6], [0.8 / 2**0.5, 0.8 / 2**0.5, 0.6]], atol=1e-3)


def test_one_dict_needs_no_list():
    dict_form = bowls_problem(constraints={"type": "ineq", "fun": lambda x: 1 - x @ x})
    object_form = bowls_problem(constraints=NonlinearConstraint(lambda x: 1 - x @ x, 0, np.inf))
    assert_same(solve(dict_form, "front"), solve(object_form, "front"))


@pytest.mark.parametrize(
    "given", [{"type": "less", "fun": sum}, {"type": "eq"}, {"type": "eq", "fun": sum, "jacobian": 1}]
)
def test_a_bad_dict_is_refused(given):
    with pytest.raises((ValueError, TypeError), match="constraint"):
        bowls_problem(constraints=given)
