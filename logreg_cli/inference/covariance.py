"""How sure an unpenalised fit is of its weights, and of the coefficients that are reported."""

from functools import cached_property

import numpy as np

from logreg_cli.frozen import Frozen
from logreg_cli.matrix import Floats, Mask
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
        outputs = np.nonzero(free)[0]
        for output, slots in enumerate(free):
            reported = schema.reported(schema.convert(_one_at_a_time(slots), units, schema.units))
            rows[np.ix_(outputs == output, outputs == output)] = reported[:, slots].T
        sizes = np.abs(rows).max(axis=1, initial=1e-300)
        rows /= sizes[:, None]
        return cls(rows, sizes)


class Covariance(Frozen, frozen=True):
    """Of the free weights, in `units`."""

    schema: Schema
    units: Units
    free: Mask  # (outputs, slots)
    matrix: Floats

    @classmethod
    def restored(cls, schema: Schema, saved: SavedCovariance) -> "Covariance":
        free = np.zeros(schema.shape, bool)
        free.put(saved.free, True)
        matrix = symmetric(unpacked(saved.triangle), len(saved.free))
        return cls(schema, schema.standard_units, free, matrix)

    def saved(self) -> SavedCovariance:
        """Not in the solver's units, whose centres are values of training rows."""
        matrix = self._in_standard_units(self._in_standard_units(self.matrix).T)
        np.fill_diagonal(matrix, np.maximum(np.diag(matrix), 0))
        positions = np.flatnonzero(self.free).tolist()
        return SavedCovariance(tuple(positions), packed(lower_triangle(matrix)))

    @cached_property
    def reporting(self) -> Reporting:
        return Reporting.of(self.schema, self.units, self.free)

    def standard_errors(self) -> Floats:
        """(outputs, slots), of the coefficients as they are reported. One not fitted has 0."""
        errors, rows = np.zeros(self.free.shape), self.reporting.rows
        variances = np.einsum("ij,ij->i", rows, rows @ self.matrix)
        errors[self.free] = self.reporting.sizes * np.sqrt(np.maximum(variances, 0))
        return errors

    def root(self) -> Floats:
        """(directions, outputs, slots): independent errors of all weights, in standard units.

        A sum of weights has as its variance the sum of its squares over the directions. That
        holds for an unseen level too, whose weight follows from the others.
        """
        deviations = np.sqrt(np.maximum(np.diag(self.matrix), 1e-300))
        variances, axes = np.linalg.eigh(self.matrix / deviations / deviations[:, None])
        directions = axes.T * np.sqrt(np.maximum(variances, 0))[:, None] * deviations
        whole = self._as_matrices(self._in_standard_units(directions))
        return self.schema.completed(whole).reshape(len(directions), *self.free.shape)

    def _as_matrices(self, vectors: Floats) -> Floats:
        """From rows of free weights to (vectors * outputs, slots)."""
        whole = np.zeros((len(vectors), *self.free.shape))
        whole[:, self.free] = vectors
        return whole.reshape(-1, self.free.shape[1])

    def _in_standard_units(self, vectors: Floats) -> Floats:
        schema = self.schema
        converted = schema.convert(self._as_matrices(vectors), self.units, schema.standard_units)
        return converted.reshape(len(vectors), *self.free.shape)[:, self.free]


def _one_at_a_time(slots: Mask) -> Floats:
    """The rows of an identity matrix for these slots."""
    return (np.flatnonzero(slots)[:, None] == np.arange(len(slots))).astype(float)
