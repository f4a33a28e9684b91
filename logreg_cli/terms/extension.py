"""Letting a schema learn from more rows: new levels, and columns that have come to vary."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from logreg_cli.frozen import replace
from logreg_cli.options.settings import Settings
from logreg_cli.readers.cells import Notation, read_number
from logreg_cli.readers.piece import BagOf, Text
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.kinds import EMPTY
from logreg_cli.table.rows import Rows
from logreg_cli.table.weights import COUNTS
from logreg_cli.terms.category import Category, Spellings
from logreg_cli.terms.learner import Learner
from logreg_cli.terms.learning import checked, dense_first, number_columns, varies
from logreg_cli.terms.moments import Moments
from logreg_cli.terms.numbers import Indicators, Numbers
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.term import Numeric, Term

if TYPE_CHECKING:
    from logreg_cli.table.bags import Bag


class Dormant(NamedTuple):
    """The columns that were constant or empty, as the new rows hold them."""

    numbers: Mapping[str, Notation]
    categories: Mapping[str, bool]  # whether each is taken as typed


def extend_schema(
    old: Schema, rows: Dataset[Rows], dormant: Dormant, earlier: float, settings: Settings
) -> Schema:
    """`earlier` is the weight of the rows that `old` learned from. Its fills and scales stay."""
    names = tuple(dict.fromkeys([*old.plan.numbers, *dormant.numbers]))
    moments = rows.sum(partial(_moments, names))
    before = _row(old, {name: 0.0 for name in old.plan.numbers} | _constants(old, dormant), ())
    pooled = moments + Moments.of(before.columns(names), np.array([earlier]), complete=False)
    notations = {name: dormant.numbers.get(name, Notation()) for name in names}
    found = number_columns(notations, pooled, settings)
    revived = tuple(
        name for name in dormant.numbers if name in found and varies(found[name], settings)
    )
    numbers = (*old.numbers, *(found[name] for name in revived if name not in old.plan.numbers))
    schema = replace(old, numbers=numbers)
    learner = Learner(rows, schema.filler, old.columns.weight_kind == COUNTS)

    added: list[Numeric] = [Numbers(revived)] if revived else []
    flagged = {name for term in old.terms if isinstance(term, Indicators) for name in term.columns}
    gappy = tuple(n.name for n in numbers if n.name not in flagged and found[n.name].missing)
    added += [Indicators(gappy)] if gappy and settings.missing_indicator else []
    inputs = schema.inputs(earlier_row(old, schema))
    terms = _extended(old.terms, learner, earlier)
    for term, own in learner.moments(added).items():
        terms.append(term.measured(own + Moments.of(term.values(inputs), np.array([earlier]))))
    categories = _revived_categories(old, dormant, learner, earlier, settings)

    used = {*revived, *(category.column for category in categories)}
    left_out = {name: why for name, why in old.columns.left_out.items() if name not in used}
    constants = {name: value for name, value in old.columns.constants.items() if name not in used}
    columns = replace(old.columns, left_out=left_out, constants=constants)
    return checked(replace(schema, columns=columns, terms=dense_first([*terms, *categories])))


def _moments(names: tuple[str, ...], rows: Rows) -> Moments:
    return Moments.of(rows.columns(names), rows.weight, rows.complete)


def _extended(terms: tuple[Term, ...], learner: Learner, earlier: float) -> list[Term]:
    inner = tuple(dict.fromkeys(argument for term in terms for argument in term.arguments))
    arguments = dict(zip(inner, _extended(inner, learner, earlier), strict=True)) if inner else {}
    ready = [
        t.changed(arguments=tuple(map(arguments.get, t.arguments))) if t.arguments else t
        for t in terms
    ]
    growing = [term for term in ready if type(term).extended is not Term.extended]
    summaries = learner.summaries(growing)
    return [
        term.extended(summaries[term], earlier) if term in summaries else term for term in ready
    ]


def _revived_categories(
    old: Schema, dormant: Dormant, learner: Learner, earlier: float, settings: Settings
) -> list[Category]:
    asked = [
        Category(name, typed, settings.min_count) for name, typed in dormant.categories.items()
    ]
    revived = []
    for term, summary in learner.summaries(asked).items():
        assert isinstance(term, Category)
        level = old.columns.constants.get(term.column, "")
        spellings = Spellings(*(own + Counter({level: earlier}) for own in summary))
        revived.append(
            term.changed(reference=False if settings.penalised else level).learned(spellings)
        )
    return [term for term in revived if term is not None]


def _constants(old: Schema, dormant: Dormant) -> dict[str, float | None]:
    return {name: read_number(old.columns.constants.get(name, "")) for name in dormant.numbers}


def earlier_row(old: Schema, new: Schema) -> Rows:
    """A row like the earlier ones in each column that was constant or empty in them."""
    numbers: dict[str, float | None] = {number.name: number.mean for number in new.numbers}
    for name in numbers.keys() & old.columns.left_out.keys():
        empty = old.columns.left_out[name] == EMPTY
        numbers[name] = None if empty else read_number(old.columns.constants.get(name, ""))
    return replace(_row(old, numbers, new.plan.texts), bags=_empty_bags(new))


def _empty_bags(schema: Schema) -> "dict[BagOf, Bag]":
    if not schema.plan.bags:
        return {}
    from logreg_cli.table.bags import bag_of_texts

    return {asked: bag_of_texts([""], asked, ()) for asked in schema.plan.bags}


def _row(old: Schema, numbers: Mapping[str, float | None], texts: tuple[str, ...]) -> Rows:
    levels = old.columns.constants | {own.column: own.levels[0] for own in old.categories}
    matrix = np.array([0, *numbers.values()], float)[:, None]
    coded = {name: Text.of([levels.get(name, "")]) for name in texts}
    return Rows(0, tuple(numbers), matrix, False, coded, np.ones(1), np.zeros(1, np.intp))
