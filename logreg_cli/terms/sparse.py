"""What the terms of a bag have in common."""

from functools import cached_property

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.matrix.part import Part
from logreg_cli.readers.piece import BagOf
from logreg_cli.table.bags import Bag
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.term import SavedTerm, Slots


class SparseTerm(SavedTerm, frozen=True, kw_only=True):
    """Its slots are neither centred nor scaled: they are measured from the empty row."""

    column: str
    moments: bytes = b""  # the slots' means and then their mean squares, as little-endian doubles

    @property
    def bags(self) -> tuple[BagOf]:
        raise NotImplementedError

    @property
    def names(self) -> list[str]:
        raise NotImplementedError

    @property
    def reads(self) -> tuple[str, ...]:
        return (self.column,)

    def bag(self, inputs: Inputs) -> Bag:
        return inputs.rows.bags[self.bags[0]]

    @cached_property
    def mean_powers(self) -> Floats:
        return np.frombuffer(self.moments, "<f8").reshape(2, -1)

    @cached_property
    def slots(self) -> Slots:
        means, squares = self.mean_powers
        deviations, ones = np.sqrt(np.maximum(squares - means**2, 0)), np.ones(len(means))
        return Slots(self.names, ones.astype(bool), means, deviations, ones)

    def is_sound(self) -> bool:
        whole = len(self.moments) == 16 * len(self.slots.names)
        return whole and bool((np.abs(self.mean_powers) <= [[1e151], [1e302]]).all())


def power_sums(part: Part, weight: Floats) -> Floats:
    """Each slot's weighted sum, and sum of squares."""
    return np.vstack([part.sums(weight[None]), part.squares(weight[None])])


def packed(mean_powers: Floats) -> bytes:
    return mean_powers.astype("<f8").tobytes()
