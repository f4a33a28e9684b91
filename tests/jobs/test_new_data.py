"""Reading a table for a model that exists."""

import numpy as np
import pytest
from pytest import approx
from tables import (
    HEADER,
    PROBABILITIES,
    ROWS,
    WEIGHTS,
    both_parsers,  # noqa: F401
    changed,
    text,
    train,
    with_cell,
    with_column,
    write,
)

from logreg_cli import DataError, LogregWarning

FEATURES = [row[:3] for row in ROWS]


def scores(model, content, **settings):
    return model.predict_proba(write(content, "new.txt"), **settings)[:, 1]


@pytest.mark.usefixtures("both_parsers")
@pytest.mark.parametrize("rows", [1, 60])
@pytest.mark.parametrize(
    "form",
    [
        lambda rows: text([row[:3] for row in rows], HEADER[:3]),
        lambda rows: text([row[::-1] for row in rows], HEADER[::-1], ","),
        lambda rows: text(rows, [" AGE", "Income ", "CITY", "Y"], ";"),
        lambda rows: text([["a", *row, "b"] for row in rows], ["extra", *HEADER, "extra"]),
        lambda rows: text(changed("y", lambda *_: "", rows)),
        lambda rows: text(changed("y", lambda *_: "unknown", rows)),
        lambda rows: text(changed("city", lambda cell, _: f" {cell.upper()}", rows)),
        lambda rows: "New customers\n" + text(rows, delimiter=",", end="\r\n"),
    ],
    ids=["no label", "reversed", "case", "extra", "empty label", "odd label", "levels", "title"],
)
def test_columns_are_matched_by_name(form, rows):
    assert scores(train(text()), form(ROWS[:rows])) == approx(PROBABILITIES[:rows])


def test_names_that_are_numbers_are_matched_too():
    model = train(text([[a, b, y] for a, b, _, y in ROWS], ["9", "7", "y"]), header=True)
    assert scores(model, "7\t9\n400\t30\n") == approx(scores(model, "9\t7\ty\n30\t400\t1\n"))


@pytest.mark.parametrize("rows", [ROWS, FEATURES, ROWS[:1], FEATURES[:1]], ids=len)
def test_without_a_header_columns_are_matched_by_position(rows):
    table, expected = text(rows, None), approx(PROBABILITIES[: len(rows)])
    assert scores(train(text(header=None)), table) == expected
    assert scores(train(text()), table, header=False) == expected


@pytest.mark.parametrize("first", [["", "", "Oslo"], ["30", "400", "y"], ["?", "?", "Paris"]])
def test_an_odd_first_row_is_no_header_if_training_had_none(first):
    found = scores(train(text(header=None)), text([first, *FEATURES[:3]], None))
    assert found[1:] == approx(PROBABILITIES[:3])


@pytest.mark.parametrize(
    ("header", "content", "message"),
    [
        (HEADER, text([row[1:] for row in ROWS], HEADER[1:]), "has no column 'age'"),
        (HEADER, text(header=None), "has no header.*--no-header"),
        (HEADER, text(with_cell("age", "old")), "line 52, column 'age': 'old' is not a number"),
        (HEADER, text(FEATURES), "line 2: .* has 3 fields"),
        (HEADER, text(ROWS[:1], HEADER[:3]), "line 2: .* has 4 fields"),
        (None, text([row[:2] for row in ROWS], None), "has 2 columns and no header"),
        (None, text(), "has a header.*--skip-rows 1"),
    ],
    ids=["missing", "no header", "bad cell", "short", "long", "too few", "unexpected header"],
)
def test_a_table_that_does_not_fit_the_model_is_refused(header, content, message):
    with pytest.raises(DataError, match=f"new.txt.*{message}"):
        scores(train(text(header=header)), content)


@pytest.mark.usefixtures("both_parsers")
def test_one_column_keeps_its_spaces_and_its_quoted_gaps():
    model = train(text([row[2:] for row in ROWS], HEADER[2:]))
    expected = model.predict_proba({"city": ["New York", None, "New York"]})[:, 1]
    assert scores(model, 'city\nNew York\n""\nNew York\n') == approx(expected)


@pytest.mark.parametrize("impute", ["mean", "constant", "drop", "similar", "model"])
def test_a_row_with_gaps_is_never_dropped(impute):
    found = scores(train(text(), impute=impute), text(with_cell("income", "NA")))
    assert np.delete(found, 50) == approx(np.delete(PROBABILITIES, 50))
    assert 0 < found[50] < 1


def test_an_unseen_level_gets_the_average_effect():
    effects = dict(zip(["New York", "Oslo", "Rome"], WEIGHTS[3:], strict=True))
    score = np.dot(WEIGHTS[:3], [1, 30, 400]) + np.mean([effects[row[2]] for row in ROWS])
    rows = [["30", "400", city] for city in ("Paris", "Paris", "")]
    with pytest.warns(LogregWarning, match="'city': 3 rows .*'.missing.', 'Paris'"):
        assert scores(train(text()), text(rows, HEADER[:3])) == approx(1 / (1 + np.exp(-score)))


@pytest.mark.usefixtures("both_parsers")
@pytest.mark.parametrize(
    ("name", "value", "notice"),
    [("city", "Paris", "1 row with an unseen level"), ("age", "400", "1 value far outside")],
)
def test_a_novelty_is_counted_and_strict_refuses_it(name, value, notice):
    model, table = train(text()), text(with_cell(name, value))
    with pytest.warns(LogregWarning, match=f"'{name}': {notice}"):
        assert len(scores(model, table)) == 60
    with pytest.raises(DataError, match=f"line 52, column '{name}': .*{value}.*--strict"):
        scores(model, table, strict=True)


def test_the_na_tokens_of_training_still_hold():
    model = train(text(), na="-9")
    gap = scores(model, text(with_cell("age", "")))
    assert scores(model, text(with_cell("age", "-9.0")), strict=True) == approx(gap)
    assert scores(model, text(with_cell("age", "none")), na="none") == approx(gap)


def test_evaluation_drops_unlabelled_rows_and_refuses_unknown_labels():
    model = train(text())
    metrics = model.evaluate(write(text(with_cell("y", "?"))))
    assert metrics["rows"] == 59 and "Dropped 1 row with no label." in metrics["warnings"]
    with pytest.raises(DataError, match="line 52, column 'y': '2' is not one of"):
        model.evaluate(write(text(with_cell("y", "2"))))


def test_ids_pass_through_untouched(logreg):
    ids = ["007", "1.50", "NA", "", " a ", "12345678901234567890"]
    table = with_column("key", lambda i: ids[i % 6])
    train(table, id="key").save("model.json")
    lines = logreg("predict", "model.json", stdin=table).stdout.splitlines()
    assert [line.split("\t")[0] for line in lines] == ["key", *ids * 10]
