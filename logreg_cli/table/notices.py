"""What a user should be told about how a table was read."""

import re
from collections.abc import Iterator, Mapping, Sequence

from logreg_cli.errors import count, listing, quote, quoted
from logreg_cli.options.settings import Settings
from logreg_cli.readers import cells
from logreg_cli.readers.piece import Plan
from logreg_cli.readers.sources import Source
from logreg_cli.table.kinds import CATEGORY
from logreg_cli.table.labels import Labels
from logreg_cli.table.levels import LEAST_ROWS, group_spellings, least_rows
from logreg_cli.table.roles import Roles, given_names
from logreg_cli.table.shards import Shards
from logreg_cli.table.survey import Survey, Surveyed


def about_files(sources: Sequence[Source], plans: Sequence[Plan], settings: Settings) -> list[str]:
    notes = [note for source in sources for note in source.notes]
    for source, plan in zip(sources, plans, strict=True):
        commas = [name for name, own in plan.notations.items() if own.decimal_mark == ","]
        if commas and settings.decimal_comma is None and source.is_text:
            notes.append(
                f"Read the commas in {source.name} as decimal marks, in {quoted(commas, 4)}."
            )
    if settings.names and all(source.header for source in sources):
        given = [cells.fold(name) for name in given_names(settings)]
        if not set(map(cells.fold, sources[0].header or ())) <= set(given):
            notes.append(
                f"--names is not used, as {sources[0].name} has a header. "
                "To replace it, add --skip-rows 1."
            )
    return notes


def about_layout(roles: Roles, plans: Sequence[Plan], settings: Settings) -> Iterator[str]:
    yield from about_files(roles.sources, plans, settings)
    first = roles.sources[0]
    if first.is_text and first.header is None and not (settings.target or settings.names):
        yield (
            f"{first.name} has no header, so its last column, column {first.width}, was taken as "
            "the label y. To choose another, give its position, as in --target 1."
        )


def about_rows(survey: Survey, labels: Labels) -> Iterator[str]:
    unlabelled = sum(rows for text, rows in survey.labels.items() if labels.code(text) < 0)
    if unlabelled := unlabelled + survey.unlabelled:
        yield f"Dropped {count(unlabelled, 'row')} with no label."
    if survey.weights.zeros:
        yield f"Dropped {count(survey.weights.zeros, 'row')} of weight 0."


def about_columns(found: Surveyed, roles: Roles, shards: Shards) -> Iterator[str]:
    for name, values in found.survey.texts.items():
        if found.kind_of[name] == CATEGORY and not values.crowded:
            spellings, as_typed = values.counts, name in roles.as_typed
            if not as_typed and least_rows(spellings.values(), None):  # rare ones are never named
                spellings = type(spellings)({v: n for v, n in spellings.items() if n >= LEAST_ROWS})
            yield from _about_levels(name, spellings, as_typed)
    padded = re.compile(r"0\d\d+").fullmatch
    numbers = (name for name, kind in found.kind_of.items() if kind == cells.NUMBER)
    if codes := [name for name in numbers if any(map(padded, shards.sample(name)))]:
        remedy = "For codes, use --categorical."
        yield f"Read {quoted(codes)} as numbers, despite leading zeros. {remedy}"


def _about_levels(column: str, spellings: Mapping[str, int], as_typed: bool) -> Iterator[str]:
    levels = group_spellings(spellings, as_typed)
    merges = [
        f"{quoted(others)} into {quote(level)}"
        for level, own in levels.items()
        if level and (others := sorted({text.strip() for text in own} - {level}))
    ]
    if merges:
        remedy = "" if as_typed else " To keep them apart, use --categorical."
        yield f"Column {quote(column)}: merged {listing(merges)}.{remedy}"
    if as_typed:
        return
    alike: dict[str, list[str]] = {}
    for level in sorted(filter(None, levels)):
        alike.setdefault(cells.fold(level).removesuffix("."), []).append(level)
    if twins := [level for own in alike.values() if len(own) > 1 for level in own]:
        yield (
            f"Column {quote(column)} has the levels {quoted(twins)}, which are kept apart. "
            "Check for a slip."
        )
    if "" in levels and (
        words := [level for level in levels if cells.fold(level) in cells.NA_WORDS]
    ):
        yield (
            f"Column {quote(column)} has both gaps and the level {quote(words[0])}. "
            f"If that means missing too, pass --na {quote(f'{column}={words[0]}')}."
        )
