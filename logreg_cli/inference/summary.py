"""Odds ratios, standard errors and the tests that follow from them."""

import math
from typing import TYPE_CHECKING, Literal, NotRequired, TypedDict

from logreg_cli.inference.counts import Counts, filled_columns
from logreg_cli.inference.importance import Importance, importances
from logreg_cli.inference.notices import about_absences, about_errors, about_old_errors
from logreg_cli.matrix import Floats
from logreg_cli.metrics.evaluation import Z_95
from logreg_cli.model.model import FitRecord, FittedModel, Method, ProfileInterval, TermTest
from logreg_cli.table.weights import COUNTS
from logreg_cli.terms.expression import MISSING_LEVEL
from logreg_cli.terms.schema import Coefficient, Schema

if TYPE_CHECKING:
    from logreg_cli.inference.margins import Margin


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
MarginalEffect = TypedDict(
    "MarginalEffect",
    {
        "term": str,
        "class": str,
        "kind": Literal["slope", "change"],
        "effect": float,
        "std_error": float | None,
        "p_value": float | None,
        "ci_low": float | None,
        "ci_high": float | None,
    },
)


class Test(TypedDict):
    term: str
    df: int
    chi_square: float | None
    p_value: float | None
    method: Method


class LevelCount(TypedDict):
    term: str
    rows: int
    events: int | None  # of the positive class
    by_class: dict[str, int]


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
    people: int
    filled: dict[str, int | None]
    se: Literal["model", "robust", "clustered"] | None
    group: str | None
    clusters: int | None
    intervals: Literal["wald", "profile"] | None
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
    tests: list[Test]
    levels: NotRequired[list[LevelCount]]
    margins: NotRequired[list[MarginalEffect]]
    warnings: list[str]


def summarise(model: FittedModel) -> Summary:
    schema, fit, labels = model.schema, model.fit, model.schema.labels
    first, errors = labels.classes[0], fit.std_errors or {}
    pinned = not (labels.positive or fit.l1 or fit.l2 or any(model.coefficients[first].values()))
    # Under sampling weights or Firth's correction, the likelihood is no ground for tests.
    tested = bool(errors) and not (fit.firth or fit.robust)
    fitted = sum(map(len, errors.values()))
    freedom = fitted - schema.intercept * (len(labels.classes) - 1)
    counted = schema.columns.weight_kind == COUNTS
    gappy, used = [n for n in schema.numbers if n.missing], filled_columns(schema.terms)
    profiles = fit.profiles or {}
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
        people=round(fit.total_weight) if counted and not fit.resumed else fit.rows,
        # The schema counts the file's rows, which says little where each is many people.
        filled={n.name: None if counted else n.missing for n in gappy if n.name in used},
        se=_kind_of_errors(fit),
        group=fit.clusters.column if fit.clusters else None,
        clusters=fit.clusters.count if fit.clusters else None,
        intervals="profile" if profiles else "wald" if errors else None,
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
            _describe(
                own,
                name,
                weights[own.name],
                errors.get(name, {}).get(own.name),
                profiles.get(own.name),
            )
            for name, weights in model.coefficients.items()
            if not (pinned and name == first)
            for own in schema.coefficients
        ],
        tests=[_describe_test(test) for test in fit.tests or ()],
        warnings=[
            *about_absences(fit),
            *about_old_errors(model),
            *about_errors(model),
            *model.caveats,
        ],
    )


def _kind_of_errors(fit: FitRecord) -> Literal["model", "robust", "clustered"] | None:
    if not fit.std_errors:
        return None
    return "clustered" if fit.clusters else "robust" if fit.robust else "model"


def _describe_test(test: TermTest) -> Test:
    statistic = test.chi_square
    p = None if statistic is None else chi_square_tail(statistic, test.df)
    return Test(term=test.term, df=test.df, chi_square=statistic, p_value=p, method=test.method)


def describe_levels(schema: Schema, counts: Counts) -> list[LevelCount]:
    labels = schema.labels
    return [
        LevelCount(
            term=name,
            rows=sum(people),
            events=people[1] if labels.positive else None,
            by_class={
                c: people[code] for c, code in zip(labels.classes, labels.codes, strict=True)
            },
        )
        for name, people in counts.levels.items()
    ]


def describe_margin(margin: "Margin", root: Floats | None) -> MarginalEffect:
    error = None if root is None else margin.std_error(root)
    low, high, p = _wald(margin.effect, error)
    return {
        "term": margin.term,
        "class": margin.of_class,
        "kind": "slope" if margin.is_slope else "change",
        "effect": margin.effect,
        "std_error": error,
        "p_value": p,
        "ci_low": low,
        "ci_high": high,
    }


def _wald(
    value: float, error: float | None
) -> tuple[float, float, float] | tuple[None, None, None]:
    """The 95% interval's ends, and the p-value."""
    if not error:
        return None, None, None
    return value - Z_95 * error, value + Z_95 * error, math.erfc(abs(value / error) / math.sqrt(2))


def _describe(
    coefficient: Coefficient,
    name: str,
    weight: float,
    error: float | None,
    profile: ProfileInterval | None,
) -> Estimate:
    low, high, p = _wald(weight, error)
    if profile:
        low, high, p = profile.low, profile.high, chi_square_tail(profile.chi_square, 1)
    per_deviation = weight * coefficient.deviation if coefficient.effect else None
    return {
        "term": coefficient.name,
        "class": name,
        "coefficient": weight,
        "odds_ratio": odds_ratio(weight),
        "std_error": error,
        "p_value": p,
        "ci_low": low,
        "ci_high": high,
        "odds_ratio_ci_low": odds_ratio(low),
        "odds_ratio_ci_high": odds_ratio(high),
        "sd": coefficient.deviation if coefficient.effect else None,
        "coefficient_per_sd": per_deviation,
        "odds_ratio_per_sd": odds_ratio(per_deviation),
    }


def odds_ratio(weight: float | None) -> float | None:
    return None if weight is None or weight > 700 else math.exp(weight)


def chi_square_tail(statistic: float, freedom: int) -> float:
    """P(X > statistic), by the finite series that whole degrees of freedom allow."""
    if statistic <= 0 or freedom <= 0:
        return 1.0
    half = statistic / 2
    powers = (freedom % 2 / 2 + i for i in range(freedom // 2))
    series = sum(math.exp(p * math.log(half) - half - math.lgamma(p + 1)) for p in powers)
    return min(1.0, series + (math.erfc(math.sqrt(half)) if freedom % 2 else 0))
