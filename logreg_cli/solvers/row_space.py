"""A ridge fit of far more number columns than rows, as one of only as many columns as rows.

The optimum is a sum of rows (the representer theorem), so the columns X may be replaced by any F
with the same products of rows, F'F = X'X (Hastie and Tibshirani 2004).
"""

from itertools import combinations_with_replacement

import numpy as np

from logreg_cli.frozen import replace
from logreg_cli.matrix import Floats
from logreg_cli.matrix.block import Block, spans_of
from logreg_cli.matrix.dense import Dense
from logreg_cli.objective import Objective
from logreg_cli.runtime.local import LocalDataset
from logreg_cli.solvers.loop import Iterate, Run, minimise
from logreg_cli.solvers.preconditioners import LARGEST_MATRIX

_JITTER = 1e-13  # of the mean product, as centred or repeated rows depend on each other
_TIGHTER = 1e-2  # each new column stands for many, so its slope is measured against more


def is_wide(objective: Objective) -> bool:
    """Pairs of blocks must meet, which they do not on a cluster."""
    design, numbers = objective.design, _numbers(objective)
    return (
        2 * design.rows < numbers.stop
        and design.rows <= min(LARGEST_MATRIX, design.hessian_limit)
        and design.rows * numbers.stop <= 4 * design.hessian_limit**2  # a quarter of the memory
        and isinstance(objective.blocks, LocalDataset)
        and objective.prior is None
        and bool(objective.ridge[numbers].all() and objective.free[:, numbers].all())
    )


def row_space_cost(objective: Objective) -> float:
    """Rough nanoseconds: for the products of the rows, and for the narrow fit."""
    design = objective.design
    return design.rows**2 * (0.025 * design.dense + 0.4 * design.rows * objective.outputs)


def optimum_in_row_space(objective: Objective, start: Floats, run: Run) -> Floats:
    """The free weights, or `start` where rounding stands in the way."""
    blocks, numbers = objective.blocks, _numbers(objective)
    assert isinstance(blocks, LocalDataset)
    units, spans = objective.penalty_units[numbers], spans_of(blocks.map(len))

    def columns(index: int) -> Floats:
        """In the units that are penalised alike."""
        x = blocks.block(index).dense.x[numbers]
        return x if (units == 1).all() else x / units[:, None]

    products = np.empty((spans[-1].stop,) * 2)
    for earlier, later in combinations_with_replacement(range(len(spans)), 2):
        x = columns(later)
        products[spans[later], spans[earlier]] = x.T @ (x if later == earlier else columns(earlier))
    products[np.diag_indices(len(products))] += _JITTER * products.diagonal().mean()
    try:
        factor = np.linalg.cholesky(products).T  # which reads only the lower triangle
    except np.linalg.LinAlgError:
        return start

    def narrowed(index: int) -> Block:
        block = blocks.block(index)
        x = np.vstack([block.dense.x[: numbers.start], factor[:, spans[index]]])
        return replace(block, dense=Dense(x))

    narrow = _narrow_objective(objective, blocks.holding(map(narrowed, range(len(spans)))))
    own = _numbers(narrow)
    first = _spliced(objective.matrix(start), numbers, np.zeros(len(factor)))[narrow.free]
    tight = replace(run, solver="auto", tol=_TIGHTER * run.tol, iterations=min(run.iterations, 200))
    weights = narrow.matrix(minimise(narrow, Iterate(narrow.at(first)), tight).point.w)
    by_row = np.linalg.solve(factor, weights[:, own].T).T
    sums = sum(by_row[:, span] @ columns(index).T for index, span in enumerate(spans))
    return _spliced(weights, own, sums / units)[objective.free]


def _numbers(objective: Objective) -> slice:
    return slice(int(objective.design.intercept), objective.design.dense)


def _narrow_objective(objective: Objective, blocks: LocalDataset[Block]) -> Objective:
    design, numbers = objective.design, _numbers(objective)
    (mass,) = blocks.sum(lambda block: block.dense.squares(block.weight[None]))
    ones, shift = np.ones(len(mass) - numbers.start), len(mass) - design.dense
    design = replace(
        design,
        dense=len(mass),
        one_hot=tuple(slice(span.start + shift, span.stop + shift) for span in design.one_hot),
        mass=np.r_[mass, design.mass[numbers.stop :]],
    )
    return Objective(
        blocks,
        design,
        _spliced(objective.free, numbers, ones > 0),
        _spliced(objective.fixed, numbers, 0 * ones),
        _spliced(objective.penalty_units, numbers, ones),
        objective.l2,
    )


def _spliced(values: np.ndarray, span: slice, new: np.ndarray) -> np.ndarray:
    """With `new` in place of a span of the last axis."""
    new = np.broadcast_to(new, (*values.shape[:-1], new.shape[-1]))
    return np.concatenate([values[..., : span.start], new, values[..., span.stop :]], axis=-1)
