"""Deciding from a column's name and values what kind of column it is."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from zlib import crc32

import numpy as np

from logreg_cli.readers import cells
from logreg_cli.readers.cells import BOOLEAN, DATE, NUMBER
from logreg_cli.readers.words import UNSPACED
from logreg_cli.table.distribution import Distribution
from logreg_cli.table.levels import MANY

CATEGORY, IDENTIFIER, FREE_TEXT = "category", "identifier", "free text"
CONSTANT, EMPTY = "constant", "empty"

_JUDGED = 2000  # spellings
_PHRASE, _WORDY, _PROSE = 2.5, 5, 20  # words
_AMOUNT = r"(?:\d{1,3}(?:[,.' ]\d{3})+(?:[.,]\d+)?|\d*[.,]?\d+(?:e[+-]?\d+)?|inf)"
# Letters or # before a whole number make a code. Before one with cents, they are a currency.
_DECORATED = rf"([^\w#]{{0,3}}?|[a-z]{{1,3}}\$? ?(?=[\d,]+\.\d\d))-?{_AMOUNT} ?([^\d ]{{0,5}})"
_MONTH = rf"(?:{'|'.join(cells.MONTHS).lower()})[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|\d\d?[- ]{_MONTH}(?:,?[- ]\d{{2,4}})?|{_MONTH} \d\d?,? \d{{4}}"
)
_DATE = rf"(?:[a-z]{{3,9}},? )?(?:{_DAY})(?:(?:t|,? ){cells.TIME})?"
_ADDRESS = (  # e-mail, UUID or hash, IP, social security and telephone numbers
    r"[^@ ]+@[^@ ]+\.[a-z]{2,}|\{?(?:[\da-f]-?){16,}\}?|\d{1,3}(?:\.\d{1,3}){3}"
    r"|\d{3}-\d\d-\d{4}|\(?\d{3}\)?[-. ]\d{3}[-. ]\d{4}|\+\d[\d ()-]{8,}\d"
)
ENTITIES = (
    "user|customer|cust|client|patient|subject|participant|respondent|person|member|account"
    "|employee|emp|student|household|invoice|phone"
)
_IDENTIFIER_NAME = re.compile(
    r"(?:.*[\W_])?(?:id|uu?id|guid|ssn)|id[\W_].*|unnamed.*|#|\.\.\.1|"
    rf"|(?:row|line)[\W_]?(?:names?|num|number|no)|(?:{ENTITIES})[\W_]?(?:id|no\.?|nr|num|number|key)"
)
_ENTITY_NAME = re.compile(
    r"patient|subject|participant|respondent|(?:.*[\W_])?key"
    rf"|(?:(?:{ENTITIES}|full|first|last|sur)[\W_]?)?name"
)
_COUNTER_NAME = re.compile(
    r"(?!week|day|month|year).*(?:id|index|idx|no\.?|nr|num|number)|row|obs|record|serial|case"
)
SURE, ENTITY, COUNTER = "sure", "entity", "counter"


def name_suggests(name: str) -> str | None:
    """How a name points to an identifier: surely (customer_id), or only if the values agree."""
    if name[:1] == "x" and name[1:].isdecimal():  # spares a wide array time
        return None
    words = cells.fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    patterns = {SURE: _IDENTIFIER_NAME, ENTITY: _ENTITY_NAME, COUNTER: _COUNTER_NAME}
    return next((how for how, pattern in patterns.items() if pattern.fullmatch(words)), None)


def are_identifying_numbers(how: str, values: Distribution) -> bool:
    """Whether a number column, whose name suggests so, identifies rows or people."""
    rows, lows, highs = values.weights.sum(), values.lows, values.highs
    if rows < 5 or (lows % 1).any() or (highs % 1).any():
        return False
    # Past 2**53, distinct keys can look equal.
    distinct = np.minimum(values.weights, np.where(lows > 2**53, math.inf, highs - lows + 1)).sum()
    if how == SURE:
        return bool(distinct > 2)  # has_id is a yes or a no
    if how == ENTITY:
        return bool(distinct > MANY or distinct >= 0.98 * rows)
    return bool(distinct >= 0.98 * rows and highs[-1] - lows[0] <= 2 * rows)


def guess(sample: Sequence[str], na: Collection[str]) -> str:
    """How to read a column at first. The whole column then confirms or overturns it."""
    if not sample or is_amount(sample[0]):
        return NUMBER
    words = [cell for cell in sample if not cells.is_missing_number(cell, na)]
    return NUMBER if 2 * sum(map(is_amount, words)) >= len(words) else CATEGORY


def is_amount(value: str) -> bool:
    """Whether this is a number in some notation."""
    if cells.read_number(value) is not None:
        return True
    amount = cells.split_unit(value)[1]
    return any(cells.read_number(amount, comma) is not None for comma in (False, True))


def has_few_words(numbers: int, others: Counter[str]) -> bool:
    """Whether the cells of a column that are no numbers are so few as to be mistakes."""
    words = _words(others)
    truths = any(cells.fold(word) in ("true", "false") for word in words)
    return not truths and words.total() <= 0.1 * (numbers + others.total())


def _words(values: Counter[str]) -> Counter[str]:
    return Counter({v: n * times for v, n, times in _representatives(values) if not is_amount(v)})


def judge_text(spellings: Counter[str], name_suggests: str | None, trusted: bool) -> str:
    """A `trusted` column was asked for by name, and so is never taken for an identifier."""
    present: Counter[str] = Counter()
    distinct = 0
    for spelling, rows, stands_for in _representatives(spellings):
        if not cells.is_missing_number(spelling, ()):
            distinct += stands_for * (cells.fold(spelling) not in present)
            present[cells.fold(spelling)] += rows * stands_for
    total = present.total()
    if not total:
        return CATEGORY
    truths = present["true"] + present["false"]
    if truths and truths + present["0"] + present["1"] >= 0.9 * total:
        return BOOLEAN
    if present.keys() == {"t", "f"}:  # as PostgreSQL writes them
        return BOOLEAN
    if not trusted and distinct > 2:
        named = (
            name_suggests == SURE
            or (name_suggests == ENTITY and distinct > MANY)
            or (name_suggests and distinct >= max(8, 0.98 * total))
        )
        words = [value for value in present if not is_amount(value)]
        if words and (named or _are_addresses(present)):
            return IDENTIFIER
    if is_prose(spellings):
        return FREE_TEXT
    return _by_form(present, distinct / total)


def _by_form(present: Counter[str], distinct_share: float) -> str:
    words, total, many = _words(present), present.total(), len(present) > MANY
    few_kinds = len(words) <= 5 and len(present) - len(words) > MANY / 2
    if words.total() <= (0.5 if len(words) <= 5 else 0.25) * total or few_kinds:
        return NUMBER
    if _mostly(_DATE, present) or (many and _mostly(cells.TIME, present)):  # a few may be titres
        return DATE
    if many and _share_a_unit(present):
        return NUMBER
    varied = distinct_share > 0.2 if many else len(present) > 4 and distinct_share > 0.9
    return FREE_TEXT if varied and _mean_words(present) >= _WORDY else CATEGORY


def is_prose(spellings: Collection[str], least: int = _JUDGED) -> bool:
    """Whether these are so many and so long that the column's other rows cannot matter."""
    return len(spellings) > least and _mean_words(list(islice(spellings, 100))) >= _PROSE


def are_phrases(values: Iterable[str]) -> bool:
    """Whether these have more words than names and codes do."""
    present = list(islice((value for value in map(str.strip, values) if value), _JUDGED))
    return bool(present) and _mean_words(present) >= _PHRASE


def _mean_words(values: Collection[str]) -> float:
    """In a script with no spaces, a word is taken to have two characters."""
    text = " ".join(values)
    unspaced = 0 if text.isascii() else len(re.findall(UNSPACED, text))
    return (text.count(" ") + 1 + unspaced / 2) / len(values)


def _are_addresses(values: Collection[str]) -> bool:
    """A few words, such as none or unknown, may stand in for an address."""
    marked = [value for value in values if _has_mark(value)]
    stand_ins = len(values) - len(marked)
    few = stand_ins <= max(2, 0.1 * len(values)) and len(marked) > 2
    return few and _mostly(_ADDRESS, marked)


def _has_mark(value: str) -> bool:
    return "@" in value or any(map(str.isdigit, value))


def _mostly(pattern: str, values: Collection[str]) -> bool:
    digits = list(filter(_has_mark, values))
    if len(digits) < 0.9 * len(values):  # most tables need never compile these long patterns
        return False
    return sum(map(bool, map(re.compile(pattern).fullmatch, digits))) >= 0.9 * len(values)


def _representatives(spellings: Counter[str]) -> Iterator[tuple[str, int, int]]:
    """Common spellings and a sample of the rest, with their rows and how many each stands for."""
    stride, common = 1 + len(spellings) // _JUDGED, spellings.total() / _JUDGED
    for spelling, rows in spellings.items():
        if rows >= common:
            yield spelling, rows, 1
        elif crc32(spelling.encode(errors="replace")) % stride == 0:
            yield spelling, rows, stride


def is_decorated(value: str) -> bool:
    """Whether this is a number with a currency, a unit or some other mark beside it."""
    return bool(re.fullmatch(_DECORATED, cells.fold(value)))


def _share_a_unit(values: Collection[str]) -> bool:
    matches = map(re.compile(_DECORATED).fullmatch, values)
    units = Counter(match.groups() for match in matches if match)
    return sum(rows for _, rows in units.most_common(2)) >= 0.9 * len(values)
