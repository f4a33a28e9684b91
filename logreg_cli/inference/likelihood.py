"""Likelihood-ratio tests and profile intervals.

Under Firth's correction they are those of Heinze and Schemper (2002): a refit keeps the penalty
of the whole model.
"""

import math
from collections.abc import Iterator

import numpy as np

from logreg_cli.inference.covariance import Reporting
from logreg_cli.inference.hypotheses import Constraint, Hypothesis
from logreg_cli.inference.refit import Refit, Search, side_by_side
from logreg_cli.matrix import Floats
from logreg_cli.metrics.evaluation import Z_95
from logreg_cli.model.model import Method, ProfileInterval, TermTest
from logreg_cli.objective import FirthObjective, Point
from logreg_cli.runtime.progress import track

_BENT = 0.05  # an end this far from Wald's shows that the likelihood is not quadratic
_SCALES = (0, 1, 3)
_ROOT_STEPS, _CLOSE = 60, 1e-4  # one more Newton step follows, which squares the error


def likelihood_ratio_tests(
    optimum: Point, inverse: Floats, reporting: Reporting, tested: list[Hypothesis]
) -> list[TermTest]:
    """`inverse` is that of the Hessian at the optimum."""
    penalised = isinstance(optimum.objective, FirthObjective)
    method: Method = "penalised_likelihood_ratio" if penalised else "likelihood_ratio"
    searches = (_rise(optimum, inverse, Constraint.on(own.positions, reporting)) for own in tested)
    rises = track(side_by_side(optimum.objective, searches), "Testing terms", len(tested))
    return [
        TermTest(own.term, len(own.positions), rise, method)
        for own, rise in zip(tested, rises, strict=True)
    ]


def profiles(optimum: Point, inverse: Floats, reporting: Reporting) -> list[ProfileInterval]:
    """For each fitted coefficient."""

    def searches() -> Iterator[Search[float]]:
        for row in reporting.rows:
            constraint = Constraint(np.arange(len(row)), row[None] / math.hypot(*row))
            yield _end(Refit(optimum, inverse, constraint), inverse, -1)
            yield _end(Refit(optimum, inverse, constraint), inverse, 1)
            yield _rise(optimum, inverse, constraint)

    found = list(track(side_by_side(optimum.objective, searches()), "Profiling", 3 * len(inverse)))
    lengths = reporting.sizes * np.linalg.norm(reporting.rows, axis=1)
    return [
        ProfileInterval(length * low, length * high, rise)
        for length, low, high, rise in zip(
            lengths.tolist(), found[::3], found[1::3], found[2::3], strict=True
        )
    ]


def _rise(optimum: Point, inverse: Floats, constraint: Constraint) -> Search[float]:
    refit = Refit(optimum, inverse, constraint)
    yield from refit.descend()
    return refit.statistic


def _end(refit: Refit, inverse: Floats, side: int) -> Search[float]:
    """The held value at one end of its interval."""
    (row,) = refit.constraint.rows
    wald = Z_95 * math.sqrt(row @ inverse @ row)
    distance = yield from _distance_to_end(refit, inverse, side, wald)
    return float(row @ refit.optimum.w + side * distance)


def _distance_to_end(refit: Refit, inverse: Floats, side: int, wald: float) -> Search[float]:
    """By Newton's method on the statistic's root, which is nearly straight, from Wald's end."""
    centre, path = refit.optimum.w, refit.path(np.array([float(side)]))
    direction, distance, inside, outside = path, wald, 0.0, math.inf
    for _ in range(_ROOT_STEPS):
        point = yield from refit.descend(centre + distance * direction)
        root, slope = math.sqrt(refit.statistic), float(point.gradient @ path)
        inside, outside = (distance, outside) if root < Z_95 else (inside, distance)
        following = distance + (Z_95 - root) * root / slope if slope > 0 else math.inf
        if abs(root - Z_95) < _CLOSE and slope > 0:
            bent = abs(distance / wald - 1) > _BENT
            if not (bent and (better := (yield from _better_optimum(refit, point, inverse)))):
                return following
            (refit, point), inside, outside, following = better, distance, math.inf, 1.1 * distance
        direction = (point.w - centre) / distance
        farthest = min(outside, 3 * distance)
        distance = following if inside < following < farthest else (inside + farthest) / 2
    return distance


def _better_optimum(
    refit: Refit, point: Point, inverse: Floats
) -> Search[tuple[Refit, Point] | None]:
    """On separated rows Firth's likelihood can have several peaks, so try other starts."""
    optimum, constraint, others = refit.optimum, refit.constraint, []
    held = point.w - constraint.allowed(point.w)
    for scale in _SCALES:
        other = Refit(optimum, inverse, constraint)
        found = yield from other.descend(held + scale * constraint.allowed(optimum.w))
        others.append((other, found))
    best = min(others, key=lambda own: own[0].statistic)
    return best if best[0].statistic < refit.statistic - _CLOSE else None
