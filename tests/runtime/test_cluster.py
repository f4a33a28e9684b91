"""A real scheduler and worker processes, on loopback."""

import gzip
import math
import os
import pickle
import signal
import socket
import subprocess
import sys
import weakref
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest

import logreg_cli
from logreg_cli import DataError, UsageError, train

pytest.importorskip("distributed")

from dask_processes import has_ended, running, wait_until

from logreg_cli.runtime import cluster

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with running(tmp_path_factory.mktemp("dask"), workers=2) as dask:
        yield dask


@pytest.fixture(autouse=True)
def many_pieces(monkeypatch):
    monkeypatch.setattr("logreg_cli.readers.text.PIECE_BYTES", 3000)


def table(rows=600):
    random = np.random.default_rng(0)
    x, colour = random.normal(size=(3, rows)).round(4), random.integers(3, size=rows)
    score = x[0] - x[1] + colour + random.logistic(size=rows)
    colour[-12:] = 3  # a level that only the last shard holds
    return pl.DataFrame(
        {
            "a": x[0],
            "b": x[1],
            "gappy": np.where(x[2] > 1, np.nan, x[2]),
            "colour": np.array(["red", "green", "blue", "rare"])[colour],
            "family": random.integers(40, size=rows),
            "grade": np.digitize(score, [0, 2]),
            "y": (score > 1).astype(int),
        }
    )


@pytest.fixture
def shards():
    table()[:300].write_csv("first.csv")
    table()[300:].write_csv("second.csv")
    return ["first.csv", "second.csv"]


def after_submitting(monkeypatch, number, action):
    """Run `action` when that many rounds of tasks have been sent."""
    submit, rounds = cluster.Cluster.submit, []

    def counted(*arguments):
        rounds.append(None)
        futures = submit(*arguments)
        if len(rounds) == number:
            action()
        return futures

    monkeypatch.setattr(cluster.Cluster, "submit", counted)
    return rounds


@pytest.mark.parametrize(
    "settings",
    [
        {"features": "a,b"},
        {"ignore": "grade", "l2": 0, "holdout": 0.2},
        {"ignore": "y", "target": "grade", "solver": "lbfgs", "class_weight": "balanced"},
        {"ignore": "grade", "l1": 3, "impute": "model", "weight": "family"},
        {"ignore": "grade", "firth": True, "impute": "drop"},
    ],
    ids=["numeric", "categorical", "multinomial", "lasso", "firth"],
)
def test_memory_disk_and_cluster_agree(dask, shards, monkeypatch, settings):
    expected, remote = train(shards, **settings), train(shards, cluster=dask.address, **settings)
    monkeypatch.setattr("logreg_cli.runtime.local.Machine.admit", lambda *_: False)
    for model in (remote, train(shards, **settings)):
        assert model.fit.objective == pytest.approx(expected.fit.objective, rel=1e-8)
        assert model.schema.coefficient_names == expected.schema.coefficient_names
        np.testing.assert_allclose(model.saved.weights, expected.saved.weights, atol=1e-7)
        assert model.training.warnings == expected.training.warnings
    assert ("rare" in str(remote.coefficients)) == ("features" not in settings)


@pytest.mark.parametrize("name", ["one.csv", "one.csv.gz", "one.parquet"])
def test_one_file_is_shared_out(dask, name):
    table().write_csv("one.csv")
    table().write_parquet("one.parquet")
    Path("one.csv.gz").write_bytes(gzip.compress(Path("one.csv").read_bytes()))
    model = train(name, features="a,colour", cluster=dask.address)
    expected = train("one.csv", features="a,colour")
    assert model.fit.objective == pytest.approx(expected.fit.objective, rel=1e-8)


def test_evaluate_and_multitest(dask, shards):
    model = train(shards, ignore="grade")
    here, there = model.evaluate(shards), model.evaluate(shards, cluster=dask.address)
    assert there["confusion"] == here["confusion"]
    assert [there["auc"], there["log_loss"]] == pytest.approx([here["auc"], here["log_loss"]])
    settings = {"features": "a,colour", "group": "family", "runs": 1, "folds": 2}
    here, there = (
        logreg_cli.multitest(shards, cluster=address, **settings)["results"][0]
        for address in (None, dask.address)
    )
    assert there["error_rates"] == here["error_rates"]
    assert there["mean_log_loss"] == pytest.approx(here["mean_log_loss"], rel=1e-8)


def test_tuning(dask, shards):
    settings = {"features": "a,colour", "l2": "auto", "threshold": "f1"}
    here, there = train(shards, **settings), train(shards, cluster=dask.address, **settings)
    assert there.fit.l2 == pytest.approx(here.fit.l2)
    assert there.saved.threshold == pytest.approx(here.saved.threshold)


@pytest.mark.parametrize(("vast", "bytes_a_row"), [(10_000, 9), (1, 1)])
def test_rows_never_travel(dask, monkeypatch, vast, bytes_a_row):
    """More rows send back only more scores for the AUC, and for a vast table not even those."""
    monkeypatch.setattr("logreg_cli.readers.text.PIECE_BYTES", 40_000)
    monkeypatch.setattr("logreg_cli.limits.LEVELS", 500)
    monkeypatch.setattr("logreg_cli.runtime.memory._VAST_BLOCKS", vast)
    monkeypatch.setattr("logreg_cli.runtime.memory._VAST_SCORES", 1000)
    monkeypatch.setattr(cluster, "_TRIAL_BLOCKS", 1)
    results, received = cluster.Cluster.results, Counter()

    def measured(*arguments):
        for result in results(*arguments):
            received[rows] += len(pickle.dumps(result))
            yield result

    def between_workers():
        return dask.client.run(lambda dask_worker: dask_worker.state.transfer_incoming_count_total)

    monkeypatch.setattr(cluster.Cluster, "results", measured)
    before = between_workers()
    for rows in (4000, 24_000):
        keys = pl.Series("key", [f"customer-{i}x" for i in range(rows)])
        table(rows).insert_column(0, keys).write_csv(f"{rows}.csv")
        train(f"{rows}.csv", ignore="grade", cluster=dask.address)
    assert received[24_000] - received[4000] < bytes_a_row * 20_000
    assert between_workers() == before


def test_a_result_may_be_slow_to_arrive(dask, shards, monkeypatch):
    monkeypatch.setattr(cluster, "CHECK_SECONDS", 1e-4)
    assert train(shards, features="a", cluster=dask.address).fit.rows == 600


def test_a_worker_killed_mid_fit_changes_nothing(dask, shards, monkeypatch):
    expected = train(shards, ignore="grade", cluster=dask.address)
    victim = dask.workers[-1]
    rounds = after_submitting(monkeypatch, 10, lambda: (victim.kill(), victim.wait()))
    try:
        model = train(shards, ignore="grade", cluster=dask.address)
    finally:
        dask.add_worker()
        dask.await_workers()
    assert len(rounds) > 12
    assert model.saved.coefficients == expected.saved.coefficients


def test_a_part_frees_its_blocks_as_it_is_used_up_and_can_make_them_again():
    def steps(*functions):
        return cluster._sealed(functions)

    source = cluster._Part(None, (cluster._sealed([1, 2, 3]),))
    part = cluster._keep_part(source, steps(np.ones), consume=False)
    alive = [weakref.ref(block) for block in part.blocks]
    visit = part.visit(steps(np.sum), slice(None), consume=True)
    assert next(visit) == 1
    assert [block() is not None for block in alive] == [False, True, True]
    assert cluster._sum_part(part, steps(np.sum)).blocks == [6]


@pytest.mark.parametrize(
    ("step", "item", "code", "message"),
    [(math.sqrt, -1, 5, "Unexpected ValueError"), (bytes, 2**62, 3, "ran out of memory")],
)
def test_a_failure_on_a_worker_is_told_from_one_of_the_cluster(dask, step, item, code, message):
    with (
        cluster.connect(dask.address, 1) as workers,
        pytest.raises(logreg_cli.LogregError, match=message) as caught,
    ):
        workers.dataset([item], 1).sum(step)
    assert caught.value.exit_code == code


def test_workers_that_die_or_pause_name_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 0.5)
    monkeypatch.setattr(cluster, "CHECK_SECONDS", 0.1)
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")

    def limit(size, dask_worker):
        dask_worker.memory_manager.memory_limit = size

    def await_status(status):
        ask = partial(dask.client.run, lambda dask_worker: dask_worker.status.name)
        wait_until(lambda: set(ask().values()) == {status})

    with running(tmp_path, workers=1) as dask, cluster.connect(dask.address, 1) as workers:
        dask.client.run(limit, 1)
        await_status("paused")
        with pytest.raises(DataError, match=r"paused for lack of memory.*--memory-limit"):
            workers.dataset([1], 1).sum(abs)
        dask.client.run(limit, 10**12)
        await_status("running")
        with pytest.raises(DataError, match=r"died .* out of memory.*--memory-limit"):
            workers.dataset([1], 1).sum(os._exit)


def test_a_bad_cell_names_its_file_and_line(dask, shards, logreg):
    with open("second.csv", "a") as file:
        file.write("0.5,oops,1,red,3,1,1\n")
    done = logreg("train", *shards, "--cluster", dask.address, "-o", "model.json", code=3)
    assert "second.csv, line 302, column 'b': 'oops'" in done.stderr
    assert not Path("model.json").exists()


@linux
def test_workers_must_see_the_file_but_the_scheduler_need_not(dask):
    path, theirs = "/proc/self/cwd/own.csv", dask.folder / "workers/own.csv"
    table().write_csv("own.csv")
    with pytest.raises(DataError, match=r"On a worker: .*own.csv.* the same path"):
        train(path, cluster=dask.address)
    table(500).write_csv(theirs)
    with pytest.raises(DataError, match="another size"):
        train(path, cluster=dask.address)
    table().write_csv(theirs)
    assert train(path, features="a", cluster=dask.address).fit.rows == 600


@linux
def test_a_full_disk_on_a_worker(dask):
    Path("a.csv.gz").write_bytes(gzip.compress(table().write_csv().encode()))
    worker = psutil.Process(dask.workers[0].pid)
    usual = worker.rlimit(psutil.RLIMIT_FSIZE)
    worker.rlimit(psutil.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        with pytest.raises(DataError, match=r"On a worker: .*Free some disk space"):
            train("a.csv.gz", cluster=dask.address)
    finally:
        worker.rlimit(psutil.RLIMIT_FSIZE, usual)


def test_another_version_is_refused(dask, shards, monkeypatch, tmp_path):
    Path("logreg_cli-9.9.dist-info").mkdir()
    Path("logreg_cli-9.9.dist-info/METADATA").write_text("Name: logreg-cli\nVersion: 9.9\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(DataError, match=r"has logreg-cli .*, but this machine has 9.9"):
        train(shards, cluster=dask.address)


def test_what_cannot_run_there_is_refused(dask, shards):
    for solver in ("sgd0", "sgd1"):
        with pytest.raises(UsageError, match=f"{solver}.*row"):
            train(shards, solver=solver, cluster=dask.address)
    for data in (table(), "-"):
        with pytest.raises(UsageError, match="files that every worker can read"):
            train(data, cluster=dask.address)


@pytest.mark.parametrize("listening", [False, True])
def test_an_unreachable_scheduler(shards, monkeypatch, listening):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        with pytest.raises(DataError, match="Cannot reach a Dask scheduler at tcp://127"):
            train(shards, cluster=f"tcp://127.0.0.1:{port.getsockname()[1]}")
    assert "connecting" not in {client.status for client in cluster._Client._instances}


@pytest.mark.parametrize("lost", ["worker", "scheduler"])
def test_losing_the_last_worker_or_the_scheduler(shards, monkeypatch, tmp_path, lost):
    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 0.3)
    monkeypatch.setattr(cluster, "CHECK_SECONDS", 0.1)
    with running(tmp_path, workers=1) as dask:
        dask.client.close()
        after_submitting(
            monkeypatch, 5, (dask.workers[0] if lost == "worker" else dask.scheduler).kill
        )
        with pytest.raises(DataError, match="no workers" if lost == "worker" else "cluster at"):
            train(shards, cluster=dask.address)
        if lost == "worker":
            with pytest.raises(DataError, match="Start some with `dask worker tcp://"):
                train(shards, cluster=dask.address)


def test_the_missing_extra_gives_the_install_line(shards, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, cluster.__name__)
    with pytest.raises(UsageError, match=r'pip install ".\[cluster\]"'):
        train(shards, cluster="local")


@linux
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_local_cluster_is_private_and_leaves_nothing(logreg, tmp_path, stop):
    Path("temporary").mkdir()
    os.mkfifo("pipe.csv")
    process = psutil.Popen(
        [logreg.path, "train", "pipe.csv", "--cluster", "local", "--threads", "1"],
        env=os.environ | {"TMPDIR": str(tmp_path / "temporary")},
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open("pipe.csv", "w"):  # opens once the cluster is up and the command turns to its data
        family = [process, *process.children(recursive=True)]
        hosts = [link.laddr.ip for member in family for link in member.net_connections()]
        modes = [path.stat().st_mode & 0o77 for path in Path("temporary").iterdir()]
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        assert process.communicate(timeout=90)[1].strip() == b""
    assert (process.returncode, set(hosts), modes) == (128 + stop, {"127.0.0.1"}, [0])
    assert not list(Path("temporary").iterdir())
    wait_until(lambda: all(map(has_ended, family)))


def test_a_local_cluster_gives_the_same_model(shards, logreg):
    result = logreg.json(
        "train", *shards, "--ignore", "grade", "--cluster", "local", "--threads", 2
    )
    assert result["objective"] == pytest.approx(train(shards, ignore="grade").fit.objective, 1e-8)
