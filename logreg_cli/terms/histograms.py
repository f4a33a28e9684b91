"""Counting a sample of rows into the cells of a profile: in training, on resuming, and later."""

import math
from functools import partial
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.draws import uniform_draws
from logreg_cli.readers.cells import DATE
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.deciles import BINS, Quantiles, bins_of, deciles
from logreg_cli.table.rows import Rows
from logreg_cli.table.weights import COUNTS
from logreg_cli.terms.profile import Histograms, Profile, Shares, cell_starts, deflated
from logreg_cli.terms.schema import Schema

# A sample of n rows moves an index of 0.2 by about 0.9 / sqrt(n).
_SAMPLE_CELLS, _SAMPLE_ROWS = 500_000, (1_000, 50_000)
_TRAINING_FACTOR = 2  # training's sample is taken once, and its error is in every comparison
# Edges need only be near the deciles, as the shares between them are counted afterwards.
_RANKED_ROWS, _POINTS = 10_000, 2_000
_LEAST_RANKED = 8  # in a block, so that no quantile is one row in all columns
_MOST_INDICES = 200  # sparse rows with more are too sparse for a look at each


class _Drawn(NamedTuple):
    """Some of a block's rows. They stay where the block is: only quantiles and counts leave."""

    values: Floats  # (numbers, rows)
    codes: Ints  # (categories, rows)
    weight: Floats
    stands_for: float  # how many rows of the table each one does


class _Cells(Frozen, frozen=True):
    schema: Schema
    edges: Floats
    frequencies: bool

    def count(self, drawn: _Drawn, of_numbers: Ints | None = None) -> Histograms:
        """`of_numbers` has the rows in each number's bins, where the caller knows them."""
        weight = drawn.weight * drawn.stands_for
        if not len(weight):
            return Histograms()
        each = None if (weight == weight[0]).all() else weight  # equal rows are counted quicker
        if of_numbers is None:
            of_numbers = _tally(bins_of(drawn.values, self.edges), each)
        slots = (len(own.levels) + 1 for own in self.schema.categories)
        of_levels = map(np.bincount, drawn.codes, repeat(each), slots)
        weights = np.concatenate([of_numbers.ravel(), *of_levels], dtype=float)
        if each is None:
            weights *= weight[0]
        variance = weight @ (weight - drawn.weight + 1 if self.frequencies else weight)
        return Histograms(weights, float(weight.sum()), float(variance))

    def count_both_ways(
        self, drawn: _Drawn, of_numbers: Ints | None = None
    ) -> tuple[Histograms, Histograms]:
        """With the rows' weights, and without."""
        weighted = self.count(drawn, of_numbers)
        if (drawn.weight == 1).all():
            return weighted, weighted
        return weighted, self.count(drawn._replace(weight=np.ones(len(drawn.weight))), of_numbers)

    def profile(
        self, names: tuple[str, ...], weighted: Histograms, unweighted: Histograms
    ) -> Profile:
        by_row = Shares.of(unweighted) if self.schema.columns.weight_kind else None
        edges = deflated(self.edges, "<f8")
        return Profile(names, edges, Shares.of(weighted), by_row, self.frequencies)


def learn_profile(schema: Schema, rows: Dataset[Rows]) -> Profile:
    """One visit finds the edges, and another counts. A lone block needs just one."""
    names, rows = followed_numbers(schema), _whole_trials(schema, rows)
    frequencies = _is_of_frequencies(schema, names, rows)
    drawn = _training_draws(schema, names, rows)
    if len(rows) == 1:
        return drawn.sum(partial(_profile_of_block, schema, names, frequencies))
    cells = _Cells(schema, deciles(*_quantiles(schema, names, rows)).edges, frequencies)
    return cells.profile(names, *drawn.sum(cells.count_both_ways))


def extend_profile(old: Schema, new: Schema, rows: Dataset[Rows], earlier: Rows) -> Profile | None:
    """The old edges stay. `earlier` is a row like the old ones in the columns that `new` adds."""
    if (profile := old.profile) is None:
        return None
    names = profile.numbers if new.indexed else followed_numbers(new)
    rows, before = _whole_trials(new, rows), _draw(new, names, 1, earlier)
    as_before = Quantiles(before.values, np.array([profile.weighted.total]))
    edges = deciles(*Quantiles.joined([_quantiles(new, names, rows), as_before])).edges
    kept = dict(zip(profile.numbers, profile.edge_table, strict=True))
    edges[:] = np.reshape(
        [kept.get(n, own) for n, own in zip(names, edges, strict=True)], edges.shape
    )

    cells = _Cells(new, edges, profile.frequencies)
    constant = np.asarray(cells.count(before).weights)
    weighted, unweighted = _training_draws(new, names, rows).sum(cells.count_both_ways)
    carried = partial(_carried_over, old, profile, new, names, constant)
    weighted += carried(profile.weighted)
    unweighted += carried(profile.unweighted or profile.weighted)
    return cells.profile(names, weighted, unweighted)


def count_new(schema: Schema, blocks: int, rows: Rows) -> Histograms:
    """Of one of so many blocks."""
    assert schema.profile
    names = schema.profile.numbers
    drawn = _draw(schema, names, math.ceil(_sample_rows(schema, names) / blocks), rows)
    return _Cells(schema, schema.profile.edge_table, schema.profile.frequencies).count(drawn)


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


def _profile_of_block(
    schema: Schema, names: tuple[str, ...], frequencies: bool, drawn: _Drawn
) -> Profile:
    edges, counts = deciles(drawn.values, drawn.weight * drawn.stands_for)
    cells = _Cells(schema, edges, frequencies)
    return cells.profile(names, *cells.count_both_ways(drawn, counts))


def _quantiles(schema: Schema, names: tuple[str, ...], rows: Dataset[Rows]) -> Quantiles:
    wanted = min(_sample_rows(schema, names), _RANKED_ROWS)
    size = max(math.ceil(wanted / len(rows)), _LEAST_RANKED)
    points = min(wanted / 2, _POINTS) / len(rows)
    return Quantiles.joined(rows.sum(partial(_quantiles_of_block, schema, names, size, points)))


def _quantiles_of_block(
    schema: Schema, names: tuple[str, ...], size: int, points: float, rows: Rows
) -> list[Quantiles]:
    drawn = _draw(schema, names, size, rows)
    weight = drawn.weight * drawn.stands_for
    return [Quantiles.of(drawn.values, weight, weight.sum() / points, rows.index)]


def _tally(bins: np.ndarray, weight: Floats | None) -> Ints:
    """The rows, or their weight, in each bin of each number in turn."""
    cells = bins + BINS * np.arange(len(bins))[:, None]
    weights = None if weight is None else np.tile(weight, len(bins))
    return np.bincount(cells.ravel(), weights, BINS * len(bins))


def _is_of_frequencies(schema: Schema, names: tuple[str, ...], rows: Dataset[Rows]) -> bool:
    """Whether there is about a row for each class in each combination of the features' values.

    In other tables of counts a row's people came together, and tell no more than one would.
    """
    if schema.columns.weight_kind != COUNTS or schema.columns.trials:
        return False
    most = _TRAINING_FACTOR * (_sample_rows(schema, names) + len(rows))
    size, values = _training_draws(schema, names, rows).sum(partial(_distinct_values, most))
    combinations = math.prod(len(np.unique(np.concatenate(own))) for own in values.values())
    classes = len(schema.labels.classes)
    return 3 * combinations <= 2 * size and size <= 4 * classes * combinations


def _distinct_values(most: int, drawn: _Drawn) -> tuple[int, dict[int, list[np.ndarray]]]:
    """By feature, until they make more than `most` combinations, which settles the matter."""
    found, combinations = {}, 1
    for feature, own in enumerate(chain(drawn.values, drawn.codes)):
        found[feature] = [values := np.unique(own)]
        if (combinations := combinations * len(values)) > most:
            break
    return len(drawn.weight), found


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


def _training_draws(schema: Schema, names: tuple[str, ...], rows: Dataset[Rows]) -> Dataset[_Drawn]:
    size = _TRAINING_FACTOR * math.ceil(_sample_rows(schema, names) / len(rows))
    return rows.view(partial(_draw, schema, names, size))


def _whole_trials(schema: Schema, rows: Dataset[Rows]) -> Dataset[Rows]:
    return rows.view(partial(_rejoined, schema.labels.codes)) if schema.columns.trials else rows


def _rejoined(classes: list[int], rows: Rows) -> Rows:
    """Undoes `Rows.by_outcome`, as new rows of trials are counted whole."""
    seconds = 1 + np.flatnonzero((rows.y[:-1] == classes[0]) & (rows.y[1:] == classes[1]))
    for cells in (*rows.matrix[1:].view(np.int64), *(text.codes for text in rows.texts.values())):
        seconds = seconds[cells[seconds] == cells[seconds - 1]]
    weight = rows.weight.copy()
    weight[seconds - 1] += weight[seconds]
    weight[seconds] = 0
    return rows.weighted(weight)


def _sample_rows(schema: Schema, names: tuple[str, ...]) -> int:
    (least, most), features = _SAMPLE_ROWS, len(names) + len(schema.plan.texts)
    return min(max(least, _SAMPLE_CELLS // max(1, features)), most)


def _draw(schema: Schema, names: tuple[str, ...], size: int, rows: Rows) -> _Drawn:
    """One row at random from each of equal stretches. A fixed step could meet a table's period."""
    step = max(1, len(rows) / size)
    if step > 1:
        places = (np.arange(size) + uniform_draws(rows.index, size)) * step
        rows = rows.take(np.minimum(places.astype(np.intp), len(rows) - 1))
    inputs, categories = schema.inputs(rows), schema.categories
    codes = np.array([own.codes(inputs) for own in categories], np.intp)
    codes = codes.reshape(len(categories), len(rows))
    return _Drawn(_values(schema, names, rows), codes, rows.weight, step)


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
