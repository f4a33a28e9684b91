"""A fitted model: all that is saved of it, and the weights that follow from that."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from logreg_cli.errors import UsageError
from logreg_cli.matrix import Floats
from logreg_cli.model.scoring import Scorer
from logreg_cli.terms.schema import Schema

ByClass = dict[str, dict[str, float]]  # class, then coefficient
Method = Literal["wald", "likelihood_ratio", "penalised_likelihood_ratio"]


class TermTest(Struct, frozen=True):
    """That all of a term's coefficients are 0."""

    term: str
    df: int
    chi_square: float | None  # None if their covariance is singular, as with too few clusters
    method: Method


class ProfileInterval(Struct, frozen=True):
    """A coefficient's 95% interval, and the test that it is 0, by the penalised likelihood."""

    low: float
    high: float
    chi_square: float


class Clusters(Struct, frozen=True):
    column: str
    count: int
    lone_levels: tuple[str, ...] = ()  # whose rows all lie in one cluster


class FitRecord(Struct, frozen=True):
    solver: str
    converged: bool
    iterations: int
    rows: int
    l2: float
    l1: float
    firth: bool
    objective: float
    log_likelihood: float
    null_log_likelihood: float
    total_weight: float  # of all rows so far, those before a --resume included
    information: float  # about the loss's curvature along a standardised coefficient, in those rows
    std_errors: ByClass | None = None
    no_std_errors: str | None = None  # why not
    aliased: tuple[str, ...] = ()
    robust: bool = False  # whether the standard errors are the sandwich's
    importance: dict[str, float] | UnsetType = UNSET  # of terms for which the schema cannot tell it
    resumed: bool | UnsetType = UNSET
    clusters: Clusters | UnsetType = UNSET  # of robust errors
    tests: tuple[TermTest, ...] | UnsetType = UNSET  # an older file has only the errors
    profiles: dict[str, ProfileInterval] | UnsetType = UNSET  # by coefficient, in Firth's fit


class Curvature(Struct, frozen=True):
    """The loss of all rows so far to second order, in standard units, as little-endian doubles."""

    core: tuple[int, ...]  # slots
    hessian: bytes  # its lower triangle, among each output's core slots in turn
    gradient: bytes | None = None  # None if it just balances the L2 penalty's


class SavedCovariance(Struct, frozen=True):
    """Of the weights that were fitted, in standard units."""

    free: tuple[int, ...]  # their positions in the flattened (outputs, slots)
    root: bytes  # the lower triangle L for which it is L L', as little-endian doubles


class FittedModel(Struct, frozen=True, dict=True):
    threshold: float
    coefficients: ByClass
    scores_at_means: tuple[float, ...]
    fit: FitRecord
    settings: dict[str, Any]
    schema: Schema
    curvature: Curvature | None = None
    covariance: SavedCovariance | None = None
    no_covariance: str | None = None  # why not, although there are standard errors

    @cached_property
    def weights(self) -> Floats:
        """(outputs, slots), in `schema.units`."""
        schema = self.schema
        reported = np.zeros(schema.shape)
        for output, name in enumerate(output_names(schema)):
            own, names = self.coefficients[name], schema.coefficient_names
            values = own.values() if list(own) == names else map(own.__getitem__, names)
            reported[output, schema.free] = np.fromiter(values, float)
        weights = schema.from_reported(reported)
        if schema.intercept:
            weights[:, 0] = self.scores_at_means
        return schema.completed(weights)

    @property
    def with_constants(self) -> dict[str, Any]:
        """The coefficients, and a 0 for each constant column. With two classes, the positive's."""
        left_out, positive = self.schema.columns.left_out, self.schema.labels.positive
        constants = {name: 0.0 for name, reason in left_out.items() if reason == "constant"}
        padded = {name: own | constants | own for name, own in self.coefficients.items()}
        return padded if positive is None else padded[positive]

    @property
    def strengths(self) -> Floats:
        """By slot, the most that one deviation of its column moves any score."""
        return np.abs(self.weights).max(axis=0) * self.schema.slots.deviations

    def scorer(self, threshold: float | str | None = None) -> Scorer:
        if threshold is not None and self.schema.labels.positive is None:
            raise UsageError("--threshold needs two classes. With more, the likeliest one wins.")
        if isinstance(threshold, str) and threshold != self.settings.get("threshold"):
            raise UsageError(f"--threshold {threshold} is chosen in training. Give a number here.")
        cut = threshold if isinstance(threshold, float) else self.threshold
        return Scorer(self.schema, self.weights, cut)

    @property
    def imputation(self) -> str:
        return str(self.settings.get("impute", "constant" if "fill" in self.settings else "mean"))

    @property
    def caveats(self) -> list[str]:
        """What whoever reads its probabilities must know."""
        if not self.settings.get("class_weight"):
            return []
        return [
            "With --class-weight, the probabilities are not the true rates. For true ones, "
            "train without it and move --threshold instead."
        ]


def output_names(schema: Schema) -> tuple[str, ...]:
    return schema.labels.modelled[-schema.shape[0] :]


def by_class(schema: Schema, matrix: Floats) -> ByClass:
    rows = zip(output_names(schema), (matrix[:, schema.free] + 0.0).tolist(), strict=True)
    return {name: dict(zip(schema.coefficient_names, row, strict=True)) for name, row in rows}
