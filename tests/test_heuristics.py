"""Each heuristic of the solver and the planners has a test that fails without it. Those of accuracy are elsewhere.

A ceiling on cost counts values and Jacobians, and lies between the cost with the heuristic and without.
"""

import numpy as np
import pytest
from pymoo.problems import get_problem as pymoo_problem
from scipy.optimize import NonlinearConstraint

import moosolve as moo
from benchmarks import variants
from benchmarks.quality import Truth, volumes
from moosolve import Status, sqp
from moosolve.front import rounds
from moosolve.front.aims import Aims
from moosolve.front.archive import Archive, best_rows
from moosolve.front.curve import Curve, CurveState
from moosolve.front.purposes import Purpose
from moosolve.front.surface import Surface, SurfaceState
from moosolve.points import Points
from moosolve.problems import DTLZ2, DTLZ7, JOS4, ZDT3, ZDT4, ZDT6, Fonseca, Hil1
from moosolve.sqp import Curvature, Goals, Role
from moosolve.sqp.curvature import Trust

from .common import bowls, bowls_problem

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # as in a run


def cost(problem, seeds=1, **options):
    fronts = [moo.pareto_front(problem, seed=seed, **options) for seed in range(seeds)]
    assert all(front.converged.all() for front in fronts)
    return sum(front.nfev + front.njev for front in fronts) / seeds


def portfolio(n=60):
    rng = np.random.default_rng(n)
    loadings, own, mean = rng.normal(0.05, 0.06, (n, 5)), rng.uniform(0.005, 0.05, n), rng.normal(0.06, 0.03, n)
    return moo.Problem(
        lambda X: np.column_stack([((X @ loadings) ** 2).sum(axis=1) + X**2 @ own, -X @ mean]),
        lambda X: np.stack([2 * (X @ loadings @ loadings.T + X * own), np.broadcast_to(-mean, X.shape)], axis=1),
        n_var=n,
        constraints=moo.Simplex(),
        vectorized=True,
    )


def log_cosh_fits(n=20):
    rng = np.random.default_rng(n)
    A = rng.standard_normal((2, 3 * n, n)) * np.geomspace(0.3, 9, n) / np.sqrt(n)
    b = np.matvec(A, rng.uniform(-1, 1, (2, n))) + 0.3 * rng.standard_normal((2, 3 * n))
    return moo.Problem(
        lambda x: np.logaddexp(A @ x - b, b - A @ x).sum(axis=1),
        lambda x: np.vecmat(np.tanh(A @ x - b), A),
        bounds=[(-5, 5)] * n,
    )


def boxed_quadratics(n=40):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(2, n, n)) * np.geomspace(1, 30, n) @ np.linalg.qr(rng.normal(size=(2, n, n)))[0]
    centres, H = rng.normal(size=(2, n)), A.mT @ A
    return moo.Problem(
        lambda x: np.vecdot(x - centres, np.matvec(H, x - centres)) / 2,
        lambda x: np.matvec(H, x - centres),
        bounds=[(-1, 1)] * n,
    )


COSTS = {
    "fonseca": (Fonseca(), 3, 1080),
    "jos4": (JOS4(), 3, 760),
    "zdt3": (ZDT3(), 4, 1950),
    "zdt6": (ZDT6(), 3, 14000),
    "hil1": (Hil1(), 4, 3900),
    "ill-conditioned": (variants.ill_conditioned(30, 0)[0], 2, 2400),
    "bent": (variants.variant(JOS4(), 100), 2, 2260),
    "portfolio": (portfolio(), 1, 3480),
    "log-cosh": (log_cosh_fits(), 1, 6900),
    "welded beam": (moo.Problem.from_pymoo(pymoo_problem("welded_beam")), 1, 22000),
}


@pytest.mark.parametrize("name", COSTS)
def test_costs(name):
    problem, seeds, ceiling = COSTS[name]
    assert cost(problem, seeds) <= ceiling


def test_variables_make_up_for_those_that_bounds_stop():
    assert cost(boxed_quadratics(), n_points=20) < 1850


def test_newtons_equation_is_not_solved_beyond_need():
    assert cost(variants.ill_conditioned(150, 0)[0], n_points=10) < 14300


@pytest.mark.parametrize("seed", [43, 58, 80, 88])  # of the first 90, those whose first rounds miss it
def test_the_check_finds_a_last_piece(seed):
    assert moo.pareto_front(ZDT3(), seed=seed).F[-1, 0] > 0.85


@pytest.mark.parametrize("seed", [0, 18])  # the first needs probes past a change of branch, the second the alert
def test_the_better_branch_is_followed(seed):
    problem, truth = variants.two_branches()
    assert truth.miss(moo.pareto_front(problem, spacing="hypervolume", seed=seed).F) < 1.03


def test_a_change_of_branch_starts_the_search_for_better_ones():
    problem, truth = variants.two_branches(3)
    assert max(truth.miss(moo.pareto_front(problem, spacing="hypervolume", seed=seed).F) for seed in range(6)) < 1.05


def test_no_false_gap_is_left_from_a_worse_front():
    truth = Truth.of(ZDT4())
    assert max(truth.miss(moo.pareto_front(ZDT4(), seed=seed).F) for seed in range(4)) < 1.1


@pytest.mark.parametrize(("problem", "ceiling"), [(DTLZ2(), 0.053), (DTLZ7(), 0.0545)], ids=repr)
def test_surfaces_are_covered_evenly(problem, ceiling):
    true = problem.true_front(5000)
    assert np.mean([moo.metrics.igd(moo.pareto_front(problem, seed=seed), true) for seed in range(6)]) < ceiling


def test_stretched_candidates_and_a_second_placing_cover_five_objectives():
    problem = DTLZ7(n_obj=5)
    true = problem.true_front(10_000)
    assert np.mean([moo.metrics.igd(moo.pareto_front(problem, seed=seed), true) for seed in range(12)]) < 0.236


def test_descent_to_the_boundary_adds_hypervolume():
    problem = DTLZ7(n_obj=5)
    true = problem.true_front(10_000)
    fronts = [moo.pareto_front(problem, spacing="hypervolume", seed=seed) for seed in range(4)]
    assert np.mean([volumes(true, front.F)[0] for front in fronts]) > 0.5697


def test_crossed_candidates_cover_a_surface_that_is_mostly_flat():
    problem = moo.Problem.from_pymoo(pymoo_problem("dtlz4"))
    true = DTLZ2().true_front(5000)
    assert max(moo.metrics.igd(moo.pareto_front(problem, seed=seed), true) for seed in range(4, 8)) < 0.07


def test_inequalities_are_met_exactly():
    outside = NonlinearConstraint(lambda x: x @ x, 1, np.inf)
    assert moo.pareto_front(moo.Problem(lambda x: x, bounds=[(0, 2)] * 2, constraints=outside)).violation.max() == 0


def test_the_update_of_a_hessian_meets_the_secant_equation():
    rng = np.random.default_rng(0)
    s, changes = rng.normal(size=(3, 4)), rng.normal(size=(3, 2, 4))
    model = Curvature(np.ones(3), np.full(3, Trust.HESSIAN), np.zeros((3, 2, 4, 4)) + np.eye(4))
    updated = model.updated(s, changes, np.ones((3, 2)), np.ones(3, bool))
    np.testing.assert_allclose(np.matvec(updated.hessians, s[:, None]), changes)
    assert (updated.trust == Trust.NONE).all()


def under_way(problem, X, label, **settings):
    model = problem.model()
    return model, sqp.begin(model, Goals.new(np.array(X, float), model.m, label=label, **settings), np.ones(model.m))


def test_an_infeasible_end_is_restored():
    problem = bowls_problem(constraints=NonlinearConstraint(lambda x: x[0], 2, np.inf))
    model, iterates = under_way(problem, [[1, 1]], 0)
    retried = sqp.conclude(model, iterates, 1e-6)[1]
    np.testing.assert_allclose(
        sqp.move(model, sqp.examine(model, retried.replace(radius=np.ones(1)), 1e-6)).X, [[2, 1]]
    )


def steep_wall():
    """Descent from 0.5 heads for 10, through a constraint that is slack in its linearisation."""
    wall = NonlinearConstraint(lambda x: x[0] ** 8, -np.inf, 1)
    return under_way(moo.Problem(lambda x: [-x[0], -x[0]], bounds=[(0, 10)], constraints=wall), [[0.5]], 0, radius=1.0)


def test_a_constraint_without_a_multiplier_is_not_violated_for_free():
    model, iterates = steep_wall()
    assert 0.5 < sqp.move(model, sqp.examine(model, iterates, 1e-6)).X[0, 0] <= 1


def test_a_penalty_parameter_falls_slowly():
    model, iterates = steep_wall()
    least = sqp.move(model, sqp.examine(model, iterates, 1e-6)).penalty
    after = sqp.move(model, sqp.examine(model, iterates.replace(penalty=8 * least), 1e-6)).penalty
    assert after.max() > 2 * least.max() > 0


def test_goals_that_crawl_along_a_curved_kink_stop_sooner():
    model = moo.Problem(lambda x: [x @ x + 10 * abs(x[0] ** 2 + x[1] - 1)] * 2, bounds=[(-2, 2)] * 3).model()
    goals = Goals.new(np.random.default_rng(0).uniform(-2, 2, (20, 3)), 2)
    assert sqp.solve(model, goals, np.ones(2), 1e-6).points.nit.sum() < 745


def test_a_long_shot_is_given_up_in_the_end():
    model, iterates = under_way(bowls_problem(), [[3, -2]], Purpose.PROBE)
    late = rounds.Round((iterates.replace(nit=np.array([30])),), may_straggle=-1)
    assert rounds.stepped(late, model, 1e-6, np.empty((0, 2)))[1]


def test_a_round_that_is_mostly_stuck_ends():
    model, iterates = under_way(bowls_problem(), [[3, -2]], Purpose.END)
    assert rounds.stepped(rounds.Round((iterates,), stuck=20), model, 1e-6, np.empty((0, 2)))[1]


def straight_front(k=41):
    s = np.linspace(0, 1, k)
    points = Points.new(s[:, None], np.column_stack([s, 1 - s]))
    points.status[:] = Status.CONVERGED
    return points


def test_a_proven_point_outlasts_one_that_beats_it_by_a_hair():
    points = straight_front(3).take(np.array([0, 1, 1, 2]))
    points.F[1] -= 1e-7
    points.status[1] = Status.STALLED
    model = moo.Problem(lambda x: [x[0], 1 - x[0]], bounds=[(0, 1)]).model()
    assert best_rows(points, model, np.zeros(2), np.ones(2)).tolist() == [0, 2, 3]


def test_a_proven_neighbour_stands_in():
    points = straight_front(401)
    points.status[200] = Status.STALLED
    assert 200 not in Curve(Archive.of(points), CurveState(), "even").choose(5)


def flat_surface(thickness=1.0):
    """200 proven points of the plane f1 + f2 + f3 / thickness = 1, whose x are their first two values."""
    F = np.random.default_rng(0).dirichlet(np.ones(3), 200) * [1, 1, thickness]
    points = Points.new(F[:, :2].copy(), F)
    points.status[:] = Status.CONVERGED
    return points


def surface_of(points):
    return Surface(Archive.of(points), SurfaceState(), "even", np.zeros(3))


def test_proven_points_of_a_surface_stand_in():
    points = flat_surface()
    inner = np.setdiff1d(surface_of(points).choose(20), points.F.argmin(axis=0))
    points.status[inner] = Status.STALLED
    assert not np.isin(surface_of(points).choose(20), inner).any()


def test_a_range_widens_when_a_candidate_lies_far_outside_it():
    """The third objective is all but zero on the known part, and large where the first is negative."""
    model = moo.Problem(lambda x: [x[0], x[1], max(-x[0], 0)], bounds=[(-1, 1)] * 2).model()
    span = surface_of(flat_surface(1e-9)).plan(20, model, np.random.default_rng(0))[2]
    assert span[2] > 0.1


def reviewed(aim, **goal):
    """The missed aims that are left after one goal has converged, on the front of `bowls` between its ends."""
    model = bowls_problem().model()
    X = np.array([[0.0, 0], [1, 1]])
    ends = Points.new(X, np.array([bowls(x) for x in X]))
    curve = Curve(Archive.of(ends), CurveState(Aims(np.array([aim]), np.full(1, 1e-3), np.zeros(1, bool))), "even")
    outcomes = sqp.solve(model, Goals.new(X[:1] + 0.1, 2, **goal), curve.span, 1e-6)
    after = Archive.of(Points.join([ends.take(np.arange(1)), outcomes.points, ends.take(np.arange(1, 2))]))
    return len(curve.review(outcomes, after).missed.F)


def test_an_edge_that_runs_across_a_gap_clears_it():
    assert reviewed([0.5, 0.5], role=[Role.LIMIT, Role.MINIMISE], reference=[1.9999, 1.9999], label=Purpose.EDGE) == 0


def test_an_aim_that_the_front_has_left_behind_is_forgotten():
    assert reviewed([1.5, 1], reference=[0, 0], label=Purpose.POLISH) == 0
    assert reviewed([1, 0.3], reference=[0, 0], label=Purpose.POLISH) == 1
