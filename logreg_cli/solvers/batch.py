"""Gradient steps on all rows at once."""

from functools import partial

import numpy as np

from logreg_cli.matrix.block import Block, Floats
from logreg_cli.objective import Objective
from logreg_cli.solvers.loop import Iterates, Run

_POWER_ROUNDS = 10


def gradient_ascent(objective: Objective, w: Floats, run: Run) -> Iterates:
    """w -= step * g"""
    step = run.step or safe_step(objective)
    while True:
        w = w - step * objective.evaluate(w).gradient
        yield w


def gradient_descent(objective: Objective, w: Floats, run: Run) -> Iterates:
    """w -= step * g / rows, until the mean loss moves by less than tol."""
    rows = objective.design.total_weight
    step = run.step / rows if run.step else safe_step(objective)
    point = objective.evaluate(w)
    while True:
        previous, point = point, objective.evaluate(point.w - step * point.gradient)
        yield point.w
        if abs(previous.value - point.value) / rows < run.tol:
            return


def safe_step(objective: Objective) -> float:
    """One over the greatest curvature. Steps of up to twice that cannot diverge."""
    direction = np.random.default_rng(0).standard_normal((1, objective.free.shape[1]))
    for _ in range(_POWER_ROUNDS):
        direction /= np.linalg.norm(direction)
        direction = objective.blocks.sum(partial(_gram_times, direction))
    return 1 / (objective.variance_bound * np.linalg.norm(direction) + objective.ridge.max())


def _gram_times(direction: Floats, block: Block) -> Floats:
    return block.sums(block.scores(direction) * block.weight)
