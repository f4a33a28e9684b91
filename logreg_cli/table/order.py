"""The column of `--order-by`: what its cells mean as moments, and how a moment is named."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import timedelta

import numpy as np

from logreg_cli.errors import quote
from logreg_cli.frozen import Frozen, replace
from logreg_cli.matrix import Floats
from logreg_cli.readers import cells
from logreg_cli.readers.cells import DATE, NUMBER, Notation
from logreg_cli.readers.piece import Plan
from logreg_cli.table.kinds import is_amount
from logreg_cli.table.rows import Rows

_YEAR, _GAP = r"(?:fy ?)?(?P<year>\d{4})", "[-/., ]*"
_MONTH_NAME = rf"(?P<part>{'|'.join(cells.MONTHS).lower()})[a-z]*"
_DOTTED_MONTH = re.compile(r"(?:0?[1-9]|1[0-2])\.(?:19|20)\d\d")  # as numbers, they would not sort
# For each kind of period: how many a year can have, how one is named, and how its part is written.
_PERIODS = {
    "month": (12, "{}-{:02}", (r"(?:m|(?<!\d))(?P<part>\d\d?)(?!\d)", _MONTH_NAME)),
    "quarter": (4, "{}Q{}", (r"q(?P<part>\d)",)),
    "week": (53, "{}-W{:02}", (r"w(?P<part>\d\d?)",)),
    "half-year": (2, "{}H{}", (r"h(?P<part>\d)",)),
}


class Order(Frozen, frozen=True):
    column: str
    kind: str  # NUMBER, DATE or one of `_PERIODS`

    @classmethod
    def guess(cls, column: str, sample: Sequence[str], na: Collection[str]) -> "Order":
        """By most of the first cells. Text of no known kind is then refused as no month."""
        kinds = Counter(_kind(cell) for cell in sample if not cells.is_missing_number(cell, na))
        return cls(column, max(kinds, key=kinds.__getitem__, default=NUMBER))

    def planned(self, plan: Plan) -> Plan:
        if self.kind in _PERIODS:
            return replace(plan, texts=(*plan.texts, self.column))
        notations = {self.column: Notation(DATE)} if self.kind == DATE else {}
        return replace(plan, numbers=(self.column,), notations=notations)

    def moments(self, rows: Rows) -> Floats:
        """Numbers that rise with time, and NaN for a cell that is no moment."""
        if self.kind not in _PERIODS:
            return rows.numbers[rows.names.index(self.column)]
        text = rows.texts[self.column]
        return np.array([_read_period(value, self.kind) for value in text.values])[text.codes]

    def name(self, moment: float) -> str:
        if self.kind == DATE:
            return str(cells.EPOCH + timedelta(seconds=moment)).removesuffix(" 00:00:00")
        if self.kind == NUMBER:
            return cells.number_name(float(moment))
        return _PERIODS[self.kind][1].format(*divmod(int(moment), 100))

    def complaint(self, rows: Rows, row: int) -> str:
        """Why a row has no moment, and what to do."""
        text = rows.texts[self.column] if self.kind in _PERIODS else None
        if text is None or cells.is_missing_number(cell := text.values[text.codes[row]], ()):
            return "the cell is missing, so --order-by cannot place the row. Fill or remove it."
        return (
            f"{quote(cell)} cannot be put in order. Write the whole column in one way: as numbers, "
            "dates, or periods such as 2024-03, Mar 2024, 2024Q1 or 2024-W09."
        )


def _kind(cell: str) -> str:
    if is_amount(cell) and not _DOTTED_MONTH.fullmatch(cell.strip()):
        return NUMBER
    if any(cells.read_date(cell, day_first) is not None for day_first in (True, False)):
        return DATE
    return next((kind for kind in _PERIODS if not math.isnan(_read_period(cell, kind))), "month")


def _read_period(cell: str, kind: str) -> float:
    """The year times 100, plus the month, quarter, week or half."""
    most, _, parts = _PERIODS[kind]
    for part in parts:
        for pattern in (_YEAR + _GAP + part, part + _GAP + _YEAR):
            if found := re.fullmatch(pattern, cells.fold(cell)):
                own = found["part"]
                number = int(own) if own.isdecimal() else cells.MONTHS.index(own.title()) + 1
                return 100.0 * int(found["year"]) + number if 1 <= number <= most else math.nan
    return math.nan
