"""The `inspect` job: what a model says by itself, and what its training rows add."""

import numpy as np
from msgspec import UNSET

from logreg_cli.errors import UsageError
from logreg_cli.frozen import replace
from logreg_cli.inference.counts import count_people
from logreg_cli.inference.covariance import independent_errors
from logreg_cli.inference.hypotheses import wald_tests
from logreg_cli.inference.margins import average_margins, check_margins
from logreg_cli.inference.summary import Summary, describe_levels, describe_margin, summarise
from logreg_cli.jobs.problem import Problem, pose
from logreg_cli.jobs.training_rows import check_likelihood, read_training_rows, training_settings
from logreg_cli.jobs.uncertainty import PROFILE_WORK, Optimum
from logreg_cli.model.model import FittedModel
from logreg_cli.objective import Point
from logreg_cli.options.config import Job
from logreg_cli.runtime.workspace import open_workspace
from logreg_cli.solvers.linear import Cholesky

_PATIENCE = 30  # times that of `train`, as here the profiles are what was asked for


def run_inspection(model: FittedModel, job: Job | None, margins: bool = False) -> Summary:
    """The job's data must be the training table."""
    if job is None:
        if margins:
            raise UsageError("--margins are averages over the training rows. Give those as DATA.")
        return summarise(model)
    schema, settings = model.schema, training_settings(model, job)
    if margins:
        check_margins(schema)
    if model.fit.resumed:
        raise UsageError(
            "A resumed model has no one table of training rows. Inspect it without DATA, or "
            "train on all rows at once."
        )
    with open_workspace(settings) as workspace:
        learned = read_training_rows(model, job, settings, workspace)
        counts = count_people(schema, learned.rows)
        effects = average_margins(model, learned.rows) if margins else []
        group = model.fit.clusters.column if model.fit.clusters and not model.covariance else None
        problem = pose(learned, replace(settings, group=group), consume=True)
        point = _fitted_point(model, problem)
        check_likelihood(model, job, point.loss)
        if model.fit.std_errors and not (model.fit.robust and model.covariance):
            model = _with_rows(model, problem, point, group, margins)
    result = summarise(model)
    result["levels"], result["filled"] = describe_levels(schema, counts), dict(counts.filled)
    if margins:
        root = independent_errors(schema, model.covariance) if model.covariance else None
        result["margins"] = [describe_margin(own, root) for own in effects]
    return result


def _fitted_point(model: FittedModel, problem: Problem) -> Point:
    schema, free = model.schema, problem.objective.free.copy()
    free[:, np.isin(schema.slots.names, model.fit.aliased)] = False
    weights = schema.convert(model.weights, schema.units, problem.units)
    return replace(problem.objective, free=free, fixed=weights * ~free).at(weights[free])


def _with_rows(
    model: FittedModel, problem: Problem, point: Point, group: str | None, margins: bool
) -> FittedModel:
    """With the best tests that the fit allows, and a covariance if `margins` lack one."""
    fit, objective = model.fit, point.objective
    objective.check_hessian_size(objective.size, "Testing terms", "Raise it, or leave out DATA.")
    inverse = Cholesky(objective.hessian(point.w)).inverse()
    optimum = Optimum(problem, point, inverse)
    covariance, clusters = optimum.covariance(fit.robust, group)
    if not (fit.robust or fit.firth):
        fit = replace(fit, tests=optimum.likelihood_tests(covariance))
    elif not (fit.robust or fit.profiles):
        fit = optimum.profiled(fit, covariance, _PATIENCE * PROFILE_WORK)
    if fit.tests is UNSET:
        fit = replace(fit, tests=wald_tests(covariance, point.w, clusters))
    saved = model.covariance or (covariance.saved() if margins else None)
    return replace(model, fit=fit, covariance=saved)
