"""Learning a schema from training rows: fills, means, deviations and levels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import DataError, UsageError, listing, quote
from logreg_cli.matrix.block import Floats, Ints
from logreg_cli.options.settings import Settings
from logreg_cli.readers import cells
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.labels import group_spellings, sort_values
from logreg_cli.table.loader import Table
from logreg_cli.table.rows import Rows
from logreg_cli.terms.impute import Weighted, learn_imputer
from logreg_cli.terms.schema import Category, Indicator, Number, Schema

CONSTANT, EMPTY = "constant", "empty"


@dataclass(frozen=True)
class Moments:
    """Of each column's values that are not missing."""

    weight: Floats
    mean: Floats
    squares: Floats  # of deviations from the mean
    low: Floats
    high: Floats
    missing: Floats

    @classmethod
    def of(cls, block: Weighted, complete: bool = True) -> "Moments":
        x, weight = block
        gaps = None if complete else np.isnan(x)
        total = np.full(len(x), weight.sum()) if gaps is None else ~gaps @ weight
        mean = (x if gaps is None else np.where(gaps, 0, x)) @ weight / np.where(total, total, 1)
        deviations = x - mean[:, None]
        if gaps is not None:
            deviations[gaps] = 0
        return cls(
            total,
            mean,
            np.square(deviations, out=deviations) @ weight,
            (np.minimum if complete else np.fmin).reduce(x, axis=1, initial=np.inf),
            (np.maximum if complete else np.fmax).reduce(x, axis=1, initial=-np.inf),
            np.zeros(len(x)) if gaps is None else gaps.sum(axis=1),
        )

    def __add__(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        share, shift = other.weight / np.where(weight, weight, 1), other.mean - self.mean
        return Moments(
            weight,
            self.mean + share * shift,
            self.squares + other.squares + self.weight * share * shift**2,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.missing + other.missing,
        )

    @property
    def deviation(self) -> Floats:
        spread = np.maximum(self.high - self.low, 0)
        deviation = np.sqrt(self.squares / np.where(self.weight, self.weight, 1))
        # Squares are not quite 0 for a constant, and underflow or overflow for extreme values.
        return np.where((deviation > 0) & (deviation <= spread), deviation, spread)


class Census(NamedTuple):
    rows: int
    class_weights: Floats


def count_rows(classes: int, rows: Rows) -> Census:
    return Census(len(rows), np.bincount(rows.y, rows.weight, classes).astype(float))


def learn_schema(table: Table, settings: Settings) -> tuple[Schema, Census]:
    """Labels are counted for the caller, and play no part in the schema."""
    census, moments, spellings = table.rows.sum(partial(_summarise, table.without_rows()))
    if not census.rows:
        raise DataError(f"{table.name} has no complete rows. Use another --impute than drop.")
    total = float(census.class_weights.sum())
    numbers, indicators, left_out = _numbers(table, moments, total, settings)
    categories: list[Category] = []
    for name in table.categories:
        # With no intercept to stand for a reference level, the first category keeps them all.
        reference = not settings.penalised and (settings.intercept or bool(categories))
        category = _category(table, name, spellings[name], reference)
        if len(category.levels) > 1:
            categories.append(category)
        else:
            left_out[name] = CONSTANT if category.levels[0] else EMPTY
    columns = replace(table.columns, left_out=table.columns.left_out | left_out)
    if not numbers and not categories:
        reasons = [f"{quote(name)} ({reason})" for name, reason in columns.left_out.items()]
        raise DataError(
            f"{table.name} has no usable feature columns"
            + (f": left out {listing(reasons)}." if reasons else ". Check --delimiter.")
        )
    schema = _within_limit(
        Schema(table.labels, columns, settings.intercept, numbers, indicators, tuple(categories))
    )
    if settings.imputation in ("similar", "model") and numbers:
        schema = _with_imputer(schema, table.rows, settings.imputation, max(census.rows, total))
    if any(number.missing for number in numbers):
        schema = _measured_after_filling(schema, table.rows)
    return schema, census


def _summarise(table: Table, rows: Rows) -> tuple[Census, Moments, dict[str, Counter[str]]]:
    return (
        count_rows(len(table.labels.classes), rows),
        Moments.of((rows.columns(table.numbers), rows.weight), rows.complete),
        _spellings(table.categories, rows),
    )


def _numbers(
    table: Table, moments: Moments, total: float, settings: Settings
) -> tuple[tuple[Number, ...], tuple[Indicator, ...], dict[str, str]]:
    numbers, indicators, left_out = [], [], {}
    facts = moments.weight, moments.mean, moments.deviation, moments.low, moments.high
    columns = zip(table.numbers, np.transpose([*facts, moments.missing]).tolist(), strict=True)
    for name, (weight, mean, deviation, low, high, missing) in columns:
        mean = min(max(mean, low), high)
        fill = (settings.fill or 0.0) if settings.imputation == "constant" else mean
        flagged = missing and settings.missing_indicator
        varies = low < high or flagged or (missing and fill != low)
        # With no intercept, a column of ones is the user's own.
        if not weight or not (varies or (low and not settings.intercept)):
            left_out[name] = CONSTANT if weight else EMPTY
            continue
        boolean = name in table.booleans
        numbers.append(Number(name, boolean, mean, deviation, low, high, fill, int(missing)))
        if flagged:
            indicators.append(Indicator(name, max(0.0, 1 - weight / total)))
    return tuple(numbers), tuple(indicators), left_out


def _category(table: Table, name: str, spellings: Counter[str], reference: bool) -> Category:
    as_typed, na = name in table.as_typed, frozenset(table.columns.na)
    groups = group_spellings(spellings, lambda text: cells.level_key(text, as_typed, na))
    weights = {level if key else "": weight for key, (level, weight) in groups.items()}
    levels = sort_values(filter(None, weights)) + [""] * ("" in weights)
    total = sum(weights.values())
    shares = tuple(weights[level] / total for level in levels)
    return Category(name, as_typed, reference, tuple(levels), shares)


def with_more_levels(schema: Schema, rows: Dataset[Rows], earlier: float) -> tuple[Schema, Ints]:
    """The schema with these rows' levels added to those of rows that weighed `earlier`.

    Also each slot's former slot, which for a new level is that of unseen ones.
    """
    spellings = rows.sum(partial(_spellings, schema.plan.texts))
    categories, origins = [], list(range(schema.dense))
    for old, span in schema.category_spans():
        weights = dict(zip(old.levels, np.multiply(old.shares, earlier), strict=True))
        key_of = partial(cells.level_key, as_typed=old.as_typed, na=schema.plan.na)
        for key, (level, weight) in sorted(group_spellings(spellings[old.name], key_of).items()):
            name = old.levels[old.codes[key]] if key in old.codes else level if key else ""
            weights[name] = weights.get(name, 0) + weight
        shares = np.array(list(weights.values())) / sum(weights.values())
        categories.append(replace(old, levels=tuple(weights), shares=tuple(shares.tolist())))
        origins += np.minimum(span.start + np.arange(len(weights) + 1), span.stop - 1).tolist()
    return _within_limit(replace(schema, categories=tuple(categories))), np.array(origins)


def _spellings(names: Sequence[str], rows: Rows) -> dict[str, Counter[str]]:
    return {name: rows.texts[name].totals(rows.weight) for name in names}


def _within_limit(schema: Schema) -> Schema:
    if np.prod(schema.shape) > limits.WEIGHTS:
        raise DataError(
            f"The model needs {np.prod(schema.shape):,} weights, and the limit is "
            f"{limits.WEIGHTS:,}. Train with the widest categories left out (--ignore)."
        )
    return schema


def _with_imputer(schema: Schema, rows: Dataset[Rows], method: str, count: float) -> Schema:
    if len(schema.numbers) > limits.IMPUTED_COLUMNS:
        raise UsageError(
            f"--impute {method} is limited to {limits.IMPUTED_COLUMNS:,} number columns, and "
            f"there are {len(schema.numbers):,}. Use --impute mean."
        )
    means, deviations = np.transpose([(n.mean, n.deviation or 1.0) for n in schema.numbers])
    numbers = rows.view(partial(_weighted, schema.plan.numbers))
    return replace(schema, imputer=learn_imputer(method, numbers, means, deviations, count))


def _weighted(names: tuple[str, ...], rows: Rows) -> Weighted:
    return rows.columns(names), rows.weight


def _measured_after_filling(schema: Schema, rows: Dataset[Rows]) -> Schema:
    filled = rows.sum(partial(_filled_moments, schema))
    measured = zip(schema.numbers, filled.mean.tolist(), filled.deviation.tolist(), strict=True)
    numbers = tuple(
        replace(number, mean=mean if deviation else number.mean, deviation=deviation)
        for number, mean, deviation in measured
    )
    return replace(schema, numbers=numbers)


def _filled_moments(schema: Schema, rows: Rows) -> Moments:
    return Moments.of((schema.filled(rows), rows.weight))
