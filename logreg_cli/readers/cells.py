"""What the text of one cell means. Standard library only: Python exports carry this file."""

import re
import unicodedata
from functools import lru_cache

BLANKS = ("", "?")
NA_WORDS = ("na", "n/a", "nan", "-nan", "#n/a", "<na>", "null", "\\n")
BOOLEANS = {"true": 1.0, "yes": 1.0, "t": 1.0, "false": 0.0, "no": 0.0, "f": 0.0}
_NUMBER = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity)", re.ASCII)
# 1,200.5, 1,200,000 and 1 200 can mean one thing only, unlike 1,200.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?!,\d{3}$)([, '\u2019])\d{3}(?:\1\d{3})*(?:\.\d+)?")
_INVISIBLE = re.compile("[\0\u200b\u200e\u200f\u2060\ufeff]")
_SWAP_MARKS = str.maketrans(".,", ",.")


@lru_cache(maxsize=1 << 16)
def fold(text: str) -> str:
    """The form shared by spellings that differ only in case, spaces or Unicode form."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).casefold().split())


def read_number(text: str, decimal_comma: bool = False) -> float | None:
    text = text.replace("\N{SUPERSCRIPT TWO}", "^").replace("\N{SUPERSCRIPT THREE}", "^")
    text = fold(text).replace("\N{MINUS SIGN}", "-")
    if decimal_comma:
        text = text.translate(_SWAP_MARKS)
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    return float(text) if _NUMBER.fullmatch(text) else None


def read_boolean(text: str) -> float | None:
    number = read_number(text)
    return number if number in (0, 1) else BOOLEANS.get(fold(text))


def number_name(number: float) -> str:
    return str(int(number)) if number.is_integer() else repr(number)


def value_key(text: str) -> str:
    """Like `fold`, and 1, 1.0 and +1 are one value too."""
    number = read_number(text)
    return fold(text) if number is None or abs(number) >= 2**53 else number_name(number)


def is_missing_number(text: str, na: frozenset[str]) -> bool:
    """`na` holds the `value_key` of each token that the user declared missing."""
    return fold(text) in BLANKS + NA_WORDS or (bool(na) and value_key(text) in na)


def parse_feature(
    text: str, boolean: bool, na: frozenset[str], decimal_comma: bool = False
) -> float | None:
    """A number column's cell: NaN if it is missing, and None if it is bad."""
    if is_missing_number(text, na):
        return float("nan")
    return read_boolean(text) if boolean else read_number(text, decimal_comma)


def level_key(text: str, as_typed: bool, na: frozenset[str]) -> str:
    """What identifies a category's level. The missing level is the empty text."""
    if fold(text) in BLANKS or (na and value_key(text) in na):
        return ""
    return text.strip() if as_typed else fold(text)
