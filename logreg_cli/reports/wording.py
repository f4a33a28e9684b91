"""Phrases that several reports use."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from logreg_cli.errors import count
from logreg_cli.model.model import FittedModel
from logreg_cli.solvers import SOLVERS
from logreg_cli.table.loader import Columns
from logreg_cli.table.weights import SAMPLING

if TYPE_CHECKING:
    from logreg_cli.table.timeline import Span

FACT_WIDTH = 66


def short_path(name: str) -> str:
    return name.replace("\\", "/").rsplit("/", 1)[-1]


def describe_target(model: FittedModel, positive: str | None = None) -> str:
    """`positive` may be the class that the model takes for the negative one."""
    labels = model.schema.labels
    if labels.positive is None:
        return f"Predicting {labels.column}, {len(labels.classes):,} classes"
    threshold = model.threshold if positive in (None, labels.positive) else 1 - model.threshold
    cut = "" if threshold == 0.5 else f" above {threshold:.4g}"
    if model.schema.columns.trials:
        return f"Predicting {labels.column} out of {model.schema.columns.trials}{cut}"
    return f"Predicting {labels.column} = {positive or labels.positive}{cut}"


def describe_penalty(l2: float | str, l1: float | str) -> str:
    shown = {"l2": l2, "l1": l1} if l1 else {"l2": l2}
    return ", ".join(
        f"{k} = {v if isinstance(v, str) else format(v, '.4g')}" for k, v in shown.items()
    )


def describe_steps(solver: str, iterations: int) -> str:
    return count(
        iterations, "pass" if solver in SOLVERS and not SOLVERS[solver].exact else "iteration"
    )


def describe_fit(model: FittedModel, unfinished: str = "not converged") -> str:
    fit = model.fit
    status = "converged in" if fit.converged else f"{unfinished} after"
    penalty = describe_penalty(fit.l2, fit.l1) + (", Firth" if fit.firth else "")
    return f"{fit.solver}, {penalty}, {status} {describe_steps(fit.solver, fit.iterations)}"


def span_facts(spans: Sequence["Span"]) -> list[tuple[str, str]]:
    if not spans:
        return []
    first, last, grouped = spans[0]["first"], spans[-1]["last"], spans[0]["new_in"]
    span = first if first == last else f"{first} to {last}"
    groups = f", where {grouped} is new" if grouped else ""
    return [("Held out", f"{spans[0]['column']} {span}{groups}")]


def weight_facts(column: str | None, kind: str | None) -> list[tuple[str, str]]:
    if kind is None:
        return []
    meaning = "sampling weights" if kind == SAMPLING else "counts of rows"
    source = f"{column}, as " if column else "taken as "
    return [("Weights", f"{source}{meaning} (see --weight-kind)")]


def column_weight_facts(columns: Columns) -> list[tuple[str, str]]:
    trials = [("Trials", f"{columns.trials}; each trial counts as a row")] if columns.trials else []
    return trials + (weight_facts(columns.weight, columns.weight_kind) if columns.weight else [])


def left_out_facts(left_out: dict[str, str], width: int = FACT_WIDTH) -> list[tuple[str, str]]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    parts = [f"{on_one_line(names, width - 13)} ({reason})" for reason, names in by_reason.items()]
    return [("Left out", "; ".join(parts))] if parts else []


def on_one_line(names: Sequence[str], width: int = FACT_WIDTH) -> str:
    if len(whole := ", ".join(names)) <= width:
        return whole
    shown = 1
    while shown < len(names) and len(", ".join(names[: shown + 1])) <= width - 16:
        shown += 1
    rest = len(names) - shown
    return ", ".join(names[:shown]) + (f" and {rest:,} more" if rest else "")
