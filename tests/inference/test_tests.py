"""Tests of whole terms, profile intervals, and the check that rows are the training rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from analysis import by_term, figures
from drawn import design, saved, table, with_gaps
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit

import logreg_cli
from logreg_cli import DataError, UsageError, inspect, train
from logreg_cli.objective import FirthObjective

TERMS = "x0*c0, poly(x1, 2), spline(x2, 2)"
PARTS = {
    "x1": "x1",
    "x1^2": "I(x1**2)",
    "spline(x2, 2)": "cr(x2, knots=[x2.median()], constraints='center')",
    "c1": "c1",
    "x0:c0": "x0:c0",
}


@pytest.mark.parametrize("classes", [2, 3])
def test_terms_are_tested_as_by_statsmodels(small_blocks, classes):
    frame = table(400, levels=(3, 4), classes=classes)

    def fitted(*dropped):
        kept = " + ".join(part for name, part in PARTS.items() if name not in dropped)
        return smf.mnlogit(f"y ~ x0 + c0 + {kept}", frame).fit(disp=0, tol=1e-12)

    model, full = train(saved(frame), terms=TERMS, l2=0), fitted()
    wald, ratio = inspect(model)["tests"], logreg_cli.inspect(model, "table.tsv")["tests"]
    dropped = {name: [name] for name in PARTS} | {"poly(x1, 2)": ["x1", "x1^2"]}
    assert by_term(wald, "method") == dict.fromkeys(dropped, "wald")
    assert by_term(ratio, "method") == dict.fromkeys(dropped, "likelihood_ratio")
    for term, parts in dropped.items():
        without = fitted(*parts)
        own = np.tile(~full.params.index.isin(without.params.index), classes - 1)
        values, covariance = full.params.T.to_numpy().ravel()[own], full.cov_params().to_numpy()
        statistic = values @ np.linalg.solve(covariance[np.ix_(own, own)], values)
        assert by_term(wald, "chi_square")[term] == approx(statistic)
        assert by_term(ratio, "chi_square")[term] == approx(2 * (full.llf - without.llf))
        assert by_term(ratio, "df")[term] == own.sum()


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([0.2, 1, 4]), st.booleans())
def test_a_likelihood_ratio_is_that_of_training_without_the_term(seed, signal, intercept):
    frame = with_gaps(table(levels=(3,), seed=seed, signal=signal)).assign(n=np.arange(300) % 3)
    given = {"target": "y", "weight": "n", "l2": 0, "intercept": intercept}
    model = train(frame, **given)
    for test in logreg_cli.inspect(model, frame)["tests"]:
        without = train(frame, ignore=test["term"], **given)
        rise = 2 * (model.fit.log_likelihood - without.fit.log_likelihood)
        assert test["chi_square"] == approx(rise, abs=1e-7)


def test_a_wild_value_does_not_keep_its_term_in_the_refit():
    frame = table()
    frame.loc[frame.y.idxmax(), "x2"] = 1e12 * np.sign(train(frame, l2=0).coefficients["x2"])
    model, without = train(frame, l2=0), train(frame, l2=0, ignore="x2")
    rise = 2 * (model.fit.log_likelihood - without.fit.log_likelihood)
    assert logreg_cli.inspect(model, frame)["tests"][2]["chi_square"] == approx(rise)


def test_the_powers_of_a_year_are_tested_as_those_of_a_small_number():
    frame = table()
    small, large = (
        by_term(inspect(train(own, terms="poly(x1, 3)", l2=0))["tests"], "chi_square")
        for own in (frame, frame.assign(x1=frame.x1 + 2000))
    )
    assert [large["poly(x1, 3)"], large["x1^3"]] == approx([small["poly(x1, 3)"], small["x1^3"]])


def test_firths_intervals_end_where_the_penalised_likelihood_has_fallen():
    frame = table(40, numbers=1, levels=(3,), signal=3)
    frame.loc[frame.c0 == "level001", "y"] = 1
    x, y = sm.add_constant(design(frame, scale=False, drop_first=True).to_numpy()), frame.y
    result = inspect(train(frame, firth=True))

    def least(held):
        rest = [i for i in range(4) if i not in held]

        def deviance(values):
            z = x[:, rest] @ values + x[:, list(held)] @ list(held.values())
            penalty = np.linalg.slogdet(x.T * expit(z) * expit(-z) @ x)[1]
            return 2 * (np.logaddexp(0, z).sum() - z @ y) - penalty

        return minimize(deviance, figures(result["terms"], "coefficient")[rest]).fun

    best = least({})
    for i, term in enumerate(result["terms"]):
        rises = [least({i: term[end]}) - best for end in ("ci_low", "ci_high")]
        assert rises == approx([3.841459] * 2, rel=1e-5)
    assert by_term(result["tests"], "chi_square") == approx(
        {"x0": least({1: 0}) - best, "c0": least({2: 0, 3: 0}) - best}, rel=1e-5
    )


def test_firths_profiles_share_their_visits_to_few_blocks(small_blocks, monkeypatch):
    frame, visited, real = table(numbers=8, levels=(5,)), [], FirthObjective.at_each

    def at_each(objective, ws):
        visited.append(len(objective.blocks))
        return real(objective, ws)

    monkeypatch.setattr(FirthObjective, "at_each", at_each)
    assert len(train(saved(frame), firth=True).fit.profiles) == 13
    assert 0 < sum(visited) < 60


def test_a_large_firth_fit_leaves_its_profiles_to_inspect(monkeypatch):
    frame = table(100)
    expected = inspect(train(frame, firth=True))
    monkeypatch.setattr("logreg_cli.jobs.uncertainty.PROFILE_WORK", 1000)
    model = train(frame, firth=True)
    assert inspect(model)["intervals"] == "wald"
    assert "Wald's intervals" in inspect(model)["warnings"][0]
    found = logreg_cli.inspect(model, frame)
    assert figures(found["terms"], "ci_low") == approx(figures(expected["terms"], "ci_low"))
    assert found["warnings"] == []


@pytest.mark.parametrize(
    "given",
    [
        {"l2": 0, "holdout": 0.3, "seed": 4, "na": "x0=-9"},
        {"l2": 0, "holdout": 0.3, "group": "g", "weight": "w", "impute": "drop"},
        {"l2": 0, "impute": "drop", "weight": "w"},
        {"l1": 1, "class_weight": "balanced", "impute": "model", "positive": "0"},
        {"terms": "auto"},
        {"solver": "sgd1", "scale": False, "iters": 2},
    ],
    ids=str,
)
def test_the_training_rows_are_known_again(small_blocks, given):
    frame = with_gaps(table(150, levels=(3,))).assign(g=np.arange(150) % 50, w=[0.5, 2] * 75)
    frame.loc[::7, "x0"] = -9
    model = train(saved(frame), target="y", features="x0,x1,x2,c0", **given)
    levels = logreg_cli.inspect(model, "table.tsv")["levels"]
    assert sum(own["rows"] for own in levels if own["term"].startswith("c0")) == model.fit.rows
    for other in (frame[:-20], frame.assign(y=np.roll(frame.y, 1)), frame.assign(x1=frame.x2)):
        with pytest.raises(DataError, match="not the table that the model was trained on"):
            logreg_cli.inspect(model, saved(other))


def test_the_order_of_the_training_rows_does_not_matter():
    frame = table().assign(copy=lambda own: own.x1)
    model = train(frame, target="y", l2=0)
    forwards, backwards = (logreg_cli.inspect(model, own)["tests"] for own in (frame, frame[::-1]))
    assert by_term(backwards, "chi_square") == approx(by_term(forwards, "chi_square"))
    assert list(by_term(forwards, "df")) == ["x0", "x1", "x2"]


def test_a_resumed_model_has_no_training_table():
    frame = table()
    with pytest.raises(UsageError, match="resumed"):
        logreg_cli.inspect(train(frame[200:], resume=train(frame[:200], l2=0)), frame)


def test_people_are_counted_and_not_rows():
    cells = {"c": list("aabb"), "x": [1, None, 2, 4], "n": [10, 20, 30, 40], "y": [1, 2, 3, 9]}
    model = train(pd.DataFrame(cells), trials="n")
    result = logreg_cli.inspect(model, pd.DataFrame(cells))
    assert (result["people"], result["filled"]) == (100, {"x": 20})
    assert by_term(result["levels"], "rows") == {"c=a": 30, "c=b": 70}
    assert by_term(result["levels"], "events") == {"c=a": 3, "c=b": 12}


def test_a_gap_that_is_a_bin_was_not_filled():
    frame = with_gaps(table())
    assert list(inspect(train(frame, terms="bins(x0, 3)"))["filled"]) == ["x1", "x2"]
