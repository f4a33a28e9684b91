from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure

import logreg_cli
from logreg_cli.cli import logreg as group


@pytest.fixture
def draw(monkeypatch):
    """Runs a command, and returns the figure that it saved."""
    figures, save = [], Figure.savefig

    def remember(figure, *arguments, **options):
        figures.append(figure)
        save(figure, *arguments, **options)

    def run(*arguments):
        CliRunner().invoke(group, arguments, catch_exceptions=False, standalone_mode=False)
        return figures.pop()

    monkeypatch.setattr(Figure, "savefig", remember)
    return run


def boundary(figure):
    contours = [part for part in figure.axes[0].collections if isinstance(part, ContourSet)]
    return np.vstack([path.vertices for contour in contours for path in contour.get_paths()])


def svg_text(path):
    return [text.strip() for text in ElementTree.parse(path).getroot().itertext()]


@pytest.mark.parametrize(("name", "start"), [("b.png", b"\x89PNG"), ("b.PDF", b"%PDF")])
def test_the_boundary_is_where_the_probability_meets_the_threshold(draw, name, start):
    model = logreg_cli.train("testSet", threshold=0.3)
    model.save("model.json")
    line = boundary(draw("plot-boundary", "model.json", "testSet", "-o", name))
    assert model.predict_proba(line)[:, 1] == pytest.approx(0.3, abs=1e-3)
    assert Path(name).read_bytes().startswith(start)


def test_a_vertical_boundary(draw):
    rows = [(x, z, int(x > 1)) for x in (-1, 0, 2, 3) for z in (-1, 1)]
    logreg_cli.train(np.array(rows)).save("model.json")
    line = boundary(draw("plot-boundary", "model.json"))
    assert line[:, 0] == pytest.approx(1, abs=1e-3)
    assert np.ptp(line[:, 1]) > 2


def test_other_features_are_held_at_their_means_and_the_plot_says_so(draw):
    model = logreg_cli.train("iris")
    model.save("model.json")
    figure = draw("plot-boundary", "model.json", "iris", "-o", "iris.svg")
    assert {"petal_length", "petal_width", "2 other features held at the mean"} <= set(
        svg_text("iris.svg")
    )
    line = boundary(figure)
    rows = np.c_[np.tile([5.843333, 3.057333], (len(line), 1)), line]  # Fisher's sepal means
    _, second, first = np.sort(model.predict_proba(rows)).T
    assert first == pytest.approx(second, abs=5e-3)


def test_many_points_are_thinned_but_a_rare_class_is_kept(draw):
    generator = np.random.default_rng(0)
    y = np.arange(60_000) < 30
    np.savetxt("t.tsv", np.c_[generator.normal(size=(60_000, 2)) + 100 * y[:, None], y], "%.2f")
    logreg_cli.train("t.tsv").save("model.json")
    axes = draw("plot-boundary", "model.json", "t.tsv").axes[0]
    points = max((part.get_offsets() for part in axes.collections), key=len)
    assert f"{len(points):,} of 60,000 rows shown" in axes.get_title()
    assert (points[:, 0] > 50).sum() == 30 < len(points) < 25_000


def test_sgd0_is_seen_to_oscillate_within_a_pass(draw):
    figure = draw("train", "testSet", "-c", "book-sgd0", "--iters", "20", "--plot", "p.png")
    weights = logreg_cli.load("testSet.model.json").coefficients
    assert weights == logreg_cli.train("testSet", config="book-sgd0", iters=20).coefficients
    lines = {axes.get_title(): axes.lines[0].get_xydata() for axes in figure.axes[1:]}
    assert {name: line[-1, 1] for name, line in lines.items()} == pytest.approx(weights)
    last_pass = lines["x2"][lines["x2"][:, 0] > 19, 1]
    assert np.count_nonzero(np.diff(np.sign(np.diff(last_pass)))) > 10


def test_the_curves_enclose_the_areas_that_are_reported(draw):
    model = logreg_cli.train("horseColic")
    model.save("model.json")
    roc, precision, *_ = draw("evaluate", "model.json", "horseColic", "--plot", "e.png").axes
    result = model.evaluate("horseColic")
    x, y = roc.lines[0].get_data()
    assert abs(np.trapezoid(y, x)) == pytest.approx(result["auc"])
    x, y = precision.lines[0].get_data()
    assert abs(np.diff(x) @ y[:-1]) == pytest.approx(result["average_precision"])


def test_the_threshold_is_marked_and_a_rare_event_is_spread_out(draw):
    generator = np.random.default_rng(0)
    x = generator.normal(size=4000)
    y = generator.logistic(size=4000) < x - 4
    np.savetxt("t.tsv", np.c_[x, y], "%g")
    model = logreg_cli.train("t.tsv", threshold=0.05)
    model.save("m")
    roc, precision, calibration, _ = draw("evaluate", "m", "t.tsv", "--plot", "e.png").axes
    above = model.predict_proba("t.tsv")[:, 1] > 0.05
    assert roc.lines[1].get_xydata()[0] == pytest.approx([above[~y].mean(), above[y].mean()])
    assert precision.lines[1].get_xydata()[0] == pytest.approx([above[y].mean(), y[above].mean()])
    scores = f"precision {y[above].mean():.3f}, recall {above[y].mean():.3f}"
    assert roc.get_legend().texts[0].get_text() == f"threshold 0.05\n{scores}"
    assert calibration.get_xscale() == "log"


def test_the_forest_shows_odds_ratios_with_their_intervals(draw):
    # A two-by-two table: the odds ratio is 9, and its log has the variance 1/3 + 1 + 1 + 1/3.
    Path("t.csv").write_text("g,y\n" + "a,0\n" * 3 + "a,1\nb,0\n" + "b,1\n" * 3)
    logreg_cli.train("t.csv", l2=0).save("model.json")
    interval, dot, _ = draw("inspect", "model.json", "--plot", "f.png").axes[0].lines
    assert dot.get_xdata() == pytest.approx([9])
    reach = np.exp(1.959964 * np.sqrt(8 / 3))
    assert interval.get_xdata() == pytest.approx([9 / reach, 9 * reach], rel=1e-5)


def test_names_stay_text(draw):
    names = ["$\\frac{$", "_<b>&"]
    rows = "".join(f"{i % 5}\t{i % 3}\t${i % 2}$ a\n" for i in range(30))
    Path("t.tsv").write_text("\t".join([*names, "y"]) + "\n" + rows)
    draw("train", "t.tsv", "-o", "m", "--plot", "train.svg")
    draw("plot-boundary", "m", "t.tsv", "-o", "boundary.svg")
    draw("inspect", "m", "--plot", "forest.svg")
    draw("evaluate", "m", "t.tsv", "--plot", "sheet.svg")
    for plot in ("train.svg", "boundary.svg", "forest.svg"):
        assert all(name in " ".join(svg_text(plot)) for name in names)
    assert "$1$ a" in svg_text("sheet.svg")
