"""Standard errors, tests and Firth's estimates against statsmodels and exact results."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from drawn import EXACT, design, table
from scipy.stats import chi2

from logreg_cli import UsageError, inspect, train
from logreg_cli.inference.summary import chi_square_tail


def column(result, key):
    return np.array([term[key] for term in result["terms"]])


def raw(frame, intercept=True):
    x = design(frame, scale=False, drop_first=True).to_numpy()
    return sm.add_constant(x) if intercept else x


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize("classes", [2, 3, 4])
def test_inference_matches_statsmodels(solver, classes):
    frame = table(500, levels=(3,), classes=classes)
    theirs = sm.MNLogit(frame.y.to_numpy(), raw(frame)).fit(disp=0, tol=1e-12)
    ours = inspect(train(frame, l2=0, solver=solver))
    low, high = np.reshape(theirs.conf_int(), (-1, 2)).T
    expected = {"coefficient": theirs.params, "std_error": theirs.bse, "p_value": theirs.pvalues}
    for key, values in (expected | {"ci_low": low, "ci_high": high}).items():
        assert column(ours, key) == pytest.approx(values.T.ravel(), rel=1e-7), key
    assert column(ours, "odds_ratio") == pytest.approx(np.exp(theirs.params.T.ravel()))
    assert ours["lr_df"] == theirs.df_model
    assert (ours["deviance"], ours["aic"]) == pytest.approx((-2 * theirs.llf, theirs.aic))
    assert ours["lr_statistic"] == pytest.approx(theirs.llr, rel=1e-5)


@pytest.mark.parametrize("intercept", [True, False])
def test_row_weights_are_frequencies(intercept):
    frame, counts = table(), np.random.default_rng(0).integers(1, 5, 300)
    family = sm.families.Binomial()
    theirs = sm.GLM(frame.y, raw(frame, intercept), family, freq_weights=counts).fit(tol=1e-13)
    model = train(frame.assign(w=counts), target="y", weight="w", l2=0, intercept=intercept)
    assert column(inspect(model), "std_error") == pytest.approx(theirs.bse.to_numpy(), rel=1e-6)


def test_an_aliased_column_costs_no_degree_of_freedom():
    frame = table()
    plain, doubled = (
        inspect(train(f, target="y", l2=0)) for f in (frame, frame.assign(z=frame.x1))
    )
    assert (doubled["aic"], doubled["lr_df"]) == pytest.approx((plain["aic"], 3))
    assert doubled["terms"][-1]["std_error"] is None


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({}, "--l2 0"),
        ({"l1": 1}, "--l2 0"),
        ({"l2": 0, "class_weight": "balanced"}, "Class weights"),
        ({"l2": 0, "solver": "gd"}, "--solver auto"),
    ],
)
def test_fits_without_standard_errors_say_how_to_get_them(settings, reason):
    result = inspect(train(table(), **settings))
    assert set(column(result, "std_error")) == {None}
    assert reason in result["warnings"][0]


@pytest.mark.parametrize("solver", EXACT)
def test_firth_adds_a_half_to_each_cell_of_a_saturated_table(solver):
    cells = {"c0": list("aabb"), "w": [7, 3, 0, 9], "y": [0, 1, 0, 1]}
    model = train(pd.DataFrame(cells), weight="w", firth=True, solver=solver)
    first, second = np.log(3.5 / 7.5), np.log(9.5 / 0.5)
    assert model.coefficients == pytest.approx({"intercept": first, "c0=b": second - first})
    assert inspect(model)["aic"] is None


def test_firth_needs_two_classes():
    with pytest.raises(UsageError, match="--firth needs two classes"):
        train("iris", firth=True)


@pytest.mark.parametrize("freedom", [1, 2, 7, 40, 1001])
def test_chi_square_tail(freedom):
    statistics = freedom * np.array([0.01, 0.9, 1.2, 30])
    tails = [chi_square_tail(statistic, freedom) for statistic in statistics]
    assert tails == pytest.approx(chi2.sf(statistics, freedom), rel=1e-9, abs=1e-300)
