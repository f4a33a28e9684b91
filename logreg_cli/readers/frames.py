"""Typed tables as a source, and data frames and arrays as such tables."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from logreg_cli import limits
from logreg_cli.errors import DataError, quote
from logreg_cli.readers import cells
from logreg_cli.readers.files import EmptyTable
from logreg_cli.readers.piece import Cells, Plan
from logreg_cli.readers.series import as_text, frame_cells

PIECE_CELLS = 600_000
_LEAST_ROWS = 500
_IN_MEMORY = "the data"
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)

Slicer = Callable[[int, int], pl.DataFrame]


@dataclass(frozen=True)
class FramePiece:
    name: str
    slicer: Slicer
    positions: Mapping[str, int]
    start: int
    length: int

    def read(self, plan: Plan) -> Cells:
        frame = read_slice(self.name, self.slicer, self.start, self.length)
        own = frame.columns
        return frame_cells(frame, {name: own[i] for name, i in self.positions.items()}, plan)

    def place(self, line: int) -> str:
        return f"{self.name}, row {self.start + line + 1}"


class FrameSource:
    is_text = decimal_comma = False

    def __init__(
        self,
        name: str,
        slicer: Slicer,
        length: int,
        named: bool = True,
        declared: Mapping[str, str] | None = None,
    ) -> None:
        """`declared` has the kinds of those columns whose polars type does not show them."""
        head = read_slice(name, slicer, 0, 20)
        if not length:
            raise EmptyTable(f"{name} has no rows.")
        if not head.width:
            raise DataError(f"{name} has no columns.")
        if head.width > limits.COLUMNS:
            raise DataError(f"{name} has more columns than the limit of {limits.COLUMNS:,}.")
        self.name, self.width, self.length, self.slicer = name, head.width, length, slicer
        self.header = head.columns if named else None
        self.notes: list[str] = []
        self._head = head
        self._declared = _category_columns(head) | dict(declared or {})

    def sample(self, position: int) -> Sequence[str]:
        column = self._head.to_series(position)
        return ["0"] if column.dtype.is_numeric() else as_text(column).drop_nulls().to_list()

    def declared_kind(self, position: int) -> str | None:
        return self._declared.get(self._head.to_series(position).name)

    def python_type(self, position: int) -> str:
        name = self._head.dtypes[position].to_python().__name__
        return name if self.name == _IN_MEMORY and name in ("bool", "int", "float") else "str"

    def pieces(self, positions: Mapping[str, int], split: int = 1) -> list[FramePiece]:
        rows = max(_LEAST_ROWS, PIECE_CELLS // self.width // split)
        starts = range(0, self.length, rows)
        return [FramePiece(self.name, self.slicer, positions, start, rows) for start in starts]


def memory_source(data: Any) -> FrameSource:
    """A polars or pandas frame, a dict of columns, an array, or a pair of those and labels."""
    if isinstance(data, FrameSource):
        return data
    return table_source(*data) if isinstance(data, tuple) and len(data) == 2 else table_source(data)


def table_source(
    data: Any, labels: Any = None, name: str | None = None, position: int | None = None
) -> FrameSource:
    """The labels join the table as the column `name` at `position`: by default, last."""
    try:
        slicer, length, named = _slicer(data)
        if labels is not None:
            own = getattr(labels, "name", None) if named else None
            column = _series(name or (own if own and isinstance(own, str) else "y"), labels)
            if len(column) != length:
                raise ValueError(f"it has {length:,} rows but {len(column):,} labels")
            if named and column.name in slicer(0, 0).columns:
                raise ValueError(
                    f"it has a column {quote(column.name)}, which is the labels' name too. "
                    "Drop that column, or name it with target and pass no labels"
                )
            slicer = partial(_with_labels, slicer, column if named else column.alias("y"), position)
    except (*_FAILURES, TypeError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise DataError(f"Cannot use the data as a table: {reason}.") from None
    return FrameSource(_IN_MEMORY, slicer, length, named, _category_columns(data))


def _category_columns(data: Any) -> dict[str, str]:
    if hasattr(data, "column_names"):  # an Arrow table
        types = [(field.name, field.type) for field in data.schema]
    elif isinstance(data, pl.DataFrame):
        types = list(data.schema.items())
    elif _has_columns(data):
        types = [(name, _own_type(column)) for name, column in data.items()]
    else:
        types = []
    return {str(name): "category" for name, dtype in types if _is_category(dtype)}


def _own_type(column: Any) -> Any:
    return getattr(column, "dtype", getattr(column, "type", None))


def _is_category(dtype: Any) -> bool:
    """By the names that pandas and Arrow give such a type, so that neither is imported."""
    if isinstance(dtype, pl.DataType):
        return isinstance(dtype, pl.Categorical | pl.Enum)
    return str(dtype).startswith(("category", "dictionary<"))


def _has_columns(data: Any) -> bool:
    return hasattr(data, "items") and getattr(data, "ndim", 2) == 2


def _slicer(data: Any) -> tuple[Slicer, int, bool]:
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if hasattr(data, "column_names"):  # an Arrow table
        data = pl.DataFrame(data)
    if isinstance(data, pl.DataFrame):
        return data.slice, len(data), True
    if hasattr(data, "toarray"):
        raise ValueError("it is a sparse matrix. Pass its toarray()")
    if _has_columns(data):
        columns = list(data.items())
        frame = pl.DataFrame([_series(str(name), column) for name, column in columns])
        return frame.slice, len(frame), any(isinstance(name, str | tuple) for name, _ in columns)
    array = _array(data)
    if array.ndim != 2:
        raise ValueError(f"it must have rows and columns, but its shape is {array.shape}")
    return partial(_array_slice, array), len(array), False


def _array(values: Any) -> np.ndarray:
    """Lists become objects, as NumPy would make text of the numbers in a mixed one."""
    if hasattr(values, "isna") and not isinstance(values.dtype, np.dtype):  # pandas' own types
        return values.to_numpy(object, na_value=None)
    if hasattr(values, "filled"):  # a masked array
        return np.where(values.mask, np.array(None), values.data)
    return np.asarray(values, dtype=None if hasattr(values, "dtype") else object)


def _series(name: str, column: Any) -> pl.Series:
    if isinstance(column, pl.Series):
        return column.alias(name)
    array = _array(column)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    if array.ndim != 1:
        raise ValueError(f"{quote(name)} must be one column, but its shape is {array.shape}")
    if array.dtype.kind in "biuf":
        usual = array.dtype.isnative and array.dtype.char not in "eg"  # half and long floats
        return pl.Series(name, array if usual else array.astype(float))
    if array.dtype.kind == "O":
        values = array.tolist()
        kinds = set(map(type, values)) - {type(None)}
        if kinds in ({str}, {bool}, {int}, {float}):  # quick, and labels keep their type
            with suppress(OverflowError, TypeError):  # an integer may have too many digits
                return pl.Series(name, values)
    return pl.Series(name, [_cell_text(value) for value in array], pl.String)


def _cell_text(value: Any) -> str | None:
    if value is None or type(value).__name__ == "NAType" or value != value:  # pandas.NA, NaN
        return None
    return cells.number_name(float(value)) if isinstance(value, float | np.floating) else str(value)


def _array_slice(array: np.ndarray, start: int, length: int) -> pl.DataFrame:
    columns = np.ascontiguousarray(array[start : start + length].T)
    return pl.DataFrame([_series(f"x{i + 1}", column) for i, column in enumerate(columns)])


def _with_labels(
    slicer: Slicer, labels: pl.Series, position: int | None, start: int, length: int
) -> pl.DataFrame:
    columns = slicer(start, length).get_columns()
    columns.insert(len(columns) if position is None else position, labels.slice(start, length))
    return pl.DataFrame(columns)


def read_slice(name: str, slicer: Slicer, start: int, length: int) -> pl.DataFrame:
    try:
        return slicer(start, length)
    except (*_FAILURES, ValueError) as error:
        raise DataError(f"Cannot read {name}: {str(error).splitlines()[0]}.") from None
