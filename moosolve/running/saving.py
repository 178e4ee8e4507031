"""Keeping a run's file up to date, at a small share of its time."""

import time
import warnings
from collections.abc import Callable

from ..results.files import PathLike
from ..results.result import Result

LEAST_SECONDS = 1.0  # between two saves
MOST_SHARE = 0.02  # of a run's time that saving takes


class Saver:
    """Does nothing without a path."""

    def __init__(self, path: PathLike | None) -> None:
        self.path = path
        self.has_saved = False
        self._due = time.perf_counter() + LEAST_SECONDS  # a mistake that shows at once leaves an old file as it is

    def save(self, result: Result) -> None:
        if self.path is None:
            return
        try:
            result.save(self.path)
            self.has_saved = True
        except OSError as error:  # a full disk must not cost the run
            warnings.warn(f"the checkpoint could not be saved: {error}", RuntimeWarning, stacklevel=2)

    def watching(self, snapshot: Callable[[], Result]) -> Callable[[], None] | None:
        """What to call whenever there is news. It saves a snapshot, unless it has done so just now."""

        def save_if_due() -> None:
            began = time.perf_counter()
            if began >= self._due:
                self.save(snapshot())
                self._due = began + max(LEAST_SECONDS, (time.perf_counter() - began) / MOST_SHARE)

        return None if self.path is None else save_if_due
