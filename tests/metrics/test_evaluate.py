"""`evaluate` against a baseline, by segment, and with another label."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from drawn import saved, table, with_gaps
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from logreg_cli import DataError, UsageError, train
from logreg_cli.jobs.evaluate import run_evaluation
from logreg_cli.metrics.delong import paired_p_value
from logreg_cli.metrics.measures import METRICS
from logreg_cli.options.config import resolve
from logreg_cli.runtime.memory import Memory


def compared(new, old, data, **settings):
    return run_evaluation(new.saved, resolve("evaluate", data, None, settings), False, old.saved)


def metrics_of(result):
    return {name: result[name] for name in ("rows", *METRICS)}


def test_pima_as_in_r(reference):
    training, test = (reference / "models" / f"pima_{part}.tsv" for part in ("train", "test"))
    ours = compared(train(training, l2=0), train(training, l2=0, features="glu,bmi"), test)
    expected = {
        "auc": 0.8658823,
        "calibration_slope": 0.9533819,
        "calibration_intercept": -0.0646080,
        "specificity": 0.8968610,
        "auc_p_value": 0.016792,
    }
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def delong(new, old, y):
    """The difference and its p-value, from every pair of a positive and a negative row."""
    wins = [np.sign(np.round(p[y == 1, None] - p[y == 0], 12)) / 2 for p in (new, old)]
    gaps = wins[0] - wins[1]
    variance = sum(gaps.mean(axis=a).var(ddof=1) / gaps.shape[1 - a] for a in (0, 1))
    return gaps.mean(), 2 * norm.sf(abs(gaps.mean()) / np.sqrt(variance))


@pytest.mark.parametrize("positive", [None, "0"])
def test_delong_under_ties_and_counts_with_other_columns(positive, small_blocks):
    frame = with_gaps(table(240, levels=[3]).round()).assign(n=np.arange(240) % 4)
    new = train(frame, target="y", features="x1,c0", weight="n")
    old = train(frame, target="y", features="x2", positive=positive)
    ours, rows = compared(new, old, saved(frame), positive=positive), frame.index.repeat(frame.n)
    p = (model.predict_proba(frame)[rows, 1] for model in (new, old))
    expected = delong(*p, frame.y[rows].to_numpy())
    assert (ours["auc_difference"], ours["auc_p_value"]) == pytest.approx(expected)


def test_delong_takes_trials_for_rows_and_equal_sampling_weights_for_none():
    frame = table(200).round().drop(columns="x0")
    new, old = train(frame), train(frame, features="x1")
    expected = compared(new, old, frame)["auc_p_value"]
    sampled = compared(new, old, frame.assign(w=7.5), weight="w")
    grouped = frame.groupby(["x1", "x2"]).y.agg(n="size", y="sum").reset_index()
    trials = compared(train(grouped, trials="n"), old, grouped)
    assert [sampled["auc_p_value"], trials["auc_p_value"]] == pytest.approx([expected] * 2)
    assert compared(new, new, frame)["auc_p_value"] == 1


@pytest.mark.parametrize("classes", [2, 3])
def test_the_tests_variance_is_the_jackknifes_under_sampling_weights(classes):
    frame = table(150, classes=classes).assign(w=np.random.default_rng(0).lognormal(0, 0.5, 150))
    new, old = (train(frame, target="y", features=own, weight="w") for own in ("x0,x1", "x2"))
    ours, y, w = compared(new, old, frame), frame.y.to_numpy(), frame.w.to_numpy()
    p, q = (model.predict_proba(frame).T for model in (new, old))
    gaps = (np.sign(p[..., None] - p[:, None]) - np.sign(q[..., None] - q[:, None])) / 2

    def difference(weight):
        sides = [(weight * (y == k), weight * (y != k)) for k in range(classes)]
        return np.mean([a @ gaps[k] @ b / a.sum() / b.sum() for k, (a, b) in enumerate(sides)])

    left_out = pd.Series([difference(w * (np.arange(150) != row)) for row in range(150)]).groupby(y)
    error = np.sqrt((left_out.size() - 1) @ left_out.var(ddof=0))
    assert ours["auc_difference"] == pytest.approx(difference(w))
    assert abs(difference(w)) / norm.isf(ours["auc_p_value"] / 2) == pytest.approx(error, rel=0.03)


def test_a_baseline_of_another_label_is_refused_unless_one_is_named():
    frame = table().assign(z=lambda own: own.y.to_numpy()[::-1])
    new, old = train(frame, target="y", ignore="z"), train(frame, target="z", ignore="y")
    with pytest.raises(DataError, match="reads other labels"):
        compared(new, old, frame)
    expected = old.evaluate(frame.assign(z=frame.y))["auc"]
    assert compared(new, old, frame, target="y")["baseline"]["auc"] == expected


@pytest.mark.parametrize(
    ("classes", "settings"), [(2, {}), (3, {"weight": "w"}), (2, {"positive": 0, "threshold": 0.3})]
)
def test_a_segment_is_as_its_rows_alone(classes, settings, small_blocks):
    frame = table(200, classes=classes)
    model, random = train(frame), np.random.default_rng(0)
    frame["w"] = random.lognormal(size=200)
    frame["sales region"] = random.choice(["North", "north ", "South", "", "?"], 200)
    whole = model.evaluate(saved(frame), by="Sales Region", **settings)
    assert metrics_of(whole) == metrics_of(model.evaluate(saved(frame), **settings))
    spellings = {"north": ["North", "north "], "south": ["South"], "(missing)": ["", "?"]}
    assert list(map(str.lower, whole["segments"])) == list(spellings)
    for name, segment in whole["segments"].items():
        alone = model.evaluate(
            frame[frame["sales region"].isin(spellings[name.lower()])], **settings
        )
        assert metrics_of(segment) == pytest.approx(metrics_of(alone))


@pytest.mark.parametrize("form", [saved, lambda frame: frame], ids=["file", "frame"])
def test_segments_of_a_number_feature_and_of_the_label(form, small_blocks):
    frame = table(120)
    frame.insert(0, "visits", np.resize([10, 2, 0, np.nan], 120))
    model = train(frame, na="0")
    result = model.evaluate(form(frame), by="visits")
    assert result["log_loss"] == pytest.approx(model.training.train["log_loss"])
    rows = [(name.removesuffix(".0"), own["rows"]) for name, own in result["segments"].items()]
    assert rows == [("2", 30), ("10", 30), ("(missing)", 60)]
    by_label = model.evaluate(form(frame), by="y")["segments"]
    assert [own["rows"] for own in by_label.values()] == list(np.bincount(frame.y))


def test_past_the_memory_for_exact_scores_the_figures_are_close(monkeypatch, small_blocks):
    frame = table(600).assign(shop=np.arange(600) % 3)
    new, old = (train(frame, target="y", features=own) for own in ("x0,x1,x2", "x0,x1"))
    exact = compared(new, old, saved(frame), by="shop")
    monkeypatch.setattr(Memory, "exact_scores", lambda *_: 300)
    rough = compared(new, old, saved(frame), by="shop")
    assert "auc_p_value" in rough["approximate"]
    scores = [norm.isf(own["auc_p_value"] / 2) for own in (rough, exact)]
    assert scores[0] == pytest.approx(scores[1], rel=0.05)
    for name, own in rough["segments"].items():
        assert "auc" in own["approximate"]
        assert own["auc"] == pytest.approx(exact["segments"][name]["auc"], abs=5e-3)


def test_two_models_may_cut_the_rows_in_different_places():
    random = np.random.default_rng(0)
    new, old = (np.array([np.arange(50) % 2, np.ones(50), random.random(50)]) for _ in range(2))
    whole = paired_p_value(2, [new], [old], 2, False)
    pieces = np.hsplit(new, [0, 7, 30]), np.hsplit(old, [20, 20, 21, 45])
    assert 0.01 < whole == pytest.approx(paired_p_value(2, *pieces, 2, False))


def test_settings_that_cannot_be_met():
    model = train(frame := table())
    for settings, message in [
        ({"by": "x0"}, "limit of 250 segments"),
        ({"by": "region"}, "--by: the data has no column 'region'"),
        ({"target": "x1"}, "is a feature of the model"),
    ]:
        with pytest.raises(UsageError, match=message):
            model.evaluate(frame, **settings)
    with pytest.raises(DataError, match="nothing to score"):
        model.evaluate(frame.assign(y=np.nan, g=1), by="g")
    with pytest.raises(DataError, match="not every file has the column 'g'"):
        model.evaluate([saved(frame.assign(g=1), "a.tsv"), saved(frame, "b.tsv")], by="g")
    with pytest.raises(UsageError, match="--gains needs two classes"):
        train("iris").evaluate("iris", gains=True)
    with pytest.raises(UsageError, match="train does not take the setting 'by'"):
        train(frame, by="x0")


def test_gates_apply_to_every_segment_that_can_be_judged(logreg):
    frame = table(300, signal=4)
    (new := train(frame)).save("m")
    (old := train(frame, features="x0")).save("old")
    frame["shop"] = np.where(frame.index < 30, "turned", "usual")
    frame.loc[:29, "y"] = 1 - frame.y
    frame.loc[(frame.index > 280) & (frame.y == 0), "shop"] = "quiet"
    gates = "--require", "auc>=0.7,auc_p_value<=1", "--baseline", "old", "--max-drop", "auc=1"
    result = logreg.json("evaluate", "m", saved(frame), "--by", "shop", *gates, code=1)
    assert [(gate.get("segment"), gate["passed"]) for gate in result["gates"]] == [
        *[(None, True)] * 3,
        ("turned", False),
        ("usual", True),
        ("turned", True),
        ("usual", True),
    ]
    aucs = [roc_auc_score(frame.y[:30], m.predict_proba(frame[:30])[:, 1]) for m in (old, new)]
    assert result["gates"][-2]["value"] == pytest.approx(aucs[0] - aucs[1])
    assert "The gate on auc skips 'quiet'" in result["warnings"][0]
    shown = logreg("evaluate", "m", "table.tsv", "--by", "shop", "--gains", *gates, code=1).stdout
    assert all(text in shown for text in ("shop=turned: auc >= 0.7", "DeLong", "100.0%"))


def test_another_column_can_be_the_label():
    frame = table()
    model, later = train(frame, na="y=9"), frame.y.to_numpy()[::-1].copy()
    later[:5] = 9
    with pytest.warns(match="Dropped 5 rows"):
        expected = model.evaluate(frame.assign(y=later))
        for data in (frame.assign(z=later), saved(frame.drop(columns="y").assign(z=later))):
            assert model.evaluate(data, target="z") == expected


def test_one_config_serves_training_and_evaluation(logreg):
    frame = table().assign(shop=np.arange(300) % 2)[["y", "x0", "x1", "shop"]]
    Path("c.yaml").write_text("target: 1\nby: shop\ngains: yes\nthreshold: {recall: 0.8}\n")
    model = train(saved(frame), config="c.yaml")
    model.save("m")
    result = logreg.json("evaluate", "m", saved(frame.iloc[:, ::-1], "new.tsv"), "-c", "c.yaml")
    assert metrics_of(result) == pytest.approx(metrics_of(model.training.train))
    assert (list(result["segments"]), len(result["gains"])) == (["0", "1"], 10)
    assert model.saved.settings == {"target": "1", "threshold": "recall=0.8"}
