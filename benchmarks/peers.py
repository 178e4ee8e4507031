"""The peers, run on the same vectorised functions as moosolve. Each returns objective values (k, m)."""

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.core.problem import Problem as PymooProblem
from pymoo.optimize import minimize as pymoo_minimize
from pymoo.util.ref_dirs import get_reference_directions
from scipy.optimize import Bounds
from scipy.optimize import minimize as scipy_minimize

GENERATIONS = 250
POPULATION = 100


def as_pymoo(values, bounds, m):
    class Wrapped(PymooProblem):
        def _evaluate(self, X, out, *args, **kwargs):
            out["F"] = values(X)

    return Wrapped(n_var=len(bounds), n_obj=m, xl=bounds[:, 0], xu=bounds[:, 1])


def reference_directions(m):
    """100 directions for NSGA-III. Making them is not timed."""
    return get_reference_directions("energy", m, POPULATION, seed=1)


def pymoo(problem, algorithm="NSGA-II", seed=0, directions=None):
    """pymoo's defaults, on one of its own problems or one of our test problems."""
    if not isinstance(problem, PymooProblem):
        problem = as_pymoo(problem.values, problem.bounds, problem.n_obj)
    make = {"NSGA-II": NSGA2, "SMS-EMOA": SMSEMOA, "NSGA-III": lambda pop_size: NSGA3(directions, pop_size)}
    return pymoo_minimize(problem, make[algorithm](pop_size=POPULATION), ("n_gen", GENERATIONS), seed=seed + 1).F


class _PygmoProblem:
    def __init__(self, values, bounds, m):
        self.call, self.box, self.m = [values], (bounds[:, 0], bounds[:, 1]), m

    def __deepcopy__(self, memo):  # pygmo copies its problem often, and would time the copying
        return self

    def fitness(self, x):
        return self.call[0](x[None])[0]

    def batch_fitness(self, flat):
        return self.call[0](flat.reshape(-1, len(self.box[0]))).ravel()

    def get_bounds(self):
        return self.box

    def get_nobj(self):
        return self.m


def pygmo_nsga2(problem, seed=0):
    """pygmo's NSGA-II in C++, evaluating a generation at a time."""
    import pygmo

    batch = pygmo.bfe(pygmo.member_bfe())
    algorithm = pygmo.nsga2(gen=GENERATIONS, seed=seed)
    algorithm.set_bfe(batch)
    wrapped = _PygmoProblem(problem.values, problem.bounds, problem.n_obj)
    return pygmo.algorithm(algorithm).evolve(pygmo.population(wrapped, POPULATION, b=batch, seed=seed)).get_f()


def fcmaes_mode(problem, seed=0):
    """fcmaes's MODE in C++, with its defaults, evaluating a generation at a time."""
    from fcmaes.modecpp import MODE_C

    bounds, rng = Bounds(*problem.bounds.T), np.random.default_rng(seed)
    optimiser = MODE_C(problem.n_obj, 0, bounds, popsize=POPULATION, rg=rng)
    for _ in range(GENERATIONS):
        optimiser.tell(problem.values(optimiser.ask()))
    return problem.values(optimiser.population())


def slsqp_sweep(problem):
    """ε-constraint: minimise f2 with f1 held below 100 even levels, with exact gradients and warm starts."""
    bounds = problem.bounds
    inside = bounds + np.ptp(bounds, axis=1, keepdims=True) * (1e-12, -1e-12)  # keeps the gradients finite

    def remembered(function):
        last = [None, None]

        def call(x):
            if (key := x.tobytes()) != last[0]:
                last[:] = key, function(x[None])[0]
            return last[1]

        return call

    f, jac = remembered(problem.values), remembered(problem.gradients)

    def solve(i, x, constraints=()):
        options = {"bounds": inside, "constraints": constraints, "method": "SLSQP"}
        return scipy_minimize(lambda x: f(x)[i], x, jac=lambda x: jac(x)[i].copy(), **options).x

    middle = bounds.mean(axis=1)
    first, x = solve(0, middle), solve(1, middle)
    front = []
    for level in np.linspace(f(x)[0], f(first)[0], POPULATION):
        x = solve(1, x, {"type": "ineq", "fun": lambda x, level=level: level - f(x)[0], "jac": lambda x: -jac(x)[0]})
        front.append(f(x))
    return np.array(front)


def of_function(values, bounds, vectorized=True):
    """A pymoo problem from a function that returns objectives, or a dict with inequalities too."""
    bounds = np.array(bounds, float)

    def entries(X):
        returned = [values(X)] if vectorized else [values(x) for x in X]
        returned = [each if isinstance(each, dict) else {"F": each} for each in returned]
        return {key: np.reshape([each[key] for each in returned], (len(X), -1)) for key in returned[0]}

    class Wrapped(PymooProblem):
        def _evaluate(self, X, out, *args, **kwargs):
            out.update(entries(X))

    sizes = {key: value.shape[1] for key, value in entries(bounds.T[:1] / 2 + bounds.T[1:] / 2).items()}
    return Wrapped(
        n_var=len(bounds), n_obj=sizes["F"], n_ieq_constr=sizes.get("G", 0), xl=bounds[:, 0], xu=bounds[:, 1]
    )


def pymoo_within(problem, evaluations, population, seed=0, algorithm=NSGA2):
    """The feasible front that pymoo's defaults find with so many evaluations."""
    F = pymoo_minimize(problem, algorithm(pop_size=population), ("n_eval", evaluations), seed=seed + 1).F
    return np.empty((0, problem.n_obj)) if F is None else np.atleast_2d(F)


def optuna_gp(problem, evaluations, seed=0):
    """The feasible values among all that Optuna's Gaussian-process sampler tries on a pymoo problem."""
    import optuna

    def objective(trial):
        x = [
            trial.suggest_float(f"x{j}", low, high) for j, (low, high) in enumerate(zip(*problem.bounds(), strict=True))
        ]
        F, G = problem.evaluate(np.array(x), return_values_of=["F", "G"])
        trial.set_user_attr("G", G.tolist())
        return F.tolist()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    constraints = (lambda trial: trial.user_attrs["G"]) if problem.n_ieq_constr else None
    sampler = optuna.samplers.GPSampler(seed=seed, constraints_func=constraints)
    study = optuna.create_study(directions=["minimize"] * problem.n_obj, sampler=sampler)
    study.optimize(objective, evaluations)
    return np.array([trial.values for trial in study.trials if max(trial.user_attrs["G"], default=0) <= 0])
