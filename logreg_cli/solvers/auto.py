"""The fastest sure way to the optimum for the shape at hand."""

from dataclasses import replace

import numpy as np

from logreg_cli.matrix.block import Floats
from logreg_cli.objective import FirthObjective, Objective
from logreg_cli.solvers.loop import Iterates, Run, minimise
from logreg_cli.solvers.newton import newton, proximal_newton
from logreg_cli.solvers.preconditioners import LARGEST_MATRIX, hessian_cost, ladder, pass_cost
from logreg_cli.solvers.quasi_newton import Preconditioner, lbfgs, preconditioned_lbfgs

_CHEAP_NANOSECONDS = 5e6
_FIRST_OUTLAYS = (np.inf, 40, 8)  # the passes that starting on each rung may cost
_SAMPLE_ROWS, _SAMPLE_ROWS_PER_WEIGHT = 20_000, 50


def auto(objective: Objective, start: Floats, run: Run) -> Iterates:
    if objective.l1:
        run.method = "newton"
        return _sparse(objective, start, run)
    cheap = hessian_cost(objective, objective.size) <= _CHEAP_NANOSECONDS
    if cheap and not isinstance(objective, FirthObjective):
        run.method = "newton"
        return newton(objective, start, run)
    run.method = "preconditioned lbfgs"
    return _smooth(objective, start, run)


def _sparse(objective: Objective, w: Floats, run: Run) -> Iterates:
    """Proximal Newton, until so many weights are in play that their Hessian is too dear."""
    iterates = proximal_newton(objective, w, run, reuse=True)
    while _affordable(objective, 2 * int(np.count_nonzero(w))):
        if (following := next(iterates, None)) is None:
            return
        yield (w := following)
    run.method = "orthant-wise lbfgs"
    yield from lbfgs(objective, w, run)


def _affordable(objective: Objective, size: int) -> bool:
    size = min(size, objective.size)
    cost = hessian_cost(objective, size)
    return size <= min(objective.design.hessian_limit, LARGEST_MATRIX) and cost <= max(
        2e8, 100 * pass_cost(objective)
    )


def _smooth(objective: Objective, w: Floats, run: Run) -> Iterates:
    """L-BFGS on a preconditioner that is improved whenever waiting has cost as much as that."""
    rungs = ladder(objective)
    # Correlation among number columns hurts most, so the second rung is worth the most.
    rung = max(i for i, rung in enumerate(rungs) if rung.passes <= _FIRST_OUTLAYS[i])
    precondition = objective.memo.get("preconditioner")
    if precondition is None:
        w, precondition = _start_from_sample(objective, w, run)
    while True:
        fresh = precondition is None
        if precondition is None:
            precondition = rungs[rung].build(objective, w)
        objective.memo["preconditioner"] = precondition
        built_at = objective.evaluate(w).value
        for passes, w in enumerate(preconditioned_lbfgs(objective, w, precondition), 1):  # noqa: B020
            yield w
            cost = max(3, rungs[rung].passes)
            if rung + 1 < len(rungs) and passes >= max(10, rungs[rung + 1].passes):
                rung += 1
                break
            value = objective.evaluate(w).value
            moved_on = built_at - value > 0.02 * abs(value)
            if passes >= (cost if moved_on else 2 * cost + 10 if not fresh else 10 * cost + 20):
                break
        else:
            if fresh:
                yield from lbfgs(objective, w, run)
                return
        precondition = None


def _start_from_sample(
    objective: Objective, start: Floats, run: Run
) -> tuple[Floats, Preconditioner | None]:
    """A sample's optimum and curvature leave only a few passes to make over all the rows."""
    design = objective.design
    rows = max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_WEIGHT * objective.size)
    # A sample says little about rare levels.
    if design.rows < 5 * rows or design.sizes or isinstance(objective, FirthObjective):
        return start, None
    # A little ridge keeps the sample's optimum finite where it happens to be separable.
    sample = objective.sample(rows).changed(l2=max(objective.l2, design.total_weight / rows))
    w = minimise(sample, start, replace(run, method="auto", iterations=30, tol=1e-3)).point.w
    if objective.evaluate(start).value < objective.evaluate(w).value:
        return start, None
    return w, ladder(sample)[-1].build(sample, w)
