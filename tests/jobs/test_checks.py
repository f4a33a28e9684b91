"""Leaks, copies and useless models are noticed, and healthy tables are left in peace."""

import re

import numpy as np
import pandas as pd
import pytest
from drawn import saved, table, with_gaps
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.metrics import log_loss, roc_auc_score

from logreg_cli import multitest, train

LEAK, COPIES, WORSE = "all but decides", "exact copies", "worse than a constant"
FRAME = with_gaps(table(400, numbers=5, levels=[4]))


def found(result, kind):
    notes = result["warnings"] if isinstance(result, dict) else result.training.warnings
    return [note for note in notes if kind in note]


def leaks(y, seed=0):
    random = np.random.default_rng(seed)
    noisy = np.where(np.arange(len(y)) % 100 == 0, np.roll(y, 1), y)
    return {
        "number": (y + 1) % (y.max() + 1) + random.normal(0, 0.15, len(y)),
        "category": [f"{label}{random.choice(['a', 'b'])}" for label in noisy],
        "codes": noisy + (y.max() + 1) * random.integers(3, size=len(y)),
        "gaps": np.where(noisy == 0, np.nan, noisy + random.normal(0, 0.15, len(y))),
    }


@given(st.integers(0, 99), st.integers(2, 4), st.sampled_from(list(leaks(FRAME["y"]))))
def test_a_noisy_copy_of_the_label_is_named(seed, classes, kind):
    frame = table(600, classes=classes, seed=seed, signal=0.5)
    model = train(frame.assign(after=leaks(frame["y"], seed)[kind]), target="y")
    (note,) = found(model, LEAK)
    assert note.startswith("'after' all but")
    assert note.endswith("--ignore 'after'.")


def test_a_leak_of_a_rare_class_is_found_in_a_sorted_file_of_many_blocks(small_blocks):
    y = (np.arange(3000) >= 2970).astype(int)
    frame = pd.DataFrame(
        {"row_of": np.arange(3000) % 7, "closed": np.where(y, 5.0, np.nan), "y": y}
    )
    assert "'closed'" in found(train(saved(frame), missing_indicator=True), LEAK)[0]


def test_a_leak_is_judged_by_the_people_that_rows_count():
    counts = pd.DataFrame({"a": list("uuvv"), "n": [500, 2, 3, 400], "y": [0, 1, 0, 1]})
    assert "99%" in found(train(counts, weight="n"), LEAK)[0]
    assert not found(train(counts.assign(n=[500, 90, 80, 400]), weight="n"), LEAK)
    trials = pd.DataFrame({"a": list("uv"), "n": [502, 403], "y": [2, 400]})
    assert found(multitest(trials, trials="n", runs=1), LEAK)


def test_an_ignored_leak_is_no_news():
    frame = FRAME.assign(after=FRAME["y"])
    assert not train(frame, target="y", ignore="after").training.warnings


def few_categories(rule):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.choice(list("abc"), (300, 4)), columns=list("pqrs"))
    return frame.assign(y=(frame == "a").sum(axis=1) + random.normal(0, rule, 300) > 1.5)


@pytest.mark.parametrize(
    "frame",
    [
        *(load(as_frame=True).frame for load in (load_iris, load_breast_cancer, load_wine)),
        few_categories(0),
        few_categories(0.7),
        FRAME,
    ],
)
def test_healthy_tables_get_no_notice(frame):
    assert not train(frame, holdout=0.25).training.warnings
    assert not multitest(frame, runs=1)["warnings"]


@pytest.mark.parametrize("settings", [{}, {"terms": "spline(x0)", "impute": "model"}])
def test_copies_in_a_test_file_are_counted_and_the_rest_is_scored(settings, small_blocks):
    fresh = FRAME[300:]
    test = saved(pd.concat([fresh, FRAME[:30]]).iloc[:, ::-1], "test.tsv")
    model = train(saved(FRAME[:300]), test=test, **settings)
    (note,) = found(model, COPIES)
    p = model.predict_proba(fresh)[:, 1]
    assert note.startswith("30 of 130 test rows")
    assert (
        f"{np.mean((p > 0.5) != fresh['y']):.4f} and the AUC {roc_auc_score(fresh['y'], p):.4f}"
        in note
    )
    assert found(multitest("table.tsv", test=test, runs=2, **settings), COPIES) == [note]


def test_the_training_file_as_its_own_test_leaves_nothing():
    assert "400 of 400" in found(train(FRAME, test=FRAME), "None is left")[0]


def test_copies_across_a_split_are_found_unless_a_group_keeps_them_together():
    frame = pd.concat([FRAME.assign(source=range(400))] * 2)
    for job, settings in [(train, {"holdout": 0.25}), (multitest, {"runs": 1})]:
        assert found(job(frame, target="y", ignore="source", **settings), COPIES)
        assert not found(job(frame, target="y", group="source", **settings), COPIES)


def test_the_people_of_one_count_are_no_copies():
    assert not train(FRAME.assign(n=3), target="y", weight="n", holdout=0.25).training.warnings


def test_copies_of_texts_and_of_sparse_rows_are_found():
    random = np.random.default_rng(0)
    x, y = (
        sparse.random_array((200, 300), density=0.05, random_state=random).tocsr(),
        np.arange(200) % 2,
    )
    texts = pd.DataFrame({"t": [" ".join(f"w{i}" for i in x[[r]].indices) for r in range(200)]})
    twice = np.r_[0:200, 0:60]
    for rows, settings in [(x, {}), (texts.to_numpy(), {"terms": "words(1)", "l2": 1})]:
        assert found(train(rows[twice], y[twice], holdout=0.25, **settings), COPIES)
        assert not found(train(rows, y, holdout=0.25, **settings), COPIES)


def test_of_very_many_rows_a_share_is_compared(monkeypatch):
    monkeypatch.setattr("logreg_cli.jobs.copies._MOST_KEYS", 500)
    frame = table(3000)
    (note,) = found(train(frame[:2000], test=frame[1500:]), COPIES)
    copies, rows = re.match(r"About (\d+) of ([\d,]+)", note).groups()
    assert (int(copies), int(rows.replace(",", ""))) == approx((500, 1500), rel=0.2)


def test_a_model_that_is_worse_than_a_constant_is_noticed():
    flipped = FRAME.assign(y=1 - FRAME["y"])
    model = train(FRAME, test=flipped)
    constant = log_loss(flipped["y"], np.full(400, FRAME["y"].mean()))
    assert f"{model.training.test['log_loss']:.4f} against {constant:.4f}" in found(model, WORSE)[0]
    assert found(multitest(table(80, numbers=30, signal=0), runs=2), WORSE)


def test_class_weights_alone_do_not_make_a_model_worse():
    weights = {"class_weight": {"0": 1, "1": 30}}
    assert not found(train(FRAME, holdout=0.25, **weights), WORSE)
    assert "AUC" in found(train(FRAME, test=FRAME.assign(y=1 - FRAME["y"]), **weights), WORSE)[0]
