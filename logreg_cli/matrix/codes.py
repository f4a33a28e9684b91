"""Columns of which each row touches one: a category's levels, or those times a number."""

from dataclasses import dataclass

import numpy as np

from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.dense import Dense
from logreg_cli.matrix.part import Entries, Part

_FEW_LEVELS = 32  # up to here, a product with one-hot columns is quicker than counting


@dataclass(frozen=True)
class Codes(Part):
    codes: Ints  # each row's slot
    levels: int
    values: Floats | None = None  # each row's value there, if that is not 1

    @property
    def size(self) -> int:
        return self.levels

    @property
    def stored(self) -> int:
        return len(self.codes)

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + (0 if self.values is None else self.values.nbytes)

    def times(self, weights: Floats) -> Floats:
        return self._scaled(weights.take(self.codes, axis=1, mode="clip"))

    def sums(self, values: Floats) -> Floats:
        if self.size <= min(_FEW_LEVELS, len(values)):
            return values @ self._scaled((self.codes == np.c_[: self.size]).astype(float)).T
        sums = np.empty((len(values), self.size))
        for output, own in enumerate(self._scaled(values)):
            sums[output] = np.bincount(self.codes, own, self.size)
        return sums

    def squares(self, values: Floats) -> Floats:
        return self.sums(self._scaled(values))

    def gram(self, curvature: Floats, precision: type) -> Floats:
        return np.diag(self.squares(curvature[None])[0])

    def cross(self, earlier: Part, curvature: Floats) -> Floats:
        if isinstance(earlier, Dense):
            if self.size > min(_FEW_LEVELS, earlier.size):
                return self.sums(earlier.x * curvature)
            return earlier.sums((self.codes == np.c_[: self.size]) * self._scaled(curvature)).T
        assert isinstance(earlier, Codes)
        pairs, shape = earlier.codes * self.size + self.codes, (earlier.size, self.size)
        products = self._scaled(earlier._scaled(curvature))
        sums = np.bincount(pairs, products, earlier.size * self.size)
        return sums.reshape(shape).astype(float, copy=False)

    def entries(self) -> Entries:
        rows = len(self.codes)
        return Entries(np.arange(rows), self.codes, self._scaled(np.ones(rows)))

    def take(self, rows: slice | Ints, copy: bool) -> "Codes":
        def chosen(array: np.ndarray) -> np.ndarray:
            return array[rows].copy() if copy else array[rows]

        values = None if self.values is None else chosen(self.values)
        return Codes(chosen(self.codes), self.size, values)

    def joined(self, other: "Codes") -> "Codes":
        values = None if self.values is None else np.r_[self.values, other.values]
        return Codes(np.concatenate([self.codes, other.codes]), self.size, values)

    def restrict(self, slots: Ints) -> "Codes":
        renumbered = np.full(self.size, len(slots))
        renumbered[slots] = np.arange(len(slots))
        return Codes(renumbered[self.codes], len(slots) + 1, self.values)

    def _scaled(self, array: Floats) -> Floats:
        return array if self.values is None else array * self.values
