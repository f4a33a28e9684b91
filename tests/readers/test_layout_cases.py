"""Small files as other programs write them, against fits by statsmodels."""

import json
from pathlib import Path

import pytest
from tables import both_parsers, notes  # noqa: F401

import logreg_cli

CASES = Path(__file__).with_name("cases")
pytestmark = pytest.mark.usefixtures("both_parsers")


def expected(case):
    return json.loads((CASES / case / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize(
    ("case", "file", "note"),
    [
        ("excel-unicode-text", "export.txt", ""),
        ("psql-footer", "aligned.txt", "Skipped the rules and the row count"),
        ("psql-footer", "unaligned.txt", "Skipped the row count"),
        ("two-header-rows", "credit.csv", "line 2 is used"),
        ("weka-arff", "clinic.arff", "as ARFF"),
        ("weka-arff", "short.arff", "as ARFF"),
    ],
)
def test_the_fit_is_that_of_the_clean_table(case, file, note):
    model, right = logreg_cli.train(CASES / case / file, l2=0), expected(case)
    found = {
        name.replace("intercept", "const").replace("=", "_"): weight
        for name, weight in model.coefficients.items()
        if weight
    }
    assert found == pytest.approx(right["coefficients"], rel=1e-6)
    assert model.fit.rows == right["rows"]
    log_loss = model.evaluate(CASES / case / file)["log_loss"]
    assert -log_loss * right["rows"] == pytest.approx(right["log_likelihood"])
    assert note in notes(model)


@pytest.mark.parametrize("case", ["level-named-average", "multiline-field"])
def test_each_row_is_scored_once(case):
    model = logreg_cli.train(CASES / case / "train.csv")
    assert len(model.predict(CASES / case / "new.csv")) == expected(case)["new_rows"]
