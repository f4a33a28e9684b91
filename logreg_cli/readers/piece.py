"""What a reader is asked for, and what it gives back."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, Protocol

import numpy as np
from msgspec import field

from logreg_cli import limits
from logreg_cli.errors import DataError
from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats, Ints
from logreg_cli.readers.cells import NUMBER, Notation
from logreg_cli.readers.files import EmptyTable

LABEL, PAIRS = "y", "pairs"  # the columns of a sparse table. The second is its own kind
PLAIN = Notation()
PIECE_CELLS = 600_000  # of a typed table: about as many as 4 MB of text hold
_LEAST_ROWS = 500


class Text(Frozen, frozen=True):
    """A text column as codes into its values, so that each distinct value is judged once."""

    codes: Ints
    values: list[str]

    @classmethod
    def of(cls, column: Iterable[str]) -> "Text":
        seen = defaultdict[str, int](count().__next__)
        codes = np.fromiter(map(seen.__getitem__, column), np.intp)
        return cls(codes, list(seen))

    def translate(self, code_of: Callable[[str], int]) -> Ints:
        return np.array([code_of(value) for value in self.values], np.intp).take(self.codes)

    def renamed(self, names: Iterable[str]) -> "Text":
        """With a new name for each value. Values that get the same one become one."""
        merged = Text.of(names)
        return Text(merged.codes[self.codes], merged.values)

    def totals(self, weight: Floats | None = None) -> Counter[str]:
        sums = np.bincount(self.codes, weight, len(self.values)).tolist()
        return Counter({v: total for v, total in zip(self.values, sums, strict=True) if total})


class Floor(NamedTuple):
    """A bound that a column's numbers must lie above, and what to say of one that does not."""

    bound: float
    complaint: str


class BagOf(NamedTuple):
    """A column that is read as a bag: of its pairs, or of runs of its words or characters."""

    column: str
    unit: str = PAIRS
    longest: int = 1


class Pairs(NamedTuple):
    """Row i has the indices and values from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    indices: np.ndarray
    values: Floats


class Plan(Frozen, frozen=True):
    """Which columns to read, and as what."""

    numbers: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    weight: str | None = None
    trials: tuple[str, ...] = ()  # the columns of successes and of trials, if there are such
    notations: Mapping[str, Notation] = field(default_factory=dict)  # where not `PLAIN`
    na: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by column: `value_key`s
    floors: Mapping[str, Floor] = field(default_factory=dict)
    bags: tuple[BagOf, ...] = ()

    @property
    def features(self) -> tuple[str, ...]:
        """The columns of a model's plan."""
        return (*self.numbers, *self.texts, *dict.fromkeys(bag.column for bag in self.bags))

    @property
    def numeric(self) -> tuple[str, ...]:
        """The features, and then the columns that count rows. A name may be among both."""
        return (*self.numbers, *self.trials, *([self.weight] if self.weight else []))

    def notation(self, name: str) -> Notation:
        return self.notations.get(name, PLAIN)

    def is_plain(self, name: str, mark: str = ".") -> bool:
        """Whether every cell that a float parser takes, with this decimal mark, means that."""
        own = self.notations.get(name, PLAIN)
        return own.kind == NUMBER and not own.unit and (own.decimal_mark or ".") == mark


@dataclass
class Cells:
    """What a reader makes of a piece of a table.

    `matrix` holds a spare column and then `plan.numeric`. The spare one becomes the intercept's,
    so that a block can be encoded where it lies. `leftovers` maps a numeric column to the rows,
    and the text, of its cells that were not plain numbers.
    """

    matrix: Floats  # (1 + columns, rows)
    leftovers: dict[int, tuple[Ints, Text]]
    texts: dict[str, Text]
    ids: dict[str, list[str]]
    lines: Sequence[int] | Ints
    blank_rows: int = 0
    pairs: Pairs | None = None

    @property
    def numbers(self) -> Floats:
        return self.matrix[1:]


class Piece(Protocol):
    """A part of a table that can be read by itself, in any thread or process."""

    def read(self, plan: Plan) -> Cells: ...

    def place(self, line: int) -> str: ...


def piece_rows(width: int, split: int) -> int:
    return max(_LEAST_ROWS, PIECE_CELLS // width // split)


def check_shape(table: str, rows: int, columns: int) -> None:
    if not columns:
        raise DataError(f"{table} has no columns.")
    if not rows:
        raise EmptyTable(f"{table} has no rows.")
    if columns > limits.COLUMNS:
        raise DataError(f"{table} has more columns than the limit of {limits.COLUMNS:,}.")
