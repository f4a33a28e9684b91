"""A product that has categories among its factors."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from math import prod
from typing import Self

import numpy as np

from logreg_cli import limits
from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.codes import Codes
from logreg_cli.matrix.part import Part
from logreg_cli.table.levels import least_rows
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.expression import UNSEEN, Case, Expression, Lookup, Operation
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.product import Product, multiplied
from logreg_cli.terms.tally import Tally, ceiling_of_rest
from logreg_cli.terms.term import ONE, Monomial, Numeric, Polynomial, SavedTerm, Slots


class Cross(SavedTerm, frozen=True, tag="cross"):
    """A cell is one level of each category. Each has a slot for each product of the numbers.

    After the cells come a slot of weight 0 for all other cells, such as those of a reference
    level, and one with the average effect for rows that have an unseen level.
    """

    cells: tuple[tuple[int, ...], ...] = ()
    shares: tuple[float, ...] = ()
    means: tuple[
        tuple[float, ...], ...
    ] = ()  # for each product of the numbers, of each cell's slot
    deviations: tuple[tuple[float, ...], ...] = ()
    scales: tuple[float, ...] = ()  # each product's own deviation
    centred: bool = True  # see `Product`
    min_count: int | None = None

    @property
    def categories(self) -> list[Categorical]:
        return [factor for factor in self.arguments if isinstance(factor, Categorical)]

    @cached_property
    def _numbers(self) -> Product | None:
        factors = tuple(factor for factor in self.arguments if isinstance(factor, Numeric))
        return Product(self.centred, arguments=factors) if factors else None

    @property
    def label(self) -> str:
        return ":".join(factor.label for factor in self.arguments)

    def uncentred(self) -> Self:
        return self.changed(centred=False, arguments=tuple(f.uncentred() for f in self.arguments))

    @property
    def _shape(self) -> list[int]:
        return [len(category.levels) + 1 for category in self.categories]

    def _keys(self, codes: Sequence[Ints] | Ints) -> Ints:
        return np.ravel_multi_index(tuple(codes), self._shape)

    def summarise(self, inputs: Inputs) -> Tally:
        """For each cell that occurs: its people, weight, values and squared values."""
        weight = inputs.rows.weight
        values = self._numbers.values(inputs) if self._numbers else np.ones((1, len(weight)))
        keys = self._keys([category.codes(inputs) for category in self.categories])
        figures = np.vstack([inputs.people, weight, values * weight, values**2 * weight])
        cells, places = np.unique(keys, return_inverse=True)
        return Tally(cells, np.array([np.bincount(places, own, len(cells)) for own in figures]))

    def learned(self, summary: Tally) -> Self | None:
        keys, sums = summary.merged()
        cells, (people, weights) = np.array(np.unravel_index(keys, self._shape)), sums[:2]
        least = least_rows(people, self.min_count) if len(cells) > 1 else 0
        room = limits.TERM_WEIGHTS // (len(sums) // 2 - 1) - 2
        if len(cells) > 1 and not self.min_count and len(people) > room > 0:
            least = max(least, 1 + int(ceiling_of_rest(people, room)))  # the commonest that fit
        kept = self._have_coefficients(cells) & (people >= least if least > 1 else True)
        if not kept.any():
            return None
        means, squares = np.split(sums[2:] / weights.sum(), 2)
        spreads = np.sqrt(np.maximum(squares.sum(axis=1) - means.sum(axis=1) ** 2, 0))
        return self.changed(
            cells=_nested(cells[:, kept].T),
            shares=tuple((weights[kept] / weights.sum()).tolist()),
            means=_nested(means[:, kept]),
            deviations=_nested(np.sqrt(np.maximum(squares - means**2, 0))[:, kept]),
            scales=tuple(np.where(spreads > 0, spreads, 1).tolist()) if self._numbers else (1.0,),
            min_count=int(least) if least > 1 else self.min_count,
        )

    def _have_coefficients(self, cells: Ints) -> np.ndarray:
        free = [own.slots.free[codes] for own, codes in zip(self.categories, cells, strict=True)]
        return np.all(free, axis=0)

    def extended(self, summary: Tally, earlier: float) -> Self:
        shares, means, deviations = map(np.array, (self.shares, self.means, self.deviations))
        sums = np.vstack([np.full(len(shares), np.inf), shares, means, deviations**2 + means**2])
        # The rows of all other cells weigh something too. An unseen level has no coefficient.
        rest = np.zeros((len(sums), 1))
        rest[1] = 1 - shares.sum()
        keys = np.r_[self._keys(np.array(self.cells).T), prod(self._shape) - 1]
        term = self.learned(summary + Tally(keys, earlier * np.hstack([sums, rest])))
        return self if term is None else term.changed(scales=self.scales)

    @cached_property
    def slots(self) -> Slots:
        def padded(rows: Sequence[Sequence[float]] | Floats) -> Floats:
            return np.pad(np.array(rows, float), [(0, 0), (0, 2)]).ravel()

        size = len(self.cells) + 2
        names = [name for own in self._choices() for name in self._names(own)]
        free = padded(np.ones((len(self.scales), len(self.cells)))).astype(bool)
        return Slots(
            names, free, padded(self.means), padded(self.deviations), np.repeat(self.scales, size)
        )

    def _choices(self) -> list[tuple[str, ...]]:
        """The names of the number factors' slots, for each of their products."""
        return list(product(*(f.names for f in self.arguments if isinstance(f, Numeric))))

    def _names(self, numbers: tuple[str, ...]) -> list[str]:
        columns, chosen, codes = [], iter(numbers), iter(zip(*self.cells, strict=True))
        for factor in self.arguments:
            if isinstance(factor, Categorical):
                own = factor.slots.names
                others = [f"{factor.stem}=(other)", own[-1]]
                columns.append([own[code] for code in next(codes)] + others)
            else:
                columns.append([next(chosen)] * (len(self.cells) + 2))
        return [":".join(parts) for parts in zip(*columns, strict=True)]

    @cached_property
    def _cell_keys(self) -> Ints:
        return self._keys(np.array(self.cells).T)

    def encode(self, inputs: Inputs) -> list[Part]:
        codes = np.array([category.codes(inputs) for category in self.categories])
        keys, cells = self._keys(codes), len(self.cells)
        slots = np.searchsorted(self._cell_keys, keys)
        slots[self._cell_keys.take(slots, mode="clip") != keys] = cells
        slots[(np.array(self._shape) - 1 == codes.T).any(axis=1)] = cells + 1
        if self._numbers is None:
            return [Codes(slots, cells + 2)]
        return [Codes(slots, cells + 2, values) for values in self._numbers.values(inputs)]

    def completed(self, weights: Floats) -> Floats:
        weights = weights.reshape(len(weights), len(self.scales), -1).copy()
        weights[..., -1] = (weights[..., :-2] * self.shares).sum(axis=2)
        return weights.reshape(len(weights), -1)

    def addends(self, weights: Sequence[float], centres: Sequence[float]) -> list[Expression]:
        keys = tuple(category.expression() for category in self.categories)
        levels = [category.level_names for category in self.categories]
        cells = [
            tuple(own[code] for own, code in zip(levels, cell, strict=True)) for cell in self.cells
        ]
        effects = []
        for *own, _, average in np.reshape(weights, (len(self.scales), -1)).tolist():
            seen = Lookup(keys, tuple(zip(cells, own, strict=True)), 0.0)
            effects.append(
                Case(tuple((Operation("=", key, UNSEEN), average) for key in keys), seen)
            )
        if self._numbers is None:
            return [*effects]
        return [e * value for e, value in zip(effects, self._numbers.expressions(), strict=True)]

    def _of_cells(self) -> list[Monomial]:
        """With two more, which no other term has, for the slots that have no coefficient."""
        levels = [category.monomials() for category in self.categories]
        cells = [
            ONE.union(*(own[c] for own, c in zip(levels, cell, strict=True))) for cell in self.cells
        ]
        return cells + [frozenset({(self.label, spare)}) for spare in (-2, -1)]

    def monomials(self) -> list[Monomial]:
        numbers = self._numbers.monomials() if self._numbers else [ONE]
        return [number | cell for number, cell in product(numbers, self._of_cells())]

    def polynomials(self) -> list[Polynomial] | None:
        if not (numbers := self._numbers and self._numbers.polynomials()):
            return None
        return [multiplied([own, {cell: 1.0}]) for own, cell in product(numbers, self._of_cells())]

    def is_sound(self) -> bool:
        numbers = self._numbers.factors if self._numbers else []
        if not self.categories or len(self.categories) + len(numbers) != len(self.arguments):
            return False
        products, cells = prod(len(factor.means) for factor in numbers), len(self.cells)
        lengths = {len(row) for row in (self.shares, *self.means, *self.deviations)}
        return (
            len(self.scales) == len(self.means) == len(self.deviations) == products
            and lengths == {cells} != {0}
            and min(self.scales) > 1e-300
            and all(len(cell) == len(self._shape) for cell in self.cells)
            and all(
                0 <= c < n - 1
                for cell in self.cells
                for c, n in zip(cell, self._shape, strict=True)
            )
            and bool((np.diff(self._cell_keys) > 0).all())
        )


def _nested(matrix: np.ndarray) -> tuple:
    return tuple(map(tuple, matrix.tolist()))
