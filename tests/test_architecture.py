import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "logreg_cli"
MODULES = sorted(p for p in PACKAGE.rglob("*.py") if p.parent != PACKAGE or p.stem[0] != "_")


def layers():
    """The names in the first column of the manual's table, from the top down."""
    table = (ROOT / "docs" / "architecture.md").read_text("utf-8").split("\n## ")[1]
    first_column = " ".join(re.findall(r"^\|([^|]+)\|", table, re.MULTILINE))
    return re.findall(r"`(\w+)(?:\.py|/)`", first_column)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_down():
    order = layers()
    for path in MODULES:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        used = {name.split(".")[1] for name in imports(path) if name.startswith("logreg_cli.")}
        assert used <= {*order[order.index(own) :], "__version__"}, path


def test_solvers_know_nothing_of_tables():
    order = layers()
    assert max(map(order.index, ("terms", "table", "readers"))) < order.index("solvers")


def test_only_the_top_layers_know_the_terminal():
    for path in MODULES:
        if path.parent.name not in ("cli", "reports"):
            assert not {name.split(".")[0] for name in imports(path)} & {"click", "rich"}, path
            assert not re.search(r"\bprint\(", path.read_text("utf-8")), path


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "polars", "matplotlib"}),
        (["train", "--help"], {"numpy", "polars", "matplotlib"}),
        (["train", "iris"], {"polars", "matplotlib", "scipy", "distributed"}),
    ],
)
def test_heavy_libraries_are_imported_only_when_needed(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "logreg_cli", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = set(re.findall(r"\| +(\w+)", log))
    assert "click" in imported
    assert not imported & unwanted
