"""The report of `inspect`."""

import math
import sys
from collections.abc import Callable

from logreg_cli.inference.summary import Estimate, Summary
from logreg_cli.model.model import FittedModel
from logreg_cli.reports.importance import importance_grid, is_read_by_term
from logreg_cli.reports.page import Facts, Grid, Heading, Page, figure, significant
from logreg_cli.reports.wording import (
    column_weight_facts,
    describe_fit,
    describe_target,
    left_out_facts,
)

_LARGE, _TOP = 200, 20  # coefficients of one class
_MORE = "For more, use --top N."


def inspection_page(model: FittedModel, result: Summary, top: int | None = None) -> Page:
    facts = [("Fit", describe_fit(model)), *column_weight_facts(model.schema.columns)]
    if result["se"] == "robust":
        facts.append(("Errors", "robust (sandwich), as the weights are sampling weights"))
    if result["aic"] is not None:
        test = f"{figure(result['lr_statistic'], 2)} on {result['lr_df']:,} degrees of freedom"
        deviances = [
            figure(v, 2) for v in (result["deviance"], result["null_deviance"], result["aic"])
        ]
        facts.append(("Deviance", "{}, against {} with no features; AIC {}".format(*deviances)))
        facts.append(("LR test", f"{test}; p-value {_p_value(result['lr_p_value'])}"))
    references = [f"{column}={level}" for column, level in result["reference_levels"].items()]
    if result["reference_class"] is not None:
        references.insert(0, f"the class {result['reference_class']}")
    facts += [("Reference", ", ".join(references))] if references else []
    if model.schema.categorical and not result["reference_levels"]:
        facts.append(("Levels", "no reference: to compare two levels, divide their odds ratios"))
    offsets = [term.label for term in model.schema.terms if not term.slots.names]
    facts += [("Offset", f"{' + '.join(offsets)}, with the weight 1")] if offsets else []
    facts += [("Collinear", ", ".join(result["aliased"]))] if result["aliased"] else []
    facts += left_out_facts(result["left_out"], width=sys.maxsize)

    by_class: dict[str, list[Estimate]] = {}
    for term in result["terms"]:
        by_class.setdefault(term["class"], []).append(term)
    heading = Heading(f"{describe_target(model)}, from {result['rows']:,} rows")
    tested = model.fit.std_errors is not None
    schema, grids = model.schema, []
    if top is None and (schema.penalties or len(schema.free) > _LARGE):
        top = _TOP
    if top or is_read_by_term(schema):
        ranked = result["importance"]
        grids.append(importance_grid(model, ranked, top or len(ranked), _MORE))
    for name, terms in by_class.items():
        shown, caption = terms, ""
        if top and len(terms) > top:
            shown = sorted(terms, key=lambda term: -abs(term["coefficient_per_sd"] or 0))[:top]
            caption = f"The {top:,} strongest of {len(terms):,} weights, per SD. {_MORE}"
        title = "term" if schema.labels.positive else f"class {name}"
        grids.append(_terms_grid(title, shown, tested, caption))
    return [heading, Facts(facts), *grids]


def _terms_grid(title: str, terms: list[Estimate], tested: bool, caption: str) -> Grid:
    columns: dict[str, Callable[[Estimate], str]] = {
        title: lambda term: term["term"],
        "weight": lambda term: significant(term["coefficient"]),
    }
    if tested:
        columns["std. error"] = lambda term: significant(term["std_error"], 3)
        columns["p"] = lambda term: _p_value(term["p_value"])
    else:
        columns["weight per SD"] = lambda term: significant(term["coefficient_per_sd"], 3)
    columns["odds ratio"] = lambda term: _odds(term["odds_ratio"])
    if tested:
        columns["95% interval"] = _interval
    columns["OR per SD"] = lambda term: _odds(term["odds_ratio_per_sd"])
    rows = [[cell(term) for cell in columns.values()] for term in terms]
    return Grid(list(columns), rows, caption)


def _interval(term: Estimate) -> str:
    ends = map(_odds, (term["odds_ratio_ci_low"], term["odds_ratio_ci_high"]))
    return " to ".join(ends) if term["std_error"] else "-"


def _odds(ratio: float | None) -> str:
    """The effect is the distance from 1, which is tiny for a column in small units."""
    if ratio is None or not 1e-9 < abs(ratio - 1) < 0.1:
        return significant(ratio, 3)
    return figure(ratio, 1 - math.floor(math.log10(abs(ratio - 1))))


def _p_value(p: float | None) -> str:
    return "<1e-300" if p is not None and p < 1e-300 else significant(p, 2)
