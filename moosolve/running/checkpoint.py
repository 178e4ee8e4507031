"""What a run needs in order to go on, in the present version and in earlier ones.

A change to any type that a state holds needs a new `VERSION`, a reader for the old one, and files in ``tests/data``.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..front.state import FrontState
from ..methods.base import Method
from ..methods.selection import Generation
from ..model.ledger import Entries
from ..model.model import Calibration
from ..points import Memory, Points, State
from ..results.checkpoint import Packed
from ..results.wishes import Window
from ..support.arrays import Array
from .packing import pack, unpack

VERSION = 3
ENTRY = "resume"  # the name of its entry in a file's header, and of its group of arrays
POINTS_OF_VERSION_2 = re.compile(r"state\.(seeds\.points|archive\.points|round\.\w+\.\d+)\.X")  # in a front's state


@dataclass(frozen=True)
class Settings:
    """What the run's course depends on, apart from the problem."""

    method: str
    seed: int
    tol: float
    calibration: Calibration | None  # None where it has to be measured again
    paid: Entries | None = None  # the values that the run may ask for again
    forgotten: int = 0  # the number of those that it had before
    is_exhausted: bool = False  # whether max_eval has ended it
    parameters: Array | None = None  # of a problem in cvxpy
    window: Window | None = None


@dataclass(frozen=True)
class RunCheckpoint:
    settings: Settings
    state: Any  # the last whole one, of the method's `state_type`, or a `Beginning`

    def packed(self) -> Packed:
        state = self.state
        if isinstance(state, State) and state.finished:  # one batch is saved much sooner than hundreds
            state = replace(state, finished=(Points.join(state.finished),))
        arrays: dict[str, Array] = {}
        entry = {"settings": pack(self.settings, arrays, "settings"), "state": pack(state, arrays, "state")}
        return Packed(
            {ENTRY: {"version": VERSION, "has_begun": not isinstance(state, Beginning)} | entry}, {ENTRY: arrays}
        )


@dataclass(frozen=True)
class Restart:
    """Stands for a state that this version has no use for: the run begins again from all its points."""

    X: Array


@dataclass(frozen=True)
class Beginning:
    """Stands for the state of a run that had none yet. It begins again, and finds its values in the ledger."""

    given: Array | None
    n_starts: int


def read_settings(packed: Packed) -> Settings:
    if ENTRY not in packed.header:
        saved = packed.header["checkpoint"]["settings"]
        return Settings(saved["method"], saved["seed"], saved["tol"], calibration=None)
    entry = packed.header[ENTRY]
    if entry["version"] > VERSION:
        raise ValueError(f"a newer moosolve saved it (checkpoint {entry['version']}; this one reads {VERSION})")
    settings = {name: tree for name, tree in entry["settings"].items() if name != "credit"}  # version 2's values
    return unpack(Settings, settings, packed.groups[ENTRY])


def read_state(packed: Packed, method: Method) -> Any:
    if ENTRY not in packed.header:
        return _state_of_version_1(packed, method)
    entry, arrays = packed.header[ENTRY], packed.groups[ENTRY]
    if entry["version"] == 2 and method.state_type is FrontState:
        return Restart(np.vstack([a for path, a in arrays.items() if POINTS_OF_VERSION_2.fullmatch(path)]))
    return unpack(method.state_type if entry.get("has_begun", True) else Beginning, entry["state"], arrays)


def _state_of_version_1(packed: Packed, method: Method) -> State | Generation | Restart:
    """That version had one type of state, in the groups live, finished, memory and notes."""
    header, groups = packed.header["checkpoint"], packed.groups
    live = Points(**groups["live"])
    if method.state_type is State:
        finished = (Points(**groups["finished"]),) if "finished" in groups else ()
        return State(live, Memory(groups.get("memory", {})), finished, header["iteration"])
    if method.state_type is Generation:
        notes = groups.get("notes", {})
        return Generation(
            live, header["iteration"], float(notes.get("unevenness", "inf")), int(notes.get("stagnant", 0))
        )
    return Restart(live.X)
