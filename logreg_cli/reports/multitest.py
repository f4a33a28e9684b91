"""The report of `multitest`."""

from logreg_cli.errors import count
from logreg_cli.jobs.multitest import TEST_FILE
from logreg_cli.reports.evaluation import Result, gate_grid, threshold_facts
from logreg_cli.reports.page import Facts, Grid, Heading, Page, figure
from logreg_cli.reports.wording import (
    describe_penalty,
    describe_steps,
    left_out_facts,
    short_path,
    span_facts,
    weight_facts,
)
from logreg_cli.solvers import SOLVERS

_TEXTBOOK_TABLE = "horseColicTraining.txt"


def multitest_page(result: Result) -> Page:
    results = result["results"]
    baseline = figure(results[0]["mean_majority_error_rate"])
    facts = [
        ("Scored on", result["scored_on"]),
        *span_facts(result["held_out"]),
        ("Penalty", describe_penalty(result["l2"], result["l1"])),
        *_pass_facts(result),
        (
            "Baseline",
            f"{baseline} error, by always naming the commonest class",
        ),
        *left_out_facts(result["left_out"]),
        *weight_facts(result["weight"], result["weight_kind"]),
        *_why_equal(result),
    ]
    if (goal := result["threshold"]) is not None:
        for each in results:
            means = {key.removeprefix("mean_"): value for key, value in each.items()}
            facts += threshold_facts(means, goal, each["solver"] if len(results) > 1 else "mean")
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
    if len(result["held_out"]) > 1:
        page.append(_fold_grid(result, header[1:]))
    if result["runs"] > 1 or not result["held_out"]:
        page.append(
            Grid(header, [[str(number), *map(figure, run)] for number, run in enumerate(runs, 1)])
        )
    keys = ("mean_error_rate", "std_error_rate", "mean_log_loss", "mean_auc")
    rows = [[each["solver"], *(figure(each[key]) for key in keys)] for each in results]
    page.append(Grid(["solver", "mean error rate", "spread", "log loss", "AUC"], rows))
    return page + gate_grid(result)


def _pass_facts(result: Result) -> list[tuple[str, str]]:
    """Of the solvers that run a budget, as their results depend on it."""
    budgets = [
        f"{each['solver']}, {describe_steps(each['solver'], each['iterations'])}"
        for each in result["results"]
        if not SOLVERS[each["solver"]].exact
    ]
    return [("Fit", "; ".join(budgets))] if budgets else []


def _why_equal(result: Result) -> list[tuple[str, str]]:
    results, same_rows = result["results"], result["held_out"] or result["scored_on"] == TEST_FILE
    if not any(each["seeded"] for each in results) and (result["runs"] > 1 or result["held_out"]):
        outcome = "all are equal" if result["runs"] > 1 else "one is enough"
        facts = [("Runs", f"{outcome}, as neither the split nor the fit draws on chance")]
    elif result["runs"] > 1 and same_rows and all(e["std_error_rate"] == 0 for e in results):
        facts = [
            (
                "Runs",
                "equal in error rate: each has its own seed, but their fits end so close together "
                "that equally many rows are wrong",
            )
        ]
    else:
        return []
    if short_path(result["data"]) == _TEXTBOOK_TABLE:
        facts.append(("Try", "-c book-horseColic, for the textbook's recipe, whose runs scatter"))
    return facts


def _fold_grid(result: Result, header: list[str]) -> Grid:
    """One solver's scores, or the error rate of each."""
    results, rows = result["results"], []
    for number, span in enumerate(result["held_out"]):
        own = [each["by_fold"][number] for each in results]
        scores = own[0].values() if len(own) == 1 else [each["error_rate"] for each in own]
        rows.append([span["first"], *map(figure, scores)])
    return Grid(["fold from", *header], rows)
