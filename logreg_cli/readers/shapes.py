"""What lines and cells look like before anything is known of their columns."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import islice
from typing import NamedTuple

from logreg_cli.readers import cells
from logreg_cli.readers.records import Record, read_records

_JUDGED_LINES = 100  # enough to outvote titles and a few broken lines
_ROWS_A_LEVEL = 4  # with fewer, a value that is not among the others is no surprise


class LoneText(NamedTuple):
    """The table of a model that knows just a text and its label."""

    name: str | None  # of the text, if a header gave one
    label_at: int  # 0 or -1
    class_code: Callable[[str], int]  # negative for what is no class


def find_delimiter(lines: list[str], known_names: Collection[str]) -> str:
    lines = list(islice((line for line in lines if line.strip()), _JUDGED_LINES))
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
    if len(words) > 1 and all(any_number(word) is not None and word[-1] != "," for word in words):
        return " "  # any commas are decimal marks
    return max("\t;,| ", key=agreement)


def delimiter_beside_label(lines: list[str], table: LoneText) -> str | None:
    """A text holds commas and spaces, so they part columns only beside a label or a name."""
    for delimiter in ",;|":
        rows = [[cell.strip('"') for cell in line.split(delimiter)] for line in lines if line]
        rows = [row for row in rows if len(row) > 1]
        if table.name is not None and rows and cells.fold(table.name) in map(cells.fold, rows[0]):
            return None
        if 2 * sum(table.class_code(row[table.label_at]) >= 0 for row in rows) > len(lines):
            return delimiter
    return "\t"


def filled_width(fields: Record) -> int:
    return next((i for i in range(len(fields), 0, -1) if fields[i - 1].strip()), 0)


def usual_width(rows: list[Record]) -> int:
    lengths = Counter(map(len, rows))
    usual = max(lengths, key=lambda length: (lengths[length], length > 1))
    return max(filled_width(row) for row in rows if len(row) == usual)


def any_number(cell: str) -> float | None:
    number = cells.read_number(cell)
    return cells.read_number(cell, decimal_comma=True) if number is None else number


def is_word(cell: str) -> bool:
    return any_number(cell) is None and not cells.is_missing_number(cell, frozenset())


def has_few_values(column: Sequence[str]) -> bool:
    return 0 < _ROWS_A_LEVEL * len(set(column)) <= len(column)


def folded_column(rows: Sequence[Record], position: int) -> list[str]:
    return [cells.fold(row[position]) for row in rows if len(row) > position]
