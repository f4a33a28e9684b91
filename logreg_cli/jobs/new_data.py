"""Reading a table for a model that exists."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from logreg_cli.errors import DataError, count, quote, quoted
from logreg_cli.frozen import Frozen, replace
from logreg_cli.jobs.drift import LEAST_ROWS, Drift, measure_drift
from logreg_cli.jobs.oddities import Oddities, find_novelties
from logreg_cli.options.settings import Settings
from logreg_cli.readers.layout import Expected
from logreg_cli.readers.piece import Plan
from logreg_cli.readers.shapes import LoneText
from logreg_cli.readers.sources import Source, open_sources
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.runtime.workspace import Workspace
from logreg_cli.table import notices
from logreg_cli.table.labels import MISSING, UNKNOWN, Labels
from logreg_cli.table.names import Names, header_names
from logreg_cli.table.reading import Fault, Numbered, Reading, read_piece, refusal
from logreg_cli.table.roles import given_names, holds_pairs, refuse_pairs
from logreg_cli.table.rows import Rows
from logreg_cli.table.shards import Shards
from logreg_cli.table.tokens import Tokens
from logreg_cli.table.weights import WeightSums, weight_kind
from logreg_cli.terms.histograms import count_new
from logreg_cli.terms.schema import Schema


class NewRows(Frozen, frozen=True):
    rows: Rows
    oddities: Oddities

    def __sizeof__(self) -> int:
        return self.rows.__sizeof__()


class NewData(Frozen, frozen=True):
    """Tables that are open, and a plan to read what a model needs of them."""

    schema: Schema
    settings: Settings
    shards: Shards
    names: Names  # of the first shard
    plan: Plan
    tokens: Tokens
    labelled: bool
    notes: list[str]

    def read(self, strict: bool = False) -> tuple[Dataset[NewRows], list[str]]:
        """Rows that are parsed as they are visited, and notices about the files."""
        plans = self.shards.plans(self.plan, fresh=False)
        if doubtful := self.shards.in_doubt(plans):
            self.shards.examine(doubtful, self.plan)
            plans = self.shards.plans(self.plan, fresh=False)
        blocks = self.shards.numbered.view(
            partial(_read, self.schema, plans, self.labelled, strict, len(self.shards.pieces))
        )
        return blocks, notices.about_files(self.shards.sources, plans, self.settings) + self.notes

    def weight_kind(self, oddities: Oddities) -> str | None:
        columns, weight = self.schema.columns, self.plan.weight
        usual = columns.weight_kind if weight == columns.weight else None
        trials = columns.trials if self.plan.trials else None
        return weight_kind(self.settings, weight, trials, oddities.weights.fractions, usual)

    def drift(self, oddities: Oddities) -> Drift | None:
        """Of all the rows, once they have been read. None if the model keeps no profile."""
        columns, plan = self.schema.columns, self.plan
        lacks_weights = (columns.weight and not plan.weight) or (columns.trials and not plan.trials)
        return measure_drift(self.schema, oddities.histograms, weighted=not lacks_weights)

    def remarks(self, oddities: Oddities, fitted_rows: float, strict: bool = False) -> list[str]:
        """About all the rows, once they have been read."""
        blank = oddities.blank_columns(self.schema, fitted_rows)
        finding = f"{self.names.table}: every row is blank in {quoted(blank)}, unlike in training"
        if blank and strict:
            raise DataError(f"{finding}. Correct that, or leave out --strict to score them anyway.")
        drift = self.drift(oddities) if oddities.histograms.total else None
        moves = drift.findings(known=blank) if drift else []
        if moves and strict:
            raise DataError(
                f"{self.names.table}: {' '.join(moves)} Correct the rows, train on newer ones, "
                "or leave out --strict to score them anyway."
            )
        unmatched = self.tokens.unmatched(oddities.matched, self.schema.columns.na)
        return oddities.notes(self.schema) + ([f"{finding}."] if blank else []) + moves + unmatched


def open_new(
    tables: Sequence[Any],
    schema: Schema,
    settings: Settings,
    workspace: Workspace,
    *,
    labelled: bool,
    optional: Sequence[str] = (),
    needs_label: bool = True,
) -> NewData:
    """The `optional` columns can be read too, if every shard has them.

    Without `needs_label`, a `labelled` table that lacks the label is read as if all were blank.
    """
    levels = [level for category in schema.categories for level in category.levels]
    expected = Expected.like(schema.columns.names, schema.columns.header, levels)
    sparse = (min(1, indexed.indices[0]), indexed.width) if (indexed := schema.indexed) else None
    expected = expected._replace(for_model=True, sparse=sparse, lone_text=_lone_text(schema))
    sources = open_sources(tables, settings, expected)
    names = [_names(source, schema, settings) for source in sources]
    known = Names(list(dict.fromkeys([*schema.columns.names, *names[0].names])), sources[0].name)
    tokens = schema.columns.na | Tokens.parse(settings.na, known)
    found = [name for name in optional if all(own.position(name) is not None for own in names)]
    plan = replace(schema.plan, na=tokens.planned([*schema.plan.features, *found]))
    notes: list[str] = []
    if labelled:
        plan, notes = _with_labels(plan, schema, names, settings, needs_label)
    elif settings.id:
        plan = replace(plan, ids=tuple(names[0].choose("id", settings.id)))
    else:
        ids = [name for name in schema.columns.ids if names[0].position(name) is not None]
        plan = replace(plan, ids=tuple(ids))
    refuse_pairs(sources[0], {"id": plan.ids, "weight": [plan.weight]})
    positions = [own.positions([*plan.numeric, *plan.features, *plan.ids, *found]) for own in names]
    outputs = 0 if labelled else len(schema.labels.classes)  # each becomes a column of output
    shards = Shards(sources, positions, settings, workspace, 1 + outputs // sources[0].width)
    return NewData(schema, settings, shards, names[0], plan, tokens, labelled, notes)


def _lone_text(schema: Schema) -> LoneText | None:
    columns, labels = schema.columns, schema.labels
    if len(columns.names) != 2 or not schema.plan.bags or schema.indexed:
        return None
    name = schema.plan.features[0] if columns.header else None
    return LoneText(name, -columns.names.index(labels.column), labels.code)


def _with_labels(
    plan: Plan, schema: Schema, shards: list[Names], settings: Settings, needs_label: bool
) -> tuple[Plan, list[str]]:
    columns, label, names = schema.columns, schema.labels.column, shards[0]
    counts = {"weight": columns.weight, "trials": columns.trials}
    if settings.weight is not None:
        counts["weight"] = names.choose_one("weight", settings.weight)
    absent = [name for name in counts.values() if name and names.position(name) is None]
    weight, trials = (None if name in absent else name for name in counts.values())
    notes = [
        f"{names.table} has no column {quote(name)}, so each row counts once." for name in absent
    ]
    if not needs_label and all(own.position(label) is None for own in shards):
        return replace(plan, weight=weight), notes
    if trials:
        return replace(plan, weight=weight, trials=(label, trials)), notes
    return replace(plan, weight=weight, texts=(*plan.texts, label)), notes


def _names(source: Source, schema: Schema, settings: Settings) -> Names:
    columns, used = schema.columns, set(schema.plan.features)
    if holds_pairs(source) != bool(schema.indexed):
        given, trained = ("LIBSVM pairs", "a table of columns")[:: 1 if holds_pairs(source) else -1]
        raise DataError(
            f"{source.name} is read as {given}, but the model was trained on {trained}. "
            "Give it rows of the same kind."
        )
    if source.header is not None:
        names = Names(header_names(source.header), source.name)
        if not columns.header and all(names.position(name) is None for name in used):
            raise DataError(
                f"{source.name} has a header, but the model was trained on a table without one. "
                f"If the columns are in the same order, name them {quoted(columns.names)}, "
                "or pass --skip-rows 1."
            )
        return names
    unlabelled = [name for name in columns.names if name != schema.labels.column]
    # Training's own --names, as from a shared config, also serve rows that have no label yet.
    if settings.names and given_names(settings) != list(columns.names):
        return Names(given_names(settings, source), source.name)
    if columns.header and settings.header is None and source.is_text and not settings.names:
        raise DataError(
            f"{source.name} has no header, so its columns cannot be matched to "
            f"{quoted(columns.names)}. Add one, or pass --no-header if they are in that order."
        )
    for order in (columns.names, unlabelled, [name for name in unlabelled if name in used]):
        if len(order) == source.width and (len(order) >= len(unlabelled) or not settings.names):
            return Names(order, source.name)
    raise DataError(
        f"{source.name} has {count(source.width, 'column')} and no header, but the model was "
        f"trained on {len(unlabelled):,} and a label. Give it the same columns in the same order."
    )


def _read(
    schema: Schema, plans: list[Plan], labelled: bool, strict: bool, blocks: int, numbered: Numbered
) -> NewRows:
    reading, pieces = read_piece(plans, numbered), {numbered.number: numbered.piece}
    if reading.faults:
        raise refusal(reading.faults, pieces)
    oddities, novelties = find_novelties(schema, reading)
    if strict and novelties:
        raise refusal(novelties, pieces)
    rows = reading.rows
    if profile := schema.profile:
        size = rows.weight.sum() if profile.frequencies else len(rows)
        if blocks > 1 or size >= LEAST_ROWS:
            oddities.histograms = count_new(schema, blocks, rows)
    if not labelled:
        return NewRows(rows, oddities)
    oddities.weights = WeightSums.of(rows)
    if rows.successes is not None:
        oddities.unlabelled = int(np.isnan(rows.successes).sum())
        return NewRows(rows.by_outcome(schema.labels.codes), oddities)
    y = np.full(len(rows), MISSING)
    if schema.labels.column in rows.texts:
        y, oddities.dotted = _classes(schema.labels, reading, numbered)
    oddities.unlabelled = int(np.count_nonzero(y == MISSING))
    return NewRows(rows.labelled(y), oddities)


def _classes(labels: Labels, reading: Reading, numbered: Numbered) -> tuple[np.ndarray, int]:
    """Each row's class, and how many labels ended in a dot, as those of some test files do."""
    text, weight = reading.rows.texts[labels.column], reading.rows.weight
    y = text.translate(labels.code)
    dotted = (y == UNKNOWN) & (weight > 0)
    if dotted.any():
        undotted = text.translate(lambda label: labels.code(label.strip().removesuffix(".")))
        if (unknown := dotted & (undotted < 0)).any():
            row = int(unknown.argmax())
            complaint = (
                f"is not one of the model's classes, {quoted(labels.classes)}. "
                "Correct it, or train on data that has it."
            )
            value, line = text.values[text.codes[row]], int(reading.lines[row])
            fault = Fault(numbered.number, line, labels.column, value, complaint)
            raise refusal([fault], {numbered.number: numbered.piece})
        y = np.where(dotted, undotted, y)
    return y, int(dotted.sum())
