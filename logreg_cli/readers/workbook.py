"""A workbook's sheet as delimited text, with each cell's whole value."""

import logging
import math
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import fastexcel
import polars as pl

from logreg_cli import limits
from logreg_cli.errors import DataError, UsageError, quote, quoted, suggestion
from logreg_cli.frozen import replace
from logreg_cli.options.settings import Settings
from logreg_cli.readers import cells, xlsx
from logreg_cli.readers.files import Converted, EmptyTable, File
from logreg_cli.readers.layout import Expected
from logreg_cli.readers.text import TextSource
from logreg_cli.runtime.memory import Memory

_DELIMITER = "\x1f"  # no one types it, so no line of a cell's text can pass for a row
_FAILURES = (fastexcel.FastExcelError, pl.exceptions.PolarsError, *xlsx.FAILURES)
_FIXED_BYTES, _CELL_BYTES = 170_000_000, 60  # as measured, beside two copies of the sheet's XML
_DOUBLE_DIGITS = 16  # past these, the digits of a fraction are noise from its binary form
_THREE_DECIMALS = r"^-?[1-9]\d{0,2}\.\d{3}$"
_TIME_OF_DAY = r"^1899-12-31 (\d\d:\d\d:\d\d)"  # Excel puts a bare time on its day 0
_MIDNIGHT = r"^(\d{4}-\d\d-\d\d) 00:00:00$"
_TIMESTAMP = r"^\d{4}-\d\d-\d\d \d\d:"

# The engine logs each chart sheet, and Python prints what no handler takes.
logging.getLogger("calamine").addHandler(logging.NullHandler())


class Sheet(Converted):
    unit = "row"

    def __init__(self, origin: File, wanted: str | None, memory: Memory | None = None) -> None:
        """A worker gives no `memory`, as the sheet has been found to fit."""
        content = origin.read(0, origin.size)
        with _workbook_errors(origin.name):
            sheet, self.notes = _choose_sheet(origin.name, content, wanted, memory)
            _require_room(origin.name, content, sheet, memory)
            name = f"{origin.name}, sheet {quote(sheet)}"
            frame = _sheet_text(name, content, sheet)
        if not xlsx.is_xlsx(content):
            self.notes.append(
                f"Any error cells in {name}, such as #DIV/0!, are read as empty. "
                "To have them checked, save it as .xlsx."
            )
        breaks = pl.sum_horizontal(pl.all().str.count_matches(r"\r\n?|\n"))
        lines_a_row = frame.select(1 + breaks).to_series()
        self._lines_above = list(accumulate(lines_a_row, initial=0))
        text = frame.write_csv(include_header=False, separator=_DELIMITER)
        super().__init__(origin, name, [text.encode()], (sheet,))

    def number_at(self, offset: int, lines_below: int = 0) -> int:
        return bisect_right(self._lines_above, super().number_at(offset, lines_below) - 1)

    def lines_in(self, rows: int) -> int:
        """A cell may hold line breaks."""
        return self._lines_above[min(rows, len(self._lines_above) - 1)]


def sheet_source(file: File, settings: Settings, expected: Expected) -> TextSource:
    sheet = Sheet(file, settings.sheet, Memory(settings.memory))
    skipped = settings.skip_rows and sheet.lines_in(settings.skip_rows)
    source = TextSource(sheet, replace(settings, delimiter=_DELIMITER, skip_rows=skipped), expected)
    source.notes += sheet.notes
    return source


@contextmanager
def _workbook_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (*_FAILURES, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise DataError(
            f"Cannot read {name} as a workbook: {reason}. If it is an archive, unpack it. "
            "If it is damaged or has a password, save it again without one."
        ) from None


def _require_room(name: str, content: bytes, sheet: str, memory: Memory | None) -> None:
    """The engine holds a sheet whole, with its empty cells, and ends the process if it cannot."""
    if memory is None or not xlsx.is_xlsx(content):
        return
    for size, rows, columns in xlsx.extents(content, sheet):
        needed = _FIXED_BYTES + 2 * size + _CELL_BYTES * rows * columns
        if needed <= max(memory.total, limits.LEAST_MEMORY):
            return
    raise DataError(
        f"{name}, sheet {quote(sheet)} reaches to row {rows:,} and column {columns:,}. It needs "
        f"about {math.ceil(needed / 1e6)}MB of memory, and the bound is {memory.total // 10**6}MB. "
        "Clear any stray cells outside the table, save it as CSV, or raise --memory."
    )


def _choose_sheet(
    name: str, content: bytes, wanted: str | None, memory: Memory | None
) -> tuple[str, list[str]]:
    """The sheet, and a notice if others that hold something were passed over."""
    sheets = fastexcel.read_excel(content).sheet_names
    if wanted is not None:
        if found := [sheet for sheet in sheets if cells.fold(sheet) == cells.fold(wanted)]:
            return wanted if wanted in found else found[0], []
        raise UsageError(
            f"--sheet: {name} has no sheet {quote(wanted)}.{suggestion(wanted, sheets)} "
            f"Its sheets are {quoted(sheets, len(sheets))}."
        )
    if len(sheets) == 1:
        return sheets[0], []
    for sheet in sheets:
        _require_room(name, content, sheet, memory)
    filled = {sheet: _cells_a_row(_read(content, sheet, dtypes="string")) for sheet in sheets}
    used = [sheet for sheet in sheets if any(filled[sheet])]
    tables = [sheet for sheet in used if sum(n > 1 for n in filled[sheet]) > 1] or used
    if not tables:
        raise EmptyTable(f"{name} is empty. It needs a sheet with a table.")
    if len(tables) > 1:
        raise UsageError(
            f"{name} has tables on the sheets {quoted(tables, len(tables))}. "
            "Choose one with --sheet."
        )
    note = f"Read the sheet {quote(tables[0])} of {name}, the only one with a table."
    return tables[0], [note] if len(used) > 1 else []


def _cells_a_row(frame: pl.DataFrame) -> list[int]:
    filled = pl.sum_horizontal(pl.all().is_not_null())
    return frame.select(filled).to_series().to_list() if frame.width else []


def _read(content: bytes, sheet: str, types: Any = None, **options: Any) -> pl.DataFrame:
    """Every row from the sheet's first. A cell that does not have its column's type is null."""
    return pl.read_excel(
        content,
        sheet_name=sheet,
        has_header=False,
        schema_overrides=types,
        read_options={"skip_rows": 0, **options},
        drop_empty_rows=False,
        drop_empty_cols=False,
        raise_if_empty=False,
    )


def _sheet_text(name: str, content: bytes, sheet: str) -> pl.DataFrame:
    """The engine rounds a number's text to nine decimals, so numbers are read a second time."""
    positions: list[int] = []  # in the sheet, whose first columns may be empty

    def note_position(column: Any) -> bool:
        positions.append(column.absolute_index)
        return True

    texts = _read(content, sheet, dtypes="string", use_columns=note_position)
    if texts.is_empty():
        raise EmptyTable(f"{name} is empty.")
    floats = dict.fromkeys(texts.columns, pl.Float64)
    numbers = _read(content, sheet, floats, column_names=texts.columns)
    columns = [_iso_dates(_exact_numbers(text, numbers[text.name])) for text in texts]
    if any(map(_passes_for_thousands, columns)):
        # Asked for dates, the engine converts numbers but no text, which tells the two apart.
        dates = _read(content, sheet, dtypes="datetime")
        columns = [_with_fourth_decimal(text, dates[text.name].is_not_null()) for text in columns]
    if xlsx.is_xlsx(content):
        for position, errors in xlsx.error_cells(name, content, sheet).items():
            columns[positions.index(position)].scatter(list(errors), list(errors.values()))
    return pl.DataFrame(columns)


def _exact_numbers(text: pl.Series, number: pl.Series) -> pl.Series:
    """A number that was stored as text, such as 007, reads back the same and stays as typed."""
    shown, value = pl.col("text"), pl.col("number")
    read_back = shown.cast(pl.Float64, strict=False)
    noisy = shown.str.contains(".", literal=True) & (shown.str.len_bytes() > _DOUBLE_DIGITS)
    exact = (
        pl.when(value.is_not_null() & shown.is_in(["true", "false"]))
        .then(shown.str.to_uppercase())  # as Excel shows and saves them
        .when(value.is_finite() & ((read_back != value) | noisy))
        .then(value.cast(pl.String))
        .otherwise(shown)
    )
    return pl.DataFrame({"text": text, "number": number}).select(exact.alias(text.name)).to_series()


def _passes_for_thousands(text: pl.Series) -> bool:
    pointed = text.filter(text.str.contains(r"^-?\d+\.\d+$"))
    return not pointed.is_empty() and pointed.str.contains(_THREE_DECIMALS).all()


def _with_fourth_decimal(text: pl.Series, is_number: pl.Series) -> pl.Series:
    """Where commas are expected as decimal marks, 1.234 would be read as 1234, but not 1.2340."""
    if not _passes_for_thousands(text):
        return text
    return (text + "0").zip_with(is_number & text.str.contains(_THREE_DECIMALS), text)


def _iso_dates(text: pl.Series) -> pl.Series:
    text = text.str.replace(_TIME_OF_DAY, "$1")
    days = text.str.replace(_MIDNIGHT, "$1")
    return text if days.str.contains(_TIMESTAMP).any() else days
