"""Fitting again with some coefficients held, from what the full fit knows."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from logreg_cli.errors import FitError
from logreg_cli.inference.hypotheses import Constraint
from logreg_cli.matrix import Floats
from logreg_cli.objective import Point
from logreg_cli.solvers.linear import Cholesky

_MEMORY, _MOST_VISITS = 40, 2000
_DECREASE, _SHORTEST_STEP = 1e-4, 1e-12
_OF_THE_RISE, _OF_THE_VALUE = 1e-8, 1e-13  # how much may be left to gain


class Refit:
    """L-BFGS (Nocedal 1980) under a linear constraint, told one point at a time.

    It starts from the full fit's inverse Hessian, projected so that every step keeps to the
    constraint. A refit thus needs no Hessian of its own, and many can share a visit to the rows.
    """

    def __init__(self, optimum: Point, inverse: Floats, constraint: Constraint) -> None:
        self.optimum, self.constraint, self._inverse = optimum, constraint, inverse
        columns, rows = constraint
        self._spread = inverse[:, columns] @ rows.T
        self._factor = Cholesky(rows @ self._spread[columns])
        self._pairs: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
        self.start_at(constraint.allowed(optimum.w - self.path(rows @ optimum.w[columns])))

    def path(self, change: Floats) -> Floats:
        """To second order, how the optimum moves when the held values change by this much."""
        return self._spread @ self._factor.solve(change)

    def start_at(self, w: Floats) -> None:
        """The held values are those of `w`: at first, 0."""
        self.trial, self.done = w, False
        self.point: Point | None = None
        self._direction, self._slope, self._step = np.zeros(len(w)), 0.0, 1.0

    @property
    def statistic(self) -> float:
        """Twice the objective's rise over the full fit's."""
        assert self.point is not None
        return max(0.0, 2 * float(self.point.value - self.optimum.value) + self._slope)

    def advance(self, trial: Point) -> None:
        """Takes the objective at `trial`, and sets the next one."""
        # Slopes along the held values play no part, and after a wild value could swamp the rest.
        point, allowed = self.point, self.constraint.allowed
        if point is None or trial.value <= point.value + _DECREASE * self._step * self._slope:
            if point is not None:
                step, change = trial.w - point.w, allowed(trial.gradient - point.gradient)
                if step @ change > 0:
                    self._pairs.append((step, change))
            self.point = point = trial
            self._direction, self._step = -allowed(self._solved(allowed(point.gradient))), 1.0
            self._slope = float(point.gradient @ self._direction)
            enough = _OF_THE_RISE * self.statistic + _OF_THE_VALUE * abs(point.value)
            self.done = not -self._slope > enough
        else:
            self._step /= 4
            self.done = self._step < _SHORTEST_STEP
        self.trial = point.w + self._step * self._direction

    def _solved(self, gradient: Floats) -> Floats:
        shares = []
        for step, change in reversed(self._pairs):
            shares.append(step @ gradient / (step @ change))
            gradient = gradient - shares[-1] * change
        solved = self._inverse @ gradient - self.path(gradient @ self._spread)
        for (step, change), share in zip(self._pairs, reversed(shares), strict=True):
            solved += (share - change @ solved / (step @ change)) * step
        return solved


def finish(refits: Sequence[Refit]) -> None:
    """Side by side."""
    for _ in range(_MOST_VISITS):
        if not (running := [refit for refit in refits if not refit.done]):
            return
        with np.errstate(all="ignore"):  # a wild trial is judged by its value
            points = running[0].optimum.objective.at_each([refit.trial for refit in running])
            for refit, point in zip(running, points, strict=True):
                refit.advance(point)
    raise FitError(
        "A fit without one of the terms did not converge, so the likelihood cannot test it. "
        "For Wald's tests, train with --se robust."
    )
