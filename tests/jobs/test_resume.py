"""Online learning: a resumed model is close to one that saw all rows at once."""

import json
from pathlib import Path

import numpy as np
import pytest
from drawn import table

from logreg_cli import DataError, UsageError, load, train

CASES = Path(__file__).with_name("cases")
SOLVERS = ["auto", "lbfgs", "gd", "sgd0", "sgd1"]
BATCHES = {
    "equal parts": lambda f: [f[start::5] for start in range(5)],
    "small then large": lambda f: [f[:100], f[100:]],
    "one more row": lambda f: [f[:-1], f[-1:]],
    "one class only": lambda f: [f[:-60], f[-60:].query("y == 0")],
}


def in_turn(batches, **settings):
    model = train(batches[0], **settings)
    for batch in batches[1:]:
        model.save("model.json")
        model = train(batch, resume="model.json")
    return model


def distance(model, other, frame):
    return np.abs(model.predict_proba(frame) - other.predict_proba(frame)).mean()


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("split", BATCHES)
def test_close_to_a_fit_on_all_rows(solver, classes, split):
    frame = table(1000, levels=(3,), classes=classes)
    batches = BATCHES[split](frame)
    whole = train(frame.loc[np.concatenate([batch.index for batch in batches])])
    # The fit on all rows is itself about 0.025 from the true probabilities.
    assert distance(in_turn(batches, solver=solver), whole, frame) < 0.015


@pytest.mark.parametrize("penalty", [{"l2": 0}, {"l2": 100}, {"l1": 15}], ids=str)
def test_the_penalty_is_borne_once(penalty):
    frame = table(2000, 6, shared=0)
    model = in_turn([frame[start::10] for start in range(10)], **penalty)
    assert distance(model, train(frame, **penalty), frame) < 0.015


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("l2", [0, 1])
def test_a_new_level_is_learned(solver, l2):
    frame = table(1200, levels=(3,))
    new = (frame.index >= 600) & (frame.index % 3 == 0)
    frame.loc[new, ["c0", "y"]] = "fresh", 0
    frame.loc[new & (frame.index % 5 > 0), "y"] = 1
    model = in_turn([frame[:600], frame[600:]], solver=solver, l2=l2)
    model.save("model.json")
    assert distance(load("model.json"), train(frame, l2=l2), frame[new]) < 0.03
    assert "Column 'c0': learned the new levels 'fresh'." in model.training.warnings
    assert model.schema.categories[0].shares[-1] == pytest.approx(new.mean())


def test_with_a_given_step_two_batches_are_one_pass():
    frame = table(levels=(3,))
    model = in_turn([frame[:100], frame[100:]], config="book-sgd0")
    assert model.coefficients == pytest.approx(train(frame, config="book-sgd0").coefficients)


def test_settings_carry_over_unless_they_are_given():
    frame = table()
    first = train(frame[:200], solver="sgd1", iters=7, l2="auto", threshold="f1")
    second = train(frame[200:], resume=first)
    assert (second.fit.solver, second.fit.iterations, second.fit.l2) == ("sgd1", 7, first.fit.l2)
    assert (second.saved.threshold, second.fit.total_weight) == (first.saved.threshold, 300)
    third = train(frame[200:], resume=first, solver="newton", l2=2)
    assert (third.fit.solver, third.fit.l2, third.fit.converged) == ("newton", 2, True)


@pytest.mark.parametrize("change", [{"intercept": False}, {"impute": "model"}, {"l2": "auto"}])
def test_what_cannot_change_is_named(change):
    with pytest.raises(UsageError, match=f"--{next(iter(change))}"):
        train(table(seed=1), resume=train(table()), **change)


def test_a_new_class_is_refused():
    with pytest.raises(DataError, match="'2' is not one of the model's classes"):
        train(table(classes=3), resume=train(table()))


def test_correlated_columns_end_within_five_percent_of_one_fit():
    days = sorted((CASES / "resume-correlated").glob("day*.csv"))
    expected = json.loads((CASES / "resume-correlated" / "expected.json").read_text())
    *_, bill1, bill2, age = in_turn(days, l2=0).coefficients.values()
    assert [bill1, bill2, age] == pytest.approx([*expected["coefficients"].values()][1:], rel=0.05)
    whole = train(CASES / "resume-correlated" / "clean.tsv")
    assert in_turn(days).coefficients == pytest.approx(whole.coefficients, rel=0.05, abs=0.01)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ({"rows": 60_000, "numbers": 8, "levels": (30,), "shared": 6}, {}),  # from a sample
        ({"rows": 6000, "numbers": 6, "classes": 4, "shared": 4}, {"l2": 0}),
        ({"rows": 6000, "numbers": 8, "shared": 4}, {"l1": 10}),
        ({"rows": 6000, "numbers": 4, "shared": 4}, {"scale": False, "intercept": False}),
    ],
    ids=["long", "classes", "lasso", "unscaled"],
)
def test_the_curvature_is_kept_whole(shape, settings):
    frame = table(**shape)
    model, whole = in_turn([frame[i::4] for i in range(4)], **settings), train(frame, **settings)
    deviations = whole.schema.slots.deviations[1:]
    gap, size = (
        w[:, 1:] * deviations
        for w in (model.saved.weights - whole.saved.weights, whole.saved.weights)
    )
    assert np.linalg.norm(gap) < 0.05 * np.linalg.norm(size)


def test_a_column_that_was_constant_is_learned():
    months = [CASES / "resume-constant" / f"{name}.csv" for name in ("january", "february")]
    test = CASES / "resume-constant" / "test.csv"
    model = in_turn(months)
    assert model.evaluate(test)["auc"] == pytest.approx(
        train(months).evaluate(test)["auc"], abs=1e-3
    )
    assert model.schema.columns.left_out == {}


@pytest.mark.parametrize(
    "settings", [{}, {"l2": 0}, {"impute": "model", "missing_indicator": True}], ids=str
)
@pytest.mark.parametrize(
    ("name", "value"), [("x1", 3.0), ("x1", np.nan), ("c0", "level002"), ("c0", None)]
)
def test_a_constant_or_empty_column_ends_as_in_one_fit(settings, name, value):
    frame = table(3000, levels=(3,), shared=0)
    frame.loc[:1499, name] = value
    model = in_turn([frame[:700], frame[700:1500], frame[1500:]], **settings)
    model.save("model.json")
    assert distance(load("model.json"), train(frame, **settings), frame) < 0.004


def test_no_single_row_can_be_read_from_the_curvature():
    frame = table(levels=(3,)).assign(flag=lambda f: (f.index == 5) * 1)
    frame.loc[7, "c0"] = "alone"
    model = train(frame, target="y")
    kept = {model.schema.slots.names[slot] for slot in model.saved.curvature.core}
    assert kept == model.coefficients.keys() - {"flag", "c0=alone"}


def test_new_ids_and_missing_tokens_act_and_are_saved():
    frame = table().assign(key=range(300))
    first = train(frame[:200], target="y", ignore="key")
    marked, gappy = (
        frame[200:].assign(x1=lambda f, v=v: f.x1.mask(f.index % 5 == 0, v)) for v in (-9, None)
    )
    model = train(marked, resume=first, na="x1=-9", id="key")
    assert model.coefficients == pytest.approx(train(gappy, resume=first).coefficients)
    assert model.predict_proba(marked) == pytest.approx(model.predict_proba(gappy))
    assert model.schema.columns.ids == ("key",)


def test_the_default_way_to_fill_cannot_replace_another():
    with pytest.raises(UsageError, match="--impute cannot change"):
        train(table(seed=1), resume=train(table(), impute="model"), impute="mean")
