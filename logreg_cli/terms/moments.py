"""Means, deviations and ranges that can be added up over blocks (Chan, Golub and LeVeque 1983)."""

from typing import TYPE_CHECKING

import numpy as np
from msgspec import structs

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats

if TYPE_CHECKING:
    from logreg_cli.matrix.interpolated import Grid

_ROUNDING = 1e-24
_TILE_CELLS = 1 << 17  # so many stay in the CPU's cache through all the steps
_TINY = 1e-110  # a column of less spread is scaled up, so that its squares do not underflow


class Moments(Frozen, frozen=True):
    """Of each column's values that are not missing."""

    weight: Floats
    mean: Floats
    length: Floats  # the root of the summed squares of deviations from the mean
    low: Floats
    high: Floats
    missing: Floats

    @classmethod
    def of(cls, x: Floats, weight: Floats, complete: bool = True) -> "Moments":
        step = max(1, _TILE_CELLS // max(1, len(weight)))
        if len(x) <= step:
            return cls._of_few(x, weight, complete)
        tiles = (cls._of_few(x[i : i + step], weight, complete) for i in range(0, len(x), step))
        return cls(*map(np.concatenate, zip(*map(structs.astuple, tiles), strict=True)))

    @classmethod
    def _of_few(cls, x: Floats, weight: Floats, complete: bool) -> "Moments":
        gaps = None if complete else np.isnan(x)
        total = np.full(len(x), weight.sum()) if gaps is None else ~gaps @ weight
        mean = (x if gaps is None else np.where(gaps, 0, x)) @ weight / np.where(total, total, 1)
        low = (np.minimum if complete else np.fmin).reduce(x, axis=1, initial=np.inf)
        high = (np.maximum if complete else np.fmax).reduce(x, axis=1, initial=-np.inf)
        deviations = x - mean[:, None]
        tiny = (high > low) & (high - low < _TINY)
        deviations[tiny] /= _TINY**2
        if gaps is not None:
            deviations[gaps] = 0
        return cls(
            total,
            mean,
            np.sqrt(np.square(deviations, out=deviations) @ weight) * np.where(tiny, _TINY**2, 1),
            low,
            high,
            np.zeros(len(x)) if gaps is None else gaps.sum(axis=1),
        )

    @classmethod
    def of_grid(cls, grid: "Grid", weight: Floats) -> "Moments":
        """The range is that of the table, which is only a bound."""
        total, size = weight.sum(), len(grid.table)
        mean = grid.sums(weight[None])[0] / (total or 1)
        squares = grid._replace(table=grid.table - mean[:, None]).squares(weight)
        shares = [np.abs(axis.shares).max(initial=1) for axis in grid.axes]
        reach = np.abs(grid.table).sum(axis=1) * np.prod(shares)
        length = np.sqrt(np.where(squares > _ROUNDING * total * mean**2, squares, 0))
        return cls(np.full(size, total), mean, length, -reach, reach, np.zeros(size))

    def __add__(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        share, shift = other.weight / np.where(weight, weight, 1), other.mean - self.mean
        return Moments(
            weight,
            self.mean + share * shift,
            np.hypot(np.hypot(self.length, other.length), np.sqrt(self.weight * share) * shift),
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.missing + other.missing,
        )

    def take(self, columns: list[int]) -> "Moments":
        return Moments(*(values[columns] for values in structs.astuple(self)))

    @property
    def deviation(self) -> Floats:
        spread = np.maximum(self.high - self.low, 0)
        deviation = self.length / np.sqrt(np.where(self.weight, self.weight, 1))
        # Squares are not quite 0 for a constant, and overflow for extreme values.
        return np.where((deviation > 0) & (deviation <= spread), deviation, spread)
