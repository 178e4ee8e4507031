"""Time per training step of the LeNet at batch 256, over whole periods."""

import time

import numpy as np
import torch
from torchjd.aggregation import MGDA
from torchjd.autojac import jac_to_grad, mtl_backward

from moosolve.torch import PSMGD

from . import report
from .multi_data import LeNet, task_losses
from .report import ms, times


def stepper(tasks, kind, period=8):
    """A function that takes whole periods of steps, and returns the time of one."""
    torch.manual_seed(0)
    net, images, labels = LeNet(tasks), torch.rand(256, 1, 36, 36), torch.randint(10, (256, tasks))
    optimizer, psmgd, mgda = torch.optim.SGD(net.parameters(), 0.01), PSMGD(net.trunk.parameters(), period), MGDA()

    def steps():
        count, began = period if kind == "psmgd" else 3, time.perf_counter()
        for _ in range(count):
            optimizer.zero_grad()
            features = net.trunk(images)
            losses = task_losses([head(features) for head in net.heads], labels)
            if kind == "torchjd":
                mtl_backward(losses, features, parallel_chunk_size=1)
                jac_to_grad(net.trunk.parameters(), mgda)
            elif kind == "psmgd":
                psmgd.backward(losses)
            else:
                sum(losses).backward()
            optimizer.step()
        return (time.perf_counter() - began) / count

    return steps


def rows():
    for tasks in (2, 10, 40):
        runs = [
            stepper(tasks, "sum"),
            stepper(tasks, "torchjd"),
            stepper(tasks, "psmgd"),
            stepper(tasks, "psmgd", tasks),
        ]
        plain, torchjd, ours, matched = np.median([[run() for run in runs] for _ in range(6)][1:], axis=0)
        yield [
            tasks,
            ms(plain),
            ms(torchjd),
            ms(ours),
            times(torchjd / ours),
            times(ours / plain),
            times(matched / plain),
        ]


if __name__ == "__main__":
    header = ["Tasks", "Summed loss", "TorchJD's MGDA", "PSMGD, period 8", "Faster than TorchJD", "Cost over the sum"]
    report.table("torch-steps", [*header, "The same, period = tasks"], rows())
