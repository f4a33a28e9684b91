"""Filling a row's missing numbers from the numbers that it does have."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import product

import numpy as np
from msgspec import Struct

from logreg_cli.frozen import replace
from logreg_cli.matrix import Floats, Mask
from logreg_cli.runtime.dataset import Dataset

LEAST_CLUSTER = 5  # a smaller cluster's mean would all but disclose its rows
_CLUSTER_ROUNDS, _MODEL_ROUNDS = 8, 4
_RIDGE = 1e-3

Weighted = tuple[Floats, Floats]  # (columns, rows) with NaN for gaps, and the rows' weights


class Imputer(Struct, frozen=True, dict=True):
    """Works on standardised columns.

    For `similar`, `matrix` holds cluster centres, and a gap takes the nearest one's value.
    For `model`, it is the columns' inverse covariance, and a gap takes its linear prediction.
    """

    method: str
    means: tuple[float, ...]
    deviations: tuple[float, ...]
    matrix: tuple[tuple[float, ...], ...]
    least: tuple[tuple[int, float], ...] = ()  # the lowest guess, for columns that have a floor

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        means, deviations = np.array([self.means, self.deviations])[:, :, None]
        return means, deviations, np.array(self.matrix)

    def is_sound(self, columns: int) -> bool:
        lengths = {len(row) for row in (self.means, self.deviations, *self.matrix)}
        if lengths != {columns} or not self.matrix or min(self.deviations, default=0) <= 0:
            return False
        if not all(0 <= column < columns for column, _ in self.least):
            return False
        matrix = self._arrays[2]
        if self.method == "similar" or np.abs(matrix).max() > 1e9:
            return bool(np.abs(matrix).max() <= 1e9)
        square = self.method == "model" and len(matrix) == columns
        return square and bool(np.linalg.eigvalsh(matrix + matrix.T)[0] > 0)

    def fill(self, numbers: Floats) -> Floats:
        means, deviations, matrix = self._arrays
        z, missing = self.standardise(numbers)
        if self.method == "similar":
            guesses = matrix.T[:, _nearest(matrix, z, missing)]
        else:
            guesses = _predicted(matrix, z, missing)
        guesses = means + deviations * guesses
        for column, least in self.least:
            np.maximum(guesses[column], least, out=guesses[column])
        return np.where(missing, guesses, numbers)

    def standardise(self, numbers: Floats) -> tuple[Floats, Mask]:
        means, deviations, _ = self._arrays
        missing = np.isnan(numbers)
        return np.where(missing, 0, (numbers - means) / deviations), missing


def learn_imputer(
    method: str, numbers: Dataset[Weighted], means: Floats, deviations: Floats, rows: float
) -> Imputer:
    imputer = Imputer(method, tuple(means.tolist()), tuple(deviations.tolist()), ())
    _, covariance = _moments(numbers, imputer, fill=False)
    learn: Callable[..., Imputer] = _learn_clusters if method == "similar" else _learn_model
    return learn(imputer, numbers, covariance, rows)


def _with_matrix(imputer: Imputer, matrix: np.ndarray) -> Imputer:
    return replace(imputer, matrix=tuple(map(tuple, matrix.tolist())))


def _learn_model(
    imputer: Imputer, numbers: Dataset[Weighted], covariance: Floats, rows: float
) -> Imputer:
    """Fill the gaps, estimate the covariance from the filled rows, and repeat."""
    ridge = (_RIDGE + len(covariance) / rows / 10) * np.eye(len(covariance))
    for _ in range(_MODEL_ROUNDS):
        imputer = _with_matrix(imputer, np.linalg.inv(covariance + ridge))
        shift, covariance = _moments(numbers, imputer, fill=True)
        imputer = replace(
            imputer, means=tuple((imputer.means + shift * imputer.deviations).tolist())
        )
    return _with_matrix(imputer, np.linalg.inv(covariance + ridge))


def _learn_clusters(
    imputer: Imputer, numbers: Dataset[Weighted], covariance: Floats, rows: float
) -> Imputer:
    """k-means from a grid on the principal axes, so that row order plays no part."""
    variances, axes = np.linalg.eigh(covariance)
    axes = (axes * np.sqrt(np.maximum(variances, 0))).T[::-1][: 1 + (rows > 300) + (rows > 1000)]
    along_first = np.linspace(-1.5, 1.5, int(np.clip(rows // 25, 2, 8)))
    centres = np.array(list(product(along_first, *[(-0.8, 0.8)] * (len(axes) - 1)))) @ axes
    for _ in range(_CLUSTER_ROUNDS):
        sums, weights, counts = numbers.sum(partial(_cluster_sums, imputer, centres))
        # A weight counts as so many rows, but never makes one row a centre by itself.
        known = (np.maximum(counts, weights) >= LEAST_CLUSTER) & (counts > 1).any(1, keepdims=True)
        centres = np.where(known, sums / np.where(known, weights, 1), 0)[known.any(axis=1)]
        if not len(centres):
            centres = np.zeros((1, len(covariance)))
    return _with_matrix(imputer, centres)


def _moments(numbers: Dataset[Weighted], imputer: Imputer, fill: bool) -> tuple[Floats, Floats]:
    total, sums, products = numbers.sum(partial(_moment_sums, imputer, fill))
    mean = sums / total
    return mean, products / total - np.outer(mean, mean)


def _moment_sums(imputer: Imputer, fill: bool, block: Weighted) -> tuple[float, Floats, Floats]:
    numbers, weight = block
    z, missing = imputer.standardise(numbers)
    if fill:
        z += _predicted(imputer._arrays[2], z, missing)
    return weight.sum(), z @ weight, (z * weight) @ z.T


def _cluster_sums(imputer: Imputer, centres: Floats, block: Weighted) -> tuple[Floats, ...]:
    numbers, weight = block
    z, missing = imputer.standardise(numbers)
    members = (_nearest(centres, z, missing) == np.arange(len(centres))[:, None]).astype(float)
    present = 1.0 - missing.T
    return (members * weight) @ z.T, (members * weight) @ present, members @ present


def _nearest(centres: Floats, z: Floats, missing: Mask) -> np.ndarray:
    """By the distance over the columns that a row has. With none, the most central centre."""
    squares = centres**2
    distances = (1.0 + 1e-9 - missing.T) @ squares.T - z.T @ (2 * centres.T)
    return distances.argmin(axis=1)


def _predicted(precision: Floats, z: Floats, missing: Mask) -> Floats:
    """Conditional means v at the gaps g, 0 elsewhere: precision[g, g] v = -(precision z)[g]."""
    pull, guesses = -(precision @ z), np.zeros_like(z)
    gap_counts = missing.sum(axis=0)
    for gaps in np.unique(gap_counts[gap_counts > 0]):
        alike = np.flatnonzero(gap_counts == gaps)
        for rows in np.array_split(alike, 1 + len(alike) * gaps**2 // 1_000_000):
            columns = np.nonzero(missing[:, rows].T)[1].reshape(-1, gaps)
            systems = precision[columns[:, :, None], columns[:, None, :]]
            solved = np.linalg.solve(systems, pull[columns, rows[:, None]][..., None])
            guesses[columns, rows[:, None]] = solved[..., 0]
    return guesses
