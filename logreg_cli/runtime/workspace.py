"""The threads, memory or cluster that a job runs on."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from logreg_cli.errors import UsageError
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.dataset import Dataset, T
from logreg_cli.runtime.local import Machine
from logreg_cli.runtime.memory import Memory, spare_address_space
from logreg_cli.runtime.threads import cores, limit_blas, limit_polars

_FORKED_FLAG = 0x40  # Linux's PF_FORKNOEXEC


class Workspace(Protocol):
    def dataset(self, items: Sequence[T], columns: int) -> Dataset[T]:
        """Each item as a block. A table of very many `columns` leaves less memory for them."""


@contextmanager
def open_workspace(settings: Settings) -> Iterator[Workspace]:
    spare_address_space()
    polars_works()  # settled now, while none of our threads is starting
    with ExitStack() as stack:
        stack.enter_context(limit_blas())
        threads = settle_threads(settings)
        if settings.cluster:
            from logreg_cli.runtime.cluster import connect

            yield stack.enter_context(connect(settings.cluster, threads))
        else:
            yield stack.enter_context(closing(Machine(threads, Memory(settings.memory))))


def settle_threads(settings: Settings) -> int:
    """How many the job gets. polars is held to as many, if it has not been imported yet."""
    threads = Memory(settings.memory).threads(settings.threads or cores())
    limit_polars(1 if settings.cluster else threads)  # local workers inherit it
    return threads


def polars_works() -> bool:
    """False in a fork of a process that had used polars, where it would wait for ever."""
    return not _lost_polars_threads(os.getpid())


def require_polars() -> None:
    if not polars_works():
        raise UsageError(
            "This table needs polars, whose threads were lost when this process was forked. "
            'Start workers with multiprocessing.get_context("spawn") or "forkserver".'
        )


@lru_cache(maxsize=1)
def _lost_polars_threads(process: int) -> bool:
    """Asked of the system, as the fork may have come before this package was imported."""
    if sys.platform != "linux" or "polars" not in sys.modules:
        return False
    with suppress(OSError):
        flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
        if flags & _FORKED_FLAG:
            before = _thread_names()
            sys.modules["polars"].thread_pool_size()  # starts the threads, unless it already has
            started = _thread_names().keys() - before.keys()
            return not (started or any(re.match(rb"polars-\d", name) for name in before.values()))
    return False


def _thread_names() -> dict[str, bytes]:
    names = {}
    for thread in Path("/proc/self/task").iterdir():
        with suppress(OSError):  # it has just ended
            names[thread.name] = (thread / "comm").read_bytes()
    return names
