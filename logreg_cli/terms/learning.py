"""Learning a schema from training rows: fills, levels, knots, means and deviations."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import DataError, UsageError, listing, quote
from logreg_cli.frozen import replace
from logreg_cli.matrix import Floats
from logreg_cli.options.settings import Settings
from logreg_cli.readers.cells import DATE, Notation, number_name
from logreg_cli.table.kinds import CONSTANT, EMPTY, IDENTIFIER
from logreg_cli.table.levels import RARE, group_spellings
from logreg_cli.table.loader import Table
from logreg_cli.table.rows import Rows
from logreg_cli.table.weights import COUNTS
from logreg_cli.terms.category import Category
from logreg_cli.terms.formula import Formula
from logreg_cli.terms.impute import Imputer, Weighted, learn_imputer
from logreg_cli.terms.inputs import Filler, Inputs, NumberColumn
from logreg_cli.terms.learner import Learner, too_large
from logreg_cli.terms.moments import Moments
from logreg_cli.terms.numbers import Indicators, Numbers
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.term import Numeric, Term

_LEAST_DEVIATION = 1e-290  # a coefficient for anything smaller would overflow
_NO_WORDS = "no word is in enough rows"


class NoUsableColumns(DataError):
    pass


class Census(NamedTuple):
    rows: int
    class_totals: Floats

    @property
    def positive_share(self) -> float:
        return float(self.class_totals[-1] / self.class_totals.sum())


def count_rows(classes: int, rows: Rows) -> Census:
    return Census(len(rows), np.bincount(rows.y, rows.weight, classes).astype(float))


def learn_schema(table: Table, formula: Formula, settings: Settings) -> tuple[Schema, Census]:
    """Labels are counted for the caller, and play no part in the schema."""
    names, counted = tuple(table.notations), table.columns.weight_kind == COUNTS
    walked = dict.fromkeys(own for term in formula.terms for own in term.walk())
    categories = [term for term in walked if isinstance(term, Category)]
    first_visit = partial(_first_sums, len(table.labels.classes), names, categories, counted)
    census, moments, spellings = table.rows.sum(first_visit)
    if not census.rows:
        raise DataError(f"{table.name} has no complete rows. Use another --impute than drop.")

    observed = number_columns(table.notations, moments, settings)
    asked = [
        term
        for term in formula.terms
        if set(term.reads) & table.notations.keys() <= observed.keys()
    ]
    read = {name for term in asked for name in term.reads}
    plain = dict.fromkeys(
        n for n in formula.plain if n in observed and varies(observed[n], settings)
    )
    numbers = tuple(own for name, own in observed.items() if name in plain or name in read)
    imputer = _imputer(table, numbers, moments, asked, census, settings)
    flagged = {name for term in asked if isinstance(term, Indicators) for name in term.columns}
    columnwise = _columnwise(tuple(plain), numbers, flagged, names, moments, settings)
    learner = Learner(table.rows, Filler.of(numbers, imputer), counted)
    summaries: dict[Term, Any] = dict(zip(categories, spellings, strict=True))
    learned = learner.learn([*columnwise, *asked], summaries)
    terms = [own for term in (*columnwise, *asked) if (own := learned[term]) is not None]
    terms = [t for t in terms if isinstance(t, Numbers) or _is_not_constant(t)]

    used = {*plain, *(n for term in terms if isinstance(term, Indicators) for n in term.columns)}
    left_out = {name: CONSTANT for name in formula.plain if name not in used}
    left_out |= {name: EMPTY for name in names if name not in observed}
    constants = {
        name: number_name(observed[name].low) for name, why in left_out.items() if why == CONSTANT
    }
    kept = set(map(id, terms))
    for term in formula.terms:
        if id(learned.get(term)) in kept:
            continue
        if isinstance(term, Category):
            left_out[term.column], level = _why_left_out(term, summaries[term].people)
            constants |= {term.column: level} if left_out[term.column] == CONSTANT else {}
        else:
            left_out[term.label] = _NO_WORDS if term.bags and term.labels else CONSTANT
    left_out |= {name: why for name, why in formula.spare.items() if name not in read}
    left_out |= table.columns.left_out
    in_order = {name: left_out[name] for name in table.columns.names if name in left_out}
    columns = replace(table.columns, left_out=in_order | left_out, constants=constants)
    if not terms:
        reasons = [f"{quote(name)} ({reason})" for name, reason in columns.left_out.items()]
        raise NoUsableColumns(
            f"{table.name} has no usable feature columns"
            + (f": left out {listing(reasons)}." if reasons else ". Check --delimiter.")
        )
    schema = Schema(
        table.labels,
        columns,
        settings.intercept,
        numbers,
        dense_first(terms),
        imputer,
        formula.penalties,
    )
    return checked(schema), census


def _first_sums(
    classes: int, names: tuple[str, ...], categories: list[Category], counted: bool, rows: Rows
) -> tuple[Census, Moments, tuple[Any, ...]]:
    """All that a plain model of complete rows needs."""
    moments = Moments.of(rows.columns(names), rows.weight, rows.complete)
    inputs = Inputs(rows, None, counted)
    return count_rows(classes, rows), moments, tuple(own.summarise(inputs) for own in categories)


def number_columns(
    notations: Mapping[str, Notation], moments: Moments, settings: Settings
) -> dict[str, NumberColumn]:
    """Those that are not empty."""
    found, constant = {}, settings.imputation == "constant"
    means = np.minimum(np.maximum(moments.mean, moments.low), moments.high)
    facts = np.array([moments.weight, means, moments.low, moments.high, moments.missing]).tolist()
    for (name, notation), weight, mean, low, high, missing in zip(
        notations.items(), *facts, strict=True
    ):
        if weight:
            fill = (settings.fill or 0.0) if constant and notation.kind != DATE else mean
            found[name] = NumberColumn(name, notation, mean, low, high, fill, int(missing))
    return found


def varies(number: NumberColumn, settings: Settings) -> bool:
    by_gaps = number.missing and (settings.missing_indicator or number.fill != number.low)
    # With no intercept, a column of ones is the user's own.
    return bool(number.low < number.high or by_gaps or (number.low and not settings.intercept))


def _columnwise(
    plain: tuple[str, ...],
    numbers: Iterable[NumberColumn],
    flagged: set[str],
    names: tuple[str, ...],
    moments: Moments,
    settings: Settings,
) -> list[Term]:
    gappy = tuple(number.name for number in numbers if number.missing)
    terms: list[Term] = []
    if plain:
        term = Numbers(plain)
        if set(gappy).isdisjoint(plain):  # filling changes nothing, which spares a visit
            term = term.measured(moments.take(_positions(plain, names)))
        terms.append(term)
    unflagged = tuple(name for name in gappy if name not in flagged)
    return terms + ([Indicators(unflagged)] if unflagged and settings.missing_indicator else [])


def _positions(wanted: Iterable[str], names: Sequence[str]) -> list[int]:
    position = {name: i for i, name in enumerate(names)}
    return [position[name] for name in wanted]


def _is_not_constant(term: Term) -> bool:
    if not term.slots.names:
        return True  # an offset
    factors = [own for own in term.arguments if isinstance(own, Numeric)]
    return bool(term.slots.deviations.any()) and all(any(own.deviations) for own in factors)


def dense_first(terms: Iterable[Term]) -> tuple[Term, ...]:
    return tuple(sorted(terms, key=lambda term: (not isinstance(term, Numeric), bool(term.bags))))


def _why_left_out(category: Category, spellings: Mapping[str, float]) -> tuple[str, str]:
    """The reason, and the one level if it is constant."""
    level, *others = group_spellings(spellings, category.as_typed)
    return (IDENTIFIER if others or level == RARE else CONSTANT if level else EMPTY), level


def checked(schema: Schema) -> Schema:
    for term in schema.terms:
        if term.arguments and len(term.slots.names) > limits.TERM_WEIGHTS:
            raise too_large(term, len(term.slots.names))
    if prod(schema.shape) > limits.WEIGHTS:
        raise DataError(
            f"The model needs {prod(schema.shape):,} weights, and the limit is "
            f"{limits.WEIGHTS:,}. Pool rare levels and words (--min-count), or --ignore a column."
        )
    deviations = schema.slots.deviations
    if len(tiny := np.flatnonzero((deviations > 0) & (deviations < _LEAST_DEVIATION))):
        raise DataError(
            f"The values of {quote(schema.slots.names[tiny[0]])} differ by less than "
            f"{_LEAST_DEVIATION:g}. Give them in smaller units, or --ignore the column."
        )
    return schema


def _imputer(
    table: Table,
    numbers: tuple[NumberColumn, ...],
    moments: Moments,
    terms: Sequence[Term],
    census: Census,
    settings: Settings,
) -> Imputer | None:
    """Also refuses a constant fill that a term, such as a logarithm, could not take."""
    floors = {name: floor for term in terms for name, floor in term.floors.items()}
    for number in numbers:
        if number.name in floors and number.fill <= floors[number.name].bound:
            raise UsageError(
                f"--fill {number.fill:g}, for {quote(number.name)}, {floors[number.name].complaint}"
            )
    method, names = settings.imputation, tuple(number.name for number in numbers)
    if method not in ("similar", "model") or not numbers:
        return None
    if len(numbers) > limits.IMPUTED_COLUMNS:
        raise UsageError(
            f"--impute {method} is limited to {limits.IMPUTED_COLUMNS:,} number columns, and "
            f"there are {len(numbers):,}. Use --impute mean."
        )
    means = np.array([number.mean for number in numbers])
    deviations = moments.take(_positions(names, tuple(table.notations))).deviation
    rows = max(census.rows, float(census.class_totals.sum()))
    deviations = np.where(deviations > _LEAST_DEVIATION, deviations, 1)
    imputer = learn_imputer(
        method, table.rows.view(partial(_weighted, names)), means, deviations, rows
    )
    return replace(
        imputer, least=tuple((i, n.low) for i, n in enumerate(numbers) if n.name in floors)
    )


def _weighted(names: tuple[str, ...], rows: Rows) -> Weighted:
    return rows.columns(names), rows.weight
