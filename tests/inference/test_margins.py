"""Average marginal effects against statsmodels, and against changing the table and predicting."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from analysis import by_term, figures
from drawn import saved, table, with_gaps
from patsy import dmatrix
from pytest import approx
from scipy.special import softmax

import logreg_cli
from logreg_cli import UsageError, train


def margins(model, data):
    return logreg_cli.inspect(model, data, margins=True)["margins"]


@pytest.mark.parametrize("classes", [2, 4])
def test_slopes_of_plain_columns_are_statsmodels(small_blocks, classes):
    frame = table(classes=classes)
    kind = sm.Logit if classes == 2 else sm.MNLogit
    fitted = kind(frame.y, sm.add_constant(frame.drop(columns="y"))).fit(disp=0, cov_type="HC0")
    theirs = fitted.get_margeff()
    ours = margins(train(saved(frame), l2=0, se="robust"), "table.tsv")
    assert figures(ours, "effect") == approx(theirs.margeff.T.ravel())
    errors = theirs.margeff_se.T.ravel() * (300 / 299) ** 0.5
    assert figures(ours, "std_error") == approx(errors, rel=1e-5)


def test_effects_pass_through_products_and_logarithms_of_many_classes():
    frame = table(500, levels=(3,), classes=3)
    frame = frame.assign(x2=np.exp(frame.x2 / 5), b=np.arange(500) % 3 == 0)
    fitted = smf.mnlogit("y ~ x0 * c0 + x1 * b + I(x1**2) + np.log(x2)", frame).fit(disp=0)
    flat, rows = fitted.params.T.to_numpy().ravel(), fitted.model.data

    def expected(high, low, step=1):
        info = getattr(rows, "design_info", None) or rows.model_spec
        high, low = (np.asarray(dmatrix(info, frame.assign(**own))) for own in (high, low))

        def effect(values):
            weights = np.c_[np.zeros(len(values) // 2), values.reshape(2, -1).T]
            return ((softmax(high @ weights, 1) - softmax(low @ weights, 1)).T / step).mean(axis=1)

        slopes = np.array([effect(flat + h) - effect(flat - h) for h in 1e-4 * np.eye(len(flat))])
        return effect(flat), np.diag(
            slopes.T @ fitted.cov_params().to_numpy() @ slopes
        ) ** 0.5 / 2e-4

    wanted = {"b": expected({"b": True}, {"b": False})}
    wanted["c0=level002"] = expected({"c0": "level002"}, {"c0": "level000"})
    for name, h in (("x0", 1e-5), ("x1", 1e-4), ("x2", 1e-4 * frame.x2.to_numpy())):
        wanted[name] = expected({name: frame[name] + h}, {name: frame[name] - h}, 2 * h)
    model = train(frame, target="y", terms="x0*c0, poly(x1, 2), x1:b, log(x2)", l2=0)
    ours = pd.DataFrame(margins(model, frame)).set_index("term")
    for name, (effects, errors) in wanted.items():
        assert ours.effect[name].to_numpy() == approx(effects, rel=1e-5), name
        assert ours.std_error[name].to_numpy() == approx(errors, rel=1e-5), name


@pytest.mark.parametrize(
    "terms",
    ["curve(x0, 4), curve(x0, 4):c0, curve(x0, 4):x1", "spline(x0, 3)*x1, c0:c1", "x0, offset(x0)"],
)
def test_an_effect_is_what_changing_the_column_does_to_the_predictions(terms):
    frame = table(levels=(3, 2)).assign(w=np.arange(300) % 4 + 0.5)
    model = train(frame, target="y", weight="w", terms=terms, reference="c0=level001")

    def mean(**changes):
        return np.average(model.predict_proba(frame.assign(**changes))[:, 1], weights=frame.w)

    ours = margins(model, frame)
    effects = by_term(ours, "effect")
    for name in ("x0", "x1", "x2"):
        step = mean(**{name: frame[name] + 1e-7}) - mean(**{name: frame[name] - 1e-7})
        assert effects[name] == approx(step / 2e-7, rel=1e-5)
    assert effects["c0=level000"] == approx(mean(c0="level000") - mean(c0="level001"))
    assert set(figures(ours, "std_error")) == {None}


def test_bins_dates_and_gaps_are_as_if_they_were_columns():
    frame = with_gaps(table(400)).assign(x2=np.arange(400) % 11)
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(400) * 5, "D")
    terms = "x0*x1, missing(x0), cut(x2, 3), year(day), weekday(day)"
    ours = margins(train(frame, target="y", terms=terms, l2=0), frame)
    prepared = frame.fillna(frame[["x0", "x1"]].mean()).assign(
        gap=frame.x0.isna(), x2=frame.x2 >= 3, day=frame.day.dt.day_name(), year=frame.day.dt.year
    )
    model = train(prepared, target="y", terms="x0*x1", reference="day=Monday", l2=0)
    names = {"x0": "x0", "cut(x2)=[3, inf)": "x2", "year(day)": "year"}
    names["weekday(day)=Fri"] = "day=Friday"
    for key in ("effect", "std_error"):
        found, expected = by_term(ours, key), by_term(margins(model, prepared), key)
        assert [found[name] for name in names] == approx([expected[n] for n in names.values()])


def test_margins_need_rows_and_have_a_limit(logreg, monkeypatch):
    model = train(table(levels=(5,)))
    model.save("m.json")
    assert "Give those as DATA" in logreg("inspect", "m.json", "--margins", code=2).stderr
    monkeypatch.setattr("logreg_cli.inference.margins.MOST_MARGINS", 6)
    with pytest.raises(UsageError, match="limited to 6 effects, and this model has 7"):
        margins(model, table(levels=(5,)))
