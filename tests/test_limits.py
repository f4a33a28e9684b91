"""Past each limit comes a refusal, within a cap on memory and processor time."""

import gzip
import os
import resource
from pathlib import Path

import pytest
from tables import text, write

from logreg_cli import limits


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (15, 15))


def hollow(start, size):
    """A file of zeros that takes no room on the disk."""
    os.truncate(write(start, "input"), size)


def distinct(rows, header, row):
    write(header + "".join(map(row, range(rows))), "input")


def wide(columns):
    write("".join(f"{i}\t" * columns + f"{i}\n" for i in (0, 1)), "input")


TRAIN, CONFIG, MODEL = "train input --threads 2", "train -c input", "inspect input"
PAST = {
    "line": (lambda: hollow(text(), 1 << 34), TRAIN, "line 62: a line is longer than the limit"),
    "line in a gzip": (
        lambda: write(gzip.compress(b"1" * (1 << 20)) * 5000, "input"),
        TRAIN,
        "a line is longer than the limit",
    ),
    "columns": (lambda: wide(2_000_000), TRAIN, "more columns than the limit"),
    "levels": (
        lambda: distinct(limits.LEVELS + 1, "a\ty\n", lambda i: f"v{i}\t{i % 2}\n"),
        TRAIN + " --categorical a",
        "more levels than the limit",
    ),
    "classes": (
        lambda: distinct(limits.CLASSES + 1, "a\ty\n", lambda i: f"{i % 7}\tc{i}\n"),
        TRAIN + " --categorical y",
        "more classes than the limit",
    ),
    "weights": (
        lambda: distinct(6000, "a\ty\n", lambda i: f"v{i}\tc{i % 1000}\n"),
        TRAIN + " --categorical a",
        "weights, and the limit",
    ),
    "imputed columns": (
        lambda: wide(limits.IMPUTED_COLUMNS + 1),
        TRAIN + " --impute model",
        "is limited to",
    ),
    "config size": (lambda: hollow("l2: 1", 1 << 34), CONFIG, "at most 1 MB"),
    "config nesting": (lambda: write("- " * 500_000, "input"), CONFIG, "nested at most"),
    "model size": (lambda: hollow("{", 1 << 34), MODEL, "larger than the limit"),
    "model nesting": (lambda: write('{"a":' * 500_000, "input"), MODEL, "nested too deeply"),
}


@pytest.mark.parametrize("limit", PAST)
def test_an_input_past_a_limit_is_refused(logreg, limit):
    make, command, message = PAST[limit]
    make()
    code = 2 if command == CONFIG or "--impute" in command else 3
    environment = os.environ | {"POLARS_MAX_THREADS": "2"}  # each thread's stack counts
    assert message in logreg(*command.split(), code=code, preexec_fn=cap, env=environment).stderr


def test_the_manual_gives_the_limits():
    page = (Path(__file__).parents[1] / "docs" / "input.md").read_text("utf-8")
    counts = [limits.COLUMNS, limits.LEVELS, limits.CLASSES, limits.WEIGHTS, limits.IMPUTED_COLUMNS]
    sizes = [limits.LINE_BYTES, limits.CONFIG_BYTES, limits.MODEL_BYTES]
    shown = [f"{count:,}" for count in (*counts, limits.SEARCHED_TERMS, limits.NESTING)]
    shown += [f"{size >> 20} MB" for size in sizes] + [f"{limits.QUOTED_FIELD_BYTES >> 10} KB"]
    assert [limit for limit in shown if f"| {limit} |" not in page] == []
