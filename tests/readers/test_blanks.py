"""Long runs of blank lines cost little memory, and change no row or line number."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logreg_cli import DataError, train
from logreg_cli.options.settings import Settings
from logreg_cli.readers import blanks, text
from logreg_cli.readers.files import File
from logreg_cli.readers.layout import Expected
from logreg_cli.readers.piece import Plan

NOTES = {"a": "a", '"b,c"': "b,c", '"d' + "\n" * 12 + 'e"': "d" + "\n" * 12 + "e"}


@given(
    rows=st.lists(
        st.tuples(st.sampled_from([0, 1, 7, 8, 9, 500]), st.sampled_from(list(NOTES))), min_size=1
    ),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    blank=st.sampled_from(["\n", " \n"]),
    bulk=st.booleans(),
)
def test_rows_keep_their_cells_and_lines(rows, end, blank, bulk):
    content, lines = "x,note\n0,a\n", [2]
    for run, note in rows:
        content += blank * run
        lines.append(content.count("\n") + 1)
        content += f"1,{note}\n"
    Path("t.csv").write_bytes(content.replace("\n", end).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blanks, "_STRIDE", 1)
        patch.setattr(text, "BULK_BYTES", 0 if bulk else 1 << 30)
        settings = Settings(delimiter=",", header=True)
        (piece,) = text.TextSource(File("t.csv", None), settings, Expected(())).pieces({"note": 1})
        read = piece.read(Plan(ids=("note",)))
    assert read.ids["note"] == ["a", *(NOTES[note] for _, note in rows)]
    assert [piece.place(line) for line in read.lines] == [f"t.csv, line {n}" for n in lines]
    assert read.blank_rows == sum(run for run, _ in rows)


@pytest.mark.parametrize("place", [0, 1, 30])
@pytest.mark.parametrize("last", [b"oops,1", b"1,1,1", b"\xff,1"])
def test_a_fault_below_a_run_is_named_by_its_line(place, last):
    lines = [b"x,y", *(b"%d,%d" % (i, i % 2) for i in range(40)), last]
    lines[place:place] = [b""] * 70_000
    Path("t.csv").write_bytes(b"\n".join(lines))
    with pytest.raises(DataError, match="line 70042"):
        train("t.csv")


@pytest.mark.skipif(sys.platform != "linux", reason="needs its unit of memory")
def test_four_million_blank_lines_stay_within_the_bound(logreg):
    rows = "".join(f"{i % 7}," * 20 + f"{i % 2}\n" for i in range(2000))
    Path("t.csv").write_text(rows + "\n" * 4_000_000 + rows)
    # A child's peak starts from its parent's size, so a small parent measures it.
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", parent, logreg.path, "train", "t.csv", "--memory", "250MB"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert 1024 * int(done.stdout.split()[-1]) < 250e6
