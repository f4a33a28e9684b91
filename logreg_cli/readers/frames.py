"""polars and Arrow tables as a source."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from logreg_cli.errors import DataError
from logreg_cli.frozen import Frozen
from logreg_cli.readers import cells
from logreg_cli.readers.piece import Cells, Plan, check_shape, piece_rows
from logreg_cli.readers.series import as_text, frame_cells
from logreg_cli.runtime.workspace import require_polars

_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError)

Slicer = Callable[[int, int], pl.DataFrame]


class FramePiece(Frozen, frozen=True):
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
    is_text = False

    def __init__(
        self,
        name: str,
        slicer: Slicer,
        length: int,
        declared: Mapping[str, str],
        typed_labels: bool = False,
    ) -> None:
        """`declared` has the kinds of those columns whose polars type does not show them."""
        head = read_slice(name, slicer, 0, 20)
        check_shape(name, length, head.width)
        self.name, self.width, self.length, self.slicer = name, head.width, length, slicer
        self.header: list[str] | None = head.columns
        self.notes: list[str] = []
        self._head, self._declared, self._typed_labels = head.get_columns(), declared, typed_labels

    def sample(self, position: int) -> Sequence[str]:
        column = self._head[position]
        return () if column.dtype.is_numeric() else as_text(column).drop_nulls().to_list()

    def declared_kind(self, position: int) -> str | None:
        column = self._head[position]
        own = "category" if isinstance(column.dtype, pl.Categorical | pl.Enum) else None
        return self._declared.get(column.name, own)

    def python_type(self, position: int) -> str:
        name = self._head[position].dtype.to_python().__name__
        return name if self._typed_labels and name in ("bool", "int", "float") else "str"

    def pieces(self, positions: Mapping[str, int], split: int = 1) -> list[FramePiece]:
        rows = piece_rows(self.width, split)
        starts = range(0, self.length, rows)
        return [FramePiece(self.name, self.slicer, positions, start, rows) for start in starts]


def as_frame(name: str, data: Any) -> tuple[pl.DataFrame, dict[str, str]]:
    """The frame, and the kinds of an Arrow table's dictionaries, whose numbers polars unpacks."""
    require_polars()
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return _attempt(
            name, lambda: data.collect() if isinstance(data, pl.LazyFrame) else data
        ), {}
    coded = (field.name for field in data.schema if str(field.type).startswith("dictionary<"))
    return _attempt(name, lambda: pl.DataFrame(data)), dict.fromkeys(coded, "category")


def with_column(frame: pl.DataFrame, position: int, name: str, values: np.ndarray) -> pl.DataFrame:
    if values.dtype.kind not in "biuf":
        plain = set(map(type, listed := values.tolist())) - {type(None)} in ({bool}, {int}, {float})
        column = pl.Series(
            name, listed if plain else list(map(cells.as_text, listed)), strict=False
        )
    else:
        column = pl.Series(name, values)
    return frame.clone().insert_column(position, column)


def read_slice(name: str, slicer: Slicer, start: int, length: int) -> pl.DataFrame:
    return _attempt(name, lambda: slicer(start, length))


def _attempt(name: str, read: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    try:
        return read()
    except _FAILURES as error:
        raise DataError(f"Cannot read {name}: {str(error).splitlines()[0]}.") from None
