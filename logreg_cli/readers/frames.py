"""polars and Arrow tables as a source."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
import polars as pl

from logreg_cli.errors import DataError
from logreg_cli.frozen import Frozen
from logreg_cli.readers import cells
from logreg_cli.readers.piece import Cells, Plan, check_shape, piece_rows
from logreg_cli.readers.series import as_text, frame_cells
from logreg_cli.runtime.workspace import require_polars

POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
HEAD_ROWS = 20


class Stretch(Protocol):
    """Consecutive rows of a typed table."""

    def take(self, columns: tuple[int, ...], start: int, length: int) -> pl.DataFrame:
        """These columns, by position, from the row that is `start` in the whole table."""


class FramePiece(Frozen, frozen=True):
    name: str
    stretch: Stretch
    positions: Mapping[str, int]
    start: int
    length: int

    def read(self, plan: Plan) -> Cells:
        needed = {name: self.positions[name] for name in (*plan.numeric, *plan.texts, *plan.ids)}
        columns = tuple(dict.fromkeys(needed.values())) or (0,)  # one is needed to count the rows
        with read_errors(self.name):
            frame = self.stretch.take(columns, self.start, self.length)
            frame.columns = list(map(str, columns))  # polars takes ^a.*$ for a pattern
            return frame_cells(frame, {name: str(i) for name, i in needed.items()}, plan)

    def place(self, line: int) -> str:
        return f"{self.name}, row {self.start + line + 1}"


class TypedSource:
    """What frames and Parquet files share."""

    is_text = False

    def __init__(
        self, name: str, head: list[pl.Series], length: int, declared: Mapping[str, str]
    ) -> None:
        """`declared` has the kinds of those columns whose polars type does not show them."""
        check_shape(name, length, len(head))
        self.name, self.width, self.length = name, len(head), length
        self.header: list[str] | None = [column.name for column in head]
        self.notes: list[str] = []
        self._head, self._declared = head, declared

    def sample(self, position: int) -> Sequence[str]:
        if (column := self._head[position]).dtype.is_numeric():
            return ()
        with read_errors(self.name):
            return as_text(column.alias("")).drop_nulls().to_list()

    def declared_kind(self, position: int) -> str | None:
        column = self._head[position]
        own = "category" if isinstance(column.dtype, pl.Categorical | pl.Enum) else None
        return self._declared.get(column.name, own)


class FrameSource(TypedSource):
    def __init__(self, name: str, frame: pl.DataFrame, declared: Mapping[str, str]) -> None:
        super().__init__(name, frame.head(HEAD_ROWS).get_columns(), len(frame), declared)
        self._frame = frame

    def python_type(self, position: int) -> str:
        name = self._head[position].dtype.to_python().__name__
        return name if name in ("bool", "int", "float") else "str"

    def pieces(self, positions: Mapping[str, int], split: int = 1) -> list[FramePiece]:
        rows = piece_rows(self.width, split)
        starts = range(0, self.length, rows)
        return [FramePiece(self.name, self, positions, start, rows) for start in starts]

    def take(self, columns: tuple[int, ...], start: int, length: int) -> pl.DataFrame:
        return self._frame.slice(start, length)[:, list(columns)]


def as_frame(name: str, data: Any) -> tuple[pl.DataFrame, dict[str, str]]:
    """The frame, and the kinds of an Arrow table's dictionaries, whose numbers polars unpacks."""
    require_polars()
    with read_errors(name):
        if isinstance(data, pl.DataFrame | pl.LazyFrame):
            return data.collect() if isinstance(data, pl.LazyFrame) else data, {}
        coded = (field.name for field in data.schema if str(field.type).startswith("dictionary<"))
        return pl.DataFrame(data), dict.fromkeys(coded, "category")


def with_column(frame: pl.DataFrame, position: int, name: str, values: np.ndarray) -> pl.DataFrame:
    if values.dtype.kind not in "biuf":
        plain = set(map(type, listed := values.tolist())) - {type(None)} in ({bool}, {int}, {float})
        column = pl.Series(
            name, listed if plain else list(map(cells.as_text, listed)), strict=False
        )
    else:
        column = pl.Series(name, values)
    return frame.clone().insert_column(position, column)


@contextmanager
def read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (*POLARS_FAILURES, OSError, ValueError, OverflowError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise DataError(f"Cannot read {name}: {reason}.") from None
