"""How many threads there may be, and keeping libraries from starting more.

Blocks run side by side, so each gets one BLAS thread. That also keeps the sums reproducible.
"""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from logreg_cli.runtime import container

_BLAS_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",  # Apple's Accelerate
    "OMP_NUM_THREADS",
)
_owns_process = False


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([usable or 1, *_quotas()])


@cache
def _quotas() -> list[int]:
    return container.core_limits(Path("/"))


def claim_process() -> None:
    """For the command. Libraries read these when they are loaded, and then start no threads."""
    global _owns_process
    os.environ.update(dict.fromkeys(_BLAS_VARIABLES, "1"))
    _owns_process = "numpy" not in sys.modules


def limit_polars(threads: int) -> None:
    """polars sizes its pool once. In Python that pool is the caller's too, and is left alone."""
    if _owns_process:
        os.environ.setdefault("POLARS_MAX_THREADS", str(threads))


def limit_blas() -> AbstractContextManager[Any]:
    """From now until the result is exited. OpenMP's limit holds for the calling thread alone."""
    if _owns_process:
        return nullcontext()
    return _libraries().limit(limits=1)


@cache
def _libraries() -> Any:
    """Found once, as searching the loaded libraries takes longer than scoring a small table."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
