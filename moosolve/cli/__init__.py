"""The command line: ``moosolve solve``, ``compare`` and ``list``."""

from .program import main

__all__ = ["main"]
