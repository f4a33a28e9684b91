"""A few of a table's rows as plain numbers, for checks that must cost next to nothing."""

from functools import partial
from typing import NamedTuple
from zlib import crc32

import numpy as np

from logreg_cli.jobs.preparation import Learned
from logreg_cli.matrix import Floats, Ints
from logreg_cli.readers.cells import fold, is_null
from logreg_cli.readers.piece import Plan
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.rows import Rows

_MOST_PER_CLASS, _LEAST_PER_CLASS = 1000, 20
_USUAL_CELLS, _MOST_CELLS = 400_000, 2_000_000


class Sample(NamedTuple):
    """About equally many rows of each class, with weights that make up for that."""

    plan: Plan
    values: Floats  # as `cells_of` gives them
    y: Ints
    weight: Floats


def draw_sample(rows: Dataset[Rows], learned: Learned) -> Sample | None:
    """Of the columns that the model reads. None if they are too many for so many classes."""
    plan, totals = learned.schema.plan, learned.census.class_totals
    cells = len(plan.features) * len(totals)
    wanted = min(max(_USUAL_CELLS // cells, _LEAST_PER_CLASS), _MOST_PER_CLASS)
    if wanted * cells > _MOST_CELLS:
        return None
    parts = zip(*rows.map(partial(_drawn, plan, totals / wanted)), strict=True)
    return Sample(plan, *map(np.hstack, parts))


def _drawn(plan: Plan, steps: Floats, rows: Rows) -> tuple[Floats, Ints, Floats]:
    """A row's chance is its weight over its class's step (Horvitz and Thompson 1952)."""
    step = steps[rows.y]
    if (rows.weight < step).any():
        draws = np.random.default_rng(rows.index).random(len(rows))
        rows = rows.select(draws * step < rows.weight)
    return cells_of(plan, rows), rows.y, np.maximum(rows.weight, steps[rows.y])


def cells_of(plan: Plan, rows: Rows) -> Floats:
    """(columns, rows): the number columns, and then a hash of each category's level."""
    levels = []
    for text in map(rows.texts.__getitem__, plan.texts):
        hashes, used = np.zeros(len(text.values)), np.flatnonzero(np.bincount(text.codes))
        hashes[used] = [_level_hash(text.values[code]) for code in used.tolist()]
        levels.append(hashes[text.codes])
    return np.vstack([rows.columns(plan.numbers), *levels])


def _level_hash(text: str) -> int:
    return 0 if is_null(text) else crc32(fold(text).encode(errors="replace"))
