"""Cox's calibration slope and intercept: logistic fits of the outcome on a model's log-odds."""

import math
from typing import NamedTuple

import numpy as np

from logreg_cli.matrix import Floats, Ints, links
from logreg_cli.metrics.ranking import Scores

_ITERATIONS = 200
_SETTLED = 1e-12  # a step that promises less than this share of the loss is the last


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

    centred = scores - weight @ scores
    x = np.vstack([ones, centred])
    # The model's own slope is the nearer start, unless it does worse than a constant.
    constant = np.full(len(y), math.log(weights[0].sum() / weights[1].sum()))
    starts = {1: scores + intercept, 0: constant}
    slope = min(starts, key=lambda slope: links.losses(starts[slope][None], y)[0] @ weight)
    change = _newton(x, starts[slope], y, weight)
    return Recalibration(None if change is None else float(slope + change[1]), intercept)


def _newton(x: Floats, offset: Floats, y: Ints, weight: Floats) -> Floats | None:
    """The coefficients of the rows of x, in a trust region: far scores have no curvature."""

    def at(coefficients: Floats) -> tuple[float, Floats]:
        losses, (errors,) = links.losses((offset + coefficients @ x)[None], y)
        return float(losses @ weight), errors

    coefficients, reach = np.zeros(len(x)), 4.0  # the most that a step may move a score
    loss, errors = at(coefficients)
    for _ in range(_ITERATIONS):
        gradient, sizes = x @ (weight * errors), np.abs(errors)
        hessian = (x * (weight * np.maximum(sizes * (1 - sizes), 1e-100))) @ x.T
        try:
            step = -np.linalg.solve(hessian, gradient)
        except np.linalg.LinAlgError:
            return None
        length = np.abs(step @ x).max()
        if length <= reach and abs(step @ gradient) <= _SETTLED * loss:
            return coefficients + step
        trial = coefficients + step * min(1, reach / length)
        trial_loss, trial_errors = at(trial)
        if trial_loss <= loss:
            coefficients, loss, errors, reach = trial, trial_loss, trial_errors, 4 * reach
        else:
            reach = min(reach, length) / 8
    return None
