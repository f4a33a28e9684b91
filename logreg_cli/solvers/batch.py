"""Gradient steps on all rows at once."""

from functools import partial

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.matrix.block import Block
from logreg_cli.objective import Objective
from logreg_cli.solvers.loop import Iterate, Iterates, Run

_POWER_ROUNDS = 10


def gradient_ascent(objective: Objective, start: Iterate, run: Run) -> Iterates:
    """w -= step * g"""
    point, step = start.point, run.step or safe_step(objective)
    while True:
        point = objective.at(point.w - step * point.gradient)
        yield Iterate(point)


def gradient_descent(objective: Objective, start: Iterate, run: Run) -> Iterates:
    """w -= step * g / rows, until the mean loss moves by less than tol."""
    point, rows = start.point, objective.design.total_weight
    step = run.step / rows if run.step else safe_step(objective)
    while True:
        previous, point = point, objective.at(point.w - step * point.gradient)
        yield Iterate(point)
        if abs(previous.value - point.value) / rows < run.tol:
            return


def safe_step(objective: Objective) -> float:
    """One over the greatest curvature, by power iteration. Up to twice that cannot diverge."""
    direction = np.random.default_rng(0).standard_normal((1, objective.free.shape[1]))
    for _ in range(_POWER_ROUNDS):
        direction /= np.linalg.norm(direction)
        direction = objective.blocks.sum(partial(_gram_times, direction))
    of_loss = objective.variance_bound * np.linalg.norm(direction)
    return 1 / (of_loss + objective.penalty_curvature.max())


def _gram_times(direction: Floats, block: Block) -> Floats:
    return block.sums(block.times(direction) * block.weight)
