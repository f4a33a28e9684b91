"""Public tables against R, statsmodels and scikit-learn, as recorded in reference.json."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from analysis import by_term
from drawn import EXACT
from sklearn.model_selection import StratifiedKFold

import logreg_cli
from logreg_cli import FitError, inspect, train

NUMERIC = ["iris", "wdbc", "anes96", "endometrial", "mammography"]


@pytest.fixture
def known(reference):
    """A table's path and its recorded results."""
    files = json.loads((reference / "reference.json").read_text())["files"]
    return lambda name: (reference / f"{name}.tsv", files[f"{name}.tsv"])


@pytest.mark.parametrize("name", NUMERIC)
@pytest.mark.parametrize("solver", EXACT)
def test_ridge_objective(known, name, solver):
    path, facts = known(name)
    fit = train(path, solver=solver).fit
    assert fit.objective == pytest.approx(facts["l2_1"]["objective"], rel=1e-9)


@pytest.mark.parametrize("name", NUMERIC)
@pytest.mark.parametrize("solver", ["newton", "auto"])
def test_lasso_objective_and_zeros(known, name, solver):
    path, facts = known(name)
    model = train(path, l1=1, solver=solver)
    assert model.fit.objective == pytest.approx(facts["l1_1"]["objective"], rel=1e-9)
    assert np.count_nonzero(model.saved.weights[:, 1:]) == facts["l1_1"]["nonzero"]


@pytest.mark.parametrize(
    ("name", "solver"),
    [(n, s) for n in ("birthwt", "titanic_complete", "anes96", "mammography") for s in EXACT]
    + [("adult_complete", "auto")],
)
def test_maximum_likelihood_and_standard_errors(known, name, solver):
    path, facts = known(name)
    model, mle = train(path, l2=0, solver=solver), facts["mle"]
    assert model.fit.log_likelihood == pytest.approx(mle["log_likelihood"], abs=1e-7)
    if model.positive_class:
        errors = {term["term"]: term["std_error"] for term in inspect(model)["terms"]}
        assert model.coefficients == pytest.approx(mle["coefficients"], rel=1e-6)
        assert errors == pytest.approx(mle["std_errors"], rel=1e-6)


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("iris", "partly"), ("wdbc", "completely"), ("endometrial", "partly separated by 'NV',")],
)
@pytest.mark.parametrize("solver", EXACT)
def test_separation(known, name, verdict, solver):
    with pytest.raises(FitError, match=verdict):
        train(known(name)[0], l2=0, solver=solver)


@pytest.mark.parametrize("solver", EXACT)
def test_firth(known, solver):
    path, facts = known("endometrial")
    model, firth = train(path, firth=True, solver=solver), facts["mle"]["firth"]
    assert model.coefficients == pytest.approx(firth["coefficients"], rel=1e-6)
    assert model.fit.log_likelihood == pytest.approx(firth["log_likelihood"], abs=1e-6)
    assert model.fit.objective == pytest.approx(-firth["penalized_log_likelihood"], abs=1e-8)


@pytest.mark.parametrize("name", ["titanic", "adult"])
def test_raw_table_with_no_flags_on_the_peers_folds(known, name):
    path, facts = known(name)
    header, *lines = path.read_text().splitlines(keepends=True)
    labels = pd.read_csv(path, sep="\t", quoting=3)[facts["label"]]
    losses = []
    for split in StratifiedKFold(5, shuffle=True, random_state=0).split(lines, labels):
        for file, rows in zip(("train.tsv", "test.tsv"), split, strict=True):
            with open(file, "w") as out:
                out.writelines([header, *(lines[row] for row in rows)])
        losses.append(train("train.tsv", test="test.tsv").training.test["log_loss"])
    assert np.mean(losses) <= 1.02 * facts["sklearn_cv"]["log_loss"]


def test_original_horse_colic(reference):
    model = train(reference / "horse-colic.data", target="23", ignore="3,24,25,26,27,28")
    assert (model.classes, model.fit.rows, model.fit.converged) == (["1", "2", "3"], 299, True)


def as_r_names_it(name):
    """Less the marks that the two put between a column and its level."""
    name = re.sub(r"I\((.*)\)", r"\1", name).replace("(Intercept)", "intercept")
    return name.replace("ns(", "spline(").replace("=", "").replace("yes", "")


@pytest.mark.parametrize("name", ["nhefs", "mroz", "esoph", "menarche", "ohio", "ces11"])
def test_a_whole_analysis_is_that_of_r(reference, name):
    path = reference / "models" / f"{name}.tsv"
    theirs = json.loads(path.with_name("models.json").read_text())[name]
    flags = theirs["flags"]
    settings = {flag[2:]: value for flag, value in zip(flags[::2], flags[1::2], strict=True)}
    model = train(path, l2=0, **settings)
    ours = logreg_cli.inspect(model, path, margins=True)

    def compare(expected, key, figure):
        found = {as_r_names_it(term): value for term, value in by_term(ours[key], figure).items()}
        for term, value in expected.items():
            term = re.sub(r", 3\)(\d)", r")[\1]", as_r_names_it(term))
            assert found[term] == pytest.approx(value, rel=1e-6), term

    assert ours["log_likelihood"] == pytest.approx(theirs["log_likelihood"], abs=1e-7)
    compare(theirs["coefficients"], "terms", "coefficient")
    compare(theirs["std_errors"], "terms", "std_error")
    for part, key in (("likelihood_ratio", "tests"), ("margins", "margins")):
        for term, figures in theirs.get(part, {}).items():
            for figure, value in figures.items():
                compare({term: value}, key, figure)
    if "likelihood_ratio" in theirs:  # R has no test of a polynomial as a whole
        assert len(ours["tests"]) == len(theirs["likelihood_ratio"]) + (name == "nhefs")
    rows = theirs["first_rows"]
    assert model.predict_proba(path)[:5, 1] == pytest.approx(rows["p"], rel=1e-6)
    ends = np.transpose([rows["low"], rows["high"]])
    assert model.predict_interval(path)[:5, 1] == pytest.approx(ends, rel=1e-6)


def test_firth_has_the_profile_interval_of_heinze_and_schemper(known):
    terms = inspect(train(known("endometrial")[0], firth=True))["terms"]
    (nv,) = (term for term in terms if term["term"] == "NV")
    assert round(nv["p_value"], 6) == 0.009124
    assert (round(nv["odds_ratio_ci_low"], 3), round(nv["odds_ratio_ci_high"])) == (1.840, 2578)
