"""What a marginal effect changes, and the terms as they are under that change.

A level is set, and a number is moved, wherever it stands in a term. All else stays as it is in
each row: the other columns' fills, whether a value was missing, and which bin it lies in.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from logreg_cli.inference.contrasts import reference_code
from logreg_cli.matrix import Floats, Ints
from logreg_cli.readers.cells import BOOLEAN
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.date import DateNumber
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.numbers import Indicators, Numbers
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.term import Numeric, Term

_STEP = 1e-6  # of a number's range: a central difference then has ten good digits


class Placed(NamedTuple):
    term: Term
    span: slice


class Variable(NamedTuple):
    """A number column, a date's number or a categorical term, and the terms that depend on it."""

    source: Numbers | DateNumber | Categorical
    placed: list[Placed]
    is_boolean: bool = False

    @property
    def is_slope(self) -> bool:
        return not (self.is_boolean or isinstance(self.source, Categorical))

    @property
    def is_plain(self) -> bool:
        """Whether its slope in a score is just one weight."""
        return self.is_slope and len(self.placed) == 1 and isinstance(self.placed[0].term, Numbers)

    @property
    def names(self) -> list[str]:
        """Of its effects: for levels, each but the reference."""
        names = self.source.slots.names if isinstance(self.source, Categorical) else None
        return [names[code] for code in self.codes[1:]] if names else self._number.names

    @property
    def codes(self) -> list[int]:
        """The values of a boolean or the levels of a category, with the reference first."""
        if not isinstance(self.source, Categorical):
            return [0, 1]
        reference = reference_code(self.source)
        return [reference, *(c for c in range(len(self.source.levels)) if c != reference)]

    @property
    def _number(self) -> Numeric:
        assert isinstance(self.source, Numeric)
        return self.source

    def either_side(self, schema: Schema, inputs: Inputs) -> tuple[Floats, Floats]:
        """Each row's value a little lower and higher, and never down to a logarithm's floor."""
        (values,), (column,) = self._number.values(inputs), self.source.reads
        if isinstance(self.source, DateNumber):
            return values - 1e-3, values + 1e-3
        number = next(own for own in schema.numbers if own.name == column)
        room = np.full(len(values), (number.high - number.low) or 1.0)
        if floor := schema.plan.floors.get(column):
            room = np.minimum(room, values - floor.bound)
        step = np.maximum(_STEP * room, np.spacing(np.abs(values)))
        return values - step, values + step

    def set_to(self, values: np.ndarray, inputs: Inputs) -> list[Term]:
        """Its terms, with each row's value or level replaced by this one."""
        moved = _Moved(inputs, values)

        def stand_in(term: Term) -> Term | None:
            is_source = _is_part_of(self.source, term)
            if isinstance(term, Categorical):
                codes = values if is_source else term.codes(inputs)
                return _GivenLevels(codes, term.label, levels=term.levels, shares=term.shares)
            if is_source and isinstance(term, Numeric):
                own = values[None] if isinstance(term, DateNumber) else term.values(moved)
                return _GivenValues(own, term.label, means=term.means, deviations=term.deviations)
            return None

        return [_rebuilt(term, stand_in) for term, _ in self.placed]


def variables_of(schema: Schema) -> list[Variable]:
    """In the order of the terms. Words and sparse values have none, nor has a mere offset."""
    booleans = {number.name for number in schema.numbers if number.notation.kind == BOOLEAN}
    with_reference = {term.label: term for term in schema.walk() if _has_reference(term)}
    found: dict[tuple[type, str], Variable] = {}
    for placed in _single_terms(schema):
        for key, source in {(type(own), own.label): own for own in _sources(placed.term)}.items():
            if isinstance(source, Categorical):
                source = with_reference.get(source.label, source)  # type: ignore[assignment]
            is_boolean = isinstance(source, Numbers) and source.columns[0] in booleans
            found.setdefault(key, Variable(source, [], is_boolean)).placed.append(placed)
    return [own for own in found.values() if any(s.start < s.stop for _, s in own.placed)]


def _has_reference(term: Term) -> bool:
    return isinstance(term, Categorical) and term.reference is not False


def _single_terms(schema: Schema) -> Iterator[Placed]:
    for term, span in zip(schema.terms, schema.spans, strict=True):
        if isinstance(term, Numbers):
            for slot, column in enumerate(term.columns, span.start):
                yield Placed(Numbers((column,)), slice(slot, slot + 1))
        else:
            yield Placed(term, span)


def _sources(term: Term) -> Iterator[Numbers | DateNumber | Categorical]:
    if isinstance(term, Categorical | DateNumber):
        yield term
    elif term.arguments:
        for argument in term.arguments:
            yield from _sources(argument)
    elif not (term.bags or isinstance(term, Indicators)):
        yield Numbers(term.reads)


def _is_part_of(source: Term, term: Term) -> bool:
    """Whether a term is the source itself, or reads it with no other term between."""
    is_leaf = isinstance(term, Categorical) or not term.arguments
    return is_leaf and any(
        type(own) is type(source) and own.label == source.label for own in _sources(term)
    )


def _rebuilt(term: Term, stand_in: Callable[[Term], Term | None]) -> Term:
    if (replacement := stand_in(term)) is not None:
        return replacement
    return term.changed(arguments=tuple(_rebuilt(own, stand_in) for own in term.arguments))


class _Moved(Inputs):
    """For a term that reads one number column, which has these values."""

    def __init__(self, inputs: Inputs, values: Floats) -> None:
        super().__init__(inputs.rows, None)
        self._values = values

    def numbers(self, names: tuple[str, ...]) -> Floats:
        return self._values[None].astype(float)


class _GivenLevels(Categorical, frozen=True):
    given: Ints
    title: str

    @property
    def label(self) -> str:
        return self.title

    def codes(self, inputs: Inputs) -> Ints:
        return self.given


class _GivenValues(Numeric, frozen=True):
    given: Floats
    title: str

    @property
    def label(self) -> str:
        return self.title

    def values(self, inputs: Inputs) -> Floats:
        return self.given
