"""What a Python caller gives as a table, and perhaps its labels apart, as a source."""

import sys
from collections.abc import Mapping, Sequence, Sized
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from logreg_cli.errors import DataError, quote
from logreg_cli.readers.arrays import ArraySource
from logreg_cli.readers.header import Expected

if TYPE_CHECKING:
    from logreg_cli.readers.frames import FrameSource
    from logreg_cli.readers.sources import Source

IN_MEMORY = "the data"
WEIGHTS = "(weights)"  # the column of weights that came apart from their table
_SHORT, _WIDE = 2_000, 30  # rows and columns of a frame that is quicker copied than viewed


class Labelled(NamedTuple):
    """A table whose labels are to join it as the column `name` at `position`: by default, last."""

    data: Any
    labels: Any = None
    name: str | None = None
    position: int | None = None
    weights: Any = None  # for each row, or one for all
    weights_last: bool = False  # or else before the last column, which may be the label
    header: Sequence[str] = ()  # for a table with weights, if it has none

    @classmethod
    def of(cls, table: Any) -> "Labelled":
        if isinstance(table, Labelled):
            return table
        is_pair = isinstance(table, tuple) and len(table) == 2 and not is_records(table)
        return cls(*table) if is_pair else cls(table)


class Opened(NamedTuple):
    """A table in memory that is a source already."""

    source: "Source"


def is_records(data: Any) -> bool:
    """Whether this is a list of rows, each of which maps names to values."""
    return isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data)


def as_columns(data: Any) -> Any:
    """One row or a list of rows, by name, as a dict of columns. Any other table as it is."""
    if is_dict(data) and data and not any(map(is_array, data.values())):
        data = [data]
    if not is_records(data):
        return data
    names = dict.fromkeys(name for row in data for name in row)
    return {name: [row.get(name) for row in data] for name in names}


def is_dict(data: Any) -> bool:
    return isinstance(data, Mapping) and not hasattr(data, "tocsr")  # as one sparse format is


def is_array(value: Any) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | bytes)


def memory_source(table: Any, expected: Expected) -> "Source":
    """A data frame, a dict of columns, an array or a sparse matrix, or one of those and labels."""
    if isinstance(table, Opened):
        return table.source
    table = Labelled.of(table)
    polars, data = sys.modules.get("polars"), table.data
    try:
        if hasattr(data, "tocsr") and expected.for_model and not expected.sparse:
            if data.shape[-1] > len(expected.names) + 1:  # before it takes all memory
                raise ValueError(f"it has {data.shape[-1]:,} columns, more than training had")
            return _array_source(table._replace(data=data.toarray()))
        if hasattr(data, "tocsr") or (expected.sparse and isinstance(data, np.ndarray | list)):
            return _matrix_source(table, expected)
        if hasattr(data, "column_names") or (
            polars and isinstance(data, polars.DataFrame | polars.LazyFrame)
        ):
            return _frame_source(table)
        return _array_source(table)
    except (TypeError, ValueError) as error:
        raise DataError(f"Cannot use the data as a table: {str(error).splitlines()[0]}.") from None


def _frame_source(table: Labelled) -> "FrameSource":
    from logreg_cli.readers import frames

    frame, declared = frames.as_frame(IN_MEMORY, table.data)
    for name, column, position in _apart(table, frame.columns, len(frame), frame.width):
        frame = frames.with_column(frame, position, name, column)
    return frames.FrameSource(IN_MEMORY, frame, declared)


def _matrix_source(table: Labelled, expected: Expected) -> "Source":
    from logreg_cli.readers.matrices import MatrixSource

    data = table.data if hasattr(table.data, "shape") else np.array(table.data)
    if table.labels is None:
        table = table._replace(weights=None)  # they must not be taken for the labels
    apart = {name: column for name, column, _ in _apart(table, None, data.shape[0], 0)}
    first_index, width = expected.sparse or (1, None)
    if width not in (None, data.shape[-1]):
        raise ValueError(f"it has {data.shape[-1]:,} columns, but training had {width:,}")
    return MatrixSource(IN_MEMORY, data, apart, first_index)


def _array_source(table: Labelled) -> ArraySource:
    data, header, array = as_columns(table.data), None, None
    if hasattr(data, "items") and getattr(data, "ndim", 2) == 2:
        given = _named_columns(data)
        columns = [_column(str(name), column) for name, column in given]
        categories = [_is_category(column) for _, column in given]
        if len(lengths := set(map(len, columns))) > 1:
            raise ValueError(f"its columns have from {min(lengths):,} to {max(lengths):,} rows")
        if any(isinstance(name, str | tuple) for name, _ in given):
            header = [str(name) for name, _ in given]
    else:
        array = _array(data)
        if array.ndim != 2:
            raise ValueError(f"it must have rows and columns, but its shape is {array.shape}")
        columns, categories = list(array.T), [False] * array.shape[1]
    apart = _apart(table, header, len(columns[0]), len(columns)) if columns else []
    for name, column, position in apart:
        if name == WEIGHTS and table.header and not header:
            header = list(table.header)
            if len(header) != len(columns):
                raise ValueError(
                    f"with labels it has {len(columns):,} columns, not {len(header):,}"
                )
        columns.insert(position, column)
        array = None if array is None else array[:, :position]
        categories.insert(position, False)
        header = header and [*header[:position], name, *header[position:]]
    declared = {position for position, is_one in enumerate(categories) if is_one}
    return ArraySource(IN_MEMORY, columns, header, declared, array)


def is_pandas_frame(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def is_number_type(dtype: Any) -> bool:
    """One of NumPy's own, which has no way but NaN to mark a gap."""
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def _named_columns(data: Any) -> list[tuple[Any, Any]]:
    """A short frame's numbers are taken together, as pandas is slow to make each Series."""
    if not (is_pandas_frame(data) and data.shape[0] <= _SHORT and data.shape[1] >= _WIDE):
        return list(data.items())
    alike, columns = dict[str, list[int]](), dict[int, Any]()
    for place, dtype in enumerate(data.dtypes.tolist()):
        alike.setdefault(dtype.str if is_number_type(dtype) else "", []).append(place)
    for numbers, places in alike.items():
        part = data.iloc[:, places]
        taken = part.to_numpy().T if numbers else (column for _, column in part.items())
        columns.update(zip(places, taken, strict=True))
    return [(name, columns[place]) for place, name in enumerate(data.columns.tolist())]


def _apart(
    table: Labelled, header: list[str] | None, rows: int, width: int
) -> list[tuple[str, np.ndarray, int]]:
    """The columns that are to join the table, and their places, in the order of joining."""
    columns = [] if table.labels is None else [_label_column(table, header, rows, width)]
    if table.weights is not None:
        given = table.weights
        weights = np.full(rows, given) if np.isscalar(given) else _column("weight", given)
        if len(weights) != rows:
            raise ValueError(f"it has {rows:,} rows but {len(weights):,} weights")
        weights = weights.astype(int) if weights.dtype == bool else weights
        columns.append((WEIGHTS, weights, width + len(columns) - (not table.weights_last)))
    return columns


def _label_column(
    table: Labelled, header: list[str] | None, rows: int, width: int
) -> tuple[str, np.ndarray, int]:
    own = getattr(table.labels, "name", None) if header else None
    name = table.name or (own if own and isinstance(own, str) else "y")
    labels = _column(name, table.labels)
    if len(labels) != rows:
        raise ValueError(f"it has {rows:,} rows but {len(labels):,} labels")
    if header and name in header:
        raise ValueError(
            f"it has a column {quote(name)}, which is the labels' name too. "
            "Drop that column, or name it with target and pass no labels"
        )
    return name, labels, width if table.position is None else min(width, table.position)


def _is_category(column: Any) -> bool:
    """By the names that pandas, polars and Arrow give such a type, so that none is imported."""
    dtype = getattr(column, "dtype", getattr(column, "type", None))
    if isinstance(dtype, np.dtype):
        return False
    return str(dtype).startswith(("category", "Categorical", "Enum", "dictionary<"))


def _column(name: str, values: Any) -> np.ndarray:
    array = _array(values)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    if array.ndim != 1:
        raise ValueError(f"{quote(name)} must be one column, but its shape is {array.shape}")
    return array


def _array(values: Any) -> np.ndarray:
    """Lists become objects, as NumPy would make text of the numbers in a mixed one."""
    if getattr(getattr(values, "dtype", None), "tz", None):  # pandas: the clock, as it is written
        return np.asarray(getattr(values, "dt", values).tz_localize(None))
    if hasattr(values, "isna") and not isinstance(values.dtype, np.dtype):  # pandas' own types
        return values.to_numpy(object, na_value=None)
    if hasattr(values, "filled"):  # a masked array
        return np.where(values.mask, np.array(None), values.data)
    return np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
