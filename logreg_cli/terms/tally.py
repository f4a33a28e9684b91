"""Sums by key, which can be added up over blocks."""

import numpy as np

from logreg_cli.matrix import Floats, Ints, Mask


class Tally:
    """`sums` is (figures, keys). Parts are merged once they outgrow the whole, to keep that cheap.

    Past `capacity` keys, all first figures are lowered until enough reach 0 (Misra and Gries 1982).
    """

    def __init__(self, keys: np.ndarray, sums: Floats, capacity: float = np.inf) -> None:
        self._parts, self._capacity = [(keys, sums)], capacity
        self._is_merged, self._lowered = False, False

    def __add__(self, other: "Tally") -> "Tally":
        total = Tally(*self._parts[0], self._capacity)
        total._parts, total._lowered = self._parts + other._parts, self._lowered or other._lowered
        first, *later = (len(keys) for keys, _ in total._parts)
        if sum(later) >= min(first, self._capacity / 4):
            total.merged()
        return total

    def merged(self) -> tuple[np.ndarray, Floats]:
        """The distinct keys in order, and their sums."""
        if not self._is_merged:
            keys, sums = (np.concatenate(own, axis=-1) for own in zip(*self._parts, strict=True))
            order = np.argsort(keys, kind="stable")  # quick where each part is in order
            firsts = np.flatnonzero(np.r_[True, np.diff(keys[order]) != 0][: len(keys)])
            keys, sums = keys[order[firsts]], np.add.reduceat(sums.take(order, 1), firsts, axis=1)
            if len(keys) > self._capacity:
                sums[0] -= ceiling_of_rest(sums[0], int(self._capacity))
                keys, sums, self._lowered = keys[sums[0] > 0], sums[:, sums[0] > 0], True
            self._parts, self._is_merged = [(keys, sums)], True
        return self._parts[0]

    @property
    def is_exact(self) -> bool:
        self.merged()
        return not self._lowered


def ceiling_of_rest(counts: Floats, most: int) -> float:
    """The greatest count outside the `most` greatest. Ties stay or go together."""
    return float(np.partition(counts, -most - 1)[-most - 1]) if len(counts) > most else 0.0


def find(known: np.ndarray, keys: np.ndarray) -> tuple[Ints, Mask]:
    """Where each key is among the sorted `known` ones, and whether it is."""
    places = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return places, known[places] == keys
