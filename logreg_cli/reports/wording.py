"""Phrases that several reports use."""

from collections.abc import Sequence

from logreg_cli.errors import count
from logreg_cli.model.model import Model
from logreg_cli.solvers import SOLVERS

FACT_WIDTH = 66


def short_path(name: str) -> str:
    return name.replace("\\", "/").rsplit("/", 1)[-1]


def describe_target(model: Model) -> str:
    column = model.schema.labels.column
    if model.positive_class is None:
        return f"Predicting {column}, {len(model.classes):,} classes"
    threshold = model.saved.threshold
    cut = "" if threshold == 0.5 else f" above {threshold:.4g}"
    return f"Predicting {column} = {model.positive_class}{cut}"


def describe_penalty(l2: float | str, l1: float | str) -> str:
    shown = {"l2": l2, "l1": l1} if l1 else {"l2": l2}
    return ", ".join(
        f"{k} = {v if isinstance(v, str) else format(v, '.4g')}" for k, v in shown.items()
    )


def describe_fit(model: Model) -> str:
    fit = model.fit
    unit = "pass" if fit.solver in SOLVERS and not SOLVERS[fit.solver].exact else "iteration"
    status = "converged in" if fit.converged else "not converged after"
    penalty = describe_penalty(fit.l2, fit.l1) + ", Firth" * fit.firth
    return f"{fit.solver}, {penalty}, {status} {count(fit.iterations, unit)}"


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
