"""Every metric. A new one is one line in `METRICS`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from logreg_cli.metrics.outcomes import CALIBRATION_BINS, Outcomes
from logreg_cli.metrics.ranking import Ranking
from logreg_cli.table.labels import Labels

Z_95 = 1.959963984540054

Value = float | None


@dataclass(frozen=True)
class Metric:
    title: str
    higher_is_better: bool
    compute: Callable[[Outcomes], Value]
    highest: float = 1


def _ratio(part: float, whole: float) -> Value:
    return float(part / whole) if whole else None


def _precision(outcomes: Outcomes, code: int) -> Value:
    return _ratio(outcomes.confusion[code, code], outcomes.confusion[:, code].sum())


def _recall(outcomes: Outcomes, code: int) -> Value:
    return _ratio(outcomes.confusion[code, code], outcomes.confusion[code].sum())


def _f1(outcomes: Outcomes, code: int) -> Value:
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
    "precision": Metric("precision", True, _averaged(_precision)),
    "recall": Metric("recall", True, _averaged(_recall)),
    "f1": Metric("F1", True, _averaged(_f1)),
    "brier": Metric("Brier score", False, lambda o: float(o.brier / o.total), 2),
    "calibration_error": Metric("calibration error", False, _calibration_error),
}
RANKED = ("auc", "average_precision")


class Evaluation(dict[str, Any]):
    """What `evaluate --format json` prints, with the sums behind it kept for plots."""

    def __init__(self, outcomes: Outcomes, labels: Labels, warnings: Iterable[str] = ()) -> None:
        self.outcomes, self.labels = outcomes, labels
        confusion = outcomes.confusion[np.ix_(labels.codes, labels.codes)]
        super().__init__(
            rows=outcomes.rows,
            classes=list(labels.classes),
            positive_class=labels.positive,
            **{name: metric.compute(outcomes) for name, metric in METRICS.items()},
            error_rate_ci=_wilson(_error_rate(outcomes), outcomes.total),
            auc_ci=_auc_interval(outcomes.rankings),
            confusion=(confusion if (confusion % 1).any() else confusion.astype(int)).tolist(),
            calibration=_calibration(outcomes),
            approximate=list(RANKED) if outcomes.approximate else [],
            warnings=list(warnings),
        )
        if labels.positive is None:
            self["per_class"] = {
                name: _of_class(outcomes, k) for k, name in enumerate(labels.classes)
            }
        if outcomes.approximate:
            self["warnings"].append(
                "AUC and average precision are approximate: with this many rows, "
                "scores are rounded to a fine grid to bound the memory."
            )


def _of_class(outcomes: Outcomes, code: int) -> dict[str, Any]:
    ranking = outcomes.rankings[code]
    return {
        "rows": float(outcomes.confusion[code].sum()),
        "precision": _precision(outcomes, code),
        "recall": _recall(outcomes, code),
        "f1": _f1(outcomes, code),
        "auc": ranking.auc,
        "average_precision": ranking.average_precision,
    }


def _calibration(outcomes: Outcomes) -> list[dict[str, float]]:
    return [
        {
            "low": position / CALIBRATION_BINS,
            "high": (position + 1) / CALIBRATION_BINS,
            "rows": weight,
            "predicted": stated / weight,
            "observed": happened / weight,
        }
        for position, (weight, stated, happened) in enumerate(outcomes.calibration.T.tolist())
        if weight
    ]


def _wilson(share: float, trials: float) -> list[float]:
    pull = Z_95**2 / trials
    half = math.sqrt(pull * max(0, share * (1 - share)) + pull * pull / 4)
    return [min(1, max(0, (share + pull / 2 + side * half) / (1 + pull))) for side in (-1, 1)]


def _auc_interval(rankings: list[Ranking]) -> list[float] | None:
    """DeLong's on the log-odds scale. The mean of the classes' errors bounds that of their mean."""
    defined = [ranking for ranking in rankings if ranking.auc is not None]
    if (auc := mean(ranking.auc for ranking in defined)) is None:
        return None
    if not 1e-12 < auc < 1 - 1e-12:  # DeLong would claim certainty
        return _wilson(auc, min(min(r.positives, r.negatives) for r in defined))
    error = sum(math.sqrt(ranking.auc_variance) for ranking in defined) / len(defined)
    factor = math.exp(min(Z_95 * error / (auc * (1 - auc)), 700))
    return [auc / (auc + (1 - auc) * factor), auc / (auc + (1 - auc) / factor)]
