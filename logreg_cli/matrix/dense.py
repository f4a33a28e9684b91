"""Columns that have a value in every row."""

from dataclasses import dataclass

import numpy as np

from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.part import Entries, Part


@dataclass(frozen=True)
class Dense(Part):
    x: Floats  # (size, rows)

    @property
    def size(self) -> int:
        return len(self.x)

    @property
    def stored(self) -> int:
        return self.x.size

    @property
    def nbytes(self) -> int:
        return self.x.nbytes

    def times(self, weights: Floats) -> Floats:
        return weights @ self.x

    def sums(self, values: Floats) -> Floats:
        return values @ self.x.T

    def squares(self, values: Floats) -> Floats:
        return values @ np.square(self.x).T

    def gram(self, curvature: Floats, precision: type) -> Floats:
        scaled = np.multiply(self.x, np.sqrt(curvature), dtype=precision, casting="same_kind")
        return scaled @ scaled.T

    def cross(self, earlier: Part, curvature: Floats) -> Floats:
        return earlier.sums(self.x * curvature).T

    def entries(self) -> Entries:
        rows, slots = np.indices(self.x.T.shape)
        return Entries(rows.ravel(), slots.ravel(), self.x.T.ravel())

    def take(self, rows: slice | Ints, copy: bool) -> "Dense":
        return Dense(self.x[:, rows].copy() if copy else self.x[:, rows])

    def joined(self, other: "Dense") -> "Dense":
        return Dense(np.hstack([self.x, other.x]))

    def restrict(self, slots: Ints) -> "Dense":
        return self if len(slots) == self.size else Dense(self.x[slots])
