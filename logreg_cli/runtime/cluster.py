"""Blocks on a Dask cluster. Each worker parses and keeps its own run of a table's pieces."""

import asyncio
import logging
import pickle
import tempfile
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from functools import partial, reduce
from importlib import metadata
from itertools import pairwise
from typing import Any
from uuid import uuid4

from logreg_cli.errors import DataError, LogregError, UsageError
from logreg_cli.runtime.bugs import unexpected
from logreg_cli.runtime.dataset import Dataset, R, Step, T, apply, merge

try:
    import dask.config
    import distributed
except ImportError:
    raise UsageError(
        '--cluster needs the cluster extra. In the project\'s folder, run: pip install ".[cluster]"'
    ) from None

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 30
ANSWER_SECONDS = 60
CHECK_SECONDS = 2
_FETCHED_AT_ONCE = 16
_TRIAL_BLOCKS = 16
_ROOM = (
    "Add workers or raise their --memory-limit, so that the table fits at 8 bytes a cell with room "
    "to spare. Without --cluster, what does not fit goes to disk."
)
_SHARED_PACKAGES = ("logreg-cli", "numpy", "polars")


@contextmanager
def connect(address: str, cores: int) -> Iterator["Cluster"]:
    with ExitStack() as stack:
        logger = logging.getLogger("distributed")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        # Weights and sorted scores may be large, and Dask's advice about that is not for users.
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
        )
        try:
            scheduler = stack.enter_context(_local(cores)) if address == "local" else address
            client = _Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise DataError(
                f"Cannot reach a Dask scheduler at {address}: {_reason(error)}. "
                "Check the address (tcp://host:port) and that `dask scheduler` runs there."
            ) from None
        stack.callback(client.leave)
        yield Cluster(client, address)


class _Client(distributed.Client):
    def start(self, **options: Any) -> None:
        """Dask would wait for ever on a port that accepts a connection and says nothing."""
        try:
            super().start(callback_timeout=2 * CONNECT_SECONDS, **options)
        except OSError:
            self.leave()  # or the garbage collector would, in whatever thread it runs
            raise

    def leave(self) -> None:
        with suppress(OSError):
            self.close(timeout=CONNECT_SECONDS)


@contextmanager
def _local(cores: int) -> Iterator[distributed.LocalCluster]:
    with (
        tempfile.TemporaryDirectory(prefix="logreg-") as private,  # workers may spill rows there
        dask.config.set({"temporary-directory": private}),
        distributed.LocalCluster(
            n_workers=cores,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            # Dask serves health pages even with no dashboard, by default on every interface.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
            # Ctrl-C reaches the workers too, but it is for this process to stop them.
            preload=["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"],
        ) as cluster,
    ):
        yield cluster


def _reason(error: Exception) -> str:
    return (str(error) or type(error).__name__).splitlines()[0].rstrip(".")


class Cluster:
    def __init__(self, client: distributed.Client, address: str) -> None:
        self._client, self._address, self._threads = client, address, 0
        with self._faults():
            self._threads = self._await_workers()
            self._check_versions()

    def dataset(self, items: Sequence[T], columns: int) -> Dataset[T]:
        count = min(len(items), self._threads)
        edges = [len(items) * part // count for part in range(count + 1)]
        parts = [_Part(None, (_sealed(items[start:stop]),)) for start, stop in pairwise(edges)]
        return ClusterDataset(self, parts, len(items))

    def submit(self, task: Callable[..., Any], parts: list[Any], *steps: Step) -> list[Any]:
        # Each round is a group of its own: Dask places a large group's tasks without regard to
        # their input, which would send the rows after them.
        group = f"logreg-{uuid4().hex}"
        keys = [(group, position) for position in range(len(parts))]
        with self._faults():
            # Dask would make a large keyword a task of its own, and then never finish the round.
            return self._client.map(partial(_attempt, task, steps=_sealed(steps)), parts, key=keys)

    def results(self, futures: list[Any]) -> Iterator[Any]:
        """The parts' contents in order. Fetching several at once saves round trips."""
        with self._faults():
            loop = self._client.loop.asyncio_loop  # type: ignore[union-attr]
            for start in range(0, len(futures), _FETCHED_AT_ONCE):
                batch = futures[start : start + _FETCHED_AT_ONCE]
                for fetch in [asyncio.run_coroutine_threadsafe(_fetch(f), loop) for f in batch]:
                    # Dask redoes a dead worker's tasks, but would wait for ever if none were left.
                    at_work = time.monotonic()
                    while not wait([fetch], CHECK_SECONDS).done:
                        self._await_workers()
                        if not self._is_paused():
                            at_work = time.monotonic()
                        elif time.monotonic() - at_work > NO_WORKER_SECONDS:
                            raise DataError(f"The workers have paused for lack of memory. {_ROOM}")
                    yield from fetch.result().blocks

    def _await_workers(self) -> int:
        deadline = time.monotonic() + NO_WORKER_SECONDS
        client = self._client
        while not (threads := client.nthreads(callback_timeout=ANSWER_SECONDS)):
            if time.monotonic() > deadline:
                raise DataError(
                    f"The scheduler at {self._address} has had no workers for {NO_WORKER_SECONDS} "
                    f"seconds. Start some with `dask worker {self._address}`."
                    + (f" The last may have run out of memory. {_ROOM}" if self._threads else "")
                )
            time.sleep(0.2)
        return sum(threads.values())

    def _is_paused(self) -> bool:
        """Dask starts no task on a worker near its memory limit, and may wait there for ever."""
        states = self._client.run(_state, on_error="ignore", callback_timeout=ANSWER_SECONDS)
        return "paused" in states.values() and "busy" not in states.values()

    def _check_versions(self) -> None:
        for package in _SHARED_PACKAGES:
            ours = metadata.version(package)
            found = self._client.run(
                metadata.version, package, on_error="return", callback_timeout=ANSWER_SECONDS
            )
            for worker, theirs in found.items():
                if theirs != ours and not isinstance(theirs, OSError):
                    has = f"{package} {theirs}" if isinstance(theirs, str) else f"no {package}"
                    raise DataError(
                        f"The worker at {worker} has {has}, but this machine has {ours}. "
                        "Install the same version everywhere."
                    )

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except LogregError:
            raise
        except distributed.KilledWorker:
            raise DataError(
                f"Workers of {self._address} died at the same step, again and again. Most likely "
                f"they ran out of memory, which their logs will tell. {_ROOM}"
            ) from None
        except Exception as error:
            raise DataError(
                f"The cluster at {self._address} failed: {_reason(error)}. "
                "See the logs of its scheduler and workers."
            ) from None


def _state(dask_worker: distributed.Worker) -> str:
    return "busy" if dask_worker.state.executing_count else dask_worker.status.name


def _attempt(task: Callable[..., "_Part"], part: "_Part", steps: bytes) -> "_Part":
    """On a worker. What fails here is no fault of the cluster, and must not pass for one."""
    try:
        return task(part, steps)
    except LogregError:
        raise
    except MemoryError:
        failure: LogregError = DataError(f"A worker ran out of memory. {_ROOM}")
    except BaseException as error:  # a panic in polars is no Exception, and cannot be pickled
        failure = unexpected(error)
        failure.add_note(f"On a worker:\n{traceback.format_exc()}")
    raise failure


async def _fetch(future: Any) -> Any:
    return await future


def _sealed(values: Sequence[Any]) -> bytes:
    """The scheduler unpickles what it passes on, and must not try to open the workers' files."""
    return pickle.dumps(values, protocol=5)


class _Part:
    """A worker's blocks. Dask needs their true size to leave them where they are.

    The `recipe` is the sealed pieces, and then each run of sealed steps that made blocks of them.
    """

    def __init__(self, blocks: list[Any] | None, recipe: tuple[bytes, ...] = ()) -> None:
        self.blocks, self.recipe = blocks, recipe

    def __sizeof__(self) -> int:
        return sum(block.__sizeof__() for block in self.blocks or ())

    def visit(self, steps: bytes, span: slice, consume: bool = False) -> Iterator[Any]:
        """Each block after the steps. With `consume`, a block is freed once it has been used.

        After a worker's death Dask may run a task again on a part that is used up. Its blocks are
        then made anew.
        """
        blocks, runs = self.blocks, [steps]
        if blocks is None:
            blocks, runs = pickle.loads(self.recipe[0]), [*self.recipe[1:], steps]
        elif consume:
            self.blocks = None
        waiting, all_steps = deque(blocks[span]), sum(map(pickle.loads, runs), ())
        del blocks
        while waiting:
            yield apply(all_steps, waiting.popleft())


class ClusterDataset(Dataset[T]):
    def __init__(
        self, cluster: Cluster, parts: list[Any], blocks: int, steps: tuple[Step, ...] = ()
    ) -> None:
        self._cluster, self._parts, self._blocks, self._steps = cluster, parts, blocks, steps

    def __len__(self) -> int:
        return self._blocks

    def view(self, step: Callable[[T], R]) -> Dataset[R]:
        return ClusterDataset(self._cluster, self._parts, self._blocks, (*self._steps, step))

    def map(self, function: Callable[[T], R]) -> Iterator[R]:
        futures = self._cluster.submit(_map_part, self._parts, *self._steps, function)
        return self._cluster.results(futures)

    def sum(self, function: Callable[[T], R]) -> R:
        futures = self._cluster.submit(_sum_part, self._parts, *self._steps, function)
        return reduce(merge, self._cluster.results(futures))

    def keep(
        self,
        summarise: Callable[[T], R] | None = None,
        receive: Callable[[R], None] | None = None,
        consume: bool = False,
    ) -> Dataset[T]:
        parts = self._cluster.submit(
            partial(_keep_part, consume=consume), self._parts, *self._steps
        )
        kept: Dataset[T] = ClusterDataset(self._cluster, parts, self._blocks)
        if consume:
            self._parts.clear()  # the scheduler still knows how to make them again
        if summarise and receive:
            # A few blocks go first: their summary may end the work before, say, a column of
            # identifiers is sent here whole.
            submit, results = self._cluster.submit, self._cluster.results
            receive(*results(submit(partial(_sum_part, stop=_TRIAL_BLOCKS), parts[:1], summarise)))
            rest = submit(partial(_sum_part, start=_TRIAL_BLOCKS), parts[:1], summarise)
            for summary in results(rest + submit(_sum_part, parts[1:], summarise)):
                receive(summary)
        return kept


def _keep_part(part: _Part, steps: bytes, consume: bool) -> _Part:
    blocks = part.visit(steps, slice(None), consume)
    if part.blocks is None:
        # Copied out of polars' allocator, which would hold on to memory that encoding frees.
        blocks = map(deepcopy, blocks)
    return _Part(list(blocks), (*part.recipe, steps))


def _map_part(part: _Part, steps: bytes) -> _Part:
    return _Part(list(part.visit(steps, slice(None))))


def _sum_part(part: _Part, steps: bytes, start: int = 0, stop: int | None = None) -> _Part:
    results = part.visit(steps, slice(start, stop))
    return _Part([reduce(merge, results, first) for first in results])
