"""Counting a sample of rows into the cells of a profile: in training, on resuming, and later."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats, Ints
from logreg_cli.readers.cells import DATE
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.deciles import bins_of, decile_edges
from logreg_cli.table.rows import Rows
from logreg_cli.table.weights import COUNTS
from logreg_cli.terms.profile import Histograms, Profile, Shares, cell_starts, deflated
from logreg_cli.terms.schema import Schema

# A sample of n rows moves an index of 0.2 by about 0.9 / sqrt(n).
_SAMPLE_CELLS, _SAMPLE_ROWS = 500_000, (1_000, 50_000)
_TRAINING_FACTOR = 2  # training's sample is taken once, and its error is in every comparison
_MOST_INDICES = 200  # sparse rows with more are too sparse for a look at each


class Sample(NamedTuple):
    values: Floats  # (numbers, rows)
    codes: Ints  # (categories, rows)
    weight: Floats
    stands_for: Floats  # how many rows of the table


class _Cells(Frozen, frozen=True):
    schema: Schema
    edges: Floats
    frequencies: bool

    def count(self, sample: Sample) -> Histograms:
        weight, numbers = sample.weight * sample.stands_for, len(self.edges)
        starts = cell_starts(numbers, self.schema.categories)
        cells = np.empty((len(starts) - 1, len(weight)), np.intp)
        np.add(bins_of(sample.values, self.edges), starts[:numbers, None], out=cells[:numbers])
        np.add(sample.codes, starts[numbers:-1, None], out=cells[numbers:])
        if len(weight) and (weight == weight[0]).all():  # which is quicker
            weights = np.bincount(cells.ravel(), minlength=starts[-1]) * weight[0]
        else:
            weights = np.bincount(cells.ravel(), np.tile(weight, len(cells)), starts[-1])
        variance = weight @ (weight - sample.weight + 1 if self.frequencies else weight)
        return Histograms(weights, float(weight.sum()), float(variance))

    def count_both_ways(self, sample: Sample) -> tuple[Histograms, Histograms]:
        """With the rows' weights, and without."""
        weighted = self.count(sample)
        if (sample.weight == 1).all():
            return weighted, weighted
        return weighted, self.count(sample._replace(weight=np.ones(len(sample.weight))))

    def profile(
        self, names: tuple[str, ...], weighted: Histograms, unweighted: Histograms
    ) -> Profile:
        by_row = Shares.of(unweighted) if self.schema.columns.weight_kind else None
        edges = deflated(self.edges, "<f8")
        return Profile(names, edges, Shares.of(weighted), by_row, self.frequencies)


def learn_profile(schema: Schema, rows: Dataset[Rows]) -> Profile:
    names = followed_numbers(schema)
    sample = _sample_of_training(schema, names, rows)
    edges = decile_edges(sample.values, sample.weight * sample.stands_for)
    cells = _Cells(schema, edges, _is_of_frequencies(schema, sample))
    return cells.profile(names, *cells.count_both_ways(sample))


def extend_profile(old: Schema, new: Schema, rows: Dataset[Rows], earlier: Rows) -> Profile | None:
    """The old edges stay. `earlier` is a row like the old ones in the columns that `new` adds."""
    if (profile := old.profile) is None:
        return None
    names = profile.numbers if new.indexed else followed_numbers(new)
    sample, before = _sample_of_training(new, names, rows), _sample(new, names, 1, earlier)
    edges = decile_edges(
        np.hstack([sample.values, before.values]),
        np.r_[sample.weight * sample.stands_for, profile.weighted.total],
    )
    kept = dict(zip(profile.numbers, profile.edge_table, strict=True))
    edges[:] = np.reshape(
        [kept.get(n, own) for n, own in zip(names, edges, strict=True)], edges.shape
    )

    cells = _Cells(new, edges, profile.frequencies)
    constant = np.asarray(cells.count(before).weights)
    weighted, unweighted = cells.count_both_ways(sample)
    carried = partial(_carried_over, old, profile, new, names, constant)
    weighted += carried(profile.weighted)
    unweighted += carried(profile.unweighted or profile.weighted)
    return cells.profile(names, weighted, unweighted)


def count_new(schema: Schema, blocks: int, rows: Rows) -> Histograms:
    """Of one of so many blocks."""
    assert schema.profile
    names = schema.profile.numbers
    sample = _sample(schema, names, _sample_size(schema, names, blocks), rows)
    return _Cells(schema, schema.profile.edge_table, schema.profile.frequencies).count(sample)


def followed_numbers(schema: Schema) -> tuple[str, ...]:
    """Dates always move on, and so are not among them."""
    indices = schema.indexed.names if schema.indexed else []
    return (
        *(number.name for number in schema.numbers if number.notation.kind != DATE),
        *(indices if len(indices) <= _MOST_INDICES else []),
        *dict.fromkeys(bag.column for bag in schema.plan.bags),
    )


def check_profile(schema: Schema) -> None:
    """Raises ValueError if a profile that was read from a file does not fit its schema."""
    if (profile := schema.profile) is None:
        return
    expected = followed_numbers(schema)
    if indexed := schema.indexed:  # it follows none of the indices that --resume has added
        known = set(indexed.names)
        expected = (*(name for name in profile.numbers if name in known), indexed.column)
    if profile.numbers != expected or not profile.is_sound(schema.categories):
        raise ValueError("there is a contradiction in the profile")


def _is_of_frequencies(schema: Schema, sample: Sample) -> bool:
    """Whether there is about a row for each class in each combination of the features' values.

    In other tables of counts a row's people came together, and tell no more than one would.
    """
    if schema.columns.weight_kind != COUNTS or schema.columns.trials:
        return False
    combinations = math.prod(len(np.unique(own)) for own in (*sample.values, *sample.codes))
    rows, classes = len(sample.weight), len(schema.labels.classes)
    return 3 * combinations <= 2 * rows and rows <= 4 * classes * combinations


def _carried_over(
    old: Schema, profile: Profile, new: Schema, names: tuple[str, ...], rest: Floats, saved: Shares
) -> Histograms:
    """In the cells of the new schema. A category's new levels come after its old ones."""
    features = [*profile.numbers, *old.plan.texts]
    cells = np.split(saved.cells, cell_starts(len(profile.numbers), old.categories)[1:])
    known, shares = dict(zip(features, cells, strict=False)), rest.copy()
    spans = np.split(shares, cell_starts(len(names), new.categories)[1:])
    for name, span in zip([*names, *new.plan.texts], spans, strict=False):
        if (own := known.get(name)) is not None:
            span[:] = 0
            span[: len(own) - 1], span[-1] = own[:-1], own[-1]
    return Histograms(shares * saved.total, saved.total, saved.total / saved.rows * saved.total)


def _sample_of_training(schema: Schema, names: tuple[str, ...], rows: Dataset[Rows]) -> Sample:
    if schema.columns.trials:
        rows = rows.view(partial(_rejoined, schema.labels.codes))
    size = _TRAINING_FACTOR * _sample_size(schema, names, len(rows))
    parts = rows.map(partial(_sample, schema, names, size))
    return Sample(*(np.concatenate(own, axis=-1) for own in zip(*parts, strict=True)))


def _rejoined(classes: list[int], rows: Rows) -> Rows:
    """Undoes `Rows.by_outcome`, as new rows of trials are counted whole."""
    seconds = 1 + np.flatnonzero((rows.y[:-1] == classes[0]) & (rows.y[1:] == classes[1]))
    for cells in (*rows.matrix[1:].view(np.int64), *(text.codes for text in rows.texts.values())):
        seconds = seconds[cells[seconds] == cells[seconds - 1]]
    weight = rows.weight.copy()
    weight[seconds - 1] += weight[seconds]
    weight[seconds] = 0
    return rows.weighted(weight)


def _sample_size(schema: Schema, names: tuple[str, ...], blocks: int) -> int:
    """For each block."""
    (least, most), features = _SAMPLE_ROWS, len(names) + len(schema.plan.texts)
    return math.ceil(min(max(least, _SAMPLE_CELLS // max(1, features)), most) / blocks)


def _sample(schema: Schema, names: tuple[str, ...], size: int, rows: Rows) -> Sample:
    """One row at random from each of equal stretches. A fixed step could meet a table's period."""
    step = max(1, len(rows) / size)
    if step > 1:
        places = (np.arange(size) + np.random.default_rng(rows.index).random(size)) * step
        rows = rows.take(np.minimum(places.astype(np.intp), len(rows) - 1))
    inputs, categories = schema.inputs(rows), schema.categories
    codes = np.array([own.codes(inputs) for own in categories], np.intp)
    codes = codes.reshape(len(categories), len(rows))
    return Sample(_values(schema, names, rows), codes, rows.weight, np.full(len(rows), step, float))


def _values(schema: Schema, names: tuple[str, ...], rows: Rows) -> Floats:
    """A bag is measured by its size: its number of words, or its values' absolute sum."""
    if not schema.plan.bags:
        return rows.columns(names)
    from logreg_cli.matrix.sparse import Sparse, with_values

    bags = {asked.column: rows.bags[asked].values for asked in reversed(schema.plan.bags)}
    others, of_bags = names[: -len(bags)], [bags[name] for name in names[-len(bags) :]]
    sizes = [with_values(x, np.abs(x.data)) @ np.ones(x.shape[1]) for x in of_bags]
    if schema.indexed and others:
        position = {name: slot for slot, name in enumerate(schema.indexed.names)}
        (part,) = schema.indexed.encode(schema.inputs(rows))
        assert isinstance(part, Sparse)
        values = part.x[:, [position[name] for name in others]].toarray().T
    else:
        values = rows.columns(others)
    return np.vstack([values, np.where(sizes, sizes, np.nan)])
