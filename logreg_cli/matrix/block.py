"""A block of encoded rows, and the algebra that is done on one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from logreg_cli.runtime.dataset import R, merge

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

_CHUNK_SCORES = 200_000


@dataclass(frozen=True)
class Block:
    """Rows of the design matrix X, with its one-hot columns kept as codes.

    A weight matrix has one slot for each row of `x`, then `sizes[c]` slots for category `c`.
    """

    x: Floats  # (dense slots, rows); the first is all ones if there is an intercept
    codes: Ints  # (categories, rows)
    sizes: tuple[int, ...]
    y: Ints
    weight: Floats

    def __len__(self) -> int:
        return len(self.weight)

    def __sizeof__(self) -> int:
        return self.x.nbytes + self.codes.nbytes + self.y.nbytes + self.weight.nbytes

    @property
    def slots(self) -> int:
        return len(self.x) + sum(self.sizes)

    @property
    def spans(self) -> list[slice]:
        return level_spans(len(self.x), self.sizes)

    def take(self, rows: slice | Ints) -> "Block":
        """A copy of some rows, which does not keep a block on disk mapped into memory."""
        x, codes = self.x[:, rows].copy(), self.codes[:, rows].copy()
        return Block(x, codes, self.sizes, self.y[rows].copy(), self.weight[rows].copy())

    def view(self, rows: slice) -> "Block":
        return Block(
            self.x[:, rows], self.codes[:, rows], self.sizes, self.y[rows], self.weight[rows]
        )

    def __add__(self, other: "Block") -> "Block":
        x, codes = np.hstack([self.x, other.x]), np.hstack([self.codes, other.codes])
        y, weight = np.hstack([self.y, other.y]), np.hstack([self.weight, other.weight])
        return Block(x, codes, self.sizes, y, weight)

    def restrict(self, slots: Ints) -> tuple["Block", Ints]:
        """A block with only these sorted slots, and where each of them went."""
        dense = slots[slots < len(self.x)]
        codes, sizes, places = np.empty_like(self.codes), list[int](), [np.arange(len(dense))]
        for column, span in enumerate(self.spans):
            kept = slots[(slots >= span.start) & (slots < span.stop)] - span.start
            renumbered = np.full(self.sizes[column], len(kept))  # the other levels share a slot
            renumbered[kept] = np.arange(len(kept))
            codes[column] = renumbered[self.codes[column]]
            places.append(len(dense) + sum(sizes) + np.arange(len(kept)))
            sizes.append(len(kept) + 1)
        x = self.x if len(dense) == len(self.x) else self.x[dense]
        return replace(self, x=x, codes=codes, sizes=tuple(sizes)), np.concatenate(places)

    def scores(self, weights: Floats) -> Floats:
        """W X', (outputs, rows), for weights of shape (outputs, slots)."""
        scores = weights[:, : len(self.x)] @ self.x
        for codes, span in zip(self.codes, self.spans, strict=True):
            scores += weights[:, span].take(codes, axis=1, mode="clip")
        return scores

    def sums(self, values: Floats) -> Floats:
        """V X, (outputs, slots), for values of shape (outputs, rows)."""
        return np.concatenate([values @ self.x.T, self.level_sums(values)], axis=1)

    def level_sums(self, values: Floats) -> Floats:
        sums = np.empty((len(values), sum(self.sizes)))
        for codes, span in zip(self.codes, level_spans(0, self.sizes), strict=True):
            for output, row_values in enumerate(values):
                sums[output, span] = np.bincount(codes, row_values, span.stop - span.start)
        return sums

    def dense_gram(self, curvature: Floats, precision: type = np.float64) -> Floats:
        scaled = np.multiply(self.x, np.sqrt(curvature), dtype=precision, casting="same_kind")
        return scaled @ scaled.T

    def gram(self, curvature: Floats, precision: type = np.float64) -> Floats:
        """X' diag(curvature) X, (slots, slots), for a curvature that is nowhere negative."""
        if not self.sizes:
            return self.dense_gram(curvature, precision)
        dense, spans = len(self.x), self.spans
        gram = np.zeros((self.slots, self.slots))
        gram[:dense, :dense] = self.dense_gram(curvature, precision)
        gram[:dense, dense:] = self.level_sums(self.x * curvature)
        gram[dense:, :dense] = gram[:dense, dense:].T
        np.fill_diagonal(gram[dense:, dense:], self.level_sums(curvature[None])[0])
        for a, size_a in enumerate(self.sizes):
            for b, size_b in enumerate(self.sizes[:a]):
                pairs = self.codes[a] * size_b + self.codes[b]
                table = np.bincount(pairs, curvature, size_a * size_b).reshape(size_a, size_b)
                gram[spans[a], spans[b]], gram[spans[b], spans[a]] = table, table.T
        return gram

    def quadratic_forms(self, matrix: Floats) -> Floats:
        """x' M x for each row x, for a symmetric M."""
        dense = len(self.x)
        slots = self.codes + np.array([span.start for span in self.spans], np.intp)[:, None]
        crossed = matrix[:dense, :dense] @ self.x
        forms = np.zeros(len(self))
        for own in slots:
            crossed += 2 * matrix[:dense, own]
            forms += matrix[own, slots].sum(axis=0)
        return forms + np.einsum("ij,ij->j", self.x, crossed)


def sum_chunks(outputs: int, function: Callable[[Block], R], block: Block) -> R:
    """`function` added up over few enough rows at a time that their scores stay small."""
    length = _CHUNK_SCORES // outputs
    if len(block) <= length:
        return function(block)
    starts = range(0, len(block), length)
    return reduce(merge, (function(block.view(slice(start, start + length))) for start in starts))


def level_spans(start: int, sizes: tuple[int, ...]) -> list[slice]:
    starts = accumulate(sizes, initial=start)
    return [slice(first, first + size) for first, size in zip(starts, sizes, strict=False)]
