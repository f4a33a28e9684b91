"""A number's first powers."""

from math import comb
from typing import Any, ClassVar, Self

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.terms.expression import Named, Node, Operation, centred
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.syntax import Call
from logreg_cli.terms.term import ONE, Monomial, Numeric, Polynomial, Transform

_HIGHEST = 10


class Poly(Transform, frozen=True, tag="poly"):
    """The slots hold powers of the distance from the mean.

    Raw powers of such as a year are all but collinear, so a penalty would flatten the curve.
    """

    degree: int
    centred: bool = True
    spans_argument: ClassVar[bool] = True
    includes_argument: ClassVar[bool] = True

    @classmethod
    def written(cls, call: Call, argument: Numeric) -> "Poly":
        return cls(call.whole_number(2, 1, _HIGHEST), arguments=(argument,))

    @property
    def label(self) -> str:
        return f"poly({self.argument.label}, {self.degree})"

    @property
    def names(self) -> list[str]:
        (name,) = self.argument.names
        return [name, *(f"{name}^{power}" for power in range(2, self.degree + 1))]

    def uncentred(self) -> Self:
        return self.changed(centred=False)

    @property
    def _centre(self) -> float:
        return self.argument.means[0] if self.centred else 0.0

    def values(self, inputs: Inputs) -> Floats:
        distance = self.argument.values(inputs) - self._centre
        return np.multiply.accumulate(np.repeat(distance, self.degree, axis=0))

    def expressions(self) -> list[Node]:
        distance: Any = self.argument.expressions()[0]
        if self._centre:
            distance = Named(f"{self.names[0]} - mean", centred(distance, self._centre))
        return [distance, *(Operation("^", distance, power) for power in range(2, self.degree + 1))]

    def monomials(self) -> list[Monomial]:
        return [*self.argument.monomials(), *super().monomials()[1:]]

    def polynomials(self) -> list[Polynomial]:
        powers, shift = [ONE, *self.monomials()], np.float64(-self._centre)
        return [
            {powers[low]: comb(high, low) * shift ** (high - low) for low in range(high + 1)}
            for high in range(1, self.degree + 1)
        ]

    def is_sound(self) -> bool:
        return 1 <= self.degree <= _HIGHEST and super().is_sound()
