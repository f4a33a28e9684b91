"""Finding an identifier that shows several rows to be of one person."""

import re
from collections import Counter
from functools import partial

from logreg_cli.options.settings import Settings
from logreg_cli.readers import cells
from logreg_cli.readers.piece import Plan
from logreg_cli.runtime.workspace import Workspace
from logreg_cli.table import kinds
from logreg_cli.table.loader import Table
from logreg_cli.table.reading import Numbered
from logreg_cli.table.shards import Shards

_LEAST_PEOPLE = 20  # fewer make too coarse a split
_LEAST_REPEATS, _MOST_BLANKS = 0.02, 0.05  # of the rows


def repeated_people(table: Table, settings: Settings, workspace: Workspace) -> str | None:
    """The first such column, judged by the table's first piece."""
    roles, left_out = table.roles, table.columns.left_out
    identifiers = [name for name, why in left_out.items() if why == kinds.IDENTIFIER]
    names = [name for name in dict.fromkeys([*roles.ids, *identifiers]) if _is_of_people(name)]
    if not names:
        return None
    pieces = Shards(roles.sources, roles.positions(names), settings, workspace).numbered
    return next(iter(pieces.sum(partial(_repeating, tuple(names)))), None)


def _is_of_people(name: str) -> bool:
    """And not of shops or products."""
    return bool(re.search(rf"^id$|{kinds.ENTITIES}|mail|ssn|name$", cells.fold(name)))


def _repeating(names: tuple[str, ...], numbered: Numbered) -> list[str]:
    if numbered.number:
        return []
    texts = numbered.piece.read(Plan(texts=names)).texts
    return [name for name in names if _repeats(texts[name].totals())]


def _repeats(values: Counter[str]) -> bool:
    rows = values.total()
    repeated = {value: size for value, size in values.items() if size > 1}
    blanks = sum(size for value, size in repeated.items() if cells.is_missing_number(value, ()))
    enough = rows - len(values) - blanks >= _LEAST_REPEATS * rows
    return enough and len(values) >= _LEAST_PEOPLE and blanks <= _MOST_BLANKS * rows
