"""Models with terms against statsmodels' formulas and R."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from drawn import saved
from examples import people
from scipy.interpolate import CubicSpline

from logreg_cli import DataError, FitError, UsageError, inspect, load, train
from logreg_cli.table.rows import Rows
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.numbers import Numbers
from logreg_cli.terms.spline import Spline

BINOMIAL = sm.families.Binomial()


def errors(model):
    return {term["term"]: term["std_error"] for term in inspect(model)["terms"]}


@pytest.mark.parametrize(
    ("terms", "formula"),
    [
        ("race*smoke, log(income)", "race*smoke + np.log(income) + age"),
        ("age*income*smoke", "age*income*smoke + race"),
        ("age:income:smoke", "age + income + smoke + age:income:smoke + race"),
        ("poly(age, 3)*race", "(age + I(age**2) + I(age**3))*race + income + smoke"),
        ("race:log(income)", "race:np.log(income) + race + income + smoke + age"),
        ("income, log(income)", "income + np.log(income) + race + smoke + age"),
    ],
)
def test_coefficients_and_errors_are_in_the_files_units(terms, formula):
    frame = people(1500)[["age", "income", "smoke", "race", "y"]]
    theirs = smf.glm(f"y ~ {formula}", frame, family=BINOMIAL).fit(tol=1e-13)
    model = train(frame, terms=terms, l2=0)
    assert model.fit.log_likelihood == pytest.approx(theirs.llf, abs=1e-8)
    assert sorted(model.coefficients.values()) == pytest.approx(sorted(theirs.params), rel=1e-6)
    assert sorted(errors(model).values()) == pytest.approx(sorted(theirs.bse), rel=1e-6)


def test_a_cell_that_never_occurs_has_no_coefficient():
    frame = people(900)[["race", "plan", "y"]].query("race != 'other' or plan != 'pro'")
    model = train(frame, terms="race*plan", l2=0)
    assert list(model.coefficients)[-2:] == ["plan=pro", "race=white:plan=pro"]
    rates = frame.groupby(["race", "plan"]).y.transform("mean")
    assert model.predict_proba(frame)[:, 1] == pytest.approx(rates.to_numpy())


@pytest.mark.parametrize("size", [1, 2, 5])
def test_a_spline_spans_the_natural_cubics_on_its_quantiles(size):
    frame = people(1000)[["age", "y"]]
    knots = np.quantile(frame.age, np.linspace(0, 1, size + 1))
    basis = CubicSpline(knots, np.eye(size + 1), bc_type="natural")
    theirs = sm.GLM(frame.y, basis(frame.age), BINOMIAL).fit(tol=1e-13)
    model = train(frame, terms=f"spline(age, {size})", l2=0)
    ages = np.array([-40, 0, 30, 55.5, 91, 140])
    inside = ages.clip(knots[0], knots[-1])
    straight_beyond = basis(inside) + (ages - inside)[:, None] * basis(inside, 1)
    assert model.predict_proba({"age": ages})[:, 1] == pytest.approx(
        theirs.predict(straight_beyond)
    )


def test_tied_values_leave_a_spline_fewer_weights():
    model = train(people()[["smoke", "y"]], terms="spline(smoke, 4)", l2=0)
    assert model.fit.objective == pytest.approx(train(people()[["smoke", "y"]], l2=0).fit.objective)


def test_date_parts_are_the_calendars():
    frame = people(1500)[["day", "y"]]
    when = pd.to_datetime(frame.day).dt
    ready = frame.assign(m=when.month, w=when.day_of_week, h=when.hour, year=when.year)
    ready["days"] = (when.normalize() - pd.Timestamp(0)).dt.days
    theirs = smf.glm("y ~ C(m) + C(w) + C(h) + year + days", ready, family=BINOMIAL).fit(tol=1e-13)
    terms = "month(day), weekday(day), hour(day), year(day), days(day)"
    for table in (frame, frame.assign(day=pd.to_datetime(frame.day))):
        ours = train(table, terms=terms, l2=0).coefficients
        names = {
            "month(day)=Feb": "C(m)[T.2]",
            "weekday(day)=Sun": "C(w)[T.6]",
            "days(day)": "days",
        }
        for name, other in (names | {"hour(day)=13": "C(h)[T.13]", "year(day)": "year"}).items():
            assert ours[name] == pytest.approx(theirs.params[other], rel=1e-5)


def test_trials_and_an_offset():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=40), "known": random.normal(30, 1, 40)})
    frame["n"] = random.integers(0, 30, 40)
    frame["hits"] = random.binomial(frame.n, 1 / (1 + np.exp(30 - frame.known - frame.x)))
    used = frame[frame.n > 0]
    outcomes, x = np.c_[used.hits, used.n - used.hits], sm.add_constant(used.x)
    theirs = sm.GLM(outcomes, x, BINOMIAL, offset=used.known).fit(tol=1e-13)
    model = train(frame, trials="n", terms="offset(known)", l2=0)
    assert list(model.coefficients.values()) == pytest.approx(theirs.params.tolist())
    assert list(errors(model).values()) == pytest.approx(theirs.bse.tolist())
    null = sm.GLM(outcomes, x.const, BINOMIAL, offset=used.known - 30).fit(tol=1e-13)
    assert inspect(model)["lr_statistic"] == pytest.approx(null.deviance - theirs.deviance)
    assert (model.classes, model.fit.rows) == (["0", "1"], frame.n.sum())

    singles = frame.loc[frame.index.repeat(frame.n)].drop(columns="n")
    singles["hits"] = (singles.groupby(level=0).cumcount() < singles.hits) * 1
    by_trial, by_row = model.evaluate(singles), model.evaluate(frame)
    assert [by_row[k] for k in ("rows", "auc", "log_loss")] == pytest.approx(
        [by_trial[k] for k in ("rows", "auc", "log_loss")]
    )


@pytest.mark.parametrize(
    ("hits", "n", "column"), [(7, 5, "hits"), (0.4, 5, "hits"), (1, "", "n"), (0, -1, "n")]
)
def test_impossible_trials_are_refused(hits, n, column):
    path = saved(pd.DataFrame({"x": [1, 2, 3], "n": [4, n, 9], "hits": [1, hits, 8]}))
    with pytest.raises(DataError, match=f"line 3, column '{column}'"):
        train(path, trials="n")


@pytest.mark.parametrize("l2", [0, 1])
def test_a_reference_level_has_no_coefficient(l2):
    frame = people()[["race", "smoke", "y"]]
    model = train(frame, terms="race*smoke", reference={"race": "WHITE"}, l2=l2)
    names = ["race=black", "race=other", "race=black:smoke", "race=other:smoke"]
    assert list(model.coefficients) == ["intercept", "smoke", *names]
    assert inspect(model)["reference_levels"] == {"race": "white"}
    white = model.predict_proba({"race": ["white"], "smoke": [0]})[0]
    assert np.log(white[1] / white[0]) == pytest.approx(model.coefficients["intercept"])


def test_levels_are_listed_in_their_natural_order_with_the_reference_as_before():
    frame = people().assign(
        race=lambda f: np.array(["120+", "40-79", "5-39", "80-119"])[f.index % 4]
    )
    model = train(frame, features="race", l2=0)
    assert list(model.coefficients)[1:] == ["race=5-39", "race=40-79", "race=80-119"]


@pytest.mark.parametrize("terms", ["poly(age, 3)", "age*income", "race*age", "spline(age)"])
def test_a_penalised_curve_or_interaction_does_not_depend_on_the_columns_zero(terms):
    frame = people()
    moved = frame.assign(age=frame.age / 7 + 2000)
    train(moved, terms=terms).save("model.json")
    expected = train(frame, terms=terms).predict_proba(frame)
    assert load("model.json").predict_proba(moved) == pytest.approx(expected, abs=1e-7)


def test_powers_that_the_files_units_cannot_hold_are_refused():
    with pytest.raises(FitError, match="spline in place of poly"):
        train(people().assign(age=lambda f: f.age + 1e9), terms="poly(age, 4)")


def test_a_logarithm_refuses_what_is_not_positive():
    frame = people()
    model = train(frame, terms="log(income)")
    frame.loc[10, "income"] = 0
    for call in (lambda path: train(path, terms="log(income)"), model.predict):
        with pytest.raises(DataError, match=r"line 12, column 'income': '0' .*log1p\(income\)"):
            call(saved(frame))
    with pytest.raises(UsageError, match="--fill 0"):
        train(people(gaps=0.1), terms="log(income)", impute="constant")


@pytest.mark.parametrize("name", ["nhefs", "mroz", "esoph", "menarche", "ces11"])
def test_models_fitted_by_r(reference, logreg, name):
    known = json.loads((reference / "models" / "models.json").read_text())[name]
    path = reference / "models" / f"{name}.tsv"
    logreg("train", path, "--l2", 0, *known["flags"], "-o", "model.json")
    model = load("model.json")
    assert model.fit.log_likelihood == pytest.approx(known["log_likelihood"], abs=1e-8)
    assert model.predict_proba(path)[:5, 1] == pytest.approx(known["first_rows"]["p"], rel=1e-6)
    for ours, key in ((model.coefficients, "coefficients"), (errors(model), "std_errors")):
        assert sorted(ours.values()) == pytest.approx(sorted(known[key].values()), rel=1e-5)


@pytest.mark.parametrize("most_weights", [100_000, 300])
def test_a_cross_of_large_categories_keeps_the_pairs_that_occur_often(monkeypatch, most_weights):
    monkeypatch.setattr("logreg_cli.limits.TERM_WEIGHTS", most_weights)
    random = np.random.default_rng(0)
    pairs = np.minimum(random.zipf(1.3, (2, 60_000)), 900).astype(str)
    table = pd.DataFrame({"u": "u" + pairs[0].astype(object), "i": "i" + pairs[1].astype(object)})
    model = train(table, random.integers(0, 2, len(table)), terms="u:i", categorical="u,i")
    rows = ("u=" + table["u"] + ":i=" + table["i"]).value_counts()
    often = rows[(rows >= 10) & (rows > rows.iloc[min(most_weights - 2, len(rows) - 1)])]
    assert len(often) > 200
    assert {name for name in model.coefficients if ":" in name} == set(often.index)


def test_a_splines_basis_is_rs_whatever_the_rounding():
    """From R 4.2.2: ns(7, knots = c(3.267345, 5.99693), Boundary.knots = c(0.10578, 9.43996))."""
    for unit in np.geomspace(1, 1e6, 19):
        knots = tuple(unit * np.array([0.10578, 3.267345, 5.99693, 9.43996]))
        spline = Spline(3, knots=knots, arguments=(Numbers(("x",)),))
        rows = Rows(0, ("x",), np.array([[1], [7 * unit]]), True, {}, np.ones(1), np.zeros(1, int))
        expected = [0.49940558514, 0.32824693093, 0.09912205036]
        assert spline.values(Inputs(rows, None))[:, 0] == pytest.approx(expected)
