"""A throwaway Dask scheduler with single-thread workers, on loopback only."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .timing import ENV, RunError

# Dask serves a status page even with no dashboard, so that needs a loopback address too.
PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
ONE_THREAD = dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


@contextmanager
def cluster(workers: int) -> Iterator[str]:
    """Yield the scheduler's address once every worker has joined."""
    from distributed import Client

    with ExitStack() as stack:
        contact = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "scheduler.json"

        def start(*arguments: str | Path) -> None:
            command = [sys.executable, "-m", "dask", *arguments, *PRIVATE]
            process = subprocess.Popen(command, env=ENV | ONE_THREAD, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)

        start("scheduler", "--port", "0", "--scheduler-file", contact)
        deadline = time.monotonic() + 60
        while not (contact.exists() and contact.read_text().endswith("}")):
            if time.monotonic() > deadline:
                raise RunError("the Dask scheduler did not start")
            time.sleep(0.1)
        address = json.loads(contact.read_text())["address"]
        for _ in range(workers):
            start("worker", address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0")
        with Client(address) as client:
            client.wait_for_workers(workers, timeout=60)
        yield address
