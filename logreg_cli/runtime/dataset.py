"""Blocks that can be visited again and again, wherever they live."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")
Step = Callable[[Any], Any]


class Dataset(ABC, Generic[T]):
    """Functions that are passed in must be pure and picklable: they may run anywhere, twice."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of blocks."""

    @abstractmethod
    def view(self, step: Callable[[T], R]) -> "Dataset[R]":
        """These blocks with `step` applied anew at each visit."""

    @abstractmethod
    def map(self, function: Callable[[T], R]) -> Iterator[R]:
        """Each block's result, in order."""

    @abstractmethod
    def keep(
        self,
        summarise: Callable[[T], R] | None = None,
        receive: Callable[[R], None] | None = None,
        consume: bool = False,
    ) -> "Dataset[T]":
        """These blocks computed once and stored.

        `receive` gets summaries as the work goes, and may raise to end it. With `consume`,
        the blocks that these are made from are freed on the way and must not be used again.
        """

    def sum(self, function: Callable[[T], R]) -> R:
        """The blocks' results added in a fixed order, so that thread timing changes nothing."""
        return reduce(merge, self.map(function))

    def gathered(self) -> "Dataset[T]":
        """These blocks stored, and joined into fewer if they are small and that is cheap."""
        return self.keep()

    def block(self, index: int) -> T:
        """One block. Only for blocks on this machine."""
        raise NotImplementedError

    def ahead(self, items: Sequence[Any], function: Callable[[Any], R]) -> Iterator[R]:
        """`map(function, items)`, with the next results made while the caller works."""
        return map(function, items)


def merge(total: Any, part: Any) -> Any:
    """Add one block's result to the total, which may be changed in place."""
    if isinstance(total, Counter):
        total.update(part)
    elif isinstance(total, dict):
        for key, value in part.items():
            total[key] = merge(total[key], value) if key in total else value
    elif isinstance(total, tuple):
        sums = [merge(a, b) for a, b in zip(total, part, strict=True)]
        total = getattr(total, "_make", tuple)(sums)
    elif total is not None:
        total += part
    return total


def apply(steps: tuple[Step, ...], block: Any) -> Any:
    for step in steps:
        block = step(block)
    return block
