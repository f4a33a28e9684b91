"""The decision boundary over two features."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from logreg_cli.errors import UsageError, count, quote
from logreg_cli.inference.importance import importances
from logreg_cli.jobs.new_data import NewRows, open_new
from logreg_cli.matrix import Floats, Ints, links
from logreg_cli.metrics.outcomes import decide
from logreg_cli.model.model import FittedModel
from logreg_cli.options.config import Job
from logreg_cli.readers.cells import DATE
from logreg_cli.readers.piece import Text
from logreg_cli.reports.figures import colour, figure_file, label
from logreg_cli.runtime.workspace import open_workspace
from logreg_cli.table.names import Names
from logreg_cli.table.rows import Rows
from logreg_cli.terms.expression import UNSEEN

_POINTS = 20_000
_GRID = 300
_CHUNK_CELLS = 4_000_000
_LEGEND_CLASSES = 20


def plot_boundary(
    model: FittedModel, job: Job | None, x: str | None, y: str | None, path: str
) -> list[str]:
    """Gives notices about the picture."""
    schema = model.schema
    axes_columns = _choose_axes(model, x, y)
    numbers = [schema.numbers[column] for column in axes_columns]
    points, classes, total = np.empty((len(numbers), 0)), np.empty(0, np.intp), 0
    if job:
        points, classes, total = _sample_points(model, job, axes_columns)
    floors = {name: floor.bound for name, floor in schema.plan.floors.items()}
    spans = [
        _padded(own.min(initial=number.low), own.max(initial=number.high), floors.get(number.name))
        for number, own in zip(numbers, points, strict=True)
    ]
    grid = np.meshgrid(*(np.linspace(low, high, _GRID) for low, high in spans))
    probabilities = _probabilities(model, axes_columns, grid)
    decided, only = decide(probabilities, model.threshold), None
    if (decided == decided[0]).all():
        only = schema.labels.modelled[decided[0]]

    with figure_file(path, 7.5, 5.5) as figure:
        axes, names = figure.subplots(), schema.labels.modelled
        if len(numbers) == 1:
            for code, curve in enumerate(probabilities):
                axes.plot(grid[0], curve, color=colour(code, len(names)))
            heights = classes if len(names) == 2 else 1.05 + 0.2 * classes / len(names)
            points = np.vstack([points, heights])
            changes = np.flatnonzero(np.diff(decided))
            axes.vlines((grid[0][changes] + grid[0][changes + 1]) / 2, 0, 1, color="black")
            axes.set_ylabel("probability")
        else:
            _shade(axes, model, grid, probabilities, [*spans[0], *spans[1]])
            axes.set(ylabel=label(numbers[1].name, 60), ylim=spans[1])
        crowded = len(classes) > 2000
        order = np.random.default_rng(0).permutation(len(classes))  # no class buries another
        palette = np.array([colour(code, len(names)) for code in range(len(names))])
        axes.scatter(
            points[0, order], points[1, order], c=palette[classes[order]], s=4 if crowded else 24,
            edgecolors="white", linewidths=0 if crowded else 0.5, rasterized=crowded, zorder=2,
        )  # fmt: skip
        if len(names) <= _LEGEND_CLASSES:
            for code, name in enumerate(names):
                axes.scatter([], [], color=palette[code], label=label(name))
            title = label(schema.labels.column)
            figure.legend(title=title, loc="outside lower center", ncols=min(len(names), 5))
        axes.set(xlabel=label(numbers[0].name, 60), xlim=spans[0])
        figure.suptitle(f"Decision boundary for {label(schema.labels.column, 50)}")
        absence = (
            "" if only is None else f"No boundary in view: all of it is predicted as {label(only)}"
        )
        remarks = _remarks(model, len(numbers), len(classes), total)
        axes.set_title("\n".join(filter(None, [absence, remarks])), fontsize="small")
    if only is None:
        return []
    remedy = " Try other columns for --x and --y." if len(schema.numbers) > len(numbers) else ""
    return [f"No boundary is in view: the model predicts {quote(only)} all over the plot.{remedy}"]


def _choose_axes(model: FittedModel, x: str | None, y: str | None) -> list[int]:
    """Positions among the number columns: those named, then the strongest."""
    schema = model.schema
    names = list(schema.plan.numbers)
    drawable = [n.name for n in schema.numbers if n.notation.kind != DATE]
    if not drawable:
        raise UsageError("The model has no number column to draw along. Try `inspect --plot`.")
    if schema.plan.bags:
        raise UsageError("A model with words has no boundary in a plane. Try `inspect --plot`.")
    everything = Names(schema.columns.names, "the model")
    chosen = [
        None if text is None else everything.choose_one(flag, text)
        for flag, text in (("x", x), ("y", y))
    ]
    if unusable := [name for name in chosen if name is not None and name not in drawable]:
        raise UsageError(
            f"{unusable[0]!r} is not one of the model's number columns, so it cannot be an axis."
        )
    if x is not None and chosen[0] == chosen[1]:
        raise UsageError("--x and --y name the same column. Choose two.")
    strength = dict.fromkeys(names, 0.0)
    for term in importances(model):
        for name in strength.keys() & term["columns"]:
            strength[name] += term["importance"]
    ranked = sorted(
        (name for name in drawable if name not in chosen), key=lambda name: -strength[name]
    )
    others = [names.index(name) for name in ranked[:2]]
    spare = iter(sorted(others[: chosen.count(None)]))
    columns = [next(spare, None) if name is None else names.index(name) for name in chosen]
    return [column for column in columns if column is not None]


def _sample_points(model: FittedModel, job: Job, columns: list[int]) -> tuple[Floats, Ints, int]:
    with open_workspace(job.settings) as workspace:
        rows, _ = open_new(job.data, model.schema, job.settings, workspace, labelled=True).read()
        parts = list(rows.map(partial(_thinned, columns, max(1, _POINTS // len(rows)))))
    points, classes, totals = zip(*parts, strict=True)
    return np.hstack(points), np.concatenate(classes), sum(totals)


def _thinned(columns: list[int], most: int, new: NewRows) -> tuple[Floats, Ints, int]:
    """An even share of the rows that have both values, but at least a few of each class."""
    rows = new.rows
    points, sizes = rows.numbers[columns], np.bincount(rows.y)
    chance = np.maximum(most / max(1, len(rows)), most / 20 / max(1, len(sizes)) / sizes[rows.y])
    kept = (np.random.default_rng(rows.index).random(len(rows)) < chance) & ~np.isnan(points).any(
        axis=0
    )
    return points[:, kept], rows.y[kept], len(rows)


def _padded(low: float, high: float, floor: float | None) -> tuple[float, float]:
    margin = 0.05 * (high - low) or 1.0
    return low - (margin if floor is None else min(margin, (low - floor) / 2)), high + margin


def _probabilities(model: FittedModel, columns: list[int], grid: tuple[Floats, ...]) -> Floats:
    """With every other number at its mean, and every category at its average effect."""
    schema, scorer = model.schema, model.scorer()
    axes = np.array([axis.ravel() for axis in grid])
    means = np.array([0, *(number.mean for number in schema.numbers)])[:, None]
    moving, scores = {schema.numbers[column].name for column in columns}, []
    for points in np.array_split(axes, 1 + axes.size * schema.dense // _CHUNK_CELLS, axis=1):
        matrix, codes = (
            np.repeat(means, points.shape[1], axis=1),
            np.zeros(points.shape[1], np.intp),
        )
        matrix[1:][columns] = points
        texts = dict.fromkeys(schema.plan.texts, Text(codes, [UNSEEN]))
        rows = Rows(0, schema.plan.numbers, matrix, True, texts, np.ones(len(codes)), codes)
        scores.append(scorer.scores_by(moving, rows))
    return links.probabilities(np.hstack(scores))


def _shade(
    axes: Any, model: FittedModel, grid: tuple[Floats, ...], p: Floats, extent: list[float]
) -> None:
    p, classes = p.reshape(-1, _GRID, _GRID), len(p)
    picture = {"extent": extent, "origin": "lower", "aspect": "auto"}
    if classes == 2:
        tints = [0.55 + 0.45 * np.array(colour(code, 2)) for code in (0, 1)]
        scale = LinearSegmentedColormap.from_list("", [tints[0], "white", tints[1]])
        image = axes.imshow(p[1], cmap=scale, vmin=0, vmax=1, **picture)
        axes.figure.colorbar(
            image, label=f"probability of {label(str(model.schema.labels.positive))}"
        )
        axes.contour(*grid, p[1], [model.threshold], colors="black", linewidths=1.2, zorder=3)
        return
    winner, (second, first) = p.argmax(axis=0), np.partition(p, -2, axis=0)[-2:]
    tint = np.array([colour(code, classes) for code in range(classes)])[winner]
    tint[..., 3] = np.clip(0.45 * (first - 1 / classes) / (1 - 1 / classes), 0, 1)
    axes.imshow(tint, **picture)
    for code in np.unique(winner):
        lead = p[code] - np.where(winner == code, second, first)
        axes.contour(*grid, lead, [0], colors="black", linewidths=1, linestyles="solid", zorder=3)


def _remarks(model: FittedModel, drawn: int, shown: int, total: int) -> str:
    remarks = []
    if others := len(model.schema.numbers) + len(model.schema.categories) - drawn:
        remarks.append(f"{count(others, 'other feature')} held at the mean")
    if shown < total:
        remarks.append(f"{shown:,} of {total:,} rows shown")
    return "; ".join(remarks)
