"""The problem that a command names, and its limits."""

import argparse
import re
import runpy
import sys
from pathlib import Path
from typing import Any

from ..model.problem import Problem
from ..problems import get_problem
from ..results.wishes import column_of


def load(options: argparse.Namespace) -> Problem:
    sizes = {name: vars(options)[name] for name in ("n_var", "n_obj") if vars(options)[name] is not None}
    path = Path(options.problem)
    if path.suffix != ".py":
        return get_problem(options.problem, **sizes)
    if sizes:
        raise ValueError("--n-var and --n-obj are for built-in problems")
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    problem = _variables_of(options.problem).get("problem")
    if not isinstance(problem, Problem):
        raise ValueError(f"{path} must define `problem = moosolve.Problem(...)`")
    return problem


def limits_of(options: argparse.Namespace, problem: Problem) -> dict[int, tuple[float, float]] | None:
    """From ``name=low:high``, ``name<=high`` and ``name>=low``. An index from 0 may stand for the name."""
    limits: dict[int, tuple[float, float]] = {}
    for text in options.limits or ():
        try:
            name, relation, values = re.fullmatch(r"(.+?)\s*(<=|>=|<|>|=)([^<>=]*)", text).groups()  # type: ignore[union-attr]
            low, high = {"<": ("", values), ">": (values, "")}.get(relation[0]) or values.split(":")
            pair = float(low.strip() or "-inf"), float(high.strip() or "inf")
        except (AttributeError, ValueError):
            raise ValueError(f"--limit takes NAME=LOW:HIGH, NAME<=HIGH or NAME>=LOW, not {text!r}") from None
        i = column_of(int(name) if name.isdecimal() and name not in problem.names else name, problem.names)
        before = limits.get(i, pair)
        limits[i] = max(before[0], pair[0]), min(before[1], pair[1])
    return limits or None


def _variables_of(file: str) -> dict[str, Any]:
    """Run a file that can import its neighbours, as a script can, and that sees no arguments."""
    sys.path.insert(0, str(Path(file).resolve().parent))
    own_arguments = sys.argv
    sys.argv = [file]
    try:
        return runpy.run_path(file)
    finally:
        sys.argv = own_arguments
