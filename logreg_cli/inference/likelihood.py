"""Likelihood-ratio tests and profile intervals.

Under Firth's correction they are those of Heinze and Schemper (2002): a refit keeps the penalty
of the whole model.
"""

import math

import numpy as np

from logreg_cli.inference.covariance import Reporting
from logreg_cli.inference.hypotheses import Constraint, Hypothesis
from logreg_cli.inference.refit import Refit, finish
from logreg_cli.matrix import Floats
from logreg_cli.metrics.evaluation import Z_95
from logreg_cli.model.model import Method, Profile, TermTest
from logreg_cli.objective import FirthObjective, Point
from logreg_cli.runtime.progress import track

_SIDE_BY_SIDE = 64
_BENT = 0.05  # an end this far from Wald's shows that the likelihood is not quadratic
_SCALES = (0, 1, 3)
_ROOT_STEPS, _CLOSE = 60, 1e-4  # one more Newton step follows, which squares the error


def likelihood_ratio_tests(
    optimum: Point, inverse: Floats, reporting: Reporting, tested: list[Hypothesis]
) -> list[TermTest]:
    """`inverse` is that of the Hessian at the optimum."""
    penalised = isinstance(optimum.objective, FirthObjective)
    method: Method = "penalised_likelihood_ratio" if penalised else "likelihood_ratio"
    tests, starts = [], range(0, len(tested), _SIDE_BY_SIDE)
    for start in track(starts, "Testing terms", len(starts)):
        some = tested[start : start + _SIDE_BY_SIDE]
        refits = [Refit(optimum, inverse, Constraint.on(own.positions, reporting)) for own in some]
        finish(refits)
        tests += [
            TermTest(own.term, len(own.positions), refit.statistic, method)
            for own, refit in zip(some, refits, strict=True)
        ]
    return tests


def profiles(optimum: Point, inverse: Floats, reporting: Reporting) -> list[Profile]:
    """For each fitted coefficient."""
    found, pairs = [], zip(reporting.rows, reporting.sizes.tolist(), strict=True)
    for row, size in track(pairs, "Profiling", len(inverse)):
        length = math.hypot(*row)
        constraint = Constraint(np.arange(len(row)), row[None] / length)
        below, above, at_zero = (Refit(optimum, inverse, constraint) for _ in range(3))
        finish([at_zero])
        estimate, reach = float(row @ optimum.w), Z_95 * math.sqrt(row @ inverse @ row) / length
        low = estimate - length * _distance_to_end(below, inverse, -1, reach)
        high = estimate + length * _distance_to_end(above, inverse, 1, reach)
        found.append(Profile(size * low, size * high, at_zero.statistic))
    return found


def _distance_to_end(refit: Refit, inverse: Floats, side: int, wald: float) -> float:
    """By Newton's method on the statistic's root, which is nearly straight, from Wald's end."""
    centre, path = refit.optimum.w, refit.path(np.array([float(side)]))
    direction, distance, inside, outside = path, wald, 0.0, math.inf
    for _ in range(_ROOT_STEPS):
        refit.start_at(centre + distance * direction)
        finish([refit])
        assert refit.point is not None
        root, slope = math.sqrt(refit.statistic), float(refit.point.gradient @ path)
        inside, outside = (distance, outside) if root < Z_95 else (inside, distance)
        following = distance + (Z_95 - root) * root / slope if slope > 0 else math.inf
        if abs(root - Z_95) < _CLOSE and slope > 0:
            bent = abs(distance / wald - 1) > _BENT
            if not (bent and (better := _better_optimum(refit, inverse))):
                return following
            refit, inside, outside, following = better, distance, math.inf, 1.1 * distance
        assert refit.point is not None
        direction = (refit.point.w - centre) / distance
        farthest = min(outside, 3 * distance)
        distance = following if inside < following < farthest else (inside + farthest) / 2
    return distance


def _better_optimum(refit: Refit, inverse: Floats) -> Refit | None:
    """On separated rows Firth's likelihood can have several peaks, so try other starts."""
    assert refit.point is not None
    optimum, constraint, others = refit.optimum, refit.constraint, []
    held = refit.point.w - constraint.allowed(refit.point.w)
    for scale in _SCALES:
        others.append(Refit(optimum, inverse, constraint))
        others[-1].start_at(held + scale * constraint.allowed(optimum.w))
    finish(others)
    best = min(others, key=lambda own: own.statistic)
    return best if best.statistic < refit.statistic - _CLOSE else None
