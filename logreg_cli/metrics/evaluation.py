"""A model's metrics on some rows, with their intervals."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from logreg_cli.metrics.calibration import calibration_bins
from logreg_cli.metrics.measures import (
    FROM_SCORES,
    METRICS,
    f1,
    mean,
    npv,
    precision,
    recall,
    specificity,
)
from logreg_cli.metrics.outcomes import Outcomes
from logreg_cli.table.labels import Labels
from logreg_cli.table.weights import SAMPLING

Z_95 = 1.959963984540054


class Evaluation(dict[str, Any]):
    """What `evaluate --format json` prints: a key for each of `METRICS`, and those below.

    The sums behind it are kept for plots.
    """

    def __init__(
        self,
        outcomes: Outcomes,
        labels: Labels,
        trials: str | None = None,
        weight_kind: str | None = None,
        warnings: Iterable[str] = (),
    ) -> None:
        self.outcomes, self.labels = outcomes, labels
        sampled = weight_kind == SAMPLING
        self.unit = unit = outcomes.total / outcomes.rows if sampled else 1  # the weight of a row
        confusion = outcomes.confusion[np.ix_(labels.codes, labels.codes)] / unit
        whole = not (confusion % 1).any() and confusion.max() < 2**53
        metrics: dict[str, Any] = {
            name: metric.compute(outcomes) for name, metric in METRICS.items()
        }
        super().__init__(
            rows=round(outcomes.total) if trials else outcomes.rows,
            weight_kind=weight_kind,
            classes=list(labels.classes),
            positive_class=labels.positive,
            threshold=None if labels.positive is None else outcomes.threshold,
            **metrics,
            error_rate_ci=_error_interval(outcomes, metrics["error_rate"], sampled),
            auc_ci=_auc_interval(outcomes, sampled),
            confusion=(confusion.astype(int) if whole else confusion).tolist(),
            calibration=calibration_bins(outcomes, unit),
            approximate=list(FROM_SCORES) if outcomes.approximate else [],
            warnings=[*warnings, *about_rounding(outcomes)],
        )
        if labels.positive is None:
            self["per_class"] = {
                name: _of_class(outcomes, k, unit) for k, name in enumerate(labels.classes)
            }

    @property
    def positive_share(self) -> float:
        return float(self.outcomes.confusion[-1].sum() / self.outcomes.total)


def about_rounding(outcomes: Outcomes) -> list[str]:
    note = (
        "AUC and average precision are approximate, as are KS and the calibration slope and "
        "intercept: with this many rows, scores are rounded to a fine grid to bound the memory."
    )
    return [note] if outcomes.approximate else []


def _of_class(outcomes: Outcomes, code: int, unit: float) -> dict[str, float | None]:
    ranking, recalibration = outcomes.rankings[code], outcomes.recalibrations[code]
    return {
        "rows": float(outcomes.confusion[code].sum() / unit),
        "precision": precision(outcomes, code),
        "recall": recall(outcomes, code),
        "f1": f1(outcomes, code),
        "specificity": specificity(outcomes, code),
        "npv": npv(outcomes, code),
        "auc": ranking.auc,
        "average_precision": ranking.average_precision,
        "ks": ranking.ks,
        "calibration_slope": recalibration.slope,
        "calibration_intercept": recalibration.intercept,
    }


def _effective_rows(total: float, squares: float, sampled: bool) -> float:
    """Counts are so many rows. Sampling weights are worth fewer, by Kish's formula."""
    return float(total / squares * total if sampled and squares else total)


def _error_interval(outcomes: Outcomes, rate: float, sampled: bool) -> list[float]:
    """Wilson's. Under sampling weights, for as many rows as would give the rate its variance."""
    right, squares = outcomes.squares.trace(), outcomes.squares.sum()
    if 1e-12 < rate < 1 - 1e-12:
        squares = (right * rate**2 + (squares - right) * (1 - rate) ** 2) / (rate * (1 - rate))
    return _wilson(rate, _effective_rows(outcomes.total, squares, sampled))


def _wilson(share: float, trials: float) -> list[float]:
    pull = Z_95**2 / trials
    half = math.sqrt(pull * max(0, share * (1 - share)) + pull * pull / 4)
    return [min(1, max(0, (share + pull / 2 + side * half) / (1 + pull))) for side in (-1, 1)]


def _auc_interval(outcomes: Outcomes, sampled: bool) -> list[float] | None:
    """DeLong's on the log-odds scale. The mean of the classes' errors bounds that of their mean."""
    if (auc := mean(ranking.auc for ranking in outcomes.rankings)) is None:
        return None
    squares, errors, fewest = outcomes.squares.sum(axis=1), [], math.inf
    for own, ranking in zip(squares[-len(outcomes.rankings) :], outcomes.rankings, strict=True):
        if ranking.auc is not None:
            positives = _effective_rows(ranking.positives, own, sampled)
            negatives = _effective_rows(ranking.negatives, squares.sum() - own, sampled)
            errors.append(math.sqrt(ranking.auc_variance(positives, negatives)))
            fewest = min(fewest, positives, negatives)
    if not 1e-12 < auc < 1 - 1e-12:  # DeLong would claim certainty
        return _wilson(auc, fewest)
    factor = math.exp(min(Z_95 * sum(errors) / len(errors) / (auc * (1 - auc)), 700))
    return [auc / (auc + (1 - auc) * factor), auc / (auc + (1 - auc) / factor)]
