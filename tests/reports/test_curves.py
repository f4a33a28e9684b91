"""Reports and plots that show a model term by term."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.contour import ContourSet

import logreg_cli
from logreg_cli.reports.plot_boundary import plot_boundary
from logreg_cli.reports.plot_forest import plot_forest
from logreg_cli.reports.plot_terms import plot_terms


@pytest.fixture
def panels(sheets):
    def draw(model):
        plot_terms(model.saved, logreg_cli.inspect(model)["importance"], "terms.png")
        return {axes.get_title().split("\n")[0]: axes for axes in sheets[-1].axes}

    return draw


@pytest.fixture
def table():
    """The true boundary is the parabola z = x^2 - 1."""
    random = np.random.default_rng(0)
    x, z = random.uniform(-2, 2, 1500), random.uniform(-3, 4, 1500)
    y = z - x**2 + 1 + random.logistic(size=1500) > 0
    return pd.DataFrame({"x": x, "z": z, "g": random.choice(["a", "b"], 1500), "y": y.astype(int)})


def ramps(model, x):
    (knots,) = (term.knots for term in model.saved.schema.terms if hasattr(term, "knots"))
    return np.column_stack([np.interp(x, knots[i : i + 2], [0, 1]) for i in range(len(knots) - 1)])


def half_width(band, x):
    corners = pd.DataFrame(band.get_paths()[0].vertices).groupby(0)[1]
    return ((corners.max() - corners.min()) / 2).loc[x].to_numpy()


@pytest.mark.parametrize("l2", [0, 30])
def test_a_curve_and_its_band(panels, table, l2):
    model = logreg_cli.train(table, terms="curve(x, 4)", ignore="g", l2=l2)
    axes = panels(model)["x"]
    x, y = axes.lines[0].get_data()
    own = ramps(model, table.x)
    design, drawn = np.c_[own, table.z, np.ones(len(own))], ramps(model, x) - own.mean(axis=0)
    ridge, weights = np.diag(l2 * design.var(axis=0)), np.zeros(6)
    for _ in range(20):
        p = 1 / (1 + np.exp(-design @ weights))
        hessian = design.T * (p * (1 - p)) @ design + ridge
        weights += np.linalg.solve(hessian, design.T @ (table.y - p) - ridge @ weights)
    errors = np.sqrt(np.diag(drawn @ np.linalg.inv(hessian)[:4, :4] @ drawn.T))
    assert y == pytest.approx(drawn @ weights[:4], abs=1e-4)
    assert half_width(axes.collections[0], x) == pytest.approx(1.96 * errors, rel=1e-3)
    density = axes.patches[0].get_data()
    assert density.values - density.baseline == pytest.approx(
        np.full(5, density.values[2] - density.baseline), rel=0.15
    )  # x is uniform


def test_bands_of_many_classes_are_against_the_average_class(panels, table):
    table.loc[::3, "y"] = 2
    model = logreg_cli.train(table, terms="curve(x, 3)", features="x", l2=0)
    axes, own = panels(model)["x"], ramps(model, table.x)
    fit = sm.MNLogit(table.y.to_numpy(), np.c_[own, np.ones(len(own))]).fit(disp=False)
    for code, contrast in enumerate((np.eye(3) - 1 / 3)[:, 1:]):
        x, y = axes.lines[code].get_data()
        drawn = np.kron(contrast, np.c_[ramps(model, x) - own.mean(axis=0), 0 * x])
        errors = np.sqrt(np.diag(drawn @ fit.cov_params() @ drawn.T))
        assert y == pytest.approx(drawn @ fit.params.T.ravel(), abs=1e-4)
        assert half_width(axes.collections[code], x) == pytest.approx(1.96 * errors, rel=1e-3)


def test_levels_are_measured_from_the_average_row(panels, table):
    model = logreg_cli.train(table, terms="curve(x, 4)", l2=0)
    step, share = model.saved.coefficients["1"]["g=b"], (table.g == "b").mean()
    points = panels(model)["g"].lines[0].get_xdata()
    assert list(points) == pytest.approx([-step * share, step * (1 - share)])


def test_a_planted_pair_comes_first_as_a_heat_map(panels, table):
    noise = np.random.default_rng(1).logistic(size=len(table))
    table["y"] = table.x * (table.z - 0.5) + noise > 0
    name, axes = next(iter(panels(logreg_cli.train(table, terms="auto")).items()))
    assert name == "x \N{MULTIPLICATION SIGN} z"
    corners = axes.images[0].get_array()[np.ix_([0, -1], [0, -1])]
    assert np.sign(corners).tolist() == [[1, -1], [-1, 1]]


def test_the_boundary_of_chosen_terms_is_curved(sheets, table):
    plot_boundary(logreg_cli.train(table, terms="auto").saved, None, None, None, "boundary.png")
    (contour,) = (part for part in sheets[0].axes[0].collections if isinstance(part, ContourSet))
    line = pd.DataFrame(contour.get_paths()[0].vertices, columns=["x", "z"]).sort_values("x")
    assert np.interp([-1.5, 0, 1.5], line.x, line.z) == pytest.approx([1.25, -1, 1.25], abs=0.5)


def test_every_kind_of_term_is_drawn_and_names_stay_text(logreg, table):
    rows = np.arange(len(table))
    table = table.rename(columns={"x": "$x^$"}).assign(
        day=np.datetime64("2020-01-01") + rows,
        code=rows % 5,
        note=[f"word{i % 7} and word{i % 11}" for i in rows],
    )
    table.loc[::9, "z"] = np.nan
    table.to_csv("t.csv", index=False)
    terms = (
        "curve(`$x^$`, 4):g, spline(z, 3), missing(z), curve(days(day), 3), month(day), "
        "weekday(day):g, bins(code, 1000), words(note), z:code"
    )
    logreg("train", "t.csv", "--target", "y", "--terms", terms)
    logreg("inspect", "t.model.json", "--plot", "t.svg")
    texts = {text.strip() for text in ElementTree.parse("t.svg").getroot().itertext()}
    assert {"$x^$", "missing", "month(day)", "Mon", "3 (20%)", "word3"} <= texts


def test_train_lists_terms_and_inspect_cuts_only_the_table(logreg, table):
    table.to_csv("t.csv", index=False)
    assert "--terms auto" in logreg("train", "t.csv").stdout
    shown = logreg("train", "t.csv", "--terms", "x, curve(x, 16)").stdout
    assert re.search(r"^z +rising line +[\d.]+\nx +curve +[\d.]+\ng +2 levels", shown, re.M)
    assert "[1]" not in shown
    assert "--terms auto" not in shown
    assert len(shown.splitlines()) <= 24
    assert logreg("inspect", "t.model.json").stdout.count("curve(x)[") == 16
    assert (
        "The 2 strongest of 21 coefficients"
        in logreg("inspect", "t.model.json", "--top", "2").stdout
    )
    result = logreg.json("inspect", "t.model.json", "--top", "2")
    assert (len(result["terms"]), len(result["importance"])) == (21, 3)
    logreg("inspect", "t.model.json", "--top", "0", code=2)


def test_many_words_are_cut_short_and_drawn_per_sd(logreg, sheets):
    words = np.random.default_rng(0).integers(0, 300, (600, 8))
    notes = [" ".join(f"w{word}" for word in own) for own in words]
    table = pd.DataFrame({"note": notes, "y": (words < 20).any(axis=1)})
    model = logreg_cli.train(table, terms="words(note)")
    model.save("model.json")
    shown = logreg("inspect", "model.json").stdout
    assert shown.index("importance") < shown.index("note=w")
    assert shown.count("note=w") == 20
    result = logreg_cli.inspect(model)
    plot_forest(model.saved, result, "forest.png")
    most = max(term["odds_ratio_per_sd"] or 0 for term in result["terms"])
    assert max(max(line.get_xdata()) for line in sheets[0].axes[0].lines) == pytest.approx(most)
