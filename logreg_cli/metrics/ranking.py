"""How well scores rank one class above the others, right under ties and weights."""

from functools import cached_property

import numpy as np

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats

_FARTHEST = 8.0  # asinh of the largest log-odds that a grid tells apart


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

    def cumulative(self) -> tuple[Floats, Floats]:
        """The sorted scores, and the weight before each position."""
        if self.weights is None:
            return np.sort(self.values), np.arange(len(self.values) + 1.0)
        order = np.argsort(self.values)
        return self.values[order], np.concatenate([[0], np.cumsum(self.weights[order])])


def joined(parts: list[Scores]) -> Scores:
    values = np.concatenate([part.values for part in parts])
    if all(part.weights is None for part in parts):
        return Scores(values)
    weights = [np.ones(len(p.values)) if p.weights is None else p.weights for p in parts]
    return Scores(values, np.concatenate(weights))


class Ranking:
    """One step for each distinct score of a positive row, in ascending order."""

    def __init__(self, positives: Scores, negatives: Scores) -> None:
        scores, before = positives.cumulative()
        firsts = np.flatnonzero(np.diff(scores, prepend=-np.inf))
        self.scores, self.positives = scores[firsts], float(before[-1])
        self.hits = self.positives - before[firsts]  # positives at or above each step
        self.gains = -np.diff(self.hits, append=0)
        self._others, before = negatives.cumulative()
        self.negatives = float(before[-1])
        self._first_tied = np.searchsorted(self._others, self.scores)
        self.below = before[self._first_tied]
        self.not_above = self.below.copy()
        tied = np.flatnonzero(np.append(self._others, np.nan)[self._first_tied] == self.scores)
        self.not_above[tied] = before[np.searchsorted(self._others, self.scores[tied], "right")]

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
        return self.hits / (self.hits + self.negatives - self.below)

    @cached_property
    def average_precision(self) -> float | None:
        return None if self.auc is None else float(self.gains @ self.precisions / self.positives)

    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates at the curve's corners."""
        false = self.negatives - np.column_stack([self.below, self.not_above]).ravel()
        true = np.column_stack([self.hits, self.hits - self.gains]).ravel()
        return np.r_[1, false / self.negatives, 0], np.r_[1, true / self.positives, 0]

    def best_cut(self, goal: str) -> float:
        """The score, midway between two rows, above which f1 or balanced accuracy is highest."""
        if goal == "f1":
            merit = self.hits / (self.hits + self.negatives - self.below + self.positives)
        else:
            merit = self.hits / self.positives + self.below / self.negatives
        step = int(np.argmax(merit))
        lower = [*self.scores[:step][-1:], *self._others[: self._first_tied[step]][-1:]]
        return float((self.scores[step] + max(lower, default=self.scores[step] - 1)) / 2)
