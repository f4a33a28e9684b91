"""The plots of `train`, `evaluate` and `inspect`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from logreg_cli.jobs.train import Training
from logreg_cli.metrics.evaluation import Evaluation
from logreg_cli.model.model import FittedModel, output_names
from logreg_cli.reports.figures import colour, figure_file, label
from logreg_cli.reports.page import amount, figure
from logreg_cli.reports.wording import describe_fit
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.expression import MISSING_LEVEL
from logreg_cli.terms.schema import Schema
from logreg_cli.terms.term import Numeric

_LINES = 10
_WEIGHT_PANELS = 5
_CURVE_POINTS = 2000
_FOREST_TERMS = 40
_SOLID_BIN_ROWS = 10


def plot_history(model: FittedModel, training: Training, path: str) -> None:
    """Each weight has its own panel, as their units differ."""
    history, schema = training.history, model.schema
    losses = np.array([moment.mean_loss for moment in history if moment.mean_loss is not None])
    strength = np.abs(model.weights) * schema.slots.deviations
    lines = [
        (k, name, t) for k, name in enumerate(output_names(schema)) for t in schema.coefficients
    ]
    shown = lines
    if len(lines) > _WEIGHT_PANELS:
        shown = sorted(lines, key=lambda line: -strength[line[0], line[2].slot])[:_WEIGHT_PANELS]
    with figure_file(path, 8, 2.2 + 1.3 * len(shown)) as sheet:
        top, *panels = sheet.subplots(1 + len(shown), sharex=True)
        sheet.suptitle(describe_fit(model))
        top.plot(losses, marker="." if len(losses) < 30 else "", color="black", linewidth=1)
        top.set_ylabel("mean log loss")
        if losses.min() > 0 and losses.max() > 20 * losses.min():
            _log_axis(top, "y")
        for axes, (output, name, term) in zip(panels, shown, strict=True):
            axes.plot(
                [moment.passes for moment in history],
                [moment.weights[output, term.slot] for moment in history],
                marker="." if len(history) < 30 else "",
                linewidth=0.8,
            )
            title = (
                label(term.name)
                if model.schema.labels.positive
                else label(f"{name}: {term.name}", 60)
            )
            axes.set_title(title, fontsize="medium")
            axes.set_ylabel("weight")
        cut = (
            f" (the {len(shown)} strongest of {len(lines):,} weights)" if shown is not lines else ""
        )
        panels[-1].set_xlabel(f"pass or iteration{cut}")
        panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True))


def plot_evaluation(evaluation: Evaluation, path: str) -> None:
    def score(key: str) -> str:
        return "undefined" if evaluation[key] is None else figure(evaluation[key], 3)

    with figure_file(path, 9, 8) as sheet:
        (roc, precision), (calibration, confusion) = sheet.subplots(2, 2)
        _draw_rankings(roc, precision, evaluation)
        _draw_calibration(calibration, evaluation["calibration"])
        _draw_confusion(confusion, evaluation)
        roc.set_title(f"ROC: AUC {score('auc')}")
        precision.set_title(f"Precision and recall: average {score('average_precision')}")
        calibration.set_title(f"Calibration: error {score('calibration_error')}")
        confusion.set_title(f"Confusion: error rate {score('error_rate')}")
        for axes in (roc, precision, calibration):
            axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        for axes in (roc, calibration):
            axes.plot([0, 1], [0, 1], ":", color="grey")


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


def _draw_calibration(axes: Any, bins: list[dict[str, float]]) -> None:
    keys = ("predicted", "observed", "rows")
    stated, happened, rows = (np.array([part[key] for part in bins]) for key in keys)
    # A line through bins of a row or two would draw their noise as a finding.
    solid = rows >= min(_SOLID_BIN_ROWS, rows.max())
    axes.plot(stated[solid], happened[solid])
    axes.scatter(stated, happened, s=10 + 120 * rows / rows.max(), clip_on=False)
    axes.set(xlabel="predicted probability (larger dots hold more rows)", ylabel="observed share")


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


def plot_forest(model: FittedModel, result: Mapping[str, Any], path: str) -> None:
    """Number columns are drawn per standard deviation, so that their units do not set the scale."""
    numbers = _measured(model.schema)
    shown = terms = [term for term in result["terms"] if term["sd"] is not None]
    title = f"Odds of {label(result['target'])}"
    if model.schema.labels.positive:
        title += f" = {label(model.schema.labels.positive)}"
    elif result["reference_class"] is not None:
        title += f", each class against {label(result['reference_class'])}"
    if len(terms) > _FOREST_TERMS:
        shown = sorted(terms, key=lambda term: -abs(term["coefficient_per_sd"]))[:_FOREST_TERMS]
        title += f"\nThe {len(shown)} strongest of {len(terms):,} terms"
    with figure_file(path, 7.5, 1.6 + 0.26 * len(shown)) as sheet:
        axes, names = sheet.subplots(), []
        for place, term in enumerate(shown):
            per_sd, weight = term["term"] in numbers, term["coefficient"]
            ends = [term["ci_low"], term["ci_high"]] if term["std_error"] else [weight, weight]
            logs = np.array([weight, *ends]) * (term["sd"] if per_sd else 1)
            ratio, *interval = np.exp(logs.clip(-50, 50))
            axes.plot(interval, [place, place], color="C0")
            axes.plot(ratio, place, "o", color="C0")
            prefix = "" if model.schema.labels.positive else f"{label(term['class'], 14)}: "
            names.append(prefix + label(term["term"]) + (" (per SD)" if per_sd else ""))
        axes.axvline(1, linestyle=":", color="grey")
        axes.set_yticks(range(len(shown)), names)
        axes.set_ylim(len(shown) - 0.5, -0.5)
        _log_axis(axes, "x")
        axes.set_xlabel("odds ratio" + (", with 95% interval" if model.fit.std_errors else ""))
        sheet.suptitle(title)


def _measured(schema: Schema) -> set[str]:
    """The coefficients that depend on a column's units, a slope for one level among them."""
    flags = {number.name for number in schema.numbers if (number.low, number.high) == (0, 1)}
    names: set[str] = set()
    for term, span in zip(schema.terms, schema.spans, strict=True):
        if isinstance(term, Categorical):
            continue
        if term.bags:  # no text is one word alone, so a whole unit of it never occurs
            names.update(schema.slots.names[span])
            continue
        factors = [term] if isinstance(term, Numeric) else term.arguments
        columns = {name for own in factors if isinstance(own, Numeric) for name in own.reads}
        columns -= flags
        slots = schema.slots.names[span]
        for effect in term.effects:
            if columns.intersection(effect.reads) and not effect.name.endswith(MISSING_LEVEL):
                names.update(slots[effect.span])
    return names


def _log_axis(axes: Any, which: str) -> None:
    """With plain numbers for ticks, as maths is switched off."""
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    low, high = axis.get_view_interval()
    if high < 4 * low:
        axis.set_major_locator(MaxNLocator(6))
    elif high < 300 * low:
        axis.get_major_locator().set_params(subs=(1, 2, 5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
