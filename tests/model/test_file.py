"""A saved model comes back exactly, and a damaged one is refused."""

import json
import math
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from tables import changed, text, train, with_cell, write

import logreg_cli

GAPS = changed("income", lambda cell, i: cell if i % 6 else "")
TABLE = text(GAPS)
REMOVED = object()


def saved(**settings):
    train(TABLE, **settings).save("model.json")
    return json.loads(Path("model.json").read_text())


def refusal(content):
    with pytest.raises(logreg_cli.DataError, match=r"model\.json") as caught:
        logreg_cli.load(write(content, "model.json"))
    return str(caught.value)


def edited(document, path, value):
    document = json.loads(json.dumps(document))
    parent = reduce(getitem, path[:-1], document)
    if value is REMOVED:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return json.dumps(document)


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from leaves(value[key], (*path, key))
    else:
        yield path


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"l2": 0, "missing_indicator": True},
        {"impute": "model", "class_weight": "0=1,1=2"},
        {"impute": "similar", "target": "city", "intercept": False},
    ],
    ids=str,
)
def test_a_model_comes_back_exactly(settings):
    model = train(TABLE, **settings)
    model.save("first.json")
    loaded = logreg_cli.load("first.json")
    loaded.save("second.json")
    assert np.array_equal(loaded.predict_proba("table.txt"), model.predict_proba("table.txt"))
    assert Path("first.json").read_bytes() == Path("second.json").read_bytes()


@pytest.mark.parametrize("impute", ["mean", "similar", "model"])
def test_of_the_training_values_only_the_range_is_saved(impute):
    document, incomes = saved(impute=impute), {float(row[1]) for row in GAPS if row[1]}
    values = {reduce(getitem, path, document) for path in leaves(document)}
    assert values & incomes == {min(incomes), max(incomes)}


def test_a_model_survives_an_editor_that_sorts_keys_and_adds_a_bom():
    document = saved(target="city")
    expected = logreg_cli.load("model.json").predict_proba("table.txt")
    write("\ufeff" + json.dumps(document | {"remark": "mine"}, sort_keys=True), "model.json")
    assert np.array_equal(logreg_cli.load("model.json").predict_proba("table.txt"), expected)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["format_version"], 3, "newer than this logreg can read (format 2). Upgrade"),
        (["format_version"], "1", "damaged"),
        (["format"], "other", "not a logreg model"),
        (["schema"], REMOVED, "missing required field `schema`"),
        (["threshold"], 2, "the threshold"),
        (["classes"], ["1", "0"], "the classes"),
        (["coefficients", "1", "age"], REMOVED, "the coefficients"),
        (["coefficients", "1", "age"], "0.5", "Expected `float`"),
        (["coefficients", "1", "age"], 1e305, "the coefficients"),
        (["coefficients", "1", "intercept"], 7, "the intercept"),
        (["coefficients", "2"], {}, "the coefficients"),
        (["schema", "terms", 0, "deviations", 0], -1, "'age, income'"),
        (["schema", "terms", 0, "deviations", 0], 1e-320, "'age, income'"),
        (["schema", "imputer", "deviations", 0], 1e-320, "the imputer"),
        (["schema", "numbers", 0, "name"], "income", "the columns"),
        (["schema", "terms", 1, "levels", 0], "Rome", "'city'"),
    ],
)
def test_a_damaged_part_is_named(path, value, message):
    assert message in refusal(edited(saved(impute="model"), path, value))


def test_no_value_may_be_nan():
    document = saved(l2=0, impute="model", missing_indicator=True)
    for path in leaves(document):
        message = refusal(edited(document, path, math.nan))
        assert "damaged" in message or path == ("format",)


@pytest.mark.parametrize("content", ["", "[]", "{}", TABLE, b"\x80\x04pickle"], ids=len)
def test_another_file_is_not_taken_for_a_model(content):
    assert "not a logreg model" in refusal(content)


def test_half_a_model_gets_one_line_and_exit_3(logreg):
    write(json.dumps(saved())[:500], "model.json")
    done = logreg("predict", "model.json", "table.txt", code=3)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1) and "damaged" in done.stderr


def test_a_failed_training_leaves_the_old_model(logreg):
    before = saved()
    logreg("train", write(text(with_cell("age", "old"))), "-o", "model.json", code=3)
    assert json.loads(Path("model.json").read_text()) == before
