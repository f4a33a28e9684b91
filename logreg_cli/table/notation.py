"""Settling how each column's numbers or dates are written, from the clues in its cells."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from logreg_cli import limits
from logreg_cli.errors import quote
from logreg_cli.frozen import replace
from logreg_cli.options.settings import Settings
from logreg_cli.readers import cells
from logreg_cli.readers.cells import BOOLEAN, DATE, NUMBER, Notation
from logreg_cli.readers.piece import PLAIN
from logreg_cli.table.kinds import is_decorated

Clues = Counter[str]  # of one column in one shard: how many cells show each of these
POINT, COMMA, GROUPING_COMMA = ".", ",", "1,200.5"
EITHER_POINT, EITHER_COMMA, HUNDREDS = "1.200", "1,200", "950"
DAY_FIRST, MONTH_FIRST, EITHER_ORDER = "31/12", "12/31", "1/2"
_UNIT = "unit "

_POINT_CURRENCIES = ("$", "us$", "usd", "£", "gbp", "¥", "₹")  # never written with decimal commas
_SURE_POINT = re.compile(r"-?(?:\d*\.(?:\d\d?|\d{4,})|0\.\d+|\d{4,}\.\d+)")
_SHAPE = str.maketrans("23456789", "1" * 8)


def find_clues(values: Mapping[str, int], kind: str) -> Clues:
    """From each spelling and its number of cells."""
    clues = Clues()
    for value, rows in values.items():
        own = _date_clues(value) if kind == DATE else _number_clues(value.translate(_SHAPE))
        for clue in own:
            clues[clue] += rows
    return clues


def first_clues(sample: Sequence[str], kind: str) -> Clues:
    if kind == NUMBER and sample and _SURE_POINT.fullmatch(sample[0]):  # spares a wide table time
        return Clues((POINT, _UNIT))
    return Clues() if kind == BOOLEAN else find_clues(Counter(sample), kind)


@lru_cache(maxsize=1 << 14)
def _number_clues(shape: str) -> tuple[str, ...]:
    unit, amount = cells.split_unit(shape)
    by_point, by_comma = cells.read_number(amount, False), cells.read_number(amount, True)
    if by_point is None and by_comma is None:
        return ()
    clues = [_UNIT + unit] if unit or by_point != 0 else []
    if cells.has_either_mark(amount):
        clues.append(EITHER_COMMA if "," in amount else EITHER_POINT)
    elif by_point is None:
        clues.append(COMMA)
    elif by_comma is None:
        clues += [POINT, GROUPING_COMMA] if "," in amount else [POINT]
    elif 100 <= abs(by_point) < 1000:
        clues.append(HUNDREDS)
    return tuple(clues)


def _date_clues(value: str) -> tuple[str, ...]:
    if cells.read_date(value, None) is not None:
        return ()
    by_day, by_month = (cells.read_date(value, order) is not None for order in (True, False))
    if by_day == by_month:
        return (EITHER_ORDER,) if by_day else ()
    return (DAY_FIRST if by_day else MONTH_FIRST,)


def is_in_doubt(clues: Clues, notation: Notation) -> bool:
    """Whether a column's later cells could well overturn what its first ones suggest."""
    if notation.kind == DATE:
        return EITHER_ORDER in clues and _order(clues) is None
    either = EITHER_COMMA in clues or (EITHER_POINT in clues and notation.decimal_mark != "")
    return not _mark(clues) and (either or notation.decimal_mark == "?")


def settle(
    known: Mapping[str, Notation],
    shards: Sequence[Mapping[str, Clues]],
    settings: Settings,
    fresh: bool,
) -> list[dict[str, Notation]]:
    """For each shard, the notations that are not plain.

    A column's own cells decide, then its cells in other shards, and then what is `known` from
    training. In a `fresh` table only the kinds are known.
    """
    found: list[dict[str, Notation]] = [{} for _ in shards]
    marks = [{_mark(clues) for clues in shard.values()} - {""} for shard in shards]
    no_commas = settings.decimal_comma is None and not any(COMMA in own for own in marks)
    for name, usual in known.items():
        clues = [shard[name] for shard in shards]
        if no_commas and usual == PLAIN and all(own.keys() <= {POINT, _UNIT} for own in clues):
            continue
        pooled = sum(clues, Clues())
        if fresh:
            usual = replace(usual, unit=_unit(pooled) or "")
        for notations, own, neighbours in zip(found, clues, marks, strict=True):
            if (notation := _settled(usual, own, pooled, neighbours, settings)) != PLAIN:
                notations[name] = notation
    return found


def to_save(notations: Iterable[Notation]) -> Notation:
    """What a column's shards leave settled for new data."""
    notations = list(notations)
    if notations == [PLAIN]:  # spares a wide table time
        return PLAIN
    first = max(notations, key=lambda own: (bool(own.unit), own.decimal_mark in (POINT, COMMA)))
    orders = [own.day_first for own in notations if own.day_first is not None]
    mark = first.decimal_mark.strip("?")
    return replace(first, decimal_mark=mark, day_first=orders[0] if orders else None)


def _settled(
    usual: Notation, own: Clues, pooled: Clues, neighbours: set[str], settings: Settings
) -> Notation:
    if usual.kind == BOOLEAN:
        return usual
    if usual.kind == DATE:
        orders = (settings.day_first, _order(own), _order(pooled), usual.day_first)
        return replace(usual, day_first=next((o for o in orders if o is not None), None))
    unit = _unit(own)
    # A currency sign may come or go, but a percent sign changes what the number means.
    if unit is None or (unit and usual.unit) or "%" in (unit, usual.unit):
        unit = usual.unit
    if settings.decimal_comma is not None:
        return Notation(NUMBER, COMMA if settings.decimal_comma else POINT, unit)
    mark = _mark(own) or _borrowed_mark(own, _mark(pooled) or usual.decimal_mark, neighbours, unit)
    needless = mark == POINT and GROUPING_COMMA not in own and EITHER_COMMA not in own
    return Notation(NUMBER, "" if needless and usual.decimal_mark != POINT else mark, unit)


def _borrowed_mark(own: Clues, shared: str, neighbours: set[str], unit: str) -> str:
    """For a column whose own cells do not tell. Other columns can cast doubt, but prove little."""
    if shared:
        return shared if not neighbours or shared in neighbours else "?"
    if unit in _POINT_CURRENCIES and COMMA not in neighbours:
        return POINT
    if neighbours == {COMMA} and EITHER_COMMA in own and not (own[HUNDREDS] or own[EITHER_POINT]):
        return COMMA  # with every cell alike, even a wrong reading would change only the scale
    return "?" if COMMA in neighbours or min(own[EITHER_POINT], own[HUNDREDS]) > 1 else ""


def _mark(clues: Clues) -> str:
    return COMMA if clues[COMMA] > clues[POINT] else POINT if POINT in clues else ""


def _order(clues: Clues) -> bool | None:
    return clues[DAY_FIRST] > clues[MONTH_FIRST] if clues[DAY_FIRST] or clues[MONTH_FIRST] else None


def _unit(clues: Clues) -> str | None:
    units = sorted(clue for clue in clues if clue.startswith(_UNIT))
    return max(units, key=clues.__getitem__).removeprefix(_UNIT) if units else None


def complaint(value: str, name: str, notation: Notation) -> str:
    """Why a cell cannot be read in its column's notation, and what to do."""
    if_missing = f"Correct it, or pass --na {quote(value)} if it means missing."
    if notation.kind == DATE:
        return _date_complaint(value, notation) or f"is not a date. {if_missing}"
    remedy = f"{if_missing} If the column holds categories, train with --categorical {quote(name)}."
    if notation.kind == BOOLEAN:
        return f"is neither true nor false. {remedy}"
    unit, amount = cells.split_unit(value)
    number = cells.read_number(amount, False)
    number = cells.read_number(amount, True) if number is None else number
    if number is None:
        if is_decorated(value):
            return (
                "is not a plain number. Write it without the sign or unit, or train with "
                f"--categorical {quote(name)} if the column holds categories."
            )
        return f"is not a number. {remedy}"
    if abs(number) > limits.MAGNITUDE:
        return (
            f"is infinite, or past the limit of {limits.MAGNITUDE:g}. "
            f"Correct it, or pass --na={value} if it means missing."
        )
    if unit != notation.unit:
        if not notation.unit:
            return "stands in a column of plain numbers. Write it without the sign or unit."
        return f"is not in {quote(notation.unit)}, as this column is. Write it with that sign."
    return _mark_complaint(amount, notation)


def _mark_complaint(amount: str, notation: Notation) -> str:
    if cells.has_either_mark(amount) and "," in amount:
        return (
            "could mean two things. If the comma is a decimal mark, pass --decimal-comma; "
            "if it separates thousands, pass --no-decimal-comma."
        )
    if cells.has_either_mark(amount):
        return (
            "could mean two things. If the point separates thousands, pass --decimal-comma; "
            "if it is a decimal mark, pass --no-decimal-comma."
        )
    if notation.decimal_mark == COMMA:
        return "is not a number, as this column has decimal commas. Write it with a comma."
    return "is not a number. Write it with a point, or pass --decimal-comma if all have commas."


def _date_complaint(value: str, notation: Notation) -> str | None:
    if not _date_clues(value):
        return None
    if notation.day_first is None:
        return "may have the day or the month first. Pass --day-first or --no-day-first."
    first = "day" if notation.day_first else "month"
    return f"is not a date with the {first} first, as this column's are. Correct it."
