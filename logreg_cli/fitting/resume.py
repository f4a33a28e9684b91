"""Going on from a saved model with new rows only."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from logreg_cli.blocks import Floats
from logreg_cli.config import overlay
from logreg_cli.data.cells import fold
from logreg_cli.data.dataset import Dataset
from logreg_cli.data.loader import complete_rows
from logreg_cli.data.rows import Rows
from logreg_cli.errors import DataError, UsageError
from logreg_cli.fitting.problem import Problem, pose, take_census
from logreg_cli.model import Model
from logreg_cli.settings import SOLVER, Settings, convert, flag, in_topics
from logreg_cli.solvers import SOLVERS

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


def pose_resumed(model: Model, rows: Dataset[Rows], settings: Settings) -> tuple[Problem, Floats]:
    """The new rows' problem, and the model's weights in its units."""
    schema = model.schema
    if settings.imputation == "drop":
        rows = rows.view(partial(complete_rows, schema.plan.numbers))
    census = take_census(rows, schema)
    if not census.rows:
        raise DataError("The new data has no labelled rows to go on with.")
    problem = pose(rows, schema, census, settings, consume=True)
    start = schema.convert(model.weights, schema.units, problem.units)
    objective = problem.objective.changed(fixed=start)
    if SOLVERS[settings.solver].exact:
        # Left alone, an exact solver would find the new rows' own optimum and forget the old
        # ones. They are remembered as a spring, as stiff as they had made each weight.
        spread = np.r_[
            (schema.deviations[: schema.dense] / problem.units.scale) ** 2,
            schema.means[schema.dense :],
        ]
        spread[: schema.intercept] = 1
        stiffness = model.fit.information * spread + model.fit.l2 * objective.penalty_units**2
        share = min(1.0, objective.design.total_weight / model.fit.total_weight)
        # The spring holds the penalty already. A small batch must not add all of it again.
        units = objective.penalty_units * (share if settings.l1 else np.sqrt(share))
        objective = objective.changed(anchor=(start, stiffness + 1e-9), penalty_units=units)
    return replace(problem, objective=objective), start
