"""The parts of a date in SQL, from its text, as the three have no date functions in common."""

from collections.abc import Callable

import numpy as np

from logreg_cli.export.sql_cells import DIGITS, CellReader
from logreg_cli.export.sql_query import case, literal
from logreg_cli.readers.cells import MONTHS
from logreg_cli.terms.date import date_part


class DateReader:
    def __init__(self, reader: CellReader, column: str) -> None:
        self._reader, self._column, self._number = reader, column, reader.numbers[column]

    def filled(self, part: str) -> str:
        def value() -> str:
            fill = int(date_part(part, np.array([self._number.fill]))[0]) + (part == "month")
            year, month, day = self._year(), self._month(), self._day()
            last_day = (
                f"CASE WHEN {month} = 2 THEN 29 WHEN {month} IN (4, 6, 9, 11) THEN 30 ELSE 31 END"
            )
            sound = f"{year} > 0 AND {month} BETWEEN 1 AND 12\n  AND {day} BETWEEN 1 AND {last_day}"
            parts = {
                "year": self._year,
                "month": self._month,
                "hour": self._hour,
                "days": self._days,
            }
            return case([(self._reader.lacks(self._column), literal(fill)), (sound, parts[part]())])

        alias = (
            f"{part}({self._column})"
            if part in ("year", "days")
            else f"{self._column}: {part} number"
        )
        return self._reader.query.define((part, "filled", self._column), alias, value)

    def _define(self, what: str, value: Callable[[], str]) -> str:
        return self._reader.query.define((what, self._column), f"{self._column}: {what}", value)

    def _from_field(self, position: int) -> str:
        """The text from one of its fields on. A field is a run of digits or a month's name."""
        if not position:
            return self._reader.text(self._column)

        def value() -> str:
            earlier = self._from_field(position - 1)
            rest = f"LTRIM({earlier}, {DIGITS})"
            if position < 3:
                rest = f"LTRIM({rest}, 'abcdefghijklmnopqrstuvwxyz')"
            return f"LTRIM({rest}, '-/., {'t' if position == 3 else ''}')"

        return self._define(f"from field {position + 1}", value)

    def _digits(self, position: int) -> str:
        def value() -> str:
            text = self._from_field(position)
            return (
                f"NULLIF(SUBSTR({text}, 1, LENGTH({text}) - LENGTH(LTRIM({text}, {DIGITS}))), '')"
            )

        return self._define(f"field {position + 1}", value)

    def _by_order(
        self, compact: tuple[int, int], values: Callable[[int], str], orders: tuple[int, int, int]
    ) -> str:
        """`orders` has the part's field if the year, the day or the month comes first."""
        first, (by_year, by_day, by_month) = self._digits(0), orders
        cases = [
            (f"LENGTH({first}) = 8", _whole(f"SUBSTR({first}, {compact[0]}, {compact[1]})")),
            (f"LENGTH({first}) = 4", values(by_year)),
            (f"{first} IS NULL", values(by_month)),
            (f"{self._digits(1)} IS NULL", values(by_day)),
        ]
        day_first = self._number.notation.day_first
        return case(cases, None if day_first is None else values(by_day if day_first else by_month))

    def _year(self) -> str:
        def of_field(position: int) -> str:
            digits = self._digits(position)
            year = _whole(digits)
            short = f"{year} + CASE WHEN {year} < 69 THEN 2000 ELSE 1900 END"
            return case([("4", year), ("2", short)], of=f"LENGTH({digits})") if position else year

        return self._define("year", lambda: self._by_order((1, 4), of_field, (0, 2, 2)))

    def _month(self) -> str:
        def of_field(position: int) -> str:
            def value() -> str:
                names = [
                    (literal(name.lower()), str(number)) for number, name in enumerate(MONTHS, 1)
                ]
                return case(
                    names,
                    _whole(self._digits(position)),
                    of=f"SUBSTR({self._from_field(position)}, 1, 3)",
                )

            return self._define(f"field {position + 1} as month", value)

        return self._define("month", lambda: self._by_order((5, 2), of_field, (1, 1, 0)))

    def _day(self) -> str:
        return self._define(
            "day", lambda: self._by_order((7, 2), lambda i: _whole(self._digits(i)), (2, 0, 1))
        )

    def _hour(self) -> str:
        hour, time = f"COALESCE({_whole(self._digits(3))}, 0)", self._from_field(3)
        return case(
            [(f"{time} LIKE '%am%'", f"{hour} % 12"), (f"{time} LIKE '%pm%'", f"{hour} % 12 + 12")],
            hour,
        )

    def _days(self) -> str:
        """Years are counted from March, which puts the leap day last."""
        month = self._month
        year = self._define(
            "year from March", lambda: f"{self._year()} - CASE WHEN {month()} < 3 THEN 1 ELSE 0 END"
        )
        leap_days = f"FLOOR({year} / 4.0) - FLOOR({year} / 100.0) + FLOOR({year} / 400.0)"
        before_month = f"FLOOR((153 * (({month()} + 9) % 12) + 2) / 5.0)"
        return _whole(f"365 * {year}\n  + {leap_days}\n  + {before_month} + {self._day()} - 719469")


def _whole(value: str) -> str:
    return f"CAST({value} AS BIGINT)"
