"""Splitting text into records and fields. Quotes count only where they wrap a whole field."""

import re
from collections.abc import Iterator
from functools import cache

from logreg_cli import limits
from logreg_cli.readers.files import File

_QUOTED = r'"((?:[^"]|"")*+)"'
_WHOLE_FIELD = re.compile(f" *{_QUOTED} *")
_QUOTE_RUN = re.compile(rb'"+')


def split_lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def unquote(field: str) -> str:
    match = _WHOLE_FIELD.fullmatch(field) if '"' in field else None
    return match[1].replace('""', '"') if match else field


def split_fields(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        return re.findall(r"[^ \t]+", line) if delimiter == " " else line.split(delimiter)
    fields = _field_pattern(delimiter).findall(line if delimiter == " " else line + delimiter)
    return [plain or quoted.replace('""', '"') for quoted, plain in fields]


def is_blank(fields: list[str]) -> bool:
    return not "".join(fields).strip()


def fits(fields: list[str], width: int) -> bool:
    """Whether a record has `width` fields, not counting empty ones past the end."""
    return len(fields) == width or (len(fields) > width and is_blank(fields[width:]))


def read_records(
    lines: list[str], delimiter: str, width: int | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line number, from 0, and its fields."""
    number = 0
    while number < len(lines):
        line = lines[number]
        fields, taken = split_fields(line, delimiter), 1
        if '"' in line:
            fields, taken = _join_quoted(lines, number, delimiter, width) or (fields, 1)
            # Tab-separated files are mostly written unquoted, so two stray quotes may meet.
            if delimiter == "\t" and len(fields) < (width or 0) == line.count("\t") + 1:
                fields, taken = [unquote(field) for field in line.split("\t")], 1
        yield number, fields
        number += taken


def record_start(file: File, offset: int, delimiter: str) -> int:
    """The first line start after `offset` that cannot lie inside a quoted field."""
    reach = limits.QUOTED_FIELD_BYTES
    start = file.next_line(offset)
    while start < min(file.size, offset + limits.LINE_BYTES):
        before = file.read(max(0, start - reach), start)
        last = _odd_quote_run(before[::-1]) if b'"' in before else None
        if last is None:
            break
        lead = before[: len(before) - last.end()]
        if (lead if delimiter == " " else lead.rstrip(b" "))[
            -1:
        ] not in f"{delimiter}\r\n".encode():
            break
        closing = _odd_quote_run(file.read(start, start + reach))
        if closing is None:
            break
        start = file.next_line(start + closing.start())
    return start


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
) -> tuple[list[str], int] | None:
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
        fields = split_fields("\n".join(spanned), delimiter)
        alone = [split_fields(line, delimiter) for line in spanned]
        expected = width or len(fields)
        rows = [row for row in alone if not is_blank(row)]
        # Lines that are whole rows by themselves hold stray quotes, not one long field.
        stray = fits(rows[0], expected) and fits(rows[-1], expected)
        whole = fits(fields, expected) and sum(f.count("\n") for f in fields) == last - first
        return (fields, len(spanned)) if whole and not stray else None
    return None
