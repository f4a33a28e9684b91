"""What the text of one cell means. Standard library only: Python exports carry this file."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from numbers import Integral, Real
from struct import pack, unpack

NUMBER, BOOLEAN, DATE = "number", "boolean", "date"
BLANKS = ("", "?", ".", "\\n")
NULLS = ("nan", "-nan", "#n/a", "<na>", "null", "nat")  # only programs write these
NA_WORDS = ("na", "n/a")  # people do too, and may mean North America
BOOLEANS = {"true": 1.0, "yes": 1.0, "t": 1.0, "false": 0.0, "no": 0.0, "f": 0.0}
TRUTHS = BOOLEANS | {"1": 1.0, "y": 1.0, "0": 0.0, "n": 0.0}
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
EPOCH = datetime(1970, 1, 1)
TIME = r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)? ?(?:z|[a-z]{3,4}|[+-]\d\d:?\d*)?"
# What a spreadsheet would run. Such as -5, +4420 and @handle do no harm.
FORMULA = (
    r"^\s*(?:=.|[-+@].*(?:[A-Za-z]\(|[!|])|[-+](?:[0-9.]+|[A-Za-z]{1,3}[0-9]+) ?[-+*/^&] ?[\w.(])"
)

_NUMBER = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity)", re.ASCII)
_GROUPED = re.compile(
    r"[+-]?(?:[1-9]\d{0,2}([, '\u2019])\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?"
)
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_CURRENCIES = "usd|eur|gbp|chf|jpy|cny|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|brl|mxn|zar|kr|zł|kč"
_SYMBOL = r"[a-z]{0,2}\$|[€£¥₹₽₩₺₪฿]"
_UNIT_FIRST = re.compile(rf"([-+( ]*)({_SYMBOL}|(?:{_CURRENCIES})(?= ))(.*)")
_UNIT_LAST = re.compile(rf"(.*[\d.) ]|-)(%|{_SYMBOL}|(?<= )(?:{_CURRENCIES}))(\)?)")
_NEGATIVE = re.compile(r"\( ?([^-+]+?) ?\)|- (.+)")
_MOMENT = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(.{{6,20}}?)(?:(?:t|,? ){TIME})?", re.ASCII
)
_PLAIN_CODE = re.compile(r"-?\d+(?:\.\d*)?", re.ASCII)
_INVISIBLE = re.compile("[\0\u200b\u200e\u200f\u2060\ufeff]")
_SWAP_MARKS = str.maketrans(".,", ",.")


def as_text(value: object) -> str:
    """A typed value as a file would hold it. A missing one is the empty text."""
    if value is None or type(value).__name__ == "NAType" or value != value:  # pandas.NA, NaN
        return ""
    if type(value).__name__ in ("bool", "bool_"):
        return "true" if value else "false"
    if isinstance(value, Real) and not isinstance(value, Integral):
        return number_name(float(str(value)))  # by way of text, which keeps a float32 short
    return str(value)


def tidy(text: str) -> str:
    """The form shared by spellings that differ only in spaces or Unicode form."""
    if not text.isascii() or "\0" in text:
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return " ".join(text.split())


@lru_cache(maxsize=1 << 16)
def fold(text: str) -> str:
    """Like `tidy`, and regardless of case."""
    return tidy(text).casefold()


def _folded_number(text: str) -> str:
    text = text.replace("\N{SUPERSCRIPT TWO}", "^").replace("\N{SUPERSCRIPT THREE}", "^")
    return fold(text).replace("\N{MINUS SIGN}", "-")


def has_either_mark(amount: str) -> bool:
    """Whether this is such as 1,200 or 1.200, whose mark may separate decimals or thousands."""
    return bool(_EITHER_MARK.fullmatch(amount))


def read_number(text: str, decimal_comma: bool | None = None) -> float | None:
    """While `decimal_comma` is not settled, a point is a decimal mark and 1,200 is no number."""
    text = _folded_number(text)
    if decimal_comma:
        text = text.translate(_SWAP_MARKS)
    if grouped := _GROUPED.fullmatch(text):
        if decimal_comma is None and has_either_mark(text):
            return None
        text = text.replace(grouped[1] or ",", "")
    return float(text) if _NUMBER.fullmatch(text) else None


def split_unit(text: str) -> tuple[str, str]:
    """The currency or percent sign, if any, and the amount. An accountant's (12) is -12."""
    unit, amount = "", _folded_number(text)
    if match := _UNIT_FIRST.fullmatch(amount) or _UNIT_LAST.fullmatch(amount):
        unit, amount = match[2], (match[1] + match[3]).strip()
    if negative := _NEGATIVE.fullmatch(amount):
        amount = "-" + (negative[1] or negative[2])
    return unit, "0" if unit and amount == "-" else amount  # and an accountant's $ - is 0


def read_boolean(text: str) -> float | None:
    number = read_number(text)
    return number if number in (0, 1) else BOOLEANS.get(fold(text))


def read_date(text: str, day_first: bool | None) -> float | None:
    """Whole seconds since 1970 on the clock as it is written, whatever its time zone."""
    if not (moment := _MOMENT.fullmatch(fold(text))):
        return None
    hour, minute, second = (int(part or 0) for part in moment.group(2, 3, 4))
    if moment[5]:
        hour = hour % 12 + (12 if moment[5] == "pm" else 0)
    try:
        year, month, day = _year_month_day(moment[1], day_first)
        return (datetime(year, month, day, hour, minute, second) - EPOCH).total_seconds()
    except (ValueError, OverflowError):
        return None


def _year_month_day(text: str, day_first: bool | None) -> tuple[int, int, int]:
    fields = [text[:4], text[4:6], text[6:]] if len(text) == 8 and text.isdecimal() else None
    first, second, third = fields or re.split(r"[-/., ]+", text)
    if len(first) == 4 and first.isdecimal():
        year, month, day = first, second, third
    elif second.isalpha() or (day_first and not first.isalpha()):
        year, month, day = third, second, first
    elif first.isalpha() or day_first is False:
        year, month, day = third, first, second
    else:
        raise ValueError("either the day or the month may come first")
    if len(year) not in (2, 4):
        raise ValueError("not a year")
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as in POSIX
    number = MONTHS.index(month[:3].title()) + 1 if month.isalpha() else int(month)
    return century + int(year), number, int(day)


@dataclass(frozen=True)
class Notation:
    """How a column's numbers are written. Booleans and dates count as numbers."""

    kind: str = NUMBER
    decimal_mark: str = ""  # "." or "," once settled, and "?" where neither can be trusted
    unit: str = ""
    day_first: bool | None = None

    @property
    def takes_typed_numbers(self) -> bool:
        """A bare 0.16 could mean 16% or 0.16%, and a boolean's 2 is a mistake."""
        return self.kind == NUMBER and self.unit != "%"

    def read(self, text: str) -> float | None:
        """None if the cell is not written so."""
        if self.kind == BOOLEAN:
            return read_boolean(text)
        if self.kind == DATE:
            return read_date(text, self.day_first)
        unit, amount = split_unit(text)
        if self.decimal_mark == "?" and ("." in amount or "," in amount):
            return None
        number = read_number(amount, {",": True, ".": False}.get(self.decimal_mark))
        return number if unit == self.unit or (number == 0 and not unit) else None


def number_name(number: float) -> str:
    return str(int(number)) if number.is_integer() else repr(number)


def value_key(text: str) -> str:
    """Like `fold`, and 1, 1.0 and +1 are one value too."""
    number = read_number(text)
    return fold(text) if number is None or abs(number) >= 2**53 else number_name(number)


def is_missing_number(text: str, na: Collection[str]) -> bool:
    """`na` holds the `value_key` of each token that the user declared missing."""
    return fold(text) in BLANKS + NULLS + NA_WORDS or (bool(na) and value_key(text) in na)


def token_values(token: str) -> list[float]:
    """The numbers that a missing token stands for: itself, and itself in single precision."""
    if (number := read_number(token)) is None:
        return []
    (single,) = unpack("f", pack("f", number)) if abs(number) < 3.4028235e38 else (number,)
    could_be_meant = single.is_integer() and abs(single) < 2**53
    return [number] if could_be_meant or single == number else [number, single]


def is_null(text: str) -> bool:
    """Whether a category's cell is missing, whatever its other cells hold."""
    return fold(text) in BLANKS + NULLS


def is_plain_code(text: str) -> bool:
    return bool(_PLAIN_CODE.fullmatch(text))


def without_trailing_zeros(text: str) -> str:
    text = text.strip()
    return text.rstrip("0").rstrip(".") if "." in text else text


def without_zeros(text: str) -> str:
    return without_trailing_zeros(text).lstrip("0")


def squeezed(text: str) -> str:
    return fold(text).replace(" ", "")


def truth(text: str) -> float | None:
    return TRUTHS.get(without_trailing_zeros(fold(text)))


Key = Callable[[str], object]


class Levels:
    """Finds the level that a cell means. The missing level is named by the empty text.

    Another program may have changed a value's case, padded a code with zeros or stripped them,
    or turned `yes` into `true`. So ever looser keys are tried, and each counts only for the
    levels that it tells apart: `1.0` is the level `1`, even beside a level `01`.
    """

    def __init__(self, names: Sequence[str], as_typed: bool) -> None:
        self.names, self.as_typed = names, as_typed
        self._exact = {name: code for code, name in enumerate(names)}

    def find(self, text: str) -> int | None:
        if (code := self._exact.get(text.strip())) is not None:
            return code
        if not is_null(text):
            for key, codes in self.keys:
                if (code := codes.get(key(text))) is not None:
                    return code
        return self.gap if is_missing_number(text, ()) else None

    @cached_property
    def gap(self) -> int | None:
        """Where a missing cell goes. Most programs cannot tell it from a level such as NA."""
        gaps = [code for code, name in enumerate(self.names) if is_missing_number(name, ())]
        return self._exact.get("", gaps[0] if gaps else None)

    @cached_property
    def keys(self) -> list[tuple[Key, dict[object, int]]]:
        """Each key, from strict to loose, with the levels that it tells apart."""
        present = {code: name for code, name in enumerate(self.names) if name}
        codes = {code: name for code, name in present.items() if is_plain_code(name)}
        words = {code: name for code, name in present.items() if code not in codes}
        tried: list[tuple[Key, dict[int, str]]] = [] if self.as_typed else [(fold, words)]
        tried += [(without_trailing_zeros, codes), (without_zeros, codes)]
        tried += [] if self.as_typed else [(squeezed, words)]
        answers = {code: name for code, name in present.items() if not is_missing_number(name, ())}
        if all(truth(name) is not None for name in answers.values()):
            tried.append((truth, answers))
        return [(key, _told_apart(key, levels)) for key, levels in tried]


def _told_apart(key: Key, levels: dict[int, str]) -> dict[object, int]:
    sharing: dict[object, list[int]] = {}
    for code, name in levels.items():
        sharing.setdefault(key(name), []).append(code)
    return {value: codes[0] for value, codes in sharing.items() if len(codes) == 1}
