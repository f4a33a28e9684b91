"""A model's scores as expressions, for either language to print."""

import numpy as np

from logreg_cli.model.model import FittedModel
from logreg_cli.terms.expression import Expression, Sum


def score_trees(model: FittedModel) -> list[Sum]:
    """One for each output."""
    schema = model.schema
    centres = np.r_[schema.units.centre, np.zeros(schema.shape[1] - schema.dense)].tolist()
    trees = []
    for weights in model.weights.tolist():
        addends: list[Expression] = weights[: schema.intercept]
        for term, span in zip(schema.terms, schema.spans, strict=True):
            addends += term.addends(weights[span], centres[span])
        trees.append(Sum(tuple(addends)))
    return trees
