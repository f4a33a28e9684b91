"""How sure a model is of sums of its weights."""

import numpy as np

from logreg_cli.inference.covariance import independent_errors
from logreg_cli.inference.curvature import earlier_loss
from logreg_cli.inference.importance import against_average
from logreg_cli.matrix import Floats, Ints
from logreg_cli.model.model import FittedModel, SavedCovariance
from logreg_cli.terms.schema import Schema


class Laplace:
    """The inverse of the saved curvature plus the penalty, which acts as a prior."""

    def __init__(self, model: FittedModel) -> None:
        schema, loss = model.schema, earlier_loss(model)
        scaled = bool(model.settings.get("scale", True))
        ridge = model.fit.l2 * schema.penalty_units(schema.standard_units, scaled) ** 2
        self._core, self._scales, self._outputs = loss.core, schema.slots.scales, schema.shape[0]
        precision = loss.whole + np.diag(np.tile(ridge[loss.core], self._outputs))
        # A shift of all classes' scores has no curvature, and plays no part in what is asked.
        covariance = np.linalg.pinv(precision, 1e-12, hermitian=True)
        blocks = covariance.reshape((self._outputs, len(loss.core)) * 2)
        apart = loss.diagonal[0] + ridge
        self._apart = schema.slots.free / np.where(apart > 0, apart, np.inf)
        self._apart[loss.core] = 0
        if self._outputs > 1:  # each class against the average one
            blocks = blocks - blocks.mean(axis=0)
            blocks = blocks - blocks.mean(axis=2, keepdims=True)
            self._apart *= 1 - 1 / self._outputs
        self._within = np.einsum("kikj->kij", blocks)

    def errors(self, slots: Ints, values: Floats) -> Floats:
        """(outputs, points): the standard error of the weights times `values`, (slots, points)."""
        values = values / self._scales[slots, None]
        kept = np.isin(slots, self._core)
        places = np.searchsorted(self._core, slots[kept])
        within = self._within[:, places][:, :, places]
        variances = (within @ values[kept] * values[kept]).sum(axis=1)
        return np.sqrt(np.maximum(variances + self._apart[slots] @ values**2, 0))


class Sampling:
    """The saved covariance of an unpenalised fit, which may be robust or clustered."""

    def __init__(self, schema: Schema, saved: SavedCovariance) -> None:
        root = independent_errors(schema, saved) / schema.slots.scales
        self._root = against_average(root.swapaxes(0, 1))  # (outputs, directions, slots)

    def errors(self, slots: Ints, values: Floats) -> Floats:
        return np.linalg.norm(self._root[:, :, slots] @ values, axis=1)


def uncertainty_of(model: FittedModel) -> Sampling | Laplace | None:
    """A very large model keeps no correlations of its curves, and a band would mislead."""
    schema, curvature = model.schema, model.curvature
    if model.covariance:
        return Sampling(schema, model.covariance)
    correlated = curvature and any(schema.intercept <= s < schema.dense for s in curvature.core)
    return Laplace(model) if correlated and not model.fit.robust else None
