"""What every kind of term can do. A term is made as it is written, and then learns from rows."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from msgspec import Struct

from logreg_cli.frozen import Frozen, replace
from logreg_cli.matrix import Floats, Mask
from logreg_cli.matrix.dense import Dense
from logreg_cli.matrix.part import Part
from logreg_cli.readers.cells import NUMBER
from logreg_cli.readers.piece import BagOf, Floor
from logreg_cli.terms.expression import (
    Expression,
    Node,
    centred,
)
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.moments import Moments
from logreg_cli.terms.syntax import Call

if TYPE_CHECKING:
    from logreg_cli.matrix.interpolated import Grid

# A product of values in the file's units, each given by its term's label and its position there.
Monomial = frozenset[tuple[str, int]]
Polynomial = dict[Monomial, float]
ONE: Monomial = frozenset()


class Slots(Frozen, frozen=True):
    """A term's columns of the design matrix, as they were over the training rows."""

    names: list[str]
    free: Mask  # whether a slot has a coefficient, as a reference level has not
    means: Floats
    deviations: Floats
    scales: Floats  # the unit in which a slot's coefficient is penalised


class Effect(NamedTuple):
    """Some of a term's slots that are shown as one: most often, all of them."""

    name: str
    span: slice
    reads: tuple[str, ...]


class Term:
    """Not itself a struct, so that the model file's reader is asked which kind each term is."""

    __slots__ = ()
    takes: ClassVar[str] = NUMBER  # the kind of column that its function needs
    nests: ClassVar[bool] = False  # whether that may be another term instead, such as log(a)
    spans_argument: ClassVar[bool] = False  # whether the plain argument would add nothing to it
    includes_argument: ClassVar[bool] = False  # whether that is one of its coefficients
    arguments: tuple["Term", ...]

    @classmethod
    def written(cls, call: Call, argument: Any) -> "Term":
        """From a function in `--terms`. Its argument is a column's name or, if it nests, a term."""
        raise NotImplementedError

    @property
    def label(self) -> str:
        """As it is written in `--terms`."""
        raise NotImplementedError

    @property
    def labels(self) -> list[str]:
        """Of what `--terms` would have to list for it."""
        return [self.label]

    @property
    def reads(self) -> tuple[str, ...]:
        """The columns of the table."""
        return tuple(dict.fromkeys(name for term in self.arguments for name in term.reads))

    @property
    def floors(self) -> dict[str, Floor]:
        return {name: floor for term in self.arguments for name, floor in term.floors.items()}

    @property
    def bags(self) -> tuple[BagOf, ...]:
        """Only a sparse term reads one."""
        return ()

    def changed(self, **fields: Any) -> Self:
        assert isinstance(self, Struct)
        return replace(self, **fields)

    def walk(self) -> Iterator["Term"]:
        """This term, after all that it is made of."""
        for argument in self.arguments:
            yield from argument.walk()
        yield self

    def uncentred(self) -> Self:
        """For a model that lacks the lower terms that centring would lean on."""
        return self

    def summarise(self, inputs: Inputs) -> Any:
        """What there is to learn from a block, in a form that can be added up. None if nothing."""
        return None

    def learned(self, summary: Any) -> Self | None:
        """None if the term would be constant."""
        return self

    @property
    def is_learned(self) -> bool:
        """False after `learned` if the term needs another summary, made with what it now knows."""
        return True

    def extended(self, summary: Any, earlier: float) -> Self:
        """With more rows learned, after some that weighed `earlier`. Slots keep their names."""
        return self

    @property
    def slots(self) -> Slots:
        raise NotImplementedError

    @property
    def effects(self) -> list[Effect]:
        return [Effect(self.label, slice(0, len(self.slots.names)), self.reads)]

    def encode(self, inputs: Inputs) -> list[Part]:
        raise NotImplementedError

    def offset(self, inputs: Inputs) -> Floats | None:
        """What the term adds to each row's score with no coefficient."""
        return None

    @property
    def mean_offset(self) -> float:
        return 0.0

    def completed(self, weights: Floats) -> Floats:
        """The weights (outputs, slots), with those filled in that follow from the coefficients."""
        return weights

    def addends(self, weights: Sequence[float], centres: Sequence[float]) -> list[Expression]:
        """Its share of one output's score. Dense slots are measured from `centres`."""
        raise NotImplementedError

    def monomials(self) -> list[Monomial]:
        """What each slot's coefficient multiplies, in the file's units."""
        return [frozenset({(self.label, slot)}) for slot in range(len(self.slots.names))]

    def polynomials(self) -> list[Polynomial] | None:
        """What each slot holds, where centring makes that differ from its monomial."""
        return None

    def is_sound(self) -> bool:
        """Whether the fields of a loaded term agree with each other."""
        return True


class SavedTerm(
    Struct, Term, frozen=True, dict=True, kw_only=True, omit_defaults=True, tag_field="kind"
):
    """Each kind's fields are all that a model file holds of it."""

    arguments: tuple[Term, ...] = ()


class Numeric(SavedTerm, frozen=True, kw_only=True):
    """A term of dense columns, which are standardised like any number."""

    means: tuple[float, ...] = ()
    deviations: tuple[float, ...] = ()

    @property
    def names(self) -> list[str]:
        return [unquoted(self.label)]

    def values(self, inputs: Inputs) -> Floats:
        """(slots, rows)."""
        raise NotImplementedError

    def grid(self, inputs: Inputs) -> "Grid | None":
        """The same values in less room, if they are interpolated from a table."""
        return None

    def moments(self, inputs: Inputs) -> Moments:
        weight = inputs.rows.weight
        grid = self.grid(inputs)
        return Moments.of_grid(grid, weight) if grid else Moments.of(self.values(inputs), weight)

    def expressions(self) -> list[Node]:
        """The same values, for one row."""
        raise NotImplementedError

    def measured(self, moments: Moments) -> Self:
        means = np.clip(moments.mean, moments.low, moments.high).tolist()
        return self.changed(means=tuple(means), deviations=tuple(moments.deviation.tolist()))

    def observed(self, inputs: Inputs) -> Floats:
        """The first slot's values, with NaN where they would rest on a fill."""
        return np.where(inputs.gaps(self.reads).any(axis=0), np.nan, self.values(inputs)[0])

    @cached_property
    def slots(self) -> Slots:
        means, deviations = np.array([self.means, self.deviations], float)
        scales = np.where(deviations > 0, deviations, 1)
        return Slots(self.names, np.ones(len(means), bool), means, deviations, scales)

    def encode(self, inputs: Inputs) -> list[Part]:
        return [Dense(self.values(inputs))]

    def addends(self, weights: Sequence[float], centres: Sequence[float]) -> list[Expression]:
        columns = zip(weights, self.expressions(), centres, strict=True)
        return [weight * centred(value, centre) for weight, value, centre in columns]

    def is_sound(self) -> bool:
        sound = all(deviation == 0 or 1e-300 < deviation < 1e305 for deviation in self.deviations)
        return sound and len(self.names) == len(self.means) == len(self.deviations)


class Transform(Numeric, frozen=True):
    """A function of one number, which may itself be a function of a column."""

    nests: ClassVar[bool] = True

    @property
    def argument(self) -> Numeric:
        return only_argument(self)

    def is_sound(self) -> bool:
        return is_one_number(self.arguments) and super().is_sound()


def only_argument(term: Term) -> Numeric:
    (argument,) = term.arguments
    assert isinstance(argument, Numeric)
    return argument


def is_one_number(terms: Sequence[Term]) -> bool:
    return len(terms) == 1 and isinstance(terms[0], Numeric) and len(terms[0].names) == 1


def unquoted(label: str) -> str:
    """A label as it stands in a coefficient's name, where backticks would only be in the way."""
    return re.sub(r"`((?:[^`]|``)*)`", lambda name: name[1].replace("``", "`"), label)


def distinct(names: Sequence[str]) -> Sequence[str]:
    """With a mark on each repeat, as a column may itself be called intercept or race=white."""
    if len(set(names)) == len(names):
        return names
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "'"
        taken[name] = None
    return list(taken)
