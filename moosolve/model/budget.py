"""What a run may spend and has spent. This is the only part of a model that changes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from ..status import Status
from ..support.arrays import Array
from .calling import OutOfBudget
from .ledger import Entries, Ledger, fingerprints

SAME = 1e-6  # the relative difference that rounding may leave between two calls

# Gets points and a function that enters the values of the next few, which it calls as they arrive.
Evaluation = Callable[[Array, Callable[[Array], None]], None]


@dataclass
class Budget:
    """Counts and limits, and the values that have been paid for.

    A resumed run repeats the step that was cut short, and finds that step's values in the ledger. So it advances
    on any budget, however small. It plans by `used`, which counts those values only as they are asked for again,
    and so plans as a run that was never stopped.
    """

    max_eval: float = np.inf
    deadline: float = np.inf  # on the clock of `time.monotonic`
    horizon: float = np.inf  # the value of `used` that the run plans to end at
    nfev: int = 0
    njev: int = 0
    ngrad: int = 0
    ledger: Ledger = field(default_factory=Ledger)
    forgotten: int = 0  # entries that have left the ledger
    asked: int = 0  # entries that the run has come to
    settled: int = 0  # and had come to at its last whole state
    in_hand: list[Array] = field(default_factory=list)  # batches since then, which a run that is cut short may show
    on_values: Callable[[], None] | None = None  # called whenever some have been entered

    @property
    def used(self) -> int:
        """The distinct points that the run has asked for."""
        return self.forgotten + self.asked

    @property
    def left(self) -> float:
        """The evaluations that remain to be planned for."""
        return self.horizon - self.used

    @contextmanager
    def without_deadline(self) -> Iterator[None]:
        """For the few evaluations without which there would be no result."""
        deadline = self.deadline
        self.deadline = np.inf
        try:
            yield
        finally:
            self.deadline = deadline

    def spend(self, evaluate: Evaluation, X: Array) -> Array:
        """The values at X. If the budget cannot pay for all the new points, it pays for the first and raises."""
        keys = fingerprints(X)
        names = keys.tolist()
        row_of = self.ledger.row_of
        first = len(row_of)
        if len(X) <= self.max_eval - self.nfev and row_of.keys().isdisjoint(names) and len(set(names)) == len(X) > 0:
            self._pay(evaluate, X, keys)  # the usual case, in which all are new
            self.asked = len(row_of)
            return self.ledger.values(np.arange(first, self.asked))
        new = list({name: row for row, name in enumerate(names) if name not in row_of}.values())
        affordable = new[: int(min(len(new), self.max_eval - self.nfev))]
        if affordable:
            self._pay(evaluate, X[affordable], keys[affordable])
        if len(affordable) < len(new):
            raise OutOfBudget(Status.MAX_EVAL)
        rows = [row_of[name] for name in names]
        self.asked = max(self.asked, max(rows, default=0) + 1)
        return self.ledger.values(rows)

    def charge(self, calls: int) -> None:
        """Count calls that do not go through the ledger, before they are made."""
        if self.nfev + calls > self.max_eval:
            raise OutOfBudget(Status.MAX_EVAL)
        self.nfev += calls

    def knows(self, X: Array) -> Array:
        """Which points (k,) are in the ledger."""
        return np.array([name in self.ledger.row_of for name in fingerprints(X).tolist()], bool)

    def look_up(self, X: Array) -> Array:
        """The values of such points, which this does not count as asked for."""
        return self.ledger.values([self.ledger.row_of[name] for name in fingerprints(X).tolist()])

    def take_in(self, X: Array, values: Array) -> None:
        """Enter a run's first values, which are counted already. An earlier ledger is kept if it begins with them."""
        keys, rows = np.unique(fingerprints(X), return_index=True)
        earlier = self.entries()
        is_same = np.array_equal(earlier.keys[: len(keys)], keys) and earlier.values.shape[1] == values.shape[1]
        if not (is_same and np.allclose(earlier.values[: len(keys)], values[rows], rtol=SAME, atol=0, equal_nan=True)):
            self.horizon -= len(self.ledger)
            self.ledger = Ledger(Entries(keys, values[rows], 0))
        self.asked = len(keys)

    def settle(self, forget: bool = False) -> None:
        """Note that the run has reached a whole state."""
        if (forget or self.ledger.is_full) and self.asked == len(self.ledger):
            self.forgotten += self.asked
            self.asked = 0
            self.ledger = Ledger()
        self.settled = self.asked
        self.in_hand = []

    def entries(self) -> Entries:
        """All that a resumed run should be handed."""
        return self.ledger.entries(self.settled)

    def carry_on(self, nfev: int, njev: int, ngrad: int, paid: Entries | None, forgotten: int) -> None:
        """Go on from an earlier run's counts, and from its ledger in place of the present one."""
        self.max_eval += nfev
        self.nfev += nfev
        self.njev = njev
        self.ngrad = ngrad
        self.ledger = Ledger(paid)
        self.forgotten = forgotten
        self.asked = self.settled = 0 if paid is None else paid.settled
        self.horizon += forgotten + len(self.ledger)

    def _pay(self, evaluate: Evaluation, X: Array, keys: Array) -> None:
        first = len(self.ledger)

        def enter(values: Array) -> None:
            done = len(self.ledger) - first
            self.ledger.add(keys[done : done + len(values)], values)
            self.nfev += len(values)
            if self.on_values is not None:
                self.on_values()

        evaluate(X, enter)
