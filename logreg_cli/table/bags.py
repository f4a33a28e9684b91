"""A column whose cells each hold many things: a text's words, or a LIBSVM line's pairs."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import blake2b
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from logreg_cli.matrix import Ints
from logreg_cli.matrix.sparse import bytes_of, compressed
from logreg_cli.readers.cells import is_missing_number
from logreg_cli.readers.piece import BagOf, Pairs, Text
from logreg_cli.readers.words import CHARS, character_runs, words_of
from logreg_cli.runtime.workspace import polars_works

Keys = NDArray[np.uint64]
_MIX = np.uint64(0x9E3779B97F4A7C15)
_SHORT = 40  # characters: a longer cell is no gap, and a longer chunk is unlikely to come again
_BULK_CHARACTERS = 1 << 20
_CACHED = 1 << 17


@dataclass(frozen=True)
class Bag:
    """A key is an index, or a 64-bit hash that spares the many runs of words their own strings."""

    values: sparse.csr_array  # (rows, keys)
    keys: Keys
    words: Sequence[str] = ()
    spellings: Ints | None = None  # (keys, longest run): positions in `words`, padded with -1

    @property
    def nbytes(self) -> int:
        spellings = 0 if self.spellings is None else self.spellings.nbytes
        return bytes_of(self.values) + self.keys.nbytes + 40 * len(self.words) + spellings

    def take(self, rows: Ints) -> "Bag":
        return replace(self, values=self.values[rows])

    def names(self, columns: Ints) -> np.ndarray:
        assert self.spellings is not None
        words = np.array(self.words, object)
        first, *others = self.spellings[columns].T
        names = words[first]
        for codes in others:
            names[codes >= 0] += " " + words[codes[codes >= 0]]
        return names


def bag_of_pairs(pairs: Pairs) -> Bag:
    indices = pairs.indices
    if indices.max(initial=0) < 4 * len(indices):  # counting is then quicker than sorting
        present = np.bincount(indices) > 0
        keys, columns = np.flatnonzero(present), (present.cumsum(dtype=np.int32) - 1)[indices]
    else:
        keys, columns = np.unique(indices, return_inverse=True)
    return Bag(compressed(pairs.values, columns, pairs.starts, len(keys)), keys.astype(np.uint64))


def bag_of_texts(texts: list[str], asked: BagOf, na: Collection[str]) -> Bag:
    longest_gap = max([_SHORT, *map(len, na)])
    texts = ["" if len(t.strip()) <= longest_gap and is_missing_number(t, na) else t for t in texts]
    chunks, chunk_starts = _between_spaces(texts)
    longest = asked.longest if asked.unit == CHARS else 0
    pieces = [_pieces(chunk, longest) for chunk in chunks.values]
    words = Text.of(chain.from_iterable(pieces))
    ones, size = np.ones(len(words.codes), np.float32), len(words.values)
    sequence = compressed(ones, words.codes, _starts(map(len, pieces)), size)[chunks.codes]
    codes, starts = sequence.indices, sequence.indptr[chunk_starts]

    keys = np.fromiter(map(_key, words.values), np.uint64, size)
    bags = [(compressed(sequence.data, codes, starts, size), keys, np.arange(size)[:, None])]
    if asked.unit != CHARS:
        bags += [_runs(codes, starts, keys, length) for length in range(2, asked.longest + 1)]
    counts = sparse.hstack([own[0] for own in bags], format="csr") if bags[1:] else bags[0][0]
    counts.sum_duplicates()
    spellings = [
        np.pad(s, [(0, 0), (0, len(bags) - s.shape[1])], constant_values=-1) for *_, s in bags
    ]
    keys = np.concatenate([own[1] for own in bags])
    return Bag(counts, keys, words.values, np.concatenate(spellings, dtype=np.int32))


def keys_of(names: Sequence[str]) -> Keys:
    """Those that a bag has for these words and runs of words."""
    runs = [name.split(" ") for name in names]
    lengths = np.fromiter(map(len, runs), np.intp, len(runs))
    own = np.fromiter(map(_key, chain.from_iterable(runs)), np.uint64)
    keys, firsts = np.zeros(len(runs), np.uint64), lengths.cumsum() - lengths
    for length in np.unique(lengths):
        keys[lengths == length] = _run_keys(own, firsts[lengths == length], length)
    return keys


def _between_spaces(texts: list[str]) -> tuple[Text, Ints]:
    """All texts' chunks one after another, and where each text's start."""
    if sum(map(len, texts)) > _BULK_CHARACTERS and polars_works():
        from logreg_cli.readers.series import split_at_spaces

        chunks, lengths = split_at_spaces(texts)
        return chunks, np.r_[0, lengths.cumsum()]
    split = [text.split(" ") for text in texts]
    return Text.of(chain.from_iterable(split)), _starts(map(len, split))


def _runs(
    codes: Ints, starts: Ints, keys: Keys, length: int
) -> tuple[sparse.csr_array, Keys, Ints]:
    """Of this many words: where they occur, their keys and their spellings."""
    ends = np.repeat(starts[1:], np.diff(starts))
    firsts = np.flatnonzero(np.arange(len(codes)) + length <= ends)
    distinct, columns = np.unique(_run_keys(keys[codes], firsts, length), return_inverse=True)
    examples = np.empty(len(distinct), np.intp)
    examples[columns] = firsts
    ones = np.ones(len(firsts), np.float32)
    counts = compressed(ones, columns, np.searchsorted(firsts, starts), len(distinct))
    return counts, distinct, codes[examples[:, None] + np.arange(length)]


def _run_keys(keys: Keys, firsts: Ints, length: int) -> Keys:
    mixed = keys[firsts]
    for step in range(1, length):
        mixed = mixed * _MIX + keys[firsts + step]
    return mixed


def _starts(lengths: Iterable[int]) -> Ints:
    return np.fromiter(chain([0], lengths), np.intp).cumsum()


def _pieces(chunk: str, longest_run: int) -> list[str]:
    if longest_run:
        return character_runs(chunk, longest_run)
    return _known_words(chunk) if len(chunk) <= _SHORT else words_of(chunk)


_known_words = lru_cache(_CACHED)(words_of)


@lru_cache(_CACHED)
def _key(word: str) -> int:
    return int.from_bytes(blake2b(word.encode(errors="replace"), digest_size=8).digest(), "little")
