"""How sure an unpenalised fit is of its coefficients."""

from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from logreg_cli.matrix import Floats, Mask, links
from logreg_cli.matrix.block import Block
from logreg_cli.objective import Objective
from logreg_cli.solvers.linear import Cholesky
from logreg_cli.terms.schema import Schema, Units


def covariance(objective: Objective, w: Floats, hessian: Cholesky, robust: bool) -> Floats:
    """Of the free weights: the inverse Hessian, or Huber and White's sandwich around it.

    The sandwich is HC0 times n / (n - 1), as in Stata.
    """
    inverse = hessian.solve(np.eye(objective.size))
    if not robust:
        return inverse
    meat = objective.sum(partial(_gradient_products, objective.matrix(w), objective.free))
    rows = objective.design.rows
    return inverse @ meat @ inverse * (rows / (rows - 1))


def _gradient_products(weights: Floats, free: Mask, block: Block) -> Floats:
    """The sum over the rows of g g', where g is a row's gradient."""
    slopes = links.losses(block.scores(weights), block.y)[1] * block.weight
    outputs, slots = np.nonzero(free)
    products = np.empty((len(slots),) * 2)
    for one, other in combinations_with_replacement(np.unique(outputs), 2):
        factor = slopes[one] * slopes[other]
        gram = block.gram(np.maximum(factor, 0))
        if one != other:
            gram -= block.gram(np.maximum(-factor, 0))
        rows, columns = outputs == one, outputs == other
        products[np.ix_(rows, columns)] = own = gram[np.ix_(slots[rows], slots[columns])]
        products[np.ix_(columns, rows)] = own.T
    return products


def standard_errors(covariance: Floats, free: Mask, schema: Schema, units: Units) -> Floats:
    """(outputs, slots), of the coefficients as they are reported. One not fitted has 0."""
    errors, (outputs, slots) = np.zeros(free.shape), np.nonzero(free)
    for output in np.unique(outputs):
        own = outputs == output
        one_at_a_time = np.zeros((np.count_nonzero(own), free.shape[1]))
        one_at_a_time[np.arange(len(one_at_a_time)), slots[own]] = 1
        jacobian = schema.reported(schema.convert(one_at_a_time, units, schema.units))
        sizes = np.abs(jacobian).max(axis=0, initial=1e-300)  # or the squares could overflow
        jacobian /= sizes
        variances = np.einsum("ij,ij->j", jacobian, covariance[np.ix_(own, own)] @ jacobian)
        errors[output] = sizes * np.sqrt(np.maximum(variances, 0)) * free[output]
    return errors
