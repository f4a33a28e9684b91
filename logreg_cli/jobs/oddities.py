"""What new rows hold that a model's training did not cover."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from logreg_cli.errors import DataError, count, quote, quoted
from logreg_cli.readers.piece import PAIRS
from logreg_cli.runtime.dataset import merge
from logreg_cli.table.levels import means_missing
from logreg_cli.table.reading import Fault, Reading
from logreg_cli.table.weights import WeightSums
from logreg_cli.terms.expression import MISSING_LEVEL
from logreg_cli.terms.profile import Histograms
from logreg_cli.terms.schema import Schema

_NAMED_LEVELS = 5
_CHANCE = 0.01  # a column is blank by more than chance if so many gaps were less likely than this
_EMPTY_TEXTS = 0.9  # their share in training is not kept, and most comment fields stay empty
_REMEDY = "Correct it, or leave out --strict to score it anyway."


@dataclass
class Oddities:
    rows: int = 0
    blank_lines: int = 0
    unlabelled: int = 0
    dotted: int = 0
    weights: WeightSums = WeightSums(0, 0, 0, 0.0)
    unseen: Counter[str] = field(default_factory=Counter)  # rows, by the stem of their term
    unseen_levels: Counter[tuple[str, str]] = field(default_factory=Counter)  # a few of each
    skipped: int = 0  # values at an index that training never saw
    at_zero: int = 0  # those of them at index 0
    far: Counter[str] = field(default_factory=Counter)
    gaps: Counter[str] = field(default_factory=Counter)  # rows, of blocks with nothing else
    matched: Counter[tuple[str, str]] = field(default_factory=Counter)
    histograms: Histograms = field(default_factory=Histograms)  # with the rows of no label

    def __add__(self, other: "Oddities") -> "Oddities":
        own = (v.copy() if isinstance(v, Counter) else v for v in vars(self).values())
        return Oddities(*merge(tuple(own), tuple(vars(other).values())))

    def notes(self, schema: Schema) -> list[str]:
        notes = []
        if 0 < self.unlabelled < self.rows:
            notes.append(f"Dropped {count(self.unlabelled, 'row')} with no label.")
        if self.dotted:
            notes.append(f"Read {count(self.dotted, 'label')} without the dot at the end.")
        for stem, rows in sorted(self.unseen.items()):
            levels = sorted(level for own, level in self.unseen_levels if own == stem)
            notes.append(
                f"Column {quote(stem)}: {count(rows, 'row')} with an unseen level "
                f"({quoted(levels, _NAMED_LEVELS)}) got the column's average effect."
            )
        if self.skipped:
            notes.append(
                f"Skipped {count(self.skipped, 'value')} at indices that training never saw."
            )
        if self.at_zero:
            notes.append(
                "These rows use index 0, and training did not. If its file counted from 1, every "
                "value here meets the wrong coefficient: number both alike."
            )
        for number in schema.numbers if self.far else ():
            if rows := self.far[number.name]:
                notes.append(
                    f"Column {quote(number.name)}: {count(rows, 'value')} far outside the training "
                    f"range, {number.low:g} to {number.high:g}."
                )
        return notes

    def blank_columns(self, schema: Schema, fitted_rows: float) -> list[str]:
        if not self.gaps:
            return []
        usual = {number.name: number.missing / fitted_rows for number in schema.numbers}
        usual |= {bag.column: _EMPTY_TEXTS for bag in schema.plan.bags}
        for category in schema.categories:
            gap = category.find("")
            had_gaps = gap is not None and means_missing(category.levels[gap], category.levels)
            usual[category.column] = category.shares[gap or 0] if had_gaps else 0
        # A column that had no gaps in so many rows may yet have one in so many.
        chances = {
            name: min(1, share + 1 / fitted_rows) ** self.rows for name, share in usual.items()
        }
        return [name for name in usual if self.gaps[name] == self.rows and chances[name] < _CHANCE]


def find_novelties(schema: Schema, reading: Reading) -> tuple[Oddities, list[Fault]]:
    """Also the first unseen level or far value of each column."""
    rows, faults = reading.rows, []
    found = Oddities(len(rows), reading.blank_lines, matched=Counter(reading.matched))

    def note(row: int, column: str, value: str, complaint: str) -> None:
        faults.append(
            Fault(rows.index, int(reading.lines[row]), column, value, f"{complaint} {_REMEDY}")
        )

    inputs = schema.inputs(rows)
    for term in schema.categorical:
        if len(unseen := np.flatnonzero(term.codes(inputs) == len(term.levels))):
            text = term.text(inputs)
            codes = list(dict.fromkeys(text.codes[unseen].tolist()))[:_NAMED_LEVELS]
            levels = [text.values[code].strip() or MISSING_LEVEL for code in codes]
            found.unseen[term.stem] = len(unseen)
            found.unseen_levels.update((term.stem, level) for level in levels)
            note(unseen[0], term.stem, levels[0], "is a level that was not seen in training.")

    if schema.indexed:
        places, indices = schema.indexed.unseen(inputs)
        if schema.indexed.width and 0 in indices:
            raise DataError(
                "These rows count their indices from 0, but the model numbers its matrix's columns "
                "from 1. Write the file with zero_based=False, or pass a matrix."
            )
        if len(places):
            found.skipped, found.at_zero = len(places), int(np.count_nonzero(indices == 0))
            note(places[0], PAIRS, str(indices[0]), "is an index that was not seen in training.")

    numbers, (low, high) = rows.columns(schema.plan.numbers), schema.usual_range
    lowest = np.fmin.reduce(numbers, axis=1, initial=np.inf)
    highest = np.fmax.reduce(numbers, axis=1, initial=-np.inf)
    for column in np.flatnonzero((lowest < low) | (highest > high)):
        values, number = numbers[column], schema.numbers[column]
        far = np.flatnonzero((values < low[column]) | (values > high[column]))
        found.far[number.name] = len(far)
        complaint = f"is far outside the training range, {number.low:g} to {number.high:g}."
        note(far[0], number.name, f"{values[far[0]]:.15g}", complaint)

    blank = [schema.numbers[column].name for column in np.flatnonzero(lowest > highest)]
    blank += [
        category.column
        for category in schema.categories
        if all(means_missing(text, category.levels) for text in rows.texts[category.column].values)
    ]
    blank += {bag.column for bag in schema.plan.bags if not rows.bags[bag].values.nnz}
    found.gaps.update(dict.fromkeys(blank, len(rows)))
    return found, faults
