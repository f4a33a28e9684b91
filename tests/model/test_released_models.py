"""Models that a release saved must open in every later one. Never regenerate these files."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import logreg_cli

FOLDER = Path(__file__).parent / "released"
NAMES = ["two-classes", "many-classes", "categories"]
NAMES += [f"impute-{method}" for method in ("mean", "constant", "drop", "similar", "model")]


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
