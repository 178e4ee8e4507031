"""The proximal subproblem inside a Euclidean ball.

The ball's multiplier only shrinks the proximal term towards the centre, by a factor s in (0, 1]. The
squared distance from the centre is piecewise linear in s², so a safeguarded secant finds s in a few solves.
"""

import numpy as np

from ..arrays import Array, dot, keep
from .quadratic import Columns, solve_quadratic
from .rows import Rows


def solve_in_ball(
    rows: Rows, columns: Columns, start: Array | None, position: Array, aim: Array, radius: float
) -> tuple[Array, Array, Array, Array]:
    """`solve_quadratic` with ``‖position + d‖ ≤ radius``. Also returns s.

    ``position`` and ``aim`` (k, n) are the point and the proximal term's centre, from the ball's centre.
    The columns are one or more blocks of n whose sum is d. ``step`` must be the same in every column.
    """
    k, n = position.shape
    aim = np.tile(aim, columns.low.shape[1] // n)

    def overshoot(live: Array, d: Array) -> Array:
        z = position[live] + d.reshape(len(live), -1, n).sum(axis=1)
        return dot(z, z) / radius**2 - 1

    steps, w, solved = solve_quadratic(rows, columns, start)
    shrink, over = np.ones(k), overshoot(np.arange(k), steps)
    live = np.flatnonzero(over > 1e-13)
    solved[live] = False
    q, over, guess = np.ones(len(live)), over[live], w[live]  # q = s²
    inside, outside, last_q, last_over = 0 * q, q, 0 * q, -q
    for attempt in range(80):
        if len(live) == 0:
            break
        secant = (q * last_over - last_q * over) / (last_over - over)
        trusted = (secant > inside) & (secant < outside) & (attempt % 4 != 3)
        last_q, last_over = q, over
        q = np.where(trusted, secant, np.where(inside > 0, np.sqrt(inside * outside), 1e-4 * outside))

        s, part = np.sqrt(q)[:, None], columns.take(live)
        part = part.replace(step=s * part.step, shift=(part.shift - aim[live]) + s * aim[live])
        d, guess, ok = solve_quadratic(rows.take(live), part, guess)
        over = overshoot(live, d)
        fits = over <= 1e-13
        found = live[fits]
        steps[found], w[found], solved[found], shrink[found] = d[fits], guess[fits], ok[fits], s[fits, 0]

        inside, outside = np.where(fits, q, inside), np.where(fits, outside, q)
        going = (np.abs(over) > 1e-13) & (outside - inside > 1e-13 * outside) & (outside > 1e-60)
        live, q, over, guess, inside, outside, last_q, last_over = keep(
            going, live, q, over, guess, inside, outside, last_q, last_over
        )
    return steps, w, solved, shrink
