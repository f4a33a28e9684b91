"""Turning a table's rows into an objective."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from logreg_cli.errors import DataError, UsageError, quoted
from logreg_cli.matrix.block import Block, Floats
from logreg_cli.objective import Design, FirthObjective, Objective
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.solvers import SOLVERS
from logreg_cli.table.labels import Labels
from logreg_cli.table.loader import Table, complete_rows
from logreg_cli.table.rows import Rows
from logreg_cli.terms.learning import Census, count_rows, learn_schema
from logreg_cli.terms.schema import Schema, Units

_WILD = 100  # a deviation of more than this many median distances comes from a few wild values


@dataclass(frozen=True)
class Problem:
    schema: Schema
    census: Census
    units: Units
    blocks: Dataset[Block]  # without class weights
    class_factors: Floats
    objective: Objective

    def file_weights(self, matrix: Floats) -> Floats:
        """From the solver's units to `schema.units`."""
        schema = self.schema
        return schema.with_average_effects(schema.convert(matrix, self.units, schema.units))


def learn(table: Table, settings: Settings) -> tuple[Dataset[Rows], Schema, Census]:
    """The rows to train on, and what they say about the columns."""
    schema, census = learn_schema(table, settings)
    if settings.imputation == "drop" and any(number.missing for number in schema.numbers):
        # A column that is left out anyway, such as an empty one, must not cost any rows.
        table = replace(table, rows=table.rows.view(partial(complete_rows, schema.plan.numbers)))
        schema, census = learn_schema(table, settings)
    classes = zip(schema.labels.modelled, census.class_weights, strict=True)
    if absent := [name for name, weight in classes if not weight]:
        raise DataError(
            f"{table.name}: no row of the class {quoted(absent)} is left to train on, after "
            "holding rows out or dropping them. Add rows of it, merge it or remove it."
        )
    return table.rows, schema, census


def take_census(rows: Dataset[Rows], schema: Schema) -> Census:
    return rows.sum(partial(count_rows, len(schema.labels.classes)))


def pose(
    rows: Dataset[Rows],
    schema: Schema,
    census: Census,
    settings: Settings,
    consume: bool = False,
) -> Problem:
    """The encoded rows and their objective, with the penalties still at 0."""
    if settings.firth and schema.shape[0] > 1:
        raise UsageError(f"--firth needs two classes, not {quoted(schema.labels.classes)}.")
    units, squares = _units(rows, schema, settings)
    # A cluster may run a task twice, so there its input must stay as it is.
    encode = partial(schema.encode, units=units, in_place=consume and not settings.cluster)
    blocks = rows.view(encode).keep(consume=consume)
    factors = _class_factors(settings.class_weight, schema.labels, census.class_weights)
    weighted = blocks.view(partial(reweighted, factors)) if settings.class_weight else blocks

    dense, total = schema.dense, census.class_weights.sum()
    mass = total * squares
    if schema.categories:
        mass = np.r_[mass, weighted.sum(_level_weights)]
    design = Design(
        census.rows, census.class_weights * factors, dense, schema.sizes, schema.intercept,
        np.where(mass > 0, mass, total / census.rows),
        settings.budget.hessian_side(math.prod(schema.shape)),
    )  # fmt: skip

    free = np.zeros(schema.shape, bool)
    free[:, [term.slot for term in schema.terms]] = True
    if len(free) > 1 and not settings.penalised:
        free[0] = False  # only differences between classes matter
    penalty_units = np.ones(schema.shape[1])
    if not settings.scale:
        penalty_units[:dense] /= units.scale
    penalty_units[: schema.intercept] = 0
    kind = FirthObjective if settings.firth else Objective
    objective = kind(weighted, design, free, np.zeros(schema.shape), penalty_units)
    return Problem(schema, census, units, blocks, factors, objective)


def start_weights(objective: Objective, settings: Settings) -> Floats:
    if settings.init == "ones":
        return np.ones(objective.size)
    if settings.init == "random":
        return np.random.default_rng(settings.seed).normal(0, 0.1, objective.size)
    weights = np.zeros(objective.free.shape)
    if settings.init is None and objective.design.intercept and SOLVERS[settings.solver].exact:
        logs = np.log(objective.design.class_weights)
        pinned = objective.outputs == 1 or not objective.free[0, 0]
        weights[:, 0] = (logs - (logs[0] if pinned else logs.mean()))[-objective.outputs :]
    return weights[objective.free]


def reweighted(factors: Floats, block: Block) -> Block:
    return replace(block, weight=block.weight * factors[block.y])


def _units(rows: Dataset[Rows], schema: Schema, settings: Settings) -> tuple[Units, Floats]:
    """The solver's units, and each dense slot's mean square in them.

    Exact solvers always work on standardised columns: --no-scale changes only their penalty.
    """
    exact, dense = SOLVERS[settings.solver].exact, schema.dense
    deviations, centre = schema.deviations[:dense], schema.units.centre
    units = Units(centre, np.where(deviations > 0, deviations, 1))
    if not (settings.scale or exact):
        units = Units(np.zeros(dense), np.ones(dense))
    ceiling = np.full(dense, np.inf)
    if exact and schema.intercept and not (settings.penalised and settings.scale):
        # One wild value drags the mean so far that the other rows lose their digits, and inflates
        # the deviation until their slope passes for zero. Only a scaled penalty makes that moot.
        sums, count = rows.sum(partial(_median_sums, schema))
        medians, spreads = np.pad(sums / count, [(0, 0), (1, len(schema.indicators))])
        units = Units(medians, units.scale)
        if settings.penalised or settings.firth:
            ceiling[spreads > 0] = _WILD * spreads[spreads > 0]
    sizes = np.hypot(deviations, schema.means[:dense] - units.centre)
    return units, (np.minimum(sizes, ceiling) / units.scale) ** 2


def _median_sums(schema: Schema, rows: Rows) -> tuple[Floats, int]:
    """Each number column's median and median distance from it, times the number of rows."""
    if not len(rows):
        return np.zeros((2, len(schema.numbers))), 0
    few = schema.filled(rows.select(np.arange(len(rows)) % (1 + len(rows) // 100) == 0))
    medians = np.sort(few, axis=1)[:, few.shape[1] // 2]
    spreads = np.sort(np.abs(few - medians[:, None]), axis=1)[:, few.shape[1] // 2]
    return np.array([medians, spreads]) * len(rows), len(rows)


def _level_weights(block: Block) -> Floats:
    return block.level_sums(block.weight[None])[0]


def _class_factors(chosen: str | dict[str, float] | None, labels: Labels, totals: Floats) -> Floats:
    """Rescaled so that the total weight, and with it the penalty's strength, stays the same."""
    factors = np.ones(len(totals))
    if isinstance(chosen, dict):
        for name, factor in chosen.items():
            factors[labels.find(name, "--class-weight")] = factor
    elif chosen:
        factors /= np.where(totals > 0, totals, 1)
    return factors * (totals.sum() / (factors @ totals)) if chosen else factors
