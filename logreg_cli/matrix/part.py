"""What every stretch of the design matrix can do, however it is stored."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

from logreg_cli.matrix import Floats, Ints


class Entries(NamedTuple):
    """The stored values of a matrix, in order of their rows."""

    rows: Ints
    slots: Ints
    values: Floats


class Part(ABC):
    """Some adjacent columns of X, which has a row for each row of a block. A column is a slot."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of slots."""

    @property
    @abstractmethod
    def stored(self) -> int:
        """The number of entries."""

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def times(self, weights: Floats) -> Floats:
        """W X', (outputs, rows), for weights of shape (outputs, size)."""

    @abstractmethod
    def sums(self, values: Floats) -> Floats:
        """V X, (outputs, size), for values of shape (outputs, rows)."""

    @abstractmethod
    def squares(self, values: Floats) -> Floats:
        """As `sums`, with each entry of X squared."""

    @abstractmethod
    def gram(self, curvature: Floats, precision: type) -> Floats:
        """X' diag(curvature) X, (size, size), for a curvature that is nowhere negative."""

    @abstractmethod
    def cross(self, earlier: "Part", curvature: Floats) -> Floats:
        """E' diag(curvature) X, (earlier.size, size). Parts run from dense to sparse."""

    @abstractmethod
    def entries(self) -> Entries: ...

    @abstractmethod
    def take(self, rows: slice | Ints, copy: bool) -> Self:
        """Some rows. Without `copy`, a slice of them may share this part's memory."""

    @abstractmethod
    def joined(self, other: Self) -> Self:
        """These rows, and then the other's."""

    @abstractmethod
    def restrict(self, slots: Ints) -> "Part":
        """A part whose first slots are these sorted ones. One more may stand for the rest."""
