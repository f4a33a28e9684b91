"""Working out from a text file's first lines how its table is laid out."""

import codecs
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from logreg_cli import limits
from logreg_cli.errors import DataError, quote
from logreg_cli.options.settings import Settings
from logreg_cli.readers import cells
from logreg_cli.readers.files import File
from logreg_cli.readers.records import is_blank, read_records, record_start, split_lines

_HEAD_BYTES = 1 << 16
_HEAD_LINES = 8
_JUDGED_COLUMNS = 200
_THOUSANDS = re.compile(r"[+\N{MINUS SIGN}-]?[1-9]\d{0,2}[,.]\d{3}")
_GROUPED_BY_POINTS = re.compile(r"-?(?:0|[1-9]\d{0,2}(?:\.\d{3})*)|")
_ARCHIVES = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"BZh91", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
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
    row_names: bool  # R's write.table gives them no name in the header
    header_line: bytes  # empty if a row could look the same


class Expected(NamedTuple):
    """What the settings, a model or an earlier shard lead one to expect of a table."""

    names: Collection[str]  # folded
    header: bool = True
    levels: Collection[str] = ()  # those of the model's categories

    @classmethod
    def like(cls, names: Sequence[str], header: bool, levels: Collection[str] = ()) -> "Expected":
        # The name given to an unnamed label is a common label itself.
        return cls({cells.fold(name) for name in names if header or name != "y"}, header, levels)


def detect_layout(
    file: File, settings: Settings, expected: Expected
) -> tuple[Layout, list[Record]]:
    """The layout and the first rows."""
    start = 3 if file.read(0, 3) == codecs.BOM_UTF8 else 0
    for _ in range(settings.skip_rows or 0):
        if (start := file.next_line(start)) >= file.size:
            break
    lines, cut = _head(file, start)
    delimiter = settings.delimiter or _delimiter(lines, expected.names)
    records = [record for record in read_records(lines, delimiter) if not is_blank(record[1])]
    records = records[:-1] if cut and len(records) > 2 else records
    if not records:
        raise DataError(f"{file.name} is empty. It needs a table with one row a line.")
    rows = [fields for _, fields in records]
    if max(map(len, rows)) > limits.COLUMNS + 1:
        raise DataError(f"{file.name} has more columns than the limit of {limits.COLUMNS:,}.")

    width = _width(rows)
    titles = 0 if settings.skip_rows is not None else _count_titles(rows, width, expected)
    (first_line, first), below = records[titles], rows[titles + 1 :]
    row_names = _has_row_names(first, below, lines[records[-1][0]], delimiter)
    first = [""] * row_names + first
    has_header = settings.header
    if has_header is None:
        has_header = _is_header(first, below, expected)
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
    line = file.line_at(start)
    for _ in range(first_line + has_header * (1 + "".join(first).count("\n"))):
        start = file.next_line(start)
    decimal_comma = settings.decimal_comma
    if decimal_comma is None:
        decimal_comma = _has_decimal_commas(body)
        if not decimal_comma and (found := _grouped_by_points(body)):
            row, column = found
            raise DataError(
                f"{file.name}, line {line + records[titles + has_header + row][0]}, column "
                f"{column + 1}: the point in {quote(body[row][column])} may separate thousands. "
                "If so, remove those points; if it is a decimal mark, pass --no-decimal-comma."
            )
    _refuse_totals(file, delimiter, body)
    header = first[:width] if has_header else None
    distinctive = has_header and width > 1 and any(map(_is_word, first))
    layout = Layout(
        delimiter, decimal_comma, header, width, start, first_line if titles else 0,
        row_names and has_header, lines[first_line].encode() if distinctive else b"",
    )  # fmt: skip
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
    if data.startswith(_ARCHIVES):
        raise DataError(f"{file.name} is a workbook or an archive. Save the table as TSV or CSV.")
    if data.count(0) > len(data) // 4:
        raise DataError(f"{file.name} is not UTF-8 text. If it is UTF-16, pass --encoding utf-16.")
    return split_lines(file.decode(data, start)), stop < file.size


def _delimiter(lines: list[str], known_names: Collection[str]) -> str:
    lines = list(islice((line for line in lines if line.strip()), 100))
    if not lines or cells.fold(lines[0]) in known_names:
        return "\t"  # a single column, whose values may hold anything

    def agreement(delimiter: str) -> float:
        if not any(delimiter in line for line in lines):
            return 0
        counts = Counter(len(fields) for _, fields in read_records(lines, delimiter))
        width, agreeing = counts.most_common(1)[0]
        # Spaces also stand in text and after commas, so they must be the clearly better reading.
        return agreeing / counts.total() / (2 if delimiter == " " else 1) if width > 1 else 0

    # Tabs are rare in text, so they win unless the very first line speaks for another delimiter.
    tabbed = ["\t" in line for line in lines]
    if 2 * sum(tabbed) >= len(lines) and (tabbed[0] or max(map(agreement, ";,")) < 1):
        return "\t"
    words = lines[-1].split()
    if len(words) > 1 and all(_number(word) is not None and word[-1] != "," for word in words):
        return " "  # any commas are decimal marks
    return max("\t;,| ", key=agreement)


def _filled_width(fields: Record) -> int:
    return next((i for i in range(len(fields), 0, -1) if fields[i - 1].strip()), 0)


def _width(rows: list[Record]) -> int:
    lengths = Counter(map(len, rows))
    usual = max(lengths, key=lambda length: (lengths[length], length > 1))
    return max(_filled_width(row) for row in rows if len(row) == usual)


def _count_titles(rows: list[Record], width: int, expected: Expected) -> int:
    """Lines of text above the table that are too sparse, or the wrong length, to belong to it."""

    def filled(row: Record) -> list[str]:
        return [cell for cell in row if cell.strip()]

    def is_title(row: Record) -> bool:
        misfit = len(row) < width or _filled_width(row) > max(map(len, rows[-3:]))
        sparse = len(filled(row)) <= width / 2 and (width > 2 or bool(row[0].strip()))
        return _is_word(filled(row)[0]) and (misfit or sparse or row[0].startswith("#"))

    titles = next((i for i, row in enumerate(rows) if not is_title(row)), 0)
    if titles and _is_header(rows[titles], rows[titles + 1 :], expected):
        return titles
    if titles and len(rows[titles - 1]) == width and rows[titles - 1][0].startswith("#"):
        return titles - 1  # a header in a comment, or one whose first name is #
    # With no header below them, only lone remarks are safe to skip: the rest may be rows.
    remarks = all(len(row) == 1 or row[0].startswith("#") for row in rows[:titles])
    return titles if remarks and width > 2 else 0


def _has_row_names(first: Record, below: list[Record], line: str, delimiter: str) -> bool:
    """Whether each row is one field longer than the header because it starts with its name."""
    if min(len(first), len(below)) < 2 or any(len(row) != len(first) + 1 for row in below):
        return False
    names = [row[0] for row in below]
    if len(set(names)) < len(names) or 2 * sum(not row[-1].strip() for row in below) >= len(below):
        return False
    if names == [str(i + 1) for i in range(len(names))]:
        return True
    # An unquoted comma in every amount makes rows too long as well.
    return delimiter != "," and (line.startswith('"') or all(map(_is_word, names)))


def _number(cell: str) -> float | None:
    number = cells.read_number(cell)
    return cells.read_number(cell, decimal_comma=True) if number is None else number


def _is_word(cell: str) -> bool:
    return _number(cell) is None and not cells.is_missing_number(cell, frozenset())


def _is_header(first: Record, below: Sequence[Record], expected: Expected) -> bool | None:
    """Whether the first row differs in kind from the rows below it; None when in doubt."""
    known = [cell for cell in first if cells.fold(cell) in expected.names]
    if len(known) == len(first) or any(map(_is_word, known)):
        return True
    numbers = [number for number in map(_number, first) if number is not None]
    if not any(map(_is_word, first)):
        return expected.header and _numbers_columns(first, below)
    if not numbers and not below:
        return expected.header
    for_header = for_data = 0
    for position in {*range(min(len(first), _JUDGED_COLUMNS)), len(first) - 1}:
        cell = first[position]
        values = (cells.fold(row[position]) for row in below if len(row) > position)
        column = list(islice(values, 10))
        others = [value for value in column if value != cells.fold(cell)]
        if not _is_word(cell):
            for_data += _number(cell) is not None
        elif not any(map(_is_word, others)) and any(_number(value) is not None for value in others):
            for_header += 1
        elif not expected.header:
            continue
        elif cells.fold(cell) in (column := [*column, *values]):
            for_data += 1 if column.count(cells.fold(cell)) > 2 or numbers else 0
        elif 4 * len(set(column)) <= len(column):
            for_header += 1 if not numbers or position == len(first) - 1 else 0
    if not for_header:
        return expected.header and not for_data
    if for_header > for_data or not numbers:
        return for_header >= for_data
    years = _is_word(first[-1]) and all(a < b for a, b in pairwise(numbers))
    whole = all(number.is_integer() for number in numbers)
    return True if years and (whole or len(numbers) > 5) else None


def _numbers_columns(first: Record, below: Sequence[Record]) -> bool:
    """Whether a row is 0, 1, 2, as pandas names columns, or years above a label."""
    names = first[1:] if first[0] == "" else first
    start = int(names[0]) if names[0].isdecimal() and len(names[0]) < 5 else 0
    if len(names) < 2 or names != [str(start + i) for i in range(len(names))]:
        return False
    labels = [row[-1] for row in below]
    strange = first[-1] not in labels and 0 < 4 * len(set(labels)) <= len(labels)
    return strange or (start == 0 and len(first) > 3)


def _grouped_by_points(rows: list[Record]) -> tuple[int, int] | None:
    """The row and column of a 1.200 that stands among such as 950, and never a 1.2 or 0.950."""
    for position, column in enumerate(zip(*rows, strict=False)):
        if all(map(_GROUPED_BY_POINTS.fullmatch, column)):
            pointed = [row for row, cell in enumerate(column) if "." in cell]
            if len(pointed) > 1 and sum(len(cell) == 3 for cell in column) > 1:
                return pointed[0], position
    return None


def _has_decimal_commas(rows: list[Record]) -> bool:
    """Only on evidence that cannot be a thousands separator, and none for a decimal point."""

    def shows(mark: str) -> bool:
        marked = (cell.strip() for row in rows for cell in row if mark in cell)
        sure = (cell for cell in marked if not _THOUSANDS.fullmatch(cell))
        return any(cells.read_number(cell, mark == ",") is not None for cell in sure)

    return shows(",") and not shows(".")


def _refuse_totals(file: File, delimiter: str, head: list[Record]) -> None:
    start = max(0, file.size - _HEAD_BYTES)
    lines = split_lines(file.read(start, file.size).decode(errors="replace"))
    tail = [record for record in read_records(lines[-20:], delimiter) if not is_blank(record[1])]
    rows = [fields for _, fields in tail]
    if len(rows) < 3:
        return
    position, cell = next((i, cell) for i, cell in enumerate(rows[-1]) if cell.strip())
    others = [row for row in head + rows if row != rows[-1]]
    if _TOTAL.fullmatch(cells.fold(cell)) and not any(cell in row[position:][:1] for row in others):
        line = file.line_at(start) + len(lines[:-20]) + tail[-1][0]
        raise DataError(
            f"{file.name}, line {line}: the last row starts with {quote(cell)}, so it looks like "
            "a summary of the others. Delete that row."
        )
