"""What the report of `evaluate` shows, and that it fits a screen."""

import pytest
from drawn import table

from logreg_cli import train
from logreg_cli.reports.evaluation import evaluation_page
from logreg_cli.reports.page import show


@pytest.fixture
def lines(capsys):
    def shown(model, data, **settings):
        result = model.evaluate(data, **settings)
        result["gates"] = []
        show(evaluation_page(model.saved, result))
        return result, capsys.readouterr().out.splitlines()

    return shown


@pytest.mark.parametrize("classes", [2, 3, 4, 8, 12])
def test_the_default_report_fits_one_screen(lines, classes):
    frame = table(classes=classes).assign(w=1.5)
    _, shown = lines(train(frame, target="y", weight="w"), frame)
    assert len(shown) <= 24
    assert max(map(len, shown)) <= 80


def test_the_report_shows_the_threshold_that_was_used(lines):
    model = train(frame := table(), threshold="recall=0.9")
    chosen = f"{model.saved.threshold:.4g}, for recall=0.9"
    for settings, threshold in [({}, chosen), ({"threshold": 0.3, "positive": 0}, "0.3")]:
        result, shown = lines(model, frame, **settings)
        scores = f"precision {result['precision']:.3f}, recall {result['recall']:.3f}"
        assert shown[1] == f"Threshold  {threshold}: {scores}"
