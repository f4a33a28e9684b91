"""The population stability index of many features at once, and whether chance could explain it."""

import math
from typing import NamedTuple

import numpy as np

from logreg_cli.matrix import Floats, Ints, Mask

_FALSE_ALARMS = 0.001  # the share of healthy batches in which some feature is beyond chance
_STABLE = 0.1  # by custom, an index below this is no change


class Binned(NamedTuple):
    shares: Floats  # of each feature's bins in turn
    rows: float

    @classmethod
    def of(cls, cells: Floats, bins: Ints, rows: float) -> "Binned":
        """From each cell's share and bin. There are as many bins as cells, and some stay empty."""
        return cls(np.bincount(bins, cells, len(cells)).astype(float), rows)


class Stability(NamedTuple):
    psi: Floats
    beyond_chance: Mask


def stability(old: Binned, new: Binned, starts: Ints) -> Stability:
    """`starts` has each feature's first bin. The index is the sum of (new - old) ln(new / old).

    It is 0 where it is within chance and chance could reach `_STABLE`. Chance is judged by the
    G-test of homogeneity, with Bonferroni's correction for the number of features.
    """
    before, after = _with_half_rows(old, new), _with_half_rows(new, old)
    index = np.add.reduceat((after - before) * _log_ratio(after, before), starts)

    pooled = (old.shares * old.rows + new.shares * new.rows) / (old.rows + new.rows)
    terms = sum(2 * own.rows * own.shares * _log_ratio(own.shares, pooled) for own in (old, new))
    freedom = np.maximum(np.add.reduceat(pooled > 0, starts, dtype=int) - 1, 1)
    critical = _chi_square_above(_FALSE_ALARMS / len(starts), freedom)
    beyond = np.add.reduceat(terms, starts) > critical
    # By chance, the index is about chi-square times (1 / n + 1 / m).
    noisy = np.maximum(index, critical * (1 / old.rows + 1 / new.rows)) >= _STABLE
    return Stability(np.where(noisy & ~beyond, 0, index), beyond)


def _with_half_rows(own: Binned, other: Binned) -> Floats:
    """An empty bin would make the index infinite."""
    return np.where(own.shares > 0, own.shares, np.minimum(0.5 / own.rows, other.shares))


def _log_ratio(above: Floats, below: Floats) -> Floats:
    return np.log(np.divide(above, below, out=np.ones(len(above)), where=above * below > 0))


def _chi_square_above(chance: float, freedom: Ints) -> Floats:
    """By Wilson and Hilferty's cube (1931), from a normal quantile that is good in the far tail."""
    square = -2 * math.log(chance)
    normal, spread = math.sqrt(square - math.log(2 * math.pi * (square - 2))), 2 / (9 * freedom)
    return freedom * (1 - spread + normal * np.sqrt(spread)) ** 3
