import os
import pty
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import logreg_cli
from logreg_cli.reports.page import Grid, markdown

AWKWARD = ["[bold]x[/bold]", "a|b *c*", "<img src=x>", "$\\frac$", "_under", "\x1b[31mred"]


def write_table(names, classes=("no", "yes"), rows=120):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rows, len(names))).round(3)
    x[:, 0] += np.arange(rows) % len(classes)
    lines = [[*names, "label"]]
    lines += [[*map(str, row), classes[i % len(classes)]] for i, row in enumerate(x)]
    Path("table.tsv").write_text("".join("\t".join(line) + "\n" for line in lines), "utf-8")
    return "table.tsv"


@pytest.fixture
def on_screen(logreg):
    def run(*arguments, **variables):
        ours, theirs = pty.openpty()
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        environment = inherited | {"COLUMNS": "80", "LINES": "24", "TERM": "xterm"} | variables
        with subprocess.Popen([logreg.path, *arguments], stdout=theirs, env=environment) as process:
            os.close(theirs)
            text = b""
            try:
                while chunk := os.read(ours, 1 << 16):
                    text += chunk
            except OSError:  # how Linux ends a terminal's output
                pass
        os.close(ours)
        assert process.returncode == 0
        return text.decode().replace("\r\n", "\n")

    return run


def unstyled(text):
    return [line.rstrip() for line in re.sub(r"\x1b\[[\d;]*m", "", text).splitlines()]


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        ([f"x{i}" for i in range(500)], ["0", "1"]),
        ([f"{'a_very_long_name_' * 4}{i}" for i in range(30)], ["0", "1"]),
        (list("abcdefgh"), [f"{'a long class name ' * 3}{i}" for i in range(4)]),
        (list("abcdefgh"), [f"class {i}" for i in range(12)]),
    ],
)
def test_the_training_report_fits_one_screen(on_screen, names, classes):
    lines = unstyled(on_screen("train", write_table(names, classes), "--holdout", "0.2"))
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80


def test_a_narrow_screen_loses_no_figure(logreg, on_screen):
    logreg("train", "horseColic", "--l2", "0", "-o", "model.json")
    piped, screen = logreg("inspect", "model.json").stdout, on_screen("inspect", "model.json")
    assert max(map(len, piped.splitlines())) > 80 >= max(map(len, unstyled(screen)))
    figures = re.compile(r"-?\d[\d.e+-]*")
    assert sorted(figures.findall(piped)) == sorted(figures.findall(" ".join(unstyled(screen))))


def test_reports_are_plain_and_uncut_in_a_pipe_and_under_no_color(logreg, on_screen):
    table = write_table(["n" * 150, "b"])
    piped = logreg("train", table).stdout
    assert re.search(r"^n{150} +\d", piped, re.M)
    assert "\x1b" not in piped
    assert on_screen("train", table, NO_COLOR="1") == piped


def test_names_stay_text(logreg):
    logreg("train", write_table(AWKWARD), "-o", "model.json")
    shown = logreg("inspect", "model.json").stdout
    assert all(name.replace("\x1b", "\\x1b") in shown for name in AWKWARD)
    assert "\x1b" not in shown


def test_markdown_renders_names_as_they_are():
    from markdown_it import MarkdownIt

    names = [*AWKWARD[:-1], "[a](b)", "`c`", "__d__", "&amp;", "~~e~~"]
    source = markdown([Grid(["name", "n"], [[name, "1"] for name in names])])
    cells = [token.children for token in MarkdownIt("js-default").parse(source) if token.children]
    assert [[(part.type, part.content) for part in cell] for cell in cells[2::2]] == [
        [("text", name)] for name in names
    ]


def test_a_small_effect_is_not_rounded_to_an_odds_ratio_of_one(logreg):
    # Odds of 1/3 at 0 and 3 at 100,000 make the weight log(9) / 100,000 = 0.000022.
    Path("t.csv").write_text("income,y\n" + "0,0\n" * 3 + "0,1\n100000,0\n" + "100000,1\n" * 3)
    logreg_cli.train("t.csv", l2=0).save("model.json")
    assert "1.000022" in logreg("inspect", "model.json").stdout


def test_multitest_shows_each_run_and_compares_solvers(logreg):
    arguments = ("multitest", "iris", "--solver", "sgd0,newton", "--runs", "3")
    results, lines = logreg.json(*arguments)["results"], logreg(*arguments).stdout.splitlines()
    rows = [line.split() for line in lines]
    for run in range(3):
        assert [str(run + 1), *(f"{each['error_rates'][run]:.4f}" for each in results)] in rows
    for each in results:
        rates = each["error_rates"]
        summary = [each["solver"], f"{np.mean(rates):.4f}", f"{np.std(rates, ddof=1):.4f}"]
        assert summary in [row[:3] for row in rows]


def test_contributions_add_up_to_the_log_odds(logreg):
    table = write_table(list("abc"))
    weights = logreg.json("train", table, "-o", "model.json")["coefficients"]
    x = np.loadtxt(table, skiprows=1, usecols=range(3), delimiter="\t")
    pushes = (x - x.mean(axis=0)) * [weights[name] for name in "abc"]
    lines = logreg("predict", "model.json", table, "--explain", "2").stdout.splitlines()
    assert lines[0].split("\t")[3:] == ["reason_1", "contribution_1", "reason_2", "contribution_2"]
    for line, own in zip(lines[1:], pushes, strict=True):
        fields, strongest = line.split("\t")[3:], np.argsort(-abs(own))[:2]
        assert fields[::2] == ["abc"[column] for column in strongest]
        assert list(map(float, fields[1::2])) == pytest.approx(own[strongest])


def test_help_is_grouped_by_topic(logreg):
    topics = re.findall(r"^(\w+):$", logreg("train", "--help").stdout, re.M)
    assert topics[:3] == ["Options", "Columns", "Preparation"]
    assert set(topics[3:]) == {"Objective", "Solver", "Validation", "Layout", "Resources"}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("logreg mu", ["multitest"]),
        ("logreg train --solver sg", ["sgd0", "sgd1"]),
        ("logreg train --impute m", ["mean", "model"]),
        ("logreg train hor", ["horseColic"]),
        ("logreg train -c book-sg", ["book-sgd0", "book-sgd1"]),
    ],
)
def test_shell_completion(logreg, typed, offered):
    request = {"COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    done = logreg(env=os.environ | request | {"_LOGREG_COMPLETE": "bash_complete"})
    assert done.stdout.split() == [f"plain,{word}" for word in offered]
