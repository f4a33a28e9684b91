"""Whether an unpenalised optimum is unique (no collinearity) and finite (no separation)."""

from functools import partial

import numpy as np

from logreg_cli.errors import FitError, quoted
from logreg_cli.matrix import Floats
from logreg_cli.matrix.block import Block
from logreg_cli.objective import Objective, Point
from logreg_cli.solvers.line_search import search
from logreg_cli.solvers.linear import Cholesky
from logreg_cli.terms.schema import Schema

_NEWTON_STEPS = 100
_LEAST_PIVOT = 1e-14
_RARE_SHARE = 0.01


class Separation(FitError):
    def __init__(self, schema: Schema, direction: Floats, complete: bool) -> None:
        sizes = np.abs(direction).max(axis=0)
        sloped = sorted((c for c in schema.coefficients if c.effect), key=lambda c: -sizes[c.slot])
        causes = [own for own in sloped if sizes[own.slot] >= 0.02 * sizes[sloped[0].slot]]
        names = [own.name for own in causes]
        if len(names) > 4:
            names = list(dict.fromkeys(str(own.effect) for own in causes))
        extent = "completely" if complete else "partly"
        self.finding = f"The classes are {extent} separated by {quoted(names)}"
        firth = ", use --firth" if len(direction) == 1 else ""
        rare = all(
            c.slot >= schema.dense and 0 < schema.slots.means[c.slot] < _RARE_SHARE for c in causes
        )
        remedy = "pool rare levels (--min-count)" if rare else "leave out what gives the label away"
        super().__init__(
            f"{self.finding}, so with no penalty the weights have no finite optimum. "
            f"Add a penalty (--l2 1){firth}, or {remedy}."
        )


def collinear_slots(objective: Objective, slots: list[int]) -> dict[int, list[int]]:
    """Each slot that is a combination of earlier ones, with those that it depends on."""
    gram = objective.blocks.sum(_gram)[np.ix_(slots, slots)]
    factor = Cholesky(gram, 1e-13)
    # A dependent column's pivot is nothing but the ridge, so it grows in step with the ridge.
    dependent = factor.pivots <= 0.5 * Cholesky(gram, 10 * factor.ridge).pivots
    if not dependent.any():
        return {}
    kept, lengths = np.flatnonzero(~dependent), np.sqrt(np.diag(gram))
    recipes = Cholesky(gram[np.ix_(kept, kept)]).solve(gram[np.ix_(kept, dependent)])
    return {
        slots[column]: [
            slots[i] for i in kept[np.abs(recipe) * lengths[kept] > 1e-5 * lengths[column]]
        ]
        for column, recipe in zip(np.flatnonzero(dependent), recipes.T, strict=True)
    }


def refuse_perfect_fit(objective: Objective, schema: Schema, point: Point) -> None:
    """Ends a hopeless run early: once every row is on its own side, longer weights always win."""
    design = objective.design
    if point.loss < design.total_weight / design.rows and _margins(objective, point.w)[0] > 0:
        raise Separation(schema, objective.matrix(point.w), complete=True)


def finite_optimum(objective: Objective, schema: Schema, point: Point) -> tuple[Point, Cholesky]:
    """The optimum to full precision and its Hessian, or `Separation`.

    Extreme probabilities prove nothing either way, but the Newton step does. If it raises no
    row's margin by 1, it yields positive row weights under which the gradient vanishes, and so
    no separating direction exists. If it lowers no row's margin, it is such a direction.
    """
    for _ in range(_NEWTON_STEPS):
        refuse_perfect_fit(objective, schema, point)
        hessian = objective.hessian(point.w)
        factor = Cholesky(hessian)
        if factor.ridge or factor.pivots.min() < _LEAST_PIVOT:
            break  # every row that varies in some direction is already predicted with certainty
        step = -factor.solve(point.gradient)
        lowest, highest = _margins(objective, step)
        if highest > 0.5 and lowest >= -1e-13 * highest:
            raise Separation(schema, objective.matrix(step), complete=False)
        following = search(objective, point, step)
        settled = following is None or -(point.gradient @ step) <= 1e-12 * point.loss
        point = following or point
        if settled and max(highest, -lowest) < 0.1:
            return point, factor
    # The cause is the part of the weights that has run off to where no curvature is left.
    scale = np.sqrt(objective.stiffness)
    curvatures, axes = np.linalg.eigh(hessian / scale / scale[:, None])
    flat = axes[:, curvatures <= max(1e-9, curvatures[0])]
    raise Separation(schema, objective.matrix(flat @ (scale * point.w @ flat) / scale), False)


def _gram(block: Block) -> Floats:
    return block.gram(block.weight)


def _margins(objective: Objective, w: Floats) -> tuple[float, float]:
    """The least and the most by which these weights favour a row's class over another."""
    ranges = np.array(objective.sum(partial(_margin_range, objective.matrix(w))))
    return ranges[:, 0].min(), ranges[:, 1].max()


def _margin_range(weights: Floats, block: Block) -> list[tuple[float, float]]:
    scores = block.times(weights)
    if len(scores) == 1:
        scores = np.concatenate([np.zeros_like(scores), scores])
    own = np.arange(len(scores))[:, None] == block.y
    margins = scores[block.y, np.arange(len(block))] - scores
    return [(margins.min(initial=np.inf, where=~own), margins.max(initial=-np.inf, where=~own))]
