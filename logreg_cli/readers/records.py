"""Splitting text into records and fields. Quotes count only where they wrap a whole field."""

import re
from collections.abc import Iterator
from functools import cache

from logreg_cli import limits
from logreg_cli.readers import cells
from logreg_cli.readers.files import File

_QUOTED = r'"((?:[^"]|"")*+)"'
_WHOLE_FIELD = re.compile(f" *{_QUOTED} *")
_QUOTE_RUN = re.compile(rb'"+')
_ESCAPED_QUOTE = '\\"'  # R's write.table, where the standard has ""
_ADDRESS_LINES = 3  # so many lines of an address or a list may each pass for a row by chance

Record = list[str]


def split_lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def unquote(field: str) -> str:
    match = _WHOLE_FIELD.fullmatch(field) if '"' in field else None
    return match[1].replace('""', '"') if match else field


def split_fields(line: str, delimiter: str) -> Record:
    if '"' not in line:
        return re.findall(r"[^ \t]+", line) if delimiter == " " else line.split(delimiter)
    fields = _field_pattern(delimiter).findall(line if delimiter == " " else line + delimiter)
    return [plain or quoted.replace('""', '"') for quoted, plain in fields]


def is_blank(fields: Record) -> bool:
    return not "".join(fields).strip()


def fits(fields: Record, width: int) -> bool:
    """Whether a record has `width` fields, not counting empty ones past the end."""
    return len(fields) == width or (len(fields) > width and is_blank(fields[width:]))


def read_records(
    lines: list[str], delimiter: str, width: int | None = None
) -> Iterator[tuple[int, Record]]:
    """Each record's first line number, from 0, and its fields."""
    unescaped = cache(lambda: [line.replace(_ESCAPED_QUOTE, '""') for line in lines])
    number = 0
    while number < len(lines):
        line = lines[number]
        fields, taken = split_fields(line, delimiter), 1
        if '"' in line:
            found = _join_quoted(lines, number, delimiter, width)
            if not found and has_escaped_quotes(line, delimiter):
                found = split_fields(unescaped()[number], delimiter), 1
            elif not found and '"' in "".join(fields):
                found = _join_quoted(unescaped(), number, delimiter, width)
            fields, taken = found or (fields, 1)
            # Tab-separated files are mostly written unquoted, so two stray quotes may meet.
            if delimiter == "\t" and len(fields) < (width or 0) == line.count("\t") + 1:
                fields, taken = [unquote(field) for field in line.split("\t")], 1
        yield number, fields
        number += taken


def has_escaped_quotes(line: str, delimiter: str) -> bool:
    """Whether a line's quotes wrap whole fields only if a backslash escapes some of them."""
    return (
        _ESCAPED_QUOTE in line
        and '"' in _outside_quotes(line, delimiter)
        and '"' not in _outside_quotes(line.replace(_ESCAPED_QUOTE, '""'), delimiter)
    )


def record_start(file: File, offset: int, delimiter: str) -> int:
    """The first line start after `offset` that cannot lie inside a quoted field."""
    reach = limits.QUOTED_FIELD_BYTES
    start = file.next_line(offset)
    while start < min(file.size, offset + limits.LINE_BYTES):
        before = file.read(max(0, start - reach), start)
        if not ends_within_quotes(before, delimiter):
            break
        closing = _odd_quote_run(file.read(start, start + reach))
        if closing is None:
            break
        start = file.next_line(start + closing.start())
    return start


def ends_within_quotes(data: bytes, delimiter: str) -> bool:
    """Whether a quoted field may be open there, whichever way quotes are escaped."""
    if b'"' not in data:
        return False
    for reading in {data, data.replace(_ESCAPED_QUOTE.encode(), b'""')}:
        if last := _odd_quote_run(reading[::-1]):
            lead = reading[: len(reading) - last.end()]
            lead = lead if delimiter == " " else lead.rstrip(b" ")
            if lead[-1:] in f"{delimiter}\r\n".encode():
                return True
    return False


def _odd_quote_run(data: bytes) -> re.Match[bytes] | None:
    """Quotes inside a quoted field come in pairs, so only an odd run opens or closes one."""
    return next((run for run in _QUOTE_RUN.finditer(data) if len(run[0]) % 2), None)


@cache
def _field_pattern(delimiter: str) -> re.Pattern[str]:
    if delimiter == " ":
        return re.compile(rf"{_QUOTED}(?![^ \t])|([^ \t]+)")
    end = re.escape(delimiter)
    return re.compile(f"(?: *+{_QUOTED} *+|([^{end}]*+)){end}")


@cache
def _open_field_pattern(delimiter: str) -> re.Pattern[str]:
    end = re.escape(delimiter)
    return re.compile(f'(?:(?: *+{_QUOTED} *+|(?! *")[^{end}]*+){end})*+ *+"(?:[^"]|"")*+')


def _join_quoted(
    lines: list[str], first: int, delimiter: str, width: int | None
) -> tuple[Record, int] | None:
    """The record whose quoted field runs over several lines, and how many it takes."""
    is_open = _open_field_pattern(delimiter).fullmatch
    if not is_open(lines[first]):
        return None
    size = 0
    for last in range(first + 1, len(lines)):
        size += len(lines[last]) + 1
        if size > limits.QUOTED_FIELD_BYTES:
            return None
        if '"' not in lines[last] or is_open('"' + lines[last]):
            continue
        spanned = lines[first : last + 1]
        text = "\n".join(spanned)
        fields = split_fields(text, delimiter)
        width = width or len(fields)
        whole = fits(fields, width) and "\n" not in _outside_quotes(text, delimiter)
        stray = are_separate_rows(spanned, delimiter, width)
        return (fields, len(spanned)) if whole and not stray else None
    return None


def are_separate_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether lines that read as one quoted record are rather rows with two stray quotes."""
    lines = [line for line in lines if line.strip(f"{delimiter} ")]
    rows = [split_fields(line, delimiter) for line in lines]
    if width == 1 or not (fits(rows[0], width) and fits(rows[-1], width)):
        return False
    if delimiter == "\t":  # such files are mostly unquoted, and a text seldom holds tabs
        return True
    spaced = [f"{delimiter} " in line for line in lines]
    if any(spaced) and not all(spaced):  # punctuation
        return False
    if sum(fits(row, width) for row in rows) > _ADDRESS_LINES:
        return True
    numeric = {tuple(cells.read_number(cell) is not None for cell in row) for row in rows}
    return len(numeric) == 1 and any(numeric.pop())


def _outside_quotes(text: str, delimiter: str) -> str:
    return "".join(plain for _, plain in _field_pattern(delimiter).findall(text + delimiter))
