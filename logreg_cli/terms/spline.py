"""A natural cubic spline, in the basis of R's `ns`."""

from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.table.distribution import Distribution
from logreg_cli.terms.expression import Case, Expression, Named, Node, Operation, centred
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.syntax import Call
from logreg_cli.terms.term import Numeric, Transform

_DEFAULT_SIZE, _LARGEST_SIZE = 4, 50


class Spline(Transform, frozen=True, tag="spline"):
    """`knots` run from the least training value to the greatest, with quantiles between."""

    size: int
    knots: tuple[float, ...] = ()
    spans_argument: ClassVar[bool] = True

    @classmethod
    def written(cls, call: Call, argument: Numeric) -> "Spline":
        return cls(call.whole_number(_DEFAULT_SIZE, 1, _LARGEST_SIZE), arguments=(argument,))

    @property
    def label(self) -> str:
        return f"spline({self.argument.label}, {self.size})"

    @property
    def names(self) -> list[str]:
        return [f"spline({self.argument.names[0]})[{i}]" for i in range(1, len(self.knots))]

    def summarise(self, inputs: Inputs) -> Distribution:
        return Distribution.of(self.argument.observed(inputs), inputs.people)

    def learned(self, summary: Distribution) -> Self | None:
        """Tied values can make quantiles coincide, and then there are fewer weights."""
        if len(summary.lows) < 2:
            return None
        inner = summary.quantiles(np.arange(1, self.size) / self.size)
        knots = np.unique([summary.lows[0], *inner, summary.highs[-1]])
        return self.changed(knots=tuple(knots.tolist()))

    @cached_property
    def _cubics(self) -> Floats:
        """(power, slot, stretch): each slot as a cubic in (x - start) / range, for each stretch.

        The first and last stretches lie beyond the knots, and there it is straight.
        """
        knots = (np.array(self.knots) - self.knots[0]) / self._range
        cubics = _b_splines(knots)[:, 1:]  # the first is left to the intercept
        width = knots[-1] - knots[-2]
        at_start, (c0, c1, c2, c3) = cubics[..., 0], cubics[..., -1]
        end_value = c0 + width * (c1 + width * (c2 + width * c3))
        end_slope = c1 + width * (2 * c2 + 3 * width * c3)
        bends = np.column_stack([at_start[2], c2 + 3 * width * c3])
        bends[2:, 0] = bends[:-3, 1] = 0  # exactly, or rounding would choose another basis than R's
        straight_at_ends = np.linalg.qr(bends, "complete")[0][:, 2:]
        none = np.zeros_like(c0)
        before, after = [*at_start[:2], none, none], [end_value, end_slope, none, none]
        return np.einsum("pbs,bk->pks", np.dstack([before, cubics, after]), straight_at_ends)

    @property
    def _range(self) -> float:
        return self.knots[-1] - self.knots[0]

    @property
    def _starts(self) -> list[float]:
        return [self.knots[0], *self.knots]

    def values(self, inputs: Inputs) -> Floats:
        (x,) = self.argument.values(inputs)
        stretch = np.searchsorted(self.knots, x, "right")
        along = (x - np.take(self._starts, stretch)) * (1 / self._range)
        values = self._cubics[3].take(stretch, axis=1)
        for power in (2, 1, 0):
            values *= along
            values += self._cubics[power].take(stretch, axis=1)
        return values

    def expressions(self) -> list[Node]:
        (x,), stem = self.argument.expressions(), f"spline({self.argument.names[0]})"
        conditions = [
            *(Operation("<", x, knot) for knot in self.knots),
            Operation(">=", x, self.knots[-1]),
        ]

        def by_stretch(values: list[Expression]) -> Case:
            return Case(tuple(zip(conditions, values, strict=True)))

        distances = by_stretch([centred(x, start) for start in self._starts])
        along = Named(f"{stem} past its knot", distances * (1 / self._range))
        return [
            Named(name, by_stretch([_horner(cubic, along) for cubic in cubics.tolist()]))
            for name, cubics in zip(self.names, self._cubics.transpose(1, 2, 0), strict=True)
        ]

    def is_sound(self) -> bool:
        gaps = np.diff(self.knots)
        spaced = 1 <= len(gaps) <= _LARGEST_SIZE and bool(gaps.min() > 1e-100 * gaps.max() > 0)
        return spaced and super().is_sound()


def _b_splines(knots: Floats) -> Floats:
    """(power, spline, interval): the cubic B-splines, by the recursion of Cox and de Boor.

    Each is a polynomial in the distance from its interval's start.
    """
    padded, starts = np.r_[[knots[0]] * 3, knots, [knots[-1]] * 3], knots[:-1]
    splines = np.zeros((4, len(padded) - 1, len(starts)))
    splines[0, 3:-3] = np.eye(len(starts))
    for degree in (1, 2, 3):
        lefts, widths = padded[:-degree, None], (padded[degree:] - padded[:-degree])[:, None]
        # Times (x - left) / width, which moves each power up by one.
        rising = (np.roll(splines, 1, axis=0) + (starts - lefts) * splines) / np.where(
            widths, widths, 1
        )
        splines = rising[:, :-1] + (splines - rising)[:, 1:]
    return splines


def _horner(coefficients: list[float], x: Node) -> Expression:
    constant, *higher = coefficients
    return x * _horner(higher, x) + constant if any(higher) else constant
