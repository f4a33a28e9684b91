"""The gains table: what each tenth of the rows holds, from the highest scores down."""

from typing import TypedDict

import numpy as np

from logreg_cli.matrix import links
from logreg_cli.metrics.measures import Value, ratio
from logreg_cli.metrics.ranking import Ranking

_DECILES = 10


class Decile(TypedDict):
    decile: int
    rows: float
    events: float
    lowest_probability: float
    predicted: float
    observed: float
    lift: Value
    cumulative_gain: Value
    cumulative_lift: Value


def gains_table(ranking: Ranking, unit: float) -> list[Decile]:
    """Tied rows, or a heavy one, that straddle two deciles are shared between them pro rata."""
    own, others = ranking.own, ranking.others
    negated, places = np.unique(-np.r_[own.values, others.values], return_inverse=True)
    weights = np.bincount(places, np.r_[np.diff(own.before), np.diff(others.before)]) / unit
    events = np.bincount(places[: len(own.values)], np.diff(own.before), len(negated)) / unit
    probabilities = links.probabilities(-negated[None])[1]

    depths = np.r_[0, np.cumsum(weights)]
    rows = float(depths[-1]) / _DECILES
    ends = np.linspace(0, depths[-1], _DECILES + 1)
    found, expected = (
        np.interp(ends, depths, np.r_[0, np.cumsum(each)]).tolist()
        for each in (events, weights * probabilities)
    )
    lowest = probabilities[np.searchsorted(depths[1:], ends * (1 - 1e-12))].tolist()
    return [
        Decile(
            decile=n,
            rows=rows,
            events=found[n] - found[n - 1],
            lowest_probability=lowest[n],
            predicted=(expected[n] - expected[n - 1]) / rows,
            observed=(found[n] - found[n - 1]) / rows,
            lift=ratio(_DECILES * (found[n] - found[n - 1]), found[-1]),
            cumulative_gain=ratio(found[n], found[-1]),
            cumulative_lift=ratio(_DECILES * found[n], n * found[-1]),
        )
        for n in range(1, _DECILES + 1)
    ]
