"""The bins of a calibration plot."""

from itertools import pairwise
from typing import TypedDict

import numpy as np

from logreg_cli.matrix import Floats, links
from logreg_cli.metrics.outcomes import CALIBRATION_BINS, Outcomes
from logreg_cli.metrics.ranking import Ranking, Sorted

_CROWDED = 0.5  # of the rows
_TENTHS = np.arange(CALIBRATION_BINS + 1) / CALIBRATION_BINS
_PER_MILLE = np.arange(1001) / 1000


class Bin(TypedDict):
    low: float
    high: float
    rows: float
    predicted: float
    observed: float


def calibration_bins(outcomes: Outcomes, unit: float) -> list[Bin]:
    """Ten of equal width. One that holds most rows, as with a rare event, is cut at the deciles."""
    edges, sums = _TENTHS, outcomes.calibration
    if len(outcomes.confusion) == 2 and sums[0].max() > _CROWDED * outcomes.total:
        edges, sums = _with_deciles(outcomes, int(sums[0].argmax()))
    bins = zip(pairwise(edges.tolist()), sums.T.tolist(), strict=True)
    return [
        Bin(low=low, high=high, rows=rows / unit, predicted=stated / rows, observed=happened / rows)
        for (low, high), (rows, stated, happened) in bins
        if rows
    ]


def _with_deciles(outcomes: Outcomes, crowded: int) -> tuple[Floats, Floats]:
    """The edges, and sums as in `Outcomes.calibration`."""
    with np.errstate(divide="ignore"):
        tenths = np.log(_TENTHS / _TENTHS[::-1])
    (ranking,) = outcomes.rankings
    deciles = _deciles(ranking)
    deciles = deciles[(tenths[crowded] < deciles) & (deciles < tenths[crowded + 1])]
    cuts = np.insert(tenths, crowded + 1, deciles)
    own, others = _between(ranking.own, cuts), _between(ranking.others, cuts)
    edges = np.insert(_TENTHS, crowded + 1, links.probabilities(deciles[None])[1])
    return edges, np.vstack([own + others, own[0]])


def _deciles(ranking: Ranking) -> Floats:
    """To 0.1% of the rows. Each is just above a score, so that ties stay together."""
    sides = [side for side in (ranking.own, ranking.others) if side.total]
    marks = [
        side.values[np.searchsorted(side.before[1:], _PER_MILLE * side.total)] for side in sides
    ]
    cuts = np.sort(np.concatenate(marks)) + 1e-9
    below = np.sum([side.before[np.searchsorted(side.values, cuts)] for side in sides], axis=0)
    firsts = np.searchsorted(below, _TENTHS[1:-1] * below[-1] * (1 - 1e-12))
    return cuts[sorted({first for first in firsts.tolist() if below[first] < below[-1]})]


def _between(side: Sorted, cuts: Floats) -> Floats:
    """The weight and the weighted probability from each cut to the next."""
    places = np.searchsorted(side.values, cuts)
    with np.errstate(over="ignore"):
        stated = np.diff(side.before) / (1 + np.exp(-side.values))
    sums = [stated[first:last].sum() for first, last in pairwise(places)]
    return np.array([np.diff(side.before[places]), sums])
