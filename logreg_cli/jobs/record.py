"""From a fit to the model that is saved."""

from typing import Any

import numpy as np
from msgspec import UNSET

from logreg_cli.errors import FitError
from logreg_cli.frozen import replace
from logreg_cli.inference.curvature import summarise_loss
from logreg_cli.inference.importance import measure_importance
from logreg_cli.jobs.fit import Fit
from logreg_cli.jobs.problem import start_weights
from logreg_cli.matrix.quadratic import Quadratic
from logreg_cli.metrics.outcomes import Outcomes
from logreg_cli.model.model import FitRecord, FittedModel, by_class
from logreg_cli.objective import Objective
from logreg_cli.options.settings import Settings
from logreg_cli.solvers import SOLVERS
from logreg_cli.solvers.loop import Iterate, Run, minimise
from logreg_cli.terms.formula import parse_terms
from logreg_cli.terms.syntax import is_auto

_ROUNDING = 1e-7  # how far writing the coefficients in the file's units may move a typical score


def make_model(
    fitted: Fit,
    settings: Settings,
    saved_settings: dict[str, Any],
    outcomes: Outcomes,
    resumed: FittedModel | None,
    earlier: Quadratic | None,
) -> FittedModel:
    problem, solution = fitted.problem, fitted.solution
    schema, weights = problem.schema, problem.schema_weights(fitted.matrix)
    at_optimum = SOLVERS[settings.solver].exact and not settings.l1
    model = FittedModel(
        settings.cut,
        by_class(schema, schema.reported(weights)),
        tuple((weights[:, 0] * schema.intercept).tolist()),
        _record(fitted, settings, outcomes, resumed),
        saved_settings,
        schema,
        summarise_loss(solution.point, earlier, schema, problem.units, balanced=at_optimum),
    )
    if (
        schema.is_centred_within
        and (np.abs(model.weights - weights) @ schema.slots.deviations).max() > _ROUNDING
    ):
        raise FitError(
            "The powers or products in --terms cannot be written in the file's units, as a column "
            "lies too far from 0 for its spread. Use a lower degree, or spline in place of poly."
        )
    if model.fit.no_std_errors:
        return model
    from logreg_cli.jobs.uncertainty import with_uncertainty

    return with_uncertainty(model, fitted, settings)


def _record(
    fitted: Fit, settings: Settings, outcomes: Outcomes, resumed: FittedModel | None
) -> FitRecord:
    objective, solution, schema = fitted.objective, fitted.solution, fitted.problem.schema
    design, value = objective.design, solution.point.value
    if settings.firth:  # the determinant depends on the columns' units
        value -= np.log(fitted.problem.units.scale[objective.slots]).sum()
    # For calibrated predictions, the squared error estimates the curvature p (1 - p).
    information = float(outcomes.brier / objective.outputs)
    units = fitted.problem.units
    as_they_are = replace(objective, blocks=fitted.problem.blocks)  # without class weights
    return FitRecord(
        solver=solution.last.method or settings.solver,
        converged=solution.converged,
        iterations=solution.iterations,
        rows=round(outcomes.total) if schema.columns.trials else design.rows,
        l2=objective.l2,
        l1=objective.l1,
        firth=settings.firth,
        objective=float(value),
        log_likelihood=-solution.point.loss,
        null_log_likelihood=-_null_loss(fitted, settings),
        total_weight=design.total_weight + (resumed.fit.total_weight if resumed else 0),
        information=information + (resumed.fit.information if resumed else 0),
        no_std_errors=_why_no_standard_errors(fitted, settings, resumed is not None),
        aliased=tuple(schema.slots.names[slot] for slot in sorted(fitted.collinear)),
        importance=measure_importance(as_they_are, fitted.matrix, schema, units, resumed) or UNSET,
        resumed=resumed is not None or UNSET,
    )


def _null_loss(fitted: Fit, settings: Settings) -> float:
    """With no features: only the intercept and any offset."""
    schema, design = fitted.problem.schema, fitted.objective.design
    totals = design.class_totals
    if not schema.has_offset:
        shares = (
            totals / totals.sum() if schema.intercept else np.full(len(totals), 1 / len(totals))
        )
        return -float(totals[totals > 0] @ np.log(shares[totals > 0]))
    free = (np.arange(schema.shape[1]) < schema.intercept)[None]
    null = Objective(
        fitted.objective.blocks, design, free, np.zeros(schema.shape), np.zeros(free.size)
    )
    start = start_weights(null, schema, replace(settings, solver="newton", init=None))
    return minimise(null, Iterate(null.at(start)), Run("newton", 50, 1e-9)).point.loss


def _why_no_standard_errors(fitted: Fit, settings: Settings, resumed: bool) -> str | None:
    if any(map(is_auto, parse_terms(settings))):
        return (
            "--terms auto chose these terms and their penalties because they suit these rows, so "
            "p-values and intervals would be too hopeful. To test terms, name them beforehand, "
            "or try the chosen ones on other rows."
        )
    if settings.penalised:
        remedy = "train on all rows at once" if resumed else "train"
        remedy += " with --l2 0 and without --l1" if settings.l1 else " with --l2 0"
        return f"Penalised coefficients have no standard errors. To get them, {remedy}."
    if resumed:
        return "A resumed fit has no standard errors. To get them, train on all rows at once."
    if settings.class_weight:
        return "Class weights would falsify standard errors. To get them, train without."
    if fitted.hessian is None:
        return f"{settings.solver} gives no standard errors. To get them, use --solver auto."
    return None
