"""The one loop that runs a solver and judges its convergence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from itertools import islice

import numpy as np

from logreg_cli.matrix.block import Floats
from logreg_cli.objective import Objective, Point
from logreg_cli.runtime.progress import track
from logreg_cli.solvers import SOLVERS

ROUGH_TOLERANCE = 1e-3  # what counts as converged for a solver that only runs its budget
_SMALL_CELLS = 5_000_000
_LONGEST_DEFAULT_RUN = 5_000_000  # row visits


@dataclass
class Run:
    """A solver's settings. `auto` changes `method` to say what it chose."""

    method: str
    iterations: int
    tol: float
    step: float | None = None
    shuffle: bool = True
    average: bool = True
    seed: int = 0
    trace: Callable[[float, Floats], None] | None = None  # told the weights within a pass


@dataclass(frozen=True)
class Solution:
    point: Point
    method: str
    iterations: int
    converged: bool


Iterates = Iterator[Floats]


def plan_run(objective: Objective, method: str, iters: int | None, tol: float | None) -> Run:
    solver, design = SOLVERS[method], objective.design
    if iters is None:
        iters = solver.iterations
        if "shuffle" in solver.honours:
            iters = min(iters, max(5, _LONGEST_DEFAULT_RUN // design.rows))
    if tol is None:
        small = design.rows * (design.dense + len(design.sizes)) * objective.outputs <= _SMALL_CELLS
        tol = 1e-8 if not solver.exact else 1e-9 if small else 1e-6
    return Run(method, iters, tol)


def minimise(
    objective: Objective,
    start: Floats,
    run: Run,
    observe: Callable[[Point], None] | None = None,
) -> Solution:
    solver = SOLVERS[run.method]
    module, function = solver.location.split(":")
    iterates = getattr(import_module(f"{__package__}.{module}"), function)(objective, start, run)
    steps = track(
        islice(iterates, run.iterations), "Fitting", None if solver.exact else run.iterations
    )
    w, done = start, 0
    with np.errstate(all="ignore"):
        while True:
            if observe:
                observe(objective.evaluate(w))
            if solver.exact and objective.violation(objective.evaluate(w)) <= run.tol:
                break
            if (following := next(steps, None)) is None:
                break
            w, done = following, done + 1
            if not np.isfinite(w).all():
                break
        point = objective.evaluate(w)
        # Stopping early is gd's own verdict. It is believed unless the slope says otherwise.
        rough = ROUGH_TOLERANCE * (10 if done < run.iterations else 1)
        converged = objective.violation(point) <= (run.tol if solver.exact else rough)
    return Solution(point, run.method, done, converged)
