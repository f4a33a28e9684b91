"""A block of encoded rows: the design matrix X as a sequence of parts."""

from collections.abc import Callable, Iterable
from functools import cached_property, reduce
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from logreg_cli.frozen import Frozen, replace
from logreg_cli.matrix import Floats, Ints, pairs
from logreg_cli.matrix.dense import Dense
from logreg_cli.matrix.part import Entries, Part
from logreg_cli.runtime.dataset import R, merge

if TYPE_CHECKING:
    from logreg_cli.matrix.interpolated import Interpolated

_CHUNK_SCORES = 200_000  # 1.6 MB, so that a pass's temporary arrays stay in the CPU's cache
_NO_ENTRIES = Entries(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))


class Block(Frozen, frozen=True):
    """All dense columns are one part, so that they cost one BLAS call. Their slots come first."""

    dense: "Dense | Interpolated"  # its first column is all ones if there is an intercept
    others: tuple[Part, ...]
    y: Ints
    weight: Floats
    offset: Floats | None = None
    groups: Ints | None = None  # for clustered errors, a key that is the same in every block

    def __len__(self) -> int:
        return len(self.weight)

    def __sizeof__(self) -> int:
        by_row = (own for own in (self.y, self.weight, self.offset, self.groups) if own is not None)
        return sum(part.nbytes for part in self.parts) + sum(own.nbytes for own in by_row)

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.dense, *self.others

    @cached_property
    def spans(self) -> list[slice]:
        """Each part's slots."""
        return spans_of(part.size for part in self.parts)

    def take(self, rows: slice | Ints, copy: bool = True) -> "Block":
        """Some rows, without `groups`. A copy does not keep a block on disk mapped into memory."""
        y, weight = self.y[rows], self.weight[rows]
        return Block(
            self.dense.take(rows, copy),
            tuple(part.take(rows, copy) for part in self.others),
            y.copy() if copy else y,
            weight.copy() if copy else weight,
            None if self.offset is None else self.offset[rows].copy(),
        )

    def __add__(self, other: "Block") -> "Block":
        return Block(
            self.dense.joined(cast(Any, other.dense)),
            tuple(a.joined(b) for a, b in zip(self.others, other.others, strict=True)),
            np.concatenate([self.y, other.y]),
            np.concatenate([self.weight, other.weight]),
            None if self.offset is None else np.r_[self.offset, other.offset],
        )

    def restrict(self, slots: Ints) -> tuple["Block", Ints]:
        """A block with only these sorted slots, and where each of them went."""
        own = [slots[(slots >= s.start) & (slots < s.stop)] - s.start for s in self.spans]
        kept = [
            (part, chosen) for part, chosen in zip(self.others, own[1:], strict=True) if len(chosen)
        ]
        others = tuple(part.restrict(chosen) for part, chosen in kept)
        block = replace(self, dense=self.dense.restrict(own[0]), others=others)
        counts = zip(block.spans, [own[0], *(chosen for _, chosen in kept)], strict=True)
        return block, np.concatenate([s.start + np.arange(len(chosen)) for s, chosen in counts])

    def columns(self, slots: Ints) -> Floats:
        """(slots, rows): these sorted slots written out, however they are stored."""
        block, places = self.restrict(slots)
        others = (part.times(np.eye(part.size)) for part in block.others)
        return np.vstack([block.dense.x, *others])[places]

    def times(self, weights: Floats) -> Floats:
        """W X', (outputs, rows), for weights of shape (outputs, slots)."""
        product = self.dense.times(weights[:, : self.dense.size])
        for part, span in zip(self.others, self.spans[1:], strict=True):
            product += part.times(weights[:, span])
        return product

    def scores(self, weights: Floats) -> Floats:
        """The linear predictor: `times`, and the offset."""
        return self.times(weights) if self.offset is None else self.times(weights) + self.offset

    def sums(self, values: Floats) -> Floats:
        """V X, (outputs, slots), for values of shape (outputs, rows)."""
        return np.concatenate([part.sums(values) for part in self.parts], axis=1)

    def sums_by(self, codes: Ints, number: int, values: Floats) -> Floats:
        """(number, slots): the sum of value times row, over the rows of each code."""
        size = self.spans[-1].stop
        rows, slots, entries = self.other_entries()
        cells = np.bincount(slots * number + codes[rows], entries * values[rows], size * number)
        sums = cells.reshape(size, number).astype(float, copy=False)
        for slot, column in enumerate(self.dense.x):
            sums[slot] = np.bincount(codes, column * values, number)
        return sums.T

    def other_squares(self, values: Floats) -> Floats:
        """As `sums`, with each entry of X squared, for the slots that are not dense."""
        return np.concatenate([values[:, :0], *(p.squares(values) for p in self.others)], axis=1)

    def gram(self, curvature: Floats, precision: type = np.float64) -> Floats:
        """X' diag(curvature) X, (slots, slots), for a curvature that is nowhere negative."""
        if not self.others:
            return self.dense.gram(curvature, precision)
        placed = list(zip((Dense(self.dense.x), *self.others), self.spans, strict=True))
        gram = np.empty((self.spans[-1].stop,) * 2)
        for position, (part, span) in enumerate(placed):
            gram[span, span] = part.gram(curvature, precision)
            for earlier, earlier_span in placed[:position]:
                cross = part.cross(earlier, curvature)
                gram[earlier_span, span], gram[span, earlier_span] = cross, cross.T
        return gram

    def grams(self, curvatures: Floats, precision: type = np.float64) -> Floats:
        """`gram` for each row of curvatures."""
        if self.others or not pairs.pay_off(len(curvatures), self.dense.size):
            plain = replace(self, dense=Dense(self.dense.x))
            return np.array([plain.gram(own, precision) for own in curvatures], np.float64)
        return pairs.grams(self.dense.x, curvatures)[:, pairs.places(self.dense.size)]

    def other_entries(self) -> Entries:
        """Those of the parts that are not dense."""
        if not self.others:
            return _NO_ENTRIES
        rows, slots, values = [], [], []
        for part, span in zip(self.others, self.spans[1:], strict=True):
            own = part.entries()
            rows.append(own.rows)
            slots.append(span.start + own.slots)
            values.append(own.values)
        order = np.argsort(np.concatenate(rows), kind="stable")
        return Entries._make(np.concatenate(arrays)[order] for arrays in (rows, slots, values))

    def quadratic_forms(self, matrix: Floats) -> Floats:
        """x' M x for each row x, for a symmetric M."""
        x, size = self.dense.x, self.dense.size
        both_ways = np.hstack([matrix[:size, :size], 2 * matrix[:size, size:]])
        forms = np.einsum("ij,ij->j", x, self.times(both_ways))
        rows, slots, values = self.other_entries()
        first, gap = np.arange(len(rows)), 0
        while len(first):  # each pair of entries that share a row and lie `gap` apart
            products = (
                matrix[slots[first], slots[first + gap]] * values[first] * values[first + gap]
            )
            forms += np.bincount(rows[first], products, len(self)) * (2 if gap else 1)
            gap += 1
            first = first[first + gap < len(rows)]
            first = first[rows[first] == rows[first + gap]]
        return forms

    def quadratic_forms_of_each(self, matrices: Floats) -> Floats:
        if self.others or not pairs.pay_off(len(matrices), self.dense.size):
            return np.array([self.quadratic_forms(own) for own in matrices])
        return pairs.quadratic_forms(self.dense.x, matrices)


def sum_chunks(outputs: int, function: Callable[[Block], R], block: Block) -> R:
    """`function` added up over few enough rows at a time that their scores stay small."""
    length = _CHUNK_SCORES // outputs
    if len(block) <= length:
        return function(block)
    chunks = (slice(start, start + length) for start in range(0, len(block), length))
    return reduce(merge, (function(block.take(rows, copy=False)) for rows in chunks))


def spans_of(sizes: Iterable[int], start: int = 0) -> list[slice]:
    """The slots of stretches of these sizes that lie side by side."""
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=start))]
