"""A product that has a curve among its factors."""

import operator
from functools import partial, reduce
from itertools import product
from math import prod

import numpy as np

from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.interpolated import Axis, Grid
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.expression import Lookup, Named, Node, centred
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.term import Numeric, Term

_MOST_LEVELS = 6


class Surface(Numeric, frozen=True, tag="surface"):
    """A slot for each way to take one column of each factor, measured from its mean.

    It thus adds to its factors' own terms only what they cannot do apart. Of a category, the
    commonest levels have columns: `levels` has their codes, for each factor.
    """

    levels: tuple[tuple[int, ...], ...] = ()
    centres: tuple[tuple[float, ...], ...] = ()

    @property
    def label(self) -> str:
        return ":".join(factor.label for factor in self.arguments)

    @property
    def is_learned(self) -> bool:
        return bool(self.levels)

    def learned(self, summary: None) -> "Surface":
        slots = [own_slots(factor) for factor in self.arguments]
        centres = (f.slots.means[own] for f, own in zip(self.arguments, slots, strict=True))
        return self.changed(
            levels=tuple(tuple(own.tolist()) for own in slots),
            centres=tuple(tuple(own.tolist()) for own in centres),
        )

    @property
    def names(self) -> list[str]:
        names = (
            [f.slots.names[slot] for slot in own]
            for f, own in zip(self.arguments, self.levels, strict=True)
        )
        return [":".join(own) for own in product(*names)]

    def values(self, inputs: Inputs) -> Floats:
        grid = self.grid(inputs)
        return grid.at(grid.table)

    def grid(self, inputs: Inputs) -> Grid:
        grids = map(partial(_centred_grid, inputs), self.arguments, self.levels, self.centres)
        return reduce(Grid.times, grids)

    def expressions(self) -> list[Node]:
        columns = map(_centred_expressions, self.arguments, self.levels, self.centres)
        return [reduce(operator.mul, chosen) for chosen in product(*columns)]

    def is_sound(self) -> bool:
        if not 1 < len(self.arguments) == len(self.levels) == len(self.centres):
            return False
        for factor, slots, centres in zip(self.arguments, self.levels, self.centres, strict=True):
            every = tuple(range(len(factor.slots.names)))
            fits = set(slots) < set(every) if isinstance(factor, Categorical) else slots == every
            if not (
                fits and isinstance(factor, Numeric | Categorical) and len(slots) == len(centres)
            ):
                return False
        finite = all(abs(centre) < 1e200 for own in self.centres for centre in own)
        return finite and prod(map(len, self.levels)) == len(self.means) and super().is_sound()


def own_slots(factor: Term) -> Ints:
    """Those of a factor that have columns in a surface. Of two levels, one says it all."""
    if not isinstance(factor, Categorical):
        return np.arange(len(factor.slots.names))
    commonest = np.argsort(np.negative(factor.shares), kind="stable")
    return np.sort(commonest[: 1 if len(commonest) == 2 else _MOST_LEVELS])


def _centred_grid(
    inputs: Inputs, factor: Term, slots: tuple[int, ...], centres: tuple[float, ...]
) -> Grid:
    size, means = len(slots), np.array(centres)[:, None]
    if isinstance(factor, Categorical):  # after its own levels come all others, and the unseen
        nodes = np.full(len(factor.levels) + 1, size, np.uint8)
        nodes[[*slots, -1]] = [*range(size), size + 1]
        axis = Axis(nodes[factor.codes(inputs)], np.empty((0, len(inputs.rows))), size + 2)
        return Grid((axis,), np.hstack([np.eye(size, size + 1) - means, 0 * means]))
    assert isinstance(factor, Numeric)
    if grid := factor.grid(inputs):
        return Grid(grid.axes, grid.table - means)
    units = np.array(factor.slots.scales)[:, None]
    shares = (factor.values(inputs) - means) / units
    axis = Axis(np.zeros(len(inputs.rows), np.uint8), shares, size + 1)
    return Grid((axis,), np.eye(size, size + 1, 1) * units)


def _centred_expressions(
    factor: Term, slots: tuple[int, ...], centres: tuple[float, ...]
) -> list[Node]:
    if isinstance(factor, Numeric):
        return list(map(centred, factor.expressions(), centres))
    assert isinstance(factor, Categorical)
    names, key = factor.level_names, (factor.expression(),)
    return [
        Named(
            f"{factor.slots.names[slot]}, centred",
            Lookup(
                key,
                tuple(
                    ((name,), ((code == slot) - centre) * (name != names[-1]))
                    for code, name in enumerate(names)
                ),
            ),
        )
        for slot, centre in zip(slots, centres, strict=True)
    ]
