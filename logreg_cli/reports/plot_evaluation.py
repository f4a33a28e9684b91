"""The plot of `evaluate`: ROC, precision and recall, calibration and confusion."""

from typing import Any

import numpy as np

from logreg_cli.metrics.calibration import Bin
from logreg_cli.metrics.evaluation import Evaluation
from logreg_cli.reports.figures import colour, figure_file, label, log_axis
from logreg_cli.reports.page import amount, figure

_LINES = 10
_CURVE_POINTS = 2000
_SOLID_BIN_ROWS = 10
_RARE = 0.05  # if half the rows are predicted below this, their bins need a log scale


def plot_evaluation(evaluation: Evaluation, path: str) -> None:
    def score(key: str) -> str:
        return "undefined" if evaluation[key] is None else figure(evaluation[key], 3)

    with figure_file(path, 9, 8) as sheet:
        (roc, precision), (calibration, confusion) = sheet.subplots(2, 2)
        _draw_rankings(roc, precision, evaluation)
        _mark_threshold(roc, precision, evaluation)
        _draw_calibration(calibration, evaluation["calibration"])
        _draw_confusion(confusion, evaluation)
        roc.set_title(f"ROC: AUC {score('auc')}")
        precision.set_title(f"Precision and recall: average {score('average_precision')}")
        calibration.set_title(f"Calibration: error {score('calibration_error')}")
        confusion.set_title(f"Confusion: error rate {score('error_rate')}")
        for axes in (roc, precision):
            axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        roc.plot([0, 1], [0, 1], ":", color="grey")


def _draw_rankings(roc: Any, precision: Any, evaluation: Evaluation) -> None:
    rankings = evaluation.outcomes.rankings
    names = evaluation.labels.modelled[-len(rankings) :]
    for code, (name, ranking) in enumerate(zip(names, rankings, strict=True)):
        if ranking.auc is not None:
            style = {"color": colour(code, len(names)), "label": label(name)}
            roc.plot(*_thinned(*ranking.roc()), **style)
            recalls = np.r_[ranking.hits / ranking.positives, 0]
            heights = np.r_[ranking.precisions, ranking.precisions[-1]]
            precision.plot(*_thinned(recalls, heights), drawstyle="steps-post", **style)
    if 1 < len(names) <= _LINES and roc.lines:
        roc.legend(loc="lower right")
    roc.set(xlabel="false positive rate", ylabel="true positive rate")
    precision.set(xlabel="recall", ylabel="precision")


def _mark_threshold(roc: Any, precision: Any, evaluation: Evaluation) -> None:
    if evaluation["threshold"] is None or evaluation["auc"] is None:
        return
    recall, hit_share = evaluation["recall"], evaluation["precision"]
    scores = f"precision {figure(hit_share, 3)}, recall {figure(recall, 3)}"
    text = f"threshold {evaluation['threshold']:.3g}\n"
    text += "no row is above it" if hit_share is None else scores
    points = {roc: (1 - evaluation["specificity"], recall), precision: (recall, hit_share)}
    for axes, (x, y) in points.items():
        (mark,) = axes.plot(x, np.nan if y is None else y, "o", color="black")
        axes.legend([mark], [text], loc="lower right" if axes is roc else "best")


def _draw_calibration(axes: Any, bins: list[Bin]) -> None:
    stated, happened, rows = np.array([[b["predicted"], b["observed"], b["rows"]] for b in bins]).T
    low, high = -0.02, 1.02
    if rare := rows[stated < _RARE].sum() > rows.sum() / 2:
        # Far below one row's share there is nothing to observe.
        shares = np.r_[stated, happened[happened > 0]].clip(0.1 / rows.sum())
        low, high = shares.min() / 2, min(1.2, shares.max() * 2)
        stated, happened = stated.clip(low), happened.clip(low)
    # A line through bins of a row or two would draw their noise as a finding.
    solid = rows >= min(_SOLID_BIN_ROWS, rows.max())
    solid &= happened > low
    axes.plot(stated[solid], happened[solid])
    axes.scatter(stated, happened, s=10 + 120 * rows / rows.max(), clip_on=False)
    axes.plot([low, high], [low, high], ":", color="grey")
    axes.set(xlim=(low, high), ylim=(low, high))
    axes.set_xlabel("predicted probability (larger dots hold more rows)")
    axes.set_ylabel("observed share (0 is on the axis)" if rare else "observed share")
    if rare:
        log_axis(axes, "x")
        log_axis(axes, "y")


def _thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    kept = np.linspace(0, len(x) - 1, min(len(x), _CURVE_POINTS)).round().astype(int)
    return x[kept], y[kept]


def _draw_confusion(axes: Any, evaluation: Evaluation) -> None:
    matrix, names = np.array(evaluation["confusion"], float), evaluation["classes"]
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-300)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set(xlabel="predicted", ylabel="actual")
    if len(names) > _LINES:
        axes.set(xticks=[], yticks=[])
        return
    ticks = [label(name, 14) for name in names]
    axes.set_xticks(range(len(names)), ticks, rotation=45 if len(names) > 4 else 0)
    axes.set_yticks(range(len(names)), ticks)
    for (row, column), rows in np.ndenumerate(matrix):
        shade = "white" if shares[row, column] > 0.6 else "black"
        size = 10 if len(names) < 6 else 6
        axes.text(column, row, amount(rows), ha="center", va="center", color=shade, size=size)
