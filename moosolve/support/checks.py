"""Checks of users' input, with messages that name the argument."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from .arrays import Array


def count(name: str, value: Any, least: int = 1, most: float = np.inf) -> int:
    """``value`` as an integer between ``least`` and ``most``."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    if int(value) > most:
        raise ValueError(f"{name} must be at most {most:,}, not {int(value):,}")
    return int(value)


def number(name: str, value: Any, interval: str = "(0, inf)") -> float:
    """``value`` as a float in an interval written like ``"[0, 1)"``."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    x = float(value)
    low, high = map(float, interval[1:-1].split(","))
    above_low = x >= low if interval.startswith("[") else x > low
    below_high = x <= high if interval.endswith("]") else x < high
    if not (above_low and below_high):
        raise ValueError(f"{name} must lie in {interval}, not {value}")
    return x


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """``value`` as one of ``options``."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def names(name: str, value: Any, what: str) -> tuple[str, ...] | None:
    """``value`` as distinct strings, or None."""
    if value is None:
        return None
    if isinstance(value, str):
        raise TypeError(f"{name} must be a list with one string for each {what}")
    strings = tuple(map(str, value))
    if len(set(strings)) < len(strings):
        raise ValueError(f"{name} must differ from each other, but are {list(strings)!r:.200}")
    return strings


def floats(name: str, value: Any, *ndim: int, finite: bool = True) -> Array:
    """A float64 copy of ``value`` with one of the given numbers of axes."""
    try:
        # "safe" refuses complex numbers, whose imaginary parts would be dropped.
        array = np.asarray(value).astype(float, casting="unsafe" if np.isrealobj(value) else "safe")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers") from error
    if array.ndim not in ndim:
        raise ValueError(f"{name} must have {' or '.join(map(str, ndim))} axes, but has shape {array.shape}")
    if finite and not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity")
    return array


def one_each(name: str, value: Array, size: int, what: str) -> Array:
    """A scalar or a vector as a vector with one entry for each of ``size`` things."""
    if value.shape not in ((), (size,)):
        raise ValueError(f"{name} has {value.size} entries, but there are {size} {what}")
    return np.broadcast_to(value, (size,))


def flags(name: str, value: Any, each: str = "objective") -> Array:
    """One boolean, or a vector of them."""
    array = np.array(value)
    if array.ndim > 1 or array.dtype.kind not in "biu" or not np.isin(array, (0, 1)).all():
        raise ValueError(f"{name} must be True or False for each {each}, not {value!r}")
    return array.astype(bool)
