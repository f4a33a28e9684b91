"""One small clean table, and ways to write it again."""

import random
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import logreg_cli

_random = random.Random(1)
HEADER = ["age", "income", "city", "y"]
ROWS = [
    [
        str(_random.randint(18, 80)),
        f"{_random.uniform(200, 5000):.2f}",
        _random.choice(["New York", "Oslo", "Rome"]),
        _random.choice("01"),
    ]
    for _ in range(60)
]


def text(rows=ROWS, header=HEADER, delimiter="\t", end="\n"):
    return "".join(delimiter.join(row) + end for row in ([header] if header else []) + rows)


def changed(name, change, rows=ROWS):
    """The rows with `change(cell, row number)` in place of each cell of one column."""
    at = HEADER.index(name)
    return [[*row[:at], change(row[at], i), *row[at + 1 :]] for i, row in enumerate(rows)]


def with_cell(name, value):
    """The rows with one other cell, on line 52 of a file with a header."""
    return changed(name, lambda cell, i: value if i == 50 else cell)


def with_column(name, cell, rows=ROWS):
    """The table with a new first column that holds `cell(row number)`."""
    return text([[cell(i), *row] for i, row in enumerate(rows)], [name, *HEADER])


def write(content, name="table.txt"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def train(content, **settings):
    return logreg_cli.train(write(content), **settings)


def refusal(content, **settings):
    with pytest.raises(logreg_cli.DataError) as caught:
        train(content, **settings)
    return str(caught.value)


def notes(model):
    return " ".join(model.training.warnings)


def expected_fit(rows=ROWS):
    """scikit-learn's probability of y = 1 for each row, and its weights in the file's units."""
    numbers = np.array([[float(cell or "nan") for cell in row[:2]] for row in rows])
    numbers = np.where(np.isnan(numbers), np.nanmean(numbers, axis=0), numbers)
    mean, deviation = numbers.mean(axis=0), numbers.std(axis=0)
    cities = [[row[2] == city for city in ("New York", "Oslo", "Rome")] for row in rows]
    x = np.c_[(numbers - mean) / deviation, cities]
    fit = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(x, [row[3] for row in rows])
    slopes = fit.coef_[0, :2] / deviation
    return fit.predict_proba(x)[:, 1], [
        fit.intercept_[0] - slopes @ mean,
        *slopes,
        *fit.coef_[0, 2:],
    ]


PROBABILITIES, WEIGHTS = expected_fit()


def assert_fits(model, weights=WEIGHTS):
    np.testing.assert_allclose(list(model.coefficients.values()), weights, rtol=1e-6)


@pytest.fixture(params=["by line", "in bulk"])
def both_parsers(request):
    if request.param == "in bulk":
        request.getfixturevalue("small_blocks")
