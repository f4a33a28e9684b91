"""How much a column or a pair matters: the training deviation of its share of the score."""

from functools import partial
from typing import NamedTuple, TypedDict

import numpy as np

from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.block import Block
from logreg_cli.model.model import FittedModel
from logreg_cli.objective import Objective
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.category import Category
from logreg_cli.terms.numbers import Numbers
from logreg_cli.terms.schema import Schema, Units
from logreg_cli.terms.term import Term, distinct

_SAMPLE_ROWS = 20_000


class Piece(NamedTuple):
    """One effect of a term."""

    term: Term
    own: slice  # among the term's slots
    slots: range  # among all


class Share(NamedTuple):
    """All effects that read the same columns. A line and a curve are one thing to a reader."""

    columns: tuple[str, ...]
    pieces: list[Piece]

    @property
    def slots(self) -> Ints:
        return np.concatenate([np.arange(p.slots.start, p.slots.stop) for p in self.pieces])

    @property
    def is_simple(self) -> bool:
        """Whether no correlation plays a part, so that the schema says how much it varies."""
        first, *others = self.pieces
        return not others and (len(first.slots) == 1 or isinstance(first.term, Categorical))


class Importance(TypedDict):
    term: str
    columns: list[str]
    importance: float


def shares_of(schema: Schema) -> dict[str, Share]:
    """By name: a column's own, or those of several with colons between."""
    found: dict[frozenset[str], Share] = {}
    for term, span in zip(schema.terms, schema.spans, strict=True):
        for effect in term.effects:
            if slots := range(span.start, span.stop)[effect.span]:
                share = found.setdefault(frozenset(effect.reads), Share(effect.reads, []))
                share.pieces.append(Piece(term, effect.span, slots))
    names = distinct([":".join(share.columns) for share in found.values()])
    return dict(zip(names, found.values(), strict=True))


def is_plain(schema: Schema) -> bool:
    return all(isinstance(term, Numbers | Category) for term in schema.terms)


def against_average(weights: Floats) -> Floats:
    """Among many classes, what all scores share changes no probability."""
    return weights - weights.mean(axis=0) if len(weights) > 1 else weights


def measure_importance(
    objective: Objective, weights: Floats, schema: Schema, units: Units, resumed: FittedModel | None
) -> dict[str, float]:
    """Of the shares that are not simple. `weights` and the objective's rows are in `units`."""
    if is_plain(schema):
        return {}
    shares = {name: own.slots for name, own in shares_of(schema).items() if not own.is_simple}
    if not shares:
        return {}
    means = schema.slots.means.copy()
    means[: schema.dense] -= units.centre
    sums = partial(_squares, against_average(weights), means / units.scale, list(shares.values()))
    squares, total = objective.sample(_SAMPLE_ROWS).blocks.sum(sums)
    if resumed:  # the earlier rows are gone, so they count with what was measured on them
        earlier = {own["term"]: own["importance"] for own in importances(resumed)}
        squares += resumed.fit.total_weight * np.square([earlier.get(name, 0) for name in shares])
        total += resumed.fit.total_weight
    return dict(zip(shares, np.sqrt(squares / total).tolist(), strict=True))


def _squares(
    weights: Floats, means: Floats, shares: list[Ints], block: Block
) -> tuple[Floats, float]:
    squares = np.zeros(len(shares))
    for position, slots in enumerate(shares if len(block) else ()):
        narrow, places = block.restrict(slots)
        own = np.zeros((len(weights), narrow.spans[-1].stop))
        own[:, places] = weights[:, slots]
        scores = narrow.times(own) - (weights[:, slots] @ means[slots])[:, None]
        squares[position] = np.square(scores).mean(axis=0) @ block.weight
    return squares, float(block.weight.sum())


def importances(model: FittedModel) -> list[Importance]:
    """The greatest first. For many classes, the root mean square over their scores."""
    slots, weights = model.schema.slots, against_average(model.weights)
    by_slot = np.square(weights * slots.deviations).mean(axis=0)

    def from_schema(piece: Piece) -> float:
        span = slice(piece.slots.start, piece.slots.stop)
        if not isinstance(piece.term, Categorical):
            return by_slot[span].sum()
        own, shares = weights[:, span], slots.means[span]
        return np.square(own - (own @ shares)[:, None]).mean(axis=0) @ shares

    found, measured = [], model.fit.importance or {}
    for name, share in shares_of(model.schema).items():
        size = measured.get(name)
        if size is None:  # exact for a simple share; in an older file, it ignores correlations
            size = float(sum(map(from_schema, share.pieces)) ** 0.5)
        found.append(Importance(term=name, columns=list(share.columns), importance=size))
    return sorted(found, key=lambda own: -own["importance"])
