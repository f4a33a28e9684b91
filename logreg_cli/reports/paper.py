"""The tables of `inspect`, in the digits of a paper."""

import math
from collections.abc import Callable, Sequence

from logreg_cli.inference.summary import MarginalEffect, Summary, Test, odds_ratio
from logreg_cli.reports.coefficients import Line
from logreg_cli.reports.page import Grid, significant

_METHODS = {
    "wald": "Wald",
    "likelihood_ratio": "likelihood ratio",
    "penalised_likelihood_ratio": "penalised likelihood ratio",
}
_SMALLEST_FIXED, _LARGEST_FIXED = 1e-5, 1e6  # past these, a figure has an exponent

Columns = dict[str, Callable[[Line], str]]


def coefficient_columns(result: Summary, per_sd: set[str], grouping: str = ",") -> Columns:
    """Each one's header, and how it makes a cell. `grouping` stands between thousands."""
    counts, columns = {own["term"]: own for own in result.get("levels", ())}, Columns()
    if counts:
        columns["rows"] = lambda line: (
            format(counts[line.name]["rows"], grouping) if line.name in counts else ""
        )
        columns["events"] = lambda line: (
            format(counts[line.name]["by_class"][line.of_class], grouping)
            if line.name in counts
            else ""
        )
    columns["coefficient"] = lambda line: "" if line.is_reference else _on_its_scale(line)[0]
    if result["se"]:
        columns[_error_header(result)] = lambda line: _on_its_scale(line)[1]
        columns["odds ratio"] = lambda line: _odds_ratios(line.coefficient, line.ends)[0]
        interval = "95% profile CI" if result["intervals"] == "profile" else "95% CI"
        columns[interval] = _interval
        columns["p"] = lambda line: p_value(line.p_value)
    else:
        columns["odds ratio"] = lambda line: (
            "reference" if line.is_reference else _odds_ratios(line.coefficient)[0]
        )
    if per_sd and not (counts and result["se"]):  # a paper's table is wide enough
        columns["OR per SD"] = lambda line: (
            _odds_ratios(line.coefficient * (line.deviation or 0))[0] if line.name in per_sd else ""
        )
    return columns


def coefficient_grid(title: str, lines: list[Line], columns: Columns, caption: str = "") -> Grid:
    rows = [[line.name, *(cell(line) for cell in columns.values())] for line in lines]
    return Grid([title, *columns], rows, caption, whole_header=True)


def tests_grid(result: Summary, tests: Sequence[Test], cut: str) -> Grid:
    rows = [
        [own["term"], f"{own['df']:,}", _fixed(own["chi_square"], 2), p_value(own["p_value"])]
        for own in tests
    ]
    errors = f", with {result['se']} errors" if result["se"] != "model" else ""
    caption = f"Tests of whole terms: {_METHODS[tests[0]['method']]}{errors}."
    return Grid(["term", "df", "chi-square", "p"], rows, f"{caption} {cut}".strip())


def margin_cells(result: Summary, margin: MarginalEffect) -> dict[str, str]:
    """By header."""
    low, high = margin["ci_low"], margin["ci_high"]
    digits = _decimals(margin["std_error"] or margin["effect"], 4, 2)
    cells = {"effect": _fixed(margin["effect"], digits)}
    if result["se"]:
        cells[_error_header(result)] = _fixed(margin["std_error"], digits)
        cells["95% CI"] = "" if low is None else f"{_fixed(low, digits)} to {_fixed(high, digits)}"
        cells["p"] = p_value(margin["p_value"])
    return cells


def margins_grid(
    result: Summary, title: str, margins: Sequence[MarginalEffect], caption: str
) -> Grid:
    rows = [[own["term"], *margin_cells(result, own).values()] for own in margins]
    return Grid([title, *margin_cells(result, margins[0])], rows, caption, whole_header=True)


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def _error_header(result: Summary) -> str:
    return "SE" if result["se"] == "model" else f"{result['se']} SE"


def _interval(line: Line) -> str:
    if line.is_reference:
        return "reference"
    return " to ".join(_odds_ratios(line.coefficient, line.ends)[1:])


def _odds_ratios(coefficient: float, ends: tuple[float, float] | None = None) -> list[str]:
    """The ratio and any ends, with the same decimals: two, or more for a tiny ratio or effect."""
    logs = [coefficient, *(ends or ())]
    digits = _decimals(max(map(abs, logs)), 2, 1 if ends is None else 2)
    if 0 < abs(coefficient) < 0.01 and ends is None:
        digits += 1
    if ends:  # which must not look equal
        digits = max(digits, _decimals(ends[1] - ends[0], 2, 1))
    smallest = max(math.exp(min(0, *logs)), _SMALLEST_FIXED)
    digits = min(max(digits, _decimals(smallest, 2, 2)), 10)
    ratios = [odds_ratio(own) for own in logs]
    return [
        ">1e+300" if own is None else f"{own:.1e}" if own < _SMALLEST_FIXED else _fixed(own, digits)
        for own in ratios
    ]


def _on_its_scale(line: Line) -> tuple[str, str]:
    """The coefficient and its error, with three decimals or as many as small units need."""
    digits = _decimals(max(abs(line.coefficient), line.std_error or 0), 3, 2)
    digits = _decimals(line.std_error or 0, digits, 1)
    return _fixed(line.coefficient, digits), _fixed(line.std_error, digits)


def _decimals(value: float, least: int, figures: int) -> int:
    """Enough to show so many significant figures of the value."""
    return max(least, figures - 1 - math.floor(math.log10(abs(value)))) if value else least


def _fixed(value: float | None, digits: int) -> str:
    if value is None:
        return ""
    if abs(value) >= _LARGEST_FIXED or digits > 10:
        return significant(value, 3)
    return f"{value:z.{digits}f}"
