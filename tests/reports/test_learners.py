"""The textbook's examples, and plots, explain themselves."""

import re
import shutil
from pathlib import Path

import matplotlib
import pytest
from drawn import table
from matplotlib import font_manager
from pytest import approx

from logreg_cli import multitest, train
from logreg_cli.jobs.train import run_training
from logreg_cli.options.keywords import python_job
from logreg_cli.reports.figures import figure_file
from logreg_cli.reports.multitest import multitest_page
from logreg_cli.reports.page import markdown
from logreg_cli.reports.plot_boundary import plot_boundary
from logreg_cli.reports.plot_history import plot_history


def test_an_unconverged_run_says_once_how_close_it_is(logreg):
    done = logreg("train", "testSet", "--solver", "sgd1", "--iters", 500)
    assert (done.stdout + done.stderr).count("not converged") == 1
    own, least = re.search(r"is close.*\((\S+) against (\S+)", done.stderr).groups()
    fits = [train("testSet", solver="sgd1", iters=500).fit, train("testSet").fit]
    assert [float(own), float(least)] == approx([fit.objective / 100 for fit in fits], abs=1e-6)


def test_a_run_that_is_far_off_is_not_called_close():
    (note,) = train("testSet", solver="gd", iters=1).training.warnings
    assert "above the least" in note
    assert "close" not in note


def test_a_fit_too_large_to_repeat_gives_its_slope():
    (note,) = train(table(40, numbers=600), solver="gd", iters=1).training.warnings
    assert re.search(r"steepest slope left is [\d.]+, and 0.001", note)


@pytest.mark.parametrize(
    ("settings", "marked"),
    [
        ({"solver": "sgd1"}, True),
        ({"solver": "sgd1", "average": False}, False),
        ({"solver": "gd"}, False),
    ],
)
def test_the_plot_marks_where_averaging_starts(settings, marked):
    job = python_job("train", table(30, numbers=1), None, {"iters": 10, **settings})
    plot_history(*run_training(job, record=True), "passes.svg")
    assert ("from pass 5 on" in Path("passes.svg").read_text("utf-8")) == marked


def test_equal_runs_are_explained():
    def page(*data, **settings):
        return markdown(multitest_page(multitest(*data, runs=3, **settings) | {"gates": []}))

    shown = page("horseColic")
    assert all(text in shown for text in ("500 passes", "equal in error", "-c book-horseColic"))
    assert "neither the split nor the fit" in page("horseColic", solver="newton")
    assert "Runs" not in page(config="book-horseColic")


@pytest.mark.parametrize(("numbers", "threshold"), [(1, 0.999), (2, 0.999), (2, 0.5)])
def test_a_plot_with_no_boundary_says_so(numbers, threshold):
    model = train(table(200, numbers, signal=0.5), threshold=threshold)
    notes = plot_boundary(model.saved, None, None, None, "boundary.svg")
    said = "No boundary in view" in Path("boundary.svg").read_text("utf-8")
    assert said == bool(notes) == (threshold > 0.5)


def drawn_title(text):
    with figure_file("title.png", 1, 1) as figure:
        figure.suptitle(text)
    return figure.texts[0].get_fontfamily()


def test_an_installed_font_supplies_missing_characters(monkeypatch):
    """matplotlib's STIX stands in for a Chinese font: it has a kana that DejaVu Sans lacks."""
    stix = shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf"), Path.cwd())
    Path("broken.ttf").write_text("no font")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: ["broken.ttf", str(stix)])
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*font_manager.fontManager.ttflist])
    assert drawn_title("\N{HIRAGANA LETTER NO}") == ["sans-serif", "STIXGeneral"]
    monkeypatch.setattr(font_manager, "findSystemFonts", pytest.fail)
    assert drawn_title("Größe") == ["sans-serif"]
