"""Large row groups, and columns of types and names that are seldom seen."""

import json

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from logreg_cli import DataError, train
from logreg_cli.readers import parquet
from logreg_cli.runtime.memory import Memory

ROWS = 5200
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=ROWS)
COLUMNS = {
    "x": X,
    "colour": RANDOM.choice(["red", "blue"], ROWS),
    "z": RANDOM.normal(size=ROWS),
    "y": (RANDOM.logistic(size=ROWS) < X).astype(int),
}


def write(columns, metadata=None):
    pq.write_table(pa.table(columns, metadata=metadata), "t.parquet")
    return "t.parquet"


@pytest.fixture
def decoded(monkeypatch):
    """The shape of each frame that is read from a file, other than its head."""
    monkeypatch.setattr("logreg_cli.readers.piece.PIECE_CELLS", 1)
    collect, shapes = parquet._collect, []

    def counted(file, scan):
        frame = collect(file, scan)
        shapes.extend([frame.shape] if len(frame) > parquet.HEAD_ROWS else [])
        return frame

    monkeypatch.setattr(parquet, "_collect", counted)
    return shapes


@pytest.mark.parametrize("threads", [1, 3])
def test_a_row_group_is_decoded_once_and_only_in_the_columns_needed(decoded, threads):
    model = train(write(COLUMNS), ignore="z", threads=threads)
    found = model.predict_proba("t.parquet", threads=threads)
    assert decoded == [(ROWS, 3), (ROWS, 2)]
    np.testing.assert_allclose(found, train(COLUMNS, ignore="z").predict_proba(COLUMNS), atol=1e-12)


def test_little_memory_decodes_less_at_once_and_changes_no_bit(decoded, monkeypatch):
    expected = train(write(COLUMNS))
    decoded.clear()
    monkeypatch.setattr(Memory, "for_decoding", lambda _: 60_000)
    assert train("t.parquet", threads=3).coefficients == expected.coefficients
    assert sorted(rows for rows, _ in decoded) == [700, 1500, 1500, 1500]


def test_a_bad_cell_of_a_later_stretch_is_named_by_its_row(decoded, monkeypatch):
    monkeypatch.setattr(Memory, "for_decoding", lambda _: 60_000)
    with pytest.raises(DataError, match="row 4322, column 'x'"):
        train(write(COLUMNS | {"x": np.where(np.arange(ROWS) == 4321, np.inf, X)}))


@pytest.mark.parametrize("name", ["^c.*$", "*", "\0spare", "0"])
@pytest.mark.parametrize("column", ["x", "colour"])
def test_a_name_is_never_a_pattern(name, column):
    renamed = {name if own == column else own: values for own, values in COLUMNS.items()}
    expected = train(COLUMNS).fit.objective
    for table in (write(renamed), pl.DataFrame(renamed)):
        assert train(table).fit.objective == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("kind", "day", "infinity"),
    [(pa.date32(), 1, 2**31 - 1), (pa.timestamp("us"), 86_400 * 10**6, 2**63 - 1)],
)
def test_an_endless_date_matters_only_where_it_is_used(kind, day, infinity, capfd):
    until = [infinity if row == 7 else day * (19_000 + row % 400) for row in range(ROWS)]
    path = write({"until": pa.array(until, kind), **COLUMNS})
    assert train(path).coefficients == pytest.approx(train(COLUMNS).coefficients)
    with pytest.raises(DataError, match="row 8, column 'until': 'beyond the calendar'"):
        train(path, terms="days(until)")
    assert "panicked" not in capfd.readouterr().err


def test_a_value_that_python_cannot_hold_is_a_clean_error():
    with pytest.raises(DataError, match=r"Cannot read t\.parquet"):
        train(write({"wait": pa.array([2**62] * ROWS, pa.duration("ms")), **COLUMNS}))


def test_damaged_notes_of_pandas_are_passed_over():
    notes = {"index_columns": [], "columns": [{"field_name": [], "pandas_type": "categorical"}]}
    assert train(write(COLUMNS, {"pandas": json.dumps(notes)})).fit.rows == ROWS


def test_a_panic_over_the_notes_of_pandas_does_not_escape(monkeypatch):
    def panic(_):
        raise pl.exceptions.PanicException("a key with no value")

    monkeypatch.setattr(pl, "read_parquet_metadata", panic)
    assert train(write(COLUMNS)).fit.rows == ROWS


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_signalling_nan_is_a_gap_like_any_other():
    quiet, signalling = X.copy(), X.copy()
    quiet[5], signalling.view(np.uint64)[5] = np.nan, 0x7FF00000000007A2  # R's NA
    found, expected = (train(write(COLUMNS | {"x": x})) for x in (signalling, quiet))
    assert found.coefficients == expected.coefficients
