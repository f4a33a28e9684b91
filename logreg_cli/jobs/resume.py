"""Going on from a saved model with new rows only."""

from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from logreg_cli import limits
from logreg_cli.errors import DataError, UsageError, quote, quoted
from logreg_cli.frozen import replace
from logreg_cli.inference.curvature import earlier_loss
from logreg_cli.jobs.new_data import NewData, open_new
from logreg_cli.jobs.oddities import Oddities
from logreg_cli.jobs.preparation import Learned, complete_rows, take_census
from logreg_cli.jobs.problem import Problem, pose
from logreg_cli.matrix import Floats
from logreg_cli.matrix.quadratic import Quadratic, Substitution
from logreg_cli.model.model import FittedModel
from logreg_cli.options.config import Job, overlay
from logreg_cli.options.settings import (
    DECLARATIONS,
    FRESH,
    FROZEN,
    SOLVER,
    Settings,
    convert,
    flag,
    in_topics,
)
from logreg_cli.readers.cells import BOOLEAN, NUMBER, Notation, fold, read_number
from logreg_cli.readers.piece import Plan
from logreg_cli.runtime.workspace import Workspace
from logreg_cli.table.kinds import CATEGORY, CONSTANT, EMPTY
from logreg_cli.table.levels import RARE
from logreg_cli.table.names import Names
from logreg_cli.table.notation import to_save
from logreg_cli.table.survey import Surveyor, Wishes
from logreg_cli.table.weights import SAMPLING, with_mean_one
from logreg_cli.terms.extension import Dormant, earlier_row, extend_schema
from logreg_cli.terms.histograms import extend_profile
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.words import Words

_TUNED = ("l1", "l2", "threshold")
_LEAST_CURVATURE = 1e-3  # in rows. It keeps a weight finite that no row so far says much about


class Resumed(NamedTuple):
    problem: Problem
    start: Floats  # the model's weights, in the problem's units
    earlier: Quadratic  # the loss of its rows, likewise
    notes: list[str]


def resumed_settings(model: FittedModel, given: dict[str, Any]) -> dict[str, Any]:
    """The model's own settings, under those that were given now."""
    try:
        earlier = {name: convert(name, value) for name, value in model.settings.items()}
    except UsageError as error:
        raise DataError(f"The model's settings are damaged: {error}") from None
    _refuse_changes(model, earlier, given)
    dropped = {name for name, declared in DECLARATIONS.items() if declared.on_resume == FRESH}
    if given.get("solver", earlier.get("solver")) != earlier.get("solver"):
        dropped.update(in_topics(SOLVER))
    settings = overlay({k: v for k, v in earlier.items() if k not in dropped}, given)
    chosen = {"l2": model.fit.l2, "l1": model.fit.l1, "threshold": model.threshold}
    settings |= {name: v for name, v in chosen.items() if isinstance(settings.get(name), str)}
    return settings if "l2" in given else settings | {"l2": model.fit.l2}


def kept_goals(model: FittedModel, given: dict[str, Any]) -> dict[str, str]:
    """Such as `auto`. They stay in the settings, so that the config that has them still fits."""
    goals = {name: model.settings.get(name) for name in _TUNED}
    return {n: own for n, own in goals.items() if isinstance(own, str) and given.get(n, own) == own}


def _refuse_changes(model: FittedModel, earlier: dict[str, Any], given: dict[str, Any]) -> None:
    labels, imputation = model.schema.labels, Settings(fill=earlier.get("fill")).imputation
    defaults = {
        "target": labels.column,
        "positive": labels.positive,
        "impute": earlier.get("impute", imputation),
    }
    for name, value in given.items():
        same = value == earlier.get(name, getattr(Settings, name))
        same = same or (name in defaults and fold(str(value)) == fold(str(defaults[name])))
        if DECLARATIONS[name].on_resume == FROZEN and not same:
            raise UsageError(f"--resume keeps the model's columns, so {flag(name)} cannot change.")
    for name in _TUNED:
        if isinstance(given.get(name), str) and given[name] != earlier.get(name):
            raise UsageError(f"--resume cannot tune {flag(name)}. Give a number, or leave it out.")
    if unusable := [name for name in ("firth", "holdout") if given.get(name)]:
        raise UsageError(f"--resume cannot be used with {flag(unusable[0])}. Leave that out.")


def pose_resumed(model: FittedModel, job: Job, settings: Settings, workspace: Workspace) -> Resumed:
    old = model.schema
    idle = [name for name, why in old.columns.left_out.items() if why in (CONSTANT, EMPTY)]
    # What a constant column held is not known for a term of --terms, or in format 1.
    known = [n for n in idle if n in old.columns.constants or old.columns.left_out[n] == EMPTY]
    unwatched = replace(old, profile=None)  # these rows are to move the profile
    data = open_new(job.data, unwatched, settings, workspace, labelled=True, optional=known)
    data, dormant = _with_dormant_columns(data, [name for name in known if data.shards.has(name)])
    blocks, notes = data.read()
    found: list[Oddities] = []
    every_row = blocks.keep(attrgetter("oddities"), found.append).view(attrgetter("rows"))
    oddities = sum(found, Oddities())
    kind = data.weight_kind(oddities)
    rows = every_row = with_mean_one(every_row) if kind == SAMPLING else every_row
    if settings.imputation == "drop":
        rows = rows.view(partial(complete_rows, old))
        rows = with_mean_one(rows) if kind == SAMPLING else rows
    census = take_census(rows, old)
    if not census.rows:
        raise DataError("The new data has no labelled rows to go on with.")

    columns = replace(old.columns, na=data.tokens, ids=_ids(data))
    if data.plan.weight:
        columns = replace(columns, weight=data.plan.weight, weight_kind=kind)
    schema = extend_schema(
        replace(old, columns=columns), rows, dormant, model.fit.total_weight, settings
    )
    profile = extend_profile(old, schema, every_row, earlier_row(old, schema))
    schema = replace(schema, profile=profile)
    oddities.unseen.clear()  # they are levels now
    oddities.skipped = 0
    notes += _about_changes(old, schema, [name for name in idle if name not in known])
    notes += data.remarks(oddities, model.fit.rows)
    problem = pose(Learned(rows, schema, census), settings, consume=True, resumed=True)
    earlier = _carried_over(model, problem)
    prior = earlier if settings.step is None else None  # a given step makes the textbook's updates
    objective = replace(problem.objective, fixed=earlier.centre, prior=prior)
    return Resumed(replace(problem, objective=objective), earlier.centre, earlier, notes)


def _ids(data: NewData) -> tuple[str, ...]:
    schema, given = data.schema, data.settings.id
    names = Names(list(dict.fromkeys([*schema.columns.names, *data.names.names])), data.names.table)
    return tuple(dict.fromkeys(names.choose("id", given))) if given else schema.columns.ids


def _with_dormant_columns(data: NewData, names: list[str]) -> tuple[NewData, Dormant]:
    """Find out what the columns that were constant or empty hold now, and plan to read them."""
    if not names:
        return data, Dormant({}, {})
    columns, settings = data.schema.columns, data.settings
    as_typed = set(Names(columns.names, "the model").choose("categorical", settings.categorical))
    words = {n for n, value in columns.constants.items() if read_number(value) is None}
    certain = {name: CATEGORY for name in names if name in as_typed or name in words}
    wishes = Wishes(certain, (), as_typed, settings.min_count)
    written = dict(zip(names, names, strict=True))
    found = Surveyor(
        data.names.table, data.shards, Plan(na=data.plan.na), None, written, wishes
    ).read()
    numbers: dict[str, Notation] = {
        name: to_save(plan.notation(name) for plan in found.plans)
        for name, kind in found.kind_of.items()
        if kind in (NUMBER, BOOLEAN)
    }
    categories = {
        name: name in as_typed for name, kind in found.kind_of.items() if kind == CATEGORY
    }
    plan = replace(
        data.plan,
        numbers=tuple(dict.fromkeys([*data.plan.numbers, *numbers])),
        texts=(*data.plan.texts, *categories),
        notations={**data.plan.notations, **numbers},
    )
    return replace(data, plan=plan), Dormant(numbers, categories)


def _about_changes(old: Schema, new: Schema, lost: list[str]) -> list[str]:
    notes, before = [], {term.label: term.level_names for term in old.categorical}
    for term in new.categorical:
        if added := term.label in before and term.level_names[len(before[term.label]) - 1 : -1]:
            notes.append(f"Column {quote(term.stem)}: learned the new levels {quoted(added)}.")
    if revived := [name for name in old.columns.left_out if name not in new.columns.left_out]:
        notes.append(f"Learned {quoted(revived)}, which had been constant or empty.")
    if texts := [term.label for term in new.terms if isinstance(term, Words)]:
        notes.append(
            f"--resume keeps the vocabulary of {quoted(texts)}, so new words count as {RARE}. "
            "To learn them, train anew."
        )
    if lost:
        notes.append(
            f"{quoted(lost)} was constant at first, and stays out. To learn it, train anew."
        )
    if new.dense * new.shape[0] > limits.CORRELATED_WEIGHTS:
        notes.append(
            f"Past {limits.CORRELATED_WEIGHTS:,} weights of number columns, a model keeps no "
            "correlations. If its columns are strongly correlated, train on all rows at once."
        )
    return notes


def _carried_over(model: FittedModel, problem: Problem) -> Quadratic:
    """The earlier rows' loss as a function of the new problem's weights. Slots go by name."""
    old, new, units = model.schema, problem.schema, problem.units
    position = {name: slot for slot, name in enumerate(old.slots.names)}
    origins = np.array([position.get(name, -1) for name in new.slots.names])
    inherited = origins >= 0
    weights = np.where(inherited, model.weights[:, origins], 0)
    for span in new.one_hot:  # a new level starts where it was while it was unseen
        weights[:, span] += np.where(inherited[span], 0, weights[:, span.stop - 1 : span.stop])

    change = new.substitution(units, new.standard_units)
    # In the earlier rows, a new slot had one value, and so acted as part of the intercept.
    (held,) = new.encode(earlier_row(old, new), units).sums(np.ones((1, 1)))
    shifts = np.where(inherited, change.shifts, held * new.intercept)
    change = Substitution(np.maximum(origins, 0), change.factors * inherited, shifts)
    loss = earlier_loss(model).substituted(change, new.convert(weights, new.units, units))
    design = problem.objective.design
    return replace(
        loss, diagonal=loss.diagonal + _LEAST_CURVATURE * design.total_weight / design.rows
    )
