"""Going on from a saved model with new rows only."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from logreg_cli.errors import DataError, UsageError, quote, quoted
from logreg_cli.jobs.new_data import Tally, tally_notes
from logreg_cli.jobs.problem import Problem, pose, take_census
from logreg_cli.matrix.block import Floats, Ints
from logreg_cli.model.model import Model
from logreg_cli.objective import Objective
from logreg_cli.options.config import overlay
from logreg_cli.options.settings import SOLVER, Settings, convert, flag, in_topics
from logreg_cli.readers.cells import fold
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.table.loader import complete_rows
from logreg_cli.table.rows import Rows
from logreg_cli.terms.learning import with_more_levels
from logreg_cli.terms.schema import MISSING_LEVEL

_LEAST_STIFFNESS = 1e-3  # in rows
_FROZEN = (
    "target", "positive", "features", "ignore", "categorical",
    "intercept", "impute", "fill", "missing_indicator",
)  # fmt: skip


def resumed_settings(model: Model, given: dict[str, Any]) -> dict[str, Any]:
    """The model's own settings, under those that were given now."""
    try:
        earlier = {name: convert(name, value) for name, value in model.saved.settings.items()}
    except UsageError as error:
        raise DataError(f"The model's settings are damaged: {error}") from None
    labels = model.schema.labels
    actual = {"target": labels.column, "positive": labels.positive, "impute": "mean"}
    for name in set(_FROZEN) & set(given):
        same = given[name] == earlier.get(name, getattr(Settings, name))
        if not same and fold(str(given[name])) != fold(str(actual.get(name))):
            raise UsageError(f"--resume keeps the model's columns, so {flag(name)} cannot change.")
    for name in ("l1", "l2", "threshold"):
        if isinstance(given.get(name), str) and given[name] != earlier.get(name):
            raise UsageError(f"--resume cannot tune {flag(name)}. Give a number, or leave it out.")
    if given.get("firth") or given.get("holdout"):
        raise UsageError("--resume cannot be used with --firth or --holdout. Leave that out.")

    if given.get("solver", earlier.get("solver")) != earlier.get("solver"):
        earlier = {name: value for name, value in earlier.items() if name not in in_topics(SOLVER)}
    for name in ("firth", "holdout", "weight", "group", "names"):
        earlier.pop(name, None)
    chosen = {"l2": model.fit.l2, "l1": model.fit.l1, "threshold": model.saved.threshold}
    settings = overlay(earlier, given)
    return (
        settings
        | {k: v for k, v in chosen.items() if isinstance(settings.get(k), str)}
        | ({} if "l2" in given else {"l2": model.fit.l2})
    )


def pose_resumed(
    model: Model, rows: Dataset[Rows], settings: Settings
) -> tuple[Problem, Floats, list[str]]:
    """The new rows' problem, the model's weights in its units, and notices about the rows."""
    old, tally = model.schema, Tally()
    rows = rows.keep(_tally, tally.update)
    if settings.imputation == "drop":
        rows = rows.view(partial(complete_rows, old.plan.numbers))
    census = take_census(rows, old)
    if not census.rows:
        raise DataError("The new data has no labelled rows to go on with.")
    schema, origins = with_more_levels(old, rows, model.fit.total_weight)
    notes = []
    for before, after in zip(old.categories, schema.categories, strict=True):
        if added := [level or MISSING_LEVEL for level in after.levels[len(before.levels) :]]:
            notes.append(f"Column {quote(after.name)}: learned the new levels {quoted(added)}.")
            del tally["unseen", after.name]

    problem = pose(rows, schema, census, settings, consume=True)
    start = schema.convert(model.weights[:, origins], schema.units, problem.units)
    problem = replace(problem, objective=problem.objective.changed(fixed=start))
    if settings.step is None:  # with a step of the user's own, the updates are the textbook's
        objective = _with_spring(model, problem, origins, float(settings.l1))
        problem = replace(problem, objective=objective)
    return problem, start, notes + tally_notes(tally, schema)


def _tally(rows: Rows) -> Tally:
    return rows.tally.copy()


def _with_spring(model: Model, problem: Problem, origins: Ints, l1: float) -> Objective:
    """Adds a stand-in for the old rows' loss, without which a solver would soon forget them.

    It is as stiff as they had made each weight, and at the old weights it pulls as hard as
    they did: just enough to balance the old penalty.
    """
    old, fit, units, objective = model.schema, model.fit, problem.units, problem.objective
    start, total = objective.fixed, objective.design.total_weight
    dense = np.hypot(old.deviations[: old.dense], old.means[: old.dense] - units.centre)
    spread = np.r_[(dense / units.scale) ** 2, old.means[old.dense :]][origins]
    # The floor keeps a weight finite that the old rows say nothing about, such as a new level's.
    stiffness = np.maximum(fit.information * spread, _LEAST_STIFFNESS * total / problem.census.rows)
    # The old rows' pull on a zero weight is unknown, and no small batch could beat all of l1
    # alone. So its hurdle shrinks as the noise in its slope does, and the spring does the rest.
    share = np.sqrt(total / (total + fit.total_weight))
    penalised = objective.penalty_units * (spread > 0)
    pull = penalised * (fit.l2 * penalised * start + (fit.l1 - l1 + l1 * share) * np.sign(start))
    return objective.changed(anchor=(start + pull / stiffness, stiffness), l1_share=share)
