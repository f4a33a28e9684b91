"""Parsing a large piece of text with polars, where that is sure to read it as `records` would."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from logreg_cli import limits
from logreg_cli.readers.layout import Layout
from logreg_cli.readers.piece import Cells, Pairs, Plan, Text
from logreg_cli.readers.records import are_separate_rows, unquote
from logreg_cli.readers.series import float_attempts, frame_cells

_NEWLINE, _QUOTE = ord("\n"), ord('"')
_OPEN_FIELD = re.compile(rb'"(?<![^\t\n]")(?:[^"\t\n]|"")*+[\t\n]')


def read_bulk(
    data: bytes, layout: Layout, positions: Mapping[str, int], plan: Plan
) -> Cells | None:
    """The cells, or None if some line needs a closer look."""
    data = _tidy(data, layout.delimiter)
    has_quotes = b'"' in data
    quoted = has_quotes and _quotes_wrap_fields(np.frombuffer(data, np.uint8), layout.delimiter)
    if has_quotes and not _can_read_quotes(data, layout, quoted):
        return None
    columns = {name: str(position) for name, position in positions.items()}
    frame = _typed_frame(data, layout, columns, plan, quoted)
    if frame is None:
        return None

    lines, total = None, len(frame)
    if not _one_row_a_line(frame, data, layout, quoted):
        if (found := _filled_rows(frame, data, layout, quoted)) is None:
            return None
        filled, lines = found
        frame = frame if len(filled) == total else frame[filled]
    read = frame_cells(frame, columns, plan)
    if lines is not None:
        read.lines, read.blank_rows = lines, total - len(lines)
    if has_quotes and not quoted:
        _unquote_cells(read)
    return read


def read_pairs(rows: Sequence[bytes]) -> Pairs | None:
    """Those of LIBSVM lines, or None if some line needs a closer look.

    With each pair on a line of its own, they are a table of two columns.
    """
    raw = np.frombuffer(b" -1:0 ".join([b"", *rows, b""]).replace(b"\t", b" "), np.uint8)[1:]
    shifts = (raw == ord(" ")).view(np.uint8)  # unlike bytes.replace, NumPy lets other threads run
    shifts *= ord(" ") - _NEWLINE
    data = np.subtract(raw, shifts, out=shifts).tobytes()
    schema = {"index": pl.Int32(), "value": pl.Float64()}
    try:
        frame = pl.read_csv(data, has_header=False, schema=schema, separator=":", quote_char=None)
    except pl.exceptions.PolarsError:
        return None
    if any(column.has_nulls() for column in frame):  # from two spaces in a row, or half a pair
        frame = frame.drop_nulls()
        if len(frame) != len(rows) + 1 + sum(len(row.split()) for row in rows):
            return None
    indices, values = (column.to_numpy() for column in frame)
    marks = np.flatnonzero(indices < 0)
    if len(marks) != len(rows) + 1 or indices.max() > limits.INDEX:
        return None
    kept = indices >= 0
    return Pairs(marks - np.arange(len(marks)), indices[kept], values[kept])


def _can_read_quotes(data: bytes, layout: Layout, quoted: bool) -> bool:
    if layout.width == 1 and (not quoted or b'""' in data):
        return False
    if b"\\" in data and b'\\"' in data:  # one byte is found fastest
        return False
    if quoted:
        return layout.delimiter != " "
    # Between tabs, stray quotes are plain characters, unless one of them may open a field.
    return layout.delimiter == "\t" and not _OPEN_FIELD.search(data)


def _typed_frame(
    data: bytes, layout: Layout, columns: Mapping[str, str], plan: Plan, quoted: bool
) -> pl.DataFrame | None:
    first = data[: data.find(b"\n")].rstrip(b"\r")
    separator = layout.delimiter.encode()
    trailing = first.endswith(separator) and b'"' not in data
    width = layout.width + (trailing and first.count(separator) == layout.width)
    for floats, by_comma in float_attempts(plan, data):
        frame = _parse(data, layout, width, {columns[name] for name in floats}, by_comma, quoted)
        if frame is not None:
            overflows = width > layout.width and frame.to_series(-1).null_count() < len(frame)
            return None if overflows else frame
    return None


def _one_row_a_line(frame: pl.DataFrame, data: bytes, layout: Layout, quoted: bool) -> bool:
    """polars pads a short or blank line with nulls, and unpacks whatever starts like zlib data."""
    last = frame.to_series(layout.width - 1)
    if last.has_nulls() or (last.dtype == pl.String and str(last.min())[:1] <= " "):
        return False
    if quoted or data[:1] == b"x":
        return len(frame) == np.count_nonzero(np.frombuffer(data, np.uint8) == _NEWLINE)
    return True


def _tidy(data: bytes, delimiter: str) -> bytes:
    """One kind of line end, also after the last line, and one space for each run of them."""
    if b"\r" in data:
        raw = np.frombuffer(data, np.uint8)
        returns = np.flatnonzero(raw[:-1] == ord("\r"))
        if b'"' in data or (raw[returns + 1] != _NEWLINE).any():  # polars keeps \r inside quotes
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not data.endswith(b"\n"):
        data += b"\n"
    if delimiter == " ":
        raw = np.frombuffer(data.replace(b"\t", b" ").replace(b"\r", b""), np.uint8)
        before = np.roll(raw, 1)
        raw = raw[(raw != 32) | ((before != 32) & (before != _NEWLINE))]
        data = raw.tobytes().replace(b" \n", b"\n")
    return data


def _quotes_wrap_fields(raw: np.ndarray, delimiter: str) -> bool:
    quotes = np.flatnonzero(raw == _QUOTE)
    edge = np.zeros(256, bool)
    edge[list(f'{delimiter}"\r\n'.encode())] = True
    opening, closing = quotes[::2], quotes[1::2]
    return len(quotes) % 2 == 0 and bool(
        edge[raw[opening - 1]].all() & edge[raw[closing + 1]].all()
    )


def _parse(
    data: bytes, layout: Layout, width: int, floats: set[str], by_comma: bool, quoted: bool
) -> pl.DataFrame | None:
    number, text = pl.Float64(), pl.String()
    try:
        return pl.read_csv(
            data,
            has_header=False,
            schema={name: number if name in floats else text for name in map(str, range(width))},
            separator=layout.delimiter,
            quote_char='"' if quoted else None,
            decimal_comma=by_comma,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None


def _filled_rows(
    frame: pl.DataFrame, data: bytes, layout: Layout, quoted: bool
) -> tuple[np.ndarray, np.ndarray] | None:
    """The rows that are not blank and their first lines, or None if the lines are in doubt."""
    raw = np.frombuffer(data, np.uint8)
    separators, breaks = (np.flatnonzero(raw == b) for b in (ord(layout.delimiter), _NEWLINE))
    looks_whole = np.diff(np.searchsorted(separators, breaks), prepend=0) >= layout.width - 1
    last_lines = np.arange(len(breaks))
    if quoted:
        quotes = np.flatnonzero(raw == _QUOTE)
        separators = separators[np.searchsorted(quotes, separators) % 2 == 0]
        last_lines = np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)
    first_lines = np.r_[0, last_lines[:-1] + 1]
    if len(last_lines) != len(frame):
        return None
    suspects = (first_lines < last_lines) & looks_whole[first_lines] & looks_whole[last_lines]
    starts = np.r_[0, breaks + 1]
    for start, stop in zip(
        starts[first_lines[suspects]], breaks[last_lines[suspects]], strict=True
    ):
        lines = data[start:stop].decode(errors="replace").split("\n")
        if are_separate_rows(lines, layout.delimiter, layout.width):
            return None
    fields = 1 + np.diff(np.searchsorted(separators, breaks[last_lines]), prepend=0)
    empty = [pl.col(pl.Float64).is_null(), pl.col(pl.String).fill_null("").str.strip_chars() == ""]
    filled = np.flatnonzero(~frame.select(pl.all_horizontal(empty)).to_series().to_numpy())
    return None if (fields[filled] < layout.width).any() else (filled, first_lines[filled])


def _unquote_cells(read: Cells) -> None:
    read.texts = {name: _unquoted(text) for name, text in read.texts.items()}
    read.leftovers = {i: (rows, _unquoted(text)) for i, (rows, text) in read.leftovers.items()}
    read.ids = {name: list(map(unquote, values)) for name, values in read.ids.items()}


def _unquoted(text: Text) -> Text:
    return text.renamed(map(unquote, text.values))
