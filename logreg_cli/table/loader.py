"""From the tables that a user names to labelled rows for training."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from logreg_cli.errors import DataError, UsageError, count, quote, quoted
from logreg_cli.options.settings import Settings, flag
from logreg_cli.readers import cells
from logreg_cli.readers.layout import Expected
from logreg_cli.readers.piece import Piece, Plan
from logreg_cli.readers.sources import Source, open_sources
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.runtime.workspace import Workspace
from logreg_cli.table import kinds
from logreg_cli.table.labels import Labels, StrayLabel, find_classes, label_key
from logreg_cli.table.names import Names, header_names
from logreg_cli.table.rows import Rows
from logreg_cli.table.survey import Pieces, Survey, Surveyor
from logreg_cli.terms.schema import Columns


@dataclass(frozen=True)
class Table:
    """Parsed rows that have a label and a weight. Nothing has been learned from them yet."""

    name: str
    rows: Dataset[Rows]
    labels: Labels
    columns: Columns
    numbers: tuple[str, ...]
    booleans: frozenset[str]
    categories: tuple[str, ...]
    as_typed: frozenset[str]
    group: str | None
    notes: tuple[str, ...]

    def without_rows(self) -> "Table":
        """The description alone, which can be sent to a worker."""
        return replace(self, rows=None)  # type: ignore[arg-type]


def load_table(tables: Sequence[Any], settings: Settings, workspace: Workspace) -> Table:
    sources = open_sources(tables, settings, Expected(_mentioned_names(settings)), like_first=True)
    first = sources[0]
    names, target = _name_columns(first, settings)
    title = first.name + (f" and {count(len(sources) - 1, 'other file')}" if sources[1:] else "")

    weight = None if settings.weight is None else names.choose_one("weight", settings.weight)
    group = None if settings.group is None else names.choose_one("group", settings.group)
    ids = tuple(dict.fromkeys(names.choose("id", settings.id)))
    as_typed = set(names.choose("categorical", settings.categorical))
    features = _choose_features(names, settings, target, weight, group, ids)
    fixed = Plan(texts=(target, *filter(None, [group])), weight=weight, na=na_keys(settings.na))

    positions = names.positions([*features, *fixed.texts, *fixed.numeric])
    pieces = [
        piece
        for source in sources
        for piece in source.pieces(_shard_positions(source, first, positions))
    ]
    numbered = workspace.dataset(list(enumerate(pieces)), first.width)
    guesses = {
        name: kinds.CATEGORY
        if name in as_typed
        else kinds.guess(first.sample(positions[name]), fixed.na, first.decimal_comma)
        for name in features
    }
    counters = {} if settings.features else _counters(first, names, features, positions)
    surveyor = Surveyor(title, numbered, fixed, guesses, set(as_typed), counters)
    rows, survey = surveyor.read()
    try:
        labels, notes = find_classes(survey.labels, target, title, target in as_typed, settings)
    except StrayLabel as stray:
        raise _locate(stray, target, numbered) from None
    labels = replace(labels, python_type=first.python_type(positions[target]))

    left_out = {name: kind for name, kind in surveyor.kind_of.items() if kind not in kinds.USABLE}
    header = first.header is not None
    numbers = surveyor.named(kinds.NUMBER, kinds.BOOLEAN)
    categories = surveyor.named(kinds.CATEGORY)
    notes = [note for source in sources for note in source.notes] + notes
    notes += _survey_notes(survey, labels, [name for name in categories if name not in as_typed])
    notes += _code_notes(first, {name: positions[name] for name in numbers})
    return Table(
        title,
        rows.view(partial(_labelled, labels)),
        labels,
        Columns(tuple(names.names), header, ids, weight, tuple(sorted(fixed.na)), left_out),
        numbers,
        frozenset(surveyor.named(kinds.BOOLEAN)),
        categories,
        frozenset(as_typed),
        group,
        tuple(notes),
    )


def na_keys(tokens: Sequence[str]) -> frozenset[str]:
    """A token may be a list. Between numbers, a comma can only separate."""
    whole = [token for token in tokens if cells.read_number(token, decimal_comma=True) is None]
    return frozenset(map(cells.value_key, whole + [p for t in tokens for p in t.split(",")]))


def complete_rows(names: tuple[str, ...], rows: Rows) -> Rows:
    return rows if rows.complete else rows.select(np.isnan(rows.columns(names)).sum(axis=0) == 0)


def _mentioned_names(settings: Settings) -> set[str]:
    mentioned = [settings.target or "", *settings.features, *settings.ignore, *settings.id]
    names = {cells.fold(name) for text in (*mentioned, *settings.names) for name in text.split(",")}
    # Positions and y also refer to columns of a file with no header.
    return {name for name in names if not name.isdecimal() and name not in ("", "y")}


def _name_columns(source: Source, settings: Settings) -> tuple[Names, str]:
    given = list(settings.names[0].split(",") if len(settings.names) == 1 else settings.names)
    if source.header is None and given and len(given) != source.width:
        raise UsageError(
            f"names lists {count(len(given), 'column')}, but {source.name} has {source.width}."
        )
    if source.width < 2:
        raise DataError(
            f"{source.name} has only one column, but training needs features and a label. "
            "If its columns were not told apart, set --delimiter."
        )
    listed = header_names(source.header or given or [f"x{i + 1}" for i in range(source.width)])
    unnamed = source.header is None and not given
    if settings.target is None or (unnamed and cells.fold(settings.target) == "y"):
        target = listed[-1]
    else:
        target = Names(listed, source.name).choose_one("target", settings.target)
    if unnamed:
        listed[listed.index(target)], target = "y", "y"
    return Names(listed, source.name), target


def _choose_features(
    names: Names,
    settings: Settings,
    target: str,
    weight: str | None,
    group: str | None,
    ids: tuple[str, ...],
) -> list[str]:
    listed, ignored = (
        names.choose("features", settings.features),
        names.choose("ignore", settings.ignore),
    )
    roles = {"features": listed, "ignore": ignored, "id": ids, "weight": [weight], "group": [group]}
    for setting, chosen in roles.items():
        if target in chosen:
            raise UsageError(
                f"{quote(target)} is the label, so it cannot also be in {flag(setting)}. "
                "Name the label with --target."
            )
    unused = {target, *ignored} | (set() if listed else {weight, group, *ids})
    return [name for name in dict.fromkeys(listed or names.names) if name not in unused]


def _shard_positions(source: Source, first: Source, positions: dict[str, int]) -> dict[str, int]:
    if source is first or (source.header is None and source.width == first.width):
        return positions
    if source.header is None or first.header is None:
        raise DataError(
            f"{source.name} does not have the columns of {first.name}. Shards of one table need "
            "the same number of columns, or a header each."
        )
    return Names(header_names(source.header), source.name).positions(positions)


def _counters(
    source: Source, names: Names, features: list[str], positions: dict[str, int]
) -> dict[str, float]:
    written = source.header or names.names
    spreads = {name: kinds.counter_spread(written[positions[name]]) for name in features}
    return {name: spread for name, spread in spreads.items() if spread}


def _labelled(labels: Labels, rows: Rows) -> Rows:
    y = rows.texts[labels.column].translate(labels.code)
    return replace(rows, y=y).select((y >= 0) & (rows.weight > 0))


def _survey_notes(survey: Survey, labels: Labels, categories: list[str]) -> list[str]:
    notes = []
    if unlabelled := sum(n for text, n in survey.labels.items() if labels.code(text) < 0):
        notes.append(f"Dropped {count(unlabelled, 'row')} with no label.")
    if survey.weightless:
        notes.append(f"Dropped {count(survey.weightless, 'row')} of weight 0.")
    for name in categories:
        dotted = [cells.fold(level) for level in survey.texts[name] if level.endswith(".")]
        levels = set(map(cells.fold, survey.texts[name])) if dotted else set()
        if pairs := [
            pair for level in dotted if level[:-1] in levels for pair in (level[:-1], level)
        ]:
            notes.append(f"Column {quote(name)} has the levels {quoted(pairs)}. Check for a slip.")
    return notes


def _code_notes(source: Source, numbers: dict[str, int]) -> list[str]:
    padded = re.compile(r"0\d\d+").fullmatch
    codes = [name for name, i in numbers.items() if any(map(padded, source.sample(i)))]
    note = f"Read {quoted(codes)} as numbers, despite leading zeros. For codes, use --categorical."
    return [note] if codes else []


def _locate(stray: StrayLabel, column: str, pieces: Pieces) -> DataError:
    place = next(filter(None, pieces.map(partial(_find_label, column, stray.label))))
    return DataError(f"{place}, column {quote(column)}: {quote(stray.label)} {stray.complaint}")


def _find_label(column: str, label: str, numbered: tuple[int, Piece]) -> str | None:
    piece = numbered[1]
    read = piece.read(Plan(texts=(column,)))
    found = read.texts[column].translate(lambda text: label_key(text) == label_key(label))
    return piece.place(read.lines[int(found.argmax())]) if found.any() else None
