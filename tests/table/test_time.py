"""--order-by: what is trained on always lies before what is scored."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import polars as pl
import pytest
from drawn import saved, table
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from logreg_cli import DataError, UsageError, multitest, train
from logreg_cli.jobs.loading import load_task
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.workspace import open_workspace
from logreg_cli.table.splits import folds, holdout

BASE = table(240, numbers=2)
STEP = np.random.default_rng(0).permutation(240) // 10  # 24 moments of 10 rows, in no order
MONTH = pd.Series(pd.date_range("2022-01-01", periods=24, freq="MS")[STEP])
NOTATIONS = {
    "whole numbers": (STEP - 5, "13", "18"),
    "decimal commas": ([f"{step},5" for step in STEP], "18.5", "23.5"),
    "ISO dates": (MONTH.dt.strftime("%Y-%m-%d"), "2023-07-01", "2023-12-01"),
    "day first": (MONTH.dt.strftime("15/%m/%Y"), "2023-07-15", "2023-12-15"),
    "month names": (MONTH.dt.strftime("%b 2, %Y"), "2023-07-02", "2023-12-02"),
    "timestamps": (
        [f"2024-03-01T{step:02}:30:00Z" for step in STEP],
        "2024-03-01 18:30:00",
        "2024-03-01 23:30:00",
    ),
    "months": (MONTH.dt.strftime("%Y-%m"), "2023-07", "2023-12"),
    "named months": (MONTH.dt.strftime("%B %Y"), "2023-07", "2023-12"),
    "month before year": (MONTH.dt.strftime("%m/%Y"), "2023-07", "2023-12"),
    "dotted months": (MONTH.dt.strftime("%m.%Y"), "2023-07", "2023-12"),
    "quarters": ([f"{2020 + s // 4}Q{1 + s % 4}" for s in STEP], "2024Q3", "2025Q4"),
    "quarter before year": ([f"Q{1 + s % 4} {2020 + s // 4}" for s in STEP], "2024Q3", "2025Q4"),
    "weeks": ([f"2024-W{1 + s}" for s in STEP], "2024-W19", "2024-W24"),
}


def timed(moments=STEP, **columns):
    return BASE.assign(when=moments, **columns)[["when", *columns, *BASE]]


def peer(frame, past, later):
    fitted = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10))
    x, y = frame[["x0", "x1"]].to_numpy(), frame["y"].to_numpy()
    return y[later], fitted.fit(x[past], y[past]).predict_proba(x[later])[:, 1]


EXPECTED = log_loss(*peer(BASE, STEP < 18, STEP >= 18))


@pytest.mark.parametrize("notation", NOTATIONS)
@pytest.mark.parametrize("large", [False, True])
def test_a_holdout_takes_the_latest_rows_of_all_shards(notation, large, request):
    if large:
        request.getfixturevalue("small_blocks")
    moments, first, last = NOTATIONS[notation]
    frame = timed(moments)
    shards = [saved(frame[:100], "a.tsv"), saved(frame[100:].iloc[:, ::-1], "b.tsv")]
    model = train(shards, order_by="when", holdout=0.26)
    assert model.training.test["log_loss"] == approx(EXPECTED)
    assert model.training.held_out == {
        "column": "when",
        "first": first,
        "last": last,
        "new_in": None,
    }
    assert model.terms == ["x0", "x1"]
    assert len(model.predict(BASE[["x0", "x1"]])) == len(BASE)


@pytest.mark.parametrize(
    "frame",
    [
        timed(MONTH),
        timed(MONTH.dt.tz_localize("Asia/Tokyo")),
        timed(MONTH.dt.to_period("M")),
        timed(MONTH.dt.date),
        timed(pd.Categorical(STEP)),
        pl.from_pandas(timed(MONTH)),
    ],
)
def test_typed_columns_give_the_order(frame):
    assert train(frame, order_by="when", holdout=0.25).training.test["log_loss"] == approx(EXPECTED)


def test_the_order_of_day_and_month_may_show_only_late(small_blocks):
    frame = timed(MONTH.dt.strftime("01/%m/%Y"))
    with pytest.raises(DataError, match=r"line 2, column 'when'.*--day-first"):
        train(saved(frame), order_by="when", holdout=0.25)
    frame.loc[239, "when"] = MONTH[239].strftime("13/%m/%Y")
    model = train(saved(frame), order_by="when", holdout=0.25)
    assert model.training.test["log_loss"] == approx(EXPECTED)


def test_folds_are_those_of_scikit_learn_when_no_moment_repeats():
    order = np.random.default_rng(1).permutation(240)
    result, by_time = multitest(timed(order), order_by="when"), np.argsort(order)
    pairs = [peer(BASE, by_time[a], by_time[b]) for a, b in TimeSeriesSplit(5).split(order)]
    (own,) = result["results"]
    assert [fold["auc"] for fold in own["by_fold"]] == approx([roc_auc_score(*p) for p in pairs])
    assert own["mean_log_loss"] == approx(np.mean([log_loss(*p) for p in pairs]), rel=1e-5)
    assert [span["first"] for span in result["held_out"]] == ["40", "80", "120", "160", "200"]


@contextmanager
def loaded(frame, **settings):
    settings = Settings(order_by="when", features=("when", "row"), **settings)
    with open_workspace(settings) as workspace:
        yield load_task(
            [frame.assign(row=range(len(frame)), y=frame.pop("y"))], settings, workspace
        ).table


def positions(rows):
    return np.concatenate([*rows.map(lambda own: own.columns(("row",))[0])]).astype(int)


@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(0, 2), st.integers(0, 20)), min_size=30),
    st.integers(2, 6),
    st.booleans(),
    st.booleans(),
)
def test_no_moment_or_group_is_on_both_sides(rows, number, grouped, counted):
    rows = [(0, 0, 0), (0, 1, 0), (3, 2, 0), (13, 0, 99), *rows]
    when, y, group = np.array(rows).T
    frame = pd.DataFrame({"when": when, "g": group, "n": 1 + group % 3, "y": y})
    with loaded(frame, group="g" if grouped else None, weight="n" if counted else None) as whole:
        scored = []
        for training, held_out in folds(whole, number, 0):
            past, later = positions(training.rows), positions(held_out)
            assert set(past) == set(np.flatnonzero(when <= when[past].max()))
            assert when[past].max() < when[later].min()
            assert set(y[past]) == {0, 1, 2}
            assert not grouped or set(group[past]).isdisjoint(group[later])
            scored += later.tolist()
        assert len(scored) == len(set(scored))
        assert grouped or set(scored) == set(np.flatnonzero(when >= when[scored].min()))


def test_a_count_weighs_as_its_people_do():
    frame = pd.DataFrame({"when": [1, 1, 2, 3, 4, 4], "n": [1, 1, 1, 1, 2, 2], "y": [0, 1] * 3})
    with loaded(frame, weight="n") as whole:
        assert positions(holdout(whole, 0.5, 0)[1]).tolist() == [4, 5]


@pytest.mark.parametrize("tuning", [{"l2": "auto"}, {"l1": "auto"}, {"threshold": "f1"}])
def test_tuning_in_time_does_not_depend_on_the_seed(tuning):
    models = [train(timed(), order_by="when", seed=seed, **tuning) for seed in (0, 1)]
    assert len({(own.fit.l2, own.fit.l1, own.saved.threshold) for own in models}) == 1
    assert not models[0].training.warnings


def test_few_moments_give_fewer_folds_and_leave_room_for_tuning():
    frame = timed(STEP // 6)
    assert multitest(frame, order_by="when")["scored_on"].startswith("3 folds in time (the")
    spans = multitest(frame, order_by="when", l2="auto")["held_out"]
    assert [span["first"] for span in spans] == ["2", "3"]


def test_runs_are_repeated_only_if_a_seed_matters_or_they_are_asked_for():
    assert multitest(timed(), order_by="when")["runs"] == 1
    assert len(set(multitest(timed(), order_by="when", runs=3)["results"][0]["aucs"])) == 1
    shuffled = multitest(timed(), order_by="when", holdout=0.25, solver="sgd1", iters=3)
    assert len(set(shuffled["results"][0]["log_losses"])) == 10


@pytest.mark.parametrize("moments", [STEP, MONTH])
def test_auto_finds_no_trend_unless_the_column_is_named(moments):
    frame = timed(moments).assign(y=(STEP + 4 * BASE["y"] > 13).astype(int))
    assert "when" not in str(train(frame, order_by="when", terms="auto").terms)
    term = "when" if moments is STEP else "days(when)"
    model = train(frame, order_by="when", terms=term, holdout=0.25)
    assert (term in model.terms, model.training.test["rows"]) == (True, 60)


def test_the_column_can_be_a_category_too():
    model = train(
        saved(timed(STEP // 6)),
        order_by="when",
        features="when,x0",
        categorical="when",
        holdout=0.25,
    )
    assert [name for name in model.coefficients if "=" in name] == ["when=0", "when=1", "when=2"]


@pytest.mark.parametrize(
    ("notation", "cell", "complaint"),
    [
        ("whole numbers", "", "is missing"),
        ("ISO dates", "NA", "is missing"),
        ("quarters", "", "is missing"),
        ("whole numbers", "soon", "is not a number"),
        ("ISO dates", "2023-02-30", "is not a date"),
        ("months", "2023-13", "cannot be put in order"),
        ("months", "2023Q1", "cannot be put in order"),
    ],
)
def test_a_row_with_no_moment_is_named(notation, cell, complaint, small_blocks):
    frame = timed(NOTATIONS[notation][0]).astype({"when": str, "y": str})
    frame.loc[20, ["when", "y"]] = ""  # dropped anyway
    frame.loc[150, "when"] = cell
    with pytest.raises(DataError, match=f"line 152, column 'when': .*{complaint}"):
        train(saved(frame), order_by="when", holdout=0.25)


@pytest.mark.parametrize(
    ("frame", "settings", "message"),
    [
        (timed(["spring", "autumn"] * 120), {}, "'spring' cannot be put in order.*2024Q1"),
        (timed(7), {}, "have only 7, too few moments"),
        (timed().assign(y=(STEP == 23).astype(int)), {}, "class '1' first occurs at 23"),
        (timed(shop=np.arange(240) % 3), {"group": "shop"}, "every group of 'shop'"),
    ],
)
def test_what_cannot_be_split_in_time_is_refused(frame, settings, message):
    for job in ({"holdout": 0.25}, {"l2": "auto"}):
        with pytest.raises(DataError, match=message):
            train(frame, order_by="when", **settings, **job)


def test_later_rows_of_known_groups_are_set_aside_with_a_notice():
    model = train(timed(shop=STEP // 4), order_by="when", group="shop", holdout=0.25)
    assert (model.training.test["rows"], model.training.held_out["first"]) == (40, "20")
    assert model.training.warnings[0].startswith("Set aside 20 later rows")


def test_the_label_cannot_give_the_order():
    with pytest.raises(UsageError, match="cannot also be in --order-by"):
        train(timed(), order_by="y")


def test_an_order_that_splits_nothing_is_noticed():
    assert "no rows to split" in train(timed(), order_by="when").training.warnings[0]


def test_reports_name_the_span(logreg):
    name = saved(timed(MONTH))
    shown = logreg("train", name, "--order-by", "when", "--holdout", 0.25).stdout
    assert "when 2023-07-01 to 2023-12-01" in shown
    shown = logreg("multitest", name, "--order-by", "when").stdout
    assert "when 2022-05-01 to 2023-12-01" in shown
    assert "\n2023-09-01 " in shown
    assert "one is enough" in shown
