"""Numbers and dates mean the same however they are written, in training and in new data."""

from decimal import Decimal
from itertools import product

import numpy as np
import pandas as pd
import pytest
from forms import ROWS, as_parquet, as_text, as_workbook, assert_same_fit, form, peer_fit, people  # noqa: F401
from pytest import approx
from tables import both_parsers  # noqa: F401

from logreg_cli import DataError, load, train

# ruff: noqa: F811 (fixtures are imported, and then named as arguments)

AMOUNTS = np.random.default_rng(0).integers(-300_000, 900_000, ROWS) / 100
WHOLE = np.abs(AMOUNTS).round()
DAYS = pd.Series(pd.date_range("2023-01-01", periods=ROWS, freq="D"))


def european(text):
    return text.translate(str.maketrans(".,", ",."))


WRITTEN = {
    "percent": "{:.2f}%".format,
    "european percent": lambda v: european(f"{v:.2f} %"),
    "dollars": lambda v: f"{'-' * int(v < 0)}${abs(v):,.2f}",
    "euros": lambda v: european(f"{v:,.2f} €"),
    "code": "CHF {:.2f}".format,
    "accounting": lambda v: f"({-v:,.2f})" if v < 0 else f"{v:,.2f}",
    "accounting dollars": lambda v: f"$ ({-v:,.2f})" if v < 0 else f" $ {v:,.2f} ",
}


def spelled(spell, rows=ROWS, **columns):
    return people(rows, **columns).astype(str).map(spell)


def saved(model):
    model.save("model.json")
    return load("model.json")


@pytest.mark.parametrize("style", WRITTEN)
def test_an_amount_is_its_number(form, style):
    frame, plain = people(a=list(map(WRITTEN[style], AMOUNTS))), people(a=AMOUNTS)
    model = saved(train(form(frame), l2=0))
    assert_same_fit(model, plain.astype(float))
    expected = peer_fit(plain.astype(float)).fittedvalues[:9].tolist()
    assert model.predict_proba(form(frame[:9], "new"))[:, 1] == approx(expected)


@pytest.mark.parametrize("bare", [0.16, "0.16"])
def test_a_bare_number_never_passes_for_a_percentage(form, bare):
    model = saved(train(people(a=[f"{v}%" for v in range(30)])))
    with pytest.raises(DataError, match=r"column 'a': '0.16' is not in '%'"):
        model.predict(form(people(2, a=[bare])))


def test_a_percentage_never_passes_for_a_bare_number(form):
    with pytest.raises(DataError, match="column 'a': '16%'"):
        train(people(a=AMOUNTS)).predict(form(people(2, a=["16%"])))


def test_a_currency_sign_may_be_dropped_but_not_changed(form):
    model = saved(train(people(a=list(map(WRITTEN["dollars"], AMOUNTS)))))
    expected = model.predict_proba(people(2, a=["$12.50"]))
    assert model.predict_proba(form(people(2, a=[12.5]))) == approx(expected)
    with pytest.raises(DataError, match=r"'€12.50' is not in '\$'"):
        model.predict(form(people(2, a=["€12.50"])))


def test_two_currencies_in_a_column_are_refused(form):
    with pytest.raises(DataError, match=r"column 'a': '€5' is not in '\$'"):
        train(form(people(a=[f"${v}" for v in range(ROWS - 1)] + ["€5"])))


@pytest.mark.parametrize("spell", [str, european])
@pytest.mark.parametrize("at", [0, ROWS - 1])
def test_one_cell_anywhere_settles_the_mark(form, spell, at):
    values, cells = WHOLE.copy(), [f"{v:,.0f}" for v in WHOLE]
    values[at], cells[at] = 1234.5, "1,234.50"
    model = saved(train(form(spelled(spell, a=cells)), l2=0))
    assert_same_fit(model, people(a=values).astype(float))
    expected = model.predict_proba(people(2, a=[7000]))
    assert model.predict_proba(form(spelled(spell, 2, a=["7,000"]), "new")) == approx(expected)


@pytest.mark.parametrize("comma", [False, True])
def test_a_flag_settles_what_no_cell_does_and_is_saved(form, comma):
    spell = european if comma else str
    table = form(spelled(spell, a=[f"{v:,.0f}" for v in WHOLE]))
    with pytest.raises(DataError, match=r"column 'a'.*two things.*--no-decimal-comma"):
        train(table)
    model = saved(train(table, l2=0, decimal_comma=comma))
    assert_same_fit(model, people(a=WHOLE).astype(float))
    expected = model.predict_proba(people(2, a=[7000]))
    assert model.predict_proba(form(spelled(spell, 2, a=["7,000"]), "new")) == approx(expected)


def test_each_column_has_its_own_mark(form):
    frame = people(a=[european(f"{v:.2f}") for v in AMOUNTS])
    assert_same_fit(train(form(frame), l2=0), people(a=AMOUNTS).astype(float))


def test_a_new_file_whose_other_columns_changed_their_mark_is_in_doubt(both_parsers):
    model = train(as_text(spelled(european, a=AMOUNTS)))
    with pytest.raises(DataError, match=r"'7\.000' could mean two things"):
        model.predict(as_text(people(2, a=["7.000"])))


@pytest.mark.parametrize(
    ("typed", "number"),
    [(as_workbook, float), *product([as_parquet, pd.DataFrame], [float, Decimal])],
)
def test_a_typed_number_has_no_mark_to_doubt(typed, number):
    cells = [number(text) for text in ("1.125", "950", "3.375", "120")]
    plain = people(a=cells).astype(float)
    assert_same_fit(train(typed(people(a=cells)), l2=0), plain)
    model = train(as_text(spelled(european, a=AMOUNTS)))
    new = people(2, a=cells[:1]).assign(x=0)
    assert model.predict_proba(typed(new)) == approx(model.predict_proba(new.astype(float)))


def test_a_typed_number_among_text_keeps_its_value():
    model = train(as_text(spelled(european, a=AMOUNTS)))
    expected = model.predict_proba(people(2, a=[1.125, 1125.5]))
    assert model.predict_proba(people(2, a=[1.125, "1.125,50"])) == approx(expected)


def test_shards_may_differ_in_their_marks(both_parsers):
    plain = people(a=AMOUNTS).astype({"a": float})
    plain[60:].to_csv("other.csv", sep=";", decimal=",", index=False)
    assert_same_fit(train([as_text(plain[:60]), "other.csv"], l2=0), plain)


def test_all_bad_columns_are_named_at_once(form):
    clean = people(a=list(map(str, AMOUNTS)), b=list(map(str, WHOLE)))
    frame = clean.copy()
    frame.loc[3, "a"], frame.loc[ROWS - 1, "b"] = "oops", "#REF!"
    message = r"column 'a': 'oops'.*'b' \('#REF!'\)"
    with pytest.raises(DataError, match=message):
        train(form(frame))
    frame.loc[4, "b"] = "#REF!"
    with pytest.raises(DataError, match=message):
        train(clean).predict(form(frame))


def test_a_column_too_tiny_for_a_finite_weight_is_refused(form):
    with pytest.raises(DataError, match=r"'a' differ by less than.*--ignore"):
        train(form(people(a=AMOUNTS / 1000 * 1e-310)))


@pytest.mark.parametrize("scale", [1e-280, 1e-160])
def test_a_tiny_column_saves_a_model_that_loads(both_parsers, scale):
    path = as_text(people(a=AMOUNTS / 1000 * scale))
    expected = peer_fit(people(a=AMOUNTS).astype(float)).fittedvalues.tolist()
    assert saved(train(path, l2=0)).predict_proba(path)[:, 1] == approx(expected)
    ordinary = train(people(a=AMOUNTS)).coefficients["a"]  # a standardised penalty knows no units
    assert train(as_text(people(a=AMOUNTS / 1000 * scale))).coefficients[
        "a"
    ] / 1000 * scale == approx(ordinary)


def assert_dates_fit(table, days=DAYS, **settings):
    model = saved(train(table, l2=0, terms="month(d), days(d)", **settings))
    elapsed = (days - days.min()).dt.days
    plain = people(month=days.dt.month.astype(str), days=elapsed).astype({"days": float})
    assert model.predict_proba(table)[:, 1] == approx(peer_fit(plain).fittedvalues.tolist())
    return model


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%Y%m%d"])
def test_written_dates(form, layout):
    model = assert_dates_fit(form(people(d=DAYS.dt.strftime(layout))))
    new = form(people(2, d=[pd.Timestamp("2023-02-03").strftime(layout)]), "new")
    assert model.predict_proba(new) == approx(model.predict_proba(people(2, d=["2023-02-03"])))


@pytest.mark.parametrize("typed", [as_parquet, as_workbook, pd.DataFrame])
@pytest.mark.parametrize("days", [DAYS, DAYS.dt.date], ids=["moments", "days"])
def test_typed_dates(typed, days):
    assert_dates_fit(typed(people(d=days).infer_objects()))


@pytest.mark.parametrize("layout", ["%d/%m/%Y", "%m/%d/%Y"])
def test_dates_that_could_be_either_way_need_a_flag(form, layout):
    days = pd.Series(np.resize(DAYS[DAYS.dt.day <= 12], ROWS))
    table = form(people(d=days.dt.strftime(layout)))
    with pytest.raises(DataError, match=r"column 'd'.*--day-first or --no-day-first"):
        train(table, terms="month(d)")
    assert_dates_fit(table, days, day_first=layout.startswith("%d"))


def test_a_date_the_other_way_round_is_refused(form):
    cells = [*DAYS.dt.strftime("%d/%m/%Y")[:-1], "04/30/2023"]
    with pytest.raises(DataError, match="'04/30/2023' is not a date with the day first"):
        train(form(people(d=cells)), terms="month(d)")
