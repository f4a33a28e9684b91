"""The report of `evaluate`."""

from collections.abc import Mapping
from typing import Any

from logreg_cli.errors import count
from logreg_cli.metrics.measures import METRICS
from logreg_cli.model.model import FittedModel
from logreg_cli.reports.page import Facts, Grid, Heading, Page, amount, figure, significant
from logreg_cli.reports.wording import (
    describe_target,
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
    return page + gate_grid(result)


def confusion_grid(result: Result, rows_name: str = "") -> Grid:
    classes = result["classes"]
    rows = [
        [f"is {name}", *map(amount, row)]
        for name, row in zip(classes, result["confusion"], strict=True)
    ]
    return Grid([f"{rows_name} rows, predicted as".strip(), *classes], rows)


def gate_grid(result: Result) -> list[Grid]:
    rows = [
        [
            (f"{gate['solver']}: " if "solver" in gate else "") + gate["gate"],
            "undefined" if gate["value"] is None else significant(gate["value"], 6),
            "passed" if gate["passed"] else "FAILED",
        ]
        for gate in result["gates"]
    ]
    return [Grid(["gate", "value", "result"], rows)] if rows else []
