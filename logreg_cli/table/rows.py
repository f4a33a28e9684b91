"""A block of parsed rows."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from msgspec import field

from logreg_cli.frozen import Frozen, replace
from logreg_cli.matrix import Floats, Ints, Mask
from logreg_cli.readers.piece import BagOf, Text

if TYPE_CHECKING:
    from logreg_cli.table.bags import Bag


class Rows(Frozen, frozen=True):
    index: int
    names: tuple[str, ...]
    matrix: Floats  # as in `Cells`
    complete: bool  # whether no number is missing
    texts: dict[str, Text]
    weight: Floats
    y: Ints
    ids: dict[str, list[str]] = field(default_factory=dict)
    successes: Floats | None = None  # under --trials, how much of each row's weight is class 1
    bags: "dict[BagOf, Bag]" = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.weight)

    @property
    def numbers(self) -> Floats:
        """(names, rows), NaN where missing."""
        return self.matrix[1 : 1 + len(self.names)]

    def __sizeof__(self) -> int:
        texts = sum(text.codes.nbytes + 80 * len(text.values) for text in self.texts.values())
        bags = sum(bag.nbytes for bag in self.bags.values())
        return self.matrix.nbytes + self.weight.nbytes + texts + bags

    def columns(self, names: tuple[str, ...]) -> Floats:
        if names == self.names[: len(names)]:
            return self.numbers[: len(names)]
        return self.numbers[[self._positions[name] for name in names]]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    def select(self, keep: Mask) -> "Rows":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def take(self, rows: Ints) -> "Rows":
        return replace(
            self,
            matrix=self.matrix.take(rows, axis=1),
            texts={name: Text(t.codes[rows], t.values) for name, t in self.texts.items()},
            weight=self.weight[rows],
            y=self.y[rows],
            successes=None,
            bags={asked: bag.take(rows) for asked, bag in self.bags.items()},
        )

    def weighted(self, weight: Floats) -> "Rows":
        """With these weights, and without the rows that they make no row."""
        return replace(self, weight=weight).select(weight > 0)

    def labelled(self, y: Ints) -> "Rows":
        """The rows that have weight and a class, which is a code of 0 or more."""
        return replace(self, y=y).select((y >= 0) & (self.weight > 0))

    def by_outcome(self, codes: list[int]) -> "Rows":
        """Each row of trials as one of its failures and one of its successes, of these classes."""
        assert self.successes is not None
        weights = np.column_stack([self.weight - self.successes, self.successes])
        rows, outcome = np.nonzero(weights > 0)
        return replace(self.take(rows), y=np.take(codes, outcome), weight=weights[rows, outcome])
