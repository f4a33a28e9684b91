"""Turning a table's rows into an objective."""

import math
from functools import partial

import numpy as np

from logreg_cli.errors import UsageError, quoted
from logreg_cli.frozen import Frozen, replace
from logreg_cli.jobs.preparation import Learned
from logreg_cli.matrix import Floats
from logreg_cli.matrix.block import Block
from logreg_cli.objective import Design, FirthObjective, Objective
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.runtime.memory import Memory
from logreg_cli.solvers import SOLVERS
from logreg_cli.table.labels import Labels
from logreg_cli.table.names import Names
from logreg_cli.table.rows import Rows
from logreg_cli.terms.schema import Schema, Units

_WILD = 100  # a deviation of more than this many median distances comes from a few wild values


class Problem(Frozen, frozen=True):
    schema: Schema
    units: Units
    blocks: Dataset[Block]  # without class weights
    class_factors: Floats
    objective: Objective

    def schema_weights(self, matrix: Floats) -> Floats:
        """From the solver's units to `schema.units`."""
        schema = self.schema
        return schema.completed(schema.convert(matrix, self.units, schema.units))


def pose(
    learned: Learned, settings: Settings, consume: bool = False, resumed: bool = False
) -> Problem:
    """The encoded rows and their objective, with the penalties still at 0."""
    rows, schema, census = learned
    if schema.shape[0] > 1 and (settings.firth or schema.has_offset):
        subject = "--firth" if settings.firth else "An offset"
        raise UsageError(f"{subject} needs two classes, not {quoted(schema.labels.classes)}.")
    units, squares = _units(rows, schema, settings, resumed)
    # A cluster may run a task twice, so there its input must stay as it is.
    encode = partial(schema.encode, units=units, in_place=consume and not settings.cluster)
    if not resumed and (group := cluster_column(schema, settings)):
        from logreg_cli.inference.sandwich import with_groups

        encode = partial(with_groups, group, encode)
    blocks = rows.view(encode).keep(consume=consume)
    factors = _class_factors(settings.class_weight, schema.labels, census.class_totals)
    weighted = blocks.view(partial(reweighted, factors)) if settings.class_weight else blocks

    total = census.class_totals.sum()
    mass, entries = total * squares, 0
    if schema.dense < schema.shape[1]:
        others, entries = weighted.sum(_other_sums)
        mass = np.r_[mass, others]
    design = Design(
        census.rows, census.class_totals * factors, schema.dense, entries / census.rows,
        schema.one_hot, schema.sparse, schema.intercept,
        np.where(mass > 0, mass, total / census.rows),
        Memory(settings.memory).hessian_side(math.prod(schema.shape)),
    )  # fmt: skip

    free = np.tile(schema.slots.free, (schema.shape[0], 1))
    if len(free) > 1 and not settings.penalised:
        free[0] = False  # only differences between classes matter
    kind = FirthObjective if settings.firth else Objective
    penalty_units = schema.penalty_units(units, settings.scale)
    objective = kind(weighted, design, free, np.zeros(schema.shape), penalty_units)
    return Problem(schema, units, blocks, factors, objective)


def cluster_column(schema: Schema, settings: Settings) -> str | None:
    """The column that the fit's standard errors are to be clustered by."""
    if settings.group is None or settings.se == "model" or settings.penalised:
        return None
    return Names(schema.columns.names, "the model").choose_one("group", settings.group)


def start_weights(objective: Objective, schema: Schema, settings: Settings) -> Floats:
    if settings.init == "ones":
        return np.ones(objective.size)
    if settings.init == "random":
        return np.random.default_rng(settings.seed).normal(0, 0.1, objective.size)
    weights = np.zeros(objective.free.shape)
    if settings.init is None and objective.design.intercept and SOLVERS[settings.solver].exact:
        logs = np.log(objective.design.class_totals)
        pinned = objective.outputs == 1 or not objective.free[0, 0]
        weights[:, 0] = (logs - (logs[0] if pinned else logs.mean()))[-objective.outputs :]
        weights[:, 0] -= schema.mean_offset
    return weights[objective.free]


def reweighted(factors: Floats, block: Block) -> Block:
    return replace(block, weight=block.weight * factors[block.y])


def _units(
    rows: Dataset[Rows], schema: Schema, settings: Settings, resumed: bool
) -> tuple[Units, Floats]:
    """The solver's units, and each dense slot's mean square in them.

    Exact solvers always work on standardised columns: --no-scale changes only their penalty.
    """
    exact, dense = SOLVERS[settings.solver].exact, schema.dense
    units, ceiling = schema.standard_units, np.full(dense, np.inf)
    if not (settings.scale or exact):
        units = Units(np.zeros(dense), np.ones(schema.shape[1]))
    if exact and schema.intercept and not (resumed or (settings.penalised and settings.scale)):
        # One wild value drags the mean so far that the other rows lose their digits, and inflates
        # the deviation until their slope passes for zero. Only a scaled penalty makes that moot.
        sums, count = rows.sum(partial(_median_sums, schema))
        medians, spreads = sums / count
        units = Units(np.r_[0, medians[1:]], units.scale)
        if settings.penalised or settings.firth:
            ceiling[spreads > 0] = _WILD * spreads[spreads > 0]
    sizes = np.hypot(schema.slots.deviations[:dense], schema.slots.means[:dense] - units.centre)
    return units, (np.minimum(sizes, ceiling) / units.scale[:dense]) ** 2


def _median_sums(schema: Schema, rows: Rows) -> tuple[Floats, int]:
    """Each dense slot's median and median distance from it, times the number of rows."""
    if not len(rows):
        return np.zeros((2, schema.dense)), 0
    uncentred = replace(schema.units, centre=np.zeros(schema.dense))
    few = schema.encode(rows.take(np.arange(0, len(rows), 1 + len(rows) // 100)), uncentred).dense.x
    medians = np.sort(few, axis=1)[:, few.shape[1] // 2]
    spreads = np.sort(np.abs(few - medians[:, None]), axis=1)[:, few.shape[1] // 2]
    return np.array([medians, spreads]) * len(rows), len(rows)


def _other_sums(block: Block) -> tuple[Floats, int]:
    """Of the slots that are not dense: their weighted sums of squares, and their entries."""
    return block.other_squares(block.weight[None])[0], sum(part.stored for part in block.others)


def _class_factors(chosen: str | dict[str, float] | None, labels: Labels, totals: Floats) -> Floats:
    """Rescaled so that the total weight, and with it the penalty's strength, stays the same."""
    factors = np.ones(len(totals))
    if isinstance(chosen, dict):
        for name, factor in chosen.items():
            factors[labels.find(name, "--class-weight")] = factor
    elif chosen:
        factors /= np.where(totals > 0, totals, 1)
    return factors * (totals.sum() / (factors @ totals)) if chosen else factors
