"""Means, deviations and ranges that can be added up over blocks (Chan, Golub and LeVeque 1983)."""

from dataclasses import dataclass

import numpy as np

from logreg_cli.matrix import Floats


@dataclass(frozen=True)
class Moments:
    """Of each column's values that are not missing."""

    weight: Floats
    mean: Floats
    squares: Floats  # of deviations from the mean
    low: Floats
    high: Floats
    missing: Floats

    @classmethod
    def of(cls, x: Floats, weight: Floats, complete: bool = True) -> "Moments":
        gaps = None if complete else np.isnan(x)
        total = np.full(len(x), weight.sum()) if gaps is None else ~gaps @ weight
        mean = (x if gaps is None else np.where(gaps, 0, x)) @ weight / np.where(total, total, 1)
        deviations = x - mean[:, None]
        if gaps is not None:
            deviations[gaps] = 0
        return cls(
            total,
            mean,
            np.square(deviations, out=deviations) @ weight,
            (np.minimum if complete else np.fmin).reduce(x, axis=1, initial=np.inf),
            (np.maximum if complete else np.fmax).reduce(x, axis=1, initial=-np.inf),
            np.zeros(len(x)) if gaps is None else gaps.sum(axis=1),
        )

    def __add__(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        share, shift = other.weight / np.where(weight, weight, 1), other.mean - self.mean
        return Moments(
            weight,
            self.mean + share * shift,
            self.squares + other.squares + self.weight * share * shift**2,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.missing + other.missing,
        )

    def take(self, columns: list[int]) -> "Moments":
        return Moments(*(values[columns] for values in vars(self).values()))

    @property
    def deviation(self) -> Floats:
        spread = np.maximum(self.high - self.low, 0)
        deviation = np.sqrt(self.squares / np.where(self.weight, self.weight, 1))
        # Squares are not quite 0 for a constant, and underflow or overflow for extreme values.
        return np.where((deviation > 0) & (deviation <= spread), deviation, spread)
