"""The words of a text, or its runs of characters, as tf-idf of unit length."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from logreg_cli import limits
from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.part import Part
from logreg_cli.matrix.sparse import Sparse, compressed, rows_times, with_values
from logreg_cli.readers.piece import BagOf
from logreg_cli.readers.words import CHARS, WORDS
from logreg_cli.table.bags import Keys, keys_of
from logreg_cli.table.kinds import FREE_TEXT
from logreg_cli.table.levels import RARE
from logreg_cli.terms.expression import Expression, TextScore
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.sparse import SparseTerm, packed, power_sums
from logreg_cli.terms.syntax import Call, written
from logreg_cli.terms.tally import Tally, ceiling_of_rest, find

_LENGTHS = {WORDS: (1, 1, 5), CHARS: (5, 2, 8)}  # of the longest run: its default, least and most
_CANDIDATES_PER_WORD = 4


class Counts(NamedTuple):
    rows: Tally  # how many hold each key
    total: float  # of those figures
    texts: float


class Details(Frozen, frozen=True):
    names: np.ndarray  # by slot, and empty for a word that these rows lack
    sums: Floats
    weight: float

    def __add__(self, other: "Details") -> "Details":
        names = np.where(self.names.astype(bool), self.names, other.names)
        return Details(names, self.sums + other.sums, self.weight + other.weight)


class Words(SparseTerm, frozen=True, tag="words"):
    """The last slot, `RARE`, counts all words that are not in the vocabulary.

    One visit counts keys, a second counts again if there were too many to count exactly, and the
    last finds how the chosen ones are spelled.
    """

    unit: str = WORDS
    longest: int = 1
    min_count: int | None = None
    texts: int = 0  # in training
    vocabulary: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()  # of those texts, how many hold each word
    candidates: bytes = b""  # sorted keys, until the vocabulary is known
    takes: ClassVar[str] = FREE_TEXT

    @classmethod
    def written(cls, call: Call, argument: str) -> "Words":
        longest = call.whole_number(*_LENGTHS[call.function])
        return cls(call.function, longest, column=argument)

    @property
    def label(self) -> str:
        length = "" if self.longest == _LENGTHS[self.unit][0] else f", {self.longest}"
        return f"{self.unit}({written(self.column)}{length})"

    @property
    def bags(self) -> tuple[BagOf]:
        return (BagOf(self.column, self.unit, self.longest),)

    @property
    def names(self) -> list[str]:
        stem = self.column if self.unit == WORDS else f"{self.unit}({self.column})"
        return [f"{stem}={word}" for word in (*self.vocabulary, RARE)]

    @property
    def is_learned(self) -> bool:
        return bool(self.vocabulary)

    def summarise(self, inputs: Inputs) -> Counts | Details:
        bag, weight = self.bag(inputs), inputs.rows.weight
        if self.rows:
            slots, names = self._slots_of(bag.keys), np.full(len(self.rows), "", object)
            names[slots[slots >= 0]] = bag.names(np.flatnonzero(slots >= 0))
            return Details(names, power_sums(self.encode(inputs)[0], weight), weight.sum())
        rows = Sparse(with_values(bag.values, np.ones(bag.values.nnz))).sums(inputs.people[None])
        counted = (rows[0] > 0) & (self._slots_of(bag.keys) >= 0 if self.candidates else True)
        tally = Tally(bag.keys[counted], rows[:, counted], _CANDIDATES_PER_WORD * limits.WORDS)
        return Counts(tally, rows.sum(), inputs.people.sum())

    def learned(self, summary: Any) -> Self | None:
        if isinstance(summary, Details):
            return self._spelled(summary)
        keys, (rows,) = summary.rows.merged()
        least = max(2, self.min_count or 0)
        if not summary.rows.is_exact:  # any word of more rows than this is among the keys
            least = max(least, 1 + int(summary.total / _CANDIDATES_PER_WORD / limits.WORDS))
            return self.changed(candidates=keys.tobytes(), min_count=least) if len(keys) else None
        least = max(least, 1 + int(ceiling_of_rest(rows, limits.WORDS)))
        kept = (rows >= least) & (keys != keys_of([RARE])[0])  # a run of characters can spell it
        if not kept.any():
            return None
        return self.changed(
            candidates=keys[kept].tobytes(),
            rows=tuple(np.rint(rows[kept]).astype(int).tolist()),
            texts=round(summary.texts),
            min_count=least,
        )

    def _spelled(self, details: Details) -> Self:
        names = details.names.tolist()
        order = sorted(range(len(names)), key=names.__getitem__)
        return self.changed(
            vocabulary=tuple(names[slot] for slot in order),
            rows=tuple(self.rows[slot] for slot in order),
            moments=packed(details.sums[:, [*order, -1]] / details.weight),
            candidates=b"",
        )

    @cached_property
    def _sorted_keys(self) -> tuple[Keys, Ints]:
        """And the slot of each."""
        keys = (
            np.frombuffer(self.candidates, np.uint64)
            if self.candidates
            else keys_of(self.vocabulary)
        )
        order = np.argsort(keys)
        return keys[order], order

    def _slots_of(self, keys: Keys) -> Ints:
        """-1, the last, for those that are not in the vocabulary."""
        known, slots = self._sorted_keys
        places, found = find(known, keys)
        return np.where(found, slots[places], -1)

    @cached_property
    def _idf(self) -> Floats:
        """Smoothed, as in scikit-learn. The rare words count as one that every text holds."""
        return np.log((1 + self.texts) / (1 + np.array([*self.rows, self.texts]))) + 1

    def encode(self, inputs: Inputs) -> list[Part]:
        bag, idf = self.bag(inputs), self._idf
        slots = self._slots_of(bag.keys) % len(idf)
        x: sparse.csr_array = bag.values @ compressed(
            idf[slots], slots, np.arange(len(slots) + 1), len(idf)
        )
        lengths = np.sqrt(with_values(x, np.square(x.data)) @ np.ones(len(idf)))
        return [Sparse(rows_times(x, 1 / np.where(lengths, lengths, 1)))]

    def addends(self, weights: Sequence[float], centres: Sequence[float]) -> list[Expression]:
        words = zip((*self.vocabulary, RARE), self._idf.tolist(), weights, strict=True)
        return [TextScore(self.column, self.unit, self.longest, tuple(words))]

    def is_sound(self) -> bool:
        _, least, most = _LENGTHS.get(self.unit, (0, 1, 0))
        return (
            least <= self.longest <= most
            and not self.candidates
            and RARE not in self.vocabulary
            and len(set(self.vocabulary)) == len(self.vocabulary) == len(self.rows) > 0
            and 0 <= min(self.rows) <= max(self.rows) <= self.texts < 2**63
            and super().is_sound()
        )
