"""No state of the streams, fork or memory limit gives a traceback, a hang or a false exit 1."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import logreg_cli

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev and /proc")
ROWS = "0.5,0\n1.5,1\n2.5,0\n3.5,1\n"
COMMANDS = {
    "--help": 0,
    "--version": 0,
    "train noted.csv -o new.json": 0,
    "predict m.json noted.csv": 0,
    "evaluate m.json noted.csv --require auc>=0.99": 1,
    "multitest noted.csv --runs 1 --require auc>=0.99": 1,
    "inspect m.json": 0,
    "export m.json --to sql": 0,
    "plot-boundary absent.json": 3,
    "train --no-such-flag": 2,
}


@pytest.fixture(autouse=True)
def files(own_folder):
    Path("noted.csv").write_text("A title that earns a notice\n\nx,y\n" + ROWS * 50)
    Path("large.csv").write_text("x,y\n" + ROWS * 20_000)
    logreg_cli.train("noted.csv").save("m.json")


def close(*descriptors):
    return lambda: [os.close(descriptor) for descriptor in descriptors]


def break_pipe(descriptor):
    def prepare():
        reader, writer = os.pipe()
        os.close(reader)
        os.dup2(writer, descriptor)

    return prepare


def fill(descriptor):
    return lambda: os.dup2(os.open("/dev/full", os.O_WRONLY), descriptor)


def limit(kilobytes, kind="RLIMIT_AS"):
    import resource

    def prepare():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(getattr(resource, kind), (kilobytes << 10,) * 2)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    return prepare


def python(script, **options):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, capture_output=True, text=True, timeout=90, **options)


def inspect_after(statement, **options):
    return python(
        "import os, sys\n"
        "from logreg_cli.cli import main, options\n"
        f"def fail(path): {statement}\n"
        "options.load_model, sys.argv = fail, ['logreg', 'inspect', 'm.json']\n"
        "main()",
        **options,
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_closed_streams_change_no_exit_code(logreg, command):
    logreg(*command.split(), code=COMMANDS[command], preexec_fn=close(0, 1, 2))


@pytest.mark.parametrize("spoil", [close(2), break_pipe(2), fill(2)])
def test_lost_notices_change_no_result(logreg, spoil):
    gate = ["evaluate", "m.json", "noted.csv", "--require", "auc>=0.99"]
    usual = logreg(*gate, code=1)
    assert "Note:" in usual.stderr
    assert logreg(*gate, code=1, preexec_fn=spoil).stdout == usual.stdout
    assert logreg("train", "--no-such-flag", code=2, preexec_fn=spoil).stdout == ""


def test_no_file_gets_a_standard_descriptor():
    statement = "file = open('log', 'w'); os.write(1, b'1'); os.write(2, b'2'); sys.exit(0)"
    assert inspect_after(statement, preexec_fn=close(1, 2)).returncode == 0
    assert Path("log").read_text() == ""


def test_a_closed_standard_input_is_named(logreg):
    assert "standard input" in logreg("train", "-", code=3, preexec_fn=close(0)).stderr
    assert "Name a DATA file" in logreg("predict", "m.json", code=2, preexec_fn=close(0)).stderr


@pytest.mark.parametrize("command", ["--help", "--version", "train --help"])
def test_help_may_lose_its_reader_but_not_its_disk(logreg, command):
    assert logreg(*command.split(), preexec_fn=break_pipe(1)).stderr == ""
    assert "No space left" in logreg(*command.split(), code=3, preexec_fn=fill(1)).stderr


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("raise ValueError('two\\nlines')", "ValueError: two lines"),
        ("import polars; raise polars.exceptions.PanicException('no')", "PanicException"),
        ("raise EOFError", "EOFError"),
        ("raise BrokenPipeError", "BrokenPipeError"),
        ("open('absent')", "FileNotFoundError"),
        ("sys.exit(1)", "SystemExit"),
        ("import logreg_cli; raise logreg_cli.LogregError('Of no kind.')", "Of no kind."),
    ],
)
def test_an_unexpected_failure_exits_with_5(statement, named):
    done = inspect_after(statement)
    assert (done.returncode, done.stderr.count("\n")) == (5, 1)
    assert named in done.stderr


@pytest.mark.parametrize("library", ["click", "numpy"])
def test_a_failed_import_exits_with_5(logreg, library):
    Path(f"{library}.py").write_text("raise ImportError('damaged')")
    path = os.pathsep.join([os.getcwd(), os.environ.get("PYTHONPATH", "")])
    done = logreg("train", "noted.csv", code=5, env=os.environ | {"PYTHONPATH": path})
    assert "ImportError: damaged" in done.stderr


def test_a_traceback_is_given_when_asked_for():
    done = inspect_after("1 / 0", env=os.environ | {"LOGREG_TRACEBACK": "1"})
    assert done.returncode == 5
    assert "in fail" in done.stderr


@pytest.mark.parametrize("kilobytes", [600_000, 1_000_000])
def test_an_address_limit_changes_no_result(logreg, kilobytes):
    for command in ("train large.csv --format json", "predict m.json large.csv"):
        usual = logreg(*command.split()).stdout
        limited = logreg(*command.split(), preexec_fn=limit(kilobytes)).stdout
        if command.startswith("train"):
            usual, limited = (json.loads(text)["coefficients"] for text in (usual, limited))
        assert limited == usual


def test_an_address_limit_lowers_the_bound():
    script = "from logreg_cli.runtime.memory import Memory; print(Memory(10**10).total)"
    assert int(python(script, preexec_fn=limit(1_000_000)).stdout) == 563_200_000


def test_a_gate_fails_under_an_address_limit(logreg):
    gate = ["evaluate", "m.json", "noted.csv", "--require", "auc>=0.99"]
    logreg(*gate, code=1, preexec_fn=limit(1_000_000))


@pytest.mark.parametrize(
    ("kilobytes", "kind"), [(100_000, "RLIMIT_AS"), (250_000, "RLIMIT_AS"), (50_000, "RLIMIT_DATA")]
)
def test_too_low_a_limit_is_named(logreg, kilobytes, kind):
    done = logreg("train", "large.csv", code=3, preexec_fn=limit(kilobytes, kind))
    assert "Out of memory under a ulimit" in done.stderr


@pytest.mark.parametrize("statement", ["os.abort()", "os._exit(1)"])
def test_a_library_that_gives_up_under_a_limit_exits_with_3(statement):
    done = inspect_after(statement, preexec_fn=limit(1_000_000))
    assert done.returncode == 3
    assert "Out of memory" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_work_under_a_limit(logreg, stop):
    before = set(os.listdir())
    command = [logreg.path, "predict", "m.json", "-o", "out.tsv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, preexec_fn=limit(1_000_000)) as process:
        process.stdin.write(ROWS.encode() * 20_000)  # more than a pipe holds, so the work has begun
        process.stdin.flush()
        process.send_signal(stop)
        process.stdin.close()
        assert process.wait(timeout=90) == 128 + stop
    assert set(os.listdir()) == before


def in_a_fork(parent, child):
    """What `child` gives or raises in a pool that is forked after `parent` has run."""
    done = python(
        "import multiprocessing, logreg_cli\n"
        f"{parent}\n"
        "def work():\n"
        "    from logreg_cli.runtime.workspace import polars_works, require_polars\n"
        "    try:\n"
        f"        return {child}\n"
        "    except logreg_cli.UsageError as error:\n"
        "        return error\n"
        "with multiprocessing.get_context('fork').Pool(1) as pool:\n"
        "    print(pool.apply_async(work).get(60))"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    ("parent", "works"),
    [
        ("logreg_cli.train('noted.csv')", True),
        ("import polars", True),
        ("logreg_cli.train('large.csv')", False),
        ("import polars; polars.read_csv('large.csv')", False),
    ],
)
def test_a_fork_knows_whether_polars_works(parent, works):
    assert in_a_fork(parent, "polars_works()") == str(works)


def test_a_fork_without_polars_names_the_remedy():
    assert '"spawn"' in in_a_fork("logreg_cli.train('large.csv')", "require_polars()")


@pytest.mark.parametrize(
    "call",
    [
        "round(logreg_cli.train('large.csv').coefficients['x'], 9)",
        "logreg_cli.load('m.json').predict_proba('large.csv').sum(axis=0)",
    ],
)
def test_text_is_read_in_a_fork(call):
    assert in_a_fork("logreg_cli.train('large.csv')", call) == str(eval(call))


@pytest.mark.parametrize("table", ["frame", "'t.parquet'"])
def test_a_table_that_needs_polars_is_refused_in_a_fork(table):
    parent = "import polars; frame = polars.read_csv('large.csv'); frame.write_parquet('t.parquet')"
    assert '"spawn"' in in_a_fork(parent, f"logreg_cli.train({table})")
