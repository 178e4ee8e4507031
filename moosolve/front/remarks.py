"""What a front's message says beyond its statuses. Silence, or "only N points", is a claim that it is complete."""

from itertools import compress

from ..model.model import Model
from ..points import Points
from ..status import Status
from ..support.arrays import Array, count
from .archive import Archive
from .curve import Curve
from .edges import is_only_outside
from .state import FrontState

NONE_FEASIBLE = "No feasible point was found, so the constraints may be infeasible. This one violates them least."
NONE_INSIDE = "No point of the front was found within the limits. This one comes nearest."

WIDE = 2.5  # times the mean distance between the points that were chosen from the search's


def remark(model: Model, state: FrontState, points: Points, reason: Status, n_points: int, spacing: str) -> str:
    if reason == Status.RUNNING and not state.over:
        return ""
    if not state.over:
        is_told = count(points.running) > 0  # by the statuses
        return "The front may be incomplete" + ("." if is_told else f" ({reason!s}: {reason.advice}).")
    if model.window is not None and is_only_outside(points, model.window).all():
        return NONE_INSIDE
    if (points.status == Status.INFEASIBLE).all():
        return NONE_FEASIBLE
    is_unproven = count(points.status == Status.UNPROVEN) > 0
    causes = [_cause(model, state)] if is_unproven else []
    is_planned = state.is_planned(model, spacing)
    doubts = (
        _doubts(model, state, n_points, spacing) if is_planned else _doubts_of_a_choice(model, state, points, spacing)
    )
    k = len(points.X)
    if k >= n_points:
        return " ".join(causes + doubts)
    is_all = (
        is_planned
        and not doubts
        and (points.status == Status.CONVERGED).all()
        and (model.m <= 2 or (k == 1 and model.window is None))
    )
    found = f"The front has only {k} distinct point(s)" if is_all else f"The search found {k} point(s)"
    return " ".join([f"{found}, fewer than the {n_points} asked for.", *causes, *doubts])


def _cause(model: Model, state: FrontState) -> str:
    """Why descent could not prove some points."""
    noise = model.noise.absolute[: model.m]
    noisiest = (noise / state.span).argmax()
    if state.record.blames_noise(model, state.span):
        name = model.specification.names_of(model.m)[noisiest]
        return f"Descent failed there because {name} has noise or roughness of about {noise[noisiest]:.0e}."
    if state.record.has_met_plateaus:
        return "Descent failed there because the functions have plateaus."
    search = state.exploration.search
    if search is not None and search.has_met_holes:
        return "Descent failed there, at the edge of a region where the functions are undefined, or at kinks."
    if state.record.is_reliable:
        return "Descent converged too slowly there, or met a kink."
    return "Descent failed there, as it does at kinks and cusps."


def _doubts_of_a_choice(model: Model, state: FrontState, points: Points, spacing: str) -> list[str]:
    """For points that no planner has placed: the ends that are not proven, and a curve's unexplained gaps."""
    is_proven = points.status == Status.CONVERGED
    doubts = _about_ends(model, ~is_proven[points.F.argmin(axis=0)])
    if model.m != 2 or len(points.X) < 2 or len(model.domain.integers) or not count(is_proven):
        return doubts
    curve = Curve(Archive.of(points) if spacing == "even" else state.archive, state.curve, spacing)
    return doubts + _about_holes(count(curve.is_unexplained(WIDE * curve.line.chord.sum() / len(points.X))))


def _about_holes(holes: int) -> list[str]:
    return [f"The front may be incomplete in {holes} gap(s), where no goal converged."] if holes else []


def _about_ends(model: Model, is_unproven: Array) -> list[str]:
    names = ", ".join(compress(model.specification.names_of(model.m), is_unproven))
    return [f"The front may be incomplete at its ends: no best value is proven for {names}."] if names else []


def _doubts(model: Model, state: FrontState, n_points: int, spacing: str) -> list[str]:
    names = model.specification.names_of(model.m)
    F = state.solved.points.F
    doubts = _about_ends(model, state.ends.is_unproven(F, state.span))
    if steep := ", ".join(compress(names, state.ends.goes_on(F, state.span))):
        doubts.append(f"The front is incomplete at its ends, where {steep} still gains under 1e-5 of its range.")
    return doubts + _about_holes(state.holes(n_points, spacing))
