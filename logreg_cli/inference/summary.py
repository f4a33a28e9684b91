"""Odds ratios, standard errors and the tests that follow from them."""

import math
from typing import TypedDict

from logreg_cli.inference.importance import Importance, importances
from logreg_cli.metrics.evaluation import Z_95
from logreg_cli.model.model import FittedModel
from logreg_cli.terms.expression import MISSING_LEVEL
from logreg_cli.terms.schema import Coefficient

Estimate = TypedDict(
    "Estimate",
    {
        "term": str,
        "class": str,
        "coefficient": float,
        "odds_ratio": float | None,
        "std_error": float | None,
        "p_value": float | None,
        "ci_low": float | None,
        "ci_high": float | None,
        "odds_ratio_ci_low": float | None,
        "odds_ratio_ci_high": float | None,
        "sd": float | None,
        "coefficient_per_sd": float | None,
        "odds_ratio_per_sd": float | None,
    },
)


class Summary(TypedDict):
    """What `logreg inspect --format json` prints."""

    target: str
    classes: list[str]
    positive_class: str | None
    reference_class: str | None
    reference_levels: dict[str, str]
    left_out: dict[str, str]
    aliased: list[str]
    threshold: float | None
    solver: str
    converged: bool
    rows: int
    weight_kind: str | None
    se: str | None
    l2: float
    l1: float
    firth: bool
    log_likelihood: float
    deviance: float | None
    null_deviance: float | None
    aic: float | None
    lr_statistic: float | None
    lr_df: int | None
    lr_p_value: float | None
    importance: list[Importance]
    terms: list[Estimate]
    warnings: list[str]


def summarise(model: FittedModel) -> Summary:
    schema, fit, labels = model.schema, model.fit, model.schema.labels
    first, errors = labels.classes[0], fit.std_errors or {}
    pinned = not (labels.positive or fit.l1 or fit.l2 or any(model.coefficients[first].values()))
    # Under sampling weights or Firth's correction, the likelihood is no ground for tests.
    tested = bool(errors) and not (fit.firth or fit.robust)
    fitted = sum(map(len, errors.values()))
    freedom = fitted - schema.intercept * (len(labels.classes) - 1)
    statistic = max(0.0, 2 * (fit.log_likelihood - fit.null_log_likelihood))
    return Summary(
        target=labels.column,
        classes=list(labels.classes),
        positive_class=labels.positive,
        reference_class=first if pinned else None,
        reference_levels={
            term.stem: term.reference or MISSING_LEVEL
            for term in schema.categorical
            if isinstance(term.reference, str)
        },
        left_out=schema.columns.left_out,
        aliased=list(fit.aliased),
        threshold=model.threshold if labels.positive else None,
        solver=fit.solver,
        converged=fit.converged,
        rows=fit.rows,
        weight_kind=schema.columns.weight_kind,
        se=None if not errors else "robust" if fit.robust else "model",
        l2=fit.l2,
        l1=fit.l1,
        firth=fit.firth,
        log_likelihood=fit.log_likelihood,
        deviance=-2 * fit.log_likelihood if tested else None,
        null_deviance=-2 * fit.null_log_likelihood if tested else None,
        aic=2 * (fitted - fit.log_likelihood) if tested else None,
        lr_statistic=statistic if tested else None,
        lr_df=freedom if tested else None,
        lr_p_value=chi_square_tail(statistic, freedom) if tested else None,
        importance=importances(model),
        terms=[
            _describe(own, name, weights[own.name], errors.get(name, {}).get(own.name))
            for name, weights in model.coefficients.items()
            if not (pinned and name == first)
            for own in schema.coefficients
        ],
        warnings=([fit.no_std_errors] if fit.no_std_errors else []) + model.caveats,
    )


def _describe(coefficient: Coefficient, name: str, weight: float, error: float | None) -> Estimate:
    low, high = (weight - Z_95 * error, weight + Z_95 * error) if error else (None, None)
    per_deviation = weight * coefficient.deviation if coefficient.effect else None
    return {
        "term": coefficient.name,
        "class": name,
        "coefficient": weight,
        "odds_ratio": _odds(weight),
        "std_error": error,
        "p_value": math.erfc(abs(weight / error) / math.sqrt(2)) if error else None,
        "ci_low": low,
        "ci_high": high,
        "odds_ratio_ci_low": _odds(low),
        "odds_ratio_ci_high": _odds(high),
        "sd": coefficient.deviation if coefficient.effect else None,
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
