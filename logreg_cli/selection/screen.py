"""Ranking all pairs or triples at once, as if their columns were independent of all others."""

from collections.abc import Hashable, Mapping, Sequence
from functools import reduce
from math import prod

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.selection.evidence import Columns, Posterior, evidence_gain, standardised

Keys = tuple[Hashable, ...]  # of a product's factors

VARIANCES = np.array([0.003, 0.01, 0.03, 0.1, 0.3, 1, 3])  # of a new group's share of the score
_LEADING = 0.12  # the share of a factor's variance that a component needs to enter a triple
_MOST_TRIPLE_COLUMNS = 40


class Screen:
    def __init__(self, factors: Mapping[Hashable, Columns], weight: Floats) -> None:
        self._factors, self._weight, self._keys = factors, weight, list(factors)
        self._leading: dict[Hashable, Columns] = {}
        components = []
        for key, x in factors.items():
            variances, axes = np.linalg.eigh(x @ x.T)
            components.append(axes.T @ x)
            self._leading[key] = components[-1][variances >= _LEADING * variances.sum()]
        self._x = np.concatenate(components)
        self._starts = np.cumsum([0, *map(len, components)])[:-1]

    def pairs(self, posterior: Posterior) -> list[Keys]:
        """All of them, the most promising first."""
        gains = self._gains(posterior, self._x, self._starts)
        firsts, seconds = np.triu_indices(len(self._keys), 1)
        order = np.argsort(-gains[firsts, seconds], kind="stable")
        return [(self._keys[firsts[i]], self._keys[seconds[i]]) for i in order]

    def triples(self, posterior: Posterior, pairs: Sequence[Keys]) -> list[Keys]:
        """Likewise, those that add a factor to one of these pairs."""
        products = [_product([self._leading[key] for key in pair]) for pair in pairs]
        starts = np.cumsum([0, *map(len, products)])[:-1]
        gains = self._gains(posterior, np.concatenate(products), starts)
        places = zip(
            *np.unravel_index(np.argsort(-gains, None, "stable"), gains.shape), strict=True
        )
        ranked = ({*map(self._keys.index, pairs[pair]), third} for pair, third in places)
        triples = (tuple(self._keys[i] for i in sorted(own)) for own in ranked if len(own) == 3)
        return [
            triple
            for triple in dict.fromkeys(triples)
            if 0 < prod(len(self._leading[key]) for key in triple) <= _MOST_TRIPLE_COLUMNS
        ]

    def columns(self, keys: Keys) -> Columns:
        """A triple is judged by its factors' leading principal components."""
        if len(keys) == 2:
            return standardised(_product([self._factors[key] for key in keys]), self._weight)
        x = _product([self._leading[key] for key in keys])
        x -= x.mean(axis=1, keepdims=True)
        return x / np.sqrt(np.square(x).sum(axis=0).mean() + 1e-12)

    def _gains(self, posterior: Posterior, x: Columns, starts: np.ndarray) -> Floats:
        """(runs of `x`, factors): the log evidence that their product would add at best."""
        gains = np.zeros((len(VARIANCES), len(starts), len(self._keys)))
        own_squares, squares = x**2, self._x**2
        for residual, curvature in zip(posterior.residuals, posterior.curvatures, strict=True):
            slopes, stiffness = (x * residual) @ self._x.T, (own_squares * curvature) @ squares.T
            for gain, variance in zip(gains, VARIANCES.tolist(), strict=True):
                cells = evidence_gain(slopes, stiffness, variance)
                gain += np.add.reduceat(np.add.reduceat(cells, starts), self._starts, axis=1)
        return gains.max(axis=0)


def _product(factors: Sequence[Columns]) -> Columns:
    return reduce(lambda a, b: (a[:, None] * b).reshape(-1, a.shape[1]), factors)
