"""The function that every solver minimises, added up over blocks of rows.

    sum_i weight_i * logloss_i  +  (l2 / 2) * ||w||^2  +  l1 * ||w||_1

Solvers see a flat vector w of the free weights. Blocks see a matrix (outputs, slots).
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import FitError
from logreg_cli.frozen import Frozen, replace
from logreg_cli.matrix import Floats, Ints, Mask, hessians, links, pairs
from logreg_cli.matrix.block import Block, sum_chunks
from logreg_cli.matrix.dense import Dense
from logreg_cli.matrix.draws import even_draws
from logreg_cli.matrix.quadratic import Quadratic
from logreg_cli.matrix.triangles import inverse_triangle
from logreg_cli.runtime.dataset import Dataset, R

_SMALL_BLOCK = 1000  # rows: a visit to fewer costs more than the arithmetic on them


class Design(Frozen, frozen=True):
    """What is known about the blocks without visiting them."""

    rows: int
    class_totals: Floats  # each class's sum of row weights
    dense: int  # slots
    entries: float  # how many of the other slots a row touches
    one_hot: tuple[slice, ...]  # spans of slots whose columns add up to 1 in every row
    sparse: int  # how many slots, the last ones, are sparse
    intercept: bool
    mass: Floats  # each slot's weighted sum of squares, wild values aside
    hessian_limit: int  # the most weights whose Hessian may be formed

    @property
    def total_weight(self) -> float:
        return float(self.class_totals.sum())


class DataTerms(NamedTuple):
    """What one visit to each block gives."""

    loss: float
    value: float  # all of the objective that depends on the rows
    gradient: Floats  # of that value: (outputs, slots)


class Point:
    """The objective at `w`. The rows are visited once, and only if a value is asked for."""

    def __init__(self, objective: "Objective", w: Floats, data: DataTerms | None = None) -> None:
        self.objective, self.w, self._data = objective, w, data

    @property
    def data(self) -> DataTerms:
        if self._data is None:
            self._data = self.objective.data_terms(self.objective.matrix(self.w))
        return self._data

    @property
    def loss(self) -> float:
        return self.data.loss

    @property
    def value(self) -> float:
        """The loss and every penalty."""
        return self.data.value + self._penalty[0]

    @property
    def gradient(self) -> Floats:
        """Of all but the L1 term."""
        return self.data.gradient[self.objective.free] + self._penalty[1]

    @cached_property
    def _penalty(self) -> tuple[float, Floats]:
        return self.objective.penalty(self.w)


class Objective(Frozen, frozen=True):
    blocks: Dataset[Block]
    design: Design
    free: Mask  # (outputs, slots)
    fixed: Floats  # (outputs, slots): the values of the weights that are not free
    penalty_units: Floats  # (slots): what turns a weight into the one that is penalised
    l2: float = 0.0
    l1: float = 0.0
    prior: Quadratic | None = None  # minus the log of a Gaussian prior on the weights

    @cached_property
    def slots(self) -> Ints:
        """The slot of each free weight."""
        return np.nonzero(self.free)[1]

    @property
    def size(self) -> int:
        return len(self.slots)

    @property
    def outputs(self) -> int:
        return len(self.free)

    @cached_property
    def ridge(self) -> Floats:
        """The L2 penalty's second derivative, by slot."""
        return self.l2 * self.penalty_units**2

    @cached_property
    def penalty_curvature(self) -> Floats:
        """By slot, a bound on the second derivative of the L2 penalty and the prior."""
        return self.ridge + (self.prior.bound().max(axis=0) if self.prior else 0)

    @cached_property
    def lasso(self) -> Floats:
        """The L1 penalty's slope, by free weight."""
        return self.l1 * self.penalty_units[self.slots]

    @property
    def variance_bound(self) -> float:
        """The loss's greatest curvature along a score."""
        return 0.25 if self.outputs == 1 else 0.5

    @cached_property
    def stiffness(self) -> Floats:
        """An upper scale for the curvature along each free weight."""
        return (self.design.mass + self.penalty_curvature)[self.slots]

    def check_hessian_size(self, size: int, subject: str, remedy: str) -> None:
        if size > (limit := self.design.hessian_limit):
            cause = " with this much --memory" if limit < limits.HESSIAN_WEIGHTS else ""
            raise FitError(
                f"{subject} is limited to {limit:,} weights{cause}, not {size:,}. {remedy}"
            )

    def matrix(self, w: Floats) -> Floats:
        weights = self.fixed.copy()
        weights[self.free] = w
        return weights

    def sum(self, function: Callable[[Block], R], points: int = 1) -> R:
        return self.blocks.sum(partial(sum_chunks, self.outputs * points, function))

    def at(self, w: Floats) -> Point:
        return Point(self, w)

    def at_each(self, ws: Sequence[Floats]) -> list[Point]:
        """Several points for one visit to the rows, and one matrix product."""
        stacked = np.stack([self.matrix(w) for w in ws], axis=1)
        losses, gradients = self.sum(partial(_stacked_loss_sums, stacked), len(ws))
        return [
            Point(self, w, DataTerms(loss, loss, gradients[:, i]))
            for i, (w, loss) in enumerate(zip(ws, losses.tolist(), strict=True))
        ]

    def data_terms(self, weights: Floats) -> DataTerms:
        loss, gradient = self.sum(partial(_loss_sums, weights))
        return DataTerms(loss, loss, gradient)

    def penalty(self, w: Floats) -> tuple[float, Floats]:
        """The value of all that does not depend on the rows, and its gradient without L1."""
        gradient = self.ridge[self.slots] * w
        value = gradient @ w / 2 + self.lasso @ np.abs(w)
        if self.prior:
            prior_value, prior_gradient = self.prior.at(self.matrix(w))
            value, gradient = value + prior_value, gradient + prior_gradient[self.free]
        return float(value), gradient

    def steepest(self, point: Point) -> Floats:
        """The smallest subgradient: 0 exactly at the optimum, with or without an L1 term."""
        gradient = point.gradient
        if not self.l1:
            return gradient
        shrunk = np.sign(gradient) * np.maximum(np.abs(gradient) - self.lasso, 0)
        return np.where(point.w == 0, shrunk, gradient + self.lasso * np.sign(point.w))

    def violation(self, point: Point) -> float:
        """The largest slope left, with columns standardised, relative to the size of the loss."""
        least = self.penalty_curvature.max() if self.prior else 1e-12 * self.design.total_weight
        scale = np.sqrt(self.stiffness * max(point.loss, least))
        return float(np.max(np.abs(self.steepest(point)) / scale, initial=0))

    def hessian(
        self, w: Floats, chosen: Ints | None = None, precision: type = np.float64
    ) -> Floats:
        """Second derivatives among the chosen free weights, by default all."""
        outputs, slots = np.nonzero(self.free)
        if chosen is not None and len(chosen) < self.size:
            outputs, slots = outputs[chosen], slots[chosen]
        hessian = self.loss_hessian(self.matrix(w), outputs, slots, precision)
        self._add_penalty(hessian, outputs, slots)
        intercepts = np.flatnonzero(slots == 0)
        if self.design.intercept and len(intercepts) == self.outputs > 1 and not self.prior:
            # Shifting every intercept alike changes nothing, so give that direction a curvature.
            hessian[np.ix_(intercepts, intercepts)] += hessian[intercepts, intercepts].mean()
        return hessian

    def _add_penalty(self, hessian: Floats, outputs: Ints, slots: Ints) -> None:
        if self.l2:
            hessian[np.diag_indices(len(slots))] += self.ridge[slots]
        if self.prior:
            hessian += self.prior.hessian(outputs, slots)

    def loss_hessian(self, weights: Floats, outputs: Ints, slots: Ints, precision: type) -> Floats:
        """The loss's second derivatives among the weights of these sorted outputs and slots."""
        if crossing := pairs.Crossing.of(outputs, slots):
            crossed = self.sum(partial(hessians.crossed, weights, crossing, precision))
            return crossing.whole(crossed.astype(np.float64, copy=False))
        sums = partial(hessians.among, weights, outputs, slots, precision)
        return self.sum(sums).astype(np.float64, copy=False)

    def curvature_sums(self, w: Floats, function: Callable[[Block, Floats], R]) -> R:
        """The sum of `function(block, curvature)`, where curvature is (outputs, rows)."""
        return self.sum(partial(_with_curvature, self.matrix(w), function))

    def sample(self, rows: int) -> "Objective":
        """An estimate of this objective from rows spread evenly over the file and the classes."""
        design = self.design
        class_rows = design.rows * design.class_totals / design.total_weight
        even = np.maximum(
            rows / design.rows, rows / 2 / len(class_rows) / np.maximum(class_rows, 1)
        )
        strides = np.maximum(1, np.round(1 / even)).astype(np.intp)
        if (strides == 1).all():
            return self
        blocks = self.blocks.view(partial(_thinned, strides)).gathered()
        return replace(
            self, blocks=blocks, design=replace(design, rows=int(sum(class_rows / strides)))
        )


class FirthObjective(Objective, frozen=True):
    """The loss minus half the log-determinant of its Hessian, for two classes (Firth 1993)."""

    def at_each(self, ws: Sequence[Floats]) -> list[Point]:
        terms = self._terms_of_each(np.concatenate([self.matrix(w) for w in ws]))
        return [Point(self, w, own) for w, own in zip(ws, terms, strict=True)]

    def data_terms(self, weights: Floats) -> DataTerms:
        return self._terms_of_each(weights)[0]

    def written_out(self) -> "FirthObjective":
        """The same function, unpenalised, on few blocks of dense free slots: for many visits."""
        design, size = self.design, self.size
        blocks = self.blocks.view(partial(_written_out, self.fixed, self.slots)).keep()
        while len(blocks) > max(1, design.rows / _SMALL_BLOCK):
            before, blocks = len(blocks), blocks.gathered()
            if len(blocks) == before:
                break
        design = replace(
            design, dense=size, entries=0, one_hot=(), sparse=0, mass=design.mass[self.slots]
        )
        free = np.ones((1, size), bool)
        return FirthObjective(blocks, design, free, np.zeros(free.shape), np.zeros(size))

    def _terms_of_each(self, weights: Floats) -> list[DataTerms]:
        """For each row of weights. One visit gives all Hessians, and another all gradients."""
        points, slots = weights.shape
        informations = self.sum(partial(hessians.of_each, weights, self.slots), points)
        inverses, halves = np.zeros((points, slots, slots)), np.full(points, -np.inf)
        free = np.ix_(self.slots, self.slots) if self.size < slots else ...
        for point, information in enumerate(informations):
            self._add_penalty(information, 0 * self.slots, self.slots)
            scale = np.sqrt(np.diag(information))
            with suppress(np.linalg.LinAlgError):
                factor = np.linalg.cholesky(information / np.outer(scale, scale))
                root = inverse_triangle(factor) / scale
                inverses[point][free] = root.T @ root
                halves[point] = np.log(np.diag(factor) * scale).sum()  # of the log-determinant
        losses, gradients = self.sum(partial(_firth_sums, weights, inverses), points)
        return [
            DataTerms(loss, loss - half, gradient[None])
            for loss, half, gradient in zip(losses.tolist(), halves, gradients, strict=True)
        ]


def _loss_sums(weights: Floats, block: Block) -> tuple[float, Floats]:
    with np.errstate(all="ignore"):  # a diverging run is judged by its result
        loss, slopes = links.losses(block.scores(weights), block.y)
        slopes *= block.weight
        return float(loss @ block.weight), block.sums(slopes)


def _stacked_loss_sums(weights: Floats, block: Block) -> tuple[Floats, Floats]:
    """As `_loss_sums`, for weights of shape (outputs, points, slots)."""
    outputs, points, slots = weights.shape
    scores = block.scores(weights.reshape(-1, slots)).reshape(outputs, -1)
    loss, slopes = links.losses(scores, np.tile(block.y, points))
    slopes = slopes.reshape(outputs * points, len(block))
    slopes *= block.weight
    losses = loss.reshape(points, len(block)) @ block.weight
    return losses, block.sums(slopes).reshape(weights.shape)


def _written_out(fixed: Floats, slots: Ints, block: Block) -> Block:
    return Block(Dense(block.columns(slots)), (), block.y, block.weight, block.scores(fixed)[0])


def _firth_sums(weights: Floats, inverses: Floats, block: Block) -> tuple[Floats, Floats]:
    scores, shape = block.scores(weights).reshape(1, -1), (len(weights), len(block))
    loss, slopes = links.losses(scores, np.tile(block.y, len(weights)))
    q, p = links.probabilities(scores)
    slopes += p * q * block.quadratic_forms_of_each(inverses).ravel() * (p - 0.5)
    return loss.reshape(shape) @ block.weight, block.sums(slopes.reshape(shape) * block.weight)


def _with_curvature(weights: Floats, function: Callable[[Block, Floats], R], block: Block) -> R:
    return function(block, links.variances(block.scores(weights)) * block.weight)


def _thinned(strides: Ints, block: Block) -> Block:
    stride = strides[block.y]
    rows = np.flatnonzero(even_draws(len(block)) * stride < 1)
    return replace(block.take(rows), weight=block.weight[rows] * stride[rows])
