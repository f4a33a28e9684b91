"""From the tables that a user names to training rows, and what those say about the columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from logreg_cli.errors import DataError, UsageError, count, quote, quoted, suggestion
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.runtime.workspace import Workspace
from logreg_cli.table import kinds
from logreg_cli.table.levels import RARE, means_missing
from logreg_cli.table.loader import Table, load_table
from logreg_cli.table.roles import open_table
from logreg_cli.table.rows import Rows
from logreg_cli.terms.expression import MISSING_LEVEL
from logreg_cli.terms.formula import Formula, make_formula, needs_of, parse_terms
from logreg_cli.terms.learning import Census, count_rows, learn_schema
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.syntax import written


class Learned(NamedTuple):
    rows: Dataset[Rows]
    schema: Schema
    census: Census


@dataclass(frozen=True)
class Task:
    """Rows to train on, and the terms to learn from them."""

    table: Table
    formula: Formula

    def learn(self, settings: Settings) -> Learned:
        table = self.table
        schema, census = learn_schema(table, self.formula, settings)
        if settings.imputation == "drop":
            # A column that is left out anyway, such as an empty one, must not cost any rows.
            complete = table.rows.view(partial(complete_rows, schema))
            if complete.sum(len) < census.rows:
                table = table.with_rows(complete)
                schema, census = learn_schema(table, self.formula, settings)
        classes = zip(schema.labels.modelled, census.class_totals, strict=True)
        if absent := [name for name, weight in classes if not weight]:
            raise DataError(
                f"{table.name}: no row of the class {quoted(absent)} is left to train on, after "
                "holding rows out or dropping them. Add rows of it, merge it or remove it."
            )
        return Learned(table.rows, schema, census)

    def notes(self, learned: Learned) -> list[str]:
        """What became of the columns. Refuses to go on if that is not what was asked for."""
        schema, table = learned.schema, self.table
        _require_references(self.formula, schema)
        notes = [*table.notes, *_about_left_out(table, schema)]
        if learned.rows is not table.rows:
            dropped = table.rows.sum(len) - learned.census.rows
            notes.append(f"Dropped {count(dropped, 'row')} with a missing value (--impute drop).")
        for category in schema.categories:
            if RARE in category.levels and category.min_count:
                notes.append(
                    f"Column {quote(category.column)}: levels of fewer than {category.min_count:,} "
                    f"rows are pooled as {RARE}. To change that, set --min-count."
                )
        return notes


def load_task(tables: Sequence[Any], settings: Settings, workspace: Workspace) -> Task:
    parsed, roles = parse_terms(settings), open_table(tables, settings)
    table = load_table(roles, needs_of(parsed, roles), settings, workspace)
    _refuse_unusable_features(table, table.columns.left_out)
    return Task(table, make_formula(parsed, table, settings))


def take_census(rows: Dataset[Rows], schema: Schema) -> Census:
    return rows.sum(partial(count_rows, len(schema.labels.classes)))


def complete_rows(schema: Schema, rows: Rows) -> Rows:
    """As R's complete cases: with every number and every level that the model reads."""
    complete = np.isnan(rows.columns(schema.plan.numbers)).sum(axis=0) == 0
    for category in schema.categories:
        gaps = rows.texts[category.column].translate(partial(means_missing, levels=category.levels))
        complete &= gaps == 0
    return rows.select(complete)


def _require_references(formula: Formula, schema: Schema) -> None:
    for term in schema.categorical:
        level, known = formula.references.get(term.label), term.level_names[:-1]
        if level is not None and term.find("" if level == MISSING_LEVEL else level) is None:
            raise UsageError(
                f"--reference: {quote(level)} is not a level of {quote(term.stem)}."
                f"{suggestion(level, known)} Its levels are {quoted(known)}."
            )


def _refuse_unusable_features(table: Table, left_out: dict[str, str]) -> None:
    for name, reason in left_out.items():
        if name in table.roles.listed and reason != kinds.CONSTANT:
            remedy = {
                kinds.DATE: f"add a part of it, as in --terms {quote(f'month({written(name)})')}",
                kinds.EMPTY: "give it values",
            }.get(reason, f"pass --categorical {quote(name)}")
            raise DataError(
                f"{table.name}: {quote(name)} is in --features, but cannot be used ({reason}). "
                f"Take it out, or {remedy}."
            )


def _about_left_out(table: Table, schema: Schema) -> list[str]:
    left_out, notes = schema.columns.left_out, []
    _refuse_unusable_features(table, left_out)
    if identifiers := [name for name, reason in left_out.items() if reason == kinds.IDENTIFIER]:
        notes.append(
            f"Left out {quoted(identifiers)}, as naming rows or people. Where values repeat, "
            "--group keeps their rows on one side of a split. To use one, pass --categorical."
        )
    constant = [name for name, reason in left_out.items() if reason == kinds.CONSTANT]
    if asked := [n for n in constant if n in table.roles.listed or n not in table.roles.features]:
        notes.append(f"{quoted(asked)} was asked for, but is constant, and so gets the weight 0.")
    return notes
