"""Which solver a problem gets. SciPy and Clarabel are loaded only if that needs them."""

from importlib import import_module

from .. import sqp
from ..model.model import Model
from ..sqp import Goals, Outcomes
from ..support.arrays import Array, count
from . import critical_line, limited_memory
from .guide import Engine, Guide
from .quadratics import Quadratics, are_linear

# Beyond these, batched dense steps are slower than sparse ones:
MOST_LINEAR_ROWS = 12
MOST_EQUALITIES = 12
MOST_INEQUALITIES, MOST_IN_FEW_VARIABLES = 20, 100
FEW_VARIABLES = 50

MANY_VARIABLES = 500  # from here on, quasi-Newton steps beat conjugate gradients, unless the Hessian is simple
TOO_MANY_VARIABLES = 50_000  # for a first round of dozens of goals, however simple it is
MOST_QUADRATIC_VARIABLES = 2000  # whose Hessians take 64 MB
NUMBERS_PER_BATCH = 4_000_000  # in its Jacobians; the solver's other arrays take some 20 times as much


def first_guide(model: Model, x: Array, span: Array) -> Guide:
    """Choose the engine. x (n,) is a point of the set, and ``span`` (m,) holds the objectives' units."""
    domain = model.domain
    if len(domain.integers) or domain.is_point:
        return Guide()
    if has_many_constraints(model):
        return Guide(Engine.SPARSE)
    if _is_a_polytope_with_a_jacobian(model) and domain.n >= FEW_VARIABLES:
        if domain.n < TOO_MANY_VARIABLES and are_linear(model):
            return Guide(Engine.SPARSE)
        is_like_a_portfolio = domain.limits and model.m == 2 and domain.n <= MOST_QUADRATIC_VARIABLES
        if is_like_a_portfolio and (quadratics := Quadratics.measured(model)):
            return Guide(Engine.QUADRATIC, quadratics=quadratics)
    is_a_plain_box = not (domain.sets or domain.penalties or model.nonlinear)
    may_be_better = is_a_plain_box and domain.n >= MANY_VARIABLES and not model.lacks_gradients
    if may_be_better and (domain.n >= TOO_MANY_VARIABLES or limited_memory.suits(model, x, span)):
        return Guide(Engine.LIMITED_MEMORY)
    return Guide()


def _is_a_polytope_with_a_jacobian(model: Model) -> bool:
    domain = model.domain
    has_kinks = domain.penalties or any(row.kink for row in domain.limits)
    return not (has_kinks or domain.ball or model.nonlinear or model.lacks_gradients)


def has_many_constraints(model: Model) -> bool:
    """Or any that only a conic solver takes."""
    domain = model.domain
    equalities = count(model.equality)
    most_inequalities = MOST_INEQUALITIES if domain.n > FEW_VARIABLES else MOST_IN_FEW_VARIABLES
    has_many_rows = len(domain.limits) > MOST_LINEAR_ROWS or equalities > MOST_EQUALITIES
    return not domain.is_batched or has_many_rows or len(model.equality) - equalities > most_inequalities


def for_exploring(model: Model, guide: Guide) -> Guide:
    """The guide for many goals at once, where the batched solver can take them."""
    most = TOO_MANY_VARIABLES if guide.engine is Engine.LIMITED_MEMORY else FEW_VARIABLES
    is_batched = model.domain.is_batched and len(model.equality) <= MOST_IN_FEW_VARIABLES
    return Guide() if is_batched and model.domain.n <= most else guide


def capacity(model: Model, guide: Guide) -> int:
    """How many goals are solved at once."""
    if guide.engine not in (Engine.BATCHED, Engine.QUADRATIC):
        return 1
    return max(NUMBERS_PER_BATCH // ((model.m + len(model.equality) + len(model.domain.limits)) * model.domain.n), 1)


def solve(model: Model, goals: Goals, span: Array, tol: float, guide: Guide) -> tuple[Outcomes, Guide]:
    """Where so many goals end, and the guide for the next."""
    if guide.quadratics is not None:
        return critical_line.solve(model, goals, span, tol, guide.quadratics), guide
    if guide.engine is Engine.BATCHED:
        return sqp.solve(model, goals, span, tol), guide
    if guide.engine is Engine.LIMITED_MEMORY:
        return limited_memory.solve(model, goals, span, tol, guide)
    engine = import_module(".sparse_sqp" if guide.engine is Engine.SPARSE else ".convex", __package__)
    return engine.solve(model, goals, span, tol, guide)


def exact_seeds(model: Model) -> tuple[Array, Guide]:
    """Each objective's minimiser (m, n), for a problem that is written in cvxpy, and the guide that they leave."""
    from .convex import minimisers

    return minimisers(model)
