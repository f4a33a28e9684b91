"""A logistic regression whose groups of weights each have a Gaussian prior of their own.

The priors' variances maximise Laplace's approximation of the evidence, by the fixed point of
MacKay (1992) and Wood and Fasiolo (2017). With many classes, each has a Hessian of its own.
"""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats, Ints, links
from logreg_cli.solvers.linear import inverse_root

Columns = NDArray[np.float32]  # (columns, rows). Single precision is twice as fast, and enough
_LEAST_VARIANCE, _MOST_VARIANCE = 1e-6, 30.0
_POOLING = 0.5  # degrees of freedom with which a variance is drawn to the others of its kind
_NEWTON_STEPS, _HALVINGS = 3, 7


@dataclass
class Group:
    """Its columns are scaled so that `variance` is about that of its share of the score."""

    key: Hashable
    kind: str | None  # None if its variance is fixed
    columns: Columns
    variance: float
    weights: Floats | None = None  # (outputs, columns)
    freedom: float = 0.0  # the effective number of its weights, for each output


class Outcome(Frozen, frozen=True):
    y: Ints
    weight: Floats
    offset: Floats
    outputs: int


class Posterior:
    """The groups at their weights, with the curvature there."""

    def __init__(self, groups: Sequence[Group], outcome: Outcome) -> None:
        self.groups, self.outcome = list(groups), outcome
        self._x = np.concatenate([group.columns for group in groups])
        self._sizes = [len(group.columns) for group in groups]
        self._starts = np.cumsum([0, *self._sizes[:-1]])
        blank = np.zeros((outcome.outputs, len(self._x)))
        self._move_to(
            np.hstack(
                [blank[:, : len(g.columns)] if g.weights is None else g.weights for g in groups]
            )
        )
        self._measure_curvature()

    def fit(self, rounds: int, tune: bool = True) -> "Posterior":
        """Each round takes a few Newton steps, updates the variances, and costs one Hessian."""
        for _ in range(rounds):
            self._descend()
            if tune:
                self._update_variances(self._weights)
                self._update_variances(self._weights + self._step())
                self._descend()
            self._measure_curvature()
        self._descend()
        pieces = np.split(self._weights, self._starts[1:], axis=1)
        for group, weights, freedom in zip(self.groups, pieces, self._freedoms(), strict=True):
            group.weights, group.freedom = weights, freedom / self.outcome.outputs
        return self

    @property
    def evidence(self) -> float:
        """Its logarithm, up to a constant."""
        volumes = sum(np.log(np.diag(root) ** 2 * self._precisions).sum() for root in self._roots)
        return float(volumes / 2 - self._value)

    @property
    def expected_loss(self) -> float:
        """On as many new rows, by Akaike's correction."""
        return self._loss + float(self._freedoms().sum())

    def worths(self) -> Floats:
        """The log evidence that would be lost without each group, by Savage and Dickey's ratio."""
        worths = np.zeros(len(self.groups))
        for root, weights in zip(self._roots, self._weights, strict=True):
            for i, (group, start) in enumerate(zip(self.groups, self._starts, strict=True)):
                own = slice(start, start + len(group.columns))
                spread = root[start:, own].T @ root[start:, own]
                volume = np.linalg.slogdet(spread / group.variance)[1]
                worths[i] += (weights[own] @ np.linalg.solve(spread, weights[own]) + volume) / 2
        return worths

    def gains(self, candidates: Sequence[Columns], variances: Floats) -> Floats:
        """(candidates, variances): what each would add to the log evidence, to second order."""
        z, ends = np.concatenate(candidates), np.cumsum([len(own) for own in candidates])
        gains = np.zeros((len(candidates), len(variances)))
        for residual, curvature, root in zip(
            self.residuals, self.curvatures, self._roots, strict=True
        ):
            weighted, slopes = z * curvature, z @ residual
            explained = (weighted @ self._x.T) @ root.T.astype(np.float32)
            for gain, own in zip(gains, map(slice, np.r_[0, ends], ends), strict=False):
                left = weighted[own] @ z[own].T - explained[own] @ explained[own].T
                stiffness, directions = np.linalg.eigh(left.astype(float))
                gain += evidence_gain(
                    slopes[own] @ directions, stiffness.clip(0), variances[:, None]
                ).sum(axis=1)
        return gains

    @property
    def _precisions(self) -> Floats:
        return np.repeat([1 / group.variance for group in self.groups], self._sizes)

    @property
    def _value(self) -> float:
        return self._loss + float((self._weights**2 @ self._precisions).sum()) / 2

    def _move_to(self, weights: Floats) -> None:
        self._weights, outcome = weights, self.outcome
        self._scores = weights.astype(np.float32) @ self._x + outcome.offset
        losses, slopes = links.losses(self._scores, outcome.y)
        self._loss = float(losses @ outcome.weight)
        self.residuals = (-slopes * outcome.weight).astype(np.float32)

    def _measure_curvature(self) -> None:
        self.curvatures = (links.variances(self._scores) * self.outcome.weight).astype(np.float32)
        scaled = (self._x * np.sqrt(own) for own in self.curvatures)
        self._hessians = [(x @ x.T).astype(float) for x in scaled]
        self._factor()

    def _factor(self) -> None:
        self._roots = [_inverse_root(hessian, self._precisions) for hessian in self._hessians]

    def _step(self) -> Floats:
        slopes = self.residuals @ self._x.T - self._precisions * self._weights
        return np.array([root @ own @ root for root, own in zip(self._roots, slopes, strict=True)])

    def _descend(self) -> None:
        for _ in range(_NEWTON_STEPS):
            start, value, step = self._weights, self._value, self._step()
            for halvings in range(_HALVINGS):
                self._move_to(start + step / 2**halvings)
                if self._value <= value + 1e-3:
                    break
            if value - self._value < 0.05:
                return

    def _freedoms(self) -> Floats:
        spreads = sum(np.einsum("ij,ij->j", root, root) for root in self._roots)
        return np.add.reduceat(len(self._roots) - self._precisions * spreads, self._starts).clip(
            1e-9
        )

    def _update_variances(self, weights: Floats) -> None:
        squares = np.add.reduceat(np.square(weights).sum(axis=0), self._starts)
        freedoms, kinds = self._freedoms(), np.array([group.kind for group in self.groups])
        for group, square, freedom in zip(self.groups, squares, freedoms, strict=True):
            if group.kind:
                usual = squares[kinds == group.kind].sum() / freedoms[kinds == group.kind].sum()
                pull = _POOLING * min(1, freedom)  # it fades, so that a useless group can vanish
                variance = (square + pull * usual) / (freedom + pull)
                group.variance = float(np.clip(variance, _LEAST_VARIANCE, _MOST_VARIANCE))
        self._factor()


def _inverse_root(hessian: Floats, precisions: Floats) -> Floats:
    """A little more than the prior's precision makes up for single precision's rounding."""
    for rounding in (1e-6, 1e-4):  # under large counts, the prior is too slight to hide the rest
        with suppress(np.linalg.LinAlgError):
            return inverse_root(hessian + np.diag(precisions + rounding * np.diag(hessian)))
    return inverse_root(hessian + np.diag(precisions + 1e-2 * np.diag(hessian)))


def evidence_gain(slope: np.ndarray, curvature: np.ndarray, variance: float | Floats) -> Floats:
    """Of a new weight with this prior variance, where the log-likelihood has this shape."""
    return (slope**2 * variance / (1 + variance * curvature) - np.log1p(variance * curvature)) / 2


def standardised(columns: np.ndarray, weight: Floats) -> Columns:
    """With the mean 0, and variances that are equal and add up to 1."""
    shares = (weight / weight.sum()).astype(columns.dtype)
    centred = columns - (columns @ shares)[:, None]
    deviations = np.sqrt(np.square(centred) @ shares * len(columns))
    centred /= np.where(deviations > 0, deviations, 1)[:, None]
    return centred.astype(np.float32, copy=False)
