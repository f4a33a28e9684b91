"""What every kind of term can do. A term is made as it is written, and then learns from rows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from msgspec import Struct

from logreg_cli.frozen import Frozen, replace
from logreg_cli.matrix import Floats, Ints, Mask
from logreg_cli.matrix.codes import Codes
from logreg_cli.matrix.dense import Dense
from logreg_cli.matrix.part import Part
from logreg_cli.readers.cells import NUMBER
from logreg_cli.readers.piece import BagOf, Floor, Text
from logreg_cli.terms.expression import (
    MISSING_LEVEL,
    UNSEEN,
    Expression,
    Lookup,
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

    def pooling(self, min_count: int | None) -> Self:
        """Under `--min-count`."""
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


class Categorical(SavedTerm, frozen=True, kw_only=True):
    """A term with a slot for each level, and one more for any that training did not see.

    The missing level is named by the empty text. `reference` is the level that has no
    coefficient. Until the levels are known, True stands for the default one.
    """

    levels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    reference: str | bool = False

    @property
    def stem(self) -> str:
        """What comes before the = in a coefficient's name."""
        return unquoted(self.label)

    def text(self, inputs: Inputs) -> Text:
        """Each row's level, as `find` takes it. The values are in the order to list them in."""
        raise NotImplementedError

    def expression(self) -> Node:
        """The same level for one row, by `shown_as`."""
        raise NotImplementedError

    def find(self, text: str) -> int | None:
        return self.levels.index(text) if text in self.levels else None

    @property
    def is_learned(self) -> bool:
        return bool(self.levels)

    def summarise(self, inputs: Inputs) -> Any:
        text = self.text(inputs)
        weights = np.bincount(text.codes, inputs.rows.weight, len(text.values))
        return dict(zip(text.values, weights.tolist(), strict=True))

    def learned(self, summary: Any) -> Self | None:
        return self.with_levels({level: weight for level, weight in summary.items() if weight})

    def extended(self, summary: Any, earlier: float) -> Self:
        weights = {level: s * earlier for level, s in zip(self.levels, self.shares, strict=True)}
        for level, weight in summary.items():
            if weight:
                weights[level] = weights.get(level, 0) + weight
        return self.with_levels(weights) or self

    def with_levels(self, weights: Mapping[str, float], default: str | None = None) -> Self | None:
        if len(weights) < 2:
            return None
        total = sum(weights.values())
        term = self.changed(
            levels=tuple(weights), shares=tuple(w / total for w in weights.values())
        )
        if self.reference is False:
            return term
        wanted = "" if self.reference == MISSING_LEVEL else self.reference
        code = term.find(wanted) if isinstance(wanted, str) else None
        default = term.levels[0] if default is None else default
        return term.changed(reference=default if code is None else term.levels[code])

    def codes(self, inputs: Inputs) -> Ints:
        known = {level: code for code, level in enumerate(self.levels)}
        return self.text(inputs).translate(lambda level: known.get(level, len(known)))

    def shown_as(self, level: str) -> str:
        return (level or MISSING_LEVEL) if level in self.levels else UNSEEN

    @cached_property
    def level_names(self) -> tuple[str, ...]:
        """For each slot."""
        return tuple(distinct([*(level or MISSING_LEVEL for level in self.levels), UNSEEN]))

    @cached_property
    def slots(self) -> Slots:
        shares, stem = np.array([*self.shares, 0.0]), self.stem
        free = np.array([*(level != self.reference for level in self.levels), False])
        names = [f"{stem}={level}" for level in self.level_names]
        return Slots(names, free, shares, np.sqrt(shares * (1 - shares)), np.ones(len(shares)))

    def encode(self, inputs: Inputs) -> list[Part]:
        return [Codes(self.codes(inputs), len(self.levels) + 1)]

    def completed(self, weights: Floats) -> Floats:
        average = (weights[:, :-1] * self.shares).sum(axis=1, keepdims=True)
        return np.hstack([weights[:, :-1], average])

    def addends(self, weights: Sequence[float], centres: Sequence[float]) -> list[Expression]:
        table = tuple(((name,), w) for name, w in zip(self.level_names, weights, strict=True))
        return [Lookup((self.expression(),), table)]

    def is_sound(self) -> bool:
        whole = len(set(self.levels)) == len(self.levels) == len(self.shares) > 1
        shares = whole and min(self.shares) >= 0 and abs(sum(self.shares) - 1) < 1e-6
        referred = self.reference is False or self.reference in self.levels
        return shares and max(self.shares) <= 1 and referred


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
