"""Importance, against the spread of scores that are worked out from predictions."""

import numpy as np
import pandas as pd
import pytest

import logreg_cli


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 900))
    g = random.choice(["p", "q", "r"], 900, p=[0.6, 0.3, 0.1])
    score = a**2 + a + b + (g == "q") + random.logistic(size=900)
    return pd.DataFrame({"a": a, "b": b, "g": g, "y": (score > 1).astype(int)})


def importance(model):
    return {own["term"]: own["importance"] for own in logreg_cli.inspect(model)["importance"]}


def scores(model, rows):
    logs = np.log(model.predict_proba(rows))
    return logs[:, 1:] - logs[:, :1] if logs.shape[1] == 2 else logs - logs.mean(1, keepdims=True)


def spreads(model, table, weights=None):
    """With the other columns held still, only one column's share moves an additive score."""
    found = {}
    for name in "abg":
        own = scores(model, table.assign(**{n: table[n][0] for n in "abg" if n != name}))
        squares = (own - np.average(own, 0, weights)) ** 2
        found[name] = np.sqrt(np.average(squares, 0, weights).mean())
    return found


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"terms": "a, curve(a, 6), spline(b, 3)"},
        {"terms": "poly(a, 2)", "l2": 0},
        {"terms": "curve(a, 6)", "class_weight": "balanced"},
        {"terms": "curve(a, 6)", "intercept": False},
        {"terms": "a, bins(a, 4)", "scale": False},
    ],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_importance_is_the_deviation_of_a_columns_share(table, settings, classes):
    if classes == 3:
        table.loc[::4, "y"] = 2
    model = logreg_cli.train(table, **settings)
    found = importance(model)
    assert found == pytest.approx(spreads(model, table), rel=1e-6)
    assert list(found.values()) == sorted(found.values(), reverse=True)


def test_row_weights_and_gaps_count(table):
    table.loc[1::7, "a"] = np.nan
    table.insert(0, "w", 1 + 3 * (table.b > 0))
    model = logreg_cli.train(table, terms="a, curve(a, 5), missing(a)", weight="w")
    assert importance(model) == pytest.approx(spreads(model, table, table.w), rel=1e-6)


def test_a_pair_is_a_term_of_its_own(table):
    model = logreg_cli.train(table, terms="a*b")
    product = (table.a - table.a.mean()) * (table.b - table.b.mean())
    expected = abs(model.saved.coefficients["1"]["a:b"]) * product.std(ddof=0)
    assert importance(model)["a:b"] == pytest.approx(expected)


def test_a_few_more_rows_do_not_replace_the_earlier_ones(logreg, table):
    table.to_csv("all.csv", index=False)
    table[table.a.abs() < 0.1].head(6).to_csv("few.csv", index=False)
    before = logreg.json("train", "all.csv", "--terms", "curve(a, 6)")["importance"]
    after = logreg.json("train", "few.csv", "--resume", "all.model.json")["importance"]
    assert after[0]["term"] == before[0]["term"] == "a"
    assert after[0]["importance"] == pytest.approx(before[0]["importance"], rel=0.02)


def test_a_plain_model_measures_nothing(table):
    assert not logreg_cli.train(table).saved.fit.importance
