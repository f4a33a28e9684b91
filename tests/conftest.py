import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


class Command:
    """Runs the installed `logreg` in the test's own folder."""

    path = str(Path(sys.executable).with_name("logreg"))

    def __call__(self, *arguments, code=0, stdin="", **options):
        done = subprocess.run(
            [self.path, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--format", "json", **options).stdout)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def logreg():
    return Command()


@pytest.fixture
def reference():
    """Public tables that may not be redistributed, with results from R and scikit-learn."""
    folder = os.environ.get("LOGREG_REFERENCE_DATA")
    if not folder:
        pytest.skip("LOGREG_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a small table go the way of a large one: many blocks, parsed by polars."""
    monkeypatch.setattr("logreg_cli.readers.text.PIECE_BYTES", 600)
    monkeypatch.setattr("logreg_cli.readers.text.BULK_BYTES", 0)


@pytest.fixture
def sheets(monkeypatch):
    """The figures that plots would have saved."""
    figures = []
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig", lambda figure, *_, **__: figures.append(figure)
    )
    return figures
