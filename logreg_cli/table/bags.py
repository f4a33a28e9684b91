"""A column whose cells each hold many things: a text's words, or a LIBSVM line's pairs."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from hashlib import shake_128
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from logreg_cli.frozen import Frozen, replace
from logreg_cli.matrix import Ints
from logreg_cli.matrix.sparse import bytes_of, compressed
from logreg_cli.readers.cells import is_missing_number
from logreg_cli.readers.piece import BagOf, Pairs, Text
from logreg_cli.readers.words import CHARS, LONGEST_WORD, character_runs, words_of
from logreg_cli.runtime.workspace import polars_works

Keys = NDArray[np.uint64]
_MIX = np.uint64(0x9E3779B97F4A7C15)
_SHORT = 40  # characters: a longer cell is no gap
_BULK_CHARACTERS = 1 << 20
_FACTORS = np.frombuffer(shake_128(b"logreg").digest(8 * (LONGEST_WORD + 1)), np.uint64)


class Bag(Frozen, frozen=True):
    """A key is an index, or a 64-bit hash that spares the many runs of words their own strings."""

    values: sparse.csr_array  # (rows, keys)
    keys: Keys
    words: str = ""  # between spaces, as that takes far less memory than a list
    spellings: Ints | None = None  # with runs, (keys, longest): places in `words`, padded with -1

    @property
    def nbytes(self) -> int:
        spellings = 0 if self.spellings is None else self.spellings.nbytes
        return bytes_of(self.values) + self.keys.nbytes + 2 * len(self.words) + spellings

    def take(self, rows: Ints) -> "Bag":
        return replace(self, values=self.values[rows])

    def names(self, columns: Ints) -> np.ndarray:
        words = np.array(self.words.split(" "), object)
        if self.spellings is None:
            return words[columns]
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
    """Each different chunk between spaces is cut only once."""
    longest_gap = max([_SHORT, *map(len, na)])
    texts = ["" if len(t.strip()) <= longest_gap and is_missing_number(t, na) else t for t in texts]
    chunks, chunk_starts = _between_spaces(texts)
    cut = partial(character_runs, longest=asked.longest) if asked.unit == CHARS else words_of
    pieces = list(map(cut, chunks.values))
    words = np.fromiter(chain.from_iterable(pieces), object)
    keys, codes, examples = _distinct(_word_keys(words))
    by_chunk = _counts(codes, _starts(map(len, pieces)), len(keys))
    counts = _counts(chunks.codes, chunk_starts, len(pieces)) @ by_chunk
    bag = Bag(counts, keys, " ".join(words[examples]))
    if asked.unit == CHARS or asked.longest == 1:
        return bag
    in_order = by_chunk[chunks.codes]
    return _with_runs(bag, in_order.indices, in_order.indptr[chunk_starts], asked.longest)


def keys_of(names: Sequence[str]) -> Keys:
    """Those that a bag has for these words and runs of words."""
    lengths = 1 + np.array([name.count(" ") for name in names])
    own = _word_keys(np.array(" ".join(names).split(" "), object))
    keys, firsts = np.zeros(len(names), np.uint64), lengths.cumsum() - lengths
    for length in np.unique(lengths):
        keys[lengths == length] = _run_keys(own, firsts[lengths == length], length)
    return keys


def _between_spaces(texts: list[str]) -> tuple[Text, Ints]:
    """All texts' chunks one after another, and where each text's start."""
    if sum(map(len, texts)) > _BULK_CHARACTERS and polars_works():
        import polars as pl

        with suppress(UnicodeEncodeError):  # Python's strings may hold lone surrogates
            lists = pl.Series(texts, dtype=pl.String).str.split(" ")
            chunks, lengths = lists.explode(), lists.list.len().to_numpy()
            _, codes, examples = _distinct(chunks.hash().to_numpy())
            starts = np.r_[0, lengths.cumsum(dtype=int)]
            return Text(codes, chunks.gather(examples).to_list()), starts
    every = " ".join(texts).split(" ") if texts else []
    return Text.of(every), _starts(text.count(" ") + 1 for text in texts)


def _with_runs(bag: Bag, codes: Ints, starts: Ints, longest: int) -> Bag:
    """`codes` has all texts' words in order."""
    counts, keys = [bag.values], [bag.keys]
    spellings = [np.arange(len(bag.keys))[:, None]]
    room = np.repeat(starts[1:], np.diff(starts)) - np.arange(len(codes))
    for length in range(2, longest + 1):
        firsts = np.flatnonzero(room >= length)
        own, columns, examples = _distinct(_run_keys(bag.keys[codes], firsts, length))
        counts.append(_counts(columns, np.searchsorted(firsts, starts), len(own)))
        counts[-1].sum_duplicates()
        keys.append(own)
        spellings.append(codes[firsts[examples, None] + np.arange(length)])
    padded = [np.pad(s, [(0, 0), (0, longest - s.shape[1])], constant_values=-1) for s in spellings]
    values = sparse.hstack(counts, format="csr")
    return Bag(values, np.concatenate(keys), bag.words, np.concatenate(padded, dtype=np.int32))


def _distinct(keys: Keys) -> tuple[Keys, np.ndarray, Ints]:
    """The different hashes in order, where each hash is among them, and an example of each."""
    # With each position in place of a hash's last bits, a sort does the work of a slower argsort.
    mask = np.uint64((1 << len(keys).bit_length()) - 1)
    order = (np.sort(keys & ~mask | np.arange(len(keys), dtype=np.uint64)) & mask).view(np.intp)
    if ((ranked := keys[order])[1:] < ranked[:-1]).any():  # two differed only in those bits
        order = order[np.argsort(ranked, kind="stable")]
        ranked = keys[order]
    is_first = np.ones(len(keys), bool)
    is_first[1:] = ranked[1:] != ranked[:-1]
    places = np.empty(len(keys), np.int32)
    places[order] = is_first.cumsum(dtype=np.int32) - 1
    return ranked[is_first], places, order[is_first]


def _counts(columns: Ints, starts: Ints, width: int) -> sparse.csr_array:
    return compressed(np.ones(len(columns), np.float32), columns, starts, width)


def _word_keys(words: np.ndarray) -> Keys:
    """Each character's code times a random number for its place, added up."""
    codes = np.frombuffer(" ".join([*words, ""]).encode("utf-32-le", "surrogatepass"), "<u4")
    ends = np.flatnonzero(codes == ord(" ")) + 1
    starts = np.r_[0, ends][:-1]
    places = np.arange(len(codes)) - np.repeat(starts, ends - starts)
    return np.add.reduceat(codes * _FACTORS.take(places, mode="wrap"), starts)


def _run_keys(keys: Keys, firsts: Ints, length: int) -> Keys:
    mixed = keys[firsts]
    for step in range(1, length):
        mixed = mixed * _MIX + keys[firsts + step]
    return mixed


def _starts(lengths: Iterable[int]) -> Ints:
    return np.fromiter(chain([0], lengths), np.intp).cumsum()
