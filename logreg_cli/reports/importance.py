"""The table of terms by importance, which `train` and `inspect` share."""

from logreg_cli.inference.importance import Importance, Piece, Share, shares_of
from logreg_cli.model.model import FittedModel
from logreg_cli.reports.page import Grid, figure
from logreg_cli.terms.bins import MOST_BINS, Bins
from logreg_cli.terms.category import Category
from logreg_cli.terms.curve import Curve
from logreg_cli.terms.numbers import Indicators, Numbers
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.spline import Spline


def has_curves(schema: Schema) -> bool:
    return any(isinstance(term, Curve | Spline) for term in schema.walk())


def is_read_by_term(schema: Schema) -> bool:
    """Whether single weights would tell a reader little."""
    return bool(schema.penalties) or has_curves(schema)


def readable(share: Share) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(share.columns)


def importance_grid(model: FittedModel, ranked: list[Importance], lines: int, more: str) -> Grid:
    """`more` says where to find the terms that are cut."""
    shares, rows = shares_of(model.schema), []
    for own in ranked[:lines]:
        share = shares[own["term"]]
        rows.append([readable(share), _form(model, share), figure(own["importance"], 3)])
    caption = "Importance is the SD of a term's share of the log-odds."
    if len(rows) < len(ranked):
        caption = f"The top {len(rows):,} of {len(ranked):,} terms, by SD in log-odds. {more}"
    return Grid(["term", "form", "importance"], rows, caption)


def _form(model: FittedModel, share: Share) -> str:
    if len(share.columns) > 1:
        return "pair" if len(share.columns) == 2 else "triple"
    forms = dict.fromkeys(_form_of_piece(model, piece) for piece in share.pieces)
    curved = "curve" in forms or "codes" in forms
    return ", ".join(form for form in forms if not (curved and form.endswith("line")))


def _form_of_piece(model: FittedModel, piece: Piece) -> str:
    term = piece.term
    if isinstance(term, Numbers):
        slope = model.weights[0, piece.slots.start]
        if model.schema.labels.positive is None or not slope:
            return "line"
        return "falling line" if slope < 0 else "rising line"
    if isinstance(term, Category):
        return f"{len(term.levels):,} levels"
    if isinstance(term, Indicators):
        return "missing"
    if isinstance(term, Bins) and term.count == MOST_BINS:
        return "codes"
    if model.schema.indexed:
        return "sparse values"
    return term.label.partition("(")[0] if term.label.endswith(")") else "product"
