"""An array of numbers takes short cuts, which must change nothing that a caller sees."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from logreg_cli import LogregError, train
from logreg_cli.jobs.direct import DirectScorer

LAYOUTS = [
    np.asarray,
    np.asfortranarray,
    lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    lambda x: x.astype(np.float32),
    lambda x: np.nan_to_num(x).clip(-1e9, 1e9).astype(int),
]
SETTINGS = [
    {}, {"intercept": False}, {"positive": 0}, {"ignore": "x2"}, {"features": "x3,x1"},
    {"class_weight": "balanced"}, {"na": 7}, {"terms": "x1:x2"}, {"missing_indicator": True},
    {"categorical": "x4"}, {"threshold": 0.2}, {"impute": "model"}, {"decimal_comma": True},
]  # fmt: skip


def outcome(call, *arguments, **keywords):
    """The result or the refusal, and the notices."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call(*arguments, **keywords)
        except LogregError as error:
            return None, [repr(error)]
    return result, [str(notice.message) for notice in caught]


def table(random, rows, centre):
    x = 3 * random.normal(size=(rows, 5)) + [centre, 0, 0, 0, 0]
    x[:, 3], x[:, 4] = x[:, 3] > 0, 2
    return x


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 99),
    classes=st.sampled_from([2, 2, 3]),
    rows=st.sampled_from([1, 19, 60, 333]),
    centre=st.sampled_from([0, 50, 1e7]),
    shift=st.sampled_from([0, 0, 1.5, 5]),
    odd=st.sampled_from([0, 0, 1, 7, 1e3, -1e3, np.nan, np.inf]),
    odd_in_training=st.booleans(),
    layout=st.sampled_from(LAYOUTS),
    chosen=st.just({}) | st.sampled_from(SETTINGS),
    strict=st.booleans(),
)
def test_an_array_is_treated_as_its_columns_are(
    seed, classes, rows, centre, shift, odd, odd_in_training, layout, chosen, strict
):
    random = np.random.default_rng(seed)
    x, new = table(random, 150, centre), table(random, rows, centre)
    y = (x[:, 1] + random.logistic(size=150)).argsort().argsort() * classes // 150
    new[:, 1] += shift
    for own in (x, new) if odd_in_training else (new,):
        own[random.integers(len(own)), random.integers(5)] = odd
    x, new = layout(x), layout(new)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("logreg_cli.readers.piece.PIECE_CELLS", 500)
        patch.setattr("logreg_cli.readers.piece._LEAST_ROWS", 7)
        patch.setattr("logreg_cli.readers.arrays._TILE_CELLS", 1)
        patch.setattr("logreg_cli.jobs.direct._TILE_CELLS", 100)
        patch.setattr("logreg_cli.jobs.direct._RUN_CELLS", 10)
        (model, notes), (expected, expected_notes) = (
            outcome(train, form, y, **chosen) for form in (x, pd.DataFrame(x))
        )
        assert notes == expected_notes
        if model is None:
            return
        assert model.saved == expected.saved
        for method in (model.predict_proba, model.predict):
            (found, notes), (expected, expected_notes) = (
                outcome(method, form, strict=strict) for form in (new, pd.DataFrame(new))
            )
            assert notes == expected_notes
            if found is not None:
                assert_allclose(found, expected, rtol=1e-10)


@pytest.mark.parametrize("rows", [1, 400, 130_000])
def test_usual_rows_take_the_short_cut(rows):
    random = np.random.default_rng(0)
    x, new = table(random, 2000, 0), table(random, rows, 0)
    model = train(x, x[:, 0] + random.logistic(size=2000) > 0)
    intercept, *slopes = model.coefficients.values()
    assert_allclose(
        DirectScorer.of(model.saved).scores(new), [new @ slopes + intercept], atol=1e-12
    )


def drifts(model, rows, **keywords):
    return "has drifted" in " ".join(outcome(model.predict_proba, rows, **keywords)[1])


SHAPES = {
    "normal": lambda random, size: random.normal(size=size),
    "skewed": lambda random, size: random.lognormal(size=size),
    "counts": lambda random, size: random.poisson(3, size=size) * 1.0,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("rows", "columns"), [(100, 4), (5000, 4), (300, 1000)])
def test_the_screen_passes_healthy_rows_and_stops_new_units_and_shifts(shape, rows, columns):
    random = np.random.default_rng(0)
    x, new = (SHAPES[shape](random, (size, columns)) for size in (400, rows))
    model = train(x, x[:, 0] + random.logistic(size=400) > 1)
    screen = DirectScorer.of(model.saved).screen
    assert screen.passes(new)
    for factor, shift in ((12, 0), (0.1, 0), (1, x[:, 2].std()), (1, -x[:, 2].std())):
        moved = new.copy()
        moved[:, 2] = factor * new[:, 2] + shift
        assert not screen.passes(moved) and drifts(model, moved)


def test_strict_sees_a_change_that_the_screen_cannot():
    random = np.random.default_rng(0)
    x = random.uniform(size=(1000, 2))
    model = train(x, x[:, 0] + random.normal(size=1000) > 0.5)
    hollowed = np.where(np.abs(x - 0.5) < 0.2, 0.5, x)  # the tails stay as they were
    assert not drifts(model, hollowed)
    assert drifts(model, hollowed, strict=True) and drifts(model, pd.DataFrame(hollowed))


@pytest.mark.parametrize("odd", [0, 1e3, np.nan])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("other", ["int32", "float32", "Int64", "category", "str"])
def test_a_wide_frame_is_treated_as_its_columns_are(other, order, odd):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(120, 40))).add_prefix("c")
    frame["c7"] = pd.Series(random.integers(4, size=120)).astype(other)
    y = frame["c0"].to_numpy() + random.logistic(size=120) > 0
    model = train(frame, y)
    assert model.saved == train(dict(frame.items()), y).saved
    new = frame.iloc[:, ::order].assign(c3=np.r_[odd, frame["c3"][1:]])
    (found, notes), (expected, expected_notes) = (
        outcome(model.predict_proba, form) for form in (new, dict(new.items()))
    )
    assert notes == expected_notes
    assert_allclose(found, expected, rtol=1e-10)


def test_a_frame_takes_the_short_cut_and_keeps_the_whole_check_of_drift():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(size=(1000, 2)), columns=["a", "b"])
    model = train(frame, frame["a"].to_numpy() + random.normal(size=1000) > 0.5)
    assert DirectScorer.of(model.saved).scores(frame) is not None
    assert drifts(model, frame.mask((frame - 0.5).abs() < 0.2, 0.5))
