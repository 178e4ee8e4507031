"""Large problems as their users would write them, each with the warm-started sweep that they would otherwise run."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, minimize

import moosolve as moo


@dataclass
class Application:
    """The arguments of `Problem`, and the same in cvxpy where it is convex."""

    fun: Callable
    jac: Callable | None
    bounds: Bounds
    constraints: list = field(default_factory=list)
    in_cvxpy: Callable[[], tuple[list, list]] | None = None  # -> expressions to minimise, and constraints

    def problem(self) -> moo.Problem:
        return moo.Problem(self.fun, self.jac, bounds=self.bounds, constraints=self.constraints)


def dispatch(hours=24, units=5, seed=0) -> Application:
    """Fuel cost against emission, with an hourly balance and two-sided ramp limits."""
    rng = np.random.default_rng(seed)
    most = rng.uniform(100, 300, units)
    demand = most.sum() * (0.55 + 0.2 * np.sin(2 * np.pi * np.arange(hours) / 24) + rng.normal(0, 0.01, hours))
    cheapness = rng.permutation(units) / units
    linear = np.tile([40 - 20 * cheapness, 0.3 + 0.7 * cheapness], hours)
    quadratic = np.tile(rng.uniform(0.5, 1.5, (2, units)) * [[0.03], [0.001]], hours)
    balance = sparse.kron(sparse.eye(hours), np.ones((1, units)), format="csr")
    ramp = sparse.kron(sparse.eye(hours - 1, hours, 1) - sparse.eye(hours - 1, hours), sparse.eye(units), format="csr")
    fastest = np.tile(0.12 * most, hours - 1)
    bounds = Bounds(np.tile(0.1 * most, hours), np.tile(most, hours))

    def in_cvxpy():
        x = cp.Variable(hours * units)
        rules = [x >= bounds.lb, x <= bounds.ub, balance @ x == demand, ramp @ x <= fastest, ramp @ x >= -fastest]
        return [a @ cp.square(x) + b @ x for a, b in zip(quadratic, linear, strict=True)], rules

    return Application(
        lambda x: quadratic @ x**2 + linear @ x,
        lambda x: 2 * quadratic * x + linear,
        bounds,
        [LinearConstraint(balance, demand, demand), LinearConstraint(ramp, -fastest, fastest)],
        in_cvxpy,
    )


def schedule(periods=24, products=3, seed=0) -> Application:
    """Cost against emission, both linear: what to make and what to store in each period."""
    rng = np.random.default_rng(seed)
    k = periods * products
    demand = rng.uniform(20, 60, k)
    carried = sparse.kron(sparse.eye(periods, k=-1) - sparse.eye(periods), sparse.eye(products))
    balance = sparse.hstack([sparse.eye(k), carried], format="csr")
    rates = np.hstack([rng.uniform(5, 15, (2, k)), rng.uniform(0.1, 0.6, (2, k))])
    bounds = Bounds(np.zeros(2 * k), np.repeat([100.0, 150.0], k))

    def in_cvxpy():
        x = cp.Variable(2 * k)
        return [rate @ x for rate in rates], [x >= 0, x <= bounds.ub, balance @ x == demand]

    return Application(
        lambda x: rates @ x, lambda x: rates, bounds, [LinearConstraint(balance, demand, demand)], in_cvxpy
    )


def van_der_pol(nodes=50, horizon=5.0, damping=1.0, with_jacobians=False) -> Application:
    """The state's size against the control's effort, by trapezoidal collocation."""
    h = horizon / (nodes - 1)
    quadrature = h * np.r_[0.5, np.ones(nodes - 2), 0.5]
    weights = np.kron([[1, 1, 0], [0, 0, 1]], quadrature)

    def defects(x):
        y, v, u = x.reshape(3, nodes)
        a = damping * (1 - y**2) * v - y + u
        return np.concatenate(
            [[y[0] - 1, v[0]], np.diff(y) - h / 2 * (v[1:] + v[:-1]), np.diff(v) - h / 2 * (a[1:] + a[:-1])]
        )

    step = sparse.eye(nodes - 1, nodes, 1) - sparse.eye(nodes - 1, nodes)
    mean = h / 2 * abs(step)
    first = sparse.eye(1, nodes)

    def defects_jacobian(x):
        y, v, _ = x.reshape(3, nodes)
        by_y, by_v = sparse.diags(-2 * damping * y * v - 1), sparse.diags(damping * (1 - y**2))
        blocks = [
            [first, None, None],
            [None, first, None],
            [step, -mean, None],
            [-mean @ by_y, step - mean @ by_v, -mean],
        ]
        return sparse.bmat(blocks, format="csr")

    return Application(
        lambda x: weights @ x**2,
        (lambda x: 2 * weights * x) if with_jacobians else None,
        Bounds(np.repeat([-4.0, -4.0, -1.0], nodes), np.repeat([4.0, 4.0, 1.0], nodes)),
        [NonlinearConstraint(defects, 0, 0, jac=defects_jacobian if with_jacobians else "2-point")],
    )


def dose(beamlets=2000, blur=1.0, seed=0) -> Application:
    """The tumour's miss of its dose against the dose to an organ, for intensities x ≥ 0.

    Neighbouring beamlets overlap by ``blur``, which makes the problem ill-conditioned.
    """
    rng = np.random.default_rng(seed)
    offsets = np.arange(-1, 2)
    overlap = sparse.diags(np.exp(-((offsets / (blur + 1e-9)) ** 2) / 2), offsets, shape=(beamlets, beamlets))
    paths = (sparse.random(3 * beamlets // 2, beamlets, 7 / beamlets, rng=rng) for _ in range(2))
    strengths = sparse.diags(rng.lognormal(0, 0.5 * blur, beamlets))
    tumour, organ = ((each @ overlap @ strengths).tocsr() for each in paths)
    tumour_t, organ_t = tumour.T.tocsr(), organ.T.tocsr()

    def fun(x):
        miss, spill = tumour @ x - 1, organ @ x
        return [miss @ miss, spill @ spill]

    return Application(
        fun,
        lambda x: [2 * (tumour_t @ (tumour @ x - 1)), 2 * (organ_t @ (organ @ x))],
        Bounds(np.zeros(beamlets), np.full(beamlets, np.inf)),
    )


def scenarios(assets=50, count=500, seed=0) -> np.ndarray:
    """Returns (count, assets) with a common factor and heavy tails."""
    rng = np.random.default_rng(seed)
    risk = rng.uniform(0.02, 0.1, assets)
    return 0.15 * risk + risk * (0.5 * rng.standard_normal((count, 1)) + 0.7 * rng.standard_t(5, (count, assets)))


def cvar(returns, x, level=0.95):
    """Rockafellar and Uryasev's form, with the value at risk as an auxiliary variable."""
    threshold = cp.Variable()
    return threshold + cp.mean(cp.pos(-returns @ x - threshold)) / (1 - level)


# The sweeps. Each finds the two ends first, so that its weights or limits suit the objectives' ranges.

TIE_BREAK = 1e-6  # the other objective's weight at an end


def cvxpy_sweep(objectives, rules, k, **settings):
    """One parametrised problem: ε-constraints on an affine objective, or else weighted sums, which stay a QP."""
    weights = cp.Parameter(2, nonneg=True)
    weighted = cp.Problem(cp.Minimize(weights[0] * objectives[0] + weights[1] * objectives[1]), rules)

    def solved(problem, parameter, value):
        parameter.value = value
        problem.solve(**settings)
        return [f.value for f in objectives]

    ends = [solved(weighted, weights, w) for w in ([1, TIE_BREAK], [TIE_BREAK, 1])]
    if not objectives[1].is_affine():
        shares = np.linspace([1, 0], [0, 1], k)[1:-1] / np.ptp(ends, axis=0)
        return np.array(ends + [solved(weighted, weights, w / w.sum()) for w in shares])
    level = cp.Parameter()
    limited = cp.Problem(cp.Minimize(objectives[0]), [*rules, objectives[1] <= level])
    return np.array(ends + [solved(limited, level, value) for value in np.linspace(ends[0][1], ends[1][1], k)[1:-1]])


def scipy_sweep(application, k, method, **options):
    """Weighted sums, each from the last solution. Returns the values, and the calls of the objectives."""
    calls = 0
    constraints = [_with_a_dense_matrix(each) for each in application.constraints]

    def solved(w, x):
        def weighted(x):
            nonlocal calls
            calls += 1
            return w @ application.fun(x)

        gradient = application.jac and (lambda x: w @ application.jac(x))
        return minimize(
            weighted,
            x,
            method=method,
            jac=gradient,
            bounds=application.bounds,
            constraints=constraints,
            options=options,
        ).x

    low, high = application.bounds.lb, application.bounds.ub
    x = np.where(np.isfinite(high), (low + high) / 2, low)
    size = np.maximum(np.abs(application.fun(x)), 1.0)
    ends = [solved(w / size, x) for w in np.array([[1, TIE_BREAK], [TIE_BREAK, 1]])]
    span = np.ptp([application.fun(x) for x in ends], axis=0)
    X = ends[:1]
    for w in np.linspace([1, 0], [0, 1], k)[1:-1]:
        X.append(solved(w / span, X[-1]))
    return np.array([application.fun(x) for x in [*X, ends[1]]]), calls


def _with_a_dense_matrix(constraint):
    if not isinstance(constraint, LinearConstraint):
        return constraint
    return LinearConstraint(constraint.A.toarray(), constraint.lb, constraint.ub)
