"""The Hessian of the Lagrangian, from those of the objectives and of the constraints."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..model.model import Model
from ..support.arrays import Array, norm
from ..support.triplets import Triplets
from .elements import Elements
from .hessians import Hessians, gradient_errors
from .local import Local

WRONG = 0.03  # of the change of the Lagrangian's gradient: the error beyond which the elements are measured again
SHORTEST_TELLING_STEP = 0.01  # of a probe: over a shorter one, gradients change by little more than their error


@dataclass(frozen=True)
class Lagrangian:
    hessians: Hessians
    elements: Elements

    @classmethod
    def measured(cls, model: Model, local: Local) -> Lagrangian:
        return cls(Hessians.measured(model, local.x, local.F, local.G), _measured_elements(model, local, None))

    def weighted(self, w: Array, of_constraints: Array) -> tuple[Triplets, Array | None]:
        """Its sparse and its dense part."""
        sparse, dense = self.hessians.weighted(w)
        return Triplets.sum([sparse, self.elements.weighted(of_constraints)]) if len(of_constraints) else sparse, dense

    def doubted(self, model: Model, local: Local) -> Lagrangian:
        """After a full step that has gained little, though it may be too short to show an error."""
        hessians = replace(self.hessians, misses=self.hessians.misses + 1)
        if hessians.is_stale(model):
            hessians = hessians.measured_again(model, local.x, local.F, local.G)
        return Lagrangian(hessians, self.elements)

    def after(self, model: Model, before: Local, local: Local, w: Array, of_constraints: Array) -> Lagrangian:
        """With the parts mended that have failed to foretell the gradients at the end of a step."""
        in_probes = np.abs((local.x - before.x) / model.probe_steps(local.x[None])[0]).max()
        if in_probes < (1 if before.is_rough or local.is_rough else SHORTEST_TELLING_STEP):
            return self
        s = (local.x - before.x) / model.unit
        noise = 2 * gradient_errors(model, local.x, local.F, local.G)
        hessians = self.hessians.after(s, local.G - before.G, noise, w)
        if hessians.is_stale(model):
            hessians = hessians.measured_again(model, local.x, local.F, local.G)
        elements = self.elements
        if model.nonlinear:
            wide, narrow = (of_constraints * (elements.is_wide == flag) for flag in (True, False))
            hessians = hessians.with_constraints(s, change_of_gradient(before, local, 0 * w, wide))
            error = change_of_gradient(before, local, 0 * w, narrow) - elements.weighted(narrow) @ s
            if norm(error) > WRONG * norm(change_of_gradient(before, local, w, of_constraints)):
                elements = _measured_elements(model, local, elements)
        return Lagrangian(hessians, elements)


def change_of_gradient(before: Local, after: Local, w: Array, of_constraints: Array) -> Array:
    n = len(after.x)
    return w @ (after.G - before.G) + after.C.combined(of_constraints, n) - before.C.combined(of_constraints, n)


def _measured_elements(model: Model, local: Local, known: Elements | None) -> Elements:
    return Elements.of(local.C, len(local.x), known).measured(model, local.x, local.c, local.errors[model.m :])
