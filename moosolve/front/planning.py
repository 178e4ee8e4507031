"""What comes next: a stint of the search, a round of goals for descent, or the end.

1. Without derivatives, the search opens. It goes on alone while descent could not be afforded.
2. A first round of descent shows whether the functions are smooth, and whether there are local fronts.
3. The search checks that front, unless derivatives are given and nothing is amiss. Where descent has failed or is
   beaten, the search takes over until the front stops improving.
4. Descent polishes what the search has found. Where it converges, a planner places the answer's points.
"""

from dataclasses import dataclass

import numpy as np

from ..methods.base import Run
from ..model.model import Model
from ..model.preparation import with_noise
from ..model.units import doubtful
from ..sqp import Goals
from ..status import Status
from ..support.arrays import changed
from . import polishing, rescaling, rounds, seeding
from .archive import Archive, scaled
from .choice import spread_rows
from .curve import Curve, CurveState
from .descending import with_finds
from .ends import plan_ends
from .exploration import Purport
from .polishing import STEPS_FROM_AFAR, STEPS_NEARBY, cost_of_a_goal, evenly_spaced, may_polish, plan_polishing
from .purposes import Purpose
from .searching import with_stint
from .seeding import Seeds
from .state import FrontState, Phase
from .surface import Stage, Surface, SurfaceState

FIRST_ROUND_SHARE = 0.3  # the most of a budget that the first round should take, while the search still gains
MOST_ROUNDS = 60  # of a planner
MOST_ROUNDS_AFTER_THE_SEARCH = 10  # then the front's shape is known
MOST_THOROUGH_STINTS = 3
LEAST_GOALS = 4  # in a round, however little of the budget is left


@dataclass(frozen=True)
class Planning:
    run: Run
    model: Model
    n_points: int
    spacing: str

    def next_state(self, state: FrontState) -> FrontState:
        if state.phase is Phase.SEEDED:
            return self._at_first(state)
        if state.round.moving and (state.is_lost or (state.exploration.search is not None and not state.is_planning)):
            return self._opened(state, [])
        if state.is_lost:
            return self._when_lost(state)
        if self._doubts_units(state):
            return self._in_measured_units(state)
        if (purport := self._due_stint(state)) is not None:
            return (
                self._opened(state, [])
                if state.round.moving and not state.record.is_reliable
                else with_stint(state, self.model, purport)
            )

        planned, state = self._polishing(state) if not state.is_planning else ([], state)
        if not planned and state.is_planned(self.model):
            planned, state = self._placing(state)
            if not (planned or state.round.moving):
                planned, state = self._polishing(state)
        if planned or state.round.moving:
            return self._opened(state, planned)
        return self._at_last(state)

    # The beginning and the end

    def _at_first(self, state: FrontState) -> FrontState:
        model, exploration = self.model, state.exploration
        domain = model.domain
        if len(domain.integers) and not domain.is_point:
            return changed(with_stint(state, model, Purport.THOROUGH), phase=Phase.REVIEWED)
        seeds, scouts = state.seeds, seeding.scouts_for(self.n_points)
        if model.lacks_gradients and state.may_search(model):
            if exploration.search is None:
                return with_stint(state, model, Purport.OPENING)
            seeds, scouts = seeding.from_the_search(seeds, exploration.search), 0
        goals = seeding.first_goals(seeds, scouts)
        is_dear = len(goals.X) * cost_of_a_goal(model, STEPS_FROM_AFAR) > FIRST_ROUND_SHARE * model.budget.left
        if is_dear and model.lacks_gradients and state.may_search(model) and not exploration.is_stale:
            return with_stint(state, model, Purport.THOROUGH)
        return self._opened(state, [goals])

    def _when_lost(self, state: FrontState) -> FrontState:
        """No point is feasible and off a plateau. The search tries, and then descent again from its best points."""
        model, exploration = self.model, state.exploration
        has_no_gradient = not model.lacks_gradients and (state.archive.points.status == Status.NON_FINITE.value).all()
        if has_no_gradient or not state.may_search(model) or state.record.polishings:
            return changed(state, phase=Phase.OVER)
        if exploration.search is None or not exploration.has_led:
            return with_stint(state, model, Purport.THOROUGH)
        if model.domain.is_discrete:
            return changed(state, phase=Phase.OVER)
        goals = seeding.first_goals(seeding.from_the_search(state.seeds, exploration.search), seeding.MOST_SCOUTS)
        return self._opened(changed(state, record=changed(state.record, polishings=1)), [goals])

    def _at_last(self, state: FrontState) -> FrontState:
        """What is left of a budget goes to the search, if that has made way for descent."""
        exploration = state.exploration
        if exploration.has_led and not exploration.is_stale:
            return with_stint(state, self.model, Purport.THOROUGH)
        if (purport := self._due_stint(state)) is not None:
            return with_stint(state, self.model, purport)
        return changed(state, phase=Phase.OVER)

    def _due_stint(self, state: FrontState) -> Purport | None:
        exploration = state.exploration
        if not state.may_search(self.model) or exploration.has_led:
            return None
        model = self.model
        is_mapped_by_values = model.nonlinear or (2 < model.m <= 4 and state.record.lead < 0.05)
        is_mapped_by_values |= state.record.finishing_cost(model, self.n_points) > model.budget.left
        if not state.record.is_reliable or (model.lacks_gradients and (is_mapped_by_values or exploration.is_rugged)):
            return Purport.THOROUGH
        if not exploration.is_checked and (exploration.is_rugged or self.model.lacks_gradients):
            return Purport.CHECK
        return None

    # Units

    def _doubts_units(self, state: FrontState) -> bool:
        if state.has_measured_units or len(state.solved.points.X) == 0 or len(self.model.domain.integers):
            return False
        if self.model.nonlinear and self._due_stint(state) is Purport.THOROUGH and not doubtful(self.model.domain).any():
            return False  # the front may be tiny only because the rest of it is on other islands
        return rescaling.doubts_its_units(self.model, state.archive.points, state.spread, state.record.is_reliable)

    def _in_measured_units(self, state: FrontState) -> FrontState:
        """Measure the units at the front. If they were wrong, nothing found in them is trusted, except as a start."""
        model, front = self.model, state.archive.points
        unit = rescaling.unit_at_the_front(model, front)
        if np.array_equal(unit, model.unit):
            return changed(state, has_measured_units=True)
        middle = front.X[len(front.X) // 2]
        model = model.calibrated(with_noise(model, unit, middle))
        front = front.take(evenly_spaced(len(front.X), polishing.TRIAL))
        known = seeding.seeds_of(model, front.X, front.F, is_promising=True)
        seeds = seeding.usable(Seeds.join([known, seeding.draw(model, self.run.rng(state.iteration), middle)]))
        return changed(FrontState.seeded(seeds, model.calibration, state.iteration), has_measured_units=True)

    # Rounds

    @property
    def _affordable(self) -> float:
        """The goals that the budget can see through."""
        return max(self.model.budget.left / cost_of_a_goal(self.model, STEPS_NEARBY), LEAST_GOALS)

    def _opened(self, state: FrontState, planned: list[Goals]) -> FrontState:
        """The state in which the solver has the goals, or as many of them as the budget can see through."""
        is_whole = sum(len(goals.X) for goals in planned) <= self._affordable or not state.is_planning
        if not is_whole:
            goals = Goals.join(planned)
            planned = [goals.take(evenly_spaced(len(goals.X), self._affordable))]
        this_round = rounds.opened(state.round, planned, self.model, state.span, state.may_be_last, state.exploration.has_led)
        record = changed(state.record, rounds=state.record.rounds + (bool(planned) and is_whole))
        return changed(state, phase=Phase.SOLVING, round=this_round, record=record)

    def _polishing(self, state: FrontState) -> tuple[list[Goals], FrontState]:
        """Descent from the search's points: from a few if a planner will fill in the rest, else from the answer's."""
        model = self.model
        while may_polish(state.archive, state.record, model):
            points = state.archive.points
            to_the_ends: list[Goals] = []
            if not state.is_planned(model) or len(points.X) < 2:
                hopeful = np.flatnonzero((points.status != Status.STALLED.value) | (not state.record.is_reliable))
                rows = hopeful[spread_rows(points.take(hopeful), self.n_points, self.spacing)]
                if state.record.is_reliable and not state.record.polishings and not model.domain.is_discrete:
                    to_the_ends, ends = plan_ends(state.ends, state.archive, scaled(points.F, state.least_span)[2])
                    state = changed(state, ends=ends)
            elif state.record.polishings and not state.is_planning:
                break
            elif model.m == 2 and state.exploration.has_led and not state.is_planning:
                rows, missed = polishing.outline_of(points, self.n_points)
                to_the_ends, ends = plan_ends(state.ends, state.archive, np.ptp(points.F, axis=0))
                state = changed(state, curve=CurveState(missed), ends=ends)
            else:
                rows = spread_rows(points, min(self.n_points, polishing.FEW), self.spacing)
            rows = rows[points.status[rows] == Status.UNPROVEN.value]
            is_whole = len(rows) <= self._affordable
            goals, archive = plan_polishing(state.archive, state.record, rows[evenly_spaced(len(rows), self._affordable)], model)
            if not goals:
                break
            span = scaled(points.F, state.least_span)[2] if len(points.F) > 1 else state.span
            record = changed(state.record, polishings=state.record.polishings + is_whole)
            state = changed(state, archive=archive, span=span, record=record, is_planning=False)
            if not model.domain.is_discrete:
                return goals + to_the_ends, state
            state = with_finds(state, Archive.of(polishing.as_critical(model, goals[0].X)), model)
        return [], state

    def _placing(self, state: FrontState) -> tuple[list[Goals], FrontState]:
        """What each planner wants next."""
        model, exploration = self.model, state.exploration
        if state.record.rounds >= (MOST_ROUNDS_AFTER_THE_SEARCH if exploration.has_led else MOST_ROUNDS):
            return [], state
        if exploration.has_led and state.surface.stage is Stage.GROWING:
            state = changed(state, surface=SurfaceState(Stage.PLACING))
        state = changed(state, is_planning=True)
        planner = state.planner(self.spacing)
        archive = state.solved
        goals: list[Goals] = []
        if isinstance(planner, Curve) and state.ends.is_far_off(planner.span):
            state = changed(state, span=planner.span, curve=CurveState())
        elif isinstance(planner, Curve):
            pending = state.round.pending(Purpose.AIM, model.m)
            planner = planner.surveyed(model, self.n_points, exploration.is_rugged)
            archive = planner.archive
            goals, curve = planner.plan(self.n_points, exploration.is_rugged, exploration.has_led, pending, model)
            is_alert = not exploration.is_rugged and planner.looks_rugged(model)
            state = changed(
                state, curve=curve, span=planner.span, exploration=exploration.alerted() if is_alert else exploration
            )
        elif isinstance(planner, Surface):
            goals, surface, span = planner.plan(self.n_points, model, self.run.rng(state.iteration))
            state = changed(state, surface=surface, span=span)
        to_the_ends, ends = plan_ends(state.ends, archive, state.span)
        return goals + to_the_ends, changed(state, ends=ends)
