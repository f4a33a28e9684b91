"""Blocks on a Dask cluster. Each worker parses and keeps its own run of a table's pieces."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import reduce
from importlib import metadata
from itertools import pairwise
from typing import Any

from logreg_cli.data.dataset import Dataset, R, Step, T, apply, merge
from logreg_cli.errors import DataError, LogregError, UsageError

try:
    import distributed
except ImportError:
    raise UsageError(
        '--cluster needs the cluster extra. In the project\'s folder, run: pip install ".[cluster]"'
    ) from None

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 30
_SHARED_PACKAGES = ("logreg-cli", "numpy", "polars")


@contextmanager
def connect(address: str, cores: int) -> Iterator["Cluster"]:
    with ExitStack() as stack:
        logger = logging.getLogger("distributed")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        try:
            scheduler = stack.enter_context(_start_local(cores)) if address == "local" else address
            client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise DataError(
                f"Cannot reach a Dask scheduler at {address}: {str(error).splitlines()[0]}. "
                "Check the address (tcp://host:port) and that `dask scheduler` runs there."
            ) from None
        stack.callback(client.close, timeout=CONNECT_SECONDS)
        yield Cluster(client, address)


def _start_local(cores: int) -> distributed.LocalCluster:
    return distributed.LocalCluster(
        n_workers=cores,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Dask serves health pages even with no dashboard, by default on every interface.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )


class Cluster:
    def __init__(self, client: distributed.Client, address: str) -> None:
        self._client, self._address = client, address
        with self._faults():
            self._threads = self._await_workers()
            self._check_versions()

    def dataset(self, items: Sequence[T]) -> Dataset[T]:
        count = min(len(items), self._threads)
        edges = [len(items) * part // count for part in range(count + 1)]
        parts = [_Parcel(items[start:stop]) for start, stop in pairwise(edges)]
        return ClusterDataset(self, parts, len(items))

    def submit(self, task: Callable[..., Any], parts: list[Any], *arguments: Any) -> list[Any]:
        with self._faults():
            return self._client.map(task, parts, parcel=_Parcel(arguments), pure=False)

    def result(self, future: Any) -> Any:
        """Dask redoes a dead worker's tasks, but would wait for ever if none were left."""
        with self._faults():
            while True:
                try:
                    return future.result(timeout=2)
                except TimeoutError:
                    self._await_workers()

    def _await_workers(self) -> int:
        deadline = time.monotonic() + NO_WORKER_SECONDS
        client = self._client
        while not (threads := client.nthreads(callback_timeout=NO_WORKER_SECONDS)):
            if time.monotonic() > deadline:
                raise DataError(
                    f"The scheduler at {self._address} has had no workers for {NO_WORKER_SECONDS} "
                    f"seconds. Start some with `dask worker {self._address}`."
                )
            time.sleep(0.2)
        return sum(threads.values())

    def _check_versions(self) -> None:
        for package in _SHARED_PACKAGES:
            ours = metadata.version(package)
            found = self._client.run(metadata.version, package, on_error="return")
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
        except Exception as error:
            reason = (str(error) or type(error).__name__).splitlines()[0]
            raise DataError(
                f"The cluster at {self._address} failed: {reason}. "
                "See the logs of its scheduler and workers."
            ) from None


class _Parcel:
    """Hides values from Dask, which would search lists and tuples for tasks."""

    def __init__(self, content: Sequence[Any]) -> None:
        self.content = content

    def __sizeof__(self) -> int:
        return sum(item.__sizeof__() for item in self.content)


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
        for future in self._cluster.submit(_map_part, self._parts, *self._steps, function):
            yield from self._cluster.result(future).content

    def sum(self, function: Callable[[T], R]) -> R:
        futures = self._cluster.submit(_sum_part, self._parts, *self._steps, function)
        return reduce(merge, (self._cluster.result(future).content[0] for future in futures))

    def keep(
        self,
        summarise: Callable[[T], R] | None = None,
        receive: Callable[[R], None] | None = None,
        consume: bool = False,
    ) -> Dataset[T]:
        parts = self._cluster.submit(_map_part, self._parts, *self._steps)
        kept: Dataset[T] = ClusterDataset(self._cluster, parts, self._blocks)
        if consume:
            self._parts.clear()  # the scheduler still knows how to make them again
        if summarise and receive:
            receive(kept.sum(summarise))
        return kept


def _map_part(part: _Parcel, parcel: _Parcel) -> _Parcel:
    return _Parcel([apply(tuple(parcel.content), block) for block in part.content])


def _sum_part(part: _Parcel, parcel: _Parcel) -> _Parcel:
    return _Parcel([reduce(merge, (apply(tuple(parcel.content), b) for b in part.content))])
