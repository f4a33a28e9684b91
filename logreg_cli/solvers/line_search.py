"""How far to go along a direction."""

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.objective import Objective, Point

_DECREASE = 1e-4  # Armijo's constant, as in Nocedal and Wright, Numerical Optimization, chapter 3
_ROUNDING = 1e-11
_TRIALS = 60


def search(
    objective: Objective, point: Point, direction: Floats, flatness: float | None = 0.9
) -> Point | None:
    """A point that meets the strong Wolfe conditions, or None if there is no way down.

    The slope must shrink to `flatness` of its first size. With None, any step up to 1 that
    lowers the objective enough will do, as a step across the kinks of an L1 term needs.
    """
    kinks = objective.lasso @ (np.abs(point.w + direction) - np.abs(point.w))
    first_slope = point.gradient @ direction + kinks
    if not first_slope < 0:
        return None
    low, low_slope, high, high_slope = 0.0, first_slope, np.inf, np.nan
    step, best = 1.0, None
    for _ in range(_TRIALS):
        trial = objective.at(point.w + step * direction)
        slope = trial.gradient @ direction + kinks
        change = trial.value - point.value
        # Near the optimum the change drowns in rounding, and the slope has to settle it.
        in_noise = abs(change) <= _ROUNDING * abs(point.value) and slope <= -0.9 * first_slope
        lower = change <= _DECREASE * step * first_slope or in_noise
        if lower and (flatness is None or abs(slope) <= -flatness * first_slope):
            return trial
        too_short = lower and slope < 0
        if too_short:
            low, low_slope, best = step, slope, trial
        else:
            high, high_slope = step, slope
        if high == np.inf:
            step *= min(10, max(1.5, first_slope / min(first_slope - slope, first_slope / 10)))
        else:
            # The secant alone would creep from one end, so each trial must cut off a good part.
            secant = low_slope / (low_slope - high_slope) if high_slope > 0 else 0.1
            step = low + (high - low) * np.clip(secant, *((0.5, 0.9) if too_short else (0.02, 0.7)))
    return best
