"""Why a point stopped."""

from collections import Counter
from collections.abc import Iterable
from enum import IntEnum


class Status(IntEnum):
    """The outcome for one row of a result.

    Examples
    --------
    >>> from moosolve import Status
    >>> Status.FLAT.advice
    'every gradient is zero, as on a plateau; start elsewhere'
    """

    # The values are stored in saved results, so they never change.
    CONVERGED = 0
    RUNNING = 1
    MAX_ITER = 2
    MAX_TIME = 3
    MAX_EVAL = 4
    STOPPED = 5
    STALLED = 6
    FLAT = 7
    SMALL_THETA = 8
    DIVERGED = 9
    NON_FINITE = 10
    INFEASIBLE = 11
    UNPROVEN = 12

    def __str__(self) -> str:
        return self.name.lower()

    @property
    def advice(self) -> str:
        """What the status means, and what to try."""
        return _ADVICE[self]


_ADVICE = {
    Status.CONVERGED: "feasible and first-order Pareto critical",
    Status.RUNNING: "still moving",
    Status.MAX_ITER: "reached max_iter; raise it or resume",
    Status.MAX_TIME: "reached max_time; raise it or resume",
    Status.MAX_EVAL: "reached max_eval; raise it or resume",
    Status.STOPPED: "stopped by the callback, an interrupt or an exception",
    Status.STALLED: "no step made progress; look for kinks, noise or NaN nearby",
    Status.FLAT: "every gradient is zero, as on a plateau; start elsewhere",
    Status.SMALL_THETA: "passed the absolute test on theta, but is not critical",
    Status.DIVERGED: "an objective is unbounded below, or lr is too large",
    Status.NON_FINITE: "a value or a derivative is NaN or infinite",
    Status.INFEASIBLE: "violates the constraints",
    Status.UNPROVEN: "feasible, and not beaten by a search of the values, but not shown to be critical",
}


def summary(status: Iterable[int]) -> str:
    """How many points converged, and why the others did not."""
    counts = Counter(map(int, status))
    total = counts.total()
    text = f"{counts.pop(Status.CONVERGED, 0)} of {total} points converged."
    return text + "".join(f" {count} {Status(s)!s}: {Status(s).advice}." for s, count in counts.most_common())
