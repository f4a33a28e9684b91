"""The plot of `train`: the loss and the weights by pass."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from logreg_cli.jobs.train import Training
from logreg_cli.model.model import FittedModel, output_names
from logreg_cli.reports.figures import figure_file, label, log_axis
from logreg_cli.reports.wording import describe_fit

_WEIGHT_PANELS = 5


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
        sheet.suptitle(describe_fit(model, "stopped"))
        top.plot(losses, marker="." if len(losses) < 30 else "", color="black", linewidth=1)
        top.set_ylabel("mean log loss")
        if losses.min() > 0 and losses.max() > 20 * losses.min():
            log_axis(top, "y")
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
        if (start := training.averaged_from) is not None:
            for axes in (top, *panels):
                axes.axvspan(start, history[-1].passes, color="0.92", zorder=0)
            top.annotate(
                f"from pass {start:g} on, the weights are averaged",
                (start, 1), (4, -4), xycoords=("data", "axes fraction"),
                textcoords="offset points", va="top", fontsize="small",
            )  # fmt: skip
        cut = (
            f" (the {len(shown)} strongest of {len(lines):,} weights)" if shown is not lines else ""
        )
        panels[-1].set_xlabel(f"pass or iteration{cut}")
        panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
