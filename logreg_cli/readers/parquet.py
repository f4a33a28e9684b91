"""A Parquet file as a source.

A slice of a row group costs polars a reading of that whole group, and pandas puts a million rows
into one. So many pieces are decoded at once.
"""

import json
import math
import threading
from collections.abc import Mapping
from typing import Any

import polars as pl

from logreg_cli.options.settings import Settings
from logreg_cli.readers.files import File
from logreg_cli.readers.folders import Part
from logreg_cli.readers.frames import (
    HEAD_ROWS,
    POLARS_FAILURES,
    FramePiece,
    TypedSource,
    read_errors,
)
from logreg_cli.readers.piece import piece_rows
from logreg_cli.runtime.memory import Memory

_GROUP_ROWS = 1 << 20  # Arrow's default for a row group. polars does not tell a file's own
_WORKER_BYTES = 32_000_000  # a worker's memory is not known here, and is for its blocks
_CELL_BYTES = 8


class ParquetSource(TypedSource):
    def __init__(self, file: File, settings: Settings) -> None:
        self._file, self._settings = file, settings
        # An absolute path is never taken for a URL. A pipe can only be read through its copy.
        content = file.path if file.in_place else file.read(0, file.size)
        declared = _declared_by_pandas(content)
        with read_errors(file.name):
            scan = pl.scan_parquet(content, glob=False, hive_partitioning=False)
            length = _collect(file, scan.select(pl.len())).item()
            self._scan = _with_keys_first(file, scan, declared)
            head = _head(file, self._scan)
        super().__init__(file.name, head, length, declared)

    def python_type(self, position: int) -> str:
        return "str"

    def pieces(self, positions: Mapping[str, int], split: int = 1) -> list[FramePiece]:
        rows, pieces = piece_rows(self.width, split), []
        span = rows * self._pieces_at_once(rows)
        for first in range(0, self.length, span):
            starts = range(first, min(first + span, self.length), rows)
            stretch = _Stretch(self._file, self._scan, starts)
            pieces += [FramePiece(self.name, stretch, positions, start, rows) for start in starts]
        return pieces

    def _pieces_at_once(self, rows: int) -> int:
        if self.length <= rows:
            return 1
        memory = Memory(self._settings.memory)
        room = _WORKER_BYTES if self._settings.cluster else memory.for_decoding()
        texts = sum(column.estimated_size() / len(column) for column in self._head if len(column))
        row_bytes = max(_CELL_BYTES * self.width + texts, self._file.size / self.length)
        return max(1, min(math.ceil(_GROUP_ROWS / rows), int(room / row_bytes / rows)))


class _Stretch:
    """The pieces at `starts`: decoded when one is taken, and let go when all have been."""

    def __init__(self, file: File, scan: pl.LazyFrame, starts: range) -> None:
        self._file, self._scan, self._starts = file, scan, starts
        self._lock = threading.Lock()
        self._columns: tuple[int, ...] = ()
        self._waiting: dict[int, pl.DataFrame] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Stretch, (self._file, self._scan, self._starts)

    def take(self, columns: tuple[int, ...], start: int, length: int) -> pl.DataFrame:
        with self._lock:
            if columns != self._columns or start not in self._waiting:
                self._waiting.clear()
                starts = self._starts
                rows = self._scan.select(pl.nth(columns)).slice(starts[0], len(starts) * length)
                frame = _collect(self._file, rows)
                self._waiting = {own: frame.slice(own - starts[0], length) for own in starts}
                self._columns = columns
            return self._waiting.pop(start)


def _with_keys_first(file: File, scan: pl.LazyFrame, declared: dict[str, str]) -> pl.LazyFrame:
    """A folder's keys and pandas' index come first, so that the last column is still the label."""
    names = scan.collect_schema().names()
    keys = file.keys if isinstance(file, Part) else {}
    added = {key: value for key, value in keys.items() if key not in names}
    index = [i for i, name in enumerate(names) if declared.get(name) == "identifier"]
    if not (added or index):
        return scan
    others = [i for i in range(len(names)) if i not in index]
    scan = scan.with_columns(pl.lit(value, pl.String).alias(key) for key, value in added.items())
    return scan.select(pl.nth(*range(len(names), len(names) + len(added)), *index, *others))


def _head(file: File, scan: pl.LazyFrame) -> list[pl.Series]:
    """The first cells of each column, but none of numbers, whose type says enough."""
    columns = _collect(file, scan.head(0)).get_columns()
    if others := [i for i, column in enumerate(columns) if not column.dtype.is_numeric()]:
        filled = _collect(file, scan.select(pl.nth(others)).head(HEAD_ROWS))
        for position, column in zip(others, filled, strict=True):
            columns[position] = column
    return columns


def _collect(file: File, scan: pl.LazyFrame) -> pl.DataFrame:
    file.check_unchanged()
    try:
        return scan.collect()
    finally:
        file.check_unchanged()  # also where polars failed, as a change is the likely cause


def _declared_by_pandas(content: str | bytes) -> dict[str, str]:
    try:
        described = json.loads(pl.read_parquet_metadata(content)["pandas"])
        categories = [
            column["field_name"]
            for column in described["columns"]
            if column["pandas_type"] == "categorical"
        ]
        # An index that only counts the rows is described there, but has no column.
        index = [name for name in described["index_columns"] if isinstance(name, str)]
        return dict.fromkeys(categories, "category") | dict.fromkeys(index, "identifier")
    except (KeyError, TypeError, ValueError, OSError, *POLARS_FAILURES):
        return {}
