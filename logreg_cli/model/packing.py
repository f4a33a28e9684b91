"""Arrays as a model file holds them: little-endian doubles, and half of a symmetric matrix."""

import numpy as np

from logreg_cli.matrix import Floats


def packed(values: Floats) -> bytes:
    return values.astype("<f8").tobytes()


def unpacked(data: bytes) -> Floats:
    return np.frombuffer(data, "<f8").astype(float)


def lower_triangle(matrix: Floats) -> Floats:
    return matrix[np.tri(len(matrix), dtype=bool)]


def symmetric(triangle: Floats, size: int) -> Floats:
    matrix, lower = np.empty((size, size)), np.tri(size, dtype=bool)
    matrix[lower] = matrix.T[lower] = triangle
    return matrix
