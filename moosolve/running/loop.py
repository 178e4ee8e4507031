"""The one iteration loop: budgets, history, progress, callbacks and interrupts, for every method."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..methods.base import Method, Run
from ..model.calling import OutOfBudget
from ..points import Points
from ..results.history import Recorder
from ..results.result import Result
from ..status import Status, summary
from .checkpoint import Beginning, RunCheckpoint, Settings
from .reporting import as_result
from .saving import Saver

QUIET_SECONDS = 2.0  # a run that ends sooner shows no progress bar


@dataclass
class Loop:
    """Runs a method from a state, which is of the method's own type, to a result."""

    method: Method
    run: Run
    settings: Settings
    recorder: Recorder | None
    callback: Callable[[Result], Any] | None
    progress: bool | None
    saver: Saver
    remark: str = ""
    beginning: Beginning | None = None  # to resume from, in place of a state that began in haste
    _whole: Any = None  # the last state whose values match its points

    def __call__(self, state: Any) -> Result:
        self._whole = state
        budget = self.run.model.budget
        budget.settle(forget=not self.method.revisits_points)
        budget.on_values = self.saver.watching(lambda: self._snapshot(self._whole, Status.STOPPED))
        try:
            result = self._iterate(state)
        except OutOfBudget as stop:
            result = self._snapshot(self._whole, stop.status)
        except BaseException as error:
            partial = vars(error)["partial_result"] = self._snapshot(self._whole, Status.STOPPED)
            error.add_note("The points so far are in this exception's .partial_result (at a prompt, sys.last_value's).")
            self.saver.save(partial)
            raise
        self.saver.save(result)
        return result

    def _iterate(self, state: Any) -> Result:
        method, run = self.method, self.run
        with self._bar(state) as bar:
            while not state.over and state.iteration < run.last_iteration:
                iteration = state.iteration
                state = method.advance(run, state)
                if state.evaluated:
                    self._whole = state
                    run.model.budget.settle(forget=not method.revisits_points)
                if state.iteration == iteration:
                    continue
                self.record(state)
                if run.model.budget.on_values:  # a method may take many steps without values
                    run.model.budget.on_values()
                if bar is not None:
                    bar.update()
                if self.callback and _is_true(self.callback(self._snapshot(state, Status.RUNNING))):
                    return self._snapshot(state, Status.STOPPED)
        return self._result(method.finish(run, state), state, Status.MAX_ITER)

    def record(self, state: Any) -> None:
        """Add the state to the history, if one is kept."""
        if self.recorder:
            points = self.method.current(self.run, state)
            self.recorder.add(points, self.run.model.specification.signs, state.iteration, self.method.keeps_starts)

    def _snapshot(self, state: Any, reason: Status) -> Result:
        """The result as it stands, without evaluating anything."""
        return self._result(self.method.current(self.run, state), state, reason)

    def _result(self, points: Points, state: Any, reason: Status) -> Result:
        model = self.run.model
        reported = points.replace(
            status=np.where(points.running, reason, points.status),
            violation=np.maximum(points.violation, model.subproblems.violation(points.X)),
        )
        remarks = [summary(reported.status), self.method.remark(self.run, state, points, reason), self.remark]
        result = as_result(reported, " ".join(filter(None, remarks)), model.specification, model.budget)
        result.history = self.recorder.history() if self.recorder else None
        paid = None if state.over else model.budget.entries()
        settings = replace(
            self.settings, paid=paid, forgotten=model.budget.forgotten, is_exhausted=reason is Status.MAX_EVAL
        )
        result.checkpoint = RunCheckpoint(settings, state if state.over else self.beginning or state)
        return result

    def _bar(self, state: Any) -> AbstractContextManager:
        """A bar that appears only on a terminal or in a notebook, and only for a slow run."""
        in_sight = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        if not (in_sight if self.progress is None else self.progress):
            return nullcontext()
        from tqdm import tqdm

        return tqdm(
            total=self.run.last_iteration - state.iteration,
            desc=self.method.name(),
            delay=0 if self.progress else QUIET_SECONDS,
            leave=False,
        )


def _is_true(answer: Any) -> bool:
    """Only True stops a run, and not whatever a one-line callback happens to return."""
    return isinstance(answer, bool | np.bool_) and bool(answer)
