"""One fit at known penalties, refused unless it can be trusted."""

import itertools
from typing import NamedTuple

import numpy as np

from logreg_cli.errors import FitError, UsageError, count, listing, quote
from logreg_cli.frozen import Frozen, replace
from logreg_cli.inference.estimability import collinear_slots, finite_optimum, refuse_perfect_fit
from logreg_cli.jobs.problem import Problem, start_weights
from logreg_cli.matrix import Floats
from logreg_cli.model.scoring import Scorer
from logreg_cli.objective import Objective, Point
from logreg_cli.options.settings import Settings, flag
from logreg_cli.solvers import SOLVERS, TUNING
from logreg_cli.solvers.auto import polished
from logreg_cli.solvers.linear import Cholesky
from logreg_cli.solvers.loop import Iterate, Solution, minimise, plan_run


class Snapshot(NamedTuple):
    """A moment of a fit, with its coefficients as they are reported. Within a pass, no loss."""

    passes: float
    weights: Floats
    mean_loss: float | None


class Fit(Frozen, frozen=True):
    problem: Problem
    objective: Objective
    solution: Solution
    collinear: dict[int, list[int]]
    hessian: Cholesky | None  # of the loss at a finite, unpenalised optimum
    history: list[Snapshot]

    @property
    def matrix(self) -> Floats:
        """The weights in the solver's units."""
        return self.objective.matrix(self.solution.point.w)

    def scorer(self, settings: Settings) -> Scorer:
        return Scorer(self.problem.schema, self.problem.schema_weights(self.matrix), settings.cut)


def solver_settings(settings: Settings) -> list[Settings]:
    """The settings of each solver that is named, without those that only the others honour."""
    names = list(dict.fromkeys(name.strip() for name in settings.solver.split(",")))
    for name in names:
        if name not in SOLVERS and names != ["all"]:
            raise UsageError(f"{quote(name)} is not a solver. Choose from {', '.join(SOLVERS)}.")
    used = [name for name in TUNING if getattr(settings, name) != getattr(Settings, name)]
    essential = [name for name in used if name in ("l1", "firth", "cluster")]
    if names == ["all"]:
        names = [name for name in SOLVERS if all(_honours(name, s) for s in essential)]
    for setting in used:
        unable = [name for name in names if not _honours(name, setting)]
        if unable and (setting in essential or unable == names):
            reason = ", as it visits one row after another" if setting == "cluster" else ""
            able = [name for name in SOLVERS if _honours(name, setting)]
            raise UsageError(
                f"The solver {unable[0]} cannot honour {flag(setting)}{reason}. "
                f"Leave that out, or choose from {listing(able)}."
            )
    ignored = {name: {s: None for s in used if not _honours(name, s)} for name in names}
    return [replace(settings, solver=name, **ignored[name]) for name in names]


def _honours(solver: str, setting: str) -> bool:
    return setting in SOLVERS[solver].honours.split()


def fit(
    problem: Problem, settings: Settings, start: Floats | None = None, recording: bool = False
) -> Fit:
    """`settings` must have numbers for its penalties. `start` is a matrix in the solver's units."""
    objective = replace(problem.objective, l2=float(settings.ridge), l1=float(settings.l1))
    exact, schema = SOLVERS[settings.solver].exact, problem.schema
    unbounded = exact and not (settings.penalised or objective.prior)
    collinear = {}
    if unbounded:
        _check_size(objective)
        collinear = collinear_slots(objective, schema.free.tolist())
        free = objective.free.copy()
        free[:, list(collinear)] = False
        objective = replace(objective, free=free)
    may_separate = unbounded and not settings.firth

    history, passes = list[Snapshot](), itertools.count()

    def record(moment: float, w: Floats, mean_loss: float | None = None) -> None:
        weights = schema.reported(problem.schema_weights(objective.matrix(w)))
        history.append(Snapshot(moment, weights, mean_loss))

    def watch(point: Point) -> None:
        if recording:
            record(next(passes), point.w, point.loss / objective.design.total_weight)
        if may_separate:
            refuse_perfect_fit(objective, schema, point)

    run = replace(
        plan_run(objective, settings.solver, settings.iters, settings.tol),
        step=settings.step,
        shuffle=settings.shuffle is not False,
        average=settings.average is not False,
        seed=settings.seed,
        trace=record if recording else None,
    )
    first = start_weights(objective, schema, settings) if start is None else start[objective.free]
    solution = minimise(
        objective, Iterate(objective.at(first)), run, watch if recording or may_separate else None
    )
    if not (np.isfinite(solution.point.value) and np.abs(solution.point.w).max() < 1e100):
        raise FitError(
            f"The solver {settings.solver} diverged. Use a smaller --step or leave it out, "
            "and keep --scale on."
        )

    hessian = None
    if may_separate and (solution.converged or settings.iters is None):
        point, hessian = finite_optimum(objective, schema, polished(objective, solution.last))
        solution = replace(solution, last=solution.last._replace(point=point))
    if exact and not solution.converged:
        raise FitError(
            f"The solver {settings.solver} did not converge in "
            f"{count(solution.iterations, 'iteration')}. Raise --iters or --tol, add a penalty "
            "(--l2), or use --solver auto."
        )
    if unbounded and settings.firth:
        hessian = Cholesky(objective.hessian(solution.point.w))
    return Fit(problem, objective, solution, collinear, hessian, history)


def _check_size(objective: Objective) -> None:
    wide = objective.free.shape[1] >= objective.design.rows
    cause = "With more terms than rows, the classes are separated at will. " if wide else ""
    remedy = f"{cause}Add a penalty (--l2 1), or use fewer columns."
    objective.check_hessian_size(objective.size, "A fit with no penalty", remedy)
