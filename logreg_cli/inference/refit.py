"""Fitting again with some coefficients held, from what the full fit knows."""

import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import TypeVar

import numpy as np

from logreg_cli.errors import FitError
from logreg_cli.inference.hypotheses import Constraint
from logreg_cli.matrix import Floats
from logreg_cli.objective import FirthObjective, Objective, Point
from logreg_cli.solvers.linear import Cholesky
from logreg_cli.solvers.quasi_newton import Pairs, two_loops

_MEMORY, _MOST_STEPS = 40, 2000
_DECREASE, _SHORTEST_STEP = 1e-4, 1e-12
_OF_THE_RISE, _OF_THE_VALUE = 1e-9, 1e-13  # how much may be left to gain
_SIDE_BY_SIDE, _HESSIAN_CELLS = 128, 2_000_000

T = TypeVar("T")
Search = Generator[Floats, Point, T]  # asks for the objective at one point after another


class Refit:
    """L-BFGS (Nocedal 1980) under a linear constraint.

    It starts from the full fit's inverse Hessian, projected so that every step keeps to the
    constraint. A refit thus needs no Hessian of its own, and many can share a visit to the rows.
    """

    def __init__(self, optimum: Point, inverse: Floats, constraint: Constraint) -> None:
        self.optimum, self.constraint, self._inverse = optimum, constraint, inverse
        columns, rows = constraint
        self._spread = inverse[:, columns] @ rows.T
        self._factor = Cholesky(rows @ self._spread[columns])
        self._pairs: Pairs = deque(maxlen=_MEMORY)
        self.statistic = math.nan  # twice the objective's rise over the full fit's

    def path(self, change: Floats) -> Floats:
        """To second order, how the optimum moves when the held values change by this much."""
        return self._spread @ self._factor.solve(change)

    def descend(self, start: Floats | None = None) -> Search[Point]:
        """The held values are those of `start`, by default 0."""
        (columns, rows), allowed, w = self.constraint, self.constraint.allowed, self.optimum.w
        point = yield allowed(w - self.path(rows @ w[columns])) if start is None else start
        for _ in range(_MOST_STEPS):
            # Slopes along the held values play no part, and after a wild value could swamp others.
            direction = -allowed(
                two_loops(self._pairs, allowed(point.gradient), self._projected_inverse)
            )
            slope = float(point.gradient @ direction)
            self.statistic = max(0.0, 2 * float(point.value - self.optimum.value) + slope)
            enough = _OF_THE_RISE * self.statistic + _OF_THE_VALUE * abs(point.value)
            if not -slope > enough or not (lower := (yield from _lower(point, direction, slope))):
                return point
            step, change = lower.w - point.w, allowed(lower.gradient - point.gradient)
            if (curvature := float(step @ change)) > 0:
                self._pairs.append((step, change, curvature))
            point = lower
        raise FitError(
            "A fit without one of the terms did not converge, so the likelihood cannot test it. "
            "For Wald's tests, train with --se robust."
        )

    def _projected_inverse(self, gradient: Floats) -> Floats:
        return self._inverse @ gradient - self.path(gradient @ self._spread)


def _lower(point: Point, direction: Floats, slope: float) -> Search[Point | None]:
    step = 1.0
    while step >= _SHORTEST_STEP:
        trial = yield point.w + step * direction
        if trial.value <= point.value + _DECREASE * step * slope:
            return trial
        step /= 4
    return None


def side_by_side(objective: Objective, searches: Iterable[Search[T]]) -> Iterator[T]:
    """The results in order. Searches share each visit to the rows."""
    width = _SIDE_BY_SIDE
    if isinstance(objective, FirthObjective):  # each point has a Hessian of its own
        width = min(width, 1 + _HESSIAN_CELLS // objective.size**2)
    waiting, given, results = enumerate(searches), 0, dict[int, T]()
    running: list[tuple[int, Search[T], Floats]] = []
    while running := running + [(i, s, next(s)) for i, s in islice(waiting, width - len(running))]:
        asked, running = running, []
        with np.errstate(all="ignore"):  # a wild trial is judged by its value
            points = objective.at_each([w for _, _, w in asked])
            for (place, search, _), point in zip(asked, points, strict=True):
                try:
                    running.append((place, search, search.send(point)))
                except StopIteration as end:
                    results[place] = end.value
        while given in results:
            yield results.pop(given)
            given += 1
