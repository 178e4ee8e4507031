"""The one iteration loop: budgets, history, progress, callbacks and interrupts, for every method."""

import sys
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array
from .methods.base import Method, Run
from .model.calling import OutOfBudget
from .points import Points, State
from .results.checkpoint import Checkpoint
from .results.history import History, Recorder
from .results.result import Result
from .status import Status

QUIET_SECONDS = 2.0  # a run that ends sooner shows no progress bar


@dataclass
class Loop:
    """Runs a method from a state to a result."""

    method: Method
    run: Run
    recorder: Recorder | None
    callback: Callable[[Result], Any] | None
    progress: bool | None
    remark: str = ""

    @cached_property
    def signature(self) -> str:
        return self.method.signature()

    def __call__(self, state: State) -> Result:
        method, run = self.method, self.run
        whole = state  # the last state whose values match its points
        try:
            with self._bar(state) as bar:
                while not state.over and state.iteration < run.last_iteration:
                    state = method.advance(run, state)
                    whole = state if state.evaluated else whole
                    self.record(state)
                    if bar is not None:
                        bar.update()
                    if self.callback and _is_true(self.callback(self.snapshot(state, Status.RUNNING))):
                        return self.snapshot(state, Status.STOPPED)
            return self._result(method.finish(run, state), state, Status.MAX_ITER)
        except OutOfBudget as stop:
            return self.snapshot(whole, stop.status)
        except BaseException as error:
            vars(error)["partial_result"] = self.snapshot(whole, Status.STOPPED)
            error.add_note("The points so far are in this exception's .partial_result (at a prompt, sys.last_value's).")
            raise

    def record(self, state: State) -> None:
        """Add the state to the history, if one is kept."""
        if self.recorder:
            points = self.method.current(self.run, state)
            self.recorder.add(points, self.run.evaluator.signs, state.iteration, self.method.keeps_starts)

    def snapshot(self, state: State, reason: Status) -> Result:
        """The result as it stands, without evaluating anything."""
        return self._result(self.method.current(self.run, state), state, reason)

    def unevaluated(self, points: Points) -> Result:
        """The result of a run that was stopped before it had evaluated its starts."""
        status = np.full(len(points.X), Status.STOPPED)
        return self._assemble(points, status, "Stopped before the first step.", None, None)

    def _result(self, points: Points, state: State, reason: Status) -> Result:
        status = np.where(points.running, reason, points.status)
        remarks = [_summary(status), self.method.remark(state, points, reason), self.remark]
        history = self.recorder.history() if self.recorder else None
        run = self.run
        checkpoint = Checkpoint(state, self.signature, run.seed, run.tol, run.evaluator.eps, run.evaluator.noise)
        return self._assemble(points, status, " ".join(filter(None, remarks)), history, checkpoint)

    def _assemble(
        self, points: Points, status: Array, message: str, history: History | None, checkpoint: Checkpoint | None
    ) -> Result:
        evaluator = self.run.evaluator
        return Result(
            X=points.X.copy(),
            F=points.F * evaluator.signs + 0.0,
            status=status,
            criticality=points.criticality.copy(),
            violation=np.maximum(points.violation, evaluator.subproblems.violation(points.X)),
            nit=points.nit.copy(),
            weights=points.weights.copy(),
            nfev=evaluator.nfev,
            njev=evaluator.njev,
            ngrad=evaluator.ngrad,
            message=message,
            names=evaluator.specification.names_of(points.F.shape[1]),
            maximize=np.broadcast_to(evaluator.signs < 0, points.F.shape[1]).copy(),
            history=history,
            checkpoint=checkpoint,
        )

    def _bar(self, state: State) -> AbstractContextManager:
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


def _summary(status: Array) -> str:
    counts = Counter(status.tolist())
    text = f"{counts.pop(Status.CONVERGED, 0)} of {len(status)} points converged."
    return text + "".join(f" {count} {Status(s)!s}: {Status(s).advice}." for s, count in counts.most_common())
