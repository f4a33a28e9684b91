"""The manual is true: its commands run, and its tables name what the program has."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from logreg_cli.cli import logreg as group
from logreg_cli.metrics.gates import COMPARED
from logreg_cli.metrics.measures import METRICS
from logreg_cli.solvers import SOLVERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_MORE = re.compile(r"benchmarks|dask|tcp://|pip install")


def fences(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-e", "-c", script],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )


def commands(page):
    """`.ci/run` runs the README's two lines that install."""
    return "".join(fence for fence in fences(page, "sh") if not NEEDS_MORE.search(fence))


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda page: page.name)
def test_commands_run_and_print_what_is_shown(page):
    done = shell(commands(page))
    assert done.returncode == 0, done.stderr
    for shown in fences(page, "output"):
        assert shown in done.stdout


@pytest.mark.parametrize("page", [p for p in PAGES if fences(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page):
    Path("example.py").write_text("".join(fences(page, "python")), "utf-8")
    done = shell(commands(page) + "python example.py")
    assert done.returncode == 0, done.stderr


def write_table(name, seed, signal):
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(400, 2))
    y = x @ signal + generator.logistic(size=400) > 0
    np.savetxt(name, np.c_[x, y], "%g", "\t", header="a\tb\ty", comments="")


def test_the_ci_script_ships_a_good_model_and_stops_a_worse_one():
    (script,) = fences(ROOT / "docs" / "ci.md", "bash")
    write_table("test.tsv", 0, [4, 2])
    for seed in (1, 2):  # with no model to compare with, and then with one
        write_table("train.tsv", seed, [4, 2])
        done = shell(script)
        assert done.returncode == 0, done.stderr
    assert "drop in auc" in Path("summary.md").read_text("utf-8")
    shipped = {name: Path(name).read_bytes() for name in ("model.json", "model.sql")}

    write_table("train.tsv", 3, [4, 0])
    assert shell(script).returncode == 1
    verdicts = re.findall(r"passed|FAILED", Path("summary.md").read_text("utf-8"))
    assert verdicts == ["passed", "FAILED"]
    assert shipped == {name: Path(name).read_bytes() for name in shipped}


def first_columns(name):
    page = (ROOT / "docs" / name).read_text("utf-8")
    return " ".join(re.findall(r"^\|([^|]+)\|", page, re.M))


def test_the_reference_names_every_flag_and_no_other():
    first_column = first_columns("commands.md")
    options = [option for command in group.commands.values() for option in command.params]
    flags = {name for option in options for name in option.opts if name.startswith("-")}
    assert set(re.findall(r"`(-[-\w]+)`", first_column)) == flags
    assert set(re.findall(r"`(\w[-\w]*)", first_column)) >= set(group.commands)


def test_every_metric_is_defined():
    assert set(re.findall(r"`(\w+)`", first_columns("evaluation.md"))) >= {*METRICS, *COMPARED}


def test_every_solver_is_described():
    page = (ROOT / "docs" / "solvers.md").read_text("utf-8")
    assert [name for name in SOLVERS if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^-\w ]", "", h.lower()).replace(" ", "-") for h in headings]
