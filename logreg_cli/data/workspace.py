"""The threads, memory or cluster that a job runs on."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Protocol

from logreg_cli.data.dataset import Dataset, T
from logreg_cli.data.local import Machine
from logreg_cli.settings import Settings

_FIXED_BYTES = 170_000_000  # the interpreter, its libraries and the solver
_THREAD_BYTES = 50_000_000  # a piece of text while it is being parsed
_CONTAINER_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")


class Workspace(Protocol):
    def dataset(self, items: Sequence[T]) -> Dataset[T]: ...


@contextmanager
def open_workspace(settings: Settings) -> Iterator[Workspace]:
    with ExitStack() as stack:
        # Blocks run side by side, and one BLAS thread each keeps the sums reproducible.
        if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
            from threadpoolctl import threadpool_limits

            stack.enter_context(threadpool_limits(1, "blas"))
        if settings.cluster:
            from logreg_cli.data.cluster import connect

            yield stack.enter_context(connect(settings.cluster, thread_count(settings)))
        else:
            threads = thread_count(settings)
            room = cache(partial(_room_for_blocks, settings.memory, threads))
            yield stack.enter_context(closing(Machine(threads, room)))


def thread_count(settings: Settings) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = settings.threads or cores or 1
    if threads > 2 or settings.memory:
        spare = (settings.memory or available_memory()) - _FIXED_BYTES
        threads = min(threads, max(1, spare // _THREAD_BYTES))
    return threads


def available_memory(root: Path = Path("/")) -> int:
    import psutil

    return int(0.8 * min([psutil.virtual_memory().available, *_container_limits(root)]))


def _container_limits(root: Path) -> Iterator[int]:
    """The memory limits of this process's control group and of those above it."""
    membership = root / "proc/self/cgroup"
    lines = membership.read_text().splitlines() if membership.exists() else []
    for group in {Path(line.split(":", 2)[-1].lstrip("/")) for line in lines}:
        for folder in (group, *group.parents):
            for name in map(Path, _CONTAINER_LIMITS):
                limit = root / "sys/fs/cgroup" / name.parent / folder / name.name
                if os.access(limit, os.R_OK) and (text := limit.read_text().strip()).isdigit():
                    yield int(text)


def _room_for_blocks(memory: int | None, threads: int) -> int:
    spare = (memory or available_memory()) - _FIXED_BYTES - threads * _THREAD_BYTES
    return int(0.8 * spare)  # the allocator cannot pack blocks perfectly
