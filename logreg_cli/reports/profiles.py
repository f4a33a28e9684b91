"""A column's or a pair's share of the score, on made-up rows that run through its values."""

from typing import NamedTuple

import numpy as np

from logreg_cli.inference.importance import Piece, Share
from logreg_cli.matrix import Floats, Ints
from logreg_cli.readers.cells import DATE, number_name
from logreg_cli.readers.piece import Text
from logreg_cli.table.rows import Rows
from logreg_cli.terms.bins import MOST_BINS, Bins
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.category import Category
from logreg_cli.terms.curve import Curve
from logreg_cli.terms.date import DateCategory
from logreg_cli.terms.inputs import Inputs, NumberColumn
from logreg_cli.terms.numbers import Numbers
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.spline import Spline
from logreg_cli.terms.syntax import written
from logreg_cli.terms.term import Term

MOST_LEVELS = 15
_STEPS = 12  # between two knots
_MOMENTS: Floats = (
    np.arange(400, dtype=float) * 90_000
)  # 25 hours apart, they meet every part of a date


class Axis(NamedTuple):
    """The values at which a column is drawn: a range of numbers, or else named levels."""

    column: str
    values: Floats  # for a category, the levels' codes
    names: list[str]
    shares: tuple[float, ...] = ()  # of the training rows, at each level or around each knot
    knots: tuple[float, ...] = ()
    title: str = ""  # if the column's name does not say it all


def views_of(share: Share) -> list[Share]:
    """What fits in one panel each. A date's month and its weekday need an axis of their own."""
    views: dict[tuple[str, ...], Share] = {}
    for piece in share.pieces:
        parts = [own for own in piece.term.walk() if isinstance(own, DateCategory)]
        if len(share.columns) <= 2 and len({own.column for own in parts}) == len(parts):
            key = (piece.term.label,) if piece.term.bags else tuple(own.label for own in parts)
            views.setdefault(key, Share(share.columns, [])).pieces.append(piece)
    return list(views.values())


def axis_of(schema: Schema, column: str, view: Share) -> Axis:
    terms = [own for piece in view.pieces for own in piece.term.walk() if own.reads == (column,)]
    for term in terms:
        if isinstance(term, Category):
            return _levels(column, term, np.arange(len(term.levels)), term.level_names)
        if isinstance(term, DateCategory):
            rows = _rows(schema, {column: _MOMENTS})
            codes = term.codes(Inputs(rows, None))
            seen = [code for code in range(len(term.levels)) if code in codes]
            moments = np.array([_MOMENTS[np.argmax(codes == code)] for code in seen])
            names, shares = [term.levels[c] for c in seen], tuple(term.shares[c] for c in seen)
            return Axis(column, moments, names, shares, title=term.stem)
    return _number_axis(schema, next(n for n in schema.numbers if n.name == column), terms)


def _levels(column: str, term: Categorical, values: np.ndarray, names: tuple[str, ...]) -> Axis:
    kept = np.sort(np.argsort(np.negative(term.shares[: len(values)]), kind="stable")[:MOST_LEVELS])
    title = f"{column}, {len(kept)} of {len(values):,}" if len(kept) < len(values) else ""
    shares = tuple(term.shares[code] for code in kept)
    return Axis(column, values[kept], [names[code] for code in kept], shares, title=title)


def _number_axis(schema: Schema, number: NumberColumn, terms: list[Term]) -> Axis:
    column, low, high = number.name, number.low, number.high
    is_date = number.notation.kind == DATE
    plain, unit = (f"days({written(column)})", 86_400) if is_date else (written(column), 1)
    direct = [term for term in terms if [own.label for own in term.arguments] == [plain]]
    for term in [] if is_date else direct:
        if isinstance(term, Bins) and term.count == MOST_BINS:
            codes = np.array([low, *term.edges])
            if len(codes) == len(term.levels) - ("" in term.levels):
                return _levels(column, term, codes, tuple(map(number_name, codes.tolist())))
    deviation = _deviation(schema, column)
    above = (number.mean - low) / (high - low or 1)
    # Only a column of two values varies so much.
    if deviation and deviation >= (1 - 1e-9) * (high - low) * abs(above * (1 - above)) ** 0.5:
        names = [number_name(low), number_name(high)]
        return Axis(column, np.array([low, high]), names, (1 - above, above))
    shares: tuple[float, ...] = ()
    if curves := [term for term in direct if isinstance(term, Curve | Spline)]:
        finest = max(curves, key=lambda term: len(term.knots))
        knots = tuple(knot * unit for knot in finest.knots)
        if isinstance(finest, Curve) and finest.means:
            # One ramp less the next is a tent over a knot, whose mean is the share of rows there.
            shares = tuple(-np.diff([1, *finest.means, 0]))
    else:
        if deviation:  # a wild value would leave the other rows no room
            low, high = (
                max(low, number.mean - 3 * deviation),
                min(high, number.mean + 3 * deviation),
            )
        knots = tuple(np.linspace(low, high, 5).tolist())
    places = np.arange((len(knots) - 1) * _STEPS + 1) / _STEPS
    return Axis(column, np.interp(places, range(len(knots)), knots), [], shares, knots)


def _deviation(schema: Schema, column: str) -> float | None:
    for term in schema.terms:
        if isinstance(term, Numbers) and column in term.columns:
            return term.deviations[term.columns.index(column)]
    return None


def design(schema: Schema, pieces: list[Piece], values: dict[str, Floats]) -> tuple[Ints, Floats]:
    """The pieces' slots, and (slots, points): how far each lies from its training mean."""
    inputs = schema.inputs(_rows(schema, values))
    matrices = []
    for piece in pieces:
        own = np.zeros((len(piece.term.slots.names), len(inputs.rows)))
        start = 0
        for part in piece.term.encode(inputs):
            rows, slots, entries = part.entries()
            own[start + slots, rows] = entries
            start += part.size
        matrices.append(own[piece.own])
    slots = Share((), pieces).slots
    return slots, np.vstack(matrices) - schema.slots.means[slots, None]


def _rows(schema: Schema, values: dict[str, Floats]) -> Rows:
    size = len(next(iter(values.values())))
    matrix = np.ones((1 + len(schema.numbers), size))
    for position, number in enumerate(schema.numbers, 1):
        matrix[position] = values.get(number.name, number.mean)
    texts = {
        own.column: Text(values[own.column].astype(np.intp), list(own.levels))
        for own in schema.categories
        if own.column in values
    }
    complete = not np.isnan(matrix).any()
    return Rows(
        0, schema.plan.numbers, matrix, complete, texts, np.ones(size), np.zeros(size, np.intp)
    )
