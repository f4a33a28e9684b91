"""What a Python caller gives as a table, and perhaps its labels apart, as a source."""

import sys
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from logreg_cli.errors import DataError, quote
from logreg_cli.readers.arrays import ArraySource
from logreg_cli.readers.header import Expected

if TYPE_CHECKING:
    from logreg_cli.readers.frames import FrameSource
    from logreg_cli.readers.sources import Source

IN_MEMORY = "the data"


class Labelled(NamedTuple):
    """A table whose labels are to join it as the column `name` at `position`: by default, last."""

    data: Any
    labels: Any = None
    name: str | None = None
    position: int | None = None


def memory_source(table: Any, expected: Expected) -> "Source":
    """A data frame, a dict of columns, an array or a sparse matrix, or one of those and labels."""
    if not isinstance(table, Labelled):
        table = (
            Labelled(*table) if isinstance(table, tuple) and len(table) == 2 else Labelled(table)
        )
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
    if table.labels is not None:
        name, labels, position = _label_column(table, frame.columns, len(frame), frame.width)
        frame = frames.with_column(frame, position, name, labels)
    return frames.FrameSource(IN_MEMORY, frame.slice, len(frame), declared, typed_labels=True)


def _matrix_source(table: Labelled, expected: Expected) -> "Source":
    from logreg_cli.readers.matrices import MatrixSource

    data, labels = table.data if hasattr(table.data, "shape") else np.array(table.data), {}
    if table.labels is not None:
        name, column, _ = _label_column(table, None, data.shape[0], 0)
        labels[name] = column
    first_index, width = expected.sparse or (1, None)
    if width not in (None, data.shape[-1]):
        raise ValueError(f"it has {data.shape[-1]:,} columns, but training had {width:,}")
    return MatrixSource(IN_MEMORY, data, labels, first_index)


def _array_source(table: Labelled) -> ArraySource:
    data, header = table.data, None
    if hasattr(data, "items") and getattr(data, "ndim", 2) == 2:
        given = list(data.items())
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
    if table.labels is not None and columns:
        name, labels, position = _label_column(table, header, len(columns[0]), len(columns))
        columns.insert(position, labels)
        categories.insert(position, False)
        header = header and [*header[:position], name, *header[position:]]
    return ArraySource(IN_MEMORY, columns, header, set(np.flatnonzero(categories).tolist()))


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
