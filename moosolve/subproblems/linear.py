"""The conditional-gradient subproblem: a linear programme with few rows and bounded columns.

A dual simplex method with a long-step ratio test runs on all points at once. Each answer is certified by
its duality gap.
"""

import numpy as np

from ..arrays import EPS, Array, apply, clip, combine, count, dot, keep, largest, or_one
from .rows import Rows

TIE_BREAK = 1e-11  # weight of the rows' sum, which picks a minimiser that no other beats in every row
GAP = 5e-10  # the certificate, in units of each row's range


def solve_linear(rows: Rows, low: Array, high: Array) -> tuple[Array, Array, Array]:
    """Solve ``rows`` over finite ``low ≤ d ≤ high``: returns d, the multipliers, and which were solved."""
    on = rows.cap > 0
    width = or_one(high - low)
    span = apply(np.abs(rows.A), high - low) * on
    # Each row in units of its own range, and τ in those of the narrowest objective.
    unit = or_one(span)
    ranges = np.where(rows.share > 0, span / rows.share, np.inf)
    narrowest = -largest(-ranges)[:, None]
    scaled = rows.replace(
        A=rows.A * width[:, None] * (on / unit)[:, :, None],
        b=np.where(on, rows.b / unit, -1.0),
        share=np.where(ranges > 0, narrowest / ranges, 1.0),
    )
    bottom, top = low / width, high / width
    cost = TIE_BREAK * combine(1.0 * (rows.share > 0), scaled.A)
    is_pair = on.shape[1] == 2 and not count(rows.floor)
    v, w = (_one_pivot if is_pair else _dual_simplex)(scaled, cost, bottom, top)
    solved = _certified(scaled, bottom, top, v, w)
    for i in np.flatnonzero(~solved):
        answer = _general_solver(scaled.take(np.array(i)), cost[i], bottom[i], top[i])
        if answer is not None:
            (v[i], w[i]), solved[i] = answer, True
    w = w / unit
    w *= (narrowest > 0) | (ranges == 0)  # a row of zeros settles τ alone
    d = np.where(v <= bottom + 4 * EPS, low, np.where(v >= top - 4 * EPS, high, v * width))
    return d, w / or_one(dot(w, rows.share))[:, None], solved


def _one_pivot(rows: Rows, cost: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """`_dual_simplex` for two inequalities, where one long step is all that it takes."""
    k, _, n = rows.A.shape
    at, home = np.arange(k), rows.share.argmax(axis=1)
    own, share = rows.A[at, home], rows.share[at, 1 - home]
    apart = rows.A[at, 1 - home] - share[:, None] * own
    side = np.where(own + cost < 0, -1.0, 1.0)
    x = np.where(side < 0, high, low)
    excess = np.maximum(rows.b[at, 1 - home] - share * rows.b[at, home] + dot(apart, x), 0.0)

    gain, price, width = np.empty((3, k, n + 1))  # the last column is the first row's slack
    gain[:, :n], price[:, :n], width[:, :n] = -apart * side, (own + cost) * side, high - low
    gain[:, n], price[:, n], width[:, n] = share, 1.0, np.inf
    entering, flips = _long_step(gain, price, width, excess)
    moves = np.zeros((k, n + 1))
    moves.put(flips, width.take(flips))
    rate, violated = gain[at, entering], excess > 0
    moves[at, entering] = np.where(violated, (excess - dot(gain, moves)) / rate, 0.0)

    w = np.empty((k, 2))
    w[at, 1 - home] = other = np.where(violated, price[at, entering] / rate, 0.0)
    w[at, home] = 1 - share * other
    return x + side * moves[:, :n], w


def _dual_simplex(rows: Rows, cost: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """The columns are d and a slack for each row. τ is basic throughout, in the narrowest objective's row."""
    k, r, n = rows.A.shape
    at = np.arange(k)
    M, limits = np.empty((k, r, n + r)), np.zeros((2, k, n + r))
    M[:, :, :n], M[:, :, n:] = rows.A, np.eye(r)
    limits[0, :, :n], limits[1, :, :n], limits[1, :, n:] = low, high, np.where(rows.floor < 0, 0.0, np.inf)
    low, high = limits
    b, home = rows.b, rows.share.argmax(axis=1)

    inverse = M[:, :, n:].copy()
    inverse[at, :, home] = -rows.share
    basis = np.zeros((k, 1), int) + np.arange(n, n + r)
    is_tau = np.arange(r) == home[:, None]
    reduced = M[at, home]
    reduced[:, :n] += cost
    # +1 for a column at its lower bound, −1 at its upper bound, 0 in the basis.
    side = np.where(reduced < 0, -1.0, 1.0)
    side[:, n:] = is_tau

    solution, multipliers, live = np.zeros((k, n + r)), np.zeros((k, r)), at
    for remaining in range(50 + 20 * r, -1, -1):
        x = np.where(side < 0, high, low * side)
        basic = -apply(inverse, b + apply(M, x))
        over = basic - high[at[:, None], basis]
        excess = np.where(is_tau, 0.0, np.maximum(over, low[at[:, None], basis] - basic))
        excess[~(excess > 1e-10)] = 0.0
        leaving = (excess**2 / dot(inverse, inverse)).argmax(axis=1)
        excess = excess[at, leaving]
        going = (excess > 0) & (remaining > 0)
        if not going.all():
            point, slot = np.nonzero(~is_tau)
            x[point, basis[point, slot]] = basic[point, slot]
            # One step of refinement makes up for the rounding that the inverse has gathered.
            error = apply(inverse, b + apply(M, x) - rows.share[live] * basic[is_tau][:, None])
            x[point, basis[point, slot]] -= error[point, slot]
            solution[live], multipliers[live] = x, reduced[:, n:]
            if not going.any():
                break
            live, M, b, low, high, inverse, basis, is_tau, reduced, side, over, excess, leaving = keep(
                going, live, M, b, low, high, inverse, basis, is_tau, reduced, side, over, excess, leaving
            )
            at = np.arange(len(live))

        sign = np.where(over[at, leaving] > 0, 1.0, -1.0)
        row = inverse[at, leaving]
        alpha = combine(sign[:, None] * row, M)
        entering, flips = _long_step(alpha * side, reduced * side, high - low, excess)

        side.put(flips, -side.take(flips))
        side[at, basis[at, leaving]] = -sign
        side[at, entering] = 0.0
        reduced -= (reduced[at, entering] / alpha[at, entering])[:, None] * alpha
        reduced[at, entering] = 0.0
        column = apply(inverse, M[at, :, entering])
        row = row / column[at, leaving, None]
        inverse -= column[:, :, None] * row[:, None]
        inverse[at, leaving] = row
        basis[at, leaving] = entering
    return solution[:, :n], multipliers


def _long_step(gain: Array, price: Array, width: Array, excess: Array) -> tuple[Array, Array]:
    """Flip columns to their other bound, cheapest first, until one would use up the excess: it enters."""
    at = np.arange(len(gain))
    useful = (gain > 1e-11) & (width > 0)
    order = np.where(useful, np.maximum(price, 0.0) / gain, np.inf).argsort(axis=1)
    order += at[:, None] * order.shape[1]  # positions in the flattened array, which are faster to use
    supply = np.where(useful, gain * width, np.inf).take(order).cumsum(axis=1)
    short = supply < excess[:, None] - 5e-11
    short[:, -1] = False
    return order[at, short.argmin(axis=1)] % order.shape[1], order[short]


def _certified(rows: Rows, low: Array, high: Array, d: Array, w: Array) -> Array:
    w = np.maximum(w, rows.floor)
    slope = combine(w, rows.A)
    bound = (dot(w, rows.b) + dot(slope, np.where(slope > 0, low, high))) / dot(w, rows.share)
    bound += 8 * EPS * np.abs(w).sum(axis=1)  # its own rounding, which shows where large rows cancel
    gap = rows.b + apply(rows.A, clip(d, low, high)) - rows.share * bound[:, None]
    return largest(np.where(rows.floor < 0, np.abs(gap), gap)) <= GAP


def _general_solver(rows: Rows, cost: Array, low: Array, high: Array) -> tuple[Array, Array] | None:
    from scipy.optimize import linprog

    A, equal = np.column_stack([rows.A, -rows.share]), rows.floor < 0
    if not np.isfinite(A).all():
        return None
    answer = linprog(
        np.append(cost, 1.0),
        *(A[~equal], -rows.b[~equal], A[equal], -rows.b[equal]),
        bounds=[*zip(low, high, strict=True), (None, None)],
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    if not answer.success:
        return None
    w = np.empty(len(A))
    w[~equal], w[equal] = -answer.ineqlin.marginals, -answer.eqlin.marginals
    return answer.x[:-1], w
