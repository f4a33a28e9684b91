"""What a reader is asked for, and what it gives back."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from logreg_cli.matrix.block import Floats, Ints


@dataclass(frozen=True)
class Text:
    """A text column as codes into its values, so that each distinct value is judged once."""

    codes: Ints
    values: list[str]

    @classmethod
    def of(cls, column: Iterable[str]) -> "Text":
        seen: dict[str, int] = {}
        codes = [seen.setdefault(value, len(seen)) for value in column]
        return cls(np.array(codes, np.intp), list(seen))

    def translate(self, code_of: Callable[[str], int]) -> Ints:
        return np.array([code_of(value) for value in self.values], np.intp).take(self.codes)

    def totals(self, weight: Floats | None = None) -> Counter[str]:
        sums = np.bincount(self.codes, weight, len(self.values)).tolist()
        return Counter({v: total for v, total in zip(self.values, sums, strict=True) if total})


@dataclass(frozen=True)
class Plan:
    """Which columns to read, and as what. Booleans are among the numbers."""

    numbers: tuple[str, ...] = ()
    booleans: frozenset[str] = frozenset()
    texts: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    weight: str | None = None
    na: frozenset[str] = frozenset()
    strict: bool = True  # whether a bad number is an error, or only counted

    @property
    def numeric(self) -> tuple[str, ...]:
        return self.numbers if self.weight is None else (*self.numbers, self.weight)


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
    decimal_comma: bool = False
    blank_rows: int = 0

    @property
    def numbers(self) -> Floats:
        return self.matrix[1:]


class Piece(Protocol):
    """A part of a table that can be read by itself, in any thread or process."""

    def read(self, plan: Plan) -> Cells: ...

    def place(self, line: int) -> str: ...
