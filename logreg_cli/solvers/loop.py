"""The one loop that runs a solver and judges its convergence."""

from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import islice
from typing import NamedTuple

import numpy as np

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats, Ints
from logreg_cli.objective import Objective, Point
from logreg_cli.runtime.progress import track
from logreg_cli.solvers import SOLVERS

ROUGH_TOLERANCE = 1e-3  # what counts as converged for a solver that only runs its budget
_SMALL_CELLS = 5_000_000  # up to here the last digits cost no time that a user would notice
_PATIENCE = 100  # iterations that lower neither slope nor value, as when rounding is all there is
_LONGEST_DEFAULT_RUN = 5_000_000  # row visits


Preconditioner = Callable[[Floats], Floats]


class Run(Frozen, frozen=True):
    """A solver's settings."""

    solver: str
    iterations: int
    tol: float
    step: float | None = None
    shuffle: bool = True
    average: bool = True
    seed: int = 0
    trace: Callable[[float, Floats], None] | None = None  # told the weights within a pass

    @property
    def averaged_from(self) -> float | None:
        """After how many passes the iterates are averaged."""
        averages = self.average and "average" in SOLVERS[self.solver].honours
        return self.iterations / 2 if averages else None


class WorkingSet(NamedTuple):
    """Some of the free weights, and the Hessian among them."""

    chosen: Ints
    hessian: Floats


class Iterate(NamedTuple):
    """A point on the way, with any curvature that a fit at a nearby penalty could start from."""

    point: Point
    method: str | None = None  # where that is not the solver's own name
    preconditioner: Preconditioner | None = None
    working_set: WorkingSet | None = None


class Solution(Frozen, frozen=True):
    last: Iterate
    iterations: int
    converged: bool
    averaged_from: float | None = None

    @property
    def point(self) -> Point:
        return self.last.point


Iterates = Iterator[Iterate]


def plan_run(objective: Objective, name: str, iters: int | None, tol: float | None) -> Run:
    solver, design = SOLVERS[name], objective.design
    if iters is None:
        iters = solver.iterations
        if "shuffle" in solver.honours:
            iters = min(iters, max(5, _LONGEST_DEFAULT_RUN // design.rows))
    if tol is None:
        small = design.rows * (design.dense + design.entries) * objective.outputs <= _SMALL_CELLS
        tol = 1e-8 if not solver.exact else 1e-9 if small else 1e-6
    return Run(name, iters, tol)


def minimise(
    objective: Objective,
    start: Iterate,
    run: Run,
    observe: Callable[[Point], None] | None = None,
) -> Solution:
    solver = SOLVERS[run.solver]
    module, function = solver.location.split(":")
    iterates = getattr(import_module(f"{__package__}.{module}"), function)(objective, start, run)
    steps = track(
        islice(iterates, run.iterations), "Fitting", None if solver.exact else run.iterations
    )
    last, done, best, improved = start, 0, np.full(2, np.inf), 0
    with np.errstate(all="ignore"):
        while True:
            if observe:
                observe(last.point)
            if solver.exact:
                standing = np.array([objective.violation(last.point), last.point.value])
                if (standing < best).any():
                    best, improved = np.minimum(best, standing), done
                if standing[0] <= run.tol or done - improved > _PATIENCE:
                    break
            if (following := next(steps, None)) is None:
                break
            last, done = following, done + 1
            if not np.isfinite(last.point.w).all():
                break
        # Stopping early is gd's own verdict. It is believed unless the slope says otherwise.
        rough = ROUGH_TOLERANCE * (10 if done < run.iterations else 1)
        converged = objective.violation(last.point) <= (run.tol if solver.exact else rough)
    return Solution(last, done, converged, run.averaged_from)
