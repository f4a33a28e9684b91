"""Newton's method with a line search, proximal when there is an L1 term."""

import numpy as np

from logreg_cli.blocks import Floats, Ints
from logreg_cli.objective import Objective, Point
from logreg_cli.solvers.line_search import search
from logreg_cli.solvers.linear import Cholesky, check_matrix_size
from logreg_cli.solvers.loop import Iterates, Run

_LEAST_WORKING_SET = 200
_ROUNDS, _SWEEPS = 100, 10


def newton(objective: Objective, start: Floats, run: Run) -> Iterates:
    if objective.l1:
        yield from proximal_newton(objective, start, run, reuse=False)
        return
    check_matrix_size(objective.size, "newton")
    point: Point | None = objective.evaluate(start)
    while point:
        hessian = objective.hessian(point.w)
        step = -Cholesky(hessian).solve(point.gradient)
        point = search(objective, point, step) or _steepest_step(objective, point)
        if point:
            yield point.w


def _steepest_step(objective: Objective, point: Point) -> Point | None:
    """For starts so far out that the Hessian has vanished."""
    return search(objective, point, -point.gradient / objective.stiffness)


def proximal_newton(objective: Objective, start: Floats, run: Run, reuse: bool) -> Iterates:
    """Minimise a quadratic model plus the L1 term, over the weights that may be non-zero.

    With `reuse`, a Hessian is kept, also from one penalty to the next, while it serves well.
    """
    point: Point | None = objective.evaluate(start)
    stale = not reuse or "hessian" not in objective.memo
    while point:
        slopes = np.abs(objective.steepest(point)) / np.sqrt(objective.stiffness)
        if (
            stale
            or np.delete(slopes, objective.memo["hessian"][0]).max(initial=0) > 0.2 * slopes.max()
        ):
            chosen = _working_set(objective, point)
            hessian = objective.hessian(point.w, chosen)
            floor = 1e-12 * objective.stiffness[chosen]
            hessian[np.diag_indices(len(chosen))] += floor + 1e-10 * np.diag(hessian)
            objective.memo["hessian"], stale = (chosen, hessian), True
        chosen, hessian = objective.memo["hessian"]
        step = np.zeros(objective.size)
        w = point.w[chosen]
        step[chosen] = _solve_model(hessian, point.gradient[chosen], objective.lasso[chosen], w) - w
        following = search(objective, point, step, flatness=None)
        if following is None and not stale:
            stale = True
            continue
        if following:
            stale = not reuse or objective.violation(following) > 0.25 * objective.violation(point)
            yield following.w
        point = following


def _working_set(objective: Objective, point: Point) -> Ints:
    """The weights that are not zero, and as many again that are nearest to leaving it."""
    urge = (np.abs(point.gradient) - objective.lasso) / np.sqrt(objective.stiffness)
    urge[(point.w != 0) | (objective.lasso == 0)] = np.inf
    support = int(np.count_nonzero(urge == np.inf))
    check_matrix_size(support, "newton")
    return np.sort(np.argsort(-urge, kind="stable")[: max(_LEAST_WORKING_SET, 2 * support)])


def _solve_model(hessian: Floats, gradient: Floats, lasso: Floats, start: Floats) -> Floats:
    """Coordinate descent finds the signs, and a linear solve then finishes quickly."""
    from logreg_cli.solvers.kernels import coordinate_sweeps

    def slope_left(w: Floats, gradient: Floats) -> float:
        slopes = np.where(w == 0, np.abs(gradient) - lasso, np.abs(gradient + lasso * np.sign(w)))
        return float(np.max(slopes / np.sqrt(np.diag(hessian))))

    w, gradient = start.copy(), gradient.copy()
    goal = 1e-3 * slope_left(w, gradient)
    for _ in range(_ROUNDS):
        coordinate_sweeps(hessian.reshape(-1).data, lasso.data, w.data, gradient.data, _SWEEPS)
        if slope_left(w, gradient) <= goal:
            break
        change = _step_on_support(hessian, gradient, lasso, w)
        w += change
        gradient += hessian @ change
        if slope_left(w, gradient) <= goal:
            break
    return w


def _step_on_support(hessian: Floats, gradient: Floats, lasso: Floats, w: Floats) -> Floats:
    """The exact step if no sign changed, cut back until stopping weights at zero is a gain."""
    support = np.flatnonzero((w != 0) | (lasso == 0))
    inner, own = hessian[np.ix_(support, support)], w[support]
    slopes = (gradient + lasso * np.sign(w))[support]
    step = -Cholesky(inner).solve(slopes)
    closing = (own * step < 0) & (lasso[support] > 0)
    reach = np.where(closing, -own / np.where(closing, step, 1), np.inf)
    change = np.zeros_like(w)
    for length in (1, 0.5, 0.25, 0.1, min(1, reach.min(initial=1))):
        trial = np.where(reach <= length, -own, length * step)
        if trial @ (slopes + inner @ trial / 2) < 0:
            change[support] = trial
            break
    return change
