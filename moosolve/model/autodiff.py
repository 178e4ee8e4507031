"""Batched derivatives from autograd, JAX and PyTorch."""

import hashlib
from collections import deque
from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from ..support.arrays import Array
from .calling import KEYS

Batched = Callable[..., Any]

# JAX compiles for each batch size, so batches go through in pieces of one size.
PIECE_NUMBERS = 2**14  # points × variables: enough to hide the cost of a call
LEAST_PIECE = 8
MOST_PIECE = 128  # a short batch is padded to a whole piece, which wastes work
KEPT_PROGRAMS = 24  # values, Jacobian and weighted gradient of the last eight problems

_programs: deque[tuple[bytes, Callable]] = deque(maxlen=KEPT_PROGRAMS)  # compiled, by their text's digest


def _library(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(f"jac={name!r} needs the {name} package: pip install {name}") from error


def _explained(error: Exception, advice: str) -> TypeError:
    """An error that leads with the remedy, and whose traceback still reaches the user's line."""
    cause = str(error).partition("\n")[0]
    return TypeError(f"{advice}. The library said: {cause}").with_traceback(error.__traceback__)


def _plain_numpy_advice(library: str) -> str:
    return (
        f"with jac={library!r}, write the objectives with {library}.numpy in place of numpy or math, "
        f"and return a list or {library}.numpy.array([...])"
    )


def from_autograd(fun: Callable, vectorized: bool) -> tuple[Batched, Batched, Batched]:
    """Values, Jacobians and weighted gradients. They take a batch of points if ``fun`` does."""
    autograd = _library("autograd")
    anp = _library("autograd.numpy")
    advice = _plain_numpy_advice("autograd")

    def as_rows(entry: Any) -> Any:
        return anp.stack(entry, axis=1) if vectorized and isinstance(entry, list | tuple) else anp.array(entry)

    def values(X: Array) -> Any:
        try:
            returned = fun(X)
            if isinstance(returned, Mapping):
                entries = [as_rows(returned[key]) for key in KEYS if returned.get(key) is not None]
                returned = anp.concatenate([entry.reshape(*X.shape[:-1], -1) for entry in entries], axis=-1)
            F = anp.array(returned)
        except (TypeError, ValueError) as error:
            if "ArrayBox" in f"{error} {error.__cause__}":  # autograd's stand-in for an array
                raise _explained(error, advice) from error
            raise
        if F.dtype == object:  # autograd would take it for a constant, with derivatives of zero
            raise TypeError(f"fun built its values with plain numpy, which hides them from autograd: {advice}")
        return F if vectorized else F.reshape(-1)

    def jacobian(X: Array) -> Array:
        pull_back, F = autograd.make_vjp(values)(X)
        # The points are independent, so one pass for each objective serves them all.
        gradients = [pull_back(np.broadcast_to(row, F.shape)) for row in np.eye(F.shape[-1])]
        return np.stack(gradients, axis=-2)

    def weighted(X: Array, w: Array) -> Array:
        pull_back, _ = autograd.make_vjp(lambda X: values(X)[..., : w.shape[-1]])(X)
        return pull_back(w)

    return fun, jacobian, weighted


def from_torch(fun: Callable, vectorized: bool) -> tuple[Batched, Batched, Batched]:
    """Values, Jacobians and weighted gradients, in float64. They take a batch of points if ``fun`` does."""
    torch = _library("torch")

    def as_rows(entry: Any, x: Any) -> Any:
        if isinstance(entry, list | tuple):
            entry = torch.stack([torch.as_tensor(each).to(x).reshape(x.shape[:-1]) for each in entry], dim=-1)
        if not torch.is_tensor(entry):
            raise TypeError(f"with jac='torch', fun must return a tensor or a list of them, not {entry!r:.60}")
        return entry.reshape(*x.shape[:-1], -1)

    def entries(x: Any) -> dict[str, Any]:
        try:
            returned = fun(x)
        except RuntimeError as error:
            if "numpy()" in str(error):
                raise _explained(
                    error, "with jac='torch', write the objectives with torch in place of numpy"
                ) from error
            if "dtype" in str(error) or "Double" in str(error):
                raise _explained(
                    error, "with jac='torch', x is float64: call .double() on your model and data"
                ) from error
            raise
        given = returned if isinstance(returned, Mapping) else {"F": returned}
        return {key: as_rows(entry, x) for key, entry in given.items() if entry is not None}

    def values(X: Array) -> dict[str, Array]:
        with torch.no_grad():
            return {key: entry.detach().cpu().numpy() for key, entry in entries(torch.from_numpy(X)).items()}

    def pulled_back(X: Array, weights: Callable[[Any], list]) -> list[Array]:
        """The points are independent, so one pass for each set of weights serves them all."""
        with torch.inference_mode(False), torch.enable_grad():
            x = torch.tensor(X, requires_grad=True)
            found = entries(x.clone())
            F = torch.cat([found[key] for key in KEYS if key in found], dim=-1)
            if not F.requires_grad:
                raise TypeError("fun's values have no gradient: return a list of tensors, not torch.tensor([...])")
            passes = (torch.autograd.grad(F, x, w.to(F), retain_graph=True, materialize_grads=True) for w in weights(F))
            return [gradient.numpy() for (gradient,) in passes]

    def jacobian(X: Array) -> Array:
        return np.stack(pulled_back(X, lambda F: [row.expand(F.shape) for row in torch.eye(F.shape[-1])]), axis=-2)

    def weighted(X: Array, w: Array) -> Array:
        return pulled_back(X, lambda F: [torch.nn.functional.pad(torch.tensor(w), (0, F.shape[-1] - w.shape[-1]))])[0]

    return values, jacobian, weighted


def from_jax(fun: Callable, vectorized: bool) -> tuple[Batched, Batched, Batched]:
    """Values, Jacobians and weighted gradients, each vectorised and compiled, in float64.

    Each freezes the data that ``fun`` closes over at its first call, so a run needs a set of its own.
    """
    jax = _library("jax")
    jnp = _library("jax.numpy")

    def values(x: Array) -> Any:
        returned = fun(x[None] if vectorized else x)
        entries = returned if isinstance(returned, Mapping) else {"F": returned}
        return {key: jnp.asarray(entry).reshape(-1) for key, entry in entries.items() if entry is not None}

    def weighted_sum(x: Array, w: Array) -> Any:
        return values(x)["F"] @ w

    return _Compiled(values), _Compiled(jax.jacrev(values)), _Compiled(jax.grad(weighted_sum))


class _Compiled:
    """A JAX function of one point, as a function of batches. It is traced at its first call."""

    def __init__(self, function: Callable) -> None:
        self._function = function
        self._program: Callable | None = None

    def __reduce__(self) -> tuple:
        return _Compiled, (self._function,)  # a compiled program cannot be sent to a worker

    def __call__(self, *columns: Array) -> Any:
        import jax

        k, n = columns[0].shape
        size = min(max(PIECE_NUMBERS // n, LEAST_PIECE), MOST_PIECE)
        padded = [np.pad(column, ((0, -k % size), (0, 0)), mode="edge") for column in columns]
        pieces = [[column[start : start + size] for column in padded] for start in range(0, k, size)]
        with jax.enable_x64(True):
            if self._program is None:
                self._program = _compile(jax.vmap(self._function), pieces[0])
            values = [self._program(*piece) for piece in pieces]
        return jax.tree.map(lambda *parts: np.concatenate(parts)[:k], *values)


def _compile(function: Callable, example: list[Array]) -> Callable:
    """The function as it is now, compiled for arguments like the example.

    Tracing is cheap and compiling is not. So arrays that the function closes over become arguments, and a
    program with the same text as an earlier one is not compiled again.
    """
    import jax

    traced, shapes = _trace(function, example)
    constants = [jax.numpy.array(constant) for constant in traced.consts]

    def program(constants: list, *columns: Array) -> Any:
        return jax.core.eval_jaxpr(traced.jaxpr, constants, *columns)

    lowered = jax.jit(program).lower(constants, *example)
    text = lowered.as_text()
    digest = hashlib.sha256(f"{lowered.in_avals}{text}".encode()).digest()
    compiled = dict(_programs.copy()).get(digest)
    if compiled is None:
        compiled = lowered.compile()
        if "callback" not in text:  # the text does not say which Python function it calls back
            _programs.append((digest, compiled))
    return lambda *columns: jax.tree.unflatten(jax.tree.structure(shapes), compiled(constants, *columns))


def _trace(function: Callable, example: list[Array]) -> Any:
    import jax

    try:
        return jax.make_jaxpr(function, return_shape=True)(*example)
    except (jax.errors.TracerBoolConversionError, jax.errors.NonConcreteBooleanIndexError) as error:
        advice = (
            "with jac='jax', a Python if, while, and, or, min or max, or a boolean index, cannot depend on x: "
            "use jax.numpy.where, jax.numpy.maximum or jax.lax.cond"
        )
        raise _explained(error, advice) from error
    except (jax.errors.TracerArrayConversionError, jax.errors.ConcretizationTypeError) as error:
        raise _explained(error, _plain_numpy_advice("jax")) from error
