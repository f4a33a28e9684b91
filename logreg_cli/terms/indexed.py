"""The values of a LIBSVM file or a sparse matrix, as they are."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import DataError, UsageError
from logreg_cli.matrix.part import Part
from logreg_cli.matrix.sparse import Sparse, compressed, with_values
from logreg_cli.readers.piece import BagOf
from logreg_cli.terms.expression import Expression
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.sparse import SparseTerm, packed, power_sums
from logreg_cli.terms.tally import Tally, find


class Sums(NamedTuple):
    by_index: Tally
    weight: float


class Indexed(SparseTerm, frozen=True, tag="indexed"):
    """A slot for each index that has a value other than 0 in some training row."""

    indices: tuple[int, ...] = ()
    width: int | None = None  # of the matrix, if training was on one

    @property
    def label(self) -> str:
        return self.column

    @property
    def labels(self) -> list[str]:
        return []

    @property
    def bags(self) -> tuple[BagOf]:
        return (BagOf(self.column),)

    @property
    def names(self) -> list[str]:
        return [f"x{index}" for index in self.indices]

    @cached_property
    def _keys(self) -> np.ndarray:
        return np.array(self.indices, np.uint64)

    def summarise(self, inputs: Inputs) -> Sums:
        bag, weight = self.bag(inputs), inputs.rows.weight
        sums = power_sums(Sparse(bag.values), weight)
        used = sums[1] > 0
        return Sums(Tally(bag.keys[used], sums[:, used]), weight.sum())

    def learned(self, summary: Sums) -> Self | None:
        keys, sums = summary.by_index.merged()
        if len(keys) > limits.WEIGHTS:
            raise DataError(
                f"The rows use more different indices than the limit of {limits.WEIGHTS:,}. "
                "Hash them into fewer, or leave out the rarest."
            )
        moments = packed(sums / summary.weight)
        return self.changed(indices=tuple(keys.tolist()), moments=moments) if len(keys) else None

    def extended(self, summary: Sums, earlier: float) -> Self:
        before = Tally(self._keys, earlier * self.mean_powers)
        return self.learned(Sums(before + summary.by_index, earlier + summary.weight)) or self

    def encode(self, inputs: Inputs) -> list[Part]:
        bag = self.bag(inputs)
        (slots, known), x = find(self._keys, bag.keys), bag.values
        if not known.all():
            x = with_values(x, x.data * known[x.indices]).copy()
            x.eliminate_zeros()
        columns = slots.astype(np.int32)[x.indices]
        return [Sparse(compressed(x.data, columns, x.indptr, len(self.indices)))]

    def unseen(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """The row and the index of each value that has no slot."""
        bag = self.bag(inputs)
        x, unknown = bag.values, ~find(self._keys, bag.keys)[1]
        skipped = np.flatnonzero(unknown[x.indices] & (x.data != 0))
        return np.searchsorted(x.indptr, skipped, "right") - 1, bag.keys[x.indices[skipped]]

    def addends(self, weights: Sequence[float], centres: Sequence[float]) -> list[Expression]:
        raise UsageError(
            "A model of a LIBSVM file or a sparse matrix cannot be exported, as its rows have no "
            "named columns. Use predict, or take the coefficients from the model file."
        )

    def is_sound(self) -> bool:
        within = min(self.indices, default=-1) >= 0 and max(self.indices) <= limits.INDEX
        return within and bool((self._keys[1:] > self._keys[:-1]).all()) and super().is_sound()
