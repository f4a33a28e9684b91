"""A delimited text file as a source."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain

from logreg_cli import limits
from logreg_cli.errors import DataError, count, quote
from logreg_cli.frozen import Frozen, replace
from logreg_cli.options.settings import Settings
from logreg_cli.readers.blanks import Squeezed, squeeze
from logreg_cli.readers.fields import field_cells
from logreg_cli.readers.files import File
from logreg_cli.readers.layout import Expected, Layout, detect_layout
from logreg_cli.readers.margins import margin_name
from logreg_cli.readers.piece import Cells, Plan
from logreg_cli.readers.records import (
    ends_within_quotes,
    fits,
    is_blank,
    read_records,
    record_start,
    split_lines,
)
from logreg_cli.runtime.memory import Memory
from logreg_cli.runtime.workspace import polars_works

PIECE_BYTES = 4 << 20
BULK_BYTES = 1 << 18  # a smaller file is read before polars could be imported
_WIDE = 512  # polars pays for each column of each piece, so wide tables get larger pieces
_PROSE = 100  # characters a cell. So do long texts, as each piece pays for its vocabulary
_DELIMITER_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", " ": "spaces"}


class TextPiece(Frozen, frozen=True):
    file: File
    layout: Layout
    positions: Mapping[str, int]
    start: int
    stop: int

    def read(self, plan: Plan) -> Cells:
        data = self.layout.margins.read(self.file, self.start, self.stop)
        for line in self.layout.header_lines:
            data = _without_header(data, line, self.layout.delimiter)
        squeezed = squeeze(data, self.layout.delimiter, self.layout.width)
        read = self._read_in_bulk(squeezed.data, plan) or self._read_by_line(squeezed, data, plan)
        if squeezed.removed:
            read.lines = squeezed.original(read.lines)
            read.blank_rows += sum(squeezed.removed)
        if self.layout.margins.ruled:  # the padding that aligns a column is no part of an id
            read.ids = {name: [cell.strip() for cell in ids] for name, ids in read.ids.items()}
        return read

    def place(self, line: int) -> str:
        return self.file.place(self.start, line)

    def shortened(self, size: int) -> "TextPiece":
        stop = record_start(self.file, min(self.start + size, self.stop), self.layout.delimiter)
        return replace(self, stop=min(stop, self.stop))

    def _read_in_bulk(self, data: bytes, plan: Plan) -> Cells | None:
        if self.file.size <= BULK_BYTES or not polars_works():
            return None
        from logreg_cli.readers.bulk import read_bulk

        return read_bulk(data, self.layout, self.positions, plan)

    def _read_by_line(self, squeezed: Squeezed, whole: bytes, plan: Plan) -> Cells:
        layout = self.layout
        decoded = self.file.decode(whole, self.start)  # a wrong byte is named by its true place
        text = split_lines(squeezed.data.decode() if squeezed.removed else decoded)
        lines, rows, blank_rows = [], [], 0
        for line, fields in read_records(text, layout.delimiter, layout.width):
            # With one column, "" is how a writer tells a missing value from a blank line.
            if is_blank(fields) and not (layout.width == 1 and text[line] == '""'):
                blank_rows += 1
            elif fits(fields, layout.width):
                lines.append(line)
                rows.append(fields)
            else:
                raise self._ragged(squeezed.original([line]).item(), text[line], len(fields))

        def column(name: str) -> list[str]:
            position = self.positions[name]
            return [fields[position] for fields in rows]

        return field_cells(column, plan, lines, blank_rows)

    def _ragged(self, line: int, text: str, fields: int) -> DataError:
        if margin := margin_name(text):
            return DataError(
                f"{self.place(line)}: {quote(text)} is {margin} in the midst of the rows. If "
                "another table follows, give each its own file, or pass "
                f"--skip-rows {self.file.number_at(self.start, line)} to read only what follows."
            )
        delimiter = self.layout.delimiter
        name = _DELIMITER_NAMES.get(delimiter, quote(delimiter))
        remedy = (
            "Add the fields that it lacks, empty if need be"
            if fields < self.layout.width
            else f"Remove the extra fields, or quote values that hold {name}"
        )
        return DataError(
            f"{self.place(line)}: {quote(text)} has {count(fields, 'field')}, but the table has "
            f"{count(self.layout.width, 'column')} separated by {name}. {remedy}, "
            "or set --delimiter or --skip-rows."
        )


def _without_header(data: bytes, header: bytes, delimiter: str) -> bytes:
    """Blank out the header where joined files repeat it. Every byte keeps its place."""
    if header[0] not in data or header not in data:  # one byte is found fastest
        return data

    def blanked(match: re.Match[bytes]) -> bytes:
        before = data[max(0, match.start() - limits.QUOTED_FIELD_BYTES) : match.start()]
        return match[0] if ends_within_quotes(before, delimiter) else b" " * len(match[0])

    return re.sub(rb"(?<![^\r\n])(?:\xef\xbb\xbf)?%b(?![^\r\n])" % re.escape(header), blanked, data)


class TextSource:
    is_text = True

    def __init__(
        self, file: File, settings: Settings, expected: Expected, categories: Collection[int] = ()
    ) -> None:
        self.file, self._memory, self._categories = file, Memory(settings.memory), categories
        self.layout, self._head = detect_layout(file, settings, expected)
        self.name, self.header, self.width = file.name, self.layout.header, self.layout.width
        self.notes = list(self.layout.notes)

    def sample(self, position: int) -> Sequence[str]:
        return [row[position] for row in self._head[:50]]

    def declared_kind(self, position: int) -> str | None:
        return "category" if position in self._categories else None

    def python_type(self, position: int) -> str:
        return "str"

    def pieces(self, positions: Mapping[str, int], split: int = 1) -> list[TextPiece]:
        has_prose = sum(map(len, chain(*self._head[:50]))) > _PROSE * self.width * len(
            self._head[:50]
        )
        wanted = max(min(8, 1 + self.width // _WIDE), 3 * has_prose)
        size = max(1, PIECE_BYTES // split) * self._memory.piece_factor(wanted)
        pieces, start, end = [], self.layout.start, self.layout.margins.stop
        while start < end:
            stop = min(end, record_start(self.file, min(start + size, end), self.layout.delimiter))
            pieces.append(TextPiece(self.file, self.layout, positions, start, stop))
            start = stop
        return pieces
