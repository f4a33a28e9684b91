"""What a model keeps of its rows' loss, so that `--resume` can go on without them.

The loss is replaced by its second-order expansion at the optimum: Laplace's approximation.
"""

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import DataError
from logreg_cli.matrix import Floats, Ints
from logreg_cli.matrix.block import Block
from logreg_cli.matrix.quadratic import Quadratic
from logreg_cli.model.model import Curvature, FittedModel
from logreg_cli.model.packing import lower_triangle, packed, symmetric, unpacked
from logreg_cli.objective import Objective, Point
from logreg_cli.table.levels import FEW_ROWS, LEAST_ROWS
from logreg_cli.terms.schema import Schema, Units

_SPARSE_CORE = 100  # only the commonest words go together much
# A sample's Hessian is off by about sqrt(weights / rows), which only shifts how batches are mixed.
_SAMPLE_ROWS, _SAMPLE_ROWS_PER_SLOT = 10_000, 20


def summarise_loss(
    point: Point, earlier: Quadratic | None, schema: Schema, units: Units, balanced: bool
) -> Curvature:
    """`earlier` is the loss of earlier rows. `balanced` says that the gradient is the ridge's."""
    objective = point.objective
    weights, (outputs, slots) = objective.matrix(point.w), schema.shape
    room = max(schema.dense, _SPARSE_CORE) if schema.plan.bags else limits.CORRELATED_WEIGHTS
    room = min(room, limits.CORRELATED_WEIGHTS // outputs)
    sample = objective.sample(max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_SLOT * min(slots, room)))
    core = _choose_core(sample, earlier, schema, room)
    own_outputs, own_slots = np.repeat(np.arange(outputs), len(core)), np.tile(core, outputs)
    whole, gradient = np.zeros((0, 0)), point.data.gradient
    if len(core):
        whole = sample.loss_hessian(weights, own_outputs, own_slots, np.float64)
    if earlier:
        whole, gradient = (
            whole + earlier.hessian(own_outputs, own_slots),
            gradient + earlier.at(weights)[1],
        )
    loss = Quadratic(weights, gradient, np.zeros(schema.shape), core, whole)
    loss = loss.substituted(schema.substitution(schema.standard_units, units), weights)
    return Curvature(
        tuple(core.tolist()),
        packed(lower_triangle(loss.whole)),
        None if balanced else packed(loss.gradient),
    )


def _choose_core(sample: Objective, earlier: Quadratic | None, schema: Schema, room: int) -> Ints:
    """The slots whose correlations are kept: the dense ones if all fit, then the commonest.

    The products of a column that few rows carry would disclose those rows, so it is left out.
    """
    rows = np.zeros(schema.shape[1])
    if schema.dense <= room:
        squares, fourths, touching = sample.blocks.sum(_spread_sums)
        rows = touching.astype(float)
        rows[: schema.dense] = np.where(squares**2 >= FEW_ROWS * fourths, np.inf, 0)
    rows[: schema.intercept] = np.inf
    if earlier:
        rows[earlier.core] = np.inf
    rows[~schema.slots.free] = 0
    candidates = np.flatnonzero(rows >= LEAST_ROWS)
    return np.sort(candidates[np.argsort(-rows[candidates], kind="stable")[:room]])


def _spread_sums(block: Block) -> tuple[Floats, Floats, Ints]:
    """(sum x^2)^2 / sum x^4 is about how many rows carry a dense column."""
    with np.errstate(over="ignore"):
        squares = np.square(block.dense.x)
        fourths = np.einsum("ij,ij->i", squares, squares)
    touched = [np.bincount(part.entries().slots, minlength=part.size) for part in block.others]
    return squares.sum(axis=1), fourths, np.concatenate([np.zeros(len(squares), int), *touched])


def earlier_loss(model: FittedModel) -> Quadratic:
    """The loss of a model's rows, in its schema's standard units."""
    schema, fit, saved = model.schema, model.fit, model.curvature
    slots, units = schema.slots, schema.standard_units
    weights = schema.convert(model.weights, schema.units, units)
    centres = np.r_[units.centre, np.zeros(len(slots.means) - schema.dense)]
    mean_squares = (np.hypot(slots.deviations, slots.means - centres) / units.scale) ** 2
    diagonal = np.tile(fit.information * mean_squares, (len(weights), 1))
    core = np.array(saved.core if saved else [0] * schema.intercept, np.intp)
    whole = np.diag(diagonal[:, core].ravel())
    diagonal[:, core] = 0
    if saved:
        whole = symmetric(_unpacked(saved.hessian), len(whole))
        if (np.diag(whole) < 0).any():
            raise _damaged()
    if saved and saved.gradient is not None:
        gradient = _unpacked(saved.gradient).reshape(schema.shape)
    else:  # at the optimum, the rows pulled just as hard as the penalty
        scaled = bool(model.settings.get("scale", True))
        penalised = schema.penalty_units(units, scaled)
        gradient = -penalised * (fit.l2 * penalised * weights + fit.l1 * np.sign(weights))
    return Quadratic(weights, gradient, diagonal, core, whole)


def _unpacked(data: bytes) -> Floats:
    values = unpacked(data)
    if not (np.abs(values) < 1e200).all():
        raise _damaged()
    return values


def _damaged() -> DataError:
    return DataError("The model's curvature is damaged. Restore the model or train again.")
