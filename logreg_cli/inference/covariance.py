"""How sure an unpenalised fit is of its weights, and of the coefficients that are reported."""

from functools import cached_property

import numpy as np

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats, Mask
from logreg_cli.matrix.block import spans_of
from logreg_cli.model.model import SavedCovariance
from logreg_cli.model.packing import lower_triangle, packed, symmetric, unpacked
from logreg_cli.terms.schema import Schema, Units


class Reporting(Frozen, frozen=True):
    """The fitted coefficients in the file's units are `sizes * (rows @ w)`, for free weights w.

    Each row's largest entry is 1, or squares could overflow.
    """

    rows: Floats
    sizes: Floats

    @classmethod
    def of(cls, schema: Schema, units: Units, free: Mask) -> "Reporting":
        rows = np.zeros((np.count_nonzero(free),) * 2)
        sizes = np.empty(len(rows))
        for slots, span in zip(free, spans_of(free.sum(axis=1)), strict=True):
            reported = schema.reported(schema.convert(_one_at_a_time(slots), units, schema.units))
            sizes[span] = np.abs(reported[:, slots]).max(axis=0, initial=1e-300)
            rows[span, span] = reported[:, slots].T / sizes[span, None]
        return cls(rows, sizes)


class Covariance(Frozen, frozen=True):
    """Of the free weights, in `units`."""

    schema: Schema
    units: Units
    free: Mask  # (outputs, slots)
    matrix: Floats

    @cached_property
    def reporting(self) -> Reporting:
        return Reporting.of(self.schema, self.units, self.free)

    def standard_errors(self) -> Floats:
        """(outputs, slots), of the coefficients as they are reported. One not fitted has 0."""
        errors, variances = np.zeros(self.free.shape), []
        for span in spans_of(self.free.sum(axis=1)):  # a class's coefficients are its own affair
            rows = self.reporting.rows[span, span]
            variances.append(np.einsum("ij,ij->i", rows, rows @ self.matrix[span, span]))
        errors[self.free] = self.reporting.sizes * np.sqrt(np.maximum(np.concatenate(variances), 0))
        return errors

    def saved(self) -> SavedCovariance:
        """In standard units, as the solver's centres are values of training rows.

        One wild value can put a mean so far from the other rows that the matrix itself would
        lose all its digits there. Its root loses only half as many.
        """
        schema, (deviations, variances, axes) = self.schema, principal_axes(self.matrix)
        directions = axes.T * np.sqrt(np.maximum(variances, 0))[:, None] * deviations
        weights = schema.convert(_spread(directions, self.free), self.units, schema.standard_units)
        fitted = weights.reshape(len(axes), -1)[:, self.free.ravel()]
        upper = np.asarray(np.linalg.qr(fitted, "r"))
        positions = np.flatnonzero(self.free).tolist()
        return SavedCovariance(tuple(positions), packed(lower_triangle(upper.T)))


def independent_errors(schema: Schema, saved: SavedCovariance) -> Floats:
    """(directions, outputs, slots): errors of the weights, in standard units.

    A sum of weights has as its variance the sum of its squares over the directions. That holds
    for an unseen level too, whose weight follows from the others.
    """
    free, size = np.zeros(schema.shape, bool), len(saved.free)
    free.put(saved.free, True)
    directions = np.triu(symmetric(unpacked(saved.root), size))
    return schema.completed(_spread(directions, free)).reshape(size, *schema.shape)


def principal_axes(covariance: Floats) -> tuple[Floats, Floats, Floats]:
    """The standard deviations, and the eigenvalues and eigenvectors of the correlations."""
    deviations = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    variances, axes = np.linalg.eigh(covariance / deviations / deviations[:, None])
    return deviations, variances, axes


def _spread(vectors: Floats, free: Mask) -> Floats:
    """From rows of free weights to (vectors * outputs, slots)."""
    whole = np.zeros((len(vectors), *free.shape))
    whole[:, free] = vectors
    return whole.reshape(-1, free.shape[1])


def _one_at_a_time(slots: Mask) -> Floats:
    """The rows of an identity matrix for these slots."""
    return (np.flatnonzero(slots)[:, None] == np.arange(len(slots))).astype(float)
