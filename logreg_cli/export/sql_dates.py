"""The parts of a date in SQL, from its text, as the three have no date functions in common."""

from collections.abc import Callable
from functools import wraps

import numpy as np

from logreg_cli.export.sql_cells import DIGITS, NumberReader
from logreg_cli.export.sql_query import Query, among, case, literal
from logreg_cli.readers.cells import MONTHS
from logreg_cli.terms.date import date_part

_LETTERS = "'abcdefghijklmnopqrstuvwxyz'"
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAYS_TO_1970 = 719_469  # from the last day of February in the year 0

Value = Callable[["DateReader"], str]


def _column(what: str) -> Callable[[Value], Value]:
    """Makes a method's value a column of the query, and returns that column's name."""

    def decorate(method: Value) -> Value:
        return wraps(method)(lambda self: self._define(what, lambda: method(self)))

    return decorate


class DateReader:
    """As `cells.read_date`. Each part that is not well written is NULL."""

    def __init__(self, query: Query, reader: NumberReader) -> None:
        self._query, self._reader, self._number = query, reader, reader.number

    def filled(self, part: str) -> str:
        fill = int(date_part(part, np.array([self._number.fill]))[0]) + (part == "month")
        parts = {"year": self._year, "month": self._month, "hour": self._hour, "days": self._days}

        def value() -> str:
            gap = (self._reader.is_missing(), literal(fill))
            return case([gap, (f"{self._exists()} = 1", parts[part]())])

        return self._define(f"{part} or its fill", value)

    def _define(self, what: str, value: Callable[[], str]) -> str:
        column = self._number.name
        return self._query.define((what, column), f"{column}: {what}", value)

    @_column("from field 1")
    def _date(self) -> str:
        """Without a weekday, and with 20240131 as 2024-01-31."""
        text = self._reader.text()
        compact = f"LENGTH({text}) - LENGTH(LTRIM({text}, {DIGITS})) = 8"
        # A database writes such a date as 20240131.0 if it took the column for numbers.
        rest = f"CASE WHEN {text} LIKE '________.0' THEN SUBSTR({text}, 7, 2) "
        rest += f"ELSE SUBSTR({text}, 7) END"
        dashed = f"SUBSTR({text}, 1, 4) || '-' || SUBSTR({text}, 5, 2) || '-'\n  || {rest}"
        weekday = among(f"SUBSTR({text}, 1, 3)", _WEEKDAYS)
        return case([(weekday, f"LTRIM(LTRIM({text}, {_LETTERS}), ', ')"), (compact, dashed)], text)

    def _from_field(self, position: int) -> str:
        """The text from one of the date's three fields on."""

        def value() -> str:
            earlier, field = self._from_field(position - 1), self._field(position - 1)
            return f"LTRIM(SUBSTR({earlier}, LENGTH({field}) + 1), '-/., ')"

        return self._date() if position == 1 else self._define(f"from field {position}", value)

    def _field(self, position: int) -> str:
        """A run of digits, or before the last field, of letters."""

        def value() -> str:
            text = self._from_field(position)
            digits = _leading(text, DIGITS)
            if position == 3:
                return digits
            return f"COALESCE(NULLIF({digits}, ''),\n  {_leading(text, _LETTERS)})"

        return self._define(f"field {position}", value)

    def _part(self, what: str, if_year_first: int, if_day_first: int, if_month_first: int) -> str:
        """The field that holds a part, given its position in each order."""

        def value() -> str:
            first, second = self._field(1), self._field(2)
            cases = [
                (f"TRIM({first}, {DIGITS}) <> ''", self._field(if_month_first)),
                (f"LENGTH({first}) = 4", self._field(if_year_first)),
                (f"TRIM({second}, {DIGITS}) <> ''", self._field(if_day_first)),
            ]
            usual = {True: if_day_first, False: if_month_first, None: None}
            position = usual[self._number.notation.day_first]
            return case(cases, self._field(position) if position else None)

        return self._define(f"{what} as text", value)

    @_column("year")
    def _year(self) -> str:
        text = self._part("year", 1, 3, 3)
        century = f"CASE WHEN {_whole(text)} < 69 THEN 2000 ELSE 1900 END"
        lengths = [("4", _whole(text)), ("2", f"{_whole(text)} + {century}")]
        return case(lengths, of=f"LENGTH({text})")

    @_column("month")
    def _month(self) -> str:
        text = self._part("month", 2, 2, 1)
        names = [(literal(name.lower()), str(number)) for number, name in enumerate(MONTHS, 1)]
        return case([_small_number(text)], case(names, of=f"SUBSTR({text}, 1, 3)"))

    @_column("day")
    def _day(self) -> str:
        return case([_small_number(self._part("day", 3, 1, 2))])

    @_column("after the date")
    def _rest(self) -> str:
        return f"LTRIM(SUBSTR({self._from_field(3)}, LENGTH({self._field(3)}) + 1), 't, ')"

    @_column("time")
    def _time(self) -> str:
        """Starts with HH:MM."""
        rest = self._rest()
        return case([(f"{rest} = ''", "'00:00'"), (f"{rest} LIKE '_:%'", f"'0' || {rest}")], rest)

    @_column("after the time")
    def _suffix(self) -> str:
        return f"LTRIM(LTRIM({self._time()}, '0123456789:.,'))"

    @_column("am or pm")
    def _half(self) -> str:
        start = f"RTRIM(SUBSTR({self._suffix()}, 1, 3), ' +-z')"
        return f"CASE WHEN {start} IN ('am', 'pm') THEN {start} ELSE '' END"

    @_column("zone")
    def _zone(self) -> str:
        return f"LTRIM(SUBSTR({self._suffix()}, LENGTH({self._half()}) + 1))"

    @_column("hour")
    def _hour(self) -> str:
        time, zone = self._time(), self._zone()
        hour = _whole(f"SUBSTR({time}, 1, 2)")
        is_time = (
            f"{time} LIKE '__:__%'"
            f" AND TRIM(SUBSTR({time}, 1, 2) || SUBSTR({time}, 4, 2), {DIGITS}) = ''\n"
            f"  AND SUBSTR({time}, 1, 2) < '24' AND SUBSTR({time}, 4, 2) < '60'\n"
            f"  AND ({time} NOT LIKE '__:__:%' OR SUBSTR({time}, 7, 2) < '60')\n"
            f"  AND ({zone} IN ('', 'z') OR RTRIM({zone}, '0123456789:') IN ('+', '-')\n"
            f"    OR LENGTH({zone}) IN (3, 4) AND TRIM({zone}, {_LETTERS}) = '')"
        )
        halves = [("'am'", f"{hour} % 12"), ("'pm'", f"{hour} % 12 + 12")]
        return case([(is_time, case(halves, hour, of=self._half()))])

    @_column("exists")
    def _exists(self) -> str:
        year, month = self._year(), self._month()
        leap = f"{year} % 4 = 0 AND ({year} % 100 <> 0 OR {year} % 400 = 0)"
        lengths = [
            (f"{month} = 2 AND {leap}", "29"),
            (f"{month} = 2", "28"),
            (f"{month} IN (4, 6, 9, 11)", "30"),
        ]
        sound = (
            f"{year} > 0 AND {month} BETWEEN 1 AND 12 AND {self._hour()} IS NOT NULL\n"
            f"  AND {self._day()} BETWEEN 1 AND {case(lengths, '31')}"
        )
        return case([(sound, "1")], "0")

    @_column("year from March")
    def _year_from_march(self) -> str:
        """This puts the leap day last."""
        return f"{self._year()} - CASE WHEN {self._month()} < 3 THEN 1 ELSE 0 END"

    def _days(self) -> str:
        year = self._year_from_march()
        leap_days = f"FLOOR({year} / 4.0) - FLOOR({year} / 100.0) + FLOOR({year} / 400.0)"
        in_year = f"FLOOR((153 * (({self._month()} + 9) % 12) + 2) / 5.0) + {self._day()}"
        return _whole(f"365 * {year}\n  + {leap_days}\n  + {in_year} - {_DAYS_TO_1970}")


def _leading(text: str, characters: str) -> str:
    return f"SUBSTR({text}, 1, LENGTH({text}) - LENGTH(LTRIM({text}, {characters})))"


def _small_number(text: str) -> tuple[str, str]:
    return f"LENGTH({text}) IN (1, 2) AND TRIM({text}, {DIGITS}) = ''", _whole(text)


def _whole(value: str) -> str:
    return f"CAST({value} AS BIGINT)"
