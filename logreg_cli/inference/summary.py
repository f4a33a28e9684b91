"""Odds ratios, standard errors and the tests that follow from them."""

import math
from typing import Any

import numpy as np

from logreg_cli.jobs.fit import Fit
from logreg_cli.metrics.measures import Z_95
from logreg_cli.model.file import ByClass, by_class
from logreg_cli.model.model import Model
from logreg_cli.terms.schema import MISSING_LEVEL, Term


def standard_errors(fit: Fit) -> ByClass:
    """From the inverse information, in the file's units. A weight that was not fitted has none."""
    assert fit.information is not None
    schema, units, objective = fit.problem.schema, fit.problem.units, fit.objective
    covariance = fit.information.solve(np.eye(objective.size))
    errors = objective.matrix(np.sqrt(np.diag(covariance)))
    errors[:, : schema.dense] /= units.scale
    if schema.intercept:
        # The file's intercept is the score at zero: a combination of the fitted weights.
        at_zero = np.r_[1, (-units.centre / units.scale)[1:], np.zeros(sum(schema.sizes))]
        outputs = np.nonzero(objective.free)[0]
        for output in np.unique(outputs):
            combination = at_zero[objective.slots] * (outputs == output)
            errors[output, 0] = math.sqrt(combination @ covariance @ combination)
    named = by_class(schema, errors)
    return {name: {t: e for t, e in own.items() if e > 0} for name, own in named.items()}


def inspect(model: Model) -> dict[str, Any]:
    """What `logreg inspect --format json` prints."""
    schema, fit = model.schema, model.fit
    pinned = model.positive_class is None and not any(
        model.saved.coefficients[model.classes[0]].values()
    )
    pinned &= not (fit.l1 or fit.l2)
    terms = [
        _describe(term, name, weights[term.name], (fit.std_errors or {}).get(name, {}))
        for name, weights in model.saved.coefficients.items()
        if not (pinned and name == model.classes[0])
        for term in schema.terms
    ]
    result = {
        "target": schema.labels.column,
        "classes": model.classes,
        "positive_class": model.positive_class,
        "reference_class": model.classes[0] if pinned else None,
        "reference_levels": {
            c.name: c.levels[0] or MISSING_LEVEL for c in schema.categories if c.reference
        },
        "left_out": schema.columns.left_out,
        "aliased": list(fit.aliased),
        "threshold": model.saved.threshold if model.positive_class else None,
        **{
            name: getattr(fit, name)
            for name in ("solver", "converged", "rows", "l2", "l1", "firth")
        },
        "log_likelihood": fit.log_likelihood,
        **dict.fromkeys(
            ("deviance", "null_deviance", "aic", "lr_statistic", "lr_df", "lr_p_value")
        ),
        "terms": terms,
        "warnings": [fit.no_std_errors] if fit.no_std_errors else [],
    }
    if fit.std_errors and not fit.firth:
        fitted = sum(map(len, fit.std_errors.values()))
        freedom = fitted - schema.intercept * (len(model.classes) - 1)
        statistic = max(0.0, 2 * (fit.log_likelihood - fit.null_log_likelihood))
        result |= {
            "deviance": -2 * fit.log_likelihood,
            "null_deviance": -2 * fit.null_log_likelihood,
            "aic": 2 * (fitted - fit.log_likelihood),
            "lr_statistic": statistic,
            "lr_df": freedom,
            "lr_p_value": chi_square_tail(statistic, freedom),
        }
    return result


def _describe(term: Term, name: str, weight: float, errors: dict[str, float]) -> dict[str, Any]:
    error = errors.get(term.name)
    low, high = (weight - Z_95 * error, weight + Z_95 * error) if error else (None, None)
    per_deviation = weight * term.deviation if term.column else None
    return {
        "term": term.name,
        "class": name,
        "coefficient": weight,
        "odds_ratio": _odds(weight),
        "std_error": error,
        "p_value": math.erfc(abs(weight / error) / math.sqrt(2)) if error else None,
        "ci_low": low,
        "ci_high": high,
        "odds_ratio_ci_low": _odds(low),
        "odds_ratio_ci_high": _odds(high),
        "sd": term.deviation if term.column else None,
        "coefficient_per_sd": per_deviation,
        "odds_ratio_per_sd": _odds(per_deviation),
    }


def _odds(weight: float | None) -> float | None:
    return None if weight is None or weight > 700 else math.exp(weight)


def chi_square_tail(statistic: float, freedom: int) -> float:
    """P(X > statistic), by the finite series that whole degrees of freedom allow."""
    if statistic <= 0 or freedom <= 0:
        return 1.0
    half = statistic / 2
    powers = (freedom % 2 / 2 + i for i in range(freedom // 2))
    series = sum(math.exp(p * math.log(half) - half - math.lgamma(p + 1)) for p in powers)
    return min(1.0, series + (math.erfc(math.sqrt(half)) if freedom % 2 else 0))
