"""The report of `inspect`."""

from typing import Any

from logreg_cli.model import Model
from logreg_cli.reports.page import Facts, Grid, Heading, Page, figure, significant
from logreg_cli.reports.wording import describe_fit, describe_target, left_out_facts


def inspection_page(model: Model, result: dict[str, Any]) -> Page:
    facts = [("Fit", describe_fit(model))]
    if result["aic"] is not None:
        test = f"{figure(result['lr_statistic'], 2)} on {result['lr_df']:,} degrees of freedom"
        deviances = [figure(result[key], 2) for key in ("deviance", "null_deviance", "aic")]
        facts.append(("Deviance", "{}, against {} with no features; AIC {}".format(*deviances)))
        facts.append(("LR test", f"{test}, p = {significant(result['lr_p_value'], 2)}"))
    references = [f"{column}={level}" for column, level in result["reference_levels"].items()]
    if result["reference_class"] is not None:
        references.insert(0, f"the class {result['reference_class']}")
    facts += [("Reference", ", ".join(references))] if references else []
    facts += [("Collinear", ", ".join(result["aliased"]))] if result["aliased"] else []
    facts += left_out_facts(result["left_out"])

    by_class: dict[str, list[dict[str, Any]]] = {}
    for term in result["terms"]:
        by_class.setdefault(term["class"], []).append(term)
    heading = Heading(f"{describe_target(model)}, from {result['rows']:,} rows")
    tested = model.fit.std_errors is not None
    grids = [
        _terms_grid("term" if model.positive_class else f"class {name}", terms, tested)
        for name, terms in by_class.items()
    ]
    return [heading, Facts(facts), *grids]


def _terms_grid(title: str, terms: list[dict[str, Any]], tested: bool) -> Grid:
    def odds(term: dict[str, Any], key: str) -> str:
        return significant(term[key], 3)

    if not tested:
        keys = ("coefficient", "odds_ratio", "coefficient_per_sd", "odds_ratio_per_sd")
        rows = [[term["term"], *(significant(term[key]) for key in keys)] for term in terms]
        return Grid([title, "weight", "odds ratio", "weight per SD", "OR per SD"], rows)
    rows = [
        [
            term["term"],
            significant(term["coefficient"]),
            significant(term["std_error"], 3),
            significant(term["p_value"], 2),
            significant(term["odds_ratio"]),
            f"{odds(term, 'odds_ratio_ci_low')} to {odds(term, 'odds_ratio_ci_high')}"
            if term["std_error"]
            else "-",
            odds(term, "odds_ratio_per_sd"),
        ]
        for term in terms
    ]
    return Grid([title, "weight", "SE", "p", "OR", "95% interval", "OR per SD"], rows)
