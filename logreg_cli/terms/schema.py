"""The frozen way from a table's columns to a model's terms: the only truth at prediction."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat

import numpy as np

from logreg_cli.matrix.block import Block, Floats, Ints, level_spans
from logreg_cli.readers import cells
from logreg_cli.readers.piece import Plan
from logreg_cli.table.labels import Labels
from logreg_cli.table.rows import Rows
from logreg_cli.terms.impute import Imputer

INTERCEPT = "intercept"
MISSING_LEVEL = "(missing)"


@dataclass(frozen=True)
class Columns:
    """The training table's columns, and the parts that some of them play."""

    names: tuple[str, ...]
    header: bool
    ids: tuple[str, ...] = ()
    weight: str | None = None
    na: tuple[str, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Number:
    name: str
    boolean: bool
    mean: float
    deviation: float
    low: float
    high: float
    fill: float
    missing: int


@dataclass(frozen=True)
class Indicator:
    """Whether a number column's value was missing."""

    name: str
    mean: float


@dataclass(frozen=True)
class Category:
    """The missing level is named by the empty text. If `reference`, the first level has no term."""

    name: str
    as_typed: bool
    reference: bool
    levels: tuple[str, ...]
    shares: tuple[float, ...]

    @cached_property
    def codes(self) -> dict[str, int]:
        keys = self.levels if self.as_typed else map(cells.fold, self.levels)
        return {key: code for code, key in enumerate(keys)}

    @cached_property
    def _usual_spellings(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    def encode(self, rows: Rows, na: frozenset[str]) -> Ints:
        """Each row's level. One past the last stands for any that training did not see."""
        text, unseen = rows.texts[self.name], len(self.levels)
        codes = np.fromiter(map(self._usual_spellings.get, text.values, repeat(-1)), np.intp)
        for other in np.flatnonzero(codes < 0).tolist():
            key = cells.level_key(text.values[other], self.as_typed, na)
            codes[other] = self.codes.get(key, unseen)
        return codes.take(text.codes)


@dataclass(frozen=True)
class Term:
    name: str
    slot: int
    column: str | None
    deviation: float


@dataclass(frozen=True)
class Units:
    """A dense slot holds (value - centre) / scale."""

    centre: Floats
    scale: Floats


@dataclass(frozen=True)
class Schema:
    """Slots run: intercept, numbers, indicators, then each category's levels and its unseen one."""

    labels: Labels
    columns: Columns
    intercept: bool
    numbers: tuple[Number, ...]
    indicators: tuple[Indicator, ...]
    categories: tuple[Category, ...]
    imputer: Imputer | None = None

    @cached_property
    def plan(self) -> Plan:
        return Plan(
            numbers=tuple(number.name for number in self.numbers),
            booleans=frozenset(number.name for number in self.numbers if number.boolean),
            texts=tuple(category.name for category in self.categories),
            na=frozenset(self.columns.na),
        )

    @property
    def dense(self) -> int:
        return self.intercept + len(self.numbers) + len(self.indicators)

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(category.levels) + 1 for category in self.categories)

    @property
    def shape(self) -> tuple[int, int]:
        """Of the weight matrix: (outputs, slots)."""
        classes = len(self.labels.classes)
        return 1 if classes == 2 else classes, self.dense + sum(self.sizes)

    @cached_property
    def means(self) -> Floats:
        """Of each slot over the training rows."""
        means = [1.0] * self.intercept + [c.mean for c in self.numbers]
        means += [indicator.mean for indicator in self.indicators]
        return np.array(means + [s for c in self.categories for s in (*c.shares, 0.0)])

    @cached_property
    def deviations(self) -> Floats:
        numbers = [0.0] * self.intercept + [number.deviation for number in self.numbers]
        shares = self.means[len(numbers) :]
        return np.concatenate([numbers, np.sqrt(shares * (1 - shares))])

    @cached_property
    def usual_range(self) -> tuple[Floats, Floats]:
        """Each number column's training range, widened by its own width on both sides."""
        low, high = np.array([[n.low for n in self.numbers], [n.high for n in self.numbers]])
        return low - (high - low), high + (high - low)

    @cached_property
    def units(self) -> Units:
        """The file's own scale, centred so that large offsets cost no digits."""
        centre = self.means[: self.dense] * self.intercept
        centre[: self.intercept] = 0
        return Units(centre, np.ones(self.dense))

    @cached_property
    def terms(self) -> list[Term]:
        terms, taken = [], set()
        deviations = self.deviations.tolist()
        for slot, name, column in self._named_slots():
            while name in taken:  # a column may itself be called "intercept" or "race=white"
                name += "'"
            taken.add(name)
            terms.append(Term(name, slot, column, deviations[slot]))
        return terms

    def _named_slots(self) -> Iterator[tuple[int, str, str | None]]:
        dense: list[tuple[str, str | None]] = [(INTERCEPT, None)] * self.intercept
        dense += [(number.name, number.name) for number in self.numbers]
        dense += [(f"{flag.name}={MISSING_LEVEL}", flag.name) for flag in self.indicators]
        yield from ((slot, name, column) for slot, (name, column) in enumerate(dense))
        for category, span in self.category_spans():
            for code, level in enumerate(category.levels):
                if code or not category.reference:
                    name = f"{category.name}={level or MISSING_LEVEL}"
                    yield span.start + code, name, category.name

    def category_spans(self) -> list[tuple[Category, slice]]:
        return list(zip(self.categories, level_spans(self.dense, self.sizes), strict=True))

    def with_average_effects(self, weights: Floats) -> Floats:
        """The weights with each unseen slot set to its column's average effect."""
        weights = weights.copy()
        for _, span in self.category_spans():
            seen = slice(span.start, span.stop - 1)
            weights[:, seen.stop] = (weights[:, seen] * self.means[seen]).sum(axis=1)
        return weights

    def convert(self, weights: Floats, source: Units, target: Units) -> Floats:
        """Weights that give the same scores in other units."""
        weights = weights.copy()
        per_unit = weights[:, : self.dense] / source.scale
        weights[:, : self.dense] = per_unit * target.scale
        if self.intercept:
            weights[:, 0] += (per_unit * (target.centre - source.centre)).sum(axis=1)
        return weights

    def filled(self, rows: Rows) -> Floats:
        """The number columns with their gaps filled."""
        numbers = rows.columns(self.plan.numbers)
        if rows.complete:
            return numbers
        if self.imputer:
            return self.imputer.fill(numbers)
        return np.where(np.isnan(numbers), self._fills, numbers)

    @cached_property
    def _fills(self) -> Floats:
        return np.array([number.fill for number in self.numbers])[:, None]

    def encode(self, rows: Rows, units: Units | None = None, in_place: bool = False) -> Block:
        """With `in_place`, the block may take over the rows' memory, which spoils them."""
        units = units or self.units
        if in_place and not self.indicators and rows.matrix.flags.writeable:
            x = rows.matrix[1 - self.intercept : 1 + len(self.numbers)]
        else:
            x = np.empty((self.dense, len(rows)))
        numbers = slice(int(self.intercept), self.intercept + len(self.numbers))
        x[: numbers.start] = 1
        np.subtract(self.filled(rows), units.centre[numbers, None], out=x[numbers])
        if self.indicators:
            missing = np.isnan(rows.columns(tuple(flag.name for flag in self.indicators)))
            x[numbers.stop :] = missing - units.centre[numbers.stop :, None]
        if units is not self.units:
            x *= 1 / units.scale[:, None]
        codes = np.empty((len(self.categories), len(rows)), np.intp)
        for position, category in enumerate(self.categories):
            codes[position] = category.encode(rows, self.plan.na)
        return Block(x, codes, self.sizes, rows.y, rows.weight)
