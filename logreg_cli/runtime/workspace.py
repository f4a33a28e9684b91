"""The threads, memory or cluster that a job runs on."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from typing import Any, Protocol

from logreg_cli.options.settings import Settings
from logreg_cli.runtime.dataset import Dataset, T
from logreg_cli.runtime.local import Machine


class Workspace(Protocol):
    def dataset(self, items: Sequence[T], columns: int) -> Dataset[T]:
        """Each item as a block. A table of very many `columns` leaves less memory for them."""


@cache
def _thread_pools() -> Any:
    """Found once, as searching the loaded libraries takes longer than scoring a small table."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def open_workspace(settings: Settings) -> Iterator[Workspace]:
    with ExitStack() as stack:
        # Blocks run side by side, and one BLAS thread each keeps the sums reproducible.
        if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
            stack.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        threads = settings.budget.threads(settings.threads or cores or 1)
        if settings.cluster:
            from logreg_cli.runtime.cluster import connect

            yield stack.enter_context(connect(settings.cluster, threads))
        else:
            yield stack.enter_context(closing(Machine(threads, settings.budget)))
