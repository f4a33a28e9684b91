"""Applying weights to new rows: predictions, their reasons, and their metrics."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from logreg_cli.errors import DataError
from logreg_cli.matrix import links
from logreg_cli.matrix.block import Block, Floats, Ints
from logreg_cli.metrics.outcomes import Outcomes, decide
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.runtime.memory import Memory
from logreg_cli.table.rows import Rows
from logreg_cli.terms.schema import MISSING_LEVEL, Schema


@dataclass(frozen=True)
class Predictions:
    """For one block of rows. Classes are in their sorted order."""

    ids: dict[str, list[str]]
    predicted: Ints
    probabilities: Floats  # (classes, rows)
    reasons: Ints  # (K, rows): slots
    contributions: Floats  # (K, rows)


@dataclass(frozen=True)
class Scorer:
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
            reasons, contributions = self._explain(block, decided, explain)
        codes = self.schema.labels.codes
        predicted = np.argsort(codes)[decided]
        return Predictions(rows.ids, predicted, probabilities[codes], reasons, contributions)

    def outcomes(self, rows: Dataset[Rows], memory: Memory) -> Outcomes:
        outcomes = rows.sum(partial(self._outcomes, memory.exact_scores(len(rows))))
        if not outcomes.rows:
            raise DataError("No row has both a label and a weight, so there is nothing to score.")
        return outcomes

    def slot_names(self) -> list[str]:
        """What to call each slot as a reason, reference and unseen levels included."""
        names = [term.name for term in self.schema.terms[: self.schema.dense]]
        for category in self.schema.categories:
            levels = (*category.levels, "(unseen)")
            names += [f"{category.name}={level or MISSING_LEVEL}" for level in levels]
        return names

    def _outcomes(self, exact_limit: int, rows: Rows) -> Outcomes:
        outcomes = Outcomes.of(self.weights, self.threshold, self.schema.encode(rows), exact_limit)
        outcomes.tally.update(rows.tally)
        return outcomes

    def _explain(self, block: Block, decided: Ints, strongest: int) -> tuple[Ints, Floats]:
        """Each column's push away from an average row: on the positive or the predicted class."""
        schema, weights, output = self.schema, self.weights, np.zeros_like(decided)
        if len(weights) > 1:
            weights, output = weights - weights.mean(axis=0), decided
        dense = np.arange(schema.intercept, schema.dense)
        pushes = np.empty((len(block), len(dense) + len(block.sizes)))
        offsets = schema.means[dense] - schema.units.centre[dense]
        pushes[:, : len(dense)] = (block.x[schema.intercept :].T - offsets) * weights[:, dense][
            output
        ]
        for column, (codes, span) in enumerate(
            zip(block.codes, block.spans, strict=True), len(dense)
        ):
            pushes[:, column] = weights[output, span.start + codes] - weights[output, span.stop - 1]

        rows, sizes = np.arange(len(block)), np.abs(pushes)
        first_slots = np.array([*dense, *(span.start for span in block.spans)])
        codes = np.vstack([np.zeros_like(decided), block.codes])
        reasons, contributions = [], []
        for _ in range(min(strongest, pushes.shape[1])):
            columns = sizes.argmax(axis=1)
            sizes[rows, columns] = -1
            reasons.append(
                first_slots[columns] + codes[np.maximum(columns - len(dense) + 1, 0), rows]
            )
            contributions.append(pushes[rows, columns])
        return np.array(reasons), np.array(contributions)
