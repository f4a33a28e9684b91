"""Counting a sample of rows into the cells of a profile: in training, on resuming, and later."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from logreg_cli.matrix import Floats, Ints
from logreg_cli.readers.cells import DATE
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.deciles import bins_of, decile_edges
from logreg_cli.table.rows import Rows
from logreg_cli.table.weights import COUNTS
from logreg_cli.terms.profile import Histograms, Profile, Shares, cell_starts
from logreg_cli.terms.schema import Schema

if TYPE_CHECKING:
    from logreg_cli.matrix.sparse import Sparse

# A sample of n rows moves an index of 0.2 by about 0.9 / sqrt(n).
_SAMPLE_CELLS, _SAMPLE_ROWS = 1_000_000, (2_000, 50_000)
_MOST_INDICES = 200  # sparse rows with more are too sparse for a look at each


class Sample(NamedTuple):
    values: Floats  # (numbers, rows)
    codes: Ints  # (categories, rows)
    weight: Floats
    stands_for: Floats  # how many rows of the table


def learn_profile(schema: Schema, rows: Dataset[Rows]) -> Profile:
    names = followed_numbers(schema)
    sample = _sample_of_training(schema, names, rows)
    edges = decile_edges(sample.values, sample.weight * sample.stands_for)
    return _profile(schema, names, edges, *_both_ways(schema, edges, sample))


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

    constant = np.asarray(_count(new, edges, before).weights)
    weighted, unweighted = _both_ways(new, edges, sample)
    carried = partial(_carried_over, old, profile, new, names, constant)
    weighted += carried(profile.weighted)
    unweighted += carried(profile.unweighted or profile.weighted)
    return _profile(new, names, edges, weighted, unweighted)


def count_new(schema: Schema, blocks: int, rows: Rows) -> Histograms:
    """Of one of so many blocks."""
    assert schema.profile
    sample = _sample(schema, schema.profile.numbers, blocks, rows)
    return _count(schema, schema.profile.edge_table, sample)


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


def _profile(
    schema: Schema,
    names: tuple[str, ...],
    edges: Floats,
    weighted: Histograms,
    unweighted: Histograms,
) -> Profile:
    by_row = Shares.of(unweighted) if schema.columns.weight_kind else None
    return Profile(names, edges.astype("<f8").tobytes(), Shares.of(weighted), by_row)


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
    parts = rows.map(partial(_sample, schema, names, len(rows)))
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


def _sample(schema: Schema, names: tuple[str, ...], blocks: int, rows: Rows) -> Sample:
    """One row at random from each of equal stretches. A fixed step could meet a table's period."""
    least, most = _SAMPLE_ROWS
    wanted = min(max(least, _SAMPLE_CELLS // max(1, len(names) + len(schema.plan.texts))), most)
    size, stands_for = -(-wanted // blocks), np.ones(len(rows))
    if size < len(rows):
        bounds = np.arange(size + 1) * len(rows) // size
        rows = rows.take(np.random.default_rng(rows.index).integers(bounds[:-1], bounds[1:]))
        stands_for = np.diff(bounds).astype(float)
    inputs, categories = schema.inputs(rows), schema.categories
    codes = np.array([own.codes(inputs) for own in categories], np.intp)
    codes = codes.reshape(len(categories), len(rows))
    return Sample(_values(schema, names, rows), codes, rows.weight, stands_for)


def _values(schema: Schema, names: tuple[str, ...], rows: Rows) -> Floats:
    """A bag is measured by its size: its number of words, or its values' absolute sum."""
    if not schema.plan.bags:
        return rows.columns(names)
    bags = {asked.column: rows.bags[asked] for asked in reversed(schema.plan.bags)}
    sizes = [abs(bags[name].values) @ np.ones(len(bags[name].keys)) for name in names[-len(bags) :]]
    others = names[: -len(bags)]
    if schema.indexed and others:
        position = {name: slot for slot, name in enumerate(schema.indexed.names)}
        (part,) = schema.indexed.encode(schema.inputs(rows))
        values = cast("Sparse", part).x[:, [position[name] for name in others]].toarray().T
    else:
        values = rows.columns(others)
    return np.vstack([values, np.where(sizes, sizes, np.nan)])


def _both_ways(schema: Schema, edges: Floats, sample: Sample) -> tuple[Histograms, Histograms]:
    """With the rows' weights, and without."""
    weighted = _count(schema, edges, sample)
    if (sample.weight == 1).all():
        return weighted, weighted
    return weighted, _count(schema, edges, sample._replace(weight=np.ones(len(sample.weight))))


def _count(schema: Schema, edges: Floats, sample: Sample) -> Histograms:
    weight, numbers = sample.weight * sample.stands_for, len(edges)
    starts = cell_starts(numbers, schema.categories)
    cells = np.empty((len(starts) - 1, len(weight)), np.intp)
    np.add(bins_of(sample.values, edges), starts[:numbers, None], out=cells[:numbers])
    np.add(sample.codes, starts[numbers:-1, None], out=cells[numbers:])
    weights = np.bincount(cells.ravel(), np.tile(weight, len(cells)), starts[-1])
    variance = weight @ weight
    # In a table of frequencies each person was drawn alone. Where a row has a measurement of its
    # own, its people came together.
    if schema.columns.weight_kind == COUNTS and np.isinf(edges[:, -1]).all():
        variance = weight @ (weight - sample.weight + 1)
    return Histograms(weights, float(weight.sum()), float(variance))
