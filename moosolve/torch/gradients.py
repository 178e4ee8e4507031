"""Each task's gradient, from PyTorch's graph."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

Losses = Tensor | Sequence[Tensor] | Mapping[Any, Tensor]
Gradients = tuple[Tensor | None, ...]


def read_parameters(name: str, params: Iterable[Tensor]) -> list[Tensor]:
    """The parameters, each once."""
    listed = [params] if isinstance(params, Tensor) else list(params)
    if not listed or not all(isinstance(p, Tensor) and p.is_leaf for p in listed):
        raise ValueError(f"{name} must be one or more parameters, such as module.parameters()")
    return list(dict.fromkeys(listed))


def task_keys(losses: Losses, earlier: list | None) -> list | None:
    """The tasks' keys, in the order of the first dict of losses. None until there has been one."""
    return list(losses) if earlier is None and isinstance(losses, Mapping) else earlier


def storable(keys: list | None) -> list | None:
    """The keys, if ``torch.load`` reads them back by default."""
    return keys if keys and all(type(key) in (str, int) for key in keys) else None


def read_losses(losses: Losses, expected: int | None, keys: list | None) -> list[Tensor]:
    """One scalar for each task, in the order of ``keys`` if they come in a dict."""
    tasks: Iterable[Tensor] = losses
    if isinstance(losses, Mapping):
        keys = keys or list(losses)
        if set(losses) != set(keys):
            raise ValueError(f"the losses have the keys {list(losses)}, after {keys} in earlier steps")
        tasks = [losses[key] for key in keys]
    is_scalar = getattr(losses, "ndim", 1) == 0
    listed = [] if is_scalar else list(tasks)
    if not listed or not all(isinstance(loss, Tensor) and loss.numel() == 1 for loss in listed):
        raise ValueError("losses must hold one scalar tensor for each task; do not sum or detach them")
    if expected not in (None, len(listed)):
        raise ValueError(f"there are {len(listed)} losses, after {expected} in earlier steps")
    if not any(loss.requires_grad for loss in listed):
        raise ValueError("no loss requires a gradient: were they computed under torch.no_grad()?")
    return listed


def graph_nodes(losses: list[Tensor]) -> Iterator[Any]:
    """Each node of the losses' graph, once."""
    pending: list[Any] = [loss.grad_fn for loss in losses]
    seen = {None}
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += [child for child, _ in node.next_functions]
            yield node


def leaves(losses: list[Tensor], known: list[Tensor]) -> list[Tensor]:
    """The tensors that the losses' gradients reach, except those known."""
    skip = set(known)
    return [node.variable for node in graph_nodes(losses) if hasattr(node, "variable") and node.variable not in skip]


def task_gradients(losses: list[Tensor], params: list[Tensor], retain_graph: bool = False) -> list[Gradients]:
    """One backward pass for each task. A parameter that a task does not use gets None."""
    last = len(losses) - 1
    gradients: list[Gradients] = [
        torch.autograd.grad(loss, params, retain_graph=retain_graph or i < last, allow_unused=True)
        if loss.requires_grad
        else (None,) * len(params)
        for i, loss in enumerate(losses)
    ]
    some_unused = any(all(g is None for g in of_parameter) for of_parameter in zip(*gradients, strict=True))
    if some_unused and any(node.name() == "CheckpointFunctionBackward" for node in graph_nodes(losses)):
        raise ValueError("a reentrant checkpoint hides its parameters from each task's gradient: use_reentrant=False")
    return gradients


def stacked(gradients: list[Gradients], j: int, param: Tensor) -> Tensor:
    """All the tasks' gradients (m, size) for parameter j. A complex number counts as two real ones."""
    rows = [torch.zeros_like(param) if (g := task[j]) is None else g.to_dense() for task in gradients]
    jacobian = torch.stack(rows)
    return (torch.view_as_real(jacobian) if jacobian.is_complex() else jacobian).reshape(len(rows), -1)
