"""PSMGD and GCGMMO for multi-task training in your own PyTorch loop."""

from .gcgmmo import GCGMMO
from .psmgd import PSMGD

__all__ = ["GCGMMO", "PSMGD"]
