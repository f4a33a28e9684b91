"""What must not change a converged model's predictions."""

import numpy as np
import pandas as pd
import pytest
from drawn import saved, table, with_gaps
from hypothesis import given, settings
from hypothesis import strategies as st

from logreg_cli import train

OPTIONS = [
    {},
    {"l2": 0, "solver": "lbfgs"},
    {"l1": 1, "l2": 0.1},
    {"class_weight": "balanced", "missing_indicator": True},
    {"impute": "drop"},
    {"impute": "similar"},
    {"impute": "model"},
]

every_option = pytest.mark.parametrize("options", OPTIONS, ids=str)
seeds = st.integers(0, 10**6)


def drawn(seed):
    return with_gaps(table(200, 3, (3,), 2 + seed % 2, seed, signal=0.5), seed=seed)


def predictions(training, new, **options):
    return train(training, target="y", **options).predict_proba(new)


def same(expected):
    return pytest.approx(expected, abs=1e-7)


@every_option
@settings(max_examples=4)
@given(seed=seeds)
def test_row_order_column_order_and_units(options, seed):
    frame, random = drawn(seed), np.random.default_rng(seed)
    expected = same(predictions(frame, frame, **options))
    assert predictions(frame.sample(frac=1, random_state=seed), frame, **options) == expected
    assert predictions(frame[random.permutation(frame.columns)], frame, **options) == expected
    for name in ("x0", "x1", "x2"):
        factor = random.choice([-1, 1]) * 10 ** random.uniform(-9, 9)
        frame[name] = (frame[name] + random.normal(0, 1000)) * factor
    assert predictions(frame, frame, **options) == expected


@every_option
@settings(max_examples=4)
@given(seed=seeds)
def test_a_weight_is_a_repetition(options, seed):
    frame = drawn(seed)
    counts = np.random.default_rng(seed).integers(4, size=len(frame))
    expected = predictions(frame.loc[frame.index.repeat(counts)], frame, **options)
    assert predictions(frame.assign(w=counts), frame, weight="w", **options) == same(expected)


@every_option
def test_a_weight_of_zero_is_no_row(options):
    frame = drawn(0)
    odd = pd.DataFrame({"x0": [1e9], "c0": "other", "y": 7, "w": 0})
    weighted = pd.concat([odd, frame.assign(w=1)])
    expected = predictions(frame, frame, **options)
    assert predictions(weighted, frame, weight="w", **options) == same(expected)


@every_option
def test_block_size(options, small_blocks, monkeypatch):
    frame = drawn(1).sort_values(["y", "c0"])
    expected = predictions(frame, frame, **options)
    monkeypatch.setattr("logreg_cli.matrix.block._CHUNK_SCORES", 20)
    assert predictions(saved(frame), frame, **options) == same(expected)
