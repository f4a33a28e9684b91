"""How well scores rank one class above the others, right under ties and weights."""

from functools import cached_property

import numpy as np

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats

_FARTHEST = 8.0  # asinh of the largest log-odds that a grid tells apart
_CONDENSED = 1 << 14


class Scores(Frozen, frozen=True):
    """Some rows' scores. No weights means that each counts once, which sorts far faster."""

    values: Floats
    weights: Floats | None = None

    def on_grid(self, points: int) -> "Scores":
        spacing = 2 * _FARTHEST / points
        cells = (np.arcsinh(self.values).clip(-_FARTHEST, _FARTHEST) + _FARTHEST) / spacing
        weights = np.bincount(cells.astype(np.intp), self.weights).astype(float)
        used = np.flatnonzero(weights)
        return Scores(np.sinh((used + 0.5) * spacing - _FARTHEST), weights[used])

    def condensed(self) -> tuple[Floats, Floats]:
        """At most 16,384 scores, and their weights, that keep a smooth sum to about six digits.

        Scores whose distance from a typical one agrees to 8 bits are replaced by their mean.
        """
        values, weights = self.values, self.weights
        if len(values) <= _CONDENSED:
            return values, np.ones(len(values)) if weights is None else weights
        distances = values - np.sort(values[:: len(values) // 100])[50]
        with np.errstate(over="ignore"):
            cells = (distances.astype(np.float16).view(np.uint16) >> 2).astype(np.intp)
        totals = np.bincount(cells, weights).astype(float)
        sums = np.bincount(cells, values if weights is None else values * weights)
        return sums[totals > 0] / totals[totals > 0], totals[totals > 0]

    def sorted(self) -> "Sorted":
        if self.weights is None:
            return Sorted(np.sort(self.values), np.arange(len(self.values) + 1, dtype=float))
        order = np.argsort(self.values)
        return Sorted(self.values[order], np.concatenate([[0], np.cumsum(self.weights[order])]))


class Sorted(Frozen, frozen=True):
    """Scores in ascending order, and the weight before each position and after the last."""

    values: Floats
    before: Floats

    @property
    def total(self) -> float:
        return float(self.before[-1])

    def share_below(self, scores: Floats) -> Floats:
        """For each of these scores. A tie counts half."""
        order, shares = np.argsort(scores), np.empty(len(scores))  # a search in order is far faster
        first = np.searchsorted(self.values, scores[order], "left")
        last = np.searchsorted(self.values, scores[order], "right")
        shares[order] = (self.before[first] + self.before[last]) / (2 * self.total)
        return shares


def joined(parts: list[Scores]) -> Scores:
    values = np.concatenate([part.values for part in parts])
    if all(part.weights is None for part in parts):
        return Scores(values)
    weights = [np.ones(len(p.values)) if p.weights is None else p.weights for p in parts]
    return Scores(values, np.concatenate(weights))


class Ranking:
    """One step for each distinct score of a positive row, in ascending order."""

    def __init__(self, positives: Scores, negatives: Scores) -> None:
        self.own, self.others = positives.sorted(), negatives.sorted()
        self.positives, self.negatives = self.own.total, self.others.total
        # Arrays are reused where they can be: fresh memory costs more here than the arithmetic.
        values, starts = self.own.values, np.ones(len(self.own.before), bool)
        starts[1:-1] = values[1:] != values[:-1]
        self.scores, passed = values[starts[:-1]], self.own.before[starts]
        above = np.subtract(self.positives, passed, out=passed)
        self.hits = above[:-1]  # positives at or above each step
        self.gains = self.hits - above[1:]
        others, before = self.others.values, self.others.before
        first_tied = np.searchsorted(others, self.scores)
        self.below = self.not_above = before[first_tied]
        if len(others) and (tied := others.take(first_tied, mode="clip") == self.scores).any():
            self.not_above = self.below.copy()
            self.not_above[tied] = before[np.searchsorted(others, self.scores[tied], "right")]

    @cached_property
    def auc(self) -> float | None:
        if not (self.positives and self.negatives):
            return None
        pairs = self.gains @ (self.below + self.not_above) / 2
        return min(1.0, float(pairs / self.positives / self.negatives))

    def auc_variance(self, positive_rows: float, negative_rows: float) -> float:
        """DeLong's estimate, if the weights are worth so many independent rows."""
        auc, positives, negatives = self.auc or 0, self.positives, self.negatives
        of_positives = self.gains @ ((self.below + self.not_above) / (2 * negatives) - auc) ** 2
        between = self.below - np.concatenate([[0], self.not_above[:-1]])
        of_negatives = (
            between @ (self.hits / positives - auc) ** 2
            + (self.not_above - self.below) @ ((self.hits - self.gains / 2) / positives - auc) ** 2
            + (negatives - self.not_above[-1]) * auc**2
        )
        return float(
            of_positives / positives / max(positive_rows - 1, 1)
            + of_negatives / negatives / max(negative_rows - 1, 1)
        )

    @property
    def precisions(self) -> Floats:
        called = self.hits + (self.negatives - self.below)
        return np.divide(self.hits, called, out=np.ones(len(called)), where=called > 0)

    @cached_property
    def average_precision(self) -> float | None:
        return None if self.auc is None else float(self.gains @ self.precisions / self.positives)

    @cached_property
    def ks(self) -> float | None:
        """Kolmogorov and Smirnov's distance between the scores of the two sides."""
        if self.auc is None:
            return None
        ahead = self.hits / self.positives + self.below / self.negatives - 1
        behind = 1 - (self.hits - self.gains) / self.positives - self.not_above / self.negatives
        return float(np.clip(max(ahead.max(), behind.max()), 0, 1))

    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates at the curve's corners."""
        false = self.negatives - np.column_stack([self.below, self.not_above]).ravel()
        true = np.column_stack([self.hits, self.hits - self.gains]).ravel()
        return np.r_[1, false / self.negatives, 0], np.r_[1, true / self.positives, 0]
