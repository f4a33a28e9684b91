"""A block's share of the loss's second derivatives."""

from itertools import combinations

import numpy as np

from logreg_cli.frozen import replace
from logreg_cli.matrix import Floats, Ints, links, pairs
from logreg_cli.matrix.block import Block
from logreg_cli.matrix.dense import Dense


def among(weights: Floats, outputs: Ints, slots: Ints, precision: type, block: Block) -> Floats:
    """For outputs k and l: X' diag(weight * p_k * (1[k = l] - p_l)) X."""
    scores = block.scores(weights)
    variances = links.variances(scores) * block.weight
    used, inverse = np.unique(slots, return_inverse=True)
    block, places = block.restrict(used)
    block, places = replace(block, dense=Dense(block.dense.x)), places[inverse]
    if len(scores) == 1:
        gram = block.gram(variances[0], precision)
        return gram if len(gram) == len(places) else gram[np.ix_(places, places)]
    p = links.probabilities(scores)
    edges = np.searchsorted(outputs, np.arange(len(scores) + 1))
    spans = [(k, slice(edges[k], edges[k + 1])) for k in np.unique(outputs)]
    if block.others or len(spans) < block.dense.size / 2:
        hessian = np.empty((len(slots), len(slots)))
        for (k, rows), (other, columns) in combinations(spans, 2):
            gram = block.gram(p[k] * p[other] * block.weight, precision)
            hessian[rows, columns] = -gram[places[rows, None], places[columns]]
            hessian[columns, rows] = hessian[rows, columns].T
    else:  # with many classes, one large product beats a small one for each pair
        stacked: np.ndarray = block.dense.x.astype(precision, copy=False)[places]
        for k, rows in spans:
            stacked[rows] *= (p[k] * np.sqrt(block.weight)).astype(precision)
        hessian = stacked @ stacked.T
        hessian *= -1
    for k, rows in spans:
        hessian[rows, rows] = block.gram(variances[k], precision)[places[rows, None], places[rows]]
    return hessian


def crossed(weights: Floats, crossing: pairs.Crossing, precision: type, block: Block) -> Floats:
    """As `among`, packed."""
    x: np.ndarray = block.columns(crossing.slots).astype(precision, copy=False)
    p = links.probabilities(block.scores(weights))
    variances = (p * links.complements(p) * block.weight)[crossing.outputs]
    sums = pairs.crossed_grams(x, (p[crossing.outputs] * np.sqrt(block.weight)).astype(precision))
    sums *= -1
    sums[np.diag(pairs.places(len(variances)))] = pairs.grams(x, variances.astype(precision))
    return sums


def of_each(weights: Floats, slots: Ints, block: Block) -> Floats:
    """For two classes, a matrix for each row of weights."""
    scores = block.scores(weights)
    curvatures = links.variances(scores.reshape(1, -1)).reshape(scores.shape) * block.weight
    block, places = block.restrict(slots)
    grams = block.grams(curvatures)
    return grams if grams.shape[1] == len(places) else grams[:, places[:, None], places]
