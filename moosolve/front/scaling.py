"""Units for variables whose bounds tell none: there are no bounds, or they are far wider than the problem."""

import numpy as np

from ..arrays import Array, clip, finite_rows
from ..model.differences import along_axes, stencil
from ..model.evaluator import Evaluator

WIDE = 1e3  # a range beyond this may stand for "no bound"
TOLERANCE = 30  # a unit that is right to within this factor is kept
PASSES = 5
MOST_VARIABLES = 2_000


def natural_scale(evaluator: Evaluator, x: Array) -> Array:
    """Scales (n,) over which each variable bends the objectives by about as much as they can be improved from x."""
    domain, given = evaluator.domain, evaluator.domain.scale
    is_open = (~domain.bounded | (given > WIDE)) & (domain.lower < domain.upper)
    affordable = evaluator.nfev + 8 * PASSES * domain.n <= evaluator.max_eval and domain.n <= MOST_VARIABLES
    if (
        not (is_open.any() and affordable)
        or domain.ball
        or not np.isfinite(f := evaluator.smooth_values(x[None])).all()
    ):
        return given
    scale, measured = np.where(domain.bounded, given, np.maximum(np.abs(x), 1.0)), np.zeros(domain.n, bool)
    slope, bend, todo = (np.zeros((domain.n, f.size)), np.zeros((domain.n, f.size)), domain.lower < domain.upper)
    for _ in range(PASSES):
        j = np.flatnonzero(todo)
        slope[j], bend[j] = _parabolas(evaluator, x, f, j, scale[j] / 4)
        gains = np.where(bend > 0, slope**2 / bend, 0.0)
        gains = np.where(is_open[:, None], gains, np.minimum(np.where(bend > 0, gains, slope), slope))
        gain = np.fmax.reduce(gains, axis=0)
        factor = np.where((bend > 0) & (gain > 0), 4 * np.sqrt(gain / bend), np.inf).min(axis=1)
        measured |= todo & (factor < np.inf)
        factor[~finite_rows(bend)] = 0.0
        todo &= is_open & ((factor < 1 / TOLERANCE) | ((factor > TOLERANCE) & ~domain.bounded))
        if not todo.any():
            break
        scale = np.where(todo, scale * clip(factor, 1e-4, 1e4), scale)
    return np.where(measured & (~domain.bounded | (scale < given / WIDE)), scale, given)


def _parabolas(evaluator: Evaluator, x: Array, f: Array, j: Array, h: Array) -> tuple[Array, Array]:
    """The sizes (len(j), m) of the linear and quadratic changes over a step h in each variable j."""
    moved = stencil(x[j], h, evaluator.domain.lower[j], evaluator.domain.upper[j])
    a, b = along_axes(evaluator.smooth_values, x[None], 0 * j, j, moved) - f
    is_central = (moved[0] > x[j]) != (moved[1] > x[j])
    bend = np.where(is_central[:, None], a + b, b - 2 * a) / 2
    noise = 100 * evaluator.eps * (np.abs(f) + np.abs(a) + np.abs(b))
    return np.abs(a - bend) * (np.abs(a - bend) > noise), np.abs(bend) * ~(np.abs(bend) <= noise)
