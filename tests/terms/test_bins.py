import numpy as np
import pandas as pd
import pytest
from examples import people

from logreg_cli import UsageError, train

FRAME = people(600, gaps=0.1)[["age", "y"]].assign(age=lambda frame: frame.age.round())


@pytest.mark.parametrize(
    ("term", "binned"),
    [
        ("bins(age, 5)", pd.qcut(FRAME.age, 5)),
        ("cut(age, 30, 40, 65)", pd.cut(FRAME.age, [-np.inf, 30, 40, 65, np.inf], right=False)),
    ],
)
def test_each_bin_gets_its_own_rate(term, binned):
    rates = FRAME.y.groupby(binned.cat.codes).transform("mean")
    assert train(FRAME, terms=term, l2=0).predict_proba(FRAME)[:, 1] == pytest.approx(
        rates.to_numpy()
    )


def test_bins_are_named_and_may_be_the_reference():
    model = train(FRAME, terms="cut(age, 40, 65.5)", reference="age=[40, 65.5)")
    levels = ["(-inf, 40)", "[65.5, inf)", "(missing)"]
    assert list(model.coefficients)[1:] == [f"cut(age)={level}" for level in levels]


def test_a_column_that_is_mostly_one_value_still_has_two_bins():
    frame = FRAME.assign(age=(FRAME.age > 85) * FRAME.age.fillna(0))
    assert len(train(frame, terms="bins(age, 4)").coefficients) == 1 + 2


@pytest.mark.parametrize("term", ["cut(age)", "cut(age, 40, 30)", "bins(age, 1)"])
def test_impossible_bins_are_refused(term):
    with pytest.raises(UsageError, match="takes a column and"):
        train(FRAME, terms=term)
