"""The fastest sure way to the optimum for the shape at hand."""

from itertools import islice

import numpy as np

from logreg_cli.frozen import replace
from logreg_cli.objective import FirthObjective, Objective, Point
from logreg_cli.solvers.loop import Iterate, Iterates, Preconditioner, Run, minimise
from logreg_cli.solvers.newton import newton, proximal_newton
from logreg_cli.solvers.preconditioners import (
    LARGEST_MATRIX,
    hessian_cost,
    pass_cost,
    preconditioner_levels,
)
from logreg_cli.solvers.quasi_newton import lbfgs, preconditioned_lbfgs
from logreg_cli.solvers.row_space import is_wide, optimum_in_row_space, row_space_cost

# These were chosen by timing the shapes of the benchmark. They change the time, not the result.
_CHEAP_NANOSECONDS = 5e6
_FIRST_OUTLAYS = (np.inf, 40, 8)  # the passes that starting on each preconditioner level may cost
_LONG_STEP = 30  # passes, which L-BFGS needs on a wide table even if its columns are independent
_FEW_PASSES = 3
_LEFT_TO_GAIN = 1e-13  # of the loss: a tenth of what the check for separation takes as settled
_SAMPLE_ROWS, _SAMPLE_ROWS_PER_WEIGHT = 20_000, 50


def auto(objective: Objective, start: Iterate, run: Run) -> Iterates:
    if objective.l1:
        return _lasso(objective, start, run)
    cheap = hessian_cost(objective, objective.size) <= _CHEAP_NANOSECONDS
    if cheap and not isinstance(objective, FirthObjective):
        return newton(objective, start, run)
    method = _wide if is_wide(objective) else _smooth
    return (step._replace(method="preconditioned lbfgs") for step in method(objective, start, run))


def polished(objective: Objective, last: Iterate) -> Point:
    """So near the optimum that one Hessian will do, if the passes cost less than a second one."""
    passes = hessian_cost(objective, objective.size) / pass_cost(objective)
    point, precondition = last.point, last.preconditioner
    if precondition is None or passes <= _FEW_PASSES:
        return point
    points = islice(preconditioned_lbfgs(objective, point, precondition), int(passes))
    with np.errstate(all="ignore"):
        while point.gradient @ precondition(point.gradient) > _LEFT_TO_GAIN * point.loss:
            if (following := next(points, None)) is None:
                break
            point = following
    return point


def _wide(objective: Objective, start: Iterate, run: Run) -> Iterates:
    """One long step, and then what rounding has left. If it is dear, L-BFGS is tried as long."""
    passes, last = row_space_cost(objective) / pass_cost(objective), start
    for last in islice(_smooth(objective, start, run), int(passes) if passes > _LONG_STEP else 0):
        yield last
    start = last
    point = objective.at(optimum_in_row_space(objective, start.point.w, run))
    if point.value < start.point.value:
        yield (start := Iterate(point))
    yield from _smooth(objective, start, run)


def _lasso(objective: Objective, last: Iterate, run: Run) -> Iterates:
    """Proximal Newton, until so many weights are in play that their Hessian is too dear."""
    iterates = proximal_newton(objective, last, run, reuse=True)
    while _affordable(objective, _in_play(objective, last.point)):
        if (following := next(iterates, None)) is None:
            return
        yield (last := following)
    for step in lbfgs(objective, last, run):
        yield step._replace(method="orthant-wise lbfgs")


def _in_play(objective: Objective, point: Point) -> int:
    """Sparse columns hardly stand in for each other, so most that would leave 0 now will."""
    moving = np.count_nonzero(objective.steepest(point)) if objective.design.sparse else 0
    return int(max(2 * np.count_nonzero(point.w), moving))


def _affordable(objective: Objective, size: int) -> bool:
    size = min(size, objective.size)
    fits = size <= min(objective.design.hessian_limit, LARGEST_MATRIX)
    return fits and hessian_cost(objective, size) <= max(2e8, 100 * pass_cost(objective))


def _smooth(objective: Objective, start: Iterate, run: Run) -> Iterates:
    """L-BFGS on a preconditioner that is improved whenever waiting has cost as much as that."""
    levels = preconditioner_levels(objective)
    # Correlation among number columns hurts most, so the second level is worth the most.
    level = max(i for i, own in enumerate(levels) if own.passes <= _FIRST_OUTLAYS[i])
    point, precondition, waited = start.point, start.preconditioner, 0
    if precondition is None:
        point, precondition = _start_from_sample(objective, point, run)
    elif objective.design.entries and levels[level].passes <= _FEW_PASSES:
        precondition = None  # it is for another penalty, which is most of a rare level's curvature
    while True:
        fresh = precondition is None
        precondition = precondition or levels[level].build(objective, point.w)
        built_at, points = point.value, preconditioned_lbfgs(objective, point, precondition)
        for passes, point in enumerate(points, 1):
            yield Iterate(point, preconditioner=precondition)
            cost, waited = max(_FEW_PASSES, levels[level].passes), waited + 1
            if level + 1 < len(levels) and waited >= max(10, levels[level + 1].passes):
                level, waited = level + 1, 0
                break
            moved_on = built_at - point.value > 0.02 * abs(point.value)
            if passes >= (cost if moved_on else 2 * cost + 10 if not fresh else 10 * cost + 20):
                break
        else:
            if fresh:
                yield from lbfgs(objective, Iterate(point), run)
                return
        precondition = None


def _start_from_sample(
    objective: Objective, start: Point, run: Run
) -> tuple[Point, Preconditioner | None]:
    """A sample's optimum and curvature leave only a few passes to make over all the rows."""
    design = objective.design
    rows = max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_WEIGHT * objective.size)
    # A sample says little about rare levels.
    if design.rows < 5 * rows or design.entries or isinstance(objective, FirthObjective):
        return start, None
    # A little ridge keeps the sample's optimum finite where it happens to be separable.
    ridge = design.total_weight / rows / max(1, float(np.median(objective.penalty_units)) ** 2)
    sample = replace(objective.sample(rows), l2=max(objective.l2, ridge))
    rough = replace(run, solver="auto", iterations=30, tol=1e-3)
    point = objective.at(minimise(sample, Iterate(sample.at(start.w)), rough).point.w)
    if start.value < point.value:
        return start, None
    return point, preconditioner_levels(sample)[-1].build(sample, point.w)
