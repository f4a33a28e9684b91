"""All that a fit with standard errors keeps of how sure it is."""

from functools import partial

import numpy as np
from msgspec import UNSET

from logreg_cli import limits
from logreg_cli.errors import DataError, quote
from logreg_cli.frozen import Frozen, replace
from logreg_cli.inference import sandwich
from logreg_cli.inference.covariance import Covariance
from logreg_cli.inference.hypotheses import hypotheses, wald_tests
from logreg_cli.jobs.fit import Fit
from logreg_cli.jobs.problem import Problem, cluster_column
from logreg_cli.matrix import Floats, links
from logreg_cli.matrix.block import Block
from logreg_cli.model.model import Clusters, FitRecord, FittedModel, TermTest, by_class
from logreg_cli.objective import FirthObjective, Point
from logreg_cli.options.settings import Settings
from logreg_cli.table.weights import COUNTS, SAMPLING

# Rows times coefficients times the cost of one of Firth's gradients: a few seconds of profiling.
PROFILE_WORK = 1e10
_BLOCK_ROWS = 100  # a block costs at least as much as these, and a cluster does not join small ones
_ALONE = 0.99  # the leverage of a row that has a coefficient to itself


class Optimum(Frozen, frozen=True):
    """An unpenalised fit with its rows at hand."""

    problem: Problem
    point: Point
    inverse: Floats  # of the Hessian

    def covariance(self, robust: bool, group: str | None) -> tuple[Covariance, Clusters | None]:
        objective, schema, w = self.point.objective, self.problem.schema, self.point.w
        matrix, clusters = self.inverse, None
        if group:
            keys = sandwich.cluster_keys(objective)
            if len(keys) < 2:
                raise DataError(
                    f"Column {quote(group)} has one group, and clustered errors need several. "
                    "Choose another --group, or pass --se model."
                )
            lone = tuple(schema.slots.names[slot] for slot in sandwich.lone_levels(objective))
            clusters = Clusters(group, len(keys), lone)
            matrix = matrix @ sandwich.by_cluster(objective, w, keys) @ matrix
        elif robust:
            counted = schema.columns.weight_kind == COUNTS
            matrix = matrix @ sandwich.by_person(objective, w, counted) @ matrix
        return Covariance(schema, self.problem.units, objective.free, matrix), clusters

    def likelihood_tests(self, covariance: Covariance) -> tuple[TermTest, ...]:
        from logreg_cli.inference.likelihood import likelihood_ratio_tests

        tested = hypotheses(covariance.schema, covariance.free)
        return tuple(likelihood_ratio_tests(self.point, self.inverse, covariance.reporting, tested))

    def profiled(self, fit: FitRecord, covariance: Covariance, most_work: float) -> FitRecord:
        """With the intervals and tests of Firth's likelihood, unless they would take too long."""
        from logreg_cli.inference.likelihood import profiles

        objective = self.point.objective
        assert isinstance(objective, FirthObjective)
        most_rows = most_work / (objective.size * (objective.size + 20) ** 2)
        if objective.design.rows > most_rows:
            return fit
        objective = objective.written_out()
        if _BLOCK_ROWS * len(objective.blocks) > max(_BLOCK_ROWS, most_rows):
            return fit
        names = [covariance.schema.slots.names[slot] for slot in self.point.objective.slots]
        quick = replace(self, point=objective.at(self.point.w))
        found = profiles(quick.point, self.inverse, covariance.reporting)
        by_name = dict(zip(names, found, strict=True))
        return replace(fit, profiles=by_name, tests=quick.likelihood_tests(covariance))


def with_uncertainty(model: FittedModel, fitted: Fit, settings: Settings) -> FittedModel:
    assert fitted.hessian is not None
    schema, point = model.schema, fitted.solution.point
    optimum = Optimum(fitted.problem, point, fitted.hessian.inverse())
    group, sampled = cluster_column(schema, settings), schema.columns.weight_kind == SAMPLING
    robust = bool(group) or (settings.se == "robust" if settings.se else sampled)
    covariance, clusters = optimum.covariance(robust, group)
    errors = by_class(schema, covariance.standard_errors())
    fit = replace(
        model.fit,
        std_errors={c: {name: e for name, e in own.items() if e > 0} for c, own in errors.items()},
        robust=robust,
        clusters=clusters or UNSET,
        tests=wald_tests(covariance, point.w, clusters),
    )
    if fit.firth and not robust:
        fit = optimum.profiled(fit, covariance, PROFILE_WORK)
    if reason := _why_not_saved(optimum, fit.firth):
        return replace(model, fit=fit, no_covariance=reason)
    return replace(model, fit=fit, covariance=covariance.saved())


def _why_not_saved(optimum: Optimum, firth: bool) -> str | None:
    objective = optimum.point.objective
    if objective.size > limits.CORRELATED_WEIGHTS:
        return (
            f"A model keeps the covariance of at most {limits.CORRELATED_WEIGHTS:,} coefficients, "
            f"and this one has {objective.size:,}. Pool rare levels (--min-count), or use fewer "
            "columns."
        )
    if firth:  # without the correction, such a row is a case of separation
        inverse = np.zeros((objective.free.size,) * 2)
        inverse[np.ix_(objective.slots, objective.slots)] = optimum.inverse
        counted = optimum.problem.schema.columns.weight_kind == COUNTS
        if objective.sum(partial(_rows_alone, objective.matrix(optimum.point.w), inverse, counted)):
            return (
                "One training row has a coefficient to itself, so the covariance would disclose "
                "that row and was not kept. Pool rare levels (--min-count), or leave it out."
            )
    return None


def _rows_alone(weights: Floats, inverse: Floats, counted: bool, block: Block) -> int:
    leverages = links.variances(block.scores(weights))[0] * block.quadratic_forms(inverse)
    return int(np.count_nonzero((leverages if counted else leverages * block.weight) > _ALONE))
