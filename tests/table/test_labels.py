"""From a label column's spellings to classes."""

import numpy as np
import pytest
from tables import (
    ROWS,
    WEIGHTS,
    assert_fits,
    changed,
    expected_fit,
    notes,
    refusal,
    text,
    train,
    with_cell,
    with_column,
)

import logreg_cli


def spelled(negative, positive):
    """The rows with each class written in several ways by turns."""
    ways = [negative.split("|"), positive.split("|")]
    return changed("y", lambda y, i: ways[int(y)][i % len(ways[int(y)])])


@pytest.mark.parametrize(
    ("negative", "positive", "classes"),
    [
        ("0|0.0|-0", "1|1.0|+1|1e0", ["0", "1"]),
        ("-1|\N{MINUS SIGN}1", "+1", ["-1", "1"]),
        ("9", "10", ["9", "10"]),
        ("no|no|no|NO ", "Yes|Yes|Yes|yes", ["no", "Yes"]),
        ("FALSE", "TRUE", ["FALSE", "TRUE"]),
        ("None", "Some", ["None", "Some"]),
    ],
)
def test_the_later_class_is_positive_however_it_is_spelled(negative, positive, classes):
    model = train(text(spelled(negative, positive)))
    assert (model.classes, model.positive_class) == (classes, classes[1])
    assert_fits(model)


def test_positive_turns_the_weights_round():
    assert_fits(train(text(spelled("no", "yes")), positive="NO"), -np.array(WEIGHTS))


@pytest.mark.parametrize(
    ("given", "message"),
    [({"positive": "2"}, "'2' is not a class"), ({"positive": "Rome", "target": "city"}, "two")],
)
def test_positive_must_be_one_of_two_classes(given, message):
    with pytest.raises(logreg_cli.UsageError, match=message):
        train(text(), **given)


@pytest.mark.parametrize("token", ["", "?", "NA", "nan", "NULL", "\\N"])
def test_a_row_with_no_label_is_dropped_and_counted(token):
    model = train(text(with_cell("y", token)))
    assert_fits(model, expected_fit(ROWS[:50] + ROWS[51:])[1])
    assert "Dropped 1 row with no label" in notes(model)


def test_na_among_words_must_be_settled():
    table = text(changed("y", lambda y, i: "NA" if i < 10 else y, spelled("EU", "SA")))
    assert "--label-na" in refusal(table)
    assert train(table, label_na="class").classes == ["EU", "NA", "SA"]
    assert_fits(train(table, label_na="missing"), expected_fit(ROWS[10:])[1])


def test_na_tokens_do_not_apply_to_the_label():
    assert_fits(train(text(), na="0"))


@pytest.mark.parametrize(
    ("table", "target", "kind"),
    [
        (text(), "income", "continuous"),
        (text(ROWS * 20), "age", "continuous"),
        (text(changed("income", lambda cell, _: cell.replace(".", ","))), "income", "continuous"),
        (with_column("share", lambda i: str(i % 8 / 10)), "share", "continuous"),
        (with_column("name", lambda i: f"C{i}"), "name", "identifier"),
    ],
    ids=["amounts", "ages in many rows", "decimal commas", "shares", "names"],
)
def test_a_target_that_holds_no_classes_is_refused(table, target, kind):
    message = refusal(table, target=target)
    assert kind in message and "--target" in message and f"--categorical '{target}'" in message


@pytest.mark.parametrize(("first", "given"), [(0, {}), (1, {}), (18, {"categorical": "y"})])
def test_many_classes_pass_if_they_are_numbered_or_declared(first, given):
    rows = changed("y", lambda _, i: str(first + i % 25), ROWS * 3)
    assert train(text(rows), **given).classes == [str(first + i) for i in range(25)]


@pytest.mark.parametrize(
    ("classes", "slip"),
    [("01", "l"), ("01", "inf"), ("01", "TRUE"), (["no", "yes"], "Y"), (["ill", "well"], "well.")],
)
def test_a_slip_does_not_become_a_class(classes, slip, small_blocks):
    table = text(changed("y", lambda y, i: slip if i == 50 else classes[int(y)]))
    assert f"line 52, column 'y': '{slip}'" in refusal(table)
    assert len(train(table, categorical="y").classes) == 3


def test_a_class_of_one_row_is_pointed_out():
    assert "Only one row has the label '11'" in notes(train(text(with_cell("y", "11"))))


@pytest.mark.parametrize(("label", "message"), [("1", "only one class, '1'"), ("", "no labels")])
def test_two_classes_are_needed(label, message):
    assert message in refusal(text(changed("y", lambda *_: label)))
