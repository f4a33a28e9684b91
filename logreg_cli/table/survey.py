"""Reading a training table while settling, over all its rows, what each column holds."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import DataError, quote
from logreg_cli.readers.piece import Piece, Plan
from logreg_cli.runtime.dataset import Dataset, merge
from logreg_cli.table import kinds
from logreg_cli.table.rows import Rows, check_cells

Pieces = Dataset[tuple[int, Piece]]


class Survey(NamedTuple):
    rows: int
    weightless: int
    labels: Counter[str]  # of the rows that have weight
    texts: dict[str, Counter[str]]
    bad_cells: dict[str, Counter[str]]
    numbers: np.ndarray  # how many cells of each number column are numbers
    counted: Counter[str]  # the rows in which a column named like a counter acts as one
    ends: dict[str, list[float]]  # its least and greatest value in each block


class _TooManyValues(Exception):
    """Ends a reading early, before a column of identifiers can fill the memory."""


@dataclass
class Surveyor:
    """Reads with guessed kinds, and reads again whenever the whole file overturns a guess."""

    table: str
    pieces: Pieces
    fixed: Plan  # the label, group and weight columns
    kind_of: dict[str, str]
    settled: set[str]  # columns whose kind is beyond doubt
    counters: dict[str, float]  # `kinds.counter_spread` of the columns named like counters
    _survey: Survey | None = field(default=None, init=False)

    def read(self) -> tuple[Dataset[Rows], Survey]:
        while True:
            plan, self._survey = self._plan(), None
            summarise = partial(_summarise, plan, self.named(kinds.CATEGORY), self.counters)
            try:
                rows = self.pieces.view(partial(read_piece, plan)).keep(summarise, self._receive)
            except _TooManyValues:
                continue
            assert self._survey is not None
            if self._judge(plan, self._survey):
                self._refuse_bad_numbers(self._survey)
                return rows, self._survey
            del rows

    def named(self, *wanted: str) -> tuple[str, ...]:
        return tuple(name for name, kind in self.kind_of.items() if kind in wanted)

    def _plan(self) -> Plan:
        return replace(
            self.fixed,
            numbers=self.named(kinds.NUMBER, kinds.BOOLEAN),
            booleans=frozenset(self.named(kinds.BOOLEAN)),
            texts=tuple(dict.fromkeys(self.fixed.texts + self.named(kinds.CATEGORY))),
            strict=False,
        )

    def _receive(self, part: Survey) -> None:
        survey = self._survey = part if self._survey is None else merge(self._survey, part)
        if len(survey.labels) > limits.LEVELS:
            raise DataError(
                f"{self.table}, column {quote(self.fixed.texts[0])} has too many different values "
                f"to be a class label (the limit is {limits.CLASSES:,}). Name one with --target."
            )
        counted = survey.texts | survey.bad_cells
        if all(len(values) <= limits.LEVELS for values in counted.values()):
            return
        for name, values in counted.items():
            if len(values) > limits.LEVELS / 2:
                self._judge_crowded(name, values)
        raise _TooManyValues

    def _judge_crowded(self, name: str, values: Counter[str]) -> None:
        free = name not in self.settled
        if self.kind_of[name] == kinds.NUMBER:
            if not free or kinds.is_mostly_numbers(0, values):
                self._raise_first_bad_cell((name,))
            self.kind_of[name] = kinds.CATEGORY
        elif free and (kind := kinds.judge_text(values, self.fixed.na)) != kinds.CATEGORY:
            self.kind_of[name] = kind
            self.settled.add(name)
        elif len(values) > limits.LEVELS:
            raise DataError(
                f"{self.table}, column {quote(name)} has more levels than the limit of "
                f"{limits.LEVELS:,}. Leave it out with --ignore, or merge its rare levels."
            )

    def _judge(self, plan: Plan, survey: Survey) -> bool:
        """Update the kinds, and say whether the rows were read as they need to be."""
        as_planned = True
        for name, numbers in zip(plan.numbers, survey.numbers.tolist(), strict=True):
            bad = survey.bad_cells.get(name)
            if bad and name not in self.settled and not kinds.is_mostly_numbers(numbers, bad):
                self.kind_of[name], as_planned = kinds.CATEGORY, False
            elif self._counts_rows(name, numbers, survey):
                self.kind_of[name] = kinds.IDENTIFIER
        for name, spellings in survey.texts.items():
            if name not in self.settled:
                self.kind_of[name] = kinds.judge_text(spellings, plan.na)
                self.settled.add(name)
                as_planned &= self.kind_of[name] not in (kinds.NUMBER, kinds.BOOLEAN)
        return as_planned

    def _counts_rows(self, name: str, numbers: int, survey: Survey) -> bool:
        if survey.counted[name] < max(5, 0.98 * numbers):
            return False
        return max(survey.ends[name]) - min(survey.ends[name]) <= self.counters[name] * survey.rows

    def _refuse_bad_numbers(self, survey: Survey) -> None:
        if names := tuple(name for name in survey.bad_cells if self.kind_of[name] in kinds.USABLE):
            self._raise_first_bad_cell(names)

    def _raise_first_bad_cell(self, names: tuple[str, ...]) -> None:
        plan = replace(self._plan(), numbers=names, texts=(), strict=True)
        self.pieces.view(partial(read_piece, plan)).sum(len)
        raise DataError(f"{self.table} changed while it was being read. Try again.")


def read_piece(plan: Plan, numbered: tuple[int, Piece]) -> Rows:
    index, piece = numbered
    return check_cells(index, piece, piece.read(plan), plan)


def _summarise(
    plan: Plan, categories: tuple[str, ...], counters: dict[str, float], rows: Rows
) -> Survey:
    label = rows.texts[plan.texts[0]]
    counted, ends = Counter[str](), {}
    for name, column in zip(plan.numbers, rows.numbers, strict=True):
        if name in counters and len(column := column[column % 1 == 0]):
            # The index of joined tables repeats, and past 2**53 distinct keys can look equal.
            signs = np.diff(np.sort(column)), np.diff(column) == 1, column[1:] > 2**53
            steps = max(map(np.count_nonzero, signs))
            counted[name], ends[name] = 1 + int(steps), [column.min(), column.max()]
    missing = 0 if rows.complete else np.isnan(rows.numbers).sum(axis=1)
    return Survey(
        len(rows),
        int(np.count_nonzero(rows.weight == 0)),
        replace(label, codes=label.codes[rows.weight > 0]).totals(),
        {name: rows.texts[name].totals() for name in categories},
        {name: values.copy() for name, values in rows.bad_cells.items()},
        np.full(len(plan.numbers), len(rows)) - missing,
        counted,
        ends,
    )
