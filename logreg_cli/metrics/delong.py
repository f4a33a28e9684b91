"""The test of DeLong, DeLong and Clarke-Pearson for two AUCs on the same rows.

An AUC is the mean of its rows' placements: the share of the other side that each is ranked rightly
against. So the variance of a difference is that of the rows' differences, within each class.
The mean AUC of several classes is linear in their placements, and is tested in the same way.
"""

import math
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from logreg_cli.errors import DataError
from logreg_cli.matrix import Floats
from logreg_cli.matrix.block import Block, sum_chunks
from logreg_cli.metrics.outcomes import Outcomes, ranked_scores
from logreg_cli.metrics.ranking import Sorted

OTHER_LABELS = "The baseline reads other labels than the model. Compare models of one label."

Sides = dict[int, tuple[Sorted, Sorted]]  # by class, the scores of its rows and of the others


def sides_of(outcomes: Outcomes) -> Sides:
    ranked = enumerate(outcomes.rankings, len(outcomes.confusion) - len(outcomes.rankings))
    return {code: (own.own, own.others) for code, own in ranked if own.auc is not None}


def placements(weights: Floats, sides: Sides, mirrored: bool, block: Block) -> Floats:
    """(3, rows): each row's class, its weight, and what a unit of that adds to the AUC."""
    chunks = sum_chunks(len(weights), partial(_of_chunk, weights, sides, mirrored), block)
    return np.hstack(chunks)


def _of_chunk(weights: Floats, sides: Sides, mirrored: bool, block: Block) -> list[Floats]:
    odds, y = ranked_scores(block.scores(weights)), block.y
    if mirrored:
        odds, y = -odds, 1 - y
    parts = np.zeros(len(y))
    for code, (own, others) in sides.items():
        scores, inside = odds[code if len(odds) > 1 else 0], y == code
        parts[inside] += others.share_below(scores[inside]) / own.total
        parts[~inside] += (1 - own.share_below(scores[~inside])) / others.total
    return [np.array([y, block.weight, parts / len(sides)])]


def paired_p_value(
    difference: float, new: Iterable[Floats], old: Iterable[Floats], classes: int, sampled: bool
) -> float | None:
    """Two-sided, from two models' `placements`. None if a class has too few rows for a variance."""
    sums = np.zeros((6, classes))
    for ours, theirs in _aligned(iter(new), iter(old)):
        if not np.array_equal(ours[0], theirs[0]):
            raise DataError(OTHER_LABELS)
        y, weight, gap = ours[0].astype(np.intp), ours[1], ours[2] - theirs[2]
        # A count is so many rows. A sampling weight multiplies one row's part, and so is squared.
        rows, spread = (np.ones(len(y)), weight**2) if sampled else (weight, weight)
        terms = rows, weight, weight * gap, spread, spread * gap, spread * gap**2
        sums += [np.bincount(y, term, classes) for term in terms]
    rows, weight, gaps, spread, first, second = sums[:, sums[0] > 0]
    if (rows > 1).sum() < 2:
        return None
    means, corrections = gaps / weight, rows / np.where(rows > 1, rows - 1, 1)
    variance = corrections @ (second - 2 * means * first + means**2 * spread)
    if abs(difference) < 1e-12:
        return 1.0
    return math.erfc(abs(difference) / math.sqrt(2 * variance)) if variance > 0 else 0.0


def _aligned(new: Iterator[Floats], old: Iterator[Floats]) -> Iterator[tuple[Floats, Floats]]:
    """The same rows side by side, though two readings may cut a table in different places."""
    waiting = np.empty((3, 0))
    for ours in new:
        rows = ours.shape[1]
        while waiting.shape[1] < rows and (more := next(old, None)) is not None:
            waiting = np.hstack([waiting, more])
        yield ours, waiting[:, :rows]
        waiting = waiting[:, rows:]
