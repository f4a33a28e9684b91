"""Seeded, stratified splits of a table into training rows and held-out rows."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from logreg_cli.errors import DataError, count, quote, quoted
from logreg_cli.matrix.block import Floats, Ints, Mask
from logreg_cli.readers import cells
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.loader import Table
from logreg_cli.table.rows import Rows

Split = tuple[Table, Dataset[Rows]]


def folds(table: Table, number: int, seed: int) -> Iterator[Split]:
    places, sizes = _deal(table, np.full(number, 1 / number), seed)
    if sizes.sum() < number:
        raise DataError(f"{table.name} has too few rows for {number} folds. Use fewer --folds.")
    return (_split(table, places, fold) for fold in range(number))


def holdout(table: Table, share: float, seed: int) -> Split:
    places, sizes = _deal(table, np.array([share, 1 - share]), seed)
    if not round(share * sizes.sum()):
        raise DataError(f"--holdout {share:g} of {count(sizes.sum(), 'row')} is none. Raise it.")
    return _split(table, places, 0)


def derive_seed(*parts: int) -> int:
    return int(np.random.SeedSequence(parts).generate_state(1)[0])


def _split(table: Table, places: Callable[[Rows], Ints], part: int) -> Split:
    training = table.rows.view(partial(_select, places, part, False))
    return replace(table, rows=training), table.rows.view(partial(_select, places, part, True))


def _select(places: Callable[[Rows], Ints], part: int, inside: bool, rows: Rows) -> Rows:
    chosen: Mask = places(rows) == part
    return rows.select(chosen if inside else ~chosen)


def _deal(table: Table, shares: Floats, seed: int) -> tuple[Callable[[Rows], Ints], Ints]:
    """A function that gives each row its part, and the size of each class."""
    classes = table.labels.modelled
    counts = dict(table.rows.map(partial(_class_counts, len(classes))))
    sizes = np.sum(list(counts.values()), axis=0)
    if small := [name for name, size in zip(classes, sizes, strict=True) if size < 2]:
        raise DataError(
            f"{table.name}: the class {quoted(small)} is too small to validate, as it cannot be "
            "in both the training and the held-out rows. Add rows of it, merge it or remove it."
        )
    if table.group:
        return _deal_groups(table, table.group, shares, seed), sizes
    # Rows are lined up class by class, and within a class block by block.
    firsts = np.cumsum(sizes) - sizes + np.cumsum([0 * sizes, *counts.values()], axis=0)
    return _RowDealer(dict(zip(counts, firsts, strict=False)), shares, seed), sizes


def _class_counts(classes: int, rows: Rows) -> tuple[int, Ints]:
    return rows.index, np.bincount(rows.y, minlength=classes)


@dataclass(frozen=True)
class _RowDealer:
    firsts: dict[int, Ints]  # for each block, the place in line of its first row of each class
    shares: Floats
    seed: int

    def __call__(self, rows: Rows) -> Ints:
        firsts = self.firsts[rows.index]
        shuffled = np.random.default_rng([self.seed, rows.index]).permutation(len(rows))
        order = shuffled[np.argsort(rows.y[shuffled].astype(np.int16), kind="stable")]
        counts = np.bincount(rows.y, minlength=len(firsts))
        place = np.empty(len(rows), np.intp)
        place[order] = np.arange(len(rows)) + np.repeat(firsts - np.cumsum(counts) + counts, counts)
        if self.shares[0] == self.shares[-1]:
            return place % len(self.shares)
        held = np.floor((place + 1) * self.shares[0] + 0.5) > np.floor(place * self.shares[0] + 0.5)
        return np.where(held, 0, 1)


def _deal_groups(table: Table, column: str, shares: Floats, seed: int) -> Callable[[Rows], Ints]:
    """Each group, largest first, goes to the part that most lacks its classes."""
    groups: dict[str, dict[int, int]] = {}
    for (group, label), rows in sorted(table.rows.sum(partial(_group_counts, column)).items()):
        groups.setdefault(group, {})[label] = rows
    if len(groups) < len(shares):
        raise DataError(
            f"{table.name}, column {quote(column)} has {count(len(groups), 'group')}, "
            f"too few to split {len(shares)} ways. Choose another --group, or fewer --folds."
        )
    names = list(groups)
    shuffled = [names[i] for i in np.random.default_rng(seed).permutation(len(names))]
    dealt = [[0.0] * len(table.labels.classes) for _ in shares]
    parts, wanted = {}, shares.tolist()
    # Only a group's order of magnitude ranks it, so that each seed gives other folds.
    ranked = sorted(shuffled, key=lambda name: -sum(groups[name].values()).bit_length())
    for rank, name in enumerate(ranked):
        counts = groups[name].items()
        loads = [sum(n * held[label] for label, n in counts) for held in dealt]
        part = parts[name] = rank if rank < len(shares) else loads.index(min(loads))
        for label, rows in counts:
            dealt[part][label] += rows / wanted[part]
    return partial(_group_parts, column, parts)


def _group_counts(column: str, rows: Rows) -> Counter[tuple[str, int]]:
    text = rows.texts[column]
    keys = [cells.value_key(value) for value in text.values]
    return Counter(zip(map(keys.__getitem__, text.codes.tolist()), rows.y.tolist(), strict=True))


def _group_parts(column: str, parts: dict[str, int], rows: Rows) -> Ints:
    return rows.texts[column].translate(lambda value: parts.get(cells.value_key(value), -1))
