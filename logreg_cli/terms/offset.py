"""A number that is added to the score as it is."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.matrix.part import Part
from logreg_cli.terms.expression import Expression
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.syntax import Call
from logreg_cli.terms.term import Numeric, SavedTerm, Slots, is_one_number, only_argument


class Offset(SavedTerm, frozen=True, tag="offset"):
    nests: ClassVar[bool] = True

    @classmethod
    def written(cls, call: Call, argument: Numeric) -> "Offset":
        call.take_no_numbers()
        return cls(arguments=(argument,))

    @property
    def argument(self) -> Numeric:
        return only_argument(self)

    @property
    def label(self) -> str:
        return f"offset({self.argument.label})"

    @cached_property
    def slots(self) -> Slots:
        return Slots([], np.empty(0, bool), *np.empty((3, 0)))

    def encode(self, inputs: Inputs) -> list[Part]:
        return []

    def offset(self, inputs: Inputs) -> Floats:
        return self.argument.values(inputs)[0].copy()

    @property
    def mean_offset(self) -> float:
        return self.argument.means[0]

    def addends(self, weights: Sequence[float], centres: Sequence[float]) -> list[Expression]:
        return [*self.argument.expressions()]

    def is_sound(self) -> bool:
        return is_one_number(self.arguments)
