"""Dense columns that are held as each row's place in a small table of their values.

A curve of 16 columns then takes 10 bytes a row, not 128, and a product with it two lookups.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.dense import Dense
from logreg_cli.matrix.part import Entries, Part

_CACHED_CELLS = 15_000

Corner = tuple[Ints, Floats]  # a node for each row, and its share in that row


class Axis(NamedTuple):
    """A row mixes the nodes that follow its `first` by `shares`, and that one has the rest."""

    first: np.ndarray
    shares: Floats  # (following nodes, rows)
    nodes: int

    def corners(self) -> list[Corner]:
        first = self.first.astype(np.intp)
        following = [(first + step, share) for step, share in enumerate(self.shares, 1)]
        return [(first, 1 - self.shares.sum(axis=0)), *following]


class Grid(NamedTuple):
    """Multilinear interpolation. `table` is (columns, nodes), and the last axis runs fastest."""

    axes: tuple[Axis, ...]
    table: Floats

    def corners(self) -> list[Corner]:
        corners = self.axes[0].corners()
        for axis in self.axes[1:]:
            pairs = product(corners, axis.corners())
            corners = [(a * axis.nodes + b, share * own) for (a, share), (b, own) in pairs]
        return corners

    def at(self, table: Floats) -> Floats:
        """Each row of a table of values at the nodes, interpolated."""
        return _mixed(table, self.corners())

    def write_out(self, x: Floats) -> None:
        """A few columns at a time, which stay in the CPU's cache."""
        corners, step = self.corners(), 1 + _CACHED_CELLS // (1 + x.shape[1])
        for start in range(0, len(x), step):
            x[start : start + step] = _mixed(self.table[start : start + step], corners)

    def sums(self, values: Floats) -> Floats:
        corners, size = self.corners(), self.table.shape[1]
        by_node = [sum(np.bincount(n, own * share, size) for n, share in corners) for own in values]
        return np.array(by_node) @ self.table.T

    def squares(self, weight: Floats) -> Floats:
        """Each column's weighted sum of squares."""
        (first, _), *_ = corners = self.corners()
        size, total = self.table.shape[1], np.zeros(len(self.table))
        if not len(first):
            return total
        moved = [np.roll(self.table, first[0] - nodes[0], axis=1) for nodes, _ in corners]
        for i, j in zip(*np.triu_indices(len(corners)), strict=True):
            products = np.bincount(first, weight * corners[i][1] * corners[j][1], size)
            total += (1 + (i != j)) * (moved[i] * moved[j]) @ products
        return total

    def times(self, other: "Grid") -> "Grid":
        """The products of each of these columns with each of the other's."""
        return Grid(self.axes + other.axes, np.kron(self.table, other.table).astype(float))

    def take(self, rows: slice | Ints) -> "Grid":
        axes = (Axis(a.first[rows].copy(), a.shares[:, rows].copy(), a.nodes) for a in self.axes)
        return Grid(tuple(axes), self.table)

    def joined(self, other: "Grid") -> "Grid":
        axes = (
            Axis(np.r_[a.first, b.first], np.hstack([a.shares, b.shares]), a.nodes)
            for a, b in zip(self.axes, other.axes, strict=True)
        )
        return Grid(tuple(axes), self.table)


def _mixed(table: Floats, corners: list[Corner]) -> Floats:
    parts = (table.take(nodes, axis=1, mode="clip") * share for nodes, share in corners)
    return reduce(np.ndarray.__iadd__, parts)


@dataclass(frozen=True)
class Interpolated(Part):
    """Stands in for a `Dense` part, which is made only where products with vectors won't do."""

    plain: Dense
    plain_slots: Ints
    grids: tuple[Grid, ...]
    spans: tuple[slice, ...]

    @property
    def x(self) -> Floats:
        x = np.empty((self.size, self.plain.x.shape[1]))
        x[self.plain_slots] = self.plain.x
        for grid, span in self._placed():
            grid.write_out(x[span])
        return x

    @property
    def size(self) -> int:
        return self.plain.size + sum(len(grid.table) for grid in self.grids)

    @property
    def stored(self) -> int:
        return self.size * self.plain.x.shape[1]

    @property
    def nbytes(self) -> int:
        axes = (axis for grid in self.grids for axis in grid.axes)
        return self.plain.nbytes + sum(axis.first.nbytes + axis.shares.nbytes for axis in axes)

    def times(self, weights: Floats) -> Floats:
        scores = self.plain.times(weights[:, self.plain_slots])
        for grid, span in self._placed():
            scores += grid.at(weights[:, span] @ grid.table)
        return scores

    def sums(self, values: Floats) -> Floats:
        sums = np.empty((len(values), self.size))
        sums[:, self.plain_slots] = self.plain.sums(values)
        for grid, span in self._placed():
            sums[:, span] = grid.sums(values)
        return sums

    def squares(self, values: Floats) -> Floats:
        return Dense(self.x).squares(values)

    def gram(self, curvature: Floats, precision: type) -> Floats:
        return Dense(self.x).gram(curvature, precision)

    def cross(self, earlier: Part, curvature: Floats) -> Floats:
        return Dense(self.x).cross(earlier, curvature)

    def entries(self) -> Entries:
        return Dense(self.x).entries()

    def take(self, rows: slice | Ints, copy: bool) -> "Interpolated":
        grids = tuple(grid.take(rows) for grid in self.grids)
        return Interpolated(self.plain.take(rows, copy), self.plain_slots, grids, self.spans)

    def joined(self, other: "Interpolated") -> "Interpolated":
        grids = tuple(map(Grid.joined, self.grids, other.grids))
        return Interpolated(self.plain.joined(other.plain), self.plain_slots, grids, self.spans)

    def restrict(self, slots: Ints) -> "Interpolated":
        grids, spans, plain = [], [], np.isin(self.plain_slots, slots)
        for grid, span in self._placed():
            first, last = np.searchsorted(slots, [span.start, span.stop]).tolist()
            if first < last:
                grids.append(Grid(grid.axes, grid.table[slots[first:last] - span.start]))
                spans.append(slice(first, last))
        places = np.searchsorted(slots, self.plain_slots[plain])
        return Interpolated(
            self.plain.restrict(np.flatnonzero(plain)), places, tuple(grids), tuple(spans)
        )

    def _placed(self) -> Iterator[tuple[Grid, slice]]:
        return zip(self.grids, self.spans, strict=True)
