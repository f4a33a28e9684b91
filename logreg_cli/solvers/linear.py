"""Solving with a symmetric positive matrix many times, without importing SciPy."""

import numpy as np

from logreg_cli.matrix import Floats
from logreg_cli.matrix.triangles import inverse_triangle

_TILE = 128


class Cholesky:
    """Factors the matrix scaled to a unit diagonal, with the least ridge that this needs."""

    def __init__(self, matrix: Floats, ridge: float = 0.0) -> None:
        diagonal = np.diag(matrix)
        self._scale = np.sqrt(np.where(diagonal > 0, diagonal, 1))
        scaled = matrix / self._scale
        scaled /= self._scale[:, None]
        while True:
            np.fill_diagonal(scaled, 1 + ridge)
            try:
                self._lower = np.linalg.cholesky(scaled)
                break
            except np.linalg.LinAlgError:
                ridge = max(1e-14, 30 * ridge)
                scaled = np.nan_to_num(scaled, posinf=0, neginf=0)
        self.ridge = ridge
        self.pivots = np.where(diagonal > 0, np.diag(self._lower) ** 2, 0)
        tiles = [slice(start, start + _TILE) for start in range(0, len(matrix), _TILE)]
        self._tiles = [(tile, inverse_triangle(self._lower[tile, tile])) for tile in tiles]

    def solve(self, right: Floats) -> Floats:
        """For a vector, or for each column of a matrix."""
        x, lower = (right.T / self._scale).T, self._lower
        for tile, inverse in self._tiles:
            x[tile] = inverse @ (x[tile] - lower[tile, : tile.start] @ x[: tile.start])
        for tile, inverse in reversed(self._tiles):
            x[tile] = inverse.T @ x[tile]
            x[: tile.start] -= lower[tile, : tile.start].T @ x[tile]
        return (x.T / self._scale).T

    def inverse(self) -> Floats:
        root = inverse_triangle(self._lower)
        root /= self._scale
        return root.T @ root


def inverse_root(matrix: Floats) -> Floats:
    """The lower triangle R for which R'R is the inverse of a positive definite matrix."""
    return inverse_triangle(np.linalg.cholesky(matrix))
