"""What counts as missing, and what becomes of the rows that have a gap."""

import numpy as np
import pytest
from forms import ROWS, as_text, assert_same_fit, form, levels_of, people  # noqa: F401
from pytest import approx
from tables import both_parsers, notes  # noqa: F401

from logreg_cli import DataError, LogregWarning, UsageError, train

# ruff: noqa: F811 (fixtures are imported, and then named as arguments)


def filled(frame):
    frame = frame.astype(float)
    return frame.fillna(frame.mean())


def test_a_lone_dot_is_missing_in_numbers_and_labels(form):
    frame = people(a=[".", ".", "3", "8", ".", "1.5", "."])
    frame["y"] = frame.y.astype(str).mask(frame.index % 10 == 0, ".")
    model = train(form(frame), l2=0)
    assert_same_fit(model, filled(frame[frame.y != "."].replace(".", None)))
    assert "Dropped 12 rows with no label" in notes(model)
    assert model.evaluate(form(frame))["rows"] == ROWS - 12


@pytest.mark.parametrize("classes", [["<=50K", ">50K"], ["0", "1"]])
def test_new_labels_may_end_in_a_dot(form, classes):
    frame = people()
    frame["y"] = np.array(classes)[frame.y]
    model = train(frame)
    dotted = model.evaluate(form(frame.assign(y=frame.y + ".")))
    assert dotted["confusion"] == model.training.train["confusion"]
    with pytest.raises(DataError, match=r"'other\.' is not one of the model's classes"):
        model.evaluate(form(frame.assign(y="other.")))


@pytest.mark.parametrize("na", ["a=0", {"a": 0}, ["a=0,-1"]], ids=str)
def test_a_token_for_one_column_spares_the_others(form, na):
    frame = people(a=[0, 4, 9, 2, 7], b=[0, 1, 5])
    model = train(form(frame), l2=0, na=na)
    assert_same_fit(model, filled(frame.assign(a=frame.a.replace(0, None))))
    expected = model.predict_proba(people(2, a=[5.5], b=[0]))
    assert model.predict_proba(form(people(2, a=[0], b=[0]), "new")) == approx(expected)


def test_a_token_for_a_category_and_for_the_label(form):
    frame = people(a=["u", "v", "none"], b=["none", "w"])
    frame.loc[:4, "y"] = 9
    model = train(form(frame), na="a=none,y=9")
    assert (levels_of(model, "a"), levels_of(model, "b")) == (
        ["(missing)", "u", "v"],
        ["none", "w"],
    )
    assert model.fit.rows == model.evaluate(form(frame))["rows"] == ROWS - 5


@pytest.mark.parametrize(("na", "idle"), [("-99,4", "'-99'"), ("x=4", "'x=4'")])
def test_a_token_that_matches_nothing_is_pointed_out(form, na, idle):
    frame = people(a=[4, 5, 6])
    assert f"--na {idle} matched no cell" in notes(train(form(frame), na=na))
    with pytest.warns(LogregWarning, match=f"--na {idle} matched no cell"):
        train(frame).predict(form(frame), na=na)


def test_a_token_for_an_unknown_column_is_refused():
    with pytest.raises((UsageError, DataError), match="'sugar'"):
        train(people(), na="sugar=0")


@pytest.mark.parametrize("gap", [None, "NA", "?"])
def test_drop_gives_the_complete_cases(form, gap):
    frame = people(a=[1.5, None, 4, 2, 8, 3, 9], c=["u", "v", gap, "w", "u"], empty=[None])
    frame.loc[1, "c"] = "only beside a gap"
    complete = frame.drop(columns="empty").replace(["NA", "?"], None).dropna()
    model = train(form(frame), l2=0, impute="drop")
    assert_same_fit(model, complete.astype({"a": float}))
    assert f"Dropped {ROWS - len(complete)} rows with a missing value" in notes(model)


def test_drop_covers_the_columns_of_terms(form):
    frame = people(d=["2020-01-05", "2020-02-07", None], a=[1, 5, None, 9, 3])
    model = train(form(frame), impute="drop", terms="month(d), log(a)")
    assert model.fit.rows == len(frame.dropna())


@pytest.mark.parametrize("column", ["x", "c"])
@pytest.mark.parametrize("gap", [None, "NA"])
def test_a_blank_feature_is_pointed_out_and_strict_refuses_it(form, column, gap):
    frame = people(c=["u", "v"])
    model, blank = train(frame), form(frame.assign(**{column: gap}))
    with pytest.warns(LogregWarning, match=f"every row is blank in '{column}'"):
        model.predict(blank)
    with pytest.raises(DataError, match=f"'{column}'.*--strict"):
        model.predict(blank, strict=True)


def test_a_category_of_only_na_is_blank_unless_na_is_one_of_its_codes():
    new = people(c=["NA"])
    with pytest.raises(DataError, match="every row is blank in 'c'"):
        train(people(c=["u", "v", "w", None])).predict(new, strict=True)
    with pytest.raises(DataError, match="100% of rows are 'NA'"):  # as a level that has drifted
        train(people(c=["EU", "NA", "SA"])).predict(new, strict=True)


def test_strict_accepts_a_gap_that_training_often_had(form):
    model = train(people(a=[1, None, 3]))
    assert len(model.predict(form(people(2, a=[None])), strict=True)) == 2


def test_a_weight_may_be_a_feature_too(form):
    frame = people(w=[1, 2, 5]).astype({"w": int})
    model = train(form(frame), l2=0, weight="w", features="w,x")
    assert_same_fit(model, frame, frame.w)
    assert model.evaluate(form(frame))["log_loss"] == approx(model.training.train["log_loss"])


@pytest.mark.parametrize("names", ["a", "a,x,y,z"])
def test_names_of_the_wrong_length_are_refused_in_new_data(both_parsers, names):
    frame = people(a=[1, 2, 4])
    frame.to_csv("bare.csv", header=False, index=False)
    with pytest.raises(UsageError, match=r"--names lists .* but bare.csv has 3"):
        train(frame).predict("bare.csv", names=names)


def test_folds_are_not_ignored_beside_a_holdout(logreg):
    assert (
        "--folds" in logreg("train", as_text(people()), "--folds=3", "--holdout=0.2", code=2).stderr
    )
