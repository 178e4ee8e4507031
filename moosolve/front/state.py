"""All that the tracing of a front needs in order to go on."""

from dataclasses import dataclass, field
from enum import Enum
from typing import ClassVar

import numpy as np

from ..continuation import Engine, Guide, first_guide
from ..model.model import Calibration, Model
from ..points import Points
from ..status import Status
from ..support.arrays import Array, changed
from .archive import Archive, best_rows
from .curve import Curve, CurveState
from .dear_surface import DearSurface
from .edges import Edges, sifted
from .ends import Ends
from .exploration import Exploration
from .finds import as_points, trimmed
from .record import Record
from .rounds import Round
from .seeding import Seeds, spread_of
from .surface import Stage, Surface, SurfaceState
from .window import is_a_band

MOST_SEARCHED = 50  # variables, where each candidate must be projected by a solver
CHEAP_POINT = 150  # evaluations: at this price even spacing is worth a planner's goals, however slowly they converge
FIRST_ROUNDS = 3  # for which a planner goes on although descent fails, if no search can take over

_LOST = (Status.INFEASIBLE.value, Status.FLAT.value, Status.NON_FINITE.value)


class Phase(Enum):
    SEEDED = "seeded"  # the next round starts from the seeds
    REVIEWED = "reviewed"  # the next round is planned from the archive
    SOLVING = "solving"
    OVER = "over"


@dataclass(frozen=True)
class FrontState:
    phase: Phase
    iteration: int  # the turns that have been taken, and the rounds that have been reviewed
    calibration: Calibration  # which a tiny front can show to have been wrong
    seeds: Seeds
    archive: Archive
    spread: Array  # (m,): the objectives' ranges over the seeds
    span: Array  # (m,): and in the last round
    least_span: Array  # (m,): stand-ins for the ranges of objectives that are constant on the front
    ends: Ends
    exploration: Exploration
    guide: Guide = field(default_factory=Guide)
    is_thrifty: bool = False  # whether goals are dear, and the first few have given no reason to explore
    round: Round = field(default_factory=Round)
    curve: CurveState = field(default_factory=CurveState)  # for two objectives
    surface: SurfaceState = field(default_factory=SurfaceState)  # for more
    edges: Edges = field(default_factory=Edges)  # of the window
    record: Record = field(default_factory=Record)
    is_planning: bool = False  # whether the last goals were a planner's
    has_measured_units: bool = False  # at the front

    evaluated: ClassVar[bool] = True

    @classmethod
    def seeded(cls, seeds: Seeds, model: Model, iteration: int, guide: Guide | None = None) -> "FrontState":
        """The state before a first round or turn."""
        spread = spread_of(seeds)
        nothing = seeds.points.take(np.arange(0))
        guide = guide or first_guide(model, seeds.points.X[0], spread)
        return cls(
            phase=Phase.SEEDED,
            iteration=iteration,
            calibration=model.calibration,
            seeds=seeds,
            archive=Archive.of(nothing),
            spread=spread,
            span=spread,
            least_span=np.zeros(len(spread)),
            ends=Ends.unknown(spread),
            exploration=Exploration(scouted=nothing.F),
            guide=guide,
            edges=Edges(is_a_band=is_a_band(model, spread)),
            is_thrifty=guide.engine is not Engine.BATCHED,
        )

    @property
    def over(self) -> bool:
        return self.phase is Phase.OVER

    @property
    def may_be_last(self) -> bool:
        """Whether the round that is planned aims at the answer's own points."""
        return self.curve.is_placing or self.surface.stage is Stage.PLACING

    @property
    def is_lost(self) -> bool:
        """Whether no point is feasible and off a plateau."""
        return all(status in _LOST for status in self.archive.points.status)

    @property
    def solved(self) -> Archive:
        """The part of the archive that descent has found or tried, which is all that the planners see."""
        return self.archive.where(self.archive.points.status != Status.UNPROVEN.value)

    def may_search(self, model: Model) -> bool:
        """Not where a candidate costs a projection in many variables, or the solver is exact."""
        engine = self.guide.engine
        is_free = not (model.domain.sets or model.needs_descent)
        return engine is Engine.BATCHED or (engine is Engine.SPARSE and (is_free or model.domain.n <= MOST_SEARCHED))

    def is_planned(self, model: Model, spacing: str) -> bool:
        """Whether a planner places the answer's points. Else they are chosen among the search's, and polished."""
        record = self.record
        is_combinatorial = len(model.domain.integers) > 0 and not model.needs_descent
        if not self.may_search(model):
            return len(self.solved.points.X) > 0 and (not record.is_useless or record.rounds <= FIRST_ROUNDS)
        if is_combinatorial or len(self.solved.points.X) == 0 or record.unfilled > 1:
            return False
        if not record.is_reliable:  # but only its ends can tell whether a front of next to no points is whole
            return len(self.archive.points.X) <= model.m and not record.is_useless
        if self.is_planning or spacing != "even" or record.is_far_ahead or model.needs_descent:
            return True
        is_costly = model.budget.left < np.inf or record.finishing_cost(model, 1) > CHEAP_POINT
        is_dear = model.lacks_gradients and (model.m > 2 or (model.nonlinear and record.is_slow and is_costly))
        return not (self.exploration.has_led and is_dear)

    def planner(self, spacing: str) -> Curve | Surface | None:
        solved = self.solved
        k, m = solved.points.F.shape
        if k < 2:
            return None
        if m == 2:
            return Curve(solved, self.curve, spacing)
        kind = Surface if self.guide.engine is Engine.BATCHED and not self.edges.is_a_band else DearSurface
        return kind(solved, self.surface, spacing, self.least_span)

    def held_ends(self, model: Model) -> Array:
        """The objectives (m,) that a floor of the window keeps from getting better."""
        F = self.solved.points.F
        return self.edges.holds_up(F, model.window) if model.window and len(F) else np.zeros(model.m, bool)

    def holes(self, n_points: int, spacing: str) -> int:
        """The wide intervals of a curve in which goals have failed, without showing that it has a gap."""
        planner = self.planner(spacing) if len(self.curve.missed.F) else None
        return planner.holes(n_points) if isinstance(planner, Curve) else 0

    def reported(self, points: Points) -> Array:
        """Their statuses (k,). Until the end, descent may prove the search's points; by then it has failed on them."""
        status = points.status
        is_stalled = status == Status.STALLED.value
        if not self.over:
            is_untried = (status == Status.UNPROVEN.value) | (is_stalled & (points.criticality == np.inf))
            return np.where(is_untried, Status.RUNNING.value, status)
        if not self.exploration.has_led:
            return status
        is_one_of_many = np.isin(status, _LOST[1:]) & (len(status) > 1)  # so the values do vary, and are finite
        return np.where(is_stalled | is_one_of_many, Status.UNPROVEN.value, status)

    def with_points(self, found: list[Archive], model: Model) -> "FrontState":
        """With those of them that belong in the archive."""
        everything, edges = Archive.join([self.archive, *found]), self.edges
        if model.window is not None:
            everything, edges = sifted(everything, edges, model.window, self.spread)
        rows = best_rows(everything.points, model, self.least_span, self.ends.fineness(self.span))
        return changed(self, archive=everything.take(rows), edges=edges)

    def as_it_stands(self, model: Model, tol: float, n_points: int) -> Archive:
        """The archive with whatever is under way, without evaluating anything."""
        others = [outcomes.points for outcomes in self.round.as_it_stands(model, tol)]
        if self.phase is Phase.SEEDED or len(self.archive.points.X) == 0:
            others.append(self.seeds.points)
        if model.budget.in_hand:
            others.append(as_points(model, *model.paid_for(np.vstack(model.budget.in_hand))))
        if not others:
            return self.archive
        return trimmed(self.with_points([Archive.of(each) for each in others], model).archive, n_points)
