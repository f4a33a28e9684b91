"""From rows to the design matrix. A new kind of term is one file here and one line in `KINDS`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logreg_cli.terms.term import Term

# Where each kind is, by its name in a model file, and the functions of `--terms` that write it.
KINDS = {
    "numbers": ("numbers:Numbers", ()),
    "indicators": ("numbers:Indicators", ()),
    "category": ("category:Category", ()),
    "product": ("product:Product", ()),
    "cross": ("cross:Cross", ()),
    "log": ("log:Log", ("log", "log1p")),
    "spline": ("spline:Spline", ("spline",)),
    "curve": ("curve:Curve", ("curve",)),
    "surface": ("surface:Surface", ()),
    "missing": ("numbers:Missing", ("missing",)),
    "poly": ("poly:Poly", ("poly",)),
    "bins": ("bins:Bins", ("bins", "cut")),
    "date number": ("date:DateNumber", ("year", "days")),
    "date category": ("date:DateCategory", ("month", "weekday", "hour")),
    "words": ("words:Words", ("words", "chars")),
    "indexed": ("indexed:Indexed", ()),
    "offset": ("offset:Offset", ("offset",)),
}
FUNCTIONS = {function: kind for kind, (_, functions) in KINDS.items() for function in functions}


def kind_named(name: str) -> "type[Term]":
    """A kind's file is imported on first use, so that a plain model loads none but its own."""
    module, kind = KINDS[name][0].split(":")
    return getattr(import_module(f"{__name__}.{module}"), kind)
