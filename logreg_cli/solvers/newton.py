"""Newton's method with a line search, proximal (Lee, Sun and Saunders 2014) under an L1 term."""

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.objective import Objective, Point
from logreg_cli.solvers.line_search import search
from logreg_cli.solvers.linear import Cholesky
from logreg_cli.solvers.loop import Iterate, Iterates, Run, WorkingSet

_LEAST_WORKING_SET = 200
_ROUNDS = 30


def newton(objective: Objective, start: Iterate, run: Run) -> Iterates:
    if objective.l1:
        yield from proximal_newton(objective, start, run, reuse=False)
        return
    objective.check_hessian_size(objective.size, "--solver newton", "Use --solver auto.")
    point: Point | None = start.point
    while point:
        hessian = objective.hessian(point.w)
        step = -Cholesky(hessian).solve(point.gradient)
        point = search(objective, point, step) or _steepest_step(objective, point)
        if point:
            yield Iterate(point, "newton")


def _steepest_step(objective: Objective, point: Point) -> Point | None:
    """For starts so far out that the Hessian has vanished."""
    return search(objective, point, -point.gradient / objective.stiffness)


def proximal_newton(objective: Objective, start: Iterate, run: Run, reuse: bool) -> Iterates:
    """Minimise a quadratic model plus the L1 term, over the weights that may be non-zero.

    With `reuse`, a Hessian is kept, also from one penalty to the next, while it serves well.
    """
    point, kept = start.point, start.working_set if reuse else None
    while True:
        if kept and _leaves_out_too_much(objective, point, kept):
            kept = None
        working = kept or _working_set(objective, point, rough=reuse and run.tol >= 1e-6)
        chosen, step = working.chosen, np.zeros(objective.size)
        w, lasso = point.w[chosen], objective.lasso[chosen]
        step[chosen] = _solve_model(working.hessian, point.gradient[chosen], lasso, w) - w
        following = search(objective, point, step, flatness=None)
        if following is None:
            if kept is None:
                return
            kept = None
            continue
        serves = objective.violation(following) <= 0.25 * objective.violation(point)
        point, kept = following, working if reuse and serves else None
        yield Iterate(point, "newton", working_set=working)


def _leaves_out_too_much(objective: Objective, point: Point, working: WorkingSet) -> bool:
    slopes = np.abs(objective.steepest(point)) / np.sqrt(objective.stiffness)
    return bool(np.delete(slopes, working.chosen).max(initial=0) > 0.2 * slopes.max())


def _working_set(objective: Objective, point: Point, rough: bool) -> WorkingSet:
    """The weights that are not zero, and as many again with the greatest KKT violation."""
    violation = (np.abs(point.gradient) - objective.lasso) / np.sqrt(objective.stiffness)
    violation[(point.w != 0) | (objective.lasso == 0)] = np.inf
    support = int(np.count_nonzero(violation == np.inf))
    objective.check_hessian_size(support, "--solver newton", "Use --solver auto.")
    size = min(max(_LEAST_WORKING_SET, 2 * support), objective.design.hessian_limit)
    chosen = np.sort(np.argsort(-violation, kind="stable")[:size])
    hessian = objective.hessian(point.w, chosen, np.float32 if rough else np.float64)
    rounding = (1e-6 if rough else 1e-10) * np.diag(hessian)
    hessian[np.diag_indices(len(chosen))] += rounding + 1e-12 * objective.stiffness[chosen]
    return WorkingSet(chosen, hessian)


def _solve_model(hessian: Floats, gradient: Floats, lasso: Floats, start: Floats) -> Floats:
    """Coordinate descent finds the signs, and a linear solve then finishes quickly."""
    from logreg_cli.solvers.kernels import coordinate_sweeps

    def slope_left(w: Floats, gradient: Floats) -> float:
        slopes = np.where(w == 0, np.abs(gradient) - lasso, np.abs(gradient + lasso * np.sign(w)))
        return float(np.max(slopes / np.sqrt(np.diag(hessian))))

    w, gradient = start.copy(), gradient.copy()
    goal = 1e-2 * slope_left(w, gradient)
    sweeps = 5 + len(w) // 30  # about as dear as the linear solve
    for _ in range(_ROUNDS):
        coordinate_sweeps(hessian.reshape(-1).data, lasso.data, w.data, gradient.data, sweeps)
        if slope_left(w, gradient) <= goal:
            break
        change = _step_on_support(hessian, gradient, lasso, w)
        w += change
        gradient += hessian @ change
        if slope_left(w, gradient) <= goal:
            break
    return w


def _step_on_support(hessian: Floats, gradient: Floats, lasso: Floats, w: Floats) -> Floats:
    """The exact step if no sign changed, cut to the best length with weights stopped at zero."""
    support = np.flatnonzero((w != 0) | (lasso == 0))
    inner, own = hessian[np.ix_(support, support)], w[support]
    slopes = (gradient + lasso * np.sign(w))[support]
    step = -Cholesky(inner, 1e-8).solve(slopes)
    closing = (own * step < 0) & (lasso[support] > 0)
    reach = np.where(closing, -own / np.where(closing, step, 1), np.inf)
    lengths = np.r_[0, np.geomspace(1, np.clip(reach.min(initial=1), 1e-300, 1), 12)][:, None]
    trials = np.where(reach <= lengths, -own, lengths * step)
    change = np.zeros_like(w)
    change[support] = trials[np.argmin(((slopes + trials @ inner / 2) * trials).sum(axis=1))]
    return change
