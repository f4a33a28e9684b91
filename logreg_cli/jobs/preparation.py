"""From the tables that a user names to training rows, and what those say about the columns."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from logreg_cli.errors import DataError, UsageError, count, quote, quoted, suggestion
from logreg_cli.frozen import Frozen, replace
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.runtime.workspace import Workspace
from logreg_cli.table import kinds
from logreg_cli.table.levels import MANY, RARE, means_missing
from logreg_cli.table.loader import Table, load_table
from logreg_cli.table.roles import Roles, open_table
from logreg_cli.table.rows import Rows
from logreg_cli.terms.expression import MISSING_LEVEL
from logreg_cli.terms.formula import Formula, is_curve, make_formula, needs_of, parse_terms
from logreg_cli.terms.learning import Census, NoUsableColumns, count_rows, learn_schema
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.syntax import Factors, parse, written


class Learned(NamedTuple):
    rows: Dataset[Rows]
    schema: Schema
    census: Census


class Task(Frozen, frozen=True):
    """Rows to train on, and the terms to learn from them."""

    table: Table
    formula: Formula
    chooses: bool = False  # whether each term's penalty is chosen, as under `auto` and for curves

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

            formula = choose_terms(table, formula, settings)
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

    def loaded(terms: list[Factors]) -> Task:
        table = load_table(roles, needs_of(terms, roles), settings, workspace)
        formula = make_formula(terms, table, settings)
        has_curves = any(is_curve(own) for term in formula.terms for own in term.walk())
        by_default = (
            settings.l2 is None and settings.penalised and settings.scale and settings.intercept
        )
        only_words = not formula.plain and all(term.bags for term in formula.terms)
        return Task(
            table, formula, (formula.auto and not only_words) or (has_curves and by_default)
        )

    if not parsed and _is_all_prose(roles):  # spares a reading that would find just that
        return loaded(_words_of(roles.features))
    task = loaded(parsed)
    if texts := _texts_to_use(task, settings):
        del task
        task = loaded(parsed + _words_of(texts))
    elif task.formula.auto and (offered := _terms_of_unused(task.table)):
        asked = {term.label for term in task.formula.terms}
        del task
        task = loaded(parsed + offered)
        terms = task.formula.terms
        optional = tuple(term for term in terms if term.label not in asked)
        formula = replace(
            task.formula, terms=tuple(t for t in terms if t.label in asked), optional=optional
        )
        task = Task(task.table, formula, chooses=True)
    _refuse_unusable_features(task.table, task.table.columns.left_out)
    return task


def _words_of(columns: Sequence[str]) -> list[Factors]:
    return parse(", ".join(f"words({written(name)})" for name in columns))


def _terms_of_unused(table: Table) -> list[Factors]:
    """What `auto` may make of the dates and texts that are otherwise left out."""
    functions = {kinds.DATE: ("days", "month", "weekday", "hour"), kinds.FREE_TEXT: ("words",)}
    unused = table.columns.left_out.items()
    return parse(
        ", ".join(f"{f}({written(n)})" for n, why in unused for f in functions.get(why, ()))
    )


def _is_all_prose(roles: Roles) -> bool:
    first, position = roles.sources[0], roles.names.position
    samples = (set(first.sample(position(name) or 0)) for name in roles.features)
    prose = first.is_text and all(kinds.is_prose(sample, MANY) for sample in samples)
    return prose and bool(roles.features) and not roles.as_typed.intersection(roles.features)


def _texts_to_use(task: Task, settings: Settings) -> list[str]:
    """Free text is used where --features names it, and where there is nothing else."""
    texts = [name for name, why in task.table.columns.left_out.items() if why == kinds.FREE_TEXT]
    if listed := [name for name in texts if name in task.table.roles.listed]:
        return listed
    phrases = _lone_phrases(task.table, settings)
    if not texts and not phrases:
        return []
    try:
        schema, _ = learn_schema(task.table, task.formula, settings)
    except NoUsableColumns:
        return texts + phrases
    shares = dict(zip(schema.slots.names, schema.slots.means, strict=True))
    mostly_rare = all(shares.get(f"{name}={RARE}", 0) > 0.5 for name in phrases)
    return texts + phrases if phrases and mostly_rare else []


def _lone_phrases(table: Table, settings: Settings) -> list[str]:
    """The remaining features, if all may be texts that are short enough to pass for categories."""
    roles, first = table.roles, table.roles.sources[0]
    rest = [name for name in roles.features if name not in table.columns.left_out]
    if settings.terms or settings.min_count or roles.as_typed.intersection(rest):
        return []
    for position in (roles.names.position(name) or 0 for name in rest):
        if first.declared_kind(position) or not kinds.are_phrases(first.sample(position)):
            return []
    return rest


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
    if texts := [name for name, reason in left_out.items() if reason == kinds.FREE_TEXT]:
        term = quote(f"words({written(texts[0])})")
        notes.append(f"Left out the free text in {quoted(texts)}. To use it, add --terms {term}.")
    constant = [name for name, reason in left_out.items() if reason == kinds.CONSTANT]
    if asked := [n for n in constant if n in table.roles.listed or n not in table.roles.features]:
        notes.append(f"{quoted(asked)} was asked for, but is constant, and so gets the weight 0.")
    return notes
