"""Equally filled bins of many columns at once, with edges that are no row's value."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.draws import GOLDEN

EDGES = 9
BINS = EDGES + 2  # the last is for missing values
_LEAST_ROWS = 5  # of a bin, so that its edges do not give the rows away
_STEPS = np.arange(1, EDGES + 1)


class Quantiles(NamedTuple):
    """Each column's values in its own order, so that they form no rows."""

    values: Floats  # (columns, points)
    weight: Floats  # what each point stands for

    @classmethod
    def of(cls, values: Floats, weight: Floats, step: float, block: int) -> "Quantiles":
        """At most a point for each `step` of weight. Each `block` starts at another share of it."""
        if not len(weight):
            return cls(values, weight)
        total = weight.sum()
        ranked = _ranked(values, weight, max(len(weight), int(total / step)))
        points = ranked.shape[1]
        if points * step <= total:
            return cls(ranked, np.full(points, weight[0] if _are_equal(weight) else total / points))
        ranks = (
            np.arange((block + 0.5) * GOLDEN % 1 * step, total, step) * (points / total)
        ).astype(np.intp)
        return cls(ranked.take(ranks, axis=1, mode="clip"), np.full(len(ranks), step))

    @classmethod
    def joined(cls, parts: Iterable["Quantiles"]) -> "Quantiles":
        return cls(*(np.concatenate(own, axis=-1) for own in zip(*parts, strict=True)))


class Deciles(NamedTuple):
    edges: Floats  # (columns, EDGES): ascending, and then infinite where ties leave fewer
    counts: Ints | None  # (columns, BINS): the rows in each bin, if all weigh the same


def deciles(values: Floats, weight: Floats) -> Deciles:
    """Of (columns, rows). An edge lies just above each decile, but see `_ranks_among_ties`."""
    rows = int(min(max(weight.sum(), len(weight)), max(2 * len(weight), 1000)))
    ranked = _ranked(values, weight, rows)
    present = np.full((len(ranked), 1), ranked.shape[1])
    if (gappy := np.isnan(ranked[:, -1])).any():
        present[gappy, 0] -= np.isnan(ranked[gappy]).sum(axis=1)
    bins = np.minimum(np.maximum(present // _LEAST_ROWS, 2), EDGES + 1)
    ranks = np.where(bins > _STEPS, (present - 1) * _STEPS // bins + 1, present)
    low, high = _around(ranked, ranks, present)
    if (tied := ((low == high) & (ranks < present)).any(axis=1)).any():
        marks = np.where(bins > _STEPS, low, np.nan)[tied]
        ranks[tied] = _ranks_among_ties(ranked[tied], marks, present[tied])
        low, high = _around(ranked, ranks, present)
    edges = np.where(ranks < present, _between(low, high), np.inf)
    if not _are_equal(weight):
        return Deciles(edges, None)
    ends = np.concatenate([0 * present, ranks, present, np.full_like(present, len(weight))], axis=1)
    return Deciles(edges, ends[:, 1:] - ends[:, :-1])


def bins_of(values: Floats, edges: Floats) -> np.ndarray:
    """Each value's bin: how many of its column's edges it is above."""
    bins = (values[:, None] > edges[:, :, None]).view(np.uint8).sum(axis=1, dtype=np.uint8)
    bins[np.isnan(values)] = BINS - 1
    return bins


def _are_equal(weight: Floats) -> bool:
    return bool(weight.min() == weight.max())


def _ranked(values: Floats, weight: Floats, rows: int) -> Floats:
    """Sorted, with NaN last. Unequal weights become so many equal ones by systematic resampling."""
    if _are_equal(weight):
        ranked = values.copy()
    else:
        ends = np.cumsum(weight)
        ranked = values.take(ends.searchsorted((np.arange(rows) + 0.5) / rows * ends[-1]), axis=1)
    ranked.sort(axis=1)
    return ranked


def _around(ranked: Floats, ranks: Ints, present: Ints) -> tuple[Floats, Floats]:
    """The values on either side of a cut that has so many below it."""
    firsts = ranked.shape[1] * np.arange(len(ranked))[:, None]
    low, high = np.maximum(ranks - 1, 0), np.maximum(np.minimum(ranks, present - 1), 0)
    return ranked.take(firsts + low), ranked.take(firsts + high)


def _ranks_among_ties(ranked: Floats, marks: Floats, present: Ints) -> Ints:
    """How many values lie below each edge, and `present` for the edges that ties leave over.

    An edge lies below a decile that is the largest value or also the next decile, so that a
    common value has a bin to itself.
    """
    below = marks == np.take_along_axis(ranked, present - 1, axis=1)
    below[:, :-1] |= marks[:, :-1] == marks[:, 1:]
    bounds = np.where(below, marks, np.nextafter(marks, np.inf))
    ranks = np.array(list(map(np.ndarray.searchsorted, ranked, bounds)))
    ranks = np.sort(np.where(ranks > 0, ranks, present), axis=1)
    ranks[:, 1:] = np.where(ranks[:, 1:] == ranks[:, :-1], present, ranks[:, 1:])
    return np.sort(ranks, axis=1)


def _between(low: Floats, high: Floats) -> Floats:
    """Near the middle, and rounded so that neither end can be worked out from the other."""
    step = np.maximum(np.ldexp(0.25, np.frexp(high - low)[1]), math.ulp(0))
    middle = np.round((low + high) / 2 / step) * step + 0.0
    return np.where(middle < high, middle, low)  # neighbouring floats have nothing between them
