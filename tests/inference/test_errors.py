"""Robust and clustered errors, and the intervals of predictions."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from analysis import by_term, figures
from drawn import design, saved, table
from pytest import approx
from scipy.linalg import block_diag
from scipy.special import expit, logit, softmax

import logreg_cli
from logreg_cli import DataError, UsageError, inspect, load, train
from logreg_cli.objective import Objective

RELEASED = Path(__file__).parents[1] / "model" / "released"


def errors(model):
    return figures(inspect(model)["terms"], "std_error")


def with_groups(frame, number):
    return frame.assign(g=np.random.default_rng(1).integers(number, size=len(frame)))


def matrix(frame):
    return sm.add_constant(design(frame, scale=False, drop_first=True).to_numpy())


@pytest.mark.parametrize(("classes", "groups"), [(2, 40), (3, 40), (2, 10**9)])
@pytest.mark.parametrize("sparse_cost", [0, np.inf], ids=["sparse", "dense"])
def test_clustered_errors_are_statsmodels_across_blocks(
    small_blocks, monkeypatch, classes, groups, sparse_cost
):
    monkeypatch.setattr("logreg_cli.inference.sandwich._SPARSE_COST", sparse_cost)
    monkeypatch.setattr("logreg_cli.inference.sandwich._GRADIENT_CELLS", 100)
    frame = with_groups(table(levels=(3,), classes=classes), groups)
    options = {"groups": frame.g.factorize()[0], "use_correction": False}
    theirs = sm.MNLogit(frame.y.to_numpy(), matrix(frame)).fit(
        disp=0, tol=1e-12, cov_type="cluster", cov_kwds=options
    )
    number = frame.g.nunique()
    frame["g"] = [f"{g}.0" if i % 2 else str(g) for i, g in enumerate(frame.g)]  # one value each
    result = inspect(train(saved(frame), target="y", group="G", l2=0))
    expected = theirs.bse.T.ravel() * (number / (number - 1)) ** 0.5
    assert figures(result["terms"], "std_error") == approx(expected)
    assert (result["se"], result["group"], result["clusters"]) == ("clustered", "g", number)


@pytest.mark.parametrize("given", [{"se": "robust"}, {"group": "g"}], ids=str)
def test_counts_and_trials_have_the_errors_of_their_people(given):
    frame = with_groups(table(600, levels=(3, 2)), 40)
    counts = frame.value_counts().reset_index()
    trials = frame.groupby(["c0", "c1", "g"]).y.agg(n="size", y="sum").reset_index()
    given |= {"target": "y", "l2": 0, "features": "c0,c1"}
    expected = errors(train(frame, **given))
    assert errors(train(counts, weight="count", **given)) == approx(expected)
    assert errors(train(trials, trials="n", **given)) == approx(expected)


def test_the_kind_of_errors_can_be_chosen():
    frame = with_groups(table(), 40)
    plain, sandwich = (
        sm.Logit(frame.y, matrix(frame)).fit(disp=0, cov_type=kind) for kind in ("nonrobust", "HC0")
    )
    given = {"target": "y", "l2": 0}
    assert errors(train(frame, group="g", se="model", **given)) == approx(plain.bse.to_numpy())
    robust = train(frame, ignore="g", se="robust", **given)
    assert errors(robust) == approx(sandwich.bse.to_numpy() * (300 / 299) ** 0.5)
    assert set(figures(logreg_cli.inspect(robust, frame)["tests"], "method")) == {"wald"}
    assert "--se has no effect" in inspect(train(frame, target="y", se="robust"))["warnings"][1]


def test_few_clusters_are_named_and_one_is_refused():
    frame = table(levels=(5,))
    result = inspect(train(with_groups(frame, 4), target="y", group="g", l2=0))
    assert by_term(result["tests"], "p_value")["c0"] is None
    assert "'c0' at once" in result["warnings"][0]
    assert "only 4 groups" in result["warnings"][1]
    with pytest.raises(DataError, match="'g' has one group"):
        train(with_groups(frame, 1), target="y", group="g", l2=0)


@pytest.mark.parametrize("design_of_study", ["clusters", "survey"])
def test_intervals_cover_the_truth(design_of_study):
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        if design_of_study == "clusters":  # most of a cluster's rows share their luck
            g = np.repeat(np.arange(100), 6)
            x, shared = random.normal(size=100)[g], random.logistic(size=100)[g]
            luck = np.where(random.random(600) < 0.8, shared, random.logistic(size=600))
            data, given = {"x": x, "g": g, "y": x + luck > 0}, {"group": "g"}
        else:  # the chance to be asked depends on the answer
            x = random.normal(size=2000)
            y = x + random.logistic(size=2000) > 0
            chance = np.where(y & (x > 0), 0.7, 0.15)
            asked = random.random(2000) < chance
            data, given = {"x": x[asked], "w": 1 / chance[asked], "y": y[asked]}, {"weight": "w"}
        slope = inspect(train(data, l2=0, **given))["terms"][1]
        covered.append(slope["ci_low"] < 1 < slope["ci_high"])
    assert np.mean(covered) == approx(0.95, abs=0.04)  # 2.6 standard errors


def test_intervals_of_predictions_are_statsmodels(logreg):
    frame = table(levels=(3,)).assign(x2=lambda own: own.x2 / 50)
    formula = "y ~ x0 * c0 + x1 + I(x1**2)"
    fitted = smf.glm(formula, frame, family=sm.families.Binomial(), offset=frame.x2).fit(tol=1e-13)
    ends = fitted.get_prediction(frame, offset=frame.x2).conf_int()
    train(frame, terms="x0*c0, poly(x1, 2), offset(x2)", l2=0).save("m.json")
    logreg("predict", "m.json", saved(frame), "--interval", "--explain", 1, "-o", "out.tsv")
    ours = pd.read_csv("out.tsv", sep="\t")
    assert ours[["p_1_low", "p_1_high"]].to_numpy() == approx(ends)
    assert ours[["p_0_high", "p_0_low"]].to_numpy() == approx(1 - ends)


def test_intervals_of_many_classes_follow_the_delta_method():
    frame = table(levels=(3,), classes=3)
    x = matrix(frame)
    theirs = sm.MNLogit(frame.y.to_numpy(), x).fit(disp=0, tol=1e-12)

    def odds(flat):
        return logit(softmax(np.c_[np.zeros(300), x @ flat.reshape(2, -1).T], axis=1))

    flat = theirs.params.T.ravel()
    slopes = np.array([odds(flat + h) - odds(flat - h) for h in 1e-6 * np.eye(len(flat))]) / 2e-6
    reach = 1.959964 * np.einsum("irk,ij,jrk->rk", slopes, theirs.cov_params(), slopes) ** 0.5
    expected = expit(np.stack([odds(flat) - reach, odds(flat) + reach], axis=2))
    model = train(frame, l2=0)
    assert model.predict_interval(frame) == approx(expected, rel=1e-5)
    far = model.predict_interval(frame[:5].assign(x0=[-1e9, -50, 5, 50, 1e9]))
    assert ((far[..., 0] >= 0) & (far[..., 0] <= far[..., 1]) & (far[..., 1] <= 1)).all()


def test_one_wild_value_does_not_blur_the_other_rows_intervals():
    frame = table()
    model = train(frame, l2=0)
    wild = frame[frame.y == 1][:1].assign(x0=1e11 * np.sign(model.coefficients["x0"]))
    found = logreg_cli.Model.predict_interval(train(pd.concat([frame, wild]), l2=0), frame)
    assert found == approx(model.predict_interval(frame), rel=1e-3)


def test_an_unseen_level_has_the_interval_of_the_average_level():
    frame = pd.DataFrame({"c": list("aabb"), "n": [30, 10, 20, 40], "y": [0, 1, 0, 1]})
    centre = 0.4 * np.log(1 / 3) + 0.6 * np.log(2)
    reach = 1.959964 * np.sqrt(0.16 * (1 / 30 + 1 / 10) + 0.36 * (1 / 20 + 1 / 40))
    ends = logreg_cli.Model.predict_interval(train(frame, weight="n", l2=0), {"c": ["new"]})
    assert ends[0, 1] == approx(expit([centre - reach, centre + reach]))


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({}, "train with --l2 0"),
        ({"l2": 0, "class_weight": "balanced"}, "Class weights"),
        ({"terms": "auto"}, "auto chose these terms(?!.*--l2)"),
    ],
)
def test_a_fit_without_intervals_says_why(settings, reason):
    with pytest.raises(UsageError, match=reason):
        logreg_cli.Model.predict_interval(train(table(), **settings), table())


def test_a_covariance_that_is_too_large_is_worked_out_from_the_rows(monkeypatch):
    frame, given = with_groups(table(levels=(3,)), 40), {"target": "y", "group": "g", "l2": 0}
    expected = logreg_cli.inspect(train(frame, **given), frame, margins=True)
    monkeypatch.setattr("logreg_cli.limits.CORRELATED_WEIGHTS", 5)
    model = train(frame, **given)
    with pytest.raises(UsageError, match="at most 5 coefficients"):
        model.predict_interval(frame)
    found = logreg_cli.inspect(model, frame, margins=True)
    assert figures(found["margins"], "std_error") == approx(
        figures(expected["margins"], "std_error")
    )
    assert found["tests"] == expected["tests"]


def test_a_covariance_that_would_disclose_a_row_is_not_saved():
    frame = table(levels=(3,))
    assert train(frame, firth=True).saved.covariance
    frame.loc[7, "c0"] = "alone"
    with pytest.raises(UsageError, match="would disclose"):
        logreg_cli.Model.predict_interval(train(frame, firth=True), frame)


def test_a_model_of_format_1_says_what_it_lacks():
    model = load(RELEASED / "format-1-categories.json")
    result = inspect(model)
    assert (result["se"], result["tests"]) == ("model", [])
    assert "or train again" in result["warnings"][0]
    with pytest.raises(UsageError, match="Train it again"):
        model.predict_interval(RELEASED / "rows.tsv")


@pytest.mark.parametrize("given", [{"l2": 0}, {"l2": 0, "se": "robust"}, {"firth": True}], ids=str)
def test_the_rows_make_up_for_what_an_older_file_lacks(given):
    model = train(frame := table(100, levels=(3,)), **given)
    model.save("m.json")
    document = json.loads(Path("m.json").read_text()) | {"covariance": None}
    document["fit"] = {k: v for k, v in document["fit"].items() if k not in ("tests", "profiles")}
    Path("m.json").write_text(json.dumps(document))
    found, expected = (
        logreg_cli.inspect(own, frame, margins=True) for own in (load("m.json"), model)
    )
    for part in ("terms", "tests", "margins"):
        assert figures(found[part], "p_value") == approx(figures(expected[part], "p_value"))


@pytest.mark.parametrize(
    ("part", "changes"),
    [
        ("covariance", {"free": [0, 1, 2, 99]}),
        ("covariance", {"free": [0, 1, 2]}),
        ("covariance", {"root": "/" * 106 + "8="}),
        ("fit", {"clusters": {"column": "g", "count": 1}}),
        ("fit", {"tests": [{"term": "x0", "df": 10**12, "chi_square": 1, "method": "wald"}]}),
        ("fit", {"profiles": {"x0": {"low": 0, "high": 1, "chi_square": 1}}}),
    ],
)
def test_damage_is_found_when_the_file_is_read(part, changes):
    train(table(), l2=0).save("m.json")
    document = json.loads(Path("m.json").read_text())
    document[part] |= changes
    Path("m.json").write_text(json.dumps(document))
    with pytest.raises(DataError, match=r"damaged \(there is a contradiction"):
        load("m.json")


def test_robust_errors_of_many_classes_are_statsmodels(small_blocks):
    frame = table(600, numbers=2, levels=(3,), classes=6)
    theirs = sm.MNLogit(frame.y.to_numpy(), matrix(frame)).fit(disp=0, tol=1e-12, cov_type="HC0")
    result = inspect(train(saved(frame), l2=0, se="robust"))
    expected = theirs.bse.T.ravel() * (600 / 599) ** 0.5
    assert figures(result["terms"], "std_error") == approx(expected)


def test_many_classes_need_one_hessian_and_few_steps(monkeypatch):
    frame, formed, real = table(12_000, numbers=14, classes=30), [], Objective.hessian

    def hessian(objective, w, chosen=None, precision=np.float64):
        formed.append(precision)
        return real(objective, w, chosen, precision)

    monkeypatch.setattr(Objective, "hessian", hessian)
    model = train(frame, l2=0)
    assert formed.count(np.float64) == 1
    assert model.fit.iterations < 20
    x = np.c_[np.ones(len(frame)), frame.drop(columns="y")]
    p = model.predict_proba(frame)[:, 1:]
    stacked = (p[:, :, None] * x[:, None]).reshape(len(x), -1)
    information = block_diag(*(x.T * own @ x for own in p.T)) - stacked.T @ stacked
    expected = np.diag(np.linalg.inv(information)) ** 0.5
    assert figures(inspect(model)["terms"], "std_error") == approx(expected, rel=1e-5)
