"""Which terms can be tested, and Wald's test of each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from logreg_cli.inference.covariance import Covariance, Reporting, principal_axes
from logreg_cli.matrix import Floats, Ints, Mask
from logreg_cli.model.model import Clusters, TermTest
from logreg_cli.terms.numbers import Indicators, Numbers
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.term import distinct, unquoted

_SINGULAR = 1e-12  # of the largest variance among a term's standardised weights


class Hypothesis(NamedTuple):
    """That a term's coefficients are 0, in every class."""

    term: str
    positions: Ints  # among the free weights


class Constraint(NamedTuple):
    """That `rows @ w[columns]` is fixed. The rows are orthonormal."""

    columns: Ints
    rows: Floats

    @classmethod
    def on(cls, positions: Ints, reporting: Reporting) -> "Constraint":
        """Raw powers are all but collinear, but the space that they span is well defined."""
        columns = np.flatnonzero(reporting.rows[positions].any(axis=0))
        if len(columns) == len(positions):
            return cls(columns, np.eye(len(columns)))
        return cls(columns, np.linalg.qr(reporting.rows[np.ix_(positions, columns)].T).Q.T)

    def allowed(self, vector: Floats) -> Floats:
        """Without its part along the rows."""
        vector = vector.copy()
        vector[self.columns] -= self.rows @ vector[self.columns] @ self.rows
        return vector


class _Candidate(NamedTuple):
    name: str
    slots: range
    roles: list[frozenset[str]]  # the sets of factors that it stands for


def hypotheses(schema: Schema, free: Mask) -> list[Hypothesis]:
    """As in R's `drop1`, not for a term that is part of a product.

    Its coefficients are its effect where the other factor is 0, which is rarely the question.
    """
    products = [
        frozenset(factor.label for factor in term.arguments)
        for term in schema.terms
        if len(term.arguments) > 1
    ]
    places = np.where(free, np.cumsum(free).reshape(free.shape) - 1, -1)
    names, positions = [], []
    for name, slots, roles in _candidates(schema):
        own = places[:, slots].ravel()
        if (own >= 0).any() and not any(role < whole for role in roles for whole in products):
            names.append(name)
            positions.append(own[own >= 0])
    return list(map(Hypothesis, distinct(names), positions))


def _candidates(schema: Schema) -> Iterator[_Candidate]:
    for term, span in zip(schema.terms, schema.spans, strict=True):
        slots, name = range(span.start, span.stop), unquoted(term.label)
        if isinstance(term, Numbers | Indicators):
            labels = term.labels or term.names
            for i, (own, label) in enumerate(zip(term.names, labels, strict=True)):
                yield _Candidate(own, slots[i : i + 1], [frozenset([label])])
        elif len(term.arguments) > 1:
            yield _Candidate(name, slots, [frozenset(own.label for own in term.arguments)])
        elif term.includes_argument:  # a polynomial: as a whole, and then each power
            roles = [frozenset([term.label]), frozenset([term.arguments[0].label])]
            yield _Candidate(name, slots, roles)
            for i, power in enumerate(term.slots.names if len(slots) > 1 else ()):
                yield _Candidate(power, slots[i : i + 1], roles[:1] if i else roles)
        else:
            yield _Candidate(name, slots, [frozenset([term.label])])


def wald_tests(
    covariance: Covariance, w: Floats, clusters: Clusters | None
) -> tuple[TermTest, ...]:
    """The gradients of G clusters add up to 0, so they can test at most G - 1 coefficients."""
    tests = []
    for term, positions in hypotheses(covariance.schema, covariance.free):
        columns, rows = Constraint.on(positions, covariance.reporting)
        statistic = None
        if clusters is None or len(rows) < clusters.count:
            matrix = rows @ covariance.matrix[np.ix_(columns, columns)] @ rows.T
            statistic = _squared_distance(rows @ w[columns], matrix)
        tests.append(TermTest(term, len(rows), statistic, "wald"))
    return tuple(tests)


def _squared_distance(values: Floats, covariance: Floats) -> float | None:
    deviations, variances, axes = principal_axes(covariance)
    if variances[0] <= _SINGULAR * abs(variances[-1]):
        return None
    return float(np.square(values / deviations @ axes) @ (1 / variances))
