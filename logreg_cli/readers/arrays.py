"""NumPy columns as a source: arrays, pandas frames and dicts. polars plays no part."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats
from logreg_cli.readers import cells
from logreg_cli.readers.fields import fill_from_fields
from logreg_cli.readers.piece import Cells, Plan, Text, check_shape, piece_rows

_SAMPLED = 20
_TILE_CELLS, _TILE_ROWS = 1 << 15, 64
_FRACTIONS = {float, np.float64, Decimal}


class ArrayPiece(Frozen, frozen=True):
    source: "ArraySource"
    positions: Mapping[str, int]
    rows: slice

    def read(self, plan: Plan) -> Cells:
        length = len(range(self.source.length)[self.rows])
        matrix, leftovers = np.empty((1 + len(plan.numeric), length)), {}
        copied = self._copy_numbers(plan, matrix[1:])
        for i, name in enumerate(plan.numeric[copied:], copied):
            values, notation = self._column(name), plan.notation(name)
            if notation.takes_typed_numbers and _are_numbers(values):
                matrix[1 + i] = values
            elif values.dtype.kind == "M" and notation.kind == cells.DATE:
                seconds = values.astype("datetime64[s]")
                matrix[1 + i] = np.where(np.isnat(seconds), np.nan, seconds.astype(np.int64))
            elif (text := fill_from_fields(_fields(values), plan, name, matrix[1 + i])) is not None:
                rows = np.arange(length)
                if values.dtype == object and notation.takes_typed_numbers:
                    # Among text such as 1.125,50 a typed 1.125 still means what it says.
                    typed = np.array([type(value) in _FRACTIONS for value in values], bool)
                    matrix[1 + i, typed], rows = values[typed], rows[~typed]
                leftovers[i] = rows, Text(text.codes[rows], text.values)
        texts = {name: _coded(self._column(name)) for name in plan.texts}
        ids = {name: _fields(self._column(name)) for name in plan.ids}
        return Cells(matrix, leftovers, texts, ids, range(length))

    def place(self, line: int) -> str:
        return f"{self.source.name}, row {self.rows.start + line + 1}"

    def _copy_numbers(self, plan: Plan, into: Floats) -> int:
        """The features at once, if they are plain columns of one array. Gives their number."""
        array, names = self.source.array, plan.numbers
        places = [self.positions[name] for name in names]
        if array is None or plan.notations or not places or max(places) >= array.shape[1]:
            return 0
        chosen = slice(len(places)) if places == list(range(len(places))) else places
        rows, length = array[self.rows], max(_TILE_ROWS, _TILE_CELLS // array.shape[1])
        for start in range(0, len(rows), length):  # a tile is turned while it is in the CPU's cache
            into[: len(names), start : start + length] = rows[start : start + length, chosen].T
        return len(names)

    def _column(self, name: str) -> np.ndarray:
        return self.source.columns[self.positions[name]][self.rows]


class ArraySource:
    is_text = False

    def __init__(
        self,
        name: str,
        columns: Sequence[np.ndarray],
        header: list[str] | None,
        categories: set[int],
        array: np.ndarray | None = None,
    ) -> None:
        """`array` holds the first of the columns, if they came as one."""
        self.array = array if array is not None and _is_numeric(array) else None
        self.name, self.columns, self.header, self._categories = name, columns, header, categories
        self.width, self.length = len(columns), len(columns[0]) if columns else 0
        self.notes: list[str] = []
        check_shape(name, self.length, self.width)

    def sample(self, position: int) -> Sequence[str]:
        if _is_numeric(self.columns[position]):
            return ()
        column = self.columns[position][:_SAMPLED]
        return () if _are_numbers(column) else list(filter(None, _fields(column)))

    def declared_kind(self, position: int) -> str | None:
        return "category" if position in self._categories else None

    def python_type(self, position: int) -> str:
        column = self.columns[position]
        kinds = {column.dtype.kind}
        if column.dtype == object:
            kinds = {np.dtype(own).kind for own in set(map(type, column)) - {type(None)}}
        return {"b": "bool", "i": "int", "u": "int", "f": "float"}.get("".join(kinds), "str")

    def pieces(self, positions: Mapping[str, int], split: int = 1) -> list[ArrayPiece]:
        rows = piece_rows(self.width, split)
        starts = range(0, self.length, rows)
        return [ArrayPiece(self, positions, slice(start, start + rows)) for start in starts]


def _is_numeric(values: np.ndarray) -> bool:
    return values.dtype.kind in "iuf"


def _are_numbers(values: np.ndarray) -> bool:
    if values.dtype.kind != "O":
        return _is_numeric(values)
    listed = values.tolist()
    if not (types := set(map(type, listed))) <= {int, type(None), *_FRACTIONS}:
        return False
    unbounded = (value for value in listed if type(value) is int) if int in types else ()
    return max(map(abs, unbounded), default=0) < 2**1023


def _fields(values: np.ndarray) -> list[str]:
    if values.dtype.kind not in "OU":
        text = _coded(values)
        return np.array(text.values, object)[text.codes].tolist()
    return [value if type(value) is str else cells.as_text(value) for value in values.tolist()]


def _coded(values: np.ndarray) -> Text:
    if values.dtype.kind in "OU":
        return Text.of(_fields(values))
    distinct = np.unique(values)
    return Text(np.searchsorted(distinct, values), list(map(cells.as_text, distinct)))
