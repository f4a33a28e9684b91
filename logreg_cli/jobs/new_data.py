"""Reading a table for a model that exists, and noticing what its training did not cover."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from logreg_cli.errors import DataError, count, quote, quoted
from logreg_cli.options.settings import Settings
from logreg_cli.readers import cells
from logreg_cli.readers.layout import Expected
from logreg_cli.readers.piece import Cells, Piece, Plan
from logreg_cli.readers.sources import Source, open_sources
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.runtime.workspace import Workspace
from logreg_cli.table.labels import MISSING, UNKNOWN
from logreg_cli.table.loader import na_keys
from logreg_cli.table.names import Names, header_names
from logreg_cli.table.rows import Rows, check_cells
from logreg_cli.terms.schema import MISSING_LEVEL, Schema

Tally = Counter[tuple[str, ...]]
_NAMED_LEVELS = 5


def load_new(
    tables: Sequence[Any],
    schema: Schema,
    settings: Settings,
    workspace: Workspace,
    *,
    labelled: bool,
    strict: bool = False,
) -> tuple[Dataset[Rows], list[str]]:
    """Rows that are parsed as they are visited, and notices about the files."""
    levels = [level for category in schema.categories for level in category.levels]
    expected = Expected.like(schema.columns.names, schema.columns.header, levels)
    sources = open_sources(tables, settings, expected)
    names = [_names(source, schema, settings) for source in sources]
    notes = [note for source in sources for note in source.notes]

    plan = replace(schema.plan, na=schema.plan.na | na_keys(settings.na))
    if labelled:
        weight = schema.columns.weight
        if settings.weight is not None:
            weight = names[0].choose_one("weight", settings.weight)
        elif weight and names[0].position(weight) is None:
            notes.append(
                f"{sources[0].name} has no column {quote(weight)}, so each row counts once."
            )
            weight = None
        plan = replace(plan, texts=(*plan.texts, schema.labels.column), weight=weight)
    elif settings.id:
        plan = replace(plan, ids=tuple(names[0].choose("id", settings.id)))
    else:
        ids = [name for name in schema.columns.ids if names[0].position(name) is not None]
        plan = replace(plan, ids=tuple(ids))

    classes = 0 if labelled else len(schema.labels.classes)  # each becomes a column of output
    wanted = [*plan.numeric, *plan.texts, *plan.ids]
    pieces = [
        piece
        for source, own in zip(sources, names, strict=True)
        for piece in source.pieces(own.positions(wanted), 1 + classes // source.width)
    ]
    read = partial(_read, schema, plan, labelled, strict)
    return workspace.dataset(list(enumerate(pieces)), sources[0].width).view(read), notes


def tally_notes(tally: Tally, schema: Schema) -> list[str]:
    notes = []
    if unlabelled := tally["unlabelled",]:
        notes.append(f"Dropped {count(unlabelled, 'row')} with no label.")
    for category in schema.categories:
        if rows := tally["unseen", category.name]:
            levels = sorted(key[2] for key in tally if key[:2] == ("level", category.name))
            notes.append(
                f"Column {quote(category.name)}: {count(rows, 'row')} with an unseen level "
                f"({quoted(levels, _NAMED_LEVELS)}) got the column's average effect."
            )
    for number in schema.numbers:
        if rows := tally["far", number.name]:
            notes.append(
                f"Column {quote(number.name)}: {count(rows, 'value')} far outside the training "
                f"range, {number.low:g} to {number.high:g}."
            )
    return notes


def _names(source: Source, schema: Schema, settings: Settings) -> Names:
    columns, used = schema.columns, {*schema.plan.numbers, *schema.plan.texts}
    if source.header is not None:
        names = Names(header_names(source.header), source.name)
        if not columns.header and all(names.position(name) is None for name in used):
            raise DataError(
                f"{source.name} has a header, but the model was trained on a table without one. "
                f"If the columns are in the same order, name them {quoted(columns.names)}, "
                "or pass --skip-rows 1."
            )
        return names
    if settings.names:
        given = settings.names[0].split(",") if len(settings.names) == 1 else settings.names
        if len(given) == source.width:
            return Names(given, source.name)
    if columns.header and settings.header is None and source.is_text:
        raise DataError(
            f"{source.name} has no header, so its columns cannot be matched to "
            f"{quoted(columns.names)}. Add one, or pass --no-header if they are in that order."
        )
    unlabelled = [name for name in columns.names if name != schema.labels.column]
    for order in (columns.names, unlabelled, [name for name in unlabelled if name in used]):
        if len(order) == source.width:
            return Names(order, source.name)
    raise DataError(
        f"{source.name} has {count(source.width, 'column')} and no header, but the model was "
        f"trained on {len(unlabelled):,} and a label. Give it the same columns in the same order."
    )


def _read(
    schema: Schema, plan: Plan, labelled: bool, strict: bool, numbered: tuple[int, Piece]
) -> Rows:
    index, piece = numbered
    read = piece.read(plan)
    rows = check_cells(index, piece, read, plan)
    if extra_na := plan.na - schema.plan.na:
        for name in schema.plan.texts:
            values = rows.texts[name].values
            values[:] = ["" if cells.value_key(value) in extra_na else value for value in values]
    first_novelty = _tally_novelties(schema, rows)
    if strict and first_novelty:
        raise _refusal(piece, read, *first_novelty)
    if not labelled:
        return rows
    labels, text = schema.labels, rows.texts[schema.labels.column]
    y = text.translate(labels.code)
    unknown = (y == UNKNOWN) & (rows.weight > 0)
    if unknown.any():
        row = int(unknown.argmax())
        complaint = (
            f"{quote(text.values[text.codes[row]])} is not one of the model's classes, "
            f"{quoted(labels.classes)}. Correct it, or train on data that has it."
        )
        raise _refusal(piece, read, row, labels.column, complaint)
    rows.tally["unlabelled",] = int(np.count_nonzero(y == MISSING))
    return replace(rows, y=y).select((y >= 0) & (rows.weight > 0))


def _refusal(piece: Piece, read: Cells, row: int, column: str, complaint: str) -> DataError:
    return DataError(f"{piece.place(read.lines[row])}, column {quote(column)}: {complaint}")


def _tally_novelties(schema: Schema, rows: Rows) -> tuple[int, str, str] | None:
    """Count unseen levels and far values in `rows.tally`, and describe the first of them."""
    found = []
    remedy = "Correct it, or leave out --strict to score it anyway."
    for category in schema.categories:
        unseen = np.flatnonzero(category.encode(rows, schema.plan.na) == len(category.levels))
        if len(unseen):
            text = rows.texts[category.name]
            codes = list(dict.fromkeys(text.codes[unseen].tolist()))[:_NAMED_LEVELS]
            levels = [text.values[code].strip() or MISSING_LEVEL for code in codes]
            rows.tally["unseen", category.name] = len(unseen)
            rows.tally.update(("level", category.name, level) for level in levels)
            complaint = f"the level {quote(levels[0])} was not seen in training. {remedy}"
            found.append((int(unseen[0]), category.name, complaint))
    low, high = schema.usual_range
    lowest = np.fmin.reduce(rows.numbers, axis=1, initial=np.inf)
    highest = np.fmax.reduce(rows.numbers, axis=1, initial=-np.inf)
    for column in np.flatnonzero((lowest < low) | (highest > high)):
        values, number = rows.numbers[column], schema.numbers[column]
        far = np.flatnonzero((values < low[column]) | (values > high[column]))
        rows.tally["far", number.name] = len(far)
        complaint = (
            f"{values[far[0]]:.15g} is far outside the training range, "
            f"{number.low:g} to {number.high:g}. {remedy}"
        )
        found.append((int(far[0]), number.name, complaint))
    return min(found, default=None)
