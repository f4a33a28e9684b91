"""The sums from which every metric is computed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from logreg_cli.frozen import replace
from logreg_cli.matrix import Floats, Ints, links
from logreg_cli.matrix.block import Block, sum_chunks
from logreg_cli.metrics.ranking import Ranking, Scores, joined
from logreg_cli.metrics.recalibration import Recalibration, recalibrate

CALIBRATION_BINS = 10
_GRID_POINTS = 1 << 16


def decide(probabilities: Floats, threshold: float) -> Ints:
    if len(probabilities) == 2:
        return (probabilities[1] > threshold).astype(np.intp)
    return probabilities.argmax(axis=0)


def ranked_scores(scores: Floats) -> Floats:
    """Equal rows must tie, but BLAS may round them differently by their place in the block."""
    return np.round(links.log_odds(scores), 11)


@dataclass
class Outcomes:
    """Classes are in the order of their codes. With two, only the positive one is ranked."""

    rows: int
    threshold: float
    confusion: Floats  # (actual, predicted)
    squares: Floats  # the same, of the squared weights
    loss: float
    brier: float
    calibration: Floats  # for each bin: weight, weighted probability, weighted outcome
    scores: list[list[Scores]]  # for each ranked class: its own rows' parts, then the others'
    exact_limit: int
    approximate: bool = False

    @classmethod
    def of(cls, weights: Floats, threshold: float, block: Block, exact_limit: int) -> "Outcomes":
        return sum_chunks(
            len(weights), partial(cls._of_chunk, weights, threshold, exact_limit), block
        )

    @classmethod
    def _of_chunk(
        cls, weights: Floats, threshold: float, exact_limit: int, block: Block
    ) -> "Outcomes":
        scores, y, weight = block.scores(weights), block.y, block.weight
        p = links.probabilities(scores)
        classes, predicted = len(p), decide(p, threshold)
        loss, errors = links.losses(scores, y)
        confusion = np.bincount(y * classes + predicted, weight, classes**2).astype(float)
        stated, happened = (p[1], y == 1) if classes == 2 else (p.max(axis=0), predicted == y)
        bins = np.minimum(stated * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.intp)
        calibration = [
            np.bincount(bins, weight * v, CALIBRATION_BINS) for v in (1, stated, happened)
        ]

        odds = ranked_scores(scores)
        unweighted = bool((weight == 1).all())
        parts = [
            [Scores(own.compress(rows), None if unweighted else weight.compress(rows))]
            for code, own in enumerate(odds, classes - len(odds))
            for rows in (y == code, y != code)
        ]
        brier = np.square(errors).sum(axis=0) @ weight
        squares = (
            confusion if unweighted else np.bincount(y * classes + predicted, weight**2, classes**2)
        )
        return cls(
            len(y),
            threshold,
            confusion.reshape(classes, classes),
            squares.reshape(classes, classes).astype(float),
            float(loss @ weight),
            brier,
            np.array(calibration, float),
            parts,
            exact_limit,
        )

    def __iadd__(self, other: "Outcomes") -> "Outcomes":
        for stale in ("actual", "rankings", "recalibrations"):
            vars(self).pop(stale, None)
        self.rows += other.rows
        self.confusion += other.confusion
        self.squares += other.squares
        self.loss += other.loss
        self.brier += other.brier
        self.calibration += other.calibration
        self.approximate |= other.approximate
        for own, theirs in zip(self.scores, other.scores, strict=True):
            own += theirs
        if sum(len(part.values) for parts in self.scores for part in parts) > self.exact_limit:
            self.approximate = True
            self.scores = [[self._joined(parts)] for parts in self.scores]
        return self

    def mirrored(self) -> "Outcomes":
        """The same predictions of two classes, with the other one positive."""
        weight, stated, happened = self.calibration[:, ::-1]
        return replace(
            self,
            threshold=round(1 - self.threshold, 15),  # so that 0.3 comes back as 0.3
            confusion=self.confusion[::-1, ::-1],
            squares=self.squares[::-1, ::-1],
            calibration=np.array([weight, weight - stated, weight - happened]),
            scores=[
                [Scores(-own.values, own.weights) for own in parts] for parts in self.scores[::-1]
            ],
        )

    @property
    def total(self) -> float:
        return float(self.confusion.sum())

    @cached_property
    def actual(self) -> Floats:
        """Each class's weight."""
        return self.confusion.sum(axis=1)

    @cached_property
    def rankings(self) -> list[Ranking]:
        return [Ranking(own, others) for own, others in self._sides()]

    @cached_property
    def recalibrations(self) -> list[Recalibration]:
        return [recalibrate(own, others) for own, others in self._sides()]

    def _sides(self) -> Iterator[tuple[Scores, Scores]]:
        """For each ranked class, the scores of its own rows and of the others."""
        scores = map(self._joined, self.scores)
        return zip(scores, scores, strict=True)

    def _joined(self, parts: list[Scores]) -> Scores:
        if not self.approximate:
            return joined(parts)
        points = min(_GRID_POINTS, max(256, self.exact_limit // len(self.scores) // 2))
        return joined([part.on_grid(points) for part in parts]).on_grid(points)
