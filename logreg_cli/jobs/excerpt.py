"""A little of a table as plain numbers, for checks that must cost next to nothing."""

from functools import partial
from typing import NamedTuple
from zlib import crc32

import numpy as np

from logreg_cli.jobs.preparation import Learned
from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.draws import uniform_draws
from logreg_cli.readers.cells import fold, is_null
from logreg_cli.readers.piece import Plan
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.deciles import Quantiles
from logreg_cli.table.rows import Rows

_MOST_PER_CLASS, _LEAST_PER_CLASS = 1000, 20
_USUAL_CELLS, _MOST_CELLS = 400_000, 2_000_000
_LEAST_RANKED = 4  # rows of a class in a block, so that no quantile is one row in all columns


class Excerpt(NamedTuple):
    """About equally many values of each class, with weights that make up for that."""

    plan: Plan
    values: Floats  # as `cells_of` gives them
    y: Ints
    weight: Floats
    rows: int  # how many stand behind the values


def excerpt_of_rows(rows: Dataset[Rows], learned: Learned) -> Excerpt | None:
    """Of the columns that the model reads. None if they are too many for so many classes."""
    if not (wanted := _wanted_per_class(learned)):
        return None
    plan, steps = learned.schema.plan, learned.census.class_totals / wanted
    values, y, weight = map(np.hstack, zip(*rows.map(partial(_drawn, plan, steps)), strict=True))
    return Excerpt(plan, values, y, weight, len(y))


def excerpt_of_quantiles(rows: Dataset[Rows], learned: Learned) -> Excerpt | None:
    """The same, for a look at one column at a time: each block gives its classes' quantiles."""
    if not (wanted := _wanted_per_class(learned)):
        return None
    plan, steps = learned.schema.plan, learned.census.class_totals / wanted
    closer = max(1, _LEAST_RANKED * len(rows) / wanted)
    drawn, by_class = rows.sum(partial(_class_quantiles, plan, steps, closer))
    values, weight = Quantiles.joined(part for parts in by_class for part in parts)
    sizes = [sum(len(part.weight) for part in parts) for parts in by_class]
    return Excerpt(
        plan, values, np.repeat(range(len(sizes)), sizes), weight, min(drawn, sum(sizes))
    )


def _wanted_per_class(learned: Learned) -> int:
    cells = len(learned.schema.plan.features) * len(learned.census.class_totals)
    wanted = min(max(_USUAL_CELLS // cells, _LEAST_PER_CLASS), _MOST_PER_CLASS)
    return wanted if wanted * cells <= _MOST_CELLS else 0


def _class_quantiles(
    plan: Plan, steps: Floats, closer: float, rows: Rows
) -> tuple[int, tuple[list[Quantiles], ...]]:
    values, y, weight = _drawn(plan, steps / closer, rows)
    return len(y), tuple(
        [Quantiles.of(values.compress(y == code, axis=1), weight[y == code], step, rows.index)]
        for code, step in enumerate(steps)
    )


def _drawn(plan: Plan, steps: Floats, rows: Rows) -> tuple[Floats, Ints, Floats]:
    """A row's chance is its weight over its class's step (Horvitz and Thompson 1952)."""
    step = steps[rows.y]
    if (rows.weight < step).any():
        rows = rows.select(uniform_draws(rows.index, len(rows)) * step < rows.weight)
    return cells_of(plan, rows), rows.y, np.maximum(rows.weight, steps[rows.y])


def cells_of(plan: Plan, rows: Rows) -> Floats:
    """(columns, rows): the numbers, a hash of each level, and whether each text has words."""
    levels = []
    for text in map(rows.texts.__getitem__, plan.texts):
        hashes, used = np.zeros(len(text.values)), np.flatnonzero(np.bincount(text.codes))
        hashes[used] = [_level_hash(text.values[code]) for code in used.tolist()]
        levels.append(hashes[text.codes])
    filled = {bag.column: np.diff(rows.bags[bag].values.indptr) > 0 for bag in plan.bags}
    return np.vstack([rows.columns(plan.numbers), *levels, *filled.values()])


def _level_hash(text: str) -> int:
    return 0 if is_null(text) else crc32(fold(text).encode(errors="replace"))
