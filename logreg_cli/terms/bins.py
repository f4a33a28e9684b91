"""A number cut into ranges, each of which holds its lower edge."""

from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from logreg_cli.readers.cells import number_name
from logreg_cli.readers.piece import Text
from logreg_cli.table.distribution import Distribution
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.expression import Case, Expression, IsMissing, Named, Node, Operation
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.syntax import Call
from logreg_cli.terms.term import Numeric, is_one_number, only_argument

_DEFAULT_BINS, MOST_BINS = 5, 1000


class Bins(Categorical, frozen=True, tag="bins"):
    """With a `count`, the edges are learned so as to fill that many bins equally."""

    edges: tuple[float, ...] = ()
    count: int | None = None
    nests: ClassVar[bool] = True

    @classmethod
    def written(cls, call: Call, argument: Numeric) -> "Bins":
        if call.function == "bins":
            return cls(count=call.whole_number(_DEFAULT_BINS, 2, MOST_BINS), arguments=(argument,))
        if not _are_edges(call.numbers):
            call.place.refuse(
                f"cut takes a column and fewer than {MOST_BINS:,} rising edges, "
                "as in cut(age, 18, 40, 65)."
            )
        return cls(call.numbers, arguments=(argument,))

    @property
    def argument(self) -> Numeric:
        return only_argument(self)

    @property
    def label(self) -> str:
        if self.count:
            return f"bins({self.argument.label}, {self.count})"
        return f"cut({self.argument.label}, {', '.join(map(number_name, self.edges))})"

    @property
    def stem(self) -> str:
        return f"{'bins' if self.count else 'cut'}({self.argument.names[0]})"

    @property
    def _ranges(self) -> list[str]:
        ends = ["(-inf", *(f"[{number_name(edge)}" for edge in self.edges), "[inf"]
        return [f"{low}, {high[1:]})" for low, high in pairwise(ends)]

    def summarise(self, inputs: Inputs) -> Any:
        if self.edges:
            return super().summarise(inputs)
        return Distribution.of(self.argument.observed(inputs), inputs.people)

    def learned(self, summary: Any) -> Self | None:
        if self.edges:
            return super().learned(summary)
        assert self.count
        if len(summary.lows) < 2:
            return None
        # Each edge is the first value past its quantile, so that tied values share a bin.
        quantiles = summary.quantiles(np.arange(1, self.count) / self.count)
        past = np.minimum(np.searchsorted(summary.lows, quantiles, "right"), len(summary.lows) - 1)
        return self.changed(edges=tuple(np.unique(summary.lows[past]).tolist()))

    def text(self, inputs: Inputs) -> Text:
        values = self.argument.observed(inputs)
        codes = np.searchsorted(self.edges, values, "right") + np.isnan(values)  # NaN sorts last
        return Text(codes, [*self._ranges, ""])

    def expression(self) -> Node:
        (x,), (column,) = self.argument.expressions(), self.reads
        conditions = [
            *(Operation("<", x, edge) for edge in self.edges),
            Operation(">=", x, self.edges[-1]),
        ]
        names: list[Expression] = [self.shown_as(level) for level in ("", *self._ranges)]
        return Named(
            self.stem, Case(tuple(zip([IsMissing(column), *conditions], names, strict=True)))
        )

    def is_sound(self) -> bool:
        return is_one_number(self.arguments) and _are_edges(self.edges) and super().is_sound()


def _are_edges(edges: tuple[float, ...]) -> bool:
    return 0 < len(edges) < MOST_BINS and all(low < high for low, high in pairwise(edges))
