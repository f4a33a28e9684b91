"""The `train` job: load, split, tune, fit, measure, and say what happened."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from logreg_cli.errors import UsageError, count
from logreg_cli.inference.summary import standard_errors
from logreg_cli.jobs import findings
from logreg_cli.jobs.fit import Fit, fit, solver_settings
from logreg_cli.jobs.new_data import load_new, tally_notes
from logreg_cli.jobs.problem import Problem, learn, pose, take_census
from logreg_cli.jobs.resume import pose_resumed, resumed_settings
from logreg_cli.jobs.tuning import tuned
from logreg_cli.metrics.measures import Evaluation
from logreg_cli.metrics.outcomes import Outcomes
from logreg_cli.model.file import FitRecord, Saved, by_class, uncentred
from logreg_cli.model.model import Model, Snapshot, Training
from logreg_cli.options.config import Job, as_tables
from logreg_cli.options.settings import LAYOUT, RESOURCES, Settings, in_topics
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.runtime.workspace import Workspace, open_workspace
from logreg_cli.table.loader import load_table
from logreg_cli.table.rows import Rows
from logreg_cli.table.splits import holdout

# These say how and where the rows were read, so the model must not depend on them.
_UNSAVED = {*in_topics(LAYOUT, RESOURCES), "test", "folds", "runs"}


def run_training(job: Job, resume: Model | None = None, record: bool = False) -> Model:
    """With `record`, the model's `training.history` holds the weights along the way."""
    given = job.given if resume is None else resumed_settings(resume, job.given)
    settings, *others = solver_settings(Settings(**given))
    if others:
        raise UsageError("train takes one --solver. To compare several, use multitest.")
    history: list[Snapshot] = []
    with open_workspace(settings) as workspace:
        held_out, start = None, None
        if resume is None:
            name, problem, settings, held_out, notes = _pose_fresh(job, settings, workspace)
        else:
            rows, notes = load_new(job.data, resume.schema, settings, workspace, labelled=True)
            problem, start, found = pose_resumed(resume, rows, settings)
            name, notes = job.name, notes + found
        fitted = fit(problem, settings, start, history if record else None)

        schema, weights = problem.schema, problem.file_weights(fitted.matrix)
        threshold = 0.5 if settings.threshold is None else float(settings.threshold)
        limit = settings.budget.exact_scores(len(problem.blocks))
        outcomes = problem.blocks.sum(
            partial(Outcomes.of, fitted.matrix, threshold, exact_limit=limit)
        )
        saved = Saved(
            threshold,
            by_class(schema, uncentred(schema, weights)),
            tuple((weights[:, 0] * schema.intercept).tolist()),
            _record(fitted, settings, outcomes, resume),
            {key: _plain(given[key]) for key in sorted(given.keys() - _UNSAVED)},
            schema,
        )
        model, on_training = Model(saved), Evaluation(outcomes, schema.labels)
        notes += findings.about_fit(fitted, settings) + on_training["warnings"]

        on_test, test_notes = None, list[str]()
        if settings.test is not None:
            tables = as_tables(settings.test)
            held_out, test_notes = load_new(tables, schema, settings, workspace, labelled=True)
        if held_out is not None:
            outcomes = model.scorer().outcomes(held_out, settings.budget)
            on_test = Evaluation(
                outcomes, schema.labels, test_notes + tally_notes(outcomes.tally, schema)
            )
            notes += [f"Test rows: {note}" for note in on_test["warnings"]]
    return Model(saved, Training(name, on_training, on_test, notes, history))


def _pose_fresh(
    job: Job, settings: Settings, workspace: Workspace
) -> tuple[str, Problem, Settings, Dataset[Rows] | None, list[str]]:
    table, held_out = load_table(job.data, settings, workspace), None
    if settings.holdout:
        table, held_out = holdout(table, settings.holdout, settings.seed)
    settings = tuned(table, settings)
    rows, schema, census = learn(table, settings)
    notes = list(table.notes)
    if rows is not table.rows:
        dropped = take_census(table.rows, schema).rows - census.rows
        notes.append(f"Dropped {count(dropped, 'row')} with a missing number (--impute drop).")
    notes += findings.separation_unchecked_by(settings, rows, schema, census)
    problem = pose(rows, schema, census, settings, consume=held_out is None)
    return table.name, problem, settings, held_out, notes


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


def _record(
    fitted: Fit, settings: Settings, outcomes: Outcomes, earlier: Model | None
) -> FitRecord:
    objective, solution, schema = fitted.objective, fitted.solution, fitted.problem.schema
    totals, total = objective.design.class_weights, objective.design.total_weight
    shares = totals / total if schema.intercept else np.full(len(totals), 1 / len(totals))
    value = solution.point.value
    if settings.firth:  # the determinant depends on the columns' units
        value -= np.log(
            fitted.problem.units.scale[objective.slots[objective.slots < schema.dense]]
        ).sum()
    why_not = findings.why_no_standard_errors(fitted, settings, resumed=earlier is not None)
    record = FitRecord(
        solver=solution.method,
        converged=solution.converged,
        iterations=solution.iterations,
        rows=objective.design.rows,
        l2=objective.l2,
        l1=objective.l1,
        firth=settings.firth,
        objective=float(value),
        log_likelihood=-solution.point.loss,
        null_log_likelihood=float(totals[totals > 0] @ np.log(shares[totals > 0])),
        total_weight=total,
        # For calibrated predictions, the squared error estimates the curvature p (1 - p).
        information=float(outcomes.brier / objective.outputs),
        std_errors=None if why_not else standard_errors(fitted),
        no_std_errors=why_not,
        aliased=tuple(term.name for term in schema.terms if term.slot in fitted.collinear),
    )
    if earlier is None:
        return record
    information = record.information + earlier.fit.information
    return replace(record, total_weight=total + earlier.fit.total_weight, information=information)
