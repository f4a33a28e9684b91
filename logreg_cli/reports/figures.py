"""What all plots share: a figure with no display, and a file written whole."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from logreg_cli.reports.page import printable, shortened
from logreg_cli.runtime.output import atomic_write

_STYLE: Any = {
    "text.parse_math": False,  # a column may be called "$ spent in $"
    "text.usetex": False,
    "svg.hashsalt": "logreg",
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.use_mathtext": False,
    "legend.fontsize": "small",
}
_UNDATED: dict[str, Any] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def figure_file(path: str, width: float, height: float) -> Iterator[Figure]:
    kind, image = Path(path).suffix.lower()[1:], io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as a glyph that the font lacks
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        figure.savefig(image, format=kind, dpi=130, metadata=_UNDATED[kind])
    with atomic_write(path) as file:
        file.write(image.getvalue())


def label(text: str, limit: int = 32) -> str:
    """Short, printable, and without the leading underscore that hides a legend's entry."""
    text = printable(shortened(text, limit))
    return " " + text if text.startswith("_") else text


def colour(index: int, total: int) -> Any:
    if total <= 10:
        return matplotlib.colormaps["tab10"](index)
    return matplotlib.colormaps["turbo"](index / (total - 1))


def log_axis(axes: Any, which: str) -> None:
    """With plain numbers for ticks, as maths is switched off."""
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    low, high = axis.get_view_interval()
    if high < 4 * low:
        axis.set_major_locator(MaxNLocator(6))
    elif high < 300 * low:
        axis.get_major_locator().set_params(subs=(1, 2, 5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
