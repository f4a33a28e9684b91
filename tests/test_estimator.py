"""The scikit-learn classifier."""

import pickle
from dataclasses import fields

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import logreg_cli
from logreg_cli import DataError, FitError, UsageError
from logreg_cli.estimator import LogregClassifier
from logreg_cli.options.settings import COMMAND_SETTINGS, Settings

random = np.random.default_rng(0)
X = random.normal(size=(120, 3)) * [1, 5, 0.3] + [0, 10, 0]
Y = (X[:, 0] + random.logistic(size=120) > 0).astype(int)
THREE = np.digitize(X[:, 0] + X[:, 2] + random.logistic(size=120), [-1, 1])
COUNTS = random.integers(0, 4, 120)
COLUMNS = {
    "x": [None if i % 9 == 0 else value for i, value in enumerate(X[:, 0].tolist())],
    "y": X[:, 1].tolist(),
    "colour": [("red", "green", None, "blue")[i % 4] for i in range(120)],
}
FRAME = pd.DataFrame(COLUMNS)


def exact(**given):
    return LogisticRegression(solver="newton-cg", tol=1e-12, max_iter=1000, **given)


def test_scikit_learns_own_checks(monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    results = estimator_checks.check_estimator(LogregClassifier())
    assert {result["status"] for result in results} == {"passed"}
    estimator_checks.check_dataframe_column_names_consistency("logreg", LogregClassifier())


def test_every_setting_of_train_is_a_parameter():
    expected = {f.name: f.default for f in fields(Settings) if f.name in COMMAND_SETTINGS["train"]}
    assert LogregClassifier().get_params() == expected
    changed = clone(LogregClassifier(l2=3).set_params(terms=["log(y)"]))
    assert repr(changed) == "LogregClassifier(l2=3, terms=['log(y)'])"
    with pytest.raises(TypeError, match="'C'"):
        LogregClassifier(C=1)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.coo_matrix, pd.DataFrame])
@pytest.mark.parametrize("y", [Y, THREE])
@pytest.mark.parametrize("weight", [None, COUNTS, COUNTS / 3])
def test_the_fit_is_that_of_scikit_learn(form, y, weight):
    x = np.column_stack([X[:, :2], np.zeros(120), X[:, 2]])
    kind = None if weight is None else "counts"
    ours = LogregClassifier(scale=False, l2=2, weight_kind=kind).fit(form(x), y, weight)
    theirs = exact(C=0.5).fit(x, y, weight)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    for method in ("predict_proba", "predict_log_proba", "predict"):
        assert_allclose(getattr(ours, method)(form(x)), getattr(theirs, method)(x), atol=1e-6)
    scores = ours.decision_function(form(x * 1e3))  # far past where probabilities round to 0
    assert_allclose(scores, np.squeeze(x * 1e3 @ ours.coef_.T + ours.intercept_))


def test_class_weights_are_those_of_scikit_learn():
    for weights in ("balanced", {0: 1, 1: 4, 2: 2, 3: 9}):
        ours = LogregClassifier(l2=0, class_weight=weights).fit(X, THREE)
        theirs = exact(C=np.inf, class_weight=weights).fit(X, THREE)
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


SPELLINGS = [
    np.array(labels)
    for labels in (
        ["a", "A"], ["NA", "EU"], ["", "x"], ["10", "9"], ["1", "1.0"], [" a", "a"], ["?", "nan"],
        ["yes", "Yes."], ["01", "1"], [True, False], [-1, 1], [2.0, 1.0], [2**62 + 1, 2**62],
        ["true", "1"], [1e17, -0.0], ["1,5", "1.5"], ["NA", "n/a"], ["\u00e9", "e\u0301"],
    )
]  # fmt: skip


@pytest.mark.parametrize("labels", [*SPELLINGS, np.array([7, 3], "u1"), np.array(["b", "a"], "O")])
def test_classes_are_as_given_whatever_their_spelling(labels):
    y = labels[Y]
    expected = exact().fit(X, np.unique(y, return_inverse=True)[1])
    for form, positive in zip((np.asarray, pl.DataFrame), labels.tolist(), strict=True):
        ours = LogregClassifier(scale=False, positive=positive).fit(form(X), y)
        assert_array_equal(ours.classes_, np.unique(y), strict=True)
        assert_array_equal(ours.predict(form(X)), np.unique(y)[expected.predict(X)], strict=True)
        assert_allclose(ours.decision_function(form(X)), expected.decision_function(X), atol=1e-6)
        assert_allclose(ours.coef_, expected.coef_, atol=1e-6)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text("aA1. ?nN", max_size=3), min_size=3, max_size=3, unique=True))
def test_any_three_texts_are_three_classes(labels):
    y = np.array(labels, object)[THREE]
    ours = LogregClassifier(class_weight={labels[0]: 2}).fit(X, y)
    coded = LogregClassifier(class_weight={0: 2}).fit(X, THREE)
    assert_allclose(ours.predict_proba(X), coded.predict_proba(X)[:, np.argsort(labels)], atol=1e-7)


def test_the_threshold_is_for_the_positive_class():
    ours = LogregClassifier(positive=0, threshold=0.3).fit(X, Y)
    assert_array_equal(ours.predict(X) == 0, ours.predict_proba(X)[:, 0] > 0.3)


def test_a_class_of_no_weight_keeps_its_place():
    ours = LogregClassifier().fit(X, THREE, sample_weight=THREE != 1)
    without = LogregClassifier().fit(X[THREE != 1], THREE[THREE != 1])
    assert_allclose(ours.predict_proba(X), np.insert(without.predict_proba(X), 1, 0, axis=1))


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.DataFrame, dict, lambda _: FRAME.to_dict("records")]
)
def test_raw_columns_give_the_model_of_train(form):
    labels = pd.Series(np.array(["stay", "leave"])[Y], name="outcome")
    ours = LogregClassifier(terms="colour*y").fit(form(COLUMNS), labels, COUNTS)
    table = FRAME.assign(n=COUNTS, outcome=labels)
    expected = logreg_cli.train(table, terms="colour*y", weight="n")
    assert_allclose(ours.predict_proba(form(COLUMNS)), expected.predict_proba(FRAME))
    assert (ours.n_features_in_, list(ours.feature_names_in_)) == (3, list(COLUMNS))
    assert_allclose(ours.predict_proba(FRAME.iloc[1]), expected.predict_proba(FRAME[1:2]))
    assert not hasattr(ours, "coef_")
    ours.model_.save("model.json")
    assert_array_equal(logreg_cli.load("model.json").predict(FRAME), ours.predict(form(COLUMNS)))


def test_mixed_rows_and_a_feature_named_as_the_label():
    expected = LogregClassifier().fit(FRAME, Y).predict_proba(FRAME)
    rows = FRAME.to_numpy().tolist()
    assert_allclose(LogregClassifier().fit(rows, Y).predict_proba(rows), expected)


def test_successes_out_of_trials():
    table = pd.DataFrame({"x": X[:, 0], "n": COUNTS + 1})
    successes = np.random.default_rng(1).binomial(COUNTS + 1, 1 / (1 + np.exp(-X[:, 0])))
    ours = LogregClassifier(trials="n").fit(table, successes)
    expected = logreg_cli.train(table, successes, trials="n")
    assert_allclose(ours.predict_proba(table), expected.predict_proba(table))


def test_in_cross_validation_and_a_parallel_search():
    folds, labels = StratifiedKFold(3), pd.Series(Y, name="outcome")
    expected = [
        roc_auc_score(Y[b], logreg_cli.train(FRAME.iloc[a], labels[a], l2=5).scores(FRAME.iloc[b]))
        for a, b in folds.split(FRAME, Y)
    ]
    found = cross_val_score(LogregClassifier(l2=5), FRAME, Y, cv=folds, scoring="roc_auc")
    assert_allclose(found, expected)
    grid = {"l2": [5, 1e6], "impute": ["mean", "constant"]}
    search = GridSearchCV(LogregClassifier(), grid, cv=folds, scoring="roc_auc", n_jobs=2)
    assert search.fit(FRAME, Y).cv_results_["mean_test_score"][0] == pytest.approx(found.mean())


ONLY_Y = make_column_transformer((StandardScaler(), ["y"]))
TEXTS = [f"{'fine' if y else 'dull'} film number {i % 7}" for i, y in enumerate(THREE)]


@pytest.mark.parametrize(
    ("build", "data"),
    [
        (lambda last: make_pipeline(StandardScaler(), last), X),
        (
            lambda last: make_pipeline(clone(ONLY_Y), last),
            FRAME,
        ),
        (lambda last: make_pipeline(TfidfVectorizer(), last), TEXTS),
        (lambda last: CalibratedClassifierCV(last, cv=3), X),
        (lambda last: RFE(last, n_features_to_select=2), X),
    ],
)
def test_inside_other_estimators(build, data):
    ours, theirs = (build(last).fit(data, Y) for last in (LogregClassifier(scale=False), exact()))
    assert_allclose(ours.predict_proba(data), theirs.predict_proba(data), atol=1e-5)


@pytest.mark.parametrize("form", [list, pd.Series, np.array])
def test_one_column_of_texts(form):
    ours = LogregClassifier(terms="words(text)", l2=1).fit(form(TEXTS), THREE > 0)
    assert ours.predict(form(["so fine", "dull"])).tolist() == [True, False]


def test_a_pickle_does_not_grow_with_the_rows():
    few, many = (
        LogregClassifier(holdout=0.2).fit(np.tile(X, (n, 1)), np.tile(Y, n)) for n in (3, 300)
    )
    for small, large in ((few, many), (few.model_, many.model_)):
        large.predict(X)
        assert abs(len(pickle.dumps(large)) - len(pickle.dumps(small))) < 100
        assert b"Outcomes" not in pickle.dumps(large)
        assert_array_equal(pickle.loads(pickle.dumps(large)).predict(X), large.predict(X))
    assert many.model_.training.test["rows"] == 7200


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: LogregClassifier(l2=-1).fit(X, Y), UsageError, "at least 0"),
        (lambda: LogregClassifier(weight="y").fit(FRAME, Y, COUNTS), UsageError, "Choose one"),
        (lambda: LogregClassifier(positive=7).fit(X, Y), UsageError, "not a class"),
        (lambda: LogregClassifier().fit(X, Y, -COUNTS), DataError, "is no weight"),
        (lambda: LogregClassifier().fit(X * np.inf, Y), DataError, "row 1, column 'x1'"),
        (lambda: LogregClassifier(l2=0).fit(X, X[:, 0] > 0), FitError, "separat"),
    ],
)
def test_errors_are_value_errors_too(call, error, message):
    with pytest.raises(error, match=message) as caught:
        call()
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), ValueError)
