"""A split must not let a model recognise, in the test rows, what it was trained on."""

import numpy as np
import pandas as pd
import pytest

from logreg_cli import inspect, multitest, train


def visits(name="patient_id", seed=0):
    """Each of 100 people has their own features and a label by chance, in 15 shuffled rows."""
    random = np.random.default_rng(seed)
    person = random.permutation(np.repeat(np.arange(100), 15))
    frame = pd.DataFrame(random.normal(size=(100, 4))[person]).add_prefix("x")
    labels = random.integers(2, size=100)[person]
    return frame.assign(**{name: person}, noise=random.normal(size=1500), y=labels)


@pytest.mark.parametrize("settings", [{}, {"id": "patient_id"}], ids=str)
def test_a_persons_rows_stay_on_one_side(settings):
    found = multitest(visits(), terms="auto", runs=1, **settings)
    grouped = multitest(visits(), terms="auto", runs=1, group="patient_id")
    assert found["results"] == grouped["results"]
    assert found["results"][0]["mean_auc"] < 0.7  # three standard errors, for 100 people
    assert "'patient_id' repeats" in str(found["warnings"])


def test_errors_are_not_clustered_unasked_and_the_split_is_found_again():
    model = train(visits(), l2=0, holdout=0.3)
    assert model.fit.rows % 15 == 0
    assert inspect(model, visits())["se"] == "model"


@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        (visits("shop_id"), {}),
        (visits(), {"ignore": "patient_id"}),
        (visits().assign(patient_id=range(1500)), {}),
        (visits().assign(patient_id=[f"p{i}" if i % 3 else None for i in range(1500)]), {}),
    ],
    ids=["no person", "ignored", "no repeats", "only blanks repeat"],
)
def test_other_rows_are_split_freely(frame, settings):
    assert multitest(frame, runs=1, **settings)["scored_on"] == "5 stratified folds"


def test_whole_survey_weights_put_no_row_on_both_sides():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(300, 60))).add_prefix("x")
    frame = frame.assign(w=random.integers(800, 3000, 300), y=random.integers(2, size=300))
    model = train(frame, weight="w", holdout=0.3)
    assert (model.fit.rows, model.training.test["rows"]) == (210, 90)


def test_a_text_that_only_one_class_has_is_a_leak():
    frame = visits().drop(columns="patient_id")
    frame.insert(0, "reason", np.where(frame.y, "too dear for us", ""))
    (note,) = train(frame, terms="words(reason)", l2=1).training.warnings
    assert note.startswith("'reason' all but decides the label")


def test_the_latest_rows_are_checked_for_drift():
    frame = visits().drop(columns="patient_id").assign(day=range(1500))
    frame.loc[1200:, "noise"] *= 12
    notes = train(frame, target="y", order_by="day", holdout=0.2).training.warnings
    assert "Test rows: Column 'noise' has drifted" in "".join(notes)


def test_copies_are_found_where_folds_keep_other_columns():
    frame = visits().drop(columns=["patient_id", "noise"])[:300].assign(once=0.0)
    frame.loc[0, "once"] = 1  # constant in the training rows of one fold
    (note, *_) = multitest(frame, target="y", runs=1)["warnings"]
    assert "exact copies" in note
