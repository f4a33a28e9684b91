"""No library starts more threads than the job or its container allows."""

import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import threadpoolctl

from logreg_cli.options.settings import Settings
from logreg_cli.runtime import container, threads
from logreg_cli.runtime.workspace import open_workspace

V1 = "3:cpu,cpuacct:/job\n2:cpuset:/other\n0::/"


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "1000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "150000 50000"}, 3),
        ("0::/hidden/from/the/container", {"cpu.max": "400000 100000"}, 4),
        (V1, {"cpu/job/cpu.cfs_quota_us": "500000", "cpu/job/cpu.cfs_period_us": "100000"}, 5),
        (V1, {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        (V1, {"cpu/other/cpu.cfs_quota_us": "1", "cpu/other/cpu.cfs_period_us": "1"}, 64),
        ("0::/", {"cpu.max": ""}, 64),
        (None, {}, 64),
    ],
)
def test_a_quota_bounds_the_cores(tmp_path, monkeypatch, membership, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": membership} if membership else {})).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text + "\n")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(threads, "_quotas", lambda: container.core_limits(tmp_path))
    with open_workspace(Settings(memory=10**10)) as machine:
        assert machine.threads == expected


def test_a_call_limits_each_library_in_each_thread_and_then_restores_it(monkeypatch):
    pytest.importorskip("sklearn")  # which loads OpenMP, whose limit is a thread's own
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # too late to count
    threads._libraries.cache_clear()
    libraries = threadpoolctl.ThreadpoolController()

    def sizes(_=None):
        return {library["num_threads"] for library in libraries.info()}

    with libraries.limit(limits=2):
        before = sizes()
        with open_workspace(Settings(threads=2)) as machine:
            assert [sizes(), *machine.dataset(range(4), 1).map(sizes)] == [{1}] * 5
        assert sizes() == before


def test_the_command_limits_every_library():
    pl.DataFrame({"x": [1, 2, 3, 4], "y": [0, 1, 0, 1]}).write_parquet("t.parquet")
    script = """import atexit, json, os, sys
atexit.register(lambda: print(json.dumps([sys.modules["polars"].thread_pool_size(), {**os.environ}])))
from logreg_cli.cli import main
main()"""  # noqa: E501
    names = ["MKL_NUM_THREADS", "BLIS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"]
    given = {name: value for name, value in os.environ.items() if name != "POLARS_MAX_THREADS"}
    done = subprocess.run(
        [sys.executable, "-c", script, "train", "t.parquet", "--threads", "1"],
        env=given | dict.fromkeys(names, "8"),
        capture_output=True,
        check=True,
    )
    pool, variables = json.loads(done.stdout.splitlines()[-1])
    assert (pool, {variables[name] for name in names}) == (1, {"1"})
