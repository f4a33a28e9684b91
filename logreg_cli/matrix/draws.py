"""Shares by which to draw rows, made here as importing NumPy's generators takes 10 ms."""

import numpy as np

from logreg_cli.matrix import Floats

GOLDEN = 0.6180339887498949  # the fractions of its multiples are spread most evenly
_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def uniform_draws(seed: int, size: int) -> Floats:
    """From 0 to just under 1, by SplitMix64. Each seed has its own stretch of the sequence."""
    first = 1 + (seed << 32)
    return (mixed(np.arange(first, first + size, dtype=np.uint64) * _GAMMA) >> 11) * 2.0**-53


def even_draws(size: int) -> Floats:
    """From 0 to just under 1. They cannot fall in step with a periodic file."""
    return np.arange(1, size + 1, dtype=np.float64) * GOLDEN % 1


def mixed(bits: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> 31
