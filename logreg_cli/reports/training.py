"""The report of `train`."""

from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

import numpy as np

from logreg_cli.inference.importance import Importance, importances, is_plain
from logreg_cli.jobs.train import Training
from logreg_cli.metrics.evaluation import Evaluation
from logreg_cli.model.model import FittedModel
from logreg_cli.readers.cells import BOOLEAN, DATE, NUMBER
from logreg_cli.readers.piece import PAIRS
from logreg_cli.reports.evaluation import confusion_grid, threshold_facts
from logreg_cli.reports.importance import importance_grid, is_read_by_term
from logreg_cli.reports.page import Facts, Grid, Heading, Page, figure, significant
from logreg_cli.reports.wording import (
    FACT_WIDTH,
    column_weight_facts,
    describe_fit,
    describe_target,
    left_out_facts,
    on_one_line,
    short_path,
    span_facts,
)
from logreg_cli.table.kinds import CATEGORY, FREE_TEXT
from logreg_cli.terms.syntax import written

if TYPE_CHECKING:
    from logreg_cli.table.timeline import Span

_SCREEN_LINES = 23
_SHOWN_CLASSES = 4
_TITLES = {NUMBER: "Numbers", BOOLEAN: "Booleans", DATE: "Dates"}


class TrainingResult(TypedDict):
    """What `logreg train --format json` prints."""

    model: str
    solver: str
    converged: bool
    iterations: int
    rows: int
    target: str
    classes: list[str]
    positive_class: str | None
    threshold: float | None
    l2: float
    l1: float
    firth: bool
    objective: float
    log_likelihood: float
    weight_kind: str | None
    columns: dict[str, str]
    terms: list[str]
    importance: NotRequired[list[Importance]]
    left_out: dict[str, str]
    missing: dict[str, int]
    coefficients: dict[str, Any]
    train: Evaluation
    test: Evaluation | None
    held_out: "Span | None"
    warnings: list[str]


def training_result(
    model: FittedModel, training: Training, path: str, ranked: bool = True
) -> TrainingResult:
    """Without `ranked`, a wide model is spared the ranking of its columns."""
    fit, schema, labels = model.fit, model.schema, model.schema.labels
    columns = {number.name: number.notation.kind for number in schema.numbers}
    result = TrainingResult(
        model=path,
        solver=fit.solver,
        converged=fit.converged,
        iterations=fit.iterations,
        rows=fit.rows,
        target=labels.column,
        classes=list(labels.classes),
        positive_class=labels.positive,
        threshold=None if labels.positive is None else model.threshold,
        l2=fit.l2,
        l1=fit.l1,
        firth=fit.firth,
        objective=fit.objective,
        log_likelihood=fit.log_likelihood,
        weight_kind=schema.columns.weight_kind,
        columns=columns
        | dict.fromkeys(schema.plan.texts, CATEGORY)
        | {bag.column: PAIRS if bag.unit == PAIRS else FREE_TEXT for bag in schema.plan.bags},
        terms=schema.labels_of_terms,
        left_out=schema.columns.left_out,
        missing={number.name: number.missing for number in schema.numbers if number.missing},
        coefficients=model.with_constants,
        train=training.train,
        test=training.test,
        held_out=training.held_out,
        warnings=training.warnings,
    )
    if ranked:
        result["importance"] = importances(model)
    return result


def training_page(model: FittedModel, training: Training, path: str) -> Page:
    goal, rows = model.settings.get("threshold"), "test" if training.test else "train"
    threshold = threshold_facts(training.test or training.train, goal, rows)
    facts = Facts(
        [
            *_column_facts(model),
            *span_facts([training.held_out] if training.held_out else []),
            ("Fit", describe_fit(model, "stopped")),  # a note says how far from converged
            *([] if goal is None else threshold),
            ("Saved", path),
            *_hint(model),
        ]
    )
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
    if len(model.schema.labels.classes) <= _SHOWN_CLASSES:
        grids.append(
            confusion_grid(training.test or training.train, "test" if training.test else "train")
        )
    used = 1 + sum(1 + len(text) // (FACT_WIDTH + 3) for _, text in facts.rows)
    used += sum(2 + len(grid.rows) for grid in grids)
    heading = Heading(f"{describe_target(model)}, from {short_path(training.table)}")
    lines = max(3, _SCREEN_LINES - used - 3)
    if is_read_by_term(model.schema):
        terms = importance_grid(model, importances(model), lines, "For more, run logreg inspect.")
    else:
        terms = _strongest(model, lines)
    return [heading, facts, terms, *grids]


def _hint(model: FittedModel) -> list[tuple[str, str]]:
    """Not for whoever has chosen the penalty or the solver."""
    schema, given, tries = model.schema, model.settings.keys(), []
    if given & {"l2", "l1", "firth", "solver"}:
        return []
    if "terms" not in given and is_plain(schema):
        tries.append("--terms auto for curves and pairs")
    if not (schema.penalties or schema.plan.bags):
        tries.append("--l2 0 for p-values")
    return [("Try", "; ".join(tries))] if tries else []


def _column_facts(model: FittedModel) -> list[tuple[str, str]]:
    schema = model.schema
    gaps = [f"{number.name} ({number.missing:,})" for number in schema.numbers if number.missing]
    settings = model.settings
    lists: dict[str, list[str]] = {title: [] for title in _TITLES.values()}
    for number in schema.numbers:
        unit = number.notation.unit
        lists[_TITLES[number.notation.kind]].append(
            f"{number.name} ({unit})" if unit else number.name
        )
    lists["Categories"] = [f"{own.column} ({len(own.levels):,})" for own in schema.categories]
    plain = (
        set(map(written, (*schema.plan.numbers, *schema.plan.texts)))
        if "terms" in settings
        else None
    )
    lists["Terms"] = (
        [label for label in schema.labels_of_terms if label not in plain] if plain else []
    )
    sizes = {term.label: len(term.slots.names) for term in schema.terms if term.bags}
    if schema.indexed:
        lists["Sparse"] = [f"{sizes.pop(PAIRS):,} indices with their values as they are"]
    lists["Text"] = [f"{label} ({size - 1:,})" for label, size in sizes.items()]
    lists["Terms"] = [label for label in lists["Terms"] if label not in sizes]
    if model.schema.penalties:  # the table of terms says it better
        lists["Terms"] = []
    facts = [(title, on_one_line(names)) for title, names in lists.items() if names]
    if gaps:
        facts.append(("Filled", f"{on_one_line(gaps, FACT_WIDTH - 13)}, by {model.imputation}"))
    return facts + left_out_facts(schema.columns.left_out) + column_weight_facts(schema.columns)


def _strongest(model: FittedModel, lines: int) -> Grid:
    labels, slots = model.schema.labels, model.schema.free
    if (total := len(slots)) > lines + 1:
        slots = slots[np.argsort(-model.strengths[slots], kind="stable")[:lines]]
    shown = model.schema.coefficients_of(slots)
    if labels.positive is None:
        classes = labels.classes[:_SHOWN_CLASSES]
        header = ["coefficients", *classes]
        rows = [
            [own.name, *(significant(model.coefficients[c][own.name]) for c in classes)]
            for own in shown
        ]
    else:
        weights, header = model.coefficients[labels.positive], ["term", "coefficient", "per SD"]
        rows = [
            [
                own.name,
                significant(weights[own.name], 6),
                figure(weights[own.name] * own.deviation, 3) if own.effect else "",
            ]
            for own in shown
        ]
    cuts = []
    if len(shown) < total:
        cuts.append(f"the {len(shown)} strongest of {total:,} terms")
    if len(labels.classes) > _SHOWN_CLASSES:
        cuts.append(f"{_SHOWN_CLASSES} of {len(labels.classes):,} classes")
    caption = f"{' and '.join(cuts).capitalize()}. For all, run logreg inspect." if cuts else ""
    return Grid(header, rows, caption)
