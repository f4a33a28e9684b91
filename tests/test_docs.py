"""The manual is true: its commands run, and its tables name what the program has."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from logreg_cli.cli import logreg as group
from logreg_cli.metrics.gates import COMPARED
from logreg_cli.metrics.measures import METRICS
from logreg_cli.solvers import SOLVERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# `.ci/run` runs the README's two lines that install.
INSTALLS_OR_BENCHMARKS = re.compile(r"^.*(pip install|apt-get install|-m benchmarks).*\n", re.M)
OPTIONS = [option for command in group.commands.values() for option in command.params]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def fences(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page, language="sh"):
    return INSTALLS_OR_BENCHMARKS.sub("", "".join(fences(page, language)))


def shell(script):
    """Runs beside a copy of the sample tables."""
    if not Path("datasets").exists():
        shutil.copytree(ROOT / "datasets", "datasets")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )


@each([page for page in PAGES if commands(page) or fences(page, "python")])
def test_examples_run_and_print_what_is_shown(page):
    script = commands(page).replace("&&\n", "\n")  # `-e` would overlook a failure before an &&
    if examples := fences(page, "python"):
        Path("example.py").write_text("".join(examples), "utf-8")
        script += "python example.py"
    done = shell(script)
    assert done.returncode == 0, done.stderr
    for shown in fences(page, "output"):
        assert shown in done.stdout + done.stderr


@each(PAGES)
def test_no_command_escapes_being_run(page):
    marks = re.findall(r"^ *```(.*)", page.read_text("utf-8"), re.M)
    assert set(marks[::2]) <= {"sh", "python", "output", "text"}
    assert not re.search(r"^(logreg|python)", commands(page, "text"), re.M)


def test_the_ci_script_ships_a_good_model_and_stops_a_worse_one():
    script = fences(ROOT / "docs" / "ci.md", "sh")[0]
    for _ in range(2):  # with no model to compare with, and then with one
        done = shell(script)
        assert done.returncode == 0, done.stderr
    assert "drop in auc" in Path("summary.md").read_text("utf-8")
    shipped = {name: Path(name).read_bytes() for name in ("model.json", "model.sql")}

    orders = pd.read_csv("datasets/samples/orders.csv")
    swapped = orders.channel.map({"web": "shop", "shop": "web"})
    orders.assign(channel=swapped).to_csv("datasets/samples/orders.csv", index=False)
    assert shell(script).returncode == 1
    verdicts = re.findall(r"passed|FAILED", Path("summary.md").read_text("utf-8"))
    assert verdicts == ["passed", "FAILED"]
    assert shipped == {name: Path(name).read_bytes() for name in shipped}


def first_columns(name):
    page = (ROOT / "docs" / name).read_text("utf-8")
    return " ".join(re.findall(r"^\|([^|]+)\|", page, re.M))


def test_the_reference_names_every_flag_and_no_other():
    first_column = first_columns("commands.md")
    flags = {name for option in OPTIONS for name in option.opts if name.startswith("-")}
    assert set(re.findall(r"`(-[-\w]+)`", first_column)) == flags
    assert set(re.findall(r"`(\w[-\w]*)", first_column)) >= set(group.commands)


def test_every_metric_is_defined():
    assert set(re.findall(r"`(\w+)`", first_columns("evaluation.md"))) >= set(METRICS)
    page = (ROOT / "docs" / "evaluation.md").read_text("utf-8")
    assert [name for name in COMPARED if f"`{name}` is" not in page] == []


def test_every_solver_is_described():
    page = (ROOT / "docs" / "solvers.md").read_text("utf-8")
    assert [name for name in SOLVERS if f"`{name}`" not in page] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[[^]]+\]\(docs/(.+?)\)", PAGES[0].read_text("utf-8"), re.M)
    assert sorted(listed) == [page.name for page in PAGES[1:]]


def test_the_architecture_names_files_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    named = re.findall(r"`([\w/]+\.py)`", page)
    files = [
        path.as_posix() for top in ("logreg_cli", "tests") for path in (ROOT / top).rglob("*.py")
    ]
    assert [name for name in named if not any(own.endswith(f"/{name}") for own in files)] == []


@each([*PAGES, ROOT / "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^-\w ]", "", h.lower()).replace(" ", "-") for h in headings]
