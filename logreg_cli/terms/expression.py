"""A row's score as a tree. Terms build it, and each export prints it in its own language."""

import math

from msgspec import Struct

UNSEEN = "(unseen)"
MISSING_LEVEL = "(missing)"
_PRECEDENCE = {"<": 0, ">=": 0, "=": 0, "+": 1, "-": 1, "*": 2, "%": 2, "^": 3}


class Node(Struct, frozen=True):
    def __add__(self, other: "Expression") -> "Operation":
        return Operation("+", self, other)

    def __sub__(self, other: "Expression") -> "Operation":
        return Operation("-", self, other)

    def __mul__(self, other: "Expression") -> "Operation":
        return Operation("*", self, other)

    def __rmul__(self, other: float) -> "Operation":
        return Operation("*", other, self)


Expression = Node | float | str


class Filled(Node, frozen=True):
    """A number column's value, or its fill."""

    column: str


class IsMissing(Node, frozen=True):
    """Whether a number column's value is missing."""

    column: str


class DatePart(Node, frozen=True):
    """The `year`, `month`, `hour` or `days` since 1970 of a date column's value or fill."""

    column: str
    part: str


class Level(Node, frozen=True, cache_hash=True):
    """The name of the level that a category's cell means, as `cells.Levels` finds it."""

    column: str
    levels: tuple[str, ...]
    as_typed: bool
    names: tuple[str, ...]  # of each level, and then of any other value


class TextScore(Node, frozen=True):
    """A text's tf-idf of unit length times the weights. The last entry takes all other words."""

    column: str
    unit: str
    longest: int
    entries: tuple[tuple[str, float, float], ...]  # a word, its idf and its weight


class Operation(Node, frozen=True):
    """One of + - * ^ % < >= =. The right operand of ^ and % is a whole number."""

    symbol: str
    left: Expression
    right: Expression

    @property
    def operands(self) -> list[tuple[Expression, bool]]:
        """Each, and whether it needs brackets."""
        own = _PRECEDENCE[self.symbol]
        left, right = (
            _PRECEDENCE[side.symbol] if isinstance(side, Operation) else math.inf
            for side in (self.left, self.right)
        )
        return [(self.left, left < own), (self.right, right <= own)]


class Logarithm(Node, frozen=True):
    of: Expression


class Sum(Node, frozen=True):
    addends: tuple[Expression, ...]


class Case(Node, frozen=True):
    """The value of the first condition that holds. If none does, the row has no score."""

    cases: tuple[tuple[Node, Expression], ...]
    otherwise: Expression | None = None


class Lookup(Node, frozen=True):
    """The value that stands beside the keys' values in a table."""

    keys: tuple[Node, ...]
    table: tuple[tuple[tuple[Expression, ...], Expression], ...]
    otherwise: Expression | None = None


class Named(Node, frozen=True, cache_hash=True):
    """A value that is worked out once, and shown under a name."""

    name: str
    value: Expression


def centred(value: Node, centre: float) -> Node:
    return value - centre if centre > 0 else value + -centre if centre else value
