"""The report of `train`."""

from typing import Any

from logreg_cli.model.model import Model, Training
from logreg_cli.reports.evaluation import confusion_grid
from logreg_cli.reports.page import Facts, Grid, Heading, Page, figure, significant
from logreg_cli.reports.wording import (
    FACT_WIDTH,
    describe_fit,
    describe_target,
    left_out_facts,
    on_one_line,
    short_path,
)

_SCREEN_LINES = 23
_SHOWN_CLASSES = 4


def training_result(model: Model, training: Training, path: str) -> dict[str, Any]:
    fit, schema = model.fit, model.schema
    columns = {number.name: "boolean" if number.boolean else "number" for number in schema.numbers}
    columns |= {category.name: "category" for category in schema.categories}
    return {
        "model": path,
        **{name: getattr(fit, name) for name in ("solver", "converged", "iterations", "rows")},
        "target": schema.labels.column,
        "classes": model.classes,
        "positive_class": model.positive_class,
        "threshold": None if model.positive_class is None else model.saved.threshold,
        **{
            name: getattr(fit, name)
            for name in ("l2", "l1", "firth", "objective", "log_likelihood")
        },
        "columns": columns,
        "left_out": schema.columns.left_out,
        "missing": {number.name: number.missing for number in schema.numbers if number.missing},
        "coefficients": model.coefficients,
        "train": training.train,
        "test": training.test,
        "warnings": training.warnings,
    }


def training_page(model: Model, training: Training, path: str) -> Page:
    facts = Facts([*_column_facts(model), ("Fit", describe_fit(model)), ("Saved", path)])
    scored = {"train": training.train, "test": training.test}
    keys = ("error_rate", "majority_error_rate", "log_loss", "auc")
    scores = Grid(
        ["", "rows", "error rate", "baseline", "log loss", "AUC"],
        [
            [name, f"{m['rows']:,}", *(figure(m[key]) for key in keys)]
            for name, m in scored.items()
            if m
        ],
    )
    grids = [scores]
    if len(model.classes) <= _SHOWN_CLASSES:
        grids.append(
            confusion_grid(training.test or training.train, "test" if training.test else "train")
        )
    used = 1 + sum(1 + len(text) // (FACT_WIDTH + 3) for _, text in facts.rows)
    used += sum(2 + len(grid.rows) for grid in grids)
    heading = Heading(f"{describe_target(model)}, from {short_path(training.table)}")
    return [heading, facts, _strongest(model, max(3, _SCREEN_LINES - used - 3)), *grids]


def _column_facts(model: Model) -> list[tuple[str, str]]:
    schema = model.schema
    gaps = [f"{number.name} ({number.missing:,})" for number in schema.numbers if number.missing]
    settings = model.saved.settings
    method = settings.get("impute", "constant" if "fill" in settings else "mean")
    lists = {
        "Numbers": [number.name for number in schema.numbers if not number.boolean],
        "Booleans": [number.name for number in schema.numbers if number.boolean],
        "Categories": [f"{c.name} ({len(c.levels):,})" for c in schema.categories],
    }
    facts = [(title, on_one_line(names)) for title, names in lists.items() if names]
    if gaps:
        facts.append(("Filled", f"{on_one_line(gaps, FACT_WIDTH - 13)}, by {method}"))
    return facts + left_out_facts(schema.columns.left_out)


def _strongest(model: Model, lines: int) -> Grid:
    terms, coefficients = model.schema.terms, model.saved.coefficients
    shown = terms
    if len(terms) > lines + 1:
        reach = abs(model.weights).max(axis=0) * model.schema.deviations
        shown = sorted(terms, key=lambda term: -reach[term.slot])[:lines]
    if model.positive_class is None:
        classes = model.classes[:_SHOWN_CLASSES]
        header = ["weights", *classes]
        rows = [[t.name, *(significant(coefficients[c][t.name]) for c in classes)] for t in shown]
    else:
        weights, header = coefficients[model.positive_class], ["term", "weight", "per SD"]
        rows = [
            [
                t.name,
                significant(weights[t.name], 6),
                figure(weights[t.name] * t.deviation, 3) if t.column else "",
            ]
            for t in shown
        ]
    cuts = []
    if len(shown) < len(terms):
        cuts.append(f"the {len(shown)} strongest of {len(terms):,} terms")
    if len(model.classes) > _SHOWN_CLASSES:
        cuts.append(f"{_SHOWN_CLASSES} of {len(model.classes):,} classes")
    caption = f"{' and '.join(cuts).capitalize()}. For all, run logreg inspect." if cuts else ""
    return Grid(header, rows, caption)
