"""From polars' typed columns to cells."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from logreg_cli.readers.piece import Cells, Plan, Text


def float_attempts(plan: Plan, data: bytes, decimal_comma: bool) -> list[tuple[set[str], bool]]:
    """Ways to parse text, quickest first: the columns to take as floats, and whether by comma."""
    typed = set(plan.numeric) - plan.booleans - {*plan.texts, *plan.ids}
    # polars would take the point in 1.200 for a decimal mark even among decimal commas.
    quick = [] if decimal_comma and b"." in data else [(typed, decimal_comma and bool(typed))]
    return [*quick, (set(), False)]


def frame_cells(
    frame: pl.DataFrame, columns: Mapping[str, str], plan: Plan, decimal_comma: bool = False
) -> Cells:
    """The planned cells of a frame. `columns` maps each planned name to the frame's own."""
    series = dict(zip(frame.columns, frame.get_columns(), strict=True))
    chosen = [series[columns[name]] for name in plan.numeric]
    leftovers = {}
    for i, column in enumerate(chosen):
        if column.dtype == pl.Float64:
            continue
        if column.dtype.is_numeric():
            chosen[i] = column.cast(pl.Float64)
            continue
        text = as_text(column)
        chosen[i] = _parsed(text, decimal_comma)
        if plan.numeric[i] in plan.booleans:
            leftovers[i] = (np.arange(len(text)), _coded(text))
        elif chosen[i].null_count() > text.null_count():
            rows = chosen[i].is_null().arg_true()
            leftovers[i] = (rows.to_numpy().astype(np.intp), _coded(text.gather(rows)))
    spare = pl.Series("\0spare", np.zeros(len(frame)))
    matrix = pl.DataFrame([spare, *chosen]).to_numpy(order="fortran").T
    return Cells(
        np.require(matrix, np.float64, ["C", "W"]),
        leftovers,
        {name: _coded(as_text(series[columns[name]])) for name in plan.texts},
        {name: as_text(series[columns[name]]).fill_null("").to_list() for name in plan.ids},
        range(len(frame)),
        decimal_comma,
    )


def _parsed(text: pl.Series, decimal_comma: bool) -> pl.Series:
    """Null where the text is not a plain number."""
    if decimal_comma:
        text = text.str.replace_many([".", ","], ["thousands", "."])
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > 0.2 * len(text):
        return text.str.strip_chars().cast(pl.Float64, strict=False)
    return numbers


def as_text(series: pl.Series) -> pl.Series:
    if series.dtype.is_float():  # a code such as 3 turns into 3.0 wherever its column has a gap
        return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Duration, pl.Object):
        values = [None if value is None else str(value) for value in series.to_list()]
        return pl.Series(series.name, values, pl.String)
    return series if series.dtype == pl.String else series.cast(pl.String)


def _coded(series: pl.Series) -> Text:
    series = series.fill_null("") if series.has_nulls() else series
    values = series.unique(maintain_order=True)
    return Text(series.cast(pl.Enum(values)).to_physical().to_numpy(), values.to_list())
