"""Models that a release saved must open in every later one. Never regenerate these files."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import logreg_cli
from logreg_cli.terms import KINDS, kind_named

FOLDER = Path(__file__).parent / "released"
NAMES = ["two-classes", "many-classes", "categories"]
NAMES += [f"impute-{method}" for method in ("mean", "constant", "drop", "similar", "model")]
FORMAT_2 = ["written", "curves", "words", "sparse", "clustered", "firth"]


@pytest.mark.parametrize("name", NAMES)
def test_a_format_1_model_opens_whole_and_predicts_as_it_did(name):
    path = FOLDER / f"format-1-{name}.json"
    model = logreg_cli.load(path)
    expected = np.loadtxt(path.with_suffix(".tsv"), str, delimiter="\t", skiprows=1)
    assert model.predict(FOLDER / "rows.tsv").tolist() == expected[:, 1].tolist()
    probabilities = model.predict_proba(FOLDER / "rows.tsv")
    assert probabilities == pytest.approx(expected[:, 2:].astype(float), abs=1e-12)
    model.save("again.json")
    old, new = json.loads(path.read_bytes()), json.loads(Path("again.json").read_bytes())
    assert new["fit"].pop("robust") is False
    kept = ("classes", "threshold", "coefficients", "scores_at_means", "fit", "settings")
    assert [new[key] for key in kept] == [old[key] for key in kept]
    assert np.array_equal(
        logreg_cli.load("again.json").predict_proba(FOLDER / "rows.tsv"), probabilities
    )


@pytest.mark.parametrize("name", NAMES)
def test_a_format_1_model_can_be_resumed(name):
    model = logreg_cli.load(FOLDER / f"format-1-{name}.json")
    resumed = logreg_cli.train(FOLDER / "rows.tsv", resume=model)
    before, after = (own.predict_proba(FOLDER / "rows.tsv") for own in (model, resumed))
    assert resumed.fit.total_weight > model.fit.total_weight
    assert 0 < np.median(np.abs(after - before)) < 0.05  # a few rows, after 300


def test_the_documented_sum_gives_the_saved_predictions():
    saved = json.loads((FOLDER / "format-1-impute-mean.json").read_bytes())
    weights, numbers = saved["coefficients"]["yes"], saved["schema"]["numbers"]
    rows = np.genfromtxt(FOLDER / "rows.tsv", delimiter="\t", names=True)
    score = weights["intercept"] + sum(
        weights[n["name"]] * np.nan_to_num(rows[n["name"]], nan=n["fill"]) for n in numbers
    )
    expected = np.loadtxt(FOLDER / "format-1-impute-mean.tsv", skiprows=1, usecols=3)
    assert 1 / (1 + np.exp(-score)) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("name", NAMES[:3])
def test_a_format_1_model_explains_as_it_did(name, logreg):
    done = logreg("predict", FOLDER / f"format-1-{name}.json", FOLDER / "rows.tsv", "--explain", 4)
    found = pd.read_csv(io.StringIO(done.stdout), sep="\t")
    expected = pd.read_csv(FOLDER / f"format-1-{name}.explained.tsv", sep="\t")
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-12)


def format_2(name):
    """The model, and rows for it."""
    rows = FOLDER / ("rows.libsvm" if name == "sparse" else "people.tsv")
    return logreg_cli.load(FOLDER / f"format-2-{name}.json"), rows


def test_the_format_2_models_have_every_kind_of_term():
    terms = (term for name in FORMAT_2 for term in format_2(name)[0].schema.walk())
    assert {type(term) for term in terms} == set(map(kind_named, KINDS))


@pytest.mark.parametrize("name", FORMAT_2)
def test_a_format_2_model_opens_whole_and_predicts_as_it_did(name):
    model, rows = format_2(name)
    expected = pd.read_csv(FOLDER / f"format-2-{name}.tsv", sep="\t")
    assert model.predict(rows).astype(int).tolist() == expected.prediction.tolist()
    probabilities = expected[[f"p_{own}" for own in model.classes]].to_numpy()
    assert model.predict_proba(rows) == pytest.approx(probabilities, abs=1e-12)
    if "p_1_low" in expected:
        ends = expected[["p_1_low", "p_1_high"]].to_numpy()
        assert model.predict_interval(rows)[:, 1] == pytest.approx(ends, abs=1e-12)
    model.save("again.json")
    old = json.loads((FOLDER / f"format-2-{name}.json").read_bytes())
    assert holds(json.loads(Path("again.json").read_bytes()), old)
    assert logreg_cli.inspect(model)["terms"]


def holds(new, old):
    """Whether a document has all of an older one. It may have more keys."""
    if not isinstance(old, dict):
        return new == old
    return all(key in new and holds(new[key], value) for key, value in old.items())
