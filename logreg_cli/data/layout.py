"""Working out from a text file's first lines how its table is laid out."""

import codecs
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from logreg_cli import limits
from logreg_cli.data import cells
from logreg_cli.data.files import File
from logreg_cli.data.records import is_blank, read_records, record_start, split_lines
from logreg_cli.errors import DataError, quote
from logreg_cli.settings import Settings

_HEAD_BYTES = 1 << 16
_HEAD_LINES = 8
_JUDGED_COLUMNS = 200
_COMMA_DECIMAL = re.compile(r"[+-]?\d+,\d+(?:[eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?:[,.]\d{3})+")
_POINT_DECIMAL = re.compile(r"[+-]?\d*\.\d+")
_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|sum|average|mean):?")

Record = list[str]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal_comma: bool
    header: list[str] | None
    width: int
    start: int  # the byte at which the rows begin
    skipped_lines: int


def detect_layout(
    file: File, settings: Settings, known_names: Collection[str] = ()
) -> tuple[Layout, list[Record]]:
    """The layout and the first rows. `known_names` are folded names that mark a header."""
    start = 3 if file.read(0, 3) == codecs.BOM_UTF8 else 0
    for _ in range(settings.skip_rows or 0):
        if (start := file.next_line(start)) >= file.size:
            break
    lines, cut = _head(file, start)
    delimiter = settings.delimiter or _delimiter(lines, known_names)
    records = [record for record in read_records(lines, delimiter) if not is_blank(record[1])]
    records = records[:-1] if cut and len(records) > 2 else records
    if not records:
        raise DataError(f"{file.name} is empty. It needs a table with one row a line.")
    rows = [fields for _, fields in records]
    if max(map(len, rows)) > limits.COLUMNS + 1:
        raise DataError(f"{file.name} has more columns than the limit of {limits.COLUMNS:,}.")

    width = _width(rows)
    titles = 0 if settings.skip_rows is not None else _count_titles(rows, width, known_names)
    first_line, first = records[titles]
    has_header = settings.header
    if has_header is None:
        has_header = _is_header(first, rows[titles + 1 :], known_names)
    if has_header is None:
        word = next(cell for cell in first if _is_word(cell))
        raise DataError(
            f"{file.name}, line {file.line_at(start) + first_line}: cannot tell whether this is "
            f"a header, because it holds both numbers and {quote(word)}. Pass --header if it "
            "names the columns; otherwise correct that value, or pass --no-header."
        )
    if has_header:
        width = max(_filled_width(first), min(len(first), width))
    body = rows[titles + has_header :]
    if not body:
        raise DataError(f"{file.name} has a header but no rows.")
    for _ in range(first_line + has_header * (1 + "".join(first).count("\n"))):
        start = file.next_line(start)
    decimal_comma = settings.decimal_comma
    if decimal_comma is None:
        decimal_comma = delimiter != "," and _has_decimal_commas(body)
    _refuse_totals(file, delimiter, body)
    header = first[:width] if has_header else None
    layout = Layout(delimiter, decimal_comma, header, width, start, first_line if titles else 0)
    return layout, [row for row in body if len(row) >= width]


def _head(file: File, start: int) -> tuple[list[str], bool]:
    stop = start
    for _ in range(_HEAD_LINES):
        stop = file.next_line(stop)
    if stop < start + _HEAD_BYTES:
        stop = record_start(file, start + _HEAD_BYTES, ",")
    data = file.read(start, stop)
    while not data.strip() and stop < min(file.size, limits.LINE_BYTES):
        stop = file.next_line(2 * stop)
        data = file.read(start, stop)
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise DataError(f"{file.name} is a workbook or an archive. Export the table as TSV or CSV.")
    if data.count(0) > len(data) // 4:
        raise DataError(f"{file.name} is not UTF-8 text. If it is UTF-16, pass --encoding utf-16.")
    return split_lines(file.decode(data, start)), stop < file.size


def _delimiter(lines: list[str], known_names: Collection[str]) -> str:
    lines = list(islice((line for line in lines if line.strip()), 100))
    if not lines or 2 * sum("\t" in line.strip(" ") for line in lines) >= len(lines):
        return "\t"
    if len(known_names) and cells.fold(lines[0]) in known_names:
        return "\t"  # a single column, whose values may hold anything

    def agreement(delimiter: str) -> float:
        if not any(delimiter in line for line in lines):
            return 0
        counts = Counter(len(fields) for _, fields in read_records(lines, delimiter))
        width, agreeing = counts.most_common(1)[0]
        # Spaces also stand in text and after commas, so they must be the clearly better reading.
        return agreeing / counts.total() / (2 if delimiter == " " else 1) if width > 1 else 0

    return max("\t;,| ", key=agreement)


def _filled_width(fields: Record) -> int:
    return next((i for i in range(len(fields), 0, -1) if fields[i - 1].strip()), 0)


def _width(rows: list[Record]) -> int:
    lengths = Counter(map(len, rows))
    usual = max(lengths, key=lambda length: (lengths[length], length > 1))
    return max(_filled_width(row) for row in rows if len(row) == usual)


def _count_titles(rows: list[Record], width: int, known_names: Collection[str]) -> int:
    """Lines of text above the table that are too sparse, or the wrong length, to belong to it."""

    def filled(row: Record) -> list[str]:
        return [cell for cell in row if cell.strip()]

    def is_title(row: Record) -> bool:
        misfit = len(row) < width or _filled_width(row) > max(map(len, rows[-3:]))
        sparse = len(filled(row)) <= width / 2 and (width > 2 or bool(row[0].strip()))
        return _is_word(filled(row)[0]) and (misfit or sparse or row[0].startswith("#"))

    titles = next((i for i, row in enumerate(rows) if not is_title(row)), 0)
    if titles and _is_header(rows[titles], rows[titles + 1 :], known_names):
        return titles
    # With no header below them, only lone remarks are safe to skip: the rest may be rows.
    remarks = all(len(row) == 1 or row[0].startswith("#") for row in rows[:titles])
    return titles if remarks and width > 2 else 0


def _number(cell: str) -> float | None:
    return cells.read_number(cell, decimal_comma="," in cell)


def _is_word(cell: str) -> bool:
    return _number(cell) is None and not cells.is_missing_number(cell, frozenset())


def _is_header(first: Record, below: Sequence[Record], known_names: Collection[str]) -> bool | None:
    """Whether the first row differs in kind from the rows below it; None when in doubt."""
    if any(_is_word(cell) and cells.fold(cell) in known_names for cell in first):
        return True
    numbers = [number for number in map(_number, first) if number is not None]
    if not any(map(_is_word, first)):
        counted = [str(i) for i in range(len(first))]  # how pandas names unnamed columns
        return len(first) > 3 and first in (counted, ["", *counted[:-1]])
    if not numbers and not below:
        return True
    for_header = for_data = 0
    for position in {*range(min(len(first), _JUDGED_COLUMNS)), len(first) - 1}:
        cell = first[position]
        values = (cells.fold(row[position]) for row in below if len(row) > position)
        column = list(islice(values, 10))
        if not _is_word(cell):
            for_data += _number(cell) is not None
        elif not any(map(_is_word, column)) and any(_number(value) is not None for value in column):
            for_header += 1
        elif cells.fold(cell) in (column := [*column, *values]):
            for_data += 1 if column.count(cells.fold(cell)) > 2 or numbers else 0
        elif 4 * len(set(column)) <= len(column):
            for_header += 1 if not numbers or position == len(first) - 1 else 0
    if not for_header:
        return not for_data
    if for_header > for_data or not numbers:
        return for_header >= for_data
    years = _is_word(first[-1]) and all(a < b for a, b in pairwise(numbers))
    whole = all(number.is_integer() for number in numbers)
    return True if years and (whole or len(numbers) > 5) else None


def _has_decimal_commas(rows: list[Record]) -> bool:
    """Only on evidence that cannot be a thousands separator, and none for a decimal point."""
    marked = {cell.strip() for row in rows for cell in row if "," in cell}
    if not any(_COMMA_DECIMAL.fullmatch(c) and not _THOUSANDS.fullmatch(c) for c in marked):
        return False
    marked = {cell.strip() for row in rows for cell in row if "." in cell}
    return not any(_POINT_DECIMAL.fullmatch(c) and not _THOUSANDS.fullmatch(c) for c in marked)


def _refuse_totals(file: File, delimiter: str, head: list[Record]) -> None:
    start = max(0, file.size - _HEAD_BYTES)
    tail = split_lines(file.read(start, file.size).decode(errors="replace"))[-20:]
    rows = [fields for _, fields in read_records(tail, delimiter) if not is_blank(fields)]
    if len(rows) < 3:
        return
    position, cell = next((i, cell) for i, cell in enumerate(rows[-1]) if cell.strip())
    others = [row for row in head + rows if row != rows[-1]]
    if _TOTAL.fullmatch(cells.fold(cell)) and not any(cell in row[position:][:1] for row in others):
        raise DataError(
            f"{file.name}: the last row starts with {quote(cell)}, so it looks like a summary "
            "of the others. Delete that row."
        )
