"""A column whose values are levels."""

from collections import Counter
from functools import cached_property
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np

from logreg_cli import limits
from logreg_cli.matrix import Ints
from logreg_cli.readers.cells import Levels
from logreg_cli.readers.piece import Text
from logreg_cli.table.levels import (
    LEAST_ROWS,
    RARE,
    group_spellings,
    least_rows,
    natural_order,
    sort_values,
)
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.expression import Level, Node
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.syntax import written


class Spellings(NamedTuple):
    weights: Counter[str]
    people: Counter[str]


class Category(Categorical, frozen=True, tag="category"):
    """Levels of fewer than `min_count` rows are pooled as `RARE`, which takes unseen ones too."""

    column: str
    as_typed: bool = False
    min_count: int | None = None

    @property
    def label(self) -> str:
        return written(self.column)

    @property
    def reads(self) -> tuple[str, ...]:
        return (self.column,)

    def text(self, inputs: Inputs) -> Text:
        return inputs.rows.texts[self.column]

    def summarise(self, inputs: Inputs) -> Spellings:
        text, weight, people = inputs.rows.texts[self.column], inputs.rows.weight, inputs.people
        weights = text.totals(weight)
        alike = np.array_equal(weight, people)
        return Spellings(weights, weights.copy() if alike else text.totals(people))

    def learned(self, summary: Spellings) -> Self | None:
        weights, least = self._levels_of(summary, self.min_count or (1 if self.as_typed else None))
        named = [level for level in weights if level not in ("", RARE)]
        order = natural_order(named) + [level for level in (RARE, "") if level in weights]
        term = self.changed(min_count=int(least)) if RARE in weights and least > 1 else self
        if not named and RARE in weights:
            return None
        default = sort_values(named)[0] if named and self.reference is not False else None
        return term.with_levels({level: weights[level] for level in order}, default)

    def extended(self, summary: Spellings, earlier: float) -> Self:
        known = {text: self.find(text) for text in summary.weights}
        unknown = [text for text, code in known.items() if code is None]
        novel = Spellings(*(Counter({text: own[text] for text in unknown}) for own in summary))
        weights, _ = self._levels_of(novel, self.min_count or (1 if self.as_typed else None))
        weights = dict(sorted(weights.items()))
        for text, code in known.items():
            if code is not None:
                weights[self.levels[code]] = (
                    weights.get(self.levels[code], 0) + summary.weights[text]
                )
        return super().extended(weights, earlier)

    def _levels_of(
        self, summary: Spellings, min_count: int | None
    ) -> tuple[dict[str, float], float]:
        """Each level's weight, with the rare ones pooled, and the rows that a level needed."""
        groups = group_spellings(summary.people, self.as_typed)
        people = {level: sum(map(summary.people.__getitem__, own)) for level, own in groups.items()}
        if min_count is None and RARE in people:  # the loader has pooled a very long list already
            min_count = LEAST_ROWS
        least = least_rows([size for level, size in people.items() if level], min_count)
        weights: dict[str, float] = {}
        for level, own in groups.items():
            name = RARE if level and least > 1 and people[level] < least else level
            weights[name] = weights.get(name, 0) + sum(map(summary.weights.__getitem__, own))
        return weights, least

    def find(self, text: str) -> int | None:
        return self._levels.find(text)

    @cached_property
    def _levels(self) -> Levels:
        return Levels(self.levels, self.as_typed)

    @cached_property
    def _usual_spellings(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @property
    def _other(self) -> int:
        return self._usual_spellings.get(RARE, len(self.levels))

    def codes(self, inputs: Inputs) -> Ints:
        text, known = inputs.rows.texts[self.column], self._usual_spellings
        codes = np.fromiter(map(known.get, text.values, repeat(-1)), np.intp)
        for position in np.flatnonzero(codes < 0).tolist():
            code = self.find(text.values[position])
            codes[position] = code = self._other if code is None else code
            if len(known) < limits.LEVELS:  # a pooled level is otherwise sought anew in each block
                known[text.values[position]] = code
        return codes.take(text.codes)

    def expression(self) -> Node:
        names = (*self.level_names[:-1], self.level_names[self._other])
        return Level(self.column, self.levels, self.as_typed, names)
