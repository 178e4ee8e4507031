"""What a decision-maker says about the objectives, by name or in order, as arrays in minimised signs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..support import checks
from ..support.arrays import Array, count

NEAREST_HOPE = 1e-6  # of a range: a target that is nearer the best value counts as this far from it
TIE_BREAK = 1e-9  # the share of the objectives' sum in a shortfall
ALL_BUT_MET = 1e-6  # of a range: where no point is inside the limits, one that is so near counts


@dataclass(frozen=True, eq=False)
class Preference:
    """Weights and a target, which make one number of the objectives: the worst weighted shortfall."""

    weights: Array  # (m,), at most 1
    target: Array | None  # (m,), with NaN where there is no hope

    @classmethod
    def read(cls, weights: Any, target: Any, names: Sequence[str], signs: Array) -> Preference:
        w = _numbers("weights", 1.0 if weights is None else weights, names, missing=0.0)
        if (w < 0).any() or not w.any():
            raise ValueError("weights must not be negative, and not all zero")
        hopes = np.full(len(names), np.nan) if target is None else _numbers("target", target, names, missing=np.nan)
        hopes = np.where(w > 0, hopes * signs, np.nan)
        return cls(w / w.max(), None if np.isnan(hopes).all() else hopes)

    @property
    def is_partial(self) -> bool:
        """Whether some objective that matters has no hope beside others that have. Those then only need to be met."""
        return self.target is not None and count(np.isnan(self.target) & (self.weights > 0)) > 0

    def without_its_target(self) -> Preference:
        """For the objectives that have no hope."""
        assert self.target is not None
        return Preference(self.weights * np.isnan(self.target), None)

    def measures(self, best: Array, span: Array) -> tuple[Array, Array]:
        """From where (m,) each shortfall counts, and in what unit. That is inf for an objective that has none."""
        reference = best if self.target is None else np.where(np.isnan(self.target), best, self.target)
        distance = span if self.target is None else np.maximum(np.abs(self.target - best), NEAREST_HOPE * span)
        with np.errstate(divide="ignore"):
            return reference, np.where(np.isnan(distance), np.inf, distance) / self.weights

    def shortfall(self, F: Array, best: Array, span: Array) -> Array:
        """The worst (k,) at values F, for a front with these best values and ranges."""
        reference, unit = self.measures(best, span)
        return ((F - reference) / unit)[:, unit < np.inf].max(axis=1)

    def best_row(self, F: Array, best: Array, span: Array) -> int:
        shortfall = self.shortfall(F, best, span)
        if self.is_partial and count(shortfall <= 0):
            shortfall = np.where(shortfall <= 0, self.without_its_target().shortfall(F, best, span), np.inf)
        return int((shortfall + TIE_BREAK * ((F - best) / span).sum(axis=1)).argmin())


@dataclass(frozen=True, eq=False)
class Window:
    """A region of interest, ``floor ≤ F ≤ ceiling``. It picks a part of the front, and makes no new one."""

    floor: Array  # (m,)
    ceiling: Array

    @classmethod
    def read(cls, limits: Any, names: Sequence[str], signs: Array) -> Window | None:
        """None if nothing is limited."""
        if limits is None:
            return None
        pairs = np.array(
            [_pair(each, name) for each, name in zip(_listed("limits", limits, names), names, strict=True)]
        )
        floor, ceiling = np.sort(pairs.T * signs, axis=0)
        return cls(floor, ceiling) if np.isfinite(pairs).any() else None

    def excess(self, F: Array) -> Array:
        """By how much (k, m) values lie outside."""
        return np.maximum(np.maximum(F - self.ceiling, self.floor - F), 0.0)

    def nearest_row(self, F: Array, span: Array) -> int:
        """Among values (k, m), the one whose worst excess is the least share of these ranges."""
        return int((self.excess(F) / span).max(axis=1).argmin())

    def holds(self, F: Array) -> Array:
        return np.logical_and.reduce((F >= self.floor) & (F <= self.ceiling), axis=-1)

    def inset(self, margin: Array) -> Window:
        """Narrower by a margin (m,) on each side, or else its middle."""
        margin = np.minimum(margin, (self.ceiling - self.floor) / 2)
        return Window(self.floor + margin, self.ceiling - margin)


def column_of(objective: Any, names: Sequence[str]) -> int:
    """The place of an objective that is given by name or index."""
    if isinstance(objective, str):
        return names.index(checks.choice("the objective", objective, names))
    return checks.count("the objective's index", objective, 0, len(names) - 1)


def _listed(what: str, given: Any, names: Sequence[str]) -> list:
    """One entry for each objective, with None for those that a dict leaves out."""
    if hasattr(given, "to_dict") and all(isinstance(key, str) for key in given.keys()):  # noqa: SIM118
        given = given.to_dict()  # a row of a DataFrame
    if isinstance(given, Mapping):
        by_column = {column_of(key, names): entry for key, entry in given.items()}
        if len(by_column) < len(given):
            raise ValueError(f"{what} names an objective twice")
        return [by_column.get(i) for i in range(len(names))]
    entries = list(given) if np.iterable(given) and not isinstance(given, str) else [given] * len(names)
    if len(entries) != len(names):
        raise ValueError(f"{what} has {len(entries)} entries, but there are {len(names)} objectives")
    return entries


def _numbers(what: str, given: Any, names: Sequence[str], missing: float) -> Array:
    entries = _listed(what, given, names)
    values = checks.floats(what, [0.0 if each is None else each for each in entries], 1)
    return np.where([each is None for each in entries], missing, values)


def _pair(given: Any, name: str) -> tuple[float, float]:
    if given is None:
        return -np.inf, np.inf
    if isinstance(given, str) or not np.iterable(given) or len(list(given)) != 2:
        raise ValueError(f"the limits of {name} must be a pair such as (None, 5.0) or (1.0, None), not {given!r:.60}")
    ends = [default if end is None else end for end, default in zip(given, (-np.inf, np.inf), strict=True)]
    low, high = checks.floats(f"the limits of {name}", ends, 1, finite=False)
    if not (low <= high and low < np.inf and high > -np.inf):
        raise ValueError(f"the limits of {name} hold no value: the lower comes first, but they are {given!r:.60}")
    return low, high
