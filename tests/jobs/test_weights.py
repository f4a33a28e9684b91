"""Counts are so many rows, and sampling weights are not."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from drawn import design, table
from scipy.special import expit

from logreg_cli import UsageError, inspect, multitest, train
from logreg_cli.jobs.loading import load_task
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.workspace import open_workspace
from logreg_cli.table.splits import folds

COUNTS, SURVEY = (
    Path(__file__).with_name("cases") / n for n in ("grouped-counts-folds", "survey-weights")
)


def column(model, key):
    return np.array([term[key] for term in inspect(model)["terms"]])


def test_a_table_of_counts_is_validated_and_tuned_as_its_people_would_be():
    expected = json.loads((COUNTS / "expected.json").read_text())
    path, slope = COUNTS / "counts.csv", expected["coefficients"]["discount"]
    for penalty in ("l1", "l2"):
        model = train(path, weight="count", **{penalty: "auto"})
        assert model.coefficients["discount"] == pytest.approx(slope, rel=0.05)
    for split in ({}, {"holdout": 0.3}):
        (result,) = multitest(path, weight="count", **split)["results"]
        assert result["mean_auc"] == pytest.approx(expected["sklearn_cv_auc"], abs=0.01)
    by_count, by_person = (
        multitest(data, runs=40, holdout=0.3, **given)["results"][0]["std_error_rate"]
        for data, given in ((path, {"weight": "count"}), (COUNTS / "clean.tsv", {}))
    )
    assert by_count == pytest.approx(by_person, rel=0.4)


@pytest.mark.parametrize("largest", [4, 10**4, 10**11])
def test_each_counted_person_is_held_out_once(largest, monkeypatch):
    monkeypatch.setattr("logreg_cli.readers.piece._LEAST_ROWS", 7)
    monkeypatch.setattr("logreg_cli.readers.piece.PIECE_CELLS", 1)
    counts = np.random.default_rng(0).integers(1, largest, 30)
    frame = pd.DataFrame({"x": np.arange(30) // 3 + 0.5, "n": counts, "y": np.arange(30) % 3})

    def by_row(rows):
        return rows.sum(
            lambda r: np.bincount(3 * r.numbers[0].astype(int) + r.y, r.weight, 30) + 0.0
        )

    with open_workspace(settings := Settings(weight="n")) as workspace:
        splits = list(folds(load_task([frame], settings, workspace).table, 5, seed=0))
        held = np.array([by_row(held_out) for _, held_out in splits])
        assert all(
            (by_row(own.rows) + out == counts).all()
            for (own, _), out in zip(splits, held, strict=True)
        )
    assert (held.sum(axis=0) == counts).all()
    assert np.ptp(held.sum(axis=1)) <= max(1, 1e-4 * counts.sum() * (largest > 10**9))


def test_survey_weights_get_sandwich_errors(logreg):
    expected = json.loads((SURVEY / "expected.json").read_text())
    report = logreg("train", SURVEY / "survey.csv", "--weight", "wt", "--l2", 0, "-o", "m").stdout
    result = logreg.json("inspect", "m")
    errors = np.array([*expected["sandwich_errors"].values()]) * (400 / 399) ** 0.5
    assert [term["std_error"] for term in result["terms"]] == pytest.approx(errors)
    assert (result["se"], result["aic"], result["terms"][2]["p_value"] > 0.1) == (
        "robust",
        None,
        True,
    )
    low, high = logreg.json("evaluate", "m", SURVEY / "survey.csv")["auc_ci"]
    assert high - low > 0.1
    pages = [
        logreg(*command).stdout
        for command in (["inspect", "m"], ["evaluate", "m", SURVEY / "survey.csv"])
    ]
    assert all("as sampling weights" in page for page in (report, *pages))


def test_the_sandwich_of_many_classes_is_statsmodels():
    frame = table(400, levels=(3,), classes=3)
    x = sm.add_constant(design(frame, scale=False, drop_first=True).to_numpy())
    theirs = sm.MNLogit(frame.y.to_numpy(), x).fit(disp=0, tol=1e-12, cov_type="HC0")
    model = train(frame.assign(w=0.5), target="y", weight="w", l2=0)
    assert column(model, "std_error") == pytest.approx(theirs.bse.T.ravel() * (400 / 399) ** 0.5)


@pytest.mark.parametrize("given", [{}, {"l1": 2}, {"l2": "auto", "holdout": 0.2}], ids=str)
def test_the_scale_of_sampling_weights_changes_nothing(given):
    frame, w = table(levels=(3,)), np.random.default_rng(0).integers(1, 9, 300)
    whole, summing_to_one = (
        train(frame.assign(w=own), target="y", weight="w", weight_kind=kind, **given)
        for own, kind in ((1000 * w, "sampling"), (w / w.sum(), None))
    )
    assert summing_to_one.coefficients == pytest.approx(whole.coefficients, abs=1e-8)
    assert summing_to_one.training.train["auc_ci"] == pytest.approx(whole.training.train["auc_ci"])
    assert whole.fit.total_weight == pytest.approx(whole.fit.rows)


def test_intervals_under_sampling_weights_cover_the_truth():
    random = np.random.default_rng(0)

    def sample(rows):
        x = random.normal(size=rows)
        y = (random.random(rows) < expit(x)) * 1
        return pd.DataFrame({"x": x, "w": random.lognormal(8, 0.7, rows), "y": y})

    model = train(sample(2000), weight="w", l2=0)
    truth, covered = model.evaluate(sample(400_000)), []
    for _ in range(300):
        result = model.evaluate(frame := sample(500))
        slope = inspect(train(frame, weight="w", l2=0))["terms"][1]
        ends = [(result[f"{name}_ci"], truth[name]) for name in ("auc", "error_rate")]
        ends.append(((slope["ci_low"], slope["ci_high"]), 1))
        covered.append([low <= value <= high for (low, high), value in ends])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"weight_kind": "counts"}, "needs a column"),
        ({"trials": "n", "weight": "w"}, "sampling weights"),
    ],
)
def test_a_kind_of_weight_that_cannot_apply_is_refused(given, message):
    with pytest.raises(UsageError, match=message):
        train(table().assign(n=3, w=0.5), target="y", **given)


def test_class_weights_are_said_to_bend_the_probabilities(logreg):
    runs = [["train", "testSet", "--class-weight", "balanced", "-o", "m"], ["inspect", "m"]]
    runs += [[command, "m", "testSet"] for command in ("predict", "evaluate")]
    assert all("not the true rates" in logreg(*run).stderr for run in runs)
