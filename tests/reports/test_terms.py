"""Plots and reports of models that have terms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib.contour import ContourSet

import logreg_cli
from logreg_cli.reports.plot_boundary import plot_boundary
from logreg_cli.reports.plot_forest import plot_forest


@pytest.fixture
def table():
    """The true boundary is the parabola z = x^2 - 1."""
    random = np.random.default_rng(0)
    x, z = random.uniform(-2, 2, 500), random.uniform(-3, 4, 500)
    y = 2 * (z - x**2 + 1) + random.logistic(size=500) > 0
    return pd.DataFrame({"x": x, "z": z, "g": random.choice(["a", "b"], 500), "y": y.astype(int)})


@pytest.mark.parametrize(
    ("terms", "curve"),
    [
        ("poly(x, 2)", "x + I(x**2)"),
        ("spline(x, 2)", "cr(x, knots=[table.x.median()], constraints='center')"),
    ],
)
def test_the_boundary_is_curved(sheets, table, terms, curve):
    model = logreg_cli.train(table, ignore="g", terms=terms, l2=0)
    plot_boundary(model.saved, None, "x", "z", "boundary.png")
    (contour,) = (part for part in sheets[0].axes[0].collections if isinstance(part, ContourSet))
    line = pd.DataFrame(contour.get_paths()[0].vertices, columns=["x", "z"]).sort_values("x")
    expected = smf.logit(f"y ~ {curve} + z", table).fit(disp=False)
    np.testing.assert_allclose(expected.predict(line), 0.5, atol=1e-3)
    assert np.interp([-1.5, 0, 1.5], line.x, line.z) == pytest.approx([1.25, -1, 1.25], abs=0.5)


def test_the_forest_of_a_slope_by_level_does_not_depend_on_units(sheets, table):
    for unit in (1, 1000):
        scaled = table.assign(z=table.z * unit)
        model = logreg_cli.train(scaled, terms="g*z, cut(x, 0)*g", l2=0)
        plot_forest(model.saved, logreg_cli.inspect(model), "forest.png")
    small, large = (
        np.concatenate([line.get_xdata() for line in figure.axes[0].lines]) for figure in sheets
    )
    assert large == pytest.approx(small)
    names = [name.get_text() for name in sheets[0].axes[0].get_yticklabels()]
    assert [name for name in names if "per SD" in name] == ["z (per SD)", "g=b:z (per SD)"]


def test_inspect_names_an_offset(logreg, table):
    logreg_cli.train(table, terms="offset(z)").save("model.json")
    assert "offset(z), with the weight 1" in logreg("inspect", "model.json").stdout
