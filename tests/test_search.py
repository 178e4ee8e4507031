"""The parts of the search by values, against closed forms and brute force."""

import numpy as np
import pytest

import moosolve as moo
from moosolve.metrics import hypervolume
from moosolve.pareto import is_nondominated, rank
from moosolve.search import Sample, gain, margins, thinned
from moosolve.search.cma import Strategy
from moosolve.search.population import survivors
from moosolve.search.surrogate import Surrogate
from moosolve.search.sweep import sweep
from moosolve.search.trials import Trials
from moosolve.search.variation import Operator, children

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # as in a run


def sphere(k, m, seed=0):
    Z = np.abs(np.random.default_rng(seed).standard_normal((k, m)))
    return Z / np.linalg.norm(Z, axis=1, keepdims=True)


@pytest.mark.parametrize(("k", "m"), [(300, 2), (300, 3), (4000, 3), (200, 5)])
def test_thinning_keeps_the_ends_and_beats_chance(k, m):
    Z = sphere(k, m)
    rows = thinned(Z, 40)
    assert len(set(rows)) == 40 and set(Z.argmin(axis=0)) <= set(rows)
    assert hypervolume(Z[rows], 1.1) > max(hypervolume(Z[start : start + 40], 1.1) for start in range(0, 200, 40))


def test_thinning_a_curve_is_nearly_optimal():
    x = np.random.default_rng(0).random(2000) ** 3  # crowded at one end
    Z = np.column_stack([x, 1 - x])
    missed = hypervolume(Z, 1.1) - hypervolume(Z[thinned(Z, 21)], 1.1)
    assert missed < 1.1 / (2 * 20)  # even steps miss 1/40


@pytest.mark.parametrize("m", [1, 2, 3])
def test_survival_is_by_violation_and_then_by_rank(m):
    rng = np.random.default_rng(m)
    F = rng.random((60, m))
    violation = np.concatenate([np.zeros(30), rng.random(25), np.full(5, np.inf)])
    sample = Sample(rng.random((60, 2)), F, violation)
    population, rows = survivors(sample, 40)
    assert set(rows[:30]) == set(range(30)) and rows[30:].tolist() == (30 + violation[30:].argsort()[:10]).tolist()
    assert (np.diff(population.rank) >= 0).all() and len(survivors(sample, 60)[1]) == 55
    assert rank(F[:30])[survivors(sample, 3)[1]].max() <= np.sort(rank(F[:30]))[2]


def test_indicators():
    front = np.array([[0.0, 1], [1, 0]])
    assert margins(np.array([[0.4, 0.3], [1.5, 0.2]]), front) == pytest.approx([0.6, -0.2])
    assert gain(front, np.vstack([front, [0.5, 0.5]])) == pytest.approx(0.25 / 0.46)
    assert gain(front[:0], front) == 1 and gain(sphere(50, 5), 0.9 * sphere(50, 5)) > 0 == gain(front, front)


def test_cma_solves_a_rotated_ellipsoid():
    rng = np.random.default_rng(0)
    A = np.geomspace(1, 1e3, 8)[:, None] * np.linalg.qr(rng.standard_normal((8, 8)))[0]
    strategy = Strategy.around(np.ones(8), 0.5)
    for _ in range(250):
        z = rng.standard_normal((16, 8))
        X = strategy.mean + strategy.sigma * strategy.steps(z)
        strategy = strategy.updated(z[np.linalg.norm(X @ A.T, axis=1).argsort()])
    assert np.linalg.norm(A @ strategy.mean) < 1e-5
    assert np.linalg.cond(A @ strategy.covariance @ A.T) < 30  # the covariance has learnt the inverse Hessian


def test_the_surrogate_interpolates_and_takes_logarithms_where_they_help():
    def functions(U):
        return np.column_stack([U @ (1, -2, 3), np.sin(3 * U).sum(axis=1), np.exp(12 * U[:, 0] + U[:, 1]), 0 * U[:, 0]])

    U, fresh = np.random.default_rng(0).random((2, 80, 3))
    model = Surrogate(U, functions(U))
    np.testing.assert_allclose(model(U), functions(U), rtol=1e-3, atol=1e-4)
    error = np.abs(model(fresh) - functions(fresh))
    assert error[:, 0].max() < 1e-6 and np.median(error[:, 1]) < 0.02 and error[:, 3].max() < 1e-9
    assert np.median(error[:, 2] / functions(fresh)[:, 2]) < 0.2


def test_one_sweep_crosses_separable_ripples():
    def values(X):
        ripples = (X[:, 1:] ** 2 + 10 - 10 * np.cos(4 * np.pi * (X[:, 1:]))).sum(axis=1)
        return np.column_stack([X[:, 0] + ripples, 1 - X[:, 0] + ripples])

    model = moo.Problem(
        lambda X: values(X - np.r_[0, [0.7] * 6]), bounds=[(0, 1)] + [(-4, 4)] * 6, vectorized=True
    ).model()
    rng, trials = np.random.default_rng(0), Trials(model, np.zeros(0))
    others = rng.uniform(0, 1, (10, 7)) * np.r_[1, [4] * 6]
    assert sweep(trials, trials(others[:1]), np.ones(2), others, 5, rng)
    F = np.vstack(trials.values)
    assert F.sum(axis=1).min() < 1.1 and (F[is_nondominated(F)].sum(axis=1) < 1.1).sum() >= 10


def test_an_exchange_keeps_a_balance_and_the_bounds():
    model = moo.Problem(lambda x: x[:2], n_var=6, constraints=moo.Simplex()).model()
    rng = np.random.default_rng(0)
    X = rng.dirichlet(np.ones(6), 12)
    population = survivors(Sample(X, X[:, :2], np.zeros(12)), 12)[0]
    offspring = children(population, np.full(200, Operator.EXCHANGE), np.ones(6), model.domain, rng)
    assert np.abs(offspring.sum(axis=1) - 1).max() < 1e-12 and offspring.min() >= 0
    assert ((offspring[:, None] != X).sum(axis=2).min(axis=1) == 2).all()
