"""Deciding from a column's values what kind of column it is."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from zlib import crc32

from logreg_cli.readers import cells

NUMBER, BOOLEAN, CATEGORY = "number", "boolean", "category"
IDENTIFIER, DATE, FREE_TEXT = "identifier", "date", "free text"
USABLE = (NUMBER, BOOLEAN, CATEGORY)

_MANY = 20  # more distinct values than a hand-made list of choices has
_JUDGED = 2000
_AMOUNT = r"(?:\d{1,3}(?:[,.' ]\d{3})+(?:[.,]\d+)?|\d*[.,]?\d+(?:e[+-]?\d+)?|inf)"
_FORMATTED = re.compile(rf"[(+-]?[$€£¥]? ?-?{_AMOUNT} ?[%$€£¥)]?")
# Letters or # before a whole number make a code. Before one with cents, they are a currency.
_DECORATED = re.compile(
    rf"([^\w#]{{0,3}}?|[a-z]{{1,3}}\$? ?(?=[\d,]+\.\d\d))-?{_AMOUNT} ?([^\d ]{{0,5}})"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|[a-z]{3}|[+-]\d\d:?\d*)?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|\d\d?[- ]{_MONTH}(?:,?[- ]\d{{2,4}})?|{_MONTH} \d\d?,? \d{{4}}"
)
_DATE = re.compile(rf"(?:[a-z]{{3,9}},? )?(?:{_DAY})(?:(?:t|,? ){_TIME})?|{_TIME}")
_COUNTER_NAME = re.compile(
    r"(?:.*[\W_])?(?:id|key)|id[\W_].*|unnamed.*|#|\.\.\.1|(?:row|line)[\W_]?(?:names?|num|number|no)|"
)
_MAYBE_COUNTER_NAME = re.compile(
    r".*(?:id|index|idx|no\.?|nr|num|number)|row|obs|record|serial|case|patient|subject"
)


def counter_spread(name: str) -> float:
    """How widely distinct integers may be spread for a column so named to be an identifier.

    A customer_id may hold any. A word such as "lipid" or "index" must count rows closely.
    """
    words = cells.fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    if _COUNTER_NAME.fullmatch(words):
        return math.inf
    return 2 if _MAYBE_COUNTER_NAME.fullmatch(words) else 0


def guess(sample: Sequence[str], na: frozenset[str], decimal_comma: bool) -> str:
    """How to read a column at first. The whole column then confirms or overturns it."""
    if any(cells.read_number(cell, decimal_comma) is not None for cell in sample[:1]):
        return NUMBER
    words = [cell for cell in sample if not cells.is_missing_number(cell, na)]
    numbers = sum(cells.read_number(cell, decimal_comma) is not None for cell in words)
    return NUMBER if 2 * numbers >= len(words) else CATEGORY


def is_mostly_numbers(numbers: int, others: Counter[str], distinct_numbers: int = 0) -> bool:
    """Whether cells that are not numbers are mistakes in a number column."""
    words = Counter({v: n for v, n in others.items() if not _FORMATTED.fullmatch(cells.fold(v))})
    distinct_numbers += len(others) - len(words)
    total = numbers + others.total()
    if words.total() <= 0.1 * total:
        return True
    return len(words) <= 5 and (words.total() <= 0.5 * total or distinct_numbers > _MANY / 2)


def judge_text(spellings: Counter[str], na: frozenset[str]) -> str:
    present: Counter[str] = Counter()
    distinct = 0
    for spelling, rows, stands_for in _representatives(spellings):
        if not cells.is_missing_number(spelling, na):
            distinct += stands_for * (cells.fold(spelling) not in present)
            present[cells.fold(spelling)] += rows * stands_for
    if not present:
        return CATEGORY
    truths = present["true"] + present["false"]
    if truths and truths + present["0"] + present["1"] >= 0.9 * present.total():
        return BOOLEAN
    numbers = Counter({v: n for v, n in present.items() if cells.read_number(v) is not None})
    if is_mostly_numbers(numbers.total(), present - numbers, len(numbers)):
        return NUMBER
    if sum(bool(_DATE.fullmatch(value)) for value in present) >= 0.9 * len(present):
        return DATE
    if len(present) > _MANY and _share_a_unit(present):
        return NUMBER
    distinct_share = distinct / present.total()
    wordy = sum(value.count(" ") for value in present) >= 4 * len(present)
    if len(present) > _MANY and wordy and distinct_share > 0.2:
        return FREE_TEXT
    unique = distinct_share == 1 and len(present) >= 8
    if unique or (len(present) > _MANY and distinct_share > 0.6):
        return IDENTIFIER
    return NUMBER if numbers.total() > 0.75 * present.total() else CATEGORY


def _representatives(spellings: Counter[str]) -> Iterator[tuple[str, int, int]]:
    """Common spellings and a sample of the rest, with their rows and how many each stands for."""
    stride, common = 1 + len(spellings) // _JUDGED, spellings.total() / _JUDGED
    for spelling, rows in spellings.items():
        if rows >= common:
            yield spelling, rows, 1
        elif crc32(spelling.encode()) % stride == 0:
            yield spelling, rows, stride


def is_decorated(value: str) -> bool:
    """Whether this is a number with a currency, a unit or some other mark beside it."""
    return bool(_DECORATED.fullmatch(cells.fold(value)))


def _share_a_unit(values: Collection[str]) -> bool:
    units = Counter(match.groups() for match in map(_DECORATED.fullmatch, values) if match)
    return sum(rows for _, rows in units.most_common(2)) >= 0.9 * len(values)
