"""An output is written whole or not at all, and never over an input."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import logreg_cli
from logreg_cli import DataError, UsageError
from logreg_cli.runtime.output import atomic_write, check_outputs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev and /proc")
ROWS = "x,y\n" + "0.5,0\n1.5,1\n2.5,0\n3.5,1\n0.5,0\n1.5,0\n2.5,1\n3.5,1\n" * 25


@pytest.fixture(autouse=True)
def files(own_folder):
    Path("a.csv").write_text(ROWS)
    logreg_cli.train("a.csv").save("m.json")
    Path("old").write_text("as it was")


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("predict m.json a.csv", 0),
        ("predict m.json a.csv -o /dev/stdout", 0),
        ("train a.csv -o /dev/stdout", 0),
        ("export m.json --to python", 0),
        ("evaluate m.json a.csv --require auc>=0.99", 1),
    ],
)
def test_a_closed_pipe_ends_quietly(logreg, command, code):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([logreg.path, *command.split()], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_old_output(logreg, stop):
    before = contents()
    process = subprocess.Popen(
        [logreg.path, "predict", "m.json", "-o", "old"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    process.stdin.write(ROWS.encode() * 200)  # more than a pipe holds, so the work has begun
    process.stdin.flush()
    process.send_signal(stop)
    assert process.communicate(timeout=90)[1].strip() == b""
    assert (process.returncode, contents()) == (128 + stop, before)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train a.csv -o m.json", "Cannot write m.json: File too large"),
        ("train - -o m.json", "Cannot write a temporary file"),
        ("predict m.json a.csv -o old", "Cannot write old"),
        ("export m.json --to python -o new.py", "Cannot write new.py"),
    ],
)
def test_a_full_disk_leaves_the_old_output(logreg, command, message):
    import resource

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    before = contents()
    settings = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}  # or it would be cut short too
    done = logreg(*command.split(), code=3, stdin=ROWS, preexec_fn=fill, env=settings)
    assert message in done.stderr
    assert contents() == before


def test_a_full_standard_output_is_an_error(logreg):
    with open("/dev/full", "w") as full:
        command = [logreg.path, "predict", "m.json", "a.csv"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 3
    assert done.stderr == "Error: Cannot write the output: No space left on device.\n"


@pytest.mark.parametrize("failure", [KeyboardInterrupt, SystemExit, DataError])
def test_a_failure_halfway_leaves_nothing(failure):
    before = contents()
    with pytest.raises(failure), atomic_write("old") as file:
        file.write(b"half" * 10_000)
        raise failure
    assert contents() == before


def test_replacing_keeps_the_link_and_the_permissions():
    os.chmod("old", 0o640)
    os.symlink("old", "link")
    with atomic_write("link") as file:
        file.write(b"new")
    assert (os.readlink("link"), Path("old").read_text()) == ("old", "new")
    assert os.stat("old").st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "name", ["./a.csv", "{}/a.csv", "sub/../a.csv", "soft", "hard", "up/a.csv"]
)
def test_no_spelling_of_an_input_may_be_an_output(tmp_path, name):
    os.mkdir("sub")
    os.symlink("a.csv", "soft")
    os.link("a.csv", "hard")
    os.symlink(".", "up")
    for output, source in [(name.format(tmp_path), "a.csv"), ("a.csv", name.format(tmp_path))]:
        for inputs in ([source], [None, ["other.csv", source]]):  # test data may come in shards
            with pytest.raises(UsageError, match="would replace an input"):
                check_outputs([output], inputs)


@pytest.mark.parametrize(
    "command",
    [
        "train -o a.csv -",
        "train iris --test a.csv -o a.csv",
        "train a.csv -c job.yaml -o job.yaml",
        "predict m.json a.csv -o m.json",
        "export m.json --to sql -o m.json",
    ],
)
def test_commands_know_their_inputs(logreg, command):
    Path("job.yaml").write_text("l2: 2\n")
    before = contents()
    with open("a.csv") as rows:
        done = subprocess.run([logreg.path, *command.split()], stdin=rows, capture_output=True)
    assert (done.returncode, contents()) == (2, before)
    assert b"would replace an input" in done.stderr


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ("absent/m.json", "its folder does not exist"),
        ("old/m.json", "its folder does not exist"),
        ("locked", "it is a folder"),
        ("new/", "it is a folder"),
        ("locked/m.json", "its folder is read-only"),
        ("old", "it is read-only"),
    ],
)
def test_an_output_that_cannot_be_written_is_refused_first(monkeypatch, output, reason):
    os.mkdir("locked", 0o555)
    os.chmod("old", 0o444)
    monkeypatch.setattr(os, "access", lambda path, _: os.stat(path).st_mode & 0o200)  # for root
    for attempt in (
        lambda: check_outputs([output], []),
        lambda: logreg_cli.load("m.json").save(output),
    ):
        with pytest.raises(DataError, match=f"Cannot write {output}: {reason}"):
            attempt()


def test_two_outputs_need_two_names():
    with pytest.raises(UsageError, match="Two outputs"):
        check_outputs(["plot.png", "./plot.png"], [])


def test_a_pipe_is_written_and_not_replaced():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    logreg_cli.load("m.json").save("pipe")
    assert os.read(reader, 1 << 16) == Path("m.json").read_bytes()
    os.close(reader)


def test_dev_null_discards_the_model(logreg):
    before = contents()
    assert logreg.json("train", "a.csv", "-o", "/dev/null")["rows"] == 200
    assert Path("/dev/null").is_char_device()
    assert contents() == before


def test_dev_stdout_appends_where_the_shell_points_it(logreg):
    with open("old", "a") as log:
        subprocess.run([logreg.path, "predict", "m.json", "a.csv", "-o", "/dev/stdout"], stdout=log)
    assert Path("old").read_text().startswith("as it wasprediction\t")
