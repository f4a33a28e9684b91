"""Blocks on this machine: in memory while they fit, on disk after that."""

import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

from logreg_cli.runtime.dataset import Dataset, R, Step, T, apply, merge
from logreg_cli.runtime.memory import Memory
from logreg_cli.runtime.progress import track
from logreg_cli.runtime.scratch import Scratch, Spilled
from logreg_cli.runtime.threads import limit_blas

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_RUN = 8


class Machine:
    """A pool of threads, and the memory that they share with the stored blocks."""

    def __init__(self, threads: int, memory: Memory) -> None:
        self.threads, self._memory = threads, memory
        self._used = 0
        self._lock = threading.RLock()

    @cached_property
    def _pool(self) -> "ThreadPoolExecutor":
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(self.threads, initializer=limit_blas)

    def close(self) -> None:
        if "_pool" in vars(self):
            self._pool.shutdown(cancel_futures=True)

    def dataset(self, items: Sequence[T], columns: int) -> Dataset[T]:
        self._memory = self._memory.with_columns(columns)
        self.threads = self._memory.threads(self.threads)
        return LocalDataset(self, list(items))

    def run(self, function: Callable[[Any], R], items: Sequence[Any]) -> Iterator[R]:
        """Results in order, with few enough in flight that memory stays bounded."""
        if len(items) == 1 or self.threads == 1:
            yield from map(function, items)
            return
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(self._pool.submit(function, item))
            if len(pending) > self.threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def admit(self, block: object) -> bool:
        """Count a block against the memory for as long as it lives, if it fits."""
        size = sys.getsizeof(block)
        with self._lock:
            needed = self._used + size
            if needed > 1 << 22 and needed > self._memory.for_blocks(self.threads):
                return False
            self._used += size
        weakref.finalize(block, self._release, size).atexit = False
        return True

    def _release(self, size: int) -> None:
        with self._lock:
            self._used -= size


class LocalDataset(Dataset[T]):
    def __init__(self, machine: Machine, items: list[Any], steps: tuple[Step, ...] = ()) -> None:
        self._machine, self._items, self._steps = machine, items, steps

    def __len__(self) -> int:
        return len(self._items)

    def block(self, index: int) -> T:
        item = self._items[index]
        return apply(self._steps, item.load() if isinstance(item, Spilled) else item)

    def view(self, step: Callable[[T], R]) -> Dataset[R]:
        return LocalDataset(self._machine, self._items, (*self._steps, step))

    def map(self, function: Callable[[T], R]) -> Iterator[R]:
        return self._machine.run(lambda index: function(self.block(index)), range(len(self)))

    def ahead(self, items: Sequence[Any], function: Callable[[Any], R]) -> Iterator[R]:
        return self._machine.run(function, items)

    def holding(self, blocks: Iterable[R]) -> "LocalDataset[R]":
        """Other blocks, which are small, on the same machine."""
        return LocalDataset(self._machine, list(blocks))

    def gathered(self) -> Dataset[T]:
        runs = [range(start, min(start + _RUN, len(self))) for start in range(0, len(self), _RUN)]
        joined = LocalDataset[T](
            self._machine, runs, (lambda run: reduce(merge, map(self.block, run)),)
        )
        return joined.keep()

    def keep(
        self,
        summarise: Callable[[T], R] | None = None,
        receive: Callable[[R], None] | None = None,
        consume: bool = False,
    ) -> Dataset[T]:
        disks: dict[int, Scratch] = {}  # one file a thread, so that no writer waits for another

        def store(index: int) -> tuple[Any, Any]:
            block, used_up = self.block(index), None
            if consume:
                used_up = self._items[index] if isinstance(self._items[index], Spilled) else None
                self._items[index] = None
            summary = summarise(block) if summarise else None
            if self._machine.admit(block):
                return block, summary
            if (thread := threading.get_ident()) not in disks:
                disks[thread] = Scratch()
            return Spilled(block, disks[thread], used_up), summary

        stored = []
        results: Iterable[tuple[Any, Any]] = self._machine.run(store, range(len(self)))
        for item, summary in track(results, "Reading" if receive else "Preparing", len(self)):
            stored.append(item)
            if receive:
                receive(summary)
        return LocalDataset(self._machine, stored)
