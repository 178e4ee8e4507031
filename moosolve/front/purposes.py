"""Why a goal was set. That is its label in the solver, and decides how long a round waits for it."""

from enum import IntEnum

import numpy as np

from ..support.arrays import Array


class Purpose(IntEnum):
    END = 0  # one objective alone, from a sample
    EXACT_END = 1  # the same from its best point, with a faint augmentation
    BOUND = 2  # and with none, where that has failed: its point only proves the best value
    SCOUT = 3  # from a sample to the nearest part of the front
    POLISH = 4  # common descent from a point of the search
    AIM = 5  # a position on a curve
    EDGE = 6  # the end of one of its pieces
    PROBE = 7  # into one of its gaps, or to a surface's boundary
    GROWTH = 8  # a candidate that would extend a surface
    PLACEMENT = 9  # a point of a surface's answer
    WINDOW = 10  # the edge of the user's limits, or the point that is nearest to them


def _table(*purposes: Purpose) -> Array:
    return np.isin(np.arange(len(Purpose)), purposes)


# Masks to index with an array of labels. A round waits for every essential goal, for no long shot, and for most
# of the others.
IS_ESSENTIAL = _table(
    Purpose.END, Purpose.EXACT_END, Purpose.BOUND, Purpose.EDGE, Purpose.PLACEMENT, Purpose.POLISH, Purpose.WINDOW
)
IS_LONG_SHOT = _table(Purpose.PROBE)  # dropped if they fall behind
