"""Further rows of a header: the questions of a survey, units, or the real names below codes."""

import re
from collections.abc import Collection, Sequence

from logreg_cli.readers import cells
from logreg_cli.readers.records import Record
from logreg_cli.readers.shapes import any_number, folded_column, has_few_values, is_word

_MOST_SUBHEADERS = 2  # Qualtrics writes the question and an ImportId below each name
_JUDGED_ROWS = 50
_SURE_COLUMNS = 3  # a row of values may well hold a new level in one column, or in two
_IMPORT_ID = re.compile(r"""\{["']ImportId["']:""")
_ANSWER_KINDS = ("Response", "Open-Ended Response")  # SurveyMonkey's
_UNIT = re.compile(
    r"\(.+\)|\[.+\]|[%$€£¥]|°[cf]?|[kmcμn]?[glms](?:/\w+)?|mmhg|years?|yrs?|days?|usd|eur|gbp"
)
_PLACEHOLDER = re.compile(r"(?:[xvc]|var|col|column|field|unnamed:)[ _]?\d+|y|")


def count_subheaders(below: Sequence[Record], values: Collection[str]) -> int:
    """How many of the rows below a header belong to it. `values` are known to occur in rows."""
    candidates = below[:_MOST_SUBHEADERS]
    for number, row in enumerate(candidates):
        if any(map(_IMPORT_ID.match, row)):
            return number + 1
    for number, row in enumerate(candidates):
        rest = below[number + 1 :]
        if not (is_answer_row(row, rest, values) or _describes_columns(row, rest, values)):
            return number
    return len(candidates)


def is_answer_row(row: Record, below: Sequence[Record], values: Collection[str]) -> bool:
    """Whether this is SurveyMonkey's second row, which is blank below the respondent's id."""
    kinds = [position for position, cell in enumerate(row) if cell in _ANSWER_KINDS]
    return bool(kinds) and not row[0].strip() and not _holds_a_value(row, kinds, below, values)


def choose_names(rows: list[Record], known: Collection[str]) -> tuple[Record, int | None]:
    """The names that a header of several rows gives, and their row unless they join two."""
    top, second = rows[:2]
    choices: list[tuple[Record, int | None]] = [(_joined(top, second), None), (top, 0), (second, 1)]
    loses_a_name = bool(top[0].strip()) and not second[0].strip()
    if _names_every_column(second) and not _names_every_column(top) and not loses_a_name:
        choices.reverse()
    elif choices[0][0] == top:
        del choices[0]
    return max(choices, key=lambda choice: sum(cells.fold(name) in known for name in choice[0]))


def _describes_columns(row: Record, below: Sequence[Record], values: Collection[str]) -> bool:
    """Whether a row has only words, none of them a value, and is more than one bad cell."""
    if any(map(_is_amount, row)):
        return False
    below = [other for other in below if other != row]  # files may have been joined
    words = [position for position, cell in enumerate(row) if is_word(cell)]
    if not words or _holds_a_value(row, words, below, values):
        return False
    columns = [folded_column(below[:_JUDGED_ROWS], position) for position in range(len(row))]
    numeric = [_mostly_numbers(column) for column in columns]
    over_numbers = {cells.fold(row[position]) for position in words if numeric[position]}
    # A column with a few values and no gaps, such as the label, has none of them in this row.
    unlike = [
        position
        for position, column in enumerate(columns)
        if has_few_values(column) and {"", cells.fold(row[position])}.isdisjoint(column)
    ]
    if not over_numbers:
        return len(set(unlike) & set(words)) >= _SURE_COLUMNS
    if len(over_numbers) > 1 or any(map(_UNIT.fullmatch, over_numbers)):
        return True
    return any(not numeric[position] or position not in words for position in unlike)


def _holds_a_value(
    row: Record, positions: list[int], below: Sequence[Record], values: Collection[str]
) -> bool:
    if any(cells.fold(row[i]) in folded_column(below, i) for i in positions):
        return True
    return not {cells.fold(row[i]) for i in positions}.isdisjoint(map(cells.fold, values))


def _is_amount(cell: str) -> bool:
    """A number, also with a sign such as $ or %, or a date."""
    digits_only = any(map(str.isdigit, cell)) and not any(map(str.isalpha, cell))
    return any_number(cell) is not None or (digits_only and not _UNIT.fullmatch(cell))


def _mostly_numbers(column: list[str]) -> bool:
    numbers = sum(any_number(cell) is not None for cell in column)
    return numbers > 0 and numbers >= sum(map(is_word, column))


def _names_every_column(row: Record) -> bool:
    names = [cells.fold(name) for name in row]
    distinct = len(set(names)) == len(names) and all(names[1:])  # the first may be an index
    return distinct and not all(_PLACEHOLDER.fullmatch(n) or _UNIT.fullmatch(n) for n in names)


def _joined(top: Record, second: Record) -> Record:
    """A name that stands above several columns is completed by what stands below it in each."""
    names, group = [], ""
    for position, name in enumerate(top):
        own = second[position].strip() if position < len(second) else ""
        group = name.strip() or group
        shared = not all(cell.strip() for cell in top[position : position + 2])
        names.append(" - ".join(filter(None, [group, own])) if shared and own else name)
    return names
