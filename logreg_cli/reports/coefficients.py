"""The lines of the table for a paper: each coefficient against its reference level and class."""

from typing import NamedTuple

import numpy as np

from logreg_cli.inference.contrasts import contrasts
from logreg_cli.inference.summary import Summary
from logreg_cli.model.model import FittedModel
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.numbers import Indicators
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.term import Numeric


class Line(NamedTuple):
    name: str
    of_class: str
    coefficient: float
    deviation: float | None  # None for the intercept
    is_reference: bool
    against: str | None  # the reference level, for another level of its category
    std_error: float | None = None
    p_value: float | None = None
    ends: tuple[float, float] | None = None  # of the coefficient's interval


class Coefficients(NamedTuple):
    by_class: dict[str, list[Line]]
    reference_class: str | None
    references: list[str]  # such as race=white

    @classmethod
    def of(cls, model: FittedModel, result: Summary) -> "Coefficients":
        schema, found = model.schema, contrasts(model)
        names, references = schema.slots.names, found.references.tolist()
        against: dict[int, str] = {}
        for term, span in zip(schema.terms, schema.spans, strict=True):
            if isinstance(term, Categorical) and any(own := references[span]):
                level = term.level_names[own.index(True)]
                against |= dict.fromkeys(range(span.start, span.stop), level)
        tested = {(own["class"], own["term"]): own for own in result["terms"] if own["std_error"]}

        def line(of_class: str, slot: int, value: float) -> Line:
            deviation = None if slot < schema.intercept else float(schema.slots.deviations[slot])
            plain = Line(
                names[slot], of_class, value, deviation, references[slot], against.get(slot)
            )
            own = tested.get((of_class, names[slot]))
            if own is None or own["ci_low"] is None or own["ci_high"] is None:
                return plain
            ends = own["ci_low"], own["ci_high"]
            return plain._replace(std_error=own["std_error"], p_value=own["p_value"], ends=ends)

        slots = np.flatnonzero(found.shown).tolist()
        by_class = {
            name: [line(name, slot, float(values[slot])) for slot in slots]
            for name, values in found.coefficients.items()
        }
        return cls(by_class, found.reference_class, [names[s] for s in slots if references[s]])


def strongest(lines: list[Line], number: int) -> list[Line]:
    return sorted(lines, key=lambda line: -abs(line.coefficient * (line.deviation or 0)))[:number]


def read_per_sd(schema: Schema) -> set[str]:
    """The coefficients whose value can move by one SD by itself: a power's or a level's cannot."""
    names: set[str] = set()
    for term, span in zip(schema.terms, schema.spans, strict=True):
        is_number = isinstance(term, Numeric) and not isinstance(term, Indicators)
        if term.bags or (is_number and not term.arguments):
            names.update(schema.slots.names[span])
    return names - schema.flags
