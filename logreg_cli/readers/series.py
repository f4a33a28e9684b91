"""From polars' typed columns to cells."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from logreg_cli.readers.cells import BOOLEAN, DATE, Notation
from logreg_cli.readers.piece import Cells, Plan, Text

_ISO = r"^[1-9]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d:[0-5]\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)?$"
_CALENDAR_DAYS = -719_162, 2_932_896  # since 1970
_TICKS_A_DAY = {"day": 1, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


def float_attempts(plan: Plan, data: bytes) -> list[tuple[set[str], bool]]:
    """Ways to parse text, quickest first: the columns to take as floats, and whether by comma."""
    names = set(plan.numeric) - {*plan.texts, *plan.ids}
    if not plan.notations:
        return [(names, False), (set(), False)]
    by_comma = {name for name in names if plan.is_plain(name, ",")}
    # polars would take the point in 1.200 for a decimal mark even among decimal commas.
    if by_comma and b"." not in data:
        return [(by_comma, True), (set(), False)]
    return [(set(filter(plan.is_plain, names)), False), (set(), False)]


def frame_cells(frame: pl.DataFrame, columns: Mapping[str, str], plan: Plan) -> Cells:
    """The planned cells of a frame. `columns` maps each planned name to the frame's own."""
    series = dict(zip(frame.columns, frame.get_columns(), strict=True))
    chosen, leftovers = [series[columns[name]] for name in plan.numeric], {}
    for i, (name, column) in enumerate(zip(plan.numeric, chosen, strict=True)):
        if column.dtype == pl.Float64 and name not in plan.notations:
            continue
        if (typed := _typed(column, plan.notation(name))) is not None:
            chosen[i] = typed
            continue
        text = as_text(column)
        chosen[i] = _parsed(text, plan, name)
        if chosen[i].null_count() > text.null_count():
            rows = chosen[i].is_null().arg_true()
            leftovers[i] = (rows.to_numpy().astype(np.intp), _coded(text.gather(rows)))
    for i in range(len(plan.numbers), len(chosen)):  # a weight may be a feature too
        chosen[i] = chosen[i].alias(f"\0{i}")
    spare = pl.Series("\0spare", np.zeros(len(frame)))
    matrix = pl.DataFrame([spare, *chosen]).to_numpy(order="fortran").T
    return Cells(
        np.require(matrix, np.float64, ["C", "W"]),
        leftovers,
        {name: _coded(as_text(series[columns[name]])) for name in plan.texts},
        {name: as_text(series[columns[name]]).fill_null("").to_list() for name in plan.ids},
        range(len(frame)),
    )


def _typed(column: pl.Series, notation: Notation) -> pl.Series | None:
    """The column's numbers, if its type leaves no doubt about them."""
    if notation.kind == DATE:
        if column.dtype not in (pl.Date, pl.Datetime) or _beyond_calendar(column).any():
            return None
        clock = column if column.dtype == pl.Date else column.dt.replace_time_zone(None)
        return (clock.dt.epoch("ms") // 1000).cast(pl.Float64)
    bare = column.dtype.is_numeric() and notation.takes_typed_numbers
    return column.cast(pl.Float64) if bare else None


def _parsed(text: pl.Series, plan: Plan, name: str) -> pl.Series:
    """The cells in their column's usual form, and null for those that `Notation` must read."""
    notation = plan.notation(name)
    if notation.kind == BOOLEAN:
        return text.clear(len(text)).cast(pl.Float64)
    if notation.kind == DATE:
        clock = (_where(text, _ISO) + " 00:00:00").str.slice(0, 19).str.replace("T", " ")
        return clock.str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False).dt.epoch("s").cast(float)
    if plan.is_plain(name):
        numbers = text.cast(pl.Float64, strict=False)
        if numbers.null_count() <= 0.2 * len(text):
            return numbers
        if notation.decimal_mark != ".":
            return text.str.strip_chars().cast(pl.Float64, strict=False)
    mark = "," if notation.decimal_mark == "," else "."
    digits = _where(text, _usual_form(notation)).str.replace_all(f"[^-0-9{mark}]", "")
    return digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _usual_form(notation: Notation) -> str:
    amount = {
        "?": "[0-9]+",
        "": r"[0-9]+(?:\.[0-9]+)?",
        ".": r"(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]+)?",
        ",": r"(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]+)?",
    }[notation.decimal_mark]
    unit = f"(?i:{re.escape(notation.unit)})"
    space = " " if notation.unit.isalpha() else " ?"
    before = f"|{unit}{space}{amount}" if notation.unit != "%" else ""
    return f"^ *-?(?:{amount}{space}{unit}{before}) *$"


def _where(text: pl.Series, pattern: str) -> pl.Series:
    return text.zip_with(text.str.contains(pattern), text.clear(len(text)))


def as_text(series: pl.Series) -> pl.Series:
    if series.dtype.is_float():  # a code such as 3 turns into 3.0 wherever its column has a gap
        return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Duration, pl.Object):
        values = [None if value is None else str(value) for value in series.to_list()]
        return pl.Series(series.name, values, pl.String)
    if series.dtype in (pl.Date, pl.Datetime) and (beyond := _beyond_calendar(series)).any():
        text = series.zip_with(~beyond, series.clear(len(series))).cast(pl.String)
        return text.scatter(beyond.arg_true(), "beyond the calendar")
    return series if series.dtype == pl.String else series.cast(pl.String)


def _beyond_calendar(dates: pl.Series) -> pl.Series:
    """Outside the years 1 to 9999, as is a database's `infinity`. polars may fail to write them."""
    per_day = _TICKS_A_DAY[getattr(dates.dtype, "time_unit", "day")]
    return ~(dates.to_physical() // per_day).is_between(*_CALENDAR_DAYS).fill_null(True)


def _coded(series: pl.Series) -> Text:
    series = series.fill_null("") if series.has_nulls() else series
    values = series.unique(maintain_order=True)
    return Text(series.cast(pl.Enum(values)).to_physical().to_numpy(), values.to_list())
