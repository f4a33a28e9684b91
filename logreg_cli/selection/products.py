"""From the pairs and triples that a search kept to their terms."""

from collections.abc import Hashable, Mapping
from math import log, prod

from logreg_cli import limits
from logreg_cli.frozen import Frozen
from logreg_cli.selection.evidence import Posterior
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.cross import Cross
from logreg_cli.terms.curve import Curve
from logreg_cli.terms.product import Product
from logreg_cli.terms.surface import Surface, own_slots
from logreg_cli.terms.term import Term

Names = tuple[str, ...]  # of the factors' effects

_SIZES = (2, 3, 6, 12)
_WEIGHTS_PER_FREEDOM = (16, 11, 8, 6, 4)  # the first of these that leaves the model small enough


class Products(Frozen, frozen=True):
    """The search sees coarse curves only. Here each product gets as fine a grid as it can use.

    A surface's prior is a Brownian sheet, so that a variance found on one grid holds on any other.
    """

    terms: Mapping[str, Term]  # by effect
    learned: Mapping[str, Term]  # the same, as the sample has them
    curves: Mapping[str, list[str]]  # of each number, the finest first
    min_count: int | None

    def sizes(self, posterior: Posterior) -> dict[Names, int]:
        """Of each product's curves, by its effective number of weights."""
        freedoms = {g.key: g.freedom for g in posterior.groups if isinstance(g.key, tuple)}
        others = sum(len(group.columns) for group in posterior.groups if group.key not in freedoms)
        for factor in _WEIGHTS_PER_FREEDOM:
            sizes = {names: self._size(names, factor * own) for names, own in freedoms.items()}
            weights = others + sum(self._width(*chosen) for chosen in sizes.items())
            if weights * posterior.outcome.outputs <= limits.CORRELATED_WEIGHTS:
                break
        return sizes

    def term(self, names: Names, size: int, kept: set[Hashable]) -> tuple[Term, int]:
        """Also the penalty of each of its weights, times their variance."""
        factors = tuple(self._factor(name, size)[0] for name in names)
        if len(factors) > 2 or any(isinstance(factor, Curve) for factor in factors):
            return Surface(arguments=factors), self._width(names, size)
        has_levels = any(isinstance(factor, Categorical) for factor in factors)
        term = (
            Cross(arguments=factors, min_count=self.min_count)
            if has_levels
            else Product(arguments=factors)
        )
        return term if kept.issuperset(names) else term.uncentred(), 1

    def _size(self, names: Names, weights: float) -> int:
        return min(_SIZES, key=lambda size: abs(log(self._width(names, size) / weights)))

    def _width(self, names: Names, size: int) -> int:
        return prod(self._factor(name, size)[1] for name in names)

    def _factor(self, name: str, size: int) -> tuple[Term, int]:
        """And its number of columns in a surface."""
        term, learned = self.terms[name], self.learned[name]
        if not isinstance(learned, Curve):
            return term, len(own_slots(learned)) if isinstance(learned, Categorical) else 1
        finest = self.curves[learned.argument.effects[0].name][0]
        if size >= (steps := len(self.learned[finest].slots.names)):
            return self.terms[finest], steps
        return term.changed(size=size, knots=()), size
