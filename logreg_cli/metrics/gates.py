"""Conditions on metrics that a CI job can fail on."""

import math
import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

from logreg_cli.errors import UsageError, quote, quoted, suggestion
from logreg_cli.metrics.measures import METRICS, OF_POSITIVE
from logreg_cli.readers.cells import read_number
from logreg_cli.table.labels import Labels

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_ROUNDING = 12  # digits: 0.8 - 0.79 must not count as more than 0.01

# Figures that `evaluate` gives beside the metrics, each with the most that it can be.
COMPARED = {"auc_difference": 1.0, "auc_p_value": 1.0}  # these need a baseline
DRIFT = "drift"
OF_EVALUATE = {**COMPARED, DRIFT: math.inf}


class Verdict(TypedDict):
    solver: NotRequired[str]
    segment: NotRequired[str]
    gate: str
    value: float | None
    passed: bool


@dataclass(frozen=True)
class Gate:
    """A bound on a metric or, if `on_drop`, on how much worse it is than a baseline's."""

    metric: str
    comparison: str
    bound: float
    on_drop: bool

    def check(
        self, metrics: Mapping[str, Any], baseline: Mapping[str, Any] | None = None
    ) -> Verdict:
        value = metrics[self.metric]
        if self.on_drop and baseline is not None:
            old, ideal = baseline[self.metric], METRICS[self.metric].ideal
            value = None if None in (value, old) else abs(value - ideal) - abs(old - ideal)
        compare = _COMPARISONS[self.comparison]
        subject = f"drop in {self.metric}" if self.on_drop else self.metric
        return {
            "gate": f"{subject} {self.comparison} {self.bound:g}",
            "value": value,
            "passed": value is not None and compare(round(value, _ROUNDING), self.bound),
        }


def check_segments(
    gates: Iterable[Gate], segments: Mapping[str, Mapping[str, Any]]
) -> tuple[list[Verdict], list[str]]:
    """Also notices. In a segment of one class, what is undefined is no fault of the model."""
    verdicts, notes = list[Verdict](), []
    for gate in gates:
        skipped = []
        for name, own in segments.items():
            if gate.metric in own:
                verdict = gate.check(own, own.get("baseline"))
                if verdict["value"] is None and own["auc"] is None:
                    skipped.append(name)
                else:
                    verdicts.append(verdict | {"segment": name})
        if skipped:
            notes.append(
                f"The gate on {gate.metric} skips {quoted(skipped)}: in a segment of one class, "
                "that is undefined."
            )
    return verdicts, notes


def exit_code(verdicts: Iterable[Verdict]) -> int:
    return 0 if all(verdict["passed"] for verdict in verdicts) else 1


def require_clear_event(gates: Iterable[Gate], labels: Labels, positive_share: float) -> None:
    """For where no one has said which class is positive."""
    for gate in gates:
        if gate.metric in OF_POSITIVE:
            labels.require_chosen_positive(positive_share, f"The gate on {gate.metric}")


def parse_gates(
    require: Iterable[str], max_drop: Iterable[str] = (), others: Mapping[str, float] = {}
) -> list[Gate]:
    """`others` are figures that may be required too, each with the most that it can be."""
    metrics = {name: metric.highest for name, metric in METRICS.items()}
    figures = {**metrics, **others}
    return [
        *(_parse(part, figures, on_drop=False) for text in require for part in text.split(",")),
        *(_parse(part, metrics, on_drop=True) for text in max_drop for part in text.split(",")),
    ]


def _parse(text: str, known: Mapping[str, float], on_drop: bool) -> Gate:
    flag, example = (
        ("--max-drop", "auc=0.01") if on_drop else ("--require", "'auc>=0.8', in quotes")
    )
    match = re.fullmatch(rf"\s*([\w-]+)\s*({'=' if on_drop else '[<>]=?'})(.+)", text)
    bound = read_number(match[3]) if match else None
    if not match or bound is None:
        raise UsageError(f"{flag} is {quote(text)}, but must look like {example}.")
    metric = match[1].lower().replace("-", "_").removeprefix("mean_")
    if metric not in known:
        raise UsageError(
            f"{flag}: {quote(match[1])} is not a metric.{suggestion(metric, list(known))} "
            f"The metrics are {', '.join(known)}."
        )
    comparison, highest = "<=" if on_drop else match[2], known[metric]
    if comparison.startswith("<") and bound > highest:
        raise UsageError(
            f"{flag} {quote(text)} can never fail, as {metric} is at most {highest:g}. "
            "Give a share, such as 0.05 for 5%."
        )
    return Gate(metric, comparison, bound, on_drop)
