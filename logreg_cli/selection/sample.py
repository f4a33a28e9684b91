"""Some of a table's rows, encoded as dense columns on this machine."""

from functools import partial

import numpy as np

from logreg_cli.frozen import Frozen, replace
from logreg_cli.matrix import Floats, Ints
from logreg_cli.options.settings import Settings
from logreg_cli.readers.cells import value_key
from logreg_cli.readers.piece import Text
from logreg_cli.runtime.memory import Memory
from logreg_cli.selection.evidence import Columns, Outcome
from logreg_cli.table.loader import Table
from logreg_cli.table.rows import Rows
from logreg_cli.table.weights import SAMPLING
from logreg_cli.terms.formula import Formula
from logreg_cli.terms.learning import count_rows, learn_schema
from logreg_cli.terms.schema import Schema

_ROWS_BY_TERMS, _LEAST_ROWS, _MOST_ROWS = 2_400_000, 5_000, 40_000
_ROW_BYTES, _TERM_BYTES = 5_000, 50  # for the products, and for each term, at the peak
_MOST_CLASSES = 10
_MOST_LEVELS, _MOST_WORDS, _ALL_LEVELS = 60, 300, 1000


class Sample(Frozen, frozen=True):
    schema: Schema
    slots: dict[str, Ints]  # by effect, those of its own that have columns: the ones that vary most
    columns: dict[str, Columns]  # likewise, in the schema's standard units
    numbers: Floats  # the number columns as they were read
    groups: Ints | None  # each row's, under --group
    outcome: Outcome


def draw_sample(table: Table, formula: Formula, settings: Settings) -> Sample:
    """Large classes are thinned first, which shifts only the intercepts."""
    classes = len(table.labels.classes)
    sizes = table.rows.sum(partial(_class_sizes, classes))
    wanted = _wanted_rows(len(formula.plain) + len(formula.terms), settings)
    chances = _chances(sizes, wanted)
    if (chances < 1).any():
        table = replace(
            table, rows=table.rows.view(partial(_thinned, chances, settings.seed)).keep()
        )
    schema, _ = learn_schema(table, formula, settings)
    slots = _varied_slots(schema)
    chosen = np.concatenate([effect.span.start + slots[effect.name] for effect in schema.effects])
    parts = zip(*table.rows.map(partial(_encoded, schema, chosen, table.roles.group)), strict=True)
    x, numbers, groups, y, weight, offset = (np.concatenate(own, axis=-1) for own in parts)
    if table.columns.weight_kind == SAMPLING:  # they then add up to Kish's effective size
        weight = weight * (weight.sum() / (weight @ weight))
    present, y = np.unique(y, return_inverse=True)
    ends = np.cumsum([len(own) for own in slots.values()])
    return Sample(
        schema,
        slots,
        dict(zip(slots, np.split(x, ends[:-1]), strict=True)),
        numbers,
        Text.of(groups).codes if table.roles.group else None,
        Outcome(y, weight, offset, 1 if len(present) <= 2 else len(present)),
    )


def _wanted_rows(terms: int, settings: Settings) -> float:
    wanted = float(np.clip(_ROWS_BY_TERMS / terms, _LEAST_ROWS, _MOST_ROWS))
    if settings.memory is None:
        return wanted
    room = Memory(settings.memory).for_blocks(threads=0) / 2  # the table's blocks take the rest
    return min(wanted, room / (_ROW_BYTES + terms * _TERM_BYTES))


def _class_sizes(classes: int, rows: Rows) -> Floats:
    return count_rows(classes, replace(rows, weight=np.ones(len(rows)))).class_totals


def _chances(sizes: Floats, wanted: float) -> Floats:
    """Each class's share to keep, so that the largest are cut to one size and `wanted` remain."""
    sizes = sizes.copy()
    sizes[np.argsort(-sizes, kind="stable")[_MOST_CLASSES:]] = 0
    ranked = np.sort(sizes)
    ceiling = np.max((wanted - ranked.cumsum() + ranked) / np.arange(len(ranked), 0, -1))
    return np.minimum(ceiling, sizes) / np.maximum(sizes, 1)


def _thinned(chances: Floats, seed: int, rows: Rows) -> Rows:
    draws = np.random.default_rng([seed, rows.index]).random(len(rows))
    return rows.select(draws < chances[rows.y])


def _varied_slots(schema: Schema) -> dict[str, Ints]:
    slots, found = schema.slots, {}
    coded = sum(effect.span.start >= schema.dense for effect in schema.effects)
    for effect in schema.effects:
        spreads = (slots.deviations / slots.scales * slots.free)[effect.span]
        most = int(np.clip(_ALL_LEVELS // max(coded, 1), 6, _MOST_LEVELS))
        if effect.span.start >= schema.shape[1] - schema.sparse:
            most = _MOST_WORDS
        if effect.span.start < schema.dense:
            most = len(spreads)
        found[effect.name] = np.sort(
            np.argsort(-spreads, kind="stable")[: min(most, np.count_nonzero(spreads))]
        )
    return found


def _encoded(schema: Schema, chosen: Ints, group: str | None, rows: Rows) -> tuple[np.ndarray, ...]:
    block = schema.encode(rows, schema.standard_units)
    x, dense = np.zeros((len(chosen), len(rows)), np.float32), chosen[chosen < schema.dense]
    x[: len(dense)] = block.dense.x[dense]
    places = np.full(schema.shape[1], -1)
    places[chosen] = np.arange(len(chosen))
    owners, slots, values = block.other_entries()
    kept = places[slots] >= 0
    x[places[slots[kept]], owners[kept]] = values[kept]
    groups = np.empty(0, object)
    if group:
        groups = np.array(list(map(value_key, rows.texts[group].values)), object)[
            rows.texts[group].codes
        ]
    offset = np.zeros(len(rows)) if block.offset is None else block.offset
    return x, rows.columns(schema.plan.numbers), groups, rows.y, rows.weight, offset
