"""Inverting a triangular matrix, for which NumPy would do the work of a full one."""

import numpy as np

_SMALL = 32


def inverse_triangle(lower: np.ndarray) -> np.ndarray:
    """Of a lower triangle, by halves."""
    if len(lower) <= _SMALL:
        return np.linalg.inv(lower)
    top, rest = slice(len(lower) // 2), slice(len(lower) // 2, None)
    inverse = np.zeros_like(lower)
    inverse[top, top] = inverse_triangle(lower[top, top])
    inverse[rest, rest] = inverse_triangle(lower[rest, rest])
    inverse[rest, top] = -inverse[rest, rest] @ lower[rest, top] @ inverse[top, top]
    return inverse
