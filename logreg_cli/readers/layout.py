"""Working out from a text file's first and last lines how its table is laid out."""

import codecs
import re
from typing import NamedTuple

from logreg_cli import limits
from logreg_cli.errors import DataError, count, quote
from logreg_cli.frozen import Frozen
from logreg_cli.options.settings import Settings
from logreg_cli.readers.files import EmptyTable, File
from logreg_cli.readers.header import Expected, count_titles, has_row_names, is_header
from logreg_cli.readers.margins import Margins, find_margins
from logreg_cli.readers.records import (
    Record,
    has_escaped_quotes,
    is_blank,
    read_records,
    record_start,
    split_lines,
)
from logreg_cli.readers.shapes import (
    delimiter_beside_label,
    filled_width,
    find_delimiter,
    is_word,
    usual_width,
)
from logreg_cli.readers.subheaders import choose_names, count_subheaders
from logreg_cli.readers.totals import refuse_totals

__all__ = ["Expected", "Layout", "detect_layout"]

_HEAD_BYTES = 1 << 16  # hundreds of ordinary rows, split in a few milliseconds
_HEAD_LINES = 8  # however long they are: a title, a header and some rows to compare them with
_FILLED_LINE = re.compile(rb"\S[^\r\n]*")
_ARCHIVES = (b"BZh91", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


class Layout(Frozen, frozen=True):
    delimiter: str
    header: list[str] | None
    width: int
    start: int  # the byte at which the rows begin
    margins: Margins
    header_lines: tuple[bytes, ...]  # those that no row could look like
    notes: tuple[str, ...]


class _Head(Frozen, frozen=True):
    """The first lines of a table, and the records among them that are not blank."""

    file: File
    margins: Margins
    delimiter: str
    lines: list[str]
    rows: list[Record]
    first_lines: list[int]  # of each row

    def number(self, row: int) -> int:
        return self.file.number_at(self.margins.start, self.first_lines[row])

    def place(self, row: int) -> str:
        return self.file.place(self.margins.start, self.first_lines[row])


class _Top(NamedTuple):
    """What stands above the values, in rows of the head."""

    titles: int
    header_rows: int
    names: list[str] | None
    notes: list[str]


def detect_layout(
    file: File, settings: Settings, expected: Expected
) -> tuple[Layout, list[Record]]:
    """The layout and the first rows."""
    head = _read_head(file, settings, expected)
    width = usual_width(head.rows)
    top = _read_top(head, width, settings, expected)
    if top.names is not None:
        width = max(filled_width(top.names), min(len(top.names), width))
    first_row = top.titles + top.header_rows
    body = head.rows[first_row:]
    if not body:
        raise EmptyTable(f"{file.name} has a header but no rows.", top.names or ())
    start = _start_of_rows(head, top)
    refuse_totals(file, start, head.margins, head.delimiter, body, expected.levels)
    header = None if top.names is None else top.names[:width]
    notes = [*head.margins.notes(file.name), *top.notes, *_escape_notes(head)]
    layout = Layout(
        head.delimiter, header, width, start, head.margins,
        _distinctive_lines(head, top) if width > 1 else (), tuple(notes),
    )  # fmt: skip
    return layout, [row for row in body if len(row) >= width]


def _read_head(file: File, settings: Settings, expected: Expected) -> _Head:
    start = len(codecs.BOM_UTF8) if file.read(0, 3) == codecs.BOM_UTF8 else 0
    margins = find_margins(file, file.skip_lines(start, settings.skip_rows or 0))
    lines, cut = _first_lines(file, margins)
    delimiter = settings.delimiter or _find_delimiter(lines, expected)
    records = [record for record in read_records(lines, delimiter) if not is_blank(record[1])]
    records = records[:-1] if cut and len(records) > 2 else records
    if not records:
        raise EmptyTable(f"{file.name} is empty. It needs a table with one row a line.")
    rows = [fields for _, fields in records]
    if max(map(len, rows)) > limits.COLUMNS + 1:
        raise DataError(f"{file.name} has more columns than the limit of {limits.COLUMNS:,}.")
    return _Head(file, margins, delimiter, lines, rows, [line for line, _ in records])


def _find_delimiter(lines: list[str], expected: Expected) -> str:
    beside_label = expected.lone_text and delimiter_beside_label(lines, expected.lone_text)
    return beside_label or find_delimiter(lines, expected.names)


def _first_lines(file: File, margins: Margins) -> tuple[list[str], bool]:
    """Also whether more follow."""
    start, stop = margins.start, file.skip_lines(margins.start, _HEAD_LINES)
    if stop < start + _HEAD_BYTES:
        stop = record_start(file, start + _HEAD_BYTES, ",")
    data = margins.read(file, start, stop)
    filled = len(_FILLED_LINE.findall(data))
    while filled < _HEAD_LINES and stop < min(margins.stop, limits.LINE_BYTES):  # blank lines
        more = margins.read(file, stop, stop := record_start(file, stop + _HEAD_BYTES, ","))
        data, filled = data + more, filled + len(_FILLED_LINE.findall(more))
    if data.startswith(_ARCHIVES):
        raise DataError(f"{file.name} is an archive. Unpack it first: only gzip is read as it is.")
    if data.count(0) > len(data) // 4:  # UTF-16 has a zero byte in each Latin letter
        raise DataError(
            f"{file.name} is not UTF-8 text. If it is UTF-16, pass --encoding utf-16-le "
            "or --encoding utf-16-be."
        )
    return split_lines(file.decode(data, start)), stop < margins.stop


def _read_top(head: _Head, width: int, settings: Settings, expected: Expected) -> _Top:
    name, unit, notes = head.file.name, head.file.unit, []
    titles = 0 if settings.skip_rows is not None else count_titles(head.rows, width, expected)
    if titles:
        skipped = count(head.number(titles) - head.file.number_at(head.margins.start), unit)
        notes.append(f"Skipped {skipped} above the table in {name}.")
    first, *below = head.rows[titles:]
    row_names = has_row_names(first, below, head.lines[head.first_lines[-1]], head.delimiter)
    first = ["", *first] if row_names else first
    subheaders = count_subheaders(below, [*expected.levels, *_missing_tokens(settings)])
    has_header = settings.header
    if has_header is None:
        has_header = _has_header(head, titles, first, subheaders, expected)
    if not has_header:
        return _Top(titles, 0, None, notes)
    if row_names:
        notes.append(f"The header of {name} is one name short, so column 1 holds row names.")
    if subheaders:
        first, row = choose_names([first, *below[:subheaders]], expected.names)
        source = "they are joined" if row is None else f"{unit} {head.number(titles + row)} is used"
        notes.append(
            f"The header of {name} takes {unit}s {head.number(titles)} to "
            f"{head.number(titles + subheaders)}. For the columns' names, {source}."
        )
    return _Top(titles, 1 + subheaders, first, notes)


def _missing_tokens(settings: Settings) -> list[str]:
    return [part for token in settings.na for part in (token, *re.split("[,=]", token))]


def _has_header(head: _Head, row: int, first: Record, subheaders: int, expected: Expected) -> bool:
    if head.margins.underlined == head.first_lines[row]:
        return True
    verdict = is_header(first, head.rows[row + 1 + subheaders :], expected)
    if subheaders and not verdict:
        raise DataError(
            f"{head.place(row + 1)}: this looks like a header, but values stand above it. If it "
            f"names the columns, pass --skip-rows {head.number(row + 1) - 1}; if it is a row of "
            "values, pass --no-header."
        )
    if verdict is None:
        raise DataError(
            f"{head.place(row)}: cannot tell whether this is a header, because it holds both "
            f"numbers and {quote(next(filter(is_word, first)))}. Pass --header if it names the "
            "columns; otherwise correct that value, or pass --no-header."
        )
    return verdict


def _start_of_rows(head: _Head, top: _Top) -> int:
    lines = head.first_lines[top.titles]
    if top.header_rows:
        last = top.titles + top.header_rows - 1
        lines = head.first_lines[last] + 1 + "".join(head.rows[last]).count("\n")
    if head.margins.ruled:  # the rule below the header is not to be counted as a blank row
        lines = head.first_lines[top.titles + top.header_rows]
    return head.file.skip_lines(head.margins.start, lines)


def _distinctive_lines(head: _Head, top: _Top) -> tuple[bytes, ...]:
    return tuple(
        head.lines[head.first_lines[row]].encode()
        for row in range(top.titles, top.titles + top.header_rows)
        if any(map(is_word, head.rows[row]))
    )


def _escape_notes(head: _Head) -> list[str]:
    escaped = any(has_escaped_quotes(line, head.delimiter) for line in head.lines)
    return [f'Read \\" in {head.file.name} as a quote within a field.'] if escaped else []
