"""The reports of `evaluate` and `multitest`."""

from collections.abc import Mapping
from typing import Any

from logreg_cli.errors import count
from logreg_cli.metrics.measures import METRICS
from logreg_cli.model.model import FittedModel
from logreg_cli.reports.page import Facts, Grid, Heading, Page, amount, figure, significant
from logreg_cli.reports.wording import (
    describe_penalty,
    describe_target,
    left_out_facts,
    short_path,
    weight_facts,
)

_MATRIX_CLASSES = 8
_WORST = 8

Result = Mapping[str, Any]


def evaluation_page(model: FittedModel, result: Result) -> Page:
    baseline = result.get("baseline")
    header = ["metric", "value", "95% interval", *(["old model"] if baseline else [])]
    rows = []
    for name, metric in METRICS.items():
        interval = result.get(f"{name}_ci")
        title = f"{metric.title} (approximate)" if name in result["approximate"] else metric.title
        rows.append(
            [title, figure(result[name]), " to ".join(figure(end, 3) for end in interval or ())]
        )
        rows[-1] += [figure(baseline[name])] if baseline else []
    page: Page = [
        Heading(
            f"{describe_target(model, result['positive_class'])}, on {count(result['rows'], 'row')}"
        ),
        *([Facts(facts)] if (facts := weight_facts(None, result["weight_kind"])) else []),
        Grid(header, rows),
    ]
    if len(result["classes"]) <= _MATRIX_CLASSES:
        page.append(confusion_grid(result))
    if per_class := result.get("per_class"):
        keys = ("precision", "recall", "f1", "auc")
        names, caption = list(per_class), ""
        if len(names) > _MATRIX_CLASSES:
            present = [name for name in names if per_class[name]["rows"]]
            names = sorted(present, key=lambda name: per_class[name]["f1"])[:_WORST]
            caption = "The classes with the lowest F1. --format json has all, and their confusion."
        rows = [
            [n, amount(per_class[n]["rows"]), *(figure(per_class[n][k]) for k in keys)]
            for n in names
        ]
        page.append(Grid(["class", "rows", *(METRICS[key].title for key in keys)], rows, caption))
    return page + _gate_grid(result)


def confusion_grid(result: Result, rows_name: str = "") -> Grid:
    classes = result["classes"]
    rows = [
        [f"is {name}", *map(amount, row)]
        for name, row in zip(classes, result["confusion"], strict=True)
    ]
    return Grid([f"{rows_name} rows, predicted as".strip(), *classes], rows)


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
    return page + _gate_grid(result)


def _gate_grid(result: Result) -> list[Grid]:
    rows = [
        [
            (f"{gate['solver']}: " if "solver" in gate else "") + gate["gate"],
            "undefined" if gate["value"] is None else significant(gate["value"], 6),
            "passed" if gate["passed"] else "FAILED",
        ]
        for gate in result["gates"]
    ]
    return [Grid(["gate", "value", "result"], rows)] if rows else []
