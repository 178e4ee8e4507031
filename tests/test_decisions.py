"""Targets, limits and single points, against closed forms, enumeration and SLSQP."""

import runpy

import cvxpy as cp
import numpy as np
import pytest

import moosolve as moo
from benchmarks import applications, designs
from benchmarks.decisions import slsqp
from moosolve import Status
from moosolve.cli import main
from moosolve.problems import DTLZ2, DTLZ7, ZDT1, ZDT2, ZDT3, ZDT4, ZDT6

from .common import ROOT, assert_even, assert_same, bowls, bowls_problem

values, bounds = designs.SMOOTH["I-beam"]
BEAM = moo.Problem(values, bounds=bounds, names=["area", "deflection"], vectorized=True)


@pytest.fixture(scope="module")
def beam_front():
    return moo.pareto_front(BEAM, 50)


def on_bowls(first):
    """The second value on the front of `bowls_problem` where the first is so large."""
    return 2 * (1 - np.sqrt(first / 2)) ** 2


# Targets


def test_a_far_end_does_not_decide_a_target(beam_front):
    area, deflection = beam_front.F[beam_front.compromise(target=[150, 0.03])]
    assert max(area / 150, deflection / 0.03) < 1.15
    near = beam_front[(beam_front.F[:, 1] < 1) | (beam_front.F[:, 0] == beam_front.F[:, 0].min())]
    assert near.F[near.compromise(target={"deflection": 0.03, "area": 150})].tolist() == [area, deflection]


@pytest.mark.parametrize("target", [[None, 0.02], {"deflection": 0.02}, {1: 0.02}])
def test_objectives_without_a_hope_are_best_once_the_hopes_are_met(beam_front, target):
    assert beam_front.compromise(target=target) == np.flatnonzero(beam_front.F[:, 1] <= 0.02)[0]


def test_a_hope_that_cannot_be_met_gives_the_nearest_row(beam_front):
    assert beam_front.compromise(target=[None, 0.001]) == 49
    assert beam_front.compromise(target=[None, None]) == beam_front.compromise()
    assert beam_front.compromise(target=beam_front.F.min(axis=0)) == beam_front.compromise()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"limits": {"mass": (None, 1)}}, "one of 'area', 'deflection'"),
        ({"limits": {"area": 100}}, "must be a pair"),
        ({"limits": {"area": (200, 100)}}, "lower comes first"),
        ({"limits": {"area": (np.nan, 100)}}, "hold no value"),
        ({"limits": {0: (None, 1), "area": (None, 2)}}, "twice"),
        ({"limits": [(None, 1)]}, "1 entries, but there are 2"),
        ({"weights": [0, 0]}, "not all zero"),
        ({"target": [1, "a"]}, "real numbers"),
    ],
)
def test_bad_wishes_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        moo.pareto_point(BEAM, **given)


# One point


@pytest.mark.parametrize("name", ["I-beam", "Four-bar truss", "Welded beam", "Batch reactor, m = 3"])
def test_a_point_under_limits_agrees_with_slsqp(name):
    values, bounds = designs.SMOOTH[name]
    problem = moo.Problem(values, bounds=bounds, vectorized=True)
    front = moo.pareto_front(problem, 50)
    span = np.ptp(front.F, axis=0)
    level = (front.F[25] + 0.002 * span)[1:]
    least, evaluations = slsqp(values, bounds, level, span)
    cold, warm = (moo.pareto_point(problem, limits=[None, *((None, f) for f in level)], x0=x0) for x0 in (None, front))
    for point in (cold, warm):
        assert point.message == "1 of 1 points converged."
        assert point.F[0, 0] == pytest.approx(least, rel=1e-6)
        assert (point.F[0, 1:] <= level).all()
    assert cold.nfev < 4 * evaluations
    assert warm.nfev < cold.nfev / 2


@pytest.mark.parametrize(
    ("wishes", "first"),
    [
        ({}, 0.5),
        ({"weights": [4, 1]}, 2 / 9),
        ({"weights": {"f2": 1}}, 2),
        ({"target": [0.1, 0.4]}, 2 / 9),
        ({"target": {"f1": 0.3}}, 0.3),
        ({"limits": {0: (None, 0.3)}}, 0.3),
        ({"limits": {0: (0.3, 0.3)}}, 0.3),
        ({"limits": {0: (None, 5)}}, 2),
        ({"weights": [1, 1], "limits": {0: (None, 0.3)}}, 0.3),
        ({"weights": [1, 1], "limits": {0: (None, 0.9)}}, 0.5),
        ({"weights": [1, 1], "limits": {0: (0.9, None)}}, 0.9),
        ({"weights": [1, 0], "limits": {0: (0.9, None)}}, 0.9),
    ],
)
@pytest.mark.parametrize("from_a_front", [False, True])
def test_each_kind_of_wish_has_its_closed_form(wishes, first, from_a_front):
    problem = bowls_problem()
    point = moo.pareto_point(problem, **wishes, x0=moo.pareto_front(problem, 10) if from_a_front else None)
    assert point.converged.all()
    np.testing.assert_allclose(point.F, [[first, on_bowls(first)]], atol=1e-6)
    assert point.tradeoff()[0] == pytest.approx(1 - np.sqrt(2 / first), abs=1e-4)


def test_limits_are_in_the_users_signs():
    can = moo.Problem(
        lambda x: [2 * np.pi * x[0] * x.sum(), np.pi * x[0] ** 2 * x[1]],
        bounds=[(1, 6), (2, 15)],
        names=["surface", "volume"],
        maximize=[False, True],
    )
    point = moo.pareto_point(can, limits={"volume": (330, None)})
    assert point.F[0, 1] >= 330
    np.testing.assert_allclose(point.X[0], (330 / 2 / np.pi) ** (1 / 3) * np.array([1, 2]), rtol=1e-5)
    np.testing.assert_allclose(moo.pareto_front(can, 5, limits={"volume": (250, 500)}).F[[0, -1], 1], [250, 500], 1e-4)


@pytest.mark.parametrize("solver", [moo.pareto_point, moo.pareto_front])
@pytest.mark.parametrize(("limits", "nearest"), [({1: (None, -1)}, [2, 0]), ([(None, 0.2), (None, 0.2)], [0.5, 0.5])])
def test_limits_that_cannot_be_met_give_the_nearest_point(solver, limits, nearest):
    result = solver(bowls_problem(), limits=limits)
    assert result.status.tolist() == [Status.INFEASIBLE]
    assert "within the limits" in result.message
    np.testing.assert_allclose(result.F[0], nearest, atol=0.1)
    assert result.F[0, 1] == pytest.approx(on_bowls(result.F[0, 0]), abs=1e-5)
    assert result.violation[0] >= 0.3 - 1e-6


@pytest.mark.parametrize(("problem", "most"), [(ZDT3(), 0.55), (ZDT3(), 0.83), (ZDT4(), 0.4), (ZDT6(), 0.7)])
def test_a_point_is_not_left_on_a_local_front(problem, most):
    truth = problem.true_front(20_000)
    point = moo.pareto_point(problem, limits={0: (None, most)})
    assert point.F[0, 1] == pytest.approx(truth[truth[:, 0] <= most, 1].min(), abs=2e-3)


@pytest.mark.parametrize(
    ("problem", "wishes", "expected"),
    [
        (DTLZ2(), {}, [3**-0.5] * 3),
        (ZDT2(), {"weights": [2, 1]}, [2**0.5 - 1, 2 * 2**0.5 - 2]),
        (ZDT2(), {"weights": [1, 10], "limits": [(None, 0.8), (0.6, None)]}, [0.4**0.5, 0.6]),
    ],
)
def test_a_point_is_not_left_at_an_end_of_a_concave_front(problem, wishes, expected):
    np.testing.assert_allclose(moo.pareto_point(problem, **wishes).F[0], expected, atol=2e-3)


def test_a_point_is_on_the_best_patch_of_a_surface():
    truth = DTLZ7().true_front(20_000)
    least = truth[(truth[:, 1:] <= (0.7, 4.5)).all(axis=1), 0].min()
    found = [moo.pareto_point(DTLZ7(), limits=[None, (None, 0.7), (None, 4.5)], seed=seed) for seed in range(5)]
    assert sum(point.F[0, 0] <= least for point in found) >= 4  # only a sliver of that patch is within the limits


def test_weights_mean_what_they_do_on_a_front_whose_end_could_be_weakly_optimal():
    values, bounds = designs.SMOOTH["Disc brake"]
    problem = moo.Problem(values, bounds=bounds, vectorized=True)
    exact = moo.pareto_point(problem, x0=moo.pareto_front(problem, 10))
    np.testing.assert_allclose(moo.pareto_point(problem).F, exact.F, rtol=1e-4)


def test_a_point_is_found_beyond_an_undefined_stretch():
    problem = bowls_problem(1, fun=lambda x: None if 0.4 < x[0] < 0.6 else bowls(x), jac=None, bounds=[(0, 1)])
    assert moo.pareto_point(problem, limits={0: (None, 0.37)}).F[0, 0] == pytest.approx(0.37)


@pytest.mark.parametrize("solver", [moo.pareto_point, moo.pareto_front])
@pytest.mark.parametrize(("limits", "first"), [((0.7, 0.7), 0.7), ((None, 0), 0)])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_limits_that_leave_no_room_are_met_whatever_the_offset(solver, limits, first, offset):
    problem = bowls_problem(fun=lambda x: bowls(x) + offset)
    result = solver(problem, limits={0: [end if end is None else end + offset for end in limits]})
    assert result.converged.tolist() == [True]
    assert result.F[0, 0] - offset == pytest.approx(first, abs=1e-5)


def test_a_part_of_a_front_does_not_give_the_ranges():
    problem = bowls_problem()
    for part in (moo.pareto_front(problem, 20)[:5], moo.pareto_front(problem, 5, limits={0: (1, None)})):
        np.testing.assert_allclose(moo.pareto_point(problem, x0=part).F, 0.5, atol=1e-6)


def test_a_point_of_an_integer_problem_is_the_one_that_enumeration_finds():
    values, bounds, integrality = designs.INTEGER["Redundancy"]
    every = designs.enumerated(values, bounds, integrality)
    point = moo.pareto_point(
        moo.Problem(values, bounds=bounds, integrality=True, vectorized=True), limits={1: (0, 200)}
    )
    assert point.F[0, 0] == every[every[:, 1] <= 200, 0].min()


def test_a_point_of_a_kinked_problem():
    point = moo.pareto_point(
        bowls_problem(3, fun=lambda x: [np.abs(x).max(), np.abs(x - 1).sum()], jac=None), weights=[1, 1]
    )
    np.testing.assert_allclose(point.F[0], [0.5, 1.5], atol=0.02)


@pytest.mark.parametrize("in_cvxpy", [False, True])
def test_a_point_of_a_large_problem_agrees_with_cvxpy(in_cvxpy):
    case = applications.schedule()
    (cost, emission), rules = case.in_cvxpy()
    problem = moo.Problem.from_cvxpy([cp.Minimize(cost), cp.Minimize(emission)], rules) if in_cvxpy else case.problem()
    point = moo.pareto_point(problem, limits={1: (None, 25_000)})
    limit = emission <= 25_000
    assert point.F[0, 0] == pytest.approx(cp.Problem(cp.Minimize(cost), [*rules, limit]).solve(), rel=1e-6)
    assert point.tradeoff(0, 1)[0] == pytest.approx(-limit.dual_value, rel=1e-3)


def test_whole_numbers_may_meet_a_limit_exactly():
    x = cp.Variable(3, integer=True)
    problem = moo.Problem.from_cvxpy([cp.Minimize(x @ [2, 3, 4]), cp.Maximize(x @ [3, 5, 7])], [x >= 0, x <= 2])
    assert moo.pareto_point(problem, limits={0: (None, 8)}).F.tolist() == [[8, 14]]
    assert moo.pareto_front(problem, 20, limits={0: (4, 8)}).F[:, 0].tolist() == [4, 5, 6, 7, 8]


def test_a_front_of_another_problem_only_gives_starts():
    other = moo.pareto_front(bowls_problem(fun=lambda x: bowls(x) * [1, 100] + 1, jac=None), 10)
    np.testing.assert_allclose(moo.pareto_point(bowls_problem(), x0=other).F, 0.5, atol=1e-6)


@pytest.mark.parametrize("most", [20, 45, 80])
def test_a_point_keeps_to_its_budget(most):
    point = moo.pareto_point(BEAM, limits={1: (None, 0.02)}, max_eval=most)
    assert point.nfev <= most
    assert point.status.tolist() == [Status.MAX_EVAL]
    np.testing.assert_array_equal(BEAM.evaluate(point.X), point.F)


# Fronts within limits


@pytest.mark.parametrize(
    ("limits", "first"),
    [
        ({0: (None, 0.5)}, (0, 0.5)),
        ({0: (0.5, None)}, (0.5, 2)),
        ({1: (None, 0.5)}, (0.5, 2)),
        ({0: (0.5, 0.501)}, (0.5, 0.501)),
        ({0: (0.125, None), 1: (0.125, None)}, (0.125, 1.125)),
        ({0: (-1, 9), 1: None}, (0, 2)),
    ],
)
@pytest.mark.parametrize("options", [{}, {"jac": None}])
def test_a_front_fills_its_limits(limits, first, options):
    front = moo.pareto_front(bowls_problem(**options), 20, limits=limits)
    assert front.message == "20 of 20 points converged."
    for i, pair in limits.items():
        low, high = np.array(pair or (None, None), float)
        assert not ((front.F[:, i] < low) | (front.F[:, i] > high)).any()
    np.testing.assert_allclose(front.F[[0, -1], 0], first, atol=1e-4 * np.ptp(first))
    np.testing.assert_allclose(front.F[:, 1], on_bowls(front.F[:, 0]), atol=1e-6)
    assert_even(front.F)


def test_limits_cost_less_than_the_whole_front(beam_front):
    stiff = moo.pareto_front(BEAM, 50, limits={"area": (None, 300), "deflection": (None, 0.05)})
    assert stiff.converged.sum() == 50
    assert stiff.nfev < beam_front.nfev
    np.testing.assert_allclose(stiff.F.max(axis=0), [300, 0.05], rtol=1e-4)


@pytest.mark.parametrize(
    ("problem", "i", "low", "high"), [(ZDT3(), 0, 0.3, 0.7), (ZDT3(), 1, -0.17, 0.04), (ZDT6(), 1, 0, 0.72)]
)
def test_limits_pick_a_part_of_the_true_front_and_make_no_new_one(problem, i, low, high):
    truth = problem.true_front(5000)
    part = truth[(truth[:, i] >= low) & (truth[:, i] <= high)]
    for seed in range(3):
        front = moo.pareto_front(problem, 30, limits={i: (low, high)}, seed=seed)
        distances = np.linalg.norm(part[:, None] - front.F, axis=2)
        assert distances.min(axis=0).max() < 5e-3
        assert distances.min(axis=1).max() < 0.04


def test_a_surface_reaches_its_limits():
    front = moo.pareto_front(DTLZ2(), 40, limits={0: (0.3, None), 2: (None, 0.5)})
    assert front.message == "40 of 40 points converged."
    assert 0.3 <= front.F[:, 0].min() < 0.3001 and 0.4999 < front.F[:, 2].max() <= 0.5
    np.testing.assert_allclose(np.linalg.norm(front.F, axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("high", [0.5, 0.52])
def test_a_thin_slice_of_a_surface_is_covered(high):
    front = moo.pareto_front(DTLZ2(), 30, limits={0: (0.5, high)})
    angles = np.sort(np.arctan2(*front.F[:, 1:].T))
    assert np.diff([0, *angles, np.pi / 2]).max() < 0.4
    assert 0.5 - 1e-5 < front.F[:, 0].min() <= front.F[:, 0].max() < high + 1e-5


def test_limits_hold_for_an_objective_that_is_a_penalty():
    lasso = runpy.run_path(str(ROOT / "problems" / "lasso.py"))["problem"]
    size = moo.pareto_front(lasso, 10, limits={1: (1, 2)}).F[:, 1]
    assert 1 <= size.min() < 1.001 and 1.999 < size.max() <= 2


def test_a_limited_run_resumes_exactly_and_only_with_its_limits(tmp_path):
    limits = {0: (0.2, 0.6)}
    moo.pareto_front(ZDT1(), 12, limits=limits, max_iter=1).save(tmp_path / "run.npz")
    early = moo.load(tmp_path / "run.npz")
    assert_same(moo.pareto_front(ZDT1(), 12, limits=limits, resume=early), moo.pareto_front(ZDT1(), 12, limits=limits))
    with pytest.raises(ValueError, match="other limits"):
        moo.pareto_front(ZDT1(), 12, resume=early)


@pytest.mark.parametrize("limits", [["f1=0.2:0.5"], ["0=0.2:", "f1 <= 0.5"], ["f1>=0.2", "f1<0.5"]])
def test_limits_on_the_command_line(limits, tmp_path):
    options = [word for each in limits for word in ("--limit", each)]
    assert main(["solve", "zdt1", "--points", "5", *options, "--save", str(tmp_path / "a.npz")]) == 0
    np.testing.assert_allclose(moo.load(tmp_path / "a.npz").F[[0, -1], 0], [0.2, 0.5], atol=1e-5)


@pytest.mark.parametrize(
    ("limit", "status", "text"), [("f1=0.5", 2, "LOW:HIGH"), ("g=:1", 2, "'f1'"), ("f1<-1", 1, "nearest")]
)
def test_bad_limits_on_the_command_line(limit, status, text, capsys):
    assert main(["solve", "zdt1", "--limit", limit]) == status
    assert text in "".join(capsys.readouterr())


# Merging


def test_merging_keeps_every_row_and_the_names(tmp_path):
    problem = bowls_problem(variable_names=["=a", "b"])
    parts = [moo.pareto_front(problem, 5), moo.minimize(bowls_problem(), "mgda", n_starts=3, max_iter=0)]
    moo.merge(parts).save(tmp_path / "all.npz")
    merged = moo.load(tmp_path / "all.npz")
    assert_same(merged[:5], parts[0])
    assert_same(merged[5:], parts[1])
    assert (merged.nfev, merged.variable_names) == (sum(part.nfev for part in parts), ("=a", "b"))
    assert merged.message.startswith("5 of 8 points converged.")
    merged.to_csv(tmp_path / "all.csv")
    assert (tmp_path / "all.csv").read_text().startswith("f1,f2,'=a,b,")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"names": ["a", "b"]}, "objectives"), ({"n": 3}, "numbers of variables"), ({"maximize": [0, 1]}, "maximised")],
)
def test_unlike_results_are_not_merged(options, message):
    parts = [moo.minimize(bowls_problem(**each), "mgda", n_starts=2, max_iter=0) for each in ({}, options)]
    with pytest.raises(ValueError, match=message):
        moo.merge(parts)
