"""95% intervals of predicted probabilities: the delta method, on each class's log-odds."""

import numpy as np

from logreg_cli.errors import UsageError
from logreg_cli.frozen import Frozen
from logreg_cli.inference.covariance import independent_errors
from logreg_cli.matrix import Floats, links
from logreg_cli.matrix.block import Block
from logreg_cli.metrics.evaluation import Z_95
from logreg_cli.model.model import FittedModel
from logreg_cli.table.rows import Rows
from logreg_cli.terms.schema import Schema

_CHUNK_CELLS = 500_000
_OLDER_FILE = "This model was saved without its covariance, by an earlier logreg. Train it again."


class Intervals(Frozen, frozen=True):
    schema: Schema
    weights: Floats
    root: Floats  # (directions * outputs, slots), in `schema.units`

    @classmethod
    def of(cls, model: FittedModel) -> "Intervals":
        if model.covariance is None:
            reason = model.fit.no_std_errors or model.no_covariance or _OLDER_FILE
            raise UsageError(f"This model cannot give intervals. {reason}")
        schema = model.schema
        root = independent_errors(schema, model.covariance) / schema.slots.scales
        return cls(schema, model.weights, root.reshape(-1, schema.shape[1]))

    def around(self, rows: Rows) -> Floats:
        """(classes, 2, rows): the lows and the highs. Classes are in their sorted order."""
        block, length = self.schema.encode(rows), 1 + _CHUNK_CELLS // len(self.root)
        chunks = (slice(start, start + length) for start in range(0, max(1, len(rows)), length))
        ends = [self._ends(block.take(chunk, copy=False)) for chunk in chunks]
        return np.concatenate(ends, axis=2)[self.schema.labels.codes]

    def _ends(self, block: Block) -> Floats:
        scores, outputs = block.scores(self.weights), len(self.weights)
        errors = block.times(self.root).reshape(len(self.root) // outputs, outputs, len(block))
        if outputs > 1:
            # Measured from the likeliest class, whose probability may have rounded to 1.
            p, likeliest = links.probabilities(scores), scores.argmax(axis=0)
            errors -= np.take_along_axis(errors, likeliest[None, None], axis=1)
            errors -= np.einsum("dkr,kr->dr", errors, p)[:, None]
            errors /= np.maximum(links.complements(p), np.finfo(float).tiny)
        with np.errstate(over="ignore"):
            reach = Z_95 * np.sqrt(np.einsum("dkr,dkr->kr", errors, errors))
            odds = links.log_odds(scores)
            odds = np.concatenate([-odds, odds]) if outputs == 1 else odds
            return 1 / (1 + np.exp(np.stack([reach - odds, -reach - odds], axis=1)))
