"""Many weighted sums of x x' at once, as one product with the products of pairs of columns.

A symmetric matrix is packed as its upper triangle, row by row.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from logreg_cli.matrix import Floats, Ints

_BAND_CELLS, _BAND_ROWS = 500_000, 1024


def pay_off(matrices: int, columns: int) -> bool:
    """Whether so many matrices repay the making of the pairs."""
    return matrices >= max(3, columns / 2)


def places(size: int) -> Ints:
    """(size, size): where each cell of a symmetric matrix is packed."""
    found, (first, second) = np.empty((size, size), np.intp), np.triu_indices(size)
    found[first, second] = found[second, first] = np.arange(len(first))
    return found


def grams(x: Floats, factors: Floats) -> Floats:
    """For each row of factors, the sum of factor times x x', packed."""
    return np.hstack([factors @ band.T for _, band in _bands(x)])


def quadratic_forms(x: Floats, matrices: Floats) -> Floats:
    """(matrices, rows): x' M x for each symmetric M."""
    first, second = np.triu_indices(len(x))
    packed = matrices[:, first, second] * np.where(first == second, 1, 2)
    forms = np.zeros((len(matrices), x.shape[1]))
    for span, band in _bands(x):
        forms += packed[:, span] @ band
    return forms


def crossed_grams(x: Floats, u: Floats) -> Floats:
    """The sum of the Kronecker products of u u' and x x': (pairs of u, pairs of x).

    Both are symmetric, so this is half the work of a symmetric product of the whole.
    """
    crossed = np.zeros((_number(len(u)), _number(len(x))), x.dtype)
    for start in range(0, x.shape[1], _BAND_ROWS):
        rows = slice(start, start + _BAND_ROWS)
        ((_, of_x),) = _bands(x[:, rows], cells=crossed.shape[1] * _BAND_ROWS)
        for span, of_u in _bands(u[:, rows]):
            crossed[span] += of_u @ of_x.T
    return crossed


class Crossing(NamedTuple):
    """Weights that are most of the combinations of many outputs and few slots."""

    outputs: Ints
    slots: Ints
    of_output: Ints  # each weight's place among those
    of_slot: Ints

    @classmethod
    def of(cls, outputs: Ints, slots: Ints) -> "Crossing | None":
        """From each weight's output and slot. None if `crossed_grams` would not pay off."""
        outputs, of_output = np.unique(outputs, return_inverse=True)
        slots, of_slot = np.unique(slots, return_inverse=True)
        full = len(of_slot) >= 0.75 * len(outputs) * len(slots)
        quick = full and pay_off(len(outputs), len(slots))
        return cls(outputs, slots, of_output, of_slot) if quick else None

    def whole(self, crossed: Floats) -> Floats:
        """From `crossed_grams` to a row and a column for each weight."""
        of_slots = places(len(self.slots))[:, self.of_slot]
        whole = np.empty((len(self.of_slot),) * 2)
        for output, own in enumerate(places(len(self.outputs))[:, self.of_output]):
            rows = self.of_output == output
            whole[rows] = crossed.take(own * crossed.shape[1] + of_slots[self.of_slot[rows]])
        return whole


def _number(size: int) -> int:
    return size * (size + 1) // 2


def _bands(x: Floats, cells: int = _BAND_CELLS) -> Iterator[tuple[slice, Floats]]:
    """Some of the pairs at a time, and where they are packed. Each band overwrites the last."""
    size, rows = x.shape
    length = np.clip(cells // max(1, rows), size, _number(size))
    band, start, filled = np.empty((length, rows), x.dtype), 0, 0
    for first in range(size):
        if filled + size - first > length:
            yield slice(start, start + filled), band[:filled]
            start, filled = start + filled, 0
        np.multiply(x[first], x[first:], out=band[filled : filled + size - first])
        filled += size - first
    yield slice(start, start + filled), band[:filled]
