"""The product of number terms."""

import operator
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import product
from math import prod
from typing import Self

from logreg_cli.matrix import Floats
from logreg_cli.terms.expression import Node, centred
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.term import ONE, Monomial, Numeric, Polynomial


class Product(Numeric, frozen=True, tag="product"):
    """A slot for each way to take one slot of each factor.

    Where the model has all the lower terms, each factor is measured from its mean. That is the
    same model, but a penalty then falls on the interaction alone, wherever a column's zero lies.
    """

    centred: bool = True

    @property
    def factors(self) -> list[Numeric]:
        return [factor for factor in self.arguments if isinstance(factor, Numeric)]

    @property
    def label(self) -> str:
        return ":".join(factor.label for factor in self.factors)

    @property
    def names(self) -> list[str]:
        return [":".join(names) for names in product(*(factor.names for factor in self.factors))]

    def uncentred(self) -> Self:
        return self.changed(centred=False, arguments=tuple(f.uncentred() for f in self.arguments))

    def _centres(self, factor: Numeric) -> Floats:
        return factor.slots.means * self.centred

    def values(self, inputs: Inputs) -> Floats:
        columns = (
            factor.values(inputs) - self._centres(factor)[:, None] for factor in self.factors
        )
        return reduce(lambda a, b: (a[:, None] * b).reshape(len(a) * len(b), -1), columns)

    def expressions(self) -> list[Node]:
        columns = (map(centred, f.expressions(), self._centres(f).tolist()) for f in self.factors)
        return [reduce(operator.mul, chosen) for chosen in product(*columns)]

    def monomials(self) -> list[Monomial]:
        return [ONE.union(*own) for own in product(*(f.monomials() for f in self.factors))]

    def polynomials(self) -> list[Polynomial] | None:
        if not self.centred:
            return None
        return [multiplied(own) for own in product(*map(_from_mean, self.factors))]

    def is_sound(self) -> bool:
        size = prod(len(factor.means) for factor in self.factors)
        numeric = 0 < len(self.factors) == len(self.arguments)
        return numeric and size == len(self.means) and super().is_sound()


def _from_mean(factor: Numeric) -> list[Polynomial]:
    own = factor.polynomials() or [{monomial: 1.0} for monomial in factor.monomials()]
    return [p | {ONE: p.get(ONE, 0) - mean} for p, mean in zip(own, factor.means, strict=True)]


def multiplied(polynomials: Iterable[Polynomial]) -> Polynomial:
    """For polynomials of different terms."""
    choices: Iterable[Sequence[tuple[Monomial, float]]] = product(*(p.items() for p in polynomials))
    return {ONE.union(*(m for m, _ in own)): prod(c for _, c in own) for own in choices}
