"""The report of `inspect`."""

import sys

from logreg_cli.errors import listing
from logreg_cli.inference.summary import MarginalEffect, Summary
from logreg_cli.model.model import FittedModel
from logreg_cli.reports import paper
from logreg_cli.reports.coefficients import Coefficients, Line, read_per_sd, strongest
from logreg_cli.reports.importance import importance_grid, is_read_by_term
from logreg_cli.reports.page import Facts, Grid, Heading, Page, figure
from logreg_cli.reports.wording import (
    column_weight_facts,
    describe_fit,
    describe_target,
    left_out_facts,
)
from logreg_cli.table.weights import SAMPLING

_LARGE, _TOP = 200, 20  # coefficients of one class
_MORE = "For more, use --top N."
_MARGINS = "Average marginal effects on the probability: per unit, or from the reference."


def inspection_page(model: FittedModel, result: Summary, top: int | None = None) -> Page:
    schema, table = model.schema, Coefficients.of(model, result)
    if top is None and (schema.penalties or len(schema.free) > _LARGE):
        top = _TOP
    grids, per_sd = [], read_per_sd(schema)
    for name, lines in table.by_class.items():
        shown = _shown(lines, top)
        cut = f"The {len(shown):,} strongest of {len(lines):,} coefficients. {_MORE}"
        columns = paper.coefficient_columns(result, per_sd.intersection(own.name for own in shown))
        caption = cut if len(shown) < len(lines) else ""
        grids.append(paper.coefficient_grid(_title(model, name), shown, columns, caption))
    grids += _tests_grids(result, top) + _margins_grids(model, result, top)
    ranked = result["importance"]
    importance = importance_grid(model, ranked, top or len(ranked), _MORE)
    grids.insert(0 if top or is_read_by_term(schema) else len(grids), importance)
    heading = Heading(f"{describe_target(model)}, from {result['people']:,} rows")
    return [heading, Facts(_facts(model, result, table)), *grids]


def inspection_sheet(model: FittedModel, result: Summary, top: int | None) -> Grid:
    """For a spreadsheet, one table: all classes' coefficients, with any margins beside them."""
    columns = paper.coefficient_columns(result, read_per_sd(model.schema), grouping="")
    cells = {
        (name, line.name): {header: cell(line) for header, cell in columns.items()}
        for name, lines in Coefficients.of(model, result).by_class.items()
        for line in _shown(lines, top)
    }
    headers = dict.fromkeys(columns)
    for margin in result.get("margins", ()):
        own = {f"marginal {k}": v for k, v in paper.margin_cells(result, margin).items()}
        if not top or (margin["class"], margin["term"]) in cells:
            cells.setdefault((margin["class"], margin["term"]), {}).update(own)
        headers |= dict.fromkeys(own)
    first = 1 if model.schema.labels.positive else 0
    rows = [[*key, *(own.get(h, "") for h in headers)][first:] for key, own in cells.items()]
    return Grid(["class", "term", *headers][first:], rows)


def footnotes(model: FittedModel, result: Summary) -> list[str]:
    """What must be said beside a table that stands alone."""
    facts = [*_error_facts(model, result), *_filled_facts(model, result)]
    if model.schema.labels.positive is None:
        facts.append(("Reference", f"the class {result['classes'][0]}"))
    return [f"{label}: {text}." for label, text in facts]


def _shown(lines: list[Line], top: int | None) -> list[Line]:
    return strongest(lines, top) if top and len(lines) > top else lines


def _title(model: FittedModel, name: str) -> str:
    return "term" if model.schema.labels.positive else f"class {name}"


def _tests_grids(result: Summary, top: int | None) -> list[Grid]:
    tests, cut = result["tests"], ""
    if top and len(tests) > top:
        cut = f"The {top:,} clearest of {len(tests):,}."
        ranked = sorted(tests, key=lambda own: -(own["chi_square"] or 0))
        tests = sorted(ranked, key=lambda own: 1 if own["p_value"] is None else own["p_value"])[
            :top
        ]
    return [paper.tests_grid(result, tests, cut)] if tests else []


def _margins_grids(model: FittedModel, result: Summary, top: int | None) -> list[Grid]:
    by_class: dict[str, list[MarginalEffect]] = {}
    for margin in result.get("margins", ()):
        by_class.setdefault(margin["class"], []).append(margin)
    grids = []
    for name, own in by_class.items():
        caption = _MARGINS
        if top and len(own) > top:
            caption += f" The first {top:,} of {len(own):,}. {_MORE}"
        grids.append(paper.margins_grid(result, _title(model, name), own[:top], caption))
    return grids


def _facts(model: FittedModel, result: Summary, table: Coefficients) -> list[tuple[str, str]]:
    schema = model.schema
    facts = [("Fit", describe_fit(model)), *column_weight_facts(schema.columns)]
    facts += _error_facts(model, result)
    if result["aic"] is not None:
        test = f"{figure(result['lr_statistic'], 2)} on {result['lr_df']:,} degrees of freedom"
        deviances = [
            figure(v, 2) for v in (result["deviance"], result["null_deviance"], result["aic"])
        ]
        facts.append(("Deviance", "{}, against {} with no features; AIC {}".format(*deviances)))
        facts.append(("LR test", f"{test}; p-value {paper.p_value(result['lr_p_value'])}"))
    references = [f"{column}={level}" for column, level in result["reference_levels"].items()]
    references = list(dict.fromkeys([*references, *table.references]))
    if table.reference_class is not None:
        references.insert(0, f"the class {table.reference_class}")
    facts += [("Reference", listing(references, _TOP))] if references else []
    if schema.one_hot and not (schema.intercept or table.references):
        facts.append(("Levels", "no reference: to compare two levels, divide their odds ratios"))
    offsets = [term.label for term in schema.terms if not term.slots.names]
    facts += [("Offset", f"{' + '.join(offsets)}, with the weight 1")] if offsets else []
    facts += [("Collinear", ", ".join(result["aliased"]))] if result["aliased"] else []
    return facts + _filled_facts(model, result) + left_out_facts(result["left_out"], sys.maxsize)


def _error_facts(model: FittedModel, result: Summary) -> list[tuple[str, str]]:
    if result["l1"] or result["l2"]:
        return [("Errors", "none, and the penalty shrinks each odds ratio towards 1")]
    if not result["se"]:
        return []
    errors = "from the model, for independent rows"
    if result["se"] == "clustered":
        errors = f"robust, clustered by {result['group']} ({result['clusters']:,} groups)"
    elif result["se"] == "robust":
        sampled = model.schema.columns.weight_kind == SAMPLING
        errors = "robust (sandwich)" + (", as the weights are sampling weights" if sampled else "")
    intervals = "Wald"
    if result["intervals"] == "profile":
        intervals = "profile likelihood; p-values by the penalised likelihood ratio"
    return [("Errors", errors), ("Intervals", intervals)]


def _filled_facts(model: FittedModel, result: Summary) -> list[tuple[str, str]]:
    filled = result["filled"]
    if not filled:
        return []
    gaps = [name if gaps is None else f"{name} ({gaps:,})" for name, gaps in filled.items()]
    unknown = "; for how many values, give DATA" if None in filled.values() else ""
    return [("Filled", f"{listing(gaps, _TOP)}, by {model.imputation}{unknown}")]
