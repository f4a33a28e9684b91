"""Splits in time: train on the past, and score what follows (rolling origin, Tashman 2000)."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from logreg_cli.errors import DataError, quote
from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats
from logreg_cli.readers.cells import value_key
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.distribution import Distribution
from logreg_cli.table.loader import Table
from logreg_cli.table.rows import Rows
from logreg_cli.table.weights import COUNTS

if TYPE_CHECKING:
    from logreg_cli.table.order import Order

Split = tuple[Table, Dataset[Rows]]


class Span(TypedDict):
    """The first and last moment of some held-out rows."""

    column: str
    first: str
    last: str
    new_in: str | None  # the column of --group, as only groups with no earlier rows are scored


class Timeline:
    """A table's moments in order. A cut is the position of the last moment that is trained on.

    Past 65,536 different moments, close ones count as one, which bounds the memory.
    """

    def __init__(self, table: Table, order: "Order") -> None:
        self._table, self._order = table, order
        counted, classes = table.columns.weight_kind == COUNTS, len(table.labels.classes)
        spread, arrivals = table.rows.sum(partial(_summarise, order, counted, classes))
        self._ends, self._before = spread.highs, np.cumsum(spread.weights)
        self._arrivals = arrivals.moments
        self._groups = _GroupStarts.of(table, order, table.roles.group)
        self._where = f"{table.name}, column {quote(order.column)}"

    def holdout(self, share: float) -> Split:
        self._require_moments(2)
        cut = self._nearest((1 - share) * self._before[-1], 0)
        if cut < self._first_cut():
            raise self._late_class("Hold out less")
        return next(self._splits([cut]))

    def folds(self, number: int, nested: bool = False) -> Iterator[Split]:
        """The first of `number` + 1 equal stretches grows until it has every class.

        With `nested` it has a moment more, so that it can be split in turn.
        """
        self._require_moments(2 + nested)
        earliest, last, total = self._first_cut() + nested, len(self._ends) - 2, self._before[-1]
        if earliest > last:
            raise self._late_class("Add later rows")
        cuts: list[int] = []
        while len(cuts) < number and earliest <= last:
            done, left = self._before[cuts[-1]] if cuts else 0, number - len(cuts)
            wanted = self._nearest(done + (total - done) / (left + 1), earliest)
            cuts.append(max(earliest, min(wanted, last + 1 - left)))  # a moment for each later fold
            earliest = cuts[-1] + 1
        return self._splits(cuts)

    def _nearest(self, rows: float, earliest: int) -> int:
        return earliest + int(np.abs(self._before[earliest:-1] - rows).argmin())

    def _first_cut(self) -> int:
        """The earliest that leaves a row of every class to train on."""
        return int(np.searchsorted(self._ends, self._arrivals.max()))

    def _splits(self, cuts: list[int]) -> Iterator[Split]:
        table, order, groups = self._table, self._order, self._groups
        stretches = [
            (start, end, table.rows.view(partial(_between, order, groups, start, end)))
            for start, end in pairwise([*self._ends[cuts].tolist(), math.inf])
        ]
        scored = [(start, rows) for start, _, rows in stretches if not groups or rows.sum(len)]
        if not scored:
            raise DataError(
                f"{self._where}: every group of {quote(table.roles.group)} with rows after "
                f"{order.name(stretches[0][0])} has earlier ones too, so none is left to score. "
                "Leave out --group to score known groups later on, or --order-by to score new ones."
            )
        return (
            (table.with_rows(table.rows.view(partial(_between, order, None, -math.inf, end))), rows)
            for end, rows in scored
        )

    def _require_moments(self, least: int) -> None:
        if len(self._ends) < least:
            moments = " and ".join(map(self._order.name, self._ends.tolist()))
            raise DataError(
                f"{self._where}: the rows to split have only {moments}, too few moments to train "
                "on the past and score what follows. Choose a finer --order-by, or leave it out."
            )

    def _late_class(self, remedy: str) -> DataError:
        code = int(self._arrivals.argmax())
        moment = self._arrivals[code]
        when = f"first occurs at {self._order.name(moment)}" if moment < math.inf else "has no row"
        return DataError(
            f"{self._where}: the class {quote(self._table.labels.modelled[code])} {when}, so the "
            f"past cannot teach it. {remedy}, or merge or remove the class."
        )


def span_of(table: Table, held_out: Dataset[Rows]) -> Span | None:
    if not (order := table.order):
        return None
    firsts, lasts = zip(*held_out.map(partial(_extremes, order)), strict=True)
    first, last = order.name(min(firsts)), order.name(max(lasts))
    return Span(column=order.column, first=first, last=last, new_in=table.roles.group)


def _extremes(order: "Order", rows: Rows) -> tuple[float, float]:
    moments = order.moments(rows)
    return moments.min(initial=math.inf), moments.max(initial=-math.inf)


class _Earliest(Frozen, frozen=True):
    """The first moment of each code, or infinity."""

    moments: Floats

    @classmethod
    def of(cls, moments: Floats, codes: np.ndarray, size: int) -> "_Earliest":
        earliest = np.full(size, math.inf)
        np.minimum.at(earliest, codes, moments)
        return cls(earliest)

    def __add__(self, other: "_Earliest") -> "_Earliest":
        return _Earliest(np.minimum(self.moments, other.moments))


def _summarise(
    order: "Order", counted: bool, classes: int, rows: Rows
) -> tuple[Distribution, _Earliest]:
    moments, sizes = order.moments(rows), rows.weight if counted else np.ones(len(rows))
    return Distribution.of(moments, sizes), _Earliest.of(moments, rows.y, classes)


class _GroupStarts(Frozen, frozen=True):
    column: str
    starts: dict[str, float]  # by spelling, as every visit to the rows looks each group up again

    @classmethod
    def of(cls, table: Table, order: "Order", column: str | None) -> "_GroupStarts | None":
        if column is None:
            return None
        starts, keys = dict[str, float](), dict[str, str]()
        for found in table.rows.map(partial(_group_starts, order, column)):
            for spelling, start in found:
                group = keys[spelling] = keys.get(spelling) or value_key(spelling)
                starts[group] = min(start, starts.get(group, math.inf))
        return cls(column, {spelling: starts[group] for spelling, group in keys.items()})

    def of_rows(self, rows: Rows) -> Floats:
        text = rows.texts[self.column]
        return np.array([self.starts[value] for value in text.values])[text.codes]


def _group_starts(order: "Order", column: str, rows: Rows) -> list[tuple[str, float]]:
    text = rows.texts[column]
    earliest = _Earliest.of(order.moments(rows), text.codes, len(text.values))
    return list(zip(text.values, earliest.moments.tolist(), strict=True))


def _between(
    order: "Order", groups: _GroupStarts | None, after: float, until: float, rows: Rows
) -> Rows:
    """With `groups`, only the rows of those that begin after `after`."""
    moments = order.moments(rows)
    return rows.select(((groups.of_rows(rows) if groups else moments) > after) & (moments <= until))
