"""What must not change a converged model's predictions."""

import numpy as np
import pandas as pd
import pytest
from drawn import saved, table, with_gaps
from hypothesis import given, settings
from hypothesis import strategies as st

from logreg_cli import DataError, inspect, train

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


def awkward_columns(random, rows):
    """Columns whose first rows, once sorted, say something else than the whole does."""

    def mostly(usual, odd):
        return random.permutation([*map(str, usual[: rows - len(odd)]), *odd])

    whole, counter = random.integers(100, 9000, rows), np.arange(rows)
    grouped = [f"{value:,}" for value in whole]
    return {
        "spend": mostly(grouped, ["9,999.50"]),
        "umsatz": mostly([value.replace(",", ".") for value in grouped], ["9.999,50"]),
        "unsettled": mostly(grouped, []),
        "dose": mostly(whole % 7, ["9,5"]),
        "ratio": mostly([f"{value / 1000:.3f}" for value in whole], ["950"]),
        "rate": mostly([f"{value % 90}%" for value in whole], ["0"] * 30),
        "price": mostly([f"${value}" for value in grouped], ["($12)", "$ -"]),
        "sparse": mostly(whole, ["."] * (rows - 20)),
        "slip": mostly(whole, ["oops"]),
        "rooms": mostly(whole % 4, ["many"] * (rows * 2 // 3)),
        "flag": mostly(whole % 2, ["true", "false"] * 5),
        "week_number": mostly(counter % 52, []),
        "row": mostly(counter, []),
        "user_id": mostly(counter // 4, ["unknown"]),
        "shop": mostly([f"s{value}" for value in counter], ["big", "Big", "small"] * 15),
        "gene": mostly(["AA"] * rows, ["Aa", "aa"] * 9),
        "titre": mostly([f"1:{10 << value % 4}" for value in whole], []),
        "day": mostly([f"{1 + value % 28}/3/2020" for value in whole], [""] * 40),
    }


def outcome(frame, **options):
    """The columns left out and the coefficients, or None if the table is refused."""
    try:
        model = train(saved(frame), target="y", **options)
    except DataError:
        return None
    left_out = inspect(model)["left_out"]
    left_out.pop("unused", None)
    return left_out, pytest.approx(model.coefficients, rel=1e-6, abs=1e-9), model.coefficients


def assert_same_outcome(found, expected):
    assert (found is None) == (expected is None)
    if expected:
        assert (found[0], found[2]) == expected[:2]


AWKWARD = list(awkward_columns(np.random.default_rng(0), 150))


@settings(max_examples=30)
@given(seed=seeds, names=st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=3, unique=True))
def test_only_a_columns_values_decide_its_kind(seed, names):
    random = np.random.default_rng(seed)
    columns = awkward_columns(random, 150)
    frame = table(150, 1, seed=seed).round(2).assign(**{name: columns[name] for name in names})
    expected = outcome(frame)
    unused = frame.assign(unused=columns[random.choice(AWKWARD)])
    assert_same_outcome(outcome(unused, ignore="unused"), expected)
    for ascending in (True, False):
        ordered = frame.sort_values(names, ascending=ascending)
        assert_same_outcome(outcome(ordered), expected)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("logreg_cli.readers.text.PIECE_BYTES", int(random.integers(300, 2000)))
            patch.setattr("logreg_cli.readers.text.BULK_BYTES", 0)
            assert_same_outcome(outcome(ordered), expected)
