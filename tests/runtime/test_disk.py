"""Blocks that do not fit in memory, and the bound that decides it."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import psutil
import pytest

import logreg_cli
from logreg_cli import train
from logreg_cli.readers.text import TextPiece
from logreg_cli.runtime import local, memory
from logreg_cli.runtime.scratch import Scratch, Spilled

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


def table(rows, width=3):
    random = np.random.default_rng(0)
    x, colour = random.normal(size=(rows, width)).round(3), random.integers(3, size=rows)
    y = x[:, 0] + colour + random.logistic(size=rows) > 1
    x[::17, 1] = np.nan
    return pl.DataFrame(x).with_columns(colour=np.array(["r", "g", "b"])[colour], y=y.astype(int))


@pytest.fixture(params=[1, 3], ids=["all", "a third"])
def spill(request, monkeypatch):
    """Call it, and from then on these blocks go to disk and are read back through maps."""
    monkeypatch.setattr("logreg_cli.readers.text.PIECE_BYTES", 2500)
    monkeypatch.setattr("logreg_cli.runtime.scratch._WORTH_MAPPING", 500)
    table(400).write_csv("a.csv")
    offered = []

    def admit(machine, block):
        offered.append(None)
        return len(offered) % request.param

    yield lambda: monkeypatch.setattr(local.Machine, "admit", admit)
    assert len(offered) > 3


@pytest.mark.parametrize(
    "settings",
    [
        {"missing_indicator": True},
        {"target": "colour", "holdout": 0.2, "intercept": False},
        {"l2": 0, "impute": "similar"},
        {"l1": "auto", "threshold": "f1", "features": "1,2"},
        {"solver": "sgd1", "iters": 3},
        {"solver": "gd", "iters": 20, "class_weight": "balanced"},
    ],
)
def test_the_disk_gives_the_same_model(spill, settings):
    expected = train("a.csv", **settings)
    spill()
    model = train("a.csv", **settings)
    assert model.fit.objective == pytest.approx(expected.fit.objective, rel=1e-12)
    np.testing.assert_allclose(model.saved.weights, expected.saved.weights, atol=1e-10)


def test_multitest_on_disk_parses_the_text_once(spill, monkeypatch):
    expected = logreg_cli.multitest("a.csv", runs=2)["results"][0]
    read, starts = TextPiece.read, []
    monkeypatch.setattr(TextPiece, "read", lambda *a: (starts.append(a[0].start), read(*a))[1])
    spill()
    result = logreg_cli.multitest("a.csv", runs=2)["results"][0]
    assert result["error_rates"] == expected["error_rates"]
    assert len(starts) == len(set(starts))


def test_a_block_takes_over_the_place_of_its_source():
    scratch, numbers = Scratch(), np.arange(100_000.0)
    source = Spilled(numbers, scratch)
    before = scratch.size
    doubled = Spilled((2 * source.load(), source.load()[:50_000]), scratch, source)
    assert scratch.size - before < 0.51 * numbers.nbytes
    np.testing.assert_equal(doubled.load(), (2 * numbers, numbers[:50_000]))


def test_memory_is_counted_while_a_block_lives():
    machine = local.Machine(1, SimpleNamespace(for_blocks=lambda threads: 12_000_000))
    first, second = np.zeros(1_000_000), np.zeros(1_000_000)
    assert (machine.admit(first), machine.admit(second)) == (True, False)
    del first
    assert machine.admit(second)


def test_a_bound_too_low_for_the_columns_is_refused_with_one_that_works():
    x, y = np.random.default_rng(0).normal(size=(6, 12_999)), [0, 1] * 3
    with pytest.raises(logreg_cli.DataError, match="13,000 columns needs 260MB"):
        train((x, y), memory="259MB")
    assert train((x, y), memory="260MB").predict(x).tolist() == y


@pytest.mark.parametrize(
    ("membership", "limits", "expected"),
    [
        ("0::/", {"memory.max": "500000000"}, 500e6),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "300000000"}, 300e6),
        ("0::/hidden/from/the/container", {"memory.max": "500000000"}, 500e6),
        ("4:memory:/job\n1:cpu:/", {"memory/job/memory.limit_in_bytes": "700000000"}, 700e6),
        ("4:memory:/", {"memory/memory.limit_in_bytes": "9223372036854771712"}, 2e9),
        (None, {}, 2e9),
    ],
)
def test_a_container_limit_is_respected(tmp_path, monkeypatch, membership, limits, expected):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2e9))
    files = {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    for name, text in (files | ({"proc/self/cgroup": membership} if membership else {})).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text + "\n")
    assert memory.available(tmp_path) == 0.8 * expected


def test_what_is_available_decides_where_blocks_go(monkeypatch):
    data, spilled = table(100_000, 8), []
    monkeypatch.setattr(
        Spilled, "load", lambda s, load=Spilled.load: (spilled.append(s), load(s))[1]
    )
    for available, spills in ((4_000_000_000, False), (200_000_000, True)):
        monkeypatch.setattr(memory, "available", lambda available=available: available)
        train(data)
        assert bool(spilled) == spills


def test_a_cache_that_cannot_be_made_names_the_remedy(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "absent")
    monkeypatch.setattr(local.Machine, "admit", lambda *_: False)
    with pytest.raises(logreg_cli.DataError, match="set TMPDIR"):
        train("iris")


@linux
def test_piped_rows_train_within_the_bound(logreg):
    """As numbers, these rows alone would take more than the bound."""
    x = np.random.default_rng(0).integers(10, size=(2000, 60))
    x[:, -1] = x[:, 0] > x[:, -1]
    text = pl.DataFrame(x).write_csv(include_header=False)
    # A child's peak starts from its parent's size, so a small parent measures it.
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", parent, logreg.path, "train", "-", "--memory", "250MB"]
    done = subprocess.run(command, input=text * 300, capture_output=True, text=True, check=True)
    assert 1024 * int(done.stdout.split()[-1]) < 250e6
    expected = train(x, l2=1 / 300).fit.objective * 300
    assert logreg_cli.load("stdin.model.json").fit.objective == pytest.approx(expected, rel=1e-8)


@linux
@pytest.mark.parametrize("stop", [None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_temporary_files_are_private_and_never_left(logreg, tmp_path, stop):
    Path("cache").mkdir()
    process = subprocess.Popen(
        [logreg.path, "train", "-"],
        env=os.environ | {"TMPDIR": str(tmp_path / "cache")},
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    process.stdin.write(b"1,0\n" * 100_000)  # more than a pipe holds, so the copy has begun
    process.stdin.flush()
    held = [
        link for link in Path(f"/proc/{process.pid}/fd").iterdir() if "/cache/" in os.readlink(link)
    ]
    assert [(link.stat().st_nlink, link.stat().st_mode & 0o77) for link in held] == [(0, 0)]
    if stop:
        process.send_signal(stop)
    errors = process.communicate(timeout=90)[1]
    assert process.returncode == {None: 3, signal.SIGKILL: -9}.get(stop, 128 + (stop or 0))
    assert b"Traceback" not in errors
    assert [path.name for path in tmp_path.rglob("*")] == ["cache"]
