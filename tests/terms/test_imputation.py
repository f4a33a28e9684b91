"""Filling missing numbers: from training features alone, and the same way at prediction."""

import numpy as np
import pytest
from drawn import design, peer, table, with_gaps

from logreg_cli import load, multitest, train
from logreg_cli.table.splits import folds

STRATEGIES = ["mean", "constant", "drop", "similar", "model"]


@pytest.mark.parametrize(
    ("settings", "prepare"),
    [
        ({}, lambda frame: frame.fillna(frame.mean())),
        ({"fill": -3}, lambda frame: frame.fillna(-3)),
        ({"impute": "drop"}, lambda frame: frame.dropna()),
    ],
    ids=["mean", "constant", "drop"],
)
def test_simple_strategies_equal_preparing_by_hand(settings, prepare):
    frame = with_gaps(table())
    ready = prepare(frame)
    best = peer(design(ready), ready.y)[0]
    assert train(frame, **settings).fit.objective == pytest.approx(best, rel=1e-10)


def test_an_indicator_is_one_more_column():
    frame = with_gaps(table())
    ready = frame.fillna(frame.mean()).join(frame.filter(like="x").isna().add_suffix("gap") * 1.0)
    model = train(frame, missing_indicator=True)
    assert model.predict_proba(frame) == pytest.approx(peer(design(ready), frame.y)[1], abs=1e-7)


@pytest.mark.parametrize(("strategy", "bound"), [("similar", 0.5), ("model", 0.4)])
def test_other_columns_predict_a_gap(strategy, bound):
    """The best possible guess from five such columns misses by 0.34 deviations, the mean by 1."""
    whole = table(1500, 6, shared=3)
    truth, seen = (f.filter(like="x").to_numpy().T for f in (whole, with_gaps(whole)))
    filled = train(with_gaps(whole), impute=strategy).schema.imputer.fill(seen)
    misses = (filled - truth) / truth.std(axis=1, keepdims=True)
    assert not misses[~np.isnan(seen)].any()
    assert np.sqrt(np.mean(misses[np.isnan(seen)] ** 2)) < bound


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_label_plays_no_part(strategy):
    frame = with_gaps(table())
    shuffled = frame.assign(y=np.random.default_rng(0).permutation(frame.y))
    assert train(frame, impute=strategy).schema == train(shuffled, impute=strategy).schema


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_saved_model_scores_every_row_by_itself(strategy):
    frame = with_gaps(table(), share=0.3)
    frame.loc[0, ["x0", "x1", "x2"]] = np.nan
    model = train(frame, impute=strategy)
    model.save("model.json")
    together = model.predict_proba(frame)
    assert together.shape == (300, 2)
    assert load("model.json").predict_proba(frame[:7]) == pytest.approx(together[:7], abs=1e-12)


def test_a_heavy_row_is_not_saved_as_a_centre():
    frame = with_gaps(table(60)).assign(w=1000)
    frame.loc[0, ["x0", "x1", "x2"]] = [2, 20, 200]
    imputer = train(frame, target="y", weight="w", impute="similar").schema.imputer
    centres = np.array(imputer.matrix) * imputer.deviations + imputer.means
    assert not np.isclose(centres, [2, 20, 200]).all(axis=1).any()


@pytest.mark.parametrize("strategy", ["mean", "similar", "model"])
def test_each_fold_is_prepared_from_its_own_training_rows(strategy, monkeypatch):
    frame, held = with_gaps(table()), []
    frame["x3"] = np.random.default_rng(0).permutation(300) + 0.5  # tells the rows apart

    def watched(*arguments):
        for split in folds(*arguments):
            held.append(frame.x3.isin(split[1].block(0).columns(("x3",))[0]))
            yield split

    monkeypatch.setattr("logreg_cli.jobs.multitest.folds", watched)
    settings = {"target": "y", "impute": strategy}
    (result,) = multitest(frame, runs=1, **settings)["results"]
    sums = [train(frame[~own], **settings).evaluate(frame[own]).outcomes.loss for own in held]
    assert (sum(held) == 1).all()
    assert result["mean_log_loss"] == pytest.approx(sum(sums) / 300, rel=1e-9)
