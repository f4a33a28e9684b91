"""Operating points: the score above which rows are positive, chosen for a goal."""

import numpy as np

from logreg_cli.errors import FitError
from logreg_cli.metrics.ranking import Ranking

_ROUNDING = 1e-12  # a recall of 4 in 5 must count as 0.8, however its weights were added
_LEAST_HITS = 5  # the top row or two are all positive by luck, and promise no precision


def best_cut(ranking: Ranking, goal: str) -> float:
    """The score, midway between two rows, for a goal as `converters.threshold` writes it."""
    if ranking.auc is None:
        raise FitError(
            f"--threshold {goal} cannot be chosen, as the held-out rows are all of one class. "
            "Give a number."
        )
    name, _, bound = goal.partition("=")
    hits, alarms = ranking.hits, ranking.negatives - ranking.below
    if name == "f1":
        return _below(ranking, int(np.argmax(hits / (hits + alarms + ranking.positives))))
    if name == "balanced":
        youden = hits / ranking.positives + ranking.below / ranking.negatives - 1
        return _below(ranking, int(np.argmax(youden)))
    if name == "cost":
        savings = float(bound) * hits - alarms  # over raising no alarm at all
        if savings.max() < 0:
            return float(ranking.others.values[-1] + 1)
        return _below(ranking, int(np.argmax(savings)))
    return _below(ranking, _step_that_reaches(ranking, name, float(bound)))


def _step_that_reaches(ranking: Ranking, name: str, bound: float) -> int:
    """A recall with the fewest false alarms, or a precision or specificity with the most recall."""
    if name == "recall":
        return int(np.flatnonzero(ranking.hits / ranking.positives >= bound - _ROUNDING)[-1])
    if name == "precision":
        values = ranking.precisions[ranking.hits >= min(_LEAST_HITS, ranking.positives / 2)]
        finds = "more than a few positive rows"
    else:
        values, finds = ranking.below / ranking.negatives, "any positive row"
    if values.max() < bound - _ROUNDING:
        raise FitError(
            f"--threshold {name}={bound:.15g} cannot be reached: out of fold, the best {name} of a "
            f"threshold that finds {finds} is {np.floor(1000 * values.max()) / 1000:g}. "
            "Ask for no more than that, or improve the model."
        )
    return int(np.argmax(values >= bound - _ROUNDING))


def _below(ranking: Ranking, step: int) -> float:
    score = ranking.scores[step]
    sides = ranking.own.values, ranking.others.values
    lower = [value for side in sides for value in side[: np.searchsorted(side, score)][-1:]]
    return float((score + max(lower, default=score - 1)) / 2)
