"""The natural logarithm of a column, or of one more than it."""

import numpy as np

from logreg_cli.errors import quote
from logreg_cli.matrix import Floats
from logreg_cli.readers.piece import Floor
from logreg_cli.terms.expression import Filled, Logarithm, Named, Node
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.syntax import Call, written
from logreg_cli.terms.term import Numeric


class Log(Numeric, frozen=True, tag="log"):
    column: str
    plus_one: bool = False

    @classmethod
    def written(cls, call: Call, argument: str) -> "Log":
        call.take_no_numbers()
        return cls(argument, plus_one=call.function == "log1p")

    @property
    def label(self) -> str:
        return f"{'log1p' if self.plus_one else 'log'}({written(self.column)})"

    @property
    def reads(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def floors(self) -> dict[str, Floor]:
        bound, other = (-1, "spline") if self.plus_one else (0, "log1p")
        complaint = (
            f"is not above {bound}, as {self.label} needs. "
            f"Correct it, or train with {quote(f'{other}({written(self.column)})')}."
        )
        return {self.column: Floor(bound, complaint)}

    def values(self, inputs: Inputs) -> Floats:
        return (np.log1p if self.plus_one else np.log)(inputs.numbers(self.reads))

    def expressions(self) -> list[Node]:
        value = Filled(self.column)
        return [Named(self.names[0], Logarithm(value + 1.0 if self.plus_one else value))]
