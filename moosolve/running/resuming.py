"""Going on from a result, once it is certain that the run is the same one."""

from typing import Any

import numpy as np

from ..geometry.domain import Domain
from ..methods.base import Method
from ..model.ledger import fingerprints
from ..model.model import Calibration, Model
from ..results.result import Result
from ..support.arrays import finite_rows
from .checkpoint import RunCheckpoint, Settings, read_settings, read_state

CHECKED_POINTS = 2  # at which the values are computed again
SAME_VALUES = 1e-5  # of each objective's size
LEAST_DIFFERENCE = 1e-12
SAME_VIOLATION = 1e-7
SCATTER_MARGIN = 1000  # times the difference of two calls, which is less than that share of the noise once in 1,500
NOISE_MARGIN = 10  # times the values' error


def _refusal(cause: str) -> ValueError:
    return ValueError(f"cannot resume: {cause}. To start a new run from these points, pass the result as x0")


def opened(earlier: Result, method: Method, tol: float | None) -> tuple[Settings, Any]:
    """The settings and the state in the result's checkpoint, if this method and tolerance can go on from it."""
    if not isinstance(earlier, Result) or earlier.checkpoint is None:
        raise _refusal("that needs the whole result of a run that has begun")
    packed = earlier.checkpoint.packed()
    try:
        settings = read_settings(packed)
        if settings.method != method.signature():
            raise ValueError(f"the run was made by {settings.method}, not {method.signature()}")
        if tol is not None and tol < settings.tol:
            raise ValueError(f"points have already stopped at tol={settings.tol:g}")
        return settings, read_state(packed, method)
    except ValueError as error:
        raise _refusal(str(error)) from None
    except (KeyError, TypeError, AttributeError) as error:
        raise _refusal("its checkpoint is damaged, though its rows are whole") from error


def is_a_whole_front(earlier: Result) -> bool:
    """Whether `pareto_front` has finished it, with no limits, and no rows have been picked from it since."""
    settings = _settings_of(earlier)
    if settings is None or settings.calibration is None or not settings.method.startswith("pareto_front"):
        return False
    return settings.window is None and settings.paid is None  # values are kept only for a run that is to go on


def calibration_of(earlier: Result) -> Calibration | None:
    """The units and the noise that a run has ended with, if its result still has them."""
    settings = _settings_of(earlier)
    first = None if settings is None else settings.calibration
    return getattr(getattr(earlier.checkpoint, "state", None), "calibration", first)


def _settings_of(earlier: Result) -> Settings | None:
    checkpoint = earlier.checkpoint
    if checkpoint is None:
        return None
    if isinstance(checkpoint, RunCheckpoint):
        return checkpoint.settings
    try:
        return read_settings(checkpoint.packed())
    except (KeyError, TypeError, ValueError):  # damaged, or from a newer version
        return None


def checked_rows(earlier: Result, domain: Domain) -> Result:
    """The rows that have values, the two ends first. Points outside the bounds are refused before any call."""
    if ((earlier.X < domain.lower) | (earlier.X > domain.upper)).any():
        raise _refusal("its points lie outside this problem's set")
    return earlier[np.roll(np.flatnonzero(finite_rows(earlier.F)), 1)]


def require_same_problem(model: Model, earlier: Result, checked: Result, settings: Settings) -> None:
    """Refuse a problem in which the earlier points are infeasible, or the ``checked`` ones have other values."""
    allowed = earlier.violation + SAME_VIOLATION * model.unit.max()
    if (model.subproblems.violation(earlier.X) > allowed).any():
        raise _refusal("its points lie outside this problem's set")
    program = model.domain.program
    if program and settings.parameters is not None and not np.array_equal(program.parameters, settings.parameters):
        raise _refusal("this problem's parameters have other values")
    m = model.m
    if m != earlier.F.shape[1]:
        raise _refusal("this problem has another number of objectives")
    if settings.calibration is not None and len(settings.calibration.noise.absolute) != m + len(model.equality):
        raise _refusal("this problem has another number of constraints")
    limits = [np.empty(0) if each is None else [each.floor, each.ceiling] for each in (model.window, settings.window)]
    if not np.array_equal(limits[0], limits[1]):
        raise _refusal("the run had other limits")
    if len(checked) == 0:
        return

    values = model.joint_values(checked.X)
    noise = LEAST_DIFFERENCE + NOISE_MARGIN * model.noise.error(values)
    size = np.abs(earlier.F[finite_rows(earlier.F)]).max(axis=0)
    change = np.abs(values[:, :m] * model.specification.signs - checked.F)
    if model.noise.is_deferred and (change > SAME_VALUES * size + noise[:, :m]).any():  # is the function random?
        noise = noise + SCATTER_MARGIN * np.abs(model.evaluated_again(checked.X[:1]) - values[:1])
    if (change > SAME_VALUES * size + noise[:, :m]).any():
        raise _refusal("this problem gives other values at its points")
    c = values[:, m:]
    if (model.violations(c) > checked.violation[:, None] + SAME_VIOLATION + noise[:, m:]).any():
        raise _refusal("its points violate this problem's constraints")
    if settings.paid is not None and model.nonlinear:
        row, entry = np.nonzero(fingerprints(checked.X)[:, None] == settings.paid.keys)
        before = settings.paid.values[entry, m:]
        if (np.abs(c[row] - before) > SAME_VALUES * np.abs(before) + SAME_VIOLATION + noise[row, m:]).any():
            raise _refusal("this problem's constraints have other values at its points")
