"""Turning a reader's cells into rows, and finding the cells that cannot be used."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import DataError, listing, quote
from logreg_cli.frozen import Frozen, replace
from logreg_cli.matrix import Floats, Ints, Mask
from logreg_cli.readers import cells
from logreg_cli.readers.piece import PAIRS, BagOf, Cells, Piece, Plan, Text
from logreg_cli.table.notation import complaint
from logreg_cli.table.rows import Rows

if TYPE_CHECKING:
    from logreg_cli.table.bags import Bag


class Numbered(NamedTuple):
    """A piece, its place among all of a table's pieces, and that of its file among the shards."""

    number: int
    shard: int
    piece: Piece


class Fault(NamedTuple):
    """A cell that cannot be used."""

    piece: int
    line: int
    column: str
    value: str
    complaint: str


class Reading(Frozen, frozen=True):
    rows: Rows
    lines: Sequence[int] | Ints
    blank_lines: int
    faults: list[Fault]  # the first of each kind in each column
    unreadable: dict[str, Counter[str]]  # by column, the cells that are no numbers
    matched: set[tuple[str, str]]  # the columns and missing tokens that met

    def __sizeof__(self) -> int:
        lines = 0 if isinstance(self.lines, range) else 32 * len(self.lines)
        return self.rows.__sizeof__() + lines + 80 * sum(map(len, self.unreadable.values()))


def read_piece(plans: Sequence[Plan], numbered: Numbered) -> Reading:
    """`plans` has one for each shard."""
    plan = plans[numbered.shard]
    read, bags = _with_bags(numbered.piece, plan) if plan.bags else (numbered.piece.read(plan), {})
    bad, matched = _settle_leftovers(read, plan)
    matched |= _blank_out_tokens(read, plan)
    with np.errstate(all="ignore"):
        complete = bool(np.vdot(read.numbers, read.numbers) < limits.MAGNITUDE**2)
    if not complete:
        bad += _blank_out_huge(read.numbers)

    faults, unreadable = [], dict[str, Counter[str]]()
    for column, rows, text in bad:
        name, value = plan.numeric[column], text.values[text.codes[0]].strip()
        why = complaint(value, name, plan.notation(name))
        faults.append(Fault(numbered.number, int(read.lines[rows[0]]), name, value, why))
        unreadable.setdefault(name, Counter()).update(text.totals())
    for column, wrong, why in _rules(read.numbers, plan):
        if wrong.any():
            row, name = int(wrong.argmax()), plan.numeric[column]
            value = cells.as_text(read.numbers[column, row])
            faults.append(Fault(numbered.number, int(read.lines[row]), name, value, why))

    weight = np.ones(len(read.lines)) if plan.weight is None else read.numbers[-1].copy()
    successes = None
    if plan.trials:
        successes, weight = read.numbers[len(plan.numbers) :][:2] * weight
    unlabelled = np.broadcast_to(np.intp(0), len(weight))
    parsed = Rows(
        numbered.number, plan.numbers, read.matrix, complete, read.texts, weight, unlabelled,
        read.ids, successes, bags,
    )  # fmt: skip
    return Reading(parsed, read.lines, read.blank_rows, faults, unreadable, matched)


def _with_bags(piece: Piece, plan: Plan) -> tuple[Cells, "dict[BagOf, Bag]"]:
    from logreg_cli.table.bags import bag_of_pairs, bag_of_texts

    texts = [asked.column for asked in plan.bags if asked.unit != PAIRS]
    read = piece.read(replace(plan, ids=(*plan.ids, *texts)))  # ids come just as they are written
    bags = {
        asked: bag_of_pairs(read.pairs)
        if read.pairs
        else bag_of_texts(read.ids[asked.column], asked, plan.na.get(asked.column, ()))
        for asked in plan.bags
    }
    read.ids = {name: read.ids[name] for name in plan.ids}
    return read, bags


def first_faults(faults: Sequence[Fault]) -> list[Fault]:
    """The first in each column, in the order of their lines."""
    firsts: dict[str, Fault] = {}
    for fault in sorted(faults, key=lambda fault: fault[:2]):
        firsts.setdefault(fault.column, fault)
    return list(firsts.values())


def refusal(faults: Sequence[Fault], pieces: Sequence[Piece] | dict[int, Piece]) -> DataError:
    """The first fault in full, and the first in each other column in short."""
    first, *others = first_faults(faults)
    message = (
        f"{pieces[first.piece].place(first.line)}, column {quote(first.column)}: "
        f"{quote(first.value)} {first.complaint}"
    )
    if others:
        brief = [f"{quote(fault.column)} ({quote(fault.value, 20)})" for fault in others]
        message += f" Other columns have such cells too: {listing(brief, 30)}."
    return DataError(message)


BadCells = tuple[int, Ints, Text]  # a numeric column, some of its rows, and their text


def _settle_leftovers(read: Cells, plan: Plan) -> tuple[list[BadCells], set[tuple[str, str]]]:
    """Fill in the leftovers that are numbers after all. Gives the bad ones, and tokens met."""
    bad, matched = [], set()
    for column, (rows, text) in read.leftovers.items():
        name = plan.numeric[column]
        notation, na = plan.notation(name), _tokens(plan, column)
        found = [
            np.nan if cells.is_missing_number(v, na) else notation.read(v) for v in text.values
        ]
        if na:
            matched |= {(name, key) for key in na.intersection(map(cells.value_key, text.values))}
        read.numbers[column, rows] = np.array(found, float)[text.codes]
        wrong = np.array([value is None for value in found], bool)[text.codes]
        if wrong.any():
            bad.append((column, rows[wrong], Text(text.codes[wrong], text.values)))
    return bad, matched


def _tokens(plan: Plan, column: int) -> frozenset[str]:
    """A weight or a number of trials is never missing."""
    may_be_missing = column < len(plan.numbers) + bool(plan.trials)
    return plan.na.get(plan.numeric[column], frozenset()) if may_be_missing else frozenset()


def _blank_out_tokens(read: Cells, plan: Plan) -> set[tuple[str, str]]:
    matched: set[tuple[str, str]] = set()
    if not plan.na:
        return matched
    values = {token: cells.token_values(token) for token in frozenset().union(*plan.na.values())}
    for column, (name, numbers) in enumerate(
        zip(plan.numeric[: len(plan.numbers) + 1], read.numbers, strict=False)
    ):
        for token in _tokens(plan, column):
            for value in values[token]:
                if (found := numbers == value).any():
                    numbers[found] = np.nan
                    matched.add((name, token))
    for name, text in read.texts.items():
        if na := plan.na.get(name):
            keys = list(map(cells.value_key, text.values))
            matched |= {(name, key) for key in na.intersection(keys)}
            kept = ["" if key in na else v for key, v in zip(keys, text.values, strict=True)]
            read.texts[name] = text.renamed(kept)
    return matched


def _blank_out_huge(numbers: Floats) -> list[BadCells]:
    huge, bad = np.abs(numbers) > limits.MAGNITUDE, []
    for column in np.flatnonzero(huge.any(axis=1)).tolist():
        rows = np.flatnonzero(huge[column])
        bad.append((column, rows, Text.of(map(str, numbers[column, rows]))))
    # Also a signalling NaN, such as R's NA, which would make NumPy warn at every sum.
    np.copyto(numbers, np.nan, where=huge | np.isnan(numbers))
    return bad


def _rules(numbers: Floats, plan: Plan) -> Iterator[tuple[int, Mask, str]]:
    """For each rule that a column's role sets: the column, the rows that break it, and why."""
    for name, floor in plan.floors.items():
        if name in plan.numbers:
            column = plan.numbers.index(name)
            yield column, numbers[column] <= floor.bound, floor.complaint
    if plan.trials:
        column = len(plan.numbers)
        successes, trials = numbers[column : column + 2]
        wrong = ~(trials >= 0) | (trials % 1 != 0)
        yield column + 1, wrong, "is no number of trials. Give every row a whole one, or 0."
        wrong = (successes < 0) | (successes > trials) | (successes % 1 > 0)
        yield column, wrong, f"is no whole number of successes from 0 to {quote(plan.trials[1])}."
    if plan.weight:
        why = "is no weight. Give every row a weight of 0 or more."
        yield len(numbers) - 1, ~(numbers[-1] >= 0), why
