"""GCGMMO as an optimiser."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..geometry.domain import Domain
from ..geometry.penalties import L1
from ..geometry.sets import Ball
from ..steps import RULES, Diminishing, Line, StepRule
from ..subproblems.rows import Rows
from ..subproblems.solver import Subproblems
from ..support import checks
from ..support.arrays import Array, dot, norm
from .gradients import Losses, read_losses, read_parameters, stacked, storable, task_gradients, task_keys
from .processes import over_processes

BOX_RADIUS = 3.0  # the default bound on each parameter
FIRST_MOVE = 1.5e-3  # the default step moves each parameter about this far
HALVED_AFTER = 3000  # steps, after which the default step moves it half as far
HALF_PRECISION = (torch.float16, torch.bfloat16)  # too coarse for one step, so what is rounded off is carried on


class GCGMMO:
    """The generalised conditional gradient method for training. It makes the whole update.

    Each step averages every task's gradient with its past ones, finds the point q of the set at which the
    worst linearised loss plus G is least, and moves a little towards q. The subproblem is solved exactly,
    on the host. G is ``l1·‖x‖₁ + l2·‖x‖²/2``.

    Parameters
    ----------
    params : iterable of tensors
        All the parameters, heads included. Any outside the set are moved into it at the first step.
    region : {"box", "ball"}
    radius : float, optional
        The bound on each parameter, or on their joint norm. By default 3 for a box and √n for a ball,
        or as much as the parameters need.
    l1, l2 : float
    averaging : float in [0, 1)
        The share of the past in each task's averaged gradient.
    step : step rule or its name
        By default `Diminishing`, from a step that moves each parameter by about 0.0015, halved after 3000
        steps. Rules that search need a ``closure`` in `step`, and work best with ``averaging=0``.
    distributed : bool
        If a process group is running, average each task's gradient over it.

    Attributes
    ----------
    steps, backward_passes : int
    weights : tensor of shape (m,)
        The multipliers of the last subproblem.
    theta : float
        Its optimal value.

    Examples
    --------
    >>> net = torch.nn.Linear(4, 2)
    >>> optimizer = GCGMMO(net.parameters(), l1=1e-4)
    >>> optimizer.step(net(torch.ones(5, 4)).square().mean(dim=0))
    >>> optimizer.theta < 0
    True
    """

    def __init__(
        self,
        params: Iterable[Tensor],
        *,
        region: str = "box",
        radius: float | None = None,
        l1: float = 0.0,
        l2: float = 0.0,
        averaging: float = 0.9,
        step: str | StepRule | None = None,
        distributed: bool = True,
    ) -> None:
        self._trains = {p: p.requires_grad for p in read_parameters("params", params)}
        self._params = [p for p, trains in self._trains.items() if trains]
        if not self._params:
            raise ValueError("every parameter is frozen")
        if any(p.is_complex() for p in self._params):
            raise ValueError("GCGMMO takes real parameters: hold complex ones as pairs, and use torch.view_as_complex")
        self._in_ball = checks.choice("region", region, ["box", "ball"]) == "ball"
        self._l1 = checks.number("l1", l1, "[0, inf)")
        self._l2 = checks.number("l2", l2, "[0, inf)")
        self._averaging = checks.number("averaging", averaging, "[0, 1)")
        self._step = RULES[checks.choice("step", step, RULES)]() if not isinstance(step, StepRule | None) else step
        self._distributed = distributed
        x = self._flat()
        needed = max(x.size**0.5, float(norm(x[0]))) if self._in_ball else max(BOX_RADIUS, float(np.abs(x).max()))
        self._set_radius(needed if radius is None else checks.number("radius", radius))
        self._memory: dict[str, Array] = {}
        self._keys: list | None = None
        self.weights: Tensor | None = None
        self.theta = float("nan")
        self.steps = self.backward_passes = 0

    def step(self, losses: Losses, closure: Callable[[], Losses] | None = None) -> None:
        """Update the parameters. A step whose losses or gradients are not finite changes nothing.

        Parameters
        ----------
        losses : list or dict of m scalar tensors, or a tensor of shape (m,)
        closure : callable, optional
            Computes the losses again, on the same batch.
        """
        if closure is None and not isinstance(self._rule, Diminishing):
            raise ValueError(f"{type(self._rule).__name__} searches along the step, so step() needs a closure")
        if any(p.requires_grad != trains for p, trains in self._trains.items()):
            raise ValueError("parameters have been frozen or unfrozen, which changes the set: make a new GCGMMO")
        tasks = read_losses(losses, self._memory["gradients"].shape[1] if self._memory else None, self._keys)
        self._keys = task_keys(losses, self._keys)
        gradients = task_gradients(tasks, self._params)
        self.backward_passes += len(tasks)
        J = self._to_host(torch.cat([stacked(gradients, j, p) for j, p in enumerate(self._params)], dim=1))
        stored = self._flat()
        x = self._subproblems.project(stored + self._memory.get("rounded off", 0.0))
        H = self._objectives(tasks, x)
        if not (np.isfinite(J).all() and np.isfinite(H).all()):
            return
        memory = self._memory
        J = J + self._averaging * (memory.get("gradients", J) - J)
        memory["gradients"] = J

        sloped = J.any(axis=2)  # a task with no gradient, as with no labels, would block the others
        rows = Rows.of(J, sloped | ~sloped.any())
        with np.errstate(all="ignore"):
            if self._l2:  # ℓ2 is the same for every task, so it is a proximal term centred on 0
                solution = self._subproblems.proximal(x, rows, np.full_like(x, 1 / self._l2), shift=-x)
            else:
                solution = self._subproblems.linear(x, rows)
        # A parameter that no task uses stays as it is. In a ball it decays, since it takes up room.
        d = np.nan_to_num(solution.d) * (J.any(axis=1) | self._in_ball)
        theta = np.where(rows.cap > 0, solution.values, -np.inf).max(axis=1) + self._l2 * dot(x + d / 2, d)

        def change(_: Array, t: Array) -> Array:
            assert closure is not None
            self._assign(x + t * d)
            try:
                with torch.enable_grad():
                    reached = self._objectives(read_losses(closure(), len(tasks), self._keys), x + t * d)
            finally:
                self._assign(stored)
            return np.where(rows.cap > 0, reached - H, -np.inf)

        t = self._rule(Line(H, theta, dot(d, d), np.array([self.steps]), memory, change))
        self._assign(x + t * d)
        if any(p.dtype in HALF_PRECISION for p in self._params):
            memory["rounded off"] = x + t * d - self._flat()
        self.weights = torch.tensor(solution.weights[0])
        self.theta = float(theta[0])
        self.steps += 1

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Clear ``.grad``, as other optimisers do. `step` neither reads nor writes it."""
        for p in self._params:
            p.grad = None if set_to_none or p.grad is None else p.grad.zero_()

    def state_dict(self) -> dict[str, Any]:
        """The averaged gradients, the step rule's memory and the counts, for a checkpoint."""
        memory = {name: torch.tensor(a) for name, a in self._memory.items()}
        return {
            "memory": memory,
            "radius": self.radius,
            "keys": storable(self._keys),
            "steps": self.steps,
            "backward_passes": self.backward_passes,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from a `state_dict`."""
        self._memory = {name: a.cpu().numpy().copy() for name, a in state["memory"].items()}
        self._set_radius(state["radius"])
        self._keys = state.get("keys")
        self.steps = state["steps"]
        self.backward_passes = state["backward_passes"]

    def _set_radius(self, radius: float) -> None:
        self.radius = float(radius)
        high = np.full(sum(p.numel() for p in self._params), np.inf if self._in_ball else radius)
        reach = radius / len(high) ** 0.5 if self._in_ball else radius
        self._rule = self._step or Diminishing(t0=min(FIRST_MOVE / reach, 1.0), delay=HALVED_AFTER)
        sets = [Ball(radius)] if self._in_ball else []
        self._subproblems = Subproblems(Domain(-high, high, list(sets), [L1(self._l1) if self._l1 else None]))

    def _objectives(self, tasks: list[Tensor], x: Array) -> Array:
        losses = self._to_host(torch.stack([loss.detach().reshape(()) for loss in tasks]))
        return losses + self._l1 * np.abs(x).sum() + self._l2 * dot(x, x) / 2

    def _to_host(self, values: Tensor) -> Array:
        return over_processes(values, self._distributed).cpu().double().numpy()[None]

    def _flat(self) -> Array:
        return torch.cat([p.detach().reshape(-1).cpu().double() for p in self._params]).numpy()[None]

    @torch.no_grad()
    def _assign(self, x: Array) -> None:
        pieces = torch.from_numpy(x[0]).split([p.numel() for p in self._params])
        for p, piece in zip(self._params, pieces, strict=True):
            p.copy_(piece.reshape(p.shape))
