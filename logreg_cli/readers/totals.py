"""Telling a last row that sums up the others from one that starts with a level such as Average."""

import re
from collections.abc import Collection, Iterator

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import DataError, quote
from logreg_cli.readers import cells
from logreg_cli.readers.files import File
from logreg_cli.readers.margins import Margins
from logreg_cli.readers.records import (
    Record,
    is_blank,
    read_records,
    record_start,
    split_fields,
    split_lines,
)
from logreg_cli.readers.shapes import any_number, folded_column, has_few_values, is_word

_SUMMARY = re.compile(r"(?:grand |sub)?(?:totals?|sum|average|mean):?")
_TAIL_BYTES = 1 << 16
_SEARCH_BYTES = 1 << 22
_NEAR_MEAN = 0.1  # in deviations: three standard errors of the mean of a thousand sampled rows
_MANY_ROWS = 10  # fewer do not show that a column holds only whole numbers


def refuse_totals(
    file: File,
    start: int,
    margins: Margins,
    delimiter: str,
    head: list[Record],
    levels: Collection[str],
) -> None:
    """`head` holds the first rows, which begin at `start`."""
    offset = start
    if margins.stop - start > _TAIL_BYTES:
        offset = record_start(file, margins.stop - _TAIL_BYTES, delimiter)
    lines = split_lines(margins.read(file, offset, margins.stop).decode(errors="replace"))
    last_line = next((line for line in reversed(lines) if line.strip(f'{delimiter}" \t')), "")
    if not _SUMMARY.search(last_line.lower()):
        return
    tail = [record for record in read_records(lines, delimiter) if not is_blank(record[1])]
    line, last = tail[-1]
    others = [*(head if offset > start else []), *(row for _, row in tail[:-1])]
    position, cell = next((i, cell) for i, cell in enumerate(last) if cell.strip())
    word, column = cells.fold(cell), folded_column(others, position)
    if not others or not _SUMMARY.fullmatch(word):
        return

    def is_level() -> bool:
        if word in map(cells.fold, levels) and any(map(is_word, column)):
            return True
        mentions = _rows_with(word, file, start, margins, delimiter)
        found = (row for row in mentions if folded_column([row], position) == [word])
        return next(found, None) is not None and next(found, None) is not None  # itself, and one

    if _averages_whole_numbers(last, others) or not (
        _passes_for_a_row(last, position, others) or is_level()
    ):
        raise DataError(
            f"{file.place(offset, line)}: the last row starts with {quote(cell.strip())}, so it "
            "looks like a summary of the others. Delete that row, or move it up if it is none."
        )


def _rows_with(
    word: str, file: File, start: int, margins: Margins, delimiter: str
) -> Iterator[Record]:
    """The lines of the whole table that hold a word, so that row order decides nothing."""
    while start < margins.stop:
        stop = file.next_line(start + _SEARCH_BYTES)
        text = margins.read(file, start, stop).decode(errors="replace").lower()
        if word in text:
            yield from (split_fields(line, delimiter) for line in split_lines(text) if word in line)
        start = stop


def _passes_for_a_row(last: Record, position: int, others: list[Record]) -> bool:
    """Whether the word stands in a category, beside values such as the other rows have."""
    columns = [folded_column(others, i) for i in range(max(map(len, others)))]
    if len(last) < len(columns) or position >= len(columns):
        return False
    if not (has_few_values(columns[position]) and any(map(is_word, columns[position]))):
        return False
    for i, column in enumerate(columns):
        cell = cells.fold(last[i])
        if i != position and cell not in column and (not cell or has_few_values(column)):
            return False
    numbers = _numbers(last, others)
    in_range = all(column.min() <= number <= column.max() for number, column in numbers)
    return in_range and not (numbers and all(_is_mean(*pair) for pair in numbers))


def _averages_whole_numbers(last: Record, others: list[Record]) -> bool:
    """Such a row is a summary even where its word is a level too."""
    numbers = _numbers(last, others)
    return all(_is_mean(*pair) for pair in numbers) and any(
        number % 1 and len(column) >= _MANY_ROWS and not (column % 1).any()
        for number, column in numbers
    )


def _numbers(last: Record, others: list[Record]) -> list[tuple[float, np.ndarray]]:
    """Each number of the last row, with those above it."""
    pairs = []
    for position, number in enumerate(map(_finite, last)):
        column = [n for n in map(_finite, folded_column(others, position)) if n is not None]
        if number is not None and column:
            pairs.append((number, np.array(column)))
    return pairs


def _finite(cell: str) -> float | None:
    number = any_number(cell)
    return number if number is not None and abs(number) < limits.MAGNITUDE else None


def _is_mean(number: float, column: np.ndarray) -> bool:
    rounding = 0.5 if number.is_integer() else 0.05  # to no decimals, or to one
    return bool(abs(number - column.mean()) <= max(rounding, _NEAR_MEAN * column.std()))
