"""Analytic test problems, vectorised, with exact Jacobians.

Those whose front is known have ``true_front(n_points)``.
"""

from inspect import signature
from typing import Any

from .base import TestProblem
from .classic import FDS, JOS1, MOP3, PNR, SP1, Fonseca, Hil1, Kursawe, Lov1, Viennet
from .dtlz import DTLZ2, DTLZ7
from .zdt import JOS2, JOS4, ZDT1, ZDT2, ZDT3, ZDT4, ZDT6

PROBLEMS: dict[str, type[TestProblem]] = {
    problem.__name__.lower(): problem
    for problem in (
        *(Lov1, JOS2, JOS4, ZDT3, Fonseca, JOS1, ZDT1, ZDT2, ZDT4, ZDT6),
        *(DTLZ2, DTLZ7, FDS, Kursawe, Viennet, SP1, PNR, Hil1, MOP3),
    )
}

__all__ = [
    "DTLZ2",
    "DTLZ7",
    "FDS",
    "JOS1",
    "JOS2",
    "JOS4",
    "MOP3",
    "PNR",
    "PROBLEMS",
    "SP1",
    "ZDT1",
    "ZDT2",
    "ZDT3",
    "ZDT4",
    "ZDT6",
    "Fonseca",
    "Hil1",
    "Kursawe",
    "Lov1",
    "TestProblem",
    "Viennet",
    "get_problem",
]


def get_problem(name: str, **sizes: Any) -> TestProblem:
    """A test problem by name, in any letter case.

    Parameters
    ----------
    name : str
    **sizes
        ``n_var`` and ``n_obj``, for the problems that take them.

    Examples
    --------
    >>> get_problem("zdt3", n_var=10)
    ZDT3(n_var=10)
    """
    if str(name).lower() not in PROBLEMS:
        raise ValueError(f"there is no problem {name!r}; the names are {', '.join(PROBLEMS)}")
    problem = PROBLEMS[name.lower()]
    accepted = signature(problem).parameters
    built = problem(**{key: size for key, size in sizes.items() if key in accepted})
    for key, size in sizes.items():
        if key not in ("n_var", "n_obj") or getattr(built, key) != size:
            raise ValueError(f"{problem.__name__} does not take {key}={size}")
    return built
