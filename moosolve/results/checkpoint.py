"""What a result keeps so that its run can go on."""

from dataclasses import dataclass
from typing import Any

from ..arrays import Array
from ..points import Memory, Points, State


@dataclass(frozen=True)
class Checkpoint:
    """The state at the last whole iteration, and the settings that it depends on."""

    state: State
    method: str
    seed: int
    tol: float
    eps: float  # this and the next are what the first evaluations told of the functions' precision
    noise: float

    def flatten(self) -> tuple[dict[str, Any], dict[str, dict[str, Array]]]:
        """Plain values and groups of arrays, for saving."""
        state = self.state
        groups = {"live": vars(state.live), "memory": dict(state.memory), "notes": state.notes}
        if state.finished:
            groups["finished"] = vars(Points.join(list(state.finished)))
        settings = {name: value for name, value in vars(self).items() if name != "state"}
        return {"settings": settings, "iteration": state.iteration, "over": bool(state.over)}, groups

    @classmethod
    def restore(cls, header: dict[str, Any], groups: dict[str, dict[str, Array]]) -> "Checkpoint":
        """The inverse of `flatten`."""
        state = State(
            live=Points(**groups["live"]),
            memory=Memory(groups.get("memory", {})),
            finished=(Points(**groups["finished"]),) if "finished" in groups else (),
            notes=groups.get("notes", {}),
            iteration=header["iteration"],
            over=header["over"],
        )
        return cls(state, **header["settings"])
