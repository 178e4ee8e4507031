"""The generalised conditional gradient method for multi-objective optimisation.

Yuan and Xu, "Generalized Conditional Gradient Method for Multi-objective Optimization with Applications", section 2.
Their algorithm is `DescentMethod.advance` in descent.py, line by line, with the two parts that are chosen here.

===========================  ==============================================================
The paper                    The code
===========================  ==============================================================
xᵏ, H(xᵏ), ∇F(xᵏ)            ``at.X``, ``at.F``, ``at.J``, with a row for each start
q(xᵏ), subproblem (4)        `ConditionalGradient`
dᵏ = q(xᵏ) − xᵏ              ``move.d``
θ, equation (6)              ``line.theta``, the largest of ``move.slopes``
ε                            ``theta_tol``; the default test is one without units
tₖ, by one of five rules     `Armijo`, `Adaptive`, `Diminishing`, `MaxType`, `AverageType`
===========================  ==============================================================
"""

from dataclasses import dataclass

from ..directions import ConditionalGradient, Direction
from ..model.model import Model
from ..steps import RULES, StepRule
from ..support import checks
from .descent import DescentMethod


@dataclass(frozen=True, kw_only=True)
class GCGMMO(DescentMethod):
    """The generalised conditional gradient method of Yuan and Xu, over a compact convex set.

    Each step goes towards the point of the set at which the worst linearised objective is best.

    Parameters
    ----------
    step : {"armijo", "adaptive", "diminishing", "max", "average"} or a step rule
    theta_tol : float, optional
        Also stop on the paper's absolute test, ``|θ| ≤ theta_tol``. It depends on units, so a point that
        passes it without being critical gets the status ``SMALL_THETA``.

    Examples
    --------
    >>> import moosolve as moo
    >>> from moosolve.problems import Lov1
    >>> bool(moo.minimize(Lov1(), moo.GCGMMO(step="armijo"), n_starts=10).converged.all())
    True
    """

    step: str | StepRule = "armijo"
    theta_tol: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.step, StepRule):
            checks.choice("step", self.step, RULES)
        if self.theta_tol is not None:
            checks.number("theta_tol", self.theta_tol, "[0, inf)")

    def check(self, model: Model) -> None:
        super().check(model)
        require_compact(model)

    def parts(self) -> tuple[Direction, StepRule]:
        rule = RULES[self.step]() if isinstance(self.step, str) else self.step
        return ConditionalGradient(), rule


def require_compact(model: Model) -> None:
    """The linear subproblem has no answer on an unbounded set."""
    if (j := model.domain.unbounded_variable()) is not None:
        raise ValueError(
            f"GCGMMO needs a compact set, but x[{j}] is unbounded: give it bounds, or use MGDA or ProximalGradient"
        )
