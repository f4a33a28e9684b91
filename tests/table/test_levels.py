"""Which columns name people, and which values of a category get a level."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forms import ROWS, as_parquet, as_text, assert_same_fit, form, levels_of, people  # noqa: F401
from pytest import approx
from tables import notes

from logreg_cli import DataError, inspect, limits, train

# ruff: noqa: F811 (fixtures are imported, and then named as arguments)

IDENTIFIERS = {
    "id": [i // 3 for i in range(ROWS)],
    "MGR_ID": [100, 205, 311, 478, 590],
    "customerId": [f"C{i}" for i in range(12)],
    "contact": [f"p{i}@example.org" for i in range(12)],
    "reach": ["a@b.org", "c@d.org", "e@f.org", "none"],
    "call": [f"+44 20 7946 00{i:02}" for i in range(12)],
    "patient": [f"P{i}" for i in range(24)],
    "Full Name": [f"Ann {letter}. Lee" for letter in "ABCDEFGHIJKLMNOPQRSTUVWX"],
    "session": [f"123e4567-e89b-12d3-a456-4266141740{i:02}" for i in range(12)],
}
MOSTLY_RARE = ["big", "large"] * 30 + [f"secret{i // 2}" for i in range(60)]

ORDERS = {
    "first": lambda frame: frame,
    "last": lambda frame: frame[::-1],
    "spread": lambda frame: frame.sample(frac=1, random_state=0),
}


def left_out(model):
    return inspect(model)["left_out"]


def test_repeated_identifiers_are_left_out(form):
    model = train(form(people(**IDENTIFIERS)), l2=0)
    assert left_out(model) == dict.fromkeys(IDENTIFIERS, "identifier")
    assert "--group" in notes(model) and "--categorical" in notes(model)
    assert_same_fit(model, people())


def test_an_identifier_is_used_when_asked_for(form):
    table = form(people(MGR_ID=IDENTIFIERS["MGR_ID"]))
    levels = levels_of(train(table, categorical="MGR_ID"), "MGR_ID")
    assert levels == list(map(str, IDENTIFIERS["MGR_ID"]))
    assert "MGR_ID" in train(table, features="MGR_ID,x").coefficients


def test_names_that_only_resemble_an_identifier(form):
    frame = people(
        has_id=[0, 1], paid=range(0, 900, 7), week_number=range(52), titre=["1:10", "1:20"]
    )
    frame.insert(0, "subject", ["art", "law", "maths"] * 40)
    assert left_out(train(form(frame))) == {}


@pytest.mark.parametrize("name", [None, "when"])
def test_the_index_of_pandas_is_no_feature(name):
    pytest.importorskip("pyarrow")
    frame = people().sample(frac=1, random_state=0).rename_axis(name)
    frame.to_parquet("table.parquet")
    assert_same_fit(train("table.parquet", l2=0), frame)


@pytest.mark.parametrize("values", [[3, 1, 2], ["2020-01-01", "2020-07-01"]])
def test_a_category_dtype_is_a_category(values):
    frame = people(wave=values).infer_objects().astype({"wave": "category"})
    assert_same_fit(train(frame, l2=0), frame)


def test_rare_levels_are_pooled_and_never_named(form):
    model = train(form(people(shop=MOSTLY_RARE)))
    assert levels_of(model, "shop") == ["(rare)", "big", "large"]
    model.save("model.json")
    assert "secret" not in Path("model.json").read_text() + notes(model)
    assert "--min-count" in notes(model)
    pooled = people(shop=[v if v in ("big", "large") else "other" for v in MOSTLY_RARE])
    new = people(3, shop=["big", "secret1", "never seen"])
    expected = train(pooled).predict_proba(people(3, shop=["big", "other", "other"]))
    assert model.predict_proba(form(new, "new"), strict=True) == approx(expected)


@pytest.mark.parametrize(("least", "levels"), [(1, 32), (2, 32), (3, 3), (30, 3)])
def test_min_count_is_the_least_that_keeps_a_name(least, levels):
    assert len(levels_of(train(people(shop=MOSTLY_RARE), min_count=least), "shop")) == levels


def test_a_rare_level_or_two_are_fitted_like_any_other(form):
    frame = people(port=["a", "b", "c"])
    for level, rows in {"d": slice(0, 1), "e": slice(2, 3)}.items():
        frame.loc[rows, "port"], frame.loc[rows, "y"] = level, [0, 1]
    assert_same_fit(train(form(frame), l2=0), frame)


@pytest.mark.parametrize("order", ORDERS)
def test_common_values_outlast_the_limit_on_levels(form, order, monkeypatch):
    shops = ["big"] * 40 + ["small"] * 10 + ["tiny"] * 9 + [None] * 3
    frame = people(500, shop=shops + [f"s{i}" for i in range(500 - len(shops))])
    frame = ORDERS[order](frame)
    expected = train(frame)
    monkeypatch.setattr(limits, "LEVELS", 60)
    model = train(form(frame))
    assert levels_of(model, "shop") == ["(missing)", "(rare)", "big", "small"]
    assert model.coefficients == approx(expected.coefficients)
    assert notes(model) == notes(expected)


@pytest.mark.parametrize("order", ORDERS)
def test_a_long_list_of_mixed_codes_is_a_category_in_any_order(order, small_blocks, monkeypatch):
    monkeypatch.setattr(limits, "LEVELS", 100)
    tickets = [*map(str, range(1000, 1300)), *(f"T{i}" for i in range(160)), *["crew"] * 40]
    model = train(as_text(ORDERS[order](people(500, ticket=tickets))))
    assert levels_of(model, "ticket") == ["(rare)", "crew"]


def test_a_column_past_the_real_limit_keeps_its_common_values():
    shops = [f"s{i}" for i in range(limits.LEVELS + 500)] + ["big", "small"] * 50
    model = train(as_parquet(people(len(shops), shop=shops)))
    assert levels_of(model, "shop") == ["(rare)", "big", "small"]


@pytest.mark.parametrize("codes", [["AA", "Aa", "aa"], ["M", "X", "m"], ["AABB", "AaBb", "aabb"]])
def test_codes_that_differ_in_case_stay_apart(form, codes):
    frame = people(code=codes)
    model = train(form(frame))
    assert levels_of(model, "code") == codes
    renamed = frame.assign(code=frame.code.map(dict(zip(codes, "pqr", strict=True))))
    assert model.predict_proba(form(frame)) == approx(train(renamed).predict_proba(renamed))


def test_every_merge_is_named(form):
    model = train(form(people(city=["Oslo", "Oslo", "OSLO", "Rome", "Rome", "rome"])), l2=0)
    assert "'OSLO' into 'Oslo'" in notes(model) and "'rome' into 'Rome'" in notes(model)
    assert_same_fit(model, people(city=["Oslo"] * 3 + ["Rome"] * 3))


@pytest.mark.parametrize(
    ("cells", "remedy"),
    [
        ([f"v{i}" for i in range(ROWS)], "--categorical 'a'"),
        (pd.date_range("2020-01-01", periods=ROWS).astype(str), "month(a)"),
        ([None], "give it values"),
    ],
    ids=["distinct", "dates", "empty"],
)
def test_a_listed_feature_is_never_left_out(form, cells, remedy):
    with pytest.raises(DataError, match="'a' is in --features") as caught:
        train(form(people(a=cells)), features="a,x")
    assert remedy in str(caught.value)


def test_integer_labels_keep_every_digit(form):
    labels = np.array([2**53 + 1, 2**53 + 2])
    frame = people()
    model = train(form(frame.assign(y=labels[frame.y])))
    assert model.classes == list(map(str, labels))
    expected = labels[train(frame).predict(frame)].tolist()
    assert list(map(int, model.predict(frame))) == expected
    assert model.evaluate(form(frame.assign(y=labels[frame.y])))["rows"] == ROWS


def test_a_class_weight_may_name_a_class_with_a_comma():
    frame = people()
    named = as_text(frame.assign(y=np.array(["no, never", "yes, often"])[frame.y]))
    model = train(named, l2=0, class_weight={"no, never": 1, "yes, often": 3})
    assert_same_fit(model, frame, 1 + 2 * frame.y)
