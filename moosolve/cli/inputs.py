"""The problem that a command names."""

import argparse
import runpy
import sys
from pathlib import Path
from typing import Any

from ..model.problem import Problem
from ..problems import get_problem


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


def _variables_of(file: str) -> dict[str, Any]:
    """Run a file that can import its neighbours, as a script can, and that sees no arguments."""
    sys.path.insert(0, str(Path(file).resolve().parent))
    own_arguments = sys.argv
    sys.argv = [file]
    try:
        return runpy.run_path(file)
    finally:
        sys.argv = own_arguments
