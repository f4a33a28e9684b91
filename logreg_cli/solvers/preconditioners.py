"""Estimates of the inverse Hessian, from cheap to exact, and what each costs to build."""

from collections.abc import Callable
from functools import partial

import numpy as np

from logreg_cli.frozen import Frozen, replace
from logreg_cli.matrix import Floats, pairs
from logreg_cli.matrix.block import Block
from logreg_cli.objective import Objective
from logreg_cli.solvers.linear import Cholesky
from logreg_cli.solvers.loop import Preconditioner

LARGEST_MATRIX = 3000
_FLOAT32_RIDGE = 1e-6
_SPARSE_PASSES = 15  # to build anew, with what L-BFGS has learned of the words' correlations lost


class PreconditionerLevel(Frozen, frozen=True):
    build: Callable[[Objective, Floats], Preconditioner]
    passes: float  # the cost, in evaluations of the objective


def pass_cost(objective: Objective) -> float:
    """Rough nanoseconds. Only ratios matter, and no clock is read, so that fits are repeatable."""
    design, outputs = objective.design, objective.outputs
    per_row = design.dense * (0.8 + 0.08 * outputs) + outputs * (4 * design.entries + 10)
    prior = objective.prior.whole.size if objective.prior else 0
    return design.rows * per_row + 60e3 * len(objective.blocks) + 80 * objective.size + prior


def hessian_cost(objective: Objective, size: int) -> float:
    design, outputs = objective.design, objective.outputs
    categories, slots = design.entries, min(size, objective.free.shape[1])
    dense = min(size, design.dense)
    per_row = dense * (0.7 + 0.006 * dense) + 2.5 * categories * (dense + categories / 2)
    per_block = 30e3 + slots**2 * (5 if categories or outputs > 1 else 1)
    grams = outputs * (outputs + 1) / 2
    if size == objective.size and pairs.pay_off(outputs, slots):
        per_row, per_block = 2 + 0.008 * slots**2, slots**2
    return grams * (design.rows * per_row + len(objective.blocks) * per_block) + 0.015 * size**3


def preconditioner_levels(objective: Objective) -> list[PreconditionerLevel]:
    design, outputs, one_pass = objective.design, objective.outputs, pass_cost(objective)
    cells = min(LARGEST_MATRIX, design.hessian_limit) ** 2
    found = [PreconditionerLevel(partial(_by_class, False), _SPARSE_PASSES if design.sparse else 2)]
    if (outputs > 1 or design.entries) and 1 < outputs * design.dense**2 <= cells:
        cost = design.rows * design.dense * (0.7 + 0.006 * design.dense) + 0.015 * design.dense**3
        found.append(PreconditionerLevel(partial(_by_class, True), 1 + outputs * cost / one_pass))
    if objective.size**2 <= cells:
        found.append(
            PreconditionerLevel(_whole, 1 + hessian_cost(objective, objective.size) / one_pass)
        )
    return found


def _whole(objective: Objective, w: Floats) -> Preconditioner:
    return Cholesky(objective.hessian(w, precision=np.float32), _FLOAT32_RIDGE).solve


def _by_class(correlated: bool, objective: Objective, w: Floats) -> Preconditioner:
    """Treats classes as independent, and each category as independent of the other columns.

    It does know that a category's levels add up to the intercept, which is what would
    otherwise make one-hot columns so ill-conditioned. It also centres the sparse columns.
    """
    design, dense = objective.design, objective.design.dense
    grams, levels, sums, total = objective.curvature_sums(
        w, partial(_class_sums, correlated, design.sparse)
    )
    ridge = objective.penalty_curvature + 1e-9 * design.mass
    if correlated:
        factors = [Cholesky(gram + np.diag(ridge[:dense]), _FLOAT32_RIDGE) for gram in grams]
    elif dense > design.rows:
        # Treating all columns alike keeps the steps within the few directions that the rows span.
        grams[:, design.intercept :] = grams[:, design.intercept :].mean()
    # With the first class pinned, a step for it is taken as the opposite one for all the others.
    pinned = objective.outputs > 1 and not objective.free[0].any()
    free = objective.free | (pinned & objective.free[-1])
    levels *= free[:, dense:]
    diagonal = levels + ridge[dense:]
    has_intercept = design.intercept and bool(design.one_hot or design.sparse)
    intercept = (grams[:, 0, :1] if correlated else grams[:, :1]) + ridge[0] if has_intercept else 1
    last = slice(len(ridge) - design.sparse, None)
    centres = sums / np.maximum(total, 1e-300) * free[:, last]
    if design.sparse:
        own = diagonal[:, -design.sparse :]
        own[:] = _evened(np.maximum(own - centres * sums, 1e-9 * own))
    # Under a ridge alone, the classes' weights sum to zero at the optimum.
    centred = objective.outputs > 1 and not (objective.l1 or objective.prior)
    centred &= bool((objective.free == objective.free[0]).all())

    def precondition(vector: Floats) -> Floats:
        gradient = np.zeros(objective.free.shape)
        gradient[objective.free] = vector
        if pinned:
            gradient[0] = -gradient.sum(axis=0)
        common = gradient.mean(axis=0) if centred else 0
        gradient -= common
        step = np.empty_like(gradient)
        if correlated:
            step[:, :dense] = [
                f.solve(g) for f, g in zip(factors, gradient[:, :dense], strict=True)
            ]
        else:
            step[:, :dense] = gradient[:, :dense] / (grams + ridge[:dense])
        step[:, dense:] = gradient[:, dense:] / diagonal
        if design.sparse:
            pulls = centres / diagonal[:, -design.sparse :]
            if has_intercept:
                step[:, last] -= pulls * gradient[:, :1]
                step[:, :1] -= (centres * step[:, last]).sum(axis=1, keepdims=True)
            else:  # the centres add one stiff direction, which Sherman and Morrison's rule inverts
                along = total * (centres * step[:, last]).sum(axis=1, keepdims=True)
                step[:, last] -= (
                    pulls * along / (1 + total * (centres * pulls).sum(1, keepdims=True))
                )
        for slots in design.one_hot if has_intercept else ():
            span = slice(slots.start - dense, slots.stop - dense)
            own, shares = step[:, dense:][:, span], levels[:, span] / diagonal[:, span]
            own -= shares * gradient[:, :1] / intercept
            rest = np.maximum(
                intercept - (levels[:, span] * shares).sum(1, keepdims=True), 1e-9 * intercept
            )
            own += shares * (levels[:, span] * own).sum(1, keepdims=True) / rest
            step[:, :1] -= (levels[:, span] * own).sum(1, keepdims=True) / intercept
        if centred:
            step += common / np.where(objective.ridge, objective.ridge, np.inf) - step.mean(axis=0)
        return (step - step[0] if pinned else step)[objective.free]

    return precondition


def _evened(diagonal: Floats) -> Floats:
    """Rare words share their few rows, and so are stiffer together than each is alone."""
    return diagonal * np.clip((np.median(diagonal) / diagonal) ** 0.25, 0.25, 2)


def _class_sums(
    correlated: bool, sparse: int, block: Block, curvature: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Of the dense slots' products, the others' squares, the last `sparse` slots, and 1."""
    sums = block.sums(curvature)[:, -sparse:] if sparse else curvature[:, :0].copy()
    total = curvature.sum(axis=1, keepdims=True)
    if not correlated:
        return block.dense.squares(curvature), block.other_squares(curvature), sums, total
    grams = replace(block, others=()).grams(curvature, np.float32)
    if block.dense.size:
        grams[:, 0, 0] = curvature @ np.square(block.dense.x[0])  # must agree with the levels' sums
    return grams, block.other_squares(curvature), sums, total
