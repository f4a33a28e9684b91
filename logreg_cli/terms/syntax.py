"""The text of `--terms` as a tree. Nothing in it is ever evaluated."""

import math
import re
from itertools import combinations
from typing import NamedTuple, NoReturn

from logreg_cli import limits
from logreg_cli.errors import UsageError, quote, suggestion
from logreg_cli.terms import FUNCTIONS

MOST_FACTORS = 3
_DEEPEST = 3
_SHOWN = 30  # characters on each side of a mistake
_WORD = r"[\w.]+"
_TOKEN = rf"\s*(`(?:[^`]|``)+`|[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?(?![\w.])|{_WORD}|\S|$)"
_HINTS = {
    "^": "For a square, write poly(a, 2).",
    "~": "Name the label with --target, and list only the terms here.",
    "`": "Close the name with another backtick.",
}
_OTHER_NAMES = {
    "ns": "spline", "bs": "spline", "s": "spline", "rcs": "spline", "cr": "spline", "ln": "log",
}  # fmt: skip


class Place(NamedTuple):
    text: str
    position: int

    def refuse(self, complaint: str) -> NoReturn:
        before = self.text[max(0, self.position - _SHOWN) : self.position]
        after = self.text[self.position :][:_SHOWN]
        where = f"at {quote(after)}" if after else "at the end"
        context = f", after {quote(before)}" if before else ""
        raise UsageError(f"--terms, character {self.position + 1}, {where}{context}: {complaint}")


class Name(NamedTuple):
    text: str
    place: Place


class Call(NamedTuple):
    function: str
    argument: "Name | Call"
    numbers: tuple[float, ...]
    place: Place

    def whole_number(self, default: int, least: int, most: int) -> int:
        """The one number that may follow the argument."""
        number = self.numbers[0] if self.numbers else default
        if len(self.numbers) > 1 or not least <= number <= most or number % 1:
            self.place.refuse(
                f"{self.function} takes a column and one whole number from {least} to {most:,}, "
                f"as in {self.function}(age, {default})."
            )
        return int(number)

    def take_no_numbers(self) -> None:
        if self.numbers:
            self.place.refuse(f"{self.function} takes one column and nothing else.")


Factors = tuple[Name | Call, ...]


AUTO = "auto"


def is_auto(factors: Factors) -> bool:
    """In backticks or in a product, it is a column."""
    if len(factors) > 1 or not isinstance(factors[0], Name) or factors[0].text != AUTO:
        return False
    text, start = factors[0].place
    before, after = text[:start].rstrip(), text[start + len(AUTO) :].lstrip()
    return text[start] != "`" and not before.endswith("*") and not after.startswith("*")


def written(column: str) -> str:
    """A column's name as `--terms` takes it."""
    return (
        column
        if column.isidentifier() and column != AUTO
        else "`" + column.replace("`", "``") + "`"
    )


def parse(text: str) -> list[Factors]:
    """Each term's factors, with `a*b` spelled out as `a, b, a:b`."""
    return _Parser(text).terms() if text.strip() else []


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._end, self._pattern = text, 0, re.compile(_TOKEN)
        self._token, self._place = "", Place(text, 0)
        self._advance()

    def terms(self) -> list[Factors]:
        found: list[Factors] = []
        while self._token:
            found += self._crossing()
            if len(found) > limits.TERMS:
                self._place.refuse(f"there are more terms than the limit of {limits.TERMS:,}.")
            if self._token and not (self._accept(",") or self._accept("+")):
                self._unexpected("a comma, : or *")
        return found

    def _crossing(self) -> list[Factors]:
        products: list[Factors] = [(self._factor(0),)]
        while self._token in (":", "*"):
            if sum(map(len, products)) == MOST_FACTORS:
                self._place.refuse(f"a product may have at most {MOST_FACTORS} factors.")
            if self._advance() == "*":
                products.append(())
            products[-1] += (self._factor(0),)
        subsets = (s for size in range(len(products)) for s in combinations(products, size + 1))
        return [sum(subset, ()) for subset in subsets]

    def _factor(self, depth: int) -> Name | Call:
        place, token = self._place, self._token
        if len(token) > 2 and token[0] == "`":
            return Name(self._advance()[1:-1].replace("``", "`"), place)
        if not re.fullmatch(_WORD, token):
            self._unexpected("a column or a function")
        self._advance()
        if not self._accept("("):
            return Name(token, place)
        function = token.lower()
        if function not in FUNCTIONS:
            hint = suggestion(_OTHER_NAMES.get(function, function), list(FUNCTIONS))
            place.refuse(
                f"{quote(token)} is not a function.{hint} The functions are "
                f"{', '.join(FUNCTIONS)}. A column's name with brackets goes in `backticks`."
            )
        if depth == _DEEPEST:
            place.refuse(f"functions may be nested at most {_DEEPEST} deep.")
        argument, numbers = self._factor(depth + 1), []
        while self._accept(","):
            numbers.append(self._number())
        if not self._accept(")"):
            self._unexpected("a closing bracket")
        return Call(function, argument, tuple(numbers), place)

    def _number(self) -> float:
        try:
            number = float(self._token)
        except ValueError:
            number = math.nan
        if not abs(number) <= limits.MAGNITUDE:
            self._unexpected("a number")
        self._advance()
        return number + 0.0

    def _accept(self, symbol: str) -> bool:
        return self._token == symbol and bool(self._advance())

    def _advance(self) -> str:
        """Move to the next token, and give the one that is left."""
        passed, match = self._token, self._pattern.match(self._text, self._end)
        assert match is not None
        self._token, self._end, self._place = (
            match[1],
            match.end(),
            Place(self._text, match.start(1)),
        )
        return passed

    def _unexpected(self, expected: str) -> NoReturn:
        hint = _HINTS.get(self._token, "A name with spaces or marks goes in `backticks`.")
        self._place.refuse(f"expected {expected}." + (f" {hint}" if self._token else ""))
