"""A penalised model's coefficients as comparisons with a reference level and class.

Under a penalty every level and class has a coefficient, and only their differences mean
anything. These are the coefficients that give the same probabilities in R's treatment coding.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from logreg_cli.matrix import Floats, Mask
from logreg_cli.model.model import FittedModel, output_names
from logreg_cli.table.levels import RARE, sort_values
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.category import Category
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.term import ONE, Monomial


class Contrasts(NamedTuple):
    coefficients: dict[str, Floats]  # by class and slot. The reference class is not among them
    reference_class: str | None
    shown: Mask  # by slot: those that have a coefficient, and the references
    references: Mask  # by slot: the reference levels of categories by themselves


def reference_code(term: Categorical) -> int:
    """Where it has none, the one that it would have without a penalty."""
    if isinstance(term.reference, str):
        return term.levels.index(term.reference)
    named = [level for level in term.levels if level not in ("", RARE)]
    return term.levels.index(sort_values(named)[0]) if named and isinstance(term, Category) else 0


def contrasts(model: FittedModel) -> Contrasts:
    schema, classes = model.schema, output_names(model.schema)
    matrix = np.zeros(schema.shape)
    for output, name in enumerate(classes):
        matrix[output, schema.free] = [*map(model.coefficients[name].get, schema.coefficient_names)]
    shown = schema.slots.free.copy()
    if model.fit.l1 or model.fit.l2:
        _against_references(schema, matrix, shown)
    references = np.zeros_like(shown)
    for term, span in zip(schema.terms, schema.spans, strict=True):
        if isinstance(term, Categorical):
            references[span][:-1] = ~shown[span][:-1]
    by_class, first = dict(zip(classes, matrix, strict=True)), None
    if len(classes) > 1:
        first = classes[0]
        by_class = {name: by_class[name] - by_class[first] for name in classes[1:]}
    return Contrasts(by_class, first, shown | references, references)


def _against_references(schema: Schema, matrix: Floats, shown: Mask) -> None:
    """In place, writes each reference level's indicator as 1 less those of the other levels."""
    slots: dict[Monomial, int] = {ONE: 0} if schema.intercept else {}
    for term, span in zip(schema.terms, schema.spans, strict=True):
        if schema.categorical and not term.bags:
            placed = enumerate(term.monomials(), span.start)
            slots |= {monomial: slot for slot, monomial in placed if shown[slot]}
    # A cell that no row has is not shown, but may pass something on to one that is.
    values: dict[Monomial, Floats] = defaultdict(lambda: np.zeros(len(matrix)))
    values.update({monomial: matrix[:, slot] for monomial, slot in slots.items()})
    terms = {_labels(monomial) for monomial in slots}
    references = {(term.label, reference_code(term)): term for term in schema.categorical}
    for reference, term in references.items():
        for monomial in [own for own in values if reference in own]:
            rest = monomial - {reference}
            if _labels(rest) not in terms:
                continue  # as in R, all levels stay where the model lacks the rest of a product
            value = values.pop(monomial)
            values[rest] += value
            for level in set(range(len(term.levels))) - {reference[1]}:
                cell = rest | {(term.label, level)}
                if cell in slots or not cell.isdisjoint(references):
                    values[cell] -= value
            if monomial in slots:
                matrix[:, slots[monomial]], shown[slots[monomial]] = 0, False


def _labels(monomial: Monomial) -> frozenset[str]:
    return frozenset(label for label, _ in monomial)
