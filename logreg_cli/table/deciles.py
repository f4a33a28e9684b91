"""Equally filled bins of many columns at once, with edges that are no row's value."""

import numpy as np

from logreg_cli.matrix import Floats, Ints

EDGES = 9
BINS = EDGES + 2  # the last is for missing values
_LEAST_ROWS = 5  # of a bin, so that its edges do not give the rows away


def decile_edges(values: Floats, weight: Floats) -> Floats:
    """(columns, EDGES) from (columns, rows): ascending, and then infinite where ties leave fewer.

    An edge lies just above each decile. It lies just below one that is the largest value or also
    the next decile, so that a common value has a bin to itself.
    """
    ranked = np.sort(_repeated(values, weight), axis=1)  # NaN comes last
    present = np.count_nonzero(~np.isnan(ranked), axis=1)[:, None]
    bins, steps = np.clip(present // _LEAST_ROWS, 2, EDGES + 1), np.arange(1, EDGES + 1)

    def at(ranks: Ints) -> Floats:
        return np.take_along_axis(ranked, np.clip(ranks, 0, np.maximum(present - 1, 0)), axis=1)

    deciles = np.where(steps < bins, at((present - 1) * steps // bins), np.nan)
    below = deciles == at(present - 1)
    below[:, :-1] |= deciles[:, :-1] == deciles[:, 1:]
    bounds = np.where(below, deciles, np.nextafter(deciles, np.inf))
    ranks = np.array(list(map(np.searchsorted, ranked, bounds)), np.intp).reshape(bounds.shape)
    inner = (ranks > 0) & (ranks < present)
    edges = np.sort(np.where(inner, _between(at(ranks - 1), at(ranks)), np.inf), axis=1)
    edges[:, 1:][edges[:, 1:] == edges[:, :-1]] = np.inf
    return np.sort(edges, axis=1)


def bins_of(values: Floats, edges: Floats) -> np.ndarray:
    """Each value's bin: how many of its column's edges it is above."""
    bins = (values[:, None] > edges[:, :, None]).view(np.uint8).sum(axis=1, dtype=np.uint8)
    bins[np.isnan(values)] = BINS - 1
    return bins


def _repeated(values: Floats, weight: Floats) -> Floats:
    """As many rows of equal weight, by systematic resampling, or more if counts stand for more."""
    if weight.min() == weight.max():
        return values
    ends = np.cumsum(weight)
    rows = int(np.clip(ends[-1], len(weight), max(2 * len(weight), 1000)))
    return values.take(np.searchsorted(ends, (np.arange(rows) + 0.5) / rows * ends[-1]), axis=1)


def _between(low: Floats, high: Floats) -> Floats:
    """Near the middle, and rounded so that neither end can be worked out from the other."""
    step = np.maximum(np.ldexp(0.25, np.frexp(high - low)[1]), np.finfo(float).smallest_subnormal)
    middle = np.round((low + high) / 2 / step) * step + 0.0
    return np.where(middle < high, middle, low)  # neighbouring floats have nothing between them
