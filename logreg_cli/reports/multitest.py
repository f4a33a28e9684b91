"""The report of `multitest`."""

from logreg_cli.errors import count
from logreg_cli.reports.evaluation import Result, gate_grid
from logreg_cli.reports.page import Facts, Grid, Heading, Page, figure
from logreg_cli.reports.wording import (
    describe_penalty,
    left_out_facts,
    short_path,
    weight_facts,
)


def multitest_page(result: Result) -> Page:
    results = result["results"]
    baseline = figure(results[0]["mean_majority_error_rate"])
    facts = [
        ("Scored on", result["scored_on"]),
        ("Penalty", describe_penalty(result["l2"], result["l1"])),
        (
            "Baseline",
            f"{baseline} error, by always naming the commonest class",
        ),
        *left_out_facts(result["left_out"]),
        *weight_facts(result["weight"], result["weight_kind"]),
    ]
    page: Page = [
        Heading(f"{count(result['runs'], 'run')} on {short_path(result['data'])}"),
        Facts(facts),
    ]
    if len(results) == 1:
        runs = zip(*(results[0][key] for key in ("error_rates", "log_losses", "aucs")), strict=True)
        header = ["run", "error rate", "log loss", "AUC"]
    else:
        runs = zip(*(each["error_rates"] for each in results), strict=True)
        header = ["run", *(each["solver"] for each in results)]
    page.append(
        Grid(header, [[str(number), *map(figure, run)] for number, run in enumerate(runs, 1)])
    )
    keys = ("mean_error_rate", "std_error_rate", "mean_log_loss", "mean_auc")
    rows = [[each["solver"], *(figure(each[key]) for key in keys)] for each in results]
    page.append(Grid(["solver", "mean error rate", "spread", "log loss", "AUC"], rows))
    return page + gate_grid(result)
