"""What the terms that have levels share."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.codes import Codes
from logreg_cli.matrix.part import Part
from logreg_cli.readers.piece import Text
from logreg_cli.terms.expression import (
    MISSING_LEVEL,
    UNSEEN,
    Expression,
    Lookup,
    Node,
)
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.term import SavedTerm, Slots, distinct, unquoted


class Categorical(SavedTerm, frozen=True, kw_only=True):
    """A term with a slot for each level, and one more for any that training did not see.

    The missing level is named by the empty text. `reference` is the level that has no
    coefficient. Until the levels are known, True stands for the default one.
    """

    levels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    reference: str | bool = False

    @property
    def stem(self) -> str:
        """What comes before the = in a coefficient's name."""
        return unquoted(self.label)

    def text(self, inputs: Inputs) -> Text:
        """Each row's level, as `find` takes it. The values are in the order to list them in."""
        raise NotImplementedError

    def expression(self) -> Node:
        """The same level for one row, by `shown_as`."""
        raise NotImplementedError

    def find(self, text: str) -> int | None:
        return self.levels.index(text) if text in self.levels else None

    @property
    def is_learned(self) -> bool:
        return bool(self.levels)

    def summarise(self, inputs: Inputs) -> Any:
        text = self.text(inputs)
        weights = np.bincount(text.codes, inputs.rows.weight, len(text.values))
        return dict(zip(text.values, weights.tolist(), strict=True))

    def learned(self, summary: Any) -> Self | None:
        return self.with_levels({level: weight for level, weight in summary.items() if weight})

    def extended(self, summary: Any, earlier: float) -> Self:
        weights = {level: s * earlier for level, s in zip(self.levels, self.shares, strict=True)}
        for level, weight in summary.items():
            if weight:
                weights[level] = weights.get(level, 0) + weight
        return self.with_levels(weights) or self

    def with_levels(self, weights: Mapping[str, float], default: str | None = None) -> Self | None:
        if len(weights) < 2:
            return None
        total = sum(weights.values())
        term = self.changed(
            levels=tuple(weights), shares=tuple(w / total for w in weights.values())
        )
        if self.reference is False:
            return term
        wanted = "" if self.reference == MISSING_LEVEL else self.reference
        code = term.find(wanted) if isinstance(wanted, str) else None
        default = term.levels[0] if default is None else default
        return term.changed(reference=default if code is None else term.levels[code])

    def codes(self, inputs: Inputs) -> Ints:
        known = {level: code for code, level in enumerate(self.levels)}
        return self.text(inputs).translate(lambda level: known.get(level, len(known)))

    def shown_as(self, level: str) -> str:
        return (level or MISSING_LEVEL) if level in self.levels else UNSEEN

    @cached_property
    def level_names(self) -> tuple[str, ...]:
        """For each slot."""
        return tuple(distinct([*(level or MISSING_LEVEL for level in self.levels), UNSEEN]))

    @cached_property
    def slots(self) -> Slots:
        shares, stem = np.array([*self.shares, 0.0]), self.stem
        free = np.array([*(level != self.reference for level in self.levels), False])
        names = [f"{stem}={level}" for level in self.level_names]
        return Slots(names, free, shares, np.sqrt(shares * (1 - shares)), np.ones(len(shares)))

    def encode(self, inputs: Inputs) -> list[Part]:
        return [Codes(self.codes(inputs), len(self.levels) + 1)]

    def completed(self, weights: Floats) -> Floats:
        average = (weights[:, :-1] * self.shares).sum(axis=1, keepdims=True)
        return np.hstack([weights[:, :-1], average])

    def addends(self, weights: Sequence[float], centres: Sequence[float]) -> list[Expression]:
        table = tuple(((name,), w) for name, w in zip(self.level_names, weights, strict=True))
        return [Lookup((self.expression(),), table)]

    def is_sound(self) -> bool:
        whole = len(set(self.levels)) == len(self.levels) == len(self.shares) > 1
        shares = whole and min(self.shares) >= 0 and abs(sum(self.shares) - 1) < 1e-6
        referred = self.reference is False or self.reference in self.levels
        return shares and max(self.shares) <= 1 and referred
