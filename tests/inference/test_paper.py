"""The table that `inspect` prints."""

import csv
import re

import numpy as np
import pandas as pd
import pytest
from drawn import table
from pytest import approx

from logreg_cli import inspect, train
from logreg_cli.reports.coefficients import Coefficients
from logreg_cli.reports.inspection import inspection_page, inspection_sheet
from logreg_cli.reports.page import markdown


def lines(model):
    by_class = Coefficients.of(model.saved, inspect(model)).by_class
    return {(own.of_class, own.name): own.coefficient for c in by_class.values() for own in c}


@pytest.mark.parametrize("terms", ["x0", "c0*c1*c2", "c0*x1, poly(x0, 2)*c1", "cut(x1, 1)*c0"])
@pytest.mark.parametrize("classes", [2, 3])
def test_under_a_slight_penalty_the_table_is_that_without_one(terms, classes):
    frame = table(900, levels=(3, 2, 2), classes=classes)
    slight, none = (lines(train(frame, terms=terms, l2=l2)) for l2 in (1e-6, 0))
    assert slight == approx(none, abs=1e-3)


def test_a_two_by_two_table_as_tsv_and_markdown(logreg):
    frame = pd.DataFrame(
        {"=g": ['"a"'] * 2 + ["b\tc"] * 2, "n": [3000, 30, 10, 10], "y": [0, 1] * 2}
    )
    frame.to_csv("t.csv", index=False)
    train("t.csv", weight="n", l2=0).save("m.json")
    done = logreg("inspect", "m.json", "t.csv", "--format", "tsv")
    header, _, reference, other = csv.reader(done.stdout.splitlines(), "excel-tab")
    assert header == ["term", "rows", "events", "coefficient", "SE", "odds ratio", "95% CI", "p"]
    assert reference == ['\'=g="a"', "3030", "30", "", "", "1.00", "reference", ""]
    error = np.sqrt(1 / 3000 + 1 / 30 + 1 / 10 + 1 / 10)
    ends = "{:.2f} to {:.2f}".format(*100 * np.exp([-1.959964 * error, 1.959964 * error]))
    assert other == ["'=g=b\\tc", "20", "10", "4.605", f"{error:.3f}", "100.00", ends, "<0.001"]
    assert "Errors: from the model" in done.stderr
    page = logreg("inspect", "m.json", "t.csv", "--format", "markdown").stdout
    assert "from 3,050 rows" in page
    assert "| 3,030 | 30 |" in page


def test_only_a_plain_number_has_an_odds_ratio_per_sd():
    model = train(table(levels=(2,)), terms="poly(x0, 2), spline(x1, 2), x2:c0")
    sheet = inspection_sheet(model.saved, inspect(model), None)
    assert sheet.header[-1] == "OR per SD"
    assert [row[0] for row in sheet.rows if row[-1]] == ["x2"]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"l2": 0}, "from the model.*\n.*Wald"),
        ({"l2": 0, "se": "robust"}, r"robust \(sandwich\)"),
        ({"l2": 0, "group": "g"}, r"clustered by g \(50 groups\)"),
        ({"firth": True}, "profile likelihood"),
        ({"firth": True, "group": "g"}, "clustered.*\n.*Wald"),
        ({}, "the penalty shrinks"),
    ],
)
def test_the_kind_of_errors_is_named(settings, named):
    model = train(table(100).assign(g=np.arange(100) % 50), target="y", **settings)
    assert re.search(named, markdown(inspection_page(model.saved, inspect(model))))
