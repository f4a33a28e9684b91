"""A summary of a column's values that can be added up over blocks, and gives its quantiles."""

import numpy as np

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats

_BINS = 1 << 16  # a quantile is exact up to this many distinct values, and within a bin beyond


class Distribution(Frozen, frozen=True):
    """Values that agree in all but their last `dropped` bits share a bin.

    The fewest bits are dropped that leave at most `_BINS` bins. That depends only on the set of
    values, and so not on their order or on where blocks end.
    """

    lows: Floats
    highs: Floats
    weights: Floats
    dropped: int

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> "Distribution":
        present = ~np.isnan(values)
        values = values[present] + 0.0  # -0 is 0
        return cls._binned(values, values, weights[present], 0)

    def __add__(self, other: "Distribution") -> "Distribution":
        lows, highs = np.r_[self.lows, other.lows], np.r_[self.highs, other.highs]
        weights = np.r_[self.weights, other.weights]
        return self._binned(lows, highs, weights, max(self.dropped, other.dropped))

    @classmethod
    def _binned(cls, lows: Floats, highs: Floats, weights: Floats, dropped: int) -> "Distribution":
        if not len(lows):
            return cls(lows, highs, weights, dropped)
        order = np.argsort(lows, kind="stable" if highs is not lows else None)
        bits = lows[order].view(np.uint64)
        changed = bits[1:] ^ bits[:-1]
        if len(changed) >= _BINS:
            dropped = max(dropped, int(np.partition(changed, -_BINS)[-_BINS]).bit_length())
        starts = np.r_[0, 1 + np.flatnonzero(changed >> np.uint64(dropped))]
        return cls(
            lows[order[starts]],
            np.maximum.reduceat(highs[order], starts),
            np.add.reduceat(weights[order], starts),
            dropped,
        )

    def quantiles(self, shares: Floats) -> Floats:
        """As R's and NumPy's default, with a weight counting as so many rows."""
        ranks = np.asarray(shares) * max(0, self.weights.sum() - 1)
        below = self._ranked(np.floor(ranks))
        return below + ranks % 1 * (self._ranked(np.ceil(ranks)) - below)

    def _ranked(self, ranks: Floats) -> Floats:
        ends = np.cumsum(self.weights)
        bins = np.minimum(np.searchsorted(ends, ranks, "right"), len(ends) - 1)
        weights, lows = self.weights[bins], self.lows[bins]
        along = (ranks - ends[bins] + weights) / np.maximum(weights - 1, 1)
        return lows + np.clip(along, 0, 1) * (self.highs[bins] - lows)
