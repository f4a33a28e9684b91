"""Telling titles, a header and the first row of values apart."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from logreg_cli.readers import cells
from logreg_cli.readers.records import Record
from logreg_cli.readers.shapes import (
    LoneText,
    any_number,
    filled_width,
    folded_column,
    has_few_values,
    is_word,
)
from logreg_cli.readers.subheaders import count_subheaders, is_answer_row

# Both bound the time that a wide table takes. More evidence seldom changes the vote.
_JUDGED_COLUMNS = 200
_JUDGED_ROWS = 10
_LONG_RUN = 5  # six values in a row rise by chance once in 720 times
_HEADER, _DATA = "header", "data"


class Expected(NamedTuple):
    """What the settings, a model or an earlier shard lead one to expect of a table."""

    names: Collection[str]  # folded
    header: bool = True
    levels: Collection[str] = ()  # those of the model's categories
    for_model: bool = False
    sparse: tuple[int, int | None] | None = None  # a sparse model's first index, and any width
    lone_text: LoneText | None = None

    @classmethod
    def like(cls, names: Sequence[str], header: bool, levels: Collection[str] = ()) -> "Expected":
        # The name given to an unnamed label is a common label itself.
        return cls({cells.fold(name) for name in names if header or name != "y"}, header, levels)


def count_titles(rows: list[Record], width: int, expected: Expected) -> int:
    """Lines of text above the table that are too sparse, or the wrong length, to belong to it."""

    def filled(row: Record) -> list[str]:
        return [cell for cell in row if cell.strip()]

    def is_title(row: Record) -> bool:
        misfit = len(row) < width or filled_width(row) > max(map(len, rows[-3:]))
        sparse = len(filled(row)) <= width / 2 and (width > 2 or bool(row[0].strip()))
        return is_word(filled(row)[0]) and (misfit or sparse or row[0].startswith("#"))

    titles = next((i for i, row in enumerate(rows) if not is_title(row)), 0)
    first, *below = rows[titles:]
    if titles and is_answer_row(first, below, expected.levels):
        return titles - 1  # a survey's questions, each above several columns
    if titles and is_header(first, below[count_subheaders(below, expected.levels) :], expected):
        return titles
    if titles and len(rows[titles - 1]) == width and rows[titles - 1][0].startswith("#"):
        return titles - 1  # a header in a comment, or one whose first name is #
    # With no header below them, only lone remarks are safe to skip: the rest may be rows.
    remarks = all(len(row) == 1 or row[0].startswith("#") for row in rows[:titles])
    return titles if remarks and width > 2 else 0


def has_row_names(first: Record, below: list[Record], line: str, delimiter: str) -> bool:
    """Whether each row is one field longer than the header because it starts with its name."""
    if min(len(first), len(below)) < 2 or any(len(row) != len(first) + 1 for row in below):
        return False
    names = [row[0] for row in below]
    if len(set(names)) < len(names) or 2 * sum(not row[-1].strip() for row in below) >= len(below):
        return False
    if names == [str(i + 1) for i in range(len(names))]:
        return True
    # An unquoted comma in every amount makes rows too long as well.
    return delimiter != "," and (line.startswith('"') or all(map(is_word, names)))


def is_header(first: Record, below: Sequence[Record], expected: Expected) -> bool | None:
    """Whether the first row differs in kind from the rows below it; None when in doubt."""
    known = [cell for cell in first if cells.fold(cell) in expected.names]
    if len(known) == len(first) or any(map(is_word, known)):
        return True
    if not any(map(is_word, first)):
        return expected.header and _numbers_columns(first, below)
    numbers = [number for number in map(any_number, first) if number is not None]
    if not numbers and not below:
        return expected.header
    judged = {*range(min(len(first), _JUDGED_COLUMNS)), len(first) - 1}
    votes = Counter(_vote(first, below, i, bool(numbers), expected.header) for i in judged)
    if not votes[_HEADER]:
        return expected.header and not votes[_DATA]
    if votes[_HEADER] > votes[_DATA] or not numbers:
        return votes[_HEADER] >= votes[_DATA]
    return True if is_word(first[-1]) and _are_years_or_steps(numbers) else None


def _vote(
    first: Record, below: Sequence[Record], position: int, has_numbers: bool, header_expected: bool
) -> str | None:
    """What one cell of the first row speaks for, if for anything."""
    if not is_word(first[position]):
        return None if any_number(first[position]) is None else _DATA
    word = cells.fold(first[position])
    others = [cell for cell in folded_column(below[:_JUDGED_ROWS], position) if cell != word]
    if not any(map(is_word, others)) and any(any_number(cell) is not None for cell in others):
        return _HEADER
    if not header_expected:
        return None
    column = folded_column(below, position)
    if word in column:  # once or twice, it may be the header again where files were joined
        return _DATA if has_numbers or column.count(word) > 2 else None
    may_be_name = not has_numbers or position == len(first) - 1
    return _HEADER if may_be_name and has_few_values(column) else None


def _are_years_or_steps(numbers: list[float]) -> bool:
    rising = all(a < b for a, b in pairwise(numbers))
    return rising and (len(numbers) > _LONG_RUN or all(n.is_integer() for n in numbers))


def _numbers_columns(first: Record, below: Sequence[Record]) -> bool:
    """Whether a row is 0, 1, 2, as pandas names columns, or years above a label."""
    names = first[1:] if first[0] == "" else first
    start = int(names[0]) if names[0].isdecimal() and len(names[0]) < 5 else 0
    if len(names) < 2 or names != [str(start + i) for i in range(len(names))]:
        return False
    labels = [row[-1] for row in below]
    strange = first[-1] not in labels and has_few_values(labels)
    return strange or (start == 0 and len(first) > 3)
