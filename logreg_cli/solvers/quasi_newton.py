"""Methods that learn the curvature from how the gradient changes."""

from collections import deque
from collections.abc import Iterator
from functools import partial

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.objective import Objective, Point
from logreg_cli.solvers.line_search import search
from logreg_cli.solvers.loop import Iterate, Iterates, Preconditioner, Run

_PAIRS = 20

Pairs = deque[tuple[Floats, Floats, float]]  # a step, the change in the gradient, and their product


def dfp(objective: Objective, start: Iterate, run: Run) -> Iterates:
    """Davidon-Fletcher-Powell: H += s s' / s'y - H y y' H / y'H y."""
    objective.check_hessian_size(objective.size, "--solver dfp", "Use --solver auto.")
    point = start.point
    inverse = np.diag(1 / (objective.variance_bound * objective.stiffness))
    # DFP is slow to mend a poor estimate, so it needs a closer search than BFGS does.
    while following := search(objective, point, -inverse @ point.gradient, flatness=0.1):
        moved, turned = following.w - point.w, following.gradient - point.gradient
        if (curvature := moved @ turned) > 0:
            inverse *= np.maximum(1, curvature / (turned @ inverse @ turned))
            image = inverse @ turned
            inverse += np.outer(moved, moved / curvature) - np.outer(
                image, image / (turned @ image)
            )
        point = following
        yield Iterate(point)
    if point is not start.point:  # rounding has spoiled the estimate, so begin anew
        yield from dfp(objective, Iterate(point), run)


def lbfgs(objective: Objective, start: Iterate, run: Run) -> Iterates:
    diagonal = objective.variance_bound * objective.stiffness
    points = preconditioned_lbfgs(objective, start.point, lambda gradient: gradient / diagonal)
    return map(Iterate, points)


def preconditioned_lbfgs(
    objective: Objective, point: Point, precondition: Preconditioner
) -> Iterator[Point]:
    """Limited-memory BFGS (Nocedal 1980) that starts from `precondition` as the inverse Hessian.

    With an L1 term it is OWL-QN (Andrew and Gao 2007): a weight that would cross zero stops there.
    """
    pairs: Pairs = deque(maxlen=_PAIRS)
    while True:
        slopes = objective.steepest(point)
        direction = -two_loops(pairs, slopes, partial(_rescaled, pairs, precondition))
        if objective.l1:
            following = _search_orthant(objective, point, slopes, direction)
        else:
            following = search(objective, point, direction)
        if following is None:
            if not pairs:
                return
            pairs.clear()
            continue
        moved, turned = following.w - point.w, following.gradient - point.gradient
        if objective.l1:
            turned *= moved != 0
        if (curvature := moved @ turned) > 0:
            pairs.append((moved, turned, float(curvature)))
        point = following
        yield point


def two_loops(pairs: Pairs, gradient: Floats, inverse: Preconditioner) -> Floats:
    """The gradient times the inverse Hessian that the pairs make of a first one."""
    shares, vector = [], gradient.copy()
    for moved, turned, curvature in reversed(pairs):
        shares.append(moved @ vector / curvature)
        vector -= shares[-1] * turned
    vector = inverse(vector)
    for (moved, turned, curvature), share in zip(pairs, reversed(shares), strict=True):
        vector += (share - turned @ vector / curvature) * moved
    return vector


def _rescaled(pairs: Pairs, precondition: Preconditioner, vector: Floats) -> Floats:
    """To the curvature along the last step."""
    vector = precondition(vector)
    if pairs:
        _, turned, curvature = pairs[-1]
        vector *= curvature / (turned @ precondition(turned))
    return vector


def _search_orthant(
    objective: Objective, point: Point, slopes: Floats, direction: Floats
) -> Point | None:
    orthant = np.where(point.w == 0, -np.sign(slopes), np.sign(point.w))
    for length in 0.25 ** np.arange(8):
        target = point.w + length * direction
        target[(np.sign(target) != orthant) & (objective.lasso > 0)] = 0
        if following := search(objective, point, target - point.w, flatness=None):
            return following
    return None
