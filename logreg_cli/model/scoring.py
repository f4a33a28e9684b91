"""Applying weights to rows: predictions, their reasons, and their outcomes."""

from functools import cached_property

import numpy as np

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats, Ints, links
from logreg_cli.matrix.block import Block
from logreg_cli.matrix.codes import Codes
from logreg_cli.matrix.part import Entries
from logreg_cli.metrics.outcomes import Outcomes, decide
from logreg_cli.table.rows import Rows
from logreg_cli.terms.formula import is_curve
from logreg_cli.terms.schema import Schema


class Predictions(Frozen, frozen=True):
    """For one block of rows. Classes are in their sorted order."""

    ids: dict[str, list[str]]
    predicted: Ints
    probabilities: Floats  # (classes, rows)
    reasons: Ints  # (K, rows): positions in `Scorer.reason_names`
    contributions: Floats  # (K, rows)
    intervals: Floats | None = None  # (classes, 2, rows): the probabilities' lows and highs


class Scorer(Frozen, frozen=True):
    """`weights` is (outputs, slots) in `schema.units`."""

    schema: Schema
    weights: Floats
    threshold: float

    def predict(self, rows: Rows, explain: int = 0) -> Predictions:
        block = self.schema.encode(rows)
        probabilities = links.probabilities(block.scores(self.weights))
        decided = decide(probabilities, self.threshold)
        reasons, contributions = np.empty((0, len(rows)), np.intp), np.empty((0, len(rows)))
        if explain:
            reasons, contributions = self._strongest(block, decided, explain)
        codes = self.schema.labels.codes
        predicted = np.argsort(codes)[decided]
        return Predictions(rows.ids, predicted, probabilities[codes], reasons, contributions)

    def outcomes(self, exact_limit: int, rows: Rows) -> Outcomes:
        return Outcomes.of(self.weights, self.threshold, self.schema.encode(rows), exact_limit)

    @cached_property
    def average_row(self) -> Floats:
        """Each slot's mean over the training rows, as a block holds it."""
        means = self.schema.slots.means.copy()
        means[: self.schema.dense] -= self.schema.units.centre
        return means

    def scores_by(self, columns: set[str], rows: Rows) -> Floats:
        """The rows' scores if the effects that read none of these columns are at their mean."""
        schema, moving = self.schema, np.zeros(self.schema.shape[1], bool)
        for effect in schema.effects:
            moving[effect.span] = not columns.isdisjoint(effect.reads)
        held = self.weights @ np.where(moving, 0, self.average_row)
        scores = schema.encode(rows).scores(self.weights * moving)
        return scores + held[:, None]

    @property
    def reason_names(self) -> list[str]:
        """Each slot's name, then each effect's, then the offset's, and one for no reason."""
        effects = self.schema.effects
        offsets = " + ".join(
            effect.name for effect in effects if effect.span.start == effect.span.stop
        )
        return [*self.schema.slots.names, *self._effect_names, offsets, ""]

    @cached_property
    def _effect_names(self) -> list[str]:
        """A number's line and its curve pull against each other, and so are one reason."""
        schema = self.schema
        curved = {term.reads for term in schema.terms if any(map(is_curve, term.walk()))}
        return [
            ":".join(effect.reads)
            if effect.reads in curved and effect.span.start < min(effect.span.stop, schema.dense)
            else effect.name
            for effect in schema.effects
        ]

    def _strongest(self, block: Block, decided: Ints, number: int) -> tuple[Ints, Floats]:
        """Towards the positive class, or among more than two, the predicted one."""
        weights, output = self.weights, np.zeros_like(decided)
        if len(weights) > 1:
            weights, output = weights - weights.mean(axis=0), decided
        pushes, names = self._pushes(block, weights, output, number)
        rows, sizes = np.arange(len(block)), np.abs(pushes)
        reasons, contributions = [], []
        for _ in range(min(number, pushes.shape[1])):
            columns = sizes.argmax(axis=1)
            sizes[rows, columns] = -1
            reasons.append(names[rows, columns])
            contributions.append(pushes[rows, columns])
        return np.array(reasons), np.array(contributions)

    def _pushes(
        self, block: Block, weights: Floats, output: Ints, number: int
    ) -> tuple[Floats, np.ndarray]:
        """(rows, effects): how far each moves a score from the average row's, and its name.

        A sparse term has `number` columns, for the strongest of each row's own words or values.
        """
        schema, average, rows = self.schema, self.average_row, np.arange(len(block))
        effects = [(i, e.span) for i, e in enumerate(schema.effects) if e.span.start < e.span.stop]
        starts = [span.start for _, span in effects]
        shape = len(block), len(effects) + (block.offset is not None)
        pushes, names = np.zeros(shape), np.empty(shape, np.int32)
        names[:] = (
            len(average) + np.array([*(i for i, _ in effects), len(schema.effects)])[: shape[1]]
        )
        if dense := [start for start in starts if start < schema.dense]:
            by_slot = (block.dense.x.T - average[: schema.dense]) * weights[:, : schema.dense][
                output
            ]
            pushes[:, : len(dense)] = np.add.reduceat(by_slot, dense, axis=1)
        nameless, extra = len(average) + len(schema.effects) + 1, []
        for part, span in zip(block.others, block.spans[1:], strict=True):
            column, own = np.searchsorted(starts, span.start, "right") - 1, weights[:, span]
            if not isinstance(part, Codes):
                sizes, slots = _strongest_entries(
                    part.entries(), own, output, min(number, part.size)
                )
                labels = np.where(slots < 0, nameless, span.start + slots)
                pushes[:, column], names[:, column] = sizes[:, 0], labels[:, 0]
                extra.append((sizes[:, 1:], labels[:, 1:]))
                continue
            pushes[:, column] += part.times(own)[output, rows] - (own @ average[span])[output]
            if span == effects[column][1]:
                names[:, column] = span.start + part.codes  # race=black says more than race
                if part.values is None:  # the average effect is none, to the last digit
                    pushes[part.codes == part.size - 1, column] = 0
        if block.offset is not None:
            pushes[:, -1] = block.offset - schema.mean_offset
        pushes, names = _merged([self._effect_names[i] for i, _ in effects], pushes, names)
        if extra:
            pushes, names = map(np.hstack, zip((pushes, names), *extra, strict=True))
        return pushes, names


def _merged(effects: list[str], pushes: Floats, names: np.ndarray) -> tuple[Floats, np.ndarray]:
    """The columns of `effects` that have one name, added up into the first of them."""
    firsts, repeats = dict[str, int](), []
    for column, name in enumerate(effects):
        if (first := firsts.setdefault(name, column)) != column:
            pushes[:, first] += pushes[:, column]
            repeats.append(column)
    if not repeats:
        return pushes, names
    return np.delete(pushes, repeats, axis=1), np.delete(names, repeats, axis=1)


def _strongest_entries(
    entries: Entries, weights: Floats, output: Ints, number: int
) -> tuple[Floats, Ints]:
    """(rows, number): their products and their slots, which are -1 where a row has no more."""
    rows, slots, values = entries
    products = values * weights[output[rows], slots]
    sizes, names = np.zeros((len(output), number)), np.full((len(output), number), -1)
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    lengths, strengths = np.diff(firsts, append=len(rows)), np.abs(products)
    # A pass for each rank is far quicker than a sort. Of equals, the first slot wins.
    for rank in range(min(number, lengths.max(initial=0))):
        is_best = strengths == np.maximum.reduceat(strengths, firsts).repeat(lengths)
        winners = np.minimum.reduceat(np.where(is_best, slots, weights.shape[1]), firsts)
        chosen = np.flatnonzero((slots == winners.repeat(lengths)) & (strengths >= 0))
        sizes[rows[chosen], rank], names[rows[chosen], rank] = products[chosen], slots[chosen]
        strengths[chosen] = -1
    return sizes, names
