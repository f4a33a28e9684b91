"""The parts of a date. A date column is held as seconds since 1970."""

from typing import Any, ClassVar

import numpy as np

from logreg_cli.matrix import Floats, Ints
from logreg_cli.readers.cells import DATE, MONTHS
from logreg_cli.readers.piece import Text
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.expression import Case, DatePart, IsMissing, Lookup, Named, Node, Operation
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.syntax import Call, written
from logreg_cli.terms.term import Numeric, Term

_LEVELS = {
    "month": MONTHS,
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    "hour": tuple(map(str, range(24))),
}
_SINCE_A_MONDAY = 719_162  # days from 1 January of the year 1 to 1970, so that none is negative


def date_part(part: str, seconds: Floats) -> Ints:
    """Months and weekdays count from 0."""
    whole = np.floor(seconds).astype(np.int64)
    if part in ("year", "month"):
        months = whole.astype("datetime64[s]").astype("datetime64[M]").astype(np.intp)
        return 1970 + months // 12 if part == "year" else months % 12
    days = whole // 86_400
    return {"days": days, "weekday": (days + _SINCE_A_MONDAY) % 7, "hour": whole // 3600 % 24}[part]


class _OfDate(Term):
    """What the two kinds of part have in common."""

    __slots__ = ()
    takes: ClassVar[str] = DATE
    column: str
    part: str

    @classmethod
    def written(cls: Any, call: Call, argument: str) -> Term:
        call.take_no_numbers()
        return cls(argument, call.function)

    @property
    def label(self) -> str:
        return f"{self.part}({written(self.column)})"

    @property
    def reads(self) -> tuple[str, ...]:
        return (self.column,)


class DateNumber(Numeric, _OfDate, frozen=True, tag="date number"):
    column: str
    part: str

    def values(self, inputs: Inputs) -> Floats:
        return date_part(self.part, inputs.numbers(self.reads)).astype(float)

    def expressions(self) -> list[Node]:
        return [DatePart(self.column, self.part)]

    def is_sound(self) -> bool:
        return self.part in ("year", "days") and super().is_sound()


class DateCategory(Categorical, _OfDate, frozen=True, tag="date category"):
    column: str
    part: str

    def text(self, inputs: Inputs) -> Text:
        levels, (gaps,) = _LEVELS[self.part], inputs.gaps(self.reads)
        codes = date_part(self.part, np.where(gaps, 0, inputs.number(self.column)))
        return Text(np.where(gaps, len(levels), codes), [*levels, ""])

    def expression(self) -> Node:
        number: Node = DatePart(self.column, self.part)
        if self.part == "weekday":
            number = Operation("%", DatePart(self.column, "days") + _SINCE_A_MONDAY, 7)
        levels = enumerate(_LEVELS[self.part], 1 if self.part == "month" else 0)
        named = Lookup((number,), tuple(((code,), self.shown_as(level)) for code, level in levels))
        return Named(self.stem, Case(((IsMissing(self.column), self.shown_as("")),), named))

    def is_sound(self) -> bool:
        return self.part in _LEVELS and super().is_sound()
