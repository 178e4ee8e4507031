"""PSMGD as a replacement for ``loss.backward()``."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.graph import get_gradient_edge

from ..support import checks
from ..support.arrays import Array, or_one
from ..weighting.gram import preferred, read_preference, weights_of_gram
from ..weighting.schedule import Schedule, Weights, WeightSchedule
from .gradients import (
    Gradients,
    Losses,
    leaves,
    read_losses,
    read_parameters,
    stacked,
    storable,
    task_gradients,
    task_keys,
)
from .processes import end_first_pass, hidden_from_static_graphs, is_distributed, over_processes

GRAM_COLUMNS = 2**18  # copied to double precision at a time, which bounds the memory of a refresh


class PSMGD:
    """Periodic multi-gradient descent for multi-task networks. You keep your optimiser.

    Every ``period`` calls, `backward` takes one backward pass for each task and refreshes the weights from
    the Gram matrix of the shared gradients. The other calls take one pass, on the weighted loss.

    Parameters
    ----------
    shared_params : iterable of tensors
        The parameters that all tasks share. The rest are task heads.
    period : int or "auto"
    smoothing : float in [0, 1], or a function of the step
    preference : m positive floats, optional
        These three are as in `moosolve.PSMGD`.
    weighting : callable, optional
        ``Gram matrix -> weights``, on CPU tensors, in place of min-norm. TorchJD's weightings fit.
    normalize : bool
        Weigh unit gradients, for losses of different scales.
    head_floor : float in [0, 1]
        A head gets its task's weight, but at least this fraction of an even share, so that it goes on
        learning when that weight is 0. 0 follows the paper.
    distributed : bool
        If a process group is running, average each task's gradient over it at refreshes.

    Attributes
    ----------
    steps, backward_passes : int
        Calls of `backward`, and passes through the shared parameters.

    Examples
    --------
    >>> trunk, heads = torch.nn.Linear(4, 8), torch.nn.Linear(8, 3)
    >>> optimizer = torch.optim.Adam([*trunk.parameters(), *heads.parameters()])
    >>> psmgd = PSMGD(trunk.parameters(), period=8)
    >>> for _ in range(8):
    ...     losses = heads(trunk(torch.ones(5, 4))).square().mean(dim=0)
    ...     optimizer.zero_grad()
    ...     psmgd.backward(losses)
    ...     optimizer.step()
    >>> psmgd.backward_passes, psmgd.weights.shape
    (10, torch.Size([3]))
    """

    def __init__(
        self,
        shared_params: Iterable[Tensor],
        period: int | str = 8,
        smoothing: Schedule = 0.1,
        *,
        preference: Any = None,
        weighting: Callable[[Tensor], Any] | None = None,
        normalize: bool = False,
        head_floor: float = 0.05,
        distributed: bool = True,
    ) -> None:
        self._shared = read_parameters("shared_params", shared_params)
        self._schedule = WeightSchedule(period, smoothing)
        self._preference = read_preference(preference)
        if any(kind.__name__ == "Aggregator" for kind in type(weighting).__mro__):  # TorchJD's, which is optional
            raise ValueError("weighting takes a Gram matrix, not gradients: pass the aggregator's .gramian_weighting")
        self._weighting = None if weighting is None else partial(_on_tensor, weighting)
        self._normalize = normalize
        self._distributed = distributed
        self._head_floor = checks.number("head_floor", head_floor, "[0, 1]")
        self._weights = Weights.unset(1, 0)
        self._even_share = np.zeros(0)  # weights under which the shared gradients have equal norms
        self._keys: list | None = None
        self.steps = self.backward_passes = 0

    @property
    def weights(self) -> Tensor | None:
        """The tasks' weights (m,), equal until a refresh has succeeded. None before the first step."""
        return torch.tensor(self._held(), dtype=self._shared[0].dtype.to_real()) if self.steps else None

    def backward(self, losses: Losses) -> None:
        """Add the weighted gradient to each parameter's ``.grad``.

        Parameters
        ----------
        losses : list or dict of m scalar tensors, or a tensor of shape (m,)
            A dict's keys name the tasks. `weights` and ``preference`` are in the order of the first dict.
        """
        tasks = read_losses(losses, len(self._even_share) if self.steps else None, self._keys)
        self._keys = task_keys(losses, self._keys)
        if not self.steps:
            self._weights = Weights.unset(1, len(tasks))
            self._even_share = np.full(len(tasks), 1 / len(tasks))
        shared = [p for p in self._shared if p.requires_grad]
        heads: list[Tensor] = []
        gradients: list[Gradients] = []
        weights = self._weights
        if weights.due.any():
            heads = leaves(tasks, shared)
            with hidden_from_static_graphs(tasks) as waiting:
                gradients = task_gradients(tasks, shared + heads)
            weights = self._schedule.refreshed(weights, self._fresh_weights(gradients, shared)[None], self.steps)
        self._weights = weights.one_step_later()

        w = self._held()
        lift = np.maximum(self._head_floor * self._even_share - np.abs(w), 0.0)
        if gradients:
            mixed = {p: _mixed(gradients, j, w if j < len(shared) else w + lift) for j, p in enumerate(shared + heads)}
            if is_distributed():
                _backward(mixed)
                end_first_pass(waiting)
            else:
                _accumulate(mixed)
        else:
            _add_ahead(_head_gradients(tasks, lift, shared))
            _weighted_loss(tasks, w).backward()
        self.steps += 1
        self.backward_passes += len(gradients) or 1

    def state_dict(self) -> dict[str, Any]:
        """The schedule's state as plain numbers, for a checkpoint."""
        arrays = vars(self._weights) | {"even_share": self._even_share}
        return {name: a.tolist() for name, a in arrays.items()} | {
            "keys": storable(self._keys),
            "steps": self.steps,
            "backward_passes": self.backward_passes,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from a `state_dict`."""
        self._weights = Weights(*(np.array(state[name]) for name in ("held", "period", "wait")))
        self._even_share = np.array(state["even_share"])
        self._keys = state.get("keys")
        self.steps = state["steps"]
        self.backward_passes = state["backward_passes"]

    def _held(self) -> Array:
        held = self._weights.held[0]
        return np.where(np.isnan(held), 1 / len(held), held)

    def _fresh_weights(self, gradients: list[Gradients], shared: list[Tensor]) -> Array:
        m = len(gradients)
        gram = torch.zeros(m, m, dtype=torch.float64, device=self._shared[0].device)
        for j, param in enumerate(shared):
            jacobian = over_processes(stacked(gradients, j, param), self._distributed)
            for piece in jacobian.split(GRAM_COLUMNS, dim=1):
                exact = piece.double()  # squares of half-precision gradients would overflow
                gram += (exact @ exact.T).to(gram.device)
        host = gram.cpu().numpy()
        if not np.isfinite(host).all():
            return np.full(m, np.nan)
        norms = np.sqrt(np.diag(host))
        norms = np.where(norms > 0, norms, or_one(norms.max()))
        self._even_share = 1 / norms / (1 / norms).sum()
        units = preferred(self._preference, m) * (norms if self._normalize else 1.0)
        with np.errstate(all="ignore"):
            return weights_of_gram(host, self._weighting, units)


@torch.no_grad()
def _accumulate(gradients: dict[Tensor, Tensor | None]) -> None:
    """Add to ``.grad``, and fire only the post-accumulate hooks: the others have seen these gradients."""
    for p, g in gradients.items():
        if g is not None:
            accumulator: Any = get_gradient_edge(p).node
            accumulator(g)


def _add_ahead(gradients: dict[Tensor, Tensor | None]) -> None:
    """Add to ``.grad`` and fire no hook, ahead of a backward pass that will."""
    for p, g in gradients.items():
        if g is not None:
            is_first_dense = p.grad is None and not g.is_sparse  # which takes the parameter's layout in memory
            p.grad = torch.empty_like(p).copy_(g) if is_first_dense else _plus(p.grad, g)


def _plus(total: Tensor | None, term: Tensor, weight: float = 1.0) -> Tensor:
    """``total + weight·term``, in place if the total is dense. It is sparse only if both are."""
    if total is None:
        return term * weight
    return (term * weight).add_(total) if total.is_sparse else total.add_(term, alpha=weight)


def _backward(gradients: dict[Tensor, Tensor | None]) -> None:
    """Add to ``.grad`` through autograd, where DistributedDataParallel is waiting to average them."""
    used = {p: g for p, g in gradients.items() if g is not None}
    torch.autograd.backward(list(used), list(used.values()))


def _on_tensor(weighting: Callable[[Tensor], Any], gram: Array) -> list:
    return torch.as_tensor(weighting(torch.from_numpy(gram))).tolist()


def _mixed(gradients: list[Gradients], j: int, w: Array) -> Tensor | None:
    """The weighted sum of the tasks' gradients for parameter j, or None if no task uses it."""
    total = None
    for task, weight in zip(gradients, w.tolist(), strict=True):
        if (g := task[j]) is not None:
            total = _plus(total, g, weight)
    return total


def _weighted_loss(tasks: list[Tensor], w: Array) -> Tensor:
    losses = torch.stack([loss.reshape(()) for loss in tasks])
    return (losses * torch.as_tensor(w, dtype=losses.dtype, device=losses.device)).sum()


def _head_gradients(tasks: list[Tensor], lift: Array, shared: list[Tensor]) -> dict[Tensor, Tensor | None]:
    """What the heads of neglected tasks get on top. This pass stops short of the shared layers."""
    neglected = [tasks[i] for i in np.flatnonzero(lift)]
    heads = leaves(neglected, shared) if neglected else []
    if not heads:
        return {}
    loss = _weighted_loss(neglected, lift[lift > 0])
    with hidden_from_static_graphs(neglected):
        (gradients,) = task_gradients([loss], heads, retain_graph=True)
    return dict(zip(heads, gradients, strict=True))
