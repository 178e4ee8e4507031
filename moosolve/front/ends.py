"""The front's ends: each objective's best value, and whether it is proven.

An end is the minimum of one objective plus a faint share of the others, which keeps it from being weakly optimal.
What is faint depends on the ranges, and those on the ends, so the two are revised until they agree.
"""

from dataclasses import dataclass

import numpy as np

from ..model.model import Model
from ..points import Points
from ..sqp import FAINT, Goals, Outcomes, only, solve, usual_augmentation
from ..status import Status
from ..support.arrays import Array, changed, count, with_rows
from .archive import Archive
from .purposes import Purpose
from .seeding import NEAR_RADIUS

# As shares of an objective's range:
NEW = 1e-9  # a best value that is better by this is minimised afresh
PROVEN = 1e-5  # one that is within this of a certified minimum is that minimum
DWARFED = 1e-5  # one that is smaller than this can hide a large relative gain,
NEARLY_ZERO = 1e-12  # unless it is zero to within rounding
FINEST = 1e-20  # a proven minimum that is smaller is zero
LARGE = 0.1  # a relative gain, and a loss in the other objectives, that is worth a word

MISJUDGED = 100  # an augmentation that is off by this factor, in the present ranges, is tried again
GROSSLY_MISJUDGED = 1e5  # and one that was this much too strong has left out much of the front


@dataclass(frozen=True)
class Ends:
    """Each (m,) is inf for an objective until it is known."""

    rates: Array  # (m, m): row i is the augmentation with which end i was sought, in the objectives' own units
    sought: Array  # the best value from which each objective has been minimised
    proven: Array  # the least value at which that has converged
    bounded: Array  # as ``sought``, without augmentation
    minimum: Array  # as ``proven``, likewise
    farthest: Array  # (m, m): row i holds the values at which that ended for objective i, converged or not, or NaN

    @classmethod
    def unknown(cls, span: Array) -> "Ends":
        never = np.full(len(span), np.inf)
        return cls(FAINT * span[:, None] / span, never, never, never, never, np.full((len(span), len(span)), np.nan))

    def fineness(self, span: Array) -> Array:
        """The share (m,) of each range that a gain is faint beside. It is 1 unless the range dwarfs the minimum.

        A cost that runs from 10 to a billion still gains by falling from 35 to 10.
        """
        share = np.abs(self.minimum) / span
        return np.where(share > FINEST, np.minimum(share / DWARFED, 1.0), 1.0)

    def excess(self, span: Array) -> Array:
        """By what factor (m, m) each augmentation was too strong."""
        excess = self.rates / self.right_rates(span)
        np.fill_diagonal(excess, 1.0)
        return excess

    def is_far_off(self, span: Array) -> bool:
        """Whether so much of the front is still unknown that its interior is not worth planning."""
        return bool(self.excess(span).max() > GROSSLY_MISJUDGED)

    def is_unproven(self, F: Array, span: Array) -> Array:
        """Whether (m,) each objective's best value in F lacks a certificate."""
        return np.abs(F.min(axis=0) - np.minimum(self.proven, self.minimum)) > PROVEN * span

    def goes_on(self, F: Array, span: Array) -> Array:
        """Whether (m,) the front was seen to go on beyond each end of F, too steeply to be followed."""
        best = F.min(axis=0)
        gains = best - np.diag(self.farthest) > LARGE * np.abs(best)
        loses = (self.farthest > F.max(axis=0) + LARGE * span).any(axis=1)
        return (_is_dwarfed(best, span) | (self.fineness(span) < 1)) & gains & loses

    def held_at(self, is_held: Array, F: Array) -> "Ends":
        """With nothing more to seek or prove for the objectives (a mask) whose best values in F a floor holds up."""
        best = F.min(axis=0)
        return changed(self, sought=np.where(is_held, best, self.sought), proven=np.where(is_held, best, self.proven))

    def right_rates(self, span: Array) -> Array:
        """What `rates` should be, for these ranges."""
        return FAINT * (self.fineness(span) * span)[:, None] / span


def _is_dwarfed(best: Array, span: Array) -> Array:
    return (np.abs(best) < DWARFED * span) & (np.abs(best) > NEARLY_ZERO * span)


def plan_ends(ends: Ends, archive: Archive, span: Array, is_held: Array) -> tuple[list[Goals], Ends]:
    """Minimise each objective from its best point, if that is new, was misjudged, or is in doubt, and is not held."""
    F = archive.points.F
    best = F.min(axis=0)
    is_misjudged = np.abs(np.log(ends.excess(span))).max(axis=1) > np.log(MISJUDGED)
    is_new = is_misjudged | (best < ends.sought - NEW * span)
    # Where an objective's minimisers form a curved valley, an augmentation can keep its goal from converging.
    is_dwarfed = _is_dwarfed(best, span)
    is_doubted = (is_dwarfed | ends.is_unproven(F, span)) & (best < ends.bounded - PROVEN * span) & ~is_new
    is_new, is_doubted = is_new & ~is_held, is_doubted & ~is_held
    if not count(is_new | is_doubted):
        return [], ends

    due = np.flatnonzero(is_new | is_doubted)
    starts = archive.take(F.argmin(axis=0)[due])
    goals = Goals.new(
        starts.points.X,
        len(span),
        only(due, len(span)),
        augmentation=(FAINT * ends.fineness(span) * is_new)[due],
        radius=NEAR_RADIUS,
        label=np.where(is_new, Purpose.EXACT_END.value, Purpose.BOUND.value)[due],
        curvature=starts.curvature,
    )
    return [goals], changed(
        ends,
        rates=np.where(is_new[:, None], ends.right_rates(span), ends.rates),
        sought=np.where(is_new, best, ends.sought),
        proven=np.where(is_misjudged, np.inf, ends.proven),
        bounded=np.where(is_doubted, best, ends.bounded),
    )


def review_ends(ends: Ends, outcomes: Outcomes, model: Model) -> Ends:
    """Note the minima that have converged."""

    def least(is_of_the_kind: Array) -> Array:
        is_proof = is_of_the_kind & (outcomes.points.status == Status.CONVERGED.value)
        is_proof &= model.window is None or model.window.holds(outcomes.points.F)
        return np.where(outcomes.is_term & is_proof[:, None], outcomes.points.F, np.inf).min(axis=0)

    is_faint = outcomes.label == Purpose.EXACT_END.value
    if usual_augmentation(model) == FAINT and model.window is None:
        is_faint |= outcomes.label == Purpose.END.value
    is_bound = outcomes.label == Purpose.BOUND.value
    if not count(is_faint | is_bound):
        return ends
    reached = least(is_faint)
    return changed(
        ends,
        sought=np.minimum(ends.sought, reached),
        proven=np.minimum(ends.proven, reached),
        minimum=np.minimum(ends.minimum, least(is_bound)),
        farthest=with_rows(ends.farthest, outcomes.is_term[is_bound].argmax(axis=1), outcomes.points.F[is_bound]),
    )


def with_polished_ends(points: Points, model: Model, span: Array, tol: float) -> Points:
    """The points, where an end that has stalled lies beside a point that converges without augmentation."""
    ends = points.F.argmin(axis=0)
    due = np.flatnonzero(np.isin(points.status[ends], (Status.STALLED, Status.UNPROVEN)))
    if len(due) == 0:
        return points
    goals = Goals.new(points.X[ends[due]], len(span), only(due, len(span)), augmentation=0.0, label=ends[due])
    outcomes = solve(model, goals, span, tol)
    is_beside = (np.abs(outcomes.points.F - points.F[outcomes.label]) < PROVEN * span).all(axis=1)
    polished = outcomes.take(is_beside & (outcomes.points.status == Status.CONVERGED.value))
    polished = polished if model.window is None else polished.take(model.window.holds(polished.points.F))
    return points.with_rows(polished.label, **vars(polished.points))
