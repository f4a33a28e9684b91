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
    ideal: float
    compute: Callable[[Outcomes], Value]
    highest: float = 1


def ratio(part: float, whole: float) -> Value:
    return float(part / whole) if whole else None


def precision(outcomes: Outcomes, code: int) -> Value:
    return ratio(outcomes.confusion[code, code], outcomes.confusion[:, code].sum())


def recall(outcomes: Outcomes, code: int) -> Value:
    return ratio(outcomes.confusion[code, code], outcomes.confusion[code].sum())


def f1(outcomes: Outcomes, code: int) -> Value:
    confusion = outcomes.confusion
    return ratio(2 * confusion[code, code], confusion[code].sum() + confusion[:, code].sum())


def specificity(outcomes: Outcomes, code: int) -> Value:
    rejected = _true_negatives(outcomes, code)
    return ratio(rejected, rejected + np.delete(outcomes.confusion[:, code], code).sum())


def npv(outcomes: Outcomes, code: int) -> Value:
    rejected = _true_negatives(outcomes, code)
    return ratio(rejected, rejected + np.delete(outcomes.confusion[code], code).sum())


def _true_negatives(outcomes: Outcomes, code: int) -> float:
    return float(np.delete(outcomes.actual - outcomes.confusion[:, code], code).sum())


def _averaged(
    per_class: Callable[[Outcomes, int], Value], undefined: Value = 0.0
) -> Callable[[Outcomes], Value]:
    """The positive class's value, or the mean over the classes that occur or are predicted."""

    def compute(outcomes: Outcomes) -> Value:
        if len(outcomes.confusion) == 2:
            return per_class(outcomes, 1)
        seen = np.flatnonzero(outcomes.confusion.sum(axis=0) + outcomes.actual)
        values = (per_class(outcomes, code) for code in seen.tolist())
        return mean(undefined if value is None else value for value in values)

    return compute


def mean(values: Iterable[Value]) -> Value:
    """Of those that are defined."""
    defined = [value for value in values if value is not None]
    return ratio(math.fsum(defined), len(defined))


def _error_rate(outcomes: Outcomes) -> float:
    wrong = outcomes.confusion - np.diag(np.diag(outcomes.confusion))
    return float(wrong.sum() / outcomes.total)


def _majority_error_rate(outcomes: Outcomes) -> float:
    return float(np.sort(outcomes.actual)[:-1].sum() / outcomes.total)


def _calibration_error(outcomes: Outcomes) -> float:
    _, stated, happened = outcomes.calibration
    return float(np.abs(stated - happened).sum() / outcomes.total)


def _baseline_log_loss(outcomes: Outcomes) -> float:
    shares = outcomes.actual[outcomes.actual > 0] / outcomes.actual.sum()
    return float(shares @ np.log(1 / shares))


def _calibration_intercept(outcomes: Outcomes) -> Value:
    """Of several classes, the farthest from 0. In a mean, their errors would cancel."""
    intercepts = [own.intercept for own in outcomes.recalibrations if own.intercept is not None]
    return max(intercepts, key=abs, default=None)


METRICS = {
    "error_rate": Metric("error rate", 0, _error_rate),
    "majority_error_rate": Metric("majority-class error", 0, _majority_error_rate),
    "accuracy": Metric("accuracy", 1, lambda o: float(o.confusion.trace() / o.total)),
    "log_loss": Metric("log loss", 0, lambda o: float(o.loss / o.total), math.inf),
    "baseline_log_loss": Metric("baseline log loss", 0, _baseline_log_loss, math.inf),
    "brier": Metric("Brier score", 0, lambda o: float(o.brier / o.total), 2),
    "auc": Metric("AUC", 1, lambda o: mean(r.auc for r in o.rankings)),
    "average_precision": Metric(
        "average precision", 1, lambda o: mean(r.average_precision for r in o.rankings)
    ),
    "ks": Metric("KS", 1, lambda o: mean(r.ks for r in o.rankings)),
    "precision": Metric("precision", 1, _averaged(precision)),
    "recall": Metric("recall", 1, _averaged(recall)),
    "f1": Metric("F1", 1, _averaged(f1)),
    "specificity": Metric("specificity", 1, _averaged(specificity, None)),
    "npv": Metric("NPV", 1, _averaged(npv, None)),
    "calibration_error": Metric("calibration error", 0, _calibration_error),
    "calibration_slope": Metric(
        "calibration slope", 1, lambda o: mean(r.slope for r in o.recalibrations), math.inf
    ),
    "calibration_intercept": Metric("calibration intercept", 0, _calibration_intercept, math.inf),
}
RANKED = ("auc", "average_precision", "ks")
FROM_SCORES = (*RANKED, "calibration_slope", "calibration_intercept")  # a grid makes these inexact
# These mean something else under another --positive.
OF_POSITIVE = ("precision", "recall", "f1", "average_precision", "specificity", "npv")
