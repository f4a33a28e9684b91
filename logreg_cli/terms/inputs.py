"""What terms read: a block's columns, with the gaps in its numbers filled."""

from functools import cached_property

import numpy as np
from msgspec import Struct

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats, Mask
from logreg_cli.readers.cells import Notation
from logreg_cli.table.rows import Rows
from logreg_cli.terms.impute import Imputer


class NumberColumn(Struct, frozen=True, gc=False):
    """A column that is read as numbers, and what its training values were like."""

    name: str
    notation: Notation
    mean: float
    low: float
    high: float
    fill: float
    missing: int


class Filler(Frozen, frozen=True):
    names: tuple[str, ...]
    fills: Floats
    imputer: Imputer | None

    @classmethod
    def of(cls, numbers: tuple[NumberColumn, ...], imputer: Imputer | None) -> "Filler":
        fills = np.array([number.fill for number in numbers])
        return cls(tuple(number.name for number in numbers), fills[:, None], imputer)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    def filled(self, rows: Rows) -> Floats:
        numbers = rows.columns(self.names)
        if rows.complete:
            return numbers
        filled = np.where(np.isnan(numbers), self.fills, numbers)
        if self.imputer:  # it knows all columns but those that a resumed model has added
            known = len(self.imputer.means)
            filled[:known] = self.imputer.fill(numbers[:known])
        return filled


class Inputs:
    """`counted` says whether a row's weight is a number of people."""

    def __init__(self, rows: Rows, filler: Filler | None, counted: bool = False) -> None:
        self.rows, self._filler, self._counted = rows, filler, counted
        self._filled: Floats | None = None

    @property
    def people(self) -> Floats:
        """How many observations each row is."""
        return self.rows.weight if self._counted else np.ones(len(self.rows))

    def numbers(self, names: tuple[str, ...]) -> Floats:
        """(names, rows). Until fills have been learned, gaps are NaN."""
        if self._filler is None or self.rows.complete:
            return self.rows.columns(names)
        if self._filled is None:
            self._filled = self._filler.filled(self.rows)
        if names == self._filler.names:
            return self._filled
        return self._filled[[self._filler.positions[name] for name in names]]

    def number(self, name: str) -> Floats:
        return self.numbers((name,))[0]

    def gaps(self, names: tuple[str, ...]) -> Mask:
        """(names, rows)."""
        return np.isnan(self.rows.columns(names))
