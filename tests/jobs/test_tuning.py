"""Folds, and the penalties and thresholds that are chosen on them."""

from itertools import islice

import numpy as np
import pytest
from drawn import design, peer, saved, table
from sklearn.metrics import balanced_accuracy_score, f1_score, recall_score

from logreg_cli import FitError, load, multitest, train
from logreg_cli.jobs import tuning
from logreg_cli.table.splits import folds


@pytest.fixture
def dealt(monkeypatch):
    """For each fold that is made, the values of x0 in its training and its held-out rows."""
    splits = []

    def watched(*arguments, **options):
        for training, held_out in folds(*arguments, **options):
            parts = (
                rows.map(lambda r: r.columns(("x0",))[0]) for rows in (training.rows, held_out)
            )
            splits.append([np.concatenate(list(part)) for part in parts])
            yield training, held_out

    for module in ("multitest", "tuning"):
        monkeypatch.setattr(f"logreg_cli.jobs.{module}.folds", watched)
    return splits


def test_folds_are_stratified_across_the_blocks_of_a_sorted_file(dealt, small_blocks):
    frame = table(103, classes=3).round(9).sort_values("y")
    multitest(saved(frame), runs=1)
    counts = np.array([np.bincount(frame.y[frame.x0.isin(held)]) for _, held in dealt])
    assert sorted(np.concatenate([held for _, held in dealt])) == sorted(frame.x0)
    assert np.ptp(counts, axis=0).max() <= 1


def test_a_group_stays_in_one_fold_also_in_nested_tuning(dealt):
    frame = table(200).assign(patient=np.random.default_rng(0).integers(30, size=200))
    multitest(frame, target="y", group="patient", l2="auto", runs=1, folds=2)
    assert len(dealt) == 2 * (1 + 5)
    for split in dealt:
        training, held_out = (set(frame.patient[frame.x0.isin(rows)]) for rows in split)
        assert held_out and not training & held_out
    for inner in dealt[1:6]:
        assert sorted(np.concatenate(inner)) == sorted(dealt[0][0])


def test_each_run_has_its_own_repeatable_seed():
    first, again, other = (multitest(table(), runs=3, seed=seed) for seed in (0, 0, 1))
    assert first == again
    assert len({*first["results"][0]["log_losses"], *other["results"][0]["log_losses"]}) == 6


@pytest.mark.parametrize(
    ("penalty", "shape"),
    [("l2", {"numbers": 60, "signal": 0.4}), ("l2", {"signal": 40}), ("l1", {"numbers": 60})],
    ids=["noisy", "sharp", "lasso"],
)
def test_a_tuned_penalty_beats_the_default_on_new_rows(penalty, shape):
    frame = table(5200, **shape)
    if penalty == "l1":
        frame["y"] = (np.random.default_rng(0).logistic(size=5200) < 20 * frame.x0) * 1
    tuned, default = (train(frame[:200], **{penalty: value}) for value in ("auto", 1))
    assert (
        tuned.evaluate(frame[200:])["log_loss"] < 0.95 * default.evaluate(frame[200:])["log_loss"]
    )
    assert tuned.fit == train(frame[:200], **{penalty: getattr(tuned.fit, penalty)}).fit


def out_of_fold(frame, dealt, **settings):
    """Each row's probability from the model of the fold that held it out."""
    p = np.empty(len(frame))
    for _, held in dealt[:5]:
        own = frame.x0.isin(held)
        p[own] = train(frame[~own], **settings).predict_proba(frame[own])[:, 1]
    return p


def test_the_tuned_ridge_has_the_least_out_of_fold_loss(dealt):
    frame = table(150, 30, signal=0.7)
    chosen, losses = train(frame, l2="auto").fit.l2, []
    for factor in (10**-0.25, 1, 10**0.25):
        p = out_of_fold(frame, dealt, l2=chosen * factor)
        losses.append(-np.log(np.where(frame.y, p, 1 - p)).sum())
    assert np.argmin(losses) == 1


def test_luck_on_a_few_separable_rows_does_not_remove_the_penalty():
    frame = table(40, 1)
    frame["y"] = (frame.x0 > 0) * 1
    assert peer(design(frame), frame.y, l2=1e-4)[0] < 1
    assert train(frame, l2="auto").fit.l2 >= 0.01


@pytest.mark.parametrize(
    ("goal", "merit"), [("f1", f1_score), ("balanced", balanced_accuracy_score)]
)
def test_a_threshold_is_the_best_out_of_fold_and_is_used(goal, merit, dealt):
    frame = table(160, 10)
    frame = frame[(frame.y == 0) | (frame.index % 3 == 0)]
    model = train(frame, threshold=goal)
    p, cut = out_of_fold(frame, dealt), model.saved.threshold
    assert merit(frame.y, p > cut) == max(merit(frame.y, p >= other) for other in p[frame.y == 1])
    assert (model.predict(frame) == (model.predict_proba(frame)[:, 1] > cut)).all()


@pytest.mark.parametrize("settings", [{}, {"class_weight": "0=1,1=9"}])
def test_a_cost_is_that_of_the_rows_as_they_are(dealt, settings):
    frame = table(160)
    cut = train(frame, threshold="cost=3", **settings).saved.threshold
    p = out_of_fold(frame, dealt, **settings)
    costs = [np.where(frame.y, 3 * (p <= own), p > own).sum() for own in (cut, 0, *p)]
    assert costs[0] == min(costs)


def test_a_goal_is_met_by_the_rows_that_are_held_out_if_some_never_are(dealt, monkeypatch):
    every = tuning.folds
    monkeypatch.setattr(tuning, "folds", lambda *own, **more: islice(every(*own, **more), 3))
    frame = table(160)
    cut = train(frame, threshold="recall=0.8").saved.threshold
    held = frame.x0.isin(np.concatenate([own for _, own in dealt]))
    y, p = frame.y[held], out_of_fold(frame, dealt)[held]
    assert recall_score(y, p > cut) >= 0.8 > recall_score(y, p > p[p > cut].min())


def test_a_goal_is_saved_and_its_threshold_is_kept_on_resume():
    train(table(), threshold="Specificity = .90").save("m")
    first = load("m")
    for given in ({}, {"threshold": "specificity=0.9"}):
        assert train(table(), resume=first, **given).saved.threshold == first.saved.threshold != 0.5
    with pytest.raises(FitError, match="cannot be reached"):
        train(table(signal=0), threshold="precision=0.99")


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_nested_tuning_on_noise_reports_chance(penalty):
    frame = table(200, 500, signal=0, shared=0)
    (result,) = multitest(frame, runs=1, folds=2, **{penalty: "auto"})["results"]
    # Three standard errors of 200 guesses.
    assert result["mean_error_rate"] == pytest.approx(0.5, abs=0.11)
    assert result["mean_auc"] == pytest.approx(0.5, abs=0.13)
    assert result["mean_log_loss"] == pytest.approx(np.log(2), abs=0.05)


def test_a_class_of_one_row_does_not_stop_tuning():
    x = np.random.default_rng(0).normal(size=(200, 2))
    y = np.r_[2, x[1:, 0] > 0].astype(int)
    assert train(x, y, l2="auto").classes == ["0", "1", "2"]
