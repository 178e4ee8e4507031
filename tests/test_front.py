import numpy as np
import pytest
from scipy.optimize import LinearConstraint, NonlinearConstraint

import moosolve as moo
from benchmarks import variants
from benchmarks.quality import Truth
from moosolve.metrics import igd
from moosolve.pareto import is_nondominated
from moosolve.problems import DTLZ2, DTLZ7, FDS, JOS2, JOS4, ZDT3, ZDT4, ZDT6, Fonseca, Kursawe, Lov1, Viennet

five = pytest.mark.parametrize("problem", [Lov1(), JOS2(), JOS4(), ZDT3(), Fonseca()], ids=repr)


def assert_whole(front, k=100):
    assert len(np.unique(front.F, axis=0)) == k and front.converged.all() and is_nondominated(front).all()


@five
@pytest.mark.parametrize("spacing", ["even", "hypervolume"])
def test_the_five_problems(problem, spacing):
    truth = Truth.of(problem)
    most = {"even": (1.2, 1.22), "hypervolume": (1.04, 1.11)}[spacing][isinstance(problem, ZDT3)]
    for seed in range(3):
        front = moo.pareto_front(problem, spacing=spacing, seed=seed)
        assert_whole(front)
        assert truth.miss(front.F) <= most and truth.distance(front.F) < 1e-6
        assert spacing != "even" or truth.end_distance(front.F) < 1e-3
        assert front.nfev <= 2500 and front.njev <= 2000
        np.testing.assert_array_equal(front.F, problem.evaluate(front.X))


@five
def test_units_differences_and_bends(problem):
    truth = Truth.of(problem)
    plain, (scaled, unit) = truth.miss(moo.pareto_front(problem).F), variants.rescaled(problem, 0)
    assert truth.miss(moo.pareto_front(scaled).F / unit) == pytest.approx(plain, rel=0.02)
    assert truth.miss(moo.pareto_front(moo.Problem(problem.values, bounds=problem.bounds, vectorized=True)).F) <= 1.25
    assert truth.miss(moo.pareto_front(variants.variant(problem, 0), spacing="hypervolume").F) <= 1.15


@pytest.mark.parametrize(
    "make",
    [
        lambda: variants.ill_conditioned(20, 0),
        lambda: variants.ill_conditioned(8, 1, bounds=None),
        variants.two_branches,
        lambda: variants.winding(10),
        *(lambda p=p: (p, Truth.of(p)) for p in (Fonseca(30), ZDT4(), ZDT6(), JOS4(1000))),
    ],
    ids=["ill-conditioned", "unbounded", "branches", "winding", "plateau", "local fronts", "many-to-one", "large"],
)
def test_hard_problems(make):
    problem, truth = make()
    front = moo.pareto_front(problem, spacing="hypervolume")
    assert_whole(front)
    assert truth.miss(front.F) <= 1.15


def test_even_means_even():
    front = moo.pareto_front(Fonseca(), 37)
    steps = np.linalg.norm(np.diff(front.F, axis=0), axis=1)
    assert steps.max() < 1.25 * steps.min()


def test_cusps():
    front = moo.pareto_front(Kursawe())
    assert_whole(front)
    assert front.F[0] == pytest.approx([-20, 0], abs=1e-6) and front.F[-1, 1] == pytest.approx(-11.627, abs=1e-3)


@pytest.mark.parametrize("n_points", [1, 2, 3, 7, 10, 400])
def test_any_number_of_points(n_points):
    front = moo.pareto_front(ZDT3(), n_points)
    assert_whole(front, n_points)
    assert n_points == 1 or front.F.min(axis=0) == pytest.approx([0, -0.773369], abs=1e-6)


@pytest.mark.parametrize("m", [3, 5, 10])
@pytest.mark.parametrize("spacing", ["even", "hypervolume"])
def test_spheres(m, spacing):
    front = moo.pareto_front(DTLZ2(n_obj=m), spacing=spacing)
    assert_whole(front)
    assert np.abs(np.linalg.norm(front.F, axis=1) - 1).max() < 1e-6 and front.F.min(axis=0).max() < 1e-6
    assert m > 3 or spacing != "even" or igd(front, DTLZ2().true_front(5000)) < 0.056


@pytest.mark.parametrize("problem", [DTLZ7(), FDS(), Viennet()], ids=repr)
def test_other_surfaces(problem):
    front = moo.pareto_front(problem, 60)
    assert_whole(front, 60)
    alone = moo.minimize(problem, moo.WeightedSum(weights=np.eye(3).repeat(20, axis=0)))
    assert (front.F.min(axis=0) <= alone.F.min(axis=0) + 1e-6).all()
    if isinstance(problem, DTLZ7):
        assert len(np.unique(front.F[:, :2] > 0.5, axis=0)) == 4


def test_a_front_of_separate_points_says_so():
    def values(x):
        return np.array([x[0], -x[0]]) + 20 * np.sin(np.pi * x[0]) ** 2

    front = moo.pareto_front(moo.Problem(values, bounds=[(0, 3)]), 1000)
    assert front.converged.all() and is_nondominated(front).all()
    assert set(front.X[:, 0].round()) == {0, 1, 2, 3}
    single = moo.pareto_front(moo.Problem(lambda x: [x @ x, 2 * x @ x + 1], bounds=[(-1, 2)] * 3))
    assert len(single) == 1 and single.converged[0] and "fewer than the 100" in single.message


def test_warm_starts():
    def values(x):  # a needle that random starts miss
        return [x[0], 2 - x[0] + (x[1] - 0.2) ** 2 - np.exp(-(((x[1] - 0.9) / 1e-3) ** 2))]

    problem = moo.Problem(values, bounds=[(0, 1)] * 2)
    front = moo.pareto_front(problem, 20, x0=[[0.5, 0.9005]])
    np.testing.assert_allclose(front.F.sum(axis=1), 1.49, atol=1e-6)
    np.testing.assert_allclose(moo.pareto_front(problem, 30, x0=front).F.sum(axis=1), 1.49, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_fast_decay_keeps_its_useful_part(seed):
    front = moo.pareto_front(
        moo.Problem(lambda x: [x[0] + 2 * x[1], np.exp(-x.sum())], bounds=[(0, 1000)] * 2), seed=seed
    )
    assert_whole(front)
    assert front.F[0] == pytest.approx([0, 1]) and front.F[-1, 1] < 1e-6 and np.abs(np.diff(front.F[:, 1])).max() < 0.03


@pytest.mark.parametrize(
    ("fun", "error"),
    [
        (lambda x: [x[0] ** 2, (x[0] - 1) ** 2, (x[1] - 0.3) ** 2], lambda X: X[:, 1] - 0.3),
        (lambda x: [x[0], 1 - x[0], x[1]], lambda X: X[:, 1] + 2),
        (lambda x: [*x**2, *(x - 1) ** 2], lambda X: X - np.clip(X, 0, 1)),
    ],
)
def test_no_weakly_optimal_sheet(fun, error):
    front = moo.pareto_front(moo.Problem(fun, bounds=[(-2, 2)] * 2), 40)
    assert_whole(front, 40)
    assert np.abs(error(front.X)).max() < 1e-3
    assert np.diff(np.sort(front.X[:, 0])).max() < 0.2 * np.ptp(front.X[:, 0])


@pytest.mark.parametrize(
    "constraint", [LinearConstraint([[1, 1, 0]], 0), NonlinearConstraint(lambda x: x[0] + x[1], 0, 9)]
)
def test_no_weakly_optimal_end_on_a_constraint(constraint):
    def fun(x):
        return [x[0] + x[1], (x - (1, 0, 0.5)) @ (x - (1, 0, 0.5))]

    for seed in range(3):
        front = moo.pareto_front(moo.Problem(fun, bounds=[(-2, 2)] * 3, constraints=constraint), 10, seed=seed)
        assert front.F[0] == pytest.approx([0, 0.5], abs=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_an_objective_that_is_flat_over_most_of_the_box_still_spans_the_front(seed):
    def octant(X):  # DTLZ4: the unit sphere, with both angles near 0 almost everywhere
        a, b = (X[:, :2] ** 100 * np.pi / 2).T
        radius = 1 + ((X[:, 2:] - 0.5) ** 2).sum(axis=1, keepdims=True)
        return radius * np.column_stack([np.cos(a) * np.cos(b), np.cos(a) * np.sin(b), np.sin(a)])

    F = moo.pareto_front(moo.Problem(octant, bounds=[(0, 1)] * 10, vectorized=True), seed=seed).F
    np.testing.assert_allclose(np.linalg.norm(F, axis=1), 1, atol=1e-6)
    assert (F.max(axis=0) > 0.95).all() and (F.min(axis=1) > 0.02).sum() > 50


def test_curvature_is_handed_along_the_front():
    assert moo.pareto_front(variants.ill_conditioned(30, 0)[0]).njev <= 2000


def test_few_points_cost_little():
    problem = moo.Problem(lambda x: np.cosh(x - [[0.0] * 5, np.arange(5) / 4]) @ np.arange(1, 6), bounds=[(-2, 2)] * 5)
    few, many = (moo.pareto_front(problem, k).nfev for k in (2, 100))
    assert few < many / 2


def test_the_search_ends_on_a_surface_with_ragged_edges():
    for seed in range(3):
        assert moo.pareto_front(DTLZ7(n_obj=5), seed=seed).message == "100 of 100 points converged."
