"""A broken line through a number's quantiles, which is flat beyond them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from logreg_cli.frozen import replace
from logreg_cli.matrix import Floats
from logreg_cli.matrix.interpolated import Axis, Grid
from logreg_cli.table.distribution import Distribution
from logreg_cli.terms.expression import Case, Expression, Named, Node, Operation, centred
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.syntax import Call
from logreg_cli.terms.term import Numeric, Slots, Transform

DEFAULT_SIZE, _LARGEST_SIZE = 16, 100
_LEAST_SCALE = 0.2  # the deviation of a step that 4% of the rows lie beyond
_TAIL = 0.005  # the share of rows beyond each outer knot, so that no wild value sets it


class Curve(Transform, frozen=True, tag="curve"):
    """Each slot rises from 0 to 1 between two knots, so that its coefficient is the step there.

    A penalty on the steps keeps the line smooth where rows are few.
    """

    size: int
    knots: tuple[float, ...] = ()

    @classmethod
    def written(cls, call: Call, argument: Numeric) -> "Curve":
        return cls(call.whole_number(DEFAULT_SIZE, 1, _LARGEST_SIZE), arguments=(argument,))

    @property
    def label(self) -> str:
        return f"curve({self.argument.label}, {self.size})"

    @property
    def names(self) -> list[str]:
        return [f"curve({self.argument.names[0]})[{i}]" for i in range(1, len(self.knots))]

    @cached_property
    def slots(self) -> Slots:
        """A step that few rows lie beyond is penalised as if more did, so that it stays modest."""
        slots = super().slots
        return replace(slots, scales=np.maximum(slots.deviations, _LEAST_SCALE))

    def summarise(self, inputs: Inputs) -> Distribution | None:
        if self.knots:
            return None
        return Distribution.of(self.argument.observed(inputs), inputs.people)

    def learned(self, summary: Distribution | None) -> Self | None:
        if summary is None:
            return self
        knots = summary.lows
        if len(knots) > self.size + 1:
            # A value that many rows share, such as 0, must not use up the knots.
            weights = np.minimum(summary.weights, summary.weights.sum() / self.size)
            ranks = weights.cumsum() - weights / 2
            shares = np.r_[_TAIL, np.arange(1, self.size) / self.size, 1 - _TAIL]
            knots = np.unique(knots[np.searchsorted(ranks, shares * ranks[-1])])
        return self.changed(knots=tuple(knots.tolist())) if len(knots) > 1 else None

    def values(self, inputs: Inputs) -> Floats:
        return self.at(self.argument.values(inputs)[0])

    def at(self, x: Floats) -> Floats:
        grid = self._grid_of(x)
        return grid.at(grid.table)

    def grid(self, inputs: Inputs) -> Grid:
        return self._grid_of(self.argument.values(inputs)[0])

    def _grid_of(self, x: Floats) -> Grid:
        knots = np.array(self.knots)
        stretch = (x >= knots[1:-1, None]).sum(axis=0, dtype=np.uint8)  # quicker than a search
        along = (x.clip(knots[0], knots[-1]) - knots.take(stretch)) / np.diff(knots).take(stretch)
        return Grid(
            (Axis(stretch, along[None], len(knots)),), 1 - np.tri(len(knots) - 1, len(knots))
        )

    def expressions(self) -> list[Node]:
        return [
            Named(f"{self.label}[{i}]", self._line(ends, [0.0, 1.0]))
            for i, ends in enumerate(pairwise(self.knots), 1)
        ]

    def addends(self, weights: Sequence[float], centres: Sequence[float]) -> list[Expression]:
        heights = np.cumsum([0, *weights]) - np.dot(weights, centres)
        return [self._line(self.knots, heights.tolist())]

    def _line(self, knots: Sequence[float], heights: list[float]) -> Case:
        (x,) = self.argument.expressions()
        pieces: list[tuple[Node, Expression]] = [(Operation("<", x, knots[0]), heights[0])]
        for (left, low), (right, high) in pairwise(zip(knots, heights, strict=True)):
            slope = (high - low) / (right - left)
            pieces.append((Operation("<", x, right), centred(x, left) * slope + low))
        return Case((*pieces, (Operation(">=", x, knots[-1]), heights[-1])))

    def is_sound(self) -> bool:
        gaps = np.diff(self.knots)
        return 1 <= len(gaps) <= _LARGEST_SIZE and bool(gaps.min() > 1e-305) and super().is_sound()
