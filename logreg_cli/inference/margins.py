"""Average marginal effects on the probabilities, with errors by the delta method."""

import math
from functools import cached_property, partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from logreg_cli.errors import UsageError
from logreg_cli.inference.variables import Variable, variables_of
from logreg_cli.matrix import Floats, links
from logreg_cli.matrix.block import spans_of
from logreg_cli.matrix.part import Part
from logreg_cli.model.model import FittedModel, output_names
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.rows import Rows
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.term import Term, distinct

MOST_CLASSES, MOST_MARGINS = 30, 2_500


class Margin(NamedTuple):
    term: str
    of_class: str
    is_slope: bool  # or else the change from a reference level
    effect: float
    gradient: Floats  # by the flattened weights, in standard units

    def std_error(self, root: Floats) -> float:
        """`root` holds the weights' `independent_errors`."""
        return math.hypot(*root.reshape(len(root), -1) @ self.gradient)


def check_margins(schema: Schema) -> None:
    outputs = schema.shape[0]
    if outputs > MOST_CLASSES:
        raise UsageError(f"--margins is limited to {MOST_CLASSES} classes, not {outputs:,}.")
    number = outputs * sum(len(own.names) for own in variables_of(schema))
    if not number:
        raise UsageError("--margins needs a column of numbers or levels. Leave it out.")
    if number > MOST_MARGINS:
        raise UsageError(
            f"--margins is limited to {MOST_MARGINS:,} effects, and this model has {number:,}. "
            "Pool rare levels (--min-count), or use fewer columns."
        )


def average_margins(model: FittedModel, rows: Dataset[Rows]) -> list[Margin]:
    """Class by class. A model with no standard errors gets empty gradients."""
    schema, variables = model.schema, variables_of(model.schema)
    with_gradients = bool(model.fit.std_errors)
    sums, total = rows.sum(partial(_sums, schema, model.weights, variables, with_gradients))
    means = sums / total
    scales = np.tile(schema.slots.scales, schema.shape[0] * with_gradients)
    names = distinct([name for own in variables for name in own.names])
    slopes = [own.is_slope for own in variables for _ in own.names]
    return [
        Margin(name, of_class, is_slope, float(own[output, 0]), own[output, 1:] / scales)
        for output, of_class in enumerate(output_names(schema))
        for name, is_slope, own in zip(names, slopes, means, strict=True)
    ]


def _sums(
    schema: Schema, weights: Floats, variables: list[Variable], with_gradients: bool, rows: Rows
) -> tuple[Floats, float]:
    """(effects, outputs, 1 + weights): each effect's sum over the rows, and then its gradient."""
    scored = _Scored(schema, weights, rows, with_gradients)
    sums = [own for variable in variables for own in scored.effects(variable)]
    return np.array(sums), float(rows.weight.sum())


class _Scored:
    """A block that is encoded once. A change encodes only the terms that it touches."""

    def __init__(self, schema: Schema, weights: Floats, rows: Rows, with_gradients: bool) -> None:
        self._schema, self._weights, self._with_gradients = schema, weights, with_gradients
        self._inputs, self._block = schema.inputs(rows), schema.encode(rows)
        self._scores = self._block.scores(weights)

    def effects(self, variable: Variable) -> list[Floats]:
        if variable.is_plain:
            return [self._plain_slope(variable.placed[0].span.start)]
        weight = self._block.weight
        as_they_are = self._encoded([term for term, _ in variable.placed], variable)
        at = partial(self._probability_sums, variable, as_they_are)
        if variable.is_slope:
            lower, higher = variable.either_side(self._schema, self._inputs)
            weight = weight / (higher - lower)
            return [at(higher, weight) - at(lower, weight)]
        reference, *others = (at(np.full(len(weight), code), weight) for code in variable.codes)
        return [own - reference for own in others]

    def _encoded(self, terms: list[Term], variable: Variable) -> "_Encoded":
        parts, scores = list[tuple[Part, slice]](), np.zeros_like(self._scores)
        for term, (_, span) in zip(terms, variable.placed, strict=True):
            own = term.encode(self._inputs)
            parts += zip(own, spans_of((part.size for part in own), span.start), strict=True)
            if (offset := term.offset(self._inputs)) is not None:
                scores += offset
        for part, span in parts:
            scores += part.times(self._weights[:, span])
        return _Encoded(parts, scores)

    def _probability_sums(
        self, variable: Variable, before: "_Encoded", values: np.ndarray, weight: Floats
    ) -> Floats:
        """Each output's weighted sum of probabilities at these values, and its gradient."""
        after = self._encoded(variable.set_to(values, self._inputs), variable)
        p = self._probabilities(self._scores + (after.scores - before.scores))
        sums = self._with_room(p @ weight)
        for output in range(len(p) * self._with_gradients):
            slopes = p[output] * _less(output, p) * weight
            gradient = self._block.sums(slopes)
            for (new, span), (old, _) in zip(after.parts, before.parts, strict=True):
                gradient[:, span] += new.sums(slopes) - old.sums(slopes)
            sums[output, 1:] = gradient.ravel()
        return sums

    def _plain_slope(self, slot: int) -> Floats:
        """The sum over outputs l of weight_l * dp_k / dscore_l, which all plain columns share."""
        sums = self._weights[:, slot] @ self._derivative_sums
        if self._with_gradients:
            sums[:, 1 + slot :: self._weights.shape[1]] += self._derivative_sums[:, :, 0]
        return sums

    @cached_property
    def _derivative_sums(self) -> Floats:
        """(k, l, 1 + weights): the weighted sum of dp_k / dscore_l, and its gradient."""
        p, weight = self._probabilities(self._scores), self._block.weight
        sums = self._with_room(np.diag(p @ weight) - (p * weight) @ p.T)
        if self._with_gradients:
            gradients = np.empty((len(p), len(p), *self._weights.shape))
            # A third derivative is the same in any order of its three outputs.
            for one, other in combinations_with_replacement(range(len(p)), 2):
                rest = slice(other, None)
                first = _less(one, p[rest], other)
                third = first * first[0] - p[other] * _less(other, p[rest], other)
                own = self._block.sums(third * (p[one] * weight))
                for a, b in ((one, other), (other, one)):
                    gradients[a, b, rest] = gradients[a, rest, b] = gradients[rest, a, b] = own
            sums[:, :, 1:] = gradients.reshape(len(p), len(p), -1)
        return sums

    def _probabilities(self, scores: Floats) -> Floats:
        return links.probabilities(scores)[-len(scores) :]

    def _with_room(self, values: Floats) -> Floats:
        """With zeros after each, for its gradient."""
        sums = np.zeros((*values.shape, 1 + self._weights.size * self._with_gradients))
        sums[..., 0] = values
        return sums


class _Encoded(NamedTuple):
    parts: list[tuple[Part, slice]]
    scores: Floats  # their share, with any offset


def _less(output: int, p: Floats, first: int = 0) -> Floats:
    """1[l = output] - p_l, for each output l from the `first`."""
    return (first + np.arange(len(p)) == output)[:, None] - p
