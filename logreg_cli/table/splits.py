"""Splits of a table into training rows and held-out rows: seeded and stratified, or in time."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from logreg_cli.errors import DataError, count, quote, quoted
from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats, Ints, Mask
from logreg_cli.readers import cells
from logreg_cli.table.kinds import CATEGORY
from logreg_cli.table.levels import LEAST_ROWS
from logreg_cli.table.loader import Table
from logreg_cli.table.rows import Rows
from logreg_cli.table.timeline import Split, Timeline
from logreg_cli.table.weights import COUNTS, WeightSums

Assignment = Callable[[Rows, int], Floats]  # how much of each row's weight a part gets

_LARGE_COUNT, _LEAST_TWINS, _COMPARED_COLUMNS = 10, 0.05, 20
_LEAST_TO_SPLIT = 2
_MOST_DRAWN = 10**9  # NumPy's limit for drawing without replacement


def folds(table: Table, number: int, seed: int, every_class: bool = True) -> Iterator[Split]:
    """In time there are fewer, if the moments allow no more.

    Without `every_class`, a class of one row is no error, and is in all training rows.
    """
    if table.order:
        return Timeline(table, table.order).folds(number)
    assignment, sizes = _assign(table, np.full(number, 1 / number), seed)
    if every_class or np.count_nonzero(sizes >= _LEAST_TO_SPLIT) < 2:
        _require_splittable(table, sizes)
    elif sizes.min() < _LEAST_TO_SPLIT:
        assignment = partial(_of_classes, sizes >= _LEAST_TO_SPLIT, assignment)
    if sizes.sum() < number:
        raise DataError(f"{table.name} has too few rows for {number} folds. Use fewer --folds.")
    return (_split(table, assignment, fold) for fold in range(number))


def holdout(table: Table, share: float, seed: int) -> Split:
    if table.order:
        return Timeline(table, table.order).holdout(share)
    assignment, sizes = _assign(table, np.array([share, 1 - share]), seed)
    _require_splittable(table, sizes)
    if not round(share * sizes.sum()):
        raise DataError(f"--holdout {share:g} of {count(sizes.sum(), 'row')} is none. Raise it.")
    return _split(table, assignment, 0)


def keyed_folds(table: Table, number: int, key: Callable[[Rows], np.ndarray]) -> Iterator[Split]:
    """Rows that share a hash stay together."""
    return (_split(table, partial(_keyed_part, number, key), fold) for fold in range(number))


def _keyed_part(number: int, key: Callable[[Rows], np.ndarray], rows: Rows, part: int) -> Floats:
    return rows.weight * (key(rows) % number == part)


def divides_rows(table: Table) -> bool:
    """Whether a random split shares out the people of one row.

    Where counts are large, the same values should occur with several labels. If none do, a row is
    one case of a survey, and a model would recognise it on the other side.
    """
    if table.columns.weight_kind != COUNTS:
        return False
    weights = table.rows.sum(WeightSums.of)
    if table.columns.trials or weights.total < _LARGE_COUNT * weights.rows:
        return True
    categories = [name for name, kind in table.kind_of.items() if kind == CATEGORY]
    twins, sizes = table.rows.sum(
        partial(_twins, tuple(table.notations), categories, len(table.labels.classes))
    )
    return bool(twins >= _LEAST_TWINS * sizes.sum() or sizes.min() < LEAST_ROWS)


def _twins(
    numbers: tuple[str, ...], categories: list[str], classes: int, rows: Rows
) -> tuple[int, Ints]:
    """How many rows have an equal one of another class, and each class's rows."""
    codes = [rows.texts[name].codes for name in categories]
    values = np.nan_to_num(np.vstack([rows.columns(numbers), *codes])[:_COMPARED_COLUMNS])
    order = np.lexsort([rows.y, *values])
    twins = ~np.diff(values[:, order]).any(axis=0) & (np.diff(rows.y[order]) != 0)
    return int(twins.sum()), np.bincount(rows.y, minlength=classes)


def derive_seed(*parts: int) -> int:
    return int(np.random.SeedSequence(parts).generate_state(1)[0])


def _require_splittable(table: Table, sizes: Ints) -> None:
    classes = zip(table.labels.modelled, sizes, strict=True)
    if small := [name for name, size in classes if size < _LEAST_TO_SPLIT]:
        raise DataError(
            f"{table.name}: the class {quoted(small)} is too small to validate, as it cannot be "
            "in both the training and the held-out rows. Add rows of it, merge it or remove it."
        )


def _of_classes(chosen: Mask, assignment: Assignment, rows: Rows, part: int) -> Floats:
    return assignment(rows, part) * chosen[rows.y]


def _split(table: Table, assignment: Assignment, part: int) -> Split:
    training = table.rows.view(partial(_select, assignment, part, False))
    return table.with_rows(training), table.rows.view(partial(_select, assignment, part, True))


def _select(assignment: Assignment, part: int, inside: bool, rows: Rows) -> Rows:
    held = assignment(rows, part)
    return rows.weighted(held if inside else rows.weight - held)


def _assign(table: Table, shares: Floats, seed: int) -> tuple[Assignment, Ints]:
    """The assignment of rows to parts of these shares, and the size of each class."""
    classes, counted = table.labels.modelled, divides_rows(table)
    counts = dict(table.rows.map(partial(_class_counts, len(classes), counted)))
    sizes = np.sum(list(counts.values()), axis=0)
    if table.roles.group:
        return _assign_groups(table, table.roles.group, shares, seed), sizes
    # Rows are lined up class by class, and within a class block by block.
    firsts = np.cumsum(sizes) - sizes + np.cumsum([0 * sizes, *counts.values()], axis=0)
    strata = _Strata(dict(zip(counts, firsts, strict=False)), shares, seed)
    return strata.of_counts if counted else strata.of_rows, sizes


def _people(rows: Rows) -> Ints:
    return np.ceil(np.minimum(rows.weight, 2**40)).astype(np.intp)


def _class_counts(classes: int, counted: bool, rows: Rows) -> tuple[int, Ints]:
    sizes = np.bincount(rows.y, _people(rows) if counted else None, classes)
    return rows.index, sizes.astype(np.intp)


class _Strata(Frozen, frozen=True):
    firsts: dict[int, Ints]  # for each block, the place in line of its first row of each class
    shares: Floats
    seed: int

    def of_rows(self, rows: Rows, part: int) -> Floats:
        firsts = self.firsts[rows.index]
        shuffled = np.random.default_rng([self.seed, rows.index]).permutation(len(rows))
        order = shuffled[np.argsort(rows.y[shuffled].astype(np.int16), kind="stable")]
        counts = np.bincount(rows.y, minlength=len(firsts))
        place = np.empty(len(rows), np.intp)
        place[order] = np.arange(len(rows)) + np.repeat(firsts - np.cumsum(counts) + counts, counts)
        return rows.weight * (self._before(place + 1, part) - self._before(place, part))

    def of_counts(self, rows: Rows, part: int) -> Floats:
        """A row that counts many people is split as they would be with a row each."""
        people, held = _people(rows), np.zeros(len(rows))
        for code in np.unique(rows.y).tolist():
            own, first = rows.y == code, self.firsts[rows.index][code]
            random, left = np.random.default_rng([self.seed, rows.index, code]), people[own]
            last = first + left.sum()
            for earlier in range(part + 1):
                number = self._before(last, earlier) - self._before(first, earlier)
                drawn = left if earlier == len(self.shares) - 1 else _draw(random, left, number)
                left = left - drawn
            held[own] = drawn
        return np.where(held == people, rows.weight, held * (rows.weight / people))

    def _before(self, place: Ints, part: int) -> Ints:
        """How many of the places in line before this one belong to a part."""
        if self.shares[0] == self.shares[-1]:
            return (place - part - 1) // len(self.shares) + 1
        return np.floor(place * self.shares[0] + 0.5).astype(np.intp)


def _draw(random: np.random.Generator, people: Ints, number: Ints) -> Ints:
    """How many of each row's people are among so many drawn from all."""
    if people.sum() < _MOST_DRAWN:
        return random.multivariate_hypergeometric(people, int(number))
    return random.binomial(people, min(1, number / people.sum()))


def _assign_groups(table: Table, column: str, shares: Floats, seed: int) -> Assignment:
    """Each group, largest first, goes to the part that most lacks its classes."""
    spelled = table.rows.sum(partial(_group_counts, column))
    keys = {spelling: cells.value_key(spelling) for spelling, _ in spelled}
    groups: dict[str, dict[int, int]] = {}
    for (spelling, label), rows in sorted(spelled.items(), key=lambda item: item[0][1]):
        own = groups.setdefault(keys[spelling], {})
        own[label] = own.get(label, 0) + rows
    if len(groups) < len(shares):
        raise DataError(
            f"{table.name}, column {quote(column)} has {count(len(groups), 'group')}, "
            f"too few to split {len(shares)} ways. Choose another --group, or fewer --folds."
        )
    names = sorted(groups)
    shuffled = [names[i] for i in np.random.default_rng(seed).permutation(len(names))]
    assigned = [[0.0] * len(table.labels.classes) for _ in shares]
    parts, wanted = {}, shares.tolist()
    # Only a group's order of magnitude ranks it, so that each seed gives other folds.
    ranked = sorted(shuffled, key=lambda name: -sum(groups[name].values()).bit_length())
    for rank, name in enumerate(ranked):
        counts = groups[name].items()
        loads = [sum(n * held[label] for label, n in counts) for held in assigned]
        part = parts[name] = rank if rank < len(shares) else loads.index(min(loads))
        for label, rows in counts:
            assigned[part][label] += rows / wanted[part]
    # By spelling, as every visit to the rows looks each group up again.
    return partial(_group_parts, column, {spelling: parts[key] for spelling, key in keys.items()})


def _group_counts(column: str, rows: Rows) -> Counter[tuple[str, int]]:
    text = rows.texts[column]
    spellings = map(text.values.__getitem__, text.codes.tolist())
    return Counter(zip(spellings, rows.y.tolist(), strict=True))


def _group_parts(column: str, parts: dict[str, int], rows: Rows, part: int) -> Floats:
    own = rows.texts[column].translate(lambda value: parts.get(value, -1))
    return rows.weight * (own == part)
