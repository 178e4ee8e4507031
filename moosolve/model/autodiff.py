"""Batched derivatives from autograd and JAX."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from ..arrays import Array

Batched = Callable[..., Any]


def _library(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(f"jac={name!r} needs the {name} package: pip install {name}") from error


def _with_hint(name: str, derivative: Batched) -> Batched:
    """Say what usually causes a failure to differentiate."""

    def call(*arguments: Any) -> Any:
        try:
            return derivative(*arguments)
        except TypeError as error:
            error.add_note(f"With jac={name!r}, write the objectives with {name}.numpy in place of numpy or math.")
            raise

    return call


def from_autograd(fun: Callable, vectorized: bool) -> tuple[Batched, Batched, Batched]:
    """Values, Jacobians and weighted gradients, each for a batch of points."""
    autograd, anp = _library("autograd"), _library("autograd.numpy")

    def values(X: Array) -> Any:
        return anp.array(fun(X)) if vectorized else anp.array(fun(X)).reshape(-1)

    def jacobian(X: Array) -> Array:
        pull_back, F = autograd.make_vjp(values)(X)
        # The points are independent, so one pass for each objective serves them all.
        return np.stack([pull_back(np.broadcast_to(row, F.shape)) for row in np.eye(F.shape[-1])], axis=-2)

    def weighted(X: Array, w: Array) -> Array:
        return autograd.make_vjp(values)(X)[0](w)

    return fun, _with_hint("autograd", jacobian), _with_hint("autograd", weighted)


def from_jax(fun: Callable, vectorized: bool) -> tuple[Batched, Batched, Batched]:
    """Values, Jacobians and weighted gradients, each vectorised and compiled, in float64."""
    jax, jnp = _library("jax"), _library("jax.numpy")

    def values(x: Array) -> Any:
        return jnp.asarray(fun(x[None] if vectorized else x)).reshape(-1)

    def batched(function: Callable) -> Batched:
        compiled = jax.jit(jax.vmap(function))

        def call(*columns: Array) -> Array:
            # Each batch size costs a compilation, so batches go through in pieces of one size.
            k, n = columns[0].shape
            size = int(np.clip(2**14 // n, 8, 128))
            padded = [np.pad(column, ((0, -k % size), (0, 0)), mode="edge") for column in columns]
            with jax.enable_x64(True):
                pieces = [compiled(*(c[i : i + size] for c in padded)) for i in range(0, k, size)]
            return np.concatenate(pieces)[:k]

        return _with_hint("jax", call)

    return batched(values), batched(jax.jacrev(values)), batched(jax.grad(lambda x, w: values(x) @ w))
