"""How many people have each level, and how many of them are in each class."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.rows import Rows
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.numbers import Indicators, Numbers
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.term import Term


class Counts(NamedTuple):
    """A row of counts is many people, and one with a sampling weight is one."""

    levels: dict[str, list[int]]  # by coefficient or reference level, in each modelled class
    filled: dict[str, int]  # by column


def count_people(schema: Schema, rows: Dataset[Rows]) -> Counts:
    """A column of only 0 and 1 counts as the level 1."""
    by_slot, others, gaps = rows.sum(partial(_sums, schema))
    names, people = schema.slots.names, by_slot.round().astype(int)
    counted = np.flatnonzero(people.any(axis=1) & (others == 0))
    filled = zip(schema.plan.numbers, gaps.tolist(), strict=True)
    used = filled_columns(schema.terms)
    return Counts(
        {names[slot]: people[slot].tolist() for slot in counted},
        {name: round(number) for name, number in filled if number and name in used},
    )


def filled_columns(terms: Iterable[Term]) -> set[str]:
    """Those whose fills the terms use. In bins, a missing value is a level of its own."""
    found: set[str] = set()
    for term in terms:
        if not isinstance(term, Categorical | Indicators):
            found.update(filled_columns(term.arguments) if term.arguments else term.reads)
    return found


def _sums(schema: Schema, rows: Rows) -> tuple[Floats, Floats, Floats]:
    """People by slot and class, values by slot that are neither 0 nor 1, and gaps by column."""
    inputs, classes = schema.inputs(rows), len(schema.labels.classes)
    people, others = np.zeros((schema.shape[1], classes)), np.zeros(schema.shape[1])
    flags = schema.flags

    def count(slot: int, values: Floats) -> None:
        people[slot] = np.bincount(rows.y, inputs.people * (values == 1), classes)
        others[slot] = np.count_nonzero((values > 0) & (values < 1))

    for term, span in zip(schema.terms, schema.spans, strict=True):
        if isinstance(term, Categorical):
            cells = term.codes(inputs) * classes + rows.y
            people[span] = np.bincount(cells, inputs.people, people[span].size).reshape(-1, classes)
        elif isinstance(term, Indicators):
            for slot, values in enumerate(term.values(inputs), span.start):
                count(slot, values)
        elif isinstance(term, Numbers):
            for slot, column in enumerate(term.columns, span.start):
                if column in flags:
                    count(slot, rows.columns((column,))[0])
    gaps = np.zeros(len(schema.numbers))
    if not rows.complete:
        gaps = inputs.gaps(schema.plan.numbers) @ inputs.people
    return people, others, gaps
