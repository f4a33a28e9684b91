"""A block of parsed rows, and the checks that turn a reader's cells into one."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import DataError, quote
from logreg_cli.matrix.block import Floats, Ints, Mask
from logreg_cli.readers import cells
from logreg_cli.readers.piece import Cells, Piece, Plan, Text
from logreg_cli.table import kinds


@dataclass(frozen=True)
class Rows:
    index: int
    names: tuple[str, ...]
    matrix: Floats  # as in `Cells`
    complete: bool
    texts: dict[str, Text]
    weight: Floats
    y: Ints
    ids: dict[str, list[str]] = field(default_factory=dict)
    bad_cells: dict[str, Counter[str]] = field(default_factory=dict)
    tally: Counter[tuple[str, ...]] = field(default_factory=Counter)  # oddities worth a notice

    def __len__(self) -> int:
        return len(self.weight)

    @property
    def numbers(self) -> Floats:
        """(names, rows), NaN where missing."""
        return self.matrix[1 : 1 + len(self.names)]

    def __sizeof__(self) -> int:
        texts = sum(text.codes.nbytes + 80 * len(text.values) for text in self.texts.values())
        return self.matrix.nbytes + self.weight.nbytes + texts

    def columns(self, names: tuple[str, ...]) -> Floats:
        if names == self.names:
            return self.numbers
        position = {name: i for i, name in enumerate(self.names)}
        return self.numbers[[position[name] for name in names]]

    def select(self, keep: Mask) -> "Rows":
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        return replace(
            self,
            matrix=self.matrix.take(rows, axis=1),
            texts={name: Text(t.codes[rows], t.values) for name, t in self.texts.items()},
            weight=self.weight[rows],
            y=self.y[rows],
        )


def check_cells(index: int, piece: Piece, read: Cells, plan: Plan) -> Rows:
    numbers = read.numbers
    bad = _settle_leftovers(read, plan)
    features = numbers[: len(plan.numbers)]
    for token in plan.na:
        if (value := cells.read_number(token)) is not None:
            features[features == value] = np.nan
    with np.errstate(all="ignore"):
        complete = bool(np.vdot(numbers, numbers) < limits.MAGNITUDE**2)
    if not complete:
        huge = np.abs(numbers) > limits.MAGNITUDE
        for column in np.flatnonzero(huge.any(axis=1)).tolist():
            rows = np.flatnonzero(huge[column])
            bad.append((column, rows, Text.of(map(str, numbers[column, rows]))))
        numbers[huge] = np.nan

    fatal = [cell for cell in bad if plan.strict or cell[0] == len(plan.numbers)]
    if fatal:
        column, rows, text = min(fatal, key=lambda cell: cell[1][0])
        name, value = plan.numeric[column], text.values[text.codes[0]].strip()
        raise DataError(
            f"{piece.place(read.lines[rows[0]])}, column {quote(name)}: {quote(value)} "
            + _complaint(value, name, plan, read.decimal_comma)
        )
    weight = np.ones(numbers.shape[1]) if plan.weight is None else numbers[-1].copy()
    if not (weight >= 0).all():
        row = int(np.argmin(weight >= 0))
        found = "missing" if np.isnan(weight[row]) else f"{weight[row]:g}"
        raise DataError(
            f"{piece.place(read.lines[row])}, column {quote(plan.weight)}: the weight is {found}. "
            "Give every row a weight of 0 or more."
        )
    bad_cells: dict[str, Counter[str]] = {}
    for column, _, text in bad:
        bad_cells.setdefault(plan.numbers[column], Counter()).update(text.totals())
    unlabelled = np.broadcast_to(np.intp(0), len(weight))
    return Rows(
        index, plan.numbers, read.matrix, complete, read.texts, weight, unlabelled,
        read.ids, bad_cells, Counter({("blank",): read.blank_rows}),
    )  # fmt: skip


def _settle_leftovers(read: Cells, plan: Plan) -> list[tuple[int, Ints, Text]]:
    """Fill in the leftovers that are numbers after all, and return those that are bad."""
    bad = []
    for column, (rows, text) in read.leftovers.items():
        boolean = plan.numeric[column] in plan.booleans
        na = plan.na if column < len(plan.numbers) else frozenset()
        found = [cells.parse_feature(v, boolean, na, read.decimal_comma) for v in text.values]
        read.numbers[column, rows] = np.array(found, float)[text.codes]
        wrong = np.array([value is None for value in found], bool)[text.codes]
        if wrong.any():
            bad.append((column, rows[wrong], Text(text.codes[wrong], text.values)))
    return bad


def _complaint(value: str, name: str, plan: Plan, decimal_comma: bool) -> str:
    remedy = (
        f"Correct it, or pass --na {quote(value)} if it means missing. "
        f"If the column holds categories, train with --categorical {quote(name)}."
    )
    if name in plan.booleans:
        return f"is neither true nor false. {remedy}"
    if cells.read_number(value, decimal_comma) is not None or value in ("inf", "-inf"):
        return (
            f"is infinite, or past the limit of {limits.MAGNITUDE:g}. "
            f"Correct it, or pass --na={value} if it means missing."
        )
    if decimal_comma and "." in value:
        return "is not a number, as this file has decimal commas. Write it without the point."
    if "," in value and cells.read_number(value, decimal_comma=True) is not None:
        return (
            "is not a number. If the comma is a decimal mark, pass --decimal-comma; "
            "if it separates thousands, remove it."
        )
    if kinds.is_decorated(value):
        return (
            "is not a plain number. Write it without the sign or unit, or train with "
            f"--categorical {quote(name)} if the column holds categories."
        )
    return f"is not a number. {remedy}"
