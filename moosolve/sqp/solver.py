"""The iteration. `solve` runs it to the end; a caller that feeds in goals as it goes uses the three parts."""

from dataclasses import dataclass

import numpy as np

from ..criticality import estimated_criticality
from ..model.model import Model
from ..subproblems.solver import Solution
from ..support.arrays import TINY, Array, Batch, clip, combine, count, dot, finite_rows, largest, norm
from . import settings
from .goals import Goals
from .iterates import Iterates, Scalarisation, differentiate, evaluate, is_feasible
from .line_search import Arrival, line_search
from .linearisation import Linearisation, cauchy_step, linearise
from .outcomes import Outcomes, conclude
from .step import newton_step


@dataclass
class Examined(Batch):
    """Iterates with their Cauchy steps, and the verdict on whether to go on."""

    iterates: Iterates
    linear: Linearisation
    cauchy: Solution
    estimate: Array  # (k,), as are the rest: of criticality
    accuracy: Array  # what it must reach
    goes_on: Array


def solve(model: Model, goals: Goals, span: Array, tol: float) -> Outcomes:
    """Where the goals end, in the order in which they do. ``span`` (m,) holds the objectives' units."""
    iterates: Iterates | None = begin(model, goals, span)
    outcomes = []
    while iterates is not None:
        stopped = []
        while True:
            examined = examine(model, iterates, tol)
            stopped.append(examined.iterates.take(~examined.goes_on))
            model.budget.in_hand[:] = [each.X for each in (*stopped, iterates)]
            if not count(examined.goes_on):
                break
            iterates = move(model, examined.take(examined.goes_on))
        concluded, iterates = conclude(model, Iterates.join(stopped), tol)
        outcomes.append(concluded)
    return Outcomes.join(outcomes)


def begin(model: Model, goals: Goals, span: Array) -> Iterates:
    """Evaluate the starts."""
    X = model.domain.rounded(goals.X)
    values = evaluate(model, X)
    J, J_rough, is_broken = differentiate(model, X, values)
    k, r = values.shape
    goal = Scalarisation.of(model, goals, values, span)
    multipliers = np.zeros((k, r + len(model.domain.limits)))
    multipliers[:, :r] = goal.is_term
    none = np.zeros(k, int)
    return Iterates(
        goal=goal,
        label=goals.label,
        X=X,
        values=values,
        J=J,
        J_rough=J_rough,
        is_broken=is_broken,
        multipliers=multipliers,
        weights=np.zeros((k, r)),
        penalty=np.zeros((k, r)),
        curvature=goals.curvature,
        lipschitz=np.zeros(k),
        radius=np.maximum(goals.radius, settings.LEAST_FIRST_RADIUS * largest(model.length(X) / model.unit)),
        nit=none,
        last_step=none + settings.MOST_STEPS,
        refusals=none,
        least_estimate=np.full(k, np.inf),
        stalls=none,
        kink_steps=none,
        sharpest=np.zeros(k),
    )


def examine(model: Model, iterates: Iterates, tol: float) -> Examined:
    """Take the Cauchy step, and stop the goals that look critical or are stuck. Nothing is evaluated."""
    sound = iterates
    if count(iterates.is_broken):
        sound = iterates.replace(values=np.where(iterates.is_broken[:, None], 0.0, iterates.values))
    linear = linearise(model, sound)
    cauchy = cauchy_step(model, iterates, linear)
    has_no_step = iterates.is_broken | ~finite_rows(cauchy.d)
    if count(has_no_step):
        cauchy.multipliers[has_no_step] = 0.0

    estimate = _estimate(model, iterates, linear, cauchy)
    accuracy = settings.SAFETY * tol * settings.STRICTER**iterates.refusals
    is_settled = (estimate <= accuracy) & is_feasible(model, iterates)
    has_improved = estimate < settings.PROGRESS_RATIO * iterates.least_estimate
    stalls = np.where(has_improved | is_settled, 0, iterates.stalls)
    stalls[has_no_step | ((iterates.nit >= iterates.last_step) & ~is_settled)] = settings.MOST_STALLS
    iterates = iterates.replace(
        multipliers=cauchy.multipliers,
        weights=combine(cauchy.weights, iterates.goal.blend),
        least_estimate=np.fmin(iterates.least_estimate, estimate),
        stalls=stalls,
    )
    return Examined(iterates, linear, cauchy, estimate, accuracy, ~is_settled & ~iterates.is_stuck)


def move(model: Model, examined: Examined) -> Iterates:
    """One step of every goal, and the Jacobians where they arrive."""
    iterates = examined.iterates
    # Newton's equation is solved more exactly near the end, but no more so than the accuracy needs.
    forcing = np.maximum(examined.estimate**2, settings.OVERSOLVING * examined.accuracy / examined.estimate)
    forcing = clip(forcing, settings.TIGHTEST_FORCING, settings.LOOSEST_FORCING)
    step = newton_step(model, iterates, examined.linear, examined.cauchy, forcing)
    arrival = line_search(model, iterates, examined.linear, examined.cauchy, step)

    length = largest(np.abs(arrival.X - iterates.X) / model.unit)
    arrived = iterates.replace(
        X=arrival.X,
        values=arrival.values,
        penalty=arrival.penalty,
        curvature=step.curvature,
        radius=_next_radius(iterates.radius, arrival, length),
        nit=iterates.nit + 1,
        stalls=iterates.stalls + _marks(iterates, arrival),
    )
    arrived = _with_gradients(model, iterates, arrived)
    is_cut_short = (arrival.t < 1) & (length < settings.KINK_STEP)
    arrived.kink_steps = iterates.kink_steps + (
        is_cut_short & (arrived.lipschitz > settings.SHARPER * iterates.sharpest)
    )
    arrived.sharpest = np.maximum(iterates.sharpest, arrived.lipschitz)
    return arrived


def _estimate(model: Model, iterates: Iterates, linear: Linearisation, cauchy: Solution) -> Array:
    slopes = linear.slopes
    if not model.domain.penalties:  # what pushes against a bound does not count
        slopes = norm(linear.rows.A * (model.unit * cauchy.free)[:, None])
    residual = norm(cauchy.d / model.unit) / (linear.short * cauchy.shrink)
    return estimated_criticality(model, iterates.X, residual, dot(np.abs(cauchy.weights), slopes), iterates.lipschitz)


def _next_radius(radius: Array, arrival: Arrival, length: Array) -> Array:
    after_cut = np.maximum(settings.AFTER_CUT * length, settings.MOST_SHRINKAGE * radius)
    return np.where(arrival.t < 1, after_cut, np.maximum(radius, settings.GROWTH * length)) + TINY


def _marks(iterates: Iterates, arrival: Arrival) -> Array:
    is_cut_late = (arrival.t < 1) & (iterates.nit >= settings.EARLY_STEPS)
    return 2 * (arrival.gain <= settings.NEGLIGIBLE_GAIN) + is_cut_late


def _with_gradients(model: Model, before: Iterates, arrived: Iterates) -> Iterates:
    """The Jacobians at the new points, and the curvature that their change shows."""
    J, J_rough, is_broken = differentiate(model, arrived.X, arrived.values)
    s = (arrived.X - before.X) / model.unit
    changes = (J - before.J) * model.unit
    y = combine(before.weights, changes)
    curvature = arrived.curvature
    if count(curvature.trust):
        in_probes = largest(np.abs(s) * model.unit / model.probe_steps(before.X))
        curvature = curvature.updated(s, changes, before.weights, in_probes > settings.SHORTEST_TELLING_STEP)
    ss = dot(s, s)
    sy = dot(s, y)
    return arrived.replace(
        J=J,
        J_rough=J_rough,
        is_broken=is_broken,
        curvature=curvature.replace(step_size=np.where(sy > 0, ss / sy, np.inf)),
        lipschitz=np.where(ss > 0, np.sqrt(dot(y, y) / ss), arrived.lipschitz),
    )
