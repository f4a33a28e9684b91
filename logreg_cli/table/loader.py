"""From the tables that a user names to labelled rows for training."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from msgspec import field

from logreg_cli.errors import DataError, quote
from logreg_cli.frozen import Frozen, replace
from logreg_cli.options.settings import Settings
from logreg_cli.readers.cells import BOOLEAN, DATE, NUMBER, Notation
from logreg_cli.readers.piece import PAIRS, BagOf, Floor, Plan
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.runtime.workspace import Workspace
from logreg_cli.table import notices
from logreg_cli.table.kinds import CATEGORY, FREE_TEXT
from logreg_cli.table.labels import Labels, StrayLabel, find_classes, label_key, outcome_labels
from logreg_cli.table.notation import to_save
from logreg_cli.table.reading import Numbered, read_piece
from logreg_cli.table.roles import Roles
from logreg_cli.table.rows import Rows
from logreg_cli.table.shards import Shards
from logreg_cli.table.survey import Surveyed, Surveyor, Wishes
from logreg_cli.table.tokens import Tokens
from logreg_cli.table.weights import SAMPLING, weight_kind, with_mean_one

if TYPE_CHECKING:
    from logreg_cli.table.order import Order


class Columns(msgspec.Struct, frozen=True):
    """The training table's columns, and the parts that some of them play."""

    names: tuple[str, ...]
    header: bool
    ids: tuple[str, ...] = ()
    weight: str | None = None
    weight_kind: str | None = None
    trials: str | None = None
    na: Tokens = Tokens()
    left_out: dict[str, str] = msgspec.field(default_factory=dict)  # why
    constants: dict[str, str] = msgspec.field(default_factory=dict)  # what those held


class Needs(Frozen, frozen=True):
    """The columns that terms read, whether or not they are features by themselves."""

    kinds: Mapping[str, str | None] = field(default_factory=dict)  # None if any will do
    floors: Mapping[str, Floor] = field(default_factory=dict)
    bags: tuple[BagOf, ...] = ()


class Table(Frozen, frozen=True):
    """Parsed rows that have a label and a weight. Nothing has been learned from them yet."""

    name: str
    rows: Dataset[Rows]
    labels: Labels
    columns: Columns
    kind_of: dict[str, str]  # of the columns that were read
    notations: dict[str, Notation]  # of those that the rows hold as numbers
    roles: Roles
    notes: tuple[str, ...]
    order: "Order | None" = None

    def with_rows(self, rows: Dataset[Rows]) -> "Table":
        sampled = self.columns.weight_kind == SAMPLING
        return replace(self, rows=with_mean_one(rows) if sampled else rows)


def load_table(roles: Roles, needs: Needs, settings: Settings, workspace: Workspace) -> Table:
    first, names, target = roles.sources[0], roles.names, roles.target
    wanted = list(dict.fromkeys([*roles.features, *needs.kinds]))
    tokens = Tokens.parse(settings.na, names)
    label = None if roles.trials else target
    ordering = [roles.order_by] if roles.order_by else []
    fixed = Plan(
        texts=tuple(filter(None, [label, roles.group])),
        weight=roles.weight,
        trials=(target, roles.trials) if roles.trials else (),
        na=tokens.planned([*wanted, *ordering]),
        floors=needs.floors,
        bags=(BagOf(roles.pairs),) if roles.pairs else needs.bags,
    )
    positions = roles.positions([*wanted, *fixed.texts, *fixed.numeric, *ordering])
    shards = Shards(roles.sources, positions, settings, workspace)
    certain = {name: kind for name, kind in needs.kinds.items() if kind == DATE}
    certain |= {name: CATEGORY for name in wanted if name in roles.as_typed}
    certain |= {bag.column: PAIRS if bag.unit == PAIRS else FREE_TEXT for bag in fixed.bags}
    order = _order(roles.order_by, shards, fixed, certain) if roles.order_by else None
    fixed = order.planned(fixed) if order else fixed
    wishes = Wishes(
        certain, {*roles.listed, *needs.kinds, *certain}, roles.as_typed, settings.min_count
    )
    written = {name: (first.header or names.names)[positions[0][name]] for name in wanted}
    found = Surveyor(roles.title, shards, fixed, label, written, wishes).read()

    labels, label_notes = _find_labels(roles, found, shards, settings)
    numbers = [
        name
        for name in found.plans[0].numbers
        if name in found.kind_of and found.kind_of[name] in (NUMBER, BOOLEAN, certain.get(name))
    ]
    usable = {*numbers, *(name for name, kind in found.kind_of.items() if kind == CATEGORY)}
    usable |= {bag.column for bag in fixed.bags}
    kind = weight_kind(settings, roles.weight, roles.trials, found.survey.weights.fractions)
    left_out = {name: why for name, why in found.kind_of.items() if name not in usable}
    columns = Columns(
        tuple(names.names), first.header is not None, roles.ids, roles.weight, kind, roles.trials,
        tokens, left_out,
    )  # fmt: skip
    notes = [
        *notices.about_layout(roles, found.plans, settings),
        *label_notes,
        *notices.about_rows(found.survey, labels),
        *notices.about_columns(found, roles, shards),
        *tokens.unmatched(found.survey.matched, Tokens()),
    ]
    notations = {name: to_save(plan.notation(name) for plan in found.plans) for name in numbers}
    rows = found.rows.view(partial(with_classes, labels))
    if order and rows.sum(partial(_lacks_moment, order)):
        faults = shards.numbered.map(partial(_find_no_moment, order, labels, found.plans))
        raise DataError(next(filter(None, faults)))
    table = Table(
        roles.title, rows, labels, columns, found.kind_of, notations, roles, tuple(notes), order
    )
    return table.with_rows(rows)


def _order(column: str, shards: Shards, fixed: Plan, certain: Mapping[str, str]) -> "Order":
    from logreg_cli.table.order import Order

    if DATE in (certain.get(column), shards.declared_kind(column)):
        return Order(column, DATE)
    return Order.guess(column, shards.sample(column), fixed.na.get(column, ()))


def _lacks_moment(order: "Order", rows: Rows) -> int:
    return int(np.isnan(order.moments(rows)).sum())


def _find_no_moment(
    order: "Order", labels: Labels, plans: list[Plan], numbered: Numbered
) -> str | None:
    """A row that is dropped anyway, for want of a label or a weight, needs no moment."""
    reading = read_piece(plans, numbered)
    rows = reading.rows
    if rows.successes is None:
        labelled = rows.texts[labels.column].translate(labels.code) >= 0
    else:
        labelled = ~np.isnan(rows.successes)
    if not (wrong := np.isnan(order.moments(rows)) & labelled & (rows.weight > 0)).any():
        return None
    row = int(wrong.argmax())
    place = numbered.piece.place(int(reading.lines[row]))
    return f"{place}, column {quote(order.column)}: {order.complaint(rows, row)}"


def _find_labels(
    roles: Roles, found: Surveyed, shards: Shards, settings: Settings
) -> tuple[Labels, list[str]]:
    target = roles.target
    if roles.trials:
        return outcome_labels(target, settings), []
    try:
        labels, notes = find_classes(
            found.survey.labels, target, roles.title, target in roles.as_typed, settings
        )
    except StrayLabel as stray:
        places = shards.numbered.map(partial(_find_label, target, stray.label))
        raise DataError(
            f"{next(filter(None, places))}, column {quote(target)}: "
            f"{quote(stray.label)} {stray.complaint}"
        ) from None
    python_type = roles.sources[0].python_type(roles.names.positions([target])[target])
    return replace(labels, python_type=python_type), notes


def with_classes(labels: Labels, rows: Rows) -> Rows:
    """The rows that have a weight and one of these labels."""
    if rows.successes is not None:
        return rows.by_outcome(labels.codes)
    return rows.labelled(rows.texts[labels.column].translate(labels.code))


def _find_label(column: str, label: str, numbered: Numbered) -> str | None:
    read = numbered.piece.read(Plan(texts=(column,)))
    found = read.texts[column].translate(lambda text: label_key(text) == label_key(label))
    return numbered.piece.place(read.lines[int(found.argmax())]) if found.any() else None
