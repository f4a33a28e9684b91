"""A model's scores as expressions, for either language to print."""

from collections.abc import Callable

import numpy as np

from logreg_cli.model.model import FittedModel
from logreg_cli.terms.expression import Expression, Operation, Sum


def infix(node: Operation, symbol: str, show: Callable[[Expression], str]) -> str:
    """An operation with its language's `symbol`, and with brackets where they are needed."""
    left, right = (f"({show(own)})" if nested else show(own) for own, nested in node.operands)
    return f"{left} {symbol} {right}"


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
