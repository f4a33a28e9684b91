"""What a model keeps of its features' distributions, to tell when new rows have moved."""

import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from logreg_cli import limits
from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats, Ints
from logreg_cli.table.deciles import BINS, EDGES
from logreg_cli.table.levels import FEW_ROWS, RARE
from logreg_cli.terms.category import Category

_OWN_BIN = 0.01  # the share of the rows that a level needs for it
_SHARED_BIN = 0.1  # smaller levels are put together in bins of about this share


class Histograms(Frozen, frozen=True):
    """The weight in each cell: the `BINS` of each number, and then the slots of each category."""

    weights: Floats | float = 0.0
    total: float = 0.0
    variance: float = 0.0  # what each row adds to that of a cell's weight, summed

    def __add__(self, other: "Histograms") -> "Histograms":
        return Histograms(
            self.weights + other.weights, self.total + other.total, self.variance + other.variance
        )

    @property
    def rows(self) -> float:
        """How many independent rows of equal weight would tell as much (Kish 1965)."""
        return self.total / self.variance * self.total if self.variance else 0.0


class Shares(Struct, frozen=True, dict=True):
    """`Histograms` as they are saved."""

    total: float
    rows: float
    shares: bytes  # deflated singles

    @classmethod
    def of(cls, counted: Histograms) -> "Shares":
        return cls(counted.total, counted.rows, deflated(counted.weights / counted.total, "<f4"))

    @cached_property
    def cells(self) -> Floats:
        return _inflated(self.shares, "<f4")


class Profile(Struct, frozen=True, dict=True):
    numbers: tuple[str, ...]  # columns of numbers, indices of sparse rows, and then bags
    edges: bytes  # `EDGES` deflated doubles for each
    weighted: Shares
    unweighted: Shares | None = None  # with each row once, if the rows had weights
    frequencies: bool = False  # whether a row's count is of people who were drawn one by one

    @cached_property
    def edge_table(self) -> Floats:
        return _inflated(self.edges, "<f8").reshape(-1, EDGES)

    def is_sound(self, categories: Sequence[Category]) -> bool:
        if len(self.edge_table) != len(self.numbers):
            return False
        starts = cell_starts(len(self.numbers), categories)
        return bool((self.edge_table[:, 1:] >= self.edge_table[:, :-1]).all()) and all(
            0 < own.total < 1e300
            and 0 < own.rows < 1e300
            and len(own.cells) == starts[-1]
            and ((own.cells >= 0) & (own.cells <= 1)).all()
            and np.allclose(np.add.reduceat(own.cells, starts[:-1]), 1)
            for own in filter(None, (self.weighted, self.unweighted))
        )


def deflated(values: Floats | float, layout: str) -> bytes:
    """Edges have few digits and deciles have equal shares, so this saves about two thirds."""
    return zlib.compress(np.asarray(values, layout).tobytes(), level=1)


def _inflated(content: bytes, layout: str) -> Floats:
    try:
        plain = zlib.decompressobj().decompress(content, limits.MODEL_BYTES)
    except zlib.error:
        raise ValueError("the profile cannot be unpacked") from None
    with np.errstate(invalid="ignore"):  # a damaged file may hold a signalling NaN
        return np.frombuffer(plain, layout).astype(float)


def cell_starts(numbers: int, categories: Sequence[Category]) -> Ints:
    """Where each feature's cells start, and where the last one's end."""
    slots = np.array([len(own.levels) + 1 for own in categories], np.intp)
    return np.concatenate([[0], np.full(numbers, BINS), slots]).cumsum()


class Pooling(NamedTuple):
    """The bins in which cells are compared. A number's are its cells."""

    names: list[str]
    starts: Ints  # each feature's first bin, and the end
    of_new: Ints  # each cell's bin
    of_training: Ints

    @classmethod
    def of(cls, profile: Profile, categories: Sequence[Category]) -> "Pooling":
        starts = cell_starts(len(profile.numbers), categories)
        # A feature has no more bins than cells, and those that stay empty do no harm.
        of_new, of_training = np.arange(starts[-1]), np.arange(starts[-1])
        for category, start in zip(categories, starts[len(profile.numbers) :], strict=False):
            new, training = _level_bins(category, profile.weighted.total)
            of_new[start : start + len(new)] = start + new
            of_training[start : start + len(new)] = start + training
        names = [*profile.numbers, *(category.column for category in categories)]
        return cls(names, starts, of_new, of_training)


def _level_bins(category: Category, total: float) -> tuple[Ints, Ints]:
    """Each slot's bin, named by its first slot, for new rows and for training rows.

    A training row whose level only just had enough rows would have been rare or unseen, had it
    come later. Counting it so predicts how many new rows are (Good 1953).
    """
    shares, other = np.array([*category.shares, 0.0]), len(category.levels)
    rows, bins = np.rint(shares * total), np.arange(other + 1)
    pooled = RARE in category.levels
    marginal = rows <= ((category.min_count or 1) if pooled else 1)
    small = marginal | (rows < FEW_ROWS) | (shares < _OWN_BIN)
    if pooled:
        other = category.levels.index(RARE)
    small[[other, -1]] = False
    if "" in category.levels:
        small[category.levels.index("")] = marginal[category.levels.index("")] = False
    runs = np.cumsum(shares[small]) // _SHARED_BIN
    bins[small] = bins[small][np.searchsorted(runs, runs)]
    return bins, np.where(marginal, other, bins)
