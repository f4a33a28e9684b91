"""Cox's calibration slope and intercept: logistic fits of the outcome on a model's log-odds."""

import math
from typing import NamedTuple

import numpy as np

from logreg_cli.matrix import Floats, Ints, links
from logreg_cli.metrics.ranking import Scores

_ITERATIONS = 200
_SETTLED = 1e-5  # a step this short leaves an error of about its square


class Recalibration(NamedTuple):
    slope: float | None = None  # fitted beside an intercept of its own
    intercept: float | None = None  # with the slope held at 1


def recalibrate(positives: Scores, negatives: Scores) -> Recalibration:
    """With one class there is neither. If the scores separate the classes there is no slope."""
    own, others = positives.values, negatives.values
    if not (len(own) and len(others)):
        return Recalibration()
    values, weights = zip(positives.condensed(), negatives.condensed(), strict=True)
    y = np.repeat([1, 0], [len(side) for side in values])
    scores, weight = np.concatenate(values), np.concatenate(weights)
    weight /= weight.sum()
    ones = np.ones((1, len(y)))
    if (shift := _newton(ones, scores, y, weight)) is None:
        return Recalibration()
    intercept = float(shift[0])
    if own.min() >= others.max() or own.max() <= others.min():
        return Recalibration(None, intercept)

    middle = np.partition(scores, len(y) // 2)[len(y) // 2]  # one wild score would drag a mean
    x = np.vstack([ones, scores - middle])
    # The model's own slope is the nearer start, unless it does worse than a constant.
    constant = np.full(len(y), math.log(weights[0].sum() / weights[1].sum()))
    starts = {1: scores + intercept, 0: constant}
    slope = min(starts, key=lambda slope: links.losses(starts[slope][None], y)[0] @ weight)
    change = _newton(x, starts[slope], y, weight)
    return Recalibration(None if change is None else float(slope + change[1]), intercept)


def _newton(x: Floats, offset: Floats, y: Ints, weight: Floats) -> Floats | None:
    """The coefficients of the rows of x, in a trust region, as far scores have no curvature.

    A step's length is the most that it moves a score for its size, so that a wild one can move far.
    """
    coefficients, scores, reach = np.zeros(len(x)), offset, 4.0
    losses, (errors,) = links.losses(scores[None], y)
    for _ in range(_ITERATIONS):
        curvatures = np.maximum(np.abs(errors) - errors**2, 1e-100)
        try:
            step = -np.linalg.solve((x * (weight * curvatures)) @ x.T, x @ (weight * errors))
        except np.linalg.LinAlgError:
            return None
        length = (np.abs(step @ x) / (1 + np.abs(scores))).max()
        if length <= _SETTLED:
            return coefficients + step
        step *= min(1, reach / length)
        moves = step @ x
        new_losses, (new_errors,) = links.losses((scores + moves)[None], y)
        # A convex loss that still slopes down has fallen, even if rounding hides that.
        if (new_losses - losses) @ weight < 0 or (new_errors * moves) @ weight <= 0:
            coefficients, scores = coefficients + step, scores + moves
            losses, errors, reach = new_losses, new_errors, 2 * reach
        else:
            reach = min(reach, length) / 4
    return None
