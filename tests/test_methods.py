import numpy as np
import pytest

import moosolve as moo
from benchmarks.quality import Truth
from moosolve import Status
from moosolve.problems import DTLZ2, FDS, JOS2, JOS4, ZDT3, Fonseca, Lov1

from .common import bowls, bowls_jac, bowls_problem, off_segment, searching, solve

RULES = ["armijo", "adaptive", "diminishing", "max", "average"]
DESCENTS = [
    *(moo.GCGMMO(step=step) for step in RULES),
    "mgda",
    "psmgd",
    moo.PSMGD(period="auto"),
    "proximal-gradient",
    moo.ProximalGradient(accelerated=True),
    moo.WeightedSum(weights=[1, 2, 3]),
]


def test_the_worked_example():
    run = moo.minimize(Lov1(), moo.GCGMMO(step="adaptive"), x0=[8, -6], max_iter=1, history=True)
    t = run.history.step[1, 0]
    assert t == pytest.approx(0.3763218391) and run.history.theta[1, 0] == pytest.approx(-458.36)
    np.testing.assert_allclose(run.X[0], (8, -6) + t * np.array([-18, 16]))


@pytest.mark.parametrize("step", ["armijo", "max", "average"])
def test_each_step_is_the_first_that_its_rule_accepts(step):
    problem = Lov1()
    history = moo.minimize(problem, moo.GCGMMO(step=step), x0=[8, -6], max_iter=10, history=True).history
    X, F, c, p = history.X[:, 0], history.F[:, 0], history.F[0, 0], 1.0
    for k in range(10):
        t, theta = history.step[k + 1, 0], history.theta[k + 1, 0]
        reference = {"armijo": F[k], "max": F[max(k - 4, 0) : k + 1].max(axis=0), "average": c}[step]
        assert (F[k + 1] <= reference + 1e-4 * t * theta).all()
        assert t == 1 or (problem.evaluate(2 * X[k + 1] - X[k]) > reference + 2e-4 * t * theta).any()
        c, p = (0.85 * p * c + F[k + 1]) / (0.85 * p + 1), 0.85 * p + 1


def test_rules_without_memory_are_armijo_and_diminishing_is_the_papers():
    armijo = moo.minimize(Lov1(), "gcgmmo", n_starts=5).X
    for rule in (moo.MaxType(memory=0), moo.AverageType(eta=0)):
        np.testing.assert_array_equal(moo.minimize(Lov1(), moo.GCGMMO(step=rule), n_starts=5).X, armijo)
    run = moo.minimize(Lov1(), moo.GCGMMO(step="diminishing"), x0=[8, -6], max_iter=4, history=True)
    assert run.history.step[1:, 0] == pytest.approx([1, 2 / 3, 2 / 4, 2 / 5])


@pytest.mark.parametrize("method", DESCENTS, ids=str)
def test_alone_and_in_a_batch(method):
    problem, X = FDS(4), np.random.default_rng(0).uniform(-2, 2, (9, 4))
    batch = moo.minimize(problem, method, x0=X, max_iter=12)
    for i in (0, 8):
        alone = moo.minimize(problem, method, x0=X[i], max_iter=12)
        np.testing.assert_allclose(alone.X[0], batch.X[i], atol=1e-8)
        assert alone.status[0] == batch.status[i] and alone.nit[0] == batch.nit[i]
        assert alone.criticality[0] == pytest.approx(batch.criticality[i], abs=1e-7)


@searching
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9, (1e-9, 1e9)])
def test_units_of_objectives(how, scale):
    unit = np.broadcast_to(scale, 2)
    run = solve(
        bowls_problem(fun=lambda x: unit * bowls(x), jac=lambda x: unit[:, None] * bowls_jac(x)), how, x0=[3, -2]
    )
    assert (off_segment(run.X[run.converged]) < 1e-5).all()
    assert run.converged.all() or (np.ndim(scale) and how != "front")


def test_criticality_ignores_scale_and_offset():
    X, unit = np.random.default_rng(0).normal(0.5, [[1], [1e-2], [1e-4]], (3, 2)), np.array([1e-9, 1e9])
    changed = bowls_problem(fun=lambda x: unit * (bowls(x) + 1e6), jac=lambda x: unit[:, None] * bowls_jac(x))
    plain, other = (moo.minimize(p, "mgda", x0=X, max_iter=0).criticality for p in (bowls_problem(), changed))
    np.testing.assert_allclose(plain, other, rtol=1e-6)
    assert plain.min() > 1e-6


@pytest.mark.parametrize("method", ["gcgmmo", "mgda", "psmgd", "proximal-gradient"])
@pytest.mark.parametrize("n", [2, 60])
@pytest.mark.parametrize("exact", [True, False])
def test_a_plateau_is_not_convergence(method, n, exact):
    base = Fonseca(n)
    problem = moo.Problem(base.values, base.gradients if exact else None, bounds=base.bounds, vectorized=True)
    run = moo.minimize(problem, method, x0=4 * (-1.0) ** np.arange(n), max_iter=100)
    assert not run.converged[0] or Truth.of(base).distance(run.F) < 1e-6


@pytest.mark.parametrize("method", ["gcgmmo", "mgda", "psmgd", moo.GCGMMO(step="diminishing")], ids=str)
@pytest.mark.parametrize("max_iter", [0, 50])
def test_critical_starts_have_earned_it(method, max_iter):
    X = np.array([[0, 0], [1e-12, -1e-12], [1, 1], [0.3, 0.3]])
    run = moo.minimize(bowls_problem(), method, x0=X, max_iter=max_iter)
    assert run.converged.all() and np.abs(run.X - X).max() < 1e-9


def test_the_absolute_test_is_there_but_does_not_claim_convergence():
    run = moo.minimize(Fonseca(), moo.GCGMMO(theta_tol=1e-6), x0=[4, -4])
    assert run.status[0] is Status.SMALL_THETA and run.nit[0] == 0


@pytest.mark.parametrize("problem", [JOS2(), JOS4(), ZDT3()], ids=repr)
def test_armijo_runs_end_on_the_pareto_set_despite_infinite_slopes(problem):
    run = moo.minimize(problem, "gcgmmo")
    assert run.converged.all() and np.abs(run.X[:, 1:]).max() < 1e-6


@pytest.mark.parametrize("problem", [Lov1(), JOS2(), JOS4(), ZDT3(), Fonseca()], ids=repr)
def test_selection_covers_the_front(problem):
    run = moo.minimize(problem, "selection")
    assert len(run) == 100 and run.converged.all() and Truth.of(problem).miss(run.F) <= 1.55


def test_refusals():
    with pytest.raises(ValueError, match="2\\^m"):
        moo.minimize(DTLZ2(n_obj=25), "selection")
    with pytest.raises(ValueError, match="MGDA"):
        moo.minimize(bowls_problem(bounds=[(0, 1), (0, None)]), "gcgmmo")


def quadratics(centers, noise=0.0):
    def jac(X, batch=None):
        return X[:, None] - centers + (0 if batch is None else batch)

    return moo.Problem(
        lambda X: ((X[:, None] - centers) ** 2).sum(axis=2) / 2,
        jac,
        n_var=centers.shape[1],
        vectorized=True,
        weighted_grad=lambda X, w, *batch: np.vecmat(w, jac(X, *batch)),
        sampler=(lambda rng: noise * rng.standard_normal(centers.shape)) if noise else None,
    )


@pytest.mark.parametrize("backend", ["auto", "frank-wolfe", "cvxpy"])
def test_psmgd_is_the_papers_loop(backend):
    centers, x = np.random.default_rng(0).standard_normal((3, 6)), np.arange(6.0) / 3
    method = moo.PSMGD(period=4, smoothing=lambda t: 0.3 + t / 100, lr=lambda t: 1 / (t + 5), backend=backend)
    run = moo.minimize(quadratics(centers), method, x0=x, max_iter=14)
    w = None
    for t in range(14):
        if t % 4 == 0:
            fresh, alpha = moo.min_norm(x - centers).weights, 0.3 + t / 100
            w = fresh if w is None else alpha * w + (1 - alpha) * fresh
        x = x - w @ (x - centers) / (t + 5)
    np.testing.assert_allclose(run.X[0], x, atol=1e-12)
    assert run.ngrad == 3 * 4 + 14 - 4


def test_psmgd_on_mini_batches_closes_in_and_spares_the_values():
    problem = quadratics(np.array([[0.0, 0], [1, 1]]), noise=0.5)
    run = moo.minimize(problem, moo.PSMGD(lr=lambda t: 1 / (t + 2)), x0=[3, -2], max_iter=2000)
    assert off_segment(run.X)[0] < 0.05 and run.status[0] is Status.MAX_ITER and run.nfev < 300
    np.testing.assert_allclose(run.F, problem.evaluate(run.X))


def test_psmgd_on_a_face_does_not_ascend():
    problem = moo.Problem(lambda x: [10 * x[0] + x[1], x[0] - x[1]], bounds=[(0, 1)] * 2)
    run = moo.minimize(problem, moo.PSMGD(period=1, smoothing=0), x0=[0, 0.5])
    assert run.converged[0] and run.X[0] == pytest.approx([0, 0.5])


def test_preference_weighting_and_automatic_period():
    problem, x0 = quadratics(np.eye(3)[:2]), [0.5, 0.5, 1]
    history = moo.minimize(problem, moo.PSMGD(lr=1e-5, preference=[1, 1.5]), x0=x0, max_iter=1, history=True).history
    gains = history.F[0, 0] - history.F[1, 0]
    assert gains[1] / gains[0] == pytest.approx(1.5, rel=1e-3)
    fixed = moo.minimize(problem, moo.PSMGD(weighting=lambda gram: [0.25, 0.75]), x0=x0)
    assert fixed.converged[0] and fixed.X[0] == pytest.approx([0.25, 0.75, 0], abs=1e-4)
    lazy = moo.minimize(problem, moo.PSMGD(period="auto"), x0=x0, max_iter=60, tol=0)
    assert lazy.ngrad == 60 + 5  # refreshes at steps 0, 2, 6, 14 and 30


def test_too_large_a_step_is_reported():
    run = moo.minimize(bowls_problem(bounds=None, n_var=2), moo.MGDA(lr=50), x0=[3, -2])
    assert run.status[0] is Status.DIVERGED and np.isfinite(run.F).all()


def test_weighted_sum():
    run = moo.minimize(bowls_problem(), "weighted-sum", n_starts=11)
    np.testing.assert_allclose(np.sort(run.X[:, 0]), np.linspace(0, 1, 11), atol=1e-5)
    assert moo.minimize(bowls_problem(), moo.WeightedSum(weights=[[1, 3], [1, 1]])).X[:, 0] == pytest.approx(
        [0.75, 0.5]
    )
    concave = moo.minimize(JOS2(), "weighted-sum")
    assert set(concave.F[:, 0].round(6)) == {0, 1}


def test_momentum_pays_on_an_ill_conditioned_problem():
    h = np.geomspace(1, 1000, 20)
    problem = moo.Problem(lambda x: [h @ x**2, h @ (x - 1) ** 2], lambda x: 2 * h * [x, x - 1], n_var=20)
    plain, fast = (
        moo.minimize(problem, moo.ProximalGradient(accelerated=a), n_starts=2, max_iter=1500) for a in (False, True)
    )
    assert fast.converged.all() and fast.nit.max() < plain.nit.min() / 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: moo.GCGMMO(step="wolfe"),
        lambda: moo.Armijo(beta=1),
        lambda: moo.PSMGD(period=0),
        lambda: moo.PSMGD(lr=-1),
        lambda: moo.PSMGD(smoothing=2),
        lambda: moo.MGDA(backend="x"),
        lambda: moo.WeightedSum(weights=[-1, 2]),
    ],
)
def test_bad_settings(make):
    with pytest.raises(ValueError, match="must"):
        make()


def valley(x):
    return bowls(x) + 1e8 * (x[0] - x[1]) ** 2


@pytest.mark.parametrize(
    ("options", "x0"),
    [
        ({"fun": valley, "jac": lambda x: bowls_jac(x) + 2e8 * (x - x[::-1])}, [3, 3]),
        ({"fun": lambda x: bowls(x) + 1000 * abs(x[0] - x[1]), "jac": None}, [3, 3]),
        (
            {"fun": lambda x: bowls(x / 1e-9), "jac": lambda x: bowls_jac(x / 1e-9) / 1e-9, "bounds": None},
            [6e-10, 1e-10],
        ),
        ({"fun": lambda x: bowls(x - 1e6), "jac": None, "bounds": [(0, 2e6)] * 2}, [1e6 + 0.47, 1e6 + 0.53]),
        ({"fun": lambda x: bowls(x / (1e7, 1) - 1), "jac": None, "bounds": [(0, None)] * 2}, [1, 1.5]),
        (
            {
                "fun": lambda x: 1e6 * x.sum() + ((x - np.eye(2, 3)) ** 2).sum(axis=1),
                "n": 3,
                "constraints": moo.Simplex(),
            }
            | {"jac": lambda x: 1e6 + 2 * (x - np.eye(2, 3))},
            [0.1, 0.1, 0.8],
        ),
    ],
    ids=["narrow valley", "kink", "tiny variables", "far from the origin", "huge variable", "constant on the simplex"],
)
def test_look_alikes_of_critical_points(options, x0):
    assert not moo.minimize(bowls_problem(**options), "mgda", x0=x0, max_iter=0).converged[0]


def test_an_objective_with_no_slope_does_not_rise():
    problem = moo.Problem(lambda x: [max(x[0], 0) ** 2, (x[0] - 3) ** 2], bounds=[(-5, 5)])
    assert moo.minimize(problem, "gcgmmo", x0=[-1]).F[0] == pytest.approx([0, 9], abs=1e-3)


def test_values_belong_to_their_points_when_a_mini_batch_run_fails():
    problem = moo.Problem(
        lambda x: [np.sqrt(x[0]) + x[1] ** 2, x[0] + (x[1] - 1) ** 2],
        lambda x, batch=None: [[0.5 / np.sqrt(np.abs(x[0])), 2 * x[1]], [1, 2 * x[1] - 2]],
        sampler=lambda rng: None,
    )
    run = moo.minimize(problem, "psmgd", x0=[2.5, 0.5])
    np.testing.assert_array_equal(run.F, problem.evaluate(run.X))
