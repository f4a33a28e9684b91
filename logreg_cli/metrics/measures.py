"""Every metric. A new one is one line in `METRICS`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from logreg_cli.metrics.outcomes import Outcomes

Value = float | None


@dataclass(frozen=True)
class Metric:
    title: str
    higher_is_better: bool
    compute: Callable[[Outcomes], Value]
    highest: float = 1


def _ratio(part: float, whole: float) -> Value:
    return float(part / whole) if whole else None


def precision(outcomes: Outcomes, code: int) -> Value:
    return _ratio(outcomes.confusion[code, code], outcomes.confusion[:, code].sum())


def recall(outcomes: Outcomes, code: int) -> Value:
    return _ratio(outcomes.confusion[code, code], outcomes.confusion[code].sum())


def f1(outcomes: Outcomes, code: int) -> Value:
    confusion = outcomes.confusion
    return _ratio(2 * confusion[code, code], confusion[code].sum() + confusion[:, code].sum())


def _averaged(per_class: Callable[[Outcomes, int], Value]) -> Callable[[Outcomes], Value]:
    """The positive class's value, or the mean over the classes that occur or are predicted."""

    def compute(outcomes: Outcomes) -> Value:
        if len(outcomes.confusion) == 2:
            return per_class(outcomes, 1)
        seen = np.flatnonzero(outcomes.confusion.sum(axis=0) + outcomes.confusion.sum(axis=1))
        return mean(per_class(outcomes, code) or 0.0 for code in seen.tolist())

    return compute


def mean(values: Iterable[Value]) -> Value:
    """Of those that are defined."""
    defined = [value for value in values if value is not None]
    return _ratio(math.fsum(defined), len(defined))


def _error_rate(outcomes: Outcomes) -> float:
    wrong = outcomes.confusion - np.diag(np.diag(outcomes.confusion))
    return float(wrong.sum() / outcomes.total)


def _majority_error_rate(outcomes: Outcomes) -> float:
    return float(np.sort(outcomes.confusion.sum(axis=1))[:-1].sum() / outcomes.total)


def _calibration_error(outcomes: Outcomes) -> float:
    _, stated, happened = outcomes.calibration
    return float(np.abs(stated - happened).sum() / outcomes.total)


METRICS = {
    "error_rate": Metric("error rate", False, _error_rate),
    "majority_error_rate": Metric("majority-class error", False, _majority_error_rate),
    "accuracy": Metric("accuracy", True, lambda o: float(o.confusion.trace() / o.total)),
    "log_loss": Metric("log loss", False, lambda o: float(o.loss / o.total), math.inf),
    "auc": Metric("AUC", True, lambda o: mean(r.auc for r in o.rankings)),
    "average_precision": Metric(
        "average precision", True, lambda o: mean(r.average_precision for r in o.rankings)
    ),
    "precision": Metric("precision", True, _averaged(precision)),
    "recall": Metric("recall", True, _averaged(recall)),
    "f1": Metric("F1", True, _averaged(f1)),
    "brier": Metric("Brier score", False, lambda o: float(o.brier / o.total), 2),
    "calibration_error": Metric("calibration error", False, _calibration_error),
}
RANKED = ("auc", "average_precision")
OF_POSITIVE = ("precision", "recall", "f1", "average_precision")  # these change with --positive
