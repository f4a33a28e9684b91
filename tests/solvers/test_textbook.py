"""The recipes of Machine Learning in Action, chapter 5, against its published numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from drawn import EXACT
from scipy.special import expit

from logreg_cli import multitest, train

DATASETS = Path(__file__).parents[2] / "datasets"


@pytest.mark.parametrize(
    ("recipe", "published"),
    [
        ("book-grad-ascent", [4.12414349, 0.48007329, -0.6168482]),
        ("book-sgd0", [1.01702007, 0.85914348, -0.36579921]),
    ],
)
def test_published_weights(reference, recipe, published):
    model = train(reference / "book/testSet.txt", config=recipe)
    assert list(model.coefficients.values()) == pytest.approx(published, abs=1e-8)


@pytest.mark.parametrize("recipe", ["book-grad-ascent", "book-gd", "book-sgd0", "book-sgd1"])
def test_a_recipe_is_its_formula(recipe):
    data = np.loadtxt(DATASETS / "testSet.txt")
    x, y = np.c_[np.ones(100), data[:, :2]], data[:, 2]
    w, random = np.zeros(3) if recipe == "book-gd" else np.ones(3), np.random.default_rng(0)
    for done in range(3):
        if "sgd" not in recipe:
            w -= (0.01 / 100 if recipe == "book-gd" else 0.001) * (expit(x @ w) - y) @ x
            continue
        falling = recipe == "book-sgd1"
        for position, row in enumerate(random.permutation(100) if falling else range(100)):
            step = falling * 4 / (1 + done + position) + 0.01
            w -= step * (expit(x[row] @ w) - y[row]) * x[row]
    model = train("testSet", config=recipe, iters=3)
    assert list(model.coefficients.values()) == pytest.approx(w, rel=1e-7)


@pytest.mark.parametrize("solver", EXACT)
def test_horse_colic_maximum_likelihood(solver):
    model = train(DATASETS / "horseColicTraining.txt", l2=0, solver=solver)
    assert model.fit.log_likelihood == pytest.approx(-155.9879288, abs=1e-7)
    assert model.evaluate(DATASETS / "horseColicTest.txt")["error_rate"] == pytest.approx(19 / 67)


@pytest.mark.parametrize("seed", range(2))
def test_gradient_descent_on_two_iris_species(seed):
    iris = pd.read_csv(DATASETS / "iris.tsv", sep="\t").iloc[:100, [0, 1, 4]]
    model = train(iris, config="book-gd", holdout=0.2, seed=seed)
    assert model.training.test["rows"] == 20
    assert model.training.test["accuracy"] >= 0.95


def test_horse_colic_error_rate():
    (result,) = multitest("horseColic")["results"]
    assert result["solver"] == "sgd1"
    assert result["mean_error_rate"] <= 0.27
