"""What the words of a text are. Standard library only: Python exports carry this file.

No piece reaches across a space, so a large table can be cut at its spaces first.
"""

import re
import unicodedata
from functools import cache
from itertools import groupby
from typing import TypeVar

from logreg_cli.readers.cells import fold

WORDS, CHARS = "words", "chars"
LONGEST_WORD = 40  # characters. More make a key or a link, which is cut short
# Thai, Lao, Myanmar, Khmer, kana and Chinese characters are written with no spaces between words.
UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\U00020000-\U000323af]"
)
_EMOJI_MARKS = "\ufe0e\ufe0f\u20e3"  # they style the symbol before them, and start no word
_LETTER, _UNSPACED, _SYMBOL = 1, 2, 3
Items = TypeVar("Items", str, list[str])


def pieces_of(text: str, unit: str, longest: int) -> list[str]:
    """What `words(t, longest)` or `chars(t, longest)` counts."""
    if unit == CHARS:
        return character_runs(text, longest)
    words = words_of(text)
    return [" ".join(run) for length in range(1, longest + 1) for run in _runs(words, length)]


def words_of(text: str) -> list[str]:
    """Runs of letters and digits, and single symbols such as an emoji or a currency sign.

    In a script with no spaces, each character counts, and each pair of neighbours.
    """
    if text.isascii():  # most often one word, perhaps with a comma or a full stop
        word = text.rstrip(".,").lower()
        if word.isalnum():
            return [word[:LONGEST_WORD]]
    words: list[str] = []
    for kind, characters in groupby(fold(text).replace("\u2019", "'"), _kind):
        run = "".join(characters)
        if kind == _UNSPACED:
            words += [*run, *_runs(run, 2)]
        elif kind == _SYMBOL:
            words += run
        elif kind == _LETTER and any(map(str.isalnum, run)):
            words.append(run.strip("'")[:LONGEST_WORD])
    return words


def character_runs(text: str, longest: int) -> list[str]:
    """Those of 2 to `longest` characters between spaces. An underscore stands for the space."""
    valid = fold(text).encode(errors="replace").decode()  # a lone surrogate could not be saved
    padded = [f"_{chunk}_" for chunk in valid.split()]
    return [run for own in padded for n in range(2, longest + 1) for run in _runs(own, n)]


def _runs(items: Items, length: int) -> list[Items]:
    return [items[start : start + length] for start in range(len(items) - length + 1)]


@cache
def _kind(character: str) -> int:
    if character in _EMOJI_MARKS:
        return 0
    category = unicodedata.category(character)
    if category[0] in "LMN" or character == "'":  # the vowels of Hindi are marks
        return _UNSPACED if re.match(UNSPACED, character) else _LETTER
    return _SYMBOL if category in ("Sc", "So") or character in "!?" else 0
