"""From a task to its training rows and schema, and what became of the columns."""

from functools import partial
from typing import NamedTuple

import numpy as np

from logreg_cli.errors import DataError, UsageError, count, quote, quoted, suggestion
from logreg_cli.frozen import Frozen, replace
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table import kinds
from logreg_cli.table.levels import RARE, means_missing
from logreg_cli.table.loader import Table
from logreg_cli.table.rows import Rows
from logreg_cli.terms.expression import MISSING_LEVEL
from logreg_cli.terms.formula import Formula
from logreg_cli.terms.learning import Census, NoUsableColumns, count_rows, learn_schema
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.syntax import written


class Learned(NamedTuple):
    rows: Dataset[Rows]
    schema: Schema
    census: Census


class Task(Frozen, frozen=True):
    """Rows to train on, and the terms to learn from them."""

    table: Table
    formula: Formula
    chooses: bool = False  # whether each term's penalty is chosen, as under `auto` and for curves
    people: str | None = None  # an identifier that repeats, and so stands in for --group

    def with_defaults(self, settings: Settings) -> Settings:
        """Words are not standardised, so no one penalty suits all texts."""
        formula = self.formula
        if formula.auto and (
            settings.l2 == 0 or settings.firth or not (settings.scale and settings.intercept)
        ):
            raise UsageError(
                "--terms auto chooses a penalty for each standardised term, beside an intercept. "
                "Leave out --l2 0, --firth, --no-scale and --no-intercept, or list the terms."
            )
        if settings.l2 is not None or not (settings.ridge or formula.auto):
            return settings
        if self.chooses:
            return replace(settings, l2=1.0)
        has_words = any(term.bags for term in formula.terms) and not self.table.roles.pairs
        return replace(settings, l2="auto") if has_words else settings

    def learn(self, settings: Settings) -> Learned:
        table, formula = self.table, self.formula
        if self.chooses:
            from logreg_cli.selection.choice import choose_terms

            formula = choose_terms(self._searched(settings), formula, settings)
        schema, census = learn_schema(table, formula, settings)
        if settings.imputation == "drop":
            # A column that is left out anyway, such as an empty one, must not cost any rows.
            complete = table.rows.view(partial(complete_rows, schema))
            if complete.sum(len) < census.rows:
                table = table.with_rows(complete)
                schema, census = learn_schema(table, formula, settings)
        classes = zip(schema.labels.modelled, census.class_totals, strict=True)
        if absent := [name for name, weight in classes if not weight]:
            raise DataError(
                f"{table.name}: no row of the class {quoted(absent)} is left to train on, after "
                "holding rows out or dropping them. Add rows of it, merge it or remove it."
            )
        return Learned(table.rows, schema, census)

    def _searched(self, settings: Settings) -> Table:
        """Terms are chosen on the rows that they will be fitted to."""
        if settings.imputation != "drop":
            return self.table
        try:
            schema, _ = learn_schema(self.table, self.formula, settings)
        except NoUsableColumns:  # there may yet be optional ones
            return self.table
        return self.table.with_rows(self.table.rows.view(partial(complete_rows, schema)))

    def notes(self, learned: Learned) -> list[str]:
        """What became of the columns. Refuses to go on if that is not what was asked for."""
        schema, table = learned.schema, self.table
        _require_references(self.formula, schema)
        left_out, spare = schema.columns.left_out, self.formula.spare
        refuse_unusable_features(table, {n: why for n, why in left_out.items() if n not in spare})
        notes = [*table.notes, *_about_left_out(table, schema)]
        if self.people:
            notes.append(
                f"{quote(self.people)} repeats, so its rows go together in splits and in choosing "
                "terms. --group would cluster errors by it too, and --ignore splits rows freely."
            )
        if read := [name for name in schema.plan.features if name in table.roles.ignored]:
            notes.append(
                f"{quoted(read)} is in --ignore, but the model uses it, as --terms names it. "
                "To do without it, take those terms out too."
            )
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


def refuse_unusable_features(table: Table, left_out: dict[str, str]) -> None:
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
    if identifiers := [name for name, reason in left_out.items() if reason == kinds.IDENTIFIER]:
        notes.append(
            f"Left out {quoted(identifiers)}, as naming rows or people. To use one, pass "
            "--categorical, and to treat the rows that share a value as one unit, --group."
        )
    if texts := [name for name, reason in left_out.items() if reason == kinds.FREE_TEXT]:
        term = quote(f"words({written(texts[0])})")
        notes.append(f"Left out the free text in {quoted(texts)}. To use it, add --terms {term}.")
    constant = [name for name, reason in left_out.items() if reason == kinds.CONSTANT]
    if asked := [n for n in constant if n in table.roles.listed or n not in table.roles.features]:
        notes.append(f"{quoted(asked)} was asked for, but is constant, and so gets the weight 0.")
    return notes
