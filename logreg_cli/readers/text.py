"""A delimited text file as a source."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from logreg_cli.errors import DataError, count, quote
from logreg_cli.options.settings import Settings
from logreg_cli.readers.fields import field_cells
from logreg_cli.readers.files import File
from logreg_cli.readers.layout import Expected, Layout, detect_layout
from logreg_cli.readers.piece import Cells, Plan
from logreg_cli.readers.records import fits, is_blank, read_records, record_start, split_lines

PIECE_BYTES = 4 << 20
BULK_BYTES = 1 << 18  # a smaller file is read before polars could be imported
_WIDE = 512  # polars pays for each column of each piece, so wide tables get larger pieces
_DELIMITER_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", " ": "spaces"}


@dataclass(frozen=True)
class TextPiece:
    file: File
    layout: Layout
    positions: Mapping[str, int]
    start: int
    stop: int

    def read(self, plan: Plan) -> Cells:
        data = _without_header(self.file.read(self.start, self.stop), self.layout.header_line)
        if self.file.size > BULK_BYTES:
            from logreg_cli.readers.bulk import read_bulk

            if read := read_bulk(data, self.layout, self.positions, plan):
                return read
        return self._read_by_line(data, plan)

    def place(self, line: int) -> str:
        return f"{self.file.name}, line {self.file.line_at(self.start) + line}"

    def _read_by_line(self, data: bytes, plan: Plan) -> Cells:
        layout = self.layout
        text = split_lines(self.file.decode(data, self.start))
        lines, rows, blank_rows = [], [], 0
        for line, fields in read_records(text, layout.delimiter, layout.width):
            # With one column, "" is how a writer tells a missing value from a blank line.
            if is_blank(fields) and not (layout.width == 1 and text[line] == '""'):
                blank_rows += 1
            elif fits(fields, layout.width):
                lines.append(line)
                rows.append(fields)
            else:
                raise self._ragged(line, text[line], len(fields))

        def column(name: str) -> list[str]:
            position = self.positions[name]
            return [fields[position] for fields in rows]

        return field_cells(column, plan, lines, blank_rows, layout.decimal_comma)

    def _ragged(self, line: int, text: str, fields: int) -> DataError:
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


def _without_header(data: bytes, header: bytes) -> bytes:
    """Blank out the header where joined files repeat it. Every byte keeps its place."""
    if not header or header[0] not in data or header not in data:  # one byte is found fastest
        return data
    line = rb"(?<![^\r\n])(?:\xef\xbb\xbf)?%b(?![^\r\n])" % re.escape(header)
    return re.sub(line, lambda match: b" " * len(match[0]), data)


class TextSource:
    is_text = True

    def __init__(self, file: File, settings: Settings, expected: Expected) -> None:
        self.file, self._memory = file, settings.budget
        self.layout, self._head = detect_layout(file, settings, expected)
        self.name, self.header, self.width = file.name, self.layout.header, self.layout.width
        self.decimal_comma = self.layout.decimal_comma
        self.notes = []
        if skipped := self.layout.skipped_lines:
            self.notes.append(f"Skipped {count(skipped, 'line')} above the table in {self.name}.")
        if self.layout.row_names:
            self.notes.append(
                f"The header of {self.name} is one name short, so column 1 holds row names."
            )
        if self.decimal_comma and settings.decimal_comma is None:
            self.notes.append(f"Read the commas in {self.name} as decimal marks.")

    def sample(self, position: int) -> Sequence[str]:
        return [row[position] for row in self._head[:50]]

    def declared_kind(self, position: int) -> str | None:
        return None

    def python_type(self, position: int) -> str:
        return "str"

    def pieces(self, positions: Mapping[str, int], split: int = 1) -> list[TextPiece]:
        size = max(1, PIECE_BYTES // split) * self._memory.piece_factor(
            min(8, 1 + self.width // _WIDE)
        )
        pieces, start = [], self.layout.start
        while start < self.file.size:
            stop = record_start(self.file, min(start + size, self.file.size), self.layout.delimiter)
            pieces.append(TextPiece(self.file, self.layout, positions, start, stop))
            start = stop
        return pieces
