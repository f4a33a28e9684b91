"""What all plots share: a figure with no display, and a file written whole."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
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
    kind = Path(path).suffix.lower()[1:]
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as a glyph that no font has
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        image = _rendered(figure, kind)
        texts = figure.findobj(Text)  # only now do all ticks have their labels
        if fallbacks := _families_for("".join(text.get_text() for text in texts)):
            for text in texts:
                text.set_fontfamily([*text.get_fontfamily(), *fallbacks])
            image = _rendered(figure, kind)
    with atomic_write(path) as file:
        file.write(image)


def _rendered(figure: Figure, kind: str) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format=kind, dpi=130, metadata=_UNDATED[kind])
    return image.getvalue()


def _families_for(text: str) -> list[str]:
    """Installed fonts that have the characters which the usual one lacks."""
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    lacking = {c for c in map(ord, set(text)) if c > 127 and not usual.get_char_index(c)}
    if not lacking:
        return []
    offers = []
    # The system is asked, as matplotlib's own list misses what was installed after it was made.
    for path in font_manager.findSystemFonts():
        with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps
            font = FT2Font(path)
            if font.scalable and (own := set(filter(font.get_char_index, lacking))):
                unusual = font.style_name not in ("Regular", "Book"), "Sans" not in font.family_name
                offers.append((-len(own), unusual, path, font.family_name, own))
    families = []
    for *_, path, family, own in sorted(offers):
        draws_boxes = "lastresort" in family.lower().replace(" ", "")
        if own & lacking and not draws_boxes:
            with suppress(OSError, RuntimeError):
                font_manager.fontManager.addfont(path)
                families.append(family)
                lacking -= own
    return families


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
