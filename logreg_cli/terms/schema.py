"""The frozen way from a table's columns to a model's slots: the only truth at prediction."""

from collections.abc import Iterator
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from msgspec import Struct

from logreg_cli.frozen import Frozen, replace
from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.block import Block, spans_of
from logreg_cli.matrix.codes import Codes
from logreg_cli.matrix.dense import Dense
from logreg_cli.matrix.part import Part
from logreg_cli.matrix.quadratic import Substitution
from logreg_cli.readers.cells import DATE
from logreg_cli.readers.piece import PAIRS, PLAIN, Plan
from logreg_cli.table.labels import Labels
from logreg_cli.table.loader import Columns
from logreg_cli.table.rows import Rows
from logreg_cli.table.weights import COUNTS
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.category import Category
from logreg_cli.terms.impute import Imputer
from logreg_cli.terms.inputs import Filler, Inputs, NumberColumn
from logreg_cli.terms.profile import Pooling, Profile
from logreg_cli.terms.term import ONE, Effect, Numeric, Slots, Term, distinct

if TYPE_CHECKING:
    from logreg_cli.matrix.interpolated import Interpolated
    from logreg_cli.terms.indexed import Indexed

INTERCEPT = "intercept"
_MOST_DEGREES = 31  # of a product of three polynomials


class Coefficient(NamedTuple):
    name: str
    slot: int
    effect: str | None  # None for the intercept
    deviation: float


class Units(Frozen, frozen=True):
    """A slot holds (value - centre) / scale. Only dense slots have a centre."""

    centre: Floats
    scale: Floats


class Schema(Struct, frozen=True, dict=True):
    """Slots run: the intercept, and then each term's. The dense terms come first."""

    labels: Labels
    columns: Columns
    intercept: bool
    numbers: tuple[NumberColumn, ...]
    terms: tuple[Term, ...]
    imputer: Imputer | None = None
    penalties: dict[str, float] = {}  # by effect, what `l2` is multiplied by
    profile: Profile | None = None

    @cached_property
    def plan(self) -> Plan:
        numbers = tuple(number.name for number in self.numbers)
        texts = tuple(category.column for category in self.categories)
        bags = tuple(dict.fromkeys(bag for term in self.terms for bag in term.bags))
        return Plan(
            numbers,
            texts,
            notations={n.name: n.notation for n in self.numbers if n.notation != PLAIN},
            na=self.columns.na.planned([*numbers, *texts, *(bag.column for bag in bags)]),
            bags=bags,
            floors={
                name: floor
                for floor, name in sorted((f, n) for t in self.terms for n, f in t.floors.items())
            },
        )

    @property
    def indexed(self) -> "Indexed | None":
        """The one term of a model of a sparse table."""
        is_sparse = any(bag.unit == PAIRS for bag in self.plan.bags)
        return cast("Indexed", self.terms[0]) if is_sparse else None

    def walk(self) -> Iterator[Term]:
        """The terms, and all that they are made of."""
        return (own for term in self.terms for own in term.walk())

    @cached_property
    def categorical(self) -> list[Categorical]:
        """One of each label, whether it is a term by itself or only part of one."""
        found: dict[str, Categorical] = {}
        for own in self.walk():
            if isinstance(own, Categorical):
                found.setdefault(own.label, own)
        return list(found.values())

    @property
    def categories(self) -> list[Category]:
        return [term for term in self.categorical if isinstance(term, Category)]

    @cached_property
    def pooling(self) -> Pooling:
        assert self.profile
        return Pooling.of(self.profile, self.categories)

    @cached_property
    def usual_range(self) -> tuple[Floats, Floats]:
        """Each number column's training range, widened by its own width. Dates always move on."""
        low, high = np.array([[n.low for n in self.numbers], [n.high for n in self.numbers]])
        width = np.where([n.notation.kind == DATE for n in self.numbers], np.inf, high - low)
        return low - width, high + width

    @property
    def flags(self) -> set[str]:
        """The number columns that run from 0 to 1."""
        return {number.name for number in self.numbers if (number.low, number.high) == (0, 1)}

    @property
    def labels_of_terms(self) -> list[str]:
        """As `--terms` takes them."""
        return [label for term in self.terms for label in term.labels]

    @cached_property
    def spans(self) -> list[slice]:
        """Each term's slots."""
        return spans_of((len(term.slots.names) for term in self.terms), int(self.intercept))

    @cached_property
    def dense(self) -> int:
        return self.intercept + sum(len(t.means) for t in self.terms if isinstance(t, Numeric))

    @property
    def sparse(self) -> int:
        return sum(len(term.slots.names) for term in self.terms if term.bags)

    @property
    def one_hot(self) -> tuple[slice, ...]:
        pairs = zip(self.terms, self.spans, strict=True)
        return tuple(span for term, span in pairs if isinstance(term, Categorical))

    @cached_property
    def slots(self) -> Slots:
        first = Slots([INTERCEPT], np.ones(1, bool), np.ones(1), np.zeros(1), np.ones(1))
        each = [first] * self.intercept + [term.slots for term in self.terms]
        arrays = zip(*((s.free, s.means, s.deviations, s.scales) for s in each), strict=True)
        names = distinct([name for slots in each for name in slots.names])
        return Slots(list(names), *map(np.concatenate, arrays))

    @property
    def shape(self) -> tuple[int, int]:
        """Of the weight matrix: (outputs, slots)."""
        classes = len(self.labels.classes)
        return 1 if classes == 2 else classes, self.spans[-1].stop

    @cached_property
    def effects(self) -> list[Effect]:
        """With their spans among all slots."""
        return [
            Effect(
                own.name, slice(span.start + own.span.start, span.start + own.span.stop), own.reads
            )
            for term, span in zip(self.terms, self.spans, strict=True)
            for own in term.effects
        ]

    @cached_property
    def free(self) -> Ints:
        """The slots that have a coefficient."""
        return np.flatnonzero(self.slots.free)

    @cached_property
    def coefficient_names(self) -> list[str]:
        return list(compress(self.slots.names, self.slots.free.tolist()))

    @property
    def coefficients(self) -> list[Coefficient]:
        return self.coefficients_of(self.free)

    def coefficients_of(self, slots: Ints) -> list[Coefficient]:
        effects = [None, *(effect.name for effect in self.effects)]
        owners = np.searchsorted([effect.span.start for effect in self.effects], slots, "right")
        facts = zip(
            slots.tolist(), owners.tolist(), self.slots.deviations[slots].tolist(), strict=True
        )
        return [Coefficient(self.slots.names[i], i, effects[owner], sd) for i, owner, sd in facts]

    @cached_property
    def units(self) -> Units:
        """The file's own scale, centred so that large offsets cost no digits."""
        centre = self.slots.means[: self.dense] * self.intercept
        centre[: self.intercept] = 0
        return Units(centre, np.ones(self.shape[1]))

    @cached_property
    def standard_units(self) -> Units:
        return Units(self.units.centre, self.slots.scales)

    def penalty_units(self, units: Units, scaled: bool) -> Floats:
        """What turns each weight in `units` into the one that is penalised."""
        factors = np.ones(len(units.scale)) if scaled else 1 / units.scale
        factors[: self.intercept] = 0
        for effect in self.effects if self.penalties else ():
            factors[effect.span] *= np.sqrt(self.penalties.get(effect.name, 1))
        return factors

    @property
    def has_offset(self) -> bool:
        return any(span.start == span.stop for span in self.spans)

    @property
    def mean_offset(self) -> float:
        return sum(term.mean_offset for term in self.terms)

    def completed(self, weights: Floats) -> Floats:
        """The weights in `units`, with those filled in that have no coefficient."""
        own = [
            term.completed(weights[:, span])
            for term, span in zip(self.terms, self.spans, strict=True)
        ]
        return np.hstack([weights[:, : self.intercept], *own])

    def substitution(self, source: Units, target: Units) -> Substitution:
        """The weights in `target` units, in terms of those in `source` units."""
        shifts = np.zeros(self.shape[1])
        if self.intercept:
            shifts[: self.dense] = (target.centre - source.centre) / source.scale[: self.dense]
        return Substitution(np.arange(len(shifts)), target.scale / source.scale, shifts)

    def convert(self, weights: Floats, source: Units, target: Units) -> Floats:
        """Weights that give the same scores in other units."""
        change = self.substitution(source, target)
        converted = weights * change.factors
        converted[:, 0] += (weights[:, : self.dense] * change.shifts[: self.dense]).sum(axis=1)
        return converted

    def reported(self, weights: Floats) -> Floats:
        """From weights in `units` to the coefficients of the file's own, uncentred values."""
        weights = self.convert(
            weights, self.units, replace(self.units, centre=np.zeros(self.dense))
        )
        return weights + self._spillover(weights)

    def from_reported(self, coefficients: Floats) -> Floats:
        """The inverse of `reported`, but for the intercept. Each round settles one more degree."""
        weights = coefficients.copy()
        for _ in range(_MOST_DEGREES if self.is_centred_within else 0):
            weights = coefficients - self._spillover(weights)
        return weights

    @property
    def is_centred_within(self) -> bool:
        """Whether any power or product is measured from its columns' means."""
        return bool(len(self._expansion[0]))

    def spillover_reach(self, weights: Floats) -> Floats:
        """For each output, the size of what `reported` adds up, which sets its rounding."""
        sources, _, factors = self._expansion
        return np.abs(weights[:, sources] * factors).sum(axis=1)

    def _spillover(self, weights: Floats) -> Floats:
        """What centred powers and products add to lower terms when they are multiplied out."""
        sources, targets, factors = self._expansion
        spilled = np.zeros_like(weights)
        np.add.at(spilled.T, targets, (weights[:, sources] * factors).T)
        return spilled

    @cached_property
    def _expansion(self) -> tuple[Ints, Ints, Floats]:
        entries = []
        centred = [
            (span, own)
            for t, span in zip(self.terms, self.spans, strict=True)
            if (own := t.polynomials())
        ]
        if centred:
            monomials = [ONE] * self.intercept + [
                m for term in self.terms for m in term.monomials()
            ]
            slot_of = {monomial: slot for slot, monomial in reversed(list(enumerate(monomials)))}
            entries = [
                (slot, slot_of[monomial], factor)
                for span, polynomials in centred
                for slot, polynomial in enumerate(polynomials, span.start)
                for monomial, factor in polynomial.items()
                if factor and self.slots.free[slot] and monomial != monomials[slot]
            ]
        sources, targets, factors = np.reshape(entries, (-1, 3)).T
        return sources.astype(np.intp), targets.astype(np.intp), factors

    @cached_property
    def filler(self) -> Filler:
        return Filler.of(self.numbers, self.imputer)

    def inputs(self, rows: Rows) -> Inputs:
        return Inputs(rows, self.filler, self.columns.weight_kind == COUNTS)

    def encode(self, rows: Rows, units: Units | None = None, in_place: bool = False) -> Block:
        """With `in_place`, the block may take over the rows' memory, which spoils them."""
        units, inputs = units or self.units, self.inputs(rows)
        offsets = [offset for term in self.terms if (offset := term.offset(inputs)) is not None]
        others = [p for t in self.terms if not isinstance(t, Numeric) for p in t.encode(inputs)]
        if units is not self.units:
            spans = spans_of((part.size for part in others), self.dense)
            others = [
                _scaled(part, units.scale[s.start]) for part, s in zip(others, spans, strict=True)
            ]
        offset = np.sum(offsets, axis=0) if offsets else None
        dense = self._dense_part(inputs, units, in_place)
        return Block(dense, tuple(others), rows.y, rows.weight, offset)

    def _dense_part(self, inputs: Inputs, units: Units, in_place: bool) -> "Dense | Interpolated":
        rows, grids, plain = inputs.rows, [], []
        for term, span in zip(self.terms, self.spans, strict=True):
            if isinstance(term, Numeric) and (grid := term.grid(inputs)):
                table = (grid.table - units.centre[span, None]) / units.scale[span, None]
                grids.append((grid._replace(table=table), span))
            elif isinstance(term, Numeric):
                plain.append((term.values(inputs), span))
        slots = np.r_[(slice(int(self.intercept)), *(span for _, span in plain))]
        fits = len(plain) <= 1 and len(slots) < len(rows.matrix) + self.intercept
        if in_place and fits and rows.matrix.flags.writeable:
            x = rows.matrix[1 - self.intercept :][: len(slots)]
        else:
            x = np.empty((len(slots), len(rows)))
        x[: self.intercept] = 1
        places = spans_of((len(values) for values, _ in plain), self.intercept)
        for (values, span), place in zip(plain, places, strict=True):
            np.subtract(values, units.centre[span, None], out=x[place])
        if units is not self.units:
            x *= 1 / units.scale[slots, None]
        if not grids:
            return Dense(x)
        from logreg_cli.matrix.interpolated import Interpolated

        return Interpolated(Dense(x), slots, *zip(*grids, strict=True))


def _scaled(part: Part, scale: float) -> Part:
    if isinstance(part, Codes) and part.values is not None:
        return replace(part, values=part.values / scale)
    return part
