"""Benchmarks and the papers' experiments. Run each as ``python -m benchmarks.NAME``."""

import os

# Every timing is on one thread. This must come before NumPy is imported.
for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(_variable, "1")
