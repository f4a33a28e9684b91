"""A Dask scheduler and workers on loopback, started as a user would start them."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import distributed
import psutil


class Dask:
    """The scheduler runs in `folder`, and the workers in its subfolder."""

    def __init__(self, folder):
        self.folder, self.workers = folder, []
        (folder / "workers").mkdir()
        self.scheduler = self.start(folder, "scheduler", "--port", "0")

    def start(self, folder, *arguments):
        private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        contact = ["--scheduler-file", self.folder / "scheduler.json"]
        command = [Path(sys.executable).with_name("dask"), *arguments, *private, *contact]
        settings = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        return subprocess.Popen(command, cwd=folder, env=settings, stderr=subprocess.DEVNULL)

    def add_worker(self):
        arguments = ["worker", "--nthreads", "1", "--no-nanny"]
        self.workers.append(self.start(self.folder / "workers", *arguments))

    def await_workers(self):
        alive = {worker.pid for worker in self.workers if worker.poll() is None}
        ask = partial(self.client.run, os.getpid, on_error="ignore", callback_timeout=60)
        wait_until(lambda: set(ask().values()) == alive)


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def running(folder, workers):
    dask, contact = Dask(folder), folder / "scheduler.json"
    try:
        for _ in range(workers):
            dask.add_worker()
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        dask.address = json.loads(contact.read_text())["address"]
        with distributed.Client(dask.address, timeout=60, set_as_default=False) as dask.client:
            dask.await_workers()
            yield dask
    finally:
        for process in (*dask.workers, dask.scheduler):
            process.kill()
            process.wait()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
